"""Likelihoods up to a constant factor: all that a posterior knows of the data.

A kernel's parameters are sufficient statistics. It holds nothing of the experiment, so two
experiments with proportional likelihoods cannot give different posteriors.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from refbayes.distributions.base import Value
from refbayes.distributions.derived.formulas import Formula
from refbayes.distributions.labels import coordinates
from refbayes.errors import InvalidInput, RefbayesError, Undecided
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    Column,
    Number,
    Rational,
    TypeWatch,
    bounds,
    brief,
    choice_margins,
    exp,
    has_free_variable,
    invalid,
    is_collection,
    is_infinite,
    is_zero,
    limit,
    maximum,
    monotone_intervals,
    number,
    product,
    taken_as_whole,
    where,
)

_FAR = 10_000

# A product of kernels, as one kernel and a constant factor.
Merged = tuple["Kernel", Number]


class Kernel(Value):
    """A function of θ that is proportional to the likelihood."""

    # What θ is, the closed range that it must lie in, and whether it may be zero.
    meaning = "θ"
    space = (-INFINITY, INFINITY)
    allows_zero = True
    # How many numbers θ holds, or None if the prior is left to say.
    dimension: int | None = 1

    _formula = "<function>"
    _turns: tuple[Number, set[int], list[Number]] = INFINITY, set(), []  # from the least θ so far

    def __str__(self) -> str:
        shown = {name: brief(value) for name, value in self.parameters.items()}
        return self._formula.format(**{n: s if s.isdigit() else f"({s})" for n, s in shown.items()})

    def __call__(self, *theta: Any) -> Number:
        """The bare formula, which holds within `support`."""
        raise NotImplementedError

    def support(self) -> tuple[Number, Number]:
        """The range outside which the likelihood is zero."""
        return self.space

    def at(self, theta: Any) -> Number:
        """The value at one θ, which is checked."""
        return self.over([tuple(theta) if is_collection(theta) else theta])[0]

    def over(self, values: Column | list[Any]) -> Column:
        """The values at many θ, which are checked."""
        columns = as_coordinates(values)
        if len(columns) != self.dimension:
            raise invalid("θ", values[0], self.meaning)
        if not any(has_free_variable(column[0]) for column in columns):
            self._check(*columns)
        return columns[0].map(self.anywhere, *columns[1:])

    def anywhere(self, *theta: Number) -> Number:
        return self(*theta)

    @property
    def is_blank(self) -> bool:
        """Whether it holds no data."""
        return all(isinstance(x, int | Rational) and not x for x in self.parameters.values())

    def require_comparable(self, thetas: Iterable[Any]) -> None:
        """Refuse to weigh a chance under one θ against a density under another."""

    def merged(self, other: Kernel) -> Merged | None:
        """One kernel for both sets of data, if they are of a kind."""
        return self._with(other) if type(other) is type(self) else None

    def _with(self, other: Any) -> Merged | None:
        return None

    def ceiling(self, first: Number) -> Number:
        """A bound on the values at whole θ from `first` on. The largest is beside some turn."""
        start, wholes, limits = self._turns
        if first < start:
            wholes, limits = self._turns_from(first)
            vars(self)["_turns"] = first, wholes, limits
        wholes = {math.ceil(first), math.ceil(first) + 1, *(k for k in wholes if k >= first)}
        heights = [*(self.anywhere(number(k)) for k in wholes), *limits]
        if is_infinite(ceiling := maximum(heights)):
            raise Undecided(f"the likelihood {self} has no bound, to cut an endless sum with")
        return ceiling

    def _turns_from(self, first: Number) -> tuple[set[int], list[Number]]:
        """The whole θ beside its turns and jumps, and its limit if it ends by rising."""
        intervals = monotone_intervals(self, first, INFINITY)
        others = (monotone_intervals(margin, first, INFINITY) for margin in choice_margins(self))
        turns = [bounds(interval.start) for interval in itertools.chain(intervals, *others)]
        # At a jump, the value at the turn says nothing of those on either side.
        wholes = {k for low, high in turns for k in range(math.floor(low) - 1, math.ceil(high) + 2)}
        last = intervals[-1]
        return wholes, [limit(last.function, INFINITY, -1)] if last.sign > 0 else []

    def last_possible(self, first: Number) -> Number:
        """A whole θ, not too far on, beyond which it is proved to be zero; or else infinity."""
        with suppress(RefbayesError):
            if not self.anywhere(far := first + _FAR):
                with TypeWatch(), taken_as_whole():
                    end = math.ceil(bounds(monotone_intervals(self, first, INFINITY)[-1].start)[1])
                    if end < far and not Kernel.ceiling(self, number(end + 1)):
                        return number(end)
        return INFINITY

    def _check(self, *columns: Column) -> None:
        self.check_range(*columns[-1].extremes(), has_atoms=True)

    def on_range(self, lower: Number, upper: Number) -> Kernel:
        """The kernel, once it is known to make sense for a density between these ends."""
        self.check_range(lower, upper)
        return self

    def check_range(self, lower: Number, upper: Number, has_atoms: bool = False) -> None:
        """Refuse values of θ that have no meaning in the experiment."""
        least, most = self.space
        if lower < least or upper > most or (has_atoms and not self.allows_zero and lower == 0):
            rule = "zero or more" if self.allows_zero else "positive"
            rule = rule if most == INFINITY else f"between {least} and {most}"
            raise InvalidInput(
                f"θ reaches {brief(upper if upper > most else lower)}, but as {self.meaning} it "
                f"must be {rule}: Truncated(prior, lower=, upper=) confines a prior"
            )


def as_coordinates(values: Column | list[Any]) -> list[Column]:
    """Numbers, or tuples of them, as a column for each place."""
    if (columns := coordinates(values)) is not None:
        return columns
    if isinstance(values, Column) or not all(type(value) is tuple for value in values):
        return [Column.of(values, "θ")]
    if len(set(map(len, values))) > 1:
        raise invalid("θ", values, "tuples of one length")
    return [Column.of(place, "θ") for place in zip(*values, strict=True)]


class _Additive(Kernel):
    def _with(self, other: Kernel) -> Merged:
        sums = map(operator.add, self.parameters.values(), other.parameters.values())
        return type(self)(*sums), ONE


class BernoulliKernel(_Additive):
    """θ**successes (1 - θ)**failures."""

    meaning, space = "the chance of a success", (ZERO, ONE)
    _formula = "θ**{successes} (1 - θ)**{failures}"

    def __init__(self, successes: int, failures: int) -> None:
        self.successes, self.failures = successes, failures

    def __call__(self, *theta: Number) -> Number:
        (chance,) = theta
        return chance**self.successes * (1 - chance) ** self.failures


class RateKernel(_Additive):
    """θ**events exp(-exposure θ)."""

    meaning, space = "a rate", (ZERO, INFINITY)
    _formula = "θ**{events} exp(-{exposure} θ)"

    def __init__(self, events: int, exposure: Number) -> None:
        self.events, self.exposure = events, exposure

    def __call__(self, *theta: Number) -> Number:
        (rate,) = theta
        return rate**self.events * exp(-self.exposure * rate)


class MeanKernel(Kernel):
    """exp(-precision (θ - centre)**2 / 2), where `precision` is that of the sample's mean."""

    meaning = "a mean"
    _formula = "exp(-{precision} (θ - {centre})**2 / 2)"

    def __init__(self, centre: Number, precision: Number) -> None:
        self.centre, self.precision = centre, precision

    def __call__(self, *theta: Number) -> Number:
        (mean,) = theta
        return exp(-self.precision * (mean - self.centre) ** 2 / 2)

    def _with(self, other: MeanKernel) -> Merged:
        if is_zero(precision := self.precision + other.precision):
            return self, ONE
        centre = (self.precision * self.centre + other.precision * other.centre) / precision
        return MeanKernel(centre, precision), self(centre) * other(centre)


