"""The incomplete beta and gamma functions on arrays, and the quantiles that they serve."""

import itertools

import mpmath as m
import numpy as np
import pytest

import refbayes as rb
from refbayes.exact.calculus.lattice import incomplete
from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval, Symmetric
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip
from refbayes.exact.calculus.lattice.evaluation import Evaluation
from refbayes.exact.calculus.lattice.incomplete import Incomplete
from refbayes.exact.calculus.lattice.regions import working
from refbayes.exact.calculus.lattice.terms import Terms
from refbayes.exact.special.tails import INCOMPLETE_BETA, LOWER_GAMMA, UPPER_GAMMA
from tests.exact.test_lattice_arithmetics import PLAIN, entry, exactly, holds

pytestmark = pytest.mark.spec("NUM-INTEGRAL")

OPS = [LOWER_GAMMA, UPPER_GAMMA, INCOMPLETE_BETA]


@pytest.fixture(autouse=True)
def _working():
    with working(), m.workdps(30):
        yield


def tail(op, a, b):
    """With b as a gamma's argument, or as a beta's second shape at 1/4."""
    if op is INCOMPLETE_BETA:
        series = m.hyp2f1(a + b, 1, a + 1, 0.25, maxterms=10**6)
        return m.mpf(0.25) ** a * m.mpf(0.75) ** b / a / m.beta(a, b) * series
    if op is UPPER_GAMMA:
        return m.gammainc(a, b) / m.gamma(a)
    return b**a * m.exp(-b) / m.gamma(a + 1) * m.hyp1f1(1, a + 1, b, maxterms=10**6)


def term_of(op):
    """In the logarithms of a and b."""
    terms = Terms()
    args = [terms.exp(terms.node("variable", data=j)) for j in (0, 1)]
    args += [terms.constant(rb.exact.number(x)) for x in ("1/4", "3/4") if op is INCOMPLETE_BETA]
    return Incomplete.of(op).term(terms, *args)


def near_the_step(op, rng, count, largest):
    first = rng.uniform(-3, largest, count)
    spread = rng.normal(size=count) * 4 / np.sqrt(1 + np.exp(first))
    return np.array([first, first + spread.clip(-3, 3) + np.log(3) * (op is INCOMPLETE_BETA)])


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("dtype", [float, np.longdouble])
@pytest.mark.parametrize(("terms", "nodes"), [(2000, 64), (16, 3)])
def test_a_tail_is_enclosed_at_points(op, dtype, terms, nodes, monkeypatch):
    """With few terms and nodes, only their bounds on the rest can hold the truth."""
    monkeypatch.setattr(incomplete, "_NODES", nodes)
    points = np.exp(near_the_step(op, np.random.default_rng(1), 40, 11)).astype(dtype)
    args = [*points, *(dtype(x) for x in (0.25, 0.75) if op is INCOMPLETE_BETA)]
    found = Incomplete.of(op)._at(list(map(Interval, args)), terms)[op is UPPER_GAMMA]
    assert all(holds(found[k], tail(op, *map(exactly, x))) for k, x in enumerate(points.T))
    assert terms < 100 or (found.hi - found.lo < 1e-13 * (10 + points.sum(0))).all()


def test_the_rounding_of_a_long_series_is_covered():
    found = incomplete._series(*np.array([[0.999], [0.999], [1.0]]), 10**5)
    assert holds(found, 1 / (1 - exactly(0.999)))


def test_an_upper_tail_that_is_lost_beside_one_keeps_its_digits():
    found = Evaluation(PLAIN, [Interval(np.log([x])) for x in (2.5, 60)], (1,))(
        term_of(UPPER_GAMMA)
    )
    assert found.hi < found.lo * (1 + 1e-9)


@pytest.mark.parametrize("op", OPS)
def test_a_tail_is_bounded_on_boxes_and_off_the_real_line(op):
    rng, count = np.random.default_rng(2), 150
    lo = near_the_step(op, rng, count, 6)
    hi = lo + 10 ** rng.uniform(-4, 0, (2, count))
    heights = 10 ** rng.uniform(-2, 0.1, (2, count))
    z = [Strip(Interval(a, b), Symmetric(y)) for a, b, y in zip(lo, hi, heights, strict=True)]
    strip = Evaluation(PLAIN, z, (count,))(term_of(op))
    values = Evaluation(PLAIN, [x.real for x in z], (count,))(term_of(op))
    assert np.mean(strip.height < np.inf) > 0.8
    for k in range(count):
        corner = np.where(rng.random(2) < 0.5, lo[:, k], hi[:, k])
        assert holds(entry(values, k, count), tail(op, *map(m.exp, corner)))
        value = tail(op, *map(m.exp, corner + 1j * heights[:, k] * [1, -1]))
        assert holds(strip.real[k], value.real)
        assert holds(strip.imag[k], value.imag)


