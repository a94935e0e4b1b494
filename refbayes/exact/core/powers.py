"""Powers, exponentials and logarithms."""

from __future__ import annotations

import functools
import math
import operator
from typing import TYPE_CHECKING, Any, cast

from flint import acb, arb, fmpz

from refbayes.errors import Undecided, Undefined
from refbayes.exact.core import (
    arithmetic,
    balls,
    boxes,
    conditions,
    deciding,
    formatting,
    identities,
    intervals,
    partial,
)
from refbayes.exact.core.balls import BOX_NAN
from refbayes.exact.core.conditions import Domain
from refbayes.exact.core.limits import SHORT_BITS
from refbayes.exact.core.mapping import elementwise
from refbayes.exact.core.number import (
    HALF,
    INFINITY,
    MINUS_ONE,
    ONE,
    ZERO,
    Number,
    Rational,
    Real,
    has_free_variable,
    is_infinite,
    rational,
)
from refbayes.exact.core.primitive import Primitive, Transcendental, in_numpy

if TYPE_CHECKING:
    from refbayes.exact.core.formula import Writer
    from refbayes.exact.core.identities import Normaliser
    from refbayes.exact.core.normal_form import Form

# Within 1/256 of one, a number is held by its distance from one.
_NEAR = 256


class Power(Transcendental):
    ball = staticmethod(balls.power)
    box = staticmethod(boxes.power)
    interval = staticmethod(intervals.power)
    envelope = staticmethod(operator.pow)
    floats = in_numpy("power")

    def series(self, base: Any, exponent: Any) -> Any:
        if not (isinstance(exponent, arb) and exponent.is_integer() and abs(exponent) <= 64):
            return (base.log() * exponent).exp()
        count = int(exponent.unique_fmpz())
        result = functools.reduce(operator.mul, [base] * abs(count), arb(1))
        return result if count >= 0 else 1 / result

    def build(self, base: Number, exponent: Number) -> Number:
        return power(base, exponent)

    def source(self, writer: Writer, node: Real) -> str:
        base, exponent = node.args
        if type(exponent) is Rational and exponent == HALF:
            return f"mpmath.sqrt({writer.write(base)})"
        return f"mpmath.power({writer.write(base)}, {writer.write(exponent)})"

    def partial(self, node: Real, index: int) -> Number:
        base, exponent = node.args
        if arithmetic.known(base) == 0:
            return node  # zero for a positive exponent, and with no bound where that reaches zero
        return node * log(base) if index else exponent * base ** (exponent - 1)

    def form(self, normaliser: Normaliser, node: Real, base: Form, exponent: Form) -> Form | None:
        if (constant := exponent.constant()) is not None:
            return base.power(constant)
        return (
            (exponent * base.log()).exp() if deciding.is_evidently_positive(node.args[0]) else None
        )


class Exp(Transcendental):
    template = "mpmath.exp({0})"
    is_positive = True
    ball = staticmethod(arb.exp)
    box = staticmethod(boxes.exp)
    interval = staticmethod(intervals.exp)
    series = envelope = operator.methodcaller("exp")
    floats = in_numpy("exp")

    def build(self, x: Number) -> Number:
        return exp(x)

    def partial(self, node: Real, index: int) -> Number:
        return node

    def form(self, normaliser: Normaliser, node: Real, *args: Form) -> Form:
        return args[0].exp()


class Expm1(Transcendental):
    """exp(t) - 1. It carries the exponential as it was written too, for identities."""

    def ball(self, logarithm: arb, value: arb) -> arb:
        if balls.magnitude(logarithm) < -(2**32):
            # Arb's own keeps only 30 bits at such exponents. For |t| < 1, it is within t**2 of t.
            return logarithm + balls.error(logarithm * logarithm)
        return logarithm.expm1()

    def source(self, writer: Writer, node: Real) -> str:
        return f"mpmath.expm1({writer.write(node.args[0])})"

    def form(self, normaliser: Normaliser, node: Real, *args: Form) -> Form:
        return args[1] - 1


class Log(Transcendental):
    template = "mpmath.log({0})"
    ball = staticmethod(arb.log)
    interval = staticmethod(intervals.log)
    series = envelope = operator.methodcaller("log")
    floats = in_numpy("log")

    def box(self, z: acb) -> acb:
        return z.log() if boxes.is_off_the_cut(z) else BOX_NAN

    def build(self, x: Number) -> Number:
        return log(x)

    def partial(self, node: Real, index: int) -> Number:
        return 1 / node.args[0]

    def form(self, normaliser: Normaliser, node: Real, *args: Form) -> Form:
        return args[0].log()


class Log1p(Log):
    """log(x) given x - 1 too, to stay accurate when x is very near 1."""

    def ball(self, x: arb, excess: arb) -> arb:
        return excess.log1p()

    def source(self, writer: Writer, node: Real) -> str:
        return f"mpmath.log1p({writer.write(node.args[1])})"


