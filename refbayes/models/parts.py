"""One parameter of a summed model: its law in each term of the sum."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from refbayes.distributions import Beta, Finite, Gamma, Mixture
from refbayes.distributions.univariate import Univariate
from refbayes.exact import Column, Number, beta, gamma, number

if TYPE_CHECKING:
    from numpy.random import Generator


class Part:
    def means(self) -> Column:
        """The parameter's mean in each term."""
        raise NotImplementedError

    def marginal(self, weights: Column) -> Univariate:
        raise NotImplementedError

    def draw(self, rng: Generator, terms: Any) -> Any:
        """One draw for each entry in an array of the terms' places."""
        raise NotImplementedError


class Hidden(Part):
    """The summed quantity itself, with one of its values in each term."""

    def __init__(self, prior: Finite) -> None:
        self.prior = prior

    def means(self) -> Column:
        return self.prior._points

    def marginal(self, weights: Column) -> Finite:
        return Finite._from_columns(self.prior._values, weights)

    def draw(self, rng: Generator, terms: Any) -> Any:
        return self.prior._table()[terms]


class Listed(Part):
    """Any distribution in each term."""

    def __init__(self, laws: Sequence[Univariate]) -> None:
        self.laws = laws

    def means(self) -> Column:
        return Column.of(law.mean() for law in self.laws)

    def marginal(self, weights: Column) -> Univariate:
        first = self.laws[0]
        return first if all(law is first for law in self.laws) else Mixture(self.laws, weights)

    def draw(self, rng: Generator, terms: Any) -> Any:
        import numpy as np

        places, counts = np.unique(terms, return_counts=True)
        draws = [self.laws[place]._draw(rng, n) for place, n in zip(places, counts, strict=True)]
        return np.concatenate(draws or [[]])[terms.argsort().argsort()]


class Conjugate(Part):
    """A conjugate prior, updated in each term by two whole numbers."""

    def __init__(self, prior: Any, first: list[int], second: list[int]) -> None:
        self.prior, self.statistics = prior, (first, second)
        self._groups: dict[tuple[int, int], list[int]] = defaultdict(list)
        for term, pair in enumerate(zip(first, second, strict=True)):
            self._groups[pair].append(term)
        self._columns = [Column.of(values) for values in zip(*self._groups, strict=True)]

    def posterior(self, first: Number, second: Number) -> Univariate:
        raise NotImplementedError

    def evidence(self, first: Number, second: Number) -> Number:
        """The prior mean of the likelihood's kernel."""
        raise NotImplementedError

    def _in_each_term(self, quantity: Any) -> Column:
        """Worked out once for each different pair of statistics."""
        values = self._columns[0].map(quantity, self._columns[1])
        if len(values) == len(self.statistics[0]):
            return values
        place = {pair: index for index, pair in enumerate(self._groups)}
        return values.take(map(place.__getitem__, zip(*self.statistics, strict=True)))

    def evidences(self) -> Column:
        return self._in_each_term(self.evidence)

    @cached_property
    def _means(self) -> Column:
        return self._in_each_term(lambda *pair: self.posterior(*pair).mean())

    def means(self) -> Column:
        return self._means

    def marginal(self, weights: Column) -> Univariate:
        if len(self._groups) == 1:
            return self.posterior(*map(number, *self._groups))
        if len(self._groups) < len(weights):
            weights = Column.of(weights.take(terms).sum() for terms in self._groups.values())
        return Mixture(list(map(self.posterior, *self._columns)), weights)

    def _statistics_in(self, terms: Any) -> Any:
        import numpy as np

        return np.array(self.statistics, dtype=float)[:, terms]


class Chance(Conjugate):
    """A Beta prior, with successes and failures."""

    prior: Beta

    def posterior(self, successes: Number, failures: Number) -> Beta:
        return Beta(self.prior.a + successes, self.prior.b + failures)

    def evidence(self, successes: Number, failures: Number) -> Number:
        a, b = self.prior.a, self.prior.b
        return beta(a + successes, b + failures) / beta(a, b)

    def draw(self, rng: Generator, terms: Any) -> Any:
        successes, failures = self._statistics_in(terms)
        return rng.beta(float(self.prior.a) + successes, float(self.prior.b) + failures)


class Rate(Conjugate):
    """A Gamma prior, with events and the periods that they fell in."""

    prior: Gamma

    def posterior(self, events: Number, periods: Number) -> Gamma:
        return Gamma(self.prior.shape + events, rate=self.prior.rate + periods)

    def evidence(self, events: Number, periods: Number) -> Number:
        shape, rate = self.prior.shape, self.prior.rate
        return (
            gamma(shape + events)
            / gamma(shape)
            * rate**shape
            * (rate + periods) ** -(shape + events)
        )

    def rest(self, prior: Gamma, events: int, periods: int) -> Rate:
        """Another rate, which takes what this one leaves of these totals."""
        ours = self.statistics
        return Rate(prior, [events - n for n in ours[0]], [periods - n for n in ours[1]])

    def draw(self, rng: Generator, terms: Any) -> Any:
        events, periods = self._statistics_in(terms)
        shape, rate = float(self.prior.shape), float(self.prior.rate)
        return rng.standard_gamma(shape + events) / (rate + periods)
