"""The functions beyond exp and log, each with its rules for every arithmetic."""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np
from flint import acb, arb, arb_series, ctx

from refbayes.exact.calculus.lattice.arithmetics import kernels
from refbayes.exact.calculus.lattice.arithmetics.floats import Floats
from refbayes.exact.calculus.lattice.arithmetics.growth import Growth
from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval, Symmetric
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array, epsilon
from refbayes.exact.calculus.lattice.arithmetics.strips import RIGHT_ANGLE, Strip
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT, BALL
from refbayes.exact.core import balls
from refbayes.exact.core.primitive import Primitive
from refbayes.exact.special import tail_balls

_UNIT = Interval(-1.0, 1.0)
# Beyond this, simple bounds take over from tables.
_FAR, _NARROW = 2.0**20, 2.0**-30
ZERO_FREE_HEIGHT = 1.9375
# A table has a row of cells for each power of two up to there.
_ROW, _CELLS = 129, 129 * 22
_OPAQUE = 100 * BALL


class Special:
    """A function that is evaluated from a table of Taylor polynomials, filled as it is needed."""

    def series(self, x: arb_series) -> arb_series:
        raise NotImplementedError

    def height(self, x: float, radius: float) -> float:
        """A bound on the imaginary part over a disc, whose radius is max(1, |x|) / 4."""
        raise NotImplementedError

    def slopes(self, x: Interval, value: Interval) -> tuple[Interval, Interval] | None:
        return None

    def growth(self, x: Growth, values: Interval, *others: Growth) -> Growth:
        return x.lift(values)

    def interval(self, *args: Any) -> Interval:
        raise NotImplementedError

    def floats(self, *args: Floats) -> Floats:
        return Floats.lift(self.interval(*(x.interval() for x in args)))

    def at(self, x: Array) -> tuple[Array, Array]:
        """Its values at floats of modest size, and their errors."""
        exponent = np.maximum(np.frexp(x.astype(float))[1], 1)
        unit = np.ldexp(1 / 64, exponent)
        steps = np.rint(x.astype(float) / unit)
        places, centre = exponent * _ROW + steps.astype(int) - _ROW // 2, steps * unit
        table = _table(self, x.dtype)
        ACCOUNT.pay_passes(6 * len(table), x)
        if (is_new := np.isnan(table[0].take(places))).any():
            for place, k in zip(*np.unique(places[is_new], return_index=True), strict=True):
                table[:, place] = _cell(self, float(centre[is_new][k]), x.dtype)
        values, offset = table[-1].take(places), x - centre
        for row in table[-2:0:-1]:
            values *= offset
            values += row.take(places)
        return values, table[0].take(places)

    def from_table(self, x: Floats, steepest: float) -> Floats:
        if not x.size < _FAR:
            return Special.floats(self, x)
        values, errors = self.at(x.middle)
        return Floats.rounded(values, errors.max() + steepest * x.error, 0)


@cache
def _table(function: Special, dtype: Any) -> Array:
    """A column for each cell, which is NaN until it is needed."""
    return np.full((10 if epsilon(dtype) == 2.0**-52 else 13, _CELLS), np.nan, dtype)


@ACCOUNT.waived()
def _cell(function: Special, centre: float, dtype: Any) -> Array:
    """An error bound and Taylor coefficients, for within a sixteenth of the disc's radius.

    The later ones are far below their bound from the disc, so they join the error as they are.
    """
    kept, radius = len(_table(function, dtype)) - 1, max(1, abs(centre)) / 4
    count = kept + 6
    with balls.precision(256 + 40 * math.frexp(radius)[1]):  # log erfc's terms cancel far out
        cap, ctx.cap = ctx.cap, count + 2  # a second derivative loses two terms
        try:
            terms = [
                *function.series(arb_series([centre, 1], count + 2)).coeffs(),
                *[arb(0)] * count,
            ]
        finally:
            ctx.cap = cap
        enclosed = Interval.of_balls(terms[:count], dtype)
    middle, order = enclosed.middle, np.arange(count)
    doubts = (enclosed - middle).size + (order + 1) * epsilon(dtype) * abs(middle)
    doubts[kept:] = enclosed.size[kept:]
    rest = 1.36 * function.height(centre, radius) * 16.0**-count
    return np.append(1.001 * (kernels.horner(doubts, np.array(radius / 16)) + rest), middle[:kept])


def _falling(function: Special, x: Interval, lo: float, steepest: Array) -> list[Interval]:
    """Its values at the upper and the lower end, which are first moved into the table's range."""

    def at(end: Array) -> Interval:
        values = Interval.around(*function.at(np.nan_to_num(end).clip(lo, _FAR)))
        return values.where(~np.isnan(end), Interval(np.nan))

    first, fall = at(x.lo), (x.hi - x.lo) * steepest
    return [first + Interval(-fall, 0) if (fall < _NARROW).all() else at(x.hi), first]


