"""Arrays of real intervals, rounded outwards. NaN stands for a value that may not exist.

Rounding never moves an end across zero, so signs that hold exactly, such as that of a square or
of a concave function's curvature, survive. An infinite end is a missing bound, so 0 × ∞ is 0.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import arb

from refbayes.exact.calculus.lattice.arithmetics import kernels
from refbayes.exact.calculus.lattice.arithmetics.kernels import EXP_RANGE, Array, epsilon
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT, BALL

# Above anything that underflow can lose, and above exp(-EXP_RANGE).
TINY = 2.0**-990
_HUGE, _NARROW = 2.0**1000, 2.0**-30
_UP = 1 + 2.0**-50  # a factor that covers two roundings and its own
# NumPy takes these far sooner than it does Python's floats.
_LOWEST, _HIGHEST, _TINY = map(np.array, (-_HUGE, _HUGE, TINY))
_SHORT = 1000  # on a longer array, a test is quicker than a clip


def pairwise(x: Array) -> tuple[Array, int]:
    """The sum along the first axis, and the most roundings that any term goes through."""
    depth = 0
    while len(x) > 1:
        half, odd = divmod(len(x), 2)
        pairs = x[:half] + x[half : 2 * half]
        x, depth = np.concatenate([pairs, x[-1:]]) if odd else pairs, depth + 1
    return x[0], depth


class Interval:
    __slots__ = ("hi", "lo")
    __array_ufunc__ = None

    def __init__(self, lo: Array, hi: Array = None) -> None:
        self.lo = np.asarray(lo)
        self.hi = self.lo if hi is None else np.asarray(hi)

    @staticmethod
    def outward(lo: Array, hi: Array, errors: int = 1) -> Interval:
        """For ends that are off by less than so many times eps, relatively."""
        ACCOUNT.pay_passes(32, lo)
        share = np.array(errors * epsilon(np.promote_types(lo.dtype, hi.dtype)))
        if lo.size < _SHORT or not (lo.max() < _HUGE and hi.min() > -_HUGE):
            lo, hi = np.minimum(lo, _HIGHEST), np.maximum(hi, _LOWEST)
        return Interval(lo - abs(lo) * share, hi + abs(hi) * share)

    @staticmethod
    def around(middle: Array, radius: Array) -> Interval:
        return Interval.outward(middle - radius, middle + radius)

    @staticmethod
    def of_balls(balls: Sequence[arb], dtype: Any = float) -> Interval:
        ACCOUNT.pay(8 * BALL * len(balls))
        head = np.array(list(map(float, balls)))
        rests = list(map(operator.sub, balls, head.tolist()))
        tail = np.array(list(map(float, rests)))
        rests = list(map(arb.abs_upper, map(operator.sub, rests, tail.tolist())))
        is_exact = np.array(list(map(arb.is_zero, rests)))
        rest = np.where(is_exact, 0, np.array(list(map(float, rests))) * (1 + 2**-20) + TINY)
        wide = Interval(head.astype(dtype)) + Interval.around(tail.astype(dtype), rest)
        result = Interval(head.astype(dtype)).where(is_exact & (tail == 0), wide)
        for k in np.flatnonzero(~result.is_finite | ((result.lo < 0) & (result.hi > 0))).tolist():
            floors = (
                [x for x in (0, _HUGE) if balls[k] >= x],
                [x for x in (0, _HUGE) if -balls[k] >= x],
            )
            if any(floors):
                result.lo[k] = np.fmax(result.lo[k], max(floors[0], default=-np.inf))
                result.hi[k] = np.fmin(result.hi[k], -max(floors[1], default=-np.inf))
        return result

    def balls(self) -> Array:
        ACCOUNT.pay(8 * BALL * self.lo.size)
        return np.frompyfunc(lambda lo, hi: _ball(lo).union(_ball(hi)), 2, 1)(self.lo, self.hi)

    def doubles(self) -> Interval:
        if self.lo.dtype == self.hi.dtype == float:
            return self
        return Interval.outward(self.lo.astype(float) - TINY, self.hi.astype(float) + TINY)

    def lift(self, constant: Interval) -> Interval:
        return constant

    @property
    def ends(self) -> Sequence[Array]:
        """Both with one shape."""
        lo, hi = self.lo, self.hi
        return (lo, hi) if lo.shape == hi.shape else np.broadcast_arrays(lo, hi)

    @property
    def shape(self) -> tuple[int, ...]:
        lo, hi = self.lo.shape, self.hi.shape
        return lo if lo == hi else np.broadcast_shapes(lo, hi)

    @property
    def middle(self) -> Array:
        return self.lo / 2 + self.hi / 2

    @property
    def size(self) -> Array:
        return np.maximum(-self.lo, self.hi)

    @property
    def is_finite(self) -> Array:
        return self.size < np.inf

    def map(self, arrange: Callable[[Array], Array]) -> Interval:
        """The same entries, moved about."""
        return Interval(*map(arrange, self.ends))

    @staticmethod
    def joined(parts: Sequence[Interval]) -> Interval:
        return Interval(
            np.concatenate([x.lo for x in parts]), np.concatenate([x.hi for x in parts])
        )

    def __getitem__(self, index: Any) -> Interval:
        return self.map(lambda x: x[index])

    def where(self, wanted: Array, other: Interval) -> Interval:
        return Interval(np.where(wanted, self.lo, other.lo), np.where(wanted, self.hi, other.hi))

    def hull(self, other: Interval) -> Interval:
        return Interval(np.minimum(self.lo, other.lo), np.maximum(self.hi, other.hi))

    def any_row(self) -> Interval:
        """The hull along the first axis."""
        lo, hi = self.ends
        return Interval(lo.min(0), hi.max(0))

    def clip(self, lo: Array, hi: Array) -> Interval:
        """Its part within bounds that hold for another reason."""
        return Interval(np.maximum(self.lo, lo), np.minimum(self.hi, hi))

    def at_most(self, size: Array) -> Interval:
        """For a value of either sign, whose size has a bound for another reason."""
        return Symmetric(np.minimum(self.size, size))

    def within(self, lower: Interval, upper: Interval) -> Interval:
        return Interval(np.fmax(self.lo, lower.lo), np.fmin(self.hi, upper.hi))

    def __neg__(self) -> Interval:
        return self if self is NOTHING else Interval(-self.hi, -self.lo)

    def __abs__(self) -> Interval:
        return Interval(np.maximum(np.maximum(self.lo, -self.hi), 0), self.size)

    def __add__(self, other: Any) -> Interval:
        other = other if isinstance(other, Interval) else Interval(other)
        if self is NOTHING or other is NOTHING:
            return other if self is NOTHING else self
        return self.outward(self.lo + other.lo, self.hi + other.hi)

    __radd__ = __add__

    def __sub__(self, other: Any) -> Interval:
        return self if other is NOTHING else self + -other

    def __rsub__(self, other: Any) -> Interval:
        return -self + other

    def corners(self, other: Interval) -> tuple[Array, Array]:
        """The least and greatest products of ends, as rounded."""
        x, y = (other, self) if self.lo is self.hi else (self, other)
        ends = [x.lo * y.lo, x.hi * y.lo]
        if y.lo is not y.hi:
            ends += x.lo * y.hi, x.hi * y.hi
        lo = functools.reduce(np.minimum, ends)
        if not np.count_nonzero(is_unclear := np.isnan(lo)):
            return lo, functools.reduce(np.maximum, ends)
        missing = np.where(np.isnan(x.size + y.size), np.nan, 0)
        lo, hi = (functools.reduce(pick, ends) for pick in (np.fmin, np.fmax))
        return (
            np.where(is_unclear, np.minimum(np.fmin(lo, 0), missing), lo),
            np.where(is_unclear, np.maximum(np.fmax(hi, 0), missing), hi),
        )

    def __mul__(self, other: Any) -> Interval:
        other = other if isinstance(other, Interval) else Interval(other)
        if self is NOTHING or other is NOTHING:
            return NOTHING
        product = self.outward(*self.corners(other))
        lo, hi = product.lo, product.hi
        if not np.count_nonzero(np.minimum(abs(lo), abs(hi)) < _TINY):
            return product
        up, down, above, below = self.hi > 0, self.lo < 0, other.hi > 0, other.lo < 0
        # Underflow may have rounded an end either way, so one so small starts from zero.
        return Interval(
            np.where(up & below | down & above, lo - _TINY, lo * (lo >= _TINY)),
            np.where(up & above | down & below, hi + _TINY, hi * (hi <= -_TINY)),
        )

    __rmul__ = scaled = __mul__

    def __truediv__(self, other: Any) -> Interval:
        return self * (other if isinstance(other, Interval) else Interval(other * 1.0)).power(-1)

    def power(self, count: int) -> Interval:
        if count == -1:
            # An end at zero is approached from the side of the other end.
            lo = np.where(self.hi == 0, -np.inf, 1 / self.hi)
            hi = np.where(self.lo == 0, np.inf, 1 / self.lo)
            result = self.outward(lo - TINY * (self.lo < 0), hi + TINY * (self.hi > 0))
            return EVERYTHING.where((self.lo < 0) & (self.hi > 0), result)
        if count == 2:
            size = abs(self)
            square = self.outward(size.lo * size.lo, size.hi * size.hi)
            return Interval(square.lo * (square.lo >= TINY), square.hi + TINY * (size.hi > 0))
        return whole_power(self, count)

    def exp(self) -> Interval:
        lo = kernels.exp(self.lo.clip(-EXP_RANGE, EXP_RANGE))
        if self.lo is self.hi:
            hi = lo
        elif (width := self.hi - self.lo).max(initial=0) < _NARROW:
            hi = lo + lo * (1.001 * width)
        else:
            hi = kernels.exp(self.hi.clip(-EXP_RANGE, EXP_RANGE))
        lo, hi = lo * (self.lo >= -EXP_RANGE), np.where(self.hi > EXP_RANGE, np.inf, hi)
        result = Interval.outward(lo, hi, kernels.ERROR + 1)
        return result.clip(1.0 * (self.lo >= 0), np.where(self.hi <= 0, 1, np.inf))

    def log(self) -> Interval:
        lo = kernels.log(self.lo)
        hi = lo if self.lo is self.hi else np.where(np.isnan(lo), lo, kernels.log(self.hi))
        return Interval.outward(lo, hi, kernels.ERROR + 1)

    def log_size(self) -> Interval:
        return abs(self).log()

    def softplus(self) -> Interval:
        """log(1 + exp(x)). Its slope is below 1 and below itself, so narrow ones need one end."""

        def at(x: Array) -> Array:
            return x.clip(0) + kernels.log1p(kernels.exp(-abs(x).clip(None, EXP_RANGE)))

        lo, width = at(self.lo), self.hi - self.lo
        is_narrow = width.max(initial=0) < _NARROW
        hi = lo + 1.001 * width * lo.clip(None, 1) if is_narrow else at(self.hi)
        return Interval.outward(lo * (self.lo >= -EXP_RANGE), hi, 2 * kernels.ERROR + 3)

    def expit(self) -> Interval:
        return ((-self).exp() + 1).power(-1).clip(0, 1)

    def maximum(self, other: Interval, gap: Any = None) -> Interval:
        return Interval(np.maximum(self.lo, other.lo), np.maximum(self.hi, other.hi))

    def logaddexp(self, other: Interval, gap: Interval) -> Interval:
        """log(exp(self) + exp(other)), where gap = other - self."""
        if self is NOTHING:
            return other.softplus()
        return self.maximum(other) + (-abs(gap)).softplus()

    def choice(self, inside: Interval, outside: Interval) -> Interval:
        both = inside.hull(outside).where(~np.isnan(self.size), self)
        return inside.where(self.lo >= 0, outside.where(self.hi < 0, both))

    def apply(self, function: Any, *others: Interval) -> Interval:
        return function.interval(self, *others)

    @staticmethod
    def sum(terms: Sequence[Interval]) -> Interval:
        return balanced_sum(terms)

    def total(self) -> Interval:
        """The sum along the first axis."""
        ends = self.ends
        (lo, depth), (hi, _) = map(pairwise, ends)
        share = 0.51 * depth * epsilon(lo.dtype)
        below, above = (share * abs(end).sum(0) if depth else 0 for end in ends)
        return self.outward(lo - below, hi + above)

    def mapped(self, matrix: Interval, axis: int) -> Interval:
        """The matrix times each line along an axis."""
        middle, centre = np.moveaxis(self.middle, axis, -1), matrix.middle.T
        radius, doubt = np.moveaxis((self - self.middle).size, axis, -1), (matrix - centre.T).size
        rounding = (len(centre) + 2) * epsilon(middle.dtype) / 2
        # Bounds on errors need few digits, and doubles multiply matrices far faster.
        radius, sizes, reach, doubt = (
            x.astype(float) for x in (radius, abs(middle), abs(centre), doubt.T)
        )
        slack = radius @ (reach + doubt) + sizes @ (doubt + rounding * reach)
        ACCOUNT.pay_passes(centre.shape[1], middle)
        result = Interval.around(middle @ centre, 1.001 * slack + TINY)
        return result.map(lambda x: np.moveaxis(x, -1, axis))


class Symmetric(Interval):
    """From minus a size to that size, as an imaginary part is. One end does for both."""

    __slots__ = ()

    def __init__(self, size: Array) -> None:
        self.hi = np.asarray(size)
        self.lo = np.asarray(-self.hi)

    @property
    def size(self) -> Array:
        return self.hi

    def map(self, arrange: Callable[[Array], Array]) -> Interval:
        return Symmetric(arrange(self.hi))

    def where(self, wanted: Array, other: Interval) -> Interval:
        if type(other) is not Symmetric:
            return super().where(wanted, other)
        return Symmetric(np.where(wanted, self.hi, other.hi))

    def __neg__(self) -> Interval:
        return self

    def __add__(self, other: Any) -> Interval:
        if type(other) is not Symmetric:
            return super().__add__(other)
        return Symmetric((self.hi + other.hi) * _UP)

    def __mul__(self, other: Any) -> Interval:
        if other is NOTHING:
            return NOTHING
        size = other.size if isinstance(other, Interval) else np.abs(other)
        product, least = self.hi * size, np.minimum(self.hi, size)
        if not product.min(initial=1) > TINY:
            product = np.where(least == 0, least, product + TINY)
        return Symmetric(product * _UP)

    __rmul__ = scaled = __mul__

    def total(self) -> Interval:
        return Symmetric(self.hi.sum(0) * (1 + len(self.hi) * (_UP - 1)))


NOTHING = Interval(0.0)
EVERYTHING = Interval(-np.inf, np.inf)


def _ball(x: Any) -> arb:
    """Exact for a double, and for anything up to twice as long."""
    head = float(x)
    return arb(head) + float(x - head) if abs(head) < np.inf else arb("nan")


def whole_power(x: Any, count: int) -> Any:
    """By repeated squaring, in any arithmetic that has powers of -1 and 2."""
    if count < 0:
        return x.power(-count).power(-1)
    if count == 1:
        return x
    square = x.power(count // 2).power(2)
    return square * x if count % 2 else square


def balanced_sum(terms: Sequence[Any]) -> Any:
    """In halves, which keeps rounding low; a few terms go in order, smallest arrays first."""
    if len(terms) <= 6:
        return functools.reduce(operator.add, terms)
    return balanced_sum(terms[: len(terms) // 2]) + balanced_sum(terms[len(terms) // 2 :])
