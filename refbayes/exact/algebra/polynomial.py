"""Sparse polynomials with rational coefficients and rational exponents."""

from __future__ import annotations

import enum
import itertools
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from fractions import Fraction
from typing import Any, TypeAlias

from flint import fmpq, fmpq_mat

from refbayes.exact.core.work import WORK


class Kind(enum.Enum):
    VARIABLE = enum.auto()
    CONSTANT = enum.auto()  # an irrational number that is not taken apart
    BASE = enum.auto()  # a polynomial that is not multiplied out
    SEALED = enum.auto()  # one that never will be, and perhaps a lower bound on it
    EXP = enum.auto()
    LOG = enum.auto()
    LOG_GAMMA = enum.auto()
    CALL = enum.auto()  # any other primitive


class Atom(int):
    """A variable, or a function of polynomials. Equal atoms are one object, with one number."""

    kind: Kind
    args: tuple[Poly, ...]
    content: Any  # the variable, constant or primitive
    scope: frozenset[Atom]  # the variables that it holds


Exponent: TypeAlias = int | Fraction
Monomial: TypeAlias = tuple[tuple[Atom, Exponent], ...]  # in order of the atoms

_ONE, _EXPONENT = fmpq(1), operator.itemgetter(1)


def times(first: Monomial, second: Monomial) -> Monomial:
    if not (first and second):
        return first or second
    powers = dict(first)
    for atom, exponent in second:
        powers[atom] = powers[atom] + exponent if atom in powers else exponent
    return tuple(sorted(filter(_EXPONENT, powers.items())))


def raised(monomial: Monomial, exponent: Exponent) -> Monomial:
    return tuple((atom, power * exponent) for atom, power in monomial)


def scope_of(monomial: Monomial) -> frozenset[Atom]:
    return frozenset().union(*(atom.scope for atom, _ in monomial))


def as_exponent(x: fmpq) -> Exponent:
    return int(x.p) if x.q == 1 else Fraction(int(x.p), int(x.q))


def as_coefficient(x: Any) -> fmpq:
    return x if type(x) is fmpq else fmpq(x.numerator, x.denominator)


class Poly:
    """A sum of terms, each a coefficient times powers of atoms. It is never changed."""

    __slots__ = ("_hash", "_scope", "terms")

    def __init__(self, terms: dict[Monomial, fmpq]) -> None:
        self.terms, self._hash = terms, 0
        self._scope: frozenset[Atom] | None = None

    @staticmethod
    def number(x: Any) -> Poly:
        return Poly({(): as_coefficient(x)} if x else {})

    @staticmethod
    def of(monomial: Monomial) -> Poly:
        return Poly({monomial: _ONE})

    @staticmethod
    def sum(polys: Iterable[Poly]) -> Poly:
        return Poly.gathered(itertools.chain.from_iterable(poly.terms.items() for poly in polys))

    @staticmethod
    def gathered(terms: Iterable[tuple[Monomial, fmpq]], start: Any = ()) -> Poly:
        sums: dict[Monomial, fmpq] = dict(start)
        for monomial, c in terms:
            sums[monomial] = sums[monomial] + c if monomial in sums else c
        WORK.spend(2 + len(sums) / 2)
        return Poly(sums if all(sums.values()) else {m: c for m, c in sums.items() if c})

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Poly) and self.terms == other.terms)

    def __hash__(self) -> int:
        if not self._hash:
            self._hash = sum(hash((m, c.p, c.q)) for m, c in self.terms.items())
        return self._hash

    def __len__(self) -> int:
        return len(self.terms)

    def __add__(self, other: Poly | Exponent) -> Poly:
        other = other if isinstance(other, Poly) else Poly.number(other)
        return Poly.gathered(other.terms.items(), self.terms) if other.terms else self

    def __sub__(self, other: Poly | Exponent) -> Poly:
        return self + -other

    def __neg__(self) -> Poly:
        return Poly({m: -c for m, c in self.terms.items()})

    def __mul__(self, other: Poly | Exponent | fmpq) -> Poly:
        if not isinstance(other, Poly):
            factor = as_coefficient(other)
            return Poly({m: c * factor for m, c in self.terms.items()} if factor else {})
        own, pairs = self.terms.items(), other.terms.items()
        WORK.spend(2 * len(own) * len(pairs))
        if len(own) == 1 or len(pairs) == 1:  # no two products are alike
            return Poly({times(m, n): c * d for m, c in own for n, d in pairs})
        return Poly.gathered((times(m, n), c * d) for m, c in own for n, d in pairs)

    @property
    def rational(self) -> fmpq | None:
        """Its value, if it has no atoms."""
        return self.terms.get(()) if len(self.terms) == 1 else None if self.terms else fmpq(0)

    def atoms(self) -> Iterator[Atom]:
        return (atom for monomial in self.terms for atom, _ in monomial)

    @property
    def scope(self) -> frozenset[Atom]:
        if self._scope is None:
            self._scope = frozenset().union(*(atom.scope for atom in set(self.atoms())))
        return self._scope

    def collected(self, is_chosen: Callable[[Atom], object]) -> dict[Monomial, Poly]:
        """The coefficient of each monomial in the chosen atoms."""
        groups: dict[Monomial, dict[Monomial, fmpq]] = {}
        for monomial, c in self.terms.items():
            chosen = tuple(pair for pair in monomial if is_chosen(pair[0]))
            rest = tuple(pair for pair in monomial if pair not in chosen) if chosen else monomial
            groups.setdefault(chosen, {})[rest] = c
        return {monomial: Poly(terms) for monomial, terms in groups.items()}

    def in_terms_of(self, variables: Collection[Atom]) -> dict[Monomial, Poly]:
        """The coefficient of each monomial in the atoms that hold any of these variables."""
        return self.collected(lambda atom: not atom.scope.isdisjoint(variables))

    def by_scope(self) -> dict[frozenset[Atom], Poly]:
        """The terms that hold each set of variables."""
        groups: dict[frozenset[Atom], dict[Monomial, fmpq]] = {}
        for monomial, c in self.terms.items():
            groups.setdefault(scope_of(monomial), {})[monomial] = c
        return {scope: Poly(terms) for scope, terms in groups.items()}


def inner_atoms(poly: Poly) -> Iterator[Atom]:
    """Each atom that holds a variable, at any depth."""
    waiting, seen = list(poly.atoms()), set()
    while waiting:
        if (atom := waiting.pop()).scope and atom not in seen:
            yield atom
            seen.add(atom)
            waiting += (inner for arg in atom.args for inner in arg.atoms())


def is_smooth(poly: Poly) -> bool:
    """Whether it has no kink or choice, so that it is zero everywhere or on a set of no mass."""
    return not any(atom.kind is Kind.CALL and atom.args[1:] for atom in inner_atoms(poly))


def sum_of_squares(rows: Sequence[Poly], weights: Sequence[fmpq]) -> Poly | None:
    """By one product of matrices, unless the rows have few of their monomials in common."""
    basis = list(dict.fromkeys(monomial for row in rows for monomial in row.terms))
    if not rows or len(basis) * len(rows) > 4 * sum(map(len, rows)):
        return None
    table = [[row.terms.get(monomial, 0) for monomial in basis] for row in rows]
    weighted = [[weight * c for c in row] for weight, row in zip(weights, table, strict=True)]
    gram = (fmpq_mat(table).transpose() * fmpq_mat(weighted)).entries()
    return Poly.gathered(
        zip(itertools.starmap(times, itertools.product(basis, basis)), gram, strict=True)
    )


NOUGHT, UNIT = Poly({}), Poly.of(())
