"""Definite integrals, with infinite ranges and end-point singularities."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from flint import acb, arb, ctx

from refbayes.errors import Undefined
from refbayes.exact.calculus.functions.function import Binder, Function, traced
from refbayes.exact.calculus.functions.probes import check_range
from refbayes.exact.calculus.integration.improper import End, is_analytic_at, sliver
from refbayes.exact.calculus.integration.integrand import Integrand
from refbayes.exact.calculus.integration.kinks import between_kinks
from refbayes.exact.calculus.integration.polynomial_integrals import polynomial_integral
from refbayes.exact.calculus.integration.quadrature import Panel, Tail, integrate
from refbayes.exact.core import arithmetic, balls, deciding, graph, inputs
from refbayes.exact.core.balls import NAN
from refbayes.exact.core.number import ZERO, Number, Real, has_free_variable, is_infinite
from refbayes.exact.core.work import job_at

if TYPE_CHECKING:
    from refbayes.exact.core.formula import Writer
    from refbayes.exact.core.identities import Normaliser
    from refbayes.exact.core.normal_form import Form

# The size of polynomial that is integrated exactly at once: a degree of 2,500 or so.
_POLYNOMIAL_BITS = 2**24
_STRIPS = 16
_TOO_LONG = "this integral has a long integrand, or others inside it"


class Integral(Binder):
    """The arguments are the two limits, with zero in place of an infinite one."""

    def __init__(self, function: Function, lower: Number | None, upper: Number | None) -> None:
        super().__init__(function)
        self.ends = lower, upper  # None where a limit has a free variable

    @property
    def box(self) -> Callable[..., acb] | None:  # type: ignore[override]
        """With a free limit, the derivative gives a better bound."""
        is_plain = all(end is not None and not is_infinite(end) for end in self.ends)
        return self._riemann_box if is_plain else None

    def _riemann_box(self, lower: acb, upper: acb, *given: acb) -> acb:
        """Crude, but it proves the integral analytic in its parameters, so that integrals nest."""
        if all(box.imag.is_zero() for box in given):
            return acb(self.ball(lower.real, upper.real, *(box.real for box in given)))
        at, step = self.function.boxes(), (upper - lower) / _STRIPS
        strips = (lower + step * (balls.UNIT + k) for k in range(_STRIPS))
        return step * sum(at(strip, *given) for strip in strips)

    @cached_property
    def _integrand(self) -> Integrand:
        return Integrand(self.function)

    @cached_property
    def _seen_ends(self) -> dict[int, End]:
        return {}

    @cached_property
    def _finished(self) -> list[tuple[Panel, arb]]:
        return []

    def _improper_end(self, side: int, limit: arb, other: arb, given: Sequence[arb]) -> End | None:
        end = self.ends[side]
        if end is None:
            return None
        if not is_infinite(end) and is_analytic_at(self._integrand, limit, other - limit, given):
            return None
        if side not in self._seen_ends:
            self._seen_ends[side] = End(self.function, end, -1 if side else 1)
        return self._seen_ends[side]

    def ball(self, lower: arb, upper: arb, *given: arb) -> arb:
        if not (lower.is_finite() and upper.is_finite()):
            return NAN
        # Work beyond the accuracy of the arguments would be lost.
        accuracy = min(ball.rel_one_accuracy_bits() for ball in (lower, upper, *given))
        bits = min(ctx.prec, max(accuracy, 0) // 32 * 32 + 64)
        with balls.precision(bits), job_at(bits, _TOO_LONG):
            return self._integrated(lower, upper, given)

    def _integrated(self, lower: arb, upper: arb, given: Sequence[arb]) -> arb:
        limits = [lower, upper]
        seen = [self._improper_end(side, limits[side], limits[1 - side], given) for side in (0, 1)]
        improper = [(side, end) for side, end in enumerate(seen) if end is not None]
        is_unbounded = any(map(is_infinite, self.ends))
        # Each improper end takes a part of the range, and plain panels take what is left.
        room = arb(1) if is_unbounded else (upper - lower) / max(1, len(improper))
        pieces: list[Panel | Tail] = []
        slivers = arb(0)
        for side, end in sorted(improper, key=lambda pair: is_infinite(pair[1].end)):
            if is_infinite(end.end):
                far = (-end.inwards * limits[1 - side]).upper().max(end.far(given)).upper()
                limits[side], reach = -end.inwards * far, 1 / far
            else:
                limits[side], reach = limits[side] + end.inwards * room, room
            if not reach > 0:
                return NAN
            tail, rest = end.pieces(reach, given)
            pieces.append(tail)
            slivers += rest
        start, stop, direction = limits[0].mid(), limits[1].mid(), 1
        if is_unbounded or not improper:
            slivers += sum(sliver(self._integrand, limit, given) for limit in limits)
            if start > stop:
                start, stop, direction = stop, start, -1
            if start < stop:
                pieces.append(Panel(self._integrand, given, start, stop))
        self._finished.clear()
        return direction * integrate(pieces, self._remember) + slivers

    def _remember(self, piece: Panel | Tail, value: arb) -> None:
        if isinstance(piece, Panel):
            self._finished.append((piece, value))

    def landmarks(self) -> list[float]:
        """The ends of the last evaluation's panels, those with the most mass first."""
        points = []
        for panel, _ in sorted(self._finished, key=lambda pair: -pair[1].abs_upper()):
            places = [panel.start, panel.stop]
            for end in self._seen_ends.values():
                if panel.integrand in (end.plain, end.stretched):
                    places = [end.point(panel, place) for place in places]
            points += [float(place) for place in places if place.is_finite()]
        return [point for point in dict.fromkeys(points) if math.isfinite(point)]

    def limits(self, args: Sequence[Number]) -> list[Number]:
        return [end if end is not None else arg for end, arg in zip(self.ends, args, strict=False)]

    def build(self, *args: Number) -> Number:
        return single_integral(lambda t: self.function(t, *self.given(args)), *self.limits(args))

    def partial(self, node: Real, index: int) -> Number:
        given = self.given(node.args)
        if index < 2:
            return self.function(node.args[index], *given) * (1 if index else -1)
        return single_integral(
            lambda t: self.function.partial(index - 1)(t, *given), *self.limits(node.args)
        )

    def source(self, writer: Writer, node: Real) -> str:
        function = writer.function(self.function, self.given(node.args))
        lower, upper = map(writer.write, self.limits(node.args))
        if node.free:
            return f"mpmath.quad({function}, [{lower}, {upper}])"
        # mpmath.quad steps over narrow peaks, and its tolerance is absolute. So it is told where
        # the mass lies, and about how much there is.
        size = writer.estimate(deciding.glance(node).abs_upper(), 2)
        low, high = (deciding.estimate(end) for end in self.limits(node.args))
        with balls.precision(deciding.FIRST_PRECISION):
            inner = sorted(self.landmarks()[:24])
        margin = 1e-12 * min(1.0, high - low)
        points = ", ".join(
            [lower, *(repr(x) for x in inner if low + margin < x < high - margin), upper]
        )
        quad = f"size * mpmath.quad(lambda x: f(x) / size, [{points}])"
        return f"(lambda f, size: {quad})({function}, {size})"

    def form(self, normaliser: Normaliser, node: Real, *args: Form) -> Form | None:
        lower, upper = self.limits(node.args)
        exact = polynomial_integral(self.function, lower, upper, 8 * normaliser.atoms.most_bits)
        return None if exact is None else normaliser.form(exact)

    def key(self, normaliser: Normaliser) -> Hashable:
        return super().key(normaliser), tuple(map(is_infinite, self.ends))

    def effort(self, bits: int) -> float:
        return self.function.effort(bits) * bits * (4 + bits / 64) + bits**2 / 8


