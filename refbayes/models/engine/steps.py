"""Removing unknowns leaves their law given those that remain. A posterior is a chain of these."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from refbayes.distributions import StudentT
from refbayes.distributions.base import Joint
from refbayes.distributions.derived.conditional_draws import draw_at
from refbayes.distributions.family import DiscreteFamily, Family
from refbayes.distributions.multivariate import Multivariate
from refbayes.errors import RefbayesError, Undecided, Undefined
from refbayes.exact import ZERO, Number, has_free_variable, number, on_floats, product
from refbayes.exact.algebra import (
    UNIT,
    Algebra,
    Atom,
    Monomial,
    Poly,
    gathered_checks,
    is_proved_nonnegative,
    is_seldom_zero,
    pick,
    substituted,
    unknowns_in,
)
from refbayes.models.engine.density import named
from refbayes.models.engine.logarithms import mean_of_logarithms
from refbayes.models.engine.statements import Chosen, rebuilt

if TYPE_CHECKING:
    from numpy.random import Generator

_FEW_VALUES = 64

Draws = dict[Atom, Any]


class MayVanish(Undecided):
    """A term may have no mean, unless a choice makes it vanish wherever its tails are heavy."""


def at(formula: Number, unknowns: Sequence[Any], *values: Number) -> Number:
    """A formula at some values of some unknowns."""
    given = dict(zip(unknowns, values, strict=True))
    return substituted(formula, {x: given[x] for x in unknowns_in(formula) if x in given})


def law_at(law: Any, unknowns: Sequence[Any], *values: Number) -> Any:
    return rebuilt(law, lambda formula: at(formula, unknowns, *values))


def floats(draws: Mapping[Atom, Any], count: int, formula: Number) -> Any:
    """A formula's value in each draw."""
    import numpy as np

    arrays = {x.content: draws[x] for x in draws if x.content in unknowns_in(formula)}
    if not arrays:
        return np.full(count, float(formula))
    program = on_floats(partial(at, formula, list(arrays)), len(arrays))
    return program(*(array.astype(float) for array in arrays.values()))


