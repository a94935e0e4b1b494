"""A count whose masses are ratios of gamma functions, such as an unknown number of trials."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

from refbayes.distributions.counting import ByRatios
from refbayes.distributions.generic.mass_regions import Slope
from refbayes.distributions.moments import moment_name
from refbayes.errors import Undefined
from refbayes.exact import (
    INFINITY,
    ONE,
    GammaRatio,
    Number,
    exp,
    is_infinite,
    log,
    log_gamma,
    maximum,
    minimum,
    number,
    sign,
    sign_intervals,
    total,
    weighted_series,
)


class Proportional(ByRatios):
    """Masses in a ratio's proportions from `lower` on, where each Γ has a positive argument."""

    def __init__(self, ratio: GammaRatio, lower: Number, name: str) -> None:
        self.ratio, self.lower, self.name = ratio, lower, name
        z, tops, bottoms = ratio
        growth = len(tops) - len(bottoms) or sign(z - 1)
        # The masses fall as k**-(index + 1), so that only the moments below the index exist.
        power = total(b for b, _ in bottoms) - total(a for a, _ in tops)
        self._index = INFINITY if growth else power - 1
        if growth > 0 or self._index <= 0:
            raise Undefined("its masses have no finite sum")

    def __repr__(self) -> str:
        return f"<the posterior of {self.name}>"

    def support(self) -> tuple[Number, Number]:
        return self.lower, INFINITY

    def _weight(self, k: Number) -> Number:
        """A mass, as a multiple of the first."""
        z, tops, bottoms = self.ratio
        above, below = (
            total(log_gamma(a + k) - log_gamma(a + self.lower) for a, _ in side)
            for side in (tops, bottoms)
        )
        return exp((k - self.lower) * log(z) + above - below)

    @cached_property
    def _runs(self) -> list[tuple[int, Number, bool]]:
        """The first and last value of each run of masses that go one way, and whether they rise."""

        def rise(k: Number) -> Number:
            up, down = self.ratio.step(k)
            return up - down

        intervals = sign_intervals(rise, self.lower, INFINITY)
        starts = [math.ceil(interval.start) for interval in intervals]
        stops = [*(number(start - 1) for start in starts[1:]), INFINITY]
        return list(zip(starts, stops, (interval.sign > 0 for interval in intervals), strict=True))

    def slopes_within(self, lower: Number, upper: Number) -> list[Slope]:
        runs = ((maximum(a, lower), minimum(b, upper), rises) for a, b, rises in self._runs)
        return [
            Slope(int(last if rises else first), -1 if rises else 1, last - first + 1)
            for first, last, rises in runs
            if first <= last
        ]

    def proportions(self) -> GammaRatio:
        return self.ratio

    @cached_property
    def total(self) -> Number:
        """The sum of the masses, as a multiple of the first."""
        return weighted_series(
            self.falling_weights(*self.support(), ONE, self._weight), lambda k: 1
        )

    def pmf_inside(self, k: Number) -> Number:
        return self._weight(k) / self.total

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        return weighted_series(self.falling_weights(lower, upper, ONE), function)

    def cdf_whole(self, k: Number) -> Number:
        return self.partial_mean(lambda _: 1, self.lower, k)

    def sf_whole(self, k: Number) -> Number:
        if not is_infinite(self._index):  # a heavy tail is never very small, and is slow to sum
            return 1 - self.cdf_whole(k)
        return self.partial_mean(lambda _: 1, k + 1, INFINITY)

    def bound_from(self, k: Number) -> Number:
        """At least P(X >= k). It is one of a few tails, each of which is summed once."""
        spare = max(int(k).bit_length() - 3, 0)
        return self.chance_from(number(int(k) >> spare << spare))

    def raw_moment(self, order: int) -> Number:
        if order >= self._index:
            raise Undefined(f"{self} has no {moment_name(order)}: its tail is too heavy")
        return super().raw_moment(order)

    def _quantile_guess(self, p: Number, upper: bool) -> int:
        return self._runs[-1][0]
