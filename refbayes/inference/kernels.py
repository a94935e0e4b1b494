"""Likelihoods up to a constant factor: all that a posterior knows of the data.

A kernel's parameters are sufficient statistics. It holds nothing of the experiment, so two
experiments with proportional likelihoods cannot give different posteriors.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from refbayes.distributions.base import Value
from refbayes.errors import InvalidInput
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    Column,
    Number,
    brief,
    exp,
    invalid,
    is_collection,
    is_open,
    number,
    product,
    where,
)


class Kernel(Value):
    """A function of θ that is proportional to the likelihood."""

    # What θ is, the closed range that it must lie in, and whether it may be zero.
    meaning = "θ"
    space = (-INFINITY, INFINITY)
    allows_zero = True
    # How many numbers θ holds, or None if the prior is left to say.
    dimension: int | None = 1

    def __call__(self, *theta: Any) -> Number:
        """The bare formula, which holds within `support`."""
        raise NotImplementedError

    def support(self) -> tuple[Number, Number]:
        """The range outside which the likelihood is zero."""
        return self.space

    def at(self, theta: Any) -> Number:
        """The value at one θ, which is checked."""
        parts = list(theta) if is_collection(theta) else [theta]
        return self.over([Column.of([number(part, "θ")]) for part in parts])[0]

    def over(self, coordinates: Sequence[Column]) -> Column:
        """The values at many θ, given as one column for each number in θ."""
        if len(coordinates) != self.dimension:
            raise InvalidInput(
                f"θ has {len(coordinates)} number(s), but must have {self.dimension}: "
                f"it is {self.meaning}"
            )
        if not any(is_open(column[0]) for column in coordinates):
            self._check(*coordinates)
        return coordinates[0].map(self, *coordinates[1:])

    def _check(self, *coordinates: Column) -> None:
        self.check_range(*extremes(coordinates[-1]), has_atoms=True)

    def check_range(self, lower: Number, upper: Number, has_atoms: bool = False) -> None:
        """Refuse values of θ that have no meaning in the experiment."""
        least, most = self.space
        if lower < least or upper > most or (has_atoms and not self.allows_zero and lower == 0):
            rule = "zero or more" if self.allows_zero else "positive"
            raise InvalidInput(
                f"θ can be {brief(upper if upper > most else lower)}, but as {self.meaning} it must "
                f"be {rule if most == INFINITY else f'between {least} and {most}'}; "
                "Truncated(prior, lower=, upper=) confines a prior"
            )


def extremes(values: Column) -> tuple[Number, Number]:
    """The least and the greatest entry."""
    return values[(values * -ONE).largest()[0]], values[values.largest()[0]]


class BernoulliKernel(Kernel):
    """θ**successes (1 - θ)**failures."""

    meaning, space = "the chance of a success", (ZERO, ONE)

    def __init__(self, successes: int, failures: int) -> None:
        self.successes, self.failures = successes, failures

    def __call__(self, *theta: Number) -> Number:
        (chance,) = theta
        return chance**self.successes * (1 - chance) ** self.failures


class RateKernel(Kernel):
    """θ**events exp(-exposure θ)."""

    meaning, space = "a rate", (ZERO, INFINITY)

    def __init__(self, events: int, exposure: Number) -> None:
        self.events, self.exposure = events, exposure

    def __call__(self, *theta: Number) -> Number:
        (rate,) = theta
        return rate**self.events * exp(-self.exposure * rate)


class MeanKernel(Kernel):
    """exp(-precision (θ - centre)**2 / 2), where `precision` is that of the sample's mean."""

    meaning = "a mean"

    def __init__(self, centre: Number, precision: Number) -> None:
        self.centre, self.precision = centre, precision

    def __call__(self, *theta: Number) -> Number:
        (mean,) = theta
        return exp(-self.precision * (mean - self.centre) ** 2 / 2)


class VarianceKernel(Kernel):
    """θ**(-count / 2) exp(-squares / (2 θ)), for squared distances from the known mean."""

    meaning, space, allows_zero = "a variance", (ZERO, INFINITY), False

    def __init__(self, count: int, squares: Number) -> None:
        self.count, self.squares = count, squares

    def __call__(self, *theta: Number) -> Number:
        (variance,) = theta
        return variance ** (-number(self.count) / 2) * exp(-self.squares / (2 * variance))


class SampleKernel(Kernel):
    """The same for θ = (mean, variance), with squared distances from the sample's own centre."""

    meaning, space, allows_zero = "a pair (mean, variance)", (ZERO, INFINITY), False
    dimension = 2

    def __init__(self, count: int, centre: Number, squares: Number) -> None:
        self.count, self.centre, self.squares = count, centre, squares

    def __call__(self, *theta: Number) -> Number:
        mean, variance = theta
        return self.given_mean(mean)(variance)

    def given_mean(self, mean: Number) -> VarianceKernel:
        return VarianceKernel(self.count, self.squares + self.count * (mean - self.centre) ** 2)

    def _check(self, *coordinates: Column) -> None:
        self.given_mean(ZERO)._check(coordinates[1])


class BoundKernel(Kernel):
    """θ**-count, from the largest value on."""

    meaning, space, allows_zero = "an upper bound", (ZERO, INFINITY), False

    def __init__(self, count: int, largest: Number) -> None:
        self.count, self.largest = count, largest

    def __call__(self, *theta: Number) -> Number:
        (bound,) = theta
        return bound**-self.count

    def support(self) -> tuple[Number, Number]:
        return self.largest, INFINITY

    def over(self, coordinates: Sequence[Column]) -> Column:
        values = super().over(coordinates)
        return coordinates[0].map(lambda bound, value: where(bound - self.largest, value), values)


class CategoryKernel(Kernel):
    """The product of θ[i]**counts[i]."""

    meaning, space = "the chance of each category", (ZERO, ONE)

    def __init__(self, counts: tuple[int, ...]) -> None:
        self.counts, self.dimension = counts, len(counts)

    def __call__(self, *theta: Number) -> Number:
        return product(chance**count for chance, count in zip(theta, self.counts, strict=True))

    def _check(self, *coordinates: Column) -> None:
        for chances in coordinates:
            super()._check(chances)
        for whole in extremes(coordinates[0].map(lambda *row: sum(row), *coordinates[1:])):
            if whole != 1:
                raise invalid("the sum of the categories' chances", whole, "exactly 1")
