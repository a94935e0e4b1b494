"""Finite unknowns are summed out of tables, whose entries may be formulas in the other unknowns."""

from __future__ import annotations

import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from refbayes.errors import InvalidInput, RefbayesError, Undefined
from refbayes.exact import (
    ONE,
    WORK,
    ZERO,
    Column,
    Number,
    Rational,
    Real,
    has_free_variable,
    number,
    product,
    total,
    where,
)
from refbayes.exact.algebra import NOUGHT, Algebra, Atom, Monomial, Poly, has_choice
from refbayes.exact.algebra.unknowns import at_rows, switches
from refbayes.models.engine.chances import listed
from refbayes.models.engine.conditions import is_met, not_proved
from refbayes.models.engine.contraction import Contraction, Table, sampled
from refbayes.models.engine.density import Density, Factor, Impossible, check_terms, named
from refbayes.models.engine.statements import Condition, stated
from refbayes.models.engine.steps import Draws, Step, at, floats

if TYPE_CHECKING:
    from numpy.random import Generator

RULE = "A finite sum removes {}."
FORWARD = "No data depend on {}, which costs nothing until it is asked for."

_LONG = 200


class Cell(NamedTuple):
    """The log density at some values of the finite unknowns, where no indicator is zero.

    A fault counts only if the other factors leave these values possible.
    """

    log_weight: Poly = NOUGHT
    indicators: tuple[Poly, ...] = ()
    fault: RefbayesError | None = None
    chance: Number = ONE  # in place of the log weight, in a table of fractions

    def logarithm(self, algebra: Algebra) -> Poly:
        return self.log_weight + algebra.log(algebra.read(self.chance))


def tabulated(
    density: Density, variables: Sequence[Atom], factors: Iterable[Factor]
) -> list[Table]:
    """A table of cells for each group of unknowns that some factors hold. None is impossible."""
    algebra, inside = density.algebra, set(variables)
    groups: dict[tuple[Atom, ...], list[Any]] = {}
    tables = []
    for factor in sorted(factors, key=lambda factor: not factor.is_condition):
        if isinstance(factor.content, dict):
            tables.append(_of_chances(density, tuple(sorted(factor.scope)), factor.content))
            continue
        groups.setdefault(tuple(sorted(factor.scope & inside)), []).append(factor.content)
    groups |= {(x,): [] for x in sorted(inside.difference(*groups, *(t.scope for t in tables)))}
    for scope, own in groups.items():
        # Terms that were multiplied out go together, since their infinite parts may cancel.
        contents = [content for content in own if not isinstance(content, Poly)]
        contents.append(algebra.formula(Poly.sum(x for x in own if isinstance(x, Poly))))
        tables.append(_of_contents(density, scope, contents))
    return tables


def _of_contents(density: Density, scope: tuple[Atom, ...], contents: list[Any]) -> Table:
    """Each row's cell is the last one's but for the contents that change, as at a change point."""
    import numpy as np

    check_terms(math.prod(shape := [int(density.ranges[x].size) for x in scope]), named(scope))
    grid = np.meshgrid(*(np.array(density.ranges[x].keys(), object) for x in scope), indexing="ij")
    columns = {x.content: axis.ravel() for x, axis in zip(scope, grid, strict=True)}
    possible, changes = np.arange(math.prod(shape)), defaultdict[int, list[Any]](list)
    for place, content in enumerate(WORK.rounds(contents)):
        starts, cells = _runs(density, content, columns, len(possible))
        for row, cell in zip(possible[starts].tolist(), cells, strict=True):
            changes[row] += [(place, cell)] if cell else []
        if None in cells:
            kept = np.repeat(list(map(bool, cells)), np.diff([*starts, len(possible)]))
            possible, columns = possible[kept], {x: own[kept] for x, own in columns.items()}
    entries, current = np.full(math.prod(shape), None), dict[int, Cell]()
    log_weight, special = NOUGHT, dict[int, Cell]()
    for row in sorted(changes.keys() | (wanted := set(possible.tolist()))):
        old = [-current[place].log_weight for place, _ in changes[row] if place in current]
        log_weight = Poly.sum([log_weight, *old, *(cell.log_weight for _, cell in changes[row])])
        current.update(changes[row])
        special.update(changes[row])
        special = {k: cell for k, cell in sorted(special.items()) if cell.fault or cell.indicators}
        if row in wanted:
            whole = Cell(log_weight, tuple(x for cell in special.values() for x in cell.indicators))
            entries[row] = next((cell for cell in special.values() if cell.fault), whole)
    return Table(scope, entries.reshape(shape))


