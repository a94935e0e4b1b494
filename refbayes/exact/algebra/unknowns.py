"""Free variables with names, and the choice of one number among several by a discrete one."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from flint import acb, arb

from refbayes.errors import InvalidInput
from refbayes.exact.core import arithmetic, balls, formatting, graph, piecewise
from refbayes.exact.core.identities import simplified
from refbayes.exact.core.inputs import number
from refbayes.exact.core.number import Number, Real, has_free_variable, is_whole, rational
from refbayes.exact.core.primitive import Primitive, Variable
from refbayes.exact.core.work import WORK

if TYPE_CHECKING:
    from refbayes.exact.core.formula import Writer
    from refbayes.exact.core.identities import Normaliser


class Unknown(Variable):
    """A free variable with a name. One that ranges over `labels` holds a position among them."""

    keeps_domains = True

    def __init__(self, name: str, labels: Sequence[Hashable] = (), has_atoms: bool = False) -> None:
        self.name, self.labels, self.has_atoms = name, labels, has_atoms

    @property
    def value(self) -> Real:
        return graph.variable(self)

    def lend_labels(self, x: Real) -> None:
        """To a new free variable that stands for it in a traced function."""
        vars(x.op).update(name=self.name, labels=self.labels, coded=self.coded)

    def coded(self, value: Any) -> Any:
        if not self.labels:
            return value
        places = {label: number(place) for place, label in enumerate(self.labels)}
        others = getattr(value.op, "labels", ()) if isinstance(value, Real) else ()
        if others and others != self.labels:
            own = [places.get(label, number(-1)) for label in others]
            return pick(value, list(map(number, range(len(own)))), own)
        if isinstance(value, str | tuple) and value not in places:
            raise InvalidInput(f"{self.name} has no value {formatting.brief(value)}")
        is_key = isinstance(value, Hashable) and not isinstance(value, Real)
        return places.get(value, number(-1)) if is_key else value


class NoOption(InvalidInput):
    """An index that picks nothing."""


class Pick(Primitive):
    """The option whose key the first argument equals. An option after the last key is a default."""

    has_branches = True

    def __init__(self, keys: Sequence[Number]) -> None:
        self.places = {as_key(key): place for place, key in enumerate(keys)}

    def place(self, index: Number | int, count: int) -> int:
        """Among `count` options."""
        place = self.places.get(
            index if isinstance(index, int) else simplified(index), len(self.places)
        )
        if place >= count:
            raise NoOption(f"choose has no option for the value {formatting.brief(index)}")
        return place

    def build(self, index: Number, *options: Number) -> Number:
        if has_free_variable(index):
            return Real(self, index, *options)
        return options[self.place(index, len(options))]

    def coded(self, value: Any) -> Any:
        if isinstance(value, str):
            raise InvalidInput("a choice has no labels: compare each option, and then choose")
        return value

    def _among(self, index: arb, options: Sequence[Any]) -> list[Any]:
        if index.is_exact() and index.is_integer():
            return [options[self.place(arithmetic.exactly(index), len(options))]]
        return list(options)

    def ball(self, index: arb, *options: arb) -> arb:
        first, *others = self._among(index, options)
        for other in others:
            first = first.union(other)
        return first

    def box(self, index: acb, *options: acb) -> acb:
        found = self._among(index.real, options)
        return found[0] if len(found) == 1 else balls.BOX_NAN

    def floats(self, index: Any, *options: Any) -> Any:
        import numpy as np

        default = options[-1] if len(options) > len(self.places) else np.nan
        return np.select(
            [index == float(key) for key in self.places], options[: len(self.places)], default
        )

    def partial(self, node: Real, index: int) -> Number:
        return self.build(
            node.args[0], *(rational(int(k == index)) for k in range(1, len(node.args)))
        )

    def source(self, writer: Writer, node: Real) -> str:
        index, *options = map(writer.write, node.args)
        keys = ", ".join(writer.write(number(key)) for key in self.places)
        return f"[{', '.join(options)}][[{keys}, {index}].index({index})]"

    def key(self, normaliser: Normaliser) -> Hashable:
        return Pick, tuple(self.places)


def pick(index: Number, keys: Sequence[Number], options: Sequence[Number]) -> Number:
    return Pick(keys).build(index, *options)


def as_key(x: Number) -> Any:
    """A whole number as an int, which is far quicker to add and to look up."""
    return x.numerator if is_whole(x) else x


def at_rows(x: Number, columns: Mapping[Any, Any], count: int) -> Any:
    """Its value in each row, from arrays of objects for the variables. Whole ones may be ints."""
    import numpy as np

    def step(node: Real, args: list[Any]) -> Any:
        if not args:
            return columns[node.op]
        if (op := node.op) in arithmetic.RING or op is piecewise.CHOICE:
            WORK.spend(count / 20)
            return op.floats(*args)  # plain +, * and >=
        WORK.spend(count)
        if type(op) is Pick:
            options = (args[1 + op.place(k, len(args) - 1)] for k in args[0])
            return np.fromiter((own[row % len(own)] for row, own in enumerate(options)), object)
        return np.frompyfunc(lambda *row: op.build(*map(number, row)), len(args), 1)(*args)

    values = graph.fold(x, step, lambda constant: np.array([as_key(constant)], object))
    return values if len(values) == count else values.repeat(count)


def switches(x: Number, variables: Collection[Any]) -> list[Number]:
    """The largest sums, products and choices of these variables alone that x holds them in."""
    plain: set[int] = set()
    nodes = graph.walk([x], lambda node: not node.free.isdisjoint(variables))
    for node in nodes:
        is_exact = node.op in (*arithmetic.RING, piecewise.CHOICE) or type(node.op) is Pick
        if not node.args or (
            is_exact and all(type(arg) is not Real or id(arg) in plain for arg in node.args)
        ):
            plain.add(id(node))
    parts = (arg for node in nodes if id(node) not in plain for arg in node.args)
    return list({id(part): part for part in (x, *parts) if id(part) in plain}.values())


def unknown_of(x: Any) -> Unknown | None:
    """The unknown that x is, if it is no more than that."""
    return x.op if isinstance(x, Real) and isinstance(x.op, Unknown) else None


def unknowns_in(x: Any) -> frozenset[Any]:
    return x.free if isinstance(x, Real) else frozenset()


def addends(x: Number) -> list[Number]:
    """The terms of a sum, if they do not all hold the same variables."""
    shift, scale, term = arithmetic.parts(x) if isinstance(x, Real) else (x, x, None)
    if (
        term is None
        or term.op is not arithmetic.SUM
        or all(unknowns_in(t) in (term.free, frozenset()) for t in term.args)
    ):
        return [x]
    return [shift, *(scale * part for part in term.args)]


def has_choice(x: Number) -> bool:
    nodes = graph.walk([x], lambda node: node.free)
    return any(node.op is piecewise.CHOICE or type(node.op) is Pick for node in nodes)


def refuse_labels(formulas: Iterable[Number], labelled: set[Any]) -> None:
    """Such unknowns may choose and be compared, but their positions are no numbers."""
    waiting, seen = list(formulas), set[int]()
    while waiting:
        x = waiting.pop()
        if isinstance(x, Real) and not x.free.isdisjoint(labelled) and id(x) not in seen:
            seen.add(id(x))
            if not x.args:
                raise InvalidInput(
                    f"the values of {vars(x.op)['name']} are labels, not numbers: "
                    "`choose` gives a number for each"
                )
            waiting += x.args[x.op is piecewise.CHOICE or type(x.op) is Pick :]


def kinks(*formulas: Number) -> list[Real]:
    """The comparisons and maxima of variables that they hold, innermost first."""
    return [
        node for node in graph.walk(formulas, lambda node: node.free) if piecewise.kink_of(node)
    ]


def larger_of(op: Any) -> bool:
    """Whether a primitive is the maximum."""
    return op is piecewise.MAXIMUM


def only_argument(x: Number) -> Number | None:
    """The argument that holds x's variables, if only one does."""
    varying = {id(arg): arg for arg in getattr(x, "args", ()) if has_free_variable(arg)}
    return varying.popitem()[1] if len(varying) == 1 else None
