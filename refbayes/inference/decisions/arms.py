"""Independent distributions side by side, cut into atoms and smooth stretches for integration."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from refbayes.distributions import Finite, Flat, LogFlat
from refbayes.distributions.univariate import Univariate
from refbayes.errors import TooLarge, Undefined
from refbayes.exact import (
    INFINITY,
    ONE,
    ZERO,
    Number,
    brief,
    invalid,
    is_infinite,
    listed_series,
    minimum,
    number,
    total,
)

MAX_ATOMS = 100_000

Curve = Callable[[Number], Number]


def proper(dist: Any, name: str) -> Univariate:
    """A proper distribution of one quantity, checked at the door."""
    if isinstance(dist, Flat | LogFlat):
        raise Undefined(f"{name} is {dist}, which is improper: update it with data first")
    if not isinstance(dist, Univariate):
        raise invalid(name, dist, "a distribution of one quantity, such as Beta(2, 2)")
    return dist


def parts(dist: Univariate) -> list[tuple[Number, Univariate]]:
    """The components with their weights, however deeply mixtures are nested."""
    leaves = dist._leaves()
    for _, leaf in leaves:
        if leaf.has_atoms and leaf.has_density:
            raise invalid("a distribution", leaf, "a Mixture, since it has atoms and a density")
    return list(leaves)


def is_countable(dist: Univariate) -> bool:
    """Whether its values can be counted to the last."""
    return isinstance(dist, Finite) or not (dist.has_density or is_infinite(dist.support()[1]))


def atoms(dist: Univariate, up_to: Number = INFINITY) -> list[tuple[Number, Number]]:
    """Each value with its chance, for a distribution with no density. It may stop at `up_to`."""
    if isinstance(dist, Finite):
        return [(value, chance) for value, chance in dist.items() if chance]
    lower, upper = dist.support()
    upper = minimum(upper, up_to)
    if upper - lower >= MAX_ATOMS:
        raise TooLarge(
            f"{brief(dist)} has more values than the {MAX_ATOMS:,} that can be listed here: "
            "Truncated(dist, upper=) leaves fewer"
        )
    return [(number(k), dist.pmf(k)) for k in range(int(lower), math.floor(upper) + 1)]


def over_atoms(
    dist: Univariate,
    quantity: Callable[[Number], Number],
    rest: Callable[[Number], Number] | None = None,
) -> Number:
    """The mean of quantity(X), for an X with no density.

    If X has no largest value, `rest(k)` bounds the part of that mean from X >= k. Without it, the
    quantity must be a chance.
    """
    if is_countable(dist):
        return total(chance * quantity(value) for value, chance in atoms(dist))
    return listed_series(partial(_term, dist, quantity), partial(_at, rest or dist._from))


def _term(dist: Univariate, quantity: Callable[[Number], Number], k: int) -> Number:
    chance = dist._pmf_anywhere(number(k))
    return chance * quantity(number(k)) if chance else ZERO


def _at(function: Callable[[Number], Number], k: int) -> Number:
    return function(number(k))


def stretches(
    dists: Iterable[Univariate], lower: Number, upper: Number
) -> Iterator[tuple[Number, Number]]:
    """The range cut at every atom and every end of a support, so that each cdf is smooth inside."""
    cuts: set[Number] = set()
    for dist in dists:
        for _, part in parts(dist):
            cuts.update(part.support() if part.has_density else (x for x, _ in atoms(part, upper)))
    if lower < upper:
        yield from itertools.pairwise(
            [lower, *sorted(cut for cut in cuts if lower < cut < upper), upper]
        )


def _tail_within(
    pieces: Sequence[tuple[Number, Univariate]], lower: Number, upper: Number, sf: bool, x: Number
) -> Number:
    def tail(part: Univariate) -> Number:
        start, stop = part.support()
        if stop <= lower or start >= upper:
            return ONE if sf == (start >= upper) else ZERO
        point = x if part.has_density else lower
        return part._sf(point) if sf else part._cdf(point)

    return total(weight * tail(part) for weight, part in pieces)


def cdf_within(dist: Univariate, lower: Number, upper: Number) -> Curve:
    """The cdf inside one of the `stretches`, as a formula with no kinks."""
    return partial(_tail_within, parts(dist), lower, upper, False)


def sf_within(dist: Univariate, lower: Number, upper: Number) -> Curve:
    return partial(_tail_within, parts(dist), lower, upper, True)