def _runs(
    density: Density, content: Any, columns: dict[Any, Any], count: int
) -> tuple[list[int], list[Cell | None]]:
    """The rows at which a content's cell may change, and its cell from each of them on."""
    import numpy as np

    formula = content.margin if isinstance(content, Condition) else content
    try:
        keys = [at_rows(x, columns, count) for x in switches(formula, columns)]
    except RefbayesError:  # in a row that may be impossible, or a branch that is not taken
        keys = [np.arange(count)]
    is_new = np.arange(count) == 0
    for key in keys:
        is_new[1:] |= key[1:] != key[:-1]
    starts, known, cells = np.flatnonzero(is_new).tolist(), dict[Any, Cell | None](), []
    for row in WORK.rounds(starts):
        if (key := tuple(own[row] for own in keys)) not in known:
            point = {x: density.algebra.read(number(own[row])) for x, own in columns.items()}
            known[key] = _cell(density, content, point)
        cells.append(known[key])
    return starts, cells


def _of_chances(density: Density, scope: tuple[Atom, ...], chances: dict[Any, Number]) -> Table:
    import numpy as np

    axes = [density.ranges[x].keys() for x in scope]
    cells = (Cell(chance=x) if x else None for x in map(chances.get, itertools.product(*axes)))
    return Table(scope, np.fromiter(cells, object).reshape(list(map(len, axes))))


def _cell(density: Density, content: Any, point: dict[Any, Poly]) -> Cell | None:
    algebra = density.algebra
    try:
        if not isinstance(content, Condition):
            term = algebra.expanded(algebra.read(content, point), most=1)
            term, count = algebra.apart_from_zero(term)
            if count:
                is_zero = Condition(algebra.formula(count), "==").indicator
                return Cell(term, (algebra.read(is_zero),))
            if not (powers := [c for m, c in term.terms.items() if algebra.log_zero in dict(m)]):
                return Cell(term)
            if min(powers) > 0:
                return None
            raise Undefined("the density is infinite at some value of a discrete unknown")
        margin = algebra.read(content.margin, point)
        if is_met(density, content._replace(margin=algebra.formula(margin))):
            return Cell()
        if margin.scope:
            doubt = content.fault and not_proved(margin)  # the indicator asks for cases first
            return Cell(indicators=(algebra.read(content.indicator, point),), fault=doubt)
        return Cell(fault=content.fault) if content.fault else None
    except (InvalidInput, Undefined) as problem:
        return Cell(fault=problem)


def mapped(cells: Table, convert: Any, nothing: Any) -> Table:
    import numpy as np

    entries = (nothing if cell is None else convert(cell) for cell in cells.entries.flat)
    return Table(cells.scope, np.fromiter(entries, object).reshape(cells.entries.shape))


def raise_faults(tables: Sequence[Table]) -> None:
    """Raise the fault of any cell that the other tables leave possible."""
    faulty = [
        k for k, t in enumerate(tables) if any(cell and cell.fault for cell in t.entries.flat)
    ]
    if not faulty:
        return
    import numpy as np

    possible = Contraction([mapped(cells, lambda cell: 1, 0) for cells in tables])
    for k in faulty:
        scope, cells = tables[k]
        ways = np.broadcast_to(possible.without(k).spread(scope), cells.shape)
        for cell, count in zip(cells.flat, ways.flat, strict=True):
            if cell and cell.fault and count:
                raise cell.fault


def _weight(algebra: Algebra, cell: Cell) -> Number:
    weight = algebra.writer.exponential(cell.log_weight) if cell.log_weight else cell.chance
    for indicator in cell.indicators:  # where one is zero, the weight may have no value
        weight = where(2 * algebra.formula(indicator) - 1, weight)
    return weight


