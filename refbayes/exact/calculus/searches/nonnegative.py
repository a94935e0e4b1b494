"""The proof that a function is zero or more on a range."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from refbayes.errors import InvalidInput, Undecided, Undefined
from refbayes.exact.calculus.functions.complements import without_cancellation
from refbayes.exact.calculus.functions.function import closed_form
from refbayes.exact.calculus.searches.sign_intervals import intervals_of, is_nonnegative
from refbayes.exact.core import deciding, inputs
from refbayes.exact.core.formatting import brief
from refbayes.exact.core.number import Number, is_infinite, rational


def inside(lower: Number, upper: Number, share: Number) -> Number:
    """A point of a range, which may be infinite, for a share between 0 and 1."""
    if is_infinite(upper):
        return (-1 / share if is_infinite(lower) else lower) + share / (1 - share)
    return upper - (share / (1 - share) if is_infinite(lower) else share * (upper - lower))


def require_nonnegative(
    function: Callable[[Number], Any], lower: Any, upper: Any, name: str
) -> None:
    """Prove that a function is zero or more between two ends, or refuse it.

    >>> require_nonnegative(lambda x: (x**2 - 2) ** 2, 0, 3, "the density")
    """
    closed = without_cancellation(closed_form(function))
    lower, upper = inputs.extended(lower, "lower"), inputs.extended(upper, "upper")
    if not lower < upper or is_nonnegative(closed.body, closed, lower, upper):
        return
    doubt = None
    try:
        negative = [s[:2] for s in intervals_of(closed, lower, upper) if s.sign < 0]
    except Undecided as problem:
        negative, doubt = [], problem
    rule = f"must be zero or more from {brief(lower)} to {brief(upper)}"
    for start, stop in negative:
        raise InvalidInput(
            f"{name} is negative between {brief(start)} and {brief(stop)}, but {rule}"
        )
    if doubt is None:
        return
    for x in (inside(lower, upper, rational(k, 67)) for k in range(1, 67)):
        try:
            value = closed(x)
        except Undefined as problem:
            raise InvalidInput(
                f"{name} has no value at {brief(x)} ({problem}), but {rule}"
            ) from None
        if deciding.is_evidently_positive(-value):
            raise InvalidInput(f"{name} is {brief(value)} at {brief(x)}, but {rule}")
    raise Undecided(f"{name} {rule}, but {doubt}")
