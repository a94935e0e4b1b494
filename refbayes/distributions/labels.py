"""Values that may be numbers or labels: hypotheses, observations, states and actions."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from itertools import islice
from typing import Any

from refbayes.errors import InvalidInput
from refbayes.exact import (
    Column,
    Number,
    brief,
    check_length,
    estimate,
    invalid,
    is_collection,
    number,
)


def number_or_label(value: Any, name: str = "a value") -> Any:
    """A value as a number if it reads as one, so that "1/2" and 0.5 name the same thing.

    True and False are labels. A float is never one, so NaN and infinities are refused.
    """
    if isinstance(value, bool | tuple):
        return value
    try:
        return number(value, name)
    except InvalidInput:
        if isinstance(value, float):
            raise
        return value


def as_numbers(values: list[Any]) -> list[Any] | None:
    """The values as numbers, unless some are labels."""
    if all(type(value) is int for value in values):
        return values
    numbers = []
    for value in values:
        numbers.append(number_or_label(value))
        if not isinstance(numbers[-1], Number):
            return None
    return numbers


def _about(x: Number | int) -> float:
    return x if isinstance(x, int) else estimate(x)


def read_table(
    weights: Mapping[Any, Any] | Iterable[Any],
) -> tuple[Column | list[Hashable], Column]:
    """The different values, in order if they are numbers, and the whole weight of each."""
    if isinstance(weights, range):
        points = Column.of(weights if weights.step > 0 else weights[::-1])
        return points, Column.of([1] * len(points))
    if not (isinstance(weights, Mapping) or is_collection(weights)):
        raise invalid("Finite's argument", weights, "weights by value, or a list of values")
    values = list(islice(weights, 10**7))
    check_length(len(values))
    numbers = as_numbers(values)
    merged: dict[Any, Any] = {}
    for value, key in zip(values, values if numbers is None else numbers, strict=True):
        if not isinstance(key, Hashable):
            raise invalid("a value", key, "a number, a string or a tuple")
        weight = (
            number(weights[value], f"the weight of {brief(value)}")
            if isinstance(weights, Mapping)
            else 1
        )
        if weight < 0:
            raise invalid(f"the weight of {brief(value)}", weight, "zero or more")
        merged[key] = merged[key] + weight if key in merged else weight
    if not any(merged.values()):
        raise InvalidInput("Finite needs at least one value with a positive weight")
    # Floats do most of the sorting, which leaves one proved comparison for each value.
    keys = list(merged) if numbers is None else sorted(sorted(merged, key=_about))
    return keys if numbers is None else Column.of(keys), Column.of(merged[key] for key in keys)
