"""Branch and bound: space is cut into boxes that are integrated, and boxes that are only bounded.

All weights share one mesh, which is refined wherever one of them needs it.
"""

from __future__ import annotations

import itertools
import logging
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from refbayes.errors import TooLarge, Undecided
from refbayes.exact.calculus.lattice import boxes
from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array, epsilon
from refbayes.exact.calculus.lattice.boxes import log_sum, upper, worst
from refbayes.exact.calculus.lattice.evaluation import Chart, Evaluation
from refbayes.exact.calculus.lattice.far_field import FarField
from refbayes.exact.calculus.lattice.panels import Interpolants, Panel, interpolation_counts
from refbayes.exact.calculus.lattice.terms import Term
from refbayes.exact.core import balls
from refbayes.exact.core.balls import LN2
from refbayes.exact.core.limits import FIRST_COSTLY_BITS

# Work is counted in logarithms of doubles, which take about 30 ns each.
MOST_WORK = 4e9
SLOWNESS = {float: 1, np.longdouble: 10, object: 60}
# By type, how many nodes take about a third of a gibibyte.
MOST_NODES = {float: 2e7, np.longdouble: 1e7, object: 2e6}
# Planning a box costs as much as so many nodes.
_BOX_NODES, _LARGEST_GROUP = 1000, 2**21
# A search gives up after so many boxes, or after fewer if their number times the cost is too much.
_MOST_BOXES, _FEW_BOXES, _MOST_SEARCH, _MOST_ROUNDS = 80_000, 4_000, 5e6, 200
_LARGEST_WEIGHT = 340  # a logarithm: past it, the weight's square overflows

# The first weight is given more bits than it needs, so that later ones seldom need new boxes.
_SPARE_BITS = 4
_PROGRESS = logging.getLogger("refbayes.progress")


def _groups(counts: Array, overhead: float) -> Iterator[tuple[Array, Array]]:
    """Boxes that can share their numbers of nodes, if a group costs as much as so many nodes."""
    steps = 2.0 ** (np.floor(np.log2(counts)) - (2 if counts.shape[1] < 3 else 3)).clip(0)
    counts, left = (np.ceil(counts / steps) * steps).astype(int), np.arange(len(counts))
    while len(left):
        sizes = counts[left].prod(1)
        waste = np.maximum(counts[left], counts[left[sizes.argmax()]]).prod(1) - sizes
        left = left[np.argsort(waste, kind="stable")]
        shapes = np.maximum.accumulate(counts[left])
        padded = shapes.prod(1) * np.arange(1, len(left) + 1)
        is_tight = padded <= 1.15 * counts[left].prod(1).cumsum() + overhead
        count = np.flatnonzero(is_tight & (padded <= max(padded[0], _LARGEST_GROUP)))[-1] + 1
        yield shapes[count - 1], left[:count]
        left = left[count:]


@dataclass
class _Plans:
    """Boxes to be integrated, with bounds on their ellipses and guesses of their log masses."""

    lo: Array
    hi: Array
    heights: Array
    log_weights: Array
    sizes: Array
    counts: Array

    def __getitem__(self, index: Array) -> _Plans:
        return _Plans(*(x[index] for x in vars(self).values()))

    @staticmethod
    def joined(parts: list[_Plans]) -> _Plans:
        return _Plans(*map(np.concatenate, zip(*(vars(x).values() for x in parts), strict=True)))


def _log_gaps(room: Array) -> Array:
    """How far an interpolant may err, where the error may be exp(room) times the mass."""
    return np.minimum(room, np.log(room.clip(1, 1e3) / 2))


@dataclass
class _Tiling:
    """The boxes within `radii` of zero. It is replaced whole, so that Ctrl-C cannot tear it."""

    chart: Chart
    radii: Array
    panels: list[Panel]
    lo: Array  # of the boxes that are only bounded
    hi: Array
    log_masses: Array

    @cached_property
    def on_boxes(self) -> Evaluation:
        return boxes.on_boxes(self.chart, self.lo, self.hi)

    @cached_property
    def on_ellipses(self) -> Evaluation:
        return boxes.on_ellipses(self.chart, *(ends.T for ends in self.integrated[:2]))

    @cached_property
    def is_live(self) -> Array:
        return np.concatenate([np.zeros(0, bool), *(panel.is_live for panel in self.panels)])

    @cached_property
    def nodes(self) -> Array:
        """By integrated box, at how many the density was evaluated."""
        shapes = [x.interpolants.values.shape for x in self.panels]
        return np.repeat([math.prod(x[1:]) for x in shapes], [x[0] for x in shapes] or 0)

    @cached_property
    def integrated(self) -> list[Array]:
        """The panels' boxes side by side: corners, gaps to P, and errors of Gauss's rule."""
        parts = [(x.interpolants, x.counts) for x in self.panels]
        columns = [(p.lo.T, p.hi.T, p.log_gaps, p.gauss_errors(counts)) for p, counts in parts]
        return [np.concatenate(column, -1) for column in zip(*columns, strict=True)]