@pytest.mark.parametrize("op", OPS)
@pytest.mark.parametrize("ends", [(-np.inf, -1), (-1, -np.inf), (-np.inf, -np.inf)])
def test_a_tail_is_bounded_where_an_argument_reaches_zero(op, ends):
    z = [Interval(np.array([1.0 * end]), np.array([-0.5])) for end in ends]
    found = entry(Evaluation(PLAIN, z, (1,))(term_of(op)), 0, 1)
    for corner in itertools.product(*((max(end, -40), -0.5) for end in ends)):
        assert holds(found, tail(op, *map(m.exp, corner)))


def test_the_far_field_counts_a_tail_whose_point_runs_to_zero():
    """With x = u**10, the integral over x is that of 10 erfc(u**5) exp(-u**10)."""
    right = m.sqrt(m.pi) * m.quad(lambda u: 10 * m.erfc(u**5) * m.exp(-(u**10)), [0, 1, 2])
    found = rb.integral(
        lambda x, y: rb.Gamma(0.5, rate=1).sf(x) * x**-0.9 * rb.exp(-x - y * y),
        [0, -np.inf],
        [np.inf, np.inf],
    )
    assert rb.digits(found, 4) == m.nstr(right, 4, strip_zeros=False)


def test_the_rest_of_a_rule_that_stops_early_is_covered(monkeypatch):
    monkeypatch.setattr(incomplete, "epsilon", lambda _: 1.0)
    c, p = Interval(np.array([-1e-3])), Interval(np.array([1e3]))
    assert holds(incomplete._area([(c, p)], c * 0.0, np.ones(1, bool)), 1 / m.mpf("1.001"))


@pytest.mark.parametrize("op", [LOWER_GAMMA, INCOMPLETE_BETA])
@pytest.mark.parametrize(
    ("a", "b", "turns"), [(0.01, 1e-3, (1.4, 1.4)), (1e-3, 0.1, (1.4, 1.4)), (900, 200, (0.9, 1.0))]
)
def test_a_tail_is_bounded_where_both_arguments_turn(op, a, b, turns):
    logs = [np.log([x]) for x in (a, b * (1 + 2 * (op is INCOMPLETE_BETA)))]
    z = [Strip(Interval(x), Symmetric(np.array([y]))) for x, y in zip(logs, turns, strict=True)]
    ratio = Strip(z[0].real - z[1].real, Symmetric(turns[1] - turns[0] + 1e-9))
    rest = [Strip(Interval(x)) for x in (0.25, 0.75) if op is INCOMPLETE_BETA]
    points = [np.exp(x + 1j * y) for x, y in zip(logs, turns, strict=True)]
    args = [Strip(Interval.around(x.real, 1e-9), Symmetric(x.imag * 1.001)) for x in points]
    strip = Incomplete.of(op).strip(*args, *rest, *z, ratio)
    value = tail(op, *(m.exp(m.mpc(x[0], y)) for x, y in zip(logs, turns, strict=True)))
    assert holds(strip.real, value.real)
    assert holds(strip.imag, value.imag)


def test_a_beta_tail_is_bounded_at_a_complex_point():
    shape, x, log = Strip(Interval(50.0)), Strip(Interval(0.5), Symmetric(0.25)), np.log(50)
    logs = [Strip(Interval(log - 1e-9, log + 1e-9))] * 2
    strip = Incomplete.of(INCOMPLETE_BETA).strip(shape, shape, x, x, *logs, Strip(Interval(0.0)))
    assert holds(strip.imag, m.betainc(50, 50, 0, 0.5 + 0.25j, regularized=True).imag)


def test_a_group_has_quantiles_when_two_shapes_are_unknown():
    """The expected value is a root of a sum over a grid in log α and log β."""
    special, optimize = (pytest.importorskip(f"scipy.{x}") for x in ("special", "optimize"))
    counts, model = np.array([5, 1, 9, 14, 3]), rb.Model()
    alpha, beta = (model.unknown(x, rb.Gamma(4, rate=4)) for x in ("alpha", "beta"))
    theta = model.unknown("theta", rb.Gamma(alpha, rate=beta), size=5)
    model.observe(rb.Poisson(theta), counts)
    a, b = np.exp(np.meshgrid(*[np.linspace(-9, 4, 200)] * 2))
    rows = (special.gammaln(a + y) - special.gammaln(a) - (a + y) * np.log1p(b) for y in counts)
    weights = np.exp(sum(rows) + 5 * a * np.log(b) + 4 * (np.log(a * b) - a - b))
    shares = weights / weights.sum()
    right = optimize.brentq(
        lambda t: np.sum(shares * special.gammainc(a + 1, t + t * b)) - 0.1, 0, 9
    )
    assert rb.digits(model.posterior()["theta[2]"].ppf("0.1"), 7) == f"{right:#.7g}"
