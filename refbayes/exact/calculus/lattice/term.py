"""A node of a formula in the shape in which it is bounded, and what its values cost."""

from __future__ import annotations

import functools
import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from refbayes.exact.core.number import Number, Rational

UNSIGNED, NONNEGATIVE, POSITIVE = range(3)
GROUPS = 32  # of like rows, which may stand for a long column
_MANY_ROWS, _FLOAT_GAIN = 8, 4
_STEPS = {"constant": 0, "sum": 0.3, "product": 0.3, "power": 0.3, "total": 0.1, "apply": 3}


@dataclass(eq=False)
class Term:
    """`op` names a method of the arithmetics. A sum's arguments are shift, scale, part, ..."""

    op: str
    args: tuple[Term, ...]
    data: Any
    serial: int
    rows: int  # zero if it is the same in every row
    sign: int
    enclosures: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"

    @property
    def parts(self) -> list[tuple[Term, Term]]:
        pairs = zip(self.args[1::2], self.args[2::2], strict=True)
        return list(pairs) if self.op == "sum" else []

    @functools.cached_property
    def places(self) -> list[list[int]]:
        """For a constant, the rows that hold each of its values."""
        found: dict[Hashable, list[int]] = {}
        for row, x in enumerate(self.data):
            found.setdefault(key_of(x), []).append(row)
        return list(found.values())

    @functools.cached_property
    def logistic(self) -> tuple[Term, Term] | None:
        """If it is a sum over rows of a few multiples of log(1 + exp(line)): those two."""
        if self.op != "total" or (summand := self.args[0]).op != "sum" or len(summand.args) > 3:
            return None
        shift, scale, part = summand.args
        if part.op != "logaddexp" or len(scale.places) * _MANY_ROWS > part.rows:
            return None
        first, line, _ = part.args
        is_line = line.op == "sum" and all(x.op == "variable" for _, x in line.parts)
        is_bare = all(
            x.is_constant and list(map(key_of, x.data)) == [(0, 1)] for x in (first, shift)
        )
        return (scale, line) if is_line and is_bare else None

    @functools.cached_property
    def may_overflow(self) -> bool:
        if self.op in ("sum", "product", "power", "total"):
            return any(x.may_overflow for x in self.args)
        return self.op in ("exp", "inner")

    def walk(self) -> list[Term]:
        """It, and each term that it is made of."""
        seen, found = {self}, [self]
        for term in found:
            found += (new := [x for x in dict.fromkeys(term.args) if x not in seen])
            seen.update(new)
        return found

    def _cost(self, is_on_grid: bool = False, most_rows: float = math.inf) -> float:
        seen, stack, work = {self}, [self], 1.0
        for term in stack:
            if is_on_grid and term.logistic:
                work += term.args[0].rows / 6
            else:
                rows = min(max(term.rows, 1), most_rows)
                work += getattr(term.data, "cost", _STEPS.get(term.op, 1)) * rows
                stack += (new := set(term.args) - seen)
                seen |= new
        return work

    @functools.cached_property
    def cost(self) -> float:
        """About how many logarithms' worth of work one value takes."""
        return self._cost()

    @functools.cached_property
    def grid_cost(self) -> float:
        """The same, on a grid of floats."""
        return self._cost(is_on_grid=True) / (_FLOAT_GAIN if self.suits_floats else 1)

    @functools.cached_property
    def may_be_grouped(self) -> bool:
        """Whether its rows are many, and every rule in it takes a range of data."""
        return self.suits_floats and max(x.rows for x in self.walk()) > 2 * GROUPS

    @functools.cached_property
    def grouped_cost(self) -> float:
        return self._cost(most_rows=GROUPS) if self.may_be_grouped else self.cost

    @functools.cached_property
    def suits_floats(self) -> bool:
        return not any(x.op in ("table", "inner") for x in self.walk())


def key_of(x: Number) -> Hashable:
    return x.as_integer_ratio() if type(x) is Rational else x if isinstance(x, float) else id(x)
