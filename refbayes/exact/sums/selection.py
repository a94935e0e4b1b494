"""The largest entries of a column that first add up to a share, by quickselect."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

from refbayes.exact.core import deciding
from refbayes.exact.core.balls import precision, sign_of
from refbayes.exact.core.number import Number

if TYPE_CHECKING:
    from refbayes.exact.sums.column import Column


def heaviest(column: Column, share: Number) -> list[int]:
    sizes = column.shares()
    rivals = sorted(range(len(sizes)), key=sizes.__getitem__, reverse=True)
    # Floats choose the first pivot, and proved comparisons do the rest.
    running = list(itertools.accumulate(sizes[index] for index in rivals))
    guess = bisect.bisect_left(running, deciding.estimate(share / column.sum()))
    place = min(guess, len(rivals) - 1)
    chosen: list[int] = []
    while True:
        signs = _signs_against(column, rivals, rivals[place])
        above, tied, below = (
            [index for index, sign in zip(rivals, signs, strict=True) if sign == side]
            for side in (1, 0, -1)
        )
        if above and column.take(chosen + above).sum() >= share:
            rivals, place = above, len(above) - 1 if place == len(above) else len(above) // 2
            continue
        chosen += above + tied
        if not below or column.take(chosen).sum() >= share:
            return sorted(chosen)
        rivals, place = below, len(below) // 2


def _signs_against(column: Column, places: list[int], pivot: int) -> list[int]:
    """Only the entries whose enclosures overlap the pivot's are built."""
    with precision(deciding.FIRST_PRECISION):
        balls = column.balls()
        gaps = [balls[k] - balls[pivot] for k in places]
    value = column[pivot]
    return [
        0 if k == pivot else sign_of(gap) or deciding.compare(column[k], value)
        for k, gap in zip(places, gaps, strict=True)
    ]


def consecutive_ranges(places: Sequence[int]) -> list[range]:
    """Increasing positions, as ranges of consecutive ones."""
    gaps = (k for k in range(1, len(places)) if places[k] > places[k - 1] + 1)
    cuts = [0, *gaps, len(places)] if places else []
    return [range(places[a], places[b - 1] + 1) for a, b in itertools.pairwise(cuts)]
