"""Bounds on a function all the way out to infinity.

A cell of the far field runs out along some directions, by distances γ >= 0. On it, a value is held
in two ways at once: as a line, base + slopes · γ, and as a monomial, factor × exp(rates · γ), with
intervals for all four. exp turns the first into the second, and log turns it back. The directions
are on the last axis but one, and the cells on the last.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from refbayes.exact.calculus.lattice.arithmetics.intervals import EVERYTHING, TINY, Interval
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT

# γ <= _REACH × exp(_SLOW × γ).
_SLOW, _REACH = 1 / 16, 6.0
_FLAT = Interval(np.zeros((1, 1)))

# A line's base and slopes, or a monomial's factor and rates.
Pair = tuple[Interval, Interval]
_UNKNOWN: Pair = EVERYTHING + _FLAT, _FLAT


def _is_short(x: Array) -> Array:
    """Sums and products of such numbers are exact, so that equal rates cancel to zero."""
    steps = x * 4096
    return (np.rint(steps) == steps) & ((abs(x) < 2**14) | np.isinf(x))


def _times(x: Interval, y: Interval) -> Interval:
    if x is _FLAT:
        return x
    is_exact = _is_short(y.lo) & _is_short(y.hi)
    if not is_exact.any():
        return x * y
    is_exact = is_exact & _is_short(x.lo) & _is_short(x.hi)
    exact = Interval(*x.corners(y))
    return exact if is_exact.all() else exact.where(is_exact, x * y)


def _above_total(x: Array) -> Array:
    """Above the sum along the first axis."""
    x = np.maximum(x, -1e290)
    rounding = np.where(np.logical_and.reduce(_is_short(x)), 0, np.add.reduce(abs(x)))
    return np.add.reduce(x) + len(x) * 2.0**-51 * rounding


def _total(x: Interval) -> Interval:
    lo, hi = x.ends
    below, above = _above_total(np.array([-lo, hi]).swapaxes(0, 1))
    return Interval(-below, above)


def _all(x: Array) -> Array:
    return np.logical_and.reduce(x, -2, keepdims=True)


def _trends(x: Interval) -> tuple[Array, Array]:
    """Whether it may be negative in some direction, and whether positive."""
    return ~_all(x.lo >= 0), ~_all(x.hi <= 0)


def _along(x: Interval) -> Interval:
    """The sum over the directions."""
    return _total(x.map(lambda end: end[None].swapaxes(0, -2)))


def _line_above(factor: Interval, rates: Interval) -> tuple[Array, Array]:
    """A negative monomial that grows lies below its tangent."""
    is_falling = (factor.hi < 0) & _all(rates.lo >= 0)
    slopes = np.where((factor.hi > 0) & (rates.hi > 0), np.inf, 0)
    tangent = np.fmin(factor.hi * np.minimum(rates.lo, 64) * (1 - 2.0**-50) + TINY, 0)
    return np.where(is_falling, factor.hi, np.maximum(factor.hi, 0)), np.where(
        is_falling, tangent, slopes
    )


def _factor_above(base: Interval, slopes: Interval) -> Array:
    gain = np.maximum(slopes.hi, 0).sum(-2, keepdims=True) * _REACH
    return np.where(gain == 0, base.hi, (gain + np.maximum(base.hi, 0)) * (1 + 2.0**-48))


def _monomial_above(factor: Interval, rates: Interval) -> tuple[Array, Array]:
    return factor.hi, np.where(factor.hi > 0, rates.hi, rates.lo)


def _sum_above(factors: Array, rates: Array) -> tuple[Array, Array]:
    """One monomial above a sum. A negative term counts only if no positive one outgrows it."""
    rising = np.where(factors > 0, rates, -np.inf).max(0)
    counts = (factors < 0) & _all(rates >= rising)
    merit = np.where(counts, (rates.clip(-9, 9) + 100 * (rates > 0)).sum(-2, keepdims=True), -1e9)
    falling = np.take_along_axis(rates, merit.argmax(0)[None], 0)[0]
    is_counted = ~(factors <= 0) | _all(rates >= np.array([falling, rising])[:, None])
    steep, gentle = _above_total(np.where(is_counted, factors, 0).swapaxes(0, 1))
    is_steep = counts.any(0) & (steep < 0)
    return np.where(is_steep, steep, gentle), np.where(is_steep, falling, rising)


def _between(below: tuple[Array, Array], above: tuple[Array, Array]) -> Pair:
    """From monomials above the negative of a value, and above the value."""
    (down, under), (up, over) = below, above
    fastest = np.maximum(np.where(down > 0, under, -np.inf), np.where(up > 0, over, -np.inf))
    slowest = np.where(down < 0, under, np.where(up < 0, over, fastest))
    fastest = np.maximum(fastest, slowest).clip(-(2.0**13))
    return Interval(-down, up), Interval(np.minimum(slowest, 2.0**13), fastest)


def _monomial_sum(factor: Interval, rates: Interval) -> Pair:
    """Both sides are worked together, on a second axis."""
    sides = _monomial_above(Interval(0.0, np.array([-factor.lo, factor.hi])), rates)
    return _between(*zip(*_sum_above(*(x.swapaxes(0, 1) for x in sides)), strict=True))


@dataclass
class Growth:
    base: Interval
    slopes: Interval
    factor: Interval
    rates: Interval

    @classmethod
    def of(cls, line: Pair = _UNKNOWN, monomial: Pair | None = None) -> Growth:
        """From what is known of either form."""
        (base, slopes), is_bounded = line, False
        ACCOUNT.pay_passes(550, (monomial or line)[1].lo)
        is_straight = base.is_finite & _all(slopes.is_finite)
        factor = Interval(-_factor_above(-base, -slopes), _factor_above(base, slopes))
        rates = Interval(np.zeros(slopes.shape), _SLOW * (slopes.size > 0))
        if monomial is not None:
            is_bounded = _all(monomial[1].hi <= 0) & monomial[0].is_finite
            keeps = is_straight & ~is_bounded
            factor, rates = factor.where(keeps, monomial[0]), rates.where(keeps, monomial[1])
        ends = []
        for start, rise, size in ((-base, -slopes, -factor), (base, slopes, factor)):
            keeps = (start.hi < np.inf) & _all(rise.hi < np.inf) & ~np.asarray(is_bounded)
            top, steepest = _line_above(size, rates)
            falls = [(x < 0).sum(-2, keepdims=True) for x in (rise.hi, steepest)]
            keeps = keeps & (falls[0] >= falls[1])
            ends.append((np.where(keeps, start.hi, top), np.where(keeps, rise.hi, steepest)))
        (down, under), (up, over) = ends
        return cls(Interval(-down, up), Interval(-under, over), factor, rates)

    def lift(self, constant: Interval) -> Growth:
        constant = constant.map(np.atleast_2d)
        return Growth(constant, _FLAT, constant, _FLAT)

    @cached_property
    def range(self) -> Interval:
        (falls, rises), (sinks, climbs) = map(_trends, (self.rates, self.slopes))
        line = Interval(
            self.base.lo + np.where(sinks, -np.inf, 0), self.base.hi + np.where(climbs, np.inf, 0)
        )
        lo, hi = self.factor.corners(Interval(1.0 - falls, np.where(rises, np.inf, 1)))
        return Interval(lo, hi).within(line, line)

    def parts(self) -> tuple[Interval, ...]:
        return self.base, self.slopes, self.factor, self.rates

    def where(self, wanted: Array, other: Growth) -> Growth:
        pairs = zip(self.parts(), other.parts(), strict=True)
        return Growth(*(mine.where(wanted, its) for mine, its in pairs))

    def hull(self, other: Growth) -> Growth:
        return Growth(*map(Interval.hull, self.parts(), other.parts()))

    def any_row(self) -> Growth:
        return Growth(*(x.any_row() if len(x.shape) > 2 else x for x in self.parts()))

    def __neg__(self) -> Growth:
        return Growth(-self.base, -self.slopes, -self.factor, self.rates)

    def __add__(self, other: Growth) -> Growth:
        return self.sum([self, other])

    def scaled(self, by: Interval) -> Growth:
        return Growth(self.base * by, _times(self.slopes, by), self.factor * by, self.rates)

    def tangent(self, other: Growth) -> Pair:
        """A product of two that each move away from zero lies beyond its tangent."""
        sizes = [x.where(x.base.lo > 0, -x) for x in (self, other)]
        (a, p), (b, q) = ((Interval(x.base.lo), Interval(x.slopes.lo)) for x in sizes)
        is_rising = (a.lo > 0) & (b.lo > 0) & _all((p.lo >= 0) & (q.lo >= 0))
        ends = np.where(is_rising, (a * b).lo, -np.inf), (a * q + b * p).lo
        base, slopes = (Interval(end, np.full(end.shape, np.inf)) for end in ends)
        is_positive = (self.base.lo > 0) == (other.base.lo > 0)
        return base.where(is_positive, -base), slopes.where(is_positive, -slopes)

    def tangent_above(self, height: Array) -> Growth:
        """A line above a negative monomial: -c exp(t) <= h (log(h / c) - 1 - t) for any h > 0."""
        size = Interval(height)
        base = size * (size.log() - Interval(-self.factor.hi).log() - 1)
        slopes = _times(Interval(-self.rates.lo), size)
        return Growth.of((Interval(base.hi), Interval(slopes.hi)))

    def __mul__(self, other: Growth) -> Growth:
        one = other.scaled(self.range).where(self.range.is_finite, self.scaled(other.range))
        is_straight, (base, slopes) = (
            self.range.is_finite | other.range.is_finite,
            self.tangent(other),
        )
        line = one.base.where(is_straight, base), one.slopes.where(is_straight, slopes)
        rates = _total(_stacked([self.rates, other.rates], ()))
        return Growth.of(line, (self.factor * other.factor, rates))

    def power(self, count: int) -> Growth:
        monomial = self.factor.power(count), _times(self.rates, Interval(count))
        return Growth.of(self.tangent(self) if count == 2 else _UNKNOWN, monomial)

    def exp(self) -> Growth:
        return Growth.of(monomial=(self.base.exp(), self.slopes))

    def log(self) -> Growth:
        return Growth.of((self.factor.log(), self.rates))

    def log_size(self) -> Growth:
        return Growth.of((abs(self.factor).log(), self.rates))

    def choice(self, inside: Growth, outside: Growth) -> Growth:
        margin = self.range
        both = inside.hull(outside).where(~np.isnan(margin.size), self)
        return inside.where(margin.lo >= 0, outside.where(margin.hi < 0, both))

    def maximum(self, other: Growth, gap: Growth) -> Growth:
        """Either one's line lies below it."""
        larger = gap.choice(other, self)
        merits = [_along(x.slopes).lo.clip(-1e9, 1e9) * 1e6 + x.base.lo for x in (self, other)]
        below = self.where(~(merits[1] > merits[0]), other)
        below = larger.where((gap.range.lo >= 0) | ~(gap.range.hi >= 0), below)
        least = np.maximum(self.range.lo, other.range.lo)
        least = np.where(_all(larger.rates.size == 0), least, np.where(least >= 0, 0, -np.inf))
        base = Interval(below.base.lo, larger.base.hi)
        slopes = Interval(below.slopes.lo, larger.slopes.hi)
        return Growth(base, slopes, larger.factor.clip(least, np.inf), larger.rates)

    def logaddexp(self, other: Growth, gap: Growth) -> Growth:
        distance = -abs(gap.range)
        rest = self.lift(distance.softplus())
        if (vanishes := (distance.hi < 0) & ~distance.is_finite).any():
            # log(1 + t) lies between t / (1 + t) and t, which keeps the rate of t.
            ratio = (-gap).where(gap.range.lo > 0, gap).exp()
            rest = ratio.scaled(Interval((-distance).expit().lo, 1.0)).where(vanishes, rest)
        whole = self.maximum(other, gap) + rest
        # A line that barely rises is worth less than the least value, which holds the whole rest.
        first, second = (Interval(x.range.lo) for x in (self, other))
        least, slopes = first.logaddexp(second, second - first).lo, whole.slopes
        is_level = _all((slopes.lo >= 0) & (slopes.lo < _SLOW)) & (least > whole.base.lo)
        base = Interval(np.where(is_level, least, whole.base.lo), whole.base.hi)
        slopes = Interval(np.where(is_level, 0, slopes.lo), slopes.hi)
        return Growth(base, slopes, whole.factor, whole.rates)

    def within(self, lower: Growth, upper: Growth) -> Growth:
        """On each side, the given bound stands in where the value's own is plainly worse."""
        sides, lines = [], []
        for own, given in ((-self, -lower), (self, upper)):
            (mine, rates), (its, others) = (_monomial_above(*x.parts()[2:]) for x in (own, given))
            is_slower = (
                _all(others <= rates) & (its < np.inf) & ((its < mine) | ~_all(others == rates))
            )
            takes = np.where(mine < 0, (its < mine) & _all(others >= rates), (its <= 0) | is_slower)
            takes = (takes & ~((mine == 0) & (its > 0))) | (~(mine < np.inf) & (its < np.inf))
            sides.append((np.where(takes, its, mine), np.where(takes, others, rates)))
            lines.append(given.where(takes, own))
        base = Interval(-lines[0].base.hi, lines[1].base.hi)
        return Growth(base, Interval(-lines[0].slopes.hi, lines[1].slopes.hi), *_between(*sides))

    def apply(self, function: Any, *others: Growth) -> Growth:
        values = function.interval(self.range, *(x.range for x in others))
        return self.lift(values).where(values.is_finite, function.growth(self, values, *others))

    @staticmethod
    def sum(terms: Sequence[Growth]) -> Growth:
        if len(terms) == 1:
            return terms[0]
        shape = np.broadcast_shapes(*(x.shape for term in terms for x in term.parts()[::2]))
        columns = zip(*(term.parts() for term in terms), strict=True)
        return Growth(*(_stacked(column, shape) for column in columns)).total()

    def total(self) -> Growth:
        """Terms that grow faster than a line may cancel, so they are also added as monomials."""
        shape = np.broadcast_shapes(self.base.shape, self.factor.shape)
        base, slopes, factor, rates = (_widened(x, shape) for x in self.parts())
        line = _total(base), _total(slopes)
        is_straight = base.is_finite & _all(slopes.is_finite)
        if not (line[0].is_finite.all() and line[1].is_finite.all()):
            steep = Growth.of(monomial=_monomial_sum(_FLAT.where(is_straight, factor), rates))
            start = base.where(is_straight, _FLAT).total() + steep.base
            rise = _total(_stacked([_total(slopes.where(is_straight, _FLAT)), steep.slopes], ()))
            keeps = [(x.hi < np.inf) & _all(y.hi < np.inf) for x, y in ((-line[0], -line[1]), line)]
            line = _sides(keeps, line[0], start), _sides(keeps, line[1], rise)
        return Growth.of(line, _monomial_sum(factor, rates))


def _sides(keeps: list[Array], first: Interval, second: Interval) -> Interval:
    return Interval(first.where(keeps[0], second).lo, first.where(keeps[1], second).hi)


def _widened(x: Interval, shape: tuple[int, ...]) -> Interval:
    is_wide = len(x.shape) == len(shape) and x.shape[:-2] + x.shape[-1:] == shape[:-2] + shape[-1:]
    return x if is_wide and x.lo.shape == x.hi.shape else _stacked([x], shape)[0]


def _stacked(items: Sequence[Interval], shape: tuple[int, ...]) -> Interval:
    ends = np.empty((2, len(items), *np.broadcast_shapes(shape, *{x.shape for x in items})))
    for k, x in enumerate(items):
        ends[0, k], ends[1, k] = x.lo, x.hi
    return Interval(*ends)
