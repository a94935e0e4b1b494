"""Infinite sums whose terms are built one at a time, since no formula in the index gives them."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING

from flint import arb, ctx

from refbayes.errors import TooLarge
from refbayes.exact import balls, deciding, graph
from refbayes.exact.balls import magnitude, precision
from refbayes.exact.number import Number, Real
from refbayes.exact.primitive import Primitive

if TYPE_CHECKING:
    from refbayes.exact.formula import Writer
    from refbayes.exact.identities import Normaliser

MAX_LISTED_TERMS = 50_000

_BLOCK = 16
_FORMULA_BITS = 256


class ListedSeries(Primitive):
    def __init__(self, term: Callable[[int], Number], remainder: Callable[[int], Number]) -> None:
        self.term, self.remainder = term, remainder

    @cached_property
    def _terms(self) -> list[Number]:
        return []

    def ball(self) -> arb:
        total = arb(0)
        for start in range(0, MAX_LISTED_TERMS, _BLOCK):
            stop = start + _BLOCK
            self._terms.extend([self.term(k) for k in range(len(self._terms), stop)])
            total = sum(map(graph.enclose, self._terms[start:stop]), total)
            rest = graph.enclose(self.remainder(stop))
            # While every term is zero there is no size to be accurate to.
            size = magnitude(total)
            if magnitude(rest) < (size if size > -math.inf else -ctx.prec) - ctx.prec:
                break
        return total + balls.error(rest)

    def source(self, writer: Writer, node: Real) -> str:
        """The terms that give 70 digits, or as many digits as have been asked for."""
        with precision(_FORMULA_BITS):
            self.ball()
        return f"mpmath.fsum([{', '.join(map(writer.write, self._terms))}])"

    def key(self, normaliser: Normaliser) -> Hashable:
        return self

    def effort(self, bits: int) -> float:
        return bits * (len(self._terms) + bits)


def listed_series(term: Callable[[int], Number], remainder: Callable[[int], Number]) -> Number:
    """The sum of term(k) over k = 0, 1, ..., where remainder(k) bounds the sum from k on.

    Both are called on plain integers, as more digits need them. The sum should be at most about 1.

    >>> from refbayes.exact import HALF
    >>> print(listed_series(lambda k: HALF**k * (k % 2), lambda k: 2 * HALF**k))
    0.66666666666666666667
    """
    if magnitude(deciding.glance(remainder(MAX_LISTED_TERMS))) > -deciding.FIRST_PRECISION:
        raise TooLarge(f"an infinite sum needs more than the limit of {MAX_LISTED_TERMS:,} terms")
    return Real(ListedSeries(term, remainder))
