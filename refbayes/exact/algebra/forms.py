"""Sparse quadratic forms, whose coefficients are fractions in other variables: the scales.

A form is a sum of small symmetric matrices M, each of which stands for z' M z, where z is some of
its variables and 1. To remove x, the matrices that hold it are added, and replaced by their Schur
complement. So what cancels within one group cancels exactly.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from fractions import Fraction
from itertools import combinations_with_replacement
from typing import TypeAlias

from refbayes.exact.algebra.algebra import Algebra
from refbayes.exact.algebra.polynomial import NOUGHT, Atom, Kind, Poly
from refbayes.exact.algebra.quotients import as_constant, cancelled, factored

_WIDE = 8  # in a wider row, too little cancels among irrational numbers to be worth seeking
CONSTANT = Atom(0)  # the place of 1: atoms are numbered from 1
CORNER = CONSTANT, CONSTANT
Matrix: TypeAlias = dict[tuple[Atom, Atom], Poly]  # the entries with i <= j


def matrix_of(quadratic: Poly, variables: Collection[Atom]) -> Matrix:
    """That of -2 times a polynomial, as in a normal's log density."""
    matrix = {}
    for monomial, c in quadratic.collected(variables.__contains__).items():
        i, j = [*CORNER, *(x for x, power in monomial for _ in range(int(power)))][-2:]
        matrix[i, j] = c * (-2 if i == j else -1)
    return matrix


def added(matrices: Iterable[Matrix]) -> Matrix:
    entries = defaultdict(list)
    for matrix in matrices:
        for place, entry in matrix.items():
            entries[place].append(entry)
    return {place: Poly.sum(terms) for place, terms in entries.items()}


class Form:
    def __init__(self, algebra: Algebra, matrices: Iterable[Matrix]) -> None:
        self.algebra = algebra
        self._holding: dict[Atom, dict[int, Matrix]] = defaultdict(dict)
        for matrix in matrices:
            self.add(matrix)

    def add(self, matrix: Matrix) -> None:
        for x in _variables(matrix):
            self._holding[x][id(matrix)] = matrix

    def take(self, variables: Iterable[Atom]) -> list[Matrix]:
        """Remove the matrices that hold any of these."""
        taken = {k: matrix for x in variables for k, matrix in self._holding.pop(x, {}).items()}
        for k, matrix in taken.items():
            for x in _variables(matrix):
                self._holding[x].pop(k, None)
        return list(taken.values())

    def tied_to(self, x: Atom, most: float = float("inf")) -> list[Atom]:
        """The variables that some chain of matrices joins to x, or over `most` of them."""
        found, seen = [x], {x}
        for y in found:
            if len(found) > most:
                break
            found += sorted((near := self.neighbours(y)) - seen)
            seen |= near
        return found

    def neighbours(self, x: Atom) -> set[Atom]:
        return {y for matrix in self._holding[x].values() for y in _variables(matrix)}

    def diagonal(self, x: Atom) -> Poly:
        return Poly.sum(matrix.get((x, x), NOUGHT) for matrix in self._holding[x].values())

    def front(self, x: Atom) -> tuple[Poly, dict[Atom, Poly], Matrix]:
        """Of the sum of the matrices that hold x, which leave: its pivot, its row, and the rest."""
        front = {place: cancelled(self.algebra, c) for place, c in added(self.take([x])).items()}
        pivot = front.pop((x, x), NOUGHT)
        row = {i if j is x else j: front.pop((i, j)) for i, j in list(front) if x in (i, j)}
        return pivot, {i: entry for i, entry in row.items() if entry}, front

    def complete(self, pivot: Poly, row: dict[Atom, Poly], rest: Matrix) -> Poly | None:
        """Put back a front's Schur complement. If that holds no variable, return it instead."""
        inverse = self.algebra.power(pivot, -1) if row else NOUGHT

        def tidied(entry: Poly) -> Poly:
            is_number = len(row) > _WIDE and not entry.scope
            return (as_constant if is_number else cancelled)(self.algebra, entry)

        slopes = {i: tidied(-entry * inverse) for i, entry in row.items()}
        for i, j in combinations_with_replacement(sorted(row), 2):
            rest[i, j] = tidied(rest.get((i, j), NOUGHT) + slopes[i] * row[j])
        self.add(rest)
        return None if _variables(rest) else rest.get(CORNER, NOUGHT)


def _variables(matrix: Matrix) -> set[Atom]:
    return {x for place in matrix for x in place if x}


def with_squares(algebra: Algebra, poly: Poly, locations: Collection[Atom]) -> Poly:
    """Each numerator that is quadratic in some locations, as squares with weights of one sign."""

    def completed(atom: Atom) -> Poly | None:
        terms = atom.args[0].in_terms_of(locations)
        own = sorted(atom.scope.intersection(locations))
        if atom.scope <= {*own} or not all(
            sum(k for _, k in m) <= 2 and all(x in own and k in (1, 2) for x, k in m) for m in terms
        ):
            return None
        form, parts = Form(algebra, [matrix_of(atom.args[0] * Fraction(-1, 2), own)]), list[Poly]()
        for x in own:
            pivot, row, rest = form.front(x)
            if not pivot or algebra.ranges.of(pivot) == (-math.inf, math.inf):
                return None
            pivot = factored(algebra, pivot)
            pull = Poly.sum(c * Poly.of(((y, 1),) if y else ()) for y, c in row.items())
            line = Poly.of(((x, 1),)) + pull * algebra.power(pivot, -1)
            parts += pivot * algebra.power(line, 2), form.complete(pivot, row, rest) or NOUGHT
        return Poly.sum(parts)

    changes = []
    for monomial, c in poly.terms.items():
        for atom, k in monomial:
            is_held = atom.kind is Kind.BASE and k == 1 and not atom.scope.isdisjoint(locations)
            if is_held and (squares := completed(atom)):
                changes.append(Poly({monomial: c}) * (squares * Poly.of(((atom, -1),)) - 1))
                break
    return Poly.sum([poly, *changes])
