"""G and the moments of z at points, by the trapezoid rule in t.

Points that lie close together form a cell, and share its nodes, the likelihood there, and a bound
on the rule's error. Only the normal factor is left, which takes two products a node.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb

from refbayes.exact.calculus.lattice.arithmetics.intervals import NOTHING, Interval, Symmetric
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.arithmetics.precise import Balls, of_balls, of_floats
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT, BALL
from refbayes.exact.calculus.lattice.inner.bounds import (
    LOG_ROOT_TAU,
    MOST_HEIGHT,
    Groups,
    above,
    swelling,
)

_MOST_NODES, _LEVELS = 16384, 2.5


class Rule:
    """Each cell has the nodes centre + k step, for k from -counts[-1] to counts[1].

    Floats choose them, so that the relative error is about exp(-nats).
    """

    def __init__(self, cells: Groups, nats: float) -> None:
        self.cells, self.nats, self.floor = cells, nats, cells.floor()
        self.centre = cells.m.middle + cells.offset(cells.m.middle, cells.u.middle)
        self.reach, self.envelope, self.log_bound = self._strip()
        self.step = 2 * np.pi * self.reach / (nats + (self.log_bound - self.floor).clip(0))
        counts = {side: np.ceil(self._length(side) / self.step) for side in (-1, 1)}
        is_short = counts[-1] + counts[1] <= _MOST_NODES
        self.counts = {side: np.where(is_short, k, 0).astype(int) for side, k in counts.items()}

    def _strip(self) -> tuple[Array, Groups, Array]:
        """A strip's half-width; groups like the modulus on it; and above log ∫ of that modulus."""
        cells, t, n = self.cells, self.centre, self.cells.n
        # κ is at most n B(t), and for the logistic also n B(-t). Or else a cosine bounds the loss.
        bend = n.lo * (np.log1p(np.exp(-abs(t))) if cells.is_logistic else np.exp(t))
        is_flat = cells.is_logistic & (n.lo / 4 < bend + 4)
        # Near even odds the strip is narrower, so that the modulus still falls on both sides.
        most = MOST_HEIGHT * (1 - 0.7 * cells.is_logistic / (1 + np.exp(abs(t))))
        bend, most = np.where(is_flat, n.lo / 4, bend), np.where(is_flat, 2, most)
        reach = np.fmin(np.sqrt(2 * self.nats / (cells.s.lo**-2 + bend)), most)
        share = (n * swelling(reach)).where(~is_flat, NOTHING)
        y = (cells.y - share).where(cells.is_logistic & (t > 0), cells.y)
        envelope = replace(cells, y=y, n=n - share)
        flat = (-n * (1 - Interval(reach).power(2) * 0.125).log()).where(is_flat, NOTHING)
        normal = (cells.s.power(-1) * reach).power(2) * 0.5
        return reach, envelope, above(flat + normal + envelope.ceiling())

    def _length(self, side: int) -> Array:
        """How far it is to where the integrand is small in all of the cell, by bisection."""
        cells, s = self.cells, self.cells.s.hi
        fall = cells.rough_height(self.centre) - self.floor + self.nats
        near, far = self.step, s * (np.sqrt(2 * fall) + 2) + abs(self.centre - cells.m.middle)
        for _ in range(7):
            t = self.centre + side * (middle := np.sqrt(near * far))
            z = (t - t.clip(cells.m.lo, cells.m.hi)) / s
            is_high = cells.rough_height(t) - z * z / 2 > self.floor - self.nats
            near, far = np.where(is_high, middle, near), np.where(is_high, far, middle)
        return far

    def aliasing(self, order: int) -> Interval:
        """Above the error of the endless rule for ∫ z**order, as a share of G."""
        size = (Interval(self.log_bound) - self.floor).exp() * 2
        if order:
            size *= (self.envelope.norm(order) + self.cells.s.power(-1) * self.reach).power(order)
        return size / ((Interval(self.reach) * 6.283 / self.step).exp() - 1)

    def cut_off(self, side: int, order: int) -> Interval:
        """The same for the nodes beyond an end, where the log integrand is below its tangent."""
        cells, step = self.cells, Interval(self.step)
        t, pace = step * (1.0 * side * self.counts[side]) + self.centre, step / cells.s
        z = (t - cells.m) / cells.s
        ratio = Interval(above((cells.slope(t) * step - z * pace) * side)).exp()
        terms = Interval((1 - ratio).lo.clip(0)).power(-1)
        last = (cells.h(t) - z.power(2) * 0.5 - LOG_ROOT_TAU - self.floor).exp() * pace
        return last * terms * (((abs(z) + pace) * terms * order).power(order) if order else 1)

    def error(self, order: int) -> Array:
        return above(self.aliasing(order) + self.cut_off(-1, order) + self.cut_off(1, order))


def cells_of(points: Groups, rows: Array) -> tuple[Groups, Array, Array]:
    """The cells, the cell of each point, and a point in each cell."""
    levels = np.floor(points.u.lo * _LEVELS)
    keys = np.array([np.floor(points.m.lo * np.exp(-(levels + 0.5) / _LEVELS)), levels, rows])
    order = np.lexsort(keys)
    is_new = np.append(True, np.diff(keys[:, order]).any(0))
    starts, places = np.flatnonzero(is_new), np.empty_like(order)
    places[order] = is_new.cumsum() - 1
    m, u = (
        Interval(np.minimum.reduceat(x.lo[order], starts), np.maximum.reduceat(x.hi[order], starts))
        for x in (points.m, points.u)
    )
    return replace(points[order[starts]], m=m, u=u), places, order[starts]


