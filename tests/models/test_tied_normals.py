"""Many tied normal unknowns with two unknown scales, against their covariance matrix in floats."""

import itertools
import math
import pickle
from fractions import Fraction
from functools import cache

import mpmath
import numpy as np
import pytest

import refbayes as rb
from refbayes.exact.algebra import pencils

pytestmark = pytest.mark.spec("MODEL-INTEGRATE")

STANDARD, RNG = rb.Normal(0, sd=1), np.random.default_rng(3)
Y = RNG.normal(size=12).cumsum().round(1)
DESIGNS = {
    "ridge": RNG.normal(size=(12, 5)).round(1),
    "walk": np.tril(np.ones((12, 12), int)),
    "groups": np.eye(4, dtype=int)[[0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 3, 3]],
}
LEVELS = {"normal": rb.Normal(1, sd=3), "logistic": rb.Logistic(1, 1)}


def model(design, level, is_centred, scales=None):
    m, x = rb.Model(), DESIGNS[design]
    sigma, tau = m.unknown(["sigma", "tau"], scales or rb.LogNormal(0, sd_log=0.1), size=2)
    mu = m.unknown("mu", LEVELS[level])
    if is_centred:
        b = m.unknown("b", rb.Normal(0, sd=tau), size=x.shape[1])
    else:
        b = m.define("b", tau * m.unknown("z", STANDARD, size=x.shape[1]))
    m.observe(rb.Normal(mu + x @ b, sd=sigma), Y)
    m.define("product", b[0] * b[1])
    m.define("mixed", b[0] + sigma * b[1])
    return m


@cache
def truth(design, level):
    """The evidence, and the means of b1, b1², b1 b2 and (b1 + sigma b2)²."""
    x, sums = DESIGNS[design], np.zeros(5)
    levels = [(mu, math.cosh((mu - 1) / 2) ** -2 / 16) for mu in np.arange(-7, 7, 0.25)]
    levels, spread = ([(1, 1)], 9) if level == "normal" else (levels, 0)
    nodes, weights = np.polynomial.hermite_e.hermegauss(14)
    scales = zip(np.exp(nodes / 10), weights / weights.sum(), strict=True)
    for (sigma, p), (tau, q) in itertools.product(scales, repeat=2):
        whole = spread + tau**2 * x @ x.T + sigma**2 * np.eye(12)
        inverse, log_size = np.linalg.inv(whole), np.linalg.slogdet(2 * math.pi * whole)[1]
        gain = tau**2 * x.T[:2] @ inverse
        for mu, r in levels:
            mean, line = gain @ (Y - mu), np.array([1, sigma])
            second = tau**2 * (np.eye(2) - gain @ x[:, :2]) + np.outer(mean, mean)
            height = p * q * r * math.exp(-((Y - mu) @ inverse @ (Y - mu) + log_size) / 2)
            sums += height * np.array([1, mean[0], *second[0], line @ second @ line])
    return sums[0], *sums[1:] / sums[0]


def is_near(ours, right, places=6):
    return abs(round(ours, places) - right) < 10.0**-places


@pytest.mark.parametrize(
    ("design", "level", "is_centred"),
    [*itertools.product(DESIGNS, ["normal"], [True, False]), ("ridge", "logistic", False)],
)
def test_moments_and_the_evidence(design, level, is_centred):
    post = model(design, level, is_centred).posterior()
    evidence, mean, square, product, mixed = truth(design, level)
    assert is_near(post.evidence() / evidence, 1) and is_near(post["b[1]"].mean(), mean)
    assert is_near(post["b[1]"].var(), square - mean**2)
    assert is_near(post["product"].mean(), product)
    assert is_near(post["mixed"].raw_moment(2), mixed)


def test_the_formulas_for_short_determinants_agree(monkeypatch):
    first = model("groups", "normal", True).posterior()
    monkeypatch.setattr(pencils, "_SHORT", 10_000)
    second = model("groups", "normal", True).posterior()
    for ask in (
        lambda p: p["b[2]"].cdf(0),
        lambda p: p.cov("b[1]", "mu"),
        lambda p: p["tau"].pdf(1),
    ):
        assert rb.digits(ask(first), 9) == rb.digits(ask(second), 9)


@pytest.mark.parametrize("level", LEVELS)
def test_draws_keep_their_dependence(level):
    post = pickle.loads(pickle.dumps(model("ridge", level, False).posterior()))
    draws, (_, mean, square, product, _) = post.rvs(20_000, 1), truth("ridge", level)
    first, second = draws["b[1]"], draws["b[2]"]
    for values, right in (first, mean), (first**2, square), (first * second, product):
        assert abs(values.mean() - right) < 4 * values.std() / math.sqrt(len(values))


def test_scales_that_may_vanish():
    """In a random walk seen through noise, either scale can be as small as it likes."""
    post, x = model("walk", "normal", False, rb.HalfNormal(sd=2)).posterior(), DESIGNS["walk"]
    scales = np.exp(np.arange(-22, 3, 0.2))
    sigma, tau = (a[..., None, None] for a in np.meshgrid(scales, scales))
    whole = 9 + tau**2 * x @ x.T + sigma**2 * np.eye(12)
    is_wide = (sigma + tau)[..., 0, 0] > 0.01
    sigma, tau, whole = sigma[is_wide, 0, 0], tau[is_wide, 0, 0], whole[is_wide]
    pull = np.linalg.inv(whole) @ (Y - 1)
    logs = pull @ (Y - 1) + np.linalg.slogdet(whole)[1] + (sigma**2 + tau**2) / 4
    heights = sigma * tau * np.exp(-logs / 2)
    assert is_near(post["z[3]"].mean(), np.average(tau * (pull @ x[:, 2]), weights=heights))


