"""The posterior of a model: a marginal for each name, and what holds of them together."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from refbayes.distributions import Finite
from refbayes.distributions.base import Joint
from refbayes.distributions.univariate import Univariate
from refbayes.errors import RefbayesError, Undecided, Undefined
from refbayes.exact import ZERO, Number, exp, invalid, log, product
from refbayes.exact.algebra import refuse_labels, unknown_of, unknowns_in
from refbayes.models.choices import declared, labels_of
from refbayes.models.engine.conditions import is_met
from refbayes.models.engine.density import Impossible
from refbayes.models.engine.marginals import shortened
from refbayes.models.engine.solution import Cases, Solution, solved
from refbayes.models.engine.statements import (
    Condition,
    Prior,
    Statements,
    has_moving_support,
    has_value,
    leaves,
    unknowns_of,
    validity,
)
from refbayes.models.engine.steps import at
from refbayes.models.joint import WholeDensity
from refbayes.models.leave_one_out import leave_one_out
from refbayes.models.sampling import Stated
from refbayes.models.summary import Summary

if TYPE_CHECKING:
    from numpy.random import Generator


class Posterior(Joint, Stated):
    """What `Model.posterior` returns. It maps each name to its marginal."""

    _patience = 1.0

    def __init__(self, statements: Statements) -> None:
        self.statements = statements
        self.dimension = self._solution.dimension  # of the largest integral
        if statements.requirements and self.dimension < 2:
            with suppress(Undecided):  # a sum or an integral may be zero without being written so
                if not self._solution.mass:
                    raise Impossible

    @cached_property
    def _solution(self) -> Solution | Cases:
        return solved(self.statements, self._patience)

    def __getstate__(self) -> dict[str, Any]:
        return {
            k: x
            for k, x in super().__getstate__().items()
            if k not in ("_solution", "_marginals", "_unchecked")
        }

    def __eq__(self, other: object) -> bool:
        """A named model is defined by its arguments."""
        return self is other if type(self) is Posterior else super().__eq__(other)

    __hash__ = Joint.__hash__

    def __repr__(self) -> str:
        if type(self) is not Posterior:
            return super().__repr__()
        names = list(dict.fromkeys(name.partition("[")[0] for name in self))
        return f"<the posterior of {', '.join(names[:12])}{', ...' * (len(names) > 12)}>"

    def _repr_html_(self) -> str:
        return self.summary(self.keys()[:20]).html()

    def keys(self) -> list[str]:
        return list(self.statements.quantities)

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self.statements.quantities

    @property
    def derived(self) -> list[str]:
        """The names that are functions of the others."""
        return list(self.statements.defined)

    def _formula(self, name: str) -> Number:
        if isinstance(quantity := self.statements.quantities[name], RefbayesError):
            raise quantity
        self._require_valid(unknowns_in(quantity))
        for condition in has_value([quantity]):
            if self._may_fail(condition):
                raise Undefined(f"{name} has no value, since {str(condition.fault).split(':')[0]}")
        for condition in self.statements.bounds.get(name, ()):
            if condition.fault and self._may_fail(condition):
                raise condition.fault
        return quantity

    @cached_property
    def _unchecked(self) -> dict[Any, Prior]:
        """Priors that play no part in the density, and are not yet known to be valid."""
        return {x: prior for prior in _first_case(self._solution).chain.aside for x in prior[1]}

    def _require_valid(self, unknowns: Iterable[Any]) -> None:
        """A table of a count finds a fault only in a row of finite parents that has some value."""
        density, found, waiting = _first_case(self._solution).chain.density, {}, list(unknowns)
        while waiting:
            if (x := waiting.pop()) not in found and (prior := self._unchecked.get(x)):
                found[x] = prior.law
                waiting += unknowns_of(prior.law)
        for law in (law for x, law in found.items() if x.has_atoms):
            parents = (density.ranges[density.algebra.variable(x)] for x in unknowns_of(law))
            if not all(extent.is_finite for extent in parents) or has_moving_support(law):
                for condition in validity(law):
                    if condition.fault and self._may_fail(condition):
                        raise condition.fault
        for x in found:
            self._unchecked.pop(x, None)

    def _may_fail(self, condition: Condition) -> bool:
        if _is_plainly_met(self._solution, condition):
            return False
        if condition.relation == "whole":
            return bool(self._solution.law_of(condition.margin % 1).sf(0) > 0)
        if condition.relation == ">":
            return bool(self._solution.law_of(condition.margin).cdf(0) > 0)
        return bool(self._solution.law_of(-condition.margin).sf(0) > 0)

    def _marginal(self, name: str) -> Univariate:
        return _with_labels(self._solution, self._formula(name), name)

    def map(self, function: Callable[[Mapping[str, Number]], Any], *others: Any) -> Any:
        named = {name: unknown_of(x) for name, x in self.statements.quantities.items()}
        labelled = {name: x for name, x in named.items() if x and x.labels}

        def with_labels(parameters: Mapping[str, Any]) -> Any:
            for name, unknown in labelled.items():
                unknown.lend_labels(parameters[name])
            result = function(parameters)
            words = {parameters[k].op for k, x in labelled.items() if x.labels != [False, True]}
            values = result.values() if isinstance(result, Mapping) else [result]
            refuse_labels([x for x in values if isinstance(x, Number)], words)
            return result

        return super().map(with_labels if labelled and callable(function) else function, *others)

    def law_of(self, formula: Number, variables: Mapping[str, Any]) -> Univariate:
        used = {
            x.op: self._formula(name)
            for name, x in variables.items()
            if x.op in unknowns_in(formula)
        }
        return self._solution.law_of(at(formula, list(used), *used.values()))

    def _covariance(self, first: str, second: str) -> Number:
        formulas, centres = (
            (self._formula(first), self._formula(second)),
            (self[first].mean(), self[second].mean()),
        )
        if self._solution.are_independent(*formulas):
            return ZERO
        try:
            try:
                self[first].var(), self[second].var()
            except Undefined:
                self._solution.require_product(*formulas)
            return self._solution.covariance(*formulas, centres)
        except Undefined:
            raise Undefined(
                f"{first} and {second} have no covariance: the posterior's tails are too heavy"
            ) from None

    def draw(self, rng: Generator, count: int) -> Any:
        import numpy as np

        formulas = {}
        for name in self:
            with suppress(RefbayesError):
                formulas[name] = self._formula(name)
        draws = dict(
            zip(formulas, self._solution.draw(rng, count, list(formulas.values())), strict=True)
        )
        for name, formula in formulas.items():
            if labels := _labels(formula):
                draws[name] = np.fromiter(labels, object)[draws[name].astype(int)]
        return draws

    def next_observation(self, law: Any) -> Univariate:
        """For `predictive`: the law of a new value, which has this law given the unknowns."""
        if not (all(isinstance(leaf, Univariate) and leaf.is_proper for leaf in leaves(law))):
            raise invalid(
                "what to predict", law, "a distribution, in terms of the model's unknowns"
            )
        statements, name = self.statements.copy(), "the next value"
        [statements.quantities[name]] = declared(statements, law, [name], not labels_of(law))
        return Posterior(statements)[name]

    def mass(self) -> Number:
        """The sum and integral of the whole density, in which a flat prior has the height 1."""
        return shortened(self._solution.mass)

    def evidence(self) -> Number:
        """The chance or density of the data and conditions. It needs proper priors."""
        if refusal := self.statements.lack_of_evidence():
            raise refusal
        cuts = [solved(cut).mass for cut in self.statements.cuts]
        return shortened(self._solution.mass / product(cuts))

    def loo(self) -> list[Number]:
        """The log density of each observation given all the others, in the order observed."""
        return leave_one_out(self.statements, self._solution.mass)

    def logpdf(self, point: Any) -> Number:
        """The log of the joint density or mass, at a mapping from names to values."""
        return WholeDensity(self.statements).at(point) - log(self._solution.mass)

    def pdf(self, point: Any) -> Number:
        return shortened(exp(self.logpdf(point)))

    def steps(self) -> list[str]:
        """Which rule removed which unknowns, in words."""
        return [rule.format(names) for rule, names in self._solution.removals()]

    def summary(self, names: Any = None, digits: Any = 4) -> Summary:
        """A table of means, SDs and quantiles: of every quantity, or of some names or arrays."""
        wanted = (
            self.keys() if names is None else [names] if isinstance(names, str) else list(names)
        )
        rows = (
            [[key for key in self if name in (key, key.partition("[")[0])] for name in wanted]
            if names is not None
            else [wanted]
        )
        for name, found in zip(wanted, rows, strict=False):
            if not found:
                raise invalid("the name", name, f"one of {', '.join(self.keys()[:20])}")
        return Summary(self, [key for found in rows for key in found], digits)


def _with_labels(solution: Solution | Cases, formula: Number, name: str) -> Univariate:
    law = solution.law_of(formula, name)
    if (labels := _labels(formula)) and isinstance(law, Finite):
        return Finite.from_columns([labels[k] for k in law.points], law.masses, law.total_mass)
    return law


def _first_case(solution: Solution | Cases) -> Solution:
    return _first_case(solution.cases[0]) if isinstance(solution, Cases) else solution


def _is_plainly_met(solution: Solution | Cases, condition: Condition) -> bool:
    if isinstance(solution, Cases):
        return all(_is_plainly_met(case, condition) for case in solution.cases)
    return is_met(solution.chain.density, condition)


def _labels(formula: Any) -> Any:
    return unknown.labels if (unknown := unknown_of(formula)) else ()
