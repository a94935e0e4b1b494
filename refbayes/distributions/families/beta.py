"""The beta distribution."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import declare
from refbayes.distributions.family import ContinuousFamily
from refbayes.distributions.generic.beta_regions import beta_region
from refbayes.distributions.moments import Order
from refbayes.distributions.symmetry import same
from refbayes.distributions.terms import log_beta, times_log
from refbayes.exact import (
    HALF,
    ONE,
    PI,
    ZERO,
    Number,
    SignInterval,
    beta,
    digamma,
    incomplete_beta,
    inverse_beta,
    log,
    sign,
    sqrt,
)


class Beta(ContinuousFamily):
    """The density x**(a - 1) (1 - x)**(b - 1) / B(a, b), on [0, 1].

    >>> Beta(11, 5).mean(), Beta(11, 5).sf("1/2")
    (Fraction(11, 16), Fraction(30827, 32768))
    """

    a = declare.shape()
    b = declare.shape()
    support = declare.support(ZERO, ONE)
    in_scipy = declare.twin("beta", "a", "b")
    in_torch = declare.twin("Beta", "a", "b")

    def log_density(self, x: Number) -> Number:
        return times_log(self.a - 1, x) + times_log(self.b - 1, 1 - x) - log_beta(self.a, self.b)

    def log_ceiling(self, x: Number) -> Number:
        """By Stirling's bounds, with Hellinger's distance below the relative entropy."""
        distance = (sqrt(self.a * (1 - x)) - sqrt(self.b * x)) ** 2
        return log(self.a / (2 * PI)) / 2 - log(x * (1 - x)) - distance

    def pdf_inside(self, x: Number) -> Number:
        return x ** (self.a - 1) * (1 - x) ** (self.b - 1) / beta(self.a, self.b)

    def cdf_inside(self, x: Number) -> Number:
        return incomplete_beta(self.a, self.b, x)

    def sf_inside(self, x: Number) -> Number:
        return incomplete_beta(self.b, self.a, 1 - x, x)

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        return inverse_beta(self.a, self.b, p, upper)

    def mean(self) -> Number:
        return self.a / (self.a + self.b)

    def var(self) -> Number:
        return self.a * self.b / ((self.a + self.b) ** 2 * (self.a + self.b + 1))

    def raw_moment(self, order: Order) -> Number:
        return beta(self.a + self.b, order) / beta(self.a, order) if order else ONE

    def weighted(self, order: Order) -> Beta:
        return Beta(self.a + order, self.b)

    def entropy(self) -> Number:
        a, b = self.a, self.b
        own = (a - 1) * digamma(a) + (b - 1) * digamma(b)
        return log(beta(a, b)) - own + (a + b - 2) * digamma(a + b)

    def _monotone_intervals(self) -> list[SignInterval]:
        """It has a peak, or a trough, or else no turn."""
        a, b = self.a, self.b
        if (a - 1) * (b - 1) > 0:
            return self.turning_at((a - 1) / (a + b - 2), sign(a - 1))
        return [SignInterval(ZERO, ONE, sign(a - b), self.pdf_inside)]

    def hpd_at(self, level: Number) -> list[Any]:
        return beta_region(self, Beta(self.b, self.a), level)

    def symmetry_centre(self) -> Number | None:
        return HALF if same(self.a, self.b) else None

    def reflected(self, centre: Number) -> Beta | None:
        return Beta(self.b, self.a) if same(centre, HALF) else None

    def draw_from(self, random: declare.Variates) -> Any:
        return random.beta_pair(self.a, self.b)[0]
