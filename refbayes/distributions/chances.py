"""Densities and chances at any point, from formulas that hold inside the support.

The point, or an end of the support, may have a free variable.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial

from refbayes.distributions.base import Distribution
from refbayes.distributions.symmetry import same
from refbayes.errors import RefbayesError
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    Number,
    compare,
    has_free_variable,
    is_evidently_positive,
    is_infinite,
    limit,
    valid_by_construction,
    where,
)


class Chances(Distribution):
    # Whether some points have mass of their own, and whether some mass is spread as a density.
    has_atoms = False
    has_density = False
    is_whole = True  # whether every point mass outside a table is at a whole number

    def support(self) -> tuple[Number, Number]:
        """The ends of the smallest closed interval that holds all the mass."""
        raise NotImplementedError

    def pdf_inside(self, x: Number) -> Number:
        raise NotImplementedError

    def cdf_inside(self, x: Number) -> Number:
        raise NotImplementedError

    def sf_inside(self, x: Number) -> Number:
        """A formula of its own, since 1 - cdf would lose the far tail."""
        raise NotImplementedError

    def pmf_at(self, x: Number) -> Number:
        return ZERO

    def pdf_at(self, x: Number) -> Number:
        lower, upper = self.support()
        if is_infinite(x) or not self.has_density:
            return ZERO
        if has_free_variable(x) or has_free_variable(lower) or has_free_variable(upper):
            inside = partial(self._if_inside, self.pdf_inside, x)
            with valid_by_construction():
                return self._up_to(lower, x, 1, lambda: self._up_to(upper, x, -1, inside))
        if lower < x < upper:
            return self.pdf_inside(x)
        return self.pdf_at_end(x) if x in (lower, upper) else ZERO

    def _up_to(self, end: Number, x: Number, way: int, inside: Callable[[], Number]) -> Number:
        """Zero past an end. At the end it is the limit, if the formula has no value there."""
        margin = way * (x - end)
        if (
            not is_infinite(end)
            and has_free_variable(margin)
            and (height := self._hole(end)) is not None
        ):
            return where(-margin, where(margin, height), inside)
        return where(margin, inside)

    def _hole(self, end: Number) -> Number | None:
        try:
            self.pdf_inside(end)
        except RefbayesError:
            with suppress(RefbayesError):
                return None if is_infinite(height := self.pdf_at_end(end)) else height
        return None

    def _if_inside(self, formula: Callable[[Number], Number], x: Number) -> Number:
        """A formula for the inside of a support, at an x that may lie outside."""
        return formula(x)

    def pdf_at_end(self, x: Number) -> Number:
        return limit(self.pdf_inside, x, 1 if x == self.support()[0] else -1)

    def cdf_at(self, x: Number) -> Number:
        return self._extend(self.cdf_inside, x, ZERO, ONE)

    def sf_at(self, x: Number) -> Number:
        return self._extend(self.sf_inside, x, ONE, ZERO)

    def _extend(
        self, tail: Callable[[Number], Number], x: Number, before: Number, after: Number
    ) -> Number:
        lower, upper = self.support()
        if is_infinite(x):
            return after if x > 0 else before
        if has_free_variable(x) or has_free_variable(lower) or has_free_variable(upper):
            with valid_by_construction():
                rest = partial(where, x - upper, after, partial(self._if_inside, tail, x))
                if self.has_atoms:
                    return where(x - lower, rest, before)
                return where(lower - x, before, rest)
        if compare(x, lower) < (0 if self.has_atoms else 1):
            return before
        return after if compare(x, upper) >= 0 else tail(x)

    def chance_below(self, x: Number) -> Number:
        """P(X < x)."""
        return self.cdf_at(x) - self.pmf_at(x)

    def chance_from(self, x: Number) -> Number:
        """P(X >= x)."""
        return self.sf_at(x) + self.pmf_at(x)

    def bound_from(self, k: Number) -> Number:
        """At least P(X >= k) + P(X < -k), and quick."""
        return self.chance_from(k) + self.chance_below(-k)

    def chance_between(self, lower: Number, upper: Number) -> Number:
        """P(lower <= X <= upper), from the tail in which it loses least to cancellation."""
        below = self.chance_below(lower)
        is_upper_tail = has_free_variable(below) and same(upper, self.support()[1])
        if is_upper_tail or is_evidently_positive(below - HALF):
            return self.chance_from(lower) - self.sf_at(upper)
        return self.cdf_at(upper) - below
