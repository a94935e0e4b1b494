"""The beta-binomial distribution."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import declare
from refbayes.distributions.counting import Counting
from refbayes.distributions.families.beta import Beta
from refbayes.distributions.generic.counts import nearest_whole
from refbayes.distributions.symmetry import same
from refbayes.distributions.terms import log_beta, log_choose, ways
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    GammaRatio,
    Number,
    inverse_beta,
    is_evidently_positive,
    is_whole,
    rising,
)


class BetaBinomial(Counting):
    """Binomial(n, θ), with θ drawn from Beta(a, b).

    >>> BetaBinomial(10, 11, 5).pmf(7)
    Fraction(91, 437)
    """

    n = declare.count()
    a = declare.shape()
    b = declare.shape()
    support = declare.support(ZERO, "n")
    in_scipy = declare.twin("betabinom", "n", "a", "b")

    def log_density(self, k: Number) -> Number:
        n, a, b = self.n, self.a, self.b
        return log_choose(n, k) + log_beta(a + k, b + n - k) - log_beta(a, b)

    def pmf_inside(self, k: Number) -> Number:
        return ways(self.a, k) * ways(self.b, self.n - k) / ways(self.a + self.b, self.n)

    def proportions(self) -> GammaRatio:
        n, a, b = self.n, self.a, self.b
        return GammaRatio(ONE, [(a, 1), (n + b, -1)], [(ONE, 1), (n + 1, -1)])

    def sf_whole(self, k: Number) -> Number:
        n, a, b = self.n, self.a, self.b
        if is_whole(a) and is_whole(b) and a + b <= n:
            # θ and the (k + 1)-th of n uniforms are both beta variables, and may swap roles.
            return 1 - BetaBinomial(a + b - 1, k + 1, n - k).sf_whole(a - 1)
        return super().sf_whole(k)

    def _is_nearly_beta(self) -> bool:
        """With many trials, the share of successes is nearly θ itself."""
        return is_evidently_positive(self.n - 1000 * (self.a + self.b + 1))

    def _quantile_guess(self, p: Number, upper: bool) -> int:
        if not self._is_nearly_beta():
            return super()._quantile_guess(p, upper)
        return nearest_whole(self.n * inverse_beta(self.a, self.b, p, upper))

    def edge_estimates(self, level: Number) -> list[int]:
        if not self._is_nearly_beta() or min(self.a, self.b) < HALF**4:
            return super().edge_estimates(level)
        ends = (x for interval in Beta(self.a, self.b).hpd(level) for x in interval)
        return [nearest_whole(self.n * x) for x in ends if not (same(x, ZERO) or same(x, ONE))]

    def mean(self) -> Number:
        return self.n * self.a / (self.a + self.b)

    def var(self) -> Number:
        n, a, b = self.n, self.a, self.b
        return n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1))

    def factorial_moment(self, order: int) -> Number:
        falling = rising(self.n - order + 1, order)
        return falling * rising(self.a, order) / rising(self.a + self.b, order)

    def weighted(self, order: int) -> BetaBinomial:
        return BetaBinomial(self.n - order, self.a + order, self.b)

    def reflected(self, centre: Number) -> BetaBinomial | None:
        return BetaBinomial(self.n, self.b, self.a) if same(2 * centre, self.n) else None

    def draw_from(self, random: declare.Variates) -> Any:
        return random.binomial(random.wholes(self.n), *random.beta_pair(self.a, self.b))
