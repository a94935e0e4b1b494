"""Roots of monotone functions."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from flint import arb, ctx

from refbayes.errors import RefbayesError, Undecided
from refbayes.exact.calculus.functions.function import Binder, Function, traced
from refbayes.exact.calculus.searches.root_search import Search
from refbayes.exact.core import arithmetic, deciding, graph, identities, inputs
from refbayes.exact.core.balls import INFINITE, NAN, dyadic, magnitude, precision
from refbayes.exact.core.number import INFINITY, ZERO, Number, Rational, Real, is_infinite, rational
from refbayes.exact.core.piecewise import SMOOTH
from refbayes.exact.core.work import job_at

if TYPE_CHECKING:
    from refbayes.exact.core.formula import Writer
    from refbayes.exact.core.identities import Normaliser
    from refbayes.exact.core.normal_form import Form

_LARGEST_GUESSED_DENOMINATOR = 10**18


class Root(Binder):
    """The arguments are the level, the two ends (zero for an infinite one), and a guess."""

    def __init__(self, function: Function, direction: int, infinite: tuple[bool, bool]) -> None:
        super().__init__(function)
        self.direction, self.infinite = direction, infinite

    @cached_property
    def _slope(self) -> Function:
        """Zero calls for the secant method, which is also the cheaper where digits are costly."""
        with suppress(Undecided):
            if deciding.reach(self.function.body) is None:
                return self.function.partial()
        return Function(self.function.parameters, ZERO)

    def ball(self, level: arb, lower: arb, upper: arb, guess: arb, *given: arb) -> arb:
        if not all(ball.is_finite() for ball in (level, lower, upper, *given)):
            return NAN
        # These come first, so that the function's constants are worked out once, to the full.
        value, slope, direction = self.function.balls(), self._slope.balls(), self.direction
        if ctx.prec > 4 * deciding.FIRST_PRECISION:
            with precision(ctx.prec // 2 + 32):
                self.ball(level, lower, upper, guess, *given)
        search = Search(
            lambda x: value(x, *given) * direction,
            lambda x: slope(x, *given) * direction,
            level * direction,
            -INFINITE if self.infinite[0] else lower,
            INFINITE if self.infinite[1] else upper,
            vars(self).get("_secant", NAN),
        )
        with job_at(ctx.prec, "each step of the search for this root or quantile is costly"):
            root = search.run(vars(self).get("_nearest", guess).mid())
        if root.is_finite() and root.rel_one_accuracy_bits() > 6:
            self._nearest, self._secant = search.estimate(root), search.secant
        return root if root.is_finite() else NAN

    def build(self, *args: Number) -> Number:
        return Real(Root(self.function, self.direction, self.infinite), *args)

    def partial(self, node: Real, index: int) -> Number:
        """By the implicit function theorem, which holds strictly between the ends."""
        given = self.given(node.args)
        margins = node - node.args[1], node.args[2] - node
        inside = arithmetic.product(
            SMOOTH.build(margin)
            for margin, free in zip(margins, self.infinite, strict=True)
            if not free
        )
        if 0 < index < 4:
            return inside - 1
        change = -self.function.partial(index - 3)(node, *given) if index else 1
        return inside * change / self.function.partial()(node, *given)

    def form(self, normaliser: Normaliser, node: Real, *args: Form) -> Form | None:
        """A short fraction that lies in the enclosure is tried in the equation itself."""
        level, lower, upper, _, *given = args
        try:
            if not node.free and (candidate := self.candidate(node)) is not None:
                value = self.function(candidate, *self.given(node.args))
                slope = self.function.partial()(candidate, *self.given(node.args))
                steep = is_infinite(slope) or deciding.is_evidently_positive(slope * self.direction)
                if (
                    steep
                    and not is_infinite(value)
                    and (normaliser.form(value) - level).constant() == 0
                ):
                    return normaliser.form(candidate)
        except RefbayesError:
            pass
        return normaliser.atoms.atom(
            (self.key(normaliser), *(x.key() for x in (level, lower, upper, *given)))
        )

    def candidate(self, node: Real) -> Number | None:
        """The short fraction that the root may be."""
        ball = deciding.glance(node)
        if not (magnitude(ball) < 200 and ball.rel_one_accuracy_bits() > 64):
            return None
        mantissa, exponent = (0, 0) if magnitude(ball) < -80 else dyadic(ball.mid())
        nearest = (mantissa * Fraction(2) ** max(exponent, -2000)).limit_denominator(
            _LARGEST_GUESSED_DENOMINATOR
        )
        candidate = rational(*nearest.as_integer_ratio())
        # Some fraction often fits a first ball by chance, so it must fit a closer one too.
        with precision(2 * deciding.FIRST_PRECISION):
            point = graph.enclose(candidate)
            if not (ball.overlaps(point) and graph.enclose(node).overlaps(point)):
                return None
        inside = (self.infinite[0] or node.args[1] <= candidate) and (
            self.infinite[1] or candidate <= node.args[2]
        )
        return candidate if inside else None

    def source(self, writer: Writer, node: Real) -> str:
        level = writer.write(node.args[0])
        # This comes first, so that any root inside the function has a start of its own.
        near = getattr(self, "_nearest", NAN) if node.free else deciding.glance(node)
        function = writer.function(self.function, self.given(node.args))
        if near.contains(0):
            return f"(lambda f: mpmath.findroot(lambda x: f(x) - {level}, 0.001))({function})"
        start = writer.estimate(near, 15)
        # The search is on relative scales, since findroot's tolerance is absolute.
        is_zero = isinstance(node.args[0], Rational) and not node.args[0]
        gap = "f(x * t)" if is_zero else f"f(x * t) / {level} - 1"
        search = f"x * mpmath.findroot(lambda t: {gap}, (1, 1 - 1e-15))"
        return f"(lambda f, x: {search})({function}, {start})"

    def key(self, normaliser: Normaliser) -> Hashable:
        return super().key(normaliser), self.direction, self.infinite

    def effort(self, bits: int) -> float:
        return 6 * self.function.effort(bits)


def solve(
    function: Callable[[Number], Any] | Function,
    level: Number,
    lower: Number = -INFINITY,
    upper: Number = INFINITY,
    *,
    guess: Any = 1,
    decreasing: bool = False,
    given: Sequence[Number] = (),
) -> Number:
    """The least x in a range at which a continuous, monotone function reaches a level.

    The caller answers for monotony, or else that the level is crossed just once. Where the function
    stays on one side of the level, the answer is the nearer end. The guess only steers the search.
    A ready `Function` takes its further parameters from `given`, and saves tracing it again.

    >>> print(solve(lambda x: x * exp(x), number(1), number(0), number(1)))
    0.56714329040978387300
    """
    if not isinstance(function, Function):
        function, given = traced(function)
    infinite = is_infinite(lower), is_infinite(upper)
    ends = [ZERO if is_infinite(end) else inputs.number(end) for end in (lower, upper)]
    root = Root(function, -1 if decreasing else 1, infinite)
    return Real(root, inputs.number(level), *ends, inputs.number(guess), *given)


def simplified_root(root: Number) -> Number:
    """`simplified`, which would be slow to fail on the root of a long function."""
    is_hopeless = (
        isinstance(root, Real) and isinstance(root.op, Root) and root.op.candidate(root) is None
    )
    return root if is_hopeless else identities.simplified(root)
