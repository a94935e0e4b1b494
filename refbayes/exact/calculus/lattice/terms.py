"""Formulas in the shape in which they are best bounded.

Whatever is positive by its form is held by its logarithm, so that it cannot overflow and large
parts cancel before they are enclosed. A constant is exact, and may be a column with an entry for
each row of some data. Terms that are built alike are the same object.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any

from refbayes.errors import Undecided, Undefined
from refbayes.exact.calculus.lattice.arithmetics.bands import LOG_BAND, LOG_RISK
from refbayes.exact.calculus.lattice.arithmetics.specials import BINET, LOG_ERFC
from refbayes.exact.core import arithmetic, deciding, identities, powers
from refbayes.exact.core.limits import EAGER_BITS
from refbayes.exact.core.number import HALF, MINUS_ONE, ONE, ZERO, Number, Rational, Real, rational
from refbayes.exact.special.gamma import log_gamma

UNSIGNED, NONNEGATIVE, POSITIVE = range(3)
_FEW_FACTORS, _MANY_ROWS, _FLOAT_GAIN = 8, 8, 4
_LOGARITHMS = "variable", "logaddexp", "within"
_STEPS = {"constant": 0, "sum": 0.3, "product": 0.3, "power": 0.3, "total": 0.1, "apply": 3}


@dataclass(eq=False)
class Term:
    """`op` names a method of the arithmetics. A sum's arguments are shift, scale, part, ..."""

    op: str
    args: tuple[Term, ...]
    data: Any
    serial: int
    rows: int  # zero if it is the same in every row
    sign: int
    enclosures: dict[Hashable, Any] = field(default_factory=dict)

    @property
    def is_constant(self) -> bool:
        return self.op == "constant"

    @property
    def parts(self) -> list[tuple[Term, Term]]:
        pairs = zip(self.args[1::2], self.args[2::2], strict=True)
        return list(pairs) if self.op == "sum" else []

    @functools.cached_property
    def places(self) -> list[list[int]]:
        """For a constant, the rows that hold each of its values."""
        found: dict[Hashable, list[int]] = {}
        for row, x in enumerate(self.data):
            found.setdefault(_key(x), []).append(row)
        return list(found.values())

    @functools.cached_property
    def logistic(self) -> tuple[Term, Term] | None:
        """If it is a sum over rows of a few multiples of log(1 + exp(line)): those two."""
        if self.op != "total" or (summand := self.args[0]).op != "sum" or len(summand.args) > 3:
            return None
        shift, scale, part = summand.args
        if part.op != "logaddexp" or len(scale.places) * _MANY_ROWS > part.rows:
            return None
        first, line, _ = part.args
        is_line = line.op == "sum" and all(x.op == "variable" for _, x in line.parts)
        is_bare = all(x.is_constant and list(map(_key, x.data)) == [(0, 1)] for x in (first, shift))
        return (scale, line) if is_line and is_bare else None

    @functools.cached_property
    def may_overflow(self) -> bool:
        if self.op in ("sum", "product", "power", "total"):
            return any(x.may_overflow for x in self.args)
        return self.op in ("exp", "inner")

    def walk(self) -> list[Term]:
        """It, and each term that it is made of."""
        seen, found = {self}, [self]
        for term in found:
            found += (new := [x for x in dict.fromkeys(term.args) if x not in seen])
            seen.update(new)
        return found

    def _cost(self, is_on_grid: bool) -> float:
        seen, stack, work = {self}, [self], 1.0
        for term in stack:
            if is_on_grid and term.logistic:
                work += term.args[0].rows / 6
            else:
                work += getattr(term.data, "cost", _STEPS.get(term.op, 1)) * max(term.rows, 1)
                stack += (new := set(term.args) - seen)
                seen |= new
        return work

    @functools.cached_property
    def cost(self) -> float:
        """About how many logarithms' worth of work one value takes."""
        return self._cost(False)

    @functools.cached_property
    def grid_cost(self) -> float:
        """The same, on a grid of floats."""
        return self._cost(True) / (_FLOAT_GAIN if self.suits_floats else 1)

    @functools.cached_property
    def suits_floats(self) -> bool:
        return not any(x.op in ("table", "inner") for x in self.walk())


def _key(x: Number) -> Hashable:
    return x.as_integer_ratio() if type(x) is Rational else x if isinstance(x, float) else id(x)


