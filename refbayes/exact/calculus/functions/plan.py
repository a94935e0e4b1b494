"""The pass of `graph.fold`, recorded as a straight-line program, to be run at many points."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from flint import ctx

from refbayes.exact.calculus.functions import sharing
from refbayes.exact.core.number import Number, Real, has_free_variable
from refbayes.exact.core.work import WORK

if TYPE_CHECKING:
    from refbayes.exact.core.primitive import Primitive, Variable

# How many leading parameters a place fixes, and the values by name that are known there.
Shared = tuple[int, dict[Any, Any]]

_PENDING = object()


def _identity(x: Number) -> Hashable:
    return id(x) if isinstance(x, Real) else x.as_integer_ratio()


class Plan:
    """Slots hold the constants, then the parameters, then each step. Equal terms share a slot."""

    def __init__(self, nodes: list[Real], parameters: tuple[Variable, ...], body: Number) -> None:
        self.nodes, self.parameters = nodes, parameters
        args = [body, *(arg for node in self.nodes for arg in node.args)]
        fixed = {_identity(x): x for x in args if not has_free_variable(x)}
        slots = {key: index for index, key in enumerate([*fixed, *self.parameters])}
        self.constants, self.first = list(fixed.values()), len(slots)
        self.steps: list[tuple[Real, tuple[int, ...]]] = []
        for node in self.nodes:
            places = tuple(slots[_identity(arg)] for arg in node.args)
            key = (node.op, places) if places else node.op
            if key not in slots:
                slots[key] = self.first + len(self.steps)
                self.steps.append((node, places))
            slots[id(node)] = slots[key]
        self.last = slots[_identity(body)]
        self._fetches = [
            itemgetter(*places) if places[1:] else itemgetter(slice(places[0], places[0] + 1))
            for _, places in self.steps
        ]
        self._names: dict[int, list[int | None]] = {}

    def program(
        self, method: Callable[[Primitive], Callable[..., Any]], constant: Callable[[Number], Any]
    ) -> Callable[..., Any]:
        constants = [constant(x) for x in self.constants]
        steps = list(zip((method(node.op) for node, _ in self.steps), self._fetches, strict=True))

        def run(*args: Any, shared: Shared | None = None) -> Any:
            values = [*constants, *args]
            if shared is not None:
                return self._run_sharing(steps, values, *shared)
            WORK.spend(len(steps))
            for apply, fetch in steps:
                values.append(apply(*fetch(values)))
            return values[self.last]

        return run

    def _run_sharing(
        self, steps: list[Any], values: list[Any], count: int, known: dict[Any, Any]
    ) -> Any:
        """Run only the steps that the result needs and that are not known already."""
        if count not in self._names:
            by_id = sharing.names_of(self.nodes, self.parameters[:count])
            self._names[count] = [by_id.get(id(node)) for node, _ in self.steps]
        names, first = self._names[count], self.first
        values += [None] * len(steps)
        needed, stack = [], [self.last]
        while stack:
            if values[slot := stack.pop()] is None:
                values[slot] = known.get(names[slot - first], _PENDING)
                if values[slot] is _PENDING:
                    needed.append(slot - first)
                    stack += self.steps[slot - first][1]
        for step in sorted(needed):
            apply, fetch = steps[step]
            value = values[first + step] = apply(*fetch(values))
            if names[step] is not None:
                known[names[step]] = value
        point = values[len(self.constants)]
        worked_out = len(needed) * (len(point) if type(point) is list else 2) + 4
        sharing.MEMORY.spend(worked_out, ctx.prec)
        WORK.spend(worked_out)
        return values[self.last]