class Mesh:
    def __init__(self, far: FarField, chart: Chart, bits: int, fences: Sequence[Term] = ()) -> None:
        self.far, self.chart, self.bits, self.fences = far, chart, bits, fences
        self.terms, self.density, count = far.terms, far.density, len(far.names)
        self.work = 0.0
        self.dtype = self.type_for(bits)
        radii = np.full(count, math.ceil(2 * math.sqrt(2 * bits * LN2 + 3 * count + 6)) / 2)
        # In many dimensions, most of a box around the peak needs far fewer digits than its middle.
        middle = radii if count < 3 else np.full(count, radii[0] / 2 - 0.25)
        lo, hi = boxes.ring(middle, radii)
        self._boxes, self._allowance = 0, MOST_WORK
        masses = np.append(self._log_masses(lo, hi), np.inf)
        self.tiling = _Tiling(
            chart, radii, [], np.vstack([lo, -middle]), np.vstack([hi, middle]), masses
        )

    def node_cost(self, dtype: Any) -> float:
        return (self.density.cost if dtype is object else self.density.grid_cost) * SLOWNESS[dtype]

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
        return bits <= self.bits or (bits <= self.bits + 6 and self.type_for(bits) is self.dtype)

    def integral(self, weight: Term, bits: int) -> arb:
        """A ball around ∫ weight exp(density), to so many bits of the integral of its size."""
        value, log_error = self.estimate(weight, bits)
        return value + balls.error(arb(log_error).exp())

    def estimate(self, weight: Term, bits: int) -> tuple[arb, float]:
        """The rule's sum, and above the logarithm of its error."""
        self._require_own_bounds(weight)
        spare = 0 if self.tiling.panels or len(self.far.names) > 2 else _SPARE_BITS
        # The first few bits are worth less, and nobody has asked for them.
        self._allowance = self.work + MOST_WORK / (1 if bits > FIRST_COSTLY_BITS else 2)
        self._boxes, sums = 0, dict[int, Any]()
        previous = np.inf
        for _ in range(_MOST_ROUNDS):
            value, sizes, bounds, errors = self._sums(weight, sums)
            scale = np.logaddexp.reduce(sizes) if np.isfinite(sizes).any() else self._guess(weight)
            goal = scale - bits * LN2
            outside, widths = self.far.bound(weight, goal - 1.5)
            self._cover(widths)
            errors = np.concatenate([errors, self._loose_errors(weight)])
            log_error = log_sum(np.append(errors, outside))
            if self.tiling.panels and log_error <= goal:
                return value, log_error
            # Plans are estimates. Where one gained nothing, the next aims lower.
            spare, previous = spare + 3 * (previous - 0.1 < log_error < np.inf), log_error
            costs = np.append(self.tiling.nodes, np.zeros(len(self.tiling.lo))) + _BOX_NODES
            is_bad, allowed = worst(errors, goal + 0.3 - spare * LN2, costs)
            self._mend(weight, is_bad, allowed - 0.8, bounds, scale)
        raise self._refusal(self.tiling.lo, self.tiling.hi)

    def _require_own_bounds(self, weight: Term) -> None:
        """A bound that was stated for a variable within its limits may be false past a fence."""
        if fenced := {x for fence in self.fences for x in fence.walk() if x.op == "variable"}:
            for x in (*self.density.walk(), *weight.walk()):
                if x.op == "within" and not fenced.isdisjoint(x.walk()):
                    raise Undecided("a stated bound needs a limit that was left out")

    def _guess(self, weight: Term) -> float:
        """About the logarithm of the integral of its size."""
        unit = np.ones((1, len(self.far.names)))
        return float(
            max(boxes.guessed_masses(self.density, weight, self.chart, -unit, unit)[0], -1e15)
        )

    def _sums(self, weight: Term, known: dict[int, Any]) -> tuple[arb, Array, Array, Array]:
        """The rule's sum; and by box, logs of ∫ |weight| exp(P), its bound, and the error's."""
        tiling, total = self.tiling, arb(0)
        if not tiling.panels:
            return total, np.zeros(0), np.zeros(0), np.zeros(0)
        room = 1 / sum(x.nodes / MOST_NODES[x.dtype] for x in tiling.panels)
        for panel in tiling.panels:
            if (key := id(panel.interpolants)) not in known:
                known[key] = *panel.sums(weight, room), panel
        found = [known[id(panel.interpolants)] for panel in tiling.panels]
        mass, size, square = np.concatenate([x[1] for x in found], 1)
        total = sum(panel.total(x[0]) for panel, x in zip(tiling.panels, found, strict=True))
        log_gaps, gauss = tiling.integrated[2:]
        log_sizes = Interval(tiling.on_ellipses.remembering(weight, room).modulus).log()
        of_one, of_weight, of_square = (
            log_sum(upper(log_sizes * power + gauss if power else Interval(gauss)).min(1))
            for power in (0, 1, 2)
        )
        # Where the density is exp(P + gap), Cauchy and Schwarz bound ∫ |weight| exp(P).
        most = Interval(log_sum(np.array([mass, of_one]))) + log_sum(np.array([square, of_square]))
        excess = Interval(log_gaps).exp() + log_gaps  # exp(x) - 1 <= x exp(x)
        errors = log_sum(np.array([of_weight, upper(most * 0.5 + excess)]))
        is_sound = tiling.is_live & (log_gaps < 0) & (of_weight < size) & (size < np.inf)
        errors = np.where(tiling.is_live, np.where(mass < np.inf, errors, np.inf), -np.inf)
        size, bound = (np.where(is_sound, x, -np.inf) for x in (size, upper(most * 0.5)))
        return total, size, bound, errors

    def _loose_errors(self, weight: Term) -> Array:
        tiling = self.tiling
        return self._weighted(weight, tiling.on_boxes, tiling.log_masses)

    def _weighted(self, weight: Term, at: Evaluation, logs: Array) -> Array:
        if not len(logs):
            return logs
        return upper(Interval(upper(at.remembering(self.terms.log_size(weight)))) + logs)

    def _log_masses(self, lo: Array, hi: Array) -> Array:
        self._boxes += len(lo)
        self._spend(len(lo) * self.density.cost * (6 + 3 * lo.shape[1]), lo, hi)
        starts = range(0, len(lo), 4096)
        parts = ((lo[k : k + 4096], hi[k : k + 4096]) for k in starts)
        found = (
            boxes.log_masses(self.terms, self.density, self.chart, *part, self.far.dome)
            for part in parts
        )
        masses, at = np.concatenate([np.zeros(0), *found]), boxes.on_boxes(self.chart, lo, hi)
        for ceiling in self.far.forms[:-1] if len(lo) else ():
            masses = np.minimum(masses, upper(at(ceiling) + boxes.log_volumes(self.chart, lo, hi)))
        return masses

    def _cover(self, widths: Array) -> None:
        """Add rings of boxes, until the far field's box is inside."""
        old, matrix, wanted = self.tiling, abs(self.chart.matrix), np.zeros(len(widths))
        for _ in widths:  # the matrix is triangular in some order
            wanted = (
                1.001 * (widths + (matrix - np.diag(np.diag(matrix))) @ wanted) / np.diag(matrix)
            )
        radii, rings = old.radii, list[tuple[Array, Array]]()
        while (radii < wanted).any():
            grown = np.minimum(
                radii * (4 if rings or radii.max() > 16 else 2), np.ceil(1.25 * wanted)
            )
            inner, radii = radii, np.where(radii < wanted, grown, radii)
            rings.append(boxes.ring(inner, radii))
        if rings:
            lo, hi = map(np.concatenate, zip(*rings, strict=True))
            pairs = (old.lo, lo), (old.hi, hi), (old.log_masses, self._log_masses(lo, hi))
            self.tiling = _Tiling(self.chart, radii, old.panels, *map(np.concatenate, pairs))

    def _mend(
        self, weight: Term, is_bad: Array, allowed: float, sizes: Array, scale: float
    ) -> None:
        """Replace some boxes by panels or by smaller boxes, each with an error below `allowed`."""
        old, count = self.tiling, len(sizes)
        is_dead, is_loose = is_bad[:count], is_bad[count:]
        if not old.panels and not is_loose.any():
            is_loose[old.log_masses.argmax()] = True
        lo, hi, masses = old.lo[is_loose], old.hi[is_loose], old.log_masses[is_loose]
        known = np.full(len(lo), -np.inf)
        if is_dead.any():
            lo, hi = (
                np.vstack([a, b.T[is_dead]]) for a, b in zip((lo, hi), old.integrated, strict=False)
            )
            masses = np.append(masses, np.full(is_dead.sum(), np.inf))
            known = np.append(known, sizes[is_dead] + 1)
        starts = np.cumsum([0, *(len(panel.is_live) for panel in old.panels)])
        panels = [
            x.without(is_dead[a:b])
            for x, (a, b) in zip(old.panels, itertools.pairwise(starts), strict=True)
        ]
        panels = [panel for panel in panels if panel.is_live.any()]
        loose = [(old.lo[~is_loose], old.hi[~is_loose], old.log_masses[~is_loose])]
        ready, budget, spent = list[_Plans](), allowed + np.log(1 + is_bad.sum()), 0.0
        while len(lo) or ready:
            if len(lo):
                axes, plans, gain = self._plan(weight, lo, hi, masses, known, allowed, scale)
                allowed, budget, scale = allowed + gain, budget + gain, scale + gain
                ready += [plans] * bool(len(plans.lo))
            else:
                plans, ready = _Plans.joined(ready), []
                # The work is least if each box has a share of the error in proportion to its own.
                costs = plans.counts.prod(1) + _BOX_NODES
                spent += costs.sum()
                lo, hi = plans.lo, plans.hi
                axes = self._integrate(plans, budget + np.log(costs / spent), panels)
            is_cut = axes.any(1)
            if ((hi - lo)[axes] < 2.0**-44 * np.maximum(-lo, hi).clip(1e-20)[axes]).any():
                raise self._refusal(lo[is_cut], hi[is_cut])
            lo, hi = boxes.cut(lo[is_cut], hi[is_cut], axes[is_cut])
            masses = self._log_masses(lo, hi)
            is_small = (
                self._weighted(weight, boxes.on_boxes(self.chart, lo, hi), masses) <= allowed - 1
            )
            loose.append((lo[is_small], hi[is_small], masses[is_small]))
            lo, hi, masses = lo[~is_small], hi[~is_small], masses[~is_small]
            known = np.full(len(lo), -np.inf)
        self.tiling = _Tiling(
            self.chart, old.radii, panels, *map(np.concatenate, zip(*loose, strict=True))
        )

    def _plan(
        self,
        weight: Term,
        lo: Array,
        hi: Array,
        masses: Array,
        known: Array,
        allowed: float,
        scale: float,
    ) -> tuple[Array, _Plans, float]:
        """The axes on which to cut; the boxes to integrate; and how much higher the scale seems."""
        count, chart = lo.shape[1], self.chart
        self._spend(len(lo) * (self.density.cost + weight.cost) * (3**count + 40 * count), lo, hi)
        sizes = boxes.guessed_masses(self.density, weight, chart, lo, hi)
        # In a wide box, a sample may have met a narrow ridge.
        gain = max(0, (sizes - np.log((hi - lo).clip(8) / 8).sum(1)).max() - 2 - scale)
        allowed, bounds = (
            allowed + gain,
            self._weighted(weight, boxes.on_boxes(self.chart, lo, hi), masses),
        )
        sizes = np.where(known > -np.inf, known, np.minimum(bounds, sizes + 0.5))
        sizes = sizes.clip(None, np.maximum(scale + gain + 2, known))
        sizes += np.log1p((scale + gain - sizes).clip(0, 30))  # a variance will ask more of a tail
        is_blind = (masses == np.inf) & (known == -np.inf)
        sizes[is_blind] = sizes[is_blind].clip(allowed + 4)
        log_gaps = _log_gaps(allowed - sizes)
        at = boxes.on_ellipses(chart, lo, hi)
        heights = at(self.density).height + np.zeros(at.shape)
        log_sizes = np.log(at(weight).modulus) + np.zeros(at.shape)
        counts = interpolation_counts(heights, log_gaps)
        # Where large terms cancel, cuts do little to lower the heights.
        nats = 12 - log_gaps[:, None] + (np.log(heights[:, 0].T) - 6).clip(0, 20)
        excess = np.where(log_sizes[:, 0].T < _LARGEST_WEIGHT, counts, np.inf) * 0.75 / nats
        axes = (excess > 1) & (excess >= 0.7 * excess.max(1, keepdims=True))
        # Where the mass seems small, a better bound may be had for less than an interpolant.
        cuts = ((bounds - sizes) / (allowed - sizes).clip(1e-9)) ** (count / 2)
        is_faint = (sizes < allowed) & (counts.prod(1) > 40 * count * cuts) & ~axes.any(1)
        steepness = heights[:, 0].T
        axes |= is_faint[:, None] & (steepness >= 0.5 * steepness.max(1, keepdims=True))
        return axes, _Plans(lo, hi, heights.T, log_sizes.T, sizes, counts)[~axes.any(1)], gain

    def _integrate(self, plans: _Plans, allowed: Array, panels: list[Panel]) -> Array:
        """Add panels. The boxes on which exp(P) is too steep get axes to cut."""
        at = boxes.on_boxes(self.chart, plans.lo, plans.hi)
        if not all((at(fence).lo > 0).all() for fence in self.fences):
            raise Undecided("the mass reaches a limit that was left out")
        gaps, axes = _log_gaps(allowed - plans.sizes), np.zeros(plans.lo.shape, bool)
        counts = interpolation_counts(plans.heights.T, gaps)
        # A box with little mass needs few digits.
        types = np.array([self.type_for(min(1 - gap / LN2, self.bits)) for gap in gaps])
        for dtype in SLOWNESS:
            places = np.flatnonzero([x is dtype for x in types])
            cost, nodes = self.node_cost(dtype), counts[places].prod(1)
            is_small = nodes.sum() < MOST_NODES[dtype] and (nodes < MOST_NODES[dtype] / 4).all()
            self._spend(nodes.sum() * cost if is_small else np.inf, plans.lo, plans.hi)
            for shape, group in _groups(counts[places], 1e5 / (cost + 10 * SLOWNESS[dtype])):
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
        for rule, part in _groups(needed[kept], 1e4 / SLOWNESS[dtype]):
            nodes = len(part) * rule.prod()
            self._spend(3 * nodes * SLOWNESS[dtype], fits.lo, fits.hi)
            is_live = np.ones(len(part), bool)
            panel = Panel(fits[kept[part]], rule.tolist(), self.chart, dtype, is_live)
            used = sum(x.nodes / MOST_NODES[x.dtype] for x in panels if x.kept)
            panel.kept += panel.parts() if used + nodes / MOST_NODES[dtype] < 1 else []
            panels.append(panel)
        return axes

    def _spend(self, work: float, lo: Array, hi: Array) -> None:
        if self.work + work > self._allowance:
            raise TooLarge(f"an integral over {', '.join(self.far.names)} would take too long")
        if self._boxes > min(_MOST_BOXES, max(_FEW_BOXES, _MOST_SEARCH / self.density.cost)):
            raise self._refusal(lo, hi)
        self.work += work

    def _refusal(self, lo: Array, hi: Array) -> Exception:
        """It names the tail in which most of these boxes lie, or else their roughest axis."""
        names, matrix = self.far.names, self.chart.matrix
        spreads = np.maximum(np.linalg.norm(matrix, axis=1), self.far.is_mapped / 2)
        places = (lo + hi) / 2 @ matrix.T / spreads
        j = int(np.median(abs(places), 0).argmax())
        if np.median(abs(places[:, j])) > 8:
            end = "upper" if np.median(places[:, j]) > 0 else "lower"
            trouble = f"towards the {end} end of {names[j]}"
        else:
            trouble = f"along {names[self._roughest_axis(lo[:64], hi[:64])]}"
        return Undecided(
            f"an integral over {', '.join(names)} has too many kinks, ridges or singularities "
            f"{trouble} for its error to be bounded"
        )

    def _roughest_axis(self, lo: Array, hi: Array) -> int:
        """Judged on lines through the boxes' centres, since a kink spoils a whole box's bounds."""
        roughness = []
        for j, is_own in enumerate(np.eye(lo.shape[1])):
            at = boxes.on_ellipses(
                self.chart, *(np.where(is_own, x, lo / 2 + hi / 2) for x in (lo, hi))
            )
            roughness.append(
                np.broadcast_to(at(self.density).height, at.shape)[j].clip(0, 1).mean()
            )
        return int(np.argmax(roughness))
