"""Least squares by Gram and Schmidt's method, for a design that varies with other unknowns.

In a nonlinear regression the normal equations leave small differences of long sums, which have poor
bounds. Here each pivot and the minimum stay sums of squares.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from refbayes.errors import RefbayesError
from refbayes.exact.algebra.algebra import Algebra
from refbayes.exact.algebra.forms import CONSTANT
from refbayes.exact.algebra.polynomial import (
    NOUGHT,
    UNIT,
    Atom,
    Kind,
    Monomial,
    Poly,
    is_smooth,
    scope_of,
)
from refbayes.exact.algebra.zeros import is_seldom_zero
from refbayes.exact.calculus.functions.function import Function
from refbayes.exact.calculus.searches.nonnegative import inside, require_nonnegative
from refbayes.exact.core import deciding, inputs
from refbayes.exact.core.number import ONE, ZERO, Number, rational
from refbayes.exact.core.primitive import Variable

_MOST_COLUMNS, _MOST_SPARSE, _MOST_CURVED, _PROVED_ROWS = 4, 40, 2, 16

Line = dict[Atom, Poly]  # the coefficient of each variable, and of 1
Ends = Callable[[Atom], tuple[Number, Number]]  # of an unknown's range


class Squares:
    """The sum of unit × weight × line², over rows. `unit` is the weight that most of them share."""

    def __init__(self, algebra: Algebra, rows: Sequence[tuple[Poly, Line]]) -> None:
        shapes = Counter(m for weight, _ in rows for m in weight.collected(lambda atom: atom.scope))
        self.algebra, self.unit = algebra, Poly.of(shapes.most_common(1)[0][0])
        self.rows = [(weight * algebra.power(self.unit, -1), line) for weight, line in rows]

    def forms(self, x: Atom) -> set[Monomial]:
        """The different ways in which x's coefficients vary."""
        return {m for _, line in self.rows for m in _forms(line.get(x, NOUGHT))}

    @property
    def has_unit(self) -> bool:
        """Whether it is positive, apart from a set of no mass."""
        algebra, unit = self.algebra, self.unit
        return is_seldom_zero(algebra, unit) and algebra.is_nonnegative(unit)

    @property
    def design(self) -> frozenset[Atom]:
        """The unknowns in the lines' coefficients."""
        return frozenset().union(*(c.scope for _, line in self.rows for c in line.values()))

    def _whole(self, poly: Poly) -> Poly:
        return self.algebra.term(Kind.SEALED, poly) if len(poly) > 1 and poly.scope else poly

    def inner(self, x: Atom, y: Atom) -> Poly:
        return Poly.sum(
            self.algebra.product([weight, *(self._whole(line.get(z, NOUGHT)) for z in (x, y))])
            for weight, line in self.rows
        )

    def remove(self, x: Atom) -> tuple[Poly, Line]:
        """Its pivot, and the line that is minus its best value. The rows become residuals."""
        if not (pivot := self._whole(self.inner(x, x))):
            return NOUGHT, {}
        inverse = self.algebra.power(pivot, -1)
        others = sorted({y for _, line in self.rows for y in line} - {x})
        slopes = {y: self.algebra.product([self._whole(self.inner(x, y)), inverse]) for y in others}

        def residual(line: Line) -> Line:
            own = self._whole(line.get(x, NOUGHT))
            return {y: line.get(y, NOUGHT) - own * slope for y, slope in slopes.items()}

        self.rows = [(weight, residual(line)) for weight, line in self.rows]
        return self.algebra.product([pivot, self.unit]), slopes

    def minimum(self, floor: Poly) -> Poly:
        """Once every variable is removed."""
        return self.unit * self.algebra.term(Kind.SEALED, self.inner(CONSTANT, CONSTANT), floor)

    def floor(self, order: Sequence[Atom], ends: Ends) -> Poly:
        """A bound below the minimum over the unit, as is proved for some rows alone; or zero.

        It keeps the density small where the noise is.
        """
        algebra, rows = self.algebra, [row for row in self.rows if not row[0].scope]
        if not self.unit.scope:
            return NOUGHT
        if len(rows) > len(order) + 1:
            return Squares(algebra, _few(rows)).number_below(order, ends)
        # Each weight is above the inverse of the sum of all their inverses.
        if not (rows := _few([row for row in self.rows if (row[0] * self.unit).scope])):
            return NOUGHT
        least = algebra.power(Poly.sum(algebra.power(weight, -1) for weight, _ in rows), -1)
        return least * Squares(algebra, [(UNIT, line) for _, line in rows]).number_below(
            order, ends
        )

    def number_below(self, order: Sequence[Atom], ends: Ends) -> Poly:
        """A number below the minimum, where the weights are numbers; or zero."""
        algebra = self.algebra
        if len(design := self.design) > 1 or not design.isdisjoint(algebra.discrete):
            return NOUGHT
        own, (lower, upper) = next(
            ((x.content, ends(x)) for x in design), (Variable(), (ZERO, ONE))
        )
        with suppress(RefbayesError):
            for y in order:
                self.remove(y)
            least = Function((own,), algebra.formula(self.inner(CONSTANT, CONSTANT)))
            points = (inside(lower, upper, rational(k, 31)) for k in range(1, 31))
            guess = min(deciding.estimate(least(point)) for point in points)
            for share in (0.5, 0.01) if guess > 1e-100 else ():
                floor = inputs.number(f"{guess * share:.2g}")
                with suppress(RefbayesError):
                    excess = Function(least.parameters, least.body - floor)
                    require_nonnegative(excess, lower, upper, "a minimum")
                    return Poly.number(floor)
        return NOUGHT


