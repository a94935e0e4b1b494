"""A user's own likelihood: a table, or a function."""

from __future__ import annotations

import contextlib
import inspect
import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from refbayes.distributions import Finite, Mixture
from refbayes.distributions.base import Distribution
from refbayes.distributions.families.finite import has_labels
from refbayes.distributions.labels import as_key, coordinates
from refbayes.distributions.near_misses import looks_rounded
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, RefbayesError, TooLarge, Undecided, Undefined
from refbayes.exact import (
    ONE,
    ZERO,
    Column,
    Number,
    TypeWatch,
    brief,
    called,
    check_range,
    closed_form,
    has_free_variable,
    invalid,
    is_collection,
    is_evidently_positive,
    is_infinite,
    is_zero,
    nonnegative,
    number,
    product,
    total,
    valid_by_construction,
)
from refbayes.inference.experiments.base import Experiment, listed
from refbayes.inference.kernels import FormulaKernel, Kernel, Merged

# Whether an outcome's likelihood is a density, and whether it is read as a list of observations.
_Kind = tuple[bool, bool]


class Likelihood(Experiment):
    """An experiment of your own. `model` is a table by hypothesis, or a function of θ.

    For each θ it gives one of these:

    - a distribution, or chances by value, for one observation. The outcome is one observation or
      a list of independent ones;
    - the chance or density of one observation, which the function takes as a last argument. An
      observation may be a row, with covariates or a mark of censoring;
    - a number, the likelihood of data that are already built in. There is then no outcome.

    If θ is a tuple, a function takes it whole, or its entries as separate arguments.

    >>> urns = Likelihood({"A": {"red": "3/4", "blue": "1/4"}, "B": {"red": "1/2", "blue": "1/2"}})
    >>> posterior(Finite(["A", "B"]), urns, ["red", "red", "blue"])
    Finite({'A': 9/17, 'B': 8/17})
    >>> posterior(Uniform(0, 1), Likelihood(lambda p: Binomial(2, p**2)), [1, 2]).mean()
    Fraction(63, 80)
    """

    def __init__(self, model: Callable[..., Any] | Mapping[Any, Any]) -> None:
        self.model: Any
        if isinstance(model, Mapping) and model:
            self.model = {_key(theta): _entry(theta, row) for theta, row in model.items()}
        elif callable(model):
            self.model, self._count = model, parameter_count(model)
        else:
            raise invalid("model", model, "a function of θ, or a table by hypothesis")

    def kernel(self, outcome: Any) -> Kernel:
        if outcome is None:
            return _ModelKernel(self, None)
        data = _Data.of(outcome)
        rows = list(self.model.values()) if isinstance(self.model, dict) else []
        if rows and all(isinstance(row, dict) for row in rows):
            known = {value: ONE for row in rows for value in row}
            for value in data.under(known).keys() - known:
                _refuse_near_miss(value, known)
                raise invalid("an observation", value, f"one of {brief(sorted(known, key=str))}")
        return _ModelKernel(self, data)

    def constant(self, outcome: Any) -> Number:
        return ONE

    def sampling(self, theta: Any) -> Any:
        law = self.given(theta) if 0 in self.spellings(theta) else None
        if isinstance(law, Distribution):
            return law
        if not isinstance(law, dict):
            raise InvalidInput("to predict, a Likelihood must give a distribution for each θ")
        if not is_zero((whole := total(law.values())) - 1) and whole != 1:
            raise invalid(f"the sum of the chances given {brief(theta)}", whole, "exactly 1")
        return Finite(law)

    def listed_outcomes(self) -> list[Any] | None:
        outcomes: list[Any] = []

        def look(*theta: Number) -> Number:
            if isinstance(law := self.sampling(theta if theta[1:] else theta[0]), Finite):
                outcomes.extend(law.entries)
            return ZERO

        # It may branch, or θ may not be what it is taken for.
        with contextlib.suppress(Exception), TypeWatch():
            if callable(self.model) and self._count:
                closed_form(look, self._count)
                return None if any(map(_is_free, outcomes)) else outcomes or None
        return None

    def spellings(self, theta: Any) -> dict[int, tuple[Any, ...]]:
        """The arguments that θ can be passed as, by how many observations follow: 0 or 1."""
        if isinstance(self.model, dict):
            return {0: (theta,)}
        parts = theta if isinstance(theta, tuple) else (theta,)
        # Plain ints would divide as floats.
        parts = tuple(number(part) if type(part) in (int, float) else part for part in parts)
        count, forms = self._count or len(parts), [parts, (parts,)] if parts[1:] else [parts]
        if found := {count - len(form): form for form in forms if count - len(form) in (0, 1)}:
            return found
        raise InvalidInput(
            f"the likelihood takes {count} argument(s), but θ has {len(parts)} value(s): it must "
            "take one for each or one for all, and at most one more for an observation"
        )

    def given(self, theta: Any, *observation: Any) -> Any:
        """A number, a distribution, or chances by value."""
        if isinstance(self.model, dict):
            if (key := _key(theta)) not in self.model:
                _refuse_near_miss(key, self.model)
                raise invalid("a hypothesis", theta, f"in the table: {brief(list(self.model))}")
            return self.model[key]
        entry = called(self.model, *self.spellings(theta)[len(observation)], *observation)
        return _entry(theta, entry)


