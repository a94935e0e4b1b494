"""A solved model: one chain of steps, or one solution for each value of some finite unknowns."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from refbayes.distributions.derived.compound import mixed
from refbayes.distributions.univariate import Univariate
from refbayes.exact import WORK, Comparison, Number, job, total
from refbayes.exact.algebra import Atom, unknown_of
from refbayes.models.engine import marginals
from refbayes.models.engine.chain import Chain
from refbayes.models.engine.density import Density, Impossible, listing, named
from refbayes.models.engine.eliminate import NeedsCases, NeedsSides, NeedsStick
from refbayes.models.engine.marginals import shortened
from refbayes.models.engine.reading import Plan, read
from refbayes.models.engine.statements import Statements
from refbayes.models.engine.steps import floats
from refbayes.models.engine.tables import FORWARD

if TYPE_CHECKING:
    from numpy.random import Generator


def solved(statements: Statements, patience: float = 1) -> Solution | Cases:
    """`patience` multiplies the limit on work."""

    def refusal() -> str:
        names = listing(x.name for prior in statements.priors for x in prior.unknowns)
        return f"it would go on removing {names}, so fix some at known values, or use fewer data"

    with job(refusal, patience):
        return _solved(Plan(statements, {}))


def _solved(plan: Plan, **changes: Any) -> Solution | Cases:
    plan = plan._replace(**changes)
    density, aside = read(plan)
    try:
        return Solution(Chain(density, aside, plan, _solved, _by_cases))
    except NeedsStick as needed:
        return _solved(plan, broken={*plan.broken, *(x.content for x in needed.args[0])})
    except NeedsCases as needed:
        return _by_cases(plan, density, needed.args[0])
    except NeedsSides as needed:
        margin = needed.args[0]
        sides = [plan.given(Comparison(margin, ">=")), plan.given(Comparison(-margin, ">"))]
        return _of_cases(f"a comparison of {named(density.algebra.scope(margin))}", sides)


def _by_cases(plan: Plan, density: Density, variables: Sequence[Atom]) -> Cases:
    unknowns = [x.content for x in variables]
    rows = itertools.product(*(density.ranges[x].values() for x in variables))
    fixed = ({**plan.fixed, **dict(zip(unknowns, row, strict=True))} for row in rows)
    return _of_cases(named(variables), [plan._replace(fixed=own) for own in fixed])


def _of_cases(names: str, plans: Sequence[Plan]) -> Cases:
    cases = []
    for plan in WORK.rounds(plans):
        with contextlib.suppress(Impossible):
            cases.append(_solved(plan, most_cases=plan.most_cases // len(plans)))
    if not cases:
        raise Impossible
    return Cases(names, cases)


class Solution:
    def __init__(self, chain: Chain) -> None:
        self.chain = chain
        self.dimension = max((step.dimension for step in chain.steps), default=0)

    @property
    def mass(self) -> Number:
        return self.chain.mass

    def law_of(self, formula: Number, name: str | None = None) -> Univariate:
        with self.chain.job(formula):
            return marginals.law_of(self.chain, formula, name)

    def covariance(self, first: Number, second: Number, centres: Sequence[Number]) -> Number:
        """The mean of the product of two formulas' distances from their centres."""
        chain, formula = self.chain, self.chain.algebra.formula
        one, other = (chain.linear(chain.algebra.read(x)) for x in (first, second))
        gaps = [
            formula(part.rest) - centre for part, centre in zip((one, other), centres, strict=True)
        ]
        factors = [
            c for part in (one, other) for own in part.multiples.values() for c in own.values()
        ]
        given = (x for poly in (one.rest, other.rest, *factors) for x in chain.variables(poly))
        shared = chain.lineage(given)
        if not set(shared).isdisjoint([*one.multiples, *other.multiples]):
            return chain.expect((first - centres[0]) * (second - centres[1]))
        return chain.expect(formula(chain.covariance(one, other)) + gaps[0] * gaps[1])

    def are_independent(self, first: Number, second: Number) -> bool:
        one, other = (self.chain.lineage(self.chain.algebra.scope(x)) for x in (first, second))
        return set(one).isdisjoint(other)

    def require_product(self, first: Number, second: Number) -> None:
        """Refuse unless the product of two formulas has a mean, which symmetry could fake."""
        self.chain.expect(first * second)

    def draw(self, rng: Generator, count: int, formulas: Sequence[Number]) -> list[Any]:
        algebra = self.chain.algebra
        formulas = list(map(algebra.resolved, formulas))
        known = self.chain.draw(rng, count, frozenset().union(*map(algebra.scope, formulas)))
        plain = {x.content: values for x, values in known.items()}
        return [
            plain[own] if (own := unknown_of(x)) in plain else floats(known, count, x)
            for x in formulas
        ]

    def removals(self) -> list[tuple[str, str]]:
        """Each rule in turn, with the unknowns that it removed."""
        chain = self.chain
        aside = [chain.algebra.variable(x) for prior in chain.aside for x in prior.unknowns]
        pairs = [(FORWARD, aside)] if aside else []
        for rule, steps in itertools.groupby(
            filter(lambda s: s.rule, chain.steps), lambda s: s.rule
        ):
            pairs.append((rule, [x for step in steps for x in step.variables]))
        hidden = "the choices in the density's own sums"
        return [(rule, named(x for x in own if x.content.name) or hidden) for rule, own in pairs]


class Cases:
    def __init__(self, names: str, cases: Sequence[Solution | Cases]) -> None:
        self.names, self.cases = names, cases
        self.mass: Number = total(case.mass for case in cases)
        self.dimension: int = max(case.dimension for case in cases)
        self._chances = [shortened(case.mass / self.mass) for case in cases]

    def law_of(self, formula: Number, name: str | None = None) -> Univariate:
        with job(lambda: f"{name or 'this'} has a law for each of {len(self.cases)} cases"):
            laws = (case.law_of(formula, name) for case in WORK.rounds(self.cases))
            law: Univariate = mixed(list(zip(self._chances, laws, strict=True)))
        return law

    def covariance(self, first: Number, second: Number, centres: Sequence[Number]) -> Number:
        parts = (case.covariance(first, second, centres) for case in self.cases)
        return total(chance * part for chance, part in zip(self._chances, parts, strict=True))

    def are_independent(self, first: Number, second: Number) -> bool:
        return False

    def require_product(self, first: Number, second: Number) -> None:
        for case in self.cases:
            case.require_product(first, second)

    def draw(self, rng: Generator, count: int, formulas: Sequence[Number]) -> list[Any]:
        import numpy as np

        shares = np.array(self._chances, float)
        counts, order = rng.multinomial(count, shares / shares.sum()), rng.permutation(count)
        parts = [
            case.draw(rng, int(n), formulas) for case, n in zip(self.cases, counts, strict=True)
        ]
        return [np.concatenate(columns)[order] for columns in zip(*parts, strict=True)]

    def removals(self) -> list[tuple[str, str]]:
        own = f"The {len(self.cases)} cases of {{}} are solved one by one, and added.", self.names
        inner = (pair for case in self.cases for pair in case.removals() if pair != own)
        return [*dict.fromkeys(inner), own]
