"""The discrete uniform distribution."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

from refbayes.distributions import declare
from refbayes.distributions.counting import Counting
from refbayes.distributions.moments import Order, stirling_row
from refbayes.exact import ONE, GammaRatio, Number, is_whole, log, total


class DiscreteUniform(Counting):
    """Each whole number from lower to upper, both included, with the same chance.

    >>> DiscreteUniform(1, 6).var()
    Fraction(35, 12)
    """

    lower = declare.whole()
    upper = declare.whole(at_least="lower")
    support = declare.support("lower", "upper")

    @cached_property
    def _size(self) -> Number:
        return self.upper - self.lower + 1

    def log_density(self, k: Number) -> Number:
        return -log(self._size)

    def pmf_inside(self, k: Number) -> Number:
        return 1 / self._size

    def proportions(self) -> GammaRatio:
        return GammaRatio(ONE, [], [])

    def cdf_whole(self, k: Number) -> Number:
        return (k + 1 - self.lower) / self._size

    def sf_whole(self, k: Number) -> Number:
        return (self.upper - k) / self._size

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        return self.lower - 1 + math.ceil((1 - p if upper else p) * self._size)

    def var(self) -> Number:
        return (self._size**2 - 1) / 12

    def raw_moment(self, order: int) -> Number:
        return self.partial_moment(order, self.lower, self.upper)

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        """A power is a sum of falling factorials, and their sums telescope."""
        if not isinstance(order, int):
            return super().partial_moment(order, lower, upper)
        terms, top, bottom = [], ONE, ONE
        for j, ways in enumerate(stirling_row(order)):
            top, bottom = top * (upper + 1 - j), bottom * (lower - j)
            terms.append(ways * (top - bottom) / (j + 1))
        return total(terms) / self._size

    def entropy(self) -> Number:
        return log(self._size)

    def hpd_at(self, level: Number) -> list[Any]:
        return [self.support()]

    def reflected(self, centre: Number) -> DiscreteUniform | None:
        ends = 2 * centre - self.upper, 2 * centre - self.lower
        return DiscreteUniform(*ends) if is_whole(2 * centre) else None

    def draw_from(self, random: declare.Variates) -> Any:
        return random.between(self.lower, self.upper)

    def in_scipy(self, stats: Any) -> Any:
        return stats.randint(self.lower, self.upper + 1)
