"""The Lomax distribution: a Pareto, moved to start at zero."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from refbayes.distributions.continuous import Continuous
from refbayes.exact import INFINITY, ZERO, Number, factorial, is_open, log, positive, rising

if TYPE_CHECKING:
    from numpy.random import Generator


class Lomax(Continuous):
    """P(X > x) = (1 + x / scale)**-shape, on x >= 0.

    >>> Lomax(5, scale=7).sf(3)
    Fraction(16807, 100000)
    """

    def __init__(self, shape: Any, *, scale: Any) -> None:
        self.shape, self.scale = positive(shape, "shape"), positive(scale, "scale")

    def support(self) -> tuple[Number, Number]:
        return ZERO, INFINITY

    def _moment(self, order: int) -> Number:
        if not is_open(self.shape) and self.shape <= order:
            raise self._no_moment(order, f"shape > {order}")
        return self.scale**order * factorial(order) * rising(self.shape, -order)

    def entropy(self) -> Number:
        return log(self.scale / self.shape) + 1 + 1 / self.shape

    def _density(self, x: Number) -> Number:
        return self.shape / self.scale * (1 + x / self.scale) ** (-self.shape - 1)

    def _cdf(self, x: Number) -> Number:
        return 1 - self._sf(x)

    def _sf(self, x: Number) -> Number:
        return (1 + x / self.scale) ** -self.shape

    def _quantile(self, p: Number, upper: bool) -> Number:
        return self.scale * ((p if upper else 1 - p) ** (-1 / self.shape) - 1)

    def _draw(self, rng: Generator, count: int) -> Any:
        return float(self.scale) * rng.pareto(float(self.shape), count)
