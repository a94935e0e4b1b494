"""On a box, a log density is replaced by its Chebyshev interpolant P, and exp(P) is integrated by
Gauss's rule. The formula is evaluated at the interpolation's nodes alone. Its bounds on ellipses
may be crude, since only their logarithms count, and those on exp(P) come from P's coefficients.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from flint import arb, arb_mat, ctx

from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval
from refbayes.exact.calculus.lattice.arithmetics.kernels import BLOCK, Array
from refbayes.exact.calculus.lattice.arithmetics.precise import of_balls, of_floats
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT
from refbayes.exact.calculus.lattice.boxes import ELLIPSES, log_sum, log_volumes, upper
from refbayes.exact.calculus.lattice.evaluation import Chart, Evaluation, at_nodes
from refbayes.exact.calculus.lattice.term import Term

_RHO = Interval(ELLIPSES[:, None])
with np.errstate(all="ignore"):
    LOG_RHO = _RHO.log()
    # The constants of the bounds on interpolation and on Gauss's rule, per unit of length.
    _ALIASING = (((1 - _RHO.power(-1)) * (1 - _RHO.power(-2))).power(-1) * 5.093).log()
    _GAUSS = (_RHO * 32 / ((_RHO - 1) * 15)).log()

# A rule is "chebyshev" or "gauss", and a number of nodes.
Rule = tuple[str, int]


@lru_cache(maxsize=256)
def _rule(kind: str, count: int, bits: int) -> tuple[list[arb], list[arb]]:
    """Nodes on [-1, 1], with Gauss's weights or the angles of Chebyshev's points."""
    if kind == "gauss":
        nodes, weights = zip(
            *(arb.legendre_p_root(count, k, weight=True) for k in range(count)), strict=True
        )
        return list(nodes), list(weights)
    angles = [arb.pi() * (2 * k + 1) / (2 * count) for k in range(count)]
    return [angle.cos() for angle in angles], angles


@lru_cache(maxsize=256)
def _cosines(rule: Rule, count: int, bits: int) -> arb_mat:
    """The first Chebyshev polynomials at a rule's nodes."""
    angles = [node.acos() for node in _rule(*rule, bits)[0]]
    return arb_mat([[(angle * k).cos() for k in range(count)] for angle in angles])


@lru_cache(maxsize=1024)
@ACCOUNT.waived()
def _matrix(count: int, rule: Rule | None, dtype: Any, bits: int) -> Any:
    """From values at Chebyshev's points to values at a rule's nodes, or else to coefficients."""
    rows = _cosines(("chebyshev", count), count, bits).transpose().tolist()
    matrix = arb_mat([[x * min(k + 1, 2) / count for x in row] for k, row in enumerate(rows)])
    matrix = _cosines(rule, count, bits) * matrix if rule else matrix
    return of_balls(matrix.entries(), dtype).map(lambda x: x.reshape(-1, count))


@lru_cache(maxsize=1024)
@ACCOUNT.waived()
def _column(rule: Rule, which: int, dtype: Any, bits: int) -> Any:
    return of_balls(_rule(*rule, bits)[which], dtype)


def gauss_rule(count: int, dtype: Any) -> list[Any]:
    """Its nodes and its weights."""
    return [_column(("gauss", count), which, dtype, ctx.prec) for which in (0, 1)]


def matrix_to(count: int, rule: Rule | None, dtype: Any) -> Any:
    return _matrix(count, rule, dtype, ctx.prec)


def _along(x: Any, axis: int, count: int) -> Any:
    """For arrays by box and then by each axis's nodes, given one by box and by one axis's."""
    return x.map(lambda y: y.reshape(-1, *(y.shape[-1] if j == axis else 1 for j in range(count))))


