"""Random formulas in each of the lattice's arithmetics, against mpmath at points."""

import random
from fractions import Fraction

import mpmath as m
import numpy as np
import pytest
from flint import acb, arb
from hypothesis import given, reject
from hypothesis import strategies as st
from scipy.special import erfc

from refbayes import Undecided, Undefined, exact
from refbayes.exact.calculus.lattice import boxes
from refbayes.exact.calculus.lattice.arithmetics import kernels
from refbayes.exact.calculus.lattice.arithmetics.bands import LOG_BAND
from refbayes.exact.calculus.lattice.arithmetics.floats import Floats, softplus_sum
from refbayes.exact.calculus.lattice.arithmetics.growth import Growth
from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval, Symmetric
from refbayes.exact.calculus.lattice.arithmetics.jets import Jet
from refbayes.exact.calculus.lattice.arithmetics.precise import of_floats
from refbayes.exact.calculus.lattice.arithmetics.specials import (
    BINET,
    LOG_ERFC,
    SINE,
    ZERO_FREE_HEIGHT,
    Binet,
    Special,
)
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip, _below_cosine
from refbayes.exact.calculus.lattice.derivatives import derivative
from refbayes.exact.calculus.lattice.evaluation import Chart, Evaluation
from refbayes.exact.calculus.lattice.regions import working
from refbayes.exact.calculus.lattice.row_groups import RowGroups
from refbayes.exact.calculus.lattice.terms import Terms
from refbayes.exact.calculus.lattice.translation import Translation
from refbayes.exact.core import graph

pytestmark = pytest.mark.spec("NUM-INTEGRAL")

SEEDS = st.integers(0, 2**32)
PLAIN = Chart(np.zeros(2), np.eye(2))
COUNT = 12


class Refbayes:
    exp, log, sin, erfc, maximum = exact.exp, exact.log, exact.sin, exact.erfc, exact.maximum
    log_gamma, number = exact.log_gamma, exact.number


class Mpmath:
    """Along a path of points that starts on the real line, so that logarithms are continued."""

    sin, number = np.vectorize(m.sin, "O"), m.mpmathify

    def exp(x):
        return np.vectorize(m.exp, "O")(modest(x, 1e5))

    def erfc(x):
        return np.vectorize(m.erfc, "O")(modest(x, 1e5))

    def log(x):
        logs = [m.log(z) for z in x]
        if not x[0].real > 1e-3000 or not all(map(m.isfinite, logs)):
            raise OverflowError
        for k in range(1, len(logs)):
            turn = (logs[k] - logs[k - 1]).imag
            logs[k] -= 2j * m.pi * m.nint(turn / (2 * m.pi))
            if abs(logs[k] - logs[k - 1]) > 1:
                raise OverflowError
        return np.array(logs)

    def log_gamma(x):
        return np.vectorize(m.loggamma, "O")(x + 1) - Mpmath.log(modest(x, 1e30))

    def maximum(x, y):
        return x if x[0].real >= y[0].real else y


def modest(x, limit):
    if max(map(abs, x)) > limit:
        raise OverflowError
    return x


SHAPES = [
    lambda n, a, b, c: a + c * b,
    lambda n, a, b, c: c * a - b,
    lambda n, a, b, c: a + c,
    lambda n, a, b, c: a * b,
    lambda n, a, b, c: c * a**2,
    lambda n, a, b, c: a**3,
    lambda n, a, b, c: 1 / (a + c),
    lambda n, a, b, c: a / (1 + b**2),
    lambda n, a, b, c: n.exp(c * a),
    lambda n, a, b, c: n.exp(a) - n.exp(b),
    lambda n, a, b, c: n.log(abs(c) + a**2),
    lambda n, a, b, c: n.log(abs(c) + n.exp(a)),
    lambda n, a, b, c: n.log(n.exp(a) + n.exp(b)),
    lambda n, a, b, c: 1 - 1 / (1 + n.exp(a)),
    lambda n, a, b, c: 1 / (1 + n.exp(a)) - 1 / (1 + n.exp(b)),
    lambda n, a, b, c: n.sin(a),
    lambda n, a, b, c: n.log(n.erfc(a)),
    lambda n, a, b, c: 2 - n.erfc(a),
    lambda n, a, b, c: n.log_gamma(n.exp(a) + abs(c)),
    lambda n, a, b, c: n.log_gamma(n.exp(a) + n.exp(b)),
    lambda n, a, b, c: n.maximum(a, b),
    lambda n, a, b, c: sum(n.log(1 + n.exp(k * a + c * b)) for k in range(-9, 0)),
    lambda n, a, b, c: sum(n.log_gamma(n.exp(a) + k) for k in range(1, 6)),
    lambda n, a, b, c: sum((a - k * b) ** 2 for k in range(1, 6)),
]