class Sine(Special):
    ball = staticmethod(arb.sin)

    def series(self, x: arb_series) -> arb_series:
        return x.sin()

    def height(self, x: float, radius: float) -> float:
        return 2

    def interval(self, x: Interval, quarter_turns: int = 0) -> Interval:
        with balls.precision(128):
            quarter = Interval.of_balls([arb.pi() / 2], x.lo.dtype)[0]
        turns = np.nan_to_num(np.rint(x.middle / 6.283185307179586), posinf=0, neginf=0)
        x = x + quarter * (quarter_turns - 4 * turns.clip(-(2.0**40), 2.0**40))
        middle = np.nan_to_num(x.middle).clip(-6, 6)
        radius = Symmetric((x - middle).size)
        # By Taylor's theorem, with cos(x)**2 = 1 - sin(x)**2 <= 2 (1 - |sin(x)|).
        value = Interval.around(*self.at(middle))
        steepest = np.sqrt((2 * (1 - abs(value))).hi.clip(0)) * 1.001
        change = (radius * steepest + radius.power(2) * 0.5 * _UNIT).clip(radius.lo, radius.hi)
        return (value + change).clip(-1, 1)

    def slopes(self, x: Interval, value: Interval) -> tuple[Interval, Interval]:
        return self.interval(x, 1), -value

    def strip(self, z: Strip) -> Strip:
        up = Interval(z.height).exp()
        cosh, sinh = (((up + up.power(-1) * side) * 0.5).hi for side in (1, -1))
        real = self.interval(z.real) * Interval(1.0, cosh)
        return Strip(real, self.interval(z.real, 1) * Symmetric(sinh)).provided(z.height < np.inf)


class Binet(Special):
    """What Stirling's formula leaves of log Γ(x) for x >= 1, or the size of a derivative of that.

    It is the Laplace transform of t**order times a function between 1/12 - t**2/720 and 1/12,
    which is positive. That gives all its bounds.
    """

    def __init__(self, order: int) -> None:
        self.order, self.factor = order, math.factorial(order)

    @staticmethod
    @cache
    def of(order: int) -> Binet:
        return Binet(order)

    def ball(self, x: arb) -> arb:
        with balls.precision(ctx.prec + 8):
            return self.series(arb_series([x, 1], 3))[0] if self.order else _binet(x)

    def series(self, x: arb_series) -> arb_series:
        found = _binet(x)
        for _ in range(self.order):
            found = -found.derivative()
        return found

    def height(self, x: float, radius: float) -> float:
        return 0.125 * 2**self.order

    def interval(self, x: Interval) -> Interval:
        k, inverse = self.order, x.power(-1)
        lo, hi = _falling(self, x, 1, 0.084 * self.factor * (k + 1) / x.lo.clip(1) ** 2)
        first = inverse.power(k + 1) * self.factor / 12
        second = inverse.power(k + 3) * math.factorial(k + 2) / 720
        # Rounding may take an end below 1, where the function's slope is less than 1.
        table = Interval(np.where(x.hi < _FAR, lo.lo, 0), (hi + (1 - x).hi.clip(0)).hi)
        result = table.clip((first - second).lo, first.hi)
        return result.where(x.lo > (0.9 if k else 0.5), Interval(np.nan))

    def floats(self, *args: Floats) -> Floats:
        [x] = args
        is_plain = not self.order and x.error < 0.5 and x.middle.min() >= 1
        return self.from_table(x, 1) if is_plain else super().floats(x)

    def slopes(self, x: Interval, value: Interval) -> tuple[Interval, Interval] | None:
        inverse = x.power(-1)
        first = inverse.power(4) * Interval(0.0, 1 / 119) - inverse.power(2) / 12
        return None if self.order else (first, inverse.power(3) * Interval(0.0, 0.1667))

    def strip(self, z: Strip) -> Strip:
        size = Symmetric((z.real.power(-1).power(self.order + 1) * self.factor / 12).hi)
        height = size * (z.imag * (self.order + 1) / z.real).at_most(1)
        return Strip(size, height).provided((z.real.lo > 0) & (z.height < np.inf))


def _binet(x: Any) -> Any:
    return x.lgamma() - (x - 0.5) * x.log() + x - (2 * arb.pi()).log() / 2


