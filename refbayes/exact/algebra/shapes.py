"""Rows of formulas that differ only in their constants, as one formula and a table."""

from __future__ import annotations

import operator
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from flint import fmpq, fmpq_mat

from refbayes.exact.algebra.algebra import Algebra
from refbayes.exact.algebra.polynomial import Atom, Kind, Monomial, Poly
from refbayes.exact.algebra.ranges import around
from refbayes.exact.algebra.unknowns import Unknown, unknowns_in
from refbayes.exact.calculus.functions.function import Function, substituted
from refbayes.exact.calculus.functions.rows import TableSum
from refbayes.exact.core import arithmetic, conditions, graph, powers
from refbayes.exact.core.inputs import extended
from refbayes.exact.core.number import Number, Rational, Real, rational
from refbayes.exact.core.primitive import Variable
from refbayes.exact.special import gamma, tails

_SMOOTH = {*arithmetic.RING, powers.POWER, powers.EXP, powers.LOG, gamma.LOG_GAMMA, tails.ERFC}
_LONGEST = 600


class _Unfit(Exception):
    """A formula has a kink, or is as long as a recursion's."""


def _take_apart(x: Number, shape: list[Hashable], constants: list[Number]) -> None:
    """A zero or a rational exponent is part of the shape, since much depends on its value."""
    if type(x) is Rational:
        shape.append(bool(x.numerator))
        constants.append(x)
    elif not (isinstance(x, Real) and x.free):
        shape.append(None)
        constants.append(x)
    elif not (args := x.args):
        shape.append(x.op)
    elif x.op not in _SMOOTH or len(shape) > _LONGEST:
        raise _Unfit
    else:
        shape += x.op, len(args)
        if x.op is powers.POWER and type(args[1]) is Rational:
            shape.append(args[1].as_integer_ratio())
        for arg in args:
            _take_apart(arg, shape, constants)


def _put_together(x: Number, constants: Iterator[Number]) -> Number:
    if not (isinstance(x, Real) and x.free):
        return next(constants)
    return x.op.build(*[_put_together(arg, constants) for arg in x.args]) if x.args else x


def _key(x: Number) -> Hashable:
    """Quicker than a fraction's own hash."""
    return (x.numerator, x.denominator) if type(x) is Rational else id(x)


