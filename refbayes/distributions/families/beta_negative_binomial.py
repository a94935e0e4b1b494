"""The beta negative binomial distribution."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import declare
from refbayes.distributions.counting import Counting
from refbayes.distributions.families.beta_binomial import BetaBinomial
from refbayes.distributions.generic.counts import nearest_whole
from refbayes.distributions.generic.mass_regions import MAX_SEARCH_BITS
from refbayes.distributions.terms import log_beta, log_ways, ways
from refbayes.errors import TooLarge
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    GammaRatio,
    Number,
    beta,
    exp,
    is_evidently_positive,
    is_whole,
    log,
    maximum,
    minimum,
    number,
    rising,
)


class BetaNegativeBinomial(Counting):
    """NegativeBinomial(r, θ), with θ drawn from Beta(a, b).

    >>> BetaNegativeBinomial(2, 5, 11).mean()
    Fraction(11, 2)
    """

    r = declare.shape()
    a = declare.shape()
    b = declare.shape()
    support = declare.support(ZERO, INFINITY)
    tail_index = declare.tail_index("a")

    def log_density(self, k: Number) -> Number:
        r, a, b = self.r, self.a, self.b
        return log_ways(r, k) + log_beta(a + r, b + k) - log_beta(a, b)

    def pmf_inside(self, k: Number) -> Number:
        # The law is the same with r and b swapped, and this is a fraction if b is whole.
        r, b = (self.b, self.r) if is_whole(self.r) else (self.r, self.b)
        return ways(r, k) * beta(self.a + r, b + k) / beta(self.a, b)

    def proportions(self) -> GammaRatio:
        r, a, b = self.r, self.a, self.b
        return GammaRatio(ONE, [(r, 1), (b, 1)], [(ONE, 1), (a + b + r, 1)])

    def sf_whole(self, k: Number) -> Number:
        for whole, other in ((self.r, self.b), (self.b, self.r)):
            if is_whole(whole):
                # At most k failures means at least r successes in k + r trials.
                return 1 - BetaBinomial(k + whole, self.a, other).sf_whole(whole - 1)
        if self._is_long_sum(k) and self.a > 1 and k > self.mean():
            return self._summed(k + 1, INFINITY)
        return 1 - self._masses_to(ZERO, k)

    def _quantile_guess(self, p: Number, upper: bool) -> int:
        """The tail falls as a power, so Newton's method works on logarithmic scales."""
        k, level = 64, p if upper else 1 - p
        if not is_evidently_positive(self.remembered(self.sf_whole, k) - level):
            return 0
        for _ in range(60):
            tail = self.remembered(self.sf_whole, k)
            step = log(tail / level) * tail / (k * self.pmf_inside(number(k)))
            if not is_evidently_positive(abs(step) * k - 2):
                break
            k = nearest_whole(k * exp(maximum(-1, minimum(step, k.bit_length() // 2)))) + 1
            if k.bit_length() > MAX_SEARCH_BITS:
                raise TooLarge(f"the quantile is past the limit of 2**{MAX_SEARCH_BITS}")
        return k

    def mean(self) -> Number:
        self.require_moment(1)
        return self.r * self.b / (self.a - 1)

    def var(self) -> Number:
        self.require_moment(2)
        r, a, b = self.r, self.a, self.b
        return r * b * (r + a - 1) * (a + b - 1) / ((a - 2) * (a - 1) ** 2)

    def factorial_moment(self, order: int) -> Number:
        self.require_moment(order)
        return rising(self.r, order) * rising(self.b, order) * rising(self.a, -order)

    def weighted(self, order: int) -> BetaNegativeBinomial:
        return BetaNegativeBinomial(self.r + order, self.a - order, self.b + order)

    def draw_from(self, random: declare.Variates) -> Any:
        r, b, a = map(random.log_gamma, (self.r, self.b, self.a))
        return random.poisson(random.times_exp(self.r * self.b / self.a, r + b - a))

    def in_scipy(self, stats: Any) -> Any:
        return stats.betanbinom(self.r, self.a, self.b) if is_whole(self.r) else None
