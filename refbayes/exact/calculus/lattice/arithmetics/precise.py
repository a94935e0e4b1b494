"""Arrays of Arb's balls, for the digits that floats do not have."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import arb, arb_mat

from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval, balanced_sum
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT, BALL
from refbayes.exact.core import graph, piecewise
from refbayes.exact.core.number import Number, Rational, is_infinite


class Balls:
    __slots__ = ("array",)

    def __init__(self, array: Any) -> None:
        self.array = np.asarray(array, object)
        ACCOUNT.pay(BALL * self.array.size)

    def each(self, function: Callable[..., arb], *others: Balls) -> Balls:
        ACCOUNT.pay(3 * BALL * self.array.size)
        arrays = (x.array for x in (self, *others))
        return Balls(np.frompyfunc(function, 1 + len(others), 1)(*arrays))

    def balls(self) -> Array:
        return self.array

    def doubles(self) -> Interval:
        return Interval.of_balls(list(self.array.flat)).map(lambda x: x.reshape(self.shape))

    def lift(self, constant: Balls) -> Balls:
        return constant

    @property
    def shape(self) -> tuple[int, ...]:
        return self.array.shape

    def map(self, arrange: Callable[[Array], Array]) -> Balls:
        return Balls(arrange(self.array))

    @staticmethod
    def joined(parts: Sequence[Balls]) -> Balls:
        return Balls(np.concatenate([x.array for x in parts]))

    def __getitem__(self, index: Any) -> Balls:
        return Balls(self.array[index])

    def __neg__(self) -> Balls:
        return Balls(-self.array)

    def __add__(self, other: Any) -> Balls:
        return Balls(self.array + (other.array if isinstance(other, Balls) else other))

    def __mul__(self, other: Any) -> Balls:
        return Balls(self.array * (other.array if isinstance(other, Balls) else other))

    scaled = __mul__

    def power(self, count: int) -> Balls:
        return self * self if count == 2 else Balls(self.array**count)

    def exp(self) -> Balls:
        return self.each(arb.exp)

    def log(self) -> Balls:
        return self.each(arb.log)

    def logaddexp(self, other: Balls, gap: Balls) -> Balls:
        return self + gap.exp().each(arb.log1p)

    def maximum(self, other: Balls, gap: Balls) -> Balls:
        return self.each(piecewise.MAXIMUM.ball, other)

    def choice(self, inside: Balls, outside: Balls) -> Balls:
        return self.each(piecewise.CHOICE.ball, inside, outside)

    def within(self, lower: Balls, upper: Balls) -> Balls:
        return self

    def apply(self, function: Any, *others: Balls) -> Balls:
        return self.each(function.ball, *others)

    sum = staticmethod(balanced_sum)

    def total(self) -> Balls:
        return Balls(self.array.sum(0))

    def mapped(self, matrix: Balls, axis: int) -> Balls:
        lines = np.moveaxis(self.array, axis, -1)
        count = lines.shape[-1]
        ACCOUNT.pay(BALL * lines.size * len(matrix.array) / 8)
        product = arb_mat(lines.size // count, count, list(lines.flat)) * arb_mat(
            matrix.array.T.tolist()
        )
        entries = np.array(product.entries(), object).reshape(*lines.shape[:-1], -1)
        return Balls(np.moveaxis(entries, -1, axis))


def of_balls(balls: Sequence[arb], dtype: Any) -> Any:
    """A line of intervals of floats, or for the type `object` of balls."""
    return Balls(balls) if dtype is object else Interval.of_balls(balls, dtype)


def of_floats(floats: Array, dtype: Any) -> Any:
    return Balls(floats).each(arb) if dtype is object else Interval(np.asarray(floats, dtype))


def of_numbers(numbers: Sequence[Number], dtype: Any) -> Any:
    if dtype is not object and all(type(x) is Rational for x in numbers):
        terms = [x.as_integer_ratio() for x in numbers if isinstance(x, Rational)]
        if all(abs(top) < 2**53 > bottom for top, bottom in terms):
            top, bottom = np.array(terms, np.int64).T
            value = top.astype(dtype) / bottom
            return Interval(value).where(bottom & (bottom - 1) == 0, Interval.outward(value, value))
    return of_balls([arb(x) if is_infinite(x) else graph.enclose(x) for x in numbers], dtype)
