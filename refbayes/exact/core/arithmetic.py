"""Sums and products.

Rationals are worked out at once. A Real is kept as shift + scale * term, so that the constants
in 1 - (1 - tail) cancel exactly and the tail keeps its relative accuracy.
"""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Hashable, Iterable
from math import gcd
from typing import TYPE_CHECKING, Any, cast

from flint import arb, fmpq, fmpz

from refbayes.errors import Undefined
from refbayes.exact.core import balls, boxes, deciding, intervals, partial, powers
from refbayes.exact.core.balls import to_ball
from refbayes.exact.core.intervals import Interval
from refbayes.exact.core.limits import EAGER_BITS, SHORT_BITS
from refbayes.exact.core.number import MINUS_ONE, ONE, ZERO, Number, Rational, Real, rational
from refbayes.exact.core.primitive import Primitive

if TYPE_CHECKING:
    from refbayes.exact.core.formula import Writer
    from refbayes.exact.core.identities import Normaliser
    from refbayes.exact.core.normal_form import Form

# Python's gcd is quadratic, so FLINT takes over from this denominator on.
_PYTHON_GCD = 1 << 512


class LongRational(Primitive):
    """A rational that is known, but too long to be an answer."""

    def __init__(self, value: Rational) -> None:
        self.value = value

    def ball(self) -> arb:
        return to_ball(self.value)

    def source(self, writer: Writer, node: Real) -> str:
        return writer.write(self.value)

    def form(self, normaliser: Normaliser, node: Real, *args: Form) -> Form:
        return normaliser.form(self.value)

    def key(self, normaliser: Normaliser) -> Hashable:
        return self.value


class Affine(Primitive):
    """shift + scale * term, for a rational shift and scale."""

    def ball(self, shift: Any, scale: Any, term: Any) -> Any:
        return shift + scale * term

    box = series = floats = envelope = ball

    def interval(self, *args: Interval) -> Interval:
        (shift, _), (scale, _), term = args
        low, high = term if scale > 0 else term[::-1]
        return shift + scale * low, shift + scale * high

    def build(self, shift: Number, scale: Number, term: Number) -> Number:
        return add(shift, multiply(scale, term))

    def source(self, writer: Writer, node: Real) -> str:
        shift, scale, term = parts(node)
        scaled = writer.write(term)
        if abs(scale) != 1:
            scaled = f"{writer.write(abs(scale))} * {scaled}"
        if not shift:
            return f"(-{scaled})" if scale < 0 else f"({scaled})"
        return f"({writer.write(shift)} {'-' if scale < 0 else '+'} {scaled})"

    def partial(self, node: Real, index: int) -> Number:
        return node.args[1]

    def form(self, normaliser: Normaliser, node: Real, *args: Form) -> Form:
        return args[0] + args[1] * args[2]


class Sum(Primitive):
    def ball(self, *terms: Any) -> Any:
        return functools.reduce(operator.add, terms)

    box = series = floats = envelope = ball

    def interval(self, *args: Interval) -> Interval:
        return functools.reduce(intervals.plus, args)

    def build(self, *terms: Number) -> Number:
        return total(terms)

    def source(self, writer: Writer, node: Real) -> str:
        terms = [writer.write(term) for term in node.args]
        return f"({' + '.join(terms)})" if len(terms) < 5 else f"mpmath.fsum([{', '.join(terms)}])"

    def partial(self, node: Real, index: int) -> Number:
        return ONE

    def form(self, normaliser: Normaliser, node: Real, *args: Form) -> Form:
        return args[0].plus(args[1:])


class Product(Primitive):
    def ball(self, *factors: Any) -> Any:
        return functools.reduce(balls.times, factors)

    def box(self, *factors: Any) -> Any:
        return functools.reduce(boxes.times, factors)

    def interval(self, *args: Interval) -> Interval:
        return functools.reduce(intervals.times, args)

    def floats(self, *factors: Any) -> Any:
        return functools.reduce(operator.mul, factors)

    series = envelope = floats

    def build(self, *factors: Number) -> Number:
        return product(factors)

    def source(self, writer: Writer, node: Real) -> str:
        factors = [writer.write(factor) for factor in node.args]
        if len(factors) < 5:
            return f"({' * '.join(factors)})"
        return f"mpmath.fprod([{', '.join(factors)}])"

    def partial(self, node: Real, index: int) -> Number:
        return product(node.args[:index] + node.args[index + 1 :])

    def form(self, normaliser: Normaliser, node: Real, *args: Form) -> Form:
        return functools.reduce(operator.mul, args)


