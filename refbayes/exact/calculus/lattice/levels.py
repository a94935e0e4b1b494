"""Where a marginal density is highest. The density is taken as the integral of its own slope.

So its error is that of an integral, and holds at every point, however far out.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from flint import arb

from refbayes.errors import Undecided, Undefined
from refbayes.exact.calculus.lattice.derivatives import derivative
from refbayes.exact.calculus.lattice.regions import Region
from refbayes.exact.calculus.lattice.term import Term
from refbayes.exact.calculus.searches.root_search import between
from refbayes.exact.core import graph
from refbayes.exact.core.number import Number, is_infinite

_MOST_CELLS = 2_000


class _Part:
    """A region's marginal density g(x), where x is a function of the mapped variable s."""

    def __init__(self, region: Region, axis: int, bits: int) -> None:
        self.region, self.axis, self.bits = region, axis, bits
        terms, log_slope = region.terms, region.log_slopes[axis]
        weight = self._slope(terms.exp(terms.minus(terms.zero, log_slope)))
        self.weight, self.rises = weight, region.profile(axis, weight, bits)
        # The density of s starts from zero, and so gives g at one point.
        own, place = region.profile(axis, self._slope(terms.one), bits), arb(self.rises.centre)
        height = (own.below(place, place) + own.error) / region.at(log_slope, place).exp()
        start = height - self.rises.below(place, place) if region.is_mapped[axis] else 0
        self.start = start + self.rises.error

    def _slope(self, weight: Term) -> Term:
        """The weight whose section is the derivative of this one's."""
        terms, density = self.region.terms, self.region.far_field.density
        if weight.op == "exp":  # so that the Jacobian cancels
            return terms.product(
                weight, derivative(terms, terms.sum(density, *weight.args), self.axis)
            )
        own, other = (derivative(terms, x, self.axis) for x in (weight, density))
        return terms.sum(own, terms.product(weight, other))

    def rise(self, lo: arb, hi: arb) -> arb:
        return self.rises.below(*self.region.places(self.axis, lo, hi))

    def slope(self, lo: arb, hi: arb) -> tuple[arb, arb]:
        """Of g with respect to x, without the error of an integral; and that error."""
        region, places = self.region, self.region.places(self.axis, lo, hi)
        bends = region.profile(self.axis, self._slope(self.weight), self.bits)
        scale = (-region.at(region.log_slopes[self.axis], arb.union(*places))).exp()
        return bends.below(*places) * scale, bends.error * scale


class _Cell(NamedTuple):
    lo: arb
    hi: arb
    parts: Sequence[_Part]
    height: arb
    is_rough: bool  # whether its height varies by more than the integrals' errors


def _cell(lo: arb, hi: arb, parts: Sequence[_Part]) -> _Cell:
    rise = sum((part.rise(lo, hi) for part in parts), arb(0))
    start = sum((part.start for part in parts), arb(0))
    return _Cell(lo, hi, parts, start + rise, rise.rad() > start.rad())


def _slope(cell: _Cell) -> tuple[arb, arb]:
    slopes = [part.slope(cell.lo, cell.hi) for part in cell.parts]
    return sum((x for x, _ in slopes), arb(0)), sum((error for _, error in slopes), arb(0))


def _is_level(cell: _Cell) -> bool:
    return not abs(sum(_slope(cell))) > 0


def _is_undecided(cell: _Cell) -> bool:
    """Whether halving it may show a slope."""
    slope, error = _slope(cell)
    return (slope + error).contains(0) and slope.rad() > error.rad()


def _halved(cells: list[_Cell], is_wanted: Callable[[_Cell], bool]) -> list[_Cell]:
    """Until none is wanted."""
    done = []
    for cell in (cells := list(cells)):
        lo, hi = cell.lo.upper(), cell.hi.lower()
        if len(cells) < _MOST_CELLS and is_wanted(cell) and lo < (middle := between(lo, hi)) < hi:
            cells += _cell(cell.lo, middle, cell.parts), _cell(middle, cell.hi, cell.parts)
        else:
            done.append(cell)
    return done


