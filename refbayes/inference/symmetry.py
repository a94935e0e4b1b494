"""The symmetry of a formula, which makes some answers exact that no enclosure could."""

from __future__ import annotations

from collections.abc import Callable

from refbayes.distributions.symmetry import is_zero
from refbayes.errors import InvalidInput, Undefined
from refbayes.exact import Number, is_evidently_positive, variable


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
