"""States as users write them, and laws on them."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, cast

from refbayes.distributions import Finite
from refbayes.distributions.derived.atoms import takes_wholes
from refbayes.distributions.generic.tables import WithMasses
from refbayes.exact import (
    Column,
    Number,
    Rational,
    Real,
    brief,
    extended,
    invalid,
    is_collection,
    is_infinite,
)
from refbayes.markov.kernel import check_size


def hashable(state: Any, name: str) -> Hashable:
    """A state, with lists and arrays turned to tuples and NumPy's scalars to Python's."""
    if type(state) in (int, Rational, str):
        return cast("Hashable", state)
    if hasattr(state, "tolist"):
        state = state.tolist()
    if isinstance(state, list | tuple):
        return tuple(hashable(part, name) for part in state)
    if not isinstance(state, Hashable):
        raise invalid(name, state, "a number, a string or a tuple")
    return state


def as_state(state: Any, name: str) -> Hashable:
    """A state as a chain holds it: each float is the number that it means, as in a `Finite`."""
    if isinstance(state := hashable(state, name), tuple):
        return tuple(as_state(part, name) for part in state)
    return extended(state, name) if isinstance(state, float) else state


def by_state(table: Mapping[Any, Any] | Finite) -> dict[Any, Any]:
    return {as_state(state, "a state"): entry for state, entry in table.items()}


def plain(state: Any) -> Any:
    """A state as a sampler holds it: with integers and floats for its numbers."""
    if isinstance(state, tuple):
        return tuple(map(plain, state))
    if isinstance(state, Rational) and state.denominator == 1:
        return state.numerator
    return float(state) if isinstance(state, Real) or hasattr(state, "limit_denominator") else state


def as_array(states: Sequence[Hashable]) -> Any:
    import numpy as np

    values = [plain(state) for state in states]
    rows = [x if isinstance(x, tuple) else (x,) for x in values]
    is_table = (
        len({(len(row), isinstance(x, tuple)) for row, x in zip(rows, values, strict=True)}) == 1
    )
    if is_table and all(isinstance(x, int | float) for row in rows for x in row):
        return np.array(values)
    return np.fromiter(values, dtype=object, count=len(values))


def shown(state: Any) -> str:
    if isinstance(state, tuple):
        return f"({', '.join(map(shown, state))}{',' * (len(state) == 1)})"
    return brief(state)


def listed(states: Sequence[Any]) -> str:
    rest = f", ... ({len(states):,} in all)" * (len(states) > 6)
    return f"{{{', '.join(map(shown, states[:6]))}{rest}}}"


def possible(law: Any, name: str) -> dict[Hashable, Number]:
    """The values of a finite law that have positive weight, with weights in proportion."""
    is_count = isinstance(law, WithMasses) and not law.has_density
    if is_count and takes_wholes(law) and not any(map(is_infinite, ends := law.support())):
        check_size(int(ends[1] - ends[0]) + 1)
        law = {k: law.pmf(k) for k in range(int(ends[0]), int(ends[1]) + 1)}
    if isinstance(law, Mapping) or is_collection(law):
        law = Finite(law)
    if not isinstance(law, Finite):
        raise invalid(name, law, "a distribution on finitely many values, such as a Finite")
    check_size(len(law.possible_places))
    return {law.entries[index]: law.masses[index] for index in law.possible_places}


def finite(states: list[Hashable], weights: list[Number], total: Number | None = None) -> Finite:
    """The law with these weights, which are known to be zero or more."""
    values = Finite(states).entries
    if isinstance(values, Column):
        by_state = dict(zip(Column.of(states), weights, strict=True))
        weights = [by_state[value] for value in values]
    return Finite.from_columns(values, Column.of(weights), total)
