"""A model's float log density and gradient, against SciPy and differences, and its checks."""

import math
import pickle

import mpmath
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import special, stats

import refbayes as rb
from refbayes.testing import check_log_density
from tests.languages.points import model_of
from tests.models import random_models

pytestmark = pytest.mark.spec("MODEL-JOINT")

RNG = np.random.default_rng(1)
GROUP, DOSE, Y = RNG.integers(90, size=200), *RNG.normal(size=(2, 200)).round(1)


def differences(f, x, step=1e-6):
    return np.array([f(x + step * e) - f(x - step * e) for e in np.eye(len(x))]).T / (2 * step)


def groups():
    m = rb.Model()
    tau, df = m.unknown("tau", rb.HalfCauchy(scale=2)), m.unknown("df", rb.Uniform(2, 9))
    slope, a = m.unknown("slope", rb.Laplace()), m.unknown("a", rb.Normal(0, sd=tau), size=90)
    m.observe(rb.StudentT(df, loc=a[GROUP] + slope * DOSE), Y)
    return (
        m,
        lambda x: (
            stats.halfcauchy.logpdf(x[0], scale=2)
            - math.log(7)
            + stats.laplace.logpdf(x[2])
            + stats.norm.logpdf(x[3:], 0, x[0]).sum()
            + stats.t.logpdf(Y, x[1], x[3:][GROUP] + x[2] * DOSE).sum()
        ),
    )


def simplex():
    m = rb.Model()
    m.observe(rb.Multinomial(6, m.unknown("p", rb.Dirichlet([2, 3, 1, 2]))), [1, 0, 3, 2])
    return (
        m,
        lambda p: (
            stats.dirichlet.logpdf(p, [2, 3, 1, 2]) + stats.multinomial.logpmf([1, 0, 3, 2], 6, p)
        ),
    )


def ordered_mixture():
    m = rb.Model()
    mu = m.unknown("mu", rb.Normal(0, sd=3), size=2, ordered=True)
    m.observe(rb.Mixture([rb.Normal(mu[0], sd=1), rb.Normal(mu[1], sd=2)]), [-1, 0.5, 3])
    return (
        m,
        lambda x: (
            stats.norm.logpdf(x, 0, 3).sum()
            + np.log(stats.norm.pdf([[-1], [0.5], [3]], x, [1, 2]).mean(axis=1)).sum()
        ),
    )


def ends_that_move():
    m = rb.Model()
    top = m.unknown("top", rb.Gamma(3, rate=1))
    x, below = m.unknown("x", rb.Uniform(0, top)), m.unknown("below", rb.Normal(0, sd=1))
    m.require(below < 1)
    m.observe(rb.Truncated(rb.Normal(x + below, sd=1), lower=0), 2)
    return (
        m,
        lambda x: (
            stats.gamma.logpdf(x[0], 3)
            - math.log(x[0])
            + stats.norm.logpdf(x[2])
            + stats.truncnorm.logpdf(2, -x[1] - x[2], math.inf, x[1] + x[2])
        ),
    )


@pytest.mark.parametrize("build", [groups, simplex, ordered_mixture, ends_that_move])
def test_both_scales_with_their_jacobian_and_gradients(build):
    m, by_hand = build()
    own, free = m.log_density(), pickle.loads(pickle.dumps(m.log_density(unconstrained=True)))
    u = np.random.default_rng(2).normal(size=len(free.names))

    def constrained(u):
        return np.array(list(free.constrain(u).values()))

    x = constrained(u)
    log_jacobian = np.linalg.slogdet(differences(constrained, u)[: len(u)])[1]
    assert own(x) == pytest.approx(by_hand(x), abs=1e-10)
    assert free(u) == pytest.approx(by_hand(x) + log_jacobian, abs=1e-6)
    assert free.gradient(u) == pytest.approx(differences(free, u), abs=1e-5)
    value, slopes = free.value_and_gradient(u)
    assert (value, list(slopes)) == (free(u), list(free.gradient(u)))
    assert free.unconstrain(free.constrain([u, -u])) == pytest.approx(np.array([u, -u]))
    if build is not simplex:
        assert own.gradient(x) == pytest.approx(differences(by_hand, x), abs=1e-5)


