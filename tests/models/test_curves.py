"""Nonlinear regressions, against a grid on which NumPy solves each normal system."""

import numpy as np
import pytest
from scipy import integrate, stats

import refbayes as rb

pytestmark = pytest.mark.spec("MODEL-POSTERIOR")

TIMES = [0.5, 1.3, 2, 2.8, 3.6, 4.3, 5.1, 5.9, 7.4, 9, 10.5, 12]
NOISE = [0.05, -0.11, 0.13, 0.02, -0.07, 0.1, -0.14, 0.04, 0.08, -0.03, -0.09, 0.06]
CURVES = {
    "saturation": (lambda k, t: [t / (k + t)], (0, 10)),
    "growth": (lambda k, t: [1 + 0 * k, -(k**t)], (0.5, 1)),
}


def gauss(lower, upper, count):
    x, weights = np.polynomial.legendre.leggauss(count)
    return lower + (upper - lower) * (x + 1) / 2, weights


@pytest.mark.parametrize("name", CURVES)
def test_coefficients_that_enter_linearly(name):
    (columns, ends), model = CURVES[name], rb.Model()
    y = np.round([3 * sum(columns(0.8, t)) + e for t, e in zip(TIMES, NOISE, strict=True)], 2)
    k = model.unknown("k", rb.Uniform(*ends))
    b = model.unknown("b", rb.Normal(1, sd=5), size=len(columns(1, 1)))
    sd = model.unknown("sd", rb.HalfNormal(sd=1))
    for t, value in zip(TIMES, y, strict=True):
        mean = sum(c * x for c, x in zip(b, columns(k, rb.number(t)), strict=True))
        model.observe(rb.Normal(mean, sd=sd), value)

    (ks, across), (logs, down) = gauss(*ends, 400), gauss(-4, 1.5, 80)
    design = np.array([columns(ks, t) for t in TIMES]).transpose(2, 0, 1)[:, None]
    spread, errors = np.exp(logs), (y - design.sum(-1))[..., None]
    covariance = 25 * design @ design.swapaxes(2, 3) + spread[:, None, None] ** 2 * np.eye(len(y))
    pulls = np.linalg.solve(covariance, errors + 0 * spread[:, None, None])
    squares = (errors * pulls).sum((2, 3)) + np.linalg.slogdet(covariance)[1] + spread**2
    weights = np.exp(logs - squares / 2) * np.outer(across, down)
    first = 1 + 25 * (design[..., 0] * pulls[..., 0]).sum(-1)
    constant = 2.75 / (2 * np.pi) ** ((len(y) + 1) / 2)

    post = model.posterior()
    for found, right in [
        (post.evidence(), weights.sum() * constant),
        (post["k"].mean(), np.average(ks, weights=weights.sum(1))),
        (post["b[1]"].mean(), np.average(first, weights=weights)),
    ]:
        assert float(rb.digits(found, 6)) == pytest.approx(right, 1e-5)


def test_the_floor_is_below_every_least_sum_of_squares():
    """The best fit lies between the points that are tried first, and far below them."""
    algebra = rb.exact.algebra.Algebra()
    a, k, noise = (algebra.variable(rb.exact.variable().op) for _ in range(3))
    weight = rb.exact.algebra.Poly.of(((noise, -2),))
    rate = algebra.formula(rb.exact.algebra.Poly.of(((k, 1),)))
    times, y = np.arange(1, 6), np.array([0.74, 0.55, 0.41, 0.3, 0.22])

    def floor(upper):
        lines = (
            {a: algebra.read(rb.exp(-rate * t)), 0: algebra.read(rb.number(-value))}
            for t, value in zip(times.tolist(), y, strict=True)
        )
        squares = rb.exact.algebra.Squares(algebra, [(weight, x) for x in lines])
        return float(squares.floor([a], lambda _: (rb.number(0), rb.number(upper))).rational)

    shapes = np.exp(-np.outer(np.linspace(0, 1, 100_001), times))
    least = (y @ y - (shapes @ y) ** 2 / (shapes**2).sum(1)).min()
    assert 0 < floor(1) <= least
    assert floor(100) <= least


