"""Bounds on a polynomial over the ranges of its variables. They serve to prove signs."""

from __future__ import annotations

import itertools
import math
from fractions import Fraction
from typing import Any, TypeAlias

from refbayes.exact.algebra.polynomial import Atom, Exponent, Kind, Poly, as_exponent
from refbayes.exact.algebra.unknowns import Pick
from refbayes.exact.core import deciding, piecewise
from refbayes.exact.core.number import Number, Rational, Real
from refbayes.exact.special import tails

# The ends are exact, or infinite.
Range: TypeAlias = tuple[Any, Any]

_ALL: Range = (-math.inf, math.inf)
_MOST_POWER, _MOST_SIDES = 8, 5


def around(x: Number) -> Range:
    if isinstance(x, Rational):
        return (end := Fraction(x.numerator, x.denominator)), end
    if not isinstance(x, Real):
        return x, x
    ball = deciding.glance(x)
    low, high = (
        math.nextafter(float(ball.lower()), -math.inf),
        math.nextafter(float(ball.upper()), math.inf),
    )
    if not math.isfinite(low + high):
        return _ALL
    return max(Fraction(low), 0 if ball > 0 else _ALL[0]), Fraction(high)


def _times(x: Range, y: Range) -> Range:
    corners = [0 if not (a and b) else _infinite(a, b) or a * b for a in x for b in y]
    return min(corners), max(corners)


def _infinite(a: Any, b: Any) -> float:
    """Apart, since a long fraction would overflow on its way to a float."""
    if type(a) is not float and type(b) is not float:
        return 0
    return math.inf if (a > 0) == (b > 0) else -math.inf


def _plus(a: Any, b: Any) -> Any:
    return a if type(a) is float else b if type(b) is float else a + b


def _power(x: Range, exponent: Exponent) -> Range:
    low, high = x
    if exponent.denominator > 1:
        low = max(low, 0)
    elif exponent % 2 == 0:
        low, high = max(low, -high, 0), max(-low, high)
    if exponent == 1 or low < 0:
        return x if exponent == 1 else _ALL
    if exponent < 0:
        low, high = (
            0 if type(end) is float else 1 / Fraction(end) if end else math.inf
            for end in (high, low)
        )
    size = max(exponent, -exponent)
    if size.denominator == 1 and size <= _MOST_POWER:
        return low ** int(size), high ** int(size)
    return int(low >= 1), 1 if high <= 1 else math.inf


class Ranges:
    def __init__(self) -> None:
        self.variables: dict[Atom, Range] = {}
        self._known: dict[Atom, Range] = {}

    def narrow(self, variable: Atom, lower: Number, upper: Number) -> None:
        self.variables[variable] = around(lower)[0], around(upper)[1]
        self._known = {}

    def of(self, poly: Poly) -> Range:
        low: Any = 0
        high: Any = 0
        for monomial, c in poly.terms.items():
            term = as_exponent(c), as_exponent(c)
            for atom, exponent in monomial:
                term = _times(term, _power(self.of_atom(atom), exponent))
            low, high = _plus(low, term[0]), _plus(high, term[1])
        return low, high

    def least_at_corners(self, poly: Poly) -> Any:
        """A lower bound. It is affine in each power of an atom, so is least at ends of those."""
        pairs = list({pair for monomial in poly.terms for pair in monomial})
        if len(pairs) > _MOST_SIDES:
            return -math.inf
        sides = [_power(self.of_atom(atom), exponent) for atom, exponent in pairs]
        if any(type(end) is float for side in sides for end in side):
            return -math.inf
        terms = [(as_exponent(c), list(map(pairs.index, m))) for m, c in poly.terms.items()]
        return min(
            sum(c * math.prod(corner[k] for k in places) for c, places in terms)
            for corner in itertools.product(*sides)
        )

    def of_atom(self, root: Atom) -> Range:
        known, stack = self._known, [root]
        while root not in known:
            inner = (atom for arg in stack[-1].args for atom in arg.atoms())
            if waiting := [atom for atom in inner if atom not in known]:
                stack += waiting
            elif (atom := stack.pop()) not in known:
                known[atom] = self._from_arguments(atom, [self.of(arg) for arg in atom.args])
        return known[root]

    def _from_arguments(self, atom: Atom, args: list[Range]) -> Range:
        if atom.kind is Kind.VARIABLE:
            return self.variables.get(atom, _ALL)
        if atom.kind is Kind.CONSTANT:
            return around(atom.content)
        if atom.kind in (Kind.BASE, Kind.SEALED):
            return max(low for low, _ in args), args[0][1]
        if atom.kind is Kind.EXP:
            return int(args[0][0] >= 0), 1 if args[0][1] <= 0 else math.inf
        if atom.kind is Kind.LOG:
            return 0 if args[0][0] >= 1 else -math.inf, 0 if args[0][1] <= 1 else math.inf
        op = atom.content
        if op is piecewise.MAXIMUM:
            return max(low for low, _ in args), max(high for _, high in args)
        if op is piecewise.CHOICE or isinstance(op, Pick):
            return min(low for low, _ in args[1:]), max(high for _, high in args[1:])
        if isinstance(op, tails.Tail):
            return 0, 2 if op is tails.ERFC else 1
        return (0, math.inf) if op is not None and op.is_positive else _ALL
