"""Functions of free variables: tracing, substitution, derivatives and evaluation."""

from __future__ import annotations

from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import repeat
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from flint import acb, arb, ctx

from refbayes.errors import InvalidInput, RefbayesError
from refbayes.exact.calculus.functions.plan import Plan, Shared
from refbayes.exact.core import conditions, graph, inputs, intervals
from refbayes.exact.core.conditions import FREE_VARIABLE_ADVICE, Condition, Domain
from refbayes.exact.core.number import ONE, ZERO, Comparison, Number, Real, has_free_variable
from refbayes.exact.core.primitive import Primitive, Variable
from refbayes.exact.core.work import WORK

if TYPE_CHECKING:
    from refbayes.exact.core.identities import Normaliser

Value = TypeVar("Value")


@dataclass(frozen=True, eq=False)
class Arithmetic(Generic[Value]):
    """A kind of value, such as balls or power series, on which a formula can be evaluated."""

    constant: Callable[[Number], Value]
    rule: Callable[[Primitive], Callable[..., Value]]


def _in_each_row(operation: Callable[..., arb], *args: arb | list[arb]) -> arb | list[arb]:
    """A lone ball stands for every row."""
    if list not in map(type, args):
        return operation(*args)
    return list(map(operation, *(arg if type(arg) is list else repeat(arg) for arg in args)))


BALLS = Arithmetic(graph.enclose, lambda op: op.ball)
LISTS_OF_BALLS = Arithmetic(graph.enclose, lambda op: partial(_in_each_row, op.ball))
BOXES = Arithmetic(lambda x: acb(graph.enclose(x)), lambda op: op.box or op.box_by_ball)
INTERVALS = Arithmetic(lambda x: intervals.fixed(graph.enclose(x)), lambda op: op.interval)


class Function:
    """A closed form with named parameters. It has no other free variables.

    `checks` are those that its tracing put off. Where all their margins are positive and no
    choice is on its edge, it equals the function that was traced. Elsewhere only that can tell.
    """

    def __init__(
        self, parameters: tuple[Variable, ...], body: Number, checks: Sequence[Condition] = ()
    ) -> None:
        self.parameters, self.body, self.checks = parameters, body, checks
        self._evaluators: dict[Arithmetic[Any], tuple[int, Callable[..., Any]]] = {}
        self._partials: dict[int, Function] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self.parameters, self.body)

    @cached_property
    def nodes(self) -> list[Real]:
        """The nodes that depend on a parameter, each after its arguments."""
        return graph.walk([self.body], lambda node: node.free)

    @cached_property
    def _unproved(self) -> list[Condition]:
        return [(margin, check) for margin, check in self.checks if conditions.needs_proof(check)]

    def __call__(self, *args: Number) -> Number:
        """The formula at some numbers. At free variables, its checks are put off again."""
        values = dict(zip(self.parameters, args, strict=True))
        if self._unproved and conditions.are_gathered() and any(map(has_free_variable, args)):
            for margin, check in self._unproved:
                if has_free_variable(margin := substituted(margin, values)):
                    conditions.put_off(margin, check)
        return substituted(self.body, values)

    def rewritten(self, instead: Callable[[Real], Number | None]) -> Function:
        """With the formula that `instead` gives, if any, in place of each node."""
        body = substituted(self.body, {}, instead)
        return self if body is self.body else Function(self.parameters, body)

    def partial(self, index: int = 0) -> Function:
        if index not in self._partials:
            slope = slope_of(self.body, self.parameters[index])
            self._partials[index] = Function(self.parameters, slope)
        return self._partials[index]

    def effort(self, bits: int) -> float:
        return 1 + sum(node.op.effort(bits) + len(node.args) for node in self.nodes)

    @cached_property
    def plan(self) -> Plan:
        return Plan(self.nodes, self.parameters, self.body)

    def evaluate(self, arithmetic: Arithmetic[Value], *args: Value) -> Value:
        """The formula in an arithmetic that is used once."""
        return self.plan.program(arithmetic.rule, arithmetic.constant)(*args)

    def evaluator(self, arithmetic: Arithmetic[Value]) -> Callable[..., Value]:
        """The same, at the current precision, kept for reuse."""
        if self._evaluators.get(arithmetic, (0,))[0] != ctx.prec:
            program = self.plan.program(arithmetic.rule, arithmetic.constant)
            self._evaluators[arithmetic] = ctx.prec, program
        return self._evaluators[arithmetic][1]

    def balls(self) -> Callable[..., arb]:
        return self.evaluator(BALLS)

    def boxes(self) -> Callable[..., acb]:
        """The enclosure on complex boxes: finite only if the function is analytic on them."""
        return self.evaluator(BOXES)

    def intervals(self) -> Callable[..., intervals.Interval]:
        """The enclosure on intervals. Both ends must be finite to count."""
        return self.evaluator(INTERVALS)

    def across(self, *args: arb | list[arb], shared: Shared | None = None) -> list[arb]:
        """The enclosure in each row of some lists of balls. The first must be a list."""
        values = self.evaluator(LISTS_OF_BALLS)(*args, shared=shared)
        return values if type(values) is list else [values] * len(args[0])


class Binder(Primitive):
    """A primitive that binds a function's first parameter; the others are its last arguments."""

    def __init__(self, function: Function) -> None:
        self.function = function

    def given(self, args: Sequence[Any]) -> Sequence[Any]:
        return args[len(args) + 1 - len(self.function.parameters) :]

    def key(self, normaliser: Normaliser) -> Hashable:
        return type(self), normaliser.function_key(self.function)  # type: ignore[return-value]


