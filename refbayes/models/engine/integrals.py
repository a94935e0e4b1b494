"""What no closed form removes is integrated."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from refbayes.distributions.derived.density import Unnormalised
from refbayes.distributions.derived.joint_density import JointDensity
from refbayes.errors import InvalidInput, TooLarge, Undecided, Undefined
from refbayes.exact import (
    ACCOUNT,
    INFINITY,
    MAX_DIMENSIONS,
    Number,
    Rational,
    closed_form,
    estimate,
    exp,
    is_infinite,
    log,
    nonnegative,
    product,
    total,
    within,
)
from refbayes.exact.algebra import (
    NOUGHT,
    Algebra,
    Atom,
    Kind,
    Poly,
    balanced,
    depth_of,
    inner_atoms,
    telescoped,
    with_floor,
    with_squares,
    without_growth,
)
from refbayes.models.engine.conditions import is_negative_somewhere
from refbayes.models.engine.density import Density, Factor, Impossible, improper, named
from refbayes.models.engine.steps import Step, at

_LONG, _FAR, _DEEPEST = 64, 1000, 80


def _terms(density: Density, factors: Sequence[Factor]) -> tuple[Poly, list[Number]]:
    """Each term as it was written or multiplied out, whichever is shorter; and 0 or 1 for each
    condition."""
    algebra, polys, indicators = density.algebra, [], []
    for scope, content, written in factors:
        if isinstance(content, Poly):
            if not (written and len(written) < len(content)):
                polys.append(content)
            elif len(scope) > 2:
                polys.append(with_floor(algebra, written, lambda x: density.ranges[x].ends))
            else:
                polys.append(written)
        elif not content.fault:
            indicators.append(algebra.resolved(content.indicator))
    poly = balanced(algebra, telescoped(algebra, Poly.sum(polys)))
    return _slopes_apart(algebra, without_growth(algebra, poly)), indicators


def _slopes_apart(algebra: Algebra, poly: Poly) -> Poly:
    """In y x - exp(x), the first term must not complete a vague prior's square: it would be the
    small difference of two huge terms."""
    exponents = {x for atom in inner_atoms(poly) if atom.kind is Kind.EXP for x in atom.scope}
    terms, slopes = poly.collected(lambda atom: atom.scope), []
    for x in sorted(exponents):
        slope, bend = (algebra.formula(terms.get(((x, k),), NOUGHT)) for k in (1, 2))
        if abs(estimate(slope)) > _FAR * abs(estimate(bend)) > 0:
            slopes.append(terms[(x, 1),] * Poly.of(((x, 1),)))
    line = Poly.sum(slopes)
    return poly - line + algebra.term(Kind.BASE, line) if line else poly


def _log_densities(density: Density) -> Iterator[Number]:
    """In the normal form; and with each term as it was stated, which may have the better bounds."""
    algebra, factors = density.algebra, density.factors
    whole = Poly.sum(x.content for x in factors if x.is_read)
    if depth_of(whole) > _DEEPEST:
        raise TooLarge("a recursion over the data is nested too deeply to be integrated")
    (poly, indicators), ceiling = _terms(density, factors), _ceiling(density, factors)
    if any(isinstance(x, Rational) and not x for x in indicators):
        raise Impossible
    poly = with_squares(
        algebra, poly, [x for x in density.remaining if density.ranges[x].lower < 0]
    )
    yield total([within(algebra.formula(poly), upper=ceiling), *map(log, indicators)])
    scopes = ((term, algebra.scope(term)) for term in density.formulas)
    terms = [algebra.resolved(x) for x, own in scopes if len(own) > 1 and own <= density.remaining]
    if terms:
        rest = whole - algebra.expanded(Poly.sum(map(algebra.read, terms)))
        stated = total([algebra.formula(rest), *terms])
        yield total([within(stated, upper=ceiling), *map(log, indicators)])


@ACCOUNT.shared()
def _joint(density: Density, variables: list[Atom]) -> JointDensity:
    """In the first form whose mass can be bounded."""
    lowers, uppers, *_ = zip(*map(density.ranges.__getitem__, variables), strict=True)
    unknowns, refusals = [x.content for x in variables], []
    ranges = (x.content for x in density.factors if x.is_condition and x.content.fault)
    margins = [density.algebra.resolved(condition.margin) for condition in ranges]
    for formula in _log_densities(density):
        function = partial(_checked, formula, margins, unknowns)
        try:
            law = JointDensity(function, lowers, uppers, [x.name for x in unknowns])
            _ = law.mass
        except Undecided as problem:
            refusals.append(problem)
            if ACCOUNT.is_low:
                break
        else:
            return law
    raise refusals[0]


def _ceiling(density: Density, factors: Sequence[Factor]) -> Number:
    """Above the log density: each observation's term is traded for its law's ceiling."""
    algebra, old, new = density.algebra, [], []
    for law, value, count, term in density.observed:
        if hasattr(law, "log_ceiling") and algebra.scope(term) <= density.remaining:
            with contextlib.suppress(InvalidInput, Undefined):  # at an end of its support
                if not is_infinite(most := law.log_ceiling(value)):
                    new.append(algebra.read(most) * count)
                    old.append(algebra.read(term) * count)
    rest = Poly.sum(x.content for x in factors if x.is_read) - algebra.expanded(Poly.sum(old))
    return algebra.formula(Poly.sum([balanced(algebra, rest), *new])) if new else INFINITY


def _height(density: Density, factors: Sequence[Factor]) -> Number:
    """A product of powers, unless there are many: a long sum's like terms go as columns."""
    algebra, (poly, indicators) = density.algebra, _terms(density, factors)
    height = exp(algebra.formula(poly)) if len(poly) > _LONG else algebra.writer.exponential(poly)
    return product([height, *indicators])


