"""Boxes that fill a part of space, and the sum and errors that they give for a weight."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from flint import arb

from refbayes.exact.calculus.lattice import boxes
from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.arithmetics.precise import of_floats
from refbayes.exact.calculus.lattice.boxes import log_sum, upper
from refbayes.exact.calculus.lattice.evaluation import Chart, Evaluation
from refbayes.exact.calculus.lattice.panels import Panel
from refbayes.exact.calculus.lattice.term import Term

# By type, how many nodes take about a third of a gibibyte.
MOST_NODES = {float: 2e7, np.longdouble: 1e7, object: 2e6}


def weighted(log_size: Term, at: Evaluation, log_masses: Array) -> Array:
    """Above log ∫ |weight| exp(density), on boxes that are only bounded."""
    if not len(log_masses):
        return log_masses
    return upper(Interval(upper(at.remembering(log_size))) + log_masses)


@dataclass
class Tiling:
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
    def _on_ellipses(self) -> Evaluation:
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
        parts = [(x.interpolants, x.gauss_errors) for x in self.panels]
        columns = [(p.lo.T, p.hi.T, p.log_gaps, errors) for p, errors in parts]
        return [np.concatenate(column, -1) for column in zip(*columns, strict=True)]

    @cached_property
    def _log_scales(self) -> Interval:
        return Interval.joined([x.log_scales.doubles() for x in self.panels])

    @cached_property
    def _scales(self) -> list[tuple[list[int], Array, Any, arb]]:
        """For each type: its panels, which boxes are live, their scales, and a common factor."""
        found = []
        for dtype in dict.fromkeys(x.dtype for x in self.panels):
            places = [k for k, x in enumerate(self.panels) if x.dtype is dtype]
            is_live = np.concatenate([self.panels[k].is_live for k in places])
            parts = [self.panels[k].log_scales for k in places]
            logs = parts[0].joined(parts)[is_live]
            top = float(np.nan_to_num(logs.doubles().hi.max()))
            found.append((places, is_live, (logs + of_floats(-top, dtype)).exp(), arb(top).exp()))
        return found

    def _total(self, sums: Sequence[Any]) -> arb:
        total = arb(0)
        for places, is_live, scales, factor in self._scales:
            own = sums[places[0]].joined([sums[k] for k in places])[is_live]
            total += np.asarray((own * scales).total().balls())[()] * factor
        return total

    def sums(self, weight: Term, known: dict[int, Any]) -> tuple[arb, Array, Array, Array]:
        """The rule's sum; and by box, logs of ∫ |weight| exp(P), its bound, and the error's.

        `known` holds what the panels gave for this weight in earlier tilings.
        """
        if not self.panels:
            return arb(0), np.zeros(0), np.zeros(0), np.zeros(0)
        room = 1 / sum(x.nodes / MOST_NODES[x.dtype] for x in self.panels)
        for panel in self.panels:
            if (key := id(panel.interpolants)) not in known:
                known[key] = *panel.sums(weight, room), panel
        sums, moments, _ = zip(*(known[id(x.interpolants)] for x in self.panels), strict=True)
        logs = Interval(np.concatenate(moments, 1) * 1.001 + 1e-290).log()
        mass, size, square = upper(logs + self._log_scales)
        log_gaps, gauss = self.integrated[2:]
        log_sizes = Interval(self._on_ellipses.remembering(weight, room).modulus).log()
        of_one, of_weight, of_square = (
            log_sum(upper(log_sizes * power + gauss if power else Interval(gauss)).min(1))
            for power in (0, 1, 2)
        )
        # Where the density is exp(P + gap), Cauchy and Schwarz bound ∫ |weight| exp(P).
        most = Interval(log_sum(np.array([mass, of_one]))) + log_sum(np.array([square, of_square]))
        excess = Interval(log_gaps).exp() + log_gaps  # exp(x) - 1 <= x exp(x)
        errors = log_sum(np.array([of_weight, upper(most * 0.5 + excess)]))
        is_sound = self.is_live & (log_gaps < 0) & (of_weight < size) & (size < np.inf)
        errors = np.where(self.is_live, np.where(mass < np.inf, errors, np.inf), -np.inf)
        size, bound = (np.where(is_sound, x, -np.inf) for x in (size, upper(most * 0.5)))
        return self._total(sums), size, bound, errors

    def roundings(self, known: dict[int, Any]) -> Array:
        """By live box in doubles, about the logarithm of what its sum loses to rounding."""
        sums = [(x.dtype is float, known[id(x.interpolants)][0].doubles()) for x in self.panels]
        widths = np.concatenate([(x.hi - x.lo) * is_short for is_short, x in sums])
        return np.where(self.is_live & (widths > 0), np.log(widths) + self._log_scales.hi, -np.inf)

    def rings(self, widths: Array) -> tuple[Array, Array, Array]:
        """Radii that hold a box of the terms' own variables, and the boxes that are lacking."""
        matrix, wanted = abs(self.chart.matrix), np.zeros(len(widths))
        for _ in widths:  # the matrix is triangular in some order
            wanted = (
                1.001 * (widths + (matrix - np.diag(np.diag(matrix))) @ wanted) / np.diag(matrix)
            )
        radii, rings = self.radii, [(self.lo[:0], self.hi[:0])]
        while (radii < wanted).any():
            grown = np.minimum(
                radii * (4 if rings[1:] or radii.max() > 16 else 2), np.ceil(1.25 * wanted)
            )
            inner, radii = radii, np.where(radii < wanted, grown, radii)
            rings.append(boxes.ring(inner, radii))
        lo, hi = map(np.concatenate, zip(*rings, strict=True))
        return radii, lo, hi
