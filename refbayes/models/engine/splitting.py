"""A formula's law given some unknowns, and the law of those: a table, a step, or a part."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from refbayes.distributions import Finite, Normal
from refbayes.distributions.base import Joint
from refbayes.distributions.derived import functions
from refbayes.distributions.derived.compound import compound
from refbayes.distributions.derived.joint_density import JointDensity
from refbayes.distributions.derived.joints import in_independent_normals
from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undecided
from refbayes.exact import (
    INFINITY,
    ONE,
    WORK,
    ZERO,
    Column,
    Number,
    Real,
    log,
    product,
    replaced,
    slope,
    total,
    variable,
)
from refbayes.exact.algebra import (
    Atom,
    about_one,
    is_seldom_zero,
    is_smooth,
    only_argument,
    pick,
    unknown_of,
)
from refbayes.models.engine.chain import Chain, Linear, NoClosedForm
from refbayes.models.engine.density import MAX_TERMS, named
from refbayes.models.engine.integrals import Integrated
from refbayes.models.engine.normal_steps import Gaussian
from refbayes.models.engine.statements import Chosen, numbers_in, unchecked
from refbayes.models.engine.steps import Step, at, law_at
from refbayes.models.engine.tables import FORWARD, FiniteStep, Summed, merged

if TYPE_CHECKING:
    from numpy.random import Generator

_MOST_ROWS, _MOST_ENTANGLED, _MOST_CASES, _MOST_AXES = 20_000, 6, 128, 4

Sources = list[tuple[Any, Any]]  # a variable and its law, or variables by name and their joint law


class Split:
    """A formula in `sources` that are independent given the `outer` unknowns."""

    def __init__(self, chain: Chain, formula: Number) -> None:
        self.chain, algebra = chain, chain.algebra
        self.formula, self.sources = _in_normals(chain, algebra.resolved(formula))
        variables = chain.ordered(algebra.scope(self.formula))
        steps = list(dict.fromkeys(map(chain.step, variables)))
        outer = {x for _, law in self.sources for p in numbers_in(law) for x in algebra.scope(p)}
        ancestors = set(chain.lineage(outer.union(*(step.parents for step in steps))))
        inner = [s for s in steps if s not in ancestors and not isinstance(s, FiniteStep)]
        self.sources += [(variables_of(step), step.law) for step in inner]
        outer.update(variables, *(step.parents for step in inner))
        self.outer = sorted(outer.difference(*(step.variables for step in inner)))
        for step in inner:
            self.formula = step.restated(self.formula)
        self.has_laws = all(law is not None for _, law in self.sources)
        self.is_plain = self.has_laws and not getattr(self.formula, "args", ())
        # Each value of a finite unknown in it may leave another formula.
        self.is_switched = any(isinstance(step, FiniteStep) for step in steps) or any(
            isinstance(law, Chosen) for _, law in self.sources
        )

    def law(self, name: str | None) -> Univariate:
        chain, outer = self.chain, self.outer
        if not (outer and self.has_laws):
            return self.given_outer()
        step = chain.step(outer[0])
        mixing: Any = table_of(chain, outer)
        has_law = step.has_means and not (step.image or isinstance(step, FiniteStep))
        if mixing is None and has_law and set(outer) <= set(step.variables):
            mixing, outer = step.law, list(step.variables)
        if not isinstance(mixing, Finite) or not self.is_switched:
            self._require_one_form()
        (x, source), *others = self.sources or [(None, None)]
        # A function of a count is on no fixed values, so the count is averaged first.
        is_count = not others and getattr(source, "has_atoms", False) and not self.is_switched
        is_late = is_count and chain.algebra.scope(self.formula).isdisjoint(outer)
        inner: Any = x if is_late else self.formula
        given = partial(_given, inner, self.sources, [x.content for x in outer])
        has_normal = any(isinstance(chain.step(x), Gaussian) for x in outer)
        if mixing is None and few_valued(chain, outer) and has_normal:
            raise Undecided("each case has its own normal law")
        mixing = Part(chain, outer) if mixing is None else mixing
        law: Univariate = compound(mixing, given, traceable=not self.is_switched, name=name)
        return _given(self.formula, [(x, law)], (), ()) if is_late else law

    def given_outer(self) -> Univariate:
        if not self.has_laws:
            raise Undecided("an unknown is known only by its means and its draws")
        return _given(self.formula, self.sources, (), ())

    def _require_one_form(self) -> None:
        """Traced once for all values of the outer unknowns, it must rise or fall alike at each."""
        algebra = self.chain.algebra
        if algebra.scope(self.formula).isdisjoint(self.outer) and not self.is_switched:
            return
        own = [x for x, _ in self.sources if isinstance(x, Real)]
        rises = [algebra.read(slope(self.formula, x)) for x in own] if not self.is_switched else []
        if not rises or not all(
            is_smooth(rise)
            and (algebra.is_nonnegative(rise) or algebra.is_nonnegative(-rise))
            and is_seldom_zero(self.chain.algebra, rise)
            for rise in rises
        ):
            raise Undecided("the form of a law changes with the unknowns that it depends on")


def variables_of(step: Step) -> Any:
    values = [x.content.value for x in step.variables]
    return dict(zip(step.law, values, strict=True)) if isinstance(step.law, Joint) else values[0]


def _given(formula: Number, sources: Sources, unknowns: Sequence[Any], theta: Any) -> Univariate:
    values = theta if isinstance(theta, tuple) else (theta,)
    formula = at(formula, unknowns, *values)
    sources = [(x, law_at(law, unknowns, *values) if values else law) for x, law in sources]
    is_itself = sources and getattr(sources[0][0], "op", None) is getattr(formula, "op", 0)
    law: Univariate = sources[0][1] if is_itself else functions.law_of(formula, sources)
    return law


def _in_normals(chain: Chain, formula: Number, fewest: int = 2) -> tuple[Number, Sources]:
    """The formula in as few new variables as will do, which are normal given the other unknowns."""
    algebra = chain.algebra
    inner: Number | None = formula
    while inner is not None:
        if _has_spread(chain, line := chain.linear(algebra.read(inner))):
            mean, variance = map(
                algebra.formula, (about_one(algebra, line.rest), chain.covariance(line, line))
            )
            law = unchecked(Normal, mean, variance=variance)
            return replaced(formula, [(inner, new := variable())]), [(new, law)]
        inner = only_argument(inner)
    variables = chain.ordered(algebra.scope(formula))
    normals = [x.content.value for x in variables if isinstance(chain.step(x), Gaussian)]
    lines = [chain.linear(algebra.read(x)) for x in normals[: _MOST_ENTANGLED + 1]]
    if not fewest <= len(lines) <= _MOST_ENTANGLED:
        return formula, []
    covariances = [[chain.covariance(a, b) for b in lines] for a in lines]
    parameters = [line.rest for line in lines] + [c for row in covariances for c in row]
    others = [x for x in variables if not isinstance(chain.step(x), Gaussian)]
    given = chain.lineage(others + [x for poly in parameters for x in chain.variables(poly)])
    if any(isinstance(step, Gaussian) for step in given):
        return formula, []
    matrix = [list(map(algebra.formula, row)) for row in covariances]
    means = [algebra.formula(line.rest) for line in lines]
    restated, sources = in_independent_normals(formula, normals, means, matrix)
    # The other unknowns may be multipliers, which leave a mass where they vanish.
    variances = (algebra.read(law.variance) for _, law in sources)
    if others and not all(is_seldom_zero(chain.algebra, x) for x in variances):
        return formula, []
    return restated, sources


def mean_over_errors(chain: Chain, formula: Number) -> Number | None:
    """For a function of normals and their scales: each error is one more dimension to integrate."""
    formula, sources = _in_normals(chain, chain.algebra.resolved(formula), fewest=1)
    errors = [variable() for _ in sources]
    for (x, law), error in zip(sources, errors, strict=True):
        formula = replaced(formula, [(x, law.loc + unchecked(law.std) * error)])
    scales = chain.ordered(chain.algebra.scope(formula))
    if not (sources and scales) or len(sources) + len(scales) > _MOST_AXES:
        return None
    first, *others = chain.lineage(scales)
    step = first if first.dimension and not others else chain.together(scales)
    if not isinstance(step, Integrated) or step.dimension + len(errors) > _MOST_AXES:
        return None
    axes = [*(y.content.value for y in step.variables), *errors]
    if (joint := chain.joints.get(key := (step, len(errors)))) is None:
        joint = chain.joints.setdefault(key, _with_errors(*key))
    return joint.expect(lambda *point: replaced(formula, zip(axes, point, strict=True)))


def _with_errors(step: Integrated, count: int) -> JointDensity:
    """The joint law of a step's unknowns and independent standard normals, which come last."""
    own = step.law.log_density if step.dimension > 1 else lambda x: log(step.law.height(x))
    ends = [step.density.ranges[x].ends for x in step.variables]
    lowers, uppers = zip(*ends, *[(-INFINITY, INFINITY)] * count, strict=True)
    names = [*(x.content.name for x in step.variables), *(f"error {k + 1}" for k in range(count))]

    def log_density(*x: Number) -> Number:
        return own(*x[:-count]) - total(z**2 for z in x[-count:]) / 2

    return JointDensity(log_density, lowers, uppers, names)


