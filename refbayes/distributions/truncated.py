"""A distribution confined to an interval."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from refbayes.distributions.improper import Flat, LogFlat
from refbayes.distributions.log_uniform import LogUniform
from refbayes.distributions.uniform import Uniform
from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undefined
from refbayes.exact import (
    INFINITY,
    ZERO,
    Number,
    brief,
    extended,
    invalid,
    is_infinite,
    maximum,
    minimum,
)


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
        start, stop = maximum(dist.support()[0], self.lower), minimum(dist.support()[1], self.upper)
        law = dist._law if isinstance(dist, Truncated) and not dist.is_proper else dist
        if start < stop and not (is_infinite(start) or is_infinite(stop)):
            if isinstance(law, Flat):
                law = Uniform(start, stop)
            elif isinstance(law, LogFlat) and start:
                law = LogUniform(start, stop)
        self._law, self.is_proper = law, law.is_proper
        self._before = law._below(start) if law.is_proper else ZERO
        self._after = law._sf_anywhere(stop) if law.is_proper else ZERO
        self._kept = 1 - self._before - self._after
        if not self._kept:
            raise Undefined(
                f"{dist} has no mass between {brief(self.lower)} and {brief(self.upper)}"
            )

    def support(self) -> tuple[Number, Number]:
        lower, upper = self._law.support()
        return maximum(lower, self.lower), minimum(upper, self.upper)

    def _density(self, x: Number) -> Number:
        return self._law._density(x) / self._kept

    def _density_at_end(self, x: Number) -> Number:
        return self._law._pdf_anywhere(x) / self._kept

    def _pmf_anywhere(self, x: Number) -> Number:
        return self._law._pmf_anywhere(x) / self._kept * (self.lower <= x <= self.upper)

    def _cdf(self, x: Number) -> Number:
        return (self._law._cdf(x) - self._before) / self._kept

    def _sf(self, x: Number) -> Number:
        return (self._law._sf(x) - self._after) / self._kept

    def _quantile(self, p: Number, upper: bool) -> Number:
        return self._law._quantile((self._after if upper else self._before) + p * self._kept, upper)

    def _partial_moment(self, order: int, lower: Number, upper: Number) -> Number:
        return self._law._partial_moment(order, lower, upper) / self._kept

    def _expect(self, function: Callable[[Number], Any], lower: Number, upper: Number) -> Number:
        return self._law._expect(function, lower, upper) / self._kept
