"""Limits far from the mass, as of a wide uniform prior, which are first left out.

Mapping a variable bends a density that was concave in it, at up to thirty times the work. An
enclosure without the limits holds within them too, so long as no box that crosses one is
integrated: each other box is charged all its mass.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import numpy as np
from flint import arb

from refbayes.errors import RefbayesError, TooLarge
from refbayes.exact.calculus.functions.function import Function
from refbayes.exact.calculus.lattice.regions import Limits, working
from refbayes.exact.calculus.lattice.spaces import Integrand, Space
from refbayes.exact.core import deciding, graph
from refbayes.exact.core.number import INFINITY, Number

_FAR = 8  # spreads from the peak


@contextmanager
def _tried() -> Iterator[None]:
    """A refusal without the limits, even a divergence, says nothing of the integral within them."""
    try:
        yield
    except TooLarge:  # the account is empty
        raise
    except RefbayesError:
        pass


def space_of(formula: Function, limits: Limits, names: Sequence[str], is_log: bool) -> Space:
    """Limits on both sides of zero are tried. Others are mostly those of a scale or a chance."""
    ends = np.array([list(map(deciding.estimate, pair)) for pair in limits], float)
    is_far = np.isfinite(ends).all(1) & (ends[:, 0] < 0) & (ends[:, 1] > 0)
    with working(), _tried():
        while is_far.any():
            pairs = list(zip(limits, map(graph.variable, formula.parameters), is_far, strict=True))
            wide = [(-INFINITY, INFINITY) if far else pair for pair, _, far in pairs]
            fences = [gap for (a, b), x, far in pairs if far for gap in (x - a, b - x)]
            space = Space(formula, wide, names, is_log, fences)
            if (peak := space.region.peak_if_smooth()) is None:
                break
            is_near = ~(abs(peak.place - ends.mean(1)) + _FAR * peak.spreads < np.ptp(ends, 1) / 2)
            if not (is_far & is_near).any():
                space.reach()
                return _Roomy(space, formula, limits, names, is_log)
            is_far &= ~is_near
    return Space(formula, limits, names, is_log)


def _either(first: Callable[[], Any], second: Callable[[], Any]) -> Any:
    with _tried():
        return first()
    return second()


class _Either(Integrand):
    def __init__(self, *ways: Callable[[], Integrand]) -> None:
        self._ways = list(map(cache, ways))
        first = _either(*self._ways)
        is_cut = any(region.cuts for region, _ in first.parts)  # perhaps beyond the limits
        self.is_zero = (self._ways[1]() if is_cut else first).is_zero

    def ball(self, bits: int) -> arb:
        first, second = self._ways
        return _either(lambda: first().ball(bits), lambda: second().ball(bits))


class _Roomy(Space):
    def __init__(self, wide: Space, *whole: Any) -> None:
        super().__init__(*whole)
        self.wide, self.estimates = wide, wide.estimates
        self.ceiling = wide.ceiling  # type: ignore[method-assign]

    def _by_either(self, method: str, *args: Any) -> Any:
        spaces = self.wide, super()
        return _either(*(partial(getattr(x, method), *args) for x in spaces))

    def integrand(self, weight: Function) -> Integrand:
        return _Either(partial(self.wide.integrand, weight), partial(super().integrand, weight))

    def share(self, axis: int, x: arb, is_upper: bool, bits: int) -> arb:
        return self._by_either("share", axis, x, is_upper, bits)

    def is_near(self, axis: int, x: arb) -> bool:
        return self.wide.is_near(axis, x)

    def tail(self, axis: int, x: arb, is_upper: bool, bits: int) -> arb:
        return self._by_either("tail", axis, x, is_upper, bits)

    def typical(self, weight: Function) -> Number:
        return self._by_either("typical", weight)

    def draw(self, rng: Any, count: int) -> Any:
        ends = np.array([list(map(deciding.estimate, x)) for x in self.region.limits], float)
        return self._by_either("draw", rng, count).clip(*ends.T[..., None])
