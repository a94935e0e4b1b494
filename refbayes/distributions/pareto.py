"""The Pareto distribution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from refbayes.distributions.continuous import Continuous
from refbayes.exact import INFINITY, Number, is_infinite, log, positive

if TYPE_CHECKING:
    from numpy.random import Generator


class Pareto(Continuous):
    """P(X > x) = (scale / x)**shape, on x >= scale.

    >>> Pareto(2, scale=1).sf(3)
    Fraction(1, 9)
    """

    def __init__(self, shape: Any, *, scale: Any) -> None:
        self.shape, self.scale = positive(shape, "shape"), positive(scale, "scale")

    def support(self) -> tuple[Number, Number]:
        return self.scale, INFINITY

    def _partial_moment(self, order: int, lower: Number, upper: Number) -> Number:
        shape, scale = self.shape, self.scale
        if is_infinite(upper) and shape <= order:
            raise self._no_moment(order, f"shape > {order}")
        if shape == order:
            return shape * scale**order * log(upper / lower)
        share = (scale / lower) ** (shape - order) - (scale / upper) ** (shape - order)
        return shape * scale**order / (shape - order) * share

    def entropy(self) -> Number:
        return log(self.scale / self.shape) + 1 + 1 / self.shape

    def _density(self, x: Number) -> Number:
        return self.shape / x * self._sf(x)

    def _cdf(self, x: Number) -> Number:
        return 1 - self._sf(x)

    def _sf(self, x: Number) -> Number:
        return (self.scale / x) ** self.shape

    def _quantile(self, p: Number, upper: bool) -> Number:
        return self.scale * (p if upper else 1 - p) ** (-1 / self.shape)

    def _draw(self, rng: Generator, count: int) -> Any:
        return float(self.scale) * (1 + rng.pareto(float(self.shape), count))
