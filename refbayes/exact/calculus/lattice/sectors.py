"""Bounds an integral outside a box, growing the box until that is small, or proves it infinite.

Each variable goes out from the peak by m >= 0: as m itself if it is the logarithm of a distance,
and otherwise as exp(m) - 1. Sorting the m's cuts space into sectors, in each of which the gaps
between them are coordinates, and every power of a variable is a monomial. Cells are boxes of gaps.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from refbayes.errors import Undecided, Undefined
from refbayes.exact.calculus.lattice.arithmetics.growth import Growth
from refbayes.exact.calculus.lattice.arithmetics.intervals import Interval
from refbayes.exact.calculus.lattice.arithmetics.kernels import Array
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT, SECOND
from refbayes.exact.calculus.lattice.boxes import halves, log_sum, on_boxes, upper, worst
from refbayes.exact.calculus.lattice.evaluation import Chart, Evaluation
from refbayes.exact.calculus.lattice.fitting import Peak
from refbayes.exact.calculus.lattice.term import Term
from refbayes.exact.calculus.lattice.terms import Terms

_MOST_CELLS, _MOST_ROUNDS = 60_000, 48
_PRICE = 8_000  # about the work of one logarithm on a cell
# After so much work, the near field gets whatever has a bound, but not a small enough one.
_HASTE = SECOND
# Cells that have no bound at all get less patience: so many for each sector, or so much work.
_SECTOR_CELLS, _HOPELESS_WORK = 25, 1.5 * SECOND
# By whether a variable is a logarithm: how far out m is cheap to integrate, and possible at all.
_CHEAP, _FARTHEST = np.array([8, 128]), np.array([300, 2**16])
_ROOM, _EASY_CELLS, _SLACK = 10, 3_000, 150


@dataclass
class _Cells:
    """Variable j goes out on the side sides[j], by the sum of the gaps from ranks[j] on.

    The log density, with the Jacobian, is below base + slopes · γ. All weights share that line.
    """

    sides: Array
    ranks: Array
    lo: Array
    hi: Array
    base: Array
    slopes: Array

    @classmethod
    def of(cls, sides: Array, ranks: Array, lo: Array, hi: Array) -> _Cells:
        return cls(sides, ranks, lo, hi, np.full(len(lo), np.inf), np.zeros(lo.shape))

    def __getitem__(self, index: Array) -> _Cells:
        return _Cells(*(x[index] for x in vars(self).values()))

    def __add__(self, other: _Cells) -> _Cells:
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return _Cells(*map(np.concatenate, pairs))

    def __len__(self) -> int:
        return len(self.lo)

    def distances(self, gaps: Array) -> Array:
        """Exact, since the gaps' ends are short."""
        return np.take_along_axis(gaps[:, ::-1].cumsum(1)[:, ::-1], self.ranks, 1)

    def is_beyond(self, reach: Array) -> Array:
        return (self.distances(self.hi) > reach).any(1)

    def middles(self) -> _Cells:
        is_finite, middle = self.hi < np.inf, (self.lo + self.hi) / 2
        ends = (np.where(is_finite, middle, end) for end in (self.lo, self.hi))
        return _Cells.of(self.sides, self.ranks, *ends)

    def split(self, axes: Array) -> _Cells:
        cuts = np.where(self.hi < np.inf, (self.lo + self.hi) / 2, (2 * self.lo).clip(2))
        lo, hi, parents = halves(self.lo, self.hi, axes, cuts)
        return _Cells.of(self.sides[parents], self.ranks[parents], lo, hi)

    def directions(self) -> Array:
        """By cell, its endless gaps and then the others, as far as any cell has endless ones."""
        is_endless = self.hi == np.inf
        return np.argsort(~is_endless, 1, kind="stable")[:, : is_endless.sum(1).max(initial=1)]


def log_integrals(base: Interval, slopes: Interval, is_endless: Array = True) -> Array:
    """Above log ∫ exp(base + slopes · γ), over the endless directions."""
    lengths = np.where(is_endless, Interval((-slopes.hi).clip(0)).power(-1).hi, 1)
    return upper(Interval(lengths).log().total() + base.hi[0])