def _in_integers(weights: Table) -> tuple[Table, Number]:
    """Over one denominator, where that can be: Python's integers are far quicker than fractions."""
    entries = list(weights.entries.flat)
    if not all(type(entry) is Rational for entry in entries):
        return weights, ONE
    scale = math.lcm(*{entry.denominator for entry in entries})
    return mapped(weights, lambda x: x.numerator * (scale // x.denominator), 0), ONE / scale


def _scope(tables: Iterable[Table]) -> frozenset[Atom]:
    cells = (cell for one in tables for cell in one.entries.flat if cell and cell.chance is ONE)
    return frozenset().union(
        *(p.scope for cell in cells for p in (cell.log_weight, *cell.indicators))
    )


def merged(rows: Iterable[Any], weights: Column) -> tuple[list[Any], Column]:
    """Each row once, with the sum of its weights."""
    groups = defaultdict(list)
    for place, row in enumerate(rows):
        groups[row].append(place)
    if len(groups) < len(weights):
        weights = Column.of(weights.take(group).sum() for group in groups.values())
    return list(groups), weights


class FiniteStep(Step):
    """Finite unknowns, whose chances are listed."""

    @property
    def has_means(self) -> bool:
        return not self.parents

    def chances(self, variables: Sequence[Atom]) -> tuple[list[tuple[Number, ...]], Any, Number]:
        """The rows of values that some sorted unknowns can have, their weights, and the total."""
        raise NotImplementedError

    def expect(self, formula: Number) -> Number:
        algebra = self.algebra
        variables = sorted(algebra.scope(formula).intersection(self.variables))
        rows, weights, mass = self.chances(variables)
        unknowns = [x.content for x in variables]
        if self.parents or len(rows) < _LONG or has_choice(formula):
            rounds = WORK.rounds(rows)
            points = (dict(zip(unknowns, map(algebra.read, row), strict=True)) for row in rounds)
            values = (algebra.formula(algebra.read(formula, point)) for point in points)
            return total(map(operator.mul, values, weights)) / mass
        columns = (Column.of(column) for column in zip(*rows, strict=True))
        return (
            Column.of(weights).map(lambda w, *row: w * at(formula, unknowns, *row), *columns).sum()
            / mass
        )

    def mean_of(self, monomial: Monomial) -> Poly | None:
        return self.algebra.read(self.expect(self.algebra.formula(Poly.of(monomial))))


class Summed(FiniteStep):
    def __init__(
        self, density: Density, variables: Sequence[Atom], cells: list[Table], rule: str = RULE
    ) -> None:
        super().__init__(density.algebra, variables, _scope(cells), rule)
        self.density, self.cells = density, cells

    @property
    def shared_cells(self) -> list[Table]:
        """The tables with which it joins other steps."""
        return self.cells

    @cached_property
    def _contracted(self) -> tuple[Contraction, Number]:
        raise_faults(self.cells)
        weights = [
            mapped(cells, lambda cell: _weight(self.algebra, cell), ZERO) for cells in self.cells
        ]
        tables, scales = zip(*map(_in_integers, weights), strict=True)
        return Contraction(tables), product(scales)

    @property
    def mass(self) -> Number:
        contraction, scale = self._contracted
        if not has_free_variable(mass := number(contraction.result.entries[()])) and not mass:
            raise Impossible
        return mass * scale

    def chances(self, variables: Sequence[Atom]) -> tuple[list[tuple[Number, ...]], Any, Number]:
        contraction = self._contracted[0]
        rows = itertools.product(*(self.density.ranges[x].values() for x in variables))
        weights = contraction.marginal(variables).entries.flat
        pairs = [
            (row, number(w))
            for row, w in zip(rows, weights, strict=True)
            if isinstance(w, Real) or w
        ]
        return (
            [row for row, _ in pairs],
            [w for _, w in pairs],
            number(contraction.result.entries[()]),
        )

    def draw(self, rng: Generator, count: int, known: Draws) -> Draws:
        import numpy as np

        def logarithms(cell: Cell | None) -> Any:
            size = count if self.parents else 1
            if cell is None or cell.fault:
                return np.full(size, -np.inf)
            if self.rule == FORWARD:  # its chances are at most 1, and may be zero
                with np.errstate(divide="ignore"):
                    return np.log(floats(known, size, _weight(self.algebra, cell)))
            values = floats(known, size, self.algebra.formula(cell.logarithm(self.algebra)))
            for indicator in map(self.algebra.formula, cell.indicators):
                values = np.where(floats(known, size, indicator) > 0, values, -np.inf)
            return values

        tables = [
            Table(scope, np.array(list(map(logarithms, cells.flat))).reshape(*cells.shape, -1))
            for scope, cells in self.cells
        ]
        places = sampled(tables, rng, count)
        return {x: as_floats(self.density.ranges[x].values())[places[x]] for x in self.variables}


class ForwardTable(Summed):
    """An unknown on which no data depend. With axes for its parents, it joins a Bayes net."""

    def __init__(
        self, density: Density, x: Atom, law: Any, parents: Iterable[Atom], axes: Sequence[Atom]
    ) -> None:
        Step.__init__(self, density.algebra, [x], parents, FORWARD)
        self.density, self._axes, self._stated = density, axes, (law, x.content.value)

    def _tabulated(self, axes: Sequence[Atom]) -> list[Table]:
        density, variables = self.density, [*self.variables, *axes]
        if self.parents <= set(axes) and (factor := listed(density, *self._stated)):
            return tabulated(density, variables, [factor])
        term, conditions = stated(*self._stated)
        factors = [Factor(self.parents.union(self.variables), term)]
        for condition in (c for c in conditions if not is_met(density, c)):
            if not (scope := self.algebra.scope(condition.margin)) <= {*variables}:
                condition = condition._replace(fault=None)  # the posterior has looked for it
            factors.append(Factor(scope, condition))
        return tabulated(density, variables, factors)

    @cached_property
    def cells(self) -> list[Table]:  # type: ignore[override]
        return self._tabulated(())

    @cached_property
    def shared_cells(self) -> list[Table]:
        return self._tabulated(self._axes)


def as_floats(values: Iterable[Number]) -> Any:
    """An array of them, of integers if they all are."""
    import numpy as np

    entries = list(values)
    is_whole = all(type(x) is Rational and x.denominator == 1 and abs(x) < 2**62 for x in entries)
    return np.array([int(x) if is_whole else float(x) for x in entries])
