"""The one pass over a term, in any of the arithmetics."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from flint import ctx

from refbayes.exact.calculus.lattice.arithmetics.floats import Floats, softplus_sum
from refbayes.exact.calculus.lattice.arithmetics.intervals import NOTHING, Interval
from refbayes.exact.calculus.lattice.arithmetics.kernels import BLOCK, Array
from refbayes.exact.calculus.lattice.arithmetics.precise import of_floats, of_numbers
from refbayes.exact.calculus.lattice.arithmetics.specials import LOG_ERFC
from refbayes.exact.calculus.lattice.arithmetics.strips import Strip
from refbayes.exact.calculus.lattice.row_groups import RowGroups
from refbayes.exact.calculus.lattice.term import GROUPS, Term
from refbayes.exact.core import arithmetic

_SUMS, _MOST_REMEMBERED = ("total", "table"), 256


def _format(dtype: Any) -> Hashable:
    return ctx.prec if dtype is object else dtype


def _is(term: Term, value: int) -> bool:
    return not term.rows and arithmetic.known(term.data[0]) == value


def _enclosure(constant: Term, dtype: Any) -> Any:
    if (key := _format(dtype)) not in constant.enclosures:
        column = of_numbers(constant.data, dtype)
        is_nothing = dtype is not object and _is(constant, 0)
        constant.enclosures[key] = NOTHING if is_nothing else column if constant.rows else column[0]
    return constant.enclosures[key]


def _groups_of(total: Term) -> RowGroups:
    if RowGroups not in total.enclosures:
        rows = total.args[0].rows
        columns = (x for x in total.walk() if x.is_constant and x.rows == rows)
        middles = [_enclosure(x, float).middle for x in columns]
        total.enclosures[RowGroups] = RowGroups.of(middles, GROUPS)
    return total.enclosures[RowGroups]


@dataclass(eq=False)
class Chart:
    """The terms' variables are centre + matrix × z."""

    centre: Array
    matrix: Array
    _forms: dict[Hashable, Any] = field(default_factory=dict)

    def form(self, term: Term, dtype: Any) -> tuple[Any, dict[int, Any]]:
        """The linear part of a sum, or a variable, in z: so a thin slanted box stays thin."""
        if (key := (term, _format(dtype))) not in self._forms:
            if term.op == "sum":
                shift = _enclosure(term.args[0], dtype)
                scales = {x.data: _enclosure(c, dtype) for c, x in term.parts if x.op == "variable"}
            else:
                shift, scales = of_floats(0.0, dtype), {term.data: of_floats(1.0, dtype)}
            slopes: dict[int, Any] = {}
            for j, scale in scales.items():
                if self.centre[j]:
                    shift = shift + scale * of_floats(self.centre[j], dtype)
                for k in np.flatnonzero(self.matrix[j]).tolist():
                    entry = self.matrix[j, k]
                    slope = scale if entry == 1 else scale * of_floats(entry, dtype)
                    slopes[k] = slopes[k] + slope if k in slopes else slope
            self._forms[key] = shift, dict(sorted(slopes.items()))
        return self._forms[key]


