"""Modes and regions of masses, from a table of the likely values if they follow no pattern."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from refbayes.distributions.families.finite import Finite
from refbayes.distributions.generic.mass_regions import Slope, slope_modes, slope_region
from refbayes.distributions.univariate import Univariate
from refbayes.errors import TooLarge
from refbayes.exact import (
    ONE,
    ZERO,
    Column,
    Number,
    brief,
    is_evidently_positive,
    minimum,
    number,
    rough,
    total,
)

MAX_LISTED = 200_000
_MOST_REMEMBERED = 1_000


class WithMasses(Univariate):
    """A law that may have masses. Its regions come from their pattern, or else from a table."""

    def remembered(self, formula: Callable[..., Number], k: int, *args: Any) -> Number:
        """Searches, sums, and lists of points or levels keep meeting the same few chances."""
        chances: dict[Any, Number] = vars(self).setdefault("_chances", {})
        if len(chances) > _MOST_REMEMBERED:
            chances.clear()
        if (chance := chances.get(key := (formula.__name__, k, *args))) is None:
            chance = chances[key] = formula(number(k), *args)
        return chance

    def _slopes(self) -> list[Slope] | None:
        """Where the masses rise and fall, in order, if that is known."""
        return None

    def edge_estimates(self, level: Number) -> list[int]:
        """Whole numbers near the edges of the region of the masses, with no proof."""
        return [int(self.quantile_estimate((1 - level) / 2, upper)) for upper in (False, True)]

    def modes(self) -> list[Any]:
        if not self.has_atoms:
            return super().modes()
        if (slopes := self._slopes()) is not None:
            return slope_modes(self, slopes)
        return tabulated(self, ZERO).modes()

    def hpd_at(self, level: Number) -> list[Any]:
        if not self.has_atoms:
            return super().hpd_at(level)
        if level < 1 and (slopes := self._slopes()) is not None:
            return slope_region(self, slopes, level)
        return table_region(self, level)


def wholes(lower: Number, upper: Number) -> Column:
    """The whole numbers in a range that is short enough to list."""
    if upper - lower >= MAX_LISTED:
        raise TooLarge(
            f"the values from {brief(lower)} to {brief(upper)} would have to be listed, "
            f"which is past the limit of {MAX_LISTED:,}"
        )
    return Column.of(range(math.ceil(lower), math.floor(upper) + 1))


def _table(dist: Univariate, tail: Number) -> Finite:
    """The masses, not scaled up, of all values but those of at most `tail` each."""
    points: set[Number] = set()
    for _, leaf in dist.leaves():
        if isinstance(leaf, Finite):
            points.update(leaf.points.take(leaf.possible_places))
        else:
            points.update(wholes(leaf.ppf(tail), leaf.ppf(1 - tail)))
        if len(points) > MAX_LISTED:
            raise TooLarge(f"over {MAX_LISTED:,} values would have to be listed, past the limit")
    ordered = sorted(points)
    terms: dict[Number, list[Number]] = {x: [] for x in ordered}
    for weight, leaf in dist.leaves():
        for x in leaf.values if isinstance(leaf, Finite) else ordered:
            if x in terms:
                terms[x].append(weight * leaf.pmf_at(x))
    return Finite.from_columns(Column.of(ordered), Column.of(map(total, terms.values())), ONE)


def tabulated(dist: Univariate, level: Number | None) -> Finite:
    """Enough values to hold the region of a level below 1, or with None all of them."""
    if level is None:
        return _table(dist, ZERO)
    tail = rough((1 - level) / 256)
    while True:
        table = _table(dist, tail)
        least = minimum(*table.masses.take(table.likeliest_places(level)))
        if is_evidently_positive(least - tail):
            return table
        tail = rough(least / 2)


def table_region(dist: Univariate, level: Number) -> list[Any]:
    """Each interval is a run of neighbours in the support."""
    if level == 1:
        return [dist.support()]
    table = tabulated(dist, level)
    counts = [leaf for _, leaf in dist.leaves() if not isinstance(leaf, Finite)]
    region: list[tuple[Number, Number]] = []
    last = -2
    for index in table.likeliest_places(level):
        x = table.points[index]
        # The table may skip unlikely whole numbers between two of its values.
        follows = index == last + 1 and not any(
            leaf.support_within(number(math.floor(region[-1][1]) + 1), number(math.ceil(x) - 1))
            for leaf in counts
            if x - math.floor(region[-1][1]) > 1
        )
        region.append((region.pop()[0] if follows else x, x))
        last = index
    return region
