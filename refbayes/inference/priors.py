"""What may serve as a prior, and the plain form in which the rest of the layer meets it."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import Finite, Mixture, Truncated
from refbayes.distributions.improper import Improper
from refbayes.exact import Column, is_infinite


def is_improper(prior: Any) -> bool:
    if isinstance(prior, tuple | Mixture):
        return any(map(is_improper, prior if isinstance(prior, tuple) else prior.components))
    if isinstance(prior, Truncated):
        return is_improper(prior.dist) and any(map(is_infinite, prior.support()))
    return isinstance(prior, Improper)


def coordinates(prior: Finite) -> list[Column]:
    """A column for each number in θ."""
    if isinstance(prior._values, Column):
        return [prior._values]
    return [Column.of(values, "θ") for values in zip(*prior._values, strict=True)]