def _ends(x: Any) -> Array:
    """Both ends of positive intervals, moved out for the rounding of one product with each."""
    if isinstance(x, Balls):
        return x.array[None]
    x = Interval.outward(x.lo.clip(None, 1e100), x.hi, 2)
    return np.array([x.lo, x.hi])


def _power_sums(table: Any, starts: Array, counts: Array, a: Any, b: Any, most: int) -> list[Any]:
    """For each j up to `most`, Σ k**j table[start + k] exp(a k + b k²), over 0 < k <= count."""
    order = np.argsort(-counts, kind="stable")
    entries, ratio, change = map(_ends, (table, (a + b).exp()[order], (b + b).exp()[order]))
    ACCOUNT.pay((8 + 2 * most) * counts.sum() * (BALL if isinstance(table, Balls) else 3))
    starts, factor = starts[order], np.ones_like(ratio)
    sums = np.zeros((most + 1, *ratio.shape), ratio.dtype)
    live = np.searchsorted(-counts[order], -np.arange(1, counts.max() + 1), "right")
    for k, stop in enumerate(live.tolist(), 1):
        factor[:, :stop] *= ratio[:, :stop]
        ratio[:, :stop] *= change[:, :stop]
        terms = entries.take(starts[:stop] + k, 1) * factor[:, :stop]
        for j, total in enumerate(sums):
            total[:, :stop] += (terms := terms * k if j else terms)
    sums = sums[..., np.argsort(order)]
    if isinstance(table, Balls):
        return [Balls(x[0]) for x in sums]
    is_in_range = (abs(a) * counts + abs(b) * counts**2).hi < 300
    found = (Interval.outward(lo, hi, counts + most) + Symmetric(1e-200) for lo, hi in sums)
    return [x.where(is_in_range, Interval(0.0, np.inf)) for x in found]


def integrals(points: Groups, rows: Array, dtype: Any, most: int, nats: float) -> list[Any]:
    """log G, and the moments of z up to some order. They are not finite where the rule fails."""
    cells, places, firsts = cells_of(points.doubles(), rows)
    rule, half = Rule(cells, nats), of_floats(0.5, dtype)

    def each(x: Array) -> Any:
        return of_floats(np.nan_to_num(x), dtype)[places]

    # z is start + k pace. The table takes in the normal factor of the cell's middle.
    inverse = (-points.u).exp()
    start, pace = (each(rule.centre) + -points.m) * inverse, each(rule.step) * inverse
    paces = rule.step * np.exp(-cells.u.middle)
    peak, b = cells.rough_height(rule.centre), paces**2 / 2
    a = paces**2 * (rule.centre - cells.m.middle) / rule.step
    lengths = rule.counts[-1] + rule.counts[1] + 1
    owners, middles = np.repeat(np.arange(len(lengths)), lengths), lengths.cumsum() - 1
    middles -= rule.counts[1]
    k = of_floats(1.0 * (np.arange(len(owners)) - middles[owners]), dtype)
    centre, step, *line = (
        of_floats(np.nan_to_num(x), dtype)[owners] for x in (rule.centre, rule.step, peak, a, b)
    )
    logs = points[firsts[owners]].h(centre + step * k)
    table = (logs + -(line[0] + (line[1] + line[2] * k) * k)).exp()
    middles, rise, bend = (
        middles[places],
        each(a) + -(start * pace),
        each(b) + -(pace * pace * half),
    )
    right = _power_sums(table, middles, rule.counts[1][places], rise, bend, most)
    left = _power_sums(
        table[::-1], len(owners) - 1 - middles, rule.counts[-1][places], -rise, bend, most
    )
    sums = [x + (-y if j % 2 else y) for j, (x, y) in enumerate(zip(right, left, strict=True))]
    mass, unit = table[middles] + sums[0], of_balls([arb(0, 1)], dtype)
    errors = [unit * of_floats(rule.error(order), dtype)[places] for order in range(most + 1)]
    share = errors[0] + 1  # the rule's sum over G
    scale = each(peak) + -(start * start * half) + of_balls([-(2 * arb.pi()).log() / 2], dtype)
    found = [scale + (mass * pace * share.power(-1)).log()]
    # From the means of k**j to those of z**j, one factor at a time.
    means = [of_floats(1.0, dtype), *(x * mass.power(-1) for x in sums[1:])]
    for error in errors[1:]:
        means = [x * start + y * pace for x, y in itertools.pairwise(means)]
        found.append(means[0] * share + error)
    return found


def draws(groups: Groups, rng: Any) -> Array:
    """Of z, by rejection under a level top and two chords. Nothing here is a proof."""
    m, s = groups.m.lo, groups.s.lo
    mode = groups.offset(m, groups.u.lo) / s

    def height(z: Array) -> Array:
        return groups.rough_height(m + s * z) - z * z / 2

    top, widths = height(mode), []
    for side in (-1, 1):
        near, far = (
            1e-6 * (1 + s * s * groups.curvature(Interval(m + s * mode)).hi) ** -0.5,
            0 * m + 1.5,
        )
        for _ in range(16):
            is_high = height(mode + side * (middle := np.sqrt(near * far))) > top - 1
            near, far = np.where(is_high, middle, near), np.where(is_high, far, middle)
        widths.append(far)
    found = np.full(len(m), np.nan)
    for _ in range(200):
        width = np.where(rng.random(len(m)) * sum(widths) < widths[0], -widths[0], widths[1])
        is_far = rng.random(len(m)) < 1 / (1 + math.e)
        x = np.where(is_far, 1 + rng.exponential(size=len(m)), rng.random(len(m)))
        is_kept = height(z := mode + width * x) > top - x * is_far - rng.exponential(size=len(m))
        if not np.isnan(found := np.where(is_kept & np.isnan(found), z, found)).any():
            break
    return found
