"""Bins of known chance, the scores that tests give them, and counting draws into them."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from refbayes.testing.law import LEAST_CHANCE, Law
from refbayes.testing.precision import Floats, Precision

# The rows of `Bins.scores`. Those after these two measure shape.
LOCATION, SPREAD = 0, 1
_WAVES = 6

# From this many draws a batch, it is quicker to sort them than to look each one up.
_WORTH_SORTING = 64


@dataclass(frozen=True, eq=False)
class Bins:
    """K bins, and 2K - 1 cells: the even ones inside a bin, the odd ones astride a cut.

    A draw in an odd cell may have been rounded across the cut. Each test counts it on the side
    that favours the sampler.
    """

    law: Law
    cuts: Floats
    chances: Floats
    edges: Floats  # between the cells
    scores: Floats  # a row for each test, a column for each bin; mean 0, and variance 1 or 0
    normal: Floats  # each bin's mean, if the target were stretched to a standard normal

    def counts(self, values: Floats, batch: int) -> Floats:
        """The number of draws in each cell, with a row for each batch of consecutive draws."""
        batches, cells = -(-len(values) // batch), len(self.edges) + 1
        if batch < _WORTH_SORTING:
            places = np.arange(len(values)) // batch * cells + self.edges.searchsorted(values)
            counts = np.bincount(places, np.ones(len(values)), batches * cells)
            return np.asarray(counts, dtype=float).reshape(batches, cells)
        rows = np.full(batches * batch, np.nan)
        rows[: len(values)] = values
        table = rows.reshape(-1, batch)
        table.sort(axis=1)
        fences = np.append(self.edges, np.inf)
        return np.diff([row.searchsorted(fences, "right") for row in table], axis=1, prepend=0.0)

    @property
    def labels(self) -> tuple[str, ...]:
        """Each bin's name, if the values are labels."""
        names = self.law.labels
        return tuple(names[math.ceil(cut)] for cut in (0, *self.cuts)) if names else ()

    @functools.cached_property
    def least_scores(self) -> Floats:
        return _by_cell(self.scores, np.minimum)

    @functools.cached_property
    def greatest_scores(self) -> Floats:
        return _by_cell(self.scores, np.maximum)

    @functools.cached_property
    def regions(self) -> tuple[NDArray[np.intp], NDArray[np.intp], Floats]:
        """The runs of bins that are counted: first bin, one past the last, and chance."""
        count = len(self.chances)
        if self.law.labels is not None:
            return np.arange(count), np.arange(count) + 1, self.chances
        # A run to the upper end is left out: it is the complement of one from the lower end.
        first, stop = np.triu_indices(count, 1)
        head = np.append(0, np.cumsum(self.chances))
        return first, stop, head[stop] - head[first]


def _by_cell(scores: Floats, choose: Any) -> Floats:
    cells = np.repeat(scores, 2, axis=1)[:, :-1]
    cells[:, 1::2] = choose(scores[:, :-1], scores[:, 1:])
    return cells


@functools.lru_cache(1024)
def bins_for(law: Law, precision: Precision) -> Bins:
    """Bins between those of the law's cuts that draws of this precision can tell apart."""
    lower, upper = law.support.ends
    slack = precision.slack(law.cuts)
    kept: list[int] = []
    last, last_below = lower, 0.0
    for i, (cut, below, error) in enumerate(np.array([law.cuts, law.below, slack]).T.tolist()):
        has_mass = min(below - last_below, 1 - below) > LEAST_CHANCE
        if has_mass and min(cut - last, upper - cut) > 3 * error and abs(cut) < precision.largest:
            kept.append(i)
            last, last_below = cut + error, below
    cuts, slack = law.cuts[kept], slack[kept]
    heads = np.concatenate([[0], law.below[kept], [1]])
    chances = np.diff(heads)
    scores = _score_integrals(heads) / chances
    normal = scores[LOCATION].copy()
    scores -= scores @ chances[:, None]
    size = np.sqrt(scores**2 @ chances[:, None])
    scores = np.divide(scores, size, out=np.zeros_like(scores), where=size > 1e-7)
    scores[len(cuts) :] = 0  # K bins have only K - 1 ways to be wrong
    edges = np.column_stack([cuts - slack, cuts + slack]).ravel()
    return Bins(law, cuts, chances, edges, scores, normal)


def _score_integrals(heads: Floats) -> Floats:
    """Over each bin: four Hermite polynomials of the normal score and of waves of the rank.

    The first two are the most powerful tests of a normal's location and spread, and the same for
    any target once it is stretched to a normal, so no moments need exist.
    """
    z = np.array([*map(NormalDist().inv_cdf, heads[1:-1].tolist())])
    integrals = np.zeros((4 + _WAVES, len(heads)))
    density = np.exp(-(z**2) / 2) / math.sqrt(2 * math.pi)
    integrals[:4, 1:-1] = -density * np.array([z**0, z, z**2 - 1, z**3 - 3 * z])
    integrals[4:] = np.sin(np.pi * np.outer(np.arange(1, _WAVES + 1), heads))
    return np.diff(integrals)
