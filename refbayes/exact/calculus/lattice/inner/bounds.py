"""Bounds on G = E L(m + s Z), where Z is standard normal and log L(t) = h(t) = y t - n B(t).

B is exp, or log(1 + exp(t)). Only two facts about them are used: h is concave, and its curvature
κ = -h'' changes by at most a factor e over a unit step. Nothing here sums over nodes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from refbayes.exact.calculus.lattice.arithmetics.intervals import (
    EVERYTHING,
    NOTHING,
    Interval,
    Symmetric,
)
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip

LOG_ROOT_TAU = Interval(0.9189, 0.919)
# How far t may leave the real line, while `swelling` stays below one.
MOST_HEIGHT = 1.125


def above(x: Interval) -> Array:
    return np.where(np.isnan(x.hi), np.inf, x.hi)


def swelling(height: Array) -> Interval:
    """Above 2 tan²(height / 2), so that |L(t + i height)| <= L(t) exp(swelling × κ(t))."""
    square = Interval(height).power(2)
    return Interval((square * 0.5 * (1 - square * 0.125).power(-2)).hi)


def _stretch(s: Interval) -> Interval:
    """Above the root mean square of exp(s |Z|)."""
    return (s.power(2) + s * 0.8).exp()


@dataclass(frozen=True)
class Groups:
    """The arrays broadcast, and u is log s."""

    is_logistic: bool
    m: Interval
    u: Interval
    y: Interval
    n: Interval

    def __getitem__(self, places: Array) -> Groups:
        return Groups(self.is_logistic, *(x[places] for x in (self.m, self.u, self.y, self.n)))

    def doubles(self) -> Groups:
        return Groups(self.is_logistic, *(x.doubles() for x in (self.m, self.u, self.y, self.n)))

    @cached_property
    def s(self) -> Interval:
        return self.u.exp()

    def h(self, t: Any) -> Any:
        """It serves Arb's balls too."""
        if not self.is_logistic:
            return self.y * t + -(self.n * t.exp())
        zero = NOTHING if isinstance(t, Interval) else t * 0
        return self.y * t + -(self.n * zero.logaddexp(t, t))

    def rough_height(self, t: Array) -> Array:
        return self.y.lo * t - self.n.lo * (np.logaddexp(0, t) if self.is_logistic else np.exp(t))

    def slope(self, t: Interval) -> Interval:
        return self.y - self.n * (t.expit() if self.is_logistic else t.exp())

    def curvature(self, t: Interval) -> Interval:
        if not self.is_logistic:
            return self.n * t.exp()
        p = (-abs(t)).expit()
        return self.n * (p * (1 - p)).clip(0, 0.25)

    def offset(self, m: Array, u: Array) -> Array:
        """About the mode of t, less m. It proves nothing."""
        y, n, v = self.y.lo, self.n.lo, np.exp(2 * u.clip(-300, 150))
        side = np.where(self.is_logistic & (m + v * (y - n / 2) > 0), -1, 1)
        m, y = side * m, np.where(side > 0, y, n - y)
        # Newton's method comes down a convex function, from near a value of Lambert's W.
        log_scale = np.log(n * v / (1 + self.is_logistic))
        level = m + v * y + log_scale
        t = np.where(level > 1, np.log(level) - log_scale, m + v * y)
        t = t.clip(None, 0 if self.is_logistic else 700)
        for _ in range(7):
            rest = 1 / (1 + np.exp(t)) if self.is_logistic else 1
            count = n * np.exp(t) * rest
            t = t - (t - m + v * (count - y)) / (1 + v * count * rest)
        return np.nan_to_num(side * np.where(v * count < 1e-3, v * (y - count), t - m))

    def mode(self, swell: Interval = NOTHING) -> Interval:
        """Of z = (t - m) / s, even if the slope of h is off by swell × κ. It falls as m rises."""
        ends = []
        for m in (self.m.hi, self.m.lo):
            x = Interval(self.offset(m, self.u.middle))
            slope = self.slope(x + m) + Symmetric((swell * self.curvature(x + m)).hi)
            ends.append((x / self.s).hull(slope * self.s))
        return Interval(-above(-ends[0]), above(ends[1]))

    def norm(self, order: int) -> Interval:
        """Above the root, of this order, of the mean of |z| to that power."""
        return Interval(self.mode().size) + (order if order > 2 else 1)

    def mean_slope(self) -> Interval:
        """The mean of h'(t), which is the slope of log G in m."""
        mode = self.mode()
        t = self.m + self.s * mode
        near = self.slope(t) + Symmetric(above(self.curvature(t) * (_stretch(self.s) - 1)))
        plain = (mode + Symmetric(np.ones(()))) / self.s
        return plain.within(near, near)

    def top(self, y: Interval) -> Interval:
        """The largest value of h, with another y."""
        n = self.n
        rest = (n - y) * ((n - y) / n).log() if self.is_logistic else -y
        return y * (y / n).log() + rest

    @cached_property
    def cauchy(self) -> Interval:
        """G is below exp of this, times (1 + s) / ((1 + s)² + m²)."""
        room = np.minimum(self.y.lo, (self.n - self.y).lo) if self.is_logistic else self.y.lo
        a = Interval(np.minimum(room / 2, 1))
        larger = self.top(self.y + a).maximum(self.top(self.y - a))
        return Interval(above(larger - a.log() * 2 + 1.113))

    def tangent(self) -> tuple[Interval, Interval, Interval]:
        """log G is below height + slope × (m - c), since h lies below its tangent at any c."""
        y, n = self.y.lo, self.n.lo
        best = np.nan_to_num(np.log(y / (n - y * self.is_logistic))).clip(-700, 700)
        m = best.clip(self.m.lo, self.m.hi)
        c = Interval(m + self.offset(m, self.u.hi))
        slope, inverse = self.slope(c), self.curvature(c).power(-1)
        # Of a wide normal law, only a share lies where h is near that tangent.
        share = above((Interval.outward(*[np.sqrt(inverse.hi)] * 2) + inverse * 0.8).log() - self.u)
        return self.h(c) + (slope * self.s).power(2) * 0.5 + share.clip(None, 0), slope, c

    def ceiling(self) -> Array:
        height, slope, c = self.tangent()
        return above(height + slope * (self.m - c))

    def floor(self) -> Array:
        """Below log G, which is concave in m, from a stretch of z around the mode."""
        s, ends = Interval(self.u.lo).exp(), []
        for m in (self.m.lo, self.m.hi):
            x = self.offset(m, self.u.lo)
            bend = self.n.lo * np.exp(-abs(m + x) if self.is_logistic else m + x)
            width = Interval((1 + s.hi**2 * (1 + bend)) ** -0.5)
            for z in (x / s.hi - width, x / s.hi + width):
                ends.append(self.h(s * z + m) - z.power(2) * 0.5 + (width * 2).log())
        least = Interval(np.minimum.reduce([end.lo for end in ends]))
        return -above(LOG_ROOT_TAU - least + self.u.hi - self.u.lo)

    def log_mass(self) -> Interval:
        wide = self.cauchy - self.u.softplus()
        highest = np.minimum(self.ceiling(), np.minimum(above(self.top(self.y)), above(wide)))
        return Interval(self.floor(), highest)

    def moment(self, order: int) -> Interval:
        return Symmetric(self.norm(order).hi).power(order)


