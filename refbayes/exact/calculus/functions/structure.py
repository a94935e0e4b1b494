"""How a formula is put together from its free variables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

from flint import acb, arb

from refbayes.exact.calculus.functions.function import Binder, slope_of, substituted, traced
from refbayes.exact.core import arithmetic, deciding, graph, piecewise, powers
from refbayes.exact.core.balls import precision
from refbayes.exact.core.conditions import valid_by_construction
from refbayes.exact.core.number import Number, Real, has_free_variable
from refbayes.exact.core.primitive import Variable

_OPERATIONS = {
    arithmetic.SUM: "sum",
    arithmetic.PRODUCT: "product",
    piecewise.MAXIMUM: "maximum",
    powers.POWER: "power",
    powers.EXP: "exp",
    powers.LOG: "log",
}


def _free(variables: Iterable[Number]) -> set[Variable]:
    return {op for variable in variables for op in cast("Real", variable).free}


def depends_on(x: Number, *variables: Number) -> bool:
    """Whether any of these free variables is written in x."""
    return isinstance(x, Real) and not x.free.isdisjoint(_free(variables))


def _jumps(x: Number, free: set[Variable]) -> bool:
    nodes = graph.walk([x], lambda node: not node.free.isdisjoint(free))
    selectors = (
        node.args[0] for node in nodes if node.op.has_branches and node.op is not piecewise.EITHER
    )
    return any(isinstance(y, Real) and not y.free.isdisjoint(free) for y in selectors)


def may_jump(x: Number, variable: Number) -> bool:
    """Whether the variable chooses a branch of x. Its slope then says nothing of its jumps."""
    return _jumps(x, _free([variable]))


def has_kinks(x: Number) -> bool:
    """Whether a maximum or a choice is written in x, so that it may be flat on part of a range."""
    nodes = graph.walk([x], lambda node: node.free)
    return any(node.op is piecewise.MAXIMUM or node.op.has_branches for node in nodes)


def is_written_negative(x: Number) -> bool:
    """Whether x is negative, or for a formula whether it is a negative multiple of another."""
    if not has_free_variable(x):
        return x < 0
    shift, scale, _ = arithmetic.parts(cast("Real", x))
    return not shift and scale < 0


def is_explicit(x: Number) -> bool:
    """Whether x needs no integral or root to be worked out afresh as its variables change."""
    return not any(isinstance(node.op, Binder) for node in graph.walk([x], lambda node: node.free))


def slope(x: Number, variable: Number) -> Number:
    """The derivative of a formula by one of its free variables."""
    (own,) = _free([variable])
    return slope_of(x, own)


def replaced(x: Number, changes: Iterable[tuple[Number, Number]]) -> Number:
    """x with other numbers in place of some free variables, or of some parts that hold one."""

    def key(node: Any) -> int:
        return id(node.op if isinstance(node, Real) and isinstance(node.op, Variable) else node)

    pairs = list(changes)
    new, free = {key(old): value for old, value in pairs}, _free(old for old, _ in pairs)
    if not any(map(has_free_variable, new.values())) and (
        (has_free_variable(x) and _free([x]) <= free) or _jumps(x, free)
    ):
        # A branch that is not taken may have no value.
        return substituted(x, {}, lambda node: new.get(key(node)))
    return graph.fold(
        x,
        graph.rebuilt,
        lambda y: new.get(key(y), y),
        lambda node: not (node.free.isdisjoint(free) or key(node) in new),
    )


def outermost(x: Number) -> tuple[str, list[Number]]:
    """The name of the last operation in x, or "", and its operands. Sums of sums are one sum."""
    if not (isinstance(x, Real) and x.free):
        return "", []
    name, operands, pending = _OPERATIONS.get(x.op, ""), [], list(x.args)
    while pending:
        operand = pending.pop()
        if name in ("sum", "product", "maximum") and has_free_variable(operand):
            shift, scale, term = arithmetic.parts(cast("Real", operand))
            if term.op is x.op and name == "sum":
                pending += [shift, *(scale * arg for arg in term.args)]
                continue
            if term.op is x.op and term is operand:
                pending += term.args
                continue
        operands.append(operand)
    return name, operands[::-1]


def as_powers(x: Number) -> Number:
    """x, with each exponential of a sum of logarithms written as a product of powers."""
    changes: list[tuple[Number, Number]] = []
    for node in graph.walk([x], lambda node: node.free):
        if node.op is powers.EXP and not changes:
            shift, scale, term = arithmetic.parts(cast("Real", node.args[0]))
            name, terms = outermost(term)
            factors = [powers.exp(scale * part) for part in terms] if name == "sum" else []
            if factors and not any(
                outermost(factor)[0] == "exp" for factor in factors if has_free_variable(factor)
            ):
                changes.append((node, powers.exp(shift) * arithmetic.product(factors)))
    return as_powers(replaced(x, changes)) if changes else x


@valid_by_construction()
def bottlenecks(x: Number, variables: Sequence[Number]) -> list[Number]:
    """The parts of x outside which none of the variables is written, from the innermost to x."""
    free, stand_in = _free(variables), graph.variable()
    return [
        node
        for node in graph.walk([x], lambda node: node.free >= free)
        if not depends_on(replaced(x, [(node, stand_in)]), *variables)
    ]


def is_analytic_at(function: Callable[[Number], Any], x: Number) -> bool:
    """Whether a function is proved to have no kink, pole or branch point at x."""
    closed, outer = traced(function)
    if outer or has_free_variable(x):
        return False
    with precision(deciding.FIRST_PRECISION):
        point = graph.enclose(x)
        around = arb(0, 2**-40) * point.abs_upper().max(arb(2) ** -40)
        return bool(closed.boxes()(acb(point + around, around)).is_finite())
