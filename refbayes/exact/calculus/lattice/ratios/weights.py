"""The weights' logarithms in one of the arithmetics, with what all ratios at them share."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval
from refbayes.exact.calculus.lattice.arithmetics.jets import Jet
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.arithmetics.precise import of_balls
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip

_NARROW, _FAR = 2.0**-24, 2.0**20
_RANGE = 600  # in bits, of a product of powers


def _sorted(columns: Array) -> tuple[Array, Array]:
    """An order in which equal columns are together, and where in it each distinct one starts."""
    order = np.lexsort(columns)
    is_new = np.ones(len(order), bool)
    is_new[1:] = (columns[:, order[1:]] != columns[:, order[:-1]]).any(0)
    return order, np.flatnonzero(is_new)


def alike(columns: Array) -> Iterator[tuple[Array, Array]]:
    """Each distinct column, and the places that hold it."""
    order, starts = _sorted(columns)
    for places in np.split(order, starts)[1:]:
        yield columns[:, places[0]], places


def stacked(items: Sequence[Interval]) -> Interval:
    ends = np.array(np.broadcast_arrays(*(end for x in items for end in (x.lo, x.hi))))
    return Interval(ends[::2], ends[1::2])


class Points:
    """Each weight over the first, as a power of two times an x whose powers cannot overflow.

    `logs` are narrow, by weight and point. No monomial's degree is above `degree`.
    """

    def __init__(self, logs: Interval, degree: int) -> None:
        self.first, gaps, dtype = logs[0], logs[1:] - logs[:1], logs.lo.dtype
        self.ln2, step = of_balls([arb(2).log()], dtype), _RANGE // degree
        counts = np.rint(gaps.middle / (step * math.log(2))).astype(int) * step
        x = (gaps - self.ln2 * counts.astype(dtype)).exp()
        self.doubt = (x.hi / x.lo - 1).max(0)
        self.x, self.counts = x.lo, counts
        # Points with the same powers of two form a cell. Cells of like size are padded to one.
        order, starts = _sorted(counts)
        sizes = np.diff(starts, append=len(order))
        classes = np.log2(sizes).astype(int)
        self.batches = [
            order[starts[own, None] + np.arange(sizes[own].max()) % sizes[own, None]]
            for own in (classes == k for k in np.unique(classes))
        ]


class Corners:
    """The lower ends of some logarithms, or for side 1 the upper ones. These may be infinite."""

    def __init__(self, ends: Array, side: int, degree: int) -> None:
        self.side, self.is_missing = side, np.isnan(ends).any(0)
        is_far = ~(side * ends < _FAR)
        near = np.where(is_far, 0, ends).clip(-_FAR, _FAR)
        # The way in which they go to infinity, those that go that way, and their other weights.
        self.parts = [
            (1.0 * side * pattern, places, Points(Interval(near[:, places]), degree))
            for pattern, places in alike(is_far)
        ]


@dataclass
class Weights:
    logs: Sequence[Any]
    gaps: Sequence[Any]  # between each pair
    degree: int
    _corners: dict[tuple[bytes, int], Corners] = field(default_factory=dict)

    def corners_at(self, ends: Array, side: int) -> Corners:
        if (key := (ends.tobytes(), side)) not in self._corners:
            self._corners[key] = Corners(ends, side, self.degree)
        return self._corners[key]

    @cached_property
    def _real(self) -> Interval:
        parts = {Strip: "real", Jet: "value"}
        return stacked([getattr(x, parts.get(type(x), ""), x) for x in self.logs])

    @property
    def shape(self) -> tuple[int, ...]:
        return self._real.shape[1:]

    @cached_property
    def points(self) -> Points | None:
        logs = self._real.map(lambda x: x.reshape(len(x), -1))
        is_narrow = (logs.hi - logs.lo < _NARROW).all() and (logs.size < _FAR).all()
        return Points(logs, self.degree) if is_narrow else None

    @cached_property
    def corners(self) -> list[Corners]:
        lo, hi = (x.reshape(len(x), -1) for x in self._real.ends)
        return [Corners(lo, -1, self.degree), Corners(hi, 1, self.degree)]

    @cached_property
    def middles(self) -> tuple[Points, Interval]:
        """Points within them, and the most by which any logarithm differs from its point's."""
        logs = self._real.map(lambda x: x.reshape(len(x), -1))
        middles = np.nan_to_num(logs.middle).clip(-_FAR, _FAR)
        return Points(Interval(middles), self.degree), Interval((logs - middles).size.max(0))

    @cached_property
    def turn(self) -> tuple[Interval, Interval]:
        """Half the widest angle between two complex weights, and below its cosine."""
        angle = Interval(functools.reduce(np.maximum, (gap.height for gap in self.gaps))) * 0.5
        return angle, Interval((1 - angle.power(2) * 0.5).maximum(1 - angle * 0.6367).lo)


@dataclass(frozen=True)
class Gathering:
    """Makes them from the logarithms of `count` weights, and then their gaps."""

    count: int
    degree: int
    order, cost = 0, 4

    def __call__(self, *args: Any) -> Weights:
        return Weights(args[: self.count], args[self.count :], self.degree)