def formula(rng, depth):
    """A function of a library of functions, and of two variables."""
    if not depth or rng.random() < 0.15:
        which = rng.randrange(2)
        return lambda n, *x: x[which]
    shape, a, b = rng.choice(SHAPES), formula(rng, depth - 1), formula(rng, depth - 1)
    c = rng.choice([-1, 1]) * rng.choice([1, 1, 2, 3, Fraction(1, 2), Fraction(1, 3), 20])
    return lambda n, *x: shape(n, a(n, *x), b(n, *x), n.number(c))


class Trial:
    def __init__(self, seed):
        self.rng, self.terms = np.random.default_rng(seed), Terms()
        self.formula = formula(random.Random(seed), 1 + seed % 3)
        x = [graph.variable(), graph.variable()]
        names = {y.op: self.terms.node("variable", data=j) for j, y in enumerate(x)}
        try:
            body = self.formula(Refbayes, *x)
            self.term = Translation(self.terms, names, lambda *_: 0, None)(body)
        except Undefined:
            reject()

    def along(self, *paths):
        """At the end of a path, or None where mpmath would overflow or has lost its digits."""
        found = []
        for digits in (50, 120):
            with m.workdps(digits):
                x = [np.array([m.mpmathify(z) for z in path]) for path in paths]
                try:
                    found.append(self.formula(Mpmath, *x)[-1])
                except (OverflowError, ZeroDivisionError):
                    return None
        return found[1] if abs(found[0] - found[1]) < 1e-30 * abs(found[1]) else None

    def at(self, *point):
        return self.along(*([x] for x in point))

    def boxes(self):
        lo = self.rng.normal(size=(COUNT, 2)) * 10 ** self.rng.uniform(-1, 1.5, (COUNT, 1))
        return lo, lo + 10 ** self.rng.uniform(-3, 0.7, (COUNT, 1))

    def inside(self, lo, hi):
        return (lo + (hi - lo) * self.rng.uniform(-0.5, 1.5, len(lo))).clip(lo, hi)


def exactly(x):
    return m.mpmathify(Fraction(*x.as_integer_ratio()) if np.isfinite(x) else float(x))


def entry(x, k, count=COUNT):
    return x.map(lambda end: np.broadcast_to(end, (*end.shape[:-1], count)))[..., k]


def holds(x, value, slack=1e-28):
    """NaN claims nothing."""
    lo, hi = (exactly(end.reshape(-1)[0]) for end in (x.lo, x.hi))
    return value is None or not (value + abs(value) * slack < lo or value - abs(value) * slack > hi)


@pytest.fixture(autouse=True)
def _working():
    with working():
        yield


@pytest.mark.parametrize("dtype", [float, np.longdouble])
def test_the_kernels_keep_to_their_stated_error(dtype):
    rng = np.random.default_rng(0)
    shares = rng.random(300).astype(dtype) / 3 * 3
    middles = (2 * np.arange(-128, 128, 15, dtype=dtype) + 1) / 512  # between the tables' entries
    edges = [0.7071, 0.70711, 1.4142, 1.41422, 1 - 2**-53, 1 + 2**-52, 5e-324, 1e308]
    for ours, theirs, x in [
        (kernels.exp, m.exp, (shares * 2 - 1) * rng.choice([1e-9, 1, 690], 300)),
        (kernels.exp, m.exp, np.append(middles, [-690, 690])),
        (kernels.log1p, m.log1p, middles),
        (kernels.log1p, m.log1p, np.append(shares * 1.5 - 0.5, [-0.5, 1, 1e-300])),
        (kernels.log, m.log, np.append(shares * rng.choice([1e-200, 2, 1e9], 300), edges)),
    ]:
        errors = (abs(exactly(y) / theirs(exactly(z)) - 1) for y, z in zip(ours(x), x, strict=True))
        assert max(errors) < kernels.ERROR * kernels.epsilon(x.dtype)


