"""Where the density of a sum or a product of two variables rises and falls."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING

from refbayes.distributions.derived.pairs import PRODUCT
from refbayes.distributions.derived.shapes import (
    is_log_concave,
    trend,
)
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undecided, Undefined
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    Number,
    SignInterval,
    brief,
    derivative,
    inside,
    is_evidently_positive,
    is_infinite,
    solve,
)

if TYPE_CHECKING:
    from refbayes.distributions.derived.combinations import Convolution


def one_peak(dist: Convolution) -> list[SignInterval]:
    """Averaging over a log-concave density adds no turn to another (Ibragimov, 1956).

    Nor does averaging over a symmetric one with one peak, to another of that kind (Wintner).
    """
    lower, in_logs = dist.support()[0], dist.operation is PRODUCT
    for law, other in (dist.operands, dist.operands[::-1]):
        if trend(law) == "flat" and (intervals := _if_flat(dist, law, other)):
            return intervals
    trends = [trend(law) for law in dist.operands]
    is_even = not in_logs and all(law.symmetry_centre() is not None for law in dist.operands)
    if None in trends or not (is_even or any(is_log_concave(x, in_logs) for x in dist.operands)):
        raise Undecided(f"the peaks of {brief(dist)} have no proof")
    if (centre := dist.symmetry_centre()) is not None:
        return dist.turning_at(centre)
    if in_logs and same(lower, ZERO):
        starts = [
            law.support()[0]
            for law, way in zip(dist.operands, trends, strict=True)
            if way == "falls"
        ]
        if ZERO in starts or is_infinite(dist.pdf_at_end(ZERO)):
            return dist.turning_at(ZERO)
    return dist.turning_at(_peak(dist))


def _if_flat(dist: Convolution, flat: Univariate, other: Univariate) -> list[SignInterval]:
    """A flat density leaves a flat top, if its range holds all of the other's."""
    (foot, top), (low, high), of = flat.support(), other.support(), dist.operation.of
    start, stop = foot if same(foot, dist.bottom) else of(foot, high), of(top, low)
    if start > stop:
        return []
    ends = pairwise([dist.support()[0], start, stop, dist.support()[1]])
    rows = zip(ends, (1, 0, -1), strict=True)
    return [SignInterval(a, b, way, dist.pdf_inside) for (a, b), way in rows if not same(a, b)]


def _peak(dist: Convolution) -> Number:
    """Where the density's slope changes sign, which it does once."""

    def rise(start: Number, stop: Number) -> Callable[[Number], Number]:
        return derivative(lambda z: dist.density_near(z, inside(start, stop, HALF), ONE))

    piece, *later = pairwise(dist.cuts)
    for following in later:
        cut = piece[1]
        if is_evidently_positive(rise(*following)(cut + (inside(*following, HALF) - cut) / 256)):
            piece = following
        elif is_evidently_positive(-rise(*piece)(cut + (inside(*piece, HALF) - cut) / 256)):
            break
        elif _sign_at(rise(*following), cut) > 0:
            piece = following
        elif _sign_at(rise(*piece), cut) > 0:
            return cut
        else:
            break
    guess = dist.quantile_estimate(HALF, False)
    guess = guess if piece[0] < guess < piece[1] else inside(*piece, HALF)
    return solve(rise(*piece), ZERO, *piece, guess=guess, decreasing=True)


def _sign_at(slope: Callable[[Number], Number], cut: Number) -> int:
    with contextlib.suppress(Undefined):
        if is_evidently_positive(abs(value := slope(cut))):
            return 1 if value > 0 else -1
    raise Undecided(f"a density's peak is too near its kink at {brief(cut)} to be placed")
