"""The mass on each side of a point, along one axis of a mesh."""

from __future__ import annotations

import bisect
import functools
import itertools
from typing import Any

import numpy as np
from flint import arb, arb_poly, ctx, fmpz_poly

from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.arithmetics.precise import Balls
from refbayes.exact.calculus.lattice.boxes import log_sum, on_ellipses, upper
from refbayes.exact.calculus.lattice.evaluation import Evaluation
from refbayes.exact.calculus.lattice.mesh import Mesh
from refbayes.exact.calculus.lattice.panels import (
    LOG_RHO,
    Interpolants,
    Panel,
    by_box_and_node,
    grid,
    matrix_to,
)
from refbayes.exact.calculus.lattice.term import Term
from refbayes.exact.core import balls


class Profile:
    """The integral of a weight up to each value z of one axis, as a polynomial between `edges`."""

    def __init__(self, mesh: Mesh, axis: int, weight: Term, bits: int) -> None:
        self.bits = bits
        self.centre, self.unit = mesh.chart.centre[axis], mesh.chart.matrix[axis, axis]
        _, log_error = mesh.estimate(weight, bits)
        errors, allowed = [log_error], log_error - np.log(mesh.tiling.is_live.sum())
        series: dict[tuple[float, float], list[Array]] = {}
        doubt = arb(0)
        for panel in mesh.tiling.panels:
            fits = panel.interpolants[panel.is_live]
            sizes = Interval(on_ellipses(mesh.chart, fits.lo, fits.hi)(weight).modulus).log()
            # Interpolation errs by at most 4 M / (ρ**n (1 - 1/ρ)), and ρ is 3/2 or more.
            bounds = Interval(upper(sizes + fits.log_bounds + 2.485)[axis])
            count = 4 * int(np.ceil(((bounds.hi - allowed) / LOG_RHO.lo).min(0).max().clip(1) / 4))
            errors += list(upper(bounds - LOG_RHO * (1.0 * count)).min(0))
            for box, terms in enumerate(_coefficients(panel, fits, axis, weight, count)):
                # Each coefficient's doubt would be magnified in powers of z, so it is set aside.
                # No integral of T_k is above 2 / (k - 1).
                doubt += 2 * sum(x.rad() / max(k - 1, 1) for k, x in enumerate(terms))
                series.setdefault((fits.lo[box, axis], fits.hi[box, axis]), []).append(terms)
        self.error = balls.error(arb(log_sum(np.array(errors))).exp() + doubt)
        self.edges = sorted({end for ends in series for end in ends})
        # Powers of z lose under two bits for each degree.
        self._precision = ctx.prec + 2 * max(
            (len(x) for y in series.values() for x in y), default=0
        )
        self._pieces, self.whole = [], arb(0)
        with balls.precision(self._precision):
            rises = {
                ends: sum(map(_polynomial, terms), arb_poly()).integral()
                for ends, terms in series.items()
            }
            for start, stop in itertools.pairwise(self.edges):
                parts = (
                    x(_line(start, stop, *at)) for at, x in rises.items() if at[0] <= start < at[1]
                )
                piece = sum(parts, arb_poly())
                self._pieces.append(piece + (self.whole - piece(arb(-1))))
                self.whole = self._pieces[-1](arb(1))

    def below(self, lo: arb, hi: arb) -> arb:
        """For all values of the mapped variable between two, and without `error`."""
        lo, hi = ((lo - self.centre) / self.unit).lower(), ((hi - self.centre) / self.unit).upper()
        found = [arb(0)] * (not self.edges or lo <= self.edges[0])
        found += [self.whole] * (not self.edges or hi >= self.edges[-1])
        first = max(bisect.bisect_right(self.edges, lo) - 1, 0)
        with balls.precision(self._precision):
            for k in range(first, min(bisect.bisect_right(self.edges, hi), len(self._pieces))):
                start, stop = self.edges[k : k + 2]
                near = self._pieces[k](_line(max(lo, start), min(hi, stop), start, stop))
                found.append(near[0] + balls.error(sum(map(abs, near.coeffs()[1:]), arb(0))))
        return functools.reduce(arb.union, found)


def _coefficients(panel: Panel, fits: Interpolants, axis: int, weight: Term, count: int) -> Array:
    """By box, a Chebyshev series for the weighted density, summed over the other axes."""
    values, rules = np.zeros((len(fits.lo), count), object), [("gauss", n) for n in panel.counts]
    rules[axis] = "chebyshev", count
    for boxes, rows, densities in fits.densities(rules, panel.dtype):
        z = grid(fits.lo[boxes], fits.hi[boxes], rules, rows, panel.dtype)
        densities *= Evaluation(panel.chart, z, densities.shape, panel.dtype)(weight)
        lines = densities.map(functools.partial(by_box_and_node, axis + 1))
        values[boxes, slice(None) if axis else rows] += lines.total().balls()
    values *= Balls(fits.log_scales(panel.chart, panel.dtype).balls()).exp().array[:, None]
    return Balls(values).mapped(matrix_to(count, None, object), 1).array


def _polynomial(terms: Array) -> arb_poly:
    return sum(
        (arb_poly(fmpz_poly.chebyshev_t(k)) * x.mid() for k, x in enumerate(terms)), arb_poly()
    )


def _line(start: Any, stop: Any, lo: float, hi: float) -> arb_poly:
    """From [-1, 1] to a part of a range, on the scale that makes that range [-1, 1]."""
    return arb_poly([arb(start) + stop - lo - hi, arb(stop) - start]) * (1 / (arb(hi) - lo))
