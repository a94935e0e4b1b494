"""Endless sums over negative binomial arms that are fractions.

With a whole r, a mass or a tail at k is a polynomial in k times (1 - p)**k. So the partial sums of
their products miss the limit by a few such terms, and each can be eliminated.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence

from refbayes.distributions.families.negative_binomial import NegativeBinomial
from refbayes.distributions.univariate import Univariate
from refbayes.exact import ONE, ZERO, Number, Rational, is_whole

_MOST_TERMS = 150


def _ratios(arms: Sequence[Univariate]) -> list[Number]:
    """Each product of the arms' ratios, once for each coefficient of its polynomial; or none."""
    degrees = {ONE: 0}
    for arm in arms:
        if not (isinstance(arm, NegativeBinomial) and is_whole(arm.r) and type(arm.p) is Rational):
            return []
        for ratio, degree in list(degrees.items()):
            product = ratio * (1 - arm.p)
            degrees[product] = max(degrees.get(product, 0), degree + int(arm.r) - 1)
        if len(degrees) + sum(degrees.values()) > _MOST_TERMS:
            return []
    return [ratio for ratio, degree in degrees.items() if ratio != 1 for _ in range(degree + 1)]


def geometric_sum(
    term: Callable[[int], Number], arms: Sequence[Univariate], start: Number = ZERO
) -> Number | None:
    """The sum of term(k) over all k >= 0, or None unless the arms are few and have small whole r.

    From `start` on, the term must be a sum of products of at most one mass or tail of each arm.
    """
    if not (ratios := _ratios(arms)) or start > _MOST_TERMS:
        return None
    skipped = max(0, math.ceil(start))
    terms = map(term, range(skipped + len(ratios)))
    sums = list(itertools.accumulate(terms, initial=ZERO))[skipped:]
    for ratio in ratios:
        sums = [(later - ratio * one) / (1 - ratio) for one, later in itertools.pairwise(sums)]
    return sums[0]
