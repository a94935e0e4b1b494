"""One function at many points, to a few proved bits: far quicker than every digit of each."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from flint import arb

from refbayes.errors import Undecided
from refbayes.exact.calculus.functions.function import closed_form
from refbayes.exact.core.balls import precision
from refbayes.exact.core.deciding import FIRST_PRECISION, reach
from refbayes.exact.core.inputs import double
from refbayes.exact.core.limits import COSTLY_LOSS
from refbayes.exact.core.number import Number

_GUARD = 12


def tabulator(function: Callable[[Number], Any], bits: int) -> Callable[[float], float]:
    """`function` on floats, each result being the rounding of a number proved within 2**-bits.

    >>> round(tabulator(lambda x: integral(lambda t: exp(-t * t), 0, x), 30)(1.0), 8)
    0.74682413
    """
    closed = closed_form(function)
    # An integral in several dimensions has fewer bits than the precision, and each of them is dear.
    limits = reach(closed.body)
    working = bits + (COSTLY_LOSS + 1 if limits else _GUARD)
    most = limits[1] + COSTLY_LOSS if limits else 4 * FIRST_PRECISION

    def value(point: float) -> float:
        nonlocal working
        # What needed more bits at one point will need them at the next.
        while working < most:
            with precision(working), suppress(Undecided):
                ball = closed.balls()(arb(point))
                if ball.is_finite() and ball.rad() < 2.0**-bits:
                    return float(ball)
            working += 4 if limits else working
        return float(function(double(point)))

    return value
