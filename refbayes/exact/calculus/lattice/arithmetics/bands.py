"""The logarithms of a normal and an exponential mass in a band, which may be very narrow."""

from __future__ import annotations

import numpy as np
from flint import arb

from refbayes.exact.calculus.lattice.arithmetics.floats import Floats
from refbayes.exact.calculus.lattice.arithmetics.growth import Growth
from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval, Symmetric
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.arithmetics.specials import LOG_ERFC, Special
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip
from refbayes.exact.special import tail_balls

# Around log(4 / √π).
_FRONT = Interval(0.8139294181951, 0.8139294181953)


class LogBand(Special):
    """log(erfc(c - h) - erfc(c + h)), as a function of c and log h.

    That is 4h / √π times the mean of exp(-(c + hs)²) over -1 <= s <= 1, in which nothing cancels.
    """

    cost = 8

    def ball(self, centre: arb, log_half: arb) -> arb:
        size, half = abs(centre), log_half.exp()
        return (tail_balls.erfc(size - half) - tail_balls.erfc(size + half)).log()

    def _at(self, centre: Interval, log_half: Interval) -> Interval:
        """The mean is exp(-c²) times that of exp(-h²s²) cosh(2chs)."""
        size, half = abs(centre), log_half.exp()
        near, far = (LOG_ERFC.interval(size + x) for x in (-half, half))
        share = (1 - (far - near).exp()).clip(0, 1)
        mean = Interval((-half.power(2)).lo, ((size * half).power(2) * 2).hi) - size.power(2)
        narrow = mean.clip(-np.inf, 0) + log_half + _FRONT
        return (near + share.log()).within(narrow, narrow)

    def interval(self, centre: Interval, log_half: Interval) -> Interval:
        """It falls with |c|, and rises with h."""
        size = abs(centre)
        if np.max(size.hi - size.lo + log_half.hi - log_half.lo) < 2.0**-30:
            return self._at(size, log_half)
        lo = self._at(Interval(size.hi), Interval(log_half.lo)).lo
        hi = self._at(Interval(size.lo), Interval(log_half.hi)).hi
        result = Interval(np.fmax(lo, -np.inf), np.fmin(hi, 0.6932))
        return result.where(~np.isnan(size.size + log_half.size), Interval(np.nan))

    def floats(self, *args: Floats) -> Floats:
        size, half = abs(args[0]), args[1].exp()
        near, far = (LOG_ERFC.floats(size + x) for x in (-half, half))
        return near + (Floats.lift(Interval(1.0)) + -(far + -near).exp()).log()

    def along(self, centre: Strip, log_half: Strip) -> tuple[Interval, Strip]:
        """For the integrand f on the segment: log(∫ |f| / the real band), and log(∫ f / ∫ |f|).

        The second is NaN unless the phase of f varies by less than a right angle.
        """
        half, turn = log_half.exp(), Interval(log_half.height)
        x, y, a, b = map(Interval, (centre.real.size, centre.height, half.real.size, half.height))
        swing = (x * b + y * a + a * b) * 2
        gain, loss = (y + b).power(2) + turn.power(2), (1 - swing.power(2) * 0.5).log()
        wave = Strip(Interval(loss.lo, 0.0), Symmetric((turn + x * y * 2 + swing).hi))
        return Interval(0.0, gain.hi), wave.provided(swing.hi < 1.4)

    def strip(self, centre: Strip, log_half: Strip) -> Strip:
        """Either the phase barely varies along the band, or the band's mass barely moves.

        In the second case, each tail moves by at most its rise times the density's size.
        """
        half, (gain, wave) = log_half.exp(), self.along(centre, log_half)
        value = self.interval(centre.real, half.real.log())
        narrow, rise = Strip(value + gain) + wave, Interval(centre.height) + half.height
        nearest = Interval(abs(abs(centre.real) - half.real).lo)
        change = rise * (rise.power(2) - nearest.power(2) - value).exp() * 2.257
        change = Symmetric(np.where(change.hi < 1, (change / (1 - change)).hi, np.inf))
        is_wide = change.hi < narrow.height
        real = (value + change).where(is_wide, narrow.real)
        found = Strip(real, change.where(is_wide, narrow.imag))
        return found.provided((found.height < np.inf) & (log_half.height < 1))

    def growth(self, centre: Growth, values: Interval, *others: Growth) -> Growth:
        """The integrand lies between its values at the band's two ends, or at zero."""
        [log_half], zero = others, centre.lift(Interval(0.0))
        size, half = centre.maximum(-centre, centre.scaled(Interval(-2.0))), log_half.exp()
        gap = size + -half
        width = -zero.maximum(-log_half, -log_half) + centre.lift(Interval(0.0, _FRONT.hi))
        lower = centre.sum([log_half, -(size + half).power(2)])
        upper = width + -zero.maximum(gap, gap).power(2)
        return lower.hull(upper).within(lower, upper)


class LogRisk(Special):
    """log(1 - exp(-t)), as a function of log t. It rises, and is concave."""

    def ball(self, x: arb) -> arb:
        return (-(-x.exp()).expm1()).log()

    def _at(self, x: Interval) -> Interval:
        """For a small t, by the alternating series of log(sinh(t / 2) / (t / 2))."""
        t = x.exp()
        square = t.power(2)
        rest = 1 - square * (1 - square * Interval(0.0, 1 / 62)) / 120
        small = x - t * 0.5 + square * rest / 24
        return (1 - (-t).exp()).clip(0, 1).log().within(small, small)

    def interval(self, x: Interval) -> Interval:
        if np.max(x.hi - x.lo) < 2.0**-30:
            return self._at(x)
        lo, hi = self._at(Interval(x.lo.clip(None, 9))).lo, self._at(Interval(x.hi.clip(-1e9))).hi
        return Interval(lo, hi).where(~np.isnan(x.size), Interval(np.nan))

    def _slope(self, x: Array) -> Interval:
        """t / (exp(t) - 1), which falls from 1 to 0."""
        at = Interval(x.clip(-40, 9))
        found = (at - at.exp() - self._at(at)).exp()
        return Interval(found.lo * (x <= 9), np.where(x < -40, 1, found.hi.clip(None, 1)))

    def slopes(self, x: Interval, value: Interval) -> tuple[Interval, Interval]:
        slope = Interval(self._slope(x.hi).lo, self._slope(x.lo).hi)
        return slope, (slope * (1 - x.exp() - slope)).clip(-1, 0)

    def strip(self, z: Strip) -> Strip:
        """The slope's size is below |t| / (exp(Re t) - 1); and for |t| <= 1, below 1 / (3 - e)."""
        cosine = (1 - Interval(z.height).power(2) * 0.5).clip(0, 1)
        steepest = (self._slope((z.real + cosine.log()).lo) / cosine).hi
        steepest = np.fmin(steepest, np.where(z.real.hi <= 0, 3.55, np.inf))
        change = Symmetric((Interval(steepest) * z.height).hi)
        return Strip(self.interval(z.real) + change, change).provided(steepest + z.height < np.inf)

    def growth(self, x: Growth, values: Interval, *others: Growth) -> Growth:
        """It is within log(1 - 1 / e) of the lesser of x and zero."""
        return -x.lift(Interval(0.0)).maximum(-x, -x) + x.lift(Interval(-0.46, 0))


LOG_BAND, LOG_RISK = LogBand(), LogRisk()
