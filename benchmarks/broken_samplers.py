"""A zoo of samplers with the bugs that real ones have had.

Each makes independent draws: a Markov chain is run once for each draw, and only its end is kept.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats

import refbayes as rb


@dataclass(frozen=True)
class Bug:
    name: str
    target: Any
    peer: Any  # the target in SciPy, or None if every marginal is right
    draw: Callable[[np.random.Generator, int], Any]


def metropolis(x, log_density, propose, rng, sweeps=40):
    here = log_density(x)
    for _ in range(sweeps):
        y = propose(x)
        there = log_density(y)
        accept = there - here > -rng.standard_exponential(len(x))
        x, here = np.where(accept, y, x), np.where(accept, there, here)
    return x


def lost_jacobian(rng, n):
    start = np.log(rng.gamma(12, size=n))
    walk = metropolis(start, lambda u: 11 * u - np.exp(u), lambda u: rng.normal(u, 0.7), rng)
    return np.exp(walk)


def no_hastings_ratio(rng, n):
    """A proposal that is redrawn until it is positive is not symmetric."""

    def propose(x):
        return stats.norm.ppf(rng.uniform(stats.norm.cdf(-x), 1)) + x

    return metropolis(rng.gamma(2, size=n), lambda x: np.log(x) - x, propose, rng)


def only_accepted_moves(rng, n):
    """Rejections are not recorded, so the draws follow the chain of jumps."""
    x = rng.normal(size=4 * n + 200)
    y = rng.normal(x, 2.4)
    return y[(x * x - y * y) / 2 > -rng.standard_exponential(len(x))][:n]


def no_correction(rng, n, step=0.2):
    """Langevin steps without a Metropolis test."""
    x = rng.normal(size=n)
    for _ in range(20):
        x += -step * x + np.sqrt(2 * step) * rng.normal(size=n)
    return x


def simultaneous_gibbs(rng, n):
    """Each coordinate is updated from the other's old value."""
    x, y = np.zeros(n, dtype=int), np.zeros(n, dtype=int)
    for _ in range(20):
        x, y = y ^ (rng.random(n) < 0.25), x ^ (rng.random(n) < 0.25)
    return np.column_stack([x, y])


def wrong_correlation(rng, n):
    """Each share has the right Beta law, but the shares are drawn apart."""
    return {name: SHARES[name].rvs(n, rng) for name in SHARES}


def stale_scale(rng, n):
    """The mean is drawn given the variance of an earlier sweep."""
    first, second = SAMPLE.rvs(n, rng), SAMPLE.rvs(n, rng)
    return {name: (second if i else first)[name] for i, name in enumerate(SAMPLE)}


def stuck_outliers(rng, n):
    """One draw in 500 is left at a far-off initial value."""
    return np.where(rng.random(n) < 0.002, 5.0, rng.normal(size=n))


NORMAL = rb.Normal(0, sd=1), stats.norm()
PIN = rb.Beta(11, 5), stats.beta(11, 5)
SHARES = rb.Dirichlet([2, 3, 15])
SAMPLE = rb.posterior((rb.Flat(), rb.LogFlat()), rb.NormalSample(), [1, 2, 4, 7, 9, 10])
TWO_MODES = (
    rb.Mixture([rb.Normal(0, sd=1), rb.Normal(8, sd=1)], weights=[19, 1]),
    stats.Mixture([stats.Normal(), stats.Normal(mu=8)], weights=[0.95, 0.05]),
)
COUPLED = rb.Finite({(0, 0): 3, (0, 1): 1, (1, 0): 1, (1, 1): 3})

ZOO = [
    Bug(
        "rate for scale",
        rb.Gamma(5, rate="1.1"),
        stats.gamma(5, scale=1 / 1.1),
        lambda rng, n: rng.gamma(5, 1.1, n),
    ),
    Bug(
        "variance for SD",
        rb.Normal(0, sd="1.2"),
        stats.norm(0, 1.2),
        lambda rng, n: rng.normal(0, 1.44, n),
    ),
    Bug("one success too many", *PIN, lambda rng, n: rng.beta(12, 5, n)),
    Bug("ignored prior", *PIN, lambda rng, n: rng.beta(10, 4, n)),
    Bug("prior counted twice", *PIN, lambda rng, n: rng.beta(12, 6, n)),
    Bug(
        "one trial too few",
        rb.Binomial(40, "0.3"),
        stats.binom(40, 0.3),
        lambda rng, n: rng.binomial(39, 0.3, n),
    ),
    Bug(
        "normal for Poisson",
        rb.Poisson(10),
        stats.poisson(10),
        lambda rng, n: np.rint(rng.normal(10, 10**0.5, n)).clip(0),
    ),
    Bug("lost Jacobian", rb.Gamma(12, rate=1), stats.gamma(12), lost_jacobian),
    Bug("missing Hastings ratio", rb.Gamma(2, rate=1), stats.gamma(2), no_hastings_ratio),
    Bug("rejections not recorded", *NORMAL, only_accepted_moves),
    Bug("Langevin with no correction", *NORMAL, no_correction),
    Bug("normal for t(10)", rb.StudentT(10), stats.t(10), lambda rng, n: rng.normal(size=n)),
    Bug("missed mode of weight 5%", *TWO_MODES, lambda rng, n: rng.normal(size=n)),
    Bug("tails clipped at 2.5 SD", *NORMAL, lambda rng, n: rng.normal(size=n).clip(-2.5, 2.5)),
    Bug("initial values left in", *NORMAL, stuck_outliers),
    Bug("mean 0.05 SD high", *NORMAL, lambda rng, n: rng.normal(0.05, 1, n)),
    Bug("SD 5% low", *NORMAL, lambda rng, n: rng.normal(0, 0.95, n)),
    Bug("variance 0.4% high", *NORMAL, lambda rng, n: rng.normal(0, 1.004**0.5, n)),
    Bug("simultaneous Gibbs updates", COUPLED, None, simultaneous_gibbs),
    Bug("wrong correlation", SHARES, None, wrong_correlation),
    Bug("stale value in a Gibbs sweep", SAMPLE, None, stale_scale),
]