class LogErfc(Special):
    def ball(self, x: arb) -> arb:
        return tail_balls.erfc(x).log()

    def series(self, x: arb_series) -> arb_series:
        return x.erfc().log()

    def height(self, x: float, radius: float) -> float:
        return 2 * (x + radius) * radius + 2 if x > -radius else 2

    def interval(self, x: Interval) -> Interval:
        lo, hi = _falling(self, x, -32, 2.001 * x.hi.clip(0) + 1.13)
        lowest = (-Interval(x.hi).power(2) - x.hi).lo
        table = Interval(np.where(x.hi < _FAR, lo.lo, lowest), (hi + 1e-300).hi)
        return table.clip(-np.inf, (-Interval(x.lo.clip(0)).power(2) + 0.6932).hi)

    def floats(self, *args: Floats) -> Floats:
        """Below -32 it is level, to far within a rounding."""
        [x] = args
        inside = Floats.rounded(np.maximum(x.middle, -32), x.error, 0)
        return self.from_table(inside, 2 * (inside.size + x.error) + 1.13)

    def _hazard(self, x: Interval) -> Interval:
        """Minus its slope, which rises with x."""
        ends = []
        with balls.precision(128):
            scale = Interval.of_balls([2 / arb.pi().sqrt()])[0]
        for end in map(Interval, (x.lo.clip(-32, 32), x.hi.clip(-32, 32))):
            ends.append(scale * (-end.power(2) - self.interval(end)).exp())
        lo, hi = (x * 2).lo.clip(0), (x * 2 + 0.04).hi
        return Interval(np.maximum(ends[0].lo, lo), np.where(x.hi > 32, hi, ends[1].hi))

    def slopes(self, x: Interval, value: Interval) -> tuple[Interval, Interval]:
        hazard = self._hazard(x)
        return -hazard, (hazard * (x * 2 - hazard)).clip(-2, 0)

    def _change(self, z: Strip) -> Array:
        """Above |erfc(x + iy) - erfc(x)|."""
        height = Interval(z.height)
        return (height * Interval((height.power(2) - z.real.power(2)).hi).exp() * 1.1284).hi

    def strip(self, z: Strip) -> Strip:
        x, height = z.real, Interval(z.height)
        values, square = self.interval(x), height.power(2)
        # Above |erfc(x + iy) / erfc(x) - 1|. On the left, erfc(x) is over 1.
        on_right = (self._hazard(x) * height * square.exp()).hi
        change = Interval(np.where(x.hi < 0, np.fmin(self._change(z), on_right), on_right))
        near = Symmetric(np.where(change.hi < 1, (change / (1 - change)).hi, np.inf))
        # exp(z**2) erfc(z) has a positive real part on the right, and erfc(z) on a strip's left.
        has_no_zero = (x.lo >= 0) | (z.height <= ZERO_FREE_HEIGHT)
        angle = np.where(has_no_zero, (height * x.hi.clip(0) * 2 + RIGHT_ANGLE).hi, np.inf)
        real = (values + near).clip(-np.inf, (values + square + 1.1).hi)
        result = Strip(real, near.at_most(angle))
        return result.provided((change.hi < 1) | (has_no_zero & (z.height < np.inf)))

    def exp_strip(self, z: Strip) -> Strip:
        """erfc itself, which is entire."""
        change = Symmetric(self._change(z))
        anywhere = Strip(self.interval(z.real).exp() + change, change).provided(z.height < np.inf)
        near = self.strip(z).exp()
        return Strip(
            anywhere.real.within(near.real, near.real), change.within(near.imag, near.imag)
        )

    def growth(self, x: Growth, values: Interval, *others: Growth) -> Growth:
        """For x >= 0, erfc(x) lies between exp(-x**2) / (1 + 2x) and exp(-x**2)."""
        rise = x.lift(Interval(0.0)).maximum(x, x)
        loss = (rise.scaled(Interval(2.0)) + x.lift(Interval(1.0))).log().scaled(Interval(-1.0, 0))
        return x.sum([-rise.power(2), loss, x.lift(Interval(0.0, 0.6932))])


class Opaque(Special):
    """Any other primitive, by its own rules in Arb, one entry at a time."""

    def __init__(self, op: Primitive) -> None:
        self.op, self.ball = op, op.ball

    def interval(self, *args: Interval) -> Interval:
        ACCOUNT.pay(_OPAQUE * max(x.lo.size for x in args))
        with balls.precision(80):
            values = np.asarray(np.frompyfunc(self.ball, len(args), 1)(*(x.balls() for x in args)))
            result = Interval.of_balls(list(values.flat), args[0].lo.dtype)
        return result.map(lambda x: x.reshape(values.shape))

    def strip(self, *args: Strip) -> Strip:
        def box(*parts: arb) -> Any:
            z = self.op.box(*map(acb, parts[::2], parts[1::2])) if self.op.box else balls.BOX_NAN
            return z.real, z.imag

        ACCOUNT.pay(_OPAQUE * max(z.real.lo.size for z in args))
        with balls.precision(64):
            parts = [x.balls() for z in args for x in (z.real, z.imag)]
            found = [np.asarray(x) for x in np.frompyfunc(box, len(parts), 2)(*parts)]
            real, imag = (Interval.of_balls(list(x.flat)) for x in found)
        real, imag = (x.map(lambda end: end.reshape(found[0].shape)) for x in (real, imag))
        return Strip(real, Symmetric(imag.size)).provided(True)


SINE, BINET, LOG_ERFC = Sine(), Binet.of(0), LogErfc()
