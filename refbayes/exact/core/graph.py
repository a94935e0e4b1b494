"""Walks over closed forms. None recurses, since a plain `sum()` builds a very long chain."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from flint import arb, ctx

from refbayes.exact.core.balls import to_ball
from refbayes.exact.core.number import Number, Rational, Real, has_free_variable
from refbayes.exact.core.primitive import Variable
from refbayes.exact.core.work import WORK

if TYPE_CHECKING:
    from refbayes.exact.core.primitive import Primitive

Value = TypeVar("Value")
Flat = list[tuple["Primitive", list[Rational | int]]]
Memo = dict[int, tuple[Real, Any]]  # each entry holds its node, so that the id is not used again


def walk(
    roots: Iterable[Number], wanted: Callable[[Real], object] = lambda node: True
) -> list[Real]:
    """Each wanted node once, after its arguments. What lies below an unwanted node is skipped."""
    order: list[Real] = []
    seen: set[int] = set()
    stack = [(root, False) for root in roots if type(root) is Real]
    while stack:
        node, ready = stack.pop()
        if ready:
            order.append(node)
        elif id(node) not in seen:
            seen.add(id(node))
            if wanted(node):
                stack.append((node, True))
                stack.extend((arg, False) for arg in reversed(node.args) if type(arg) is Real)
    WORK.spend(4 * len(seen))
    return order


def fold(
    x: Number,
    step: Callable[[Real, list[Value]], Value],
    leaf: Callable[[Number], Value],
    inside: Callable[[Real], object] = has_free_variable,
    known: Memo | None = None,
) -> Value:
    """The one pass over a formula, in any arithmetic.

    Each node that is `inside` gets `step` of itself and its arguments' values. Any other number
    gets `leaf` of itself. Passes that share what is `known` work each node out once.
    """
    found = {} if known is None else known

    def value(y: Number) -> Value:
        return found[id(y)][1] if id(y) in found else leaf(y)

    for node in walk([x], lambda node: id(node) not in found and inside(node)):
        found[id(node)] = node, step(node, list(map(value, node.args)))
    return value(x)


def itself(x: Number) -> Number:
    return x


def rebuilt(node: Real, args: Sequence[Number]) -> Number:
    """The node's operation on other arguments. With the same ones it is the same node."""
    return node if all(map(operator.is_, args, node.args)) else node.op.build(*args)


def always_evaluated(x: Number) -> list[Real]:
    """The nodes with a free variable, but for those that are only in a branch of a choice."""
    found, stack = {}, [x]
    while stack:
        if isinstance(node := stack.pop(), Real) and node.free and id(node) not in found:
            found[id(node)] = node
            stack += node.args[:1] if node.op.has_branches else node.args
    return list(found.values())


def enclose(x: Number) -> arb:
    """A ball around x, worked out at the current precision or remembered from a higher one."""
    if not isinstance(x, Real):
        return to_ball(x)
    bits = ctx.prec
    stack = [x]
    while stack:
        node = stack[-1]
        if node.best is None or node.best[0] < bits:
            balls = []
            for arg in node.args:
                if not isinstance(arg, Real):
                    balls.append(to_ball(arg))
                elif arg.best is not None and arg.best[0] >= bits:
                    balls.append(arg.best[1])
                else:
                    stack.append(arg)
            if stack[-1] is not node:
                continue
            node.best = (bits, node.op.ball(*balls))
        stack.pop()
    assert x.best is not None
    return x.best[1]


def variable(op: Variable | None = None) -> Real:
    op = op or Variable()
    node = Real(op)
    node.free = frozenset([op])
    return node


def effort(x: Number, bits: int) -> float:
    """Roughly how many multiplications it takes to enclose x."""
    return sum(node.op.effort(bits) + len(node.args) / 2 for node in walk([x]))


def flatten(x: Real) -> Flat:
    """The nodes of x as a list, each naming earlier ones by position."""
    nodes = walk([x])
    place = {id(node): index for index, node in enumerate(nodes)}
    return [
        (node.op, [place[id(arg)] if isinstance(arg, Real) else arg for arg in node.args])
        for node in nodes
    ]


def unflatten(flat: Flat) -> Real:
    nodes: list[Real] = []
    for op, args in flat:
        if isinstance(op, Variable):
            nodes.append(variable(op))
        else:
            nodes.append(Real(op, *(nodes[arg] if isinstance(arg, int) else arg for arg in args)))
    return nodes[-1]
