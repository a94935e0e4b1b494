"""Distributions on finitely many values: hypotheses, grids and the states of a chain."""

from __future__ import annotations

import bisect
import operator
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any, Self

from refbayes.distributions.labels import Entries, as_key, as_numbers, coordinates, read_table
from refbayes.distributions.near_misses import looks_rounded, refuse_near_miss
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, Undefined
from refbayes.exact import (
    HALF,
    ZERO,
    Column,
    Number,
    Rational,
    brief,
    called,
    consecutive_ranges,
    each,
    entropy_term,
    extended,
    has_free_variable,
    is_evidently_positive,
    is_infinite,
    number,
    positive,
    probability,
    simplified,
)

if TYPE_CHECKING:
    from numpy.random import Generator

_SHORT = 50


class Finite(Univariate):
    """Weights by value, or values of equal weight. The weights need not sum to 1.

    The values are numbers, or else labels such as strings and tuples, which have no order.

    >>> Finite({"fair": 3, "loaded": 1}).pmf("fair"), Finite(range(1, 7)).mean()
    (Fraction(3, 4), Fraction(7, 2))
    """

    has_atoms = True
    entries: Entries  # numbers are in increasing order
    masses: Column  # proportional to the chances
    total_mass: Number

    def __init__(self, weights: Mapping[Any, Any] | Iterable[Any]) -> None:
        try:
            self._hold(*read_table(weights))
        except Undefined:
            raise InvalidInput("Finite needs at least one value with a positive weight") from None

    def _hold(self, values: Entries, weights: Column, total: Number | None = None) -> None:
        self.entries, self.masses = values, weights
        total = weights.sum() if total is None else total
        # Chances that are formulas often add up to 1. For many, that is slow to show.
        is_open = has_free_variable(total) and len(weights) <= _SHORT
        self.total_mass = simplified(total) if is_open else total
        if has_free_variable(self.total_mass):
            positive(self.total_mass, "the sum of the weights")
        elif not self.total_mass:
            raise Undefined("every value has weight zero")

    @classmethod
    def from_columns(cls, values: Entries, weights: Column, total: Number | None = None) -> Self:
        """For distinct labels or increasing numbers, and weights known to be zero or more.

        `total` is the sum of the weights, where that is known.
        """
        result = object.__new__(cls)
        result._hold(values, weights, total)
        return result

    @property
    def values(self) -> list[Any]:
        """Every value, with those of weight zero."""
        return list(self.entries)

    @property
    def weights(self) -> list[Number]:
        """The chance of each of `values`."""
        if isinstance(self.total_mass, Rational) and len(self.masses) > _SHORT:
            return list(self.masses * (1 / self.total_mass))
        return [weight / self.total_mass for weight in self.masses]

    def items(self) -> list[tuple[Any, Number]]:
        return list(zip(self.entries, self.weights, strict=True))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"weights": dict(self.items())}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Finite):
            return NotImplemented
        if isinstance(self.entries, Column) and isinstance(other.entries, Column):
            if len(self.possible_places) != len(other.possible_places):
                return False
            x, v, y, w = (
                c.take(d.possible_places) for d in (self, other) for c in (d.points, d.masses)
            )
            gaps = (
                x.map(operator.sub, y),
                v.map(lambda a, b: a * other.total_mass - b * self.total_mass, w),
            )
            return not any(any(column.signs()) for column in gaps)
        return len(self.possible_places) == len(other.possible_places) and all(
            other.chance_of(self.entries[index]) == self.masses[index] / self.total_mass
            for index in self.possible_places
        )

    def __hash__(self) -> int:
        return hash(Finite)

    def __repr__(self) -> str:
        count = len(self.entries)
        shown = [
            f"{brief(self.entries[i])}: {brief(self.masses[i] / self.total_mass)}"
            for i in range(min(count, 8))
        ]
        return f"Finite({{{', '.join(shown)}{f', ... ({count:,} values)' * (count > 8)}}})"

    def _repr_latex_(self) -> None:
        """Its parameters are a whole table, which is slow to list."""

    def _repr_html_(self) -> str:
        """For Jupyter: the first rows of the table."""
        count = len(self.entries)
        rows = [(self.entries[i], self.masses[i] / self.total_mass) for i in range(min(count, 12))]
        texts = [[x if isinstance(x, str) else brief(x) for x in row] for row in rows]
        texts += [["...", f"{count:,} values in all"]] * (count > len(rows))
        body = "".join("<tr><td>{}</td><td>{}</td></tr>".format(*map(escape, t)) for t in texts)
        return f"<table><tr><th>value</th><th>chance</th></tr>{body}</table>"

    @cached_property
    def possible_places(self) -> Sequence[int]:
        """The positions of the values with positive weight."""
        return range(len(self.masses)) if self.masses.has_free_variable else self.masses.nonzero()

    @cached_property
    def _position(self) -> dict[Hashable, int]:
        return {value: index for index, value in enumerate(self.entries)}

    @cached_property
    def _position_by_key(self) -> dict[Hashable, int]:
        return {as_key(value): index for index, value in enumerate(self.entries)}

    @property
    def points(self) -> Column:
        if not isinstance(self.entries, Column):
            raise InvalidInput(
                f"this needs numbers, but the values are labels, such as {brief(self.entries[0])}"
            )
        return self.entries

    def chance_of(self, value: Any) -> Number:
        if isinstance(self.entries, Column):
            return ZERO if as_numbers([value]) is None else self.pmf_at(extended(value))
        if (index := self._position.get(value)) is None:
            index = self._position_by_key.get(as_key(value))
        if index is not None:
            return self.masses[index] / self.total_mass
        self.check_point(as_key(value), False)
        return ZERO

    @cached_property
    def _axes(self) -> list[Finite]:
        """If the values are tuples of numbers, those that occur in each place."""
        return list(map(Finite, coordinates(self.entries) or []))

    def check_point(self, x: Any, is_rounded: bool) -> None:
        if isinstance(x, tuple) and has_labels(self):
            for axis, part in zip(self._axes, x, strict=False):
                axis.check_point(part, looks_rounded(part))
        elif isinstance(x, Rational) and isinstance(points := self.entries, Column):
            place = bisect.bisect_left(points, x, hi=len(points) - 1)
            if is_rounded or any(looks_rounded(points[k]) for k in (place - 1, place)):
                refuse_near_miss(self, x, is_rounded)

    def pmf(self, x: Any) -> Any:
        if isinstance(self.entries, Column):
            return super().pmf(x)
        return self.chance_of(x) if isinstance(x, Hashable) else [self.pmf(item) for item in x]

    def support(self) -> tuple[Number, Number]:
        return self.points[self.possible_places[0]], self.points[self.possible_places[-1]]

    def modes(self) -> list[Any]:
        return [self.entries[index] for index in self.masses.largest()]

    def hpd(self, level: Any) -> Any:
        """Runs of the likeliest values as intervals, or for labels the labels themselves."""
        if isinstance(self.entries, Column):
            return super().hpd(level)
        return each(
            lambda item: [
                self.entries[i] for i in self.likeliest_places(probability(item, "level"))
            ],
            level,
        )

    def likeliest_places(self, level: Number) -> list[int]:
        possible = self.possible_places
        if level == 1:
            return list(possible)
        return [possible[k] for k in self.masses.take(possible).heaviest(level * self.total_mass)]

    def hpd_at(self, level: Number) -> list[Any]:
        """A value of weight zero parts two runs, like any other that is left out."""
        runs = consecutive_ranges(self.likeliest_places(level))
        return [(self.points[run[0]], self.points[run[-1]]) for run in runs]

    def _places_within(self, lower: Number, upper: Number) -> Sequence[int]:
        points, possible = self.points, self.possible_places
        start = bisect.bisect_left(possible, lower, key=points.__getitem__)
        return possible[start : bisect.bisect_right(possible, upper, key=points.__getitem__)]

    def support_within(self, lower: Number, upper: Number) -> tuple[Number, Number] | None:
        places = self._places_within(lower, upper)
        return (self.points[places[0]], self.points[places[-1]]) if places else None

    def within(self, lower: Number, upper: Number) -> Finite:
        span = range(
            bisect.bisect_left(self.points, lower), bisect.bisect_right(self.points, upper)
        )
        return Finite.from_columns(self.points.take(span), self.masses.take(span))

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether an identity makes the points and their masses mirror images of themselves."""
        return not has_labels(self) and self.masses.is_mirrored(-1) and self.points.is_mirrored(1)

    def symmetry_centre(self) -> Number | None:
        if not self.is_symmetric:
            return None
        return (self.points[0] + self.points[len(self.points) - 1]) / 2

    def reflected(self, centre: Number) -> Finite:
        backwards = range(len(self.points) - 1, -1, -1)
        points = self.points.take(backwards).map(lambda x: 2 * centre - x)
        return Finite.from_columns(points, self.masses.take(backwards), self.total_mass)

    def entropy(self) -> Number:
        weights = self.masses.take(self.possible_places)
        if len(weights) == 1:
            return ZERO
        return weights.map(lambda weight: entropy_term(weight / self.total_mass)).sum()

    def expect(self, function: Callable[[Any], Any]) -> Number:
        """The mean of function(X). The function may branch."""
        if not callable(function):
            raise InvalidInput(f"the function is {brief(function)}, but must be a function")
        if isinstance(self.entries, Column):
            return self._mean_over(self.possible_places, function)
        values = [self.entries[index] for index in self.possible_places]
        masses = self.masses.take(self.possible_places)
        if (columns := coordinates(values)) is not None:
            return masses.weighted_sum(lambda *x: called(function, x), *columns) / self.total_mass
        outcomes = Column.of((called(function, x) for x in values), "the function's value")
        return (outcomes * masses).sum() / self.total_mass

    def _mean_over(self, places: Sequence[int], function: Callable[[Number], Any]) -> Number:
        whole = self.masses.take(places).weighted_sum(function, self.points.take(places))
        return whole / self.total_mass

    def raw_moment(self, order: int) -> Number:
        centre = self.symmetry_centre() if order % 2 else None
        if centre is not None and (order == 1 or not centre):
            return centre
        return self.points.map(lambda x, w: x**order * w, self.masses).sum() / self.total_mass

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        return self._mean_over(self._places_within(lower, upper), function)

    def pmf_at(self, x: Number) -> Number:
        index = bisect.bisect_left(self.points, x)
        if is_infinite(x) or index == len(self.points) or self.points[index] != x:
            return ZERO
        return self.masses[index] / self.total_mass

    def _head(self, count: int) -> Number:
        """The chance of the first `count` values, built from the smaller tail."""
        if 2 * count == len(self.entries) and self.is_symmetric:
            return HALF
        head, rest = self.masses.sum(0, count), self.masses.sum(count)
        return (
            1 - rest / self.total_mass
            if is_evidently_positive(head - rest)
            else head / self.total_mass
        )

    def cdf_inside(self, x: Number) -> Number:
        return self._head(bisect.bisect_right(self.points, x))

    def sf_inside(self, x: Number) -> Number:
        return 1 - self.cdf_inside(x)  # which is built from the smaller tail

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        def is_reached(count: int) -> bool:
            if 2 * count == len(self.entries) and self.is_symmetric:
                return p >= HALF if upper else p <= HALF
            return weights.sum(count) <= share if from_top else weights.sum(0, count) >= share

        # The smaller tail is the one to sum.
        weights, from_top = self.masses, upper != is_evidently_positive(p - HALF)
        share = (p if from_top == upper else 1 - p) * self.total_mass
        return self.points[bisect.bisect_left(range(1, len(weights)), True, key=is_reached)]

    def as_array(self, places: Sequence[int] | None = None) -> Any:
        """The values, or those at some places, as a NumPy array."""
        import numpy as np

        places = range(len(self.entries)) if places is None else places
        if not isinstance(self.entries, Column):
            return np.fromiter(map(self.entries.__getitem__, places), object, len(places))
        if (wholes := self.entries.wholes()) is None:
            return np.array([float(x) for x in self.entries.take(places)])
        fits = max(abs(wholes[0]), abs(wholes[-1])) < 2**63
        return np.array([wholes[place] for place in places], np.int64 if fits else object)

    def draw(self, rng: Generator, count: int) -> Any:
        import numpy as np

        places = rng.choice(len(self.entries), count, p=self.masses.shares())
        if count >= len(self.entries):
            return self.as_array()[places]
        drawn, positions = np.unique(places, return_inverse=True)
        return self.as_array(drawn.tolist())[positions]


def has_labels(dist: object) -> bool:
    """Whether it is a table of values that are not numbers."""
    return isinstance(dist, Finite) and not isinstance(dist.entries, Column)


class PointMass(Finite):
    """All the mass at one number.

    >>> PointMass("1/2").var()
    Fraction(0, 1)
    """

    def __init__(self, x: Any) -> None:
        self.x = number(x, "x")
        self._hold(Column.of([self.x]), Column.of([1]))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"x": self.x}

    def reflected(self, centre: Number) -> Finite:
        return PointMass(2 * centre - self.x)

    def __repr__(self) -> str:
        return f"PointMass({brief(self.x)})"
