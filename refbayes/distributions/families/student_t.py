"""Student's t distribution."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import declare
from refbayes.distributions.moments import Order, shifted_moment
from refbayes.distributions.symmetric import Symmetric
from refbayes.distributions.symmetry import same
from refbayes.distributions.terms import log_beta
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    Number,
    beta,
    digamma,
    either,
    has_free_variable,
    incomplete_beta,
    inverse_beta,
    is_infinite,
    log,
    rising,
    simplified,
    sqrt,
    where,
)


class StudentT(Symmetric):
    """The law of loc + scale T, where T has density ∝ (1 + t**2 / df)**(-(df + 1) / 2).

    >>> StudentT(5, scale=3).var()
    Fraction(15, 1)
    """

    df = declare.shape()
    loc = declare.location(default=0)
    scale = declare.scale(default=1)
    tail_index = declare.tail_index("df")
    in_scipy = declare.twin("t", "df", "loc", "scale")
    in_torch = declare.twin("StudentT", "df", "loc", "scale")

    def log_density(self, x: Number) -> Number:
        df, t_squared = self.df, (x - self.loc) ** 2 / self.scale**2
        normaliser = log(self.scale) + log(df) / 2 + log_beta(df / 2, HALF)
        return -(df + 1) / 2 * log(1 + t_squared / df) - normaliser

    def pdf_inside(self, x: Number) -> Number:
        df, t_squared = self.df, (x - self.loc) ** 2 / self.scale**2
        normaliser = self.scale * sqrt(df) * beta(df / 2, HALF)
        return (1 + t_squared / df) ** (-(df + 1) / 2) / normaliser

    def beyond(self, distance: Number) -> Number:
        df, t = self.df, distance / self.scale
        if has_free_variable(t):
            # This form is smooth through the centre. Each side is (1 ∓ t / root) / 2, written so
            # as not to cancel there.
            root = sqrt(df + t**2)
            right, left = (df / (2 * root * (root + side * t)) for side in (1, -1))
            return either(
                t, incomplete_beta(df / 2, df / 2, right), 1 - incomplete_beta(df / 2, df / 2, left)
            )
        t_squared = distance**2 / self.scale**2
        outside = incomplete_beta(df / 2, HALF, df / (df + t_squared), t_squared / (df + t_squared))
        return outside / 2 if distance > 0 else 1 - outside / 2

    def distance(self, p: Number) -> Number | None:
        if has_free_variable(p):
            return None
        if same(p, HALF):
            return ZERO
        side, tail = (-1, 1 - p) if p > HALF else (1, p)
        x = inverse_beta(self.df / 2, HALF, 2 * tail)
        return side * self.scale * sqrt(self.df * (1 - x) / x)

    def even_moment(self, order: int) -> Number:
        half = order // 2
        return (self.df * self.scale**2) ** half * rising(HALF, half) * rising(self.df / 2, -half)

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        if not (self.has_whole_moment(order, lower, upper) and isinstance(order, int)):
            return super().partial_moment(order, lower, upper)

        def part(k: int) -> Number:
            """The mean of (X - loc)**k over the range, in which each side is a beta tail."""
            a, b, spread = (self.df - k) / 2, HALF * (k + 1), self.df * self.scale**2
            side = spread ** (HALF * k) * beta(a, b) / beta(self.df / 2, HALF) / 2

            def beyond(distance: Number) -> Number:
                if is_infinite(distance):
                    return ZERO if distance > 0 else ONE
                whole = spread + distance**2
                shares = spread / whole, distance**2 / whole
                return where(distance, lambda: incomplete_beta(a, b, *shares), ONE)

            right = beyond(lower - self.loc) - beyond(upper - self.loc)
            left = beyond(self.loc - upper) - beyond(self.loc - lower)
            return simplified(side) * (right - left if k % 2 else right + left)

        return shifted_moment(order, self.loc, part)

    def entropy(self) -> Number:
        df = self.df
        spread = log(self.scale * sqrt(df) * beta(df / 2, HALF))
        return spread + (df + 1) / 2 * (digamma((df + 1) / 2) - digamma(df / 2))

    def draw_from(self, random: declare.Variates) -> Any:
        spreads = random.times_exp(self.scale, -random.log_gamma(self.df / 2) / 2)
        return random.located(self.loc, ONE, spreads * random.normal())
