"""Student's t distribution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from refbayes.distributions.continuous import Continuous
from refbayes.exact import (
    HALF,
    INFINITY,
    ZERO,
    Number,
    beta,
    check_length,
    choose,
    digamma,
    incomplete_beta,
    inverse_beta,
    is_open,
    log,
    number,
    positive,
    rising,
    sqrt,
    total,
)

if TYPE_CHECKING:
    from numpy.random import Generator


class StudentT(Continuous):
    """The law of loc + scale T, where T has density ∝ (1 + t**2 / df)**(-(df + 1) / 2).

    >>> StudentT(5, scale=3).var()
    Fraction(15, 1)
    """

    def __init__(self, df: Any, loc: Any = 0, scale: Any = 1) -> None:
        self.df, self.loc, self.scale = (
            positive(df, "df"),
            number(loc, "loc"),
            positive(scale, "scale"),
        )

    def support(self) -> tuple[Number, Number]:
        return -INFINITY, INFINITY

    def var(self) -> Number:
        return self._central_moment(2)

    def _central_moment(self, order: int) -> Number:
        if not is_open(self.df) and self.df <= order:
            raise self._no_moment(order, f"df > {order}")
        if order % 2:
            return ZERO
        half = order // 2
        return (self.df * self.scale**2) ** half * rising(HALF, half) * rising(self.df / 2, -half)

    def _moment(self, order: int) -> Number:
        orders = range(check_length(order, "orders of moment"), -1, -1)
        return total(
            choose(order, k) * self._central_moment(k) * self.loc ** (order - k) for k in orders
        )

    def entropy(self) -> Number:
        df = self.df
        spread = log(self.scale * sqrt(df) * beta(df / 2, HALF))
        return spread + (df + 1) / 2 * (digamma((df + 1) / 2) - digamma(df / 2))

    def _density(self, x: Number) -> Number:
        df, t_squared = self.df, (x - self.loc) ** 2 / self.scale**2
        return (1 + t_squared / df) ** (-(df + 1) / 2) / (
            self.scale * sqrt(df) * beta(df / 2, HALF)
        )

    def _beyond(self, distance: Number) -> Number:
        """P(X - loc > distance), by a formula that is smooth through the centre."""
        df, t = self.df, distance / self.scale
        if is_open(t):
            root = sqrt(df + t**2)
            return incomplete_beta(df / 2, df / 2, (1 - t / root) / 2, (1 + t / root) / 2)
        t_squared = distance**2 / self.scale**2
        outside = incomplete_beta(df / 2, HALF, df / (df + t_squared), t_squared / (df + t_squared))
        return outside / 2 if distance > 0 else 1 - outside / 2

    def _cdf(self, x: Number) -> Number:
        return self._beyond(self.loc - x)

    def _sf(self, x: Number) -> Number:
        return self._beyond(x - self.loc)

    def _quantile(self, p: Number, upper: bool) -> Number:
        if p == HALF:
            return self.loc
        if p > HALF:
            p, upper = 1 - p, not upper
        x = inverse_beta(self.df / 2, HALF, 2 * p)
        distance = self.scale * sqrt(self.df * (1 - x) / x)
        return self.loc + distance if upper else self.loc - distance

    def _draw(self, rng: Generator, count: int) -> Any:
        return float(self.loc) + float(self.scale) * rng.standard_t(float(self.df), count)
