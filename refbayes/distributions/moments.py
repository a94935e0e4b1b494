"""The orders of moments, and moments about another point."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TypeAlias

from refbayes.distributions.symmetry import same
from refbayes.errors import TooLarge
from refbayes.exact import ZERO, Number, brief, total

MAX_ORDER = 1_000

# A moment's order: an int, or a fraction where the variable is never negative.
Order: TypeAlias = "int | Number"


def moment_name(order: Order) -> str:
    """What a user who lacks this moment has most likely asked for."""
    return "mean" if order == 1 else "variance" if order == 2 else f"moment of order {order}"


def check_order(order: int) -> int:
    """For a moment that is a sum with a term for each lower order."""
    if order > MAX_ORDER:
        raise TooLarge(f"order is {brief(order)}, past the limit of {MAX_ORDER:,} for this moment")
    return order


def shifted_moment(order: int, shift: Number, moment: Callable[[int], Number]) -> Number:
    """The moment of X + shift, from those of X. The highest is asked for first."""
    if same(shift, ZERO):
        return moment(order)
    orders = range(check_order(order), -1, -1)
    return total(moment(k) * math.comb(order, k) * shift ** (order - k) for k in orders)


def stirling_row(order: int) -> list[int]:
    """The coefficients that turn factorial moments into the moment of this order."""
    row = [1]
    for _ in range(check_order(order)):
        row = [a + j * b for j, (a, b) in enumerate(zip([0, *row], [*row, 0], strict=True))]
    return row
