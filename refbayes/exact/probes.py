"""Makes the checks that tracing put off, at points across a variable's range."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from typing import Any

from refbayes.errors import RefbayesError, Undecided
from refbayes.exact import deciding, graph
from refbayes.exact.arithmetic import exactly
from refbayes.exact.balls import precision
from refbayes.exact.function import Binder, Function, traced
from refbayes.exact.number import HALF, Number, is_infinite, is_open, rational

# Most conditions are monotone, so the ends matter most. They may themselves be excluded.
_SHARES = HALF, rational(1, 7), rational(6, 7), rational(1, 2**40), rational(2**40 - 1, 2**40)


def inside(lower: Number, upper: Number, share: Number) -> Number:
    """A point of a range, which may be infinite, for a share between 0 and 1."""
    if is_infinite(upper):
        return (-1 / share if is_infinite(lower) else lower) + share / (1 - share)
    return upper - (share / (1 - share) if is_infinite(lower) else share * (upper - lower))


def check_range(
    function: Function | Callable[[Number], Any], lower: Number, upper: Number, atoms: bool = False
) -> None:
    """Refuse a function that is seen to break a rule in a range, such as a negative rate.

    A refusal is proved. Its absence is not, since only a few points are tried. With `atoms`, the
    variable takes the two ends themselves, and far whole numbers in place of infinite ones.
    """
    closed = function if isinstance(function, Function) else traced(function)[0]
    if not closed.checks or is_open(lower) or is_open(upper):
        return
    if atoms:
        points = [lower, lower + 2**40 if is_infinite(upper) else upper]
    else:
        points = [inside(lower, upper, share) for share in _SHARES]
    for value, check in closed.checks:
        quantity = Function(closed.parameters[:1], value)
        if any(isinstance(node.op, Binder) for node in quantity.nodes):
            continue
        with precision(deciding.FIRST_PRECISION):
            at = quantity.balls()
            balls = [at(graph.enclose(point)) for point in points]
        for point, ball in zip(points, balls, strict=True):
            if ball.is_finite() and _is_refused(check, exactly(ball.mid())):
                with contextlib.suppress(Undecided):
                    check(quantity(point))


def _is_refused(check: Callable[[Number], object], value: Number) -> bool:
    try:
        check(value)
    except RefbayesError:
        return True
    return False
