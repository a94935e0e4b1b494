"""The minors of Σ w_g M_g, for sparse symmetric whole matrices, as polynomials in the weights."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flint import fmpz_poly

from refbayes.exact.algebra.forms import CONSTANT, CORNER
from refbayes.exact.algebra.polynomial import Atom
from refbayes.exact.calculus.lattice.ratios.primitives import Polynomial

Place = tuple[Atom, Atom]
Line = tuple[tuple[Atom, int], ...]  # whole multiples of some variables

_ZERO, _ONE = fmpz_poly(0), fmpz_poly(1)


class Singular(Exception):
    """The matrix has no inverse."""


class _Front(NamedTuple):
    """Entries of a Schur complement, times the determinant of the `size` variables removed."""

    entries: dict[Place, Any]
    determinant: Any = _ONE
    size: int = 0


def _joined(fronts: Sequence[_Front]) -> _Front:
    if len(fronts) == 1:
        return fronts[0]
    (a, p, m), (b, q, n) = map(_joined, (fronts[: len(fronts) // 2], fronts[len(fronts) // 2 :]))
    return _Front({at: a.get(at, _ZERO) * q + b.get(at, _ZERO) * p for at in a | b}, p * q, m + n)


def place(i: Atom, j: Atom) -> Place:
    return (i, j) if i <= j else (j, i)


class Minors:
    """By Bareiss's elimination, whose divisions are exact. The constant's row comes last.

    The first weight is taken as 1, and the others as powers of one t. No two monomials then meet,
    since a minor's degree in each weight is at most the rank of that weight's matrix.
    """

    def __init__(
        self, matrices: Sequence[Mapping[Place, int]], ranks: Sequence[int], order: Sequence[Atom]
    ) -> None:
        self._turns = {x: k for k, x in enumerate([*order, CONSTANT])}
        self._powers = list(itertools.product(*(range(rank + 1) for rank in ranks[1:])))
        strides = [0, *(math.prod(r + 1 for r in ranks[g + 1 :]) for g in range(1, len(ranks)))]
        own: dict[Atom, dict[Place, Any]] = {x: defaultdict(fmpz_poly) for x in self._turns}
        for stride, matrix in zip(strides, matrices, strict=True):
            for at, c in matrix.items():
                own[min(at, key=self._turns.__getitem__)][at] += fmpz_poly([0] * stride + [c])
        waiting = {x: [_Front(dict(entries))] for x, entries in own.items()}
        # By variable: its pivot, the rest of its row, and the front that they came from.
        self.rows: dict[Atom, tuple[Any, dict[Atom, Any], _Front]] = {}
        for x in order:
            entries, divisor, size = front = _joined(waiting.pop(x))
            if not (pivot := entries.get((x, x))):
                raise Singular
            others = sorted({y for at in entries for y in at} - {x})
            row = {y: entries.get(place(x, y), _ZERO) for y in others}
            rest = {
                (i, j): (pivot * entries.get((i, j), _ZERO) - row[i] * row[j]) / divisor
                for i, j in itertools.combinations_with_replacement(others, 2)
            }
            following = min(others, key=self._turns.__getitem__, default=CONSTANT)
            waiting[following].append(_Front(rest, pivot, size + 1))
            self.rows[x] = pivot, row, front._replace(entries={})
        entries, self.determinant, _ = _joined(waiting[CONSTANT])
        self.bordered = entries.get(CORNER, _ZERO)  # the determinant with the constant's row
        self._inverse: dict[Place, Any] = {CORNER: self.determinant}

    def polynomial(self, packed: Any, degree: int) -> Polynomial:
        terms = zip(self._powers, packed.coeffs(), strict=False)
        return {(degree - sum(powers), *powers): int(c) for powers, c in terms if c}

    def between(self, first: Line, second: Line) -> Any:
        """The determinant times two lines' covariance; or if one is the constant, a best value."""
        return sum((self._entry(x, y) * (a * b) for x, a in first for y, b in second), _ZERO)

    def _entry(self, i: Atom, j: Atom) -> Any:
        """By Takahashi's recurrence, from those of later variables."""
        known, stack = self._inverse, [place(i, j)]
        while stack:
            if stack[-1] in known:
                stack.pop()
                continue
            x, other = sorted(stack[-1], key=self._turns.__getitem__)
            pivot, row, front = self.rows[x]
            needed = {y: place(y, other) for y in row if y or not other}
            if missing := [at for at in needed.values() if at not in known]:
                stack += missing
            else:
                start = front.determinant * self.determinant if x == other else _ZERO
                rest = sum((row[y] * known[at] for y, at in needed.items()), _ZERO)
                known[stack.pop()] = (start - rest) / pivot
        return known[place(i, j)]
