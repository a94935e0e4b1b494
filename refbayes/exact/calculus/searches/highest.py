"""The parts of a range that may hold a long function's greatest value, by branch and bound.

Heights are far cheaper to bound than slopes, so the search for turns is kept to those parts.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from flint import arb

from refbayes.exact.calculus.ends.near_ends import from_end
from refbayes.exact.calculus.functions.centred import factors_of
from refbayes.exact.calculus.functions.function import Function
from refbayes.exact.calculus.functions.rows import Rows, RowSum
from refbayes.exact.calculus.searches.root_search import between
from refbayes.exact.core import arithmetic, graph
from refbayes.exact.core.arithmetic import exactly
from refbayes.exact.core.balls import INFINITE, NAN, precision
from refbayes.exact.core.deciding import FIRST_PRECISION, is_evidently_positive
from refbayes.exact.core.number import ONE, Number, Real, has_free_variable, is_infinite

_REACH = arb(2) ** -48
_CELLS, _CELLS_A_ROW = 32, 4
# A cell is done when its bounds differ by this share of the best height.
_TIGHT = 2**-4

Places = list[Sequence[int]]


class _Cell(NamedTuple):
    """The rows that still vary on it, by term, and a ball around the sum of the others."""

    start: arb
    stop: arb
    places: Places
    settled: arb
    value: arb


def _terms(x: Number, like: Function, scale: Number = ONE) -> Iterator[Rows]:
    factors = factors_of(x)
    varying = [factor for factor in factors if has_free_variable(factor)]
    if len(varying) == 1 and isinstance(inner := varying[0], Real):
        size = scale * arithmetic.product(f for f in factors if f is not inner)
        if inner.op is arithmetic.SUM:
            yield from (term for arg in inner.args for term in _terms(arg, like, size))
            return
        if isinstance(inner.op, RowSum) and not inner.args[0].args:  # type: ignore[union-attr]
            yield inner.op.rows.of(size * inner.op.rows.function.body)
            return
    yield Rows(Function(like.parameters, scale * x))


def _has_x_once(function: Function) -> bool:
    """Then its enclosure on a cell is as tight as can be."""
    x = function.parameters[0]
    uses = (
        [y for y in node.args if isinstance(y, Real) and x in y.free] for node in function.nodes
    )
    return all(len(args) < 2 for args in uses)


def _top(ball: arb) -> arb:
    return ball.upper() if ball.is_finite() else INFINITE


class _Search:
    def __init__(self, function: Function) -> None:
        self.terms, self.best = list(_terms(function.body, function)), arb(0)
        self.count = sum(len(term.rows) for term in self.terms)

    def _values(self, x: arb, places: Places) -> list[list[arb]]:
        return [term.at(x, own) for term, own in zip(self.terms, places, strict=True)]

    def cell(self, start: arb, stop: arb, places: Places, settled: arb) -> _Cell:
        """Rows that hardly vary on a cell are settled, and cost its halves nothing."""
        values, least = self._values(start.union(stop), places), self.best * _TIGHT / self.count
        value, kept = sum(itertools.chain(*values), settled), []
        for own, balls in zip(places, values, strict=True):
            varies = [not ball.rad() < least for ball in balls]
            kept.append(list(itertools.compress(own, varies)))
            settled = sum((x for x, stays in zip(balls, varies, strict=True) if not stays), settled)
        return _Cell(start, stop, [*kept], settled, value)

    def halves(self, cell: _Cell) -> list[_Cell]:
        middle = between(cell.start, cell.stop)
        height = sum(itertools.chain(*self._values(middle, cell.places)), cell.settled)
        self.best = height.lower() if height > self.best else self.best
        ranges = (cell.start, middle), (middle, cell.stop)
        return [self.cell(*ends, cell.places, cell.settled) for ends in ranges]

    def edge(self, end: Number, step: Number) -> tuple[Number, arb]:
        """An exact point near an end, and a ball around the values between the two."""
        reach = exactly(_REACH)
        limit = -step / reach if is_infinite(end) else end + step * reach
        point = -2 * step / reach if is_infinite(end) else end + step * reach / 2
        point = exactly((+graph.enclose(point)).mid())
        if not is_evidently_positive((limit - point) * step):
            return point, NAN
        nears = (
            term.of(from_end(term.function, end, step).body).envelopes(_REACH)
            for term in self.terms
        )
        return point, sum((near.range() for near in itertools.chain(*nears)), arb(0))

    def survivors(self, start: arb, stop: arb) -> list[_Cell]:
        everything: Places = [range(len(term.rows)) for term in self.terms]
        order, done = itertools.count(), []
        heap = [(-INFINITE, next(order), self.cell(start, stop, everything, arb(0)))]
        for _ in range(_CELLS + _CELLS_A_ROW * self.count):
            if not heap or _top(heap[0][2].value) < self.best:
                break
            cell = heapq.heappop(heap)[2]
            is_point = not cell.start < between(cell.start, cell.stop) < cell.stop
            if is_point or not any(cell.places) or cell.value.rad() < self.best * _TIGHT:
                done.append(cell)
            else:
                for half in self.halves(cell):
                    heapq.heappush(heap, (-_top(half.value), next(order), half))
        cells = [*done, *(cell for _, _, cell in heap)]
        return sorted((c for c in cells if not _top(c.value) < self.best), key=lambda c: c.start)


def high_ranges(function: Function, lower: Number, upper: Number) -> list[tuple[Number, Number]]:
    """Ranges outside which the function is proved to stay below a positive value that it takes.

    There are none if its bounds are too loose to be of use.
    """
    width = ONE if is_infinite(upper - lower) else upper - lower
    with precision(FIRST_PRECISION):
        search = _Search(function)
        if search.count > 1 and not all(_has_x_once(term.function) for term in search.terms):
            return []
        (start, before), (stop, after) = search.edge(lower, width), search.edge(upper, -width)
        if not lower < start < stop < upper:
            return []
        cells = search.survivors(graph.enclose(start).mid(), graph.enclose(stop).mid())
        if not all(cell.value.is_finite() for cell in cells):
            return []
        is_high = [not ball < search.best for ball in (before, after)]
    ranges = [(exactly(cell.start), exactly(cell.stop)) for cell in cells]
    ranges = [(lower, start)] * is_high[0] + ranges + [(stop, upper)] * is_high[1]
    joined = ranges[:1]
    for first, last in ranges[1:]:
        joined.append((joined.pop()[0] if joined[-1][1] == first else first, last))
    return joined
