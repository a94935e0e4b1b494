"""The coefficients of a product of two polynomials, each given as a column."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from flint import arb, arb_poly, fmpz_poly

from refbayes.exact.core import arithmetic
from refbayes.exact.core.number import Number
from refbayes.exact.sums.column import Column

if TYPE_CHECKING:
    from refbayes.exact.core.formula import Writer
    from refbayes.exact.core.identities import Normaliser

_MOST_BITS = 2**27


def convolved(left: Column, right: Column) -> Column:
    """Entry k is the sum of left[i] * right[k - i].

    >>> list(map(int, convolved(Column.of([1, 1]), Column.of([1, 2, 1]))))
    [1, 3, 3, 1]
    """
    length = len(left) + len(right) - 1
    if hasattr(left, "scaled") and hasattr(right, "scaled"):
        (xs, x_scale, x_bits), (ys, y_scale, y_bits) = left.scaled(), right.scaled()
        if length * (x_bits + y_bits) <= _MOST_BITS:
            product = fmpz_poly(list(xs)) * fmpz_poly(list(ys))
            return Column.of_integers([int(product[k]) for k in range(length)], x_scale * y_scale)
    lazy = _Convolved(left, right)
    return Column(list(lazy)) if left.has_free_variable or right.has_free_variable else lazy


class _Convolved(Column):
    is_listed = has_free_variable = False

    def __init__(self, left: Column, right: Column) -> None:
        self.left, self.right = left, right

    def __len__(self) -> int:
        return len(self.left) + len(self.right) - 1

    def __getitem__(self, index: int) -> Number:
        left, right, k = self.left, self.right, index % len(self)
        places = range(max(k + 1 - len(right), 0), min(k + 1, len(left)))
        return arithmetic.total(left.term(i) * right.term(k - i) for i in places)

    def _take(self, places: list[int]) -> Column:
        return Column(list(map(self.term, places)))

    def _enclose(self) -> list[arb]:
        product = arb_poly(self.left.balls()) * arb_poly(self.right.balls())
        return [product[k] for k in range(len(self))]

    def _source(self, writer: Writer) -> str:
        entry = "mpmath.fsum(x * ys[k - i] for i, x in enumerate(xs) if 0 <= k - i < len(ys))"
        columns = f"{self.left.source(writer)}, {self.right.source(writer)}"
        return f"(lambda xs, ys: [{entry} for k in range({len(self)})])({columns})"

    def _key(self, normaliser: Normaliser) -> Hashable:
        return _Convolved, self.left.key(normaliser), self.right.key(normaliser)

    def effort(self, bits: int) -> float:
        return self.left.effort(bits) + self.right.effort(bits) + 32 * len(self)
