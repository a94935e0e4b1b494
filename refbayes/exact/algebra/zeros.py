"""Proofs that a formula of the unknowns is zero only on a set of no mass."""

from __future__ import annotations

import math
from contextlib import suppress
from fractions import Fraction
from typing import TYPE_CHECKING

from refbayes.errors import RefbayesError
from refbayes.exact.algebra.polynomial import Atom, Kind, Poly, inner_atoms, is_smooth
from refbayes.exact.core.deciding import is_evidently_positive

if TYPE_CHECKING:
    from refbayes.exact.algebra.algebra import Algebra


def is_seldom_zero(algebra: Algebra, poly: Poly) -> bool:
    """By its range, its factors or its terms, or as an analytic function that is not nought."""
    low, high = algebra.ranges.of(poly)
    if low > 0 or high < 0:
        return True
    if len(poly) == 1 and all(_is_factor_seldom_zero(algebra, atom) for atom in poly.atoms()):
        return True
    terms = [Poly({monomial: c}) for monomial, c in poly.terms.items()]
    ends = list(map(algebra.ranges.of, terms))
    if terms[1:] and (all(a >= 0 for a, _ in ends) or all(b <= 0 for _, b in ends)):
        return any(is_seldom_zero(algebra, term) for term in terms)
    is_analytic = is_smooth(poly) and not _has_kinked_root(algebra, poly)
    return (
        is_analytic and algebra.discrete.isdisjoint(poly.scope) and is_ever_nonzero(algebra, poly)
    )


def _is_factor_seldom_zero(algebra: Algebra, atom: Atom) -> bool:
    if atom.kind is Kind.BASE:
        return is_seldom_zero(algebra, atom.args[0])
    low, high = algebra.ranges.of_atom(atom)
    is_continuous = atom.kind is Kind.VARIABLE and atom not in algebra.discrete
    return is_continuous or atom.kind is Kind.EXP or low > 0 or high < 0


def _has_kinked_root(algebra: Algebra, poly: Poly) -> bool:
    """The root of x² - 2x + 1 is x - 1 on one side only."""
    parts = [poly, *(arg for atom in inner_atoms(poly) for arg in atom.args)]
    bases = (
        atom.args[0]
        for part in parts
        for monomial in part.terms
        for atom, power in monomial
        if atom.kind is Kind.BASE and atom.scope and power.denominator > 1
    )
    return not all(_is_positive_inside(algebra, base) for base in bases)


def _is_positive_inside(algebra: Algebra, poly: Poly) -> bool:
    ranges = algebra.ranges
    return ranges.of(poly)[0] > 0 or (
        all(c > 0 for c in poly.terms.values())
        and all(
            atom.kind in (Kind.VARIABLE, Kind.EXP) and ranges.of_atom(atom)[0] >= 0
            for atom in poly.atoms()
        )
    )


def is_ever_nonzero(algebra: Algebra, poly: Poly) -> bool:
    """Whether one point shows that it is. An identity may hide a zero, as a simplex's sum does."""
    point = {
        x.content: Poly.number(_inside(algebra, x, Fraction(k, 2 * k + 5)))
        for k, x in enumerate(sorted(poly.scope), 1)
    }
    with suppress(RefbayesError):
        value = algebra.formula(algebra.read(algebra.formula(poly), point))
        return is_evidently_positive(value) or is_evidently_positive(-value)
    return False


def _inside(algebra: Algebra, x: Atom, share: Fraction) -> Fraction:
    if simplex := algebra.simplexes.get(x):
        return Fraction(2 ** simplex.index(x), 2 ** len(simplex) - 1)
    lower, upper = algebra.ranges.of_atom(x)
    if lower == -math.inf:
        return share if upper == math.inf else Fraction(upper) - share
    return Fraction(lower) + share * (1 if upper == math.inf else Fraction(upper - lower))
