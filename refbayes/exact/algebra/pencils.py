"""A sum of squares with a few weights that vary, minimised exactly as polynomials in them.

Each result is a ratio of minors, whose terms cannot cancel however far apart the weights are.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

from flint import fmpq, fmpq_mat, fmpz_mpoly_ctx

from refbayes.exact.algebra.algebra import Algebra
from refbayes.exact.algebra.floors import Floors
from refbayes.exact.algebra.forms import CONSTANT, added
from refbayes.exact.algebra.minors import Line, Minors, Place, Singular, place
from refbayes.exact.algebra.polynomial import NOUGHT, UNIT, Atom, Kind, Monomial, Poly, raised
from refbayes.exact.algebra.quotients import cancelled
from refbayes.exact.calculus.lattice.ratios.primitives import (
    Best,
    Determinant,
    Least,
    Polynomial,
    Ratio,
    Written,
)
from refbayes.exact.core.work import WORK

_MOST_UNKNOWNS, _MOST_TERMS, _MOST_WORK = 590, 2_500, 2e10
_MOST_GROUPS = 250  # formulas serve more, if they share only a few unknowns
# A determinant whose factors all have so few terms is better left to the formulas.
_SHORT, _MOST_FACTORED, _FEW_SHARED = 4, 150, 16

Groups = Mapping[Monomial, Mapping[Place, Any]]  # the matrix of each weight
Multiples = Mapping[Atom, Poly]  # a combination of unknowns


class Pencil:
    """The form Σ w_g Q_g, in unknowns times their `scales`. They have the density ∝ exp(-form / 2).

    With `has_parent`, the last of `order` is not one of them: their law is that given its value.
    """

    def __init__(
        self,
        algebra: Algebra,
        groups: Groups,
        ranks: Sequence[int],
        scales: Mapping[Atom, Monomial],
        order: Sequence[Atom],
        has_parent: bool,
    ) -> None:
        self.algebra, self._scales, self._size = algebra, scales, len(order)
        self.unknowns = order[: len(order) - has_parent]
        self._parent: Line = ((order[-1], 1),) if has_parent else ()
        entries = [pair for matrix in groups.values() for pair in matrix.items()]
        # The form is scaled to be whole, and its constant apart, since data have more digits.
        factor = math.lcm(*(int(c.q) for at, c in entries if all(at)))
        self._unit = math.lcm(*(int((c * factor).q) for _, c in entries))
        matrices = [
            {at: int((c * factor * self._unit ** at.count(CONSTANT)).p) for at, c in m.items()}
            for m in groups.values()
        ]
        self._minors = Minors(matrices, ranks, order)
        common = _common(groups)
        self._weights = [Poly.of(w) * Poly.of(raised(common, -1)) for w in groups]
        self._factor, self._share = Poly.of(common), Fraction(1, factor)
        self.determinant = self._minors.polynomial(self._minors.determinant, self._size)
        self._terms: dict[Ratio, Poly] = {}
        self._pivots: dict[tuple[Line, Line], Least] = {}
        self._bests: dict[Line, Poly] = {}

    @property
    def scope(self) -> frozenset[Atom]:
        """The unknowns on which the covariances depend."""
        parts = [*self._weights, self._factor, *map(Poly.of, self._scales.values())]
        return frozenset().union(*(part.scope for part in parts))

    @property
    def is_deep(self) -> bool:
        """Whether many pivots are long, as they are not where groups share a few unknowns."""
        return sum(front.size > _SHORT for *_, front in self._minors.rows.values()) > _FEW_SHARED

    def _of(self, ratio: Least | Best) -> Poly:
        algebra, weights = self.algebra, self._weights
        if len(Poly.sum(weights).scope) + len(self._parent) > 1:
            return algebra.term(Kind.CALL, *weights, content=ratio)
        if ratio not in self._terms:
            top, bottom = (cancelled(algebra, self._written(x)) for x in (ratio.top, ratio.bottom))
            plain = top * algebra.power(bottom, -1)
            self._terms[ratio] = algebra.term(Kind.CALL, plain, *weights, content=Written(ratio))
        return self._terms[ratio]

    def _written(self, polynomial: Polynomial) -> Poly:
        return Poly.sum(
            self.algebra.product([Poly.number(c), *map(self.algebra.power, self._weights, powers)])
            for powers, c in polynomial.items()
        )

    def _scale(self, x: Atom, power: int) -> Poly:
        return Poly.of(raised(self._scales.get(x, ()), power))

    def _value(self, x: Atom) -> Poly:
        return Poly.of(((x, 1),)) * self._scale(x, 1) if x else UNIT

    def _pivot(self, line: Line, held: Line = ()) -> Least:
        """The reciprocal of a line's variance, if another is held fixed."""
        if (line, held) not in self._pivots:
            minors, size = self._minors, self._size - len(held)
            top, bottom = minors.determinant, minors.between(line, line)
            if held:
                top, both = minors.between(held, held), minors.between(line, held)
                bottom = (bottom * top - both**2) / minors.determinant
            parts = minors.polynomial(top, size), minors.polynomial(bottom, size - 1)
            self._pivots[line, held] = Least(*parts, self._share, self._size + 1)
        return self._pivots[line, held]

    def log_determinant(self) -> Poly:
        log, count, one = self.algebra.log, len(self.unknowns), {(0,) * len(self._weights): 1}
        whole = Determinant(self._own_determinant, one, self._share**count, self._size + 1)
        logs = [log(self._scale(x, 2)) + log(self._factor) for x in self.unknowns]
        return Poly.sum([log(self._of(whole)), *logs])

    @cached_property
    def _own_determinant(self) -> Polynomial:
        minors, parent = self._minors, self._parent
        if not parent:
            return self.determinant
        return minors.polynomial(minors.between(parent, parent), self._size - 1)

    @cached_property
    def _minimum(self) -> tuple[Poly, Least | None]:
        """The sum of each weight's own minimum; and what their conflict adds."""
        above = self._minors.polynomial(self._minors.bordered, self._size + 1)
        rest, minima = {powers: fmpq(c) for powers, c in above.items()}, []
        for g in range(len(self._weights)):
            moved = {(*k[:g], k[g] + 1, *k[g + 1 :]): c for k, c in self.determinant.items()}
            highest = max(moved, key=operator.itemgetter(g))
            minima.append(least := fmpq(above.get(highest, 0), moved[highest]))
            for powers, c in moved.items() if least else ():
                rest[powers] -= least * c
        multiple = math.lcm(*(int(c.q) for c in rest.values()))
        top = {powers: int((c * multiple).p) for powers, c in rest.items() if c}
        scale = self._share / self._unit**2
        conflict = Least(top, self.determinant, scale / multiple, self._size + 1) if top else None
        return Poly.sum(map(operator.mul, self._weights, minima)) * scale, conflict

    def minimum(self) -> Poly:
        whole, conflict = self._minimum
        whole += self._of(conflict) if conflict else NOUGHT
        if self._parent:
            square = self.algebra.term(Kind.SEALED, self._parent_gap, power=2)
            whole += self._of(self._pivot(self._parent)) * square
        return whole * self._factor

    @cached_property
    def _parent_gap(self) -> Poly:
        return self._value(self._parent[0][0]) - self._best(self._parent)

    def _best(self, line: Line) -> Poly:
        """Where the form is least over all its variables."""
        if line not in self._bests:
            top = self._minors.polynomial(self._minors.between(line, ((CONSTANT, 1),)), self._size)
            conflict, scale = self._minimum[1], Fraction(1, self._unit)
            if top and conflict:
                best = self._of(Best(top, self.determinant, scale, conflict, self._pivot(line)))
            else:
                powers, c = next(iter(self.determinant.items()))
                best = Poly.number(scale * top.get(powers, 0) / c)
            self._bests[line] = best
        return self._bests[line]

    def _shift(self, line: Line) -> Poly:
        """How far the parent's own gap from its best value moves a line's."""
        parent = self._parent
        if not (top := self._minors.polynomial(self._minors.between(line, parent), self._size - 1)):
            return NOUGHT
        pivots = self._pivot(parent), self._pivot(line, parent)
        return self._of(Best(top, self._own_determinant, Fraction(1), *pivots)) * self._parent_gap

    def _lines(self, multiples: Multiples) -> list[tuple[Poly, Line]]:
        """As multiples of lines with whole coefficients."""
        groups: dict[Monomial, dict[Atom, fmpq]] = defaultdict(dict)
        for x, multiple in sorted(multiples.items()):
            for monomial, c in (multiple * self._scale(x, -1)).terms.items():
                groups[monomial][x] = c
        found = []
        for monomial, line in groups.items():
            unit = next(iter(line.values()))
            unit /= math.lcm(*(int((c / unit).q) for c in line.values()))
            whole = tuple((x, int((c / unit).p)) for x, c in line.items())
            found.append((Poly({monomial: unit}), whole))
        return found

    def mean(self, multiples: Multiples) -> Poly:
        return Poly.sum(by * (self._best(x) + self._shift(x)) for by, x in self._lines(multiples))

    def covariance(self, first: Multiples, second: Multiples) -> Poly:
        pairs = itertools.product(self._lines(first), self._lines(second))
        whole = Poly.sum(p * q * self._covariance(one, other) for (p, one), (q, other) in pairs)
        return whole * self.algebra.power(self._factor, -1)

    def _covariance(self, first: Line, second: Line) -> Poly:
        if first == second:
            return (
                self.algebra.power(self._of(self._pivot(first, self._parent)), -1)
                if first
                else NOUGHT
            )
        a, b = dict(first), dict(second)
        both = tuple((x, c) for x in sorted(a | b) if (c := a.get(x, 0) + b.get(x, 0)))
        whole, one, other = (self._covariance(line, line) for line in (both, first, second))
        return (whole - one - other) * fmpq(1, 2)

    def given_later(self, x: Atom) -> tuple[Poly, Poly]:
        """An unknown's mean and variance, given those that follow it. These serve only floats."""
        pivot, row, (_, divisor, size) = self._minors.rows[x]
        bottom = self._minors.polynomial(pivot, size + 1)

        def over_pivot(packed: Any, degree: int, scale: Fraction) -> Poly:
            ratio = Ratio(self._minors.polynomial(packed, degree), bottom, scale, self._size + 1)
            return self.algebra.term(Kind.CALL, *self._weights, content=ratio)

        pull = Poly.sum(
            over_pivot(c, size + 1, Fraction(1, 1 if y else self._unit)) * self._value(y)
            for y, c in row.items()
            if c
        )
        variance = over_pivot(divisor, size, 1 / self._share) * self.algebra.power(self._factor, -1)
        return -pull * self._scale(x, -1), variance * self._scale(x, -2)


