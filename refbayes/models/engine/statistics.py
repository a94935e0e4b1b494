"""A finite sum of conjugate kernels: mixture labels, a change point, a sum written by hand.

Each term of the sum multiplies the density by exp(t[1] f[1] + t[2] f[2] + ...), for features f of
the continuous unknowns and counts t. Terms with equal counts are merged. The other rules then
remove the continuous unknowns once for all terms, with the counts as free variables.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any, NamedTuple

from refbayes.errors import TooLarge
from refbayes.exact import (
    INFINITY,
    ONE,
    WORK,
    ZERO,
    Column,
    Number,
    Rational,
    fraction,
    number,
    product,
    replaced,
    total,
)
from refbayes.exact.algebra import (
    NOUGHT,
    Atom,
    Kind,
    Monomial,
    Poly,
    Tally,
    Unknown,
    only_argument,
    positive_terms,
)
from refbayes.models.engine.contraction import Contraction, Table, table
from refbayes.models.engine.density import (
    MAX_TERMS,
    Density,
    Impossible,
    Range,
    check_terms,
    improper,
)
from refbayes.models.engine.steps import Draws, Step, at
from refbayes.models.engine.tables import (
    RULE,
    FiniteStep,
    Summed,
    mapped,
    merged,
    raise_faults,
)

if TYPE_CHECKING:
    from numpy.random import Generator

_MOST_FEATURES = 200
# By the number of continuous unknowns: with more terms than this, an integral is the quicker way.
_MOST_TERMS = {1: 1_000, 2: 200_000}
_SLACK = 6  # how far above the number of terms a bound on it tends to be

_Counted = tuple[tuple[int, ...], Rational]  # a term's counts, and its weight


class _Terms(NamedTuple):
    """A table of log weights. With a power, they are added up, and the sum is raised to it."""

    logs: Table
    power: int = 0


def _written_sums(density: Density, whole: Poly) -> tuple[list[_Terms], Poly]:
    """The terms n log(a + b + ...) in which no part is negative, and all the other terms."""
    import numpy as np

    algebra, sums, rest = density.algebra, [], {}
    for monomial, power in whole.terms.items():
        x = next(iter(monomial[0][0].args), NOUGHT) if monomial else NOUGHT
        is_sum = len(x) > 1 and x.scope and Poly.of(monomial) == algebra.term(Kind.LOG, x)
        parts = positive_terms(algebra, x) if is_sum and power.q == 1 and power > 0 else None
        if parts is None:
            rest[monomial] = power
        else:
            logs = np.fromiter((algebra.expanded(algebra.log(part)) for part in parts), object)
            sums.append(_Terms(Table((), logs), int(power)))
    return sums, Poly(rest)


class Statistics(FiniteStep):
    """The finite unknowns and the counts together. `kernel` is the rest of the log density."""

    def __init__(
        self, density: Density, variables: Sequence[Atom], sums: list[_Terms], rest: Poly
    ) -> None:
        self.density, self._finite = density, tuple(variables)
        self.algebra, fixed = density.algebra, [rest]
        self._pick_shared: dict[Monomial, Callable[..., Any]] = {}
        self._sums = [terms._replace(logs=self._relative(terms, fixed)) for terms in sums]
        sizes: dict[Monomial, list[Any]] = defaultdict(list)
        for terms in self._sums:
            for cell in filter(None, terms.logs.entries.flat):
                for feature, c in cell[1].terms.items():
                    sizes[feature].append(c)
        if len(sizes) > _MOST_FEATURES:
            raise TooLarge(f"a sum has more than {_MOST_FEATURES} different sufficient statistics")
        self._units = {feature: _common_measure(found) for feature, found in sizes.items()}
        whole = Range(ZERO, INFINITY, is_whole=True)
        self._counts = [density.declare(Unknown(""), whole) for _ in sizes]
        for count, (feature, unit) in zip(self._counts, self._units.items(), strict=True):
            fixed.append(Poly({feature: unit}) * Poly.of(((count, 1),)))
        self.kernel = Poly.sum(fixed)
        super().__init__(density.algebra, [*variables, *self._counts], (), RULE)

    def _relative(self, terms: _Terms, fixed: list[Poly]) -> Table:
        """Each entry as a fraction and features, less what all have, which joins the fixed part."""
        logs = [entry for entry in terms.logs.entries.flat if entry is not None]
        if not logs:
            raise Impossible
        first = logs[0].by_scope().get(frozenset(), NOUGHT)
        split = {id(entry): self._split(entry - first) for entry in logs}
        features = [own.terms for _, own in split.values()]
        sizes = {
            m: [own.get(m, 0) for own in features] for m in {m for own in features for m in own}
        }
        # A feature that first comes with a minus sign keeps it, so that signs stay plain.
        for m, found in sizes.items():
            self._pick_shared.setdefault(m, max if max(found) <= 0 else min)
        shared = Poly.gathered((m, self._pick_shared[m](sizes[m])) for m in sorted(sizes))
        fixed.append((first + shared) * (terms.power or 1))
        return mapped(
            terms.logs, lambda entry: (split[id(entry)][0], split[id(entry)][1] - shared), None
        )

    def _split(self, log_weight: Poly) -> tuple[Number, Poly]:
        exponential = self.algebra.writer.exponential
        constant = log_weight.by_scope().get(frozenset(), NOUGHT)
        if type(weight := exponential(constant)) is Rational:
            return weight, log_weight - constant
        parts = {
            term: exponential(term) for term in (Poly({m: c}) for m, c in constant.terms.items())
        }
        parts = {term: weight for term, weight in parts.items() if type(weight) is Rational}
        return product(parts.values()), log_weight - Poly.sum(parts)

    def add_up(self, most: int) -> None:
        """Merge the terms, unless there would be more than so many."""
        counted = [(mapped(logs, self._counted, None), power) for logs, power in self._sums]
        choices = [[cell[0] for cell in one.entries.flat if cell] for one, _ in counted]
        self._tally = tally = Tally(choices, [power or 1 for _, power in counted])
        refusal = TooLarge(f"a sum has more than the limit of {most:,} different terms")
        # In a chain the counts of moves follow one another closely, which the bound cannot see.
        is_chain = any(one.scope[1:] for one, _ in counted)
        if (is_doubtful := tally.most_terms > _SLACK * most) and not is_chain:
            raise refusal

        def watch(product: Table, done: int) -> None:
            lengths = list(map(len, product.entries.flat))
            if is_doubtful and max(lengths) * len(self._finite) > most * done:
                raise refusal
            cost = sum(lengths) * (1 + done / 100) / 4  # the weights grow longer too
            WORK.spend(cost, ahead=cost * (len(self._finite) - done) * is_chain)

        tables, self._scale = [], ONE
        for cells, power in counted:
            below = math.lcm(*{cell[1].denominator for cell in cells.entries.flat if cell})
            terms = mapped(cells, partial(_term, tally, below), tally.zero)
            tables.append(table((), sum(terms.entries.flat) ** power) if power else terms)
            self._scale /= number(below) ** (power or 1)
        self._contraction = Contraction(tables, watch=watch)
        columns, self._wholes = tally.rows(self._contraction.result.entries[()])
        self.length = check_terms(len(self._wholes))
        self.rule = f"A finite sum of {self.length:,} different terms removes {{}}."
        if not self.length:
            raise Impossible
        self._columns = dict(zip(self._counts, columns, strict=True))
        for count, column in self._columns.items():
            self.density.confine(count, Range(number(min(column)), number(max(column)), True))

    def _counted(self, cell: tuple[Number, Poly]) -> _Counted:
        weight, features = cell
        counts = (int((features.terms.get(m, 0) / unit).p) for m, unit in self._units.items())
        return tuple(counts), fraction(weight)

    def _distinct(self, formula: Number) -> tuple[Column, Sequence[int]]:
        """A formula of the counts at each value of its innermost sum, and each row's place."""
        variables, inner = sorted(self.algebra.scope(formula)), formula
        while (deeper := only_argument(inner)) is not None:
            inner = deeper
        if inner is not formula:
            values, places = self._at_rows(inner).ranked()
            return values.map(lambda x: replaced(formula, [(inner, x)])), places
        every = range(len(self._wholes))
        if not variables:
            return Column.of_integers([1] * len(every)) * formula, every
        first, *others = (Column.of_integers(self._columns[x]) for x in variables)
        return first.map(partial(at, formula, [x.content for x in variables]), *others), every

    def _at_rows(self, formula: Number) -> Column:
        values, places = self._distinct(formula)
        return values.take(places)

    def _product(self, factors: Iterable[Number]) -> tuple[Column, Number]:
        """A product of positive formulas in each row, as a column and a multiple of it.

        Factors that follow one count are multiplied first. Their gamma functions then cancel, in
        a few values and not in every row.
        """
        alike: dict[tuple[int, ...], list[Column]] = defaultdict(list)
        for values, places in map(self._distinct, factors):
            order = dict(zip(dict.fromkeys(places), itertools.count()))
            alike[tuple(map(order.__getitem__, places))].append(values.take(order))
        columns, multiple = [], ONE
        for places, own in alike.items():
            if 8 * len(values := reduce(operator.mul, own)) < len(places) and values.is_listed:
                multiple *= (first := values[0])
                values = Column.of(x / first for x in values)
            columns.append(values.take(places))
        return reduce(operator.mul, columns or [Column.of([1] * len(self._wholes))]), multiple

    def expect(self, formula: Number) -> Number:
        algebra = self.algebra
        if not algebra.scope(formula) <= self._columns.keys():
            return super().expect(formula)
        means = []
        for monomial, c in algebra.read(formula).collected(lambda atom: atom.scope).items():
            factors = (self._at_rows(algebra.formula(Poly.of((pair,)))) for pair in monomial)
            means.append(algebra.formula(c) * reduce(operator.mul, factors, self._weights).sum())
        return total(means) / self._total

    def weigh(self, left: Density) -> Poly:
        """Take in what the other rules have left, in the counts alone. Returns the log mass."""
        algebra, log_weight = self.algebra, Poly.sum(factor.content for factor in left.factors)
        for positive, variables in left.assumed:
            is_in_doubt = (
                positive.scope <= set(self._counts) and algebra.ranges.of(positive)[0] <= 0
            )
            if is_in_doubt and self._at_rows(algebra.formula(positive)).least_sign()[1] <= 0:
                raise improper(variables)
        groups: dict[Any, Poly] = defaultdict(lambda: NOUGHT)
        for monomial, c in log_weight.terms.items():  # a power's terms all hold its base
            inner = [atom for atom, _ in monomial if atom.args and atom.scope]
            groups[inner[0] if inner else Poly.of(monomial).scope] += Poly({monomial: c})
        constant = groups.pop(frozenset(), NOUGHT)
        pairs = list(map(algebra.writer.exponential_apart, groups.values()))
        self._heights, multiple = self._product(formula for formula, _ in pairs)
        constant += Poly.sum(
            algebra.log(algebra.read(x)) for x in (multiple, *(u for _, u in pairs))
        )
        self._weights = Column.of_integers(self._wholes, self._scale) * self._heights
        self._total = self._weights.sum()
        return constant + algebra.log(algebra.read(self._total))

    @cached_property
    def _places(self) -> dict[tuple[int, ...], int]:
        return {row: k for k, row in enumerate(zip(*self._columns.values(), strict=True))} or {
            (): 0
        }

    def _with_finite(self, finite: list[Atom]) -> tuple[dict[Atom, list[Any]], Column]:
        """A row for each value of some finite unknowns and of the counts, and its weight."""
        values = itertools.product(*(self.density.ranges[x].values() for x in finite))
        rows, places, factors = list[tuple[Any, ...]](), list[int](), list[int]()
        for own, tally in zip(values, self._contraction.marginal(finite).entries.flat, strict=True):
            columns, wholes = self._tally.rows(tally)
            counts = list(zip(*columns, strict=True)) or [()] * len(wholes)
            rows += [own + row for row in counts]
            places += map(self._places.__getitem__, counts)
            factors += wholes
        named = zip([*finite, *self._counts], map(list, zip(*rows, strict=True)), strict=True)
        return dict(named), Column.of_integers(factors, self._scale) * self._heights.take(places)

    def chances(self, variables: Sequence[Atom]) -> tuple[list[tuple[Number, ...]], Any, Number]:
        finite = [x for x in variables if x in self._finite]
        columns, weights = self._with_finite(finite) if finite else (self._columns, self._weights)
        rows, weights = merged(zip(*map(columns.__getitem__, variables), strict=True), weights)
        return [tuple(map(number, row)) for row in rows], weights, self._total

    @cached_property
    def _floats(self) -> tuple[Any, Any]:
        import numpy as np

        return np.cumsum(self._weights.shares()), np.array(list(self._columns.values()), float)

    def draw(self, rng: Generator, count: int, known: Draws) -> Draws:
        """Of the counts. The finite unknowns are drawn last, given the continuous ones."""
        running, columns = self._floats
        rows = running.searchsorted(rng.random(count) * running[-1], "right")
        return {x: column[rows] for x, column in zip(self._counts, columns, strict=True)}


