"""What the classical counting distributions share: masses that are ratios of gamma functions.

For each of them the sign of P(k + 1) - P(k) is that of a straight line in k, so the masses turn
at most once; and weighting by k (k - 1) ... (k - j + 1) gives another of the same family.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, cast

from refbayes.distributions.discrete import Discrete
from refbayes.distributions.family import DiscreteFamily
from refbayes.distributions.generic.counts import FEW_VALUES, mean_beyond_kinks
from refbayes.distributions.generic.mass_regions import Slope
from refbayes.distributions.moments import Order, stirling_row
from refbayes.distributions.symmetry import same
from refbayes.errors import RefbayesError, TooLarge, Undefined
from refbayes.exact import (
    HALF,
    INFINITY,
    ONE,
    ZERO,
    FallingWeights,
    GammaRatio,
    Number,
    entropy_series,
    estimate,
    exp,
    has_free_variable,
    integral,
    is_evidently_positive,
    is_infinite,
    log,
    number,
    product,
    sign,
    total,
    weighted_series,
)

_NEIGHBOURS = 8
_LONGEST_SUM = 200_000


class ByRatios(Discrete):
    """A count whose masses are ratios of gamma functions."""

    def proportions(self) -> GammaRatio:
        """What the masses are proportional to, where there are two or more."""
        raise NotImplementedError

    def slopes_within(self, lower: Number, upper: Number) -> list[Slope]:
        raise NotImplementedError

    def _rise(self, k: Number) -> Number:
        up, down = self.proportions().step(k)
        return up - down

    def _is_level(self) -> bool:
        return not (is_infinite(self.support()[1]) or any(map(self._rise, (ZERO, ONE))))

    def _slopes(self) -> list[Slope]:
        return self.slopes_within(*self.support())

    def falling_weights(
        self,
        lower: Number,
        upper: Number,
        factor: Number,
        mass: Callable[[Number], Number] | None = None,
    ) -> list[FallingWeights]:
        """The masses in a range, or some multiple of them, times a factor."""
        return [
            FallingWeights(
                self.proportions(),
                start,
                away,
                None if is_infinite(length) else int(length),
                factor * (mass or self.pmf_inside)(number(start)),
            )
            for start, away, length in self.slopes_within(lower, upper)
        ]

    def all_falling_weights(self, factor: Number) -> list[FallingWeights]:
        return self.falling_weights(*self.support(), factor)

    def entropy_within(self, lower: Number, upper: Number, kept: Number) -> Number:
        if upper - lower < FEW_VALUES:
            return super().entropy_within(lower, upper, kept)
        if self._is_level():
            return log(upper - lower + 1)
        return entropy_series(self.falling_weights(lower, upper, 1 / kept))

    def compare_masses(self, j: Number, k: Number) -> int:
        """Ties are settled in fractions where they can be, since the masses may be very long."""
        if j == k or ((centre := self.symmetry_centre()) is not None and j + k == 2 * centre):
            return 0
        if j > k:
            return -self.compare_masses(k, j)
        if k - j <= _NEIGHBOURS:
            ups, downs = zip(
                *(self.proportions().step(j + i) for i in range(int(k - j))), strict=True
            )
            return sign(product(downs) - product(ups))
        if self._is_level():
            return 0
        return sign(self.pmf_inside(j) - self.pmf_inside(k))

    def log_masses(self, lower: Number, upper: Number) -> Any:
        import numpy as np

        if lower == upper:
            return np.zeros(1)
        z, tops, bottoms = self.proportions()
        steps = np.arange(int(upper - lower))
        logs = np.full(len(steps), estimate(log(z)))
        for side, gammas in ((1, tops), (-1, bottoms)):
            for a, s in gammas:
                # Each argument is measured from the end at which it is least.
                least = estimate(a + lower if s > 0 else a - upper)
                logs += side * s * np.log(least + steps[::s])
        return np.concatenate([[0], np.cumsum(logs)])


class Counting(ByRatios, DiscreteFamily):
    def factorial_moment(self, order: int) -> Number:
        """The mean of X (X - 1) ... (X - order + 1), for an order within the support."""
        return self.partial_mean(lambda k: product(k - j for j in range(order)), *self.support())

    def weighted(self, order: int) -> Discrete | None:
        """The law of X - order, once the masses are weighted as in the factorial moment."""
        return None

    def cdf_whole(self, k: Number) -> Number:
        return 1 - self.sf_whole(k)  # which is built from the smaller tail

    def sf_whole(self, k: Number) -> Number:
        """The smaller tail is summed, so that each keeps its relative accuracy."""
        lower, upper = self.support()
        if same(self.symmetry_centre(), k + HALF):
            return HALF
        # A heavy tail is never very small, and is slow to sum.
        if self.tail_index() or is_evidently_positive(self.mean() - k):
            return 1 - self._masses_to(k, lower)
        return self._masses_to(k + 1, upper)

    def _expanded(self, order: int, share: Callable[[int], Number]) -> Number:
        row, top = stirling_row(order), self.support()[1]
        top = number(order) if has_free_variable(top) else top  # the moments past it are zero
        orders = [j for j in range(order, -1, -1) if row[j] and j <= top]
        return total(row[j] * self.factorial_moment(j) * share(j) for j in orders)

    def raw_moment(self, order: int) -> Number:
        return self._expanded(order, lambda j: ONE)

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        if isinstance(order, int) and not upper - lower < FEW_VALUES and self.weighted(0):

            def share(j: int) -> Number:
                return cast("Discrete", self.weighted(j)).chance_between(lower - j, upper - j)

            try:
                return self._expanded(order, share)
            except Undefined:
                if is_infinite(upper):
                    raise
        return self.partial_mean(lambda x: x**order, lower, upper)

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        if upper - lower < FEW_VALUES:
            return super().partial_mean(function, lower, upper)
        has_moments = is_infinite(upper) and self.weighted(0)
        if has_moments and (mean := mean_beyond_kinks(self, function, lower, upper)) is not None:
            return mean
        try:
            return weighted_series(self.falling_weights(lower, upper, ONE), function)
        except TooLarge:
            if is_infinite(upper) and self._diverges(function, lower):
                raise Undefined(
                    f"the function has no mean under {self}: its sum diverges"
                ) from None
            raise

    def _diverges(self, function: Callable[[Number], Any], lower: Number) -> bool:
        """Whether the integral test proves it, with a formula that the masses end up above."""
        z, tops, bottoms = self.proportions()
        power = total(a for a, _ in tops) - total(b for b, _ in bottoms)

        def least(k: Number) -> Number:
            # A factorial grows more slowly than exp(k**c), for any c above 1.
            return z**k * k**power if len(tops) == len(bottoms) else exp(-(k ** (1 + HALF**6)))

        try:
            integral(lambda k: function(k) * least(k), lower + 1, INFINITY)
        except RefbayesError as refusal:
            return isinstance(refusal, Undefined)
        return False

    def _is_long_sum(self, count: Number) -> bool:
        """Whether a tail of so many terms is too long to add one by one."""
        return count > _LONGEST_SUM and not any(map(has_free_variable, self.parameters.values()))

    def _summed(self, lower: Number, upper: Number) -> Number:
        return weighted_series(self.falling_weights(lower, upper, ONE), lambda k: 1)

    def _masses_to(self, k: Number, end: Number) -> Number:
        """The masses from k to `end`, in either direction. It is quickest if they fall."""
        if k == end:
            return self.pmf_inside(k)
        if is_infinite(end) or self._is_long_sum(abs(end - k)):
            return self._summed(*sorted([k, end]))
        return self.proportions().sum(int(k), int(end), self.pmf_inside(k))

    def slopes_within(self, lower: Number, upper: Number) -> list[Slope]:
        if lower == upper:
            return [Slope(int(lower), 1, ONE)]
        first = self._rise(ZERO)
        change = self._rise(ONE) - first
        # The turn is the first k from which the masses go the second way.
        turn = -first / change if change else upper if first > 0 else lower
        turn = lower if turn <= lower else upper if turn >= upper else number(math.ceil(turn))
        before, after = turn - lower + 1, upper - turn
        if change > 0:
            slopes = [Slope(int(lower), 1, before), Slope(int(upper), -1, after)]
        else:
            slopes = [Slope(int(turn), -1, before), Slope(int(turn) + 1, 1, after)]
        return [slope for slope in slopes if slope.length]
