"""Distributions on the whole numbers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undefined
from refbayes.exact import ZERO, Column, Number, estimate, inverse_erfc, is_infinite, number


def first_whole(holds: Callable[[int], bool], guess: int, lower: Number, upper: Number) -> int:
    """The least whole number from `lower` at which a condition holds. It must hold at `upper`."""
    failing: int | None = None if is_infinite(lower) else int(lower) - 1
    passing: int | None = None if is_infinite(upper) else int(upper)
    k, step = guess, 1
    while failing is None or passing is None or passing - failing > 1:
        if (failing is not None and k <= failing) or (passing is not None and k >= passing):
            if failing is not None and passing is not None:
                k, step = (failing + passing) // 2, 0
            else:
                k = passing - 1 if failing is None else failing + 1  # type: ignore[operator]
        if holds(k):
            passing, k = k, k - step
        else:
            failing, k = k, k + step
        step *= 2 if step < 2**40 else step
    return passing


class Discrete(Univariate):
    """A family supplies `_mass`, and `_cdf_at` or `_sf_at`, for a whole k in its support."""

    has_atoms = True

    def _mass(self, k: Number) -> Number:
        raise NotImplementedError

    def _cdf_at(self, k: Number) -> Number:
        return 1 - self._sf_at(k)

    def _sf_at(self, k: Number) -> Number:
        return 1 - self._cdf_at(k)

    def _pmf_anywhere(self, x: Number) -> Number:
        lower, upper = self.support()
        if is_infinite(x) or not lower <= x <= upper or x != math.floor(x):
            return ZERO
        return self._mass(number(math.floor(x)))

    def _cdf(self, x: Number) -> Number:
        return self._cdf_at(number(math.floor(x)))

    def _sf(self, x: Number) -> Number:
        return self._sf_at(number(math.floor(x)))

    def _quantile(self, p: Number, upper: bool) -> Number:
        def is_reached(k: int) -> bool:
            return self._sf_at(number(k)) <= p if upper else self._cdf_at(number(k)) >= p

        return number(first_whole(is_reached, self._quantile_guess(p, upper), *self.support()))

    def _quantile_guess(self, p: Number, upper: bool) -> int:
        """The normal approximation."""
        score = estimate(inverse_erfc(2 * p)) * math.sqrt(2) * (1 if upper else -1)
        try:
            return math.floor(self.mean()) + math.floor(score * estimate(self.std()))
        except (Undefined, OverflowError, ValueError):
            return 0

    def _expect(self, function: Callable[[Number], Any], lower: Number, upper: Number) -> Number:
        points = Column.of(range(math.ceil(lower), math.floor(upper) + 1))
        return (points.map(function) * Column.of(map(self._mass, points))).sum()
