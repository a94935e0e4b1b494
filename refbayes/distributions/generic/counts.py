"""Sums and searches over the whole numbers, for any law whose values are all whole."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from refbayes.distributions.generic.mass_regions import MAX_SEARCH_BITS, Slope, first_whole
from refbayes.distributions.generic.tables import wholes
from refbayes.errors import Undecided, Undefined
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    Column,
    Number,
    bounds,
    brief,
    entropy_term,
    estimate,
    eventual_polynomial,
    inverse_erfc,
    is_evidently_positive,
    is_infinite,
    listed_series,
    log,
    maximum,
    minimum,
    number,
    polynomial_coefficients,
    rough,
    sqrt,
    total,
)

if TYPE_CHECKING:
    from refbayes.distributions.univariate import Univariate


Quantity = Callable[[Number], Any]

_MOST_SUBTRACTED = 200
# Up to this many values, a sum is written out, and so is a fraction if its terms are.
FEW_VALUES = 1_000


def whole_below(x: Number) -> Number:
    """The last whole number before x."""
    return x if is_infinite(x) else number(math.ceil(x) - 1)


def is_value(dist: Univariate, x: Number) -> bool:
    """Whether x is a whole number within the support."""
    lower, upper = dist.support()
    return not is_infinite(x) and lower <= x <= upper and x == math.floor(x)


def support_within(dist: Univariate, lower: Number, upper: Number) -> tuple[Number, Number] | None:
    start, stop = maximum(lower, dist.support()[0]), minimum(upper, dist.support()[1])
    start = start if is_infinite(start) else number(math.ceil(start))
    stop = stop if is_infinite(stop) else number(math.floor(stop))
    return (start, stop) if start < stop or (start == stop and not is_infinite(stop)) else None


def quantile(dist: Univariate, p: Number, upper: bool) -> Number:
    def is_reached(k: int) -> bool:
        return dist.sf_inside(number(k)) <= p if upper else dist.cdf_inside(number(k)) >= p

    return number(first_whole(is_reached, int(dist.quantile_estimate(p, upper)), *dist.support()))


def one_peak(dist: Univariate) -> list[Slope]:
    """For masses that are known to rise strictly, and then to fall."""
    (lower, upper), guess = dist.support(), int(dist.quantile_estimate(HALF, False))
    turn = first_whole(
        lambda k: dist.compare_masses(number(k), number(k + 1)) >= 0, guess, lower, upper
    )
    slopes = Slope(turn, -1, turn - lower + 1), Slope(turn + 1, 1, upper - turn)
    return [slope for slope in slopes if slope.length]


def nearest_whole(x: Number) -> int:
    """A whole number near x, and at least zero, to start a search from."""
    if not is_evidently_positive(x - 1):
        return 0
    digits = min(estimate(log(x)) / 2 + 3, MAX_SEARCH_BITS / 3)
    return math.floor(minimum(bounds(x, int(digits))[0], number(2) ** MAX_SEARCH_BITS))


def normal_guess(dist: Univariate, p: Number, upper: bool) -> int:
    """The normal approximation, unless the spread dwarfs the mean."""
    try:
        mean, variance = dist.mean(), dist.var()
    except Undefined:
        return 0
    if rough(variance) > 16 * rough(mean) ** 2:
        return 0
    distance = sqrt(2 * variance) * inverse_erfc(2 * p)
    return nearest_whole(mean + (distance if upper else -distance))


def outward_sum(term: Callable[..., Number], rest: Callable[..., Number], *args: Number) -> Number:
    """Of term(k, *args) over all whole k. rest(k) bounds the sum at k and above, and below -k."""
    return listed_series(partial(_both_sides, term), partial(_at_whole, rest), *args)


def _both_sides(term: Callable[..., Number], k: int, *args: Number) -> Number:
    return term(number(k), *args) + term(number(-k - 1), *args)


def _at_whole(function: Callable[[Number], Number], k: int) -> Number:
    return function(number(k))


def times_mass(dist: Univariate, quantity: Callable[..., Number], k: Number, *args: Any) -> Number:
    """A term of a mean. The quantity need have no value where there is no mass."""
    return mass * quantity(k, *args) if (mass := dist.pmf_at(k)) else ZERO


def partial_mean(dist: Univariate, function: Quantity, lower: Number, upper: Number) -> Number:
    if not is_infinite(upper - lower):
        points = wholes(lower, upper)
        return (points.map(function) * Column.of(map(dist.pmf_at, points))).sum()
    if (coefficients := polynomial_coefficients(function)) is not None:
        return dist.polynomial_mean(coefficients, lower, upper)
    if (mean := mean_beyond_kinks(dist, function, lower, upper)) is None:
        raise Undecided(f"only a piecewise polynomial has a proved mean under {brief(dist)}")
    return mean


def moment_less_head(dist: Univariate, order: Any, lower: Number, upper: Number) -> Number | None:
    """An endless tail's moment, as the whole less that of a few values."""
    if not (is_infinite(upper) and isinstance(order, int)) or is_infinite(dist.support()[0]):
        return None
    if lower - dist.support()[0] > _MOST_SUBTRACTED:
        return None
    head = dist.support_within(dist.support()[0], whole_below(lower))
    return dist.raw_moment(order) - (dist.partial_moment(order, *head) if head else 0)


