"""Elimination on sparse matrices: linear systems, and the eigenvalues of reversible chains."""

from __future__ import annotations

import contextlib
import heapq
from collections.abc import Iterator
from typing import Any, NamedTuple

from flint import arb, ctx, fmpq

from refbayes.errors import TooLarge
from refbayes.exact import arithmetic, deciding
from refbayes.exact.balls import NAN, precision
from refbayes.exact.matrix_fields import (
    DENSE_SPEED,
    Balls,
    ClosedForms,
    Field,
    Fractions,
    Rows,
    added,
    scaled,
    singular,
)
from refbayes.exact.matrix_forms import Entry, MatrixForm, eager
from refbayes.exact.matrix_operations import Costly, Solution
from refbayes.exact.normal_form import TooLong
from refbayes.exact.number import Number, Real
from refbayes.exact.spectral_radius import short_fraction_near

_LEAST_SIZE, _MOST_TERMS = 50, 10_000_000
_MOST_BISECTION_TERMS = 50_000_000


class Order(NamedTuple):
    """An order of elimination, and the multiplications that it takes."""

    columns: list[int]
    terms: int


def sparse_order(matrix: MatrixForm) -> Order | None:
    """Always the column with fewest neighbours. None unless that beats the dense methods."""
    size = matrix.height
    if size < _LEAST_SIZE or 8 * matrix.entries > size**2 or matrix.is_open:
        return None
    links: list[set[int]] = [set() for _ in range(size)]
    for i, row in enumerate(matrix.glance()):
        for j in row.keys() - {i}:
            links[i].add(j)
            links[j].add(i)
    heap = sorted((len(near), i) for i, near in enumerate(links))
    done: dict[int, None] = {}
    terms = 0
    while heap:
        degree, i = heapq.heappop(heap)
        if i in done or degree != len(links[i]):
            continue
        done[i], terms = None, terms + (degree + 1) ** 2
        if terms > min(_MOST_TERMS, size**3 / 2 / DENSE_SPEED):
            return None
        for j in links[i]:
            links[j] |= links[i]
            links[j] -= {i, j}
            heapq.heappush(heap, (len(links[j]), j))
    return Order(list(done), terms)


def _is_pivot(x: Any) -> bool:
    return bool(x != 0)  # for a ball, only if that is certain


def _pivots(field: Field, matrix: Rows, order: Order) -> Iterator[tuple[int, int, dict[int, Any]]]:
    """Each pivot's row and column, and the row's entries. A column with no pivot is left out.

    Pivots are taken from the diagonal where they can be.
    """
    rows = [dict(row) for row in matrix]
    holders: dict[int, set[int]] = {j: set() for j in order.columns}
    for i, row in enumerate(rows):
        for j in row:
            holders.setdefault(j, set()).add(i)
    for j in order.columns:
        usable = (i for i in (j, *holders[j]) if i in holders[j] and _is_pivot(rows[i][j]))
        if (top := next(usable, None)) is None:
            continue
        for k in rows[top]:
            holders[k].discard(top)
        rest = [(k, x) for k, x in rows[top].items() if k != j]
        field.spend_on(rows[top].values(), len(holders[j]) + 1)
        for i in holders[j]:
            row = rows[i]
            factor = -row.pop(j) / rows[top][j]
            for k, x in rest:
                if k in row:
                    row[k] += factor * x
                else:
                    row[k] = factor * x
                    holders[k].add(i)
        yield top, j, rows[top]


