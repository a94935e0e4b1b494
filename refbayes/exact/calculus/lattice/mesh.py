"""Branch and bound: space is cut into boxes that are integrated, and boxes that are only bounded.

All weights share one mesh, which is refined wherever one of them needs it.
"""

from __future__ import annotations

import itertools
import logging
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from refbayes.errors import TooLarge, Undecided
from refbayes.exact.calculus.lattice import boxes
from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array, epsilon
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT
from refbayes.exact.calculus.lattice.boxes import log_sum, upper, worst
from refbayes.exact.calculus.lattice.evaluation import Chart, Evaluation
from refbayes.exact.calculus.lattice.far_field import FarField
from refbayes.exact.calculus.lattice.panels import Interpolants, Panel, interpolation_counts
from refbayes.exact.calculus.lattice.planning import (
    Plans,
    Search,
    gaps_for,
    groups,
    planned,
    trouble_with,
)
from refbayes.exact.calculus.lattice.term import Term
from refbayes.exact.calculus.lattice.tiling import MOST_NODES, Tiling, weighted
from refbayes.exact.core import balls
from refbayes.exact.core.balls import LN2
from refbayes.exact.core.limits import FIRST_COSTLY_BITS

# The work of one logarithm at a node.
PRICES = {float: 150, np.longdouble: 1500, object: 9000}
_CALLS = 1.5e7  # the work of a panel, beside that of its nodes
# Planning a box costs as much as so many nodes.
_BOX_NODES = 1000
_FAR_BELOW = 25  # in the logarithm of a mass
_MOST_ROUNDS = 200

# The first weight is given more bits than it needs, so that later ones seldom need new boxes.
_SPARE_BITS = 4
_PROGRESS = logging.getLogger("refbayes.progress")


