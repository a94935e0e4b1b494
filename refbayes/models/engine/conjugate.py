"""Conjugate pairs, told by the form of the terms that hold an unknown.

Whatever prior and data they came from, a log x + b log(1 - x) is a beta density, and
a log x - b x**p is that of a power of a gamma variable.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

from refbayes.distributions import (
    Beta,
    Dirichlet,
    Gamma,
    InverseGamma,
    LocationScale,
    Normal,
    Pareto,
    Poisson,
    SquareRoot,
    Truncated,
)
from refbayes.errors import Undefined
from refbayes.exact import PI, Number, is_infinite, log, number
from refbayes.exact.algebra import (
    NOUGHT,
    UNIT,
    Algebra,
    Atom,
    Monomial,
    Poly,
    telescoped,
)
from refbayes.models.engine.conditions import is_met
from refbayes.models.engine.density import Density, Factor, named
from refbayes.models.engine.statements import Condition, unchecked
from refbayes.models.engine.steps import Step

# Why a gamma kernel's rate, or its shape, may not be positive.
_CAUSES = (
    "nothing keeps it from zero or from infinity, as when a fit is exact",
    "there are too few data for its prior",
)


class Form(NamedTuple):
    """A kernel that is a known density but for its mass, if some numbers are positive."""

    name: str
    positives: Sequence[Poly]
    log_mass: Callable[[], Poly]
    law: Callable[[], Any]
    image: Callable[[Number], Number] | None = None  # the unknown, from a variable with that law
    is_last_resort: bool = False  # its mass is a special function of other unknowns


def _coefficients(
    kernel: Poly, variables: Sequence[Atom], features: Sequence[Poly]
) -> tuple[list[Poly], Poly] | None:
    """The kernel as multiples of the features and a rest. Each feature has one term that varies."""
    terms = kernel.in_terms_of(variables)
    rest, found = terms.pop((), NOUGHT), []
    for feature in features:
        own = feature.in_terms_of(variables)
        offset = own.pop((), NOUGHT)
        if len(own) != 1 or (scale := next(iter(own.values())).rational) is None:
            return None
        found.append(terms.pop(next(iter(own)), NOUGHT) * (1 / scale))
        rest -= found[-1] * offset
    return None if terms else (found, rest)


def _log_beta(algebra: Algebra, shapes: Sequence[Poly]) -> Poly:
    return Poly.sum(map(algebra.log_gamma, shapes)) - algebra.log_gamma(Poly.sum(shapes))


def _beta(algebra: Algebra, kernel: Poly, x: Atom, lower: Number, upper: Number) -> Form | None:
    value, low, high = Poly.of(((x, 1),)), algebra.read(lower), algebra.read(upper)
    if not (
        found := _coefficients(kernel, [x], [algebra.log(value - low), algebra.log(high - value)])
    ):
        return None
    shapes = [power + 1 for power in found[0]]

    def law() -> Any:
        standard = unchecked(Beta, *map(algebra.formula, shapes))
        return (
            standard
            if (low, high) == (NOUGHT, UNIT)
            else unchecked(LocationScale, standard, lower, upper - lower)
        )

    def log_mass() -> Poly:
        stretch = (Poly.sum(shapes) - 1) * algebra.log(high - low)
        return found[1] + _log_beta(algebra, shapes) + stretch

    return Form("beta", shapes, log_mass, law)


def _gamma(algebra: Algebra, kernel: Poly, x: Atom) -> Form | None:
    powers = [m[0][1] for m in kernel.in_terms_of([x]) if len(m) == 1 and m[0][0] is x]
    power = powers[0] if powers else 1
    features = [algebra.log(Poly.of(((x, 1),))), Poly.of(((x, power),))]
    if not (found := _coefficients(kernel, [x], features)):
        return None
    shape, rate = (found[0][0] + 1) * Fraction(1, power), -found[0][1]

    def law() -> Any:
        a, b = algebra.formula(shape), algebra.formula(rate)
        whole = unchecked(Gamma, a, rate=b) if power > 0 else unchecked(InverseGamma, a, scale=b)
        return unchecked(SquareRoot, whole) if abs(power) == 2 else whole

    def log_mass() -> Poly:
        stretch = algebra.log(Poly.number(abs(power)))
        return found[1] + algebra.log_gamma(shape) - shape * algebra.log(rate) - stretch

    root = None if abs(power) in (1, 2) else lambda y: y ** (1 / number(abs(power)))
    return Form("gamma" if power > 0 else "inverse gamma", [rate, shape], log_mass, law, root)


def _pareto(algebra: Algebra, kernel: Poly, x: Atom, lower: Number) -> Form | None:
    if not (found := _coefficients(kernel, [x], [algebra.log(Poly.of(((x, 1),)))])):
        return None
    shape = -found[0][0] - 1
    return Form(
        "Pareto",
        [shape],
        lambda: found[1] - algebra.log(shape) - shape * algebra.read(log(lower)),
        lambda: unchecked(Pareto, algebra.formula(shape), scale=lower),
    )


def _normal(algebra: Algebra, kernel: Poly, x: Atom) -> Form | None:
    if not (found := _coefficients(kernel, [x], [Poly.of(((x, k),)) for k in (1, 2)])):
        return None
    pull, precision = found[0][0], found[0][1] * -2

    def log_mass() -> Poly:
        height = algebra.product([pull, pull, algebra.power(precision, -1)])
        return found[1] + (height + algebra.read(log(2 * PI)) - algebra.log(precision)) * Fraction(
            1, 2
        )

    def law() -> Any:
        return unchecked(
            Normal,
            algebra.formula(pull) / algebra.formula(precision),
            precision=algebra.formula(precision),
        )

    return Form("normal", [precision], log_mass, law)


def _poisson(algebra: Algebra, kernel: Poly, x: Atom, lower: Number) -> Form | None:
    """A count's excess over its least value."""
    excess = Poly.of(((x, 1),)) - algebra.read(lower)
    found = _coefficients(kernel, [x], [excess, algebra.log_gamma(excess + 1)])
    if not found or found[0][1] != -UNIT:
        return None
    rate = algebra.exp(found[0][0])
    return Form(
        "Poisson",
        [],
        lambda: found[1] + rate,
        lambda: unchecked(Poisson, algebra.formula(rate)),
        (lambda count: count + lower) if lower else None,
    )


