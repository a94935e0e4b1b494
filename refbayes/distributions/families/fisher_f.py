"""Fisher's F distribution."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import declare
from refbayes.distributions.families.beta import Beta
from refbayes.distributions.family import ContinuousFamily
from refbayes.distributions.moments import Order
from refbayes.distributions.terms import log_beta, times_log
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    Number,
    beta,
    digamma,
    incomplete_beta,
    inverse_beta,
    log,
    maximum,
    rising,
)


class FisherF(ContinuousFamily):
    """The law of (U / df1) / (V / df2), for independent ChiSquared(df1) and ChiSquared(df2).

    >>> FisherF(3, 10).var()
    Fraction(275, 144)
    """

    df1 = declare.shape()
    df2 = declare.shape()
    support = declare.support(ZERO, INFINITY)
    in_scipy = declare.twin("f", "df1", "df2")
    in_torch = declare.twin("FisherSnedecor", "df1", "df2")

    def log_density(self, x: Number) -> Number:
        a, b = self.df1 / 2, self.df2 / 2
        kernel = times_log(a - 1, x) - (a + b) * log(b + a * x)
        return kernel + a * log(a) + b * log(b) - log_beta(a, b)

    def pdf_inside(self, x: Number) -> Number:
        a, b = self.df1 / 2, self.df2 / 2
        return (a / b) ** a * x ** (a - 1) * (1 + a * x / b) ** (-a - b) / beta(a, b)

    def _shares(self, x: Number) -> tuple[Number, Number]:
        """The shares of U and V in their sum, which are beta variables."""
        whole = self.df1 * x + self.df2
        return self.df1 * x / whole, self.df2 / whole

    def cdf_inside(self, x: Number) -> Number:
        return incomplete_beta(self.df1 / 2, self.df2 / 2, *self._shares(x))

    def sf_inside(self, x: Number) -> Number:
        return incomplete_beta(self.df2 / 2, self.df1 / 2, *self._shares(x)[::-1])

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        share = inverse_beta(self.df1 / 2, self.df2 / 2, p, upper)
        return self.df2 * share / (self.df1 * (1 - share))

    def tail_index(self) -> tuple[Number, str]:
        return self.df2 / 2, "df2 / 2"

    def raw_moment(self, order: Order) -> Number:
        self.require_moment(order)
        a, b = self.df1 / 2, self.df2 / 2
        return (b / a) ** order * rising(a, order) * rising(b, -order)

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        """V's share stays a beta variable when weighted by X**order."""
        if not self.has_whole_moment(order, lower, upper):
            return super().partial_moment(order, lower, upper)
        moment, ends = (
            self.raw_moment(order),
            (self.df2 / (self.df1 * x + self.df2) for x in (upper, lower)),
        )
        return moment * Beta(self.df2 / 2 - order, self.df1 / 2 + order).chance_between(*ends)

    def entropy(self) -> Number:
        a, b = self.df1 / 2, self.df2 / 2
        own = (1 - a) * digamma(a) - (1 + b) * digamma(b)
        return log(b / a * beta(a, b)) + own + (a + b) * digamma(a + b)

    def peak(self) -> Number:
        return maximum(self.df1 - 2, 0) / self.df1 * self.df2 / (self.df2 + 2)

    def draw_from(self, random: declare.Variates) -> Any:
        logs = random.log_gamma(self.df1 / 2) - random.log_gamma(self.df2 / 2)
        return random.times_exp(ONE, logs)
