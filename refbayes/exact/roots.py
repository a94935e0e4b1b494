"""Roots of monotone functions, proved by the interval Newton test or by a change of sign."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from flint import arb, ctx

from refbayes.errors import RefbayesError, Undecided
from refbayes.exact import arithmetic, balls, deciding, graph, inputs
from refbayes.exact.balls import INFINITE, NAN, dyadic, magnitude, precision
from refbayes.exact.function import Binder, Function, traced
from refbayes.exact.number import INFINITY, ZERO, Number, Rational, Real, is_infinite, rational
from refbayes.exact.piecewise import SMOOTH

if TYPE_CHECKING:
    from refbayes.exact.formula import Writer
    from refbayes.exact.identities import Normaliser
    from refbayes.exact.normal_form import Form

_LARGEST_GUESSED_DENOMINATOR = 10**18

# A guess is good to a few digits at best, so the first step from it needs few bits.
_ROUGH_PRECISION = 48


def _between(low: arb, high: arb) -> arb:
    """A point that halves a bracket: in its exponent, if the ends differ much in size."""
    if low < 0 < high:
        return arb(0)
    if high <= 0:
        return -_between(-high, -low)
    if high == INFINITE:
        return (low * low * 2).mid() if low >= 1 else arb(1)
    if low == 0:
        return (high * high / 2).mid() if high <= 1 else arb(1)
    return ((low * high).sqrt() if high > 4 * low else (low + high) / 2).mid()


class _Search:
    """Newton's method for an increasing gap, kept inside a bracket whose signs are proved."""

    def __init__(
        self, root: Root, level: arb, lower: arb, upper: arb, given: Sequence[arb]
    ) -> None:
        self._value, self._slope = root.function.balls(), root.slope().balls()
        self.direction, self.given, self.unit = root.direction, given, arb(2) ** (8 - ctx.prec)
        self.level, self.lower, self.upper = level * root.direction, lower, upper
        self.inside = self.low, self.high = lower.upper(), upper.lower()

    def value(self, x: arb) -> arb:
        return self._value(x, *self.given) * self.direction

    def slope(self, x: arb) -> arb:
        return self._slope(x, *self.given) * self.direction

    def bracket(self) -> arb:
        low = self.lower if self.low is self.inside[0] else self.low
        return low.union(self.upper if self.high is self.inside[1] else self.high)

    def narrow(self, x: arb, gap: arb) -> bool:
        """Move an end of the bracket to x, if the sign there is known."""
        if gap > 0:
            self.high = x
        elif gap < 0:
            self.low = x
        return self.high is x or self.low is x

    def certified(self, x: arb, gap: arb, step: arb) -> arb | None:
        """The interval Newton test: if the step from x lands inside a ball, so does the root."""
        ball = arb(x, 2 * step.abs_upper())
        if not self.inside[0] < ball < self.inside[1]:
            return None
        slope = self.slope(ball)
        landing = x - gap / slope
        return landing if slope > 0 and ball.contains(landing) else None

    def proposal(self, x: arb, value: arb, slope: arb) -> arb:
        """The next point to try. Far out, tails are nearly straight on logarithmic scales."""
        ratio = value / self.level
        if 0.9 < ratio < 1.1:
            # The slope halfway along Newton's step triples the good digits, instead of doubling.
            gap = value - self.level
            halfway = self.slope((x - gap / slope / 2).mid())
            if 0.8 < halfway / slope < 1.2:
                return (x - gap / halfway).mid()
        step = (ratio.log() * value if ratio > 0 else value - self.level).mid() / slope.mid()
        if self.inside[0].is_zero():
            with precision(
                ctx.prec + min(balls.whole_bits(step / x) if step.is_finite() else 0, 4 * ctx.prec)
            ):
                return (x * (-step / x).mid().exp()).mid()
        return (x - step).mid()

    def squeeze(self, x: arb, reach: arb) -> arb:
        """Near x the sign is lost in rounding, so look outwards for points where it is not."""
        for side in (-1, 1):
            distance = reach
            for attempt in range(1, 24):
                point = (x + side * distance).mid()
                if not self.low < point < self.high or self.narrow(
                    point, self.value(point) - self.level
                ):
                    break
                distance *= 4**attempt
        return self.bracket()

    def run(self, x: arb, is_rough: bool) -> arb:
        last_move, previous, slow = INFINITE, None, 0
        if is_rough and self.low < x < self.high:
            with precision(_ROUGH_PRECISION):
                value = self.value(x)
            if self.narrow(x, value - self.level) and value.rel_accuracy_bits() > 24:
                x = self.proposal(x, value, self.slope(x))
        for _ in range(4 * ctx.prec + 200):
            if not self.low < x < self.high:
                x = _between(self.low, self.high)
                if not self.low < x < self.high:
                    break
            value = self.value(x)
            gap = value - self.level
            if not gap.is_finite():
                if previous is None or (slow := slow + 1) > 40:
                    break
                x = _between(*sorted([previous, x]))
                continue
            has_sign, slope, previous = self.narrow(x, gap), self.slope(x), x
            step = gap / slope
            # Rounding, or the width of the arguments, limits what a further step could gain.
            noise = step.rad().max(abs(x) * self.unit)
            if not has_sign or abs(step) ** 2 < noise * abs(x) * 2**24 or abs(step) < 16 * noise:
                root = self.certified(x, gap, step) if step.is_finite() else None
                if root is not None and root.rad() <= 16 * noise:
                    return root
            if gap.is_zero() and slope > 0:
                return x
            if not has_sign:
                least = (abs(x) if x != 0 else arb(1)) * arb(2) ** -ctx.prec
                return self.squeeze(x, step.abs_upper().max(least) if step.is_finite() else least)
            following = self.proposal(x, value, slope)
            move = abs((following / x).log() if self.inside[0].is_zero() else following - x).mid()
            if following == x:
                return self.squeeze(x, abs(x) * arb(2) ** (2 - ctx.prec))
            if self.low < following < self.high and move < 0.7 * last_move:
                x, last_move = following, move
            else:
                x, last_move = NAN, INFINITE
        return self.bracket()