@given(random_models.programs(), st.randoms(use_true_random=True))
def test_random_models_against_the_brute_force(text, rng):
    assume("Finite({0: 1})" not in text and "Finite({0.5: 1})" not in text)
    f, brute = random_models.ours(text).log_density(), random_models.theirs(text, 2)
    density = brute.weights() / brute.cell_sizes
    for _ in range(20):
        place = tuple(map(rng.randrange, density.shape))
        x = np.array([np.broadcast_to(brute.quantities[k], density.shape)[place] for k in f.names])
        assert math.exp(f(x)) == pytest.approx(density[place], rel=1e-6, abs=1e-200)
        if density[place] > 1e-200:
            is_smooth = [name[0] in "prx" for name in f.names]
            slopes = np.where(is_smooth, differences(lambda y: max(f(y), -1e9), x), 0)
            assert f.gradient(x) == pytest.approx(slopes, rel=1e-4, abs=1e-4)


def test_outside_the_support_and_far_out():
    f = ends_that_move()[0].log_density()
    assert f([1, 2, 0]) == f([1, 0.5, 2]) == f([math.nan, 0, 0]) == -math.inf
    assert simplex()[0].log_density()([0.3] * 4) == -math.inf
    far, gradient = rb.problem("bioassay").log_density()
    assert far({"alpha": 1000, "beta": 0}) == pytest.approx(-11_000 + math.log(50))
    assert gradient([1000, 0])[0] == -11
    with pytest.raises(rb.InvalidInput, match="alpha, beta"):
        far([1, 2, 3])


def test_zeros_are_the_middle_of_a_simplex():
    chances = simplex()[0].log_density(unconstrained=True).constrain(np.zeros(3))
    assert list(chances.values()) == pytest.approx([1 / 4] * 4)


def test_a_spike_has_no_density():
    m = rb.Model()
    m.unknown("x", rb.Mixture([rb.Finite([0]), rb.Normal(0, sd=1)]))
    with pytest.raises(rb.InvalidInput, match="masses and a density"):
        m.log_density()


@pytest.mark.parametrize("unconstrained", [False, True])
@pytest.mark.parametrize("name", ["simplex", "pumps", "coal_mining", "pin"])
def test_our_own_pass_the_check(name, unconstrained):
    source = simplex()[0].posterior() if name == "simplex" else rb.problem(name)
    f, gradient = source.log_density(unconstrained=unconstrained)
    target = getattr(source, "posterior", source)
    assert check_log_density(f, target, gradient).status == "pass"
    assert check_log_density(f, target, lambda x: 1.01 * gradient(x)).status == "fail"


def test_a_jacobian_lost_from_a_simplex_is_named():
    m, by_hand = simplex()

    def without_jacobian(u):
        shares = np.append(special.expit(u - np.log([3, 2, 1])), 1)
        return by_hand(shares * np.cumprod([1, *(1 - shares[:-1])]))

    assert "lost the Jacobian of p[1]" in str(check_log_density(without_jacobian, m.posterior()))


@pytest.mark.spec("MODEL-CATALOGUE")
@pytest.mark.parametrize("name", [name for name in rb.problems() if name != "coal_mining"])
def test_each_stan_program_has_its_problems_density(name, tmp_path):
    problem = rb.problem(name)
    (path := tmp_path / "model.stan").write_text(problem.stan)
    ours = problem.log_density(unconstrained=True)
    stans = rb.read_model(path, problem.stan_data).log_density(unconstrained=True)
    points = np.random.default_rng(3).normal(size=(4, len(ours.names)))
    assert stans.names == ours.names
    gaps = [ours(u) - stans(u) for u in points]
    assert np.ptp(gaps) < 1e-12 * max(abs(ours(u)) + 10 for u in points)


@pytest.mark.spec("MODEL-JOINT")
@pytest.mark.parametrize(
    ("statement", "x", "reference"),
    [
        ("0 ~ bernoulli(Phi(x))", 200, lambda x: mpmath.log(mpmath.ncdf(-x))),
        ("2 ~ categorical(softmax([0, x, 2 * x]'))", 200, lambda x: -x),
        ("target += weibull_lccdf(x | 2, 1)", 27.2, lambda x: -x * x),
        ("target += log(x * exp(-x * x) + exp(-2 * x * x))", 60, lambda x: mpmath.log(x) - x * x),
        (
            "target += log_diff_exp(normal_lcdf(1 | x, 1), normal_lcdf(0 | x, 1))",
            -30,
            lambda x: mpmath.log(mpmath.ncdf(x) - mpmath.ncdf(x - 1)),
        ),
    ],
)
def test_far_in_a_tail(tmp_path, statement, x, reference):
    f = model_of(tmp_path, f"parameters {{ real x; }} model {{ {statement}; }}").log_density()
    with mpmath.workdps(40):
        value, slope = float(reference(mpmath.mpf(x))), float(mpmath.diff(reference, x))
    found = f([x]), *f.gradient([x]), f.value_and_gradient([x])[0]
    assert found == pytest.approx((value, slope, value), rel=1e-10)