def traced(function: Callable[..., Any], count: int = 1) -> tuple[Function, tuple[Number, ...]]:
    """A Python function of `count` numbers as a Function, and the outer variables that it uses.

    Those become further parameters, so that substitution can never capture a variable.
    """
    if not callable(function):
        raise inputs.invalid("the function", function, "a function, such as lambda x: x**2")
    own = tuple(Variable() for _ in range(count))
    try:
        with conditions.gathered(domains=True) as checks, conditions.tracing():
            result = function(*map(graph.variable, own))
    except RefbayesError:
        raise
    except TypeError as problem:
        raise InvalidInput(f"{FREE_VARIABLE_ADVICE} ({problem})") from problem
    if isinstance(result, Comparison):
        raise InvalidInput(FREE_VARIABLE_ADVICE)
    body = inputs.number(result, "the function's value")
    return _lifted(body, own, _own_checks(checks, body, own))


def _own_checks(
    checks: list[Condition], body: Number, own: tuple[Variable, ...]
) -> list[Condition]:
    """Those that involve a function's own variables. The others are passed outwards."""
    guards = set(map(id, graph.always_evaluated(body))) if checks else set()
    kept = []
    for margin, check in checks:
        if isinstance(check, Domain) and id(check.guard) not in guards:
            check = replace(check, guard=None)
        if not cast("Real", margin).free.isdisjoint(own):
            kept.append((margin, check))
        elif conditions.needs_proof(check):
            conditions.put_off(margin, check)
    return kept


def _lifted(
    body: Number, own: tuple[Variable, ...], checks: list[Condition]
) -> tuple[Function, tuple[Number, ...]]:
    """Outer roots and integrals become parameters too, so as not to be solved at each point."""
    outer: dict[Variable, Real] = {}
    new: dict[int, Real] = {}

    def is_inside(node: Real) -> bool:
        if node.free and isinstance(node.op, Binder) and node.free.isdisjoint(own):
            outer[stand_in := Variable()] = node
            new[id(node)] = graph.variable(stand_in)
        return bool(node.free) and id(node) not in new

    for node in graph.walk([body, *(margin for margin, _ in checks)], is_inside):
        if isinstance(node.op, Variable) and node.op not in own:
            outer[node.op] = node
        elif new and any(id(arg) in new for arg in node.args):
            new[id(node)] = Real(node.op, *(new.get(id(arg), arg) for arg in node.args))
    checks = [(new.get(id(margin), margin), check) for margin, check in checks]
    return Function(own + tuple(outer), new.get(id(body), body), checks), tuple(outer.values())


def substituted(
    x: Number,
    values: Mapping[Variable, Number],
    instead: Callable[[Real], Number | None] | None = None,
) -> Number:
    """x with numbers in place of some variables. A branch that is not taken is not built.

    `instead` may give another formula for a node, which is then rewritten in its place.
    """

    def steps(node: Real) -> Generator[Number, Number, Number]:
        """Yields each formula that it needs rewritten, since recursion could go too deep."""
        if instead and (other := instead(node)) is not None:
            return (yield other)
        if not node.args:
            return values.get(cast("Variable", node.op), node)
        args: list[Number] = []
        for arg in node.args:
            args.append((yield arg) if isinstance(arg, Real) and arg.free else arg)
            if node.op.has_branches and not has_free_variable(args[0]):
                return (yield node.op.build(args[0], *node.args[1:]))
        return graph.rebuilt(node, args)

    # Each entry holds its node, so that the id is not used again.
    done: dict[int, tuple[Real, Number]] = {}
    stack: list[tuple[Real, Generator[Number, Any, Number]]] = []
    wanted: Number | None = x
    with conditions.valid_by_construction():  # a formula's checks travel beside it
        while True:
            result = None
            if not (isinstance(wanted, Real) and wanted.free):
                result = wanted
            elif id(wanted) in done:
                result = done[id(wanted)][1]
            else:
                stack.append((wanted, steps(wanted)))
            if not stack:
                WORK.spend(8 * len(done))
                return cast("Number", result)
            try:
                wanted = stack[-1][1].send(result)
            except StopIteration as finished:
                wanted = stack.pop()[0]
                done[id(wanted)] = wanted, finished.value


def slope_of(x: Number, variable: Variable, known: graph.Memo | None = None) -> Number:
    """The derivative of x by a variable, through the chain rule."""

    def step(node: Real, slopes: list[Number | None]) -> Number | None:
        varying = {index: slope for index, slope in enumerate(slopes) if slope is not None}
        return ONE if node.op is variable else node.op.slope(node, varying)

    with conditions.valid_by_construction():
        slope = graph.fold(x, step, lambda fixed: None, lambda node: variable in node.free, known)
    return ZERO if slope is None else slope


def derivative(function: Callable[[Number], Any]) -> Callable[[Number], Number]:
    """The derivative of a function that is written with refbayes's numbers.

    >>> derivative(lambda x: x**3)(number(2))
    Fraction(12, 1)
    """
    closed, outer = traced(function)
    return lambda x: closed.partial()(x, *outer)


def closed_form(function: Callable[..., Any], count: int = 1) -> Function:
    """A user's function of `count` numbers, traced once, so that it can be pickled."""
    closed, outer = traced(function, count)
    if outer:
        raise InvalidInput("a function here cannot use the free variable of another function")
    return closed
