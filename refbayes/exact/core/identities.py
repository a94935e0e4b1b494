"""Exact values of closed forms: long fractions on demand, and the identities that settle ties."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

from flint import arb

from refbayes.errors import TooLarge, Undecided
from refbayes.exact.core import arithmetic, deciding, graph, inputs
from refbayes.exact.core.balls import precision, sign_of, to_fmpq
from refbayes.exact.core.limits import MAX_FRACTION_BITS
from refbayes.exact.core.normal_form import MAX_TERMS_IN_ALL, Atoms, Form, TooLong
from refbayes.exact.core.number import (
    Number,
    Rational,
    Real,
    has_free_variable,
    is_infinite,
    rational,
)

if TYPE_CHECKING:
    from refbayes.exact.calculus.functions.function import Function

_SHORT_DIVISOR = 200  # nodes


class Normaliser:
    """Puts closed forms in normal form, over one table of atoms."""

    def __init__(
        self, most_bits: int = MAX_FRACTION_BITS, most_terms: int = MAX_TERMS_IN_ALL
    ) -> None:
        self.atoms = Atoms(most_bits, most_terms)
        self.gave_up = False
        # Each entry holds its node, so that the id is not used again.
        self._closed: dict[int, tuple[Real, Form]] = {}
        self._shared: dict[int, tuple[object, int]] = {}

    def form(self, x: Number, parameters: tuple[Hashable, ...] = ()) -> Form:
        def leaf(y: Number) -> Form:
            if isinstance(y, Rational):
                return self.atoms.constant(to_fmpq(y))
            return self._closed[id(y)][1]

        def step(node: Real, args: list[Form]) -> Form:
            if node.op in parameters:
                return self.atoms.atom(("parameter", parameters.index(node.op)))
            result = self._apply(node, args)
            if not node.free:
                self._closed[id(node)] = node, result
            return result

        return graph.fold(x, step, leaf, lambda node: id(node) not in self._closed)

    def _apply(self, node: Real, args: list[Form]) -> Form:
        try:
            if (result := node.op.form(self, node, *args)) is not None:
                return result
        except TooLong:
            self.gave_up = True
        return self.atoms.atom((node.op.key(self), *map(Form.key, args)), node.op.is_positive)

    def shared(self, thing: object, key: Callable[[], Hashable]) -> int:
        """A short key for something that is not a number, worked out once."""
        if id(thing) not in self._shared:
            self._shared[id(thing)] = thing, self.atoms.number(key())
        return self._shared[id(thing)][1]

    def function_key(self, function: Function) -> Hashable:
        """Equal for functions with the same body, whatever their variables are called."""
        return self.shared(function, lambda: self.form(function.body, function.parameters).key())


def _at_two_points(x: Real, bits: int = 128) -> list[arb]:
    """Its balls, if it is elementary."""
    if not all(node.op.series or not node.args for node in graph.walk([x], has_free_variable)):
        return []

    def at(start: float) -> arb:
        places: dict[object, arb] = {
            op: arb(start ** (1 + k / len(x.free))) for k, op in enumerate(x.free)
        }
        return graph.fold(
            x, lambda node, args: node.op.ball(*args) if args else places[node.op], graph.enclose
        )

    with precision(bits):
        return [at(0.3719), at(0.8237)]


def _evidently_varies(x: Real) -> bool:
    """Far quicker than its normal form."""
    return bool((balls := _at_two_points(x)) and balls[0] != balls[1])


def refuse_hidden_zero(divisor: Real) -> None:
    """A short formula that is zero everywhere, though not written so, could cancel unseen."""
    count = itertools.count()
    nodes = graph.walk([divisor], lambda node: node.free and next(count) < _SHORT_DIVISOR)
    if len(nodes) == _SHORT_DIVISOR or not any(node.op is arithmetic.SUM for node in nodes):
        return
    looks = (_at_two_points(divisor, bits) for bits in (128, 2048))
    if all(own and all(x.is_finite() and x.contains(0) for x in own) for own in looks):
        raise Undecided("a divisor cannot be told from zero, at any value of its variables")


def simplified(
    x: Number, most_bits: int = MAX_FRACTION_BITS, most_terms: int = MAX_TERMS_IN_ALL
) -> Number:
    """x as a rational if an identity makes it one, or else x itself. It never refuses."""
    if isinstance(x, Rational) or is_infinite(x) or type(x.op) is arithmetic.LongRational:
        return x
    if x.free and _evidently_varies(x):
        return x
    value = Normaliser(most_bits, most_terms).form(x).constant()
    return x if value is None else arithmetic.from_fmpq(value)


def is_zero(x: Number) -> bool:
    """Whether an identity makes x zero. False proves nothing."""
    if isinstance(x, Real) and (x.free or not sign_of(deciding.glance(x))):
        x = simplified(x)
    return isinstance(x, Rational) and not x


def fraction(x: Any) -> Rational:
    """A rational number as a fraction, however long.

    >>> fraction(Fraction(1, 3) ** 10_000).denominator == 3**10_000
    True
    """
    value = inputs.number(x, "x")
    if isinstance(value, Rational):
        return value
    normaliser = Normaliser()
    result = normaliser.form(value).constant()
    if result is not None:
        return rational(int(result.p), int(result.q))
    if normaliser.gave_up:
        raise TooLarge(f"this fraction would take more than the limit of {MAX_FRACTION_BITS} bits")
    raise inputs.invalid("x", value, "rational, and no identity makes it so")