def _few(rows: list[tuple[Poly, Line]]) -> list[tuple[Poly, Line]]:
    return rows[:: 1 + len(rows) // _PROVED_ROWS]


def _forms(poly: Poly) -> list[Monomial]:
    return list(filter(None, poly.collected(lambda atom: atom.scope)))


def _squared(algebra: Algebra, atom: Atom) -> Poly:
    is_sum = atom.kind is Kind.BASE
    return algebra.expanded(atom.args[0], most=1) if is_sum else Poly.of(((atom, 1),))


def _line(poly: Poly, columns: Collection[Atom]) -> Line | None:
    """None unless it is linear in them."""
    terms = poly.collected(columns.__contains__)
    is_linear = all(not m or (len(m), m[0][1]) == (1, 1) for m in terms)
    return {m[0][0] if m else CONSTANT: c for m, c in terms.items()} if is_linear else None


def curved_squares(
    algebra: Algebra, logs: Sequence[Poly], block: set[Atom]
) -> tuple[Squares, list[Atom]] | None:
    """For terms that are each minus half a square: their rows, if the design is curved.

    With them comes an order of removal, in which the sparsest and plainest columns are first.
    """
    if len(block) > _MOST_SPARSE:
        return None
    uses = Counter(x for log in logs for monomial in log.terms for x in scope_of(monomial) & block)
    if sum(count > 2 for count in uses.values()) > _MOST_COLUMNS:
        return None
    rows = []
    for monomial, weight in (pair for log in logs for pair in log.in_terms_of(block).items()):
        if len(monomial) != 1 or (line := _line(_squared(algebra, monomial[0][0]), block)) is None:
            return None
        rows.append((weight * -2, line))
    if not rows or not (squares := Squares(algebra, rows)).has_unit:
        return None
    forms, design = {x: squares.forms(x) for x in [*sorted(block), CONSTANT]}, squares.design
    weights = {m for weight, _ in squares.rows for m in _forms(weight)}
    is_curved = max(map(len, forms.values())) > 2 and len(design) <= _MOST_CURVED
    is_curved |= len(weights) > 4 and len(Poly.sum(map(Poly.of, weights)).scope) <= _MOST_CURVED
    is_curved &= len(block) <= _MOST_COLUMNS
    # A slope multiplies both the known values of a predictor and the missing ones.
    is_mixed = bool(forms[CONSTANT]) and any(forms[x] for x in block)
    is_curved |= is_mixed and len(design) == 1 and bool(squares.unit.scope)
    is_plain = all(is_smooth(Poly.of(m)) for own in forms.values() for m in own)
    if not (is_curved and is_plain and design.isdisjoint({*algebra.discrete, *block})):
        return None
    return squares, sorted(sorted(block), key=lambda x: (uses[x] > 2, len(forms[x])))


def with_floor(algebra: Algebra, log: Poly, ends: Ends) -> Poly:
    """Minus some squares of one weight, with a bound for any values of their shared factors."""
    rows = []
    for monomial, c in log.collected(lambda x: x.kind is Kind.BASE and len(x.scope) > 1).items():
        if [k for _, k in monomial] != [2] or not algebra.is_nonnegative(-c):
            return log
        rows.append((-c, _squared(algebra, monomial[0][0])))
    if len({m for weight, _ in rows for m in _forms(weight)}) != 1:
        return log
    counts, free = (
        Counter(x for _, poly in rows for x in set(poly.atoms()) if x.scope),
        list[Atom](),
    )
    for x in sorted(x for x in counts if 2 * counts[x] > len(rows))[:_MOST_COLUMNS]:
        free += [x] * all(_line(poly, [*free, x]) is not None for _, poly in rows)
    squares = Squares(algebra, [(weight, _line(poly, free) or {}) for weight, poly in rows])
    if not (squares.has_unit and (floor := squares.floor(free, ends))):
        return log
    whole = -log * algebra.power(squares.unit, -1)
    return -squares.unit * algebra.term(Kind.SEALED, whole, floor)
