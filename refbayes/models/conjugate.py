"""Beta and gamma posteriors in bulk: one prior, updated by a pair of whole numbers in each term."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from refbayes.distributions import Beta, Gamma
from refbayes.distributions.univariate import Univariate
from refbayes.exact import ONE, Column, Number, beta, gamma, product
from refbayes.models.ladders import ConjugateMixture
from refbayes.models.parts import Part

if TYPE_CHECKING:
    from numpy.random import Generator


def _tabulated(function: Callable[[Number], Number], wholes: Sequence[int]) -> Column:
    """`function` of each whole number, worked out once for each different one."""
    places = {whole: place for place, whole in enumerate(dict.fromkeys(wholes))}
    return Column.of(places).map(function).take(map(places.__getitem__, wholes))


def _rising(x: Number, count: int) -> Number:
    return product(x + step for step in range(count))


class Conjugate(Part):
    """The first statistic adds to the prior's `shape`."""

    shape: Number

    # How the second statistic may change as the first goes up by one, for `ratio` and `gap`.
    steps: tuple[int, ...]

    def __init__(self, prior: Any, first: Sequence[int], second: Sequence[int]) -> None:
        self.prior, self.statistics = prior, (first, second)

    def posterior(self, first: int, second: int, /) -> Univariate:
        raise NotImplementedError

    def evidences(self) -> Column:
        """The prior mean of the likelihood's kernel in each term."""
        raise NotImplementedError

    def ratio(self, x: Number, step: int) -> Number:
        """What one step multiplies the kernel by."""
        raise NotImplementedError

    def gap(self, x: Number, step: int) -> Number:
        """One step lowers the cdf by this, times the density over the shape."""
        raise NotImplementedError

    def fall(self, first: int, second: int, step: int, /) -> Number:
        """A posterior's log density has the slope (shape + first - 1 - fall * ratio) / gap."""
        raise NotImplementedError

    def moments(self, order: int) -> Column:
        raise NotImplementedError

    def _rising_shapes(self, order: int) -> Column:
        return Column.of(self.statistics[0]).map(lambda first: _rising(self.shape + first, order))

    @cached_property
    def means(self) -> Column:
        return self.moments(1)

    def merged(self, weights: Column) -> tuple[Self, Column]:
        """One term for each different pair of statistics, with all of that pair's weight."""
        groups: dict[tuple[int, int], list[int]] = defaultdict(list)
        for term, pair in enumerate(zip(*self.statistics, strict=True)):
            groups[pair].append(term)
        if len(groups) == len(weights):
            return self, weights
        sums = Column.of(weights.take(terms).sum() for terms in groups.values())
        return type(self)(self.prior, *zip(*groups, strict=True)), sums

    def marginal(self, weights: Column) -> Univariate:
        part, sums = self.merged(weights)
        return ConjugateMixture(part, sums) if len(sums) > 1 else part.posterior(*part.pair(0))

    def pair(self, term: int) -> tuple[int, int]:
        return self.statistics[0][term], self.statistics[1][term]

    @cached_property
    def _floats(self) -> Any:
        import numpy as np

        return np.array(self.statistics, dtype=float)


class Chance(Conjugate):
    """A Beta prior, with successes and failures."""

    prior: Beta
    steps = (0, -1)

    @property
    def shape(self) -> Number:  # type: ignore[override]
        return self.prior.a

    @cached_property
    def _trials(self) -> list[int]:
        return list(map(sum, zip(*self.statistics, strict=True)))

    def posterior(self, successes: int, failures: int) -> Beta:
        return Beta(self.prior.a + successes, self.prior.b + failures)

    def evidences(self) -> Column:
        a, b = self.prior.a, self.prior.b
        successes, failures = map(Column.of, self.statistics)
        return successes.map(lambda s, f: beta(a + s, b + f) / beta(a, b), failures)

    def ratio(self, x: Number, step: int) -> Number:
        return x * (1 - x) ** step

    def gap(self, x: Number, step: int) -> Number:
        return x * (1 - x) ** (1 + step)

    def fall(self, successes: int, failures: int, step: int) -> Number:
        return self.prior.b + failures - 1 + (1 + step) * (self.prior.a + successes - 1)

    def moments(self, order: int) -> Column:
        size = self.prior.a + self.prior.b
        below = _tabulated(lambda trials: ONE / _rising(size + trials, order), self._trials)
        return self._rising_shapes(order) * below

    def draw(self, rng: Generator, terms: Any) -> Any:
        successes, failures = self._floats[:, terms]
        return rng.beta(float(self.prior.a) + successes, float(self.prior.b) + failures)


class Rate(Conjugate):
    """A Gamma prior, with events and the periods that they fell in."""

    prior: Gamma
    steps = (0,)

    @property
    def shape(self) -> Number:  # type: ignore[override]
        return self.prior.shape

    def posterior(self, events: int, periods: int) -> Gamma:
        return Gamma(self.shape + events, rate=self.prior.rate + periods)

    def evidences(self) -> Column:
        shape, rate = self.shape, self.prior.rate
        events, periods = map(Column.of, self.statistics)
        constant = rate**shape / gamma(shape)
        return events.map(
            lambda n, t: constant * gamma(shape + n) * (rate + t) ** -(shape + n), periods
        )

    def ratio(self, x: Number, step: int) -> Number:
        return x

    gap = ratio

    def fall(self, events: int, periods: int, step: int) -> Number:
        return self.prior.rate + periods

    def moments(self, order: int) -> Column:
        below = _tabulated(
            lambda periods: (self.prior.rate + periods) ** -order, self.statistics[1]
        )
        return self._rising_shapes(order) * below

    def rest(self, prior: Gamma, events: int, periods: int) -> Rate:
        """Another rate, which takes what this one leaves of these totals."""
        ours = self.statistics
        return Rate(prior, [events - n for n in ours[0]], [periods - n for n in ours[1]])

    def draw(self, rng: Generator, terms: Any) -> Any:
        events, periods = self._floats[:, terms]
        return rng.standard_gamma(float(self.shape) + events) / (float(self.prior.rate) + periods)
