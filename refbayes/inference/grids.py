"""Priors on a grid."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import Finite
from refbayes.exact import Column, integer, number


def grid(prior: Any, *, cells: Any = None, lower: Any = None, upper: Any = None) -> Finite:
    count = integer(cells, "cells", at_least=1)
    start = number(prior.support()[0] if lower is None else lower, "lower")
    stop = number(prior.support()[1] if upper is None else upper, "upper")
    points = Column.of(range(1, 2 * count, 2)).map(
        lambda k: start + k * (stop - start) / (2 * count)
    )
    return Finite._from_columns(points, points.map(prior._density))
