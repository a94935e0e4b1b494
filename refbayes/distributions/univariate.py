"""Distributions of one number.

The public methods check their arguments, map over lists, and deal with the edges of the support.
A family supplies the underscored formulas, which hold inside its support and may be given a free
variable; other layers use those too.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from refbayes.distributions.base import Distribution
from refbayes.errors import InvalidInput, TooLarge, Undefined
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    Number,
    brief,
    each,
    extended,
    integer,
    is_evidently_positive,
    is_infinite,
    is_open,
    log,
    probability,
    sqrt,
    where,
)

if TYPE_CHECKING:
    from numpy.random import Generator

MAX_ORDER = 1_000

# A moment's order: an int, or a fraction where the variable is never negative.
Order: TypeAlias = "int | Number"


def check_order(order: int) -> int:
    """For a moment that is a sum with a term for each lower order."""
    if order > MAX_ORDER:
        raise TooLarge(f"order is {brief(order)}, past the limit of {MAX_ORDER:,} for this moment")
    return order


class Univariate(Distribution):
    # Whether some points have mass of their own, and whether some mass is spread as a density.
    has_atoms = False
    has_density = False

    def support(self) -> tuple[Number, Number]:
        """The ends of the smallest closed interval that holds all the mass."""
        raise NotImplementedError

    def pdf(self, x: Any) -> Any:
        """The density. At an end of the support it is the limit from inside."""
        if not self.has_density:
            raise InvalidInput(f"{self} has no density: use pmf")
        return each(lambda item: self._pdf_anywhere(extended(item)), x)

    def pmf(self, x: Any) -> Any:
        """P(X = x)."""
        if not self.has_atoms:
            raise InvalidInput(f"{self} gives no mass to single points: use pdf")
        return each(lambda item: self._pmf_anywhere(extended(item)), x)

    def cdf(self, x: Any) -> Any:
        """P(X <= x)."""
        return each(lambda item: self._cdf_anywhere(extended(item)), x)

    def sf(self, x: Any) -> Any:
        """P(X > x)."""
        return each(lambda item: self._sf_anywhere(extended(item)), x)

    def logpdf(self, x: Any) -> Any:
        return each(log, self.pdf(x))

    def logpmf(self, x: Any) -> Any:
        return each(log, self.pmf(x))

    def logcdf(self, x: Any) -> Any:
        return each(log, self.cdf(x))

    def logsf(self, x: Any) -> Any:
        return each(log, self.sf(x))

    def ppf(self, p: Any) -> Any:
        """The least x in the support with cdf(x) >= p."""
        return each(lambda item: self._quantile_anywhere(probability(item, "p"), upper=False), p)

    def isf(self, p: Any) -> Any:
        """The least x in the support with sf(x) <= p."""
        return each(lambda item: self._quantile_anywhere(probability(item, "p"), upper=True), p)

    def median(self) -> Number:
        return self._quantile_anywhere(HALF, upper=False)

    def interval(self, level: Any) -> Any:
        """The equal-tailed interval that holds `level` of the mass."""

        def ends(item: Any) -> tuple[Number, Number]:
            tail = (1 - probability(item, "level")) / 2
            return self.ppf(tail), self.isf(tail)

        return each(ends, level)

    def mean(self) -> Number:
        return self._moment(1)

    def var(self) -> Number:
        return self._moment(2) - self.mean() ** 2

    def std(self) -> Number:
        return sqrt(self.var())

    def moment(self, order: Any) -> Any:
        """The mean of X**order."""
        return each(lambda item: self._moment(k) if (k := integer(item, "order")) else ONE, order)

    def entropy(self) -> Number:
        """The entropy, or for a density the differential entropy, in nats."""
        raise NotImplementedError

    def expect(self, function: Callable[[Number], Any]) -> Number:
        """The mean of function(X), for a function that is written with refbayes's numbers."""
        return self._expect(function, *self.support())

    def modes(self) -> list[Any]:
        """Every maximum of the density or mass that is not proved lower than another."""
        raise NotImplementedError

    def hpd(self, level: Any) -> list[tuple[Number, Number]]:
        """The region of highest density that holds `level` of the mass, as intervals."""
        raise NotImplementedError

    def _density(self, x: Number) -> Number:
        raise NotImplementedError

    def _cdf(self, x: Number) -> Number:
        raise NotImplementedError

    def _sf(self, x: Number) -> Number:
        return 1 - self._cdf(x)

    def _quantile(self, p: Number, upper: bool) -> Number:
        """ppf, or isf if `upper`, for p strictly between 0 and 1."""
        raise NotImplementedError

    def _moment(self, order: int) -> Number:
        return self._partial_moment(order, *self.support())

    def _partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        """The mean of X**order over lower <= X <= upper, counting zero elsewhere."""
        return self._expect(lambda x: x**order, lower, upper)

    def _expect(self, function: Callable[[Number], Any], lower: Number, upper: Number) -> Number:
        """The mean of function(X) over lower <= X <= upper, counting zero elsewhere."""
        raise NotImplementedError

    def _no_moment(self, order: Order, rule: str) -> Undefined:
        name = "mean" if order == 1 else "variance" if order == 2 else f"moment of order {order}"
        return Undefined(f"{self} has no {name}: that needs {rule}")

    def _pmf_anywhere(self, x: Number) -> Number:
        return ZERO

    def _pdf_anywhere(self, x: Number) -> Number:
        lower, upper = self.support()
        if is_infinite(x) or not self.has_density:
            return ZERO
        if is_open(x) or is_open(lower) or is_open(upper):
            return where(x - lower, where(upper - x, self._density(x)))
        if lower < x < upper:
            return self._density(x)
        return self._density_at_end(x) if x in (lower, upper) else ZERO

    def _density_at_end(self, x: Number) -> Number:
        return self._density(x)

    def _cdf_anywhere(self, x: Number) -> Number:
        return self._extend(self._cdf, x, ZERO, ONE)

    def _sf_anywhere(self, x: Number) -> Number:
        return self._extend(self._sf, x, ONE, ZERO)

    def _extend(
        self, tail: Callable[[Number], Number], x: Number, before: Number, after: Number
    ) -> Number:
        lower, upper = self.support()
        if is_infinite(x):
            return after if x > 0 else before
        if is_open(x) or is_open(lower) or is_open(upper):
            return where(x - lower, where(upper - x, tail(x), after), before)
        if x < lower or (not self.has_atoms and x == lower):
            return before
        return after if x >= upper else tail(x)

    def _below(self, x: Number) -> Number:
        """P(X < x)."""
        return self._cdf_anywhere(x) - self._pmf_anywhere(x)

    def _between(self, lower: Number, upper: Number) -> Number:
        """P(lower <= X <= upper), from the tail in which it loses least to cancellation."""
        below = self._below(lower)
        if is_evidently_positive(below - HALF):
            return self._sf_anywhere(lower) + self._pmf_anywhere(lower) - self._sf_anywhere(upper)
        return self._cdf_anywhere(upper) - below

    def _quantile_anywhere(self, p: Number, upper: bool) -> Number:
        if not is_open(p) and p in (0, 1):
            return self.support()[(p == 1) != upper]
        return self._quantile(p, upper)

    def _draw(self, rng: Generator, count: int) -> Any:
        import numpy as np

        return np.array([float(self.ppf(u + 2**-54)) for u in map(extended, rng.random(count))])