def _sign(x: Number) -> int:
    return POSITIVE if deciding.is_evidently_positive(x) else int(_key(x) == (0, 1))


def _plus(x: Number, y: Number) -> Number:
    """Closed forms that were built apart may cancel too."""
    both = arithmetic.add(x, y)
    may_cancel = type(x) is type(y) is type(both) is Real and deciding.glance(both).contains(0)
    return identities.simplified(both, EAGER_BITS) if may_cancel else both


def _log_size(x: Number) -> Number:
    return powers.log(abs(x))


def _above_log_size(x: Number) -> Number:
    """It is finite at zero too, so that two such columns have a difference."""
    return rational(-(2**12)) if _key(x) == (0, 1) else _log_size(x)


def _times(x: Number, y: Number) -> Number:
    return ZERO if (0, 1) in (_key(x), _key(y)) else arithmetic.multiply(x, y)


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
        keys = tuple(map(_key, column))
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
        if better := self._gathered(shift, parts) or self._complement(shift, parts):
            return better
        signs = [shift.sign, *(min(scale.sign, part.sign) for scale, part in parts)]
        sign = min(signs) and max(signs)
        return self.node("sum", shift, *(x for pair in parts for x in pair), sign=sign)

    def _gathered(self, shift: Term, parts: list[tuple[Term, Term]]) -> Term | None:
        """a log(b) - a log(b + 1) + a as one product, whose other factor cancels far out."""
        groups: dict[Term, list[tuple[Term, Term]]] = {}
        for by, x in parts:
            if x.op == "product" and x.args[0].op == "exp":
                groups.setdefault(x.args[0], []).append((by, x))
        for factor, group in groups.items():
            group += [pair for pair in parts if pair[1] is factor]
        for factor, group in groups.items():
            # As in log Γ(k) - log Γ(p k) - log Γ(k - p k), it may be the sum of two others.
            others = [x for x in groups if x is not factor and len(groups) <= _FEW_FACTORS]
            pairs = (xy for xy in itertools.combinations(others, 2) if self.sum(*xy) is factor)
            if (shares := next(pairs, None)) or group[1:]:
                inner = self.combination(
                    (by, self.one if x is factor else self.product(*x.args[1:])) for by, x in group
                )
                inner = self._log_shares(self._leading(inner, factor))
                gathered = (self.product(x, inner) for x in shares or [factor])
                rest = [pair for pair in parts if pair not in group]
                return self.sum(shift, self.combination(rest), *gathered)
        return None

    def _leading(self, x: Term, factor: Term) -> Term:
        """With a taken out of each log(a + b), where a goes with a factor, if they then cancel."""
        own, rest, shares = {y for y in factor.walk() if y.op == "variable"}, x, []
        for part in [y for by, y in reversed(x.parts) if y.op != "total" or not by.rows]:
            by = {y: scale for scale, y in self.expanded(rest)[1]}.get(part, self.zero)
            summand = part.args[0] if part.op == "total" else part
            for scale, whole in self.expanded(self.product(by, summand))[1]:
                pair = sorted(whole.args[:2], key=lambda y: own.isdisjoint(y.walk()))
                if whole.op == "logaddexp" and own.isdisjoint(pair[1].walk()):
                    share = self.logaddexp(self.zero, self.minus(pair[1], pair[0]))
                    old, new, lead = (
                        self.total(
                            self.product(scale, y), summand.rows if part is not summand else 0
                        )
                        for y in (whole, share, pair[0])
                    )
                    rest = self.sum(self.minus(rest, old), lead)
                    shares.append(new)
        changed = self.sum(rest, *shares)
        return changed if len(self.expanded(changed)[1]) < len(x.parts) else x

    def _log_shares(self, x: Term) -> Term:
        """With log(a) - log(a + b) as -log(1 + b / a), which keeps its sign and its smallness."""
        for by, whole in (pair for pair in x.parts if pair[1].op == "logaddexp"):
            for own, other in itertools.permutations(whole.args[:2]):
                rest = self.combination([(self.one, x), (by, self.minus(own, whole))])
                if len(self.expanded(rest)[1]) < len(x.parts) - 1:
                    share = self.logaddexp(self.zero, self.minus(other, own))
                    return self._log_shares(self.sum(rest, self.product(by, share)))
        return x

    def _complement(self, shift: Term, parts: list[tuple[Term, Term]]) -> Term | None:
        """With two exponentials that cancel, or make a whole, as one."""
        pairs = [(shift, self.one), *parts]
        logs = {x: self.log(x) for _, x in pairs if x.op == "exp" or x is self.one}
        losses = [(by, x) for by, x in parts if x in logs and len(logs) <= _FEW_FACTORS]
        for first, second in itertools.product(pairs, losses):
            (by, x), (scale, y) = first, second
            if x not in logs or x is y or by is self.zero:
                continue
            rest, gap = self._plus(by, scale), None
            if x is self.one and logs[y].data is LOG_ERFC and self._plus(rest, scale) is self.zero:
                by, gap = rest, self.exp(self.apply(LOG_ERFC, self.minus(self.zero, *logs[y].args)))
            elif rest is self.zero:
                gap = self._difference(logs[x], logs[y], bool(by.sign))
            elif by is scale:
                gap = self._whole(logs[x], logs[y])
            if gap is not None:
                others = [pair for pair in pairs if pair not in (first, second)]
                return self.combination([*others, (by, gap)])
        return None

    def _whole(self, x: Term, y: Term) -> Term | None:
        """exp(x) + exp(y), if those are the shares p and 1 - p of something."""
        for by, part in self.expanded(x)[1]:
            if by is self.minus_one and part.op == "logaddexp" and part.args[0] is self.zero:
                whole = self.sum(x, part)
                if y is self.sum(whole, self.log(self.expit(part.args[1]))):
                    return self.exp(whole)
        return None

    def _difference(self, x: Term, y: Term, is_first_larger: bool) -> Term | None:
        """exp(x) - exp(y), if it is a multiple of 1 - a / (a + b), or is expit(u) - expit(v)."""
        if x.data is y.data is LOG_ERFC:
            return self._between_tails(*x.args, *y.args)
        if (fall := self.minus(x, y)).sign == POSITIVE and self._has_logarithm(fall):
            return self.exp(self.sum(x, self.apply(LOG_RISK, self.log(fall))))
        ratio = self.minus(y, x)
        for by, whole in self.expanded(ratio)[1]:
            if by is self.minus_one and whole.op == "logaddexp":
                first, second, gap = whole.args
                if (share := self.sum(ratio, whole)) in (first, second):
                    odds = gap if share is first else self.minus(self.zero, gap)
                    return self.product(self.exp(x), self.expit(odds))
        if x is not self.zero and self.minus(x, y).sign:
            return self.product(self.exp(x), self.minus(self.one, self.exp(ratio)))
        ends = [self.minus(self.zero, z) for z in (x, y)]
        if is_first_larger and all(z.op == "logaddexp" and z.args[0] is self.zero for z in ends):
            u, v = (z.args[1] for z in ends)
            return self.product(
                self.exp(x), self.expit(v), self.minus(self.one, self.exp(self.minus(u, v)))
            )
        return None

    def _between_tails(self, u: Term, v: Term) -> Term | None:
        """erfc(u) - erfc(v), by their centre and half their distance, if they have an order."""
        half = self.constant(HALF)
        for unit, start, stop in ((self.one, u, v), (self.minus_one, v, u)):
            gap = self.product(half, self.minus(self._spread(stop), self._spread(start)))
            if gap.sign == POSITIVE:
                centre = self.product(half, self.sum(u, v))
                return self.product(unit, self.exp(self.apply(LOG_BAND, centre, self.log(gap))))
        return None

    def _spread(self, x: Term) -> Term:
        """With each product of a factor and a sum multiplied out."""
        shift, parts = self.expanded(x)
        pairs = [(self.one, shift)]
        for by, part in parts:
            *factors, last = part.args if part.op == "product" else (part,)
            start, inner = self.expanded(last)
            pairs += ((by, self.product(*factors, *y)) for y in [(start,), *inner])
        return self.combination(pairs)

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

    def _has_logarithm(self, x: Term) -> bool:
        """Whether x is a positive sum of exponentials."""
        if x.op in ("product", "power"):
            return all(map(self._has_logarithm, x.args))
        parts = (part for _, part in x.parts)
        is_sum = x.op == "sum" and x.sign == POSITIVE and all(map(self._has_logarithm, parts))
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
        return self.node("power", x, data=count, sign=max(x.sign, 1 - count % 2))

    def exp(self, x: Term) -> Term:
        if x.op == "logaddexp":
            return self.sum(*map(self.exp, x.args[:2]))
        if x.is_constant:
            return self.folded(powers.exp, x)
        return self.node("exp", self._log_shares(x), sign=POSITIVE)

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
        if x.op == "sum" and self._has_logarithm(x):
            shift, parts = self.expanded(x)
            summands = [shift] * (shift is not self.zero) + [self.product(*pair) for pair in parts]
            # Those that are zero in some rows come last, since a first logarithm must be finite.
            whole = self.log_sum([self.log(y) for y in summands if y.sign == POSITIVE])
            weak = (self.log(y) for y in summands if y.sign != POSITIVE)
            return functools.reduce(self.logaddexp, weak, whole)
        if x.sign and len(x.parts) == 2 and x.args[0] is self.zero:
            # log(s + r²) is log(s) + log(1 + r² / s), since a multiple of log(s) often cancels.
            for scale, rest in itertools.permutations(self.product(*pair) for pair in x.parts):
                if self._has_logarithm(scale) and not scale.rows:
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
            return self._log_shares(x.args[0])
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

    def log_gamma(self, x: Term) -> Term:
        """By Stirling's formula. A shift is taken out, as the ratio Γ(x + shift) / Γ(x)."""
        if x.is_constant:
            return self.folded(log_gamma, x)
        if x.op == "product" and self._has_logarithm(x):
            x = self.exp(self.log(x))
        shift, parts = self.expanded(x)
        if shift.sign and shift is not self.zero and (rest := self.combination(parts)).sign:
            return self.sum(self.log_gamma(rest), self._log_rising(rest, shift))
        above, half = self.sum(x, self.one), self.constant(HALF)
        main = self.product(self.sum(x, half), self.log(above))
        gains = self.sum(main, self.apply(BINET, above), self.constant(_HALF_LOG_TAU))
        return self.minus(gains, self.sum(self.log(x), above))

    def _log_rising(self, x: Term, count: Term) -> Term:
        """A column of them is marked as such, since its sum may have a shorter way."""
        if not count.rows and (short := self._rising_sum(x, count, self.one, 1)):
            return short
        start = self.sum(x, self.one)
        stop = self.sum(start, count)
        ratio = self.logaddexp(self.zero, self.minus(self.log(count), self.log(start)))
        main = self.within(self.product(self.sum(x, self.constant(HALF)), ratio), self.zero, count)
        gains = main, self.product(count, self.log(stop)), self.log(x), self.apply(BINET, stop)
        losses = count, self.log(self.sum(x, count)), self.apply(BINET, start)
        whole = self.minus(self.sum(*gains), self.sum(*losses))
        return self.node("rising", whole, data=(x, count)) if count.rows else whole

    def _rising_sum(self, x: Term, count: Term, scale: Term, rows: int) -> Term | None:
        """For whole counts, the sum over the rows is one of multiples of log(x + k)."""
        most = _FEW_FACTORS * (rows + 8)
        if x.rows or not all(
            type(k) is Rational and k.denominator == 1 and k < most for k in count.data
        ):
            return None
        ending = [ZERO] * (max(count.data).numerator + 1)
        for k, by in zip(*(y.data * (rows // len(y.data)) for y in (count, scale)), strict=True):
            ending[k.numerator] += by
        first, *others = reversed(list(itertools.accumulate(reversed(ending[1:]))))
        logs = [self.product(self.constant(first), self.log(x))]
        if others:
            shifted = self.log(
                self.sum(x, self.constant(*map(rational, range(1, len(others) + 1))))
            )
            logs.append(self.total(self.product(self.constant(*others), shifted), len(others)))
        return self.sum(*logs)

    def total(self, x: Term, rows: int) -> Term:
        """The sum over the rows. What is the same in all of them is taken outside."""
        if not rows:
            return x
        shift, parts = self.expanded(x)
        outside, inside = [], []
        for scale, part in [(shift, self.one), *parts]:
            if part.op == "rising" and (short := self._rising_sum(*part.data, scale, rows)):  # type: ignore[call-arg]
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


_HALF_LOG_TAU = powers.log(2 * powers.PI) / 2
