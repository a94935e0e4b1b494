"""A log density as factors, each in a few unknowns, over a box of their ranges."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from refbayes.errors import TooLarge, Undecided, Undefined
from refbayes.exact import INFINITY, Number, brief, is_infinite, number
from refbayes.exact.algebra import (
    Algebra,
    Atom,
    Kind,
    Poly,
    Unknown,
    addends,
    has_choice,
    has_kink,
    is_proved_nonnegative,
    is_seldom_zero,
)
from refbayes.exact.algebra.unknowns import as_key
from refbayes.models.engine.statements import Condition

MAX_TERMS = 1_000_000


class Impossible(Undefined):
    """The density is zero everywhere."""

    def __init__(
        self, message: str = "the data and conditions are impossible under the model"
    ) -> None:
        super().__init__(message)


def check_terms(count: int, names: str = "") -> int:
    if count > MAX_TERMS:
        over = f" over {names}" if names else ""
        raise TooLarge(f"a sum of {brief(count)} terms{over} is past the limit of {MAX_TERMS:,}")
    return count


def improper(variables: Iterable[Atom], why: str = "") -> Undefined:
    why = why or "the density has no finite integral over it"
    return Undefined(f"the posterior is improper in {named(variables)}: {why}")


def named(variables: Iterable[Atom]) -> str:
    return listing(variable.content.name for variable in sorted(variables))


def listing(unknowns: Iterable[str]) -> str:
    """In words, with the entries of a long array counted."""
    arrays: dict[str, list[str]] = defaultdict(list)
    for name in unknowns:
        arrays[name.partition("[")[0]].append(name)
    names = [
        name
        for stem, entries in arrays.items()
        for name in (entries if len(entries) < 4 else [f"{len(entries):,} entries of {stem}"])
    ]
    names = names if len(names) < 12 else [*names[:10], f"{len(names) - 10:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


class Range(NamedTuple):
    """The numbers between two ends, the whole ones among them, or those that are listed."""

    lower: Number = -INFINITY
    upper: Number = INFINITY
    is_whole: bool = False
    listed: Sequence[Number] | None = None

    @property
    def ends(self) -> tuple[Number, Number]:
        return self.lower, self.upper

    @property
    def is_continuous(self) -> bool:
        return not self.is_whole and self.listed is None

    @property
    def size(self) -> float:
        if self.listed is not None:
            return len(self.listed)
        if not self.is_whole or is_infinite(self.lower) or is_infinite(self.upper):
            return math.inf
        return self.upper.numerator - self.lower.numerator + 1  # type: ignore[union-attr]

    @property
    def is_finite(self) -> bool:
        return self.size < math.inf

    def values(self) -> Sequence[Number]:
        if self.listed is not None:
            return self.listed
        return [number(int(self.lower) + k) for k in range(check_terms(int(self.size)))]

    def keys(self) -> Sequence[Any]:
        """The values, in the form that is quickest to look up."""
        if self.listed is not None:
            return list(map(as_key, self.listed))
        return range(self.lower.numerator, self.upper.numerator + 1)  # type: ignore[union-attr]


class Factor(NamedTuple):
    """A term of the log density, or a condition on it.

    A term that finite unknowns switch stays a formula, to be read at each of their values.
    Any other is multiplied out, and keeps the form in which it was `written` too.
    A table of fractions is a dict from the values of the unknowns, in their order, to a chance.
    """

    scope: frozenset[Atom]
    content: Any
    written: Poly | None = None

    @property
    def is_read(self) -> bool:
        return isinstance(self.content, Poly)

    @property
    def is_condition(self) -> bool:
        return isinstance(self.content, Condition)


@dataclass
class Density:
    """What is left of a model, while its unknowns are being removed."""

    algebra: Algebra = field(default_factory=Algebra)
    ranges: dict[Atom, Range] = field(default_factory=dict)  # of every unknown, removed or not
    priors: dict[Atom, Any] = field(default_factory=dict)
    remaining: set[Atom] = field(default_factory=set)
    fixed: set[Atom] = field(default_factory=set)  # those that have one value, in one case
    wanted: set[Atom] = field(default_factory=set)  # those best left as they were declared
    factors: list[Factor] = field(default_factory=list)
    stated: list[Number] = field(default_factory=list)  # the terms and margins, as formulas
    formulas: list[Number] = field(default_factory=list)  # the terms, before the normal form
    # What a rule took to be positive, and the unknowns in which it is otherwise improper.
    assumed: list[tuple[Poly, tuple[Atom, ...]]] = field(default_factory=list)
    # Each law that was observed, its value, how often, and its log density.
    observed: list[tuple[Any, Any, int, Number]] = field(default_factory=list)

    def part(self, remaining: Iterable[Atom], factors: Iterable[Factor]) -> Density:
        remaining = set(remaining)
        assumed = [pair for pair in self.assumed if pair[0].scope <= remaining]
        return replace(self, remaining=remaining, factors=list(factors), assumed=assumed)

    def declare(self, unknown: Unknown, extent: Range) -> Atom:
        self.confine(variable := self.algebra.variable(unknown), extent)
        return variable

    def confine(self, variable: Atom, extent: Range) -> None:
        self.ranges[variable] = extent
        self.algebra.narrow(variable, extent.lower, extent.upper)
        if not extent.is_continuous:
            self.algebra.discrete.add(variable)
        if extent.is_whole:
            self.algebra.whole.add(variable)

    def finite(self, variables: Iterable[Atom]) -> list[Atom]:
        return sorted(x for x in variables if x in self.remaining and self.ranges[x].is_finite)

    def add(self, poly: Poly) -> None:
        """Add terms that are in the normal form already."""
        self.factors += [Factor(scope, part) for scope, part in poly.by_scope().items()]

    def add_formulas(self, terms: Iterable[Number]) -> None:
        """Terms in the same unknowns are merged, which reduces rows to sufficient statistics."""
        algebra, polys, waiting = self.algebra, [], list(terms)[::-1]
        has_finite = bool(self.finite(self.remaining))
        while waiting:
            term = waiting.pop()
            finite = self.finite(scope := algebra.scope(term)) if has_finite else []
            if finite and (parts := addends(term))[1:]:
                waiting += parts
            elif finite and (finite[1:] or len(scope) == 1 or has_choice(term)):
                self.factors.append(Factor(scope, term))
            else:
                polys.append(algebra.read(term))
        self.add_read(Poly.sum(polys))

    def add_read(self, poly: Poly) -> None:
        poly, count = self.algebra.apart_from_zero(self.algebra.expanded(poly, most=1))
        if count:
            self.factors.append(Factor(count.scope, Condition(self.algebra.formula(count), "==")))
        for written in poly.by_scope().values():
            if self.algebra.log_zero in written.atoms():
                raise Impossible
            expanded = self.algebra.expanded(written)
            self.factors.append(Factor(expanded.scope, expanded, written))

    def assume_positive(self, poly: Poly, variables: tuple[Atom, ...], why: str = "") -> None:
        """The posterior is improper in these variables wherever it is not."""
        if len(poly) == 1:  # a factor that is plainly positive is left out
            ((monomial, c),) = poly.terms.items()
            plain = {
                x for x, _ in monomial if x.kind is Kind.VARIABLE and self.ranges[x].is_continuous
            }
            poly = Poly(
                {tuple(p for p in monomial if p[0] not in plain or self.ranges[p[0]].lower < 0): c}
            )
        if not poly.scope:
            if self.algebra.formula(poly) <= 0:
                raise improper(variables, why)
        elif self.algebra.ranges.of(poly)[0] > 0:
            return
        elif not self.may_hide(poly):
            self.assumed.append((poly, variables))
        elif not (is_proved_nonnegative(self.algebra, poly) and is_seldom_zero(self.algebra, poly)):
            self._check_rows(Condition(self.algebra.formula(poly), ">", improper(variables, why)))

    def may_hide(self, poly: Poly) -> bool:
        """Whether an integral could miss that it is zero or less with a positive chance.

        A finite sum checks its own counts, which have no names. With a kink the mass has a pole,
        which only a zero of the other terms could cancel.
        """
        if any(x.content.name for x in poly.scope & self.algebra.discrete):
            return True
        near = (x for x in self.factors if not (x.is_condition or x.scope.isdisjoint(poly.scope)))
        return has_kink(poly) and any(not x.is_read or self._may_vanish(x.content) for x in near)

    def _may_vanish(self, log_weight: Poly) -> bool:
        logs = ((atom, c) for m, c in log_weight.terms.items() for atom, _ in m)
        zeros = (x.args[0] for x, c in logs if x.kind is Kind.LOG and c > 0)
        return any(has_kink(x) and not is_seldom_zero(self.algebra, x) for x in zeros)

    def _check_rows(self, condition: Condition) -> None:
        """The terms so far stay apart, since a zero of theirs must not cancel a pole to come."""
        scope = self.algebra.scope(condition.margin)
        if not (finite := set(self.finite(scope))):
            raise Undecided(
                f"some values of {named(scope)} may leave the posterior improper: `require` others"
            )
        self.factors = [
            Factor(x.scope, self.algebra.formula(x.content))
            if x.is_read and x.scope and x.scope <= finite
            else x
            for x in self.factors
        ]
        self.factors.append(Factor(scope, condition))

    def touching(self) -> dict[Atom, list[Factor]]:
        found: dict[Atom, list[Factor]] = {variable: [] for variable in sorted(self.remaining)}
        for factor in self.factors:
            for variable in factor.scope & self.remaining:
                found[variable].append(factor)
        return found

    def remove(self, variables: Iterable[Atom]) -> list[Factor]:
        """Take some unknowns away, and return the factors that held them."""
        self.remaining -= (gone := set(variables))
        taken = [factor for factor in self.factors if not factor.scope.isdisjoint(gone)]
        self.factors = [factor for factor in self.factors if factor.scope.isdisjoint(gone)]
        return taken

    def independent_parts(self, among: Iterable[Atom]) -> list[Density]:
        """The groups of these unknowns that no factor ties together, each with its factors."""
        touching, left, parts = self.touching(), set(among), []
        for first in sorted(left):
            if first not in left:
                continue
            left.remove(first)
            group, factors = [first], dict[int, Factor]()
            for variable in group:
                for factor in (*touching[variable], None):
                    if factor is not None and id(factor) in factors:
                        continue
                    tied = (
                        self.algebra.simplexes.get(variable, ()) if factor is None else factor.scope
                    )
                    factors |= {} if factor is None else {id(factor): factor}
                    group += (new := sorted(left.intersection(tied)))
                    left.difference_update(new)
            parts.append(self.part(group, factors.values()))
        return parts


def elimination_order(
    scopes: Iterable[Iterable[Atom]], weights: dict[Atom, int]
) -> dict[Atom, int]:
    """Each time the unknown whose neighbours weigh least, with their weight."""
    neighbours: dict[Atom, set[Atom]] = {variable: set() for variable in weights}
    for scope in scopes:
        for variable in (inside := {x for x in scope if x in weights}):
            neighbours[variable] |= inside - {variable}
    costs = {x: sum(map(weights.__getitem__, others)) for x, others in neighbours.items()}
    first, order = dict(costs), {}
    heap = sorted((cost, cost, x) for x, cost in costs.items())
    while heap:
        cost, _, x = heapq.heappop(heap)
        if costs.get(x) == cost:
            order[x] = costs.pop(x)
            for other in (others := neighbours.pop(x)):
                new = others - neighbours[other] - {other}
                neighbours[other] |= new
                neighbours[other].remove(x)
                costs[other] += sum(map(weights.__getitem__, new)) - weights[x]
                heapq.heappush(heap, (costs[other], first[other], other))
    return order