def _slices(boxes: int, counts: Sequence[int]) -> Iterator[tuple[slice, slice]]:
    """Parts of a modest size: some boxes, and some nodes of the first axis."""
    together, rows = (
        max(1, 4 * BLOCK // math.prod(counts)),
        max(1, 4 * BLOCK // math.prod(counts[1:])),
    )
    for box in range(0, boxes, together):
        for row in range(0, counts[0], rows):
            yield slice(box, box + together), slice(row, row + rows)


def grid(lo: Array, hi: Array, rules: Sequence[Rule], rows: slice, dtype: Any) -> list[Any]:
    z = []
    for j, rule in enumerate(rules):
        nodes = _column(rule, 0, dtype, ctx.prec)[slice(None) if j else rows]
        start, stop = (of_floats(end[:, j, None] / 2, dtype) for end in (lo, hi))
        z.append(_along(start + stop + (stop + -start) * nodes, j, len(rules)))
    return z


def by_box_and_node(axis: int, x: Array) -> Array:
    """With all other axes as the first, so that they can be summed."""
    return np.moveaxis(x, (0, axis), (-2, -1)).reshape(-1, len(x), x.shape[axis])


def _over_nodes(x: Any) -> Any:
    return x.map(lambda y: y.reshape(len(y), -1).T).total()


def interpolation_errors(heights: Array, counts: Array) -> Array:
    """Above log |term - P| on each box, from bounds on the term's imaginary part on ellipses."""
    each = Interval(heights).log() + _ALIASING - LOG_RHO * counts.T[:, None]
    lebesgue = (Interval(1.0 * counts.T).log() * 0.6367 + 1).log()
    earlier = [lebesgue[:j].total().hi if j else 0 * counts[:, 0] for j in range(len(heights))]
    return log_sum(upper(Interval(upper(each).min(1)) + np.array(earlier, float)))


def interpolation_counts(heights: Array, log_errors: Array) -> Array:
    """About the fewest nodes on each axis that keep within some errors."""
    spare = np.log(len(heights)) + 1.15 * np.arange(len(heights))[:, None, None]
    counts = (np.log(heights) + _ALIASING.hi + spare - log_errors) / LOG_RHO.lo
    return np.ceil(counts.min(1).T).clip(2)


@dataclass
class Interpolants:
    """P on some boxes, as its values less `shifts` at the nodes."""

    lo: Array
    hi: Array
    values: Any
    shifts: Array
    log_gaps: Array  # above log |density - P|
    log_bounds: Array  # by axis and ellipse, above the log of the volume times |exp(P)|

    @classmethod
    def of(
        cls,
        density: Term,
        chart: Chart,
        lo: Array,
        hi: Array,
        heights: Array,
        counts: Array,
        dtype: Any,
        rounding: float,
    ) -> Interpolants:
        """`rounding` is about how much of that the values can bear."""
        rules, parts = [("chebyshev", int(count)) for count in counts], []
        gaps = interpolation_errors(heights, np.tile(counts, (len(lo), 1)))
        for boxes, rows in _slices(len(lo), counts):
            z = grid(lo[boxes], hi[boxes], rules, rows, dtype)
            shape = np.broadcast_shapes(*(x.shape for x in z))
            found = at_nodes(density, chart, z, shape, dtype, rounding)
            parts.append(found.map(lambda x, shape=shape: np.broadcast_to(x, shape).reshape(-1)))
        values = parts[0].joined(parts).map(lambda x: x.reshape(len(lo), *counts))
        rough = values.doubles()
        shifts = np.nan_to_num(rough.middle.reshape(len(lo), -1).max(1))
        offsets = -shifts.reshape(-1, *[1] * len(counts))
        bounds = _exponent_bounds(rough + offsets) + shifts + log_volumes(chart, lo, hi)
        return cls(lo, hi, values + of_floats(offsets, dtype), shifts, gaps, upper(bounds))

    def __getitem__(self, boxes: Array) -> Interpolants:
        parts = (x[boxes] for x in (self.lo, self.hi, self.values, self.shifts, self.log_gaps))
        return Interpolants(*parts, self.log_bounds[..., boxes])  # type: ignore[call-arg]

    def gauss_counts(self, log_sizes: Array, log_errors: Array) -> Array:
        """About the fewest nodes on each axis, for a weight with these bounds on the ellipses."""
        excess = self.log_bounds + log_sizes + _GAUSS.hi + np.log(self.lo.shape[1]) - log_errors
        # The weight's square is needed too, but only as far as it multiplies the gap.
        gain = log_sizes + 2 * self.log_gaps + self.log_bounds.min((0, 1)) - log_errors - 4
        return np.ceil(((excess + gain.clip(0)) / (2 * LOG_RHO.lo)).min(1).T).clip(2)

    def gauss_errors(self, counts: Sequence[int]) -> Array:
        """By axis and ellipse, above the log of the rule's error for a weight of size one."""
        powers = LOG_RHO * (2.0 * np.array(counts)[:, None, None])
        return upper(Interval(self.log_bounds) + _GAUSS - powers)

    def densities(self, rules: Sequence[Rule], dtype: Any) -> Iterator[tuple[slice, slice, Any]]:
        """exp(P - shift) at a grid's nodes, times Gauss's weights on its axes, a part at a time."""
        for boxes, rows in _slices(len(self.lo), [count for _, count in rules]):
            values, weights = self.values[boxes], of_floats(1.0, dtype)
            for j, rule in enumerate(rules):
                part = slice(None) if j else rows
                matrix = matrix_to(self.values.shape[j + 1], rule, dtype)
                values = values.mapped(matrix[part], j + 1)
                if rule[0] == "gauss":
                    weights *= _along(_column(rule, 1, dtype, ctx.prec)[part], j, len(rules))
            yield boxes, rows, values.exp() * weights

    def log_scales(self, chart: Chart, dtype: Any) -> Any:
        """The logarithm of what a sum of those densities lacks."""
        lo, hi = (of_floats(end.T / 2, dtype) for end in (self.lo, self.hi))
        lengths = (hi + -lo) * of_floats(np.diag(chart.matrix)[:, None], dtype)
        return lengths.log().total() + of_floats(self.shifts, dtype)


def coefficients_of(values: Interval) -> Interval:
    for axis, count in enumerate(values.shape[1:], 1):
        values = values.mapped(matrix_to(count, None, float), axis)
    return values


def _exponent_bounds(values: Interval) -> Interval:
    """By axis, ellipse and box, above the real part of the interpolant of some values."""
    boxes, *counts = values.shape
    coefficients = coefficients_of(values)
    sizes = Interval(coefficients.size)
    # Its top is within half a step of a node, in the angles of which it is a sum of cosines.
    steps = sum(np.ix_(*(np.arange(count) * (1.571 / count) for count in counts)))
    margin = _over_nodes(sizes * (0.5 * steps * steps))
    mean = coefficients.map(lambda x: x.reshape(boxes, -1)[:, 0])
    by_nodes = margin + values.hi.reshape(boxes, -1).max(1)
    top = np.minimum(upper(by_nodes), upper(_over_nodes(sizes) - Interval(mean.size) + mean))
    rises = []
    for axis, count in enumerate(counts, 1):
        by_degree = sizes.map(partial(by_box_and_node, axis))
        powers = (LOG_RHO * (1.0 * np.arange(count))).exp()
        gains = ((powers + powers.power(-1)) * 0.5 - 1).map(lambda x: x.T[:, :, None])
        rises.append(upper((gains * by_degree.total().map(np.transpose)[:, None]).total()))
    return Interval(np.array(rises)) + top


@dataclass
class _Part:
    """Some of a panel's boxes, or some nodes of one."""

    boxes: slice
    at: Evaluation
    densities: Any
    _sums: dict[tuple[int, ...], tuple[Any, Array]] = field(default_factory=dict)

    def summed(self, shape: tuple[int, ...]) -> tuple[Any, Array]:
        """The densities and bounds on them, over the axes on which an array's entries are alike."""
        whole = self.densities.shape
        kept = whole[0], *np.broadcast_shapes(shape, (1,) * len(whole))[1:]
        if kept not in self._sums:
            axes = [j for j, count in enumerate(kept) if count < whole[j]]
            lines = self.densities.map(lambda x: np.moveaxis(x, axes, range(len(axes))))
            sums = lines.map(lambda x: x.reshape(-1, *kept)).total() if axes else lines
            self._sums[kept] = sums, sums.doubles().hi
        return self._sums[kept]


@dataclass
class Panel:
    """Interpolants with a rule. All weights share the densities at its nodes, if those are kept."""

    interpolants: Interpolants
    counts: Sequence[int]
    chart: Chart
    dtype: Any
    is_live: Array
    kept: list[_Part] = field(default_factory=list)

    @cached_property
    def log_scales(self) -> Any:
        return self.interpolants.log_scales(self.chart, self.dtype)

    @cached_property
    def gauss_errors(self) -> Array:
        return self.interpolants.gauss_errors(self.counts)

    def parts(self) -> Iterator[_Part]:
        fits, rules = self.interpolants, [("gauss", count) for count in self.counts]
        for boxes, rows, densities in fits.densities(rules, self.dtype):
            z = grid(fits.lo[boxes], fits.hi[boxes], rules, rows, self.dtype)
            yield _Part(boxes, Evaluation(self.chart, z, densities.shape, self.dtype), densities)

    @property
    def nodes(self) -> int:
        return len(self.is_live) * math.prod(self.counts)

    def without(self, is_dead: Array) -> Panel:
        """Dead boxes stay while they are few, so that the values at the others' nodes do."""
        is_live = self.is_live & ~is_dead
        if not 0 < is_live.mean() < 0.8:
            return replace(self, is_live=is_live) if is_dead.any() else self
        fits = self.interpolants[is_live]
        panel = replace(self, interpolants=fits, is_live=is_live[is_live], kept=[])
        panel.kept += panel.parts() if self.kept else []
        return panel

    def sums(self, weight: Term, room: float) -> tuple[Any, Array]:
        """By box and before its scale, the rule's sum for a weight; and about those for 1, |weight|
        and its square, to within their own rounding.
        """
        sums, moments = [], np.zeros((3, len(self.is_live)))
        for part in self.kept or self.parts():
            values = part.at.remembering(weight, room)
            densities, heights = part.summed(values.shape)
            sums.append(_over_nodes(values * densities))
            sizes = values.doubles().size
            for power, row in enumerate(moments):
                row[part.boxes] += (heights * sizes**power).reshape(len(heights), -1).sum(1)
        by_part = sums[0].joined(sums).map(lambda x: x.reshape(len(self.is_live), -1).T)
        return by_part.total() if by_part.shape[0] > 1 else by_part[0], moments