def test_a_decay_with_a_positive_height():
    times, model = np.array(TIMES), rb.Model()
    y = np.round(3 * np.exp(-0.3 * times) + NOISE, 2)
    height, rate = (model.unknown(name, rb.HalfNormal(sd=10)) for name in ("height", "rate"))
    sd = model.unknown("sd", rb.HalfCauchy(scale=1))
    model.observe(rb.Normal(height * rb.exp(-rate * times), sd=sd), y)

    (hs, a), (ks, b), (logs, c) = gauss(1, 6, 150), gauss(0.05, 0.8, 150), gauss(-4, 0.5, 60)
    squares = ((y - hs[:, None, None] * np.exp(-np.outer(ks, times))) ** 2).sum(-1)
    by_noise = np.exp(-squares[..., None] / 2 / np.exp(2 * logs) - (len(y) - 1) * logs)
    prior = np.outer(a * np.exp(-(hs**2) / 200), b * np.exp(-(ks**2) / 200))
    weights = prior * (by_noise @ (c / (1 + np.exp(2 * logs))))
    right = np.average(ks, weights=weights.sum(0))
    assert float(rb.digits(model.posterior()["rate"].mean(), 5)) == pytest.approx(right, 1e-4)


def test_a_slope_when_the_covariate_is_measured_with_error():
    """Given the slope b, each outcome is normal about 0.8 b w, with the variance s² + 0.8 b²."""
    measured, model = np.array(TIMES) / 4 - 1, rb.Model()
    y = np.round(2 * measured + 9 * np.array(NOISE), 2)
    slope, sd = model.unknown("b", rb.Normal(0, sd=10)), model.unknown("s", rb.HalfNormal(sd=2))
    x = model.unknown("x", rb.Normal(0, sd=2), size=len(y))
    model.observe(rb.Normal(x, sd=1), measured)
    model.observe(rb.Normal(slope * x, sd=sd), y)

    (bs, across), (sds, down) = gauss(-8, 12, 400), gauss(0, 12, 200)
    variances = np.add.outer(0.8 * bs**2, sds**2)
    squares = ((y - 0.8 * np.outer(bs, measured)) ** 2).sum(1)[:, None] / variances
    heights = np.exp(-squares / 2 - sds**2 / 8) / variances ** (len(y) / 2)
    right = np.average(bs, weights=heights @ down * across * np.exp(-(bs**2) / 200))
    assert float(rb.digits(model.posterior()["b"].mean(), 6)) == pytest.approx(right, 1e-5)


def smooth_curve(count):
    model, lags = rb.Model(), np.subtract.outer(range(count), range(count))
    length = model.unknown("length", rb.Gamma(5, rate=2))
    cov = [
        [rb.exp(-(k**2) / (2 * length**2)) + (k == 0) / 10 for k in row] for row in lags.tolist()
    ]
    model.observe(rb.MultivariateNormal([0] * count, cov=cov), (NOISE * 2)[:count])
    return model, lags


def test_the_length_of_a_gaussian_process():
    model, lags = smooth_curve(6)

    def height(x):
        law = stats.multivariate_normal(cov=np.exp(-(lags**2) / (2 * x**2)) + np.eye(6) / 10)
        return law.pdf(NOISE[:6]) * stats.gamma.pdf(x, 5, scale=0.5)

    right = integrate.quad(height, 0, 40, epsabs=0, epsrel=1e-11)[0]
    assert float(rb.digits(model.posterior().evidence(), 10)) == pytest.approx(right, 1e-9)
    with pytest.raises(rb.TooLarge, match="nested too deeply"):
        smooth_curve(15)[0].posterior()