class Alike:
    """Rows of one shape. Each distinct one has its constants, and the places that it stands in."""

    def __init__(self, first: Sequence[Number]) -> None:
        self._first = first
        self._constants: list[list[Number]] = []
        self._places: dict[Hashable, list[int]] = {}

    def add(self, constants: list[Number], place: int) -> None:
        if not (own := self._places.setdefault(tuple(map(_key, constants)), [])):
            self._constants.append(constants)
        own.append(place)

    @property
    def places(self) -> list[list[int]]:
        return list(self._places.values())

    @cached_property
    def _template(self) -> tuple[list[Number], dict[Any, Sequence[Number]]]:
        columns: dict[Any, Sequence[Number]] = {}
        slots: list[Number] = []
        pairs = zip(
            zip(*self._places, strict=True), zip(*self._constants, strict=True), strict=True
        )
        for keys, column in pairs:
            if keys.count(keys[0]) == len(keys):
                slots.append(column[0])
            else:
                columns[variable := Unknown("a column of data")] = column
                slots.append(variable.value)
        constants = iter(slots)
        return [_put_together(x, constants) for x in self._first], columns

    @property
    def formulas(self) -> list[Number]:
        """With a variable for each constant that varies."""
        return self._template[0]

    @property
    def columns(self) -> dict[Any, Sequence[Number]]:
        return self._template[1]

    def declare(self, algebra: Algebra) -> None:
        """Tell an algebra the range of each column."""
        for variable, column in self.columns.items():
            algebra.narrow(algebra.variable(variable), *_ends(column))

    def values(self, x: Number) -> Iterator[tuple[Number, int]]:
        """Each value of a formula in the columns alone, and how many rows give it."""
        own = [variable for variable in self.columns if variable in unknowns_in(x)]
        rows, counts = {}, Counter[Hashable]()
        for places, *row in zip(self.places, *(self.columns[y] for y in own), strict=True):
            rows[key := tuple(map(_key, row))] = row
            counts[key] += len(places)
        for key, row in rows.items():
            yield substituted(x, dict(zip(own, row, strict=True))), counts[key]

    def has_curved_squares(self, algebra: Algebra, x: Number) -> bool:
        """Whether it has squares that a table would hide, and sufficient statistics cannot give."""
        plain, expanded = (algebra.expanded(algebra.read(x), most) for most in (1, 2))
        return any(map(self._is_mixed, (expanded - plain).atoms())) and any(
            self._is_mixed(atom) and atom not in {*plain.atoms()} for atom in expanded.atoms()
        )

    def _is_mixed(self, atom: Atom) -> bool:
        kinds = {x.content in self.columns for x in atom.scope}
        return len(kinds) > 1

    def _has_column(self, atom: Atom) -> bool:
        return any(x.content in self.columns for x in atom.scope)

    def summed(self, algebra: Algebra, x: Number) -> Number:
        """Its sum over the rows: sufficient statistics where it has them, and tables elsewhere."""
        terms, tables = [], defaultdict(list)
        for inner, outer in algebra.expanded(algebra.read(x)).collected(self._has_column).items():
            if any(self._is_mixed(atom) for atom, _ in inner):
                # A factor stays outside, where rules see it, unless it is an exponential.
                for monomial, rest in outer.collected(lambda x: x.kind is not Kind.EXP).items():
                    tables[monomial].append(rest * Poly.of(inner))
            else:
                terms.append(outer * self._statistic(algebra, inner))
        parts = [algebra.formula(Poly.sum(terms))]
        for monomial, inners in tables.items():
            parts.append(
                algebra.formula(Poly.of(monomial)) * self._table(algebra, Poly.sum(inners))
            )
        return arithmetic.total(parts)

    @cached_property
    def _counts(self) -> list[int]:
        return list(map(len, self.places))

    @cached_property
    def _fractions(self) -> dict[Any, list[fmpq]]:
        return {
            variable: [fmpq(x.numerator, x.denominator) for x in column]  # type: ignore[union-attr]
            for variable, column in self.columns.items()
            if all(type(x) is Rational for x in column)
        }

    @cached_property
    def _cross_products(self) -> Any:
        """Of the columns of fractions, by one product of matrices."""
        columns = list(self._fractions.values())
        table = fmpq_mat(columns)
        if max(self._counts) > 1:
            columns = [list(map(operator.mul, column, self._counts)) for column in columns]
            return table * fmpq_mat(columns).transpose()
        return table * table.transpose()

    def _statistic(self, algebra: Algebra, monomial: Monomial) -> Poly:
        if all(
            atom.kind is Kind.VARIABLE and atom.content in self._fractions and type(power) is int
            for atom, power in monomial
        ):
            if [power for _, power in monomial] in ([2], [1, 1]):
                places = [list(self._fractions).index(atom.content) for atom, _ in monomial]
                return Poly.number(self._cross_products[places[0], places[-1]])
            products: Iterable[Any] = self._counts
            for atom, power in monomial:
                column = self._fractions[atom.content]
                products = map(operator.mul, products, [x**power for x in column])
            return Poly.number(sum(products))
        values = self.values(algebra.formula(Poly.of(monomial)))
        return algebra.read(arithmetic.total(count * value for value, count in values))

    def _table(self, algebra: Algebra, poly: Poly) -> Number:
        variables = [x.content for x in sorted(poly.scope)]
        outer = [x for x in variables if x not in self.columns]
        inner = [x for x in variables if x in self.columns]
        body, columns = algebra.formula(poly), [self.columns[x] for x in inner]
        if max(self._counts) > 1:
            inner.append(count := Unknown("a count of rows"))
            body, columns = body * count.value, [*columns, list(map(rational, self._counts))]
        parameters = {x: Variable() for x in (*outer, *inner)}
        body = substituted(body, {x: graph.variable(y) for x, y in parameters.items()})
        table = TableSum(
            Function(tuple(parameters.values()), body), list(zip(*columns, strict=True))
        )
        with conditions.valid_by_construction():
            return table.build(*(x.value for x in outer))


def _ends(column: Sequence[Number]) -> tuple[Number, Number]:
    """Below and above it, with the signs that it has."""
    if all(type(x) is Rational and arithmetic.size(x) < 500 for x in column):
        floats = [x.numerator / x.denominator for x in column]  # type: ignore[union-attr]
        low, high = min(floats), max(floats)
        pairs = list(zip(column, floats, strict=True))
        return min(x for x, y in pairs if y == low), max(x for x, y in pairs if y == high)
    lows, highs = zip(*map(around, column), strict=True)
    return extended(min(lows)), extended(max(highs))


def by_shape(rows: Iterable[tuple[Hashable, Sequence[Number]] | None]) -> list[Alike]:
    """Each row has a kind and some formulas. One that is None, or has a kink, is in no group."""
    groups: dict[Hashable, Alike] = {}
    for place, row in enumerate(rows):
        if row is not None:
            shape, constants = [row[0]], list[Number]()
            try:
                for x in row[1]:
                    _take_apart(x, shape, constants)
            except _Unfit:
                continue
            if (group := groups.get(key := tuple(shape))) is None:
                group = groups[key] = Alike(row[1])
            group.add(constants, place)
    return list(groups.values())
