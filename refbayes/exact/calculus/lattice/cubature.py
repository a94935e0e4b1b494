"""The numbers that a measure gives: integrals of weights, shares of its mass, and its peaks."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from flint import arb, ctx

from refbayes.errors import TooLarge, Undecided, Undefined
from refbayes.exact.calculus.functions.function import Function, substituted
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT
from refbayes.exact.core import arithmetic, balls, conditions, deciding, graph
from refbayes.exact.core.limits import COSTLY_LOSS, FIRST_COSTLY_BITS
from refbayes.exact.core.number import ONE, ZERO, Number, Real, has_free_variable
from refbayes.exact.core.primitive import Primitive

if TYPE_CHECKING:
    from refbayes.exact.calculus.lattice.measure import Measure
    from refbayes.exact.core.formula import Writer
    from refbayes.exact.core.identities import Normaliser

_GLANCE_BITS = 7  # with so many, a weight is first proved integrable


class _Enclosed(Primitive):
    """Any number in a ball. It stands for an outer variable, during one enclosure."""

    def __init__(self, ball: arb) -> None:
        self.ball = lambda: ball


def fixed(function: Function, own: Sequence[Real], given: Sequence[Number]) -> Function:
    """A function of some variables, with numbers for its further parameters."""
    values = dict(zip(function.parameters, [*own, *given], strict=True))
    if all(isinstance(x, Real) and x.op is old for old, x in values.items()):
        return function
    checks = [(substituted(x, values), c) for x, c in function.checks if conditions.needs_proof(c)]
    parameters: Any = tuple(x.op for x in own)
    return Function(parameters, substituted(function.body, values), checks)


class Share(Primitive):
    """Its error is a share of the whole mass; or with `is_small`, at more cost, of itself."""

    def __init__(self, measure: Measure, axis: int, upper: bool, is_small: bool = False) -> None:
        self.measure, self.axis, self.upper, self.is_small = measure, axis, upper, is_small

    def ball(self, x: arb) -> arb:
        bits = max(ctx.prec - COSTLY_LOSS, FIRST_COSTLY_BITS)
        if not x.is_finite():
            return balls.NAN
        ends = [x] if x.is_exact() else [x.lower(), x.upper()]  # it is monotone
        shares = [self._at(end, bits) for end in ends]
        return shares[0].union(shares[-1])

    def _at(self, x: arb, bits: int) -> arb:
        measure = self.measure
        if not measure.is_past_mesh(bits):
            if self.is_small:
                tail = measure.space.tail(self.axis, x, self.upper, bits)
                return tail / graph.enclose(measure.mass)
            return measure.space.share(self.axis, x, self.upper, bits)
        ends = [*measure.lowers, *measure.uppers]
        ends[not self.upper] = min(max(arithmetic.exactly(x), ends[0]), ends[1])
        return measure.on_line(lambda _: ONE, *ends) / graph.enclose(measure.mass)

    def reach(self, node: Real) -> tuple[int, int]:
        return self.measure.reach()

    def build(self, x: Number) -> Number:
        return Real(self, x)

    def partial(self, node: Real, index: int) -> Number:
        if len(self.measure.names) > 1:  # a section costs far more than a secant
            return super().partial(node, index)
        density = self.measure.section(0, *node.args) / self.measure.mass
        return -density if self.upper else density

    def source(self, writer: Writer, node: Real) -> str:
        measure, x = self.measure, writer.write(node.args[0])
        pairs = zip(measure.lowers, measure.uppers, strict=True)
        whole = [list(map(writer.write, pair)) for pair in pairs]
        part = [list(pair) for pair in whole]
        part[self.axis][not self.upper] = x
        ranges = (", ".join(f"[{lower}, {upper}]" for lower, upper in y) for y in (part, whole))
        quads = " / ".join(f"mpmath.quad(lambda *x: mpmath.exp(f(*x)), {y})" for y in ranges)
        return f"(lambda f: {quads})({writer.function(measure.formula)})"

    def key(self, normaliser: Normaliser) -> Hashable:
        return self.measure, self.axis, self.upper


@dataclass(eq=False)
class Highest(Primitive):
    """One of the numbers that `Measure.highest` gives."""

    measure: Measure
    axis: int
    share: Number | None
    index: int
    count: int

    def ball(self) -> arb:
        bits = max(ctx.prec - COSTLY_LOSS, FIRST_COSTLY_BITS)
        found = self.measure.space.highest(self.axis, self.share, bits)
        if len(found) != self.count:
            return balls.NAN
        return x if isinstance(x := found[self.index], arb) else graph.enclose(x)

    def reach(self, node: Real) -> tuple[int, int]:
        return self.measure.reach()

    def source(self, writer: Writer, node: Real) -> str:
        raise TooLarge("a peak or a region of a marginal density has no short formula")

    def key(self, normaliser: Normaliser) -> Hashable:
        return self.measure, self.axis, id(self.share), self.index


class Cubature(Primitive):
    """The arguments are the outer variables of the density, and then those of the weight."""

    def __init__(self, measure: Measure, weight: Function) -> None:
        self.measure, self.weight = measure, weight

    @ACCOUNT.shared()
    def checked(self, *args: Number) -> Number:
        node = Real(self, *args)
        if not node.free:
            with balls.precision(deciding.FIRST_PRECISION):
                integrand = self._integrand_at(list(map(graph.enclose, args)))
            if integrand.is_zero:
                return ZERO
            bits = _GLANCE_BITS if has_free_variable(self.weight.body) else FIRST_COSTLY_BITS
            node.best = deciding.FIRST_PRECISION, integrand.ball(bits)
        return node

    def _integrand_at(self, args: Sequence[arb]) -> Any:
        if "_integrand" in vars(self):
            return self._integrand
        measure, count = self.measure, len(self.measure.given)
        given = [Real(_Enclosed(x)) for x in args]
        space = measure.space_for(given[:count]) if count else measure.space
        integrand = space.integrand(fixed(self.weight, measure.variables, given[count:]))
        if not args:
            self._integrand: Any = integrand
        return integrand

    def ball(self, *args: arb) -> arb:
        if any(x.rel_one_accuracy_bits() < 3 for x in args):
            return balls.NAN
        measure, bits = self.measure, max(ctx.prec - COSTLY_LOSS, FIRST_COSTLY_BITS)
        try:
            if not measure.given and measure.is_past_mesh(bits):
                weight = fixed(self.weight, measure.variables, [Real(_Enclosed(x)) for x in args])
                return measure.on_line(weight, *measure.lowers, *measure.uppers)
            return self._integrand_at(args).ball(bits)
        except (Undefined, Undecided):
            if args:
                return balls.NAN
            raise

    def reach(self, node: Real) -> tuple[int, int]:
        if not self.measure.given:
            return self.measure.reach()
        return (40, 80) if len(self.measure.names) < 3 else (26, 42)

    def _over(self, weight: Callable[..., Number], args: Sequence[Number]) -> Number:
        count = len(self.measure.given)
        measure = self.measure.at(args[:count]) if count else self.measure
        return measure.integral(lambda *x: weight(*x, *args[count:]))

    def build(self, *args: Number) -> Number:
        return self._over(self.weight, args)

    def partial(self, node: Real, index: int) -> Number:
        if index < len(self.measure.given):
            raise Undecided(
                "the slope of this marginal density, and so its peaks, have no proof: "
                "`interval` gives a credible interval"
            )
        place = len(self.measure.names) + index - len(self.measure.given)
        return self._over(self.weight.partial(place), node.args)

    def source(self, writer: Writer, node: Real) -> str:
        measure, count = self.measure, len(self.measure.given)
        density = writer.function(measure.formula, node.args[:count])
        weight = writer.function(self.weight, node.args[count:])
        ends = zip(
            map(writer.write, measure.lowers), map(writer.write, measure.uppers), strict=True
        )
        height = "mpmath.exp(f(*x))" if measure.is_log else "f(*x)"
        ranges = ", ".join(f"[{lower}, {upper}]" for lower, upper in ends)
        quad = f"mpmath.quad(lambda *x: w(*x) * {height}, {ranges})"
        return f"(lambda f, w: {quad})({density}, {weight})"

    def key(self, normaliser: Normaliser) -> Hashable:
        return self.measure, normaliser.function_key(self.weight)
