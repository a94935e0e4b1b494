"""The two kinds of number: `Rational`, a fraction, and `Real`, a closed form."""

from __future__ import annotations

import math
import numbers
import sys
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from operator import attrgetter
from typing import TYPE_CHECKING, Any, TypeAlias, TypeGuard, cast

from refbayes.errors import InvalidInput
from refbayes.exact.core import conditions
from refbayes.exact.core.calling import CALL

if TYPE_CHECKING:
    from flint import arb

    from refbayes.exact.core.primitive import Primitive, Variable

FREE_VARIABLE_ADVICE = conditions.FREE_VARIABLE_ADVICE

_Operator: TypeAlias = "Callable[[Any, Any], Number]"


def _operators(operation: _Operator) -> tuple[_Operator, _Operator]:
    def forward(self: Any, other: Any) -> Any:
        other = inputs.operand(other)
        return NotImplemented if other is None else operation(self, other)

    def reflected(self: Any, other: Any) -> Any:
        other = inputs.operand(other)
        return NotImplemented if other is None else operation(other, self)

    return forward, reflected


def _as_indicator(name: str) -> Callable[..., Any]:
    def method(self: Comparison, other: Any) -> Any:
        is_comparison = isinstance(other, Comparison)
        return getattr(self.indicator, name)(other.indicator if is_comparison else other)

    return method


@dataclass(frozen=True, eq=False)
class Comparison:
    """`margin > 0`, `margin >= 0` or `margin == 0`, for a margin with a free variable.

    As with NumPy's, & | and ~ combine them, and in a sum or a product each is 1 or 0.
    """

    margin: Number
    relation: str
    parts: tuple[Comparison, ...] = ()  # if it says that these all hold

    @property
    def is_strict(self) -> bool:
        return self.relation == ">"

    @property
    def indicator(self) -> Number:
        """1 where it holds, and 0 elsewhere."""
        if self.is_strict:
            return piecewise.where(-self.margin, ZERO, ONE)
        return piecewise.where(self.margin if self.relation == ">=" else -(self.margin**2), ONE)

    def __invert__(self) -> Comparison:
        if self.relation == "==":
            return Comparison(self.margin**2, ">")
        return Comparison(-self.margin, ">=" if self.is_strict else ">")

    def __and__(self, other: Any) -> Any:
        if not isinstance(other, Comparison):
            return self if other else False
        parts = (*(self.parts or [self]), *(other.parts or [other]))
        return Comparison(self * other, ">", parts)

    def __or__(self, other: Any) -> Any:
        if not isinstance(other, Comparison):
            return True if other else self
        return Comparison(self + other, ">")

    __rand__, __ror__ = __and__, __or__
    __add__, __radd__ = _as_indicator("__add__"), _as_indicator("__radd__")
    __sub__, __rsub__ = _as_indicator("__sub__"), _as_indicator("__rsub__")
    __mul__, __rmul__ = _as_indicator("__mul__"), _as_indicator("__rmul__")
    __truediv__, __rpow__ = _as_indicator("__truediv__"), _as_indicator("__rpow__")
    __eq__, __ne__ = _as_indicator("__eq__"), _as_indicator("__ne__")
    __xor__, __hash__ = __ne__, object.__hash__

    def __neg__(self) -> Number:
        return -self.indicator

    def __bool__(self) -> bool:
        raise InvalidInput(conditions.advice(self.margin))

    def __repr__(self) -> str:
        return "a comparison of a free variable"


def _is_label(x: Number) -> bool:
    """Whether it is a variable that holds a label's position. False and True are 0 and 1."""
    return isinstance(x, Real) and any(type(y) is not bool for y in getattr(x.op, "labels", ()))


def _comparison(relation: str, *signs: int) -> Callable[[Any, Any], bool]:
    def compare(self: Any, other: Any) -> Any:
        if type(other) is int and type(self) is Rational:
            gap = self._numerator - other * self._denominator
            return (gap > 0) - (gap < 0) in signs
        if isinstance(other, float) and math.isnan(other):
            return False
        value = inputs.operand(other)
        if value is None:
            return NotImplemented
        if not (has_free_variable(self) or has_free_variable(value)) or is_infinite(value):
            return deciding.compare(self, value) in signs
        if relation != "==" and (_is_label(self) or _is_label(value)):
            raise InvalidInput("labels have no order: compare them with == or !=")
        if has_free_variable(gap := self - value):
            return Comparison(-gap if -1 in signs else gap, relation)
        return deciding.sign(gap) in signs

    return compare