class Root(Binder):
    """The arguments are the level, the two ends (zero for an infinite one), and a guess."""

    def __init__(self, function: Function, direction: int, infinite: tuple[bool, bool]) -> None:
        super().__init__(function)
        self.direction, self.infinite = direction, infinite

    def slope(self) -> Function:
        try:
            return self.function.partial()
        except Undecided:
            return Function(self.function.parameters, ZERO)  # bisection needs no slope

    def ball(self, level: arb, lower: arb, upper: arb, guess: arb, *given: arb) -> arb:
        if not all(ball.is_finite() for ball in (level, lower, upper, *given)):
            return NAN
        start = getattr(self, "_latest", guess)
        if ctx.prec > 4 * deciding.FIRST_PRECISION:
            with precision(ctx.prec // 2 + 32):
                start = self.ball(level, lower, upper, guess, *given)
        ends = -INFINITE if self.infinite[0] else lower, INFINITE if self.infinite[1] else upper
        root = _Search(self, level, *ends, given).run(
            start.mid() if start.is_finite() else guess.mid(), is_rough=start is guess
        )
        if root.is_finite() and not balls.is_wide(root):
            self._latest = root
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
            if not node.free and (candidate := self._candidate(node)) is not None:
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

    def _candidate(self, node: Real) -> Number | None:
        ball = deciding.glance(node)
        if not (ball.is_finite() and magnitude(ball) < 200):
            return None
        mantissa, exponent = (0, 0) if magnitude(ball) < -80 else dyadic(ball.mid())
        nearest = (mantissa * Fraction(2) ** max(exponent, -2000)).limit_denominator(
            _LARGEST_GUESSED_DENOMINATOR
        )
        candidate = rational(*nearest.as_integer_ratio())
        with precision(2 * deciding.FIRST_PRECISION):
            if not ball.overlaps(graph.enclose(candidate)):
                return None
        inside = (self.infinite[0] or node.args[1] <= candidate) and (
            self.infinite[1] or candidate <= node.args[2]
        )
        return candidate if inside else None

    def source(self, writer: Writer, node: Real) -> str:
        level = writer.write(node.args[0])
        function = writer.function(self.function, self.given(node.args))
        near = getattr(self, "_latest", NAN) if node.free else deciding.glance(node)
        if near.contains(0):
            return f"(lambda f: mpmath.findroot(lambda x: f(x) - {level}, 0.001))({function})"
        start = writer.estimate(near, 15)
        # The search is on relative scales, since findroot's tolerance is absolute.
        is_zero = isinstance(node.args[0], Rational) and not node.args[0]
        gap = "f(x * t)" if is_zero else f"f(x * t) / {level} - 1"
        return f"(lambda f, x: x * mpmath.findroot(lambda t: {gap}, (1, 1 - 1e-15)))({function}, {start})"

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
    """The x between `lower` and `upper` at which a continuous, monotone function reaches a level.

    The caller answers for monotony. Where the function stays on one side of the level, the answer
    is the nearer end. The guess only steers the search. A ready `Function` takes its further
    parameters from `given`, and saves the work of tracing it again.

    >>> print(solve(lambda x: x * exp(x), number(1), number(0), number(1)))
    0.56714329040978387300
    """
    if not isinstance(function, Function):
        function, given = traced(function)
    infinite = is_infinite(lower), is_infinite(upper)
    ends = [ZERO if is_infinite(end) else inputs.number(end) for end in (lower, upper)]
    root = Root(function, -1 if decreasing else 1, infinite)
    return Real(root, inputs.number(level), *ends, inputs.number(guess), *given)