def mean_beyond_kinks(
    dist: Univariate, function: Quantity, lower: Number, upper: Number
) -> Number | None:
    """From moments, if a function with kinks is a polynomial towards each endless end."""
    ends, tails = [lower, upper], []
    for side, way in ((0, -1), (1, 1)):
        if is_infinite(end := ends[side]):
            if (found := eventual_polynomial(lambda k: function(way * k))) is None:  # noqa: B023
                return None
            first = way * maximum(found[0], way * ends[1 - side])
            coefficients = [c * way**k for k, c in enumerate(found[1])]
            tails.append((coefficients, min(first, end), max(first, end)))
            ends[side] = first - way
    if not ends[1] - ends[0] < FEW_VALUES:
        return None
    between = partial_mean(dist, function, *ends) if ends[0] <= ends[1] else ZERO
    return between + total(dist.polynomial_mean(*tail) for tail in tails)


def entropy_within(dist: Univariate, lower: Number, upper: Number, kept: Number) -> Number:
    """The entropy given a range that holds the mass `kept`."""
    if not is_infinite(upper - lower):
        masses = Column.of(dist.pmf_at(k) / kept for k in wholes(lower, upper))
        return masses.map(entropy_term).sum() if len(masses) > 1 else ZERO
    try:
        rest = partial(_entropy_from, dist, sqrt(dist.raw_moment(2)))
    except Undefined:
        raise Undecided(f"the tails of {brief(dist)} are too heavy to bound its entropy") from None
    return outward_sum(partial(_entropy_at, dist, lower, upper), rest) / kept + log(kept)


def _entropy_at(dist: Univariate, lower: Number, upper: Number, k: Number) -> Number:
    return entropy_term(dist.pmf_at(k)) if lower <= k <= upper else ZERO


def _entropy_from(dist: Univariate, size: Number, k: Number) -> Number:
    return entropy_of_rest(minimum(dist.bound_from(k), ONE), size)


def entropy_of_rest(mass: Number, size: Number) -> Number:
    """A bound on what leaving out some mass changes in an entropy, where E|X| <= size.

    Leaving out p changes a term by at most p or -p log(p). For any q, -p log(p) is at most
    q - p log(q). Here q is the mass over (1 + |j|)**2. By Jensen's inequality, log(1 + |X|) has a
    mean there of at most log(1 + size / mass).
    """
    return mass * (4 + 2 * log(1 + size)) + 3 * entropy_term(mass)
