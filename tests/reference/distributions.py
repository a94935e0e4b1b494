"""Textbook densities and masses in mpmath, by family name. Parameters are mpmath numbers."""

from mpmath import beta, binomial, exp, factorial, gamma, log, pi, sqrt


def _normal(x, mean, sd):
    return exp(-(((x - mean) / sd) ** 2) / 2) / (sd * sqrt(2 * pi))


def _student(x, df, loc, scale):
    front = gamma((df + 1) / 2) / (gamma(df / 2) * sqrt(df * pi) * scale)
    return front * (1 + ((x - loc) / scale) ** 2 / df) ** (-(df + 1) / 2)


def _inverse_gamma(x, a, scale):
    return scale**a / gamma(a) * x ** (-a - 1) * exp(-scale / x)


def _poisson(k, rate):
    return rate**k * exp(-rate) / factorial(k)


DENSITY = {
    "Beta": lambda x, a, b: x ** (a - 1) * (1 - x) ** (b - 1) / beta(a, b),
    "Gamma": lambda x, a, rate: rate**a * x ** (a - 1) * exp(-rate * x) / gamma(a),
    "InverseGamma": _inverse_gamma,
    "Normal": _normal,
    "StudentT": _student,
    "Uniform": lambda x, lower, width: 1 / width,
    "Pareto": lambda x, a, scale: a * scale**a / x ** (a + 1),
    "Lomax": lambda x, a, scale: a * scale**a / (x + scale) ** (a + 1),
    "SquareRoot": lambda x, a, scale: 2 * x * _inverse_gamma(x * x, a, scale),
    "LocationScale": lambda x, loc, scale: exp((x - loc) / scale) * (loc - x) / scale**2,
    "LogFlat between bounds": lambda x, lower, step: 1 / (x * log(1 + step / lower)),
    "Half t": lambda x, df, scale: 2 * _student(x, df, 0, scale),
    "Mixture of normals": lambda x, m, s, w: (_normal(x, 0, 1) + w * _normal(x, m, s)) / (1 + w),
}

MASS = {
    "Binomial": lambda k, n, p: binomial(n, k) * p**k * (1 - p) ** (n - k),
    "Poisson": _poisson,
    "NegativeBinomial": lambda k, r, p: binomial(k + r - 1, k) * p**r * (1 - p) ** k,
    "BetaBinomial": lambda k, n, a, b: binomial(n, k) * beta(k + a, n - k + b) / beta(a, b),
    "BetaNegativeBinomial": lambda k, r, a, b: (
        binomial(k + r - 1, k) * beta(a + r, b + k) / beta(a, b)
    ),
    "Hypergeometric": lambda k, good, bad, share: (
        binomial(good, k)
        * binomial(bad, min(share, bad) - k)
        / binomial(good + bad, min(share, bad))
    ),
    "Finite": lambda k, n: (k + 1) / ((n + 1) * (n + 2) / 2),
    "Positive Poisson": lambda k, rate: _poisson(k, rate) / (1 - exp(-rate)),
    "Mixture of Poissons": lambda k, a, b: (_poisson(k, a) + 2 * _poisson(k, b)) / 3,
}


def likeliest(masses, level):
    """The keys of the largest masses, ties and all, that first hold `level`."""
    for least in sorted(set(masses.values()), reverse=True):
        chosen = sorted(key for key, mass in masses.items() if mass >= least)
        if sum(masses[key] for key in chosen) >= level:
            return chosen
    raise ValueError("the masses do not reach the level")
