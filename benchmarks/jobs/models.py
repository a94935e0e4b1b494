"""Posteriors with one integral, beside mpmath.quad, which proves nothing."""

import functools
import random

import mpmath

import refbayes as rb
from benchmarks.job import Job, same_digits

DIGITS = 30
mpmath.mp.dps = DIGITS

EFFECTS, ERRORS = (28, 8, -3, 7, -1, 1, 18, 12), (15, 10, 16, 11, 9, 11, 10, 18)
LEVELS = ("0.05", "0.5", "0.95")


def schools(rng: random.Random) -> list[tuple[list[int], list[int]]]:
    """The published data, and four sets like them."""
    errors = [[rng.randint(8, 20) for _ in EFFECTS] for _ in range(4)]
    others = [([round(rng.gauss(8, error)) for error in sd], sd) for sd in errors]
    return [(list(EFFECTS), list(ERRORS)), *others]


def our_posterior(case):
    half_cauchy = rb.Truncated(rb.StudentT(1, scale=5), lower=0)
    return rb.hierarchical_normal(case[0], sd=case[1], mu=rb.Normal(0, sd=5), tau=half_cauchy)


def our_means(case):
    return [rb.digits(law.mean(), DIGITS) for law in our_posterior(case).values()]


def mpmath_average(case, cached):
    """A function that averages f(tau, mu's mean, mu's variance) over the posterior of tau.

    If `cached`, what all the integrals share is worked out once at each node.
    """

    def given(tau):
        weights = [1 / (sd**2 + tau**2) for sd in case[1]]
        precision = mpmath.fsum(weights) + mpmath.mpf(1) / 25
        linear, squares = (
            mpmath.fdot(weights, case[0]),
            mpmath.fdot(weights, [y * y for y in case[0]]),
        )
        density = mpmath.sqrt(mpmath.fprod(weights) / precision) / (25 + tau**2)
        return (
            density * mpmath.exp((linear**2 / precision - squares) / 2),
            linear / precision,
            1 / precision,
        )

    given = functools.cache(given) if cached else given
    # quad's tolerance is absolute, so the density is scaled to about 1.
    height = given(mpmath.mpf(1))[0]

    def integral(f):
        return mpmath.quad(
            lambda tau: given(tau)[0] / height * f(tau, *given(tau)[1:]), [0, 10, mpmath.inf]
        )

    area = integral(lambda *_: 1)
    return lambda f: integral(f) / area


def mpmath_means(case, cached=False):
    average = mpmath_average(case, cached)
    means = [average(lambda tau, mu, _: mu), average(lambda tau, *_: tau)]
    for y, sd in zip(*case, strict=True):
        means.append(
            average(lambda tau, mu, _, y=y, sd=sd: y + (mu - y) * sd**2 / (sd**2 + tau**2))
        )
    return [mpmath.nstr(mean, DIGITS) for mean in means]


def mpmath_quantiles(case):
    average = mpmath_average(case, cached=True)
    mean = average(lambda tau, mu, _: mu)
    sd = mpmath.sqrt(average(lambda tau, mu, variance: variance + (mu - mean) ** 2))

    def quantile(p):
        def gap(x):
            return average(lambda tau, mu, variance: mpmath.ncdf(x, mu, mpmath.sqrt(variance))) - p

        start = mean + sd * mpmath.sqrt(2) * mpmath.erfinv(2 * p - 1)
        return mpmath.findroot(gap, (start, start + sd / 100))

    return [mpmath.nstr(quantile(mpmath.mpf(level)), DIGITS) for level in LEVELS]


def all_agree(ours, theirs):
    return all(map(same_digits(DIGITS - 2), ours, theirs))


def prepare():
    return rb.hierarchical_normal


JOBS = [
    Job(
        "schools",
        "Eight schools, all means, 30 digits",
        "mpmath.quad",
        2,
        schools,
        our_means,
        mpmath_means,
        all_agree,
        prepare=prepare,
    ),
    Job(
        "schools-cached",
        "Eight schools, all means, 30 digits",
        "mpmath.quad, with the density cached",
        2,
        schools,
        our_means,
        functools.partial(mpmath_means, cached=True),
        all_agree,
        prepare=prepare,
    ),
    Job(
        "schools-quantiles",
        "Eight schools, three quantiles of mu, 30 digits",
        "mpmath.findroot over mpmath.quad",
        2,
        lambda rng: schools(rng)[:2],
        lambda case: [rb.digits(x, DIGITS) for x in our_posterior(case)["mu"].ppf(LEVELS)],
        mpmath_quantiles,
        all_agree,
        prepare=prepare,
    ),
]
