"""Cuts a range where a function has a kink at a known point, which saves bisecting down to it."""

from __future__ import annotations

import itertools

from refbayes.errors import Undefined
from refbayes.exact import arithmetic, piecewise
from refbayes.exact.function import Function
from refbayes.exact.number import Number, Rational, Real, is_infinite

_MAX_PIECES = 20

# By id, each choice whose margin is a straight line: its root, and its value on each side.
Kinks = dict[int, tuple[Number, Number, Number]]


def _straight_kinks(function: Function) -> Kinks:
    kinks = {}
    for node in function.nodes:
        if node.op is piecewise.CHOICE:
            margin, above, below = node.args
        elif node.op is piecewise.MAXIMUM:
            above, below = node.args
            margin = above - below
        else:
            continue
        if isinstance(margin, Real):
            shift, slope, term = arithmetic.parts(margin)
            if term.op is function.parameters[0]:
                left, right = (below, above) if slope > 0 else (above, below)
                kinks[id(node)] = -shift / slope, left, right
    return kinks


def _just_above(start: Number, function: Function, kinks: Kinks) -> Function:
    new: dict[int, Number] = {}
    for node in function.nodes:
        if id(node) in kinks:
            root, left, right = kinks[id(node)]
            chosen = right if root <= start else left
            new[id(node)] = new.get(id(chosen), chosen)
        elif any(id(arg) in new for arg in node.args):
            new[id(node)] = node.op.build(*(new.get(id(arg), arg) for arg in node.args))
            if is_infinite(new[id(node)]):
                raise Undefined("a term is infinite all along a stretch")
    return Function(function.parameters, new[id(function.body)])


def between_kinks(
    function: Function, lower: Number, upper: Number
) -> list[tuple[Function, Number, Number]]:
    """The function without those kinks on each stretch between them. Empty if it has none."""
    if not all(isinstance(end, Rational) or is_infinite(end) for end in (lower, upper)):
        return []
    kinks = _straight_kinks(function)
    cuts = sorted({root for root, _, _ in kinks.values() if lower < root < upper})
    if not kinks or len(cuts) >= _MAX_PIECES:
        return []
    stretches = itertools.pairwise([lower, *cuts, upper])
    try:
        return [(_just_above(start, function, kinks), start, stop) for start, stop in stretches]
    except Undefined:
        return []  # perhaps only in a branch that is never taken