class _Exact:
    """The operators that both kinds share. None of them falls back to floats."""

    __slots__ = ()

    __add__, __radd__ = _operators(lambda x, y: arithmetic.add(x, y))
    __sub__, __rsub__ = _operators(lambda x, y: arithmetic.subtract(x, y))
    __mul__, __rmul__ = _operators(lambda x, y: arithmetic.multiply(x, y))
    __truediv__, __rtruediv__ = _operators(lambda x, y: arithmetic.divide(x, y))
    __floordiv__, __rfloordiv__ = _operators(lambda x, y: piecewise.quotient(x, y))
    __mod__, __rmod__ = _operators(lambda x, y: x - y * (x // y))
    __pow__, _raised_from = _operators(lambda x, y: powers.power(x, y))
    __lt__, __le__ = _comparison(">", -1), _comparison(">=", -1, 0)
    __gt__, __ge__ = _comparison(">", 1), _comparison(">=", 1, 0)
    _equals = _comparison("==", 0)

    def __ne__(self, other: Any) -> Any:
        if isinstance(equal := self.__eq__(other), Comparison):
            return ~equal
        return equal if equal is NotImplemented else not equal

    def __rpow__(self, base: Any) -> Number:
        # Before Python 3.12.5, Fraction.__pow__ rounds its base to a float and only then asks us.
        caller = sys._getframe(1)
        if caller.f_code is Fraction.__pow__.__code__:
            base = caller.f_locals[caller.f_code.co_varnames[0]]
        return self._raised_from(base)

    def __divmod__(self, other: Any) -> tuple[Number, Number]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Number, Number]:
        return self.__rfloordiv__(other), self.__rmod__(other)

    def plus(self, others: list[Number]) -> Number:
        """The sum with many others, as one node."""
        return arithmetic.total([cast("Number", self), *others])

    def __neg__(self) -> Number:
        return arithmetic.multiply(MINUS_ONE, cast("Number", self))

    def __pos__(self) -> Number:
        return cast("Number", self)

    def __abs__(self) -> Number:
        return piecewise.absolute(cast("Number", self))

    def __float__(self) -> float:
        if (call := CALL.get()) is not None:
            call.rounding(sys._getframe(1))  # noqa: SLF001
        return rounding.to_float(cast("Number", self))

    def __round__(self, places: int | None = None) -> Any:
        return rounding.round_to(cast("Number", self), places)

    def __format__(self, spec: str) -> str:
        return formatting.formatted(cast("Number", self), spec)

    def _mpmath_(self, bits: int, mode: str) -> Any:
        return rounding.to_mpf(cast("Number", self), bits)

    def _repr_latex_(self) -> str:
        return f"${formatting.latex(cast('Number', self))}$"

    # NumPy's functions of these names call them, on our numbers and on arrays of them.
    def sqrt(self) -> Number:
        return powers.sqrt(self)

    def exp(self) -> Number:
        return powers.exp(self)

    def log(self) -> Number:
        return powers.log(self)

    def sin(self) -> Number:
        return trigonometry.sin(self)

    def cos(self) -> Number:
        return trigonometry.cos(self)

    def log1p(self) -> Number:
        return powers.log(self + 1)

    def expm1(self) -> Number:
        return powers.exp(self) - 1

    def log10(self) -> Number:
        return powers.log(self) / powers.log(10)

    def tanh(self) -> Number:
        return 1 - 2 / (1 + powers.exp(2 * self))

    conjugate = __pos__  # for `var` and `std`

    def rint(self) -> Any:
        return round(self, 0)

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: Any) -> Any:
        return self


class Rational(_Exact, Fraction):  # type: ignore[misc]
    """A `fractions.Fraction` whose operators never fall back to floats."""

    __slots__ = ()
    _numerator: int
    _denominator: int

    # Fraction's own properties are several times slower.
    numerator = cast("int", property(attrgetter("_numerator")))
    denominator = cast("int", property(attrgetter("_denominator")))

    def __eq__(self, other: object) -> bool:
        if type(other) is int:
            return self._numerator == other and self._denominator == 1
        if (is_equal := self._equals(other)) is True and (call := CALL.get()) and call.found:
            return call.may_match(sys._getframe(1), self, other)
        return is_equal

    def __hash__(self) -> int:  # type: ignore[override]
        if self._denominator == 1 and abs(self._numerator) < 2**53:
            return hash(self._numerator)
        if (call := CALL.get()) and call.hashes_as_float(sys._getframe(1), self):  # noqa: SLF001
            return hash(rounding.to_float(self))
        return Fraction.__hash__(self)

    def __index__(self) -> int:
        if self._denominator != 1:
            raise InvalidInput(f"{formatting.brief(self)} is not a whole number")
        return self._numerator

    def __str__(self) -> str:
        top = formatting.integer_text(self._numerator)
        if self._denominator == 1:
            return top
        return f"{top}/{formatting.integer_text(self._denominator)}"

    def __repr__(self) -> str:
        top, bottom = map(formatting.integer_text, self.as_integer_ratio())
        return f"Fraction({top}, {bottom})"

    def __reduce__(self) -> tuple[Any, ...]:
        return rational, self.as_integer_ratio()


