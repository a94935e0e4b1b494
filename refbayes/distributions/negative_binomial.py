"""The negative binomial distribution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from refbayes.distributions.discrete import Discrete
from refbayes.exact import (
    INFINITY,
    ZERO,
    Number,
    beta,
    incomplete_beta,
    is_open,
    positive,
    probability,
)

if TYPE_CHECKING:
    from numpy.random import Generator


class NegativeBinomial(Discrete):
    """The number of failures before the r-th success, each trial with chance p. r need not be whole.

    >>> NegativeBinomial(3, "1/2").sf(8)
    Fraction(67, 2048)
    """

    def __init__(self, r: Any, p: Any) -> None:
        self.r, self.p = positive(r, "r"), probability(positive(p, "p"), "p")

    def support(self) -> tuple[Number, Number]:
        return ZERO, ZERO if not is_open(self.p) and self.p == 1 else INFINITY

    def mean(self) -> Number:
        return self.r * (1 - self.p) / self.p

    def var(self) -> Number:
        return self.mean() / self.p

    def _mass(self, k: Number) -> Number:
        return self.p**self.r * (1 - self.p) ** k / ((self.r + k) * beta(self.r, k + 1))

    def _cdf_at(self, k: Number) -> Number:
        return incomplete_beta(self.r, k + 1, self.p)

    def _draw(self, rng: Generator, count: int) -> Any:
        return rng.negative_binomial(float(self.r), float(self.p), count)