class VarianceKernel(_Additive):
    """θ**(-count / 2) exp(-squares / (2 θ)), for squared distances from the known mean."""

    meaning, space, allows_zero = "a variance", (ZERO, INFINITY), False
    _formula = "θ**(-{count} / 2) exp(-{squares} / (2 θ))"

    def __init__(self, count: int, squares: Number) -> None:
        self.count, self.squares = count, squares

    def __call__(self, *theta: Number) -> Number:
        (variance,) = theta
        return variance ** (-number(self.count) / 2) * exp(-self.squares / (2 * variance))


class SampleKernel(Kernel):
    """The same for θ = (mean, variance), with squared distances from the sample's own centre."""

    meaning, space, allows_zero = "a pair (mean, variance)", (ZERO, INFINITY), False
    dimension = 2
    _formula = "v**(-{count} / 2) exp(-({squares} + {count} (m - {centre})**2) / (2 v))"

    def __init__(self, count: int, centre: Number, squares: Number) -> None:
        self.count, self.centre, self.squares = count, centre, squares

    def __call__(self, *theta: Number) -> Number:
        mean, variance = theta
        return self.given_mean(mean)(variance)

    def given_mean(self, mean: Number) -> VarianceKernel:
        return VarianceKernel(self.count, self.squares + self.count * (mean - self.centre) ** 2)

    def given_variance(self, variance: Number) -> MeanKernel:
        """The factor that depends on the mean. The other is `given_mean(centre)`."""
        return MeanKernel(self.centre, self.count / variance)

    def _with(self, other: SampleKernel) -> tuple[SampleKernel, Number]:
        count = self.count + other.count
        centre = (self.count * self.centre + other.count * other.centre) / max(count, 1)
        squares = self.given_mean(centre).squares + other.given_mean(centre).squares
        return SampleKernel(count, centre, squares), ONE


