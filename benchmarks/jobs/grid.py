"""An exact posterior on a grid, and its mean."""

import random
from fractions import Fraction

import lea
import mpmath

import refbayes as rb
from benchmarks.job import Job, same_digits

DIGITS = 30
mpmath.mp.dps = DIGITS

# The prior's two shapes, the successes, the failures and the cells.
Case = tuple[int, int, int, int, int]


def cases(rng: random.Random, cells: int) -> list[Case]:
    return [
        (rng.randint(1, 4), rng.randint(1, 4), rng.randint(1, 15), rng.randint(1, 15), cells)
        for _ in range(4)
    ]


def grid_mean(case: Case) -> Fraction:
    a, b, successes, failures, cells = case
    prior = rb.grid(rb.Beta(a, b), cells=cells)
    return Fraction(rb.posterior(prior, rb.FixedTrials(successes + failures), successes).mean())


def midpoints(cells: int) -> list[Fraction]:
    return [Fraction(2 * k + 1, 2 * cells) for k in range(cells)]


def loop_mean(case: Case) -> Fraction:
    a, b, successes, failures, cells = case
    points = midpoints(cells)
    weights = [t ** (a - 1 + successes) * (1 - t) ** (b - 1 + failures) for t in points]
    return sum(t * w for t, w in zip(points, weights, strict=True)) / sum(weights)


def lea_mean(case: Case) -> Fraction:
    """Lea conditions on one event with the data's chance, which is its quickest way."""
    a, b, successes, failures, cells = case
    theta = lea.pmf({t: t ** (a - 1) * (1 - t) ** (b - 1) for t in midpoints(cells)}, prob_type="r")
    seen = theta.switch_func(lambda t: lea.event(t**successes * (1 - t) ** failures, prob_type="r"))
    return Fraction(theta.given(seen).mean())


def poisson_mean(case: Case) -> str:
    shape, rate, first, second, cells = case
    prior = rb.grid(rb.Gamma(shape + 0.5, rate=rate), cells=cells, upper=20)
    return rb.digits(rb.posterior(prior, rb.PoissonCounts(), [first, second]).mean(), DIGITS)


def mpmath_poisson_mean(case: Case) -> str:
    shape, rate, first, second, cells = case
    points = [mpmath.mpf(10) * (2 * k + 1) / cells for k in range(cells)]
    power = mpmath.mpf(shape + first + second - 0.5)
    weights = [t**power * mpmath.exp(-(rate + 2) * t) for t in points]
    return mpmath.nstr(mpmath.fdot(points, weights) / mpmath.fsum(weights), DIGITS)


JOBS = [
    Job(
        "grid",
        "Exact grid posterior and its mean, 1e5 cells",
        "a plain Fraction loop",
        10,
        lambda rng: cases(rng, 100_000),
        grid_mean,
        loop_mean,
    ),
    Job(
        "grid-lea",
        "Exact grid posterior and its mean, 1e4 cells",
        "Lea",
        100,
        lambda rng: cases(rng, 10_000),
        grid_mean,
        lea_mean,
    ),
    Job(
        "grid-irrational",
        "Gamma-Poisson grid posterior and its mean, 1e5 cells, 30 digits",
        "an mpmath loop",
        2,
        lambda rng: cases(rng, 100_000),
        poisson_mean,
        mpmath_poisson_mean,
        same_digits(DIGITS - 3),
    ),
]