@given(SEEDS)
def test_a_value_at_a_point_is_enclosed_in_each_precision(seed):
    trial = Trial(seed)
    points, _ = trial.boxes()
    values = [trial.at(*point) for point in points]
    for dtype in (float, np.longdouble, object):
        z = [of_floats(x, dtype) for x in points.T]
        found = Evaluation(PLAIN, z, (COUNT,), dtype)(trial.term)
        found = found.doubles() if dtype is object else found
        assert all(holds(entry(found, k), value) for k, value in enumerate(values))


@given(SEEDS, st.sampled_from([0, 1e-6]), st.sampled_from([float, np.longdouble]))
def test_floats_keep_within_their_error(seed, doubt, dtype):
    trial = Trial(seed)
    for point in trial.boxes()[0][:4]:
        z = [Floats.lift(Interval.around(np.array([x], dtype), doubt)) for x in point]
        found = Evaluation(PLAIN, z, (1,), dtype)(trial.term)
        assert holds(
            found.interval(), trial.at(*trial.inside(point - doubt / 2, point + doubt / 2))
        )


def softplus(x):
    return m.log1p(m.exp(x))


def in_rows(x, count):
    return Floats(np.full((count, 1), x.middle[0]), x.error, x.size)


@pytest.mark.parametrize("doubt", [0, 2.0**-32])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (lambda x, y: x + y, lambda x, y: x + y),
        (lambda x, y: x * y, lambda x, y: x * y),
        (lambda x, _: x.exp(), lambda x, _: m.exp(x)),
        (lambda x, _: x.log(), lambda x, _: m.log(x)),
        (Floats.maximum, max),
        (
            lambda _, y: (zero := Floats.lift(Interval(0.0))).logaddexp(zero, y),
            lambda _, y: softplus(-abs(y)),
        ),
        (lambda x, _: in_rows(x, 7).total(), lambda x, _: 7 * x),
        (lambda x, y: softplus_sum([x, y], 7, [1]), lambda x, y: 7 * softplus(x + y)),
        (lambda x, _: LOG_ERFC.floats(x), lambda x, _: m.log(m.erfc(x))),
        (
            lambda x, _: BINET.floats(x),
            lambda x, _: m.loggamma(x) - (x - 0.5) * m.log(x) + x - m.log(2 * m.pi) / 2,
        ),
        (LOG_BAND.floats, lambda x, y: m.log(m.erfc(x - m.exp(y)) - m.erfc(x + m.exp(y)))),
    ],
)
def test_each_rule_of_floats_covers_its_rounding_and_its_arguments(ours, theirs, doubt):
    """The ends are compared exactly, since an interval's own rounding would hide a missing one."""
    for point in np.random.default_rng(0).uniform([3, -6], [9, 3], (60, 2)) / 3:
        found = ours(*(Floats(np.array([x]), doubt, abs(x)) for x in point))
        assert found.error < 1e-11 + 1e4 * doubt
        for side in (-doubt, doubt):
            value = theirs(exactly(point[0]) + side, exactly(point[1]) + side * np.sign(point[1]))
            assert abs(value - exactly(found.middle[0])) <= found.error


def test_a_product_of_floats_allows_for_the_product_of_their_errors():
    x = Floats(np.ones(1), 0.5, 1)
    assert (x * x).error >= 1.5**2 - 1


def test_erfc_has_a_positive_real_part_on_the_left_of_its_strip():
    """A proof in Arb. Further left it is 2 - erfc(-z), where |erfc(-z)| <= 1."""
    pieces = [(-2.0, 0.0, 2.0)]
    for x, y, side in pieces:
        top = min(y + side, ZERO_FREE_HEIGHT)
        value = acb(arb(x).union(x + side), arb(y).union(top)).erfc()
        if y < top and not value.real > 0:
            assert side > 2**-12
            pieces += [(x + i, y + j, side / 2) for i in (0, side / 2) for j in (0, side / 2)]
    assert ZERO_FREE_HEIGHT <= 2


def test_log_erfc_is_bounded_far_to_the_left_at_any_height():
    """It is nearly log 2 while the height is below the distance, and has zeros just above that."""
    x, y = np.meshgrid([-3.0, -40.0, -1000.0], [0.5, 0.9, 1.1])
    found = LOG_ERFC.strip(Strip(Interval(x), Symmetric(-x * y)))
    assert (found.height[:2] < 1).all()
    assert (found.height[2] == np.inf).all()
    assert (abs(np.angle(erfc(x - 1j * x * y)[:2])) <= found.height[:2]).all()