class SparseSolution(Costly):
    template = Solution.template

    def __init__(self, matrix: MatrixForm, right: MatrixForm, order: Order) -> None:
        size, self.order = matrix.height, order
        super().__init__(size, right.width, size * right.width, matrix, right)
        self.charge(DENSE_SPEED * order.terms * right.width, 64)

    def compute(self, field: Field, *operands: Rows) -> Rows:
        if isinstance(field, Fractions):
            # FLINT's method is the quicker one if the fractions grow, and elimination if not.
            with contextlib.suppress(TooLong):
                return self._eliminated(Fractions(field.seconds / 2, field.bits), *operands)
        if isinstance(field, Fractions | ClosedForms):
            return field.solve(operands[0], operands[1], self.width)
        return self._eliminated(field, *operands)

    def _eliminated(self, field: Field, matrix: Rows, right: Rows) -> Rows:
        size = self.height
        beside = [{size + j: x for j, x in row.items()} for row in right]
        pivots = list(_pivots(field, added(matrix, beside), self.order))
        if len(pivots) < size:
            if isinstance(field, Fractions):
                raise singular()
            return [dict.fromkeys(range(self.width), NAN) for _ in range(size)]
        result: Rows = [{} for _ in range(size)]
        for _, j, row in reversed(pivots):
            sums = [{k - size: x for k, x in row.items() if k >= size}]
            for k, x in row.items():
                if k < size and k != j:
                    sums = added(sums, scaled([result[k]], -x))
            (result[j],) = scaled(sums, 1 / row[j])
            field.spend_on(result[j].values(), len(row))
        return result


def _shifted(rows: Rows, level: Any) -> list[Rows]:
    """level I - A and level I + A."""
    diagonal = [{i: level} for i in range(len(rows))]
    return [added(diagonal, scaled(rows, -1)), added(diagonal, rows)]


def _count_beyond(rows: Rows, order: Order, level: arb) -> int | None:
    """The eigenvalues of greater modulus, by Sylvester's law of inertia. None if it is unclear.

    Pivots on the diagonal are the same as those of the similar symmetric matrix.
    """
    count = 0
    for shifted in _shifted(rows, level):
        signs = [row[j] < 0 for i, j, row in _pivots(Balls(), shifted, order) if i == j]
        if len(signs) < len(rows):
            return None
        count += sum(signs)
    return count


class _SecondModulus(Costly):
    template = "mpmath.matrix([sorted(map(abs, mpmath.eig({0})[0]))[-2]])"

    def __init__(self, matrix: MatrixForm, order: Order) -> None:
        super().__init__(1, 1, 1, matrix)
        self.order = order
        self.charge(DENSE_SPEED * order.terms * 256, 64)

    def compute(self, field: Field, *operands: Rows) -> Rows:
        if not isinstance(field, Balls):
            raise TooLong
        bits = ctx.prec - self.total_loss
        if 2 * bits * self.order.terms * (1 + bits / 800) > _MOST_BISECTION_TERMS:
            raise TooLarge(f"this eigenvalue would take too long with {bits} bits")
        low, high = self._values.get("ends", (arb(0), arb(1)))
        while high - low > arb(2) ** -bits:
            # Off centre, since simple fractions are often eigenvalues of a part of the matrix.
            for share in (0.4987654321, 0.3712345678):
                level = (low + (high - low) * share).mid()
                if (count := _count_beyond(operands[0], self.order, level)) is not None:
                    break
            else:
                break
            low, high = (level, high) if count > 1 else (low, level)
        self._values["ends"] = low, high
        return [{0: low.union(high)}]


def _as_fraction(rows: Rows, order: Order, ball: arb) -> fmpq | None:
    """The short fraction in the ball, if it is the modulus of every eigenvalue near it."""
    exact, reach = short_fraction_near(ball), arb(2) ** -100
    if not abs(ball - exact) < reach:
        return None
    balls = [{j: arb(x) for j, x in row.items()} for row in rows]
    inner = _count_beyond(balls, order, exact - reach) if exact else len(rows)
    outer = _count_beyond(balls, order, exact + reach)
    sides = _shifted(rows, exact)[: 1 + bool(exact)]
    nullity = sum(len(rows) - len(list(_pivots(eager(), side, order))) for side in sides)
    return exact if inner is not None and outer is not None and inner - outer == nullity else None


def second_modulus(matrix: MatrixForm, order: Order) -> Number:
    """The second largest modulus among the eigenvalues of a reversible chain's matrix."""
    modulus = Real(Entry(_SecondModulus(matrix, order), 0, 0))
    if (rows := matrix._quick_fractions) is not None:
        with precision(2 * deciding.FIRST_PRECISION):
            ball = modulus.op.ball()
        with contextlib.suppress(TooLong), precision(4 * deciding.FIRST_PRECISION):
            if (exact := _as_fraction(rows, order, ball)) is not None:
                return arithmetic.from_fmpq(exact)
    return modulus
