"""Long lists of exact numbers, such as the weights of a grid. A sum lists them and adds them.

Fractions are listed as integers over one denominator. Other entries are listed as balls, and kept
as a function of other columns, so that more digits or one exact entry can be had on demand.
"""

from __future__ import annotations

import bisect
import contextlib
import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from flint import arb

from refbayes.exact.calculus.functions.function import Function, substituted, traced
from refbayes.exact.calculus.functions.rows import row_sum
from refbayes.exact.core import arithmetic, deciding, graph
from refbayes.exact.core.balls import precision
from refbayes.exact.core.conditions import valid_by_construction
from refbayes.exact.core.number import ONE, ZERO, Number, Rational, Real, has_free_variable
from refbayes.exact.core.primitive import Variable
from refbayes.exact.sums import edges, reading, selection, symmetry
from refbayes.exact.sums.column_sums import ColumnSum
from refbayes.exact.sums.edges import SHORT_COLUMN, Columns, Traced, at_row
from refbayes.exact.sums.enclosed import Enclosed
from refbayes.exact.sums.scaled import Scaled, Unfit, polynomial_at

if TYPE_CHECKING:
    from refbayes.exact.core.formula import Writer
    from refbayes.exact.core.identities import Normaliser

_BLOCK = 256


class Column(Enclosed):
    """An immutable list of numbers.

    >>> Column.of([1, 2, 3]).map(lambda x: 1 / x).sum()
    Fraction(11, 6)
    """

    @staticmethod
    def of(values: Iterable[Any], name: str = "a value") -> Column:
        if isinstance(values, Column):
            return values
        if isinstance(values, range):
            reading.check_length(max(0, -((values.start - values.stop) // values.step)))
            return _Integers(values)
        entries, scale = reading.read(values, name)
        return Column(entries) if scale is None else _Integers(entries, scale)

    @staticmethod
    def of_integers(integers: Sequence[int], scale: Number = ONE) -> Column:
        """Python ints times a positive scale. They are neither checked nor copied."""
        return _Integers(integers, scale)

    def term(self, index: int) -> Number:
        """An entry in the form that is quickest to add to many others."""
        return self[index] if self.is_listed else Real(ColumnSum(self, index, index + 1))

    def take(self, places: Iterable[int]) -> Column:
        """The entries at these positions."""
        if isinstance(places, range) and places == range(len(self)):
            return self
        return self._take(list(places))

    def _take(self, places: list[int]) -> Column:
        return Column([self[k] for k in places])

    def with_inserted(self, entries: Mapping[int, Number]) -> Column:
        """A longer column with these entries at their positions, and its own in order around."""
        if not entries or not len(self):
            return Column.of(entries[k] for k in sorted(entries)) if entries else self
        places = range(len(self) + len(entries))
        is_own = [int(k not in entries) for k in places]
        own = self.take(max(count - 1, 0) for count in itertools.accumulate(is_own))
        columns = own, _Integers(is_own), Column.of(entries.get(k, 0) for k in places)
        formula = traced(lambda x, is_kept, other: x * is_kept + other, 3)[0]
        return _evaluated(formula, columns, partial(at_row, formula, columns))

    def map(self, function: Callable[..., Any], *others: Column) -> Column:
        """`function` of each entry, and of the matching entries of `others`.

        To be quick it may be called just once for most rows, on free variables.
        """
        return _mapped(function, (self, *others), edges.formula_of(function, (self, *others)))

    def __mul__(self, other: Column | Number) -> Column:
        if isinstance(other, Column):
            return self.map(operator.mul, other)
        return self.map(lambda x: x * other)

    def sum(self, start: int = 0, stop: int | None = None) -> Number:
        """The sum of the entries from `start` up to, but without, `stop`."""
        stop = len(self) if stop is None else stop
        if self.has_free_variable or stop - start <= (SHORT_COLUMN if self.is_listed else 1):
            return arithmetic.total(self[index] for index in range(start, stop))
        return Real(ColumnSum(self, start, stop))

    def weighted_sum(self, function: Callable[..., Any], *columns: Column) -> Number:
        """The sum of each entry times `function` of a row. That may hold other free variables."""
        formula = None if self.has_free_variable else edges.formula_of(function, columns)
        if formula is None or not formula[1]:
            return (_mapped(function, columns, formula) * self).sum()
        term, outer = formula
        odd = edges.edge_rows(term, columns)
        pointwise = arithmetic.total(self[k] * at_row(function, columns, k) for k in odd)
        usual = [k for k in range(len(self)) if k not in odd]
        (weight, *row), sources = _composed(c.take(usual) if odd else c for c in (self, *columns))
        free = tuple(Variable() for _ in outer)
        rows = list(zip(*sources.values(), strict=True))
        with valid_by_construction():
            whole = Function((*free, *sources), weight * term(*row, *map(graph.variable, free)))
            return pointwise + (row_sum(whole, rows, len(outer))(*outer) if usual else ZERO)

    def scatter(self, centre: Number) -> Number:
        """The sum of the squared distances from a centre."""
        return self.map(lambda x: (x - centre) ** 2).sum()

    def product_of_powers(self, exponents: Sequence[int]) -> Number:
        """The product of self[k] ** exponents[k], for exponents that are zero or more."""
        return arithmetic.product(map(pow, self, exponents))

    def ranked(self) -> tuple[Column, list[int]]:
        """Each value once, in increasing order, and the place of each entry among those."""
        # Floats do most of the sorting, which leaves one proved comparison for each value.
        values, ranks = _ranked(list(self), lambda xs: sorted(sorted(xs, key=deciding.estimate)))
        return Column.of(values), ranks

    def wholes(self) -> Sequence[int] | None:
        """The entries as ints, if each is held as a whole number."""
        is_whole = all(isinstance(x, Rational) and x.denominator == 1 for x in self)
        return list(map(int, self)) if is_whole else None

    def extremes(self) -> tuple[Number, Number]:
        """The least and the greatest entry."""
        return self[(self * -ONE).largest()[0]], self[self.largest()[0]]

    def heaviest(self, share: Number) -> list[int]:
        """Where the largest entries are, with all their ties, that first add up to a share.

        No entry may be negative.
        """
        return selection.heaviest(self, share)

    def is_mirrored(self, sign: int) -> bool:
        """Whether an identity makes self[k] + sign * self[-1 - k] the same for every k."""
        return not self.has_free_variable and symmetry.is_mirrored(self, sign)

    @cached_property
    def has_free_variable(self) -> bool:
        """Whether an entry has a free variable."""
        return any(map(has_free_variable, self.numbers))

    @cached_property
    def formula(self) -> tuple[Number, dict[Variable, Column]]:
        """An entry in terms of variables, and the column that each of those runs over."""
        return graph.variable(variable := Variable()), {variable: self}

    def __getstate__(self) -> dict[str, Any]:
        return {k: x for k, x in vars(self).items() if not k.startswith("_") and k != "formula"}


class _Integers(Column):
    has_free_variable = False

    def __init__(self, integers: Sequence[int], scale: Number = ONE, bits: int = 0) -> None:
        self.integers, self.scale, self.bits = integers, scale, bits

    def __len__(self) -> int:
        return len(self.integers)

    def __getitem__(self, index: int) -> Number:
        return self._times_scale(self.integers[index])

    def _times_scale(self, whole: int) -> Number:
        return arithmetic.multiply(arithmetic.lowest(whole), self.scale)

    def scaled(self) -> Scaled:
        return Scaled(self.integers, self.scale, self.bits or max(map(int.bit_length, self._ends)))

    def _take(self, places: list[int]) -> Column:
        return _Integers(list(map(self.integers.__getitem__, places)), self.scale)

    @cached_property
    def _running(self) -> list[int]:
        return list(itertools.accumulate(self.integers, initial=0))

    @cached_property
    def _sum(self) -> Number:
        return self._times_scale(sum(self.integers))

    def sum(self, start: int = 0, stop: int | None = None) -> Number:
        if start == 0 and stop is None:
            return self._sum
        stop = len(self) if stop is None else max(start, stop)
        return self._times_scale(self._running[stop] - self._running[start])

    @cached_property
    def _squares(self) -> Number:
        return self._times_scale(sum(map(operator.mul, self.integers, self.integers))) * self.scale

    def scatter(self, centre: Number) -> Number:
        if not (isinstance(centre, Rational) and isinstance(self.scale, Rational)):
            return super().scatter(centre)
        return self._squares - 2 * centre * self._sum + len(self) * centre**2

    def product_of_powers(self, exponents: Sequence[int]) -> Number:
        # Entries with one exponent are multiplied as integers, a block at a time.
        groups: dict[int, list[int]] = defaultdict(list)
        for exponent, integer in zip(exponents, self.integers, strict=True):
            groups[exponent].append(integer)
        return arithmetic.product(
            (arithmetic.lowest(math.prod(block)) * self.scale ** len(block)) ** exponent
            for exponent, group in groups.items()
            for block in (group[k : k + _BLOCK] for k in range(0, len(group), _BLOCK))
        )

    def ranked(self) -> tuple[Column, list[int]]:
        values, ranks = _ranked(self.integers, sorted)
        return _Integers(values, self.scale), ranks

    def wholes(self) -> Sequence[int] | None:
        is_plain = isinstance(self.scale, Rational) and self.scale == 1
        return self.integers if is_plain else super().wholes()

    def signs(self) -> list[int]:
        return [1 if n > 0 else -1 if n else 0 for n in self.integers]

    @cached_property
    def _ends(self) -> tuple[int, int]:
        held = self.integers or [1]
        held = [held[0], held[-1]] if isinstance(held, range) else held
        return min(held), max(held)

    def extremes(self) -> tuple[Number, Number]:
        return self._times_scale(self._ends[0]), self._times_scale(self._ends[1])

    def least_sign(self) -> tuple[int, int]:
        least = self._ends[0]
        return (0, 1) if least > 0 else (self.integers.index(least), -1 if least else 0)

    def largest(self) -> list[int]:
        best = self._ends[1]
        return [index for index, n in enumerate(self.integers) if n == best]

    def heaviest(self, share: Number) -> list[int]:
        falling = sorted(self.integers, reverse=True)
        running = list(itertools.accumulate(falling))
        least = falling[bisect.bisect_left(running, share, hi=len(self) - 1, key=self._times_scale)]
        return [index for index, n in enumerate(self.integers) if n >= least]

    def is_mirrored(self, sign: int) -> bool:
        ends = self.integers[0] + self.integers[-1] if sign > 0 else 0
        pairs = zip(self.integers, reversed(self.integers), strict=True)
        return all(a + sign * b == ends for a, b in pairs)

    def _enclose(self) -> list[arb]:
        return list(map(graph.enclose(self.scale).__mul__, self.integers))

    def _source(self, writer: Writer) -> str:
        digits = map(hex if self.scaled().bits > 2000 else str, self.integers)
        listed = self.integers if isinstance(self.integers, range) else f"[{', '.join(digits)}]"
        return f"[mpmath.mpf(n) * {writer.write(self.scale)} for n in {listed}]"

    def _key(self, normaliser: Normaliser) -> Hashable:
        return tuple(self.integers), normaliser.form(self.scale).key()

    def effort(self, bits: int) -> float:
        return len(self)


class _Mapped(Column):
    """A function of other columns, none of which is one itself.

    So a long chain of updates neither recurses nor keeps each step's balls alive.
    """

    has_free_variable = is_listed = False

    def __init__(self, function: Function, columns: Columns, first: list[arb]) -> None:
        """`first` has the balls at the first precision."""
        entries, sources = _composed(columns)
        values = dict(zip(function.parameters, entries, strict=True))
        self.function = Function(tuple(sources), substituted(function.body, values))
        self.columns = tuple(sources.values())
        self._best = deciding.FIRST_PRECISION, first, {}

    @cached_property
    def formula(self) -> tuple[Number, dict[Variable, Column]]:
        return self.function.body, dict(zip(self.function.parameters, self.columns, strict=True))

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, index: int) -> Number:
        return self.function(*(column[index] for column in self.columns))

    def _take(self, places: list[int]) -> Column:
        with precision(deciding.FIRST_PRECISION):
            first = list(map(self.balls().__getitem__, places))
        return _Mapped(self.function, tuple(c.take(places) for c in self.columns), first)

    def _enclose(self) -> list[arb]:
        return edges.across(self.function, self.columns)

    def _source(self, writer: Writer) -> str:
        columns = ", ".join(column.source(writer) for column in self.columns)
        return f"list(map({writer.function(self.function)}, {columns}))"

    def _key(self, normaliser: Normaliser) -> Hashable:
        return normaliser.function_key(self.function), *(c.key(normaliser) for c in self.columns)

    def effort(self, bits: int) -> float:
        return len(self) * self.function.effort(bits) + sum(c.effort(bits) for c in self.columns)


def _ranked(values: Sequence[Any], in_order: Callable[[Any], list[Any]]) -> tuple[Any, list[int]]:
    distinct = in_order(dict.fromkeys(values))
    return distinct, list(map(dict(zip(distinct, itertools.count())).__getitem__, values))


def _composed(columns: Iterable[Column]) -> tuple[Sequence[Number], dict[Variable, Column]]:
    entries, sources = zip(*(column.formula for column in columns), strict=True)
    return entries, {variable: column for some in sources for variable, column in some.items()}


def _mapped(function: Callable[..., Any], columns: Columns, formula: Traced | None) -> Column:
    def leaving_out(odd: set[int], make: Callable[[Sequence[int]], Column]) -> Column:
        pointwise = {k: at_row(function, columns, k) for k in sorted(odd)}
        places = range(len(columns[0]))
        return make([k for k in places if k not in odd] if odd else places).with_inserted(pointwise)

    def by_formula(places: Sequence[int]) -> Column:
        assert formula is not None
        some = tuple(column.take(places) for column in columns)
        return _evaluated(formula[0], some, partial(at_row, function, some))

    if formula is None or formula[1]:
        return Column.of(at_row(function, columns, k) for k in range(len(columns[0])))
    result = leaving_out(edges.edge_rows(formula[0], columns), by_formula)
    blurred = set() if result.is_listed else edges.blurred_rows(result)
    return leaving_out(blurred, result.take)


def _evaluated(formula: Function, columns: Columns, at: Callable[[int], Number]) -> Column:
    """In the most exact kind of column that can hold the result. `at` builds one entry."""
    count, whole = len(columns[0]), [c.scaled() for c in columns if isinstance(c, _Integers)]
    if count and len(whole) == len(columns):
        with contextlib.suppress(Unfit):
            return _Integers(*polynomial_at(formula, whole))
    if (
        count <= SHORT_COLUMN
        or any(c.has_free_variable for c in columns)
        or (all(c.is_listed for c in columns) and _are_cheap(at, count))
    ):
        return Column.of(map(at, range(count)))
    with precision(deciding.FIRST_PRECISION):
        return _Mapped(formula, columns, edges.across(formula, columns))


def _are_cheap(at: Callable[[int], Number], count: int) -> bool:
    """Whether the entries are fractions that are worth building, to judge by a few."""
    samples = []
    for share in (1, 4, 6, 9, 12):
        if not isinstance(x := at(count * share // 13), Rational):
            return False
        samples.append(x)
    bits, denominators = max(map(arithmetic.size, samples)), [x.denominator for x in samples]
    # With a denominator each, a long column's sum is too long to be a fraction anyway.
    if math.lcm(*denominators) > max(denominators) << 24:
        return count * bits <= 2**18
    return bits <= 256 or count * bits <= 2**22
