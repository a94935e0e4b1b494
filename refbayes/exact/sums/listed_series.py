"""Infinite sums whose terms are built one at a time, since no formula in the index gives them."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from flint import arb, ctx

from refbayes.errors import TooLarge
from refbayes.exact.calculus.functions.function import Function
from refbayes.exact.core import arithmetic, balls, deciding, graph
from refbayes.exact.core.balls import magnitude, precision
from refbayes.exact.core.number import Number, Real
from refbayes.exact.core.primitive import Primitive, Variable
from refbayes.exact.core.programs import Computed

if TYPE_CHECKING:
    from refbayes.exact.core.formula import Writer

MAX_LISTED_TERMS = 50_000

_BLOCK = 16
_FORMULA_BITS = 400

Near = Callable[[int], tuple[Number, Number]]


def _bits_below(total: arb, rest: arb) -> float:
    """While every term is zero there is no size to be accurate to, so a tiny one stands in."""
    return (-ctx.prec if total.is_zero() else magnitude(total)) - magnitude(rest)


class ListedSeries(Primitive):
    """Each term is a function of the arguments. The remainder holds whatever they are."""

    _most_bits = 0

    def __init__(self, term: Callable[..., Number], remainder: Callable[[int], Number]) -> None:
        self.term, self.remainder = term, remainder

    @cached_property
    def _blocks(self) -> list[Function]:
        return []

    def _enough(self, *args: arb) -> tuple[int, arb, arb]:
        """How many blocks of terms the precision needs, their sum, and a bound on the rest."""
        total, parameters = arb(0), tuple(Variable() for _ in args)
        for count, stop in enumerate(range(_BLOCK, MAX_LISTED_TERMS + 1, _BLOCK), 1):
            if count > len(self._blocks):
                given = list(map(graph.variable, parameters))
                terms = [self.term(k, *given) for k in range(stop - _BLOCK, stop)]
                self._blocks.append(Function(parameters, Real(arithmetic.SUM, *terms)))
            total += self._blocks[count - 1].balls()(*args)
            rest = graph.enclose(self.remainder(stop))
            if _bits_below(total, rest) > ctx.prec:
                break
        return count, total, balls.error(rest)

    def ball(self, *args: arb) -> arb:
        _, total, rest = self._enough(*args)
        self._most_bits, self._latest = max(ctx.prec, self._most_bits), args
        return total + rest

    def build(self, *args: Number) -> Number:
        return Real(self, *args)

    def source(self, writer: Writer, node: Real) -> str:
        """No formula gives the terms, so the source refuses to run past what those listed prove."""
        with precision(max(_FORMULA_BITS, self._most_bits + 128)):
            args = self._latest if node.free else map(graph.enclose, node.args)
            count, total, rest = self._enough(*args)
            bits = min(ctx.prec, _bits_below(total, rest))
        terms = ", ".join(writer.write(block(*node.args)) for block in self._blocks[:count])
        why = f"these terms serve {bits} bits: ask refbayes for more digits, then for the formula"
        refusal = f"(_ for _ in ()).throw(ValueError({why!r}))"
        return f"(mpmath.fsum([{terms}]) if mpmath.mp.prec <= {bits} else {refusal})"

    def effort(self, bits: int) -> float:
        return bits * (_BLOCK * len(self._blocks) + bits)


def listed_series(
    term: Callable[..., Number], remainder: Callable[[int], Number], *args: Number
) -> Number:
    """The sum of term(k, *args) over k = 0, 1, ..., where remainder(k) bounds the sum from k on.

    Both are called on plain integers, as more digits need them. The sum should be at most about 1.
    Only `args` may have free variables.

    >>> from refbayes.exact import HALF
    >>> print(listed_series(lambda k: HALF**k * (k % 2), lambda k: 2 * HALF**k))
    0.66666666666666666667
    """
    if magnitude(deciding.glance(remainder(MAX_LISTED_TERMS))) > -deciding.FIRST_PRECISION:
        raise TooLarge(f"an infinite sum needs more than the limit of {MAX_LISTED_TERMS:,} terms")
    return Real(ListedSeries(term, remainder), *args)


class _Approached(Computed):
    def ball(self) -> arb:
        value, doubt = map(graph.enclose, self.run.near(ctx.prec))
        ball = value + balls.error(doubt)
        return graph.enclose(self.run.entry(0)) if balls.is_wide(ball) else ball

    def effort(self, bits: int) -> float:
        return bits**2


class _TwoWays:
    def __init__(self, plain: Callable[[], Number], near: Near) -> None:
        self.plain, self.near = plain, near
        self._value: Number | None = None

    def entry(self, index: int) -> Number:
        self._value = self.plain() if self._value is None else self._value
        return self._value


def approached(plain: Callable[[], Number], near: Near) -> Number:
    """The number `plain()`, which is slow, and is built only for a formula, a tie or a far tail.

    `near(bits)` gives another number, and a bound on its distance from that one.
    """
    return Real(_Approached(_TwoWays(plain, near), 0))
