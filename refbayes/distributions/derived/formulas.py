"""A user's function as a value, and its symmetry, which settles what no enclosure could."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from refbayes.distributions.base import Value
from refbayes.errors import InvalidInput, Undefined
from refbayes.exact import Number, closed_form, gathered, is_evidently_positive, is_zero, variable


class Formula(Value):
    """A function of one number. It is traced once, so it can be compared and pickled."""

    def __init__(self, function: Callable[[Number], Any]) -> None:
        self.function = gathered(closed_form(function))

    def __call__(self, *x: Number) -> Number:
        return self.function(*x)

    def __eq__(self, other: object) -> bool:
        x = variable()
        return isinstance(other, Formula) and is_zero(self(x) - other(x))

    __hash__ = Value.__hash__

    def __repr__(self) -> str:
        return "<function>"


def is_symmetric(function: Callable[[Number], Number], centre: Number, reach: Number) -> bool:
    """Whether an identity makes a function symmetric. It must have values within `reach`."""

    def difference(step: Number) -> Number:
        return function(centre + step) - function(centre - step)

    try:
        # One look at a point rules most functions out before the slower algebra.
        looks_even = not is_evidently_positive(abs(difference(reach * 3 / 7)))
        return looks_even and is_zero(difference(variable()))
    except (InvalidInput, Undefined):
        return False
