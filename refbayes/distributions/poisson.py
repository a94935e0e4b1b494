"""The Poisson distribution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from refbayes.distributions.discrete import Discrete
from refbayes.exact import INFINITY, ZERO, Number, exp, factorial, is_open, nonnegative, upper_gamma

if TYPE_CHECKING:
    from numpy.random import Generator


class Poisson(Discrete):
    """P(X = k) = exp(-rate) rate**k / k!.

    >>> print(Poisson(3).sf(8))
    0.0038029920616759570064
    """

    def __init__(self, rate: Any) -> None:
        self.rate = nonnegative(rate, "rate")

    def support(self) -> tuple[Number, Number]:
        return ZERO, INFINITY if is_open(self.rate) or self.rate else ZERO

    def mean(self) -> Number:
        return self.rate

    def var(self) -> Number:
        return self.rate

    def _mass(self, k: Number) -> Number:
        return exp(-self.rate) * self.rate**k / factorial(k)

    def _cdf_at(self, k: Number) -> Number:
        return upper_gamma(k + 1, self.rate)

    def _draw(self, rng: Generator, count: int) -> Any:
        return rng.poisson(float(self.rate), count)
