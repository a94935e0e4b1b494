"""The hypergeometric distribution."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from refbayes.distributions.discrete import Discrete
from refbayes.exact import ONE, ZERO, Number, brief, choose, integer, invalid, number, ratio_sum

if TYPE_CHECKING:
    from numpy.random import Generator


class Hypergeometric(Discrete):
    """The number of successes among draws without replacement from a population.

    >>> Hypergeometric(population=52, successes=4, draws=2).pmf(2)
    Fraction(1, 221)
    """

    def __init__(self, *, population: Any, successes: Any, draws: Any) -> None:
        self.population = number(integer(population, "population"))
        self.successes, self.draws = (
            number(integer(successes, "successes")),
            number(integer(draws, "draws")),
        )
        for name, count in (("successes", self.successes), ("draws", self.draws)):
            if count > self.population:
                raise invalid(name, count, f"at most the population, {brief(self.population)}")

    def support(self) -> tuple[Number, Number]:
        return max(ZERO, self.successes + self.draws - self.population), min(
            self.successes, self.draws
        )

    def mean(self) -> Number:
        return self.draws * self.successes / max(self.population, ONE)

    def var(self) -> Number:
        population = self.population
        if population < 2:
            return ZERO
        return (
            self.mean()
            * (1 - self.successes / population)
            * (population - self.draws)
            / (population - 1)
        )

    def _mass(self, k: Number) -> Number:
        # The law is the same with these two swapped, and the smaller gives shorter numbers.
        few, many = sorted([self.draws, self.successes])
        return (
            choose(many, k) * choose(self.population - many, few - k) / choose(self.population, few)
        )

    def _at_least(self, k: Number) -> Number:
        successes, draws = self.successes, self.draws
        steps = [(k - successes, k + 1), (k - draws, k + 1 + self.population - successes - draws)]
        return self._mass(k) * ratio_sum(steps, ONE, int(min(successes, draws) - k) + 1)

    def _sf_at(self, k: Number) -> Number:
        if k >= self.mean():
            return self._at_least(k + 1)
        failures = self.population - self.successes
        mirror = Hypergeometric(population=self.population, successes=failures, draws=self.draws)
        return 1 - mirror._at_least(self.draws - k)

    def _draw(self, rng: Generator, count: int) -> Any:
        failures = self.population - self.successes
        return rng.hypergeometric(int(self.successes), int(failures), int(self.draws), count)
