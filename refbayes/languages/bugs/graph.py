"""A BUGS program is a graph, whose relations may stand in any order.

A variable's loops are unrolled when it is first needed, and a node is worked out after its parents.
"""

from __future__ import annotations

import itertools
import math
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from refbayes.errors import InvalidInput, RefbayesError, TooLarge, Undefined, suggestion
from refbayes.exact import Rational, Real, has_free_variable
from refbayes.languages import arrays
from refbayes.languages.arrays import Array, array, cells, filled, key_of, shape_of, shape_text
from refbayes.languages.bugs.relations import Relations, squeezed
from refbayes.languages.data import Data
from refbayes.languages.density import Density
from refbayes.languages.events import is_missing
from refbayes.languages.expressions import Frame, Run
from refbayes.languages.source import Node, Source
from refbayes.languages.work import rounds, spend

_NUMBERS = (int, Rational, Real)


def translate(source: Source, data: Data, density: Density) -> None:
    declarations, data_block, model = source.tree.children
    declared = {str(x.children[0]): x for x in declarations.children} if declarations else {}
    known: Mapping[str, Any] = data
    if data_block:
        for relation in data_block.find_data("stochastic"):
            raise source.placed(TooLarge("random data are not supported"), relation)
        made = _Graph(source, density, data, declared, data_block).values()
        for values in made.values():
            _check(values)
        known = ChainMap(made, data)  # type: ignore[arg-type]
    graph = _Graph(source, density, known, declared, model)
    graph.publish()
    # A misspelt name would leave its node unobserved, so JAGS warns of these too.
    used = {variable.children[0] for variable in source.tree.find_data("variable")}
    if unused := [name for name in data if name and name not in used]:
        data.notes.append(f"the program does not use {', '.join(unused[:10])} in the data")


@dataclass(eq=False)
class _Relation:
    """One relation, as it is written, with the loops around it."""

    node: Node
    loops: tuple[tuple[str, Run], ...]
    indices: list[Run] | None
    settle: Callable[[Frame, Any, Any], Any]


@dataclass(eq=False)
class _Instance:
    """A relation at one value of each counter. Unless observed, it holds its cells until done."""

    relation: _Relation
    frame: Frame
    name: str
    key: Any = None  # None for a whole variable, whose shape only its value will show
    observed: Any = None
    is_started: bool = False
    is_done: bool = False


class _Waiting(Exception):
    """For nodes that must be worked out first. Recursion could not follow a long chain."""

    def __init__(self, instances: list[_Instance]) -> None:
        self.instances = instances


def _check(values: Any) -> None:
    for x in values.flat if type(values) is Array else [values]:
        if isinstance(x, RefbayesError):
            raise x.with_traceback(None)


