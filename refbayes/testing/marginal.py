"""The tests of one parameter: location, spread, shape, tails and stray draws."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from refbayes.testing.autocorrelation import (
    Mixing,
    batch_size,
    clumps,
    mixing_of_cells,
    mixing_of_series,
)
from refbayes.testing.bins import LOCATION, SPREAD, bins_for
from refbayes.testing.evidence import Finding, p_value, surprise
from refbayes.testing.faults import region_fault, score_fault
from refbayes.testing.precision import Floats
from refbayes.testing.sticky_tails import unseen_share
from refbayes.testing.tail_bounds import completed, count_bound, mean_bound, misfit_exponent
from refbayes.testing.variable import SUPPORT_ULPS, Variable

# Shares of the false-alarm rate. They sum to 1.
_LOCATION, _SPREAD, _SHAPE = 0.4, 0.3, 0.08
_TAILS, _INTERIOR, _MISFIT, _STRAYS, REPEATS = 0.1, 0.07, 0.02, 0.025, 0.005

# Only the most suspicious regions of a chain get an autocorrelation time, and so a test.
_CANDIDATES = 32

_POWER = 0.8

# With this share of the draws in one bin, all that is known of the mixing comes from the rest.
_NEARLY_ALL = 0.9

# The moves that independent draws would have made while a stuck chain, or all of them, made none.
_LONG_STOP, _WHOLE_STOP = 30, 3


@dataclass(frozen=True)
class Sensitivity:
    """The smallest biases that would be caught four times in five."""

    shift: float  # in SDs
    spread: float  # as a share of the SD; infinite for a target with two values
    chance: float  # of a tail, or of a label


class Tally:
    """A variable's draws, counted into its bins."""

    def __init__(self, variable: Variable, independent: bool) -> None:
        self.variable, self.count = variable, len(variable.values)
        self.bins = bins_for(variable.law, variable.precision)
        size = self.count if independent else batch_size(self.count)
        self.batches = self.bins.counts(variable.values, size)
        self.cells = self.batches.sum(axis=0)
        self.least = self.bins.least_scores @ self.cells / self.count
        self.greatest = self.bins.greatest_scores @ self.cells / self.count

    @functools.cached_property
    def shares(self) -> Floats:
        """The share of draws in each bin, with those astride a cut split evenly."""
        halves = np.concatenate([[0], self.cells[1::2], [0]]) / 2
        return (self.cells[::2] + halves[:-1] + halves[1:]) / self.count  # type: ignore[no-any-return]

    @property
    def is_blurred(self) -> bool:
        """Whether rounding hides a quarter of an SD, or most of the target's shape."""
        finest = np.diff(self.variable.law.below, prepend=0, append=1).max()
        hidden = (self.greatest - self.least)[LOCATION] / 2
        return bool(hidden > 0.25 or self.bins.chances.max() > finest + 0.5)

    def mixing(self, chains: int) -> Mixing:
        """The slowest of location, spread and the draws themselves, which can creep in a bin."""
        values = self.variable.values
        sample = np.sort(values[:: 1 + self.count // 1000])
        low, high = np.nan_to_num(sample[[len(sample) // 50, -1 - len(sample) // 50]]) / 2
        found = mixing_of_cells(self.batches, self.bins.least_scores[[LOCATION, SPREAD]]).slowest()
        if low < high:
            series = (np.clip(values / 2, low, high) - low) / (high - low)
            found = found.slower(mixing_of_series(series, chains))
        # Standing still for a stretch adds its square to the variance of nearly any statistic.
        time = self.longest_stop**2 / self.count
        return found.slower(Mixing(time, max(self.count / max(time, 1) / 4, 1)))

    @functools.cached_property
    def longest_stop(self) -> int:
        """The most equal draws in a row, or 0 if independent draws could well have as many."""
        values = self.variable.values
        repeats = values[1:] == values[:-1]
        if np.count_nonzero(repeats) < _LONG_STOP:
            return 0
        starts = np.flatnonzero(np.append(True, ~repeats))
        lengths = np.diff(starts, append=self.count)
        length, value = int(lengths.max()), values[starts[lengths.argmax()]]
        expected = length * (1 - self.bins.chances[np.searchsorted(self.bins.cuts, value)])
        return length if expected > (_WHOLE_STOP if length == self.count else _LONG_STOP) else 0

    def unseen(self, time: float) -> dict[tuple[str, str], float]:
        """The share of the target, in each tail, that a right chain like this could have missed."""
        name, values, bins = self.variable.name, self.variable.values, self.bins
        return {
            (name, side): unseen_share(
                way * values, way * bins.cuts[::way], bins.chances[::way], self.shares[::way], time
            )
            for side, way in (("lower", -1), ("upper", 1))
            if not bins.labels
        }

    def findings(self, mixing: Mixing | None, unseen: float = 0) -> Iterator[Finding]:
        """`mixing` is the chain's, which no test may beat, or None for independent draws.

        Each test allows that the draws lack a share `unseen` of the target, wherever that is worst.
        """
        yield from self._strays()
        if len(self.bins.cuts):
            yield from self._scores(mixing, unseen)
            yield from self._regions(mixing, unseen)
            if mixing is None:
                evidence = misfit_exponent(self.cells, self.bins.chances)
                yield self._found("shape", "the histogram does not fit", evidence, _MISFIT)

    def sensitivity(self, rate: float, mixing: Mixing | None) -> Sensitivity:
        def needed(share: float) -> float:
            """The bias, in SDs of a score, that a test with this share of the rate would catch."""
            level, count = -math.log(rate * share / 2), float(self.count)
            if mixing is not None:
                count /= mixing.cautious_time
                level = mixing.freedom / 2 * math.expm1(min(2 * level / (mixing.freedom - 0.5), 99))
            return (math.sqrt(2 * level) + NormalDist().inv_cdf(_POWER)) / math.sqrt(count)

        hidden, size = ((self.greatest - self.least) / 2).tolist(), len(self.bins.chances)
        # The squared score is skewed, which makes excess spread a little harder to show.
        spread = (needed(_SPREAD) + hidden[SPREAD]) / math.sqrt(2) * (1 + needed(_SPREAD) / 4)
        shift = needed(_LOCATION) + hidden[LOCATION]
        return Sensitivity(shift, spread if size > 2 else math.inf, needed(_TAILS / size) / 2)

    def _pace(self, mixing: Mixing, scores: Floats) -> Mixing:
        """The mixing that a test of each of these scores must allow for."""
        pace = mixing.slower(mixing_of_cells(self.batches, scores))
        if self.cells.max() < _NEARLY_ALL * self.count:
            return pace
        return pace.resting_on(clumps(self.batches, self.bins.least_scores[LOCATION]))

    def _found(self, kind: str, description: str, evidence: float, share: float) -> Finding:
        return Finding(self.variable.name, kind, description, p_value(evidence, share))

    def _strays(self) -> Iterator[Finding]:
        """Some draw lies beyond x with chance at most count * P(beyond x), however they depend."""
        variable = self.variable
        for upper in (False, True) if variable.law.labels is None else ():
            if not self.cells[-upper] or self.count * self.bins.chances[-upper] > 1e4:
                continue
            place = int(variable.values.argmax() if upper else variable.values.argmin())
            draw = float(variable.values[place])
            if self._is_in_line(draw, upper):
                continue
            near = float(np.clip(draw, -variable.precision.largest, variable.precision.largest))
            slack = float(variable.precision.slack(near, SUPPORT_ULPS))
            chance = variable.law.beyond(near - slack if upper else near + slack, upper)
            told = (
                f"a draw of {draw:.6g} is too far out in the {'upper' if upper else 'lower'} tail"
            )
            told += ": is the warm-up left in?" * (place < min(self.count // 100, 100))
            yield Finding(variable.name, "stray", told, min(self.count * chance / _STRAYS * 2, 1))

    def _is_in_line(self, draw: float, upper: bool) -> bool:
        """Whether it is within four more bins like the last. If so, a proved tail is spared."""
        cuts = self.bins.cuts[::-1] if upper else self.bins.cuts
        support = self.variable.law.support
        if len(cuts) < 8 or not support.is_interval:
            return False
        last, inner, end = float(cuts[0]), float(cuts[2]), support.ends[upper]
        shrinking = 1 if math.isinf(end) else (last - end) / (inner - end)
        return abs(draw - last) < abs(inner - last) * (shrinking + shrinking**2)

    def _scores(self, mixing: Mixing | None, unseen: float) -> Iterator[Finding]:
        bins = self.bins
        rows = len(bins.scores)
        shares = [_LOCATION, _SPREAD, *[_SHAPE / (rows - 2)] * (rows - 2)]
        for row in range(rows):
            side, seen = max((1, self.least[row]), (-1, -self.greatest[row]), key=lambda s: s[1])
            count, own = float(self.count), None
            if seen * math.sqrt(count / (mixing.time if mixing else 1)) < 2:
                continue
            if mixing is not None:
                own = self._pace(mixing, bins.least_scores[[row]]).slowest()
                count /= own.cautious_time
                seen = completed(seen, side * bins.scores[row], bins.chances, unseen)
            evidence = surprise(
                *mean_bound(side * bins.scores[row], bins.chances, seen, count), own
            )
            fault = score_fault(bins, self.shares, row, side, count)
            yield self._found(*fault, evidence, shares[row] / 2)

    def _regions(self, mixing: Mixing | None, unseen: float) -> Iterator[Finding]:
        """The run of bins whose count is most surprising."""
        first, stop, chance = self.bins.regions
        running = np.concatenate([[0, 0], np.cumsum(self.cells), [self.count]]) / self.count
        surely = running[2 * stop] - running[2 * first + 1]
        perhaps = running[2 * stop + 1] - running[2 * first]
        excess = surely > chance
        seen, expected = np.where(excess, surely, 1 - perhaps), np.where(excess, chance, 1 - chance)
        seen *= 1 - unseen
        is_tail = (first == 0) | (self.variable.law.labels is not None)
        tails, inner = is_tail.sum(), max((~is_tail).sum(), 1)
        share = np.where(is_tail, _TAILS / tails, _INTERIOR / inner) / 2
        count = self.count / (mixing.cautious_time if mixing else 1)
        evidence = surprise(*count_bound(seen, expected, count), mixing)
        if mixing is not None:
            tried = np.argsort(evidence + np.log(share))[-_CANDIDATES:]
            tried = tried[evidence[tried] + np.log(share[tried]) > 0]
            evidence = np.zeros_like(evidence)
            if len(tried):
                cell = np.arange(len(self.cells))
                inside = (2 * first[tried, None] <= cell) & (cell < 2 * stop[tried, None] - 1)
                own = self._pace(mixing, inside.astype(float))
                counts = self.count / own.cautious_time
                evidence[tried] = surprise(*count_bound(seen[tried], expected[tried], counts), own)
        best = int(np.argmax(evidence + np.log(share)))
        if p_value(evidence[best], share[best]) < 1:
            told = region_fault(self.bins, self.shares, int(first[best]), int(stop[best]))
            yield self._found("region", told, float(evidence[best]), float(share[best]))