def _common(groups: Groups) -> Monomial:
    return tuple(sorted(set.intersection(*map(set, groups))))


def _rank(matrix: Mapping[Place, fmpq]) -> int:
    own = sorted({x for at in matrix for x in at})
    return int(fmpq_mat([[matrix.get(place(i, j), 0) for j in own] for i in own]).rank())


def _has_short_factors(polynomial: Polynomial) -> bool:
    context = fmpz_mpoly_ctx.get(("w", len(next(iter(polynomial)))), "lex")
    parts = [part for part, _ in context.from_dict(polynomial).factor_squarefree()[1]]
    return all(
        len(part) <= _MOST_FACTORED and all(len(x) <= _SHORT for x, _ in part.factor()[1])
        for part in parts
    )


def pencil_of(squares: Floors, work: int, has_parent: bool) -> Pencil | None:
    """For fractions, if the determinant is neither short nor too long.

    `work` is the number of entries that elimination changes.
    """
    order = squares.order
    turns = {x: k for k, x in enumerate(order)}
    pairs = (at for matrix in squares.matrices for at in matrix if all(at) and at[0] != at[1])
    shared = {max(at, key=turns.__getitem__) for at in pairs}
    most = _MOST_UNKNOWNS if len(shared) > _FEW_SHARED else _MOST_GROUPS
    if len(order) > most or not squares.by_weight:
        return None
    groups = {
        weight: {at: c.rational for at, c in added(matrices).items()}
        for weight, matrices in squares.by_weight.items()
    }
    common = _common(groups)
    scope = frozenset().union(*(x.scope for weight in groups for x, _ in {*weight} - {*common}))
    if not scope or any(None in matrix.values() for matrix in groups.values()):
        return None
    if len(scope) + has_parent < 2 and len(order) <= _SHORT + _FEW_SHARED:
        return None
    ranks = {weight: _rank(matrix) for weight, matrix in groups.items()}
    *weights, largest = sorted(groups, key=ranks.__getitem__)
    terms = math.prod(ranks[weight] + 1 for weight in weights)
    entries = (c for matrix in groups.values() for at, c in matrix.items() if c and all(at))
    bits = len(order) * (2 + max((c.height_bits() for c in entries), default=0))
    if not _SHORT < terms <= _MOST_TERMS or work * terms * bits > _MOST_WORK:
        return None
    WORK.spend(work * terms * bits / 2_000)
    groups = {weight: groups[weight] for weight in [largest, *weights]}
    own = [ranks[weight] for weight in groups]
    try:
        pencil = Pencil(squares.algebra, groups, own, squares.scales, order, has_parent)
    except Singular:
        return None
    is_worthwhile = len(scope) + has_parent > 1 or pencil.is_deep
    return pencil if is_worthwhile and not _has_short_factors(pencil.determinant) else None
