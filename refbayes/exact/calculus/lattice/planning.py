"""Chooses the boxes to cut, and the numbers of nodes in the others. No bound depends on it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from refbayes.exact.calculus.lattice import boxes
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT, SECOND
from refbayes.exact.calculus.lattice.evaluation import Chart
from refbayes.exact.calculus.lattice.far_field import FarField
from refbayes.exact.calculus.lattice.panels import interpolation_counts
from refbayes.exact.calculus.lattice.term import Term

_LARGEST_GROUP = 2**21
# A search that still spreads gives up after so much work or so many boxes, unless those are few.
_PATIENCE, _FEW_BOXES, _MOST_BOXES = 5 * SECOND, 1_500, 80_000
_FAR_BELOW = 1000  # in the logarithm of a mass: so far, a rough guess serves
_LONG = 2  # a side, along which an exponential changes severalfold
_THIN = 2  # a height on the least ellipse, below which the density varies little along a line
_LARGEST_WEIGHT = 340  # a logarithm: past it, the weight's square overflows


def groups(counts: Array, overhead: float) -> Iterator[tuple[Array, Array]]:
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
class Plans:
    """Boxes to be integrated, with bounds on their ellipses and guesses of their log masses."""

    lo: Array
    hi: Array
    heights: Array
    log_weights: Array
    sizes: Array
    counts: Array

    def __getitem__(self, index: Array) -> Plans:
        return Plans(*(x[index] for x in vars(self).values()))

    @staticmethod
    def joined(parts: list[Plans]) -> Plans:
        return Plans(*map(np.concatenate, zip(*(vars(x).values() for x in parts), strict=True)))


@dataclass
class Search:
    """The boxes that have been tried for one weight, and the work of choosing them."""

    is_patient: bool  # an integral whose first few bits were had is worth a longer search
    totals: Array = 0
    latest: Array = 0

    def add(self, count: int, work: float) -> None:
        self.latest = np.array([count, work])
        self.totals = self.totals + self.latest

    def is_hopeless(self, growth: float) -> bool:
        """From how many boxes are left for each one of the latest round."""
        expected = self.totals + self.latest * growth
        limits = np.array([_MOST_BOXES, _PATIENCE]) * (3 if self.is_patient else 1)
        return bool(growth > 1.5 and self.totals[0] > _FEW_BOXES and (expected > limits).any())


def gaps_for(room: Array) -> Array:
    """How far an interpolant may err, where the error may be exp(room) times the mass."""
    return np.minimum(room, np.log(room.clip(1, 1e3) / 2))


def _on_lines(density: Term, chart: Chart, lo: Array, hi: Array) -> Array:
    """By box and axis, the height on the least ellipse, with the other variables at the centre."""
    at = boxes.on_ellipses(chart, lo, hi, boxes.ELLIPSES[:1], is_line=True, is_grouped=True)
    return np.broadcast_to(at(density).height, at.shape)[:, 0].T


def planned(
    density: Term,
    weight: Term,
    chart: Chart,
    lo: Array,
    hi: Array,
    bounds: Array,
    known: Array,
    allowed: float,
    scale: float,
) -> tuple[Array, Plans, float]:
    """The axes on which to cut; the boxes to integrate; and how much higher the scale seems.

    `bounds` and `known` are for the boxes' weighted masses, as proved and as integrated before.
    """
    count, sizes = lo.shape[1], np.full(len(lo), np.inf)
    for is_grouped in [True] * density.may_be_grouped + [False]:
        if (own := sizes > allowed - _FAR_BELOW).any():
            sizes[own] = boxes.guessed_masses(density, weight, chart, lo[own], hi[own], is_grouped)
    # In a wide box, a sample may have met a narrow ridge.
    gain = max(0, (sizes - np.log((hi - lo).clip(8) / 8).sum(1)).max() - 2 - scale)
    allowed += gain
    sizes = np.where(known > -np.inf, known, np.minimum(bounds, sizes + 0.5))
    sizes = sizes.clip(None, np.maximum(scale + gain + 2, known))
    sizes += np.log1p((scale + gain - sizes).clip(0, 30))  # a variance will ask more of a tail
    is_blind = (bounds == np.inf) & (known == -np.inf)
    sizes[is_blind] = sizes[is_blind].clip(allowed + 4)
    log_gaps = gaps_for(allowed - sizes)
    at = boxes.on_ellipses(chart, lo, hi)
    heights = boxes.heights(density, chart, lo, hi)
    log_sizes = np.log(at(weight).modulus) + np.zeros(at.shape)
    counts = interpolation_counts(heights, log_gaps)
    # Where large terms cancel, cuts do little to lower the heights.
    nats = 12 - log_gaps[:, None] + (np.log(heights[:, 0].T) - 6).clip(0, 20)
    excess = np.where(log_sizes[:, 0].T < _LARGEST_WEIGHT, counts, np.inf) * 0.75 / nats
    axes = (excess > 1) & (excess >= 0.7 * excess.max(1, keepdims=True))
    # A rough place spoils a whole box's bounds, even along an axis on which it is already thin.
    if (is_unclear := (counts == np.inf).sum(1) > 1).any():
        lines = _on_lines(density, chart, lo[is_unclear], hi[is_unclear])
        is_wide = axes[is_unclear] & (lines > _THIN)
        axes[is_unclear] &= is_wide | ~is_wide.any(1, keepdims=True)
    # Where the mass seems small, a better bound may be had for less than an interpolant.
    cuts = ((bounds - sizes) / (allowed - sizes).clip(1e-9)) ** (count / 2)
    is_faint = (sizes < allowed) & (counts.prod(1) > 40 * count * cuts) & ~axes.any(1)
    steepness = heights[:, 0].T
    axes |= is_faint[:, None] & (steepness >= 0.5 * steepness.max(1, keepdims=True))
    # Far down, a box needs a better bound rather than smoothness, so a long, steep axis is cut too.
    is_long = ((hi - lo) * np.diag(chart.matrix) > _LONG) & (steepness < np.inf)
    depth = (allowed - sizes)[:, None]
    axes |= (depth > _FAR_BELOW) & is_long & (steepness > depth / 5)
    return axes, Plans(lo, hi, heights.T, log_sizes.T, sizes, counts)[~axes.any(1)], gain


@ACCOUNT.waived()
def trouble_with(far: FarField, chart: Chart, lo: Array, hi: Array) -> str:
    """The tail in which most of these boxes lie, or else their roughest axis."""
    spreads = np.maximum(np.linalg.norm(chart.matrix, axis=1), far.is_mapped / 2)
    places = (lo + hi) / 2 @ chart.matrix.T / spreads
    j = int(np.median(abs(places), 0).argmax())
    if np.median(abs(places[:, j])) > 8:
        end = "upper" if np.median(places[:, j]) > 0 else "lower"
        return f"towards the {end} end of {far.names[j]}"
    roughness = _on_lines(far.density, chart, lo[:64], hi[:64]).clip(0, 1e3).mean(0)
    return f"along {far.names[int(roughness.argmax())]}"
