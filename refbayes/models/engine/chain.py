"""The steps as a joint law: means are taken step by step, and draws in the opposite order."""

from __future__ import annotations

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from fractions import Fraction
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from refbayes.distributions import Finite, MultivariateNormal, Normal
from refbayes.distributions.family import Family
from refbayes.distributions.univariate import Univariate
from refbayes.errors import TooLarge, Undecided, Undefined
from refbayes.exact import ONE, ZERO, Comparison, Number, job, slope, total
from refbayes.exact.algebra import (
    NOUGHT,
    UNIT,
    Atom,
    Multiples,
    Poly,
    cancelled,
    is_ever_nonzero,
    is_smooth,
    pick,
)
from refbayes.models.engine.conditions import is_met, is_negative_somewhere, require_proof
from refbayes.models.engine.density import MAX_TERMS, Density, Impossible, named
from refbayes.models.engine.eliminate import NeedsStick, eliminate
from refbayes.models.engine.normal_steps import Gaussian, NormalStep, NormalVector
from refbayes.models.engine.reading import Plan
from refbayes.models.engine.statements import (
    Chosen,
    Prior,
    leaves,
    numbers_in,
    rebuilt,
    stated,
    unknowns_of,
    validity,
)
from refbayes.models.engine.steps import Draws, Given, MayVanish, Step
from refbayes.models.engine.tables import FORWARD, FiniteStep, ForwardTable, Summed

if TYPE_CHECKING:
    from numpy.random import Generator

    from refbayes.distributions.derived.joint_density import JointDensity


_MOST_TABULATED, _MOST_SWITCHED, _HALF = 64, 4096, Fraction(1, 2)


class NoClosedForm(Exception):
    """A mean needs an integral beyond those that the steps have."""


class Linear(NamedTuple):
    """`rest`, plus multiples of some steps' normal errors, which are independent between steps."""

    rest: Poly
    multiples: dict[Gaussian, Multiples]


def _heavy_tails(step: Step) -> str:
    return f"the tails of {named(step.variables)} are heavy, so this mean may not exist"


