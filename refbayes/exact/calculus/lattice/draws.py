"""Draws from the interpolants of a mesh, by rejection under steps. They prove nothing.

The formula is not evaluated, so their cost owes nothing to its number of rows.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb
from numpy.polynomial.chebyshev import chebvander

from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.boxes import log_volumes
from refbayes.exact.calculus.lattice.fitting import at_points
from refbayes.exact.calculus.lattice.mesh import Mesh
from refbayes.exact.calculus.lattice.panels import Panel, coefficients_of
from refbayes.exact.calculus.lattice.term import Term

_BATCH, _MOST_ENTRIES = 2**17, 2**20


class _Steps:
    """On an even grid in each box of a panel, a height above the interpolant in each cell."""

    def __init__(self, panel: Panel) -> None:
        self.fits = fits = panel.interpolants[panel.is_live]
        self.series = values = coefficients_of(fits.values.doubles()).middle
        for axis, count in enumerate(panel.counts, 1):
            basis = chebvander(np.linspace(-1, 1, count + 2), values.shape[axis] - 1)
            values = np.moveaxis(np.moveaxis(values, axis, -1) @ basis.T, -1, axis)
        # A cell has its highest corner, with room for the bends between corners.
        axes = range(1, values.ndim)
        bends = (-np.diff(values, 2, axis).reshape(len(values), -1).min(1) for axis in axes)
        room = sum(bend.clip(0) for bend in bends) / 6 + 0.01
        for axis in axes:
            values = functools.reduce(np.maximum, (np.delete(values, end, axis) for end in (0, -1)))
        self.tops = (values.T + room).T
        volumes = log_volumes(panel.chart, fits.lo, fits.hi).hi - np.log(values[0].size)
        self.log_masses = (self.tops.T + fits.shifts + volumes).T.ravel()

    def tried(self, rng: Any, cells: Array) -> Array:
        """Of one point in each of some cells, those that are accepted."""
        box, *places = np.array(np.unravel_index(cells, self.tops.shape))
        shares = (np.array(places) + rng.random((len(places), len(box)))).T / self.tops.shape[1:]
        heights = self._heights(box, 2 * shares - 1) - self.tops[box, *places]
        points = self.fits.lo[box] + shares * (self.fits.hi - self.fits.lo)[box]
        return points[np.log(rng.random(len(box))) < heights]

    def _heights(self, box: Array, points: Array) -> Array:
        """For points in [-1, 1], in the order of their boxes."""
        counts, heights = self.series.shape[1:], np.zeros(len(box))
        bases = [chebvander(x, count - 1) for x, count in zip(points.T, counts, strict=True)]
        step = max(1, _MOST_ENTRIES // self.series[0, 0].size)
        starts = np.union1d(np.flatnonzero(np.diff(box)) + 1, np.arange(0, len(box), step))
        for start, stop in zip(starts, [*starts[1:], len(box)], strict=True):
            sums = bases[0][start:stop] @ self.series[box[start]].reshape(counts[0], -1)
            for basis in bases[1:]:
                lines = sums.reshape(stop - start, basis.shape[1], -1)
                sums = np.einsum("pk,pkr->pr", basis[start:stop], lines)
            heights[start:stop] = sums[:, 0]
        return heights


class Sampler:
    def __init__(self, mesh: Mesh, variables: Sequence[Term], mass: arb) -> None:
        self.chart, self.variables, self.mass = mesh.chart, variables, mass
        self.steps = list(map(_Steps, mesh.tiling.panels))
        logs = np.concatenate([steps.log_masses for steps in self.steps])
        self.starts = np.cumsum([0, *(steps.tops.size for steps in self.steps)])
        self.running = np.exp(logs - logs.max()).cumsum()

    def draw(self, rng: Any, count: int) -> Array:
        """A row for each variable."""
        found = [np.zeros((0, len(self.variables)))]
        while (lack := count - sum(map(len, found))) > 0:
            chosen = np.sort(rng.random(min(2 * lack + 16, _BATCH))) * self.running[-1]
            cells = np.searchsorted(self.running, chosen)
            parts = np.split(cells, np.searchsorted(cells, self.starts[1:-1]))
            rows = zip(self.steps, parts, self.starts, strict=False)
            found += [steps.tried(rng, own - start) for steps, own, start in rows if len(own)]
        points = np.vstack(found)
        at = at_points(self.chart, points[rng.permutation(len(points))[:count]])
        return np.array([at(x).middle for x in self.variables])
