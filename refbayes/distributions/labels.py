"""Values that may be numbers or labels: hypotheses, observations, states and actions."""

from __future__ import annotations

from typing import Any

from refbayes.errors import InvalidInput
from refbayes.exact import Number, number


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