def _has_spread(chain: Chain, line: Linear) -> bool:
    """Whether its variance is zero only on a set of no mass."""
    multiples = (c for own in line.multiples.values() for c in own.values())
    return any(is_seldom_zero(chain.algebra, c) for c in multiples)


def _joined(chain: Chain, variables: Collection[Atom]) -> FiniteStep | None:
    """One step for finite unknowns, with the finite ones that they depend on."""
    steps, waiting = dict[Any, None](), list(variables)
    while waiting:
        if (step := chain.table_of(waiting.pop())) not in steps:
            steps[step] = None
            axes = {x for one in getattr(step, "shared_cells", ()) for x in one.scope}
            waiting += axes.difference(step.variables)
    if len(steps) == 1:
        return step if isinstance(step, FiniteStep) else None
    own = [x for step in steps for x in step.variables]
    outer = frozenset().union(*(step.parents for step in steps)).difference(own)
    if not all(isinstance(step, Summed) for step in steps) or not set(own).isdisjoint(
        x for s in chain.lineage(outer) for x in s.variables
    ):
        return None
    return Summed(chain.density, own, [one for step in steps for one in step.shared_cells])


def equals(x: Number, value: Number) -> Number:
    return pick(x, [value], [ONE, ZERO])


def table_of(chain: Chain, variables: list[Atom], formula: Number | None = None) -> Finite | None:
    """The law of finite unknowns as tuples, or that of a formula in them. They are sorted."""
    algebra, unknowns = chain.algebra, [x.content for x in variables]
    sizes = [chain.density.ranges[x].size for x in variables if x.content.name]
    if math.prod(sizes) > (_MOST_ROWS if variables[1:] else MAX_TERMS):
        return None
    if (step := _joined(chain, variables)) is not None:
        rows, weights, mass = step.chances(variables)
    elif len(sizes) == len(variables) and math.prod(sizes) <= _MOST_CASES:
        rows = list(itertools.product(*(chain.density.ranges[x].values() for x in variables)))
        weights = [product(map(equals, (x.value for x in unknowns), row)) for row in rows]
        mass = ONE
    else:
        return None
    if formula is not None and not unknown_of(formula):
        plain = algebra.formula(algebra.read(formula))
        points = (zip(unknowns, map(algebra.read, row), strict=True) for row in WORK.rounds(rows))
        values = ((algebra.formula(algebra.read(plain, dict(point))),) for point in points)
        rows, weights = merged(values, Column.of(weights))
    if step is None or step.parents:
        is_forward = step and all(chain.step(x).rule == FORWARD for x in step.variables)
        mass = ONE if is_forward else mass
        is_closed = (
            formula is not None and bool(is_forward) and not any(s.dimension for s in chain.steps)
        )
        try:
            weights = [
                chain.expect(weight / mass, is_closed) for weight in WORK.rounds(list(weights))
            ]
        except (NoClosedForm, Undecided) as problem:
            if isinstance(problem, Undecided) and (formula is None or chain.density.wanted):
                raise
            # The total of its weights may cancel a sum in the density, or joint counts be summed.
            return chain.again(wanted=unknowns).law_of(formula)  # type: ignore[no-any-return]
        mass = total(weights)
    weights = Column.of(weights)
    if len(rows[0]) > 1:
        return Finite.from_columns(list(rows), weights, mass)
    order = sorted(range(len(rows)), key=rows.__getitem__)
    return Finite.from_columns(Column.of(rows[k][0] for k in order), weights.take(order), mass)


