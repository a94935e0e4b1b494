"""Fine grids whose weights are a polynomial in θ. Their sums need only the first few cells."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from functools import cached_property
from math import comb

from refbayes.distributions import Finite
from refbayes.exact import Column, Number, closed_form

_MAX_DEGREE = 300
_LEAST_CELLS = 1_000


def is_worthwhile(points: Column, degree: int) -> bool:
    return len(points) >= _LEAST_CELLS and degree <= _MAX_DEGREE


def polynomial_sum(polynomial: Callable[[Number], Number], degree: int, points: Column) -> Number:
    """The exact sum over equally spaced points.

    The sum of the first m terms is a polynomial in m, one degree higher. So Lagrange's formula
    gives it at m = len(points) from its values at m = 0, 1, ..., degree + 1.
    """
    count, last = len(points), degree + 1
    lagrange = [
        (-1) ** (last - m) * comb(count, m) * comb(count - m - 1, last - m)
        for m in range(last, 0, -1)
    ]
    # A term is in every partial sum after it.
    factors = Column.of(list(itertools.accumulate(lagrange))[::-1])
    return (points.take(range(last)).map(polynomial) * factors).sum()


class PolynomialGrid(Finite):
    """Its weights are listed only if something other than a moment or an update asks for them."""

    def __init__(self, points: Column, weight: Callable[[Number], Number], degree: int) -> None:
        self._values, self._weight, self._degree = points, closed_form(weight), degree
        self._total = polynomial_sum(self._weight, degree, points)

    @cached_property
    def _weights(self) -> Column:  # type: ignore[override]
        return self._points.map(self._weight)

    def _times(self, factor: Callable[[Number], Number], degree: int) -> PolynomialGrid | None:
        """The grid with each weight multiplied by a polynomial, unless that is too high a one."""
        if not is_worthwhile(self._points, self._degree + degree):
            return None
        return PolynomialGrid(
            self._points, lambda x: self._weight(x) * factor(x), self._degree + degree
        )

    def _moment(self, order: int) -> Number:
        weighted = self._times(lambda x: x**order, order) if isinstance(order, int) else None
        return super()._moment(order) if weighted is None else weighted._total / self._total
