"""Random effects: normal unknowns, each with a Poisson or a binomial likelihood of its own.

Each goes by an integral in one dimension, which is a function of its normal law's mean and SD.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

from refbayes.exact import ONE, PI, ZERO, Effect, exp, within
from refbayes.exact.algebra import NOUGHT, UNIT, Algebra, Atom, Kind, Monomial, Poly, inner_atoms
from refbayes.models.engine.density import Density, Factor, Range
from refbayes.models.engine.steps import Draws, Step, floats

if TYPE_CHECKING:
    from numpy.random import Generator

# Fewer can join the last integral, where more is known of them.
_FEWEST = 3
_RULE = "An inner integral for each group removes {}."


class _Link(NamedTuple):
    """The term -n B(t), where B(t) is log(1 + exp(t)) or else exp(t)."""

    is_logistic: bool
    t: Poly
    n: Any  # a rational number


def _is_exponential(monomial: Monomial) -> bool:
    return bool(monomial) and all(atom.kind is Kind.EXP for atom, _ in monomial)


def _slope(x: Atom, poly: Poly) -> Poly:
    return poly.in_terms_of([x]).get(((x, 1),), NOUGHT)


def _multiple(poly: Poly, unit: Poly) -> Any:
    """How many times it holds the first term of another."""
    monomial, c = next(iter(unit.terms.items()))
    return poly.terms.get(monomial, 0) / c


def _linked(
    algebra: Algebra, x: Atom, poly: Poly, link: _Link | None = None
) -> tuple[_Link | None, Poly] | None:
    """A log density as one such term, with the same t as any given link, and the other terms."""
    rest = []
    for monomial, c in poly.in_terms_of([x]).items():
        atom = monomial[0][0] if len(monomial) == 1 and monomial[0][1] == 1 else None
        if _is_exponential(monomial) and algebra.is_nonnegative(-c):
            n = algebra.factors(-c)[0]
            own = _Link(False, algebra.log(Poly.of(monomial) * c * (-1 / n)), n)
        elif atom and atom.kind is Kind.LOG and c.rational is not None:
            parts = atom.args[0].in_terms_of([x])
            base = parts.pop((), NOUGHT)
            if not (base and len(parts) == 1 and _is_exponential(*parts)):
                return None
            if not all(map(algebra.is_nonnegative, [base, *parts.values()])):
                return None
            own = _Link(True, algebra.log(atom.args[0] - base) - algebra.log(base), -c.rational)
            rest.append(c * algebra.log(base))
        else:
            rest.append(c * Poly.of(monomial))
            continue
        if link is None:
            is_falling = own.is_logistic and algebra.is_nonnegative(-_slope(x, own.t))
            link = _Link(own.is_logistic, -own.t if is_falling else own.t, 0)
        if own.is_logistic and own.t == -link.t:  # B(-t) is B(t) - t
            rest.append(link.t * own.n)
        elif own.t != link.t or own.is_logistic != link.is_logistic:
            return None
        link = link._replace(n=link.n + own.n)
    return link, Poly.sum(rest)


def _coefficients(x: Atom, poly: Poly, degree: int) -> list[Poly] | None:
    terms = poly.in_terms_of([x])
    found = [terms.pop(((x, k),) if k else (), NOUGHT) for k in range(degree + 1)]
    return None if terms else found


class EffectStep(Step):
    """x is mean + sd × z and t is m + s × z. Its density is z's normal one × exp(y t - n B(t))."""

    law = None  # it is known by its means and its draws

    def __init__(
        self, algebra: Algebra, x: Atom, link: _Link, quadratic: list[Poly], line: list[Poly]
    ) -> None:
        (rest, linear, square), (start, slope) = quadratic, line
        # Any y would do, but the count that was observed gives the best bounds.
        y = max(_multiple(linear, slope), 0)
        self.y = Poly.number(min(y, link.n) if link.is_logistic else y)
        self.link, linear = link, linear - self.y * slope
        sign = 1 if algebra.is_nonnegative(slope) else -1
        sd = algebra.power(square * -2, Fraction(-1, 2))
        self.mean, self.sd = linear * algebra.power(square * -2, -1), sd * sign
        self.m, self.s = start + slope * self.mean, slope * self.sd
        super().__init__(algebra, [x], self.m.scope | self.s.scope | self.mean.scope, _RULE)
        self.parents |= sd.scope
        normal = algebra.log(sd) + (
            linear * self.mean + algebra.log(algebra.read(2 * PI))
        ) * Fraction(1, 2)
        self.log_mass = rest - self.y * start + normal + self._inner(0)

    def _inner(self, order: int, more_y: Any = 0, more_n: Any = 0) -> Poly:
        args = self.m, self.s, self.y + Poly.number(more_y), Poly.number(self.link.n + more_n)
        return self.algebra.term(Kind.CALL, *args, content=Effect(self.link.is_logistic, order))

    def mean_of(self, monomial: Monomial) -> Poly | None:
        if not (order := self.power(monomial)):
            return self._tilted_mean(monomial)
        powers = [UNIT]  # the coefficients of each power of z
        for _ in range(order):
            pairs = zip([*powers, NOUGHT], [NOUGHT, *powers], strict=True)
            powers = [a * self.mean + b * self.sd for a, b in pairs]
        return Poly.sum(c * self._inner(k) if k else c for k, c in enumerate(powers))

    def _tilted_mean(self, monomial: Monomial) -> Poly | None:
        """That of exp(a t - b B(t)), such as a chance or a rate, is a ratio of two masses."""
        algebra, [x], link = self.algebra, self.variables, self.link
        if any(algebra.ranges.of_atom(atom)[0] < 0 for atom, _ in monomial):
            return None
        found = _linked(algebra, x, algebra.log(Poly.of(monomial)), link._replace(n=0))
        if not (found and found[0]):
            return None
        a, b = _multiple(_slope(x, found[1]), _slope(x, link.t)), found[0].n
        rest = found[1] - link.t * a
        if x in rest.scope or a < 0 or (link.is_logistic and a > b):
            return None
        m, y, n, power = map(algebra.formula, (self.m, self.y, *map(Poly.number, (link.n, a))))
        most = ONE if link.is_logistic else (exp(m) + (y + power + 2) / n) ** power
        ratio = exp(algebra.formula(self._inner(0, a, b) - self._inner(0)))
        return algebra.exp(rest) * algebra.read(within(ratio, ZERO, most))

    def draw(self, rng: Generator, count: int, known: Draws) -> Draws:
        parts = self.mean, self.sd, self.m, self.s, self.y, Poly.number(self.link.n)
        mean, sd, *args = (floats(known, count, self.algebra.formula(x)) for x in parts)
        return {
            self.variables[0]: mean + sd * Effect(self.link.is_logistic, 0).inner.draw(rng, *args)
        }


