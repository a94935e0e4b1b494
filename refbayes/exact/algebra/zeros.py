"""Proofs that a formula of the unknowns is zero only on a set of no mass."""

from __future__ import annotations

import math
from collections.abc import Collection
from contextlib import suppress
from fractions import Fraction
from itertools import islice
from typing import TYPE_CHECKING

from refbayes.errors import RefbayesError
from refbayes.exact.algebra.polynomial import Atom, Kind, Poly, inner_atoms, is_smooth
from refbayes.exact.algebra.unknowns import Pick
from refbayes.exact.calculus.functions.structure import replaced
from refbayes.exact.core.conditions import valid_by_construction
from refbayes.exact.core.deciding import is_evidently_positive
from refbayes.exact.core.piecewise import CHOICE, MAXIMUM, QUOTIENT

if TYPE_CHECKING:
    from refbayes.exact.algebra.algebra import Algebra

_MOST_BRANCHES = 16


def is_seldom_zero(algebra: Algebra, poly: Poly) -> bool:
    """By its range, factors, terms or branches, or as an analytic function that is not nought."""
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
    if is_analytic and is_ever_nonzero(algebra, poly, algebra.discrete):
        return True
    return _has_live_power(algebra, poly) or _is_so_in_each_branch(algebra, poly)


def _has_live_power(algebra: Algebra, poly: Poly) -> bool:
    """A sum of powers of one continuous unknown has few zeros, unless each coefficient is zero."""
    inner = (atom.scope for atom in poly.atoms() if atom.args)
    for x in poly.scope.difference(algebra.discrete, algebra.simplexes, *inner):
        if any(is_seldom_zero(algebra, c) for c in poly.in_terms_of({x}).values()):
            return True
    return False


def _is_so_in_each_branch(algebra: Algebra, poly: Poly) -> bool:
    kinked = list(islice(filter(_branches, inner_atoms(poly)), _MOST_BRANCHES))
    if not kinked or math.prod(len(_branches(x)) for x in kinked) > _MOST_BRANCHES:
        return False
    whole, kink = algebra.formula(poly), algebra.writer.atom(kinked[0])
    with suppress(RefbayesError), valid_by_construction():
        branches = map(algebra.formula, _branches(kinked[0]))
        cases = (algebra.read(replaced(whole, [(kink, branch)])) for branch in branches)
        return all(case != poly and is_seldom_zero(algebra, case) for case in cases)
    return False


def _branches(atom: Atom) -> tuple[Poly, ...]:
    """Formulas of which it always equals one."""
    if atom.content is CHOICE or type(atom.content) is Pick:
        return atom.args[1:]
    return atom.args if atom.content is MAXIMUM else ()


def _is_factor_seldom_zero(algebra: Algebra, atom: Atom) -> bool:
    if atom.kind is Kind.BASE:
        return is_seldom_zero(algebra, atom.args[0])
    if atom.kind is Kind.SEALED and (floor := atom.args[1:]) and algebra.is_nonnegative(*floor):
        return is_seldom_zero(algebra, *floor)
    if branches := _branches(atom):
        return all(is_seldom_zero(algebra, branch) for branch in branches)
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


def is_ever_nonzero(algebra: Algebra, poly: Poly, free: Collection[Atom] = ()) -> bool:
    """Whether one point shows that it is, whatever values the `free` unknowns have.

    An identity may hide a zero, as a simplex's sum does.
    """
    point = {
        x.content: Poly.number(_inside(algebra, x, Fraction(k, 2 * k + 5)))
        for k, x in enumerate(sorted(poly.scope.difference(free)), 1)
    }
    with suppress(RefbayesError):
        pinned = algebra.read(algebra.formula(poly), point) if point else poly
        if not pinned.scope:
            return any(is_evidently_positive(algebra.formula(x)) for x in (pinned, -pinned))
        low, high = algebra.ranges.of(algebra.expanded(pinned, most=1, effort=32))
        return bool(low > 0 or high < 0)
    return False


def _inside(algebra: Algebra, x: Atom, share: Fraction) -> Fraction:
    if simplex := algebra.simplexes.get(x):
        return Fraction(2 ** simplex.index(x), 2 ** len(simplex) - 1)
    lower, upper = algebra.ranges.of_atom(x)
    if lower == -math.inf:
        return share if upper == math.inf else Fraction(upper) - share
    return Fraction(lower) + share * (1 if upper == math.inf else Fraction(upper - lower))


def has_kink(poly: Poly) -> bool:
    return any(_branches(atom) or atom.content is QUOTIENT for atom in inner_atoms(poly))
