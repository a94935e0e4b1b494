"""The beta negative binomial distribution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from refbayes.distributions.beta_binomial import BetaBinomial
from refbayes.distributions.counting import Counting
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    GammaRatio,
    Number,
    Rational,
    beta,
    is_open,
    positive,
    ratio_sum,
    rising,
)

if TYPE_CHECKING:
    from numpy.random import Generator


class BetaNegativeBinomial(Counting):
    """NegativeBinomial(r, θ), with θ drawn from Beta(a, b).

    >>> BetaNegativeBinomial(2, 5, 11).mean()
    Fraction(11, 2)
    """

    def __init__(self, r: Any, a: Any, b: Any) -> None:
        self.r, self.a, self.b = positive(r, "r"), positive(a, "a"), positive(b, "b")

    def support(self) -> tuple[Number, Number]:
        return ZERO, INFINITY

    def _require_moment(self, order: int) -> None:
        if not is_open(self.a) and self.a <= order:
            raise self._no_moment(order, f"a > {order}")

    def mean(self) -> Number:
        self._require_moment(1)
        return self.r * self.b / (self.a - 1)

    def var(self) -> Number:
        self._require_moment(2)
        r, a, b = self.r, self.a, self.b
        return r * b * (r + a - 1) * (a + b - 1) / ((a - 2) * (a - 1) ** 2)

    def _proportions(self) -> GammaRatio:
        r, a, b = self.r, self.a, self.b
        return GammaRatio(ONE, [(r, 1), (b, 1)], [(ONE, 1), (a + b + r, 1)])

    def _factorial_moment(self, order: int) -> Number:
        self._require_moment(order)
        return rising(self.r, order) * rising(self.b, order) * rising(self.a, -order)

    def _weighted(self, order: int) -> BetaNegativeBinomial:
        return BetaNegativeBinomial(self.r + order, self.a - order, self.b + order)

    def _mass(self, k: Number) -> Number:
        r, a, b = self.r, self.a, self.b
        return beta(a + r, b + k) / ((r + k) * beta(r, k + 1) * beta(a, b))

    def _cdf_at(self, k: Number) -> Number:
        r, a, b = self.r, self.a, self.b
        # The law is the same with r and b swapped.
        for whole, other in ((r, b), (b, r)):
            if isinstance(whole, Rational) and whole.denominator == 1:
                # At most k failures means at least r successes in k + r trials.
                return BetaBinomial(k + whole, a, other)._sf_at(whole - 1)
        if self._is_long_sum(k):
            return self._summed(ZERO, k)
        return self._mass(ZERO) * ratio_sum([(r, ONE), (b, a + b + r)], ONE, int(k) + 1)

    def _draw(self, rng: Generator, count: int) -> Any:
        from refbayes.distributions import draws

        sizes = self.r, self.b, self.a
        r, b, a = (draws.log_gamma_over_mean(rng, size, count) for size in sizes)
        return draws.poisson(rng, draws.times_exp(self.r * self.b / self.a, r + b - a))
