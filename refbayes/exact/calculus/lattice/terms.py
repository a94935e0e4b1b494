"""Formulas in the shape in which they are best bounded.

Whatever is positive by its form is held by its logarithm, so that it cannot overflow and large
parts cancel before they are enclosed. A constant is exact, and may be a column with an entry for
each row of some data. Terms that are built alike are the same object.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable, Iterable
from typing import Any

from refbayes.errors import Undecided, Undefined
from refbayes.exact.calculus.lattice.arithmetics.work import ACCOUNT, BALL
from refbayes.exact.calculus.lattice.cancellations import (
    complement,
    gathered_factor,
    with_log_shares,
)
from refbayes.exact.calculus.lattice.gammas import rising_sum
from refbayes.exact.calculus.lattice.term import NONNEGATIVE, POSITIVE, UNSIGNED, Term, key_of
from refbayes.exact.core import arithmetic, deciding, identities, powers
from refbayes.exact.core.limits import EAGER_BITS
from refbayes.exact.core.number import MINUS_ONE, ONE, ZERO, Number, Real, rational

_LOGARITHMS = "variable", "logaddexp", "within"


def _sign(x: Number) -> int:
    return POSITIVE if deciding.is_evidently_positive(x) else int(key_of(x) == (0, 1))


def _plus(x: Number, y: Number) -> Number:
    """Closed forms that were built apart may cancel too."""
    both = arithmetic.add(x, y)
    may_cancel = type(x) is type(y) is type(both) is Real and deciding.glance(both).contains(0)
    return identities.simplified(both, EAGER_BITS) if may_cancel else both


def _log_size(x: Number) -> Number:
    return powers.log(abs(x))


def _above_log_size(x: Number) -> Number:
    """It is finite at zero too, so that two such columns have a difference."""
    return rational(-(2**12)) if key_of(x) == (0, 1) else _log_size(x)


def _times(x: Number, y: Number) -> Number:
    return ZERO if (0, 1) in (key_of(x), key_of(y)) else arithmetic.multiply(x, y)


class Terms:
    """Builds terms, and simplifies them on the way."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Term] = {}
        self.zero, self.one, self.minus_one = map(self.constant, (ZERO, ONE, MINUS_ONE))

    def node(self, op: str, *args: Term, data: Any = None, sign: int = UNSIGNED) -> Term:
        if (key := (op, args, data)) not in self._known:
            rows = 0 if op in ("total", "any") else max((arg.rows for arg in args), default=0)
            self._known[key] = Term(op, args, data, len(self._known), rows, sign)
        return self._known[key]

    def constant(self, *column: Number) -> Term:
        keys = tuple(map(key_of, column))
        if len(set(keys)) == 1:
            column, keys = column[:1], keys[:1]
        if keys not in self._known:
            rows, sign = len(column) if column[1:] else 0, min(map(_sign, column))
            self._known[keys] = Term("constant", (), column, len(self._known), rows, sign)
        return self._known[keys]

    def folded(self, function: Callable[..., Number], *args: Term) -> Term:
        """An exact function of constants, in each row. It is kept, so that it is one object."""
        if (key := (function, args)) not in self._known:
            rows = max(len(arg.data) for arg in args)
            columns = (x.data * (rows // len(x.data)) for x in args)
            try:
                self._known[key] = self.constant(*map(function, *columns))
            except Undefined as problem:  # of our own rewriting, so it proves nothing
                raise Undecided(f"a bound on an integral failed, since {problem}") from None
        return self._known[key]

    def _plus(self, x: Term, y: Term) -> Term:
        return y if x is self.zero else x if y is self.zero else self.folded(_plus, x, y)

    def _times(self, x: Term, y: Term) -> Term:
        if self.zero in (x, y):
            return self.zero
        return y if x is self.one else x if y is self.one else self.folded(_times, x, y)

    def expanded(self, x: Term) -> tuple[Term, list[tuple[Term, Term]]]:
        """The shift of x, and its scales and parts."""
        if x.op == "sum":
            return x.args[0], x.parts
        return (x, []) if x.is_constant else (self.zero, [(self.one, x)])

    def sum(self, *terms: Term) -> Term:
        return self.combination((self.one, x) for x in terms)

    def minus(self, x: Term, y: Term) -> Term:
        return self.combination([(self.one, x), (self.minus_one, y)])

    def combination(self, pairs: Iterable[tuple[Term, Term]]) -> Term:
        ACCOUNT.pay(100 * BALL)
        shift, scales = self.zero, dict[Term, Term]()
        for by, x in pairs:
            start, parts = self.expanded(x)
            shift = self._plus(shift, self._times(by, start))
            for scale, part in parts:
                scales[part] = self._plus(scales.get(part, self.zero), self._times(by, scale))
        parts = [(scales[x], x) for x in sorted(scales, key=lambda x: x.serial)]
        parts = [pair for pair in parts if pair[0] is not self.zero]
        if not parts or (shift is self.zero and parts == [(self.one, parts[0][1])]):
            return parts[0][1] if parts else shift
        if better := gathered_factor(self, shift, parts) or complement(self, shift, parts):
            return better
        signs = [shift.sign, *(min(scale.sign, part.sign) for scale, part in parts)]
        sign = min(signs) and max(signs)
        return self.node("sum", shift, *(x for pair in parts for x in pair), sign=sign)

    def product(self, *terms: Term) -> Term:
        scale, exponents, counts = self.one, [], dict[Term, int]()
        for x in (stack := list(terms)):
            if x.is_constant:
                scale = self._times(scale, x)
            elif x.op == "product" or self._is_multiple(x):
                stack += x.args[x.op == "sum" :]
            elif x.op == "exp":
                exponents.append(x.args[0])
            else:
                counts[x] = counts.get(x, 0) + 1
        factors = [self.power(x, counts[x]) for x in sorted(counts, key=lambda x: x.serial)]
        if (growth := self.exp(self.sum(*exponents))).is_constant:
            scale = self._times(scale, growth)
        else:
            factors.insert(0, growth)
        if len(factors) < 2:
            return self.combination([(scale, factors[0] if factors else self.one)])
        for spread, other in (factors, factors[::-1]) if len(factors) == 2 else ():
            is_spread = spread.op == "sum" and all(x.op == "exp" for _, x in spread.parts)
            is_monomial = is_spread and other.op == "exp" and spread.args[0] is self.zero
            if is_monomial or (is_spread and self._is_logarithm(other)):
                shift, parts = self.expanded(spread)
                inner = [(shift, other), *((by, self.product(x, other)) for by, x in parts)]
                return self.combination([(scale, self.combination(inner))])
        whole = self.node("product", *factors, sign=min(x.sign for x in factors))
        return self.combination([(scale, whole)])

    def _is_multiple(self, x: Term) -> bool:
        return x.op == "sum" and len(x.args) == 3 and x.args[0] is self.zero

    def _is_logarithm(self, x: Term) -> bool:
        return all(
            self._is_logarithm(*y.args) if y.op == "total" else y.op in _LOGARITHMS
            for _, y in self.expanded(x)[1]
        )

    def has_logarithm(self, x: Term) -> bool:
        """Whether x is a positive sum of exponentials."""
        if x.op in ("product", "power"):
            return all(map(self.has_logarithm, x.args))
        parts = (part for _, part in x.parts)
        is_sum = x.op == "sum" and x.sign == POSITIVE and all(map(self.has_logarithm, parts))
        return is_sum or x.op == "exp"

    def power(self, x: Term, count: int) -> Term:
        exponent = self.constant(rational(count))
        if count in (0, 1):
            return x if count else self.one
        if x.is_constant:
            return self.folded(powers.power, x, exponent)
        if x.op == "product" or self._is_multiple(x):
            return self.product(*(self.power(y, count) for y in x.args[x.op == "sum" :]))
        if x.op == "exp" or (x.sign == POSITIVE and count < 0):
            return self.exp(self.product(exponent, self.log(x)))
        if count < 0 and x.op == "sum" and (size := self.minus(self.zero, x)).sign == POSITIVE:
            return self.product(self.power(self.minus_one, count), self.power(size, count))
        return self.node("power", x, data=count, sign=max(x.sign, 1 - count % 2))

    def exp(self, x: Term) -> Term:
        if x.op == "logaddexp":
            return self.sum(*map(self.exp, x.args[:2]))
        if x.is_constant:
            return self.folded(powers.exp, x)
        return self.node("exp", with_log_shares(self, x), sign=POSITIVE)

    def expit(self, x: Term) -> Term:
        return self.exp(self.minus(self.zero, self.logaddexp(self.zero, self.minus(self.zero, x))))

    def log(self, x: Term) -> Term:
        if x.is_constant and x.sign:
            return self.folded(powers.log, x)
        if x.op == "exp":
            return x.args[0]
        if x.op == "power" and (x.args[0].sign or x.data % 2):
            return self.product(self.constant(rational(x.data)), self.log(*x.args))
        if x.op == "product" or self._is_multiple(x):
            factors = x.args[x.op == "sum" :]
            if signed := [y for y in factors if y.sign]:
                rest = self.product(*(y for y in factors if not y.sign))
                return self.sum(*map(self.log, [*signed, rest]))
        if x.op == "sum" and self.has_logarithm(x):
            shift, parts = self.expanded(x)
            summands = [shift] * (shift is not self.zero) + [self.product(*pair) for pair in parts]
            # Those that are zero in some rows come last, since a first logarithm must be finite.
            whole = self.log_sum([self.log(y) for y in summands if y.sign == POSITIVE])
            weak = (self.log(y) for y in summands if y.sign != POSITIVE)
            return functools.reduce(self.logaddexp, weak, whole)
        if x.sign and len(x.parts) == 2 and x.args[0] is self.zero:
            # log(s + r²) is log(s) + log(1 + r² / s), since a multiple of log(s) often cancels.
            for scale, rest in itertools.permutations(self.product(*pair) for pair in x.parts):
                if self.has_logarithm(scale) and not scale.rows:
                    ratio = self.product(rest, self.power(scale, -1))
                    excess = self.log(self.sum(self.one, ratio))
                    return self.sum(self.log(scale), self.within(excess, self.zero, excess))
        return self.node("log", x)

    def logaddexp(self, x: Term, y: Term) -> Term:
        if (gap := self.minus(y, x)).is_constant:
            return self.sum(x, self.log(self.sum(self.one, self.exp(gap))))
        if common := [pair for pair in self.expanded(x)[1] if pair in self.expanded(y)[1]]:
            both = self.combination(common)
            return self.sum(both, self.logaddexp(self.minus(x, both), self.minus(y, both)))
        return self.node("logaddexp", x, y, gap, sign=x.sign and NONNEGATIVE)

    def log_sum(self, logs: list[Term]) -> Term:
        half = len(logs) // 2
        return self.logaddexp(*map(self.log_sum, (logs[:half], logs[half:]))) if half else logs[0]

    def log_size(self, x: Term, depth: int = 4) -> Term:
        """A bound on log |x|, with exponentials undone so that they can be set against others."""
        if x.is_constant:
            return self.folded(_above_log_size if x.rows else _log_size, x)
        if x.op == "exp":
            return with_log_shares(self, x.args[0])
        if x.op == "product" or self._is_multiple(x):
            return self.sum(*(self.log_size(y, depth) for y in x.args[x.op == "sum" :]))
        if x.op == "power" and x.data > 0:
            return self.product(self.constant(rational(x.data)), self.log_size(x.args[0], depth))
        if depth and x.op == "sum" and x.may_overflow:
            summands = [x.args[0]] * (x.args[0] is not self.zero)
            summands += [self.product(*pair) for pair in x.parts]
            return self.log_sum([self.log_size(y, depth - 1) for y in summands])
        if x.op == "total" and x.may_overflow:
            size, rows = self.log_size(x.args[0]), self.constant(rational(x.args[0].rows))
            return self.sum(self.log(rows), self.node("any", size) if size.rows else size)
        size = self.node("log_size", x)
        if x.op == "inner" and x.data.order:
            return self.within(size, size, x.data.log_ceiling(self, *x.args))
        return size

    def within(self, x: Term, lower: Term, upper: Term) -> Term:
        """x, with bounds that its form does not show."""
        return self.node("within", x, lower, upper, sign=lower.sign)

    def apply(self, function: Any, *args: Term) -> Term:
        return self.node("apply", *args, data=function)

    def total(self, x: Term, rows: int) -> Term:
        """The sum over the rows. What is the same in all of them is taken outside."""
        if not rows:
            return x
        shift, parts = self.expanded(x)
        outside, inside = [], []
        for scale, part in [(shift, self.one), *parts]:
            if part.op == "rising" and (short := rising_sum(self, *part.data, scale, rows)):  # type: ignore[call-arg]
                outside.append(short)
                continue
            factors = part.args if part.op == "product" else (part,)
            varying = self.product(scale, *(y for y in factors if y.rows))
            same = [y for y in factors if not y.rows]
            if varying.is_constant:
                entries = varying.data * (rows // len(varying.data))
                outside.append(self.product(self.constant(arithmetic.total(entries)), *same))
            elif same:
                outside.append(self.product(self.total(varying, rows), *same))
            else:
                inside.append(varying)
        if inside:
            summand = self.sum(*inside)
            outside.append(self.node("total", summand, sign=summand.sign))
        return self.sum(*outside)

    def split(self, x: Term) -> tuple[Term, Term]:
        """The logarithm of the positive factors of x, and the product of the others."""
        factors = [self.one, x]
        for y in factors:
            if y.op == "product" or self._is_multiple(y):
                factors += y.args[y.op == "sum" :]
        factors = [y for y in factors if not (y.op == "product" or self._is_multiple(y))]
        logarithm = self.sum(*(self.log(y) for y in factors if y.sign == POSITIVE))
        return logarithm, self.product(*(y for y in factors if y.sign != POSITIVE))
