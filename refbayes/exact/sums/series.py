"""Sums over whole numbers too many to list, of weights that are ratios of gamma functions."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

from flint import arb, ctx

from refbayes.errors import InvalidInput
from refbayes.exact.calculus.functions.function import traced
from refbayes.exact.calculus.functions.polynomials import polynomial_coefficients
from refbayes.exact.calculus.integration.kinks import between_kinks
from refbayes.exact.core import arithmetic, balls, deciding
from refbayes.exact.core.balls import precision
from refbayes.exact.core.number import (
    FREE_VARIABLE_ADVICE,
    INFINITY,
    Number,
    Real,
    has_free_variable,
)
from refbayes.exact.core.primitive import Primitive
from refbayes.exact.special.entropy import ENTROPY_TERM
from refbayes.exact.sums.edges import OnWholes
from refbayes.exact.sums.falling_weights import FallingWeights, Summation, checked_count

if TYPE_CHECKING:
    from refbayes.exact.core.formula import Writer
    from refbayes.exact.core.identities import Normaliser


class Series(Primitive):
    def __init__(
        self, parts: Sequence[FallingWeights], function: OnWholes | None, overlap: bool
    ) -> None:
        self.parts, self.function, self.overlap = parts, function, overlap

    def ball(self) -> arb:
        goal, numbers = ctx.prec, [x for part in self.parts for x in _numbers(part)]
        guard = max(balls.whole_bits(deciding.glance(x)) for x in numbers)
        with precision(goal + min(guard, 8 * goal) + 32):
            sums = [Summation(part, self.function, goal) for part in self.parts]
            if not self.overlap:
                return sum((one.sum() for one in sums), arb(0))
            cuts = [one.cut() for one in sums]
            checked_count(sum(count for count, _, _ in cuts))
            merged: dict[int, arb] = defaultdict(arb)
            for one, (count, _, _) in zip(sums, cuts, strict=True):
                for k, weight in one.weights(0, count):
                    merged[k] += weight
            # A weight w that is left out changes -p log(p) by at most w or -w log(w).
            rest = balls.error(sum(rest for _, rest, _ in cuts))
            return sum(map(ENTROPY_TERM.ball, merged.values()), rest)

    def source(self, writer: Writer, node: Real) -> str:
        weights = " + ".join(_weight_source(writer, part) for part in self.parts)
        term = ENTROPY_TERM.template.format(weights)
        if self.function is not None:
            term = f"({weights}) * {self.function.source(writer)}"
        ends = [end for part in self.parts for end in _span(part)]
        if max(ends) < math.inf:
            return f"mpmath.fsum({term} for k in range({min(ends)}, {max(ends) + 1}))"
        # mpmath extrapolates well only once the terms have settled.
        far = 2 * max(end for end in ends if end < math.inf) + 200
        tail = f"mpmath.nsum(f, [{far}, mpmath.inf], method='euler-maclaurin')"
        return (
            f"(lambda f: mpmath.fsum(map(f, range({min(ends)}, {far}))) + {tail})(lambda k: {term})"
        )

    def key(self, normaliser: Normaliser) -> Hashable:
        def key(part: FallingWeights) -> Hashable:
            ways = tuple(
                tuple(s for _, s in side) for side in (part.ratio.tops, part.ratio.bottoms)
            )
            forms = (normaliser.form(x).key() for x in (*_numbers(part), part.first))
            return part.away, part.length, ways, *forms

        parts = tuple(map(key, self.parts))
        return Series, parts, self.function and self.function.key(normaliser), self.overlap

    def effort(self, bits: int) -> float:
        is_short = all(_is_short(part) for part in self.parts)
        return (100 * bits if is_short else 400 * bits**1.5) * len(self.parts)


def _is_short(part: FallingWeights) -> bool:
    """Whether the weights soon fall fast, judged in floats."""
    if part.length is not None and part.length < 5_000:
        return True
    up, down = part.ratio.step(arithmetic.lowest(part.start + 4_000 * part.away))
    return deciding.estimate((up / down) ** part.away) < 0.98


def _numbers(part: FallingWeights) -> list[Number]:
    shifts = [a for a, _ in (*part.ratio.tops, *part.ratio.bottoms)]
    return [
        part.ratio.z,
        arithmetic.lowest(part.start),
        arithmetic.lowest(part.length or 0),
        *shifts,
    ]


def _span(part: FallingWeights) -> list[Any]:
    last = math.inf if part.length is None else part.start + part.away * (part.length - 1)
    return sorted([part.start, last])


def _weight_source(writer: Writer, part: FallingWeights) -> str:
    def gammas(pairs: Sequence[tuple[Number, int]], k: object) -> list[str]:
        return [f"mpmath.gamma({writer.write(a)} {'+' if s > 0 else '-'} {k})" for a, s in pairs]

    z, tops, bottoms = part.ratio
    power = f"mpmath.power({writer.write(z)}, k - {part.start})"
    above = [writer.write(part.first), power, *gammas(tops, "k"), *gammas(bottoms, part.start)]
    below = [*gammas(bottoms, "k"), *gammas(tops, part.start)]
    low, high = _span(part)
    inside = f"{low} <= k" + (f" <= {high}" if high < math.inf else "")
    return f"({' * '.join(above)} / {' / '.join(below)} if {inside} else 0)"


def _series(
    parts: Sequence[FallingWeights], function: OnWholes | None, overlap: bool = False
) -> Number:
    if any(has_free_variable(x) for part in parts for x in (*_numbers(part), part.first)):
        raise InvalidInput(FREE_VARIABLE_ADVICE)
    result = Real(Series(tuple(parts), function, overlap))
    deciding.require_finite(result)
    return result


def weighted_series(parts: Sequence[FallingWeights], function: Callable[[Number], Any]) -> Number:
    """The sum of function(k) times the weight at k."""
    return _series(parts, OnWholes(function))


def entropy_series(parts: Sequence[FallingWeights], *, overlap: bool = False) -> Number:
    """The sum of -w log(w). Where parts overlap, w is their total, which must be at most 1."""
    return _series(parts, None, overlap)


def eventual_polynomial(function: Callable[[Number], Any]) -> tuple[int, list[Number]] | None:
    """For a function with kinks, the whole number from which it is plainly a polynomial.

    The coefficients come with it, from the constant up.

    >>> eventual_polynomial(lambda k: abs(k - 3))
    (4, [Fraction(-3, 1), Fraction(1, 1)])
    """
    closed, outer = traced(function)
    if outer or len(pieces := between_kinks(closed, -INFINITY, INFINITY)) < 2:
        return None
    last, start, _ = pieces[-1]
    while pieces := between_kinks(last, start, INFINITY):  # one kink may lie inside another
        last, start, _ = pieces[-1]
    coefficients = polynomial_coefficients(last)
    return None if coefficients is None else (math.floor(start) + 1, coefficients)
