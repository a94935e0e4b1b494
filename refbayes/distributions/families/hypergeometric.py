"""The hypergeometric distribution."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from refbayes.distributions import declare
from refbayes.distributions.counting import Counting
from refbayes.distributions.symmetry import same
from refbayes.distributions.terms import log_choose
from refbayes.exact import (
    ONE,
    GammaRatio,
    Number,
    choose,
    has_free_variable,
    maximum,
    minimum,
    rising,
)


class Hypergeometric(Counting):
    """The number of successes among draws without replacement from a population.

    >>> Hypergeometric(population=52, successes=4, draws=2).pmf(2)
    Fraction(1, 221)
    """

    population = declare.count(keyword=True)
    successes = declare.count(keyword=True, at_most="population")
    draws = declare.count(keyword=True, at_most="population")
    in_scipy = declare.twin("hypergeom", "population", "successes", "draws")

    @cached_property
    def _failures(self) -> Number:
        return self.population - self.successes

    def support(self) -> tuple[Number, Number]:
        return self._ends

    @cached_property
    def _ends(self) -> tuple[Number, Number]:
        return maximum(0, self.draws - self._failures), minimum(self.successes, self.draws)

    def log_density(self, k: Number) -> Number:
        chosen = log_choose(self.successes, k) + log_choose(self._failures, self.draws - k)
        return chosen - log_choose(self.population, self.draws)

    def pmf_inside(self, k: Number) -> Number:
        # The law is the same with these two swapped, and the smaller gives shorter numbers.
        few, many = minimum(self.draws, self.successes), maximum(self.draws, self.successes)
        chosen = choose(many, k) * choose(self.population - many, few - k)
        return chosen / choose(self.population, few)

    def proportions(self) -> GammaRatio:
        successes, draws, spare = self.successes, self.draws, self._failures - self.draws
        return GammaRatio(ONE, [], [(ONE, 1), (spare + 1, 1), (successes + 1, -1), (draws + 1, -1)])

    def _is_long_sum(self, count: Number) -> bool:
        """A tail is negligible after some 14 standard deviations."""
        return super()._is_long_sum(count) and self.var() > 10**7

    def mean(self) -> Number:
        return self.draws * self.successes / maximum(self.population, 1)

    def var(self) -> Number:
        population = maximum(self.population, 2)
        left = self._failures * (self.population - self.draws)
        return self.mean() * left / (population * (population - 1))

    def factorial_moment(self, order: int) -> Number:
        counts = self.successes, self.draws, self.population
        a, b, c = (rising(n - order + 1, order) for n in counts)
        return a * b / c

    def weighted(self, order: int) -> Hypergeometric:
        return Hypergeometric(**{name: n - order for name, n in self.parameters.items()})

    def reflected(self, centre: Number) -> Hypergeometric | None:
        """Count the failures that were drawn, or the successes that were not."""
        if same(2 * centre, self.draws):
            mirror = self.changed(successes=self._failures)
            if same(mirror, self) or not same(self.draws, self.successes):
                return mirror
        if same(2 * centre, self.successes):
            return self.changed(draws=self.population - self.draws)
        return None

    def draw_from(self, random: declare.Variates) -> Any:
        population, successes, draws = self.population, self.successes, self.draws
        if has_free_variable(self.var()):
            return None
        if population < 10**9:
            counts = map(int, (successes, self._failures, draws))
            return random.rng.hypergeometric(*counts, random.count)  # type: ignore[call-overload]
        if self.var() <= 10**9:
            return None
        lean = (1 - 2 * successes / population) * (population - 2 * draws) / (population - 2)
        return random.nearly_normal(self.mean(), self.var(), lean)
