"""The part of a tail that a right chain could have missed, because it moves so slowly there.

Such a chain owes much of its time to a few very long excursions. A run that has had none looks well
mixed, and short of draws in that tail. The signs are holds that lengthen towards the tail, or steps
that are small beside a tail which keeps widening.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from refbayes.testing.precision import Floats

# The outermost values whose holds are measured. Few see a sudden rise, and many a faint one.
_OUTERMOST = (4, 8, 16, 32)

# They are compared with the rest of this many, or with the central half if that is quicker.
_SHELL = 128

# So few repeats in a whole run may be ties by chance, as at a clipped end.
_FEW_REPEATS = 4

# The draws that may be owed for each one that those values were held, if holds have doubled there.
_OWED = 10

# A tail that should be reached fewer times than this may well be reached too seldom.
_FEW_VISITS = 10

# The outer shares of the draws that count as the tail, and from which steps are measured.
_TAIL, _EDGE = 0.1, 0.02


def unseen_share(
    values: Floats, cuts: Floats, chances: Floats, shares: Floats, time: float
) -> float:
    """For the upper tail, given the bins' chances and shares, and the autocorrelation time."""
    beyond = np.cumsum(chances[:0:-1])[::-1]
    lacking = beyond - np.cumsum(shares[:0:-1])[::-1]
    if not (lacking > 0).any():
        return 0.0
    with np.errstate(all="ignore"):
        far = _is_far(values, cuts, beyond)
    return max(_held_back(values, cuts, lacking, time), lacking[far].max(initial=0.0))


def _held_back(values: Floats, cuts: Floats, lacking: Floats, time: float) -> float:
    """What is lacking beyond the outermost values, as far as their long holds can explain it."""
    starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
    if not _SHELL < len(starts) < len(values) - _FEW_REPEATS:
        return 0.0
    held, holds = values[starts], np.diff(starts, append=len(values))
    order = np.argpartition(-held, _SHELL)[:_SHELL]
    order = order[np.argsort(-held[order])]
    low, high = np.quantile(held[:: 1 + len(held) // 1000], [0.25, 0.75], method="nearest")
    centre, shell = holds[(low <= held) & (held <= high)], holds[order[_OUTERMOST[-1] :]]
    # Holds that are short beside the chain's own time are not what slows it.
    usual = max(min(centre.mean(), shell.mean()), time / 4)
    found = 0.0
    for count in _OUTERMOST:
        total = holds[order[:count]].sum()
        # Holds are geometric, so this much of a rise is two SDs of noise.
        rise = total / count / usual - 1 - 2 * math.sqrt((1 - 1 / usual) / count)
        outside = lacking[max(cuts.searchsorted(held[order[count - 1]]) - 1, 0) :]
        found = max(found, min(_OWED * total * rise / len(values), outside.max()))
    return float(found)


def _is_far(values: Floats, cuts: Floats, beyond: Floats) -> Any:
    """Which cuts a random walk, with the steps that the outer draws take, would seldom pass."""
    sample = values[:: 1 + len(values) // 4000]
    middle, start, edge = np.quantile(sample, [0.5, 1 - _TAIL, 1 - _EDGE], method="nearest")
    in_tail = values >= start
    by_chance = np.count_nonzero(in_tail) ** 2 / len(values)
    lingers = np.count_nonzero(in_tail[1:] & in_tail[:-1]) > by_chance + 4 * math.sqrt(by_chance)
    if len(cuts) < 2 or not lingers:
        return np.zeros(len(cuts), dtype=bool)
    outer = np.flatnonzero(values[:-1] >= edge)
    jumps = np.minimum(np.abs(values[outer + 1] - values[outer]), edge - middle)
    step = np.sqrt(jumps @ jumps / len(jumps))
    # The distance over which the tail thins by a factor e. A gap before another mode is no tail.
    widths = np.diff(cuts) / -np.diff(np.log(beyond))
    widths = np.minimum.accumulate(np.append(widths, widths[-1])[::-1])[::-1]
    return (beyond < _TAIL) & (len(values) * beyond * (step / widths) ** 2 < _FEW_VISITS)