class Evaluation:
    """Values of terms at z, whose arrays broadcast to `shape`. Rows get a new first axis.

    With `is_grouped`, a long sum is enclosed from a few groups of its rows: loosely, but quickly.
    """

    def __init__(
        self,
        chart: Chart,
        z: Sequence[Any],
        shape: tuple[int, ...],
        dtype: Any = float,
        is_grouped: bool = False,
    ) -> None:
        self.is_grouped = is_grouped
        self.chart, self.z, self.shape, self.dtype = chart, z, shape, dtype
        self._values: dict[Term, Any] = {}  # in the order of their last use

    def __call__(self, term: Term) -> Any:
        return self._value(term, slice(None), {})

    def remembering(self, term: Term, room: float = _MOST_REMEMBERED) -> Any:
        """Its value. The latest few values and all sums over rows stay, for other terms."""
        value = self(term)
        others = [x for x in self._values if x.op not in _SUMS]
        for x in others[: max(0, len(others) - int(min(room, _MOST_REMEMBERED)))]:
            del self._values[x]
        return value

    def _placed(self, column: Any, rows: Any) -> Any:
        if not column.shape:
            return column
        entries = rows.hulls(column) if type(rows) is RowGroups else column[rows]
        return entries.map(lambda x: x.reshape((-1,) + (1,) * len(self.shape)))

    def _value(self, term: Term, rows: Any, in_rows: dict[Term, Any]) -> Any:
        known = in_rows if term.rows else self._values
        known[term] = known.pop(term) if term in known else self._worked_out(term, rows, in_rows)
        return known[term]

    def _worked_out(self, term: Term, rows: Any, in_rows: dict[Term, Any]) -> Any:
        lift = self.z[0].lift
        if term.is_constant:
            return lift(self._placed(_enclosure(term, self.dtype), rows))
        if term.op == "total" and self.is_grouped and term.may_be_grouped:
            groups = _groups_of(term)
            counts = self._placed(Interval(1.0 * groups.counts), slice(None))
            return self._value(term.args[0], groups, {}).scaled(counts).total()
        if term.op == "total":
            return self._logistic(term) or self._total(term.args[0], 0, term.args[0].rows)
        if term.op == "any":
            return self._any(term.args[0])
        if term.op == "exp" and term.args[0].data is LOG_ERFC and type(self.z[0]) is Strip:
            return LOG_ERFC.exp_strip(self._value(term.args[0].args[0], rows, in_rows))
        if term.op == "rising":
            return self._value(term.args[0], rows, in_rows)
        if term.op in ("sum", "variable"):
            summands = self._line(term, rows)
            for scale, part in term.parts:
                if part.op != "variable":
                    value = self._value(part, rows, in_rows)
                    by = self._placed(_enclosure(scale, self.dtype), rows)
                    summands.append(
                        value if _is(scale, 1) else -value if _is(scale, -1) else value.scaled(by)
                    )
            return self.z[0].sum(summands)
        first, *others = (self._value(arg, rows, in_rows) for arg in term.args)
        if term.op in ("table", "entry"):
            return term.data([first, *others], self.dtype) if others else first[term.data]
        if term.op == "inner":
            return term.data(first, *others)
        if term.op == "product":
            return functools.reduce(operator.mul, others, first)
        return getattr(first, term.op)(*[term.data] * (term.data is not None), *others)

    def _line(self, term: Term, rows: Any) -> list[Any]:
        """The summands of a sum's linear part."""
        shift, slopes = self.chart.form(term, self.dtype)
        summands = [] if shift is NOTHING else [self.z[0].lift(self._placed(shift, rows))]
        return summands + [self.z[k].scaled(self._placed(x, rows)) for k, x in slopes.items()]

    def _logistic(self, term: Term) -> Floats | Interval | None:
        if (kind := type(self.z[0])) not in (Floats, Interval) or not term.logistic:
            return None
        (scale, line), sums = term.logistic, []
        most = max(16, 64 * BLOCK // sum(z.middle.size for z in self.z))
        for places in scale.places if scale.rows else [np.arange(line.rows)]:
            by = _enclosure(scale, self.dtype)[places[0] if scale.rows else ()]
            for rows in np.array_split(places, -(-len(places) // most)):
                lines = [x if kind is Floats else Floats.lift(x) for x in self._line(line, rows)]
                if not (found := softplus_sum(lines, len(rows), self.shape)):
                    return None
                sums.append(found.scaled(by))
        return Floats.sum(sums) if kind is Floats else Floats.sum(sums).interval()

    def _any(self, term: Term) -> Any:
        """It holds each row's value."""
        step = max(1, 4 * BLOCK // math.prod(self.shape))
        parts = (slice(start, start + step) for start in range(0, term.rows, step))
        found = (self._value(term, rows, {}).any_row() for rows in parts)
        return functools.reduce(lambda x, y: x.hull(y), found)

    def _total(self, summand: Term, start: int, stop: int) -> Any:
        block = BLOCK if type(self.z[0]) is Interval else 4 * BLOCK
        if stop - start == 1 or (stop - start) * math.prod(self.shape) <= block:
            return self._value(summand, slice(start, stop), {}).total()
        middle = (start + stop) // 2
        return self._total(summand, start, middle) + self._total(summand, middle, stop)


def at_nodes(
    term: Term, chart: Chart, z: Sequence[Any], shape: tuple[int, ...], dtype: Any, error: float
) -> Any:
    """In plain floats, if those keep within an error."""
    if dtype is not object and term.suits_floats:
        found = Evaluation(chart, list(map(Floats.lift, z)), shape, dtype)(term)
        if found.error <= error:
            return found.interval()
    return Evaluation(chart, z, shape, dtype)(term)
