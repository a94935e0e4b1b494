"""The signs of a smooth function on a range.

Envelopes settle the sign near the ends, and the rest is halved until each cell has one sign or is
monotone.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise

from flint import arb

from refbayes.errors import InvalidInput, Undecided, Undefined
from refbayes.exact import deciding, graph, inputs, powers
from refbayes.exact.arithmetic import exactly
from refbayes.exact.balls import magnitude, precision
from refbayes.exact.formatting import brief
from refbayes.exact.function import Function
from refbayes.exact.identities import simplified
from refbayes.exact.near_ends import from_end, reaches, sign_of, sign_within
from refbayes.exact.number import (
    ONE,
    ZERO,
    Number,
    Rational,
    is_infinite,
    rational,
)
from refbayes.exact.root_search import _between
from refbayes.exact.roots import simplified_root, solve

_MAX_CELLS = 5_000
_MAX_BITS = 6_144
_MAX_MULTIPLICITY = 8


def _shared(signs: Iterator[int]) -> int:
    first = next(signs, 0)
    return first if first and all(sign == first for sign in signs) else 0


class Term:
    """factor(x) * exp(log(x)). The second part, its size, takes the powers and exponentials."""

    def __init__(self, like: Function, factor: Number, logarithm: Number) -> None:
        self.factor, self.log = (Function(like.parameters, x) for x in (factor, logarithm))

    def derivative(self) -> Term:
        factor = self.factor.partial().body + self.factor.body * self.log.partial().body
        return Term(self.factor, factor, self.log.body)


class ExactZero(Exception):
    """The search has met a rational zero that may be multiple, and must start again from it."""


class SignSearch:
    """The signs of a sum of terms between two ends."""

    def __init__(self, terms: list[Term], whole: Function, lower: Number, upper: Number) -> None:
        self.terms, self.lower, self.upper, self.bits = terms, lower, upper, 192
        self.function = terms[0].factor if len(terms) == 1 else whole

    def is_short(self) -> bool:
        """Whether the function's exact value at a fraction is cheap to work out."""
        exponents = (node.args[1] for node in self.function.nodes if node.op is powers.POWER)
        return len(self.function.nodes) < 200 and not any(
            deciding.is_evidently_positive(exponent**2 - 10**6) for exponent in exponents
        )

    def near(self, end: Number, other: Number, inwards: int) -> tuple[arb, int]:
        """A point, and the one sign that the sum has between it and an end."""
        room = ONE if is_infinite(other) else abs(other if is_infinite(end) else other - end)
        size = magnitude(deciding.tight(room + 1 if is_infinite(end) else room, 4))
        step = inwards * rational(2) ** int(size if is_infinite(end) else size - 1)
        functions, flip = [term.factor for term in self.terms], 1
        whole = self.function
        for _ in range(_MAX_MULTIPLICITY):
            factors = [from_end(function, end, step) for function in functions]
            seen = from_end(whole, end, step) if len(factors) != 1 else None
            for reach in reaches(14 if is_infinite(end) or not end else 11):
                with precision(self.bits):
                    sign = _shared(sign_within(factor, reach) for factor in factors)
                    sign = sign or (sign_within(seen, reach) if seen else 0)
                if sign:
                    return self._point(end, step * exactly(reach) / 2, step), flip * sign
            # From an exact zero, a function takes the sign of its slope.
            if is_infinite(end) or not _vanishes(whole, end):
                break
            whole, functions, flip = whole.partial(), [], flip * inwards
        raise Undecided(f"the sign of a function or of its slope near {brief(end)} has no proof")

    def _point(self, end: Number, distance: Number, step: Number) -> arb:
        if is_infinite(end):
            return deciding.glance(-step * step / distance).mid()
        lost = magnitude(deciding.glance(end / distance))
        self.bits = max(self.bits, int(max(lost, 0)) + 128)
        return deciding.tight(end + distance, int(max(lost, 0)) + 8).mid()

    def scales(self, x: arb) -> tuple[list[arb], int]:
        """Each term's log size less the largest, and which that is."""
        if len(self.terms) == 1:
            return [arb(0)], 0
        logs = [term.log.balls()(x) for term in self.terms]
        top = max(range(len(logs)), key=lambda index: logs[index].mid())
        return [arb(0) if i == top else log - logs[top] for i, log in enumerate(logs)], top

    def value(self, x: arb, scales: list[arb]) -> arb:
        pairs = zip(self.terms, scales, strict=True)
        return sum((term.factor.balls()(x) * scale.exp() for term, scale in pairs), arb(0))

    def sign_at(self, x: arb) -> int:
        return sign_of(self.value(x, self.scales(x)[0]))

    def is_settled(self, start: arb, stop: arb) -> bool:
        """Whether the sum over its largest term is proved monotone, or never zero, on a cell."""
        span = start.union(stop)
        centre, offset = span.mid(), arb(0, span.rad())
        factors = [term.factor.balls()(span) for term in self.terms]
        rates = [term.log.partial().balls()(span) for term in self.terms]
        # A finite rate also shows that no size reaches zero or a pole.
        if not all(rate.is_finite() for rate in rates):
            return False
        if _shared(map(sign_of, factors)):
            return True
        scales, top = self.scales(centre)
        value = slope = arb(0)
        for index, term in enumerate(self.terms):
            rate = arb(0) if index == top else rates[index] - rates[top]
            size = (scales[index] + rate * offset).exp()
            value += factors[index] * size
            slope += (term.factor.partial().balls()(span) + factors[index] * rate) * size
        if not value.is_finite():
            return False
        return bool(
            sign_of(value) or sign_of(slope) or sign_of(self.value(centre, scales) + slope * offset)
        )

    def halve(self, start: arb, stop: arb, depth: int) -> tuple[arb, int]:
        """A point of a cell at which the sign is known."""
        if depth % 4 == 3 and magnitude(stop - start) > -64 and magnitude(start.union(stop)) < 200:
            simplest = _simplest(*(Fraction(inputs.number(exactly(x))) for x in (start, stop)))  # type: ignore[arg-type]
            point = rational(*simplest.as_integer_ratio())
            if not self.sign_at(graph.enclose(point)) and _vanishes(self.function, point):
                raise ExactZero(point)
        while self.bits <= _MAX_BITS:
            with precision(self.bits):
                middle = _between(start, stop)
                for x in (middle, (start + (stop - start) * 0.4859).mid()):
                    if start < x < stop and (sign := self.sign_at(x)):
                        return x, sign
            self.bits *= 2
        raise self.refusal(start)

    def refusal(self, x: arb) -> Undecided:
        return Undecided(
            f"the sign of a function or of its slope near {brief(exactly(x))} has no proof"
        )

    def signs(self) -> list[tuple[Number, Number, int]]:
        first, last = self.near(self.lower, self.upper, 1), self.near(self.upper, self.lower, -1)
        points, signs = [self.lower], [first[1]]
        cells = [(first, last, 0)]
        for _ in range(_MAX_CELLS):
            if not cells:
                return [
                    (*ends, s)
                    for ends, s in zip(pairwise([*points, self.upper]), signs, strict=True)
                ]
            left, right, depth = cells.pop()
            (start, before), (stop, after) = left, right
            with precision(self.bits):
                if not self.is_settled(start, stop):
                    if magnitude(stop - start) < magnitude(stop) - 2 * self.bits // 3 - 16:
                        break
                    middle = self.halve(start, stop, depth)
                    cells += [(middle, right, depth + 1), (left, middle, depth + 1)]
                    continue
                guess = exactly(_between(start, stop))
            if before != after:
                ends = exactly(start), exactly(stop)
                root = solve(self.function, ZERO, *ends, guess=guess, decreasing=after < 0)
                points.append(simplified_root(root) if self.is_short() else root)
                signs.append(after)
        raise self.refusal(start)


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """The fraction of least denominator from `low` to `high`, by their continued fractions."""
    if low <= 0 <= high:
        return Fraction(0)
    if (whole := math.ceil(low)) <= high:
        return Fraction(whole)
    return whole - 1 + 1 / _simplest(1 / (high - whole + 1), 1 / (low - whole + 1))


def _vanishes(function: Function, x: Number) -> bool:
    try:
        value = function(x)
    except (Undefined, Undecided, InvalidInput):
        return False
    if is_infinite(value) or sign_of(deciding.glance(value)):
        return False
    return isinstance(value := simplified(value), Rational) and not value
