"""The normal form of formulas: products, powers and logarithms are taken apart where signs allow.

Sums inside a product or a power stay whole, as atoms, until `expanded` multiplies them out.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from flint import fmpq

from refbayes.errors import Undefined
from refbayes.exact.algebra.polynomial import (
    NOUGHT,
    UNIT,
    Atom,
    Exponent,
    Kind,
    Monomial,
    Poly,
    as_exponent,
    raised,
    sum_of_squares,
)
from refbayes.exact.algebra.ranges import Ranges
from refbayes.exact.algebra.unknowns import Pick
from refbayes.exact.algebra.writing import Writer, as_number
from refbayes.exact.algebra.zeros import is_seldom_zero
from refbayes.exact.core import arithmetic, deciding, piecewise, powers
from refbayes.exact.core.number import Number, Rational, Real
from refbayes.exact.core.primitive import Primitive, Variable
from refbayes.exact.core.work import WORK
from refbayes.exact.special import gamma, tails

# A product that takes more multiplications than this stays as it is written.
_MOST_PRODUCTS, _MOST_INNER_PRODUCTS = 40_000, 400
_MOST_TERMS, _MANY_SQUARES = 120, 30
_MOST_POWER_BITS = 100_000

_Memo = dict[int, tuple[Real, Poly]]  # each entry holds its node, so that the id is not used again
_NO_VALUES: Mapping[Variable, Poly] = {}


class Algebra:
    """A table of atoms, and the ranges of the variables in them."""

    def __init__(self) -> None:
        self.ranges, self._serials = Ranges(), itertools.count(1)
        self.writer = Writer(self.ranges)
        self.whole: set[Atom] = self.writer.whole
        self.discrete: set[Atom] = set()
        self.simplexes: dict[Atom, tuple[Atom, ...]] = {}  # each variable's, if it is in one
        self._atoms: dict[Hashable, Atom] = {}
        self._definitions: dict[Variable, Poly] = {}
        self._read: _Memo = {}
        self._expansions: dict[int, dict[Atom, Poly]] = {1: {}, 2: {}}
        self._logs: dict[Poly, Poly] = {}
        self._factors: dict[Poly, tuple[fmpq, Monomial, Poly]] = {}
        self.log_zero = self.atom(Kind.LOG, NOUGHT)

    def atom(self, kind: Kind, *args: Poly, content: Any = None) -> Atom:
        key = kind, args, id(content)
        if (found := self._atoms.get(key)) is None:
            new = Atom(next(self._serials))
            new.kind, new.args, new.content = kind, args, content
            own = [new] if kind is Kind.VARIABLE else []
            new.scope = frozenset(own).union(*(arg.scope for arg in args))
            found = self._atoms.setdefault(key, new)
        return found

    def term(self, kind: Kind, *args: Poly, content: Any = None, power: Exponent = 1) -> Poly:
        return Poly.of(((self.atom(kind, *args, content=content), power),))

    def variable(self, variable: Variable) -> Atom:
        return self.atom(Kind.VARIABLE, content=variable)

    def narrow(self, variable: Atom, lower: Number, upper: Number) -> None:
        self.ranges.narrow(variable, lower, upper)
        self._read, self._logs, self._factors = {}, {}, {}

    def define(self, variable: Variable, value: Poly) -> None:
        """From now on, read this in the variable's place."""
        earlier = {name: self.formula(poly) for name, poly in self._definitions.items()}
        self._definitions, self._read = {variable: value}, {}
        self._definitions |= {name: self.read(formula) for name, formula in earlier.items()}

    def formula(self, poly: Poly) -> Number:
        return self.writer.formula(poly)

    def resolved(self, x: Number) -> Number:
        """x, with what has been defined in place of each variable."""
        is_plain = not isinstance(x, Real) or x.free.isdisjoint(self._definitions)
        return x if is_plain else self.formula(self.read(x))

    def scope(self, x: Number) -> frozenset[Atom]:
        """The variables that x may hold once it is read."""
        known = self._definitions
        free = x.free if isinstance(x, Real) else ()
        return frozenset().union(
            *((known[v] if v in known else self.variable(v)).scope for v in free)
        )

    def is_nonnegative(self, poly: Poly) -> bool:
        """Whether the ranges prove it."""
        if not poly.scope and poly.rational is None:
            return deciding.is_evidently_positive(self.formula(poly))
        return bool(self.ranges.of(poly)[0] >= 0)

    def read(self, x: Number, values: Mapping[Any, Poly] = _NO_VALUES) -> Poly:
        """The normal form of x, with values for some variables. A branch not taken is not read."""
        lasting, passing = self._read, _Memo()

        def found(y: Number) -> Poly | None:
            if type(y) is Real:
                entry = lasting.get(id(y)) if y.free.isdisjoint(values) else passing.get(id(y))
                return entry and entry[1]
            if isinstance(y, float):
                return self.log(NOUGHT) * (1 if y < 0 else -1)
            return Poly.number(y)

        stack: list[Any] = [x] if (poly := found(x)) is None else []
        while stack:
            node = stack[-1]
            memo = lasting if node.free.isdisjoint(values) else passing
            if id(node) in memo:
                stack.pop()
                continue
            branch = self._branch(node, found(node.args[0])) if _is_choice(node.op) else None
            needed = [branch] if branch is not None else () if _is_opaque(node) else node.args
            if waiting := [arg for arg in needed if type(arg) is Real and found(arg) is None]:
                stack += waiting
                continue
            WORK.spend(6 + len(needed) / 4)
            if branch is not None:
                poly = found(branch)
            elif isinstance(node.op, Variable):
                poly = values[node.op] if node.op in values else self._definitions.get(node.op)
                poly = self.term(Kind.VARIABLE, content=node.op) if poly is None else poly
            else:
                poly = self._applied(node, list(map(found, needed)))  # type: ignore[arg-type]
            memo[id(stack.pop())] = node, poly  # type: ignore[assignment]
        assert poly is not None  # x is the last to be read
        return poly

    def _branch(self, node: Real, selector: Poly | None) -> Number | None:
        """The argument of a choice to read next, or None if every one is needed."""
        if selector is None:
            return node.args[0]
        if isinstance(node.op, Pick):
            if selector.scope:
                return None
            return node.args[1 + node.op.place(self.formula(selector), len(node.args) - 1)]
        if not selector.scope:
            return node.args[1 if deciding.sign(self.formula(selector)) >= 0 else 2]
        low, high = self.ranges.of(selector)
        is_negative = high < 0 or (high == 0 and low < 0 and is_seldom_zero(self, selector))
        return node.args[1] if low >= 0 else node.args[2] if is_negative else None

    def _applied(self, node: Real, args: list[Poly]) -> Poly:
        op = node.op
        if not args:
            value = arithmetic.known(node)
            return self.term(Kind.CONSTANT, content=node) if value is None else Poly.number(value)
        if op is arithmetic.AFFINE:
            scaled = args[2] * args[1].terms[()]
            return scaled + args[0] if args[0] else scaled
        if op is arithmetic.SUM:
            return UNIT if self._is_whole_simplex(whole := Poly.sum(args)) else whole
        if op is arithmetic.PRODUCT:
            return self.product(args)
        if op is powers.POWER and (exponent := args[1].rational) is not None:
            return self.power(args[0], as_exponent(exponent))
        if op is powers.POWER and args[0] and self.is_nonnegative(args[0]):
            return self.exp(args[1] * self.log(args[0]))
        if op is powers.EXP:
            return self.exp(args[0])
        if isinstance(op, powers.Log):
            return self.log(args[0])
        if op in (gamma.GAMMA, gamma.LOG_GAMMA, gamma.BETA):
            logs = Poly.sum(map(self.log_gamma, args))
            logs -= self.log_gamma(args[0] + args[1]) if op is gamma.BETA else 0
            return logs if op is gamma.LOG_GAMMA else self.exp(logs)
        if op in (tails.UPPER_GAMMA, tails.LOWER_GAMMA) and args[0] == UNIT:
            return self.exp(-args[1]) if op is tails.UPPER_GAMMA else UNIT - self.exp(-args[1])
        if op is piecewise.MAXIMUM:
            for larger, smaller in (args, args[::-1]):
                if self.is_nonnegative(larger - smaller):
                    return larger
        if node.free and not any(arg.scope for arg in args):
            return self.read(op.build(*map(self.formula, args)))
        return self.term(Kind.CALL, *args, content=op)

    def _is_whole_simplex(self, poly: Poly) -> bool:
        simplex = self.simplexes.get(next(poly.atoms(), self.log_zero), ())
        return len(simplex) == len(poly) > 0 and poly.terms == {((x, 1),): 1 for x in simplex}

    def product(self, factors: Sequence[Poly]) -> Poly:
        varying = [factor for factor in factors if factor.rational is None]
        if len(varying) > 1:
            factors = [self.term(Kind.BASE, f) if len(f) > 1 else f for f in factors]
        while len(factors) > 1:  # in pairs, or a likelihood's cost would be the square of its rows
            pairs = map(operator.mul, factors[::2], factors[1::2])
            factors = [*pairs, *factors[len(factors) // 2 * 2 :]]
        return factors[0]

    def factors(self, poly: Poly) -> tuple[fmpq, Monomial, Poly]:
        """A positive number, powers of atoms that are never negative, and what is left."""
        if poly not in self._factors:
            self._factors[poly] = self._factored(poly)
        return self._factors[poly]

    def _factored(self, poly: Poly) -> tuple[fmpq, Monomial, Poly]:
        least: dict[Atom, Exponent] = {}
        if len(poly) == 1:
            least = dict(next(iter(poly.terms)))
        else:
            rows = [dict(monomial) for monomial in poly.terms]
            # Two fractions are brought together, since 1 - 1 / (1 + x) should be seen as positive.
            kinds = (Kind.VARIABLE, Kind.BASE) if len(poly) == 2 else (Kind.VARIABLE,)
            common = (
                {a for a, k in rows[0].items() if all(row.get(a) == k for row in rows)}
                if rows
                else set()
            )
            for atom in {atom for atom in poly.atoms() if atom.kind in kinds} | common:
                least[atom] = min(row.get(atom, 0) for row in rows)
        shared = tuple(
            sorted(p for p in least.items() if p[1] and self.ranges.of_atom(p[0])[0] >= 0)
        )
        rest = poly * Poly.of(raised(shared, -1)) if shared else poly
        if shared and len(rest) > 1:
            rest = Poly.sum(self._lone_base(m) * c for m, c in rest.terms.items())
            if len(rest) == 1:
                scale, more, rest = self.factors(rest)
                return scale, next(iter((Poly.of(shared) * Poly.of(more)).terms)), rest
        scale = abs(rest.terms[min(rest.terms)]) if rest else fmpq(1)
        return scale, shared, rest * (1 / scale)

    def _lone_base(self, monomial: Monomial) -> Poly:
        if len(monomial) == 1 and monomial[0][0].kind is Kind.BASE and monomial[0][1] == 1:
            return monomial[0][0].args[0]
        return Poly.of(monomial)

    def power(self, base: Poly, exponent: Exponent) -> Poly:
        is_whole = exponent.denominator == 1
        if exponent in (0, 1):
            return base if exponent else UNIT
        if (value := base.rational) is not None:
            is_short = (
                value <= 0 or max(exponent, -exponent) * value.height_bits() <= _MOST_POWER_BITS
            )
            if is_short and (result := arithmetic.known(as_number(value) ** exponent)) is not None:
                return Poly.number(result)
            return self.term(Kind.BASE, base, power=exponent)
        if is_whole and len(base) == 1:
            ((monomial, c),) = base.terms.items()
            return Poly.of(raised(monomial, exponent)) * self.power(Poly.number(c), exponent)
        if is_whole and exponent > 0:
            return self.term(Kind.BASE, base, power=exponent)
        scale, shared, rest = self.factors(base)
        if rest.rational is not None or (is_whole and len(rest) == 1):
            rest = self.power(rest, exponent)
        else:
            rest = self.term(Kind.BASE, rest, power=exponent)
        return self.power(Poly.number(scale), exponent) * Poly.of(raised(shared, exponent)) * rest

    def log(self, x: Poly) -> Poly:
        if (value := x.rational) is not None:
            if value < 0:
                raise Undefined(f"the logarithm of {value} is not real")
            if 0 < value < 1:
                return -self.term(Kind.LOG, Poly.number(1 / value))
            return NOUGHT if value == 1 else self.term(Kind.LOG, x)
        if x not in self._logs:
            scale, shared, rest = self.factors(x)
            logs = [self._log_of_atom(atom) * exponent for atom, exponent in shared]
            logs.append(self.log(rest) if rest.rational is not None else self.term(Kind.LOG, rest))
            self._logs[x] = Poly.sum([self.log(Poly.number(scale)), *logs])
        return self._logs[x]

    def apart_from_zero(self, poly: Poly) -> tuple[Poly, Poly]:
        """It without a term n log 0 where n holds a count, and n. The term is 0 where n is."""
        lone = ((self.log_zero, 1),)
        power = poly.collected(lambda atom: atom is self.log_zero).get(lone, NOUGHT)
        if self.discrete.isdisjoint(power.scope):
            return poly, NOUGHT
        return poly - power * Poly.of(lone), power

    def log_of_positive(self, x: Number) -> Poly:
        """For a number that may be costly, and is not looked at."""
        is_known = not isinstance(x, Real) or x.free
        return (
            self.log(self.read(x))
            if is_known
            else self.term(Kind.LOG, self.term(Kind.CONSTANT, content=x))
        )

    def _log_of_atom(self, atom: Atom) -> Poly:
        if atom.kind is Kind.EXP:
            return atom.args[0]
        if atom.kind is Kind.BASE:
            return self.log(atom.args[0])
        return self.term(Kind.LOG, Poly.of(((atom, 1),)))

    def exp(self, x: Poly) -> Poly:
        factors = [UNIT]
        for monomial, c in self.expanded(x, most=1).terms.items():
            if len(monomial) == 1 and monomial[0][0].kind is Kind.LOG and monomial[0][1] == 1:
                factors.append(self.power(monomial[0][0].args[0], as_exponent(c)))
            else:
                factors.append(self.term(Kind.EXP, Poly.of(monomial), power=as_exponent(c)))
        return self.product(factors)

    def log_gamma(self, x: Poly) -> Poly:
        if (value := x.rational) is not None and value <= 0:
            raise Undefined(f"the gamma function has no logarithm at {value}")
        return NOUGHT if value in (1, 2) else self.term(Kind.LOG_GAMMA, x)

    def expanded(self, poly: Poly, most: int = 2, effort: int = _MOST_PRODUCTS) -> Poly:
        """With its sums multiplied out, up to the power `most`, unless that is too long."""

        def has_free_variable(atom: Atom, exponent: Exponent) -> bool:
            return atom.kind is Kind.BASE and exponent.denominator == 1 and 0 < exponent <= most

        def multiplied_out(monomial: Monomial, c: fmpq) -> Poly:
            result = Poly({tuple(pair for pair in monomial if not has_free_variable(*pair)): c})
            for atom, exponent in filter(lambda pair: has_free_variable(*pair), monomial):
                factor = self._expansion(atom, min(most, 2))
                for _ in range(int(exponent)):
                    if len(result) > 1 and len(result) * len(factor) > effort:
                        return Poly({monomial: c})
                    result *= factor
            return result

        if not any(has_free_variable(*pair) for monomial in poly.terms for pair in monomial):
            return poly
        if most < 2 or len(poly) < _MANY_SQUARES:
            return Poly.sum(multiplied_out(*term) for term in poly.terms.items())
        parts = []
        for factor, terms in poly.collected(lambda atom: atom.kind is not Kind.BASE).items():
            rows = {m: c for m, c in terms.terms.items() if len(m) == 1 and m[0][1] == 2}
            bases = [self._expansion(monomial[0][0], 2) for monomial in rows]
            squares = sum_of_squares(bases, list(rows.values()))
            left = (term for term in terms.terms.items() if squares is None or term[0] not in rows)
            whole = Poly.sum([squares or NOUGHT, *itertools.starmap(multiplied_out, left)])
            parts.append(whole * Poly.of(factor))
        return Poly.sum(parts)

    def _expansion(self, root: Atom, most: int) -> Poly:
        """A sum that would grow far longer is sealed, so that a recursion cannot blow up."""
        known, stack = self._expansions[most], [root]
        while root not in known:
            inner = stack[-1].args[0]
            if waiting := [a for a in inner.atoms() if a.kind is Kind.BASE and a not in known]:
                stack += waiting
            elif (atom := stack.pop()) not in known:
                poly = self.expanded(inner, most, _MOST_INNER_PRODUCTS)
                is_long = len(poly) > max(_MOST_TERMS, 4 * len(inner))
                known[atom] = self.term(Kind.SEALED, inner) if is_long else poly
        return known[root]


def _is_choice(op: Primitive) -> bool:
    return op is piecewise.CHOICE or op is piecewise.EITHER or type(op) is Pick


def _is_opaque(node: Real) -> bool:
    """A number with no variables is taken apart only where that shows what cancels."""
    if node.free:
        return False
    if node.op is arithmetic.SUM:
        return len(node.args) > 8
    if node.op is powers.POWER:
        return type(node.args[1]) is not Rational
    return node.op not in _PLAIN


_PLAIN = (
    *(arithmetic.AFFINE, arithmetic.PRODUCT, powers.EXP, powers.LOG, powers.LOG1P),
    *(gamma.GAMMA, gamma.LOG_GAMMA, gamma.BETA),
)
