"""Stan's statements.

An `if` on unknowns runs both ways, and then each variable is one value or the other.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from refbayes.errors import InvalidInput, TooLarge
from refbayes.languages.arrays import Array, cells, filled, shape_of, shape_text, store
from refbayes.languages.density import Density
from refbayes.languages.events import Event, opposite
from refbayes.languages.expressions import Frame, Run, constant, merged
from refbayes.languages.source import Node, Source
from refbayes.languages.stan.expressions import LAW_FUNCTION, Expressions, operator
from refbayes.languages.stan.priors import Priors
from refbayes.languages.stan.types import INT, VOID, Type, declared_type
from refbayes.languages.work import rounds, spend

# A statement gives None, or one of these, or for `return` its value in a tuple.
_BREAK, _CONTINUE, REJECT = "break", "continue", "reject"
_JUMPS = ("result", "leave", "skip")
_GO_ON = constant(None)


def assigned(node: Node) -> list[str]:
    """The variables that a statement may change."""
    targets = (part.children[0] for part in node.find_data("assignment"))
    return list(dict.fromkeys(map(_root, targets)))


def _root(target: Node) -> str:
    return _root(target.children[0]) if target.data == "indexed" else str(target.children[0])


def _may_jump(node: Node) -> bool:
    return node.data in ("branch", "sequence") and any(
        x.data in _JUMPS for x in node.iter_subtrees()
    )


def _one_by_one(steps: Sequence[Run], after: Run) -> Run:
    def run(frame: Frame) -> Any:
        spend(len(steps))
        for step in steps:
            if (signal := step(frame)) is not None:
                return signal
        return after(frame)

    return run


class Statements(Expressions):
    def __init__(self, source: Source, density: Density) -> None:
        super().__init__(source, density)
        self.priors = Priors(density.model.statements)
        self.has_target = False  # whether this part of the program may add to the log density
        self._returns: Type | None = None
        self._loops = 0

    @contextmanager
    def local_scope(self) -> Iterator[None]:
        outer = self.scope, self.read_only
        self.scope, self.read_only = self.scope.copy(), self.read_only.copy()
        try:
            yield
        finally:
            self.scope, self.read_only = outer

    def declare(self, name: str, kind: Type) -> None:
        if name in self.scope:
            raise InvalidInput(f"{name} is declared twice")
        self.scope[str(name)] = kind

    def statement(self, node: Node) -> Run:
        return self.source.at(node, self.source.at(node, getattr(self, f"_{node.data}"))(node))

    def in_turn(self, nodes: Sequence[Node], after: Run = _GO_ON) -> Run:
        """A branch that may jump takes over what follows it, to run that only where it does not."""
        steps = []
        with self.local_scope():
            for i, node in enumerate(nodes):
                if _may_jump(node):
                    rest = self.in_turn(nodes[i + 1 :], after)
                    after = self.source.at(node, getattr(self, f"_{node.data}")(node, rest))
                    break
                steps.append(self.statement(node))

        return _one_by_one(steps, after)

    def _sequence(self, node: Node, after: Run = _GO_ON) -> Run:
        return self.in_turn(node.children, after)

    def _function(self, node: Node) -> Run:
        raise InvalidInput("a function must be defined in the functions block")

    def sizes(self, kind: Node, old_dims: Node) -> Callable[[Frame], list[Any]]:
        dims, name, _, own = kind.children
        nodes = [size for part in (dims, old_dims, own) if part for size in part.children]
        if len(nodes) == len(declared_type(kind, old_dims).axes) - 1 and name.startswith("c"):
            nodes.append(nodes[-1])
        is_sized = all(size.data not in ("everything", "span") for size in nodes)
        if not is_sized or len(nodes) != len(declared_type(kind, old_dims).axes) or name == "void":
            raise InvalidInput(f"these are not the sizes of a {name}")
        runs = [self.typed(size, INT) for size in nodes]
        return lambda frame: [run(frame) for run in runs]

    def _declaration(self, node: Node) -> Run:
        kind, *items = node.children
        for name, old_dims, _ in (item.children for item in items):
            self.declare(name, declared_type(kind, old_dims))
        variables = [
            (str(name), self.sizes(kind, dims), start and self.typed(start, self.scope[name]))
            for name, dims, start in (item.children for item in items)
        ]

        def run(frame: Frame) -> None:
            for name, sizes, start in variables:
                shape = sizes(frame)
                frame[name] = filled(math.nan, *shape) if shape else math.nan
                if start:
                    _assign(frame, name, start(frame))

        return run

    def _assignment(self, node: Node) -> Run:
        target, sign, source = node.children[0], node.children[1].children[0], node.children[2]
        name = _root(target)
        if name in ("target", "jacobian") and name not in self.scope and sign == "+=":
            return self._increment(source)
        old, new = self.code(target), self.code(source)
        if name in self.read_only or name not in self.scope:
            raise InvalidInput(f"{name if name in self.scope else 'this'} cannot be assigned here")
        value, kind = new
        if sign != "=":
            operation, kind = operator(sign[:-1], old.type, new.type)
            value = lambda frame: operation(old.run(frame), new.run(frame))  # noqa: E731
        if not old.type.accepts(kind):
            raise InvalidInput(f"the type {kind} cannot be assigned to {old.type}")
        if target.data == "variable":
            return lambda frame: _assign(frame, name, value(frame))
        whole = self.code(target.children[0])
        indices, _ = self.subscripts(target.children[1], whole.type)

        def run(frame: Frame) -> None:
            values = whole.run(frame)
            if (
                values is not frame[name]
                and values.size
                and not np.may_share_memory(values, frame[name])
            ):
                raise TooLarge(
                    "only the last brackets of an assignment may hold a list or an unknown"
                )
            store(values, indices(frame, values), value(frame))

        return run

    def _increment(self, node: Node) -> Run:
        """A sum is taken apart, so that the model sees each distribution in it."""
        self._check_target()
        self.mark_added(node)
        if node.data == "sum" and all(sign == "+" for sign in node.children[1::2]):
            if not any(self.code(term).type.axes for term in node.children[::2]):
                return _one_by_one([self._increment(term) for term in node.children[::2]], _GO_ON)
        elif node.data == "call" and not self.is_defined(name := node.children[0]):
            parts = LAW_FUNCTION.fullmatch(name)
            if parts and parts[2].endswith(("pdf", "pmf")):
                return self._observation(parts[1], node.children[1].children, None, "u" in parts[2])
        value = self.value(node)

        def run(frame: Frame) -> None:
            for term in cells(value(frame)):
                self.density.add(term)

        return run

    def _check_target(self) -> None:
        if not self.has_target:
            raise InvalidInput("only the model block may add to the log density")

    def _tilde(self, node: Node) -> Run:
        self._check_target()
        variate, name, parameters, truncation = node.children
        nodes = [variate, *parameters.children]
        first, *rest = map(self.code, nodes)
        args = [first._replace(run=lambda frame: frame["~"]), *rest]  # so that it is run once
        own = self.user_function(f"{name}_lpdf", args) or self.user_function(f"{name}_lpmf", args)
        if own is None:
            return self._observation(str(name), nodes, truncation, True)
        if truncation:
            raise TooLarge("truncating a program's own distribution is not supported")

        def run(frame: Frame) -> None:
            x, before = first.run(frame), self.density.place()
            self.density.add(own.run({**frame, "~": x}))
            self.density.note_datum(x, before)

        return run

    def _observation(self, name: str, nodes: Sequence[Node], truncation: Node, drops: bool) -> Run:
        pairs = self.laws(name, list(map(self.code, nodes)), drops)
        ends = zip(truncation.children if truncation else (), (-math.inf, math.inf), strict=False)
        bounds = [constant(far) if end is None else self.value(end) for end, far in ends]

        def run(frame: Frame) -> None:
            limits = [bound(frame) for bound in bounds]
            for law, x in pairs(frame):
                self.density.observe(law, x, *limits)
                if self.density.guard is True:
                    self.priors.consider(law, x, not drops, limits)

        return run

    def _procedure(self, node: Node) -> Run:
        name = node.children[0]
        if name == "print":
            return _GO_ON
        if name not in ("reject", "fatal_error"):
            run, kind = self._call(node)
            if kind != VOID:
                raise InvalidInput(f"the value of {name} is not used")
            return run
        words = " ".join(self.source.text[node.meta.start_pos : node.meta.end_pos - 1].split())

        def reject(frame: Frame) -> str:
            if self.density.guard is True:
                raise InvalidInput(f"the program stops at {words[:200]}")
            if self.density.is_complete or name != "reject":
                raise TooLarge(f"{name} on a condition of unknowns is not supported here")
            self.density.require(False)
            return REJECT

        return reject

    def _branch(self, node: Node, after: Run = _GO_ON) -> Run:
        condition = self.condition(node.children[0])
        first, second = (self.in_turn([x] if x else [], after) for x in node.children[1:])
        names = [x for x in (assigned(node) if after is _GO_ON else self.scope) if x in self.scope]
        changing = [name for name in names if name not in self.read_only]

        def run(frame: Frame) -> Any:
            if isinstance(event := condition(frame), bool):
                return (first if event else second)(frame)
            other = frame | {name: _copied(frame[name]) for name in changing}
            signal, dropped = self._given(event, first, frame)
            other_signal, other_dropped = self._given(opposite(event), second, other)
            if signal is REJECT or other_signal is REJECT:
                event = other_signal is REJECT
            elif Counter(dropped) != Counter(other_dropped):
                raise TooLarge(
                    "the constants that Stan drops from ~ differ between these branches: "
                    "write target += with _lpdf or _lpmf"
                )
            if self.density.guard is not True:
                self.dropped += dropped if event else other_dropped
            for name in changing:
                frame[name] = merged(event, frame[name], other[name])
            return _merged_signal(event, signal, other_signal)

        return run

    def _given(self, event: Event, branch: Run, frame: Frame) -> tuple[Any, list[Any]]:
        outer, self.dropped = self.dropped, []
        try:
            with self.density.given(event):
                return branch(frame), self.dropped
        finally:
            self.dropped = outer

    def _body(self, node: Node) -> Run:
        self._loops += 1
        try:
            return self.in_turn([node], constant(_CONTINUE))
        finally:
            self._loops -= 1

    def _loop(self, node: Node) -> Run:
        name, (over, statement) = str(node.children[0]), node.children[1:]
        if over.data == "span" and all(over.children):
            for end in over.children:
                self.typed(end, INT)
            items, kind = self.index(over), INT
        else:
            whole, kind = self.code(over)
            if not kind.axes:
                raise InvalidInput("a loop runs over a range, an array, a vector or a matrix")
            # CmdStan runs through a matrix by rows, though the manual says by columns.
            items = whole if kind.dims else lambda frame: whole(frame).ravel()
            kind = kind.with_axes(kind.axes[1:] if kind.dims else ())
        with self.local_scope():
            self.declare(name, kind)
            self.read_only.add(name)
            body = self._body(statement)
        used = {x.children[0] for x in over.find_data("variable")}
        may_move = over.data == "span" and not used.isdisjoint(assigned(statement))

        def run(frame: Frame) -> Any:
            for item in rounds(first := items(frame)):
                frame[name] = item
                if (signal := body(frame)) is not _CONTINUE:
                    return None if signal is _BREAK else signal
                if may_move and items(frame).stop != first.stop:
                    raise TooLarge("a loop that changes its own upper bound is not supported")
            return None

        return run

    def _repeat(self, node: Node) -> Run:
        condition, body = self.condition(node.children[0]), self._body(node.children[1])

        def run(frame: Frame) -> Any:
            while (event := condition(frame)) is True:
                spend(10)  # so that an endless loop is refused soon
                if (signal := body(frame)) is not _CONTINUE:
                    return None if signal is _BREAK else signal
            if event is not False:
                raise TooLarge("a while loop on a condition of unknowns is not supported")
            return None

        return run

    def _leave(self, node: Node) -> Run:
        if not self._loops:
            raise InvalidInput("break and continue must be inside a loop")
        return constant(_BREAK if node.data == "leave" else _CONTINUE)

    _skip = _leave

    def _result(self, node: Node) -> Run:
        [value] = node.children
        if self._returns is None or (value is None) != (self._returns == VOID):
            raise InvalidInput("return must be inside a function, and fit its type")
        if value is not None:
            self.mark_added(value)
        run = _GO_ON if value is None else self.typed(value, self._returns)
        return lambda frame: (run(frame),)


def _copied(value: Any) -> Any:
    return value.copy() if type(value) is Array else value


def _assign(frame: Frame, name: str, value: Any) -> None:
    if shape_of(value) != shape_of(frame[name]):
        sizes = shape_text(shape_of(value)), shape_text(shape_of(frame[name]))
        raise InvalidInput("{} is assigned to {}".format(*sizes))
    spend(math.prod(shape_of(value)))
    frame[name] = _copied(value)


def _merged_signal(event: Event, first: Any, second: Any) -> Any:
    if isinstance(event, bool) or first is second:
        return first if event else second
    if isinstance(first, tuple) and isinstance(second, tuple):
        return (merged(event, first[0], second[0]),)
    raise TooLarge("leaving a loop on a condition of unknowns is not supported")
