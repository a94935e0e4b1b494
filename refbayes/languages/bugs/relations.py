"""What BUGS's expressions and relations mean. JAGS drops every dimension of length one."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from refbayes.errors import InvalidInput, TooLarge, suggestion
from refbayes.exact import has_free_variable
from refbayes.languages import events, expressions
from refbayes.languages.arrays import (
    ARITHMETIC,
    Array,
    array,
    cells,
    elementwise,
    filled,
    names_of,
    shape_of,
    shape_text,
)
from refbayes.languages.bugs import tables
from refbayes.languages.density import Density
from refbayes.languages.expressions import LOGICAL, Frame, Run, constant
from refbayes.languages.functions import is_positive_definite
from refbayes.languages.laws import Written
from refbayes.languages.source import Node, Source
from refbayes.languages.work import rounds

_OPERATORS = ARITHMETIC | {"**": ARITHMETIC["^"], "%*%": tables.times_matrix}
_OPERATORS |= {
    sign: elementwise(lambda a, b, test=test: events.indicator(test(a, b)))
    for sign, test in events.COMPARISONS.items()
}


def squeezed(x: Any) -> Any:
    return x.squeeze()[()] if type(x) is Array and (1 in x.shape or not x.shape) else x


class Relations(expressions.Expressions):
    def __init__(self, source: Source, density: Density) -> None:
        super().__init__(source, density)
        self.counters: list[str] = []

    def read(self, name: str, indices: list[Any]) -> Any:
        raise NotImplementedError

    def shape(self, name: str) -> tuple[int, ...]:
        raise NotImplementedError

    def value(self, node: Node) -> Run:
        kind = "sum" if node.data in ("product", "quotient", "power", "comparison") else node.data
        build = getattr(self, "_logic" if kind in LOGICAL else f"_{kind}")
        return self.source.at(node, self.source.at(node, build)(node))

    def _number(self, node: Node) -> Run:
        return constant(expressions.literal(node.children[0]))

    def _everything(self, node: Node) -> Run:
        raise InvalidInput("a size is missing")

    def _variable(self, node: Node) -> Run:
        name, indices = str(node.children[0]), node.children[1]
        if name in self.counters and not indices:
            return lambda frame: frame[name]
        runs = [self.index(index) for index in indices.children] if indices else []
        return lambda frame: self.read(name, [run(frame) for run in runs])

    def _span(self, node: Node) -> Run:
        run = self.index(node)
        return lambda frame: squeezed(array(rounds(run(frame))))

    def _signed(self, node: Node) -> Run:
        return expressions.signed("-", self.value(node.children[1]))

    def _sum(self, node: Node) -> Run:
        first, *rest = map(self.value, node.children[::2])
        steps = list(zip(map(_OPERATORS.__getitem__, node.children[1::2]), rest, strict=True))

        def run(frame: Frame) -> Any:
            value = first(frame)
            for operation, operand in steps:
                value = squeezed(operation(value, operand(frame)))
            return value

        return run

    def _logic(self, node: Node) -> Run:
        """On arrays too, and with no short cut."""
        if node.data == "negation":
            runs, join = [self.value(node.children[1])], events.opposite
        else:
            runs = list(map(self.value, node.children))
            join = events.every if node.data == "conjunction" else events.some  # type: ignore[assignment]
        function = elementwise(lambda *xs: events.indicator(join(*map(events.truth, xs))))
        return lambda frame: function(*(run(frame) for run in runs))

    def _call(self, node: Node) -> Run:
        name, nodes = str(node.children[0]), node.children[1].children
        if name in ("length", "dim"):
            return self._size(name, *nodes)
        if name not in tables.FUNCTIONS:
            raise InvalidInput(f"there is no function {name}{suggestion(name, tables.FUNCTIONS)}")
        function, runs = tables.FUNCTIONS[name], list(map(self.value, nodes))
        used = {x.children[0] for x in node.find_data("variable")}
        counters = [counter for counter in self.counters if counter in used]
        found: dict[tuple[int, ...], Any] = {}

        def run(frame: Frame) -> Any:
            """`mean(x[])` inside a loop over x must not cost the square of its length."""
            if (key := tuple(frame[counter] for counter in counters)) not in found:
                found[key] = squeezed(function(*[run(frame) for run in runs]))
            return found[key]

        return run

    def _size(self, function: str, node: Node) -> Run:
        """It needs no values, which may be missing or depend on it."""
        if node.data != "variable":
            raise InvalidInput(f"{function} takes a variable")
        name, indices = str(node.children[0]), node.children[1]
        runs = [self.index(index) for index in indices.children] if indices else []

        def run(frame: Frame) -> Any:
            shape = list(self.shape(name))
            for axis, index in enumerate(run(frame) for run in runs):
                if index is not None:
                    shape[axis] = len(index) if type(index) in (range, Array) else 1
            if function == "length":
                return math.prod(shape)
            return squeezed(array([n for n in shape if n != 1] or [1] if runs else shape))

        return run

    def relation(self, node: Node) -> Callable[[Frame, Any, Any], Any]:
        """The node's value, from the counters, its names and what is observed of it."""
        if node.data == "stochastic":
            return self.source.at(node, self._stochastic(node))
        target, value = node.children[0], self.value(node.children[1])
        link = target.children[0] if target.data == "link" else None
        if link and link not in tables.INVERSE_LINKS:
            raise InvalidInput(f"{link} is not one of the links {', '.join(tables.INVERSE_LINKS)}")
        inverse = tables.FUNCTIONS[tables.INVERSE_LINKS[link]] if link else squeezed

        return self.source.at(node, lambda frame, names, observed: inverse(value(frame)))

    def _stochastic(self, node: Node) -> Callable[[Frame, Any, Any], Any]:
        _, name, arguments, truncation = node.children
        if name not in (*tables.LAWS, *tables.OBSERVABLE, *tables.UNSUPPORTED):
            raise InvalidInput(f"there is no distribution {name}{suggestion(name, tables.LAWS)}")
        runs = list(map(self.value, arguments.children))
        ends = zip(
            truncation.children[1:] if truncation else (), (-math.inf, math.inf), strict=False
        )
        bounds = [constant(far) if end is None else self.value(end) for end, far in ends]

        def settle(frame: Frame, names: Any, observed: Any) -> Any:
            parameters, limits = [run(frame) for run in runs], [run(frame) for run in bounds]
            if name in tables.UNSUPPORTED:
                raise TooLarge(f"JAGS's {name} is not supported")
            is_interval = truncation and truncation.children[0].startswith("I")
            if is_interval and any(map(has_free_variable, cells(*parameters, *limits))):
                raise InvalidInput("I(,) needs fixed parameters: write T(,) or use dinterval")
            if name in tables.OBSERVABLE:
                if observed is None:
                    return squeezed(tables.FUNCTIONS[name](*parameters))
                before = self.density.place()
                self.density.require(tables.OBSERVABLE[name](observed, *parameters))
                self.density.note_datum(observed, before)
                return observed
            if name not in tables.TAKE_VECTORS and Array in map(type, parameters):
                raise InvalidInput(f"{name} takes single numbers: put it in a loop")
            if name not in tables.JOINT and math.prod(shape_of(names)) > 1:
                raise InvalidInput(f"{name} gives one number, not {shape_text(shape_of(names))}")
            if name.startswith("ddir"):
                [alphas] = parameters
                return self._dirichlet(alphas, names, observed)
            law = self.density.law(tables.LAWS[name], parameters)
            if observed is not None:
                self.density.observe(law, observed, *limits)
                return observed
            if name in tables.JOINT:
                return self._joint(law, _spelled_out(names, parameters[0]), name == "dwish")
            return self.density.unknown(cells(names)[0], law, *limits)

        return settle

    def _dirichlet(self, alphas: Any, names: Any, observed: Any) -> Any:
        """A weight of zero fixes its share at zero."""
        names, values = _spelled_out(names, alphas), filled(0, np.size(alphas))
        kept = [i for i, alpha in enumerate(cells(alphas)) if has_free_variable(alpha) or alpha]
        if len(kept) == 1:
            values[kept] = 1
            return squeezed(values)
        law = self.density.law(tables.LAWS["ddirch"], [alphas[kept]])
        if observed is not None:
            self.density.observe(law, observed[kept])
            return observed
        values[kept] = self.density.unknown(list(names[kept]), law)
        return values

    def _joint(self, law: Any, names: Array, is_covariance: bool) -> Any:
        if not isinstance(law, Written):
            return self.density.unknown(list(names), law)
        if is_covariance:
            values = self.density.triangle(names, 0)
            values = values + np.tril(values, -1).T
            self.density.require(is_positive_definite(values))
        else:
            values = elementwise(self.density.unknown)(names)
        self.density.write_prior(law, values)
        return values


def _spelled_out(names: Any, like: Any) -> Array:
    """The names of a node that has the shape of its first parameter."""
    shape = shape_of(like) or (1,)
    if type(names) is not Array:
        return array(names_of(names, shape)).reshape(shape)
    if shape_of(squeezed(names)) != shape_of(like):
        raise InvalidInput(f"{shape_text(shape)} is assigned to {shape_text(names.shape)}")
    return names.reshape(shape)
