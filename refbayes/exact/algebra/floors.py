"""Lower bounds on the pivots and the minimum of a sum of squares, which proofs.md derives.

Elimination leaves them as differences, from which no bound can be had far from the peak.
"""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

from refbayes.exact.algebra.algebra import Algebra
from refbayes.exact.algebra.forms import CONSTANT, CORNER, Form, Matrix, added
from refbayes.exact.algebra.polynomial import (
    NOUGHT,
    Atom,
    Kind,
    Monomial,
    Poly,
    raised,
    times,
)
from refbayes.exact.algebra.zeros import is_seldom_zero
from refbayes.exact.calculus.lattice.known_bounds import Within


class Schur(Within):
    """A Schur complement, and then what it would be if every weight were each one in turn."""

    def term(self, terms: Any, *args: Any) -> Any:
        from refbayes.exact.calculus.lattice.fractions import in_sector

        return terms.node("entry", terms.node("table", *args, data=in_sector), data=0)


SCHUR = Schur()


class Floors:
    """For positive semidefinite matrices, whose variables are removed in some order."""

    def __init__(self, algebra: Algebra, matrices: Sequence[Matrix], order: Sequence[Atom]) -> None:
        self.algebra, self.matrices, self.order = algebra, matrices, order

    def of_pivot(self, x: Atom) -> Poly:
        """The mean of two bounds: x's own prior, and the pivot if every weight were the least."""
        own = Poly.sum(
            matrix.get((x, x), NOUGHT)
            for matrix in self.matrices
            if all({*place} <= {x, CONSTANT} for place in matrix)
        )
        if x not in self._unweighted:
            return own
        inverses = Poly.sum(Poly.of(raised(weight, -1)) for weight in self.by_weight)
        least = self.algebra.power(inverses, -1) * Poly.of(raised(self.scales.get(x, ()), 2))
        return (own + self._unweighted[x] * least) * Fraction(1, 2)

    def of_minimum(self) -> Poly:
        """The sum of the minima of the squares of each weight."""
        return Poly.sum(
            Poly.of(weight) * self._pivots(matrices).get(CONSTANT, NOUGHT)
            for weight, matrices in self.by_weight.items()
            if any(CORNER in matrix for matrix in matrices)
        )

    def bounded(self, value: Poly, x: Atom = CONSTANT) -> Poly:
        """A pivot or the minimum, with its bounds. Powers of scales stay outside, to cancel."""
        algebra, (monomial,) = self.algebra, value.terms
        outside = tuple(
            (y, k)
            for y, k in monomial
            if y.kind is Kind.VARIABLE and algebra.ranges.of_atom(y)[0] >= 0
        )
        inverse = Poly.of(raised(outside, -1))
        inside = value * inverse
        if self._unweighted.get(x) and x not in self.scales and len(value.scope) > 1:
            inside = algebra.term(Kind.CALL, inside, *self.sector(x, inverse), content=SCHUR)
        elif algebra.is_nonnegative(value):
            return value
        floor = self.of_pivot(x) if x else self.of_minimum()
        return Poly.of(outside) * algebra.term(Kind.SEALED, inside, floor * inverse)

    @property
    def main_weight(self) -> Poly:
        """That of the most squares with data in them."""
        counts = {w: sum(CORNER in m for m in group) for w, group in self.by_weight.items()}
        return Poly.of(max(counts, key=counts.__getitem__, default=()))

    def sector(self, x: Atom, factor: Poly) -> list[Poly]:
        """A factor times the pivot or minimum, if every weight were each one in turn.

        Group effects are given a share of the data's variance, since their own may be tiny.
        """
        algebra, main = self.algebra, self.main_weight
        gone = {*self.order[: self.order.index(x)]} if x else {*self.order}
        own = {w: effects for w, effects in self._effects.items() if effects.keys() <= gone}
        trace = Poly.sum(ratio for effects in own.values() for ratio in effects.values())
        share = algebra.power(main * factor * (2 * math.ceil(algebra.ranges.of(trace)[1]) + 2), -1)
        weights = {w: Poly.of(w) * factor for w in self.by_weight}
        for w in own:
            weights[w] = algebra.term(Kind.BASE, algebra.power(weights[w], -1) + share, power=-1)
        return [self._unweighted[x] * weight for weight in weights.values()]

    @cached_property
    def _effects(self) -> dict[Monomial, dict[Atom, Poly]]:
        """The weights whose squares each have a variable that is otherwise only in the data's.

        Each such variable is given with the ratio of those two precisions.
        """
        (main,), groups = self.main_weight.terms, self.by_weight
        priors = {w: group for w, group in groups.items() if w != main}
        counts = Counter(i for group in priors.values() for m in group for i, j in m if i is j)
        data, found = added(groups[main]), {}
        for weight, group in priors.items():
            effects = {}
            for m in group:
                for x in sorted(i for i, j in m if i and i is j and counts[i] == 1)[-1:]:
                    row = {i if j is x else j: c for (i, j), c in m.items() if x in (i, j)}
                    square = {(i, j): row[i] * row[j] for i in row for j in row if i <= j}
                    size = m[x, x].rational
                    if size and square == {at: c * size for at, c in m.items()}:
                        effects[x] = data.get((x, x), NOUGHT) * (1 / size)
            if weight and len(effects) == len(group):
                found[weight] = effects
        return found

    @cached_property
    def scales(self) -> dict[Atom, Monomial]:
        """What multiplies each variable in its squares, as sigma does in mu + sigma * z."""
        scales = {}
        for matrix in self.matrices:
            diagonal = {i: _varying(entry)[0] for (i, j), entry in matrix.items() if i is j}
            weight = diagonal.get(CONSTANT, min(diagonal.values(), key=len, default=()))
            for x, monomial in diagonal.items():
                if ratio := times(monomial, raised(weight, -1)):
                    scales[x] = tuple((atom, _half(k)) for atom, k in ratio)
        return scales

    @cached_property
    def by_weight(self) -> dict[Monomial, list[Matrix]]:
        """In the scaled variables, each matrix as a positive weight times numbers; or nothing."""
        groups = defaultdict(list)
        for matrix in self.matrices:
            weights, numbers = set(), {}
            for place, entry in matrix.items():
                scales = times(*(self.scales.get(x, ()) for x in place))
                monomial, *others = _varying(entry)
                weights.add(None if others else times(monomial, raised(scales, -1)))
                numbers[place] = entry * Poly.of(raised(monomial, -1))
            if len(weights) != 1 or (weight := weights.pop()) is None:
                return {}
            groups[weight].append(numbers)
        algebra, factors = self.algebra, list(map(Poly.of, [*groups, *self.scales.values()]))
        is_nonzero = all(
            is_seldom_zero(algebra, x) and x.scope.isdisjoint(algebra.discrete) for x in factors
        )
        return (
            groups
            if is_nonzero and all(map(algebra.is_nonnegative, factors[: len(groups)]))
            else {}
        )

    @cached_property
    def _unweighted(self) -> dict[Atom, Poly]:
        matrices = [matrix for group in self.by_weight.values() for matrix in group]
        return self._pivots(matrices) if matrices else {}

    def _pivots(self, matrices: list[Matrix]) -> dict[Atom, Poly]:
        """For matrices of numbers, with the minimum as the last; none if one may be zero or not."""
        form, pivots = Form(self.algebra, matrices), {CONSTANT: NOUGHT}
        for x in self.order:
            pivot, row, rest = form.front(x)
            if (pivot or row) and not (pivot and self.algebra.is_nonnegative(pivot)):
                return {}
            pivots[x] = pivot
            pivots[CONSTANT] += form.complete(pivot, row, rest) or NOUGHT
        return pivots


def _varying(entry: Poly) -> list[Monomial]:
    return list(entry.collected(lambda atom: atom.scope))


def _half(k: int | Fraction) -> int | Fraction:
    return Fraction(k, 2) if k % 2 else int(k) // 2
