"""Many boxes at once, as arrays of their corners, and bounds on a term over each.

Bounds on errors and masses are held as logarithms, so that none overflows.
"""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from refbayes.exact.calculus.lattice.arithmetics.intervals import NOTHING, Interval, Symmetric
from refbayes.exact.calculus.lattice.arithmetics.jets import Jet
from refbayes.exact.calculus.lattice.arithmetics.kernels import BLOCK, Array
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip
from refbayes.exact.calculus.lattice.evaluation import Chart, Evaluation, at_nodes
from refbayes.exact.calculus.lattice.fitting import with_gradients
from refbayes.exact.calculus.lattice.term import Term
from refbayes.exact.calculus.lattice.terms import Terms

# The Bernstein ellipses that are tried, by the sum of their half-axes.
ELLIPSES = np.array([1.625, 2, 2.375, 3, 4, 5.5, 8, 16, 64])
_MOST_SUMMANDS, _MANY_BOXES = 32, 100


def upper(x: Interval) -> Array:
    return np.where(np.isnan(x.size), np.inf, x.hi)


def log_sum(logs: Array) -> Any:
    """Above log Σ exp(logs), along the first axis."""
    if not len(logs):
        return -np.inf
    top = logs.max(0).clip(-1e300, 1e300)
    return upper((Interval(logs) - top).exp().total().log() + top)[()]


def worst(errors: Array, goal: float, costs: Array = 1) -> tuple[Array, float]:
    """The cheapest to mend so that the rest are well below a goal, and what each may then have."""
    order = np.argsort(errors - np.log(costs))
    is_bad = np.empty(len(errors), bool)
    is_bad[order] = np.logaddexp.accumulate(errors[order]) > goal - 1
    return is_bad, goal - 1 - np.log(1 + is_bad.sum())


def halves(lo: Array, hi: Array, axes: Array, cuts: Array = None) -> tuple[Array, Array, Array]:
    """The parts of boxes that are cut on some of their axes, and the box that each came from."""
    cuts, parents = (lo + hi) / 2 if cuts is None else cuts, np.arange(len(lo))
    for j in range(lo.shape[1]):
        chosen = np.flatnonzero(axes[parents, j])
        lo, hi, parents = (np.concatenate([x, x[chosen]]) for x in (lo, hi, parents))
        hi[chosen, j] = lo[len(lo) - len(chosen) :, j] = cuts[parents[chosen], j]
    return lo, hi, parents


def cut(lo: Array, hi: Array, axes: Array) -> tuple[Array, Array]:
    """In half; but first, where a side spans many scales, on a logarithmic one."""
    start, stop = np.arcsinh(lo / 8), np.arcsinh(hi / 8)
    is_long = axes & (stop - start > 3)
    cuts = np.where(is_long, np.rint(8 * np.sinh((start + stop) / 2)), (lo + hi) / 2)
    return halves(lo, hi, np.where(is_long.any(1, keepdims=True), is_long, axes), cuts)[:2]


def ring(inner: Array, outer: Array) -> tuple[Array, Array]:
    """Boxes that fill the space between two that are centred on zero, given by half-widths."""
    cuts, axes = np.stack([-outer, -inner, inner, outer]), np.arange(len(inner))
    places = np.array([p for p in itertools.product(range(3), repeat=len(inner)) if set(p) != {1}])
    lo, hi = cuts[places, axes], cuts[places + 1, axes]
    return lo[(lo < hi).all(1)], hi[(lo < hi).all(1)]


def log_volumes(chart: Chart, lo: Array, hi: Array) -> Interval:
    return ((Interval(hi.T) - lo.T) * np.diag(chart.matrix)[:, None]).log().total()


def on_boxes(chart: Chart, lo: Array, hi: Array, is_grouped: bool = False) -> Evaluation:
    return Evaluation(chart, list(map(Interval, lo.T, hi.T)), (len(lo),), float, is_grouped)


def on_ellipses(
    chart: Chart,
    lo: Array,
    hi: Array,
    ellipses: Array = ELLIPSES,
    is_line: bool = False,
    is_grouped: bool = False,
) -> Evaluation:
    """By axis, ellipse and box: one variable is in the ellipse, and the others are real.

    With `is_line` the others are at the box's centre, which gives a guide and no bound.
    """
    count, rho, z = lo.shape[1], Interval(ellipses[:, None]), []
    for start, stop, is_own in zip(lo.T, hi.T, np.eye(count)[:, :, None, None], strict=True):
        real, radius = Interval(start, stop), (Interval(stop) - start) * 0.25
        real = real.where(is_own, Interval(real.middle)) if is_line else real
        beyond, height = (
            (x * radius).hi * is_own for x in (rho + rho.power(-1) - 2, rho - rho.power(-1))
        )
        z.append(Strip(real + Symmetric(beyond), Symmetric(height)))
    return Evaluation(chart, z, (count, len(ellipses), len(lo)), float, is_grouped)