class Pi(Primitive):
    template = "(+mpmath.pi)"
    is_positive = True
    ball = staticmethod(arb.pi)


POWER, EXP, EXPM1, LOG, LOG1P = Power(), Exp(), Expm1(), Log(), Log1p()
PI = Real(Pi())


def power(base: Number, exponent: Number) -> Number:
    if is_infinite(base) or is_infinite(exponent):
        return exp(exponent * log(base)) if exponent else ONE
    whole = type(exponent) is Rational and exponent.denominator == 1
    if whole and exponent in (0, 1):
        return base if exponent else ONE + partial.nought(base)
    if not has_free_variable(base) and not (whole and exponent > 0):
        side = deciding.sign(base)
        if side == 0:
            return _power_of_zero(exponent)
        if side < 0 and not whole:
            if has_free_variable(exponent):
                _require_not_negative(base)
            if type(exponent) is Real and not exponent.free and exponent == math.floor(exponent):
                return power(-base, exponent) * (-1) ** (math.floor(exponent) % 2)
            raise Undefined(
                f"{formatting.brief(base)} to the power {formatting.brief(exponent)} is not real"
            )
    if (value := arithmetic.known(base)) is not None:
        if value == 1:
            return ONE + partial.nought(exponent)
        if type(exponent) is Rational and (result := _rational_power(value, exponent)) is not None:
            return result
    elif (result := _merged_power(cast("Real", base), exponent, whole)) is not None:
        return result
    node = Real(POWER, base, exponent)
    if has_free_variable(base) and not (whole and exponent > 0):
        # A ball that only touches zero has a root, so a root does not guard its own domain.
        guard = node if isinstance(exponent, Rational) and exponent < 0 else None
        if guard is not None and conditions.KEEPS_DOMAINS.get():
            identities.refuse_hidden_zero(cast("Real", base))
        check = (
            _require_not_negative if has_free_variable(exponent) else lambda x: power(x, exponent)
        )
        conditions.put_off(base, Domain(check, guard, is_of_divisor=whole))
    if not node.free and (_is_near_one(base) or _is_small(exponent)):
        return _kept_apart_from_one(node, exponent * log(base))
    return node


def as_power(x: Number) -> tuple[Number, Number]:
    """The base and the exponent of x as it is written: x and 1, if it is no power."""
    return (x.args[0], x.args[1]) if isinstance(x, Real) and x.op is POWER else (x, ONE)


def _require_not_negative(base: Number) -> None:
    if base < 0:
        raise Undecided(
            f"{formatting.brief(base)} to a variable power has a value only where that is whole"
        )


def _power_of_zero(exponent: Number) -> Number:
    if has_free_variable(exponent):
        return Real(POWER, ZERO, exponent)
    if exponent < 0:
        raise Undefined("division by zero")
    return ZERO if exponent else ONE


def _rational_power(base: Rational, exponent: Rational) -> Number | None:
    top, bottom = base.as_integer_ratio()
    count, degree = exponent.as_integer_ratio()
    if count < 0:
        top, bottom, count = (bottom, top, -count) if top > 0 else (-bottom, -top, -count)
    if degree > 1:
        if degree > arithmetic.size(base):
            return None
        roots = [int(fmpz(whole).root(degree)) for whole in (top, bottom)]
        if [root**degree for root in roots] != [top, bottom]:
            return None
        top, bottom = roots
    if bottom == 1 and abs(top) <= 1:
        return rational(top if count % 2 else abs(top))
    if count > 1 and count * (max(abs(top), bottom).bit_length() - 1) > SHORT_BITS:
        return None
    return arithmetic.lowest(top**count, bottom**count)


def _merged_power(base: Real, exponent: Number, whole: bool) -> Number | None:
    """Push a power inside its base, where that loses no branch and keeps boxes off the cut."""
    shift, scale, term = arithmetic.parts(base)
    if term is not base:
        splits = not shift and (whole or scale > 0)
        return power(scale, exponent) * power(term, exponent) if splits else None
    if type(base.op) is Exp:
        return exp(base.args[0] * exponent)
    if type(base.op) is Power:
        inner_base, inner = base.args
        is_root = type(inner) is Rational and inner.denominator > 1
        if is_root and _would_forget_sign(inner_base, inner * exponent):
            return None
        if type(inner) is Rational and inner < 0 and partial.must_stay(base):
            return None  # a divisor would be lost
        if whole or is_root or is_never_negative(inner_base):
            return power(inner_base, inner * exponent)
        if type(inner) is Rational and inner % 2 == 0:
            return power(abs(inner_base), inner * exponent)
    if base.op is arithmetic.PRODUCT and base.free:
        apart = [factor for factor in base.args if whole or is_never_negative(factor)]
        rest = arithmetic.product(x for x in base.args if not any(x is y for y in apart))
        if apart:
            return arithmetic.product(power(factor, exponent) for factor in [*apart, rest])
    return None