def _dirichlet(algebra: Algebra, kernel: Poly, simplex: Sequence[Atom]) -> Form | None:
    chances = [Poly.of(((p, 1),)) for p in simplex]
    features = [*map(algebra.log, chances), algebra.log(Poly.sum(chances))]  # the last is zero
    if not (found := _coefficients(kernel, simplex, features)):
        return None
    shapes = [power + 1 for power in found[0][:-1]]
    return Form(
        "Dirichlet",
        shapes,
        lambda: found[1] + _log_beta(algebra, shapes),
        lambda: unchecked(Dirichlet, list(map(algebra.formula, shapes))),
    )


def _truncated(algebra: Algebra, whole: Form | None, lower: Number, upper: Number) -> Form | None:
    """A known density on part of its range. Only a normal's parameters may be free."""
    if whole is None:
        return None
    for p in whole.positives:
        is_scale = whole.name == "normal" and algebra.discrete.isdisjoint(p.scope)
        if not (is_scale and algebra.is_nonnegative(p) if p.scope else algebra.formula(p) > 0):
            return None
    log_mass = whole.log_mass()
    is_free = bool(log_mass.scope or any(p.scope for p in whole.positives))
    if is_free and whole.name != "normal":
        return None
    law = whole.law().map(whole.image) if whole.image else whole.law()
    return Form(
        f"truncated {whole.name}",
        whole.positives,
        lambda: log_mass + algebra.read(log(law.chance_between(lower, upper))),
        lambda: unchecked(Truncated, law, lower, upper),
        is_last_resort=is_free,
    )


def form_of(density: Density, kernel: Poly, variables: Sequence[Atom]) -> Form | None:
    algebra, x = density.algebra, variables[0]
    if x in density.algebra.simplexes:
        return _dirichlet(algebra, kernel, variables)
    lower, upper, is_whole, listed = density.ranges[x]
    if is_whole or listed is not None:
        is_endless = is_infinite(upper) and not is_infinite(lower)
        return _poisson(algebra, kernel, x, lower) if is_endless else None
    is_bounded = not (is_infinite(lower) or is_infinite(upper))
    if is_bounded and (form := _beta(algebra, kernel, x, lower, upper)):
        return form
    if lower >= 0 and is_infinite(upper):
        form = _pareto(algebra, kernel, x, lower) if lower else _gamma(algebra, kernel, x)
        if form:
            return form
    if is_infinite(lower) and is_infinite(upper):
        return _normal(algebra, kernel, x)
    wholes = [
        *([_beta(algebra, kernel, x, number(0), number(1))] if lower >= 0 and upper <= 1 else []),
        *([_gamma(algebra, kernel, x)] if lower >= 0 else []),
        _normal(algebra, kernel, x),
    ]
    return next(filter(None, (_truncated(algebra, form, lower, upper) for form in wholes)), None)


