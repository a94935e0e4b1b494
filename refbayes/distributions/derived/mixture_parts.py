"""The weighted parts of a mixture, regrouped as each question needs them."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Any

from refbayes.distributions.derived.averages import FAMILIES, Compound
from refbayes.distributions.derived.mixing import Mixing
from refbayes.distributions.families.finite import Finite
from refbayes.distributions.symmetry import Parts
from refbayes.exact import (
    Column,
    Number,
    has_free_variable,
)


def _of_row(family: Any, row: tuple[Number, ...]) -> Any:
    return family.with_values(*row)


def gathered(leaves: Parts) -> Parts:
    """The same mixture, with each family that has many components as one."""
    kinds: dict[Any, list[tuple[Number, Any]]] = defaultdict(list)
    for weight, leaf in leaves:
        is_plain = type(leaf) in FAMILIES and not any(
            map(has_free_variable, [weight, *leaf.parameters.values()])
        )
        kinds[type(leaf) if is_plain else None].append((weight, leaf))
    tables = []
    for family in [kind for kind in kinds if kind and len(kinds[kind]) >= FAMILIES[kind]]:
        weights, laws = zip(*kinds.pop(family), strict=True)
        rows: list[Any] = [tuple(getattr(law, name) for name in family.declared) for law in laws]
        table = Finite.from_columns(rows, Column.of(weights))
        tables.append((table.total_mass, Compound(Mixing(table), partial(_of_row, family))))
    return tables + [part for parts in kinds.values() for part in parts] if tables else leaves
