"""Predictions from a θ on all the whole numbers. A chance is at most 1, which cuts each sum."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from refbayes.distributions.discrete import Discrete
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, TooLarge
from refbayes.exact import ZERO, Number, brief, is_open, listed_series, number, taken_as_whole
from refbayes.inference.compound import Compound, Conditional, OnWholes, WithDensity
from refbayes.inference.endless import Searched

if TYPE_CHECKING:
    from numpy.random import Generator


def endless_compound(mixing: Univariate, given: Conditional) -> Univariate | None:
    """The marginal distribution of X, unless its law given θ cannot be traced."""
    first = given(mixing.support()[0])
    is_continuous = isinstance(first, Univariate) and not first.has_atoms
    if not (is_continuous or isinstance(first, Discrete)):
        return None
    try:
        with taken_as_whole():
            return (_EndlessWithDensity if is_continuous else _EndlessOnWholes)(mixing, given)
    except InvalidInput:
        return None


class _Endless(Compound):
    def _average(self, quantity: Callable[[Any], Number]) -> Number:
        with taken_as_whole():
            return super()._average(quantity)

    def _term(self, chance: str, k: int, x: Number) -> Number:
        weight = self.mixing._pmf_anywhere(number(k))
        return weight * getattr(self.given(number(k)), chance)(x) if weight else ZERO

    def _rest(self, k: int) -> Number:
        mixing = self.mixing
        return (mixing._bound_from if isinstance(mixing, Searched) else mixing._from)(number(k))

    def _averaged(self, chance: str, x: Number) -> Number:
        if is_open(x):
            return listed_series(partial(self._term, chance), self._rest, x)
        return listed_series(partial(self._term, chance, x=x), self._rest)

    def _moment(self, order: int) -> Number:
        try:
            return self.var() + self.mean() ** 2 if order == 2 else super()._moment(order)
        except InvalidInput:  # the law has no formula for it in a free count
            raise self._too_many() from None

    def entropy(self) -> Number:
        raise self._too_many()

    def _too_many(self) -> TooLarge:
        return TooLarge(
            f"that needs every value of {brief(self.mixing)} at once: "
            "Truncated(prior, upper=) leaves finitely many"
        )

    def _draw(self, rng: Generator, count: int) -> Any:
        with taken_as_whole():
            return super()._draw(rng, count)


class _EndlessWithDensity(_Endless, WithDensity):
    def _cdf(self, x: Number) -> Number:
        return self._averaged("_cdf_anywhere", x)

    def _sf(self, x: Number) -> Number:
        return self._averaged("_sf_anywhere", x)

    def _density(self, x: Number) -> Number:
        if is_open(x):
            raise self._too_many()
        return super()._density(x)


class _EndlessOnWholes(_Endless, OnWholes):
    @cached_property
    def _masses(self) -> dict[Number, Number]:
        return {}

    def _mass(self, k: Number) -> Number:
        return self._masses.setdefault(k, self._averaged("_pmf_anywhere", k))

    def _cdf_at(self, k: Number) -> Number:
        return self._averaged("_cdf_anywhere", k)

    def _sf_at(self, k: Number) -> Number:
        return self._averaged("_sf_anywhere", k)

    def _quantile_guess(self, p: Number, upper: bool) -> int:
        return int(self.given(self.mixing.median())._quantile(p, upper))