class ConjugateStep(Step):
    def __init__(
        self, density: Density, variables: Sequence[Atom], kernel: Poly, form: Form
    ) -> None:
        rule = f"The terms in {{}} have the {form.name} form, so the conjugate rule applies."
        super().__init__(density.algebra, variables, kernel.scope, rule)
        self._density, self._kernel, self._form = density, kernel, form
        self.image = form.image

    @cached_property
    def law(self) -> Any:
        return self._form.law()

    def mean_of(self, monomial: Monomial) -> Poly | None:
        """A factor of the kernel's own form has as its mean the ratio of two masses."""
        algebra, term = self.algebra, Poly.of(monomial)
        is_plain = self.power(monomial) and not self.parents and len(self.variables) == 1
        if (
            is_plain
            or not self._density.ranges[self.variables[0]].is_continuous
            or not algebra.is_nonnegative(term)
        ):
            return super().mean_of(monomial)
        form = form_of(
            self._density, self._kernel + algebra.expanded(algebra.log(term)), self.variables
        )
        if form is None or form.name != self._form.name:
            return super().mean_of(monomial)
        for new, old in zip(form.positives, self._form.positives, strict=True):
            if not new.scope and algebra.formula(new) <= 0:
                raise Undefined(
                    f"the mean is infinite: the tails of {named(self.variables)} are too heavy"
                )
            is_safe = not new.scope or algebra.is_nonnegative(new - old)
            if not (is_safe or _is_positive(self._density, new)):
                return super().mean_of(monomial)
        return algebra.exp(telescoped(algebra, form.log_mass() - self._form.log_mass()))


def _may_degenerate(density: Density, form: Form) -> bool:
    """With a positive chance. The pole of its mass could then cancel a zero of the other terms."""
    return any(
        density.may_hide(poly) and not _is_positive(density, poly) for poly in form.positives
    )


def _is_positive(density: Density, poly: Poly) -> bool:
    is_ours = density.ranges.keys() >= poly.scope
    return is_ours and is_met(density, Condition(density.algebra.formula(poly), ">"))


def conjugate_steps(
    density: Density, free: dict[Atom, list[Factor]], last_resort: bool = False
) -> list[tuple[ConjugateStep, Form]]:
    """For unknowns that share no factor, those with the fewest neighbours first."""
    found, taken = [], set[Atom]()
    neighbours = {x: frozenset().union(*(f.scope for f in factors)) for x, factors in free.items()}
    for x in sorted(free, key=lambda x: (len(neighbours[x]), -x)):
        variables = density.algebra.simplexes.get(x, (x,))
        if not taken.isdisjoint(variables) or not all(y in free for y in variables):
            continue
        factors = {id(factor): factor for y in variables for factor in free[y]}
        terms = Poly.sum(factor.content for factor in factors.values()).in_terms_of(variables)
        kernel = Poly.sum(Poly.of(monomial) * c for monomial, c in terms.items() if monomial)
        form = form_of(density, kernel, variables)
        if form and form.is_last_resort == last_resort and not _may_degenerate(density, form):
            found.append((ConjugateStep(density, variables, kernel, form), form))
            taken.update(variables, *(neighbours[y] for y in variables))
    return found


def remove_conjugates(density: Density, found: list[tuple[ConjugateStep, Form]]) -> list[Step]:
    gone = {x for step, _ in found for x in step.variables}
    terms = [
        Poly({m: c for m, c in factor.content.terms.items() if gone.isdisjoint(Poly.of(m).scope)})
        for factor in density.remove(gone)
    ]
    for step, form in found:
        causes = _CAUSES if "gamma" in form.name else itertools.repeat("")
        for positive, why in zip(form.positives, causes, strict=False):
            density.assume_positive(positive, step.variables, why)
        terms.append(density.algebra.expanded(form.log_mass(), most=1))
    density.add(Poly.sum(terms))
    return [step for step, _ in found]
