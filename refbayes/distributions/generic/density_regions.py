"""The modes and highest-density regions of a density, from its monotone intervals."""

from __future__ import annotations

import bisect
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from itertools import pairwise
from typing import TYPE_CHECKING

from refbayes.distributions.symmetry import same
from refbayes.errors import Undecided, Undefined
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    Number,
    SignInterval,
    bounds,
    brief,
    cheap_digits,
    has_free_variable,
    highest_intervals,
    is_evidently_positive,
    is_infinite,
    level_points,
    maximum,
    minimum,
    not_proved_smaller,
    rough,
    solve,
    total,
)

if TYPE_CHECKING:
    from refbayes.distributions.univariate import Univariate

_FEW_TIES, _TIE_DIGITS = 4, (25, 100)

Interval = tuple[Number, Number]
Kept = list[Interval | None]  # what a region holds of each interval


def _ends(interval: SignInterval) -> Interval:
    """The end at which the density is lower, and then the other."""
    return (interval.stop, interval.start) if interval.sign < 0 else (interval.start, interval.stop)


def _heights(dist: Univariate, intervals: list[SignInterval]) -> Callable[[int, bool], Number]:
    """The density at the low or the high end of an interval.

    Neighbours with one formula share the number, and so do mirror images, whose tie no number of
    digits could settle.
    """
    found: dict[tuple[int, int], Number] = {}
    alternate = all(one.sign * other.sign < 0 for one, other in pairwise(intervals))
    is_mirrored = alternate and len(intervals) % 2 == 0 and dist.symmetry_centre() is not None

    def height(index: int, high: bool) -> Number:
        interval = intervals[min(index, len(intervals) - 1 - index) if is_mirrored else index]
        end = _ends(interval)[high]
        key = id(interval.function), id(end)
        if key not in found:
            inwards = 1 if end is interval.start else -1
            is_outer = is_infinite(end) or same(end, dist.support()[inwards < 0])
            found[key] = (
                dist.pdf_at(end) if is_outer else dist.height_beside(interval, end, inwards)
            )
        return found[key]

    return height


def _highest(heights: dict[int, Number]) -> list[int]:
    """A tie takes long to give up on, so many of them are judged together, to a fixed depth."""
    for digits in _TIE_DIGITS:
        if len(distinct := {id(h): h for h in heights.values()}) <= _FEW_TIES:
            break
        ends = {key: bounds(h, digits) for key, h in distinct.items()}
        lowest = max(low for low, _ in ends.values())
        heights = {index: h for index, h in heights.items() if ends[id(h)][1] >= lowest}
    if len(set(map(id, heights.values()))) > _FEW_TIES:
        return list(heights)
    return not_proved_smaller(heights)


def density_modes(dist: Univariate) -> list[Number]:
    needs_search = "monotone_intervals" not in vars(dist) and dist.has_searched_turns
    # Symmetry settles ties and the central peak, but only among all the intervals.
    needs_search = needs_search and dist.symmetry_centre() is None
    found = highest_intervals(dist.pdf_inside, *dist.support()) if needs_search else None
    intervals = found or dist.monotone_intervals
    if all(s.sign and _ends(s)[1] is _ends(intervals[0])[1] for s in intervals):
        return [_ends(intervals[0])[1]]
    height = _heights(dist, intervals)
    best = _highest({index: height(index, True) for index in range(len(intervals))})
    modes: list[Number] = []
    for interval in (intervals[index] for index in best):
        if not interval.sign:
            raise Undefined(
                f"{dist} has no single modes: its density is highest on the whole range from "
                f"{brief(interval.start)} to {brief(interval.stop)}"
            )
        if not (modes and same(modes[-1], _ends(interval)[1])):
            modes.append(_ends(interval)[1])
    return modes


def joined(parts: Kept) -> list[Interval]:
    """Intervals in order, with those that meet made one."""
    result: list[Interval] = []
    for part in filter(None, parts):
        if result and _meet(result[-1][1], part[0]):
            part = result.pop()[0], part[1]
        result.append(part)
    return result


def _meet(stop: Number, start: Number) -> bool:
    return stop is start or (
        not (has_free_variable(stop) or has_free_variable(start)) and same(stop, start)
    )


