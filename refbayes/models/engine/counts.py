"""A count that is left alone, with too many values for a table, is summed from its formula."""

from __future__ import annotations

import contextlib
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from refbayes.distributions import BetaNegativeBinomial, Finite, Truncated
from refbayes.distributions.derived.proportional import Proportional
from refbayes.errors import TooLarge, Undecided, Undefined
from refbayes.exact import Column, GammaRatio, Number
from refbayes.exact.algebra import NOUGHT, Algebra, Atom, Kind, Poly, is_smooth, telescoped
from refbayes.inference.kernels import FormulaKernel
from refbayes.inference.updating import update
from refbayes.models.engine.density import MAX_TERMS, Density, improper, named
from refbayes.models.engine.statements import Chosen, stated, unknowns_of
from refbayes.models.engine.steps import Given, Step, at
from refbayes.models.engine.tables import RULE, FiniteStep

_MOST_GAMMAS, _LONG_RANGE = 400, 2_000


def summed_as_a_grid(density: Density) -> tuple[Step, Poly] | None:
    """For a long range, on which the density has one formula and no conditions."""
    algebra, (x, *others) = density.algebra, sorted(density.remaining)
    extent, contents = density.ranges[x], [factor.content for factor in density.factors]
    is_long = extent.listed is None and _LONG_RANGE < extent.size <= MAX_TERMS
    if others or not is_long or not all(isinstance(c, Poly | Number) for c in contents):
        return None
    terms = Poly.sum(c if isinstance(c, Poly) else algebra.read(c) for c in contents)
    if not is_smooth(terms) or algebra.log_zero in terms.atoms():
        return None
    height = algebra.writer.exponential(telescoped(algebra, algebra.expanded(terms, most=1)))
    step = _Grid(density, x, partial(at, height, [x.content]))
    return step, algebra.log(algebra.read(step.law.total_mass))


class _Grid(FiniteStep):
    def __init__(self, density: Density, x: Atom, height: Callable[[Number], Number]) -> None:
        super().__init__(density.algebra, [x], (), RULE)
        values = Column.of(density.ranges[x].keys())
        self.law = Finite.from_columns(values, values.map(height))

    def chances(self, variables: Sequence[Atom]) -> tuple[list[tuple[Number, ...]], Any, Number]:
        law, places = self.law, self.law.possible_places
        return list(zip(law.points.take(places))), law.masses.take(places), law.total_mass


def summed_without_end(density: Density) -> tuple[Step, Poly]:
    algebra, (x, *others) = density.algebra, sorted(density.remaining)
    lower = density.ranges[x].lower
    if others or not lower >= 0:
        counts = [y for y in density.remaining if not density.ranges[y].is_continuous]
        raise TooLarge(
            f"{named(density.remaining)} remain once every closed form is used, and an endless sum "
            f"must stand alone: `require` that {named(counts)} be below some number"
        )
    terms = Poly.sum(
        f.content if f.is_read else algebra.log(algebra.read(f.content.indicator))
        for f in density.factors
    )
    if ratio := _as_gamma_ratio(algebra, terms, x, lower):
        try:
            law = Proportional(ratio, lower, x.content.name)
        except Undefined as problem:
            raise improper([x], str(problem)) from None
        first = algebra.read(algebra.formula(terms), {x.content: algebra.read(lower)})
        log_mass = first + algebra.log_of_positive(law.total)
    else:
        try:
            law, log_mass = _by_a_known_tail(density, x, terms)
        except Undecided as problem:
            raise Undecided(
                f"the endless sum over {named([x])} has no proved tail: `require` that it be "
                "below some number"
            ) from problem
    rule = "An endless sum, with a bound on its tail, removes {}."
    return Given(algebra, [x], (), rule, lambda: law), log_mass


def _as_gamma_ratio(algebra: Algebra, terms: Poly, x: Atom, lower: Number) -> GammaRatio | None:
    """What exp(terms) is proportional to, if that is z**x times whole powers of Γ(x + a)."""
    value, log_z, powers = ((x, 1),), NOUGHT, Counter[Number]()
    for monomial, c in terms.in_terms_of([x]).items():
        if monomial in ((), value):
            log_z += c if monomial else NOUGHT
            continue
        (atom, power), *others = monomial
        if others or power != 1 or atom.kind not in (Kind.LOG, Kind.LOG_GAMMA):
            return None
        line = atom.args[0].in_terms_of([x])
        shift, slope = algebra.formula(line.pop((), NOUGHT)), line.pop(value, NOUGHT)
        m, count = algebra.formula(slope), algebra.formula(c)
        if line or count % 1 or not (m > 0 and m * lower + shift > 0):
            return None
        if atom.kind is Kind.LOG:  # y = Γ(y + 1) / Γ(y)
            powers.update({shift / m + 1: int(count), shift / m: -int(count)})
        elif m % 1 or m > _MOST_GAMMAS:
            return None
        else:  # Gauss's multiplication formula
            powers.update({(shift + j) / m: int(count) for j in range(int(m))})
            log_z += c * slope * algebra.log(slope)
    if sum(map(abs, powers.values())) > _MOST_GAMMAS:
        return None
    tops, bottoms = ([(a, 1) for a in sorted(side.elements())] for side in (+powers, -powers))
    return GammaRatio(algebra.writer.exponential(log_z), tops, bottoms)


def _by_a_known_tail(density: Density, x: Atom, terms: Poly) -> tuple[Any, Poly]:
    """The tail of its prior, or else one like n**-9, bounds what the sum leaves out."""
    if not (isinstance(prior := density.priors.get(x), Chosen | None) or unknowns_of(prior)):
        with contextlib.suppress(Undecided):
            return _summed_against(density, x, terms, prior)
    return _summed_against(density, x, terms, BetaNegativeBinomial(1, 8, 1))


def _summed_against(density: Density, x: Atom, terms: Poly, bound: Any) -> tuple[Any, Poly]:
    algebra, lower = density.algebra, density.ranges[x].lower
    own = algebra.expanded(algebra.read(stated(bound, x.content.value)[0]))
    ratio = algebra.writer.exponential(telescoped(algebra, terms - own))
    kernel = FormulaKernel(partial(at, ratio, [x.content]))
    law, mass = update(Truncated(bound, lower=lower), kernel)
    law.name = f"<the posterior of {x.content.name}>"
    return law, algebra.log_of_positive(mass * bound.chance_from(lower))
