"""A compound's moments, which are averages of those given θ wherever they exist."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from refbayes.distributions.families.normal import Normal
from refbayes.distributions.families.student_t import StudentT
from refbayes.errors import InvalidInput, Undecided, Undefined
from refbayes.exact import (
    Number,
    Rational,
    has_free_variable,
    is_infinite,
    number,
    simplified,
)

if TYPE_CHECKING:
    pass

if TYPE_CHECKING:
    from refbayes.distributions.derived.averages import Compound

_SHORT_BITS = 2**12


def averaged_moment(dist: Compound, order: int, moment: Callable[[Any], Number]) -> Number:
    try:
        _require_spread(dist, order)
        with dist.mixing.tracing():
            # One that is the same at every θ must still exist at each.
            shared = moment(dist.law) if order == 1 else None
        shared = (
            simplified(shared, _SHORT_BITS)
            if shared is not None and has_free_variable(shared)
            else None
        )
        result = dist.average(moment)
    except Undefined as cause:
        kind = {1: "mean", 2: "variance"}.get(order, f"moment of order {order}")
        raise Undefined(f"{dist} has no {kind}: its tails are too heavy") from cause
    except InvalidInput:
        if dist.mixing.is_endless:  # the law has no formula for it in a free count
            raise dist.mixing.too_many() from None
        raise
    return shared if isinstance(shared, Rational) else result


def _require_spread(dist: Compound, order: int) -> None:
    """Each law's two tails cancel in an odd moment, though on average both may be infinite."""
    is_two_sided = all(map(is_infinite, dist.support()))
    if not (order % 2 and is_two_sided) or dist.mixing.is_table:
        return
    # The first two are within a constant factor of the absolute moment. The last is above it.
    if isinstance(dist.law, Normal):
        if dist.mixing.is_tuple:  # the next moment settles it too, and has no root to bound
            with suppress(Undefined, Undecided):
                dist.average(lambda law: law.var() ** ((order + 1) // 2))
                return
        dist.average(lambda law: law.std() ** order)
    elif isinstance(dist.law, StudentT):
        dist.average(lambda law: law.scale**order * law.df / (law.df - order))
    else:
        try:
            dist.average(lambda law: law.raw_moment(order + 1) ** (number(order) / (order + 1)))
        except Undefined:
            raise Undecided(
                f"{dist} has heavy tails, so its moment of order {order} may not exist"
            ) from None
