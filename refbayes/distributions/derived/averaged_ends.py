"""The ends of a compound's support, and its density there.

That density is the limit of an average, which may exceed the average of the limits: laws that
crowd ever closer to the end leave a height there, though each of them has none.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from refbayes.distributions.derived.transformed import Transformed
from refbayes.distributions.families.beta import Beta
from refbayes.distributions.families.gamma import Gamma
from refbayes.distributions.families.uniform import Uniform
from refbayes.distributions.symmetry import same
from refbayes.errors import InvalidInput, RefbayesError, Undecided, Undefined
from refbayes.exact import (
    INFINITY,
    ZERO,
    Number,
    brief,
    has_free_variable,
    is_infinite,
    limit,
    maximum,
    may_have_gaps,
    minimum,
    monotone_branches,
    replaced,
    sqrt,
    total,
    where,
)

if TYPE_CHECKING:
    from refbayes.distributions.derived.averages import Compound


def end_of_support(dist: Compound, side: int) -> Number:
    """The furthest that an end of the law given θ reaches."""
    end: Number = dist.law.support()[side]
    if not has_free_variable(end):
        return end
    if dist.mixing.is_table:
        return dist.listed(lambda law: law.support()[side]).extremes()[side]
    if not dist.mixing.is_tuple:
        branches = monotone_branches(
            lambda t: replaced(end, [(dist.theta, t)]), *dist.mixing.law.support()
        )
        if dist.mixing.is_interval or len(branches) == 1:
            reached = (
                limit(b.function, *way) for b in branches for way in ((b.start, 1), (b.stop, -1))
            )
            return (maximum if side else minimum)(reached)
    raise Undecided("the ends of a range are proved only if it moves one way with one number")


def height_at_end(dist: Compound, x: Number) -> Number:
    law = dist.law
    if dist.columns:
        weights, *columns = dist.columns
        places: Iterable[int] = range(len(weights))
        if type(law) in (Beta, Gamma):  # with a shape above 1 at that end, it has no height there
            signs = columns[bool(x)].map(lambda shape: shape - 1).signs()
            places = (k for k, sign in enumerate(signs) if sign < 1)
        laws = ((weights[k], law.with_values(*(c[k] for c in columns))) for k in places)
        return total(weight * one.pdf_at_end(x) for weight, one in laws) / weights.sum()
    if dist.equal:
        return dist.equal.pdf_at(x)
    is_shared = any(same(x, end) for end in law.support())
    if is_shared and isinstance(law, Uniform):
        try:  # each height is reached from below
            return dist.average(lambda law: law.pdf_inside(x))
        except Undefined:
            return INFINITY
    with contextlib.suppress(RefbayesError):
        if (height := (_at_shared_end if is_shared else _at_moving_end)(dist, x)) is not None:
            return height
    raise Undecided(f"the density of {dist} has no proved limit at {brief(x)}")


def _at_shared_end(dist: Compound, x: Number) -> Number | None:
    """The two limits agree where the laws' peaks have a finite mean, or θ's range is compact."""
    law = dist.law
    if isinstance(law, Gamma | Beta):
        names = ["shape"] if isinstance(law, Gamma) else ["a", "b"][:: -1 if x else 1]
        if not has_free_variable(shape := getattr(law, names[0])) and shape < 1:
            return INFINITY
        # With no shape below 1, which the root checks, the peak is at most the rate, or a + b.
        for name in names:
            dist.average(lambda law, name=name: sqrt(getattr(law, name) - 1))  # type: ignore[misc]
        dist.average(lambda law: law.rate if isinstance(law, Gamma) else law.a + law.b)
        if (
            dist.mixing.is_interval
            and has_free_variable(shape)
            and not may_have_gaps(lambda t: getattr(dist.given(t), names[0]))
        ):
            return ZERO
        height = "rate" if isinstance(law, Gamma) else names[1]
        return dist.average(lambda law: where(1 - getattr(law, names[0]), getattr(law, height)))
    if not dist.mixing.is_interval or any(map(is_infinite, ends := dist.mixing.law.support())):
        return None
    if any(is_infinite(dist.given(theta).pdf_at(x)) for theta in ends):
        return None
    return dist.average(lambda law: law.pdf_at_end(x))


def _at_moving_end(dist: Compound, x: Number) -> Number | None:
    """Only the most extreme θ reaches it, so it vanishes if that one's density is bounded."""
    if dist.mixing.is_endless and dist.mixing.chance is None:
        first = dist.given(theta := dist.mixing.law.support()[0])
        is_reached = any(same(x, end) for end in first.support())
        return dist.mixing.law.pmf_at(theta) * first.pdf_at(x) if is_reached else None
    for theta in dist.mixing.law.support() if dist.mixing.is_interval else ():
        with contextlib.suppress(InvalidInput):  # there is no law at that θ
            if not is_infinite(theta) and any(same(x, end) for end in dist.given(theta).support()):
                return None if is_infinite(dist.given(theta).pdf_at(x)) else ZERO
    return None


def has_jumps(law: Any) -> bool:
    """Whether it is built on a compound whose density may jump inside its support."""
    return has_jumps(law.dist) if hasattr(law, "dist") else getattr(law, "has_jumps", False)


def limit_from(side: int, x: Number, law: Any) -> Number:
    """The density's limit at x: from below for side 0, and from above for 1."""
    if has_jumps(law) and law.support()[0] < x < law.support()[1]:
        if isinstance(law, Transformed):
            return limit_from(side ^ law.reverses, law.backward(x), law.dist) * law.jacobian(x)
        if hasattr(law, "dist"):
            return limit_from(side, x, law.dist) / law.kept_mass  # type: ignore[no-any-return]
        return law.average(partial(limit_from, side, x))  # type: ignore[no-any-return]
    return where((law.support()[side] - x) * (1, -1)[side], ZERO, lambda: law.pdf_at(x))
