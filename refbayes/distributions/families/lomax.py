"""The Lomax distribution: a Pareto, moved to start at zero."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import declare
from refbayes.distributions.families.beta import Beta
from refbayes.distributions.family import ContinuousFamily
from refbayes.distributions.moments import Order
from refbayes.exact import INFINITY, ZERO, Number, factorial, log, rising


class Lomax(ContinuousFamily):
    """P(X > x) = (1 + x / scale)**-shape, on x >= 0.

    >>> Lomax(5, scale=7).sf(3)
    Fraction(16807, 100000)
    """

    shape = declare.shape()
    scale = declare.scale(keyword=True)
    support = declare.support(ZERO, INFINITY)
    tail_index = declare.tail_index("shape")
    in_scipy = declare.twin("lomax", "shape", scale="scale")

    def log_density(self, x: Number) -> Number:
        shape, scale = self.shape, self.scale
        return log(shape) + shape * log(scale) - (shape + 1) * log(scale + x)

    def pdf_inside(self, x: Number) -> Number:
        return self.shape / self.scale * (1 + x / self.scale) ** (-self.shape - 1)

    def cdf_inside(self, x: Number) -> Number:
        return 1 - self.sf_inside(x)

    def sf_inside(self, x: Number) -> Number:
        return (1 + x / self.scale) ** -self.shape

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        return self.scale * ((p if upper else 1 - p) ** (-1 / self.shape) - 1)

    def raw_moment(self, order: Order) -> Number:
        self.require_moment(order)
        return self.scale**order * factorial(order) * rising(self.shape, -order)

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        """scale / (scale + X) is a beta variable, and stays one when weighted by X**order."""
        if not self.has_whole_moment(order, lower, upper):
            return super().partial_moment(order, lower, upper)
        ends = (self.scale / (self.scale + x) for x in (upper, lower))
        return self.raw_moment(order) * Beta(self.shape - order, order + 1).chance_between(*ends)

    def entropy(self) -> Number:
        return log(self.scale / self.shape) + 1 + 1 / self.shape

    def peak(self) -> Number:
        return ZERO

    def draw_from(self, random: declare.Variates) -> Any:
        return random.times_expm1(self.scale, random.exponential() * random.floats(1 / self.shape))
