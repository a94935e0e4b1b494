"""Many rationals as integers times one scale, which is ten times as quick as separate fractions."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from refbayes.exact import arithmetic, powers
from refbayes.exact.function import Function
from refbayes.exact.limits import SHORT_BITS
from refbayes.exact.number import ONE, Number, Rational, is_open, rational

# About 130 MB of integers.
_MAX_BITS_IN_ALL = 2**30


class Unfit(Exception):
    """The result is not integers times a scale, or they would be too long."""


def _check(count: int, bits: int) -> None:
    if bits > SHORT_BITS or count * bits > _MAX_BITS_IN_ALL:
        raise Unfit


@dataclass(frozen=True)
class Scaled:
    integers: Sequence[int]
    scale: Number = ONE

    @classmethod
    def of(cls, values: Sequence[Number]) -> Scaled:
        fractions = [value for value in values if type(value) is Rational]
        if len(fractions) < len(values):
            raise Unfit
        common = 1
        for denominator in {value._denominator for value in fractions}:
            common = math.lcm(common, denominator)
            _check(len(values), common.bit_length())
        return cls(
            [x._numerator * (common // x._denominator) for x in fractions], rational(1, common)
        )

    @classmethod
    def of_floats(cls, values: Sequence[float]) -> Scaled:
        ratios = list(map(float.as_integer_ratio, values))
        common = max(bottom for _, bottom in ratios)
        _check(len(values), common.bit_length())
        return cls([top * (common // bottom) for top, bottom in ratios], rational(1, common))

    @cached_property
    def bits(self) -> int:
        return max(max(self.integers, default=0), -min(self.integers, default=0)).bit_length()

    def times(self, other: Scaled | Number) -> Scaled:
        if not isinstance(other, Scaled):
            return Scaled(self.integers, self.scale * other)
        _check(len(self.integers), self.bits + other.bits)
        return Scaled(
            list(map(operator.mul, self.integers, other.integers)), self.scale * other.scale
        )

    def plus(self, other: Scaled | Number) -> Scaled:
        scale = other.scale if isinstance(other, Scaled) else other
        if not (type(scale) is Rational and type(self.scale) is Rational):
            raise Unfit
        if not scale:
            return self
        common = math.lcm(scale._denominator, self.scale._denominator)
        ours, theirs = (x._numerator * (common // x._denominator) for x in (self.scale, scale))
        shared = math.gcd(ours, theirs)
        ours, theirs = ours // shared, theirs // shared
        _check(len(self.integers), self.bits + max(ours.bit_length(), theirs.bit_length()))
        if isinstance(other, Scaled):
            integers = [
                ours * a + theirs * b for a, b in zip(self.integers, other.integers, strict=True)
            ]
        else:
            integers = [ours * a + theirs for a in self.integers]
        return Scaled(integers, arithmetic.ratio(shared, common))

    def to_the(self, exponent: Scaled | Number) -> Scaled:
        if not (type(exponent) is Rational and exponent._denominator == 1 and exponent >= 0):
            raise Unfit
        count = exponent._numerator
        _check(len(self.integers), self.bits * count)
        return Scaled([a**count for a in self.integers], self.scale**exponent)


def polynomial_at(function: Function, columns: Sequence[Scaled]) -> Scaled:
    """A polynomial's value in each row. Any other function is Unfit."""
    given = dict(zip(function.parameters, columns, strict=True))
    polynomial = (arithmetic.AFFINE, arithmetic.SUM, arithmetic.PRODUCT, powers.POWER, *given)
    if any(node.op not in polynomial for node in function.nodes):
        raise Unfit
    if not is_open(function.body):
        return Scaled([1] * len(columns[0].integers), function.body)
    if len(columns[0].integers) > 100:
        # A trial on each column's extremes shows at no cost whether the integers grow too long.
        extremes = [
            Scaled([min(c.integers), max(c.integers), c.integers[len(c.integers) // 2]], c.scale)
            for c in columns
        ]
        _check(len(columns[0].integers), polynomial_at(function, extremes).bits)
    found: dict[int, Scaled] = {}
    for node in function.nodes:
        args = [found.get(id(arg), arg) for arg in node.args]
        if node.op is powers.POWER:
            if not isinstance(args[0], Scaled):
                raise Unfit
            result = args[0].to_the(args[1])
        elif node.op is arithmetic.AFFINE:
            result = found[id(node.args[2])].times(args[1]).plus(args[0])
        elif args:
            result = next(arg for arg in args if isinstance(arg, Scaled))
            args.pop(next(index for index, arg in enumerate(args) if arg is result))
            for arg in args:
                result = result.plus(arg) if node.op is arithmetic.SUM else result.times(arg)
        else:
            result = given[node.op]  # type: ignore[index]
        found[id(node)] = result
    return found[id(function.body)]
