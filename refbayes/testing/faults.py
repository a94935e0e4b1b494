"""What is wrong with one parameter, in words, given each bin's share of its draws."""

from __future__ import annotations

import math

import numpy as np

from refbayes.testing.bins import LOCATION, SPREAD, Bins
from refbayes.testing.evidence import percent
from refbayes.testing.precision import Floats


def score_fault(bins: Bins, shares: Floats, row: int, side: int, count: float) -> tuple[str, str]:
    """The kind of fault and its description, if a row of scores runs high (1) or low (-1)."""
    if bins.law.labels is not None:
        return "shape", "the states have the wrong frequencies"
    variance = bins.normal**2 @ bins.chances
    mean = float(bins.normal @ shares)
    shift = abs(mean) / math.sqrt(variance)
    change = math.sqrt((bins.normal - mean) ** 2 @ shares / variance) - 1
    # Bins cannot measure what goes on inside one of them.
    extra = shares - bins.chances
    hedge = "at least " * bool(
        len(extra) > 8 and np.max([extra[0], extra[-1], extra.max() / 10]) > 0.05
    )
    # Each of these faults moves the other's score a little, and is not to be reported as it.
    if row == LOCATION and (shift > abs(change) / 8 or len(extra) < 8):
        return "location", f"location {hedge}{shift:.2g} SD too {'high' if side > 0 else 'low'}"
    if row == SPREAD and side * change > max(3 / math.sqrt(2 * count), shift / 8):
        way = "large" if side > 0 else "small"
        return "spread", f"spread {hedge}{percent(abs(change))} too {way}"
    if row == SPREAD + 1:
        return "shape", f"skewed too far to the {'right' if side > 0 else 'left'}"
    if row == SPREAD + 2:
        return "shape", f"tails too {'heavy' if side > 0 else 'light'} for its spread"
    return "shape", "the shape is wrong"


def region_fault(bins: Bins, shares: Floats, first: int, stop: int) -> str:
    labels = bins.law.labels
    if labels is None and first == 0 and bins.chances[:stop].sum() > 0.5:
        first, stop = stop, len(bins.chances)
    if labels is not None:
        place = f"are {bins.labels[first]}"
    elif first == 0 or stop == len(bins.chances):
        place = f"lie {'above' if first else 'below'} {_cut(bins.cuts, first or stop)}"
    else:
        place = f"lie between {_cut(bins.cuts, first)} and {_cut(bins.cuts, stop)}"
    seen, chance = shares[first:stop].sum(), bins.chances[first:stop].sum()
    return f"{percent(seen)} of draws {place}, but {percent(chance)} should"


def _cut(cuts: Floats, number: int) -> str:
    """A cut, with the digits that tell it from its neighbours."""
    cut, gaps = cuts[number - 1], np.diff(cuts[max(number - 2, 0) : number + 1])
    digits = 2 + math.log10(max(abs(cut) / gaps.min(), 1)) if len(gaps) else 6
    return f"{cut:.{min(math.ceil(digits), 17)}g}"
