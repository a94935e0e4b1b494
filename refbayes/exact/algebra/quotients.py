"""Sums of fractions over one denominator, in lowest terms: what cancels then cancels exactly."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from flint import fmpq_mpoly_ctx

from refbayes.errors import InvalidInput, Undefined
from refbayes.exact.algebra.algebra import Algebra
from refbayes.exact.algebra.polynomial import (
    NOUGHT,
    UNIT,
    Atom,
    Exponent,
    Kind,
    Monomial,
    Poly,
    raised,
)
from refbayes.exact.core.number import Rational

# Past these, a formula is better left as a sum: high powers overflow, and loosen every bound.
_MOST_DENOMINATORS, _MOST_DENOMINATOR_TERMS, _MOST_TERMS = 5, 100, 400
_MOST_IN_SEVERAL = 120  # terms, with several variables
_MOST_CONSTANTS = 8
_MOST_DEGREE = 500


class Ring:
    """FLINT's polynomials, in the roots of the atoms of some of ours. No exponent is negative."""

    def __init__(self, polys: Sequence[Poly]) -> None:
        steps: dict[Atom, Fraction] = {}
        for atom, k in {pair for poly in polys for monomial in poly.terms for pair in monomial}:
            step = steps.get(atom, k)
            top, bottom = (
                math.gcd(step.numerator, k.numerator),
                math.lcm(step.denominator, k.denominator),
            )
            steps[atom] = Fraction(top, bottom) if bottom > 1 else top  # type: ignore[assignment]
        self.steps = sorted(steps.items())
        self.context = fmpq_mpoly_ctx.get(("x", len(steps)), "lex")

    def lifted(self, poly: Poly) -> Any:
        def exponents(powers: dict[Atom, Exponent]) -> tuple[int, ...]:
            return tuple(powers.get(atom, 0) // step for atom, step in self.steps)

        return self.context.from_dict({exponents(dict(m)): c for m, c in poly.terms.items()})

    def lowered(self, lifted: Any) -> Poly:
        def monomial(exponents: Sequence[Any]) -> Monomial:
            pairs = zip(self.steps, exponents, strict=True)
            return tuple((atom, step * int(k)) for (atom, step), k in pairs if k)

        return Poly({monomial(exponents): c for exponents, c in lifted.terms()})


def _least(poly: Poly) -> Monomial:
    """The lowest power of each atom."""
    rows = [dict(monomial) for monomial in poly.terms]
    pairs = ((atom, min(row.get(atom, 0) for row in rows)) for atom in sorted(set(poly.atoms())))
    return tuple(pair for pair in pairs if pair[1])


def _as_term(algebra: Algebra, poly: Poly) -> Poly:
    if len(poly) < 2:
        return poly
    shared = _least(poly)
    rest = poly * Poly.of(raised(shared, -1))
    scale = rest.terms[min(rest.terms)]
    scale = -scale if algebra.ranges.of(rest * (1 / scale))[1] <= 0 else scale
    return Poly({shared: scale}) * algebra.term(Kind.BASE, rest * (1 / scale))


def _shortened(algebra: Algebra, poly: Poly) -> Poly:
    """With each long sum of constants as one."""
    if len(poly) <= _MOST_CONSTANTS or all(atom.scope for atom in poly.atoms()):
        return poly
    groups = poly.collected(lambda atom: atom.scope)
    return Poly.sum(
        Poly.of(monomial) * (as_constant(algebra, c) if len(c) > _MOST_CONSTANTS else c)
        for monomial, c in groups.items()
    )


def as_constant(algebra: Algebra, poly: Poly) -> Poly:
    """One with no variables, as a single term."""
    if poly.rational is not None:
        return poly
    if type(value := algebra.formula(poly)) is Rational:
        return Poly.number(value)
    return algebra.term(Kind.CONSTANT, content=value)


def cancelled(algebra: Algebra, poly: Poly) -> Poly:
    """It as a single term: a fraction in lowest terms, or if that is long a sealed sum."""
    if len(poly) < 2:
        return poly
    if any(atom.kind is Kind.SEALED for atom in poly.atoms()):
        common = set.intersection(*map(set, poly.terms))
        shared = tuple(sorted(pair for pair in common if pair[0].kind is Kind.VARIABLE))
        return Poly.of(shared) * algebra.term(Kind.SEALED, poly * Poly.of(raised(shared, -1)))
    if not any(atom.kind is Kind.BASE and atom.scope for atom in poly.atoms()):
        poly = _shortened(algebra, poly)
    fractional = {a for monomial in poly.terms for a, k in monomial if k.denominator > 1}
    bases = {a for a in poly.atoms() if a.kind is Kind.BASE and a not in fractional}
    if not bases:
        return _as_term(algebra, poly)
    shared = _least(poly)
    below = {atom: -k for atom, k in shared if atom in bases and k < 0}
    inner = [atom.args[0] for atom in bases]
    is_short = (
        len(below) <= _MOST_DENOMINATORS
        and sum(k * len(atom.args[0]) for atom, k in below.items()) <= _MOST_DENOMINATOR_TERMS
        and all(k > 0 and a.kind is not Kind.SEALED for p in inner for m in p.terms for a, k in m)
        and sum(map(len, inner)) <= 8 * _MOST_TERMS
    )
    top = _numerator(poly * Poly.of(raised(shared, -1)), bases, below) if is_short else None
    if top and (
        len(poly.scope) < 2 or len(top[0].collected(lambda a: a.scope)) <= _MOST_IN_SEVERAL
    ):
        numerator, divisors = top
        is_constant = len(numerator.collected(lambda atom: atom.scope)) == 1
        numerator = _as_term(algebra, _shortened(algebra, numerator) if is_constant else numerator)
        return numerator * Poly.of(shared) * Poly.of(divisors)
    return algebra.term(Kind.SEALED, _shortened(algebra, algebra.expanded(poly, most=1)))


def _numerator(
    poly: Poly, bases: set[Atom], below: dict[Atom, Exponent]
) -> tuple[Poly, Monomial] | None:
    """It multiplied out, and the powers of the denominators that were then divided out of it."""
    groups = poly.collected(bases.__contains__)
    ring = Ring([*groups.values(), *(atom.args[0] for atom in bases)])
    lifted = {atom: ring.lifted(atom.args[0]) for atom in bases}
    top = ring.context.constant(0)
    for monomial, rest in groups.items():
        term = ring.lifted(rest)
        for atom, k in monomial:
            for _ in range(int(k)):
                if len(term := term * lifted[atom]) > 50 * _MOST_TERMS:
                    return None
        top += term
    divisors = []
    for atom, most in below.items():
        count = 0
        while count < most and top and not (division := divmod(top, lifted[atom]))[1]:
            top, count = division[0], count + 1
        divisors += [(atom, count)] * bool(count)
    return (ring.lowered(top), tuple(divisors)) if len(top) <= _MOST_TERMS else None


def factored(algebra: Algebra, term: Poly) -> Poly:
    """A result of `cancelled`, with its numerator in irreducible factors."""
    for monomial in list(term.terms):
        for atom, k in monomial:
            if atom.kind is not Kind.BASE or k != 1:
                continue
            if any(power < 0 for m in atom.args[0].terms for _, power in m):
                continue
            ring = Ring(atom.args)
            lifted = ring.lifted(atom.args[0])
            if 1 < lifted.total_degree() <= _MOST_DEGREE:
                scale, factors = lifted.factor()
                term *= Poly({((atom, -1),): scale})
                for factor, power in factors:
                    term *= algebra.power(_as_term(algebra, ring.lowered(factor)), int(power))
    return term


def poles_apart(algebra: Algebra, poly: Poly) -> Poly:
    """A sum of fractions multiplied out, with each pole of constant strength as a term."""
    parts = []
    for below, top in algebra.expanded(poly, most=1).collected(_is_sum).items():
        if below and all(k.denominator == 1 and k < 0 for _, k in below):
            bottom = algebra.expanded(Poly.of(raised(below, -1)), most=8)
            while pole := _pole(top, bottom):
                parts.append(pole)
                top -= pole * bottom
        parts.append(top * Poly.of(below))
    return Poly.sum(parts)


def _is_sum(atom: Atom) -> bool:
    return atom.kind is Kind.BASE and bool(atom.scope)


def _pole(top: Poly, bottom: Poly) -> Poly | None:
    """The leading term of top / bottom where some variable is zero or infinite, if it is c x**k."""
    if any(atom.kind is not Kind.VARIABLE or k < 0 for m in bottom.terms for atom, k in m):
        return None
    variables = sorted({x for x in top.atoms() if x.kind is Kind.VARIABLE})
    for way, x in itertools.product((-1, 1), variables):
        (high, lead), (low, below) = (_leading(poly, x, way) for poly in (top, bottom))
        if (high - low) * way > 0:
            monomial, c = min(below.terms.items())
            strength = lead.collected(lambda atom: atom.scope).get(monomial, NOUGHT) * (1 / c)
            if lead == strength * below:
                return strength * Poly.of(((x, high - low),))
    return None


def _leading(poly: Poly, x: Atom, way: int) -> tuple[Exponent, Poly]:
    """The highest or the lowest power of x, and its coefficient."""
    powers = {m[0][1] if m else 0: c for m, c in poly.collected(lambda atom: atom is x).items()}
    return max(powers.items(), key=lambda pair: pair[0] * way)


def about_one(algebra: Algebra, term: Poly) -> Poly:
    """A fraction in several variables as its value where all are 1, plus the change from there.

    Its bounds are then as wide as that change, and not as its whole size.
    """
    bases = [atom.args[0] for atom in term.atoms() if atom.kind is Kind.BASE]
    is_plain = all(atom.kind is Kind.VARIABLE for base in bases for atom in base.atoms())
    if len(term) != 1 or len(term.scope) < 2 or not (bases and is_plain):
        return term
    try:
        value = algebra.read(algebra.formula(term), {x.content: UNIT for x in term.scope}).rational
    except (InvalidInput, Undefined):
        return term
    return term if not value else Poly.number(value) + cancelled(algebra, term - Poly.number(value))
