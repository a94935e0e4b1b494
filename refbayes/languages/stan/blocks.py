"""A Stan program's blocks: its data are checked, its parameters declared and its model run."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from refbayes.distributions import Dirichlet
from refbayes.errors import InvalidInput, RefbayesError, suggestion
from refbayes.exact import brief, sqrt
from refbayes.languages.arrays import (
    Array,
    array,
    cells,
    dot,
    elementwise,
    filled,
    names_of,
    shape_of,
    shape_text,
)
from refbayes.languages.data import Data
from refbayes.languages.density import Density
from refbayes.languages.equalities import may_equal
from refbayes.languages.events import COMPARISONS, Event, every, exceeds, is_missing, within
from refbayes.languages.expressions import Frame
from refbayes.languages.functions import is_positive_definite, summed
from refbayes.languages.source import Node, Source
from refbayes.languages.stan.definitions import Definitions
from refbayes.languages.stan.statements import assigned
from refbayes.languages.stan.types import declared_type

_BLOCKS = [
    *("functions", "data", "transformed data", "parameters"),
    *("transformed parameters", "model", "generated quantities"),
]
_PLAIN = ("int", "real", "vector", "row_vector", "matrix")


def translate(source: Source, data: Data, density: Density) -> None:
    program, allowed = _Program(source, density, data), _BLOCKS
    for block in source.tree.children:
        name = " ".join(filter(None, block.children[:2]))
        if name not in allowed:
            words = f"the block {name!r} is out of place: the order is {', '.join(_BLOCKS)}"
            raise source.placed(InvalidInput(words), block)
        allowed = _BLOCKS[_BLOCKS.index(name) + 1 :]
        getattr(program, name.replace(" ", "_"))(block.children[2:])
        program.read_only, program.settled = set(program.scope), set(program.scope)
    program.complete()


def _declarations(nodes: list[Node]) -> Iterator[tuple[Node, Node]]:
    """Each variable at the top of a block, after its type."""
    for node in nodes:
        if node.data == "declaration":
            yield from ((node.children[0], item) for item in node.children[1:])


class _Program(Definitions):
    def __init__(self, source: Source, density: Density, data: Data) -> None:
        super().__init__(source, density)
        self._data = data
        self._frame: Frame = {}

    def functions(self, nodes: list[Node]) -> None:
        for node in nodes:
            if node.data != "function":
                raise self.source.placed(InvalidInput("only functions may stand here"), node)
            is_forward_declaration = self.source.text[node.meta.end_pos - 1] == ";"
            if not is_forward_declaration or node.children[-1].children:
                self.definitions.setdefault(str(node.children[1]), []).append(node)

    def data(self, nodes: list[Node]) -> None:
        sizes = {
            str(size.children[0])
            for kind, item in _declarations(nodes)
            for part in (kind.children[0], kind.children[3], item.children[1])
            if part and (size := part.children[0]).data == "variable"
        }
        for kind, item in self._inputs(nodes):
            self.source.at(item, self._read)(kind, item, sizes)

    def _inputs(self, nodes: list[Node]) -> Iterator[tuple[Node, Node]]:
        for node in nodes:
            has_value = node.data == "declaration" and any(x.children[2] for x in node.children[1:])
            if has_value or (node.data != "declaration" and node.children):
                refusal = InvalidInput("only declarations with no values may stand here")
                raise self.source.placed(refusal, node)
        return _declarations(nodes)

    def _declared(self, kind: Node, item: Node) -> tuple[str, tuple[int, ...]]:
        name, old_dims, _ = item.children
        shape = filled(0, *self.sizes(kind, old_dims)(self._frame)).shape
        self.declare(name, declared_type(kind, old_dims))
        return str(name), shape

    def _read(self, kind: Node, item: Node, sizes: set[str]) -> None:
        """A table holds no sizes, so one that is missing is its number of rows."""
        name, shape = self._declared(kind, item)
        if name in self._data:
            value = self._data[name]
        elif name in sizes and self._data.rows is not None:
            value = self._data.rows
        elif 0 in shape:
            value = array([])
        else:
            hint = (
                suggestion(name, set(self._data) - {*self.scope}) if self._data else ": give --data"
            )
            raise InvalidInput(f"the data have no {name}{hint}")
        # JSON cannot show the shape of an empty array, nor R tell one number from a list of one.
        if np.size(value) == math.prod(shape) <= 1:
            value = array(cells(value)).reshape(shape)[()]
        if shape_of(value) != shape:
            found = shape_text(shape_of(value))
            raise InvalidInput(f"{name} must be {shape_text(shape)}, but in the data is {found}")
        numbers = list(value.flat) if shape else [value]
        is_int = self.scope[name].base == "int"
        odd = (
            i for i, x in enumerate(numbers) if (type(x) is not int if is_int else is_missing(x))
        )
        if (place := next(odd, None)) is not None:
            element = names_of(name, shape)[place]
            self.source.missing = f"{element} is missing from the data"
            if is_int:
                raise InvalidInput(f"{element} is {brief(numbers[place])}, but must be an int")
        self._frame[name] = value
        self._constrain(kind, item)

    def transformed_data(self, nodes: list[Node]) -> None:
        for node in nodes:
            self.statement(node)(self._frame)
        for kind, item in _declarations(nodes):
            self.source.at(item, self._constrain)(kind, item)

    def parameters(self, nodes: list[Node]) -> None:
        for kind, item in self._inputs(nodes):
            self.source.at(item, self._parameter)(kind, item)

    def _parameter(self, kind: Node, item: Node) -> None:
        name, shape = self._declared(kind, item)
        if self.scope[name].base == "int":
            raise InvalidInput("a parameter cannot be an int")
        names = array(names_of(name, shape)).reshape(shape)
        values = np.empty(shape, dtype=object)
        for place in np.ndindex(shape[: self.scope[name].dims]):
            values[place] = self._unknowns(kind.children[1], names[place])
        self._frame[name] = values[()]
        bounds = self._constrain(kind, item)
        if kind.children[1] in (*_PLAIN, "simplex"):
            for row in zip(values.flat, *(bound.flat for bound in bounds), strict=True):
                self.priors.declare(*row)
        else:
            for place in np.ndindex(shape[: self.scope[name].dims]):
                self.priors.written.declare(kind.children[1], values[place])
        self.density.publish(name, values[()])

    def _unknowns(self, kind: str, names: Any) -> Any:
        """With a flat density in the coordinates that Stan's Jacobian refers to."""
        if kind in _PLAIN or kind.endswith("ordered"):
            return elementwise(self.density.unknown)(names)
        if kind == "simplex":
            if len(names) < 2:
                return filled(1, len(names))
            return self.density.unknown(list(names), Dirichlet([1] * len(names)))
        if kind.startswith("row_stochastic"):
            return array(self._unknowns("simplex", row) for row in names)
        if kind.startswith("column_stochastic"):
            return array(self._unknowns("simplex", column) for column in names.T).T
        if kind == "sum_to_zero_vector":
            free = self._unknowns("vector", names[:-1])
            return array([*free, -summed(free)])
        if kind == "sum_to_zero_matrix":
            rows = array(self._unknowns("sum_to_zero_vector", row) for row in names[:-1])
            return array([*rows, array(-summed(column) for column in rows.T)])
        lower = self.density.triangle(names, -1 if "corr" in kind else 0)
        for entry in lower.flat if "corr" in kind else ():
            self.density.require(within(entry, -1, 1))
        if kind == "cholesky_factor_corr":
            for i, row in enumerate(lower):
                self.density.require(exceeds(rest := 1 - dot(row, row), 0, True))
                row[i] = sqrt(rest)
        elif kind == "corr_matrix":
            np.fill_diagonal(lower, 1)
        return lower if kind.startswith("cholesky") else lower + np.tril(lower, -1).T

    def _constrain(self, kind: Node, item: Node) -> list[Array]:
        """Data that break a constraint are refused, and parameters that do have no density.

        It gives each element's lower and upper bounds.
        """
        name, (_, base, bounds, _) = item.children[0], kind.children
        values = np.asarray(self._frame[name], dtype=object)
        words = bounds.children if bounds else []
        given = {str(word): self.value(x) for word, x in zip(words[::2], words[1::2], strict=True)}
        if not {*given} <= {"lower", "upper", "offset", "multiplier"}:
            raise InvalidInput("a constraint is lower, upper, offset or multiplier")
        ends, names = [], cache(lambda: names_of(name, values.shape))
        for word, far, relation in ("lower", -math.inf, ">="), ("upper", math.inf, "<="):
            end = given[word](self._frame) if word in given else far
            ends.append(np.broadcast_to(np.asarray(end, dtype=object), values.shape))
            pairs = zip(values.flat, ends[-1].flat, strict=True) if word in given else ()
            for place, (x, bound) in enumerate(pairs):
                if (event := COMPARISONS[relation](x, bound)) is False:
                    raise InvalidInput(
                        f"{names()[place]} is {brief(x)}, but its {word} bound is {brief(bound)}"
                    )
                if event is not True:
                    self.density.confine(names()[place : place + 1], event, f"its {word} bound")
        if base not in _PLAIN:
            for index in np.ndindex(values.shape[: self.scope[name].dims]):
                if (event := _has_structure(base, values[index])) is False:
                    raise InvalidInput(f"{name} is not a valid {base}")
                own = array(names()).reshape(values.shape)[index]
                self.density.confine(cells(own), event, f"the rules of a {base}")
        return ends

    def transformed_parameters(self, nodes: list[Node]) -> None:
        self.has_target = True
        self.transformed_data(nodes)
        for _, item in _declarations(nodes):
            self.source.at(item, self.density.publish)(
                item.children[0], self._frame[item.children[0]]
            )

    def model(self, nodes: list[Node]) -> None:
        self.has_target = True
        self.in_turn(nodes)(self._frame)

    def complete(self) -> None:
        if not self.density.is_complete:
            self.priors.settle()
            self.has_target, self.density.is_complete = False, True

    def generated_quantities(self, nodes: list[Node]) -> None:
        """A statement that is refused spoils only what it sets, and what is made from that."""
        self.complete()
        refused: dict[str, RefbayesError] = {}
        for node in nodes:
            run = None
            try:
                run = self.statement(node)
                for variable in node.find_data("variable"):
                    if variable.children[0] in refused:
                        raise refused[variable.children[0]]
                run(self._frame)
            except RefbayesError as refusal:
                if run is None and isinstance(refusal, InvalidInput):
                    raise
                declared = [item.children[0] for _, item in _declarations([node])]
                refused |= dict.fromkeys(self.scope.keys() & {*declared, *assigned(node)}, refusal)
        for kind, item in _declarations(nodes):
            name = str(item.children[0])
            try:
                if name in refused:
                    raise refused[name]
                self.source.at(item, self._constrain)(kind, item)
                self.source.at(item, self.density.publish)(name, self._frame[name])
            except RefbayesError as refusal:
                self.density.publish(name, refusal)


def _has_structure(kind: str, x: Array) -> Event:
    if kind.endswith("ordered"):
        chain = [0, *x] if kind == "positive_ordered" else list(x)
        return every(*(exceeds(b, a, True) for a, b in itertools.pairwise(chain)))
    if kind == "simplex":
        return every(may_equal(summed(x), 1), *(exceeds(share, 0, False) for share in x))
    if "stochastic" in kind:
        return every(*(_has_structure("simplex", row) for row in (x if kind[0] == "r" else x.T)))
    if kind.startswith("sum_to_zero"):
        return every(*(may_equal(summed(line), 0) for line in ([*x, *x.T] if x.ndim > 1 else [x])))
    if kind.startswith("cholesky"):
        parts = [exceeds(entry, 0, True) for entry in x.diagonal()]
        parts += [may_equal(entry, 0) for entry in np.triu(x, 1).flat]
        squares = [dot(row, row) for row in x]
    else:
        parts = [is_positive_definite(x)]
        parts += [may_equal(a, b) for a, b in zip(x.flat, x.T.flat, strict=True)]
        squares = list(x.diagonal())
    return every(*parts, *(may_equal(square, 1) for square in squares if "corr" in kind))