def heights(density: Term, chart: Chart, lo: Array, hi: Array) -> Array:
    """Bounds on its imaginary part on the ellipses.

    They may be crude, so rows are grouped, unless that alone leaves no bound at a box's centre.
    """
    found, middle = np.full((lo.shape[1], len(ELLIPSES), len(lo)), np.inf), (lo + hi) / 2
    is_grouped = np.zeros(len(lo), bool)
    if density.may_be_grouped:
        at = on_ellipses(chart, middle, middle, ELLIPSES[:1], is_grouped=True)
        is_grouped |= (at(density).height < np.inf).all((0, 1))
    # Among many boxes, it pays to find first those that are too rough for even the least ellipse.
    left = np.arange(len(lo))
    for chosen in (slice(1), slice(1, None)) if len(lo) > _MANY_BOXES else (slice(None),):
        step = BLOCK // found[:, chosen, 0].size
        for way in (False, True):
            places = left[is_grouped[left] == way]
            for own in (places[k : k + step] for k in range(0, len(places), step)):
                at = on_ellipses(chart, lo[own], hi[own], ELLIPSES[chosen], is_grouped=way)
                found[:, chosen, own] = at(density).height
        left = np.flatnonzero((found[:, 0] < np.inf).all(0))
    return found


def guessed_masses(
    density: Term, weight: Term, chart: Chart, lo: Array, hi: Array, is_grouped: bool = False
) -> Array:
    """About log ∫ |weight| exp(density) on each box, by Simpson's rule: a guide, and no bound.

    From groups of rows, it is too high.
    """
    count = lo.shape[1]
    shares = np.ix_(*[(0.02, 0.5, 0.98)] * count)
    parts: Array = sum(np.ix_(*[np.log([0.2, 0.6, 0.2])] * count))
    z = [Interval(a + x[..., None] * (b - a)) for x, a, b in zip(shares, lo.T, hi.T, strict=True)]
    at = Evaluation(chart, z, (*[3] * count, len(lo)), float, is_grouped)
    heights = (
        upper(at(density)) if is_grouped else at_nodes(density, chart, z, at.shape, float, 0.1).lo
    )
    logs = heights + at(weight).log_size().lo + parts[..., None] + np.zeros(at.shape)
    means = np.logaddexp.reduce(np.fmax(logs, -1e300).reshape(-1, len(lo)))
    return means + log_volumes(chart, lo, hi).hi


def log_masses(
    terms: Terms, density: Term, chart: Chart, lo: Array, hi: Array, dome: Term | None = None
) -> Array:
    """Above log ∫ exp(density) on each box, from a tangent plane and a bound on the curvature.

    A summand that bends more than it varies is replaced by its largest value. `dome` is a part of
    the density that is known to be concave.
    """
    dome = dome or terms.zero
    shift, parts = terms.expanded(terms.minus(density, dome))
    line = terms.sum(shift, terms.combination(pair for pair in parts if pair[1].op == "variable"))
    others = [terms.product(*pair) for pair in parts if pair[1].op != "variable"]
    summands = [
        terms.sum(line, dome),
        *(others if len(others) <= _MOST_SUMMANDS else [terms.sum(*others)]),
    ]
    radii = ((Interval(hi) - lo) * 0.5).hi
    z = [Jet(Interval(a, b), Symmetric(r)) for a, b, r in zip(lo.T, hi.T, radii.T, strict=True)]
    jets = list(map(Evaluation(chart, z, (len(lo),)), summands))
    bends = [upper(jet.curvature).clip(0) + np.zeros(len(lo)) for jet in jets]
    bends[0] = np.zeros(len(lo))
    is_flat = [b < 2 * (jet.value.hi - jet.value.lo) for b, jet in zip(bends, jets, strict=True)]
    bend = Interval(np.where(is_flat, bends, 0)).total()
    # A concave function's best tangent is near its top. It is up to twice as far from a corner.
    is_concave = bend.hi < 1
    points = np.where(is_concave[:, None], np.clip(0, lo, hi), (lo + hi) / 2)
    tangents = map(with_gradients(chart, points), summands)
    height, gradient = bend * np.where(is_concave, 2.001, 0.501), Interval(np.zeros(lo.T.shape))
    for jet, tangent, is_used in zip(jets, tangents, is_flat, strict=True):
        height += tangent.value.where(is_used, jet.value)
        gradient += tangent.slope.where(is_used, NOTHING)
    rises = gradient * (Interval(lo.T, hi.T) - points.T)
    shares = (abs(gradient) * radii.T * 1.999).power(-1).hi.clip(None, 1)
    sloped = height + (Interval(rises.hi) + Interval(shares).log()).total()
    level = Interval.sum([jet.value for jet in jets])
    volumes = log_volumes(chart, lo, hi)
    return np.minimum(upper(sloped + volumes).reshape(-1), upper(level + volumes))
