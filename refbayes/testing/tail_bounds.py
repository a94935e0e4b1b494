"""Bounds on the chance of a result as extreme as the one seen. Each holds for every sample size.

A bound is exp(-exponent) times a factor of at most 1. The exponent alone is Chernoff's bound.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from refbayes.testing.precision import Floats

# A proved bound on the constant in the Berry-Esseen theorem, for identically distributed terms.
_BERRY_ESSEEN = 0.4748

# Every tilt gives a true bound, so trying a few around the normal guess is enough.
_TILTS = 2.0 ** np.arange(-12, 5, 0.25)


def mean_bound(scores: Floats, chances: Floats, seen: float, count: float) -> tuple[float, float]:
    """The exponent and factor for P(the mean of `count` independent scores >= seen)."""
    mean = scores @ chances
    centred, excess = scores - mean, seen - mean
    variance = centred**2 @ chances
    if excess <= 0 or variance == 0:
        return 0.0, 1.0
    top = centred.max()
    tilts = _TILTS * min(excess / variance, 8 / math.sqrt(variance))
    tilted = chances * np.exp(np.outer(tilts, centred - top))
    rates = tilts * (excess - top) - np.log(tilted.sum(axis=1))
    best = int(rates.argmax())
    exponent = max(count * float(rates[best]), 0.0)

    # Chernoff's bound drops E[exp(-tilt (sum - seen)); sum >= seen] under the tilted law. That
    # function rises once and falls once, so its mean is within twice Berry and Esseen's distance
    # of its mean under a normal law, which Mills's ratio bounds.
    weights = tilted[best] / tilted[best].sum()
    centre = centred @ weights
    distance = np.abs(centred - centre)
    sd = math.sqrt(distance**2 @ weights)
    if sd < 1e-50 or rates[best] <= 0:
        return exponent, 1.0
    gap, steepness = (excess - centre) * math.sqrt(count) / sd, tilts[best] * sd * math.sqrt(count)
    if gap + steepness <= 0:
        return exponent, 1.0
    normal = math.exp(-gap * gap / 2) / math.sqrt(2 * math.pi) / (gap + steepness)
    error = _BERRY_ESSEEN * (distance**3 @ weights) / sd**3 / math.sqrt(count)
    return exponent, min(1.0, float(normal + 2 * error))


def completed(seen: float, scores: Floats, chances: Floats, unseen: float) -> float:
    """A mean score, once the lowest-scoring share `unseen` of the law is added to the draws."""
    order = np.argsort(scores)
    added = np.diff(np.minimum(np.cumsum(chances[order]), unseen), prepend=0)
    return float((1 - unseen) * seen + added @ scores[order])


def count_bound(seen: Floats, chance: Floats, count: Any) -> tuple[Floats, Floats]:
    """The exponents and factors for P(Binomial(count, chance) >= count * seen)."""
    share = np.maximum(seen, chance)
    rest = 1 - share
    with np.errstate(divide="ignore", invalid="ignore"):
        rate = share * np.log(share / chance)
        rate += np.where(rest > 0, rest * np.log(rest / (1 - chance)), 0)
        # Stirling bounds the first term, and the later ones fall faster than a geometric series.
        first = 1 / np.sqrt(2 * np.pi * count * share * rest)
        ratio = rest * chance / ((share + 1 / count) * (1 - chance))
        factor = np.where(seen > chance, np.fmin(first / (1 - ratio), 1), 1)
    return count * np.maximum(rate, 0), factor


def misfit_exponent(cells: Any, chances: Floats) -> float:
    """The log Bayes factor against the bins' chances. It passes t with chance under exp(-t).

    The alternatives are Dirichlet laws centred on those chances, at several distances.
    """
    sure, astride, count = cells[::2], cells[1::2], float(cells.sum())
    log_gamma = np.vectorize(math.lgamma, otypes=[float])
    strength = count * 4.0 ** np.arange(-3, 1)[:, None]
    prior = strength * chances
    factor = (log_gamma(prior + sure) - log_gamma(prior)).sum(axis=1) - sure @ np.log(chances)
    factor += (log_gamma(strength) - log_gamma(strength + sure.sum()))[:, 0]
    # A draw astride a cut multiplies the factor by at least the smaller of these for its two bins.
    step = np.log((prior + sure) / ((strength + count) * chances))
    factor += np.minimum(step[:, :-1], step[:, 1:]) @ astride
    return max(float(np.logaddexp.reduce(factor)) - math.log(len(factor)), 0.0)


def drift_exponent(changes: Floats, largest: float) -> float:
    """The same, against a mean of at most 0 for independent changes of at least -largest.

    It is the log wealth of a gambler who spreads a unit over several fixed stakes on each change.
    """
    stakes = 0.9 / largest * 2.0 ** -np.arange(10)
    wealth = [np.log1p(stake * changes).sum() for stake in stakes]
    return max(float(np.logaddexp.reduce(wealth)) - math.log(len(stakes)), 0.0)
