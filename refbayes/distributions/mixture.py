"""Finite mixtures."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from refbayes.distributions.base import Distribution
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput
from refbayes.exact import (
    Column,
    Number,
    invalid,
    is_collection,
    maximum,
    minimum,
    nonnegative,
    solve,
    total,
)

if TYPE_CHECKING:
    from numpy.random import Generator


class Mixture(Univariate):
    """Draw a component with chance proportional to its weight, then draw from it.

    >>> Mixture([Beta(10, 20), Beta(20, 10)], weights=[3, 1]).mean()
    Fraction(5, 12)
    """

    def __init__(
        self, components: Iterable[Univariate], weights: Iterable[Any] | None = None
    ) -> None:
        self.components = tuple(components) if is_collection(components) else ()
        if not self.components or not all(isinstance(c, Distribution) for c in self.components):
            raise invalid("components", components, "a list of distributions")
        given = [1] * len(self.components) if weights is None else weights
        shares = (
            [nonnegative(weight, "a weight") for weight in given] if is_collection(given) else []
        )
        if len(shares) != len(self.components):
            raise invalid(
                "weights", weights, f"a list of {len(self.components)}, one for each component"
            )
        if not (whole := total(shares)):
            raise InvalidInput("a mixture needs at least one positive weight")
        self.weights = tuple(share / whole for share in shares)
        self._parts = [(w, c) for w, c in zip(self.weights, self.components, strict=True) if w]
        self.has_atoms = any(component.has_atoms for _, component in self._parts)
        self.has_density = any(component.has_density for _, component in self._parts)

    def _average(self, quantity: Callable[[Univariate], Number]) -> Number:
        return total(weight * quantity(component) for weight, component in self._parts)

    def support(self) -> tuple[Number, Number]:
        lowers, uppers = zip(*(component.support() for _, component in self._parts), strict=True)
        return minimum(lowers), maximum(uppers)

    def mean(self) -> Number:
        return self._average(lambda component: component.mean())

    def var(self) -> Number:
        mean = self.mean()
        return self._average(lambda component: component.var() + (component.mean() - mean) ** 2)

    def _moment(self, order: int) -> Number:
        return self._average(lambda component: component._moment(order))

    def expect(self, function: Callable[[Number], Any]) -> Number:
        return self._average(lambda component: component.expect(function))

    def _pdf_anywhere(self, x: Number) -> Number:
        return self._average(lambda component: component._pdf_anywhere(x))

    _density = _pdf_anywhere

    def _pmf_anywhere(self, x: Number) -> Number:
        return self._average(lambda component: component._pmf_anywhere(x))

    def _cdf(self, x: Number) -> Number:
        return self._average(lambda component: component._cdf_anywhere(x))

    def _sf(self, x: Number) -> Number:
        return self._average(lambda component: component._sf_anywhere(x))

    def _quantile(self, p: Number, upper: bool) -> Number:
        if self.has_atoms:
            raise NotImplementedError
        return solve(
            self._sf if upper else self._cdf, p, *self.support(), guess="1/2", decreasing=upper
        )

    def _draw(self, rng: Generator, count: int) -> Any:
        import numpy as np

        counts = rng.multinomial(count, Column.of(weight for weight, _ in self._parts).shares())
        draws = [part._draw(rng, n) for n, (_, part) in zip(counts, self._parts, strict=True)]
        return rng.permutation(np.concatenate(draws))
