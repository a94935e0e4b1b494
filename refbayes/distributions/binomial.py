"""The binomial distribution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from refbayes.distributions.discrete import Discrete
from refbayes.exact import (
    ZERO,
    Number,
    choose,
    incomplete_beta,
    integer,
    is_open,
    number,
    probability,
)

if TYPE_CHECKING:
    from numpy.random import Generator


class Binomial(Discrete):
    """The number of successes in n trials, each with chance p.

    >>> Binomial(12, "1/2").sf(8)
    Fraction(299, 4096)
    """

    def __init__(self, n: Any, p: Any) -> None:
        self.n, self.p = number(integer(n, "n")), probability(p, "p")

    def support(self) -> tuple[Number, Number]:
        if not is_open(self.p) and self.p in (0, 1):
            return self.mean(), self.mean()
        return ZERO, self.n

    def mean(self) -> Number:
        return self.n * self.p

    def var(self) -> Number:
        return self.n * self.p * (1 - self.p)

    def _mass(self, k: Number) -> Number:
        return choose(self.n, k) * self.p**k * (1 - self.p) ** (self.n - k)

    def _sf_at(self, k: Number) -> Number:
        return incomplete_beta(k + 1, self.n - k, self.p)

    def _draw(self, rng: Generator, count: int) -> Any:
        return rng.binomial(int(self.n), float(self.p), count)
