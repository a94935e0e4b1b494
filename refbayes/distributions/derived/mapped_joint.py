"""A joint law of named functions of another's parameters."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from refbayes.distributions.base import Joint
from refbayes.distributions.derived.functions import law_of
from refbayes.distributions.univariate import Univariate
from refbayes.exact import (
    Number,
    depends_on,
    on_floats,
    replaced,
)

if TYPE_CHECKING:
    from numpy.random import Generator


def at_values(variables: Sequence[Any], formula: Number, *values: Any) -> Number:
    """A joint law has a mapping of variables, and of values."""
    if isinstance(names := variables[0], Mapping):
        return replaced(formula, ((x, values[0][name]) for name, x in names.items()))
    return replaced(formula, zip(variables, values, strict=True))


class MappedJoint(Joint):
    """Named functions of the parameters of a joint law."""

    def __init__(
        self, joint: Joint, variables: dict[str, Number], formulas: dict[str, Number]
    ) -> None:
        self.joint, self._variables, self._formulas = joint, variables, formulas

    def __repr__(self) -> str:
        return f"Mapped({self.joint!r}, <{', '.join(self)}>)"

    def __eq__(self, other: object) -> bool:
        return self is other

    __hash__ = Joint.__hash__

    def keys(self) -> list[str]:
        return list(self._formulas)

    def values_at(self, point: Mapping[str, Number]) -> dict[str, Number]:
        return {name: at_values([self._variables], x, point) for name, x in self._formulas.items()}

    def law_of(self, formula: Number, variables: Mapping[str, Number]) -> Univariate:
        inner = at_values([variables], formula, self._formulas)
        return law_of(inner, [(self._variables, self.joint)])

    def _marginal(self, name: str) -> Univariate:
        return law_of(self._formulas[name], [(self._variables, self.joint)])

    def _covariance(self, first: str, second: str) -> Number:
        both = self._formulas[first] + self._formulas[second]
        spreads = self[first].var() + self[second].var()
        return (law_of(both, [(self._variables, self.joint)]).var() - spreads) / 2

    def draw(self, rng: Generator, count: int) -> Any:
        draws = self.joint.draw(rng, count)

        def column(formula: Number) -> Any:
            used = {name: x for name, x in self._variables.items() if depends_on(formula, x)}
            used = used or dict(itertools.islice(self._variables.items(), 1))
            program = on_floats(partial(at_values, list(used.values()), formula), len(used))
            return program(*(draws[name].astype(float) for name in used))

        return {name: column(formula) for name, formula in self._formulas.items()}