def _step(density: Density, x: Atom, factors: Sequence[Factor]) -> EffectStep | None:
    algebra, poly = density.algebra, Poly.sum(factor.content for factor in factors)
    link, rest = _linked(algebra, x, poly) or (None, NOUGHT)
    if not (link and link.n > 0 and not density.finite(poly.scope)):
        return None
    quadratic, line = _coefficients(x, rest, 2), _coefficients(x, link.t, 1)
    if not (quadratic and line and quadratic[2] and algebra.is_nonnegative(-quadratic[2])):
        return None
    if not (algebra.is_nonnegative(line[1]) or algebra.is_nonnegative(-line[1])):
        return None
    return EffectStep(algebra, x, link, quadratic, line)


def remove_effects(density: Density, free: Mapping[Atom, Sequence[Factor]]) -> list[Any]:
    """Those that no term ties to each other, if there are enough of them."""
    scopes = {x: frozenset().union(*(factor.scope for factor in free[x])) for x in free}
    steps, near = list[EffectStep](), set[Atom]()
    atoms = (atom for f in density.factors if f.is_read for atom in inner_atoms(f.content))
    linked = frozenset().union(*(atom.scope for atom in atoms if atom.kind is Kind.EXP))
    for x in sorted(linked.intersection(free), key=lambda x: (len(scopes[x]), x)):
        is_candidate = x not in near and len(scopes[x]) > 1 and density.ranges[x] == Range()
        if is_candidate and (step := _step(density, x, free[x])) and step.parents:
            steps.append(step)
            near |= scopes[x]
    if len(steps) < _FEWEST:
        return []
    density.remove(step.variables[0] for step in steps)
    density.add(Poly.sum(step.log_mass for step in steps))
    return steps