def test_log_erfc_is_bounded_up_to_the_edge_of_its_strip():
    x = np.linspace(-3, 1, 81)
    found = LOG_ERFC.strip(Strip(Interval(x), Symmetric(np.full(81, ZERO_FREE_HEIGHT))))
    path = x + 1j * np.linspace(0, ZERO_FREE_HEIGHT, 200)[:, None]
    assert (abs(np.unwrap(np.angle(erfc(path)), axis=0)) <= found.height).all()
    assert (found.height < np.inf).all()


@given(SEEDS)
def test_a_jet_bounds_values_and_differences_on_a_box(seed):
    """A first difference is a slope somewhere, and a second one is a curvature."""
    trial = Trial(seed)
    lo, hi = (np.round(x * 2**16) / 2**16 for x in trial.boxes())
    z = [Jet(Interval(a, b), Interval((b - a) / 2)) for a, b in zip(lo.T, hi.T, strict=True)]
    jet = Evaluation(PLAIN, z, (COUNT,))(trial.term)
    for k in range(COUNT):
        first, middle, last = (trial.at(*x[k]) for x in (lo, (lo + hi) / 2, hi))
        assert all(holds(entry(jet.value, k), x) for x in (first, middle, last))
        if None not in (first, middle, last) and entry(jet.value, k).is_finite:
            room = Interval(-1e-25, 1e-25) * entry(jet.value, k).size
            assert holds(entry(jet.slope, k) + room, (last - first) / 2)
            assert holds(entry(jet.curvature, k) + room, first - 2 * middle + last)


@given(SEEDS)
def test_a_derivative_on_a_box_holds_a_difference(seed):
    trial = Trial(seed)
    lo, hi = (np.round(x * 2**16) / 2**16 for x in trial.boxes())
    lo[:, 1], hi[:, 0] = hi[:, 1], lo[:, 0] + 2**-9
    try:
        slope = derivative(trial.terms, trial.term, 0)
        bend = derivative(trial.terms, slope, 0)
    except Undecided:
        reject()
    at = boxes.on_boxes(PLAIN, lo, hi)
    for k in range(4):
        first, middle, last = (trial.at(*x[k]) for x in (lo, (lo + hi) / 2, hi))
        if None not in (first, middle, last) and entry(at(trial.term), k).is_finite:
            room = Interval(-1e-9, 1e-9) * entry(at(trial.term), k).size
            assert holds(entry(at(slope), k) + room, (last - first) * 2**9)
            assert holds(entry(at(bend), k) + room, (first - 2 * middle + last) * 2**20)


@pytest.mark.parametrize("order", [1, 2])
def test_the_derivatives_of_stirlings_remainder(order):
    def truth(x):
        main = m.log(x) - 1 / (2 * x) if order == 1 else 1 / x + 1 / (2 * x**2)
        return (-1) ** order * (m.psi(order - 1, x) - main)

    function = Binet.of(order)
    for x in (1.0, 1.3, 7.0, 3e6):
        point = Interval(np.array([x]))
        with m.workdps(60):
            value, beside = truth(m.mpf(x)), truth(m.mpc(x, x / 8))
        found, strip = function.interval(point), function.strip(Strip(point, Symmetric(x / 8)))
        assert holds(found, value) and found.hi - found.lo < 1e-12
        assert holds(of_floats(np.array([x]), object).apply(function).doubles(), value)
        assert holds(strip.real, beside.real) and holds(strip.imag, beside.imag)


@given(SEEDS)
def test_a_finite_strip_holds_the_analytic_continuation(seed):
    trial = Trial(seed)
    lo, hi = trial.boxes()
    heights = 10 ** trial.rng.uniform(-2, 0.7, COUNT) * np.array([[1], [0]])[:: seed % 2 * 2 - 1]
    z = [Strip(Interval(a, b), Symmetric(y)) for a, b, y in zip(lo.T, hi.T, heights, strict=True)]
    strip = Evaluation(PLAIN, z, (COUNT,))(trial.term)
    for k in np.flatnonzero(strip.height + np.zeros(COUNT) < 100)[:4]:
        paths = trial.inside(lo[k], hi[k]) + np.linspace(0, 1, 7)[:, None] * heights[:, k] * 1j
        if (value := trial.along(*paths.T.tolist())) is not None:
            assert holds(entry(strip.real, k), value.real)
            assert holds(entry(strip.imag, k) + Symmetric(float(abs(value)) * 1e-28), value.imag)