def _across_ridges(summands: list[Growth], slopes: Array) -> list[Growth]:
    """A negative monomial that grows in one direction and dies in another has tangents too.

    Each takes the one that just overcomes the slopes that are left. If none does, there are none.
    """
    is_changed = False
    for k, x in enumerate(summands):
        rates = x.rates.lo + np.zeros(slopes.shape)
        needed = np.where((rates > 0) & (slopes > -0.25), (slopes + 0.5) / rates, 0).max(0)
        is_used = (x.factor.hi < 0) & (rates.min(0) < 0) & (needed > 0) & (needed < np.inf)
        if is_used.any():
            tangent = x.tangent_above(np.where(is_used, needed, 1))
            summands[k], is_changed = tangent.where(is_used, x), True
            slopes = slopes + np.where(is_used, tangent.slopes.hi, 0)
    return summands * is_changed


class Sectors:
    """`forms` are some ceilings and then the log density. `is_straight` variables go out as m."""

    def __init__(
        self,
        terms: Terms,
        forms: list[Term],
        peak: Peak,
        is_straight: Array,
        names: Sequence[str],
        is_grouped: bool = False,
    ) -> None:
        self.is_grouped = is_grouped
        self.terms, self.forms, self.spreads = terms, forms, peak.spreads
        self.is_straight, self.names = is_straight, names
        self._centred = Chart(peak.place, np.eye(len(names)))
        ends = np.full((1, len(names)), np.inf)
        self._everywhere = on_boxes(self._centred, -ends, ends)
        self._kinds, self._top = is_straight.astype(int), np.inf
        self._limit, self._is_hasty = np.inf, False
        # The cells, and how far out each m has been left to the near field.
        self._state = self._sectors(), np.zeros(1)
        self._latest: dict[bytes, tuple[Evaluation, Growth]] = {}

    def _evaluation(self, cells: _Cells) -> tuple[Evaluation, Growth]:
        """Of terms on the cells; and the logarithm of the Jacobian. The latest are kept."""
        key = b"".join(x.tobytes() for x in (cells.sides, cells.ranks, cells.lo, cells.hi))
        found = self._latest.pop(key, None) or self._new_evaluation(cells)
        self._latest = dict([*self._latest.items()][-3:]) | {key: found}
        return found

    def _new_evaluation(self, cells: _Cells) -> tuple[Evaluation, Growth]:
        is_endless, gaps, z = cells.hi == np.inf, cells.directions(), []
        lo, hi = map(cells.distances, (cells.lo, np.where(is_endless, cells.lo, cells.hi)))
        moves = np.take_along_axis(is_endless, gaps, 1).T & (cells.ranks.T[:, None] <= gaps.T)
        jacobian = [Growth.of((Interval(np.zeros((1, len(cells)))), Interval(0.0 * gaps.T)))]
        for j, spread in enumerate(map(Interval, self.spreads)):
            m = Growth.of((Interval(lo[None, :, j], hi[None, :, j]), Interval(1.0 * moves[j])))
            if not self.is_straight[j]:
                jacobian += m, m.lift(spread.log())
                m = (m.exp() + m.lift(Interval(-1.0))).scaled(spread)
            z.append(m.scaled(Interval(1.0 * cells.sides[None, :, j])))
        return Evaluation(self._centred, z, gaps.T.shape, float, self.is_grouped), Growth.sum(
            jacobian
        )

    def _errors(self, cells: _Cells, weight: Term, widths: Array, allowed: float) -> Array:
        """Above the logarithm of each cell's integral."""
        errors = np.full(len(cells), np.inf)
        # The line that is known comes first, and then the cheap forms.
        for form in [None] * bool((cells.base < np.inf).any()) + self.forms:
            is_left = errors <= allowed
            is_left |= self._is_near(cells, errors - allowed) & (form is not self.forms[0])
            if len(places := np.flatnonzero(~is_left)):
                part = cells[places]
                errors[places] = self._lowered(part, form, weight, widths[places], errors[places])
                cells.base[places], cells.slopes[places] = part.base, part.slopes
        return errors

    def _lowered(
        self, cells: _Cells, form: Term | None, weight: Term, widths: Array, errors: Array
    ) -> Array:
        """Where a form's line gives a smaller error, the cells take it."""
        cost = (form or weight).grouped_cost if self.is_grouped else (form or weight).cost
        if ACCOUNT.spent + len(cells) * cost * _PRICE > self._limit:
            self._limit = -np.inf
            return errors
        (at, jacobian), gaps = self._evaluation(cells), cells.directions()
        size = at.remembering(self.terms.log_size(weight), _MOST_CELLS / len(cells))
        widths = np.where(widths < np.inf, widths, 1)
        is_endless = np.take_along_axis(cells.hi == np.inf, gaps, 1).T
        volumes = Interval(widths.T).log().total()

        def lowered(base: Array, slopes: Array) -> Array:
            height = size.base + base + volumes, size.slopes + slopes
            found = log_integrals(*height, is_endless)
            if self._top < np.inf:  # a bounded weight's own line may rise
                level = volumes.map(np.atleast_2d) + base + self._top, Interval(slopes)
                found = np.minimum(found, log_integrals(*level, is_endless))
            is_lower, wide = found < errors, np.zeros(cells.lo.shape)
            np.put_along_axis(wide, gaps, (slopes + np.zeros(gaps.T.shape)).T, 1)
            cells.base = np.where(is_lower, base.reshape(-1), cells.base)
            cells.slopes = np.where(is_lower[:, None], wide, cells.slopes)
            return np.minimum(found, errors)

        if form is None:
            return lowered(cells.base, np.take_along_axis(cells.slopes, gaps, 1).T)
        height = at(form) + jacobian
        errors = lowered(height.base.hi, height.slopes.hi)
        if not size.slopes.is_finite.all():  # a weight that outgrows lines must meet the density
            both = height + size
            errors = np.minimum(errors, log_integrals(both.base + volumes, both.slopes, is_endless))
        if (errors == np.inf).any():
            shift, parts = self.terms.expanded(form)
            summands = [at(shift), *(at(self.terms.product(*pair)) for pair in parts)]
            if tangents := _across_ridges(summands, (height.slopes + size.slopes).hi):
                above = Growth.sum([*tangents, jacobian])
                errors = lowered(above.base.hi, above.slopes.hi)
        if (errors == np.inf).any() and form is self.forms[-1]:
            least = Growth.sum([height, at(weight).log_size()])
            is_finite = (least.base.lo[0] > -np.inf) & (least.slopes.lo > -np.inf).all(0)
            is_level = (least.slopes.lo >= 0) & is_endless & (cells.lo < cells.hi).all(1)
            for cell, k in np.argwhere((is_level & is_finite).T)[:1]:
                direction = self._direction(cells, cell, gaps[cell, k])
                raise Undefined(f"the integral diverges {direction}")
        return errors

    def _direction(self, cells: _Cells, cell: Array, gap: Array) -> str:
        moving = np.flatnonzero(cells.ranks[cell] <= gap).tolist()
        ends = ["upper" if side > 0 else "lower" for side in cells.sides[cell]]
        return "towards " + " and ".join(f"the {ends[j]} end of {self.names[j]}" for j in moving)

    def _sectors(self) -> _Cells:
        count = len(self.names)
        sides, ranks = (
            itertools.product((1, -1), repeat=count),
            itertools.permutations(range(count)),
        )
        sides, ranks = np.moveaxis(np.array(list(itertools.product(sides, ranks))), 1, 0)
        return _Cells.of(sides, ranks, np.zeros(sides.shape), np.full(sides.shape, np.inf))

    def bound(self, weight: Term, goal: float, patience: float = np.inf) -> tuple[float, Array]:
        """It gives up rather than do more work than `patience`."""
        (cells, reach), start = self._state, ACCOUNT.spent
        self._limit, self._is_hasty = start + patience, False
        self._top = upper(self._everywhere.remembering(self.terms.log_size(weight))).max()
        cells = cells[np.arange(len(cells))]
        errors = self._errors(cells, weight, cells.hi - cells.lo, goal - math.log(len(cells)))
        spent, easy, unbounded = 0, 0, [0]
        for turn in itertools.count():
            # Once it is being refined, some room is left for later weights, if that comes easily.
            is_easy = spent < _EASY_CELLS
            self._is_hasty = ACCOUNT.spent - start > _HASTE or spent > 3 * _EASY_CELLS
            if (total := log_sum(errors)) <= goal - _ROOM * (turn > 0 and is_easy and easy < 4):
                break
            easy += total <= goal
            is_bad, allowed = worst(errors, goal - 2 - _ROOM * is_easy)
            bad = cells[is_bad]
            spent += len(bad) * (1 if turn > 2 else 2 ** max(0, len(self.names) - 2))
            unbounded.append(int((errors == np.inf).sum()))
            is_lost = (bad.distances(bad.lo) > _FARTHEST[self._kinds]).any()
            is_lost |= self._is_spreading(unbounded, ACCOUNT.spent - start)
            is_lost |= ACCOUNT.spent > self._limit
            if is_lost or turn > _MOST_ROUNDS or spent > _MOST_CELLS:
                if total <= goal:
                    break
                cell = bad.lo.max(1).argmax()
                gap = np.where(bad.hi[cell] == np.inf, bad.lo[cell] + 1, 0).argmax()
                raise Undecided(
                    f"an integral has no proved bound {self._direction(bad, cell, gap)}"
                )
            new, reach = self._refined(bad, errors[is_bad], weight, allowed, reach)
            is_kept = ~is_bad & cells.is_beyond(reach)
            new = new[new.is_beyond(reach)]
            found = self._errors(new, weight, new.hi - new.lo, allowed - 4)
            cells, errors = cells[is_kept] + new, np.concatenate([errors[is_kept], found])
        self._state = cells, reach
        widths = (Interval(reach).exp() * self.spreads).hi
        return log_sum(errors), np.where(self.is_straight, reach, widths)

    def _is_spreading(self, unbounded: list[int], work: float) -> bool:
        """From the cells with no bound in each turn: whether cuts are only making more of them."""
        most = _SECTOR_CELLS * 2 ** len(self.names) * math.factorial(len(self.names))
        rises = [b > 1.2 * a for a, b in itertools.pairwise(unbounded[1:])]
        is_long = sum(unbounded) > most or rises[-3:] == [True] * 3
        return is_long and rises[-1:] == [True] and work > _HOPELESS_WORK

    def _is_near(self, cells: _Cells, excess: Array) -> Array:
        """Whether a cheap step outwards may do, which costs far less than cuts in other ways."""
        # Most slopes are those of a tangent to an exponential.
        steps = np.log1p(excess[:, None] / (-cells.slopes).clip(1e-9))
        ends = np.where(cells.hi == np.inf, cells.lo + steps, cells.hi)
        is_cheap = (cells.distances(ends) <= _CHEAP[self._kinds]).all(1)
        return is_cheap | (self._is_hasty & (excess < np.inf))

    def _refined(
        self, cells: _Cells, errors: Array, weight: Term, allowed: float, reach: Array
    ) -> tuple[_Cells, Array]:
        """A cell is too wide if the bound through its middle is good, and else too near."""
        widths, is_endless = cells.hi - cells.lo, cells.hi == np.inf
        is_cheap = ~cells.is_beyond(np.maximum(reach, _CHEAP[self._kinds]))
        finite, starts = np.where(is_endless, 0, widths), np.where(is_endless, cells.lo, np.inf)
        is_near = self._is_near(cells, errors - allowed)
        is_near |= (errors < allowed + _SLACK) & self.is_straight.all()
        probes, asked = errors.copy(), ~is_near & ~is_cheap
        probes[asked] = self._errors(cells[asked].middles(), weight, widths[asked], allowed - 2)
        is_near |= probes > allowed - 2
        is_given = ~is_endless.any(1) & (is_cheap | (finite.max(1) <= np.where(is_near, 4, 0.5)))
        is_given |= ~is_endless.any(1) & is_near & self.is_straight.all()
        is_given |= ~is_endless.any(1) & self._is_hasty & (errors < np.inf)
        # With no bound at all, either may be the trouble, so the two take turns.
        is_wide = finite.max(1) * starts.min(1) >= 4
        is_near |= (errors == np.inf) & (finite.max(1) * starts.min(1) < 0.25)
        axes = is_endless & (starts == starts.min(1, keepdims=True)) & is_near[:, None]
        narrows = ~axes.any(1) | ((probes == np.inf) & is_wide)
        axes |= narrows[:, None] & ~is_endless & (2 * finite > finite.max(1, keepdims=True))
        axes |= is_endless & ~axes.any(1, keepdims=True)
        reach = np.maximum(reach, cells.distances(cells.hi)[is_given].max(0, initial=0))
        return cells[~is_given].split(axes[~is_given]), reach
