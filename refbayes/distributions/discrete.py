"""Distributions on the whole numbers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from refbayes.distributions.generic import counts
from refbayes.distributions.generic.tables import WithMasses
from refbayes.exact import (
    ONE,
    ZERO,
    Number,
    has_free_variable,
    number,
)

if TYPE_CHECKING:
    from numpy.random import Generator


class Discrete(WithMasses):
    """A subclass supplies `pmf_inside`, `cdf_whole` and `sf_whole`, for whole k in its support."""

    has_atoms = True
    support_within, quantile_inside = counts.support_within, counts.quantile
    partial_mean, entropy_within = counts.partial_mean, counts.entropy_within

    def pmf_inside(self, k: Number) -> Number:
        raise NotImplementedError

    def cdf_whole(self, k: Number) -> Number:
        raise NotImplementedError

    def sf_whole(self, k: Number) -> Number:
        raise NotImplementedError

    def pmf_at(self, x: Number) -> Number:
        is_value = counts.is_value(self, x)
        return self.remembered(self.pmf_inside, math.floor(x)) if is_value else ZERO

    def cdf_inside(self, x: Number) -> Number:
        return self.remembered(self.cdf_whole, math.floor(x))

    def sf_inside(self, x: Number) -> Number:
        return self.remembered(self.sf_whole, math.floor(x))

    def chance_below(self, x: Number) -> Number:
        return self.cdf_at(counts.whole_below(x))

    def chance_from(self, x: Number) -> Number:
        return self.sf_at(counts.whole_below(x))

    def chance_between_wholes(self, lower: Number, upper: Number) -> Number:
        """For ends that may have free variables, if the caller answers for their being whole."""

        def cdf(k: Number) -> Number:
            return self._extend(self.cdf_whole, k, ZERO, ONE)

        below = cdf(lower - 1) if has_free_variable(lower) else self.chance_below(lower)
        return (cdf(upper) if has_free_variable(upper) else self.cdf_at(upper)) - below

    def _quantile_guess(self, p: Number, upper: bool) -> int:
        return counts.normal_guess(self, p, upper)

    def quantile_estimate(self, p: Number, upper: bool) -> Number:
        return number(self._quantile_guess(p, upper))

    def draw(self, rng: Generator, count: int) -> Any:
        from refbayes.distributions.generic import inversion

        return inversion.from_masses(self, rng, count)
