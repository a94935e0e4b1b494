"""The signs of a smooth function on a range.

Envelopes settle the sign near the ends, and the rest is halved until each cell has one sign or is
monotone.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from itertools import pairwise

from flint import arb

from refbayes.errors import InvalidInput, Undecided, Undefined
from refbayes.exact.calculus.ends.envelope import envelope_of
from refbayes.exact.calculus.ends.near_ends import from_end, reaches, sign_within
from refbayes.exact.calculus.functions.function import Binder, Function
from refbayes.exact.calculus.functions.rows import RowSum, written_out
from refbayes.exact.calculus.searches.root_search import between
from refbayes.exact.calculus.searches.roots import simplified_root, solve
from refbayes.exact.calculus.searches.sign_cells import Expansion, Term, TermSum, shared_sign
from refbayes.exact.core import deciding, graph, inputs, powers
from refbayes.exact.core.arithmetic import exactly
from refbayes.exact.core.balls import error, magnitude, precision, sign_of
from refbayes.exact.core.formatting import brief
from refbayes.exact.core.identities import is_zero
from refbayes.exact.core.number import (
    ONE,
    ZERO,
    Number,
    is_infinite,
    rational,
)

_MAX_CELLS, _CELLS_A_ROW = 5_000, 40
_FIRST_BITS, _USUAL_BITS, _MAX_BITS = 48, 192, 6_144
_MAX_MULTIPLICITY = 8
_MANY_ROWS = 16
_NEAR = rational(1, 2**16)

_Signed = tuple[arb, int]  # a point, and the sign there


def _is_alone(terms: Sequence[Term]) -> bool:
    """Whether a sum has the sign of one plain factor."""
    return len(terms) == 1 and not terms[0].log.rows[0]


class ExactZero(Exception):
    """The search has met a rational zero that may be multiple, and must start again from it."""


class SignSearch:
    """The signs of a sum of terms between two ends."""

    def __init__(
        self, terms: list[Term], whole: Callable[[], Function], lower: Number, upper: Number
    ) -> None:
        self.terms, self.lower, self.upper, self.bits = terms, lower, upper, _FIRST_BITS
        rows = ((i, place) for i, term in enumerate(terms) for place in range(len(term.log.rows)))
        self.whole = TermSum(terms, rows, {})
        self.function = terms[0].factor.function if _is_alone(terms) else whole()

    def is_short(self) -> bool:
        """Whether the function's exact value at a fraction is cheap to work out."""
        nodes = self.function.nodes
        exponents = (node.args[1] for node in nodes if node.op is powers.POWER)
        return (
            len(nodes) < 200
            and not any(isinstance(node.op, RowSum | Binder) for node in nodes)
            and not any(deciding.is_evidently_positive(e**2 - 10**6) for e in exponents)
        )

    def near(self, end: Number, other: Number, inwards: int) -> _Signed:
        """A point, and the one sign that the sum has between it and an end."""
        room = ONE if is_infinite(other) else abs(other if is_infinite(end) else other - end)
        size = magnitude(deciding.tight(room + 1 if is_infinite(end) else room, 4))
        step = inwards * rational(2) ** int(size if is_infinite(end) else size - 1)
        if not is_infinite(end):  # a ball is much quicker than envelopes, where it serves
            with precision(_USUAL_BITS):
                sign = self.whole.sign_on(graph.enclose(end) + error(graph.enclose(step * _NEAR)))
            if sign:
                return self._point(end, step * _NEAR / 2, step), sign
        terms, whole, flip = self.terms, self.function, 1
        for _ in range(_MAX_MULTIPLICITY):
            parts = [term.signs_near(end, step) for term in terms]
            seen = None
            for attempt, reach in enumerate(reaches(14 if is_infinite(end) or not end else 11)):
                with precision(_USUAL_BITS):
                    sign = shared_sign(sign for signs in parts for sign in signs(reach))
                    # The whole of many rows is slow, and they tend to agree a little further out.
                    is_due = attempt in (5, 9) or len(self.whole.rows) < _MANY_ROWS
                    if not sign and is_due and len(self.whole.rows) >= _MANY_ROWS:
                        sign = sign_of(envelope_of(from_end(whole, end, step), reach).factor)
                    if not sign and is_due and not _is_alone(terms):
                        seen = seen or from_end(whole := written_out(whole), end, step)
                        sign = sign_within(seen, reach)
                if sign:
                    return self._point(end, step * exactly(reach) / 2, step), flip * sign
            # From an exact zero, a function takes the sign of its slope.
            if is_infinite(end) or not vanishes(whole, end):
                break
            with precision(_USUAL_BITS):
                elsewhere = sign_of(whole.balls()(graph.enclose(end + step / 3)))
            if not elsewhere and is_zero(written_out(whole).body):
                break
            whole, terms, flip = whole.partial(), [], flip * inwards
        raise Undecided(f"the sign of a function or of its slope near {brief(end)} has no proof")

    def _point(self, end: Number, distance: Number, step: Number) -> arb:
        if is_infinite(end):
            return deciding.glance(-step * step / distance).mid()
        lost = int(max(magnitude(deciding.glance(end / distance)), 0))
        # Cells are halved down to two thirds of the bits, and must get as small as this distance.
        self.bits = max(self.bits, 3 * lost // 2 + _FIRST_BITS - 8)
        return deciding.tight(end + distance, lost + 8).mid()

    def halve(self, start: arb, stop: arb, rows: TermSum | Expansion, depth: int) -> _Signed | None:
        """A point of a cell at which the sign is known."""
        if depth % 4 == 3 and magnitude(stop - start) > -64 and magnitude(start.union(stop)) < 200:
            simplest = _simplest(*(Fraction(inputs.number(exactly(x))) for x in (start, stop)))  # type: ignore[arg-type]
            point = rational(*simplest.as_integer_ratio())
            ball = graph.enclose(point)
            is_doubtful = not rows.sign_at(ball) and (self.is_short() or rows.examined(ball))
            if is_doubtful and vanishes(self.function, point):
                raise ExactZero(point)
        if magnitude(stop - start) < magnitude(stop) - 2 * self.bits // 3:
            return None
        for x in (between(start, stop), (start + (stop - start) * 0.4859).mid()):
            if start < x < stop and (sign := rows.sign_at(x)):
                return x, sign
        return None

    def signs(self) -> list[tuple[Number, Number, int]]:
        first, last = self.near(self.lower, self.upper, 1), self.near(self.upper, self.lower, -1)
        points, signs = [self.lower], [first[1]]
        cells: list[tuple[_Signed, _Signed, TermSum | Expansion, int]]
        cells = [(first, last, self.whole, 0)]
        for _ in range(_MAX_CELLS + _CELLS_A_ROW * len(self.whole.rows)):
            if not cells:
                ends = pairwise([*points, self.upper])
                return [(*pair, sign) for pair, sign in zip(ends, signs, strict=True)]
            left, right, rows, depth = cells.pop()
            (start, before), (stop, after) = left, right
            with precision(self.bits):
                rest = rows.examined(start.union(stop))
                middle = rest and self.halve(start, stop, rest, depth)
                guess = between(start, stop)
            if rest and middle:
                cells += [(middle, right, rest, depth + 1), (left, middle, rest, depth + 1)]
            elif rest:
                # Beside a double root, signs are lost at half of the bits, however many there are.
                is_tiny = magnitude(stop - start) < magnitude(stop) - self.bits // 3
                if self.bits >= (4 * _USUAL_BITS if is_tiny else _MAX_BITS):
                    break
                self.bits = max(2 * self.bits, _USUAL_BITS)
                cells.append((left, right, self.whole, depth))
            elif before != after:
                bracket = exactly(start), exactly(stop)
                root = solve(
                    self.function, ZERO, *bracket, guess=exactly(guess), decreasing=after < 0
                )
                points.append(simplified_root(root) if self.is_short() else root)
                signs.append(after)
        raise Undecided(
            f"the sign of a function or of its slope near {brief(exactly(start))} has no proof"
        )


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """The fraction of least denominator from `low` to `high`, by their continued fractions."""
    if low <= 0 <= high:
        return Fraction(0)
    if (whole := math.ceil(low)) <= high:
        return Fraction(whole)
    return whole - 1 + 1 / _simplest(1 / (high - whole + 1), 1 / (low - whole + 1))


def vanishes(function: Function, x: Number) -> bool:
    try:
        value = function(x)
    except (Undefined, Undecided, InvalidInput):
        return False
    return is_zero(value)