class Step:
    """Some unknowns, with a `law` in which only their `parents` are free."""

    dimension = 0  # of the integral that removed them
    image: Callable[[Number], Number] | None = None  # the unknown, from a variable with the law

    def __init__(
        self, algebra: Algebra, variables: Iterable[Atom], parents: Iterable[Atom], rule: str
    ) -> None:
        self.algebra, self.variables, self.rule = algebra, tuple(variables), rule
        self.parents = frozenset(parents).difference(self.variables)

    @cached_property
    def law(self) -> Any:
        raise NotImplementedError

    @property
    def has_means(self) -> bool:
        """Whether `expect` serves for any formula in its own unknowns."""
        return not self.parents and hasattr(self.law, "expect")

    def restated(self, formula: Number) -> Number:
        """With the unknown standing for the variable that has the `law`."""
        if self.image is None:
            return formula
        unknown = self.variables[0].content
        return at(formula, [unknown], self.image(unknown.value))

    def averaged(self, poly: Poly) -> Poly | None:
        """Its mean given the parents, if that has a closed form or is a number."""
        terms = poly.in_terms_of(self.variables)
        means = []
        for monomial, factor in terms.items():
            try:
                mean = self.mean_of(monomial) if monomial else UNIT
            except Undefined:
                if not factor.scope and self.algebra.formula(factor) == 0:
                    continue  # equal constants may be different atoms
                if sum(map(bool, terms)) == 1 or all(self.power(m) for m in terms if m):
                    raise
                return None  # the terms may cancel where each has no mean
            if mean is None:
                return None
            means.append(self.algebra.product([mean, factor]))
        return Poly.sum(means)

    def power(self, monomial: Monomial) -> int:
        """The k for which it is x**k, or else zero."""
        (atom, power), *others = monomial
        is_plain = not others and atom in self.variables and power.denominator == 1
        return max(int(power), 0) if is_plain else 0

    def spread(self, monomial: Monomial) -> Poly:
        """Its variance given the parents. For a t with none, a bound on its mean gap, squared."""
        algebra, term = self.algebra, Poly.of(monomial)
        with suppress(Undefined):
            mean, square = self.averaged(term), self.averaged(term * term)
            if mean is not None and square is not None:
                return algebra.expanded(square - mean * mean)
        if self.power(monomial) == 1 and isinstance(self.law, StudentT):
            return algebra.read((self.law.scale * self.law.df / (self.law.df - 1)) ** 2)
        raise Undecided(f"{named(self.variables)} has heavy tails, so this mean may not exist")

    def mean_of(self, monomial: Monomial) -> Poly | None:
        algebra = self.algebra
        if self.has_means and Poly.of(monomial).scope <= set(self.variables):
            return algebra.read(self.expect(algebra.formula(Poly.of(monomial))))
        own = [x for x, k in monomial for _ in range(self.power(((x, k),)) or 3)]
        if isinstance(self.law, Multivariate) and len(own) < 3:
            names = [self.law.keys()[self.variables.index(x)] for x in own]
            mean = product(self.law[name].mean() for name in names)
            return algebra.read(mean + self.law.cov(*names) if own[1:] else mean)
        if isinstance(self.law, Joint):
            return None
        if self.image is not None:
            plain = Given(algebra, self.variables, self.parents, self.rule, lambda: self.law)
            restated = algebra.read(self.restated(algebra.formula(Poly.of(monomial))))
            return plain.averaged(algebra.expanded(restated, most=8))
        if not (order := self.power(monomial)):
            known = mean_of_logarithms(algebra, self.law, self.variables[0], monomial)
            return self._summed_mean(algebra.formula(Poly.of(monomial))) if known is None else known
        with gathered_checks() as checks:
            try:
                moment = _moment(self.law, order)
            except Undefined:
                raise
            except RefbayesError:
                return None
        for margin, check in checks:
            if not _is_passed(algebra, algebra.read(margin), check):
                raise MayVanish(
                    f"the tails of {named(self.variables)} vary, so its moments may not exist"
                )
        return algebra.read(moment)

    def _summed_mean(self, formula: Number) -> Poly | None:
        """For a count with few values."""
        algebra, x = self.algebra, self.variables[0]
        lower, upper = algebra.ranges.of_atom(x)
        if (
            x not in algebra.whole
            or upper - lower > _FEW_VALUES
            or not isinstance(self.law, DiscreteFamily)
        ):
            return None
        values = map(number, range(int(lower), int(upper) + 1))
        if any(map(has_free_variable, self.law.support())):
            return None
        return Poly.sum(
            algebra.read(self.law.pmf_inside(k) * at(formula, [x.content], k)) for k in values
        )

    def expect(self, formula: Number) -> Number:
        """The mean of a formula given every other unknown, by the law's own method."""
        unknowns = [x.content for x in self.variables]
        return _mean(self.law, partial(at, self.restated(formula), unknowns))

    def draw(self, rng: Generator, count: int, known: Draws) -> Draws:
        law, parents = self.law, sorted(self.parents)
        if not parents:
            draws = law.draw(rng, count)
        elif isinstance(law, Family | Multivariate):
            draws = law.draw(rng, count, partial(floats, known, count))
        elif isinstance(law, Chosen):
            draws = _by_cases(law, rng, {x.content: known[x] for x in parents})
        else:
            given = partial(law_at, law, [x.content for x in parents])
            draws = draw_at(given, rng, *(known[x].astype(float) for x in parents))
        columns = [draws[name] for name in law] if isinstance(draws, dict) else [draws]
        drawn = dict(zip(self.variables, columns, strict=True))
        if self.image is None:
            return drawn
        x = self.variables[0]
        return {x: floats(drawn, count, self.image(x.content.value)).astype(drawn[x].dtype)}


def _is_passed(algebra: Algebra, margin: Poly, check: Callable[[Number], Any]) -> bool:
    """A pole must have no mass, since a factor that vanishes with it would cancel it."""
    if not is_proved_nonnegative(algebra, margin):
        return False
    with suppress(RefbayesError):
        check(ZERO)
        return True
    return is_seldom_zero(algebra, margin)


def _by_cases(law: Chosen, rng: Generator, known: dict[Any, Any]) -> Any:
    import numpy as np

    rows, places, counts = np.unique(
        np.transpose(list(known.values())), axis=0, return_inverse=True, return_counts=True
    )
    laws = (law_at(law, list(known), *map(number, row)) for row in rows.tolist())
    draws = [one.draw(rng, int(count)) for one, count in zip(laws, counts, strict=True)]
    return np.concatenate(draws or [[]])[places.ravel().argsort().argsort()]


def _mean(law: Any, function: Callable[..., Number]) -> Number:
    if isinstance(law, Chosen):
        return pick(law.selector, law.keys, [_mean(one, function) for one in law.laws])
    return number(law.expect(function))


def _moment(law: Any, order: int) -> Number:
    if isinstance(law, Chosen):
        return pick(law.selector, law.keys, [_moment(one, order) for one in law.laws])
    if order == 2 and isinstance(law, DiscreteFamily):  # its range may be free
        return number(law.var() + law.mean() ** 2)
    return number(law.mean() if order == 1 else law.raw_moment(order))


class Given(Step):
    """A step whose law is built when it is first wanted."""

    def __init__(
        self,
        algebra: Algebra,
        variables: Iterable[Atom],
        parents: Iterable[Atom],
        rule: str,
        build: Callable[[], Any],
    ) -> None:
        super().__init__(algebra, variables, parents, rule)
        self._build = build

    @cached_property
    def law(self) -> Any:
        return self._build()