class _Landscape:
    """A density's intervals, ranked by the heights at their ends.

    The region above a height keeps its form between one rank and the next.
    """

    def __init__(self, dist: Univariate, tail: Number) -> None:
        self.dist, self.intervals, self.tail = dist, dist.monotone_intervals, tail
        height = _heights(dist, self.intervals)
        ends = [(height(i, False), height(i, True)) for i in range(len(self.intervals))]
        distinct = {id(h): h for h in (ZERO, *(h for pair in ends for h in pair))}
        enclosures = {key: bounds(h, cheap_digits(h, 25)) for key, h in distinct.items()}
        # Heights too close to order share a rank.
        self.ranks: list[list[Number]] = []
        rank, reached = {}, -ONE
        for key in sorted(distinct, key=lambda key: enclosures[key][0]):
            if not self.ranks or enclosures[key][0] > reached:
                self.ranks.append([])
            self.ranks[-1].append(distinct[key])
            rank[key], reached = len(self.ranks) - 1, max(reached, enclosures[key][1])
        if len(self.ranks) < 2:
            raise Undecided(f"too few digits of the peak of {dist} can be had to find a region")
        self.spans = [(rank[id(low)], rank[id(high)]) for low, high in ends]

    def crossing(self, rank: float) -> list[SignInterval]:
        pairs = zip(self.intervals, self.spans, strict=True)
        return [interval for interval, (low, high) in pairs if low < rank < high]

    def kept(self, rank: float, edges: Iterable[Number]) -> Kept:
        """The region above a rank, given its edge on each interval that crosses the rank."""
        result: Kept = []
        edges = iter(edges)
        for interval, (low, high) in zip(self.intervals, self.spans, strict=True):
            if low < rank < high:
                x = next(edges)
                result.append((x, interval.stop) if interval.sign > 0 else (interval.start, x))
            else:
                result.append((interval.start, interval.stop) if low >= rank else None)
        return result

    def outside(self, kept: Kept) -> Number:
        dist, pairs = self.dist, zip(self.intervals, kept, strict=True)
        homes = {id(x): interval for interval, part in pairs for x in part or ()}

        def tail(x: Number, upper: bool = False) -> Number:
            if has_free_variable(x):
                return dist.tail_in(homes[id(x)], x, upper)
            return dist.sf_at(x) if upper else dist.cdf_at(x)

        if not (region := joined(kept)):
            return ONE
        gaps = (tail(right[0]) - tail(left[1]) for left, right in pairwise(region))
        return total([tail(region[0][0]), *gaps, tail(region[-1][1], upper=True)])

    @cached_property
    def equal_tailed(self) -> list[Number]:
        return [self.dist.quantile_estimate(self.tail / 2, upper) for upper in (False, True)]

    def guess(self, interval: SignInterval, near: Number | None = None) -> Number:
        """A point inside an interval: by default, near where a single peak's region would end."""
        x = self.equal_tailed[interval.sign < 0] if near is None else near
        if is_evidently_positive(x - interval.start) and is_evidently_positive(interval.stop - x):
            return x
        if is_infinite(interval.start) or is_infinite(interval.stop):
            return rough(_ends(interval)[1] - interval.sign)
        return rough((interval.start + interval.stop) / 2)

    def at_height(self, s: SignInterval, height: Number) -> Number:
        return solve(
            s.function, height, s.start, s.stop, guess=self.guess(s), decreasing=s.sign < 0
        )

    def starts(self, crossing: list[SignInterval], lowest: Number, ceiling: Number) -> list[Number]:
        """With several lobes, Newton's method needs points that are nearly level already."""
        if len(crossing) <= 2 or not lowest:
            return list(map(self.guess, crossing))
        height = rough(minimum(2 * lowest, (lowest + ceiling) / 2))
        return [self.guess(s, rough(self.at_height(s, height))) for s in crossing]

    def flats(self, rank: int) -> list[int]:
        return [i for i, span in enumerate(self.spans) if span == (rank, rank)]

    def region(self) -> Kept:
        @cache
        def at_rank(rank: int) -> tuple[Kept, Number, Number]:
            """The region from a rank up, and the mass outside it with and without its flats."""
            height = self.ranks[rank][0]
            kept = self.kept(rank, (self.at_height(s, height) for s in self.crossing(rank)))
            flats = self.flats(rank)
            steep: Kept = [None if i in flats else part for i, part in enumerate(kept)]
            least = self.outside(kept)
            return kept, least, self.outside(steep) if flats else least

        ranks = range(1, len(self.ranks) - 1)
        rank = 1 + bisect.bisect_left(ranks, True, key=lambda r: self.tail <= at_rank(r)[2])
        if rank in ranks or self.flats(rank):
            kept, least, most = at_rank(rank)
            if self.tail >= least:
                if not self.is_level(rank) or any(self.intervals[i].sign for i in self.flats(rank)):
                    raise Undecided(
                        f"the region of {self.dist} ends among heights too close to order"
                    )
                return (
                    self.trimmed(kept, rank, (self.tail - least) / (most - least))
                    if self.flats(rank)
                    else kept
                )
        return self.below_rank(rank)

    def is_level(self, rank: int) -> bool:
        return all(same(height, self.ranks[rank][0]) for height in self.ranks[rank])

    def trimmed(self, kept: Kept, rank: int, share: Number) -> Kept:
        """Each flat at a rank loses a share, away from any higher neighbour that it touches."""
        flats, result = self.flats(rank), list(kept)
        level: Kept = [part if i in flats else None for i, part in enumerate(kept)]
        steep = [part for i, part in enumerate(kept) if part and i not in flats]
        for start, stop in joined(level):
            members = [i for i in flats if start <= self.intervals[i].start < stop]
            left = any(same(part[1], start) for part in steep)
            right = any(same(part[0], stop) for part in steep)
            loss, middle = share * (stop - start), (start + stop) / 2
            if left and right:
                parts = [(start, middle - loss / 2), (middle + loss / 2, stop)]
            else:
                shift = loss * (HALF if left == right else right)
                parts = [(start + shift, stop + shift - loss)]
            for index in members:
                result[index] = None
            result += parts if share != 1 else []
        return [*sorted(filter(None, result))]

    def below_rank(self, rank: int) -> Kept:
        """The region whose height lies between a rank and the one below."""
        between, dist = rank - 0.5, self.dist
        crossing = self.crossing(between)
        lowest, ceiling = maximum(self.ranks[rank - 1]), minimum(self.ranks[rank])
        is_in_doubt = not (self.is_level(rank - 1) and self.is_level(rank))
        if len(crossing) == 1 or (len(crossing) == 2 and dist.symmetry_centre() is not None):
            # Each edge gives up the same mass, so it is a quantile.
            widest = self.kept(between, (_ends(s)[0] for s in crossing))
            each = (self.tail - self.outside(widest)) / len(crossing)
            edges = [
                dist.quantile_at(
                    each + (dist.cdf_at(s.start) if s.sign > 0 else dist.sf_at(s.stop)),
                    upper=s.sign < 0,
                )
                for s in crossing
            ]
        else:
            edges = level_points(
                crossing,
                self.starts(crossing, lowest, ceiling),
                lambda *points: self.outside(self.kept(between, points)) - self.tail,
                (lowest, ceiling),
            )
        if is_in_doubt and not lowest < crossing[0].function(edges[0]) < ceiling:
            raise Undecided(f"the region of {dist} ends among heights too close to order")
        return self.kept(between, edges)


def density_region(dist: Univariate, level: Number) -> list[Interval]:
    """For a level above zero."""
    intervals = dist.monotone_intervals
    if level == 1:
        return joined([s[:2] for s in intervals if s.sign or s.function(s.start)])
    signs, tail = [s.sign for s in intervals], 1 - level
    if signs == [1] or signs == [-1]:
        edge = dist.quantile_at(tail, upper=signs == [-1])
        return [(edge, intervals[0].stop) if signs == [1] else (intervals[0].start, edge)]
    if signs == [1, -1] and dist.symmetry_centre() is not None:
        return [dist.interval(level)]
    return joined(_Landscape(dist, tail).region())
