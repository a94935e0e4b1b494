"""A function's sign near an end of its range, and its limit there, from envelopes."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from typing import Any

from flint import arb

from refbayes.errors import InvalidInput, Undecided, Undefined
from refbayes.exact.calculus.ends.asymptotics import expanded, likely_limit
from refbayes.exact.calculus.ends.envelope import VERY_NEAR, Envelope, envelope_of
from refbayes.exact.calculus.functions.centred import factors_of
from refbayes.exact.calculus.functions.function import Arithmetic, Function, closed_form
from refbayes.exact.calculus.functions.rows import written_out
from refbayes.exact.core import arithmetic, deciding, graph, powers
from refbayes.exact.core.balls import precision, sign_of
from refbayes.exact.core.formatting import brief
from refbayes.exact.core.number import (
    INFINITY,
    ZERO,
    Number,
    Rational,
    Real,
    has_free_variable,
    is_infinite,
    rational,
)
from refbayes.exact.core.piecewise import CHOICE
from refbayes.exact.core.primitive import Primitive
from refbayes.exact.special.tails import Tail


def from_end(function: Function, end: Number, step: Number) -> Function:
    """As a function of u > 0: at end + step u, or for an infinite end at -step / u."""
    u, *others = map(graph.variable, function.parameters)
    x = -step / u if is_infinite(end) else end + step * u
    return Function(function.parameters, function(x, *others))


def reaches(deepest: int) -> Iterator[arb]:
    return (arb(2) ** -(2**k) for k in range(1, deepest + 1))


def finite_envelope(function: Function, reach: arb) -> Envelope:
    """That of the function as written, or if that bounds nothing, that of its expansion."""
    plain = envelope_of(function, reach)
    return plain if plain.factor.is_finite() else envelope_of(expanded(function), reach)


def sign_within(function: Function, reach: arb) -> int:
    """The sign for all u up to `reach`, or zero if it is unknown."""
    return next(filter(None, (sign_of(near.factor) for near in _envelopes(function, reach))), 0)


def _envelopes(function: Function, reach: arb) -> Iterator[Envelope]:
    """That of the function as written, and then, if it will not get one, that of its expansion."""
    yield envelope_of(function, reach)
    if not _has_sign_at_last(function):
        yield envelope_of(expanded(function), reach)


@lru_cache(maxsize=8)
def _has_sign_at_last(function: Function) -> bool:
    return bool(sign_of(envelope_of(function, VERY_NEAR).factor))


def _by_continuity(function: Function, x: Number) -> Number | None:
    """The value at x, unless a term is infinite or indeterminate there, as 0**0 is."""

    def apply(op: Primitive, *args: Number) -> Number:
        if (
            (op is powers.POWER and not (args[1] or args[0]))
            or (op is CHOICE and not args[0])
            or (isinstance(op, Tail) and not all(a > 0 for a in args[: op.shapes]))
            or is_infinite(value := op.build(*args))
        ):
            raise Undefined("a term is not continuous")
        return value

    try:
        return function.evaluate(Arithmetic(graph.itself, lambda op: partial(apply, op)), x)
    except (Undefined, InvalidInput):
        return None


def _beside(function: Function, x: Number, inwards: int) -> Function:
    """The formula that holds just to one side of x, where the function may jump."""

    def branch(node: Real) -> Number | None:
        if node.op is not CHOICE:
            return None
        margin = _beside(Function(function.parameters, node.args[0]), x, inwards)
        if not has_free_variable(margin.body):
            return CHOICE.build(margin.body, *node.args[1:])
        with precision(deciding.FIRST_PRECISION):
            side = sign_within(from_end(margin, x, rational(inwards)), VERY_NEAR)
        return node.args[1 if side > 0 else 2] if side else None

    return function.rewritten(branch)


def limit(function: Callable[[Number], Any], x: Number, inwards: int) -> Number:
    """The limit at x, from above if `inwards` is 1 and from below if -1.

    >>> limit(lambda x: x * log(x), number(0), 1), limit(lambda x: 1 / x, number(0), -1)
    (Fraction(0, 1), -inf)
    """
    closed = _beside(closed_form(function), x, inwards)
    if not is_infinite(x) and (value := _by_continuity(closed, x)) is not None:
        return value
    seen = from_end(written_out(closed), x, rational(inwards))
    # Powers of the distance may cancel each other.
    order: Number = ZERO
    u, rest = seen.parameters[0], []
    for part in factors_of(seen.body):
        base, exponent = powers.as_power(part)
        if isinstance(base, Real) and base.op is u and not has_free_variable(exponent):
            order += exponent
        else:
            rest.append(part)
    if isinstance(order, Rational) and not order:
        tame = Function(seen.parameters, arithmetic.product(rest))
        if (value := _by_continuity(tame, ZERO)) is not None:
            return value
    with precision(deciding.FIRST_PRECISION):
        for near in _envelopes(seen, VERY_NEAR):
            if near.vanishes():
                return ZERO
            if sign_of(near.factor) and near.outgrows(0, 0):
                return INFINITY * sign_of(near.factor)
        gap = Function(seen.parameters, seen.body - (candidate := likely_limit(seen)))
        if envelope_of(expanded(gap), VERY_NEAR).vanishes():
            return candidate
    raise Undecided(f"the limit of a function at {brief(x)} has no proof")
