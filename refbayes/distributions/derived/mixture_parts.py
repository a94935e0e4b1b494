"""The weighted parts of a mixture, regrouped as each question needs them."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Any

from refbayes.distributions.derived.averaged_ends import has_jumps, limit_from
from refbayes.distributions.derived.averages import FAMILIES, Compound
from refbayes.distributions.derived.mixing import Mixing
from refbayes.distributions.families.beta import Beta
from refbayes.distributions.families.finite import Finite
from refbayes.distributions.families.gamma import Gamma
from refbayes.distributions.symmetry import Parts, same
from refbayes.exact import (
    ONE,
    ZERO,
    Column,
    Number,
    has_free_variable,
    is_infinite,
    maximum,
    total,
    where,
)

# Betas and gammas are left longer, since whole shapes may add up to a polynomial with exact signs.
_MANY = {Beta: 48, Gamma: 48}


def _of_row(family: Any, row: tuple[Number, ...]) -> Any:
    return family.with_values(*row)


def gathered(leaves: Parts) -> Parts:
    """The same mixture, with each family that has many components as one."""
    kinds: dict[Any, list[tuple[Number, Any]]] = defaultdict(list)
    for weight, leaf in leaves:
        is_plain = isinstance(leaf, FAMILIES) and not any(
            map(has_free_variable, [weight, *leaf.parameters.values()])
        )
        kinds[type(leaf) if is_plain else None].append((weight, leaf))
    tables = []
    for family in [kind for kind in kinds if kind and len(kinds[kind]) >= _MANY.get(kind, 16)]:
        weights, laws = zip(*kinds.pop(family), strict=True)
        rows: list[Any] = [tuple(getattr(law, name) for name in family.declared) for law in laws]
        table = Finite.from_columns(rows, Column.of(weights))
        tables.append((table.total_mass, Compound(Mixing(table), partial(_of_row, family))))
    return tables + [part for parts in kinds.values() for part in parts] if tables else leaves


def flattened(parts: Parts) -> Parts:
    return [
        (weight if share is ONE else weight * share, leaf)
        for weight, part in parts
        for share, leaf in part.leaves()
    ]


def in_pieces(leaves: Parts) -> Parts:
    return [
        (weight if share is ONE else weight * share, piece)
        for weight, leaf in leaves
        for share, piece in leaf.pieces()
    ]


def height_at(pieces: Parts, x: Number, added: Number) -> Number:
    """Where one piece stops and another starts, the larger limit replaces their `added` density."""
    pieces = [(w, leaf) for w, leaf in pieces if leaf.has_density]

    if not has_free_variable(x) and any(has_jumps(leaf) for _, leaf in pieces):
        return maximum(
            total(w * limit_from(side, x, leaf) for w, leaf in pieces) for side in (0, 1)
        )

    def limit_beside(side: int, at: Number) -> Number:
        """That of the pieces which do not have the point as that end."""
        gaps = ((leaf.support()[side] - at) * (1, -1)[side] for _, leaf in pieces)
        rows = zip(pieces, gaps, strict=True)
        return total(where(gap, ZERO, w * leaf.pdf_at(at)) for (w, leaf), gap in rows)

    def may_be(x: Number, y: Number) -> bool:
        return (
            not is_infinite(x) and not is_infinite(y) and (has_free_variable(x - y) or same(x, y))
        )

    result, ends = added, [leaf.support() for _, leaf in pieces]
    starts = [start for start, _ in ends if may_be(start, x)]
    for stop in {id(stop): stop for _, stop in ends if may_be(stop, x)}.values():
        if any(may_be(start, stop) for start in starts):
            height = maximum(limit_beside(0, stop), limit_beside(1, stop))
            if not (is_infinite(height) and has_free_variable(x - stop)):
                result = (
                    where(x - stop, where(stop - x, height, result), result)
                    if has_free_variable(x - stop)
                    else height
                )
    return result
