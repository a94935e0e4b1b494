"""The law of the θ that a compound is averaged over: of one number, or of a tuple of them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from refbayes.distributions.base import Joint, Value
from refbayes.distributions.families.finite import Finite
from refbayes.distributions.generic.counts import outward_sum, times_mass
from refbayes.distributions.univariate import Univariate
from refbayes.errors import TooLarge
from refbayes.exact import (
    HALF,
    ONE,
    Column,
    Number,
    brief,
    has_free_variable,
    is_infinite,
    number,
    on_floats,
    sqrt,
    taken_as_whole,
    variable,
)

if TYPE_CHECKING:
    from numpy.random import Generator

Quantity = Callable[[Any], Number]

# From this many values of θ on, a sum over them is treated much as an integral is.
LONG_GRID = 600


class Mixing(Value):
    """`law`, or with `chance` the law given an event that has that chance at each θ."""

    def __init__(self, law: Any, chance: Quantity | None = None) -> None:
        self.law, self.chance = law, chance
        first: Any = law.entries[0] if isinstance(law, Finite) else None
        self.is_tuple = isinstance(law, Joint) or isinstance(first, tuple)
        self.dimension = len(first or law) if self.is_tuple else 1
        self.is_table = isinstance(law, Finite)
        self.is_interval = not self.is_tuple and not law.has_atoms
        self.is_endless = not (self.is_tuple or self.is_table or law.has_density) and any(
            map(is_infinite, law.support())
        )

    def point(self, *coordinates: Number) -> Any:
        return coordinates if self.is_tuple else coordinates[0]

    def free_point(self) -> Any:
        return self.point(*(variable() for _ in range(self.dimension)))

    def tracing(self) -> AbstractContextManager[None]:
        """While it is entered, a free θ may stand for a count if its values are whole."""
        return taken_as_whole() if self.is_endless or self._is_whole_table else nullcontext()

    @cached_property
    def _is_whole_table(self) -> bool:
        return self.is_table and all(column.wholes() is not None for column in self.columns[1:])

    @cached_property
    def columns(self) -> list[Column]:
        """A table's masses, and each coordinate of its possible values."""
        table, places = self.law, self.law.possible_places
        if not self.is_tuple:
            return [table.masses.take(places), table.points.take(places)]
        rows = map(table.entries.__getitem__, places)
        return [table.masses.take(places), *(Column.of(x, "θ") for x in zip(*rows, strict=True))]

    @property
    def is_long(self) -> bool:
        """Whether a mean is an integral, or a sum over a table that is much like one."""
        return len(self.columns[0]) >= LONG_GRID if self.is_table else not self.is_endless

    @cached_property
    def share(self) -> Number:
        """The chance of the event."""
        return ONE if self.chance is None else Mixing(self.law).mean(self.chance)

    def _weighted(self, quantity: Quantity, *coordinates: Number) -> Number:
        theta = self.point(*coordinates)
        with self.tracing():
            return quantity(theta) if self.chance is None else self.chance(theta) * quantity(theta)

    def mean(self, quantity: Quantity) -> Number:
        term = partial(self._weighted, quantity)
        if not self.is_table:
            return self.law.expect(term) / self.share  # type: ignore[no-any-return]
        masses, *coordinates = self.columns
        whole = masses.weighted_sum(term, *coordinates)
        return whole / (self.law.total_mass * self.share)  # type: ignore[no-any-return]

    def mean_within(self, quantity: Quantity, lower: Number, upper: Number) -> Number:
        """For one number, counting zero outside a range."""
        law: Univariate = self.law
        return law.partial_mean(partial(self._weighted, quantity), lower, upper) / self.share

    def mean_chance(self, chance: Callable[[Any, Number], Number], x: Number) -> Number:
        """The mean of chance(θ, x). It is at most 1, which is what cuts an endless sum."""
        if not self.is_endless:
            return self.mean(lambda theta: chance(theta, x))
        # A fixed x goes into each term, which may then be exact or plainly zero.
        fixed, free = ({}, [x]) if has_free_variable(x) else ({"x": x}, [])
        term = partial(times_mass, self.law, partial(self._weighted_at, chance, **fixed))
        return outward_sum(term, self.law.bound_from, *free) / self.share

    def endless_mean(self, quantity: Quantity, square: Number) -> Number:
        """For a quantity whose mean square is at most `square`."""
        term = partial(times_mass, self.law, partial(self._weighted, quantity))
        return outward_sum(term, partial(self._rest, square)) / self.share

    def _rest(self, square: Number, k: Number) -> Number:
        """By Cauchy and Schwarz's inequality."""
        return sqrt(square * self.share * self.law.bound_from(k))

    def _weighted_at(self, chance: Callable[..., Number], theta: Number, x: Number) -> Number:
        return self._weighted(lambda theta: chance(theta, x), theta)

    def typical_points(self, levels: list[Number]) -> list[Any]:
        """Values of θ near some quantiles, or else a few draws. They only steer searches."""
        if not self.is_tuple:
            sides = ((min(level, 1 - level), level > HALF) for level in levels)
            lower, upper = self.law.support()
            return [min(max(self.law.quantile_estimate(*side), lower), upper) for side in sides]
        import numpy as np

        draws = self.draw(np.random.default_rng(0), len(levels))
        return [tuple(map(number, row)) for row in zip(*(x.tolist() for x in draws), strict=True)]

    def draw(self, rng: Generator, count: int) -> list[Any]:
        """An array of floats for each coordinate."""
        import numpy as np

        if self.chance is None:
            return self._proposals(rng, count)
        chance = on_floats(partial(self._weighted, lambda theta: ONE), self.dimension)
        kept = np.empty((self.dimension, 0))
        while kept.shape[1] < count:
            size = min(int((count - kept.shape[1]) / float(self.share)) + 16, 2**22)
            proposals = np.array(self._proposals(rng, size))
            kept = np.hstack([kept, proposals[:, rng.random(size) < chance(*proposals)]])
        return list(kept[:, :count])

    def _proposals(self, rng: Generator, count: int) -> list[Any]:
        import numpy as np

        draws = self.law.draw(rng, count)
        if isinstance(draws, dict):
            return [draws[name].astype(float) for name in self.law]
        return list(np.array(draws.tolist(), float).reshape(count, self.dimension).T)

    def too_many(self) -> TooLarge:
        return TooLarge(
            f"that needs every value of {brief(self.law)} at once: "
            "Truncated(prior, upper=) leaves finitely many"
        )
