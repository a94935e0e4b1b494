"""Those ratios in each of the lattice's arithmetics. docs/squares.md derives the bounds."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from typing import Any

import numpy as np
from flint import arb

from refbayes.exact.calculus.lattice.arithmetics.growth import Growth
from refbayes.exact.calculus.lattice.arithmetics.intervals import (
    EVERYTHING,
    NOTHING,
    Interval,
    Symmetric,
)
from refbayes.exact.calculus.lattice.arithmetics.jets import Jet
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.arithmetics.precise import Balls
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip
from refbayes.exact.calculus.lattice.ratios.quotients import Quotient
from refbayes.exact.calculus.lattice.ratios.weights import Weights, alike, stacked

_STEEP = 64


class _Rule:
    order = 0  # so that the logarithm of its size has no ceiling of its own

    def __init__(self, quotient: Quotient) -> None:
        self.quotient, self.cost = quotient, 4 + len(quotient.top) / 100

    def __call__(self, at: Weights, *others: Any) -> Any:
        return getattr(self, type(at.logs[0]).__name__.lower())(at, *others)

    def balls(self, at: Weights, *_: Any) -> Balls:
        first, *others = (x.exp() for x in at.logs)
        return first.each(self.quotient.ball, *others)

    def _slopes(self, at: Weights) -> list[Interval]:
        return (
            [x if x is NOTHING else _shaped(x, at) for x in self.quotient.slopes(at.points)]
            if at.points
            else []
        )


def _chained(at: Weights, slopes: list[Interval]) -> tuple[Interval, Interval]:
    """The parts of the first two derivatives that these slopes carry."""
    pairs = list(zip(slopes, at.logs, strict=True))
    return Interval.sum([by * x.slope for by, x in pairs]), Interval.sum(
        [by * x.curvature for by, x in pairs]
    )


def _widest(gaps: Iterable[Interval]) -> Interval:
    return Interval(functools.reduce(np.maximum, (gap.size for gap in gaps)))


def _shaped(x: Interval, at: Weights) -> Interval:
    return x.map(lambda end: end.reshape(at.shape))


class LogLeast(_Rule):
    """It rises with each weight, and its slopes add up to its degree."""

    def balls(self, at: Weights, *_: Any) -> Balls:
        return super().balls(at).each(arb.log)

    def interval(self, at: Weights) -> Interval:
        if at.points:
            return _shaped(self.quotient.log(at.points), at)
        return _shaped(Interval(*map(self.quotient.log_end, at.corners)), at)

    def strip(self, at: Weights) -> Strip:
        cosine, degree = at.turn[1], self.quotient.degree
        real = self.interval(at) + Symmetric((cosine.log() * degree).size)
        height = Symmetric(functools.reduce(np.maximum, (x.height for x in at.logs))) * degree
        return Strip(real, height).provided(cosine.lo > 0)

    def _slope_ranges(self) -> list[Interval]:
        return [Interval(0.0, 1.0)] * self.quotient.count

    def _bend(self, most: Array) -> Interval:
        return Symmetric(most)

    def jet(self, at: Weights) -> Jet:
        bend = self._bend(
            (_widest(x.slope for x in at.gaps).power(2) * (self.quotient.degree / 4)).hi
        )
        slope, curvature = _chained(at, self._slopes(at) or self._slope_ranges())
        return Jet(self.interval(at), slope, curvature + bend)

    def growth(self, at: Weights) -> Growth:
        count = len(at.logs)
        lines = stacked([x.base for x in at.logs] + [x.slopes for x in at.logs])
        starts, rates = lines[:count, 0], lines[count:]
        below = self._line(starts.lo, rates.lo, -1, at)
        above = self._line(starts.hi, rates.hi, 1, at)
        return Growth.of((Interval(below[0][None], above[0][None]), Interval(below[1], above[1])))

    def _line(self, starts: Array, rates: Array, side: int, at: Weights) -> tuple[Array, Array]:
        """A line on one side of it. Rates are by weight, direction and cell."""
        rates = np.ceil(side * rates * 16).clip(-16 * _STEEP) * side / 16
        is_lost = ~(side * rates <= _STEEP)
        starts, rates = _sent_away(starts, is_lost.any(1), side), np.where(is_lost, 0, rates)
        base, slopes = np.empty(starts.shape[1]), np.empty(rates.shape[1:])
        for column, cells in alike(rates.reshape(-1, len(base))):
            ways = np.ascontiguousarray(column.reshape(len(starts), -1).T)
            base[cells], slopes[:, cells] = self._along(starts[:, cells], ways, side, at)
        return base, slopes

    def _along(self, starts: Array, ways: Array, side: int, at: Weights) -> tuple[Array, Array]:
        """Weights that outrun it on one side are taken to their limits, if that leaves a bound."""
        rates = np.array([[self.quotient.face(way)[1]] for way in ways])
        is_ahead = (side * (ways - rates) > 0).any(0)[:, None]
        base = self.quotient.log_end(at.corners_at(_sent_away(starts, is_ahead, side), side))
        if (is_found := np.isfinite(base)).all():
            return base, rates
        base = np.where(is_found, base, self.quotient.log_end(at.corners_at(starts, side)))
        return base, np.where(is_found, rates, side * (side * ways).max(1, keepdims=True))


def _sent_away(starts: Array, is_sent: Array, side: int) -> Array:
    return np.where(is_sent & ~np.isnan(starts), side * np.inf, starts)


class LogDeterminant(LogLeast):
    """It is convex too."""

    def _slope_ranges(self) -> list[Interval]:
        powers = 1.0 * self.quotient.powers[0]
        return list(map(Interval, powers.min(0), powers.max(0)))

    def _bend(self, most: Array) -> Interval:
        return Interval(0 * np.nan_to_num(most), most)

    def _along(self, starts: Array, ways: Array, side: int, at: Weights) -> tuple[Array, Array]:
        """It lies above the terms that grow fastest, and grows no faster than they do."""
        quotient, rates = self.quotient, []
        for way in ways:
            face, rate = quotient.face(way)
            quotient = face if side < 0 else quotient
            rates.append([rate])
        return quotient.log_end(at.corners_at(starts, side)), np.array(rates)


class Average(_Rule):
    """A best value. It takes the logarithm of its scale too, and may take one above its size."""

    def interval(self, at: Weights, *sizes: Interval) -> Interval:
        if at.points:
            return _shaped(self.quotient.value(at.points), at)
        middles, radii = at.middles
        moves = Symmetric(((_shaped(radii, at).exp() - 1) * sizes[0].exp()).hi)
        near = _shaped(self.quotient.value(middles), at) + moves
        return self._bounds(*sizes).within(near, near).where(~np.isnan(sizes[0].size), sizes[0])

    def _bounds(self, scale: Interval, size: Interval = EVERYTHING) -> Interval:
        most = size.exp().hi + np.where(np.isnan(scale.size), np.nan, 0)
        return self.quotient.hull.clip(-most, most)

    def strip(self, at: Weights, *sizes: Strip) -> Strip:
        angle, cosine = at.turn
        moves = Symmetric((angle / cosine * sizes[0].real.exp()).hi)
        return Strip(self._bounds(*(x.real for x in sizes)) + moves, moves).provided(cosine.lo > 0)

    def jet(self, at: Weights, *sizes: Jet) -> Jet:
        scale = Symmetric(sizes[0].value.exp().hi)
        rise, turn = _widest(x.slope for x in at.gaps), _widest(x.curvature for x in at.gaps)
        slope = _chained(at, self._slopes(at))[0] if at.points else scale * rise * 0.5
        curvature = scale * (rise.power(2) * 0.75 + turn * 0.5)
        return Jet(self.interval(at, *(x.value for x in sizes)), slope, curvature)

    def growth(self, _: Weights, scale: Growth, *sizes: Growth) -> Growth:
        value = scale.lift(self._bounds(scale.range))
        for size in sizes:
            value = value.within(-size.exp(), size.exp())
        return value