class BoundKernel(Kernel):
    """θ**-count, from the largest value on."""

    meaning, space, allows_zero = "an upper bound", (ZERO, INFINITY), False
    _formula = "θ**-{count} for θ >= {largest}"

    def __init__(self, count: int, largest: Number) -> None:
        self.count, self.largest = count, largest

    def __call__(self, *theta: Number) -> Number:
        (bound,) = theta
        return bound**-self.count

    def _with(self, other: BoundKernel) -> Merged:
        return BoundKernel(self.count + other.count, maximum(self.largest, other.largest)), ONE

    def ceiling(self, first: Number) -> Number:
        return self(first)

    def support(self) -> tuple[Number, Number]:
        return self.largest, INFINITY

    def anywhere(self, *theta: Number) -> Number:
        return where(theta[0] - self.largest, lambda: self(*theta))


class CategoryKernel(Kernel):
    """The product of θ[i]**counts[i]."""

    meaning, space = "a chance for each category", (ZERO, ONE)
    _formula = "the product of θ[i]**count[i], for the counts {counts}"

    def __init__(self, counts: tuple[int, ...]) -> None:
        self.counts, self.dimension = counts, len(counts)

    def __call__(self, *theta: Number) -> Number:
        return product(chance**count for chance, count in zip(theta, self.counts, strict=True))

    def _with(self, other: CategoryKernel) -> Merged | None:
        counts = tuple(map(operator.add, self.counts, other.counts))
        return (CategoryKernel(counts), ONE) if self.dimension == other.dimension else None

    def _check(self, *columns: Column) -> None:
        for chances in columns:
            super()._check(chances)
        for whole in columns[0].map(lambda *row: sum(row), *columns[1:]).extremes():
            if whole != 1:
                raise invalid("the sum of the categories' chances", whole, "exactly 1")


class FormulaKernel(Formula, Kernel):
    """Any function of one number.

    Its maker proves with `check_range` that it breaks no rule, so that no integral need do so.
    """

    def _with(self, other: FormulaKernel) -> Merged:
        return FormulaKernel(lambda theta: self(theta) * other(theta)), ONE