def _checked(formula: Number, margins: list[Number], unknowns: list[Any], *x: Number) -> Number:
    for margin in margins:
        nonnegative(at(margin, unknowns, *x), "a parameter's distance inside its range")
    return at(formula, unknowns, *x)


def too_many(variables: Iterable[Atom], start: str = "") -> TooLarge:
    return TooLarge(
        f"{start}{named(variables)} remain once every closed form is used, which is past the limit "
        f"of {MAX_DIMENSIONS} dimensions for an integral: fix some at known values, or give them "
        "conjugate priors, or normal priors and a normal likelihood"
    )


def integrated(density: Density) -> tuple[Step, Poly]:
    """The joint law of all that remains, and its log mass."""
    algebra, variables = density.algebra, sorted(density.remaining)
    if len(variables) > MAX_DIMENSIONS:
        raise too_many(variables)
    for positive, culprits in density.assumed:
        if is_negative_somewhere(density, positive):
            if any(not x.is_read and x.scope & positive.scope for x in density.factors):
                raise Undecided(  # a condition may exclude the point that was found
                    f"the posterior is improper in {named(culprits)}, unless the conditions on "
                    f"{named(positive.scope)} prevent that, which is not proved"
                )
            raise improper(culprits)
    lowers, uppers, *_ = zip(*map(density.ranges.__getitem__, variables), strict=True)
    unknowns = [x.content for x in variables]
    law: Any
    try:
        if variables[1:]:
            law = _joint(density, variables)
            mass = law.mass
        else:
            assert not any(x.is_condition and x.content.fault for x in density.factors)
            height = partial(at, _height(density, density.factors), unknowns)
            law = Marginal(closed_form(height), unknowns[0].name, *lowers, *uppers)
            mass = law.area
    except Impossible:
        raise
    except Undefined as problem:
        raise improper(variables, f"the density has no finite integral ({problem})") from None
    except (Undecided, TooLarge) as problem:
        raise type(problem)(
            f"the integral over {named(variables)} was refused: {problem}"
        ) from None
    if is_infinite(mass):
        raise improper(variables)
    if isinstance(mass, Rational) and not mass:
        raise Impossible
    return Integrated(density, variables, law), algebra.log_of_positive(mass)


class Integrated(Step):
    def __init__(self, density: Density, variables: list[Atom], law: Any) -> None:
        count = len(variables)
        rule = f"A proved integral in {count} dimension{'s' * (count > 1)} removes {{}}."
        super().__init__(density.algebra, variables, (), rule)
        self.density, self.law, self.dimension = density, law, count


class Marginal(Unnormalised):
    """The law of the one unknown that is left, with a density ∝ a function."""

    def __init__(
        self, function: Callable[[Number], Number], name: str, lower: Number, upper: Number
    ) -> None:
        self.function, self.name, self.lower, self.upper = function, name, lower, upper

    def __repr__(self) -> str:
        return f"<the posterior of {self.name}>"

    def stated_range(self) -> tuple[Number, Number]:
        return self.lower, self.upper

    def height(self, x: Number) -> Number:
        return self.function(x)
