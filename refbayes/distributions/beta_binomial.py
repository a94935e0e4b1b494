"""The beta-binomial distribution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from refbayes.distributions.discrete import Discrete
from refbayes.exact import ONE, ZERO, Number, beta, integer, number, positive, ratio_sum

if TYPE_CHECKING:
    from numpy.random import Generator


def ways(shape: Number, count: Number) -> Number:
    """The binomial coefficient of shape + count - 1 over count."""
    return 1 / ((shape + count) * beta(shape, count + 1))


class BetaBinomial(Discrete):
    """Binomial(n, θ), with θ drawn from Beta(a, b).

    >>> BetaBinomial(10, 11, 5).pmf(7)
    Fraction(91, 437)
    """

    def __init__(self, n: Any, a: Any, b: Any) -> None:
        self.n, self.a, self.b = number(integer(n, "n")), positive(a, "a"), positive(b, "b")

    def support(self) -> tuple[Number, Number]:
        return ZERO, self.n

    def mean(self) -> Number:
        return self.n * self.a / (self.a + self.b)

    def var(self) -> Number:
        n, a, b = self.n, self.a, self.b
        return n * a * b * (a + b + n) / ((a + b) ** 2 * (a + b + 1))

    def _mass(self, k: Number) -> Number:
        return ways(self.a, k) * ways(self.b, self.n - k) / ways(self.a + self.b, self.n)

    def _at_least(self, k: Number) -> Number:
        n, a, b = self.n, self.a, self.b
        steps = [(k + a, k + 1), (k - n, k + 1 - n - b)]
        return self._mass(k) * ratio_sum(steps, ONE, int(n - k) + 1)

    def _sf_at(self, k: Number) -> Number:
        if k >= self.mean():
            return self._at_least(k + 1)
        return 1 - BetaBinomial(self.n, self.b, self.a)._at_least(self.n - k)

    def _draw(self, rng: Generator, count: int) -> Any:
        return rng.binomial(int(self.n), rng.beta(float(self.a), float(self.b), count))