class _Graph(Relations):
    def __init__(
        self,
        source: Source,
        density: Density,
        data: Mapping[str, Any],
        declared: dict[str, Node],
        block: Node,
    ) -> None:
        super().__init__(source, density)
        self._data, self._declared = data, declared
        self._given = cache(lambda name: np.atleast_1d(np.array(data[name], dtype=object)))
        self._relations: dict[str, list[_Relation]] = {}
        self._cells: dict[str, Array | None] = {}  # None while its loops are being unrolled
        self._instances: dict[str, list[_Instance]] = {}
        self._gather(block, ())

    def _gather(self, block: Node, loops: tuple[tuple[str, Run], ...]) -> None:
        for node in block.children:
            self.counters = [name for name, _ in loops]
            if node.data == "loop":
                counter, over, body = node.children
                self._gather(body, (*loops, (str(counter), self.source.at(over, self.index(over)))))
                continue
            target = node.children[0]
            name, indices = (target.children[1] if target.data == "link" else target).children
            runs = indices and [self.index(index) for index in indices.children]
            relation = _Relation(node, loops, runs, self.source.at(node, self.relation)(node))
            self._relations.setdefault(str(name), []).append(relation)

    def _settled(self, run: Run, frame: Frame) -> Any:
        while True:
            try:
                return run(frame)
            except _Waiting as waiting:
                self._settle(waiting.instances)

    def _settle(self, instances: Sequence[_Instance]) -> None:
        stack = list(reversed(instances))
        while stack:
            if (instance := stack[-1]).is_done:
                stack.pop()
                continue
            instance.is_started = True
            try:
                self._work_out(instance)
            except _Waiting as waiting:
                if any(parent.is_started for parent in waiting.instances):
                    refusal = InvalidInput(f"{instance.name} depends on itself")
                    raise self.source.placed(refusal, instance.relation.node) from None
                stack += reversed(waiting.instances)

    def _work_out(self, instance: _Instance) -> None:
        """A refusal stays in its cells, and stops the program only if the data depend on them."""
        node, name, key = instance.relation.node, instance.name, instance.key
        values = self._cells[name]
        assert values is not None
        spend(1)
        try:
            names: Any = name
            if (
                key is not None
                and node.data == "stochastic"
                and type(instance.observed) not in _NUMBERS
            ):
                names = _names(name, values, key, instance.relation.indices)
            with self.density.whole_or_nothing():
                value = instance.relation.settle(instance.frame, names, instance.observed)
            if key is None:
                self._cells[name] = np.atleast_1d(np.asarray(value, dtype=object))
            else:
                self.source.at(node, _fill)(values, key, value)
        except RefbayesError as refusal:
            if instance.observed is not None or (
                isinstance(refusal, InvalidInput) and not _has_no_value(refusal)
            ):
                raise
            values[key or ...] = refusal
        instance.is_done = True

    def _frames(self, loops: Sequence[tuple[str, Run]], frame: Frame) -> Iterator[Frame]:
        if not loops:
            yield frame
            return
        counter, over = loops[0]
        items = self._settled(over, frame)
        for item in rounds(items if type(items) is range else cells(items)):
            yield from self._frames(loops[1:], frame | {counter: arrays.fixed(item, "a counter")})

    def _unrolled(self, name: str) -> Array:
        if name not in self._cells:
            self._cells[name] = None
            self._cells[name] = self._unroll(name)
        if (values := self._cells[name]) is None:
            if name in self._data:
                return self._given(name)
            raise InvalidInput(f"the loops or indices that define {name} depend on {name}")
        return values

    def _unroll(self, name: str) -> Array:
        if name not in self._data and name not in self._relations:
            hint = suggestion(name, [*self._data, *self._relations])
            raise InvalidInput(f"{name} is neither in the data nor defined by the model{hint}")
        places = [
            (_Instance(relation, frame, name), indices)
            for relation in self._relations.get(name, [])
            for frame in self._frames(relation.loops, {})
            for indices in [self.source.at(relation.node, self._left_indices)(relation, frame)]
        ]
        self._instances[name] = [instance for instance, _ in places]
        values = self._initial(name, [indices for _, indices in places])
        if values is None:
            return array(self._instances[name])
        taken = np.zeros(values.shape, dtype=bool)
        for instance, indices in places:
            self.source.at(instance.relation.node, _place)(instance, values, indices, taken)
        return values

    def _left_indices(self, relation: _Relation, frame: Frame) -> list[Any]:
        indices = [self._settled(run, frame) for run in relation.indices or []]
        if any(has_free_variable(index) or type(index) is Array for index in indices):
            raise InvalidInput("an index on the left must be a fixed number or a range")
        return [
            i if i is None or type(i) is range else arrays.fixed(i, "an index") for i in indices
        ]

    def _initial(self, name: str, defined: list[list[Any]]) -> Array | None:
        """Its shape is declared, or is that of its data, or else just holds what is defined."""
        shape = None
        if name in self._declared and (sizes := self._declared[name].children[1]):
            self.counters = []
            shape = filled(0, *(self._settled(self.value(x), {}) for x in sizes.children)).shape
        if name in self._data:
            values = self._given(name).copy()
            if shape and shape_of(squeezed(values)) != tuple(n for n in shape if n != 1):
                found = shape_text(values.shape)
                raise InvalidInput(
                    f"{name} is declared {shape_text(shape)}, but its data are {found}"
                )
            return values.reshape(shape or values.shape)
        if shape is None:
            if len(defined) == 1 and all(index is None for index in defined[0]):
                return None
            if len({*map(len, defined)}) > 1:
                raise InvalidInput(f"{name} is defined with different numbers of indices")
            shape = tuple(max(map(_last, axis)) for axis in zip(*defined, strict=True))
            if any(index is None for indices in defined for index in indices):
                raise InvalidInput(f"the size of {name} is not known: write its ranges out, as 1:3")
        return filled(math.nan, *(shape or [1]))

    def shape(self, name: str) -> tuple[int, ...]:
        values = self._unrolled(name)
        if values.size == 1 and type(only := values.item()) is _Instance and only.key is None:
            raise _Waiting([only])
        return values.shape

    def read(self, name: str, indices: list[Any]) -> Any:
        if (values := self._cells.get(name)) is None or values.size == 1:
            self.shape(name)
            values = self._unrolled(name)
            _check(values if values.size == 1 else None)
        key = _key(name, values.shape, indices or [1] * (values.shape == (1,)))
        if type(part := values[key]) in _NUMBERS:
            return part
        part = arrays.listed(part, indices) if type(part) is Array else part
        found = cells(part)
        if waiting := [x for x in found if type(x) is _Instance]:
            raise _Waiting(waiting)
        _check(part)
        if any(map(is_missing, found)):
            names = arrays.listed(_names(name, values, key, indices), indices)
            first = next(x for x, y in zip(cells(names), found, strict=True) if is_missing(y))
            raise InvalidInput(
                f"{first} is missing from the data, and the model does not define it"
            )
        return squeezed(arrays.chosen(part, indices)) if type(part) is Array else part

    def values(self) -> dict[str, Array]:
        """First the observed nodes are worked out, with their ancestors, and then the rest."""
        for name, relations in self._relations.items():
            self.source.at(relations[0].node, self._unrolled)(name)
        instances = [instance for name in self._relations for instance in self._instances[name]]
        self.density.may_cut = True
        self._settle([instance for instance in instances if instance.observed is not None])
        self.density.may_cut = False
        self._settle(instances)
        return {name: self._unrolled(name) for name in self._relations}

    def publish(self) -> None:
        """What is neither observed nor constant."""
        for name, values in self.values().items():
            is_scalar = values.shape == (1,) and not any(x.indices for x in self._relations[name])
            self.density.publish(name, values[0] if is_scalar else values, False)