class Part(Joint):
    """Some of a chain's unknowns, known by their means and draws."""

    def __init__(self, chain: Chain, variables: Sequence[Atom]) -> None:
        self.chain, self.variables = chain, variables
        names = [x.content.name or "a count" for x in variables]
        if len(set(names)) < len(names):
            names = [f"{name} ({k})" for k, name in enumerate(names, 1)]
        self.values_by_name = {n: x.content.value for n, x in zip(names, variables, strict=True)}

    def __repr__(self) -> str:
        return f"<the posterior of {named(self.variables)}>"

    def __reduce__(self) -> tuple[Any, ...]:
        places = list(map(list(self.chain.density.ranges).index, self.variables))
        return _part_again, (self.chain.again, places)

    def keys(self) -> list[str]:
        return list(self.values_by_name)

    def expect(self, function: Callable[..., Any]) -> Number:
        return self.chain.expect(unchecked(function, *self.values_by_name.values()))

    def draw(self, rng: Generator, count: int) -> Any:
        draws = self.chain.draw(rng, count, self.variables)
        return dict(zip(self, map(draws.__getitem__, self.variables), strict=True))


def _part_again(solve: Callable[[], Any], places: list[int]) -> Part:
    chain = solve().chain
    return Part(chain, list(map(list(chain.density.ranges).__getitem__, places)))


def few_valued(chain: Chain, variables: Sequence[Atom]) -> list[Atom]:
    """The finite ones, if they have few values together."""
    finite = [x for x in variables if chain.density.ranges[x].is_finite and x.content.name]
    return finite if math.prod(chain.density.ranges[x].size for x in finite) <= _MOST_CASES else []
