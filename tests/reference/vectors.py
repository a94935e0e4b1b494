"""Posteriors and P-values by their textbook formulas, in mpmath at the caller's precision."""

import math
from collections import namedtuple
from fractions import Fraction

import mpmath
from mpmath import beta, binomial, exp, fprod, fsum, gamma, inf, mpf, pi, sqrt

Law = namedtuple("Law", "mean var cdf evidence")


def exactly(inputs):
    return {k: [*map(mpf, v)] if isinstance(v, list) else mpf(v) for k, v in inputs.items()}


def _series(ratio):
    """1 + r(0) + r(0) r(1) + ..., for falling positive ratios."""
    whole, term, k = mpf(1), mpf(1), 0
    while term > whole * mpmath.eps:
        term, k = term * ratio(k), k + 1
        whole += term
    return whole


def _beta_cdf(a, b, x):
    if x > a / (a + b):
        return 1 - _beta_cdf(b, a, 1 - x)
    return x**a * (1 - x) ** b / (a * beta(a, b)) * _series(lambda k: (a + b + k) * x / (a + 1 + k))


def _gamma_cdf(a, x):
    if a < 10**6 or x < a / 2:
        return x**a * exp(-x) / gamma(a + 1) * _series(lambda k: x / (a + 1 + k))
    # The series is long here, but the density is one narrow bump.
    scale = mpmath.loggamma(a)
    cuts = [x - k * sqrt(a) for k in (24, 12, 6, 3, 0)]
    density = lambda t: exp((a - 1) * mpmath.log(t) - t - scale)  # noqa: E731
    return mpmath.quad(density, cuts, method="gauss-legendre")


def _beta(a, b, s, f, paths):
    p, q = a + s, b + f
    variance = p * q / ((p + q) ** 2 * (p + q + 1))
    return Law(p / (p + q), variance, lambda x: _beta_cdf(p, q, x), paths * beta(p, q) / beta(a, b))


def _fixed(a, b, n, successes):
    return _beta(a, b, successes, n - successes, binomial(n, successes))


def _mixed(weights, laws):
    masses = [weight * law.evidence for weight, law in zip(weights, laws, strict=True)]
    if not (whole := fsum(masses)):
        return Law(None, None, None, whole)

    def average(quantity):
        return fsum(mass * quantity(law) for mass, law in zip(masses, laws, strict=True)) / whole

    mean = average(lambda law: law.mean)
    variance = average(lambda law: law.var + (law.mean - mean) ** 2)
    return Law(mean, variance, lambda x: average(lambda law: law.cdf(x)), whole)


def _finite(points, n, successes):
    def at(t):
        chance = binomial(n, successes) * t**successes * (1 - t) ** (n - successes)
        return Law(t, 0, lambda x: x >= t, chance)

    return _mixed([mpf(1) / len(points)] * len(points), [*map(at, points)])


def _gamma(shape, rate, events, exposure, constant):
    a, b = shape + events, rate + exposure
    evidence = constant * gamma(a) * rate**shape / (gamma(shape) * b**a)
    return Law(a / b, a / b**2, lambda x: _gamma_cdf(a, b * x), evidence)


def _counts(shape, rate, exposure, counts):
    constant = fprod(exposure**k / gamma(k + 1) for k in counts)
    return _gamma(shape, rate, fsum(counts), exposure * len(counts), constant)


def _normal(mean, prior_sd, sd, data):
    """One value at a time, each judged by its own predictive density."""
    variance, evidence = prior_sd**2, 1
    for x in data:
        spread = variance + sd**2
        evidence *= mpmath.npdf(x, mean, sqrt(spread))
        mean, variance = mean + (x - mean) * variance / spread, variance * sd**2 / spread
    return Law(mean, variance, lambda x: mpmath.ncdf(x, mean, sqrt(variance)), evidence)


def _variance(shape, scale, mean, data):
    half = mpf(len(data)) / 2
    a, b = shape + half, scale + fsum((x - mean) ** 2 for x in data) / 2
    evidence = gamma(a) * scale**shape / (gamma(shape) * b**a * (2 * pi) ** half)

    def cdf(x):
        return mpmath.gammainc(a, b / x, inf, regularized=True)

    return Law(b / (a - 1), b**2 / ((a - 1) ** 2 * (a - 2)), cdf, evidence)


def _bound(shape, scale, data):
    a, m = shape + len(data), max(scale, *data)
    variance, evidence = a * m**2 / ((a - 1) ** 2 * (a - 2)), shape * scale**shape / (a * m**a)
    return Law(a * m / (a - 1), variance, lambda x: max(1 - (m / x) ** a, 0), evidence)


POSTERIORS = {
    "Beta.FixedTrials": _fixed,
    "Beta.UntilFailures": lambda a, b, r, successes: _beta(
        a, b, successes, r, binomial(successes + r - 1, successes)
    ),
    "Beta.UntilSuccesses": lambda a, b, r, failures: _beta(
        a, b, r, failures, binomial(failures + r - 1, failures)
    ),
    "BetaMixture.FixedTrials": lambda a, b, w, **data: _mixed(
        [w, 1 - w], [_fixed(a, b, **data), _fixed(b, a, **data)]
    ),
    "Finite.FixedTrials": _finite,
    "Gamma.PoissonCounts": _counts,
    "Gamma.ExponentialTimes": lambda shape, rate, times: _gamma(
        shape, rate, len(times), fsum(times), 1
    ),
    "Normal.NormalMean": _normal,
    "InverseGamma.NormalVariance": _variance,
    "Pareto.UniformBound": _bound,
}

# Where outcomes never end, those past this many are far below the last digit.
_OUTCOMES = 600


def _tail(side, weights, seen):
    """The weights are fractions, so ties are exact."""
    seen = int(seen)
    rare = [weight for weight in weights if weight <= weights[seen]]
    kept = {"less": weights[: seen + 1], "greater": weights[seen:], "two-sided": rare}[side]
    return Fraction(sum(kept)) / sum(weights)


def _binomial_test(side, n, successes, null):
    if null == 0.5 and 2 * successes == n:
        return 1 if side == "two-sided" else (1 + binomial(n, successes) / 2**n) / 2
    n, p = int(n), Fraction(float(null))
    return _tail(side, [math.comb(n, k) * (p / (1 - p)) ** k for k in range(n + 1)], successes)


def _waiting_test(side, r, successes, null):
    p = Fraction(float(null))
    return _tail(side, [math.comb(k + int(r) - 1, k) * p**k for k in range(_OUTCOMES)], successes)


def _poisson_test(side, exposure, count, null):
    rate = Fraction(float(exposure * null))
    return _tail(side, [rate**k / math.factorial(k) for k in range(_OUTCOMES)], count)


def _fisher_test(side, **cells):
    a, b, c, d = map(int, cells.values())
    weights = [math.comb(a + c, k) * math.comb(b + d, a + b - k) for k in range(a + b + 1)]
    return _tail(side, weights, a)


_OPPOSITE = {"less": "greater", "greater": "less", "two-sided": "two-sided"}

P_VALUES = {
    "FixedTrials": _binomial_test,
    "UntilFailures": _waiting_test,
    "UntilSuccesses": lambda side, r, failures, null: _waiting_test(
        _OPPOSITE[side], r, failures, 1 - null
    ),
    "PoissonCounts": _poisson_test,
    "fisher_exact": _fisher_test,
}
