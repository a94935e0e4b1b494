"""Variables that have only point masses: how many values they take, and tables of those."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from typing import Any

from refbayes.distributions.derived.pairs import Pair
from refbayes.distributions.derived.transformed import MovedCount, Relabelled
from refbayes.distributions.families.finite import Finite
from refbayes.distributions.family import Family
from refbayes.distributions.generic.tables import MAX_LISTED, wholes
from refbayes.distributions.symmetry import Parts
from refbayes.distributions.univariate import Univariate
from refbayes.errors import TooLarge, Undefined
from refbayes.exact import ONE, Column, Number, brief, has_free_variable, is_infinite, total
from refbayes.exact.sums.convolution import convolved

MAX_PAIRS = 1_000_000
# A longer table of masses is listed from their formula, as a fraction each would be slow.
_MOST_FRACTIONS = 2_500


def takes_wholes(dist: Univariate) -> bool:
    """For a law with no density: whether all its values are whole."""
    if isinstance(dist, Finite):
        return dist.points.wholes() is not None
    return all(leaf.is_whole for _, leaf in dist.leaves())


def value_count(dist: Univariate) -> float:
    """At most how many values it takes."""
    if dist.has_density:
        return math.inf
    if isinstance(dist, Finite):
        return len(dist.possible_places)
    if (leaves := dist.leaves())[0][1] is not dist:
        return sum(value_count(leaf) for _, leaf in leaves)
    if isinstance(dist, Relabelled) and not dist.is_whole:
        return value_count(dist.dist)
    if isinstance(dist, Pair) and not takes_wholes(dist):
        return value_count(dist.first) * value_count(dist.second)
    lower, upper = dist.support()
    return (
        math.inf
        if has_free_variable(upper - lower) or upper - lower > 10**18
        else int(upper - lower) + 1
    )


def table_of(rows: Iterable[tuple[Hashable, Number]]) -> Finite:
    """From values, which may repeat, and their masses."""
    groups: dict[Hashable, list[Number]] = {}
    for value, mass in rows:
        if is_infinite(value):
            raise Undefined("the function is infinite, with a positive chance")
        groups.setdefault(value, []).append(mass)
    return Finite({value: total(masses) for value, masses in groups.items()})


def as_one_table(parts: Parts) -> Finite:
    """A mixture of laws with finitely many values."""
    return table_of((x, weight * p) for weight, part in parts for x, p in as_table(part).items())


def as_table(dist: Univariate) -> Finite:
    """A law with finitely many values, value by value."""
    if isinstance(dist, Finite):
        return dist
    if (leaves := dist.leaves())[0][1] is not dist:
        return as_one_table(leaves)
    if isinstance(dist, Relabelled):
        return table_of((dist.forward(x), p) for x, p in atoms(dist.dist))
    if isinstance(dist, Pair) and (is_short_sum(dist) or not takes_wholes(dist)):
        return table_of_pair(dist)
    return Finite.from_columns(wholes(*dist.support()), _at_each_whole(dist))


def is_countable(dist: Univariate) -> bool:
    """Whether its values can be counted to the last."""
    return value_count(dist) < math.inf


def atoms(dist: Univariate) -> list[tuple[Any, Number]]:
    """Each possible value with its chance."""
    return [(value, chance) for value, chance in as_table(dist).items() if chance]


def is_short_sum(pair: Pair) -> bool:
    """Whether it adds two counts whose values, and the gaps between them, can all be listed."""
    lower, upper = pair.support()
    is_listed = is_countable(pair) and upper - lower < min(
        MAX_LISTED, 8 * sum(map(value_count, pair.operands))
    )
    return pair.operation.name == "sum" and takes_wholes(pair) and is_listed


def _at_each_whole(dist: Univariate) -> Column:
    if isinstance(dist, Pair) and is_short_sum(dist):
        return convolved(*map(_at_each_whole, dist.operands))
    return masses_at(dist, wholes(*dist.support()))


def masses_at(dist: Univariate, values: Column) -> Column:
    """At whole numbers within the support."""
    if isinstance(dist, MovedCount) and abs(dist.scale) == 1:
        return masses_at(dist.dist, values.map(dist.backward))
    if isinstance(dist, Family) and len(values) > _MOST_FRACTIONS:
        return values.map(dist.pmf_inside)  # type: ignore[attr-defined]
    return Column.of(map(dist.pmf_at, values))


def table_of_pair(pair: Pair) -> Finite:
    if is_short_sum(pair):
        return Finite.from_columns(wholes(*pair.support()), _at_each_whole(pair), ONE)
    if value_count(pair.first) * value_count(pair.second) > MAX_PAIRS:
        raise TooLarge(
            f"that needs a table of the values of {brief(pair)}, past the limit of "
            f"{MAX_PAIRS:,} pairs: Truncated(dist, upper=) leaves fewer"
        )
    rows, columns = map(atoms, pair.operands)
    return table_of((pair.operation.of(x, y), p * q) for x, p in rows for y, q in columns)


def in_plain_form(dist: Univariate) -> Univariate:
    """For code that takes all atoms to be in tables, or else on the whole numbers from zero up."""
    if isinstance(dist, Finite) or not dist.has_atoms:
        return dist
    counts = [x for _, x in dist.leaves() if x.has_atoms and not isinstance(x, Finite)]
    if all(
        takes_wholes(x) and (has_free_variable(least := x.support()[0]) or least >= 0)
        for x in counts
    ):
        return dist
    if value_count(dist) < math.inf:
        return as_table(dist)
    raise not_counts(dist)


def not_counts(dist: Univariate) -> TooLarge:
    return TooLarge(
        f"{brief(dist)} has endlessly many values that are not counts: "
        "Truncated(dist, lower, upper) leaves finitely many"
    )