def _narrowed(cells: list[_Cell], levels: arb) -> list[_Cell]:
    """Those that meet some levels come to vary far less than the levels do."""
    least = levels.rad() / 8
    return _halved(
        cells, lambda x: x.is_rough and x.height.rad() > least and x.height.overlaps(levels)
    )


def _runs(cells: list[_Cell]) -> list[list[_Cell]]:
    """The cells in order, grouped where they touch."""
    runs: list[list[_Cell]] = []
    for cell in sorted(cells, key=lambda cell: cell.lo.mid()):
        if runs and runs[-1][-1].hi is cell.lo:
            runs[-1].append(cell)
        else:
            runs.append([cell])
    return runs


class Levels:
    """For regions in which the limits of one variable are numbers."""

    def __init__(self, regions: Sequence[Region], axis: int, bits: int) -> None:
        parts = [(_Part(region, axis, bits), *region.limits[axis]) for region in regions]
        ends = sorted(end for _, *pair in parts for end in pair)
        ends = ends[:1] + [b for a, b in itertools.pairwise(ends) if a < b]
        balls = [arb(x) if is_infinite(x) else graph.enclose(x) for x in ends]
        self.exact, self.steps = dict(zip(map(id, balls), ends, strict=True)), bits
        self.cells = [
            _cell(balls[k], balls[k + 1], [x for x, lower, upper in parts if lower <= end < upper])
            for k, end in enumerate(ends[:-1])
        ]

    def peaks(self) -> list[arb]:
        """Balls that hold all the highest points between them."""
        cells = self.cells
        for _ in range(self.steps):
            least = max(cell.height.lower() for cell in cells)
            cells = [cell for cell in cells if not cell.height < least]
            cells = _narrowed(cells, least.union(max(cell.height.upper() for cell in cells)))

        # A density is level at its top, so its slope tells twice as many bits of the place.
        with suppress(Undecided, Undefined):  # its second derivative may have no bounded integral
            cells = _halved(cells, _is_undecided)
            cells = [x for x in cells if _is_level(x) or {id(x.lo), id(x.hi)} & self.exact.keys()]
        return [_hull(run[0].lo, run[-1].hi) for run in _runs(cells)]

    def region(self, share: Number, below: Callable[[arb], arb]) -> list[arb]:
        """The ends of the highest intervals that hold a share of the mass, or none if unclear."""

        def mass(cells: list[_Cell]) -> arb:
            runs = _runs(inside + cells)
            return sum((below(run[-1].hi) - below(run[0].lo) for run in runs), arb(0))

        cells, inside = self.cells, list[_Cell]()
        low, high = arb(0), max(cell.height.upper() for cell in cells)
        for _ in range(4 * self.steps):
            cells, before = _narrowed(cells, low.union(high)), high - low
            for level in [(low + before * k / 5).mid() for k in range(1, 5)]:
                if mass([x for x in cells if x.height > level]) > graph.enclose(share):
                    low = level
                elif mass([x for x in cells if not x.height < level]) < graph.enclose(share):
                    high = min(high, level)
            inside += [cell for cell in cells if cell.height > high]
            inside = [run[0]._replace(hi=run[-1].hi) for run in _runs(inside)]
            cells = [cell for cell in cells if not (cell.height > high or cell.height < low)]
            if high - low > before * 0.9:
                break
        ends: list[arb] = []
        for run in _runs(inside + cells):
            if not (cores := [cell for cell in run if cell.height > high]):
                return []
            core = max(cores, key=lambda cell: (cell.hi - cell.lo).mid())
            ends += _hull(run[0].lo, core.lo), _hull(core.hi, run[-1].hi)
        return ends


def _hull(x: arb, y: arb) -> arb:
    return x if x is y else x.union(y)