RING = AFFINE, SUM, PRODUCT = Affine(), Sum(), Product()


def size(x: Rational) -> int:
    """The bits in the longer of numerator and denominator."""
    return max(x.numerator.bit_length(), x.denominator.bit_length())


def lowest(numerator: int, denominator: int = 1) -> Number:
    """The number with these lowest terms: a Rational if it is short, or else a Real."""
    value = rational(numerator, denominator)
    if numerator.bit_length() <= SHORT_BITS and denominator.bit_length() <= SHORT_BITS:
        return value
    return Real(LongRational(value))


def from_fmpq(x: fmpq) -> Number:
    return lowest(int(x.p), int(x.q))


def exactly(point: arb) -> Number:
    """A ball of no width as a number."""
    mantissa, exponent = balls.dyadic(point)
    return rational(mantissa) * rational(2) ** exponent


def ratio(numerator: int, denominator: int) -> Number:
    """numerator / denominator, for a positive denominator."""
    if denominator == 1:
        return lowest(numerator)
    if denominator > _PYTHON_GCD:
        return from_fmpq(fmpq(numerator, denominator))
    common = gcd(numerator, denominator)
    return lowest(numerator // common, denominator // common)


def _cancelled(a: int, b: int) -> tuple[int, int, int]:
    """a and b over their greatest common divisor, and that divisor. b is positive."""
    left, right = fmpz(a), fmpz(b)
    shared = left.gcd(right)
    return (a, b, 1) if shared == 1 else (int(left // shared), int(right // shared), int(shared))


def _plus(x: Rational, y: Rational) -> Number:
    """Long fractions cancel before they multiply, which keeps each gcd short (Knuth, 4.5.1)."""
    below, under, shared = _cancelled(x.denominator, y.denominator)
    top, rest, _ = _cancelled(x.numerator * under + y.numerator * below, shared)
    return lowest(top, below * under * rest)


def _times(x: Rational, y: Rational) -> Number:
    left, under, _ = _cancelled(x.numerator, y.denominator)
    right, below, _ = _cancelled(y.numerator, x.denominator)
    return lowest(left * right, below * under)


def known(x: Number) -> Rational | None:
    """The value of x, if it is a rational that is cheap to work with."""
    if type(x) is Rational:
        return x
    if type(x) is Real and type(x.op) is LongRational and size(x.op.value) <= EAGER_BITS:
        return x.op.value
    return None


def parts(x: Real) -> tuple[Rational, Rational, Real]:
    """The shift, scale and term of x."""
    if x.op is AFFINE:
        return x.args  # type: ignore[return-value]
    return ZERO, ONE, x  # type: ignore[return-value]


def affine(shift: Number, scale: Number, term: Real) -> Number:
    if type(scale) is not Rational:
        return add(shift, Real(PRODUCT, scale, term))
    if not scale.numerator:
        return shift if (rest := partial.nought(term)) is ZERO else add(shift, rest)
    if type(shift) is not Rational:
        return Real(SUM, shift, affine(ZERO, scale, term))
    return term if not shift.numerator and scale == 1 else Real(AFFINE, shift, scale, term)


def add(x: Number, y: Number) -> Number:
    if x is ZERO and type(y) is Rational and size(y) <= SHORT_BITS:
        return y
    if type(x) is Rational and type(y) is Rational:
        below, under = x.denominator, y.denominator
        return ratio(x.numerator * under + y.numerator * below, below * under)
    if isinstance(x, float) or isinstance(y, float):
        if type(x) is type(y) and x != y:
            raise Undefined("infinity minus infinity has no value")
        return x if isinstance(x, float) else y
    if (a := known(x)) is not None and (b := known(y)) is not None:
        return _plus(a, b)
    if type(x) is Rational:
        x, y = y, x
    shift, scale, term = parts(cast("Real", x))
    if type(y) is Rational:
        return affine(add(shift, y), scale, term) if y.numerator else x
    return _collect([x, y])


def subtract(x: Number, y: Number) -> Number:
    if type(y) is Rational:
        return add(x, rational(-y.numerator, y.denominator))
    if x is ONE and type(y) is Real and not isinstance(y.op, Affine | LongRational):
        return affine(ONE, MINUS_ONE, y)
    return add(x, multiply(MINUS_ONE, y))


def multiply(x: Number, y: Number) -> Number:
    if type(x) is Rational and type(y) is Rational:
        if x is ZERO:
            return x
        below = x.denominator * y.denominator
        return _times(x, y) if below > _PYTHON_GCD else ratio(x.numerator * y.numerator, below)
    if isinstance(x, float) or isinstance(y, float):
        if not (direction := deciding.sign(x) * deciding.sign(y)):
            raise Undefined("zero times infinity has no value")
        return cast("Number", direction * math.inf)
    if (a := known(x)) is not None and (b := known(y)) is not None:
        return _times(a, b)
    if type(x) is Rational:
        x, y = y, x
    shift, scale, term = parts(cast("Real", x))
    if type(y) is Rational:
        return x if y == 1 else affine(multiply(shift, y), multiply(scale, y), term)
    return product([x, y])


def divide(x: Number, y: Number) -> Number:
    if type(x) is Rational and type(y) is Rational and y.numerator > 0:
        return ratio(x.numerator * y.denominator, x.denominator * y.numerator)
    if isinstance(y, float):
        if isinstance(x, float):
            raise Undefined("infinity over infinity has no value")
        return ZERO
    reciprocal = powers.power(y, MINUS_ONE)
    if type(x) is Real and type(y) is Real and parts(x)[2] is parts(y)[2]:
        (shift, scale, _), (other_shift, other_scale, _) = parts(x), parts(y)
        if shift * other_scale == other_shift * scale:
            return scale / other_scale + partial.nought(reciprocal)
    return multiply(x, reciprocal)


def total(terms: Iterable[Number]) -> Number:
    """The sum of many terms, as one node."""
    constant: Number = ZERO
    rest = []
    for term in terms:
        if isinstance(term, float) or (known(term) is not None and known(constant) is not None):
            constant = add(constant, term)
        else:
            rest.append(term)
    return add(constant, _collect(rest)) if rest else constant


def _collect(terms: list[Number]) -> Number:
    """Add terms by gathering their shifts, and the scales of any that are the same."""
    constant: Number = ZERO
    scaled: dict[int, tuple[Number, Real]] = {}
    others: list[Number] = []
    for x in terms:
        shift: Number = x
        if isinstance(x, Real):
            shift, scale, term = parts(x)
            earlier = scaled.get(id(term))
            scaled[id(term)] = (add(earlier[0], scale) if earlier else scale, term)
        if isinstance(constant, Real):
            others.append(constant)
            constant = ZERO
        constant = add(constant, shift)
    if len(scaled) == 1 and not others:
        return affine(constant, *scaled.popitem()[1])
    others += [affine(ZERO, scale, term) for scale, term in scaled.values()]
    others = [x for x in others if isinstance(x, Real)]
    if len(others) > 1:
        return affine(constant, ONE, Real(SUM, *others))
    return add(constant, others[0]) if others else constant


def product(factors: Iterable[Number]) -> Number:
    """The product of many factors, as one node."""
    constant: Number = ONE
    rest: list[Real] = []
    for factor in factors:
        if isinstance(factor, Real) and known(factor) is None:
            shift, scale, term = parts(factor)
            rest.append(factor if shift else term)
            factor = ONE if shift else scale
        if isinstance(constant, Real) and known(constant) is None:
            rest.append(constant)
            constant = ONE
        constant = multiply(constant, factor)
    if not rest:
        return constant
    if isinstance(constant, float):
        return functools.reduce(multiply, rest, constant)
    if isinstance(constant, Real):
        return Real(PRODUCT, constant, *rest)
    return multiply(constant, Real(PRODUCT, *rest) if len(rest) > 1 else rest[0])
