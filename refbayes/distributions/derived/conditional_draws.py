"""Draws from a law whose parameters differ from each draw to the next."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from refbayes.distributions.derived.mixing import LONG_GRID
from refbayes.distributions.derived.pairs import MAXIMUM, Pair
from refbayes.distributions.derived.transformed import Transformed
from refbayes.distributions.family import Family
from refbayes.distributions.univariate import Univariate
from refbayes.exact import Number, double, on_floats, replaced, variable

if TYPE_CHECKING:
    from numpy.random import Generator

    from refbayes.distributions.derived.averages import Compound


def draw_at(given: Callable[..., Univariate], rng: Generator, *arrays: Any) -> Any:
    """One draw of `given(*row)` for each row of some arrays."""
    import numpy as np

    variables, count = [variable() for _ in arrays], len(arrays[0])

    def floats(formula: Number, *more: tuple[Number, Any]) -> Any:
        free, columns = zip(*zip(variables, arrays, strict=True), *more, strict=True)
        at = on_floats(lambda *row: replaced(formula, zip(free, row, strict=True)), len(free))
        return at(*columns)

    def drawn(law: Any) -> Any:
        if isinstance(law, Family):
            return law.draw(rng, count, floats)
        if isinstance(law, Pair) and law.operation is not MAXIMUM:
            parts = list(map(drawn, law.operands))
            return None if any(x is None for x in parts) else law.operation.of(*parts)
        if not isinstance(law, Transformed) or (inner := drawn(law.dist)) is None:
            return None
        return floats(law.forward(x := variable()), (x, inner))

    if (draws := drawn(given(*variables))) is not None:
        return draws
    rows, places, times = np.unique(
        np.array(arrays).T, axis=0, return_inverse=True, return_counts=True
    )
    parts = [
        given(*map(double, row)).draw(rng, n)
        for row, n in zip(rows.tolist(), times.tolist(), strict=True)
    ]
    return np.concatenate(parts or [[]])[places.ravel().argsort(kind="stable").argsort()]


def draw_compound(dist: Compound, rng: Generator, count: int) -> Any:
    import numpy as np

    mixing = dist.mixing
    if not mixing.is_table or mixing.chance or min(count, len(mixing.columns[0])) >= LONG_GRID:
        with mixing.tracing():
            given = dist.given
            return draw_at(lambda *x: given(mixing.point(*x)), rng, *mixing.draw(rng, count))
    times = rng.multinomial(count, mixing.law.masses.shares())
    draws = [dist.given(mixing.law.entries[i]).draw(rng, n) for i, n in enumerate(times) if n]
    return rng.permutation(np.concatenate(draws)) if count else np.empty(0)