def parameter_count(function: Callable[..., Any]) -> int:
    """How many arguments a function needs; zero if it does not say."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        return 0
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def _key(value: Any) -> Hashable:
    """A hypothesis or an observation, read as `Finite` reads it."""
    if value is None:
        raise invalid("an observation", value, "a number, a string or a tuple")
    return as_key(value, "an observation")  # type: ignore[no-any-return]


def _entry(theta: Any, entry: Any) -> Any:
    if isinstance(entry, Distribution):
        return entry
    name = "the likelihood" if _is_free(theta) else f"the likelihood given {brief(theta)}"
    if isinstance(entry, Mapping):
        return {_key(value): nonnegative(chance, name) for value, chance in entry.items()}
    if is_collection(entry):
        raise InvalidInput(
            f"{name} is a list, but must be one distribution or number. Where observations have "
            "different laws, take each as a row: Likelihood(lambda theta, row: "
            "Poisson(theta * row[0]).pmf(row[1])), with a list of rows as the outcome"
        )
    return nonnegative(entry, name)


def _is_free(theta: Any) -> bool:
    return any(map(has_free_variable, theta if isinstance(theta, tuple) else (theta,)))


def _is_density(law: Any) -> bool:
    return law.has_density if isinstance(law, Univariate) else hasattr(law, "pdf")


def _has_rounding(value: Any) -> bool:
    return any(map(_has_rounding, value)) if isinstance(value, tuple) else looks_rounded(value)


def _refuse_near_miss(value: Any, table: Mapping[Any, Any]) -> None:
    if any(map(_has_rounding, [value, *table])):
        Finite(list(table)).check_point(value, looks_rounded(value))


def _chance(law: Any, value: Any) -> Number:
    if isinstance(law, dict):
        if value not in law:
            _refuse_near_miss(value, law)
        return law.get(value, ZERO)  # type: ignore[no-any-return]
    if not isinstance(law, Distribution):
        raise InvalidInput("this likelihood is a number with its data built in: give no outcome")
    if isinstance(law, Univariate) and law.has_atoms and law.has_density:
        raise invalid("the law of an observation", law, "discrete or continuous, not both")
    chance: Number = getattr(law, "pdf" if _is_density(law) else "pmf")(value)
    if is_infinite(chance):
        raise Undefined(f"the density of {law} is infinite at the observation {brief(value)}")
    return number(chance, "the likelihood")


def _require_one_kind(kinds: set[_Kind]) -> None:
    if len({is_list for _, is_list in kinds}) > 1:
        raise InvalidInput(
            "the outcome is one observation under some θ and a list of them under others: write "
            "the observations in a list, as in [(0, 1)]"
        )
    if len(kinds) > 1:
        raise InvalidInput(
            "the outcome has a chance under some θ and a density under others, and the two cannot "
            "be weighed: give the chance of the interval that each observation was rounded from"
        )


def _depth(value: Any) -> int:
    return 1 + max(map(_depth, value), default=0) if isinstance(value, tuple) else 0


def _depths(law: Any) -> set[int]:
    """How deeply its values are nested in tuples."""
    if isinstance(law, dict) or has_labels(law):
        return set(map(_depth, law if isinstance(law, dict) else law.entries))
    if isinstance(law, Mixture):
        return set().union(*map(_depths, law.components))
    return {0} if isinstance(law, Univariate | Number) else {1}


@dataclass(frozen=True)
class _Data:
    """An outcome: how often each item comes, and, if it was a list or a tuple, that as a whole."""

    seen: dict[Any, int]
    whole: tuple[Any, ...] | None = field(default=None, compare=False)
    is_tuple: bool = field(default=False, compare=False)

    @classmethod
    def of(cls, outcome: Any) -> _Data:
        values = listed(outcome)
        # A long list of numbers often has few that differ.
        key = cache(_key) if set(map(type, values)) in ({int}, {float}) else _key
        items = tuple(map(key, values))
        is_tuple = isinstance(outcome, tuple)
        is_whole = is_tuple or (items and is_collection(outcome))
        return cls(Counter(items), items if is_whole else None, is_tuple)

    def under(self, law: Any) -> dict[Any, int]:
        """The observations. The whole outcome is just one, if the law's values have its shape."""
        if self.whole is None or (depths := _depths(law)) == {0}:
            return self.seen
        if (depth := _depth(self.whole)) not in depths:
            return self.seen
        return {self.whole: 1} if self.is_tuple or depth - 1 not in depths else self.seen