@given(SEEDS)
def test_a_growth_holds_all_the_way_out(seed):
    trial = Trial(seed)
    rng, (lo, hi) = trial.rng, trial.boxes()
    slopes, signs = rng.choice([0.0, 1, 1, -1], (2, 2, COUNT)), rng.choice([-1.0, 1], (2, COUNT))
    z = [Growth.of((Interval(lo[None, :, j], hi[None, :, j]), Interval(slopes[j]))) for j in (0, 1)]
    is_raised = rng.random(2) < 0.4
    z = [x.exp().scaled(Interval(signs[None, j])) if is_raised[j] else x for j, x in enumerate(z)]
    growth = Evaluation(PLAIN, z, (2, COUNT))(trial.term)
    for k in [*range(COUNT)] * 2:
        gamma = np.round(10 ** rng.uniform(-1.5, 2, 2) * 8) / 8
        point = list(map(exactly, trial.inside(lo[k], hi[k]))) + slopes[:, :, k] @ gamma
        point = [m.exp(x) * signs[j, k] if is_raised[j] else x for j, x in enumerate(point)]
        parts = growth.base, growth.slopes, growth.factor, growth.rates
        base, rises, factor, rates = (entry(x, k) for x in parts)
        rise, rate = ((x * gamma).total() for x in (rises, rates))
        value = trial.at(*point)
        assert holds(base + rise, value)
        assert holds(factor * rate.exp(), value)
        assert holds(entry(growth.range, k), value)


@given(SEEDS)
def test_a_bound_on_a_logarithm_is_above_it(seed):
    trial = Trial(seed)
    lo, hi = trial.boxes()
    tops = boxes.upper(boxes.on_boxes(PLAIN, lo, hi)(trial.terms.log_size(trial.term)))
    for a, b, top in zip(lo, hi, tops + np.zeros(COUNT), strict=True):
        assert (value := trial.at(*trial.inside(a, b))) is None or m.log(abs(value)) < top + 1e-25


def test_a_sum_of_exponentials_is_not_overrated_near_the_real_line():
    x = Strip(Interval(-9.0), Symmetric(0.01))
    assert holds(x.lift(Interval(0.0)).logaddexp(x, x).real, m.log(1 + m.exp(-9)))


def test_a_line_without_a_bound_is_no_monomial():
    line = Growth.of(
        (Interval(np.ones((1, 1))), Interval(np.ones((2, 1)), np.full((2, 1), np.inf)))
    )
    assert line.factor.hi == np.inf


@pytest.mark.parametrize("dtype", [float, np.longdouble])
def test_the_rounding_of_sums_that_cancel_is_covered(dtype):
    x = np.array([1e30, 3, 1, -1e30], dtype)
    assert holds(Interval(x).total(), 4)
    assert holds(Interval(x[None]).mapped(Interval(np.ones((1, 4), dtype)), 1), 4)


def test_the_rounding_of_a_product_that_underflows_is_covered():
    for sign in (1, -1):
        assert holds(Interval(sign * 1e-200) * 1e-200, sign * m.mpf(1e-200) ** 2)


def test_the_rounding_of_a_product_of_logistic_terms_is_covered():
    found = softplus_sum([Floats.lift(Interval(np.full((9, 1), -50.0)))], 9, [1])
    assert holds(found.interval(), 9 * m.log1p(m.exp(-50)))
    for x in np.linspace(100, 110, 7):
        found = softplus_sum([Floats.lift(Interval(x))], 5, [1])
        assert abs(exactly(found.middle[0]) - 5 * softplus(exactly(x))) <= found.error


@pytest.mark.parametrize("dtype", [float, np.longdouble])
def test_the_rounding_of_a_table_is_covered(dtype):
    x = np.append(np.linspace(1, 4, 25, dtype=dtype), [3.1415926, 3.1415927])
    for function, points, truth in [
        (SINE, x, m.sin),
        (LOG_ERFC, np.append(x - 2.5, x**3), lambda x: m.log(m.erfc(x))),
        (BINET, x**4, lambda x: m.loggamma(x) - (x - 0.5) * m.log(x) + x - m.log(2 * m.pi) / 2),
    ]:
        values = Interval.around(*function.at(points))
        assert all(holds(values[k], truth(exactly(y))) for k, y in enumerate(points))


