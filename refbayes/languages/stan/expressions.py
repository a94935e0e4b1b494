"""Stan's expressions, each with its type."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from refbayes.errors import InvalidInput, TooLarge, suggestion
from refbayes.exact import INFINITY, has_free_variable, log
from refbayes.languages import expressions
from refbayes.languages.arrays import (
    ARITHMETIC,
    Array,
    add_up,
    array,
    cells,
    matrix_product,
    picked,
    span,
)
from refbayes.languages.density import Density
from refbayes.languages.events import RISKS, indicator, is_number, within, zero_or_nan
from refbayes.languages.expressions import LOGICAL, Frame, Run, constant
from refbayes.languages.functions import multiplied, solved, summed
from refbayes.languages.source import Node, Source
from refbayes.languages.stan.containers import solved_right
from refbayes.languages.stan.distributions import DISCRETE, GLMS, LAWS, broadcast, ranks_of
from refbayes.languages.stan.functions import builtin, unsupported, whole_quotient
from refbayes.languages.stan.types import (
    INT,
    MATRIX,
    REAL,
    ROW,
    VOID,
    Code,
    Type,
    as_matrix,
    widest,
)

LAW_FUNCTION = re.compile(r"(\w+)_(lu?p[dm]f|cdf|lcdf|lccdf|rng)")

# Where these have no value, Stan rejects the point at once. The next ones give NaN instead.
_REJECTING = ("log_mix", "cholesky_decompose")
_NEEDS = {"log1p": (-1, INFINITY), "log1m": (-INFINITY, 1), "acosh": (1, INFINITY)}
_NEEDS |= {"atanh": (-1, 1), "inv_Phi": (0, 1)}
_MAY_GIVE_NAN = (
    *("log", "log2", "log10", "log1m_exp", "log_diff_exp", "lmultiply", "logit"),
    *("sqrt", "inv_sqrt", "pow", "asin", "acos"),
)

_Operation = Callable[[Any, Any], Any]


class Expressions(expressions.Expressions):
    def __init__(self, source: Source, density: Density) -> None:
        super().__init__(source, density)
        self.scope: dict[str, Type] = {}
        self.read_only: set[str] = set()
        self.settled: set[str] = set()  # variables of blocks that have been run
        # Stan drops constants from ~ and _lupdf. We keep them, which is the same only if they
        # are plainly added, and alike on both sides of a condition on unknowns.
        self.added: set[int] = set()
        self.dropped: list[tuple[Any, ...]] = []

    def user_function(self, name: str, args: Sequence[Code]) -> Code | None:
        raise NotImplementedError

    def code(self, node: Node) -> Code:
        """Each kind of node has the method of its name."""
        kind = "logical" if node.data in LOGICAL else node.data
        build: Callable[[Node], Code] = getattr(self, f"_{kind}")
        return self.source.at(node, build)(node)

    def value(self, node: Node) -> Run:
        return self.code(node).run

    def typed(self, node: Node, wanted: Type) -> Run:
        code = self.code(node)
        if not wanted.accepts(code.type):
            refusal = InvalidInput(f"the type here must be {wanted}, but is {code.type}")
            raise self.source.placed(refusal, node)
        return code.run

    def mark_added(self, node: Node) -> None:
        self.added.add(id(node))
        if node.data in ("sum", "signed"):
            for child in filter(lambda x: not isinstance(x, str), node.children):
                self.mark_added(child)

    def _number(self, node: Node) -> Code:
        [numeral] = node.children
        is_whole = numeral.replace("_", "").isdigit()
        return Code(constant(expressions.literal(numeral)), INT if is_whole else REAL)

    def _string(self, node: Node) -> Code:
        return Code(constant(None), VOID)

    def _variable(self, node: Node) -> Code:
        if (name := str(node.children[0])) not in self.scope:
            raise InvalidInput(f"{name} is not declared{suggestion(name, self.scope)}")
        return Code(lambda frame: frame[name], self.scope[name])

    def _array(self, node: Node) -> Code:
        items = list(map(self.code, node.children))
        base, dims = widest([item.type for item in items])
        return Code(lambda frame: array([item.run(frame) for item in items]), Type(base, dims + 1))

    def _row(self, node: Node) -> Code:
        if not node.children:
            return Code(lambda frame: array([]), ROW)
        run, kind = self._array(node)
        if kind.dims > 1 or kind.base not in ("int", "real", "row_vector"):
            raise InvalidInput("square brackets hold numbers or row vectors")
        return Code(run, MATRIX if kind.base == "row_vector" else ROW)

    def _logical(self, node: Node) -> Code:
        condition = self.condition(node)
        return Code(lambda frame: indicator(condition(frame)), INT)

    def _conditional(self, node: Node) -> Code:
        first, second = map(self.code, node.children[1:])
        run = self.conditional(node.children[0], first.run, second.run)
        return Code(run, widest([first.type, second.type]))

    def _signed(self, node: Node) -> Code:
        operand = self.code(node.children[1])
        return Code(expressions.signed(node.children[0], operand.run), operand.type)

    def _transposed(self, node: Node) -> Code:
        run, kind = self.code(node.children[0])
        if kind.dims or not kind.axes:
            raise InvalidInput(f"the type {kind} cannot be transposed")
        axes = ["row" if axis == "column" else "column" for axis in reversed(kind.axes)]
        return Code(lambda frame: run(frame).T, kind.with_axes(axes))

    def _sum(self, node: Node) -> Code:
        run, kind = self.code(node.children[0])
        steps = []
        for sign, operand in zip(node.children[1::2], node.children[2::2], strict=True):
            right = self.code(operand)
            operation, kind = operator(sign, kind, right.type)
            if node.data == "power":
                operation = partial(self.density.checked, operation, gives_nan=True)
            steps.append((operation, right.run))

        def chain(frame: Frame) -> Any:
            value = run(frame)
            for operation, operand in steps:
                value = operation(value, operand(frame))
            return value

        return Code(self.source.at(node, chain), kind)

    _product = _quotient = _power = _sum

    def subscripts(self, node: Node, kind: Type) -> tuple[Callable[[Frame, Array], Any], Type]:
        """The indices into an array of this type, and the type of what they pick."""
        if len(node.children) > len(kind.axes):
            raise InvalidInput(f"there are too many indices for the type {kind}")
        parts = [self._subscript(index, axis) for axis, index in enumerate(node.children)]
        kept = [axis for i, axis in enumerate(kind.axes) if i >= len(parts) or not parts[i][1]]
        runs = [run for run, _ in parts]
        return lambda frame, values: [run(frame, values) for run in runs], kind.with_axes(kept)

    def _subscript(self, node: Node, axis: int) -> tuple[Callable[[Frame, Array], Any], bool]:
        """An index, and whether it is a single one."""
        if node.data == "everything":
            return lambda frame, values: None, False
        if node.data != "span":
            run, kind = self.code(node)
            if kind not in (INT, Type("int", 1)):
                raise InvalidInput(f"an index must be an int or an array of them, but is {kind}")
            return lambda frame, values: run(frame), kind == INT
        first, last = (None if end is None else self.typed(end, INT) for end in node.children)
        return (
            lambda frame, values: span(
                first(frame) if first else 1, last(frame) if last else values.shape[axis]
            )
        ), False

    def _indexed(self, node: Node) -> Code:
        whole = self.code(node.children[0])
        indices, kind = self.subscripts(node.children[1], whole.type)

        def run(frame: Frame) -> Any:
            return picked(values := whole.run(frame), indices(frame, values))

        return Code(self.source.at(node, run), kind)

    def _call(self, node: Node) -> Code:
        name, nodes = str(node.children[0]), node.children[1].children
        if name in ("reduce_sum", "reduce_sum_static"):
            return self._reduce_sum(nodes)
        if not self.is_defined(name) and (refusal := unsupported(name)):
            raise refusal
        if name.endswith(("_lupdf", "_lupmf")) and id(node) not in self.added:
            raise TooLarge(f"the constants that {name} drops may matter here: take out its u")
        args = list(map(self.code, nodes))
        code = self.user_function(name, args) or self._law_function(name, args)
        if code is None:
            code = self._builtin_call(name, args)
            # `mean(x)` inside a loop over x must not cost the square of its length.
            if nodes and all(x.data == "variable" and x.children[0] in self.settled for x in nodes):
                code = Code(_remembered(code.run), code.type)
        run, unmet = self.source.at(node, code.run), self.density.unmet

        def rejecting(frame: Frame) -> Any:
            """A generated quantity has no value where the log density would have been cut."""
            before, value = len(unmet), run(frame)
            margins, unmet[before:] = unmet[before:], []
            is_kept = not margins or value is None or name.endswith("_rng") or self.is_defined(name)
            return value if is_kept else ARITHMETIC["+"](value, zero_or_nan(margins))

        return Code(rejecting, code.type)

    def _builtin_call(self, name: str, args: Sequence[Code]) -> Code:
        types = [arg.type for arg in args]
        function, result, takes_matrices = builtin(name, types)
        if name in (*_REJECTING, *_MAY_GIVE_NAN):
            function = partial(self.density.checked, function, gives_nan=name in _MAY_GIVE_NAN)
        elif name in _NEEDS:
            function = partial(self._between, _NEEDS[name], function)
        kind = result if isinstance(result, Type) else result(types)
        runs = [(as_matrix(arg) if takes_matrices else arg).run for arg in args]
        return Code(lambda frame: _reshaped(function(*[run(frame) for run in runs]), kind), kind)

    def _between(self, ends: Any, function: Callable[[Any], Any], values: Any) -> Any:
        for x in cells(values):
            with self.density.given(is_number(x)):
                self.density.require(within(x, *ends))
        return function(values)

    def is_defined(self, name: str) -> bool:
        raise NotImplementedError

    def _reduce_sum(self, nodes: Sequence[Node]) -> Code:
        """All in one slice."""
        items, _, *others = map(self.code, nodes[1:])
        ends = Code(constant(1), INT), Code(lambda frame: len(items.run(frame)), INT)
        if code := self.user_function(str(nodes[0].children[0]), [items, *ends, *others]):
            return code
        raise InvalidInput("reduce_sum needs one of the program's own functions")

    def laws(
        self, name: str, args: Sequence[Code], drops_constants: bool
    ) -> Callable[[Frame], Iterator[tuple[Any, Any]]]:
        """Each law in a vectorised call, with its variate, which is the first argument."""
        family, parameters_of = GLMS.get(name, (name, None))
        if family not in LAWS:
            known = [*LAWS, *GLMS]
            raise unsupported(name) or InvalidInput(
                f"there is no distribution {name}{suggestion(name, known)}"
            )
        if family in DISCRETE and args[0].type.base != "int":
            raise InvalidInput(f"{name} is a distribution of ints, not of the type {args[0].type}")
        make = LAWS[family]

        def pairs(frame: Frame) -> Iterator[tuple[Any, Any]]:
            x, *parameters = (arg.run(frame) for arg in args)
            self.density.require(is_number(*cells(x, *parameters)) if RISKS.get() else True)
            parameters = parameters_of(*parameters) if parameters_of else parameters
            if "multinomial" in family:
                parameters.append(summed(x))  # only a draw is told the number of trials
            ranks = ranks_of(family, len(parameters) + 1)
            latest: Sequence[Any] | None = None
            for variate, *row in broadcast([x, *parameters], ranks)[1]:
                if latest is None or any(a is not b for a, b in zip(row, latest, strict=True)):
                    law, latest = self.density.law(make, row), row
                if drops_constants and self.density.guard is not True:
                    given = cells(variate, *row)
                    self.dropped.append(
                        (name, *(None if has_free_variable(x) else x for x in given))
                    )
                yield law, variate

        return pairs

    def _law_function(self, name: str, args: Sequence[Code]) -> Code | None:
        if not (parts := LAW_FUNCTION.fullmatch(name)):
            return None
        family, suffix = parts.groups()
        if suffix == "rng":
            return self._draw(family, args)
        pairs = self.laws(family, args, drops_constants=suffix.startswith("lu"))

        def tail(law: Any, x: Any) -> Any:
            """Stan rejects a real number outside the support, but for two distributions."""
            ends = () if family in (*DISCRETE, "uniform", "pareto") else law.support()
            function = law.sf if suffix == "lccdf" else law.cdf
            return self._between(ends, function, x) if ends else function(x)

        if suffix == "cdf":
            return Code(lambda f: multiplied(*(tail(*pair) for pair in pairs(f))), REAL)
        term = (lambda *pair: log(tail(*pair))) if "cdf" in suffix else self.density.log_density
        return Code(lambda frame: add_up(term(*pair) for pair in pairs(frame)), REAL)

    def _draw(self, family: str, args: Sequence[Code]) -> Code:
        if family not in LAWS:
            raise InvalidInput(f"there is no distribution {family}{suggestion(family, LAWS)}")
        rank, *ranks = ranks_of(family, len(args) + 1)
        dims = any(len(arg.type.axes) > own for arg, own in zip(args, ranks, strict=True))
        kind = Type("int", rank + dims) if family in DISCRETE else Type(_BASES[rank], dims)

        def run(frame: Frame) -> Any:
            if not self.density.is_complete:
                raise TooLarge("random numbers are supported only in generated quantities")
            length, rows = broadcast([arg.run(frame) for arg in args], ranks)
            draws = [self.density.draw(self.density.law(LAWS[family], row)) for row in rows]
            return draws[0] if length is None else array(draws)

        return Code(run, kind)


_BASES = ("real", "vector", "matrix")


def _remembered(run: Run) -> Run:
    found: list[Any] = []

    def recall(frame: Frame) -> Any:
        if not found:
            found.append(run(frame))
        return found[0]

    return recall


def _reshaped(value: Any, kind: Type) -> Any:
    """From a matrix to the type that it stands for."""
    if type(value) is not Array or value.ndim == len(kind.axes):
        return value
    return value.ravel() if kind.axes else value.item()


def _remainder(a: Any, b: Any) -> Any:
    return a - b * whole_quotient(a, b)


def operator(sign: str, left: Type, right: Type) -> tuple[_Operation, Type]:
    """What a sign does to values of these types, and the type of the result."""
    if left == right == INT and sign in ("/", "./", "%/%", "%"):
        return _remainder if sign == "%" else whole_quotient, INT
    if sign in ("%", "%/%"):
        raise InvalidInput(f"{sign} takes two ints, not {left} and {right}")
    is_matrix_algebra = sign == "\\" or (sign in "*/" and left.axes and right.axes)
    if not is_matrix_algebra:
        if left.axes and right.axes and left.axes != right.axes:
            raise InvalidInput(f"{sign} cannot take the types {left} and {right}")
        return ARITHMETIC[sign[-1]], widest([left, right], is_whole=sign[-1] in "+-*")
    if left.dims or right.dims or ("column" in left.axes) != ("row" in right.axes):
        raise InvalidInput(f"{sign} cannot take the types {left} and {right}")
    function = {"*": matrix_product, "\\": solved, "/": solved_right}[sign]
    kind = REAL.with_axes([*{"row"} & {*left.axes}, *{"column"} & {*right.axes}])
    first, second = (as_matrix(Code(lambda x: x, side)).run for side in (left, right))
    return lambda a, b: _reshaped(function(first(a), second(b)), kind), kind
