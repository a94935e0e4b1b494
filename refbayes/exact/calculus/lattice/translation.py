"""Turns a closed form into a term. Summands or factors of one shape become the rows of one term."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, cast

from refbayes.exact.calculus.functions.rows import RowSum, TableSum
from refbayes.exact.calculus.lattice.arithmetics.specials import LOG_ERFC, SINE, Opaque
from refbayes.exact.calculus.lattice.gammas import stirling
from refbayes.exact.calculus.lattice.incomplete import Incomplete
from refbayes.exact.calculus.lattice.known_bounds import WITHIN
from refbayes.exact.calculus.lattice.signs import in_squares, with_sign
from refbayes.exact.calculus.lattice.term import Term
from refbayes.exact.calculus.lattice.terms import Terms
from refbayes.exact.core import arithmetic, conditions, graph, piecewise, powers
from refbayes.exact.core.arithmetic import AFFINE, PRODUCT, SUM
from refbayes.exact.core.conditions import Check, Condition
from refbayes.exact.core.number import (
    HALF,
    ONE,
    ZERO,
    Number,
    Rational,
    Real,
    has_free_variable,
    rational,
)
from refbayes.exact.core.primitive import Primitive, Variable
from refbayes.exact.special import gamma, tails, trigonometry
from refbayes.exact.special.transforms import CircularIntegral

# So many of one shape are worth a column, and so many kinks too many to cut at.
_MANY, _MOST_KINKS = 4, 64

# Formulas of one shape, one for each row; or just one.
Bundle = tuple[Number, ...]


def _whole(x: Number) -> int | None:
    return x.numerator if type(x) is Rational and x.denominator == 1 else None


def _leaves(x: Real, ops: tuple[Primitive, ...]) -> list[tuple[Number, Number]]:
    """What a tree of sums, or of products, is made of: each leaf, and how often it counts."""
    inner = graph.walk([x], lambda node: node.op in ops and node.free)
    found: dict[int, tuple[Number, Number]] = {id(x): (ONE, x)}
    for node in reversed(inner):
        times = found.pop(id(node))[0]
        pairs = [(times, arg) for arg in node.args]
        if node.op is AFFINE:
            pairs = [pairs[0], (times * node.args[1], node.args[2])]
        for count, arg in pairs:
            found[id(arg)] = count + found[id(arg)][0] if id(arg) in found else count, arg
    return list(found.values())


def _is_exponential(x: Number) -> bool:
    factors = _leaves(x, (PRODUCT,)) if isinstance(x, Real) else []
    nodes = (y for _, y in factors if isinstance(y, Real) and y.op in (powers.EXP, powers.POWER))
    return any(has_free_variable(y.args[-1]) for y in nodes)


def _roots(divisor: Number) -> list[Number]:
    """What is squared in a sum such as s² + b², which vanishes only with all of them."""
    parts = _leaves(divisor, (SUM, AFFINE)) if isinstance(divisor, Real) else []
    squares = (y for _, y in parts if isinstance(y, Real) and y.op is powers.POWER)
    return [y.args[0] for y in squares if _whole(y.args[1]) == 2 and has_free_variable(y.args[0])]


class Translation:
    """`side(margin, term)` is a margin's sign on the region: 1 for never negative, -1, or else 0.

    It is given no formula for a margin with rows. `require` proves that a margin is not negative.
    """

    def __init__(
        self,
        terms: Terms,
        variables: dict[Variable, Term],
        side: Callable[[Number | None, Term], int],
        require: Callable[[Term, Check], None],
        is_in_rows: bool = False,
    ) -> None:
        self.terms, self.variables, self.side, self.require = terms, variables, side, require
        self.is_in_rows = is_in_rows
        self.ridges: list[Number] = []  # what is squared: sums of variables, and parts of divisors
        # Each entry holds its formulas, so that their ids are not used again.
        self._done: dict[Hashable, tuple[Bundle, Term]] = {}
        self._shapes: dict[int, tuple[Real, int]] = {}
        self._serials: dict[Hashable, int] = {}
        self._opaque: dict[Primitive, Opaque] = {}

    def __call__(self, *bundle: Number, is_logged: bool = False) -> Term:
        """With `is_logged`, the logarithm is about to be taken, so factors must be positive."""
        first = bundle[0]
        if not has_free_variable(first):
            return self.terms.constant(*bundle)
        if all(x is first for x in bundle):
            bundle = (first,)
        if (key := (is_logged, *map(id, bundle))) not in self._done:
            self._done[key] = bundle, self._term(cast("tuple[Real, ...]", bundle), is_logged)
        return self._done[key][1]

    def check(self, checks: Iterable[Condition], is_thorough: bool = False) -> None:
        """Unless it is thorough, it leaves those whose failure would make an enclosure NaN."""
        needed = [
            (check, margin)
            for margin, check in checks
            if (is_thorough or conditions.needs_proof(check))
            and not getattr(check, "is_of_divisor", False)
        ]
        for group in self._by_shape(needed):
            for part in [[pair] for pair in group] if self.is_in_rows else [group]:
                margins = with_sign(self.terms, self(*(margin for _, margin in part)))
                self.require(self.terms.product(*margins), part[0][0])

    def _shape(self, x: Number) -> int:
        if not (isinstance(x, Real) and x.free):
            return -1
        for node in graph.walk([x], lambda node: node.free and id(node) not in self._shapes):
            count = _whole(node.args[1]) if node.op is powers.POWER else None
            args = (self._shapes[id(y)][1] if has_free_variable(y) else -1 for y in node.args)
            key = node.op, count if count in range(-2, 5) else None, *args
            self._shapes[id(node)] = node, self._serials.setdefault(key, len(self._serials))
        return self._shapes[id(x)][1]

    def _by_shape(self, pairs: Sequence[tuple[Any, Number]]) -> list[list[tuple[Any, Number]]]:
        groups: dict[int, list[tuple[Any, Number]]] = {}
        for pair in pairs:
            groups.setdefault(self._shape(pair[1]), []).append(pair)
        return list(groups.values())

    def _sum(self, x: Real, is_logged: bool) -> Term:
        terms, summands = self.terms, []
        for group in self._by_shape(_leaves(x, (SUM, AFFINE))):
            scales, bundle = zip(*group, strict=True)
            # A mixture's exponentials are added by their logarithms, which cannot underflow.
            if len(group) < _MANY or (is_logged and _is_exponential(bundle[0])):
                summands += [(self(by), self(y, is_logged=is_logged and by > 0)) for by, y in group]
            else:
                rows = terms.product(self(*scales), self(*bundle))
                summands.append((terms.one, terms.total(rows, len(group))))
        return terms.combination(summands)

    def _product(self, x: Real, is_logged: bool) -> Term:
        terms, factors = self.terms, []
        for group in self._by_shape(_leaves(x, (PRODUCT,))):
            counts, bundle = zip(*group, strict=True)
            rows = self(*bundle, is_logged=is_logged) if len(group) >= _MANY else terms.zero
            if not rows.is_constant and (is_logged or rows.sign):
                logs = terms.product(self(*counts), terms.log(rows))
                factors.append(terms.exp(terms.total(logs, len(group))))
            else:
                for count, y in group:
                    parts = with_sign(terms, self(y, is_logged=is_logged))
                    factors += (terms.power(part, int(count)) for part in parts)
        return terms.product(*factors)

    def _table(self, op: RowSum | TableSum, args: list[Term]) -> Term:
        function, rows = (op.rows.function, op.rows.rows) if isinstance(op, RowSum) else op.table
        columns = (self.terms.constant(*column) for column in zip(*rows, strict=True))
        variables = dict(zip(function.parameters, [*args, *columns], strict=True))
        inner = Translation(self.terms, variables, self.side, self.require, is_in_rows=True)
        inner.check(function.checks)
        return self.terms.total(inner(function.body), len(rows))

    def _term(self, bundle: tuple[Real, ...], is_logged: bool) -> Term:
        terms, node, op = self.terms, bundle[0], bundle[0].op
        is_alone = len(bundle) == 1 and not self.is_in_rows

        def arg(index: int, is_logged: bool = False) -> Term:
            return self(*(x.args[index] for x in bundle), is_logged=is_logged)

        if isinstance(op, Variable):
            return self.variables[op]
        if is_alone and op in (SUM, AFFINE, PRODUCT):
            return (self._product if op is PRODUCT else self._sum)(node, is_logged)
        if op in (SUM, PRODUCT):
            args = [arg(index, is_logged and op is PRODUCT) for index in range(len(node.args))]
            return terms.sum(*args) if op is SUM else terms.product(*args)
        if op is AFFINE:
            return terms.sum(arg(0), terms.product(arg(1), arg(2)))
        if op is powers.POWER or isinstance(op, powers.Log):
            exponent = arg(1) if op is powers.POWER else terms.zero
            count = _whole(exponent.data[0]) if exponent.is_constant and not exponent.rows else None
            is_positive = (count or 0) % 2 or all(
                powers.is_never_negative(x.args[0]) for x in bundle
            )
            base = arg(0, not count or (is_logged and bool(is_positive)))
            if (count or 0) <= 0:
                unit, size = with_sign(terms, in_squares(terms, base))
                if count and unit is terms.minus_one:
                    return terms.product(terms.power(unit, count), terms.power(size, count))
                base = terms.product(unit, size)
            if is_alone and not base.sign and (count or 0) <= 0:
                self.side(node.args[0], base)  # so that the region is cut at a pole
            if is_alone and (count or 0) <= 0 and base.args[:1] == (terms.zero,):
                self.ridges += [y for y in _roots(node.args[0]) if not self(y).sign]
            if op is not powers.POWER:
                return terms.log(base)
            if count is None:
                return terms.exp(terms.product(exponent, terms.log(base)))
            if is_alone and count == 2 and base.op == "sum" and len(node.free) > 1:
                self.ridges.append(node.args[0])
            return terms.power(base, count)
        if op in (piecewise.CHOICE, piecewise.MAXIMUM):
            return self._branch(bundle, arg, is_logged)
        if op is piecewise.EITHER:
            return arg(1, is_logged)
        return self._function(op, [arg(index) for index in range(len(node.args))])

    def _branch(self, bundle: tuple[Real, ...], arg: Callable[..., Term], is_logged: bool) -> Term:
        terms, is_choice = self.terms, bundle[0].op is piecewise.CHOICE
        margin = arg(0) if is_choice else terms.minus(arg(0), arg(1))
        few = bundle if len(bundle) < _MOST_KINKS and not self.is_in_rows else ()
        formulas = [x.args[0] if is_choice else x.args[0] - x.args[1] for x in few]
        if side := self.side(formulas[0] if len(formulas) == 1 else None, margin):
            return arg(is_choice + (side < 0), is_logged)
        # The region is cut at each row's kink along one variable, which leaves each row a branch.
        is_level = formulas[1:] and len(getattr(formulas[0], "free", ())) == 1
        if is_level and all(sides := [self.side(x, self(x)) for x in formulas]):
            margin = terms.constant(*map(rational, sides))
        if margin.is_constant:
            margin = terms.folded(lambda x: piecewise.where(x, ONE, -ONE), margin)
        if is_choice:
            return terms.node("choice", margin, arg(1), arg(2))
        if margin.is_constant:
            is_first = terms.product(self(HALF), terms.sum(margin, terms.one))
            return terms.sum(arg(1), terms.product(is_first, terms.minus(arg(0), arg(1))))
        sign = max(arg(0).sign, arg(1).sign)
        return terms.node("maximum", arg(1), arg(0), margin, sign=sign)

    def _function(self, op: Primitive, args: list[Term]) -> Term:
        terms = self.terms
        if all(x.is_constant for x in args):
            return terms.folded(op.build, *args)
        if hasattr(op, "term") and (own := op.term(terms, *args)):
            return own
        if isinstance(op, RowSum | TableSum) and not any(x.rows for x in args):
            return self._table(op, args)
        if op is powers.EXP:
            return terms.exp(*args)
        if op is gamma.BETA:
            logs = terms.sum(*(stirling(terms, x) for x in args))
            return terms.exp(terms.minus(logs, stirling(terms, terms.sum(*args))))
        if op in (gamma.GAMMA, gamma.LOG_GAMMA):
            logarithm = stirling(terms, *args)
            return terms.exp(logarithm) if op is gamma.GAMMA else logarithm
        if op is tails.ERFC:
            return terms.exp(terms.apply(LOG_ERFC, *args))
        if op in (trigonometry.SINE, trigonometry.COSINE):
            phase = ZERO if op is trigonometry.SINE else _QUARTER_TURN
            return terms.apply(SINE, terms.sum(*args, terms.constant(phase)))
        if op is WITHIN:
            return terms.within(*args)
        if isinstance(op, tails.Tail):
            return Incomplete.of(op).term(terms, *args)
        value = terms.apply(self._opaque.setdefault(op, Opaque(op)), *args)
        if isinstance(op, CircularIntegral) and args[0] is terms.zero and args[1].sign:
            # Times the root of 1 + x it is between 1 and 9, as its own envelope shows.
            least = terms.product(self(-HALF), terms.log(terms.sum(terms.one, args[1])))
            return terms.exp(
                terms.within(terms.log(value), least, terms.sum(least, self(_LOG_NINE)))
            )
        return value


_QUARTER_TURN, _LOG_NINE = arithmetic.divide(powers.PI, 2 * ONE), powers.log(9 * ONE)
