"""Distributions that are known by their density up to a constant, and worked by integration."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

from refbayes.distributions.continuous import Continuous
from refbayes.distributions.univariate import Univariate
from refbayes.exact import Number, integral, maximum, minimum
from refbayes.inference.kernels import Kernel


class Unnormalised(Continuous):
    """A subclass supplies `support` and `_shape`, which is proportional to the density."""

    def _shape(self, x: Number) -> Number:
        raise NotImplementedError

    @cached_property
    def _area(self) -> Number:
        return integral(self._shape, *self.support())

    def _density(self, x: Number) -> Number:
        return self._shape(x) / self._area

    def _cdf(self, x: Number) -> Number:
        return integral(self._shape, self.support()[0], x) / self._area

    def _sf(self, x: Number) -> Number:
        return integral(self._shape, x, self.support()[1]) / self._area

    def _expect(self, function: Callable[[Number], Any], lower: Number, upper: Number) -> Number:
        return integral(lambda x: function(x) * self._shape(x), lower, upper) / self._area


class Posterior(Unnormalised):
    """The density ∝ prior × kernel."""

    def __init__(self, prior: Univariate, kernel: Kernel) -> None:
        self.prior, self.kernel = prior, kernel

    def support(self) -> tuple[Number, Number]:
        lowers, uppers = zip(self.prior.support(), self.kernel.support(), strict=True)
        return maximum(lowers), minimum(uppers)

    def _shape(self, x: Number) -> Number:
        return self.prior._density(x) * self.kernel(x)
