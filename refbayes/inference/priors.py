"""What may serve as a prior, and the plain form in which the rest of the layer meets it."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping
from typing import Any

from refbayes.distributions import Finite, Mixture, Truncated
from refbayes.distributions.base import Distribution
from refbayes.distributions.derived.atoms import as_table, in_plain_form
from refbayes.distributions.derived.mixture import JointMixture
from refbayes.distributions.derived.truncated import confined
from refbayes.distributions.discrete import Discrete
from refbayes.distributions.generic.tables import wholes
from refbayes.distributions.univariate import Univariate
from refbayes.errors import TooLarge
from refbayes.exact import (
    brief,
    check_length,
    invalid,
    is_infinite,
)

AnyMixture = Mixture | JointMixture

_MOST_EXACT_MASSES = 14_000


def as_prior(prior: Any) -> Any:
    """A distribution, or a pair of independent ones, with any truncation moved innermost."""
    if isinstance(prior, tuple | list) and len(prior) > 1:
        parts = tuple(map(as_prior, prior))
        return independent(*parts) if all(isinstance(part, Finite) for part in parts) else parts
    if isinstance(prior, Univariate) and not prior.has_density:  # or else each part is, in turn
        prior = in_plain_form(prior)
    if isinstance(prior, Truncated):
        return confined(prior.dist, prior.lower, prior.upper)
    if isinstance(prior, Distribution):
        return prior
    if isinstance(prior, Mapping):
        return Finite(prior)
    advice = "; Density(function, lower, upper) makes one of a function" * callable(prior)
    raise invalid("the prior", prior, f"a distribution, such as Beta(2, 2){advice}")


def is_proper(prior: Any) -> bool:
    if isinstance(prior, AnyMixture):
        prior = prior.components
    return all(map(is_proper, prior)) if isinstance(prior, tuple) else bool(prior.is_proper)


def as_finite(prior: Univariate) -> Finite:
    """A distribution with no density, value by value."""
    lower, upper = prior.support()
    if is_infinite(upper - lower):
        raise TooLarge(
            f"the prior {brief(prior)} has infinitely many values: "
            "Truncated(prior, upper=) leaves finitely many"
        )
    whole = prior.dist if isinstance(prior, Truncated) else prior
    if upper - lower < _MOST_EXACT_MASSES or not isinstance(whole, Discrete):
        return as_table(prior)
    return Finite.from_columns(values := wholes(lower, upper), values.map(whole.pmf_inside))


def independent(*parts: Finite) -> Finite:
    """The joint distribution, over tuples."""
    check_length(math.prod(len(part.entries) for part in parts), "cells")
    places = zip(*itertools.product(*(range(len(part.entries)) for part in parts)), strict=True)
    first, *others = (part.masses.take(p) for part, p in zip(parts, places, strict=True))
    values = itertools.product(*(part.values for part in parts))
    return Finite.from_columns(list(values), first.map(lambda *row: math.prod(row), *others))