def test_a_scale_with_too_much_mass_near_zero_is_improper():
    m = rb.Model()
    sigma, tau = m.unknown(["sigma", "tau"], rb.HalfNormal(sd=2), size=2)
    m.add_log_density(-rb.log(tau))
    b = m.unknown("b", rb.Normal(0, sd=tau), size=5)
    m.observe(rb.Normal(m.unknown("mu", STANDARD) + DESIGNS["ridge"] @ b, sd=sigma), Y)
    with pytest.raises(rb.Undefined, match="lower end of tau"):
        m.posterior()


def test_one_scale_and_a_common_factor_that_is_conjugate(monkeypatch):
    """The variance is inverse gamma, so the data follow a multivariate t for each ratio."""
    monkeypatch.setattr(pencils, "_FEW_SHARED", 2)
    m, x = rb.Model(), DESIGNS["walk"]
    variance, ratio = (
        m.unknown("v", rb.InverseGamma(3, scale=2)),
        m.unknown("r", rb.Gamma(4, rate=4)),
    )
    b = m.unknown("b", rb.Normal(0, variance=variance * ratio), size=12)
    m.observe(rb.Normal(x @ b, variance=variance), Y)
    post, ratios = m.posterior(), np.exp(np.arange(-12, 4, 0.1))

    def log_height(r):
        whole = r * x @ x.T + np.eye(12)
        fit = 9 * math.log(2 + Y @ np.linalg.solve(whole, Y) / 2)
        return 3 * math.log(r) - 4 * r - fit - np.linalg.slogdet(whole)[1] / 2

    means = [r * x[:, 0] @ np.linalg.solve(r * x @ x.T + np.eye(12), Y) for r in ratios]
    heights = ratios * np.exp(list(map(log_height, ratios)))
    assert post.dimension == 1
    assert is_near(post["b[1]"].mean(), np.average(means, weights=heights), 11)
    (mode,) = map(float, post["r"].modes())
    assert log_height(mode - 1e-5) < log_height(mode) > log_height(mode + 1e-5)


def test_a_slope_with_a_laplace_prior_stays_once_the_intercept_is_gone():
    m, x = rb.Model(), DESIGNS["ridge"][:, 0] + 1
    a, b = m.unknown("a", rb.Normal(0, sd=2)), m.unknown("b", rb.Laplace(0, 1))
    m.observe(rb.Normal(a + b * x, sd=m.unknown("sigma", rb.HalfNormal(sd=2))), Y)
    nodes, weights = np.polynomial.legendre.leggauss(60)
    slopes, widths = np.r_[4 * nodes - 4, 4 * nodes + 4], np.r_[weights, weights]
    gaps, heights = Y - np.outer(slopes, x), 0
    for sigma in np.exp(np.arange(-2, 3, 0.05)):
        whole = 4 + sigma**2 * np.eye(12)
        logs = (gaps @ np.linalg.inv(whole) * gaps).sum(1) + np.linalg.slogdet(whole)[1]
        heights += sigma * widths * np.exp(-logs / 2 - abs(slopes) - sigma**2 / 8)
    assert is_near(m.posterior()["b"].mean(), np.average(slopes, weights=heights), 8)


def test_a_gaussian_process_with_a_known_kernel():
    xs, m = [Fraction(k * k, 50) for k in range(14)], rb.Model()
    kernel = [[rb.exp(-((a - b) ** 2)) + Fraction(a == b, 100) for b in xs] for a in xs]
    curve = m.unknown("f", rb.MultivariateNormal([0] * 14, cov=kernel))
    m.observe(rb.Normal(curve, sd=1), xs)
    with mpmath.workdps(40):
        prior, ys = mpmath.matrix(kernel), mpmath.matrix(list(map(rb.number, xs)))
        right = (prior * mpmath.lu_solve(prior + mpmath.eye(14), ys))[3]
        assert abs(mpmath.mpf(rb.digits(m.posterior()["f[4]"].mean(), 30)) - right) < 1e-28


def test_a_long_walk_with_two_unknown_scales():
    """Against Kalman's filter, on a grid of the scales."""
    rng, m = np.random.default_rng(2), rb.Model()
    ys = np.round(rng.normal(size=310).cumsum() + 2 * rng.normal(size=310))
    step, noise = m.unknown(["step", "noise"], rb.HalfNormal(sd=2), size=2)
    s, t = np.meshgrid(np.linspace(0.2, 2.5, 150), np.linspace(1, 3.5, 150))
    level, mean, variance, height = 0, 0, 0, -(s**2 + t**2) / 8
    for k, y in enumerate(ys):
        level = m.unknown(f"level[{k + 1}]", rb.Normal(level, sd=step))
        m.observe(rb.Normal(level, sd=noise), y)
        spread = (variance := variance + s**2) + t**2
        height = height - np.log(spread) / 2 - (y - mean) ** 2 / spread / 2
        mean, variance = mean + variance / spread * (y - mean), variance * t**2 / spread
    right = np.average(mean, weights=np.exp(height - height.max()))
    assert float(rb.digits(m.posterior()["level[310]"].mean(), 6)) == pytest.approx(right, rel=1e-5)