class _ModelKernel(Kernel):
    """The product of the observations' chances."""

    dimension, meaning = None, "the parameter of a Likelihood"

    def __init__(self, experiment: Likelihood, data: _Data | None) -> None:
        self.experiment, self.data = experiment, data

    @property
    def is_blank(self) -> bool:
        return self.data is not None and not (self.data.seen or self.data.is_tuple)

    def given(self, theta: Any) -> Any:
        """What the model gives for θ. If it takes an observation, that is a list: one for each."""
        spellings = self.experiment.spellings(theta)
        if self.data is None and 0 not in spellings:
            raise InvalidInput("this likelihood takes an observation, so it needs an outcome")
        if self.data is None or 1 not in spellings:
            return self.experiment.given(theta)
        if 0 not in spellings:
            return self._by_observation(theta, self.data.seen)
        # Two arguments are a pair and an observation, or else the pair's own entries.
        try:
            with valid_by_construction():  # a reading that fails must leave no checks behind
                self._by_observation(theta, itertools.islice(self.data.seen, 1))
        except Exception as problem:
            try:
                return self.experiment.given(theta)
            except TypeError as other:
                raise (other if isinstance(other, RefbayesError) else problem) from None
        return self._by_observation(theta, self.data.seen)

    def _by_observation(self, theta: Any, values: Iterable[Any]) -> list[Number]:
        chances = []
        for value in values:
            if not isinstance(chance := self.experiment.given(theta, value), Number):
                raise InvalidInput(
                    "a likelihood that takes an observation must give its chance or density, not "
                    "a distribution: add .pmf(...) or .pdf(...)"
                )
            chances.append(chance)
        return chances

    def _value(self, kinds: set[_Kind], theta: Any) -> Number:
        """Unless it is zero, `kinds` learns how the outcome was read."""
        given = self.given(theta)
        if self.data is None:
            if not isinstance(given, Number):
                raise InvalidInput("this likelihood gives a distribution, so it needs an outcome")
            return given
        if isinstance(given, list):
            return product(map(pow, given, self.data.seen.values()))
        value = product(_chance(given, x) ** times for x, times in self.data.under(given).items())
        if not self.is_blank and (has_free_variable(value) or is_evidently_positive(value)):
            kinds.add(self._kind(given))
        return value

    def _kind(self, law: Any) -> _Kind:
        return _is_density(law), self.data is None or self.data.under(law) is self.data.seen

    def at(self, theta: Any) -> Number:
        return self._value(set(), theta if _is_free(theta) else _key(theta))

    def __call__(self, *theta: Any) -> Number:
        return self._value(set(), theta if len(theta) > 1 else theta[0])

    def require_comparable(self, thetas: Iterable[Any]) -> None:
        with valid_by_construction():
            laws = [] if self.is_blank else map(self.given, thetas)
            _require_one_kind(set(map(self._kind, laws)))

    def _with(self, other: _ModelKernel) -> Merged | None:
        """Single observations add up. A list may be one observation or many, so it stays apart."""
        parts = [data for data in (self.data, other.data) if data and data.whole is None]
        if len(parts) < 2 or self.experiment.model is not other.experiment.model:
            return None
        seen = Counter(parts[0].seen) + Counter(parts[1].seen)
        return _ModelKernel(self.experiment, _Data(seen)), ONE

    def ceiling(self, first: Number) -> Number:
        is_table = isinstance(self.experiment.model, dict)
        law = None if is_table else self.given(first)
        is_discrete = isinstance(law, Univariate) and not law.has_density
        if is_discrete or self.experiment.listed_outcomes():
            return ONE
        try:
            with TypeWatch():
                closed_form(self)
            return super().ceiling(first)
        except (InvalidInput, Undecided, Undefined):
            raise TooLarge(
                "a prior with infinitely many values needs a Likelihood that gives a discrete "
                "distribution, or is proved bounded: Truncated(prior, upper=) leaves finitely many"
            ) from None

    def _rules(self, *theta: Number) -> Number:
        """Tracing this gathers what the model's families require of their parameters."""
        self.given(theta if len(theta) > 1 else theta[0])
        return ZERO

    def over(self, values: Column | list[Any]) -> Column:
        kinds: set[_Kind] = set()
        at, is_tuple = partial(self._value, kinds), not isinstance(values, Column)
        if not callable(self.experiment.model) or (columns := coordinates(values)) is None:
            result = Column.of(map(at, values))
        else:
            at(values[0])  # A mistake that has nothing to do with θ comes out in its own words.
            result = columns[0].map(lambda *row: at(row if is_tuple else row[0]), *columns[1:])
        _require_one_kind(kinds)
        return result

    def on_range(self, lower: Number, upper: Number) -> Kernel:
        if isinstance(self.experiment.model, dict):
            raise InvalidInput("a table of likelihoods needs a Finite prior on its hypotheses")
        check_range(self._rules, lower, upper)
        return FormulaKernel(self)


def as_experiment(experiment: Any) -> Experiment:
    """An experiment, or a table or function that stands for a `Likelihood`."""
    if isinstance(experiment, Experiment):
        return experiment
    if isinstance(experiment, type | Distribution) or not (
        callable(experiment) or isinstance(experiment, Mapping)
    ):
        raise invalid("experiment", experiment, "an experiment, such as FixedTrials(12)")
    return Likelihood(experiment)