def test_a_table_keeps_its_digits_far_out():
    values, errors = LOG_ERFC.at(np.geomspace(10, 1e6, 12))
    assert (errors < 1e-14 * abs(values)).all()


@pytest.mark.parametrize("sign", [1, -1])
def test_a_product_that_underflow_rounds_away_from_zero_is_enclosed(sign):
    product = Interval(np.array([sign * 2.0**-1074])) * Interval(np.array([0.75]))
    assert Fraction(product.lo[0]) <= sign * Fraction(3, 2**1076) <= Fraction(product.hi[0])


def test_the_rounding_of_a_size_is_covered():
    x, y = np.random.default_rng(0).random((2, 200))
    for a, b, both, product in zip(
        x, y, (Symmetric(x) + Symmetric(y)).hi, (Symmetric(x) * Interval(-y)).hi, strict=True
    ):
        assert both >= Fraction(a) + Fraction(b) and product >= Fraction(a) * Fraction(b)
    assert Symmetric(np.array([1, *[2.0**-54] * 3])).total().hi > 1
    assert (Symmetric(np.array([1e-200, 0])) * np.array([1e-200, np.inf])).hi.tolist() > [0, 0]
    assert (Symmetric(0.0) * Interval(0.0, np.inf)).hi == 0


def test_a_sum_of_exponentials_is_enclosed_up_to_its_branch_points():
    x, y = np.meshgrid([-30, -3, -0.5, -1e-3, 0, 0.2, 5], [0, 0.3, 1.5, 2.2, 3.1, 3.2, 9])
    z = Strip(Interval(x), Symmetric(y))
    found = z.lift(Interval(0.0)).logaddexp(z, z)
    assert (np.isfinite(found.height) == ((x != 0) | (y < np.pi))).all()
    for turn in np.linspace(0, 1, 9):
        values = np.maximum(x, 0) + np.log(abs(1 + np.exp(-abs(x) + 1j * turn * y)))
        assert not ((values < found.real.lo - 1e-15) | (values > found.real.hi + 1e-15)).any()


def test_a_sum_of_exponentials_that_barely_rises_keeps_its_least_value():
    line = Growth.of((Interval(np.zeros((1, 1))), Interval(np.full((1, 1), 1e-9))))
    found = line.lift(Interval(0.0)).logaddexp(line, line)
    assert 0.69 < found.base.lo < np.log(2) and found.slopes.lo == 0


def test_a_sum_of_two_like_exponentials_is_tight_near_the_real_line():
    z = Strip(Interval(-1e-6), Symmetric(1e-6))
    real = z.lift(Interval(0.0)).logaddexp(z, z).real
    assert real.hi - real.lo < 1e-10


def test_groups_of_rows_enclose_their_sum():
    x, y = np.round(np.random.default_rng(0).normal(size=(2, 300)), 2)
    terms, points = Terms(), np.array([[0.3, 1.0], [-4, 2], [0, -9]])
    a, b, first, second = (
        *(terms.node("variable", data=j) for j in (0, 1)),
        *(terms.constant(*map(exact.number, column.tolist())) for column in (x, y)),
    )
    line = terms.sum(a, terms.product(first, b), second)
    total = terms.total(terms.logaddexp(terms.zero, line), 300)
    found = boxes.on_boxes(PLAIN, points, points, is_grouped=True)(total)
    right = np.logaddexp(0, points[:, :1] + points[:, 1:] * x + y).sum(1)
    assert (right / 4 < found.lo).all() and (found.lo < right - 1).all()
    assert (right + 1 < found.hi).all() and (found.hi < 4 * right).all()


def test_a_negative_divisor_shows_its_size():
    terms = Terms()
    divisor = terms.minus(terms.minus_one, terms.exp(terms.node("variable", data=0)))
    assert terms.power(divisor, -2).op == "exp"
    value = boxes.on_boxes(PLAIN, *np.zeros((2, 1, 2)))(terms.power(divisor, -3))
    assert holds(value, m.mpf(-1) / 8)


def test_a_long_sum_of_sizes_allows_for_each_rounding():
    """With two columns, NumPy adds the rows in order, and each small one is lost."""
    sizes = np.array([[1.0, 1.0], *[[2.0**-53] * 2] * 128])
    assert (Symmetric(sizes).total().hi >= 1 + 2.0**-46).all()


def test_the_bound_below_a_cosine_survives_its_rounding():
    turns = np.append(np.geomspace(1e-12, 4, 200), np.pi)
    with m.workdps(60):
        for turn, bound in zip(turns, _below_cosine(turns), strict=True):
            assert exactly(bound) <= m.cos(exactly(turn))