def _has_no_value(refusal: BaseException | None) -> bool:
    """JAGS carries on with a NaN, such as 0 * log(0), where nothing depends on it."""
    return refusal is not None and isinstance(refusal.__cause__, Undefined)


def _last(index: Any) -> int:
    return 0 if index is None else index.stop - 1 if type(index) is range else int(index)


def _key(name: str, shape: tuple[int, ...], indices: list[Any]) -> tuple[Any, ...]:
    if indices and len(indices) != len(shape):
        raise InvalidInput(
            f"{name} has {len(shape)} dimensions, but is given {len(indices)} indices"
        )
    return key_of(shape, indices or [None])


def _names(name: str, values: Array, key: tuple[Any, ...], is_indexed: Any) -> Any:
    if values.shape == (1,) and not is_indexed:
        return name
    key = (*key, *[slice(None)] * (values.ndim - len(key)))
    axes = [range(1, length + 1)[part] for part, length in zip(key, values.shape, strict=True)]
    places = itertools.product(*(axis if type(axis) is range else [axis] for axis in axes))
    names = array(f"{name}[{','.join(map(str, place))}]" for place in places)
    return names.reshape(shape_of(values[key]))[()]


def _place(instance: _Instance, values: Array, indices: list[Any], taken: Array) -> None:
    key = instance.key = _key(instance.name, values.shape, indices)
    missing = [is_missing(x) for x in cells(values[key])]
    if taken[key].any():
        fault = "is defined twice"
    elif all(missing):
        taken[key], values[key] = True, instance
        return
    elif any(missing):
        fault = "is in a vector that is only partly observed"
    elif instance.relation.node.data == "logical":
        fault = "is in the data, so <- cannot define it"
    else:
        taken[key], instance.observed = True, squeezed(values[key])
        return
    raise InvalidInput(f"{cells(_names(instance.name, values, key, indices))[0]} {fault}")


def _fill(values: Array, key: tuple[Any, ...], value: Any) -> None:
    shape = shape_of(values[key])
    if shape_of(value) != tuple(length for length in shape if length != 1):
        raise InvalidInput(f"{shape_text(shape_of(value))} is assigned to {shape_text(shape)}")
    values[key] = value.reshape(shape) if type(value) is Array else value