@pytest.mark.parametrize("size", [3, 4, 5])
def test_a_prior_is_not_cut_where_a_covariance_fails(size):
    """A common correlation must be above -1 / (size - 1)."""
    model = rb.Model()
    r = model.unknown("r", rb.Uniform(-1.2 / (size - 1), 0.9))
    cov = [[1 if i == j else r for j in range(size)] for i in range(size)]
    model.observe(rb.MultivariateNormal([0] * size, cov=cov), NOISE[:size])
    with pytest.raises(rb.InvalidInput, match="can be out of range"):
        model.posterior()
    cov[0][0] = 0
    with pytest.raises(rb.InvalidInput, match="not positive definite"):
        rb.MultivariateNormal([0] * size, cov=cov)


def test_the_floor_allows_for_a_weight_in_each_row():
    algebra, exact = rb.exact.algebra.Algebra(), rb.exact
    a, c, d = (exact.variable() for _ in range(3))
    x, y, mean = np.arange(6), np.array([3, 1, 4, 1, 5, 9]), algebra.variable(a.op)
    rows = [
        (
            algebra.read(rb.exp(c + d * k)),
            {mean: exact.algebra.UNIT, 0: algebra.read(-rb.number(v))},
        )
        for k, v in zip(x.tolist(), y.tolist(), strict=True)
    ]
    squares = exact.algebra.Squares(algebra, rows)
    floor = algebra.formula(squares.floor([mean], None) * squares.unit)
    for slope in (-3, 0, 2):
        weights = np.exp(1.0 + slope * x)
        least = weights @ (y - np.average(y, weights=weights)) ** 2
        assert 0 < exact.replaced(floor, [(c, rb.number(1)), (d, rb.number(slope))]) <= least


def test_a_spread_that_grows_with_a_covariate():
    x, model = np.array(TIMES) / 6 - 1, rb.Model()
    y = np.round(1 + 10 * np.array(NOISE) * np.exp(x / 2), 2)
    a, c, d = (model.unknown(name, rb.Normal(0, sd=1)) for name in "acd")
    model.observe(rb.Normal(a, sd=rb.exp(c + d * x)), y)

    (means, u), (cs, v), (ds, w) = gauss(-3, 5, 160), gauss(-2, 2.5, 60), gauss(-3, 4, 60)
    means, cs, ds = np.ix_(means, cs, ds)
    rows = stats.norm.logpdf(y, means[..., None], np.exp(cs[..., None] + ds[..., None] * x))
    weights = np.exp(rows.sum(-1) - (means**2 + cs**2 + ds**2) / 2)
    right = np.average(ds.ravel(), weights=np.einsum("ijk,i,j,k->k", weights, u, v, w))
    assert float(rb.digits(model.posterior()["d"].mean(), 3)) == pytest.approx(right, 1e-3)


def test_a_missing_predictor():
    """Given the slope and the noise, the responses are jointly normal."""
    known, y = [-1, 0, 1, 2, 0.5, -0.5], [-1.2, 1.1, 2.9, 5.2, 2.1, 0, 4]
    m = rb.Model()
    a, b = m.unknown("a", rb.Normal(0, sd=10)), m.unknown("b", rb.Normal(0, sd=10))
    s, x = m.unknown("s", rb.HalfNormal(sd=3)), m.unknown("x", rb.Normal(0, sd=2))
    m.observe(rb.Normal([a + b * t for t in (*known, x)], sd=s), y)
    slope, noise = np.meshgrid(np.linspace(-4, 8, 801), np.geomspace(0.02, 15, 80))
    gaps = y - slope[..., None] * [*known, 0]
    spreads = noise[..., None] ** 2 + 4 * slope[..., None] ** 2 * np.eye(7)[6]
    pivot = 0.01 + (1 / spreads).sum(-1)
    squares = (gaps**2 / spreads).sum(-1) - (gaps / spreads).sum(-1) ** 2 / pivot
    weight = noise * np.exp(-(squares + slope**2 / 100 + noise**2 / 9) / 2)
    weight /= np.sqrt(pivot * spreads.prod(-1))
    assert abs(round(m.posterior()["b"].mean(), 5) - np.average(slope, weights=weight)) < 1e-4
