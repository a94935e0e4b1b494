"""A compound's moments, which are averages of those given θ wherever they exist."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from operator import methodcaller
from typing import TYPE_CHECKING, Any

from refbayes.distributions.families.normal import Normal
from refbayes.distributions.families.student_t import StudentT
from refbayes.distributions.moments import check_order, moment_name
from refbayes.errors import InvalidInput, RefbayesError, Undecided, Undefined
from refbayes.exact import (
    ONE,
    ZERO,
    Number,
    Rational,
    has_free_variable,
    is_infinite,
    number,
    rough,
    simplified,
)

if TYPE_CHECKING:
    from refbayes.distributions.derived.averages import Compound

_SHORT_BITS = 2**12


class Moments:
    def __init__(self, dist: Compound) -> None:
        self.dist = dist

    def _average(self, order: int, moment: Callable[[Any], Number]) -> Number:
        try:
            return self.dist.average(moment)
        except Undefined as cause:
            raise Undefined(
                f"{self.dist} has no {moment_name(order)}: its tails are too heavy"
            ) from cause
        except InvalidInput:
            if self.dist.mixing.is_endless:  # the law has no formula for it in a free count
                raise self.dist.mixing.too_many() from None
            raise

    @cached_property
    def _mean_of_means(self) -> Number:
        """One that is the same at every θ must still exist at each."""
        mean, mixing = self._average(1, methodcaller("mean")), self.dist.mixing
        with mixing.tracing():
            own = self.dist.law.mean()
        is_free = has_free_variable(own) and not mixing.is_tuple
        shared = simplified(own, _SHORT_BITS) if is_free else None
        return shared if isinstance(shared, Rational) else mean

    @cached_property
    def mean(self) -> Number:
        self._require_spread(1)
        return self._mean_of_means

    @cached_property
    def variance(self) -> Number:
        """The mean square about any point, less the square of the mean's distance from that."""
        mean, mixing = self._mean_of_means, self.dist.mixing
        point = mean
        if (mixing.is_table and isinstance(mean, Rational)) or mixing.is_endless:
            point = ZERO
        elif mixing.is_tuple and not (isinstance(mean, Rational) or has_free_variable(mean)):
            point = rough(mean)  # one costly integral is kept out of another
        square = self._average(2, lambda law: law.var() + (law.mean() - point) ** 2)
        return square if point is mean else square - (mean - point) ** 2

    def raw(self, order: int) -> Number:
        if order <= 2:
            return self.variance + self.mean**2 if order == 2 else self.mean if order else ONE
        self._require_spread(order)
        return self._average(order, methodcaller("raw_moment", check_order(order)))

    def _require_spread(self, order: int) -> None:
        """Each law's two tails cancel in an odd moment, though on average both may be infinite."""
        dist = self.dist
        if not (order % 2 and all(map(is_infinite, dist.support()))) or dist.mixing.is_table:
            return
        if dist.mixing.is_tuple:  # the next moment settles it too, and has no root to bound
            with suppress(RefbayesError):
                _ = self.variance if order == 1 else self.raw(order + 1)
                return
        # The first two are within a constant factor of the absolute moment. The last is above it.
        if isinstance(dist.law, Normal):
            self._average(order, lambda law: law.std() ** order)
        elif isinstance(dist.law, StudentT):
            self._average(order, lambda law: law.scale**order * law.df / (law.df - order))
        else:
            power = number(order) / (order + 1)
            try:
                self._average(order, lambda law: law.raw_moment(order + 1) ** power)
            except Undefined:
                raise Undecided(
                    f"{dist} has heavy tails, so its moment of order {order} may not exist"
                ) from None