class Mesh:
    """With a `window`, of two corners in the chart, it integrates only over that."""

    def __init__(
        self,
        far: FarField,
        chart: Chart,
        bits: int,
        fences: Sequence[Term] = (),
        window: tuple[Array, Array] = (-np.inf, np.inf),
    ) -> None:
        self.window, self._start = window, np.zeros(len(far.names)).clip(*window)
        self.far, self.chart, self.bits, self.fences = far, chart, bits, fences
        self.terms, self.density, count = far.terms, far.density, len(far.names)
        self.work = 0.0
        self.dtype = self.type_for(bits)
        radii = np.full(count, math.ceil(2 * math.sqrt(2 * bits * LN2 + 3 * count + 6)) / 2)
        # In many dimensions, most of a box around the peak needs far fewer digits than its middle.
        middle = radii if count < 3 else np.full(count, radii[0] / 2 - 0.25)
        middle, radii = (x + abs(self._start) for x in (middle, radii))
        lo, hi = self._inside(*boxes.ring(middle, radii))
        masses = np.append(self._log_masses(lo, hi), np.inf)
        lo, hi = self._inside(np.vstack([lo, -middle]), np.vstack([hi, middle]))
        self.tiling = Tiling(chart, radii, [], lo, hi, masses)
        self._latest = lo, hi  # the boxes that a refusal blames

    def _inside(self, lo: Array, hi: Array) -> tuple[Array, Array]:
        lo, hi = lo.clip(*self.window), hi.clip(*self.window)
        return lo[(lo < hi).all(1)], hi[(lo < hi).all(1)]

    def node_cost(self, dtype: Any) -> float:
        return (self.density.cost if dtype is object else self.density.grid_cost) * PRICES[dtype]

    @cached_property
    def _roundings(self) -> dict[Any, float]:
        """About the logarithm of what each kind of number loses near the peak."""
        z = [Interval(np.array([-2.0, 2.0]))] * len(self.far.names)
        value = Evaluation(self.chart, z, (2,))(self.density)
        doubt = np.fmax(np.fmin.reduce(value.hi - value.lo, None), 1e-13) * 1.5 ** len(z)
        shares = {dtype: epsilon(np.dtype(dtype)) * 2**52 for dtype in (float, np.longdouble)}
        losses = {dtype: math.log(min(doubt, 1e-6) * x) for dtype, x in shares.items()}
        return {**losses, object: -np.inf}

    def type_for(self, bits: float) -> Any:
        """The quickest kind of number that leaves so many bits."""
        return next(dtype for dtype, loss in self._roundings.items() if loss < -bits * LN2)

    def serves(self, bits: int) -> bool:
        """It is refined for more bits, so long as its kind of number has them.

        One in Arb serves only where that is needed: a tail's values there cost far more.
        """
        if len(self.far.names) > 3 and bits > self.bits + 6:
            return False  # a fresh mesh has far fewer nodes than one that is cut again
        return self.type_for(bits) is self.dtype or (bits <= self.bits and self.dtype is not object)

    def integral(self, weight: Term, bits: int) -> arb:
        """A ball around ∫ weight exp(density), to so many bits of the integral of its size."""
        value, log_error = self.estimate(weight, bits)
        return value + balls.error(arb(log_error).exp())

    def estimate(self, weight: Term, bits: int) -> tuple[arb, float]:
        """The rule's sum, and above the logarithm of its error."""
        self._require_own_bounds(weight)
        is_first = not self.tiling.panels or bits > self.bits + 2 * _SPARE_BITS
        spare, self.bits = (
            _SPARE_BITS * (is_first and len(self.far.names) < 3),
            max(self.bits, bits),
        )
        try:
            return self._refined(weight, bits, spare)
        except TooLarge:
            names, trouble = ", ".join(self.far.names), self._trouble()
            raise TooLarge(
                f"an integral over {names} would take too long, most of all {trouble}"
            ) from None

    def _refined(self, weight: Term, bits: int, spare: int) -> tuple[arb, float]:
        self._search, sums = Search(self.bits > FIRST_COSTLY_BITS), dict[int, Any]()
        previous, log_size = np.inf, self.terms.log_size(weight)
        for _ in range(_MOST_ROUNDS):
            value, sizes, bounds, errors = self.tiling.sums(weight, sums)
            scale = np.logaddexp.reduce(sizes) if np.isfinite(sizes).any() else self._guess(weight)
            goal = scale - bits * LN2
            outside, widths = self.far.bound(weight, goal - 1.5)
            self._cover(widths)
            loose = weighted(log_size, self.tiling.on_boxes, self.tiling.log_masses)
            errors = np.concatenate([errors, loose])
            log_error = log_sum(np.append(errors, outside))
            if self.tiling.panels and log_error <= goal:
                if not (
                    value.rad() > arb(goal + 2).exp()
                    and self._lengthen(weight, sums, goal, bounds, scale)
                ):
                    return value, log_error
                continue
            # Plans are estimates. Where one gained nothing, the next aims lower.
            spare, previous = spare + 3 * (previous - 0.1 < log_error < np.inf), log_error
            costs = np.append(self.tiling.nodes, np.zeros(len(self.tiling.lo))) + _BOX_NODES
            is_bad, allowed = worst(errors, goal + 0.3 - spare * LN2, costs)
            start = ACCOUNT.spent
            self._mend(weight, is_bad, allowed - 0.8, bounds, scale)
            self.work += ACCOUNT.spent - start
        raise self._refusal()

    def _lengthen(
        self, weight: Term, sums: dict[int, Any], goal: float, sizes: Array, scale: float
    ) -> bool:
        """Give long doubles to the boxes in which terms cancel most, if any has doubles."""
        is_bad, allowed = worst(self.tiling.roundings(sums), goal)
        if is_bad.any():
            is_bad = np.append(is_bad, np.zeros(len(self.tiling.lo), bool))
            self._mend(weight, is_bad, allowed - 1, sizes, scale, np.longdouble)
        return bool(is_bad.any())

    def _require_own_bounds(self, weight: Term) -> None:
        """A bound that was stated for a variable within its limits may be false past a fence."""
        if fenced := {x for fence in self.fences for x in fence.walk() if x.op == "variable"}:
            for x in (*self.density.walk(), *weight.walk()):
                if x.op == "within" and not fenced.isdisjoint(x.walk()):
                    raise Undecided("a stated bound needs a limit that was left out")

    def _guess(self, weight: Term) -> float:
        """About the logarithm of the integral of its size."""
        ends = self._inside(self._start[None] - 1, self._start[None] + 1)
        return float(max(boxes.guessed_masses(self.density, weight, self.chart, *ends)[0], -1e15))

    def _log_masses(self, lo: Array, hi: Array) -> Array:
        """Plain bounds come first, and serve where they are far below the peak."""
        masses, volumes = np.full(len(lo), np.inf), boxes.log_volumes(self.chart, lo, hi)
        at = boxes.on_boxes(self.chart, lo, hi, is_grouped=True)
        for form in self.far.forms if len(lo) else ():
            masses = np.minimum(masses, upper(at(form) + volumes))
        places = np.flatnonzero(masses > self._negligible)
        for start in range(0, len(places), 4096):
            own = places[start : start + 4096]
            where = self.chart, lo[own], hi[own], self.far.dome
            masses[own] = np.minimum(
                masses[own], boxes.log_masses(self.terms, self.density, *where)
            )
        return masses

    @cached_property
    def _negligible(self) -> float:
        return self._guess(self.terms.one) - self.bits * LN2 - _FAR_BELOW

    def _cover(self, widths: Array) -> None:
        """Add rings of boxes, until the far field's box is inside."""
        old, (radii, lo, hi) = self.tiling, self.tiling.rings(widths)
        if len(lo):
            lo, hi = self._inside(lo, hi)
            pairs = (old.lo, lo), (old.hi, hi), (old.log_masses, self._log_masses(lo, hi))
            self.tiling = Tiling(self.chart, radii, old.panels, *map(np.concatenate, pairs))

    def _mend(
        self,
        weight: Term,
        is_bad: Array,
        allowed: float,
        sizes: Array,
        scale: float,
        least: Any = float,
    ) -> None:
        """Replace some boxes by panels or by smaller boxes, each with an error below `allowed`."""
        old, count = self.tiling, len(sizes)
        is_dead, is_loose = is_bad[:count], is_bad[count:]
        if not old.panels and not is_loose.any():
            is_loose[old.log_masses.argmax()] = True
        lo, hi, log_size = old.lo[is_loose], old.hi[is_loose], self.terms.log_size(weight)
        bounds = weighted(log_size, old.on_boxes, old.log_masses)[is_loose]
        known = np.full(len(lo), -np.inf)
        if is_dead.any():
            lo, hi = (
                np.vstack([a, b.T[is_dead]]) for a, b in zip((lo, hi), old.integrated, strict=False)
            )
            bounds = np.append(bounds, np.full(is_dead.sum(), np.inf))
            known = np.append(known, sizes[is_dead] + 1)
        starts = np.cumsum([0, *(len(panel.is_live) for panel in old.panels)])
        panels = [
            x.without(is_dead[a:b])
            for x, (a, b) in zip(old.panels, itertools.pairwise(starts), strict=True)
        ]
        panels = [panel for panel in panels if panel.is_live.any()]
        loose = [(old.lo[~is_loose], old.hi[~is_loose], old.log_masses[~is_loose])]
        ready, budget, spent = list[Plans](), allowed + np.log(1 + is_bad.sum()), 0.0
        while len(lo) or ready:
            start = ACCOUNT.spent
            if len(lo):
                self._latest = lo, hi
                axes, plans, gain = planned(
                    self.density, weight, self.chart, lo, hi, bounds, known, allowed, scale
                )
                allowed, budget, scale = allowed + gain, budget + gain, scale + gain
                ready += [plans] * bool(len(plans.lo))
            else:
                plans, ready = Plans.joined(ready), []
                # The work is least if each box has a share of the error in proportion to its own.
                costs = plans.counts.prod(1) + _BOX_NODES
                spent += costs.sum()
                lo, hi = self._latest = plans.lo, plans.hi
                axes = self._integrate(plans, budget + np.log(costs / spent), panels, least)
                start = ACCOUNT.spent
            is_cut = axes.any(1)
            if ((hi - lo)[axes] < 2.0**-44 * np.maximum(-lo, hi).clip(1e-20)[axes]).any():
                raise self._refusal()
            before, (lo, hi) = len(lo), boxes.cut(lo[is_cut], hi[is_cut], axes[is_cut])
            masses = self._log_masses(lo, hi)
            bounds = weighted(log_size, boxes.on_boxes(self.chart, lo, hi), masses)
            is_small = bounds <= allowed - 1
            loose.append((lo[is_small], hi[is_small], masses[is_small]))
            lo, hi, bounds = lo[~is_small], hi[~is_small], bounds[~is_small]
            known = np.full(len(lo), -np.inf)
            self._search.add(len(masses), ACCOUNT.spent - start)
            if self._search.is_hopeless(len(lo) / before):
                raise self._refusal()
        self.tiling = Tiling(
            self.chart, old.radii, panels, *map(np.concatenate, zip(*loose, strict=True))
        )

    def _integrate(self, plans: Plans, allowed: Array, panels: list[Panel], least: Any) -> Array:
        """Add panels. The boxes on which exp(P) is too steep get axes to cut."""
        at = boxes.on_boxes(self.chart, plans.lo, plans.hi)
        if not all((at(fence).lo > 0).all() for fence in self.fences):
            raise Undecided("the mass reaches a limit that was left out")
        gaps, axes = gaps_for(allowed - plans.sizes), np.zeros(plans.lo.shape, bool)
        counts = interpolation_counts(plans.heights.T, gaps)
        # A box with little mass needs few digits.
        types = [self.type_for(min(1 - gap / LN2, self.bits)) for gap in gaps]
        types = [least if x is float else x for x in types]
        for dtype, price in PRICES.items():
            places = np.flatnonzero([x is dtype for x in types])
            cost, nodes = self.node_cost(dtype), counts[places].prod(1)
            is_small = nodes.sum() < MOST_NODES[dtype] and (nodes < MOST_NODES[dtype] / 4).all()
            ACCOUNT.spend(0, ahead=nodes.sum() * cost / 2 if is_small else np.inf)
            for shape, group in groups(counts[places], _CALLS / (cost + 10 * price)):
                _PROGRESS.info("integrating over %s", ", ".join(self.far.names))
                part = plans[own := places[group]]
                where, rounding = (
                    (part.lo, part.hi, part.heights.T),
                    np.exp(gaps[own].min(initial=-12) + 2),
                )
                fits = Interpolants.of(self.density, self.chart, *where, shape, dtype, rounding)
                if dtype is not self.dtype:  # so that a weight which needs more digits gets them
                    fits.log_gaps = np.maximum(fits.log_gaps, self._roundings[dtype])
                axes[own] = self._add_panels(fits, part.log_weights.T, allowed[own], dtype, panels)
        return axes

    def _add_panels(
        self, fits: Interpolants, log_sizes: Array, allowed: Array, dtype: Any, panels: list[Panel]
    ) -> Array:
        needed = np.nan_to_num(fits.gauss_counts(log_sizes, allowed - 2), nan=np.inf)
        axes = (needed > 20 + 1.2 * self.bits) & (needed >= 0.7 * needed.max(1, keepdims=True))
        kept = np.flatnonzero(~axes.any(1))
        for rule, part in groups(needed[kept], _CALLS / (10 * PRICES[dtype])):
            nodes = len(part) * rule.prod()
            is_live = np.ones(len(part), bool)
            panel = Panel(fits[kept[part]], rule.tolist(), self.chart, dtype, is_live)
            used = sum(x.nodes / MOST_NODES[x.dtype] for x in panels if x.kept)
            panel.kept += panel.parts() if used + nodes / MOST_NODES[dtype] < 1 else []
            panels.append(panel)
        return axes

    def _trouble(self) -> str:
        return trouble_with(self.far, self.chart, *self._latest)

    def _refusal(self) -> Exception:
        return Undecided(
            f"an integral over {', '.join(self.far.names)} has too many kinks, ridges or "
            f"singularities {self._trouble()} for its error to be bounded"
        )
