"""Exact symmetry, which settles medians and ties that no number of digits could."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from refbayes.distributions.base import Value
from refbayes.exact import (
    ZERO,
    Number,
    Rational,
    Real,
    estimate,
    has_free_variable,
    is_evidently_positive,
    is_zero,
)

if TYPE_CHECKING:
    from refbayes.distributions.univariate import Univariate

Parts = Sequence[tuple[Number, "Univariate"]]


def same(x: Any, y: Any) -> bool:
    """Whether an identity makes two numbers or distributions equal. False proves nothing."""
    if x is y:
        return True
    if type(x) is Rational is type(y):
        return x == y
    if isinstance(x, Value):
        return type(x) is type(y) and same([*x.parameters.items()], [*y.parameters.items()])
    if isinstance(x, dict) and isinstance(y, dict):
        return same([*x.items()], [*y.items()])
    if isinstance(x, list | tuple) and isinstance(y, list | tuple):
        return len(x) == len(y) and all(map(same, x, y))
    if not (isinstance(x, Real) or isinstance(y, Real)):
        return bool(x == y)
    if not (isinstance(x, Number) and isinstance(y, Number)):
        return False
    gap = x - y
    return not (is_evidently_positive(gap) or is_evidently_positive(-gap)) and is_zero(gap)


def _likeness(dist: Univariate) -> Hashable:
    numbers = (
        x for x in dist.parameters.values() if isinstance(x, Number) and not has_free_variable(x)
    )
    return type(dist), *map(estimate, numbers)


def is_symmetric(parts: Parts, centre: Number) -> bool:
    """Whether reflection about a centre maps weighted distributions onto themselves."""
    balances: dict[Hashable, list[list[Any]]] = {}
    for weight, part in parts:
        if (mirror := part.reflected(centre)) is None:
            return False
        for change, dist in ((weight, part), (-weight, mirror)):
            similar = balances.setdefault(_likeness(dist), [])
            if (entry := next((e for e in similar if same(e[0], dist)), None)) is None:
                similar.append([dist, change])
            else:
                entry[1] += change
    entries: Iterable[list[Any]] = (entry for similar in balances.values() for entry in similar)
    return all(same(balance, ZERO) for _, balance in entries)