class Contour:
    """The integrand f of some groups, where |Im u| <= turn and |Im m| <= height + shift.

    The contour follows m off the real line by `shift`. One of that and `height` is zero. f has the
    phase ψ, and means are taken under |f|, whose normal factor is that of `real`.
    """

    def __init__(self, groups: Groups, height: Array, shift: Array, turn: Array) -> None:
        cosine = Interval((1 - Interval(turn).power(2) * 2).lo)
        tangent, swell = Interval(turn) * 2 / cosine, swelling(shift)
        self.widening = Interval(0.0, (cosine.log() * -0.5).hi)
        m = groups.m + Symmetric((tangent * height).hi)
        self.real = real = replace(groups, m=m, u=groups.u + self.widening)
        self.swell, self.lift = swell, Interval((height * real.s.power(-1)).hi)
        self.mode, self.drift = real.mode(swell), tangent * self.lift
        self.norm = Interval(self.mode.size) + self.drift + 1
        t = real.m + real.s * self.mode
        bend = (real.curvature(t) * _stretch(real.s) * (1 + swell)).where(shift > 0, NOTHING)
        steepness = tangent * self.norm + self.lift + real.s * bend * shift
        self.doubt = Interval((steepness.power(2) * 0.5).hi)  # above half the variance of ψ
        self.phase = (tangent * self.norm * 0.5 + self.lift) * self.norm  # above |E ψ|
        self.phase += (abs(real.slope(t)) + bend) * shift
        self.is_analytic = (self.doubt.hi < 1) & (cosine.lo > 0) & (shift <= MOST_HEIGHT)

    def log_modulus(self) -> Interval:
        """Of the integral of |f|."""
        most = replace(self.real, n=self.real.n * (1 - self.swell)).ceiling()
        gain = self.widening + (self.lift.power(2) + self.drift.power(2)) * 0.5
        return Interval(self.real.floor(), most) + Interval(0.0, gain.hi)

    def log_wave(self, phase: Interval) -> Strip:
        """log E exp i(ψ - c), where |E ψ - c| <= phase."""
        loss, angle = (1 - self.doubt).log(), phase + self.doubt * 1.571
        return Strip(Interval(loss.lo, 0.0), Symmetric(angle.hi))

    def log_mass(self, has_size: bool = True) -> Strip:
        modulus = Strip(self.log_modulus() if has_size else EVERYTHING)
        return (modulus + self.log_wave(self.phase)).provided(self.is_analytic)

    def mean(self, size: Interval) -> Strip:
        """The integral of w f over that of f, for any w with E |w| <= size."""
        modulus = Symmetric((size / (1 - self.doubt)).hi)
        return Strip(modulus, modulus).provided(self.is_analytic)

    def size(self, order: int) -> Interval:
        """Above the mean of |z| to this power."""
        norm = self.norm + self.lift + (order - 1 if order > 2 else 0)
        return (norm * self.widening.exp()).power(order)

    def moment(self, order: int) -> Strip:
        return self.mean(self.size(order))