def rational(numerator: int, denominator: int = 1) -> Rational:
    """The Rational with these terms, which must be lowest: this skips the quadratic gcd."""
    result = object.__new__(Rational)
    result._numerator, result._denominator = numerator, denominator
    return result


class Real(_Exact):
    """A number held as a closed form, from which any number of proved digits can be had.

    It is a primitive applied to arguments. While it has free variables it has no value; once it
    has none, it is known to be a finite real number.
    """

    __slots__ = ("args", "best", "doubt", "free", "is_cheap", "name", "op")
    op: Primitive
    args: tuple[Number, ...]
    free: frozenset[Variable]
    best: tuple[int, arb] | None  # the tightest enclosure so far, and its precision
    name: int | None  # equal for numbers that are built alike: see sharing.py
    is_cheap: bool  # whether it is known that nothing in it limits its digits: see `reach`
    doubt: int  # zero, until partial.py has looked at it

    def __init__(self, op: Primitive, *args: Number) -> None:
        self.op, self.args, self.best, self.name, self.is_cheap = op, args, None, None, False
        self.doubt, self.free = 0, _NO_VARIABLES
        if len(args) > 3:
            sets = [arg.free for arg in args if type(arg) is Real and arg.free]
            self.free = sets[0].union(*sets[1:]) if sets[1:] else sets[0] if sets else _NO_VARIABLES
            return
        for arg in args:  # twice as quick, for so few
            if type(arg) is Real and arg.free:
                self.free = self.free | arg.free if self.free else arg.free

    def __eq__(self, other: Any) -> bool:
        if hasattr(other, "expected") and hasattr(other, "tolerance"):
            # pytest.approx would first ask for exact equality, which may be undecidable.
            return bool(abs(self - other.expected) <= other.tolerance)
        return self._equals(self.op.coded(other))

    def __hash__(self) -> int:
        return hash(rounding.to_float(self))

    def __bool__(self) -> bool:
        return deciding.sign(self) != 0

    def __floor__(self) -> int:
        return rounding.floor(self)

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __trunc__(self) -> int:
        return math.floor(self) if self.__floor__() >= 0 else math.ceil(self)

    __int__ = __trunc__

    def __index__(self) -> int:
        return inputs.integer(rounding.floor(self) if self.free else self, "an index", None)

    @property
    def real(self) -> Real:
        return self

    @property
    def imag(self) -> int:
        return 0

    def __str__(self) -> str:
        return formatting.text(self)

    def __repr__(self) -> str:
        return f"Real({self})"

    def __reduce__(self) -> tuple[Any, ...]:
        return graph.unflatten, (graph.flatten(self),)


numbers.Real.register(Real)

Number: TypeAlias = Rational | Real

_NO_VARIABLES: frozenset[Variable] = frozenset()
ZERO: Number = rational(0)
ONE: Number = rational(1)
MINUS_ONE: Number = rational(-1)
HALF: Number = rational(1, 2)

# The one float among the answers. Operators and comparisons take it, so it passes for a Number.
INFINITY = cast("Number", math.inf)


def is_infinite(x: object) -> bool:
    return isinstance(x, float) and math.isinf(x)


def is_whole(x: object) -> TypeGuard[Rational]:
    """Whether x is held as a whole number. False proves nothing of a Real."""
    return type(x) is Rational and x.denominator == 1


def has_free_variable(x: object) -> bool:
    """Whether x has a free variable, and so no value."""
    return type(x) is Real and bool(x.free)


# These build on the classes above, whose operators call them in turn.
from refbayes.exact.core import (  # noqa: E402
    arithmetic,
    deciding,
    formatting,
    graph,
    inputs,
    piecewise,
    powers,
    rounding,
)
from refbayes.exact.special import trigonometry  # noqa: E402