def single_integral(
    function: Callable[..., Any],
    lower: Any,
    upper: Any,
    *,
    unnested: Callable[[Function, Number, Number], Number | None] = lambda *_: None,
) -> Number:
    """The integral over one variable. `unnested` may take one with another inside it."""
    lower, upper = inputs.extended(lower, "lower"), inputs.extended(upper, "upper")
    if lower is upper or (
        not isinstance(lower, Real) and not isinstance(upper, Real) and lower == upper
    ):
        return ZERO
    if deciding.is_evidently_positive(lower - upper):
        return -single_integral(function, upper, lower, unnested=unnested)
    integrand, given = traced(function)
    check_range(integrand, lower, upper, given=given, origin=function)
    if not has_free_variable(integrand.body):
        if integrand.body and is_infinite(upper - lower):
            raise Undefined("the integral diverges")
        return integrand.body * (upper - lower) if integrand.body else ZERO
    if (exact := polynomial_integral(integrand, lower, upper, _POLYNOMIAL_BITS)) is not None:
        return exact
    if pieces := between_kinks(integrand, lower, upper):
        return arithmetic.total(
            single_integral(
                lambda x, smooth=smooth: smooth(x, *given), start, stop, unnested=unnested
            )
            for smooth, start, stop in pieces
        )
    if not given and (whole := unnested(integrand, lower, upper)) is not None:
        return whole
    ends = [None if has_free_variable(end) else end for end in (lower, upper)]
    result = Real(
        Integral(integrand, *ends), *(ZERO if is_infinite(e) else e for e in (lower, upper)), *given
    )
    if not result.free:
        deciding.require_finite(result)
    return result


def landmarks(x: Number) -> list[float]:
    """Points, in order, that cut the integrals in x into smooth pieces. They prove nothing."""
    deciding.glance(x)
    with balls.precision(deciding.FIRST_PRECISION):
        integrals = [node.op for node in graph.walk([x]) if isinstance(node.op, Integral)]
        return sorted({point for op in integrals for point in op.landmarks()})
