"""The sum of a product of tables, one unknown at a time. Entries are anything with + and *.

The products and sums form a tree. One pass up it gives the total, and one pass down gives
every marginal.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from refbayes.exact import WORK, Real
from refbayes.exact.algebra import Atom
from refbayes.models.engine.density import MAX_TERMS, check_terms, elimination_order, named

if TYPE_CHECKING:
    from numpy.random import Generator


class Table(NamedTuple):
    """An array with an axis for each unknown, in their order."""

    scope: tuple[Atom, ...]
    entries: Any

    def spread(self, scope: Sequence[Atom]) -> Any:
        """The entries, with an axis of length 1 for each other unknown of a wider scope."""
        if scope == self.scope:
            return self.entries
        sizes = dict(zip(self.scope, self.entries.shape, strict=False))
        extra = self.entries.shape[len(self.scope) :]
        return self.entries.reshape([*(sizes.get(x, 1) for x in scope), *extra])

    def times(self, other: Table) -> Table:
        sizes = dict(
            zip(self.scope + other.scope, self.entries.shape + other.entries.shape, strict=True)
        )
        WORK.spend(
            math.prod(sizes.values()) * (2 if isinstance(self.entries.flat[0], Real) else 0.3)
        )
        scope = tuple(sorted(sizes))
        return table(scope, self.spread(scope) * other.spread(scope))

    def onto(self, kept: Collection[Atom]) -> Table:
        """Summed over its other unknowns."""
        axes = tuple(axis for axis, x in enumerate(self.scope) if x not in kept)
        return table([x for x in self.scope if x in kept], self.entries.sum(axes)) if axes else self


def table(scope: Iterable[Atom], entries: Any) -> Table:
    import numpy as np

    is_array = isinstance(entries, np.ndarray)
    return Table(tuple(scope), entries if is_array else np.fromiter([entries], object).reshape(()))


class _Node:
    def __init__(self, inside: Table, *parts: _Node) -> None:
        self.inside = inside  # the product of the tables below, summed over what only they hold
        self.outside: Table | None = None  # the same for all the others
        self.parent: _Node | None = None
        self.parts = parts
        for part in parts:
            part.parent = self


def order_of(tables: Sequence[Table], kept: Collection[Atom] = ()) -> list[Atom]:
    """The order in which to sum out the unknowns. A table that would be too large is refused."""
    sizes = {x: n for one in tables for x, n in zip(one.scope, one.entries.shape, strict=False)}
    weights = {x: round(64 * math.log(n + 1)) for x, n in sizes.items() if x not in kept}
    order = list(elimination_order((one.scope for one in tables), weights))
    turn, scopes = {x: k for k, x in enumerate(order)}, defaultdict[int, set[Atom]](set)

    def queue(scope: Collection[Atom]) -> None:
        scopes[min((turn.get(x, len(order)) for x in scope), default=len(order))].update(scope)

    for one in tables:
        queue(one.scope)
    for k in range(len(order) + 1):
        if (count := math.prod(map(sizes.__getitem__, scopes[k]))) > MAX_TERMS:
            check_terms(count, named(scopes[k]))
        queue(scopes[k].difference(order[k : k + 1]))
    return order


class Contraction:
    def __init__(
        self,
        tables: Sequence[Table],
        kept: Collection[Atom] = (),
        watch: Callable[[Table, int], None] = lambda table, done: None,
    ) -> None:
        """`watch` sees each product, and how many unknowns have had their turn."""
        self.tables = tables
        self._leaves = [_Node(one) for one in tables]
        self._buckets: dict[Atom, _Node] = {}
        order = order_of(tables, kept)
        turn = {x: k for k, x in enumerate(order)}
        waiting: dict[int, list[_Node]] = defaultdict(list)

        def queue(node: _Node) -> None:
            waiting[
                min((turn.get(x, len(order)) for x in node.inside.scope), default=len(order))
            ].append(node)

        for leaf in self._leaves:
            queue(leaf)
        for k, x in enumerate(order):
            self._buckets[x] = node = self._product(waiting.pop(k))
            watch(node.inside, k + 1)
            queue(_Node(node.inside.onto(set(node.inside.scope) - {x}), node))
        self._root = self._product(waiting[len(order)] or [_Node(table((), 1))])
        self._root.outside = table((), 1)
        self.result = self._root.inside

    def _product(self, nodes: list[_Node]) -> _Node:
        if len(nodes) == 1:
            return nodes[0]
        first, second = (
            self._product(nodes[: len(nodes) // 2]),
            self._product(nodes[len(nodes) // 2 :]),
        )
        return _Node(first.inside.times(second.inside), first, second)

    def _outside(self, node: _Node) -> Table:
        path = []
        while (outside := node.outside) is None:
            assert node.parent is not None
            path.append((node, node.parent))
            node = node.parent
        for part, parent in reversed(path):
            for other in parent.parts:
                outside = outside if other is part else outside.times(other.inside)
            part.outside = outside = outside.onto(part.inside.scope)
        return outside

    def without(self, place: int) -> Table:
        """The product of all the tables but one, summed over what that does not hold."""
        return self._outside(self._leaves[place])

    def marginal(self, variables: Collection[Atom]) -> Table:
        """The product, summed over every other unknown."""
        for node in map(self._buckets.__getitem__, variables):
            if set(variables) <= set(node.inside.scope):
                return node.inside.times(self._outside(node)).onto(variables)
        return Contraction(self.tables, variables).result if variables else self.result


def sampled(tables: Sequence[Table], rng: Generator, count: int) -> dict[Atom, Any]:
    """Draws of each unknown's position, from floats' logarithms with a last axis for the draws."""
    import numpy as np

    waiting, buckets = list(tables), []
    for x in order_of(tables):
        own = [one for one in waiting if x in one.scope]
        scope = sorted({y for one in own for y in one.scope})
        logs = np.moveaxis(np.asarray(sum(one.spread(scope) for one in own)), scope.index(x), -1)
        scope.remove(x)
        buckets.append((x, scope, logs))
        waiting = [one for one in waiting if x not in one.scope]
        waiting.append(Table(tuple(scope), np.logaddexp.reduce(logs, axis=-1)))
    places: dict[Atom, Any] = {}
    for x, scope, logs in reversed(buckets):
        rows = logs[(*(places[y] for y in scope), np.arange(count) % max(logs.shape[-2], 1))]
        running = np.exp(rows - rows.max(axis=1, keepdims=True)).cumsum(axis=1)
        places[x] = (running <= rng.random((count, 1)) * running[:, -1:]).sum(axis=1)
    return places