class Chain:
    def __init__(
        self, density: Density, aside: Sequence[Prior], plan: Plan, solve: Any, by_cases: Any
    ) -> None:
        """It can solve its model `again` with another plan, or case by case."""
        self.again, self.by_cases = partial(solve, plan), partial(by_cases, plan, density)
        self.density, self.algebra, self.aside, self.plan = density, density.algebra, aside, plan
        self._start = density.part(density.remaining, density.factors)
        self.steps, self.log_mass = eliminate(density, plan.most_cases)
        self._priors = {self.algebra.variable(x): prior for prior in aside for x in prior.unknowns}
        # Each unknown comes before its parents.
        self._turns = {x: k for k, x in enumerate(self._priors, -len(self._priors))}
        self._steps = {x: step for step in self.steps for x in step.variables}
        self._turns |= {x: k for k, step in enumerate(self.steps) for x in step.variables}
        self.joints: dict[tuple[Step, int], JointDensity] = {}  # of a step and some normal errors
        self._tables: dict[Atom, Step] = {}
        self._kept: dict[frozenset[Atom], Step | Exception | None] = {}

    @cached_property
    def mass(self) -> Number:
        return self.algebra.writer.exponential(self.log_mass)

    def job(self, formula: Number) -> AbstractContextManager[None]:
        """Around the work on one question about a formula."""
        return job(
            lambda: (
                f"it would go on the law of {named(self.algebra.scope(formula))}, "
                "so ask about fewer unknowns at once, or use rvs"
            )
        )

    def given(self, condition: Comparison) -> Any:
        """The solution with one more condition, or None if that cannot hold."""
        try:
            return self.again(statements=self.plan.given(condition).statements)
        except Impossible:
            return None

    def variables(self, poly: Poly) -> list[Atom]:
        """In the order of the steps. A free variable of the caller's is not among them."""
        return self.ordered(poly.scope)

    def ordered(self, variables: Iterable[Atom]) -> list[Atom]:
        return sorted((x for x in variables if x in self._turns), key=lambda x: (self._turns[x], x))

    def step(self, x: Atom) -> Step:
        if x not in self._steps:
            step = self._forward(self._priors[x])
            self._steps |= dict.fromkeys(step.variables, step)
        return self._steps[x]

    def _forward(self, prior: Prior) -> Step:
        """An unknown that was set aside keeps its prior."""
        algebra, density, law = self.algebra, self.density, prior.law
        variables = list(map(algebra.variable, prior.unknowns))
        parents = frozenset().union(*map(algebra.scope, numbers_in(law)))
        if self._is_tabulated(variables[0]):
            axes = list(filter(self._is_tabulated, parents))
            if axes or not isinstance(law, Family):
                return ForwardTable(density, variables[0], law, parents, axes)
        for condition in (
            c for leaf in leaves(law) for c in validity(leaf) if not is_met(density, c)
        ):
            if condition.fault and is_negative_somewhere(density, algebra.read(condition.margin)):
                raise condition.fault
            require_proof(density, condition, f"a parameter of the law of {named(variables)}")
        if isinstance(law, Normal):
            mean, variance = (
                algebra.expanded(algebra.read(x), most=1) for x in (law.loc, law.variance)
            )
            return NormalStep(algebra, variables[0], mean, variance, FORWARD)
        if isinstance(law, MultivariateNormal) and parents:
            return NormalVector(algebra, variables, rebuilt(law, algebra.resolved), FORWARD)
        return Given(algebra, variables, parents, FORWARD, lambda: rebuilt(law, algebra.resolved))

    def untouched(self, x: Atom) -> Univariate | None:
        """The prior of an unknown that neither depends on another nor has data, or else None."""
        law = self._priors[x].law if x in self._priors else None
        is_plain = not x.content.labels and not unknowns_of(law)
        return law if is_plain and isinstance(law, Univariate) else None

    def _is_tabulated(self, x: Atom) -> bool:
        """Whether its chances are in a table, which can join others as in a Bayes net."""
        if x not in self._priors:
            return isinstance(self._steps[x], Summed)
        law, unknowns = self._priors[x]
        most = MAX_TERMS if isinstance(law, Finite | Chosen) else _MOST_TABULATED
        return self.density.ranges[x].size <= most and not unknowns[1:]

    def table_of(self, x: Atom) -> Step:
        """Its step, as a table if it can be one."""
        if isinstance(step := self.step(x), Given) and x in self._priors and self._is_tabulated(x):
            table = ForwardTable(self.density, x, self._priors[x].law, step.parents, ())
            return self._tables.setdefault(x, table)
        return step

    def lineage(self, variables: Iterable[Atom]) -> list[Step]:
        """The steps of these unknowns and of their ancestors, in order."""
        found: dict[Step, int] = {}
        waiting = list(variables)
        while waiting:
            if (step := self.step(x := waiting.pop())) not in found:
                found[step] = self._turns[x]
                waiting += step.parents
        return sorted(found, key=found.__getitem__)

    def linear(self, poly: Poly) -> Linear:
        """Each normal unknown is its mean and an error. This goes as far as all stays linear."""
        algebra, rest, multiples = self.algebra, NOUGHT, dict[Gaussian, Multiples]()
        slopes: dict[Atom, Poly] = {}
        heap: list[tuple[int, Atom]] = []
        blocked: set[Atom] = set()

        def block(variables: Iterable[Atom]) -> None:
            waiting = [x for x in variables if x not in blocked and x in self._turns]
            while waiting:
                blocked.update((step := self.step(waiting.pop())).variables)
                waiting += step.parents - blocked

        def is_normal(atom: Atom) -> bool:
            return atom in self._turns and isinstance(self.step(atom), Gaussian)

        def take(part: Poly) -> Poly:
            others = []
            for monomial, c in part.collected(is_normal).items():
                if len(monomial) == 1 and monomial[0][1] == 1:
                    if (x := monomial[0][0]) not in slopes:
                        heapq.heappush(heap, (self._turns[x], x))
                    slopes[x] = self._plus(slopes.get(x, NOUGHT), c)
                    block(c.scope)
                else:
                    others.append(algebra.product([Poly.of(monomial), c]))
                    block(others[-1].scope)
            return Poly.sum(others)

        rest = take(algebra.expanded(poly, most=1))
        while heap:
            step, own = self.step(heap[0][1]), {}
            while heap and self.step(heap[0][1]) is step:
                if slopes[x := heapq.heappop(heap)[1]]:
                    own[x] = slopes[x]
            if step.variables[0] in blocked:
                rest += Poly.sum(slope * Poly.of(((x, 1),)) for x, slope in own.items())
            elif own and isinstance(step, Gaussian):
                multiples[step] = own
                block(step.scales)
                rest = self._plus(rest, take(step.centre(own)))
        return Linear(rest, multiples)

    def _plus(self, first: Poly, second: Poly) -> Poly:
        """A term at a time, in the order of the steps, each denominator cancels the one before."""
        return cancelled(self.algebra, first + second) if second else first

    def covariance(self, first: Linear, second: Linear) -> Poly:
        """That of the errors, given all else."""
        result = NOUGHT
        for step, multiple in first.multiples.items():
            if step in second.multiples:
                result = self._plus(result, step.covariance(multiple, second.multiples[step]))
        return result

    def expect(self, formula: Number, by_closed_forms: bool = False) -> Number:
        """The posterior mean of a formula, which may hold a free variable of the caller's."""
        with self.job(formula):
            return self._expect(self.algebra.read(formula), by_closed_forms)

    def _expect(self, poly: Poly, by_closed_forms: bool) -> Number:
        algebra, is_two_sided = self.algebra, True
        while variables := self.variables(poly):
            # By Tonelli's theorem, what is bounded on one side may be averaged in steps.
            is_two_sided = is_two_sided and algebra.ranges.of(poly) == (-math.inf, math.inf)
            step = self.step(variables[0])
            own = (x for x in variables if x in step.variables and x.content.name)
            rows = math.prod(self.density.ranges[x].size for x in own)
            is_listed = isinstance(step, FiniteStep) and rows <= MAX_TERMS
            if step.has_means and set(variables) <= set(step.variables):
                if (
                    step.dimension
                    or is_listed
                    or (mean := step.averaged(algebra.expanded(poly))) is None
                ):
                    return step.expect(algebra.formula(poly))
            else:
                # An integral takes it as it stands, since these terms may nearly cancel.
                is_whole = isinstance(step, FiniteStep) and step.rule != FORWARD
                terms = poly if is_whole else algebra.expanded(poly, most=8)
                mean = self._averaged(step, terms, is_two_sided)
            if mean is None:
                if (cases := self._by_values(poly, variables)) is not None:
                    return total(self.expect(case, by_closed_forms) for case in cases)
                if by_closed_forms:
                    raise NoClosedForm
                if (joint := self.together(variables)) is not None:
                    return joint.expect(algebra.formula(poly))
                mean = self._nested(step, poly)
            poly = mean
        return algebra.formula(poly)

    def _averaged(self, step: Step, poly: Poly, is_two_sided: bool) -> Poly | None:
        try:
            if (mean := step.averaged(poly)) is not None and is_two_sided:
                self._require_size(step, poly)
        except Undefined:
            given = step.parents | poly.scope.difference(step.variables)
            is_plain = is_smooth(poly) and self.algebra.discrete.isdisjoint(given)
            if is_plain and is_ever_nonzero(self.algebra, poly):
                raise
            raise MayVanish(_heavy_tails(step)) from None
        return mean

    def _by_values(self, poly: Poly, variables: list[Atom]) -> list[Number] | None:
        """Terms that add up to it, in which a finite unknown no longer switches other unknowns."""
        algebra, ranges = self.algebra, self.density.ranges
        finite = {x for x in variables if ranges[x].is_finite and x.content.name}
        mixed = (atom.scope for atom in poly.atoms() if not atom.scope <= finite)
        switches = finite.intersection(frozenset().union(*mixed))
        if not switches or math.prod(ranges[x].size for x in switches) > _MOST_SWITCHED:
            return None
        x, formula, groups = min(switches), algebra.formula(poly), defaultdict(list)
        for value in ranges[x].values():
            groups[algebra.read(formula, {x.content: algebra.read(value)})].append(value)
        return [
            pick(x.content.value, values, [*[ONE] * len(values), ZERO]) * algebra.formula(case)
            for case, values in groups.items()
        ]

    def _require_size(self, step: Step, poly: Poly) -> None:
        """Prove that its distance from the step's mean has a mean, as docs/architecture.md does."""
        algebra, terms = self.algebra, poly.in_terms_of(step.variables)
        rest = terms.pop((), NOUGHT)
        if isinstance(step, Gaussian) and all(map(step.is_polynomial, terms)):
            self._require_slopes(step, poly)
            return
        for monomial, factor in terms.items():
            low, high = algebra.ranges.of(term := Poly.of(monomial))
            has_sign = not low < 0 < high
            if has_sign and len(terms) == 1 and not rest:
                return
            if high - low < math.inf or not (step.parents or term.scope - {*step.variables}):
                self._require_mean(step, factor)
            elif has_sign and (mean := step.averaged(term)) is not None:
                self._require_mean(step, algebra.product([mean, factor]))
            else:
                variance = step.spread(monomial)
                sizes = [variance, factor, factor], [algebra.power(variance, _HALF), factor]
                self._require_mean(step, *map(algebra.product, sizes))

    def _require_slopes(self, step: Gaussian, poly: Poly) -> None:
        """With one unknown the condition is necessary too. With more, their errors may cancel."""
        algebra, formula = self.algebra, self.algebra.formula(poly)
        own = sorted(poly.scope.intersection(step.variables))
        slopes = {x: algebra.read(slope(formula, x.content.value)) for x in own}
        for x, rise in slopes.items():
            spread = algebra.power(step.covariance({x: UNIT}, {x: UNIT}), _HALF)
            try:
                self.expect(algebra.formula(algebra.product([rise, spread])))
            except Undefined:
                if not own[1:]:
                    raise
                self._require_mean(step, algebra.expanded(step.covariance(slopes, slopes)))
                return

    def _require_mean(self, step: Step, *sizes: Poly) -> None:
        """Any one of them will do."""
        for size in sizes:
            if math.inf not in map(abs, self.algebra.ranges.of(size)):
                return
            with suppress(Undefined, Undecided):
                self.expect(self.algebra.formula(size))
                return
        raise Undecided(_heavy_tails(step))

    def _nested(self, step: Step, poly: Poly) -> Poly:
        """An integral over one step, inside sums over finite unknowns."""
        others = self.lineage(set(self.variables(poly)).difference(step.variables) | step.parents)
        if step.variables[1:] or not all(isinstance(other, FiniteStep) for other in others):
            raise Undecided(f"this mean needs integrals nested over {named(self.variables(poly))}")
        return self.algebra.read(step.expect(self.algebra.formula(poly)))

    def together(self, variables: Iterable[Atom]) -> Step | None:
        """A step with no parents that holds them all, from an elimination that spares them."""
        kept = frozenset(variables)
        if kept not in self._kept:
            try:
                self._kept[kept] = self._spared(kept)
            except (TooLarge, Undecided) as refusal:  # it took long, and every moment would ask
                self._kept[kept] = refusal
        if isinstance(found := self._kept[kept], Exception):
            raise found
        return found

    def _spared(self, kept: frozenset[Atom]) -> Step | None:
        density = self._start.part(self._start.remaining, self._start.factors)
        for step in self.lineage(kept):
            if step.rule == FORWARD:
                term, conditions = stated(
                    *(prior := self._priors[step.variables[0]])[:1], prior.value
                )
                if not all(is_met(density, condition) for condition in conditions):
                    return None
                density.remaining.update(step.variables)
                density.add_formulas([term])
        if not all(x in density.remaining and density.ranges[x].is_continuous for x in kept):
            return None
        try:
            steps = eliminate(density, kept=kept)[0]
        except NeedsStick:
            return None
        return next(step for step in steps if kept <= set(step.variables))

    def draw(self, rng: Generator, count: int, variables: Iterable[Atom]) -> Draws:
        known: Draws = {}
        forward = [step for step in self.lineage(variables) if step.rule == FORWARD]
        for step in reversed([*forward, *self.steps]):
            known |= step.draw(rng, count, known)
        return known