@pytest.mark.parametrize(
    ("lo", "hi", "own_turn", "turn"),
    [
        (-46, -46, 0, np.pi),  # 1 + exp(gap) rounds to 1
        (-46, -46, 1, 1),  # the smaller term's turn is lost beside the larger one's
        (-600, -600, 0, 1e-200),  # that turn underflows
        (-0.5, -0.5, 0, np.pi),
        (-3, -0.5, 0, 0.1),
        (-3, -0.5, 0, np.pi),
    ],
)
def test_a_sum_of_exponentials_holds_the_corners_of_its_strip(lo, hi, own_turn, turn):
    first = Strip(Interval(0.0), Symmetric(1.0 * own_turn))
    gap = Strip(Interval(1.0 * lo, 1.0 * hi), Symmetric(1.0 * turn))
    found = first.logaddexp(first + gap, gap)
    assert found.height < np.inf
    with m.workdps(60):
        for x in (lo, hi):
            value = m.log1p(m.exp(m.mpc(x, turn))) + m.mpc(0, own_turn)
            assert holds(found.real, value.real) and holds(found.imag, value.imag)


def test_a_sum_of_exponentials_allows_for_the_error_of_a_logarithm(monkeypatch):
    """The kernel is made about as poor as it may be."""
    low = float(m.log(2)) * (1 - (kernels.ERROR - 1) * 2.0**-52)
    monkeypatch.setattr(kernels, "log1p", lambda x, *_: np.where(x == 1, low, np.log1p(x)))
    zero = Strip(Interval(0.0))
    assert holds(zero.logaddexp(zero, zero).real, m.log(2))


@pytest.mark.parametrize("dtype", [float, np.longdouble])
@pytest.mark.parametrize("degree", range(9, 20))
def test_a_table_allows_for_the_terms_that_it_drops(degree, dtype):
    """About zero, a power has just one term: a kept one, a dropped one, or one of the rest."""

    class Power(Special):
        def series(self, x):
            return x**degree

        def height(self, x, radius):
            return (abs(x) + radius) ** degree

    found = Interval.around(*Power().at(np.array([1 / 64], dtype)))
    assert holds(found, m.mpf(64) ** -degree)


@pytest.mark.parametrize("slope", [-1, -1e-3, 0, 1e-3, 0.05, 1])
@pytest.mark.parametrize("other_slope", [0, 1e-3, 0.05])
def test_the_line_below_a_sum_of_exponentials_holds_all_the_way_out(slope, other_slope):
    base = Interval(np.zeros((1, 1)), np.full((1, 1), 0.5))
    a, b = (Growth.of((base, Interval(np.full((1, 1), 1.0 * x)))) for x in (slope, other_slope))
    found = a.logaddexp(b, b + -a)
    for gamma in (0, 1, 30, 1000, 10**5):
        value = m.log(m.exp(m.mpf(slope) * gamma) + m.exp(m.mpf(other_slope) * gamma))
        assert holds(found.base + found.slopes * (1.0 * gamma), value)


def test_the_hull_of_a_group_holds_each_of_its_rows():
    x = np.random.default_rng(0).normal(size=100)
    groups = RowGroups.of([x], 8)
    hulls = groups.hulls(Interval(x - 0.01, x + 0.01))
    assert sorted(groups.order) == list(range(100))
    for k, rows in enumerate(np.split(groups.order, groups.counts.cumsum()[:-1])):
        assert (hulls.lo[k], hulls.hi[k]) == (x[rows].min() - 0.01, x[rows].max() + 0.01)


def test_powers_and_exponentials_keep_their_values_when_rewritten():
    terms, point = Terms(), np.array([[0.5, -1.0]])
    x, y = (terms.node("variable", data=j) for j in (0, 1))
    whole, three = terms.logaddexp(x, y), terms.constant(exact.number(3))
    share = terms.exp(terms.product(three, terms.minus(x, whole)))
    inverse_square = terms.power(terms.minus(terms.minus_one, terms.exp(x)), -2)
    at, a, b = boxes.on_boxes(PLAIN, point, point), m.exp(0.5), m.exp(-1)
    assert holds(at(terms.exp(whole)), a + b)
    assert holds(at(share), (a / (a + b)) ** 3)
    assert holds(at(inverse_square), (1 + a) ** -2)
