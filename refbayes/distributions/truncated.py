"""A distribution confined to an interval."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undefined
from refbayes.exact import INFINITY, Number, brief, extended, invalid, maximum, minimum


class Truncated(Univariate):
    """`dist` given that lower <= X <= upper.

    >>> Truncated(Beta(11, 5), lower="1/2").mean()
    Fraction(693209, 986464)
    """

    def __init__(self, dist: Univariate, lower: Any = None, upper: Any = None) -> None:
        if not isinstance(dist, Univariate):
            raise invalid("dist", dist, "a distribution of one number")
        self.dist = dist
        self.lower = -INFINITY if lower is None else extended(lower, "lower")
        self.upper = INFINITY if upper is None else extended(upper, "upper")
        if self.lower > self.upper:
            raise invalid("lower", self.lower, f"at most upper, {brief(self.upper)}")
        self.has_atoms, self.has_density = dist.has_atoms, dist.has_density
        self._before = dist._cdf_anywhere(self.lower) - dist._pmf_anywhere(self.lower)
        self._after = dist._sf_anywhere(self.upper)
        self._kept = 1 - self._before - self._after
        if not self._kept:
            raise Undefined(
                f"{dist} has no mass between {brief(self.lower)} and {brief(self.upper)}"
            )

    def support(self) -> tuple[Number, Number]:
        lower, upper = self.dist.support()
        return maximum(lower, self.lower), minimum(upper, self.upper)

    def _density(self, x: Number) -> Number:
        return self.dist._density(x) / self._kept

    def _density_at_end(self, x: Number) -> Number:
        return self.dist._pdf_anywhere(x) / self._kept

    def _pmf_anywhere(self, x: Number) -> Number:
        return self.dist._pmf_anywhere(x) / self._kept * (self.lower <= x <= self.upper)

    def _cdf(self, x: Number) -> Number:
        return (self.dist._cdf(x) - self._before) / self._kept

    def _sf(self, x: Number) -> Number:
        return (self.dist._sf(x) - self._after) / self._kept

    def _quantile(self, p: Number, upper: bool) -> Number:
        return self.dist._quantile((self._after if upper else self._before) + p * self._kept, upper)

    def _partial_moment(self, order: int, lower: Number, upper: Number) -> Number:
        return self.dist._partial_moment(order, lower, upper) / self._kept

    def _expect(self, function: Callable[[Number], Any], lower: Number, upper: Number) -> Number:
        return self.dist._expect(function, lower, upper) / self._kept