def _term(tally: Tally, below: int, cell: _Counted) -> Any:
    counts, weight = cell
    return tally.term(counts, weight.numerator * (below // weight.denominator))


def _apart_from_shared(logs: Table) -> tuple[Table, Poly]:
    first, *others = [entry.terms for entry in logs.entries.flat if entry is not None] or [{}]
    shared = Poly({m: c for m, c in first.items() if all(own.get(m) == c for own in others)})
    return mapped(logs, lambda entry: entry - shared, None) if shared else logs, shared


def _common_measure(sizes: list[Any]) -> Any:
    """The largest number of which they all are whole multiples. They have one sign."""
    top, bottom = math.gcd(*(int(c.p) for c in sizes)), math.lcm(*(int(c.q) for c in sizes))
    return sizes[0] / abs(sizes[0]) * top / bottom


def as_finite_sum(
    density: Density, cells: list[Table], remove_closed: Callable[[Density], list[Step]]
) -> tuple[list[Step], Poly] | None:
    """The steps that remove every unknown, and the log mass, if sums and closed forms can."""
    algebra, finite = density.algebra, density.finite(density.remaining)
    others = [factor for factor in density.factors if factor.scope.isdisjoint(finite)]
    listed = [cell for one in cells for cell in one.entries.flat if cell]
    if any(cell.indicators for cell in listed) or not all(factor.is_read for factor in others):
        return None
    raise_faults(cells)
    logs: Sequence[Table] = [
        mapped(one, lambda c: None if c.fault else algebra.expanded(c.logarithm(algebra)), None)
        for one in cells
    ]
    # What a table's entries share may cancel a sum in the density, as the total of shares does.
    logs, shared = zip(*map(_apart_from_shared, logs), strict=True) if logs else ((), ())
    sums, rest = _written_sums(density, Poly.sum([*shared, *(f.content for f in others)]))
    if not (sums or logs):
        return None
    continuous = density.remaining.difference(finite)
    try:
        statistics = Statistics(density, finite, [*sums, *map(_Terms, logs)], rest)
        left = density.part(continuous, [])
        left.add(statistics.kernel)
        steps = remove_closed(left)
        if left.remaining:
            return None
        longest = max((one.entries.size for one in cells), default=0)
        statistics.add_up(max(longest, _MOST_TERMS.get(len(continuous), MAX_TERMS)))
    except TooLarge:
        return None
    labels = [Summed(density, finite, cells, "")] if finite else []
    return [*labels, *steps, statistics], statistics.weigh(left)
