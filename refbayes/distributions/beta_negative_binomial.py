"""The beta negative binomial distribution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from refbayes.distributions.beta_binomial import BetaBinomial
from refbayes.distributions.discrete import Discrete
from refbayes.exact import INFINITY, ONE, ZERO, Number, Rational, beta, positive, ratio_sum

if TYPE_CHECKING:
    from numpy.random import Generator


class BetaNegativeBinomial(Discrete):
    """NegativeBinomial(r, θ), with θ drawn from Beta(a, b).

    >>> BetaNegativeBinomial(2, 5, 11).mean()
    Fraction(11, 2)
    """

    def __init__(self, r: Any, a: Any, b: Any) -> None:
        self.r, self.a, self.b = positive(r, "r"), positive(a, "a"), positive(b, "b")

    def support(self) -> tuple[Number, Number]:
        return ZERO, INFINITY

    def mean(self) -> Number:
        if self.a <= 1:
            raise self._no_moment(1, "a > 1")
        return self.r * self.b / (self.a - 1)

    def var(self) -> Number:
        r, a, b = self.r, self.a, self.b
        if a <= 2:
            raise self._no_moment(2, "a > 2")
        return r * b * (r + a - 1) * (a + b - 1) / ((a - 2) * (a - 1) ** 2)

    def _mass(self, k: Number) -> Number:
        r, a, b = self.r, self.a, self.b
        return beta(a + r, b + k) / ((r + k) * beta(r, k + 1) * beta(a, b))

    def _cdf_at(self, k: Number) -> Number:
        r, a, b = self.r, self.a, self.b
        if isinstance(r, Rational) and r.denominator == 1:
            # At most k failures means at least r successes in k + r trials.
            return BetaBinomial(k + r, a, b)._sf_at(r - 1)
        return self._mass(ZERO) * ratio_sum([(r, ONE), (b, a + b + r)], ONE, int(k) + 1)

    def _draw(self, rng: Generator, count: int) -> Any:
        return rng.negative_binomial(float(self.r), rng.beta(float(self.a), float(self.b), count))