def _would_forget_sign(base: Number, exponent: Number) -> bool:
    """Whether a whole power, in place of a root or a logarithm, would hide that base >= 0."""
    is_kept = isinstance(base, Real) and any(x.keeps_domains for x in base.free)
    is_whole = type(exponent) is Rational and exponent.denominator == 1
    return is_kept and is_whole and not is_never_negative(base)


def is_never_negative(x: Number, depth: int = 8) -> bool:
    """Whether the way that x is written shows x >= 0, whatever its free variables are."""
    if not (isinstance(x, Real) and x.free):
        return x.numerator >= 0 if type(x) is Rational else deciding.is_evidently_positive(x)
    if x.op.is_positive or depth == 0:
        return x.op.is_positive
    if x.op is POWER:
        base, exponent = x.args
        is_odd_or_unknown = not isinstance(exponent, Rational) or (
            exponent.denominator == 1 and exponent.numerator % 2
        )
        return not is_odd_or_unknown or is_never_negative(base, depth - 1)
    if (odds := _odds_against(x)) is not None:
        return is_never_negative(odds, depth - 1)
    return x.op in arithmetic.RING and all(is_never_negative(arg, depth - 1) for arg in x.args)


def _odds_against(x: Real) -> Number | None:
    """The y for which x is written 1 - 1 / (1 + y)."""
    shift, scale, share = arithmetic.parts(x)
    if shift == 1 == -scale and share.op is POWER and arithmetic.known(share.args[1]) == -1:
        shift, scale, rest = arithmetic.parts(cast("Real", share.args[0]))
        return scale * rest if shift == 1 else None
    return None


def _is_near_one(x: Number) -> bool:
    if (constant := arithmetic.known(x)) is not None:
        top, bottom = constant.as_integer_ratio()
        return _NEAR * abs(top - bottom) < bottom
    return isinstance(x, Real) and arithmetic.parts(x)[0] == 1 and _is_small(x + MINUS_ONE)


def _is_small(x: Number) -> bool:
    if isinstance(x, Rational):
        return _NEAR * abs(x.numerator) < x.denominator
    return not x.free and bool(_NEAR * abs(deciding.glance(x)) < 1)


def _kept_apart_from_one(x: Real, logarithm: Number) -> Number:
    """x, as 1 + expm1(logarithm) if that is small, so that 1 - x keeps its relative accuracy."""
    return ONE + Real(EXPM1, logarithm, x) if _is_small(logarithm) else x


@elementwise
def exp(x: Number) -> Number:
    """The exponential. Like the other functions, it maps over lists, arrays and distributions.

    >>> print(exp(1))
    2.7182818284590452354
    """
    if is_infinite(x):
        return INFINITY if x > 0 else ZERO
    if isinstance(x, Real):
        shift, scale, term = arithmetic.parts(x)
        if not shift and isinstance(term.op, Log) and not _would_forget_sign(term.args[0], scale):
            return power(term.args[0], scale)
    elif not x:
        return ONE
    return _kept_apart_from_one(Real(EXP, x), x)


@elementwise
def log(x: Number) -> Number:
    """The natural logarithm. That of zero is `-math.inf`.

    >>> print(log(2))
    0.69314718055994530942
    """
    if type(x) is Real and type(x.op) is Exp:
        return x.args[0]
    if has_free_variable(x):
        if (log_odds := log_odds_of(x)) is not None:
            return -log(1 + exp(-log_odds))
        conditions.put_off(x, Domain(log, node := Real(LOG, x)))
        return node
    side = deciding.sign(x)
    if side < 0:
        raise Undefined(f"the logarithm of {formatting.brief(x)} is not real")
    if side == 0 or is_infinite(x):
        return cast("Number", math.inf if side else -math.inf)
    if arithmetic.known(x) == 1:
        return ZERO
    if not _is_near_one(x):
        return Real(LOG, x)
    excess = x + MINUS_ONE
    if isinstance(excess, Real) and excess.op is EXPM1:
        return excess.args[0]
    return Real(LOG1P, x, excess)


@elementwise
def sqrt(x: Number) -> Number:
    """The square root: a fraction where there is one.

    >>> sqrt("9/4")
    Fraction(3, 2)
    """
    return power(x, HALF)


def log_odds_of(p: Number) -> Number | None:
    """The x for which p is written as expit(x), or as 1 - expit(-x)."""
    shift, scale, term = arithmetic.parts(cast("Real", p))
    if (shift, scale) in ((ZERO, ONE), (ONE, MINUS_ONE)) and term.op is POWER:
        base, exponent = term.args
        if isinstance(base, Real) and arithmetic.known(exponent) == -1:
            one, other, growth = arithmetic.parts(base)
            if one == other == 1 and growth.op is EXP:
                return -scale * growth.args[0]
    return None
