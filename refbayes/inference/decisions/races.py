"""Closed forms for the chance that one beta or gamma variable exceeds others."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache

from refbayes.distributions import Beta, BetaNegativeBinomial, Gamma, Hypergeometric
from refbayes.distributions.discrete import is_whole
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    Number,
    Rational,
    beta,
    integral,
    is_evidently_positive,
    number,
    simplified,
    total,
)

# Past these, the integral is quicker than the sum, and the fraction would be too long to show.
_MOST_TERMS = 10_000
_LARGEST_HYPERGEOMETRIC = 10**7
_MOST_GAMMA_PRODUCTS = 2_000_000
_TINY_SHAPE = ONE / 100


def beta_exceeds(first: Beta, second: Beta) -> Number:
    """P(Beta(a, b) > Beta(c, d)).

    It is unchanged by swapping a with d or b with c, and swapping the two pairs gives its
    complement. So it is built once for all eight orders, as the smaller of the two chances.
    """
    helping, hindering = sorted([first.a, second.b]), sorted([first.b, second.a])
    if helping == hindering:
        return HALF
    if (math.prod(helping), helping) > (math.prod(hindering), hindering):
        return 1 - _smaller_chance(*hindering, *helping)
    return _smaller_chance(*helping, *hindering)


@lru_cache(maxsize=64)
def _smaller_chance(a: Number, d: Number, b: Number, c: Number) -> Number:
    if all(map(is_whole, (a, b, c, d))) and min(a, b) <= _LARGEST_HYPERGEOMETRIC:
        # Both are order statistics of uniforms, so this counts the orders of the pooled sample.
        pooled = Hypergeometric(population=a + b + c + d - 2, successes=a + b - 1, draws=a + c - 1)
        return pooled._cdf_anywhere(a - 1)
    for count, other, shapes, flipped in (
        (a, d, (b, c), False),
        (d, a, (b, c), False),
        (b, c, (a, d), True),
        (c, b, (a, d), True),
    ):
        if is_whole(count) and count <= _MOST_TERMS:
            chance = BetaNegativeBinomial(shapes[0], other, shapes[1])._cdf_anywhere(count - 1)
            if a + b + c + d <= _MOST_TERMS:
                chance = simplified(chance)
            return 1 - chance if flipped else chance
    # A tiny shape piles mass up at an end, out of an integral's reach. Here a <= d and b <= c.
    if is_evidently_positive(_TINY_SHAPE - b):
        return beta_exceeds(Beta(a, b + 1), Beta(c, d)) + _overlap(a, b, c, d) / b
    if is_evidently_positive(_TINY_SHAPE - a):
        return integral(lambda x: Beta(a, b)._density(x) * Beta(c, d)._cdf(x), ZERO, ONE)
    return integral(lambda x: Beta(c, d)._density(x) * Beta(a, b)._sf(x), ZERO, ONE)


def _overlap(a: Number, b: Number, c: Number, d: Number) -> Number:
    return beta(a + c, b + d) / (beta(a, b) * beta(c, d))


def beta_shortfall(first: Beta, second: Beta) -> Number:
    """The mean of max(second - first, 0)."""
    a, b, c, d = first.a, first.b, second.a, second.b
    overlap = _overlap(a, b, c, d)
    if a + b + c + d <= _MOST_TERMS:
        overlap = simplified(overlap)
    lead = second.mean() - first.mean()
    spread = overlap * (1 / (a + b) + 1 / (c + d))
    return lead * beta_exceeds(second, first) + spread if lead else spread


def gamma_exceeds(first: Gamma, second: Gamma) -> Number:
    """P(first > second). With both rates scaled to 1, first's share of the sum is a beta."""
    return Beta(first.shape, second.shape)._sf(first.rate / (first.rate + second.rate))


def gamma_shortfall(first: Gamma, second: Gamma) -> Number:
    """The mean of max(second - first, 0)."""
    a, c, rates = first.shape, second.shape, first.rate + second.rate
    overlap = (first.rate / rates) ** a * (second.rate / rates) ** c / beta(a, c)
    lead = second.mean() - first.mean()
    spread = overlap * (1 / first.rate + 1 / second.rate)
    return lead * gamma_exceeds(second, first) + spread if lead else spread


def gamma_beats_all(leader: Gamma, rivals: Sequence[Gamma]) -> Number | None:
    """P(leader > every rival) as a finite sum, or None unless the shapes are whole and small.

    A rival's cdf is 1 - exp(-rate x) Σ (rate x)**k / k!, so their product is a sum of polynomials
    times exponentials. Each polynomial is held by its coefficients of x**k / k!.
    """
    arms = [leader, *rivals]
    rates = [arm.rate for arm in arms if isinstance(arm.rate, Rational) and is_whole(arm.shape)]
    if len(rates) < len(arms):
        return None
    degree, unit = sum(int(arm.shape) for arm in arms), math.lcm(*(r.denominator for r in rates))
    own, *others = (int(rate * unit) for rate in rates)
    if 2 ** len(rivals) * degree**2 * (own + sum(others)).bit_length() > 8 * _MOST_GAMMA_PRODUCTS:
        return None
    density = [0] * (int(leader.shape) - 1) + [own ** int(leader.shape)]
    terms = [(own, density)]
    for rival, rate in zip(rivals, others, strict=True):
        survival = [-(rate**k) for k in range(int(rival.shape))]
        terms += [(decay + rate, _binomial_product(p, survival)) for decay, p in terms]
    return total(
        number(sum(c * decay**k for k, c in enumerate(reversed(p)))) / number(decay) ** len(p)
        for decay, p in terms
    )


def gamma_mean_largest(arms: Sequence[Gamma]) -> Number | None:
    """The mean of the largest, likewise. Weighting a gamma by its value adds one to its shape."""
    terms = []
    for index, arm in enumerate(arms):
        weighted = Gamma(arm.shape + 1, rate=arm.rate)
        if (chance := gamma_beats_all(weighted, [*arms[:index], *arms[index + 1 :]])) is None:
            return None
        terms.append(arm.mean() * chance)
    return total(terms)


def _binomial_product(left: list[int], right: list[int]) -> list[int]:
    result = [0] * (len(left) + len(right) - 1)
    for i, first in enumerate(left):
        if first:
            for j, second in enumerate(right):
                result[i + j] += first * second
                first = first * (i + j + 1) // (j + 1)
    return result
