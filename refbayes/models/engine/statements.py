"""What a model states, and each law in it as a term of the log density with its conditions."""

from __future__ import annotations

import contextlib
import contextvars
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from refbayes.distributions import Bernoulli, Dirichlet, Finite, Mixture, Truncated
from refbayes.distributions.base import Distribution, Joint
from refbayes.distributions.derived.transformed import LocationScale, Relabelled
from refbayes.distributions.families.finite import has_labels
from refbayes.distributions.family import Family
from refbayes.distributions.multivariate import Counts
from refbayes.errors import InvalidInput, RefbayesError, Undecided, Undefined
from refbayes.exact import (
    ONE,
    ZERO,
    Comparison,
    Number,
    Real,
    brief,
    exp,
    has_free_variable,
    is_infinite,
    log,
    nonnegative,
    number,
    positive,
    total,
    where,
)
from refbayes.exact.algebra import Unknown, gathered_checks, has_choice, pick, unknowns_in
from refbayes.exact.algebra.domains import apart_from_zero, clashes_of, divisors_of, domain_of
from refbayes.exact.core.partial import is_partial
from refbayes.exact.core.powers import is_never_negative


@dataclass(frozen=True)
class Chosen:
    """The law whose key the selector equals."""

    selector: Number
    keys: Sequence[Number]
    laws: Sequence[Any]


class Prior(NamedTuple):
    """The law of one unknown, or the joint law of several."""

    law: Any
    unknowns: tuple[Unknown, ...]

    @property
    def value(self) -> Any:
        values = tuple(unknown.value for unknown in self.unknowns)
        return values if isinstance(leaves(self.law)[0], Joint) else values[0]


class Observation(NamedTuple):
    law: Any
    value: Any  # a tuple, for a joint law


class Datum(NamedTuple):
    """All that a program states about one observed value, with terms and requirements by place."""

    observation: Observation | None
    terms: range = range(0)
    requirements: range = range(0)


@dataclass
class Statements:
    priors: list[Prior] = field(default_factory=list)
    observations: list[Observation] = field(default_factory=list)
    terms: list[Number] = field(default_factory=list)
    requirements: list[Comparison] = field(default_factory=list)
    quantities: dict[str, Number | RefbayesError] = field(default_factory=dict)
    defined: list[str] = field(default_factory=list)  # the quantities that are not unknowns
    checks: list[Condition] = field(default_factory=list)  # what the bare terms need
    bounds: dict[str, list[Condition]] = field(default_factory=dict)  # that a quantity must keep
    data: list[Datum | None] = field(default_factory=list)  # None, if observed under a condition
    # Flat unknowns whose prior a program writes among the terms, and whether its mass is known.
    written: dict[Unknown, bool] = field(default_factory=dict)
    cuts: list[Statements] = field(default_factory=list)  # those priors, if their mass is not 1

    def copy(self) -> Statements:
        return Statements(*(part.copy() for part in vars(self).values()))

    def lack_of_evidence(self) -> RefbayesError | None:
        """The refusal of the evidence, unless every prior is known to be proper."""
        flat = [x for law, xs in self.priors if not is_proper(law) for x in xs]
        for x in flat:
            if x not in self.written:
                return Undefined(f"there is no evidence, since the prior on {x.name} is improper")
        for x in flat:
            if not self.written[x]:
                return Undecided(
                    f"the evidence needs a proper prior on {x.name}, and no statement is known to "
                    "be one: state a distribution of the parameter itself"
                )
        return None


class Condition(NamedTuple):
    """The density is zero unless the margin is > 0, >= 0, == 0 or "whole".

    With a `fault`, it is an error for it to fail where the density is otherwise not zero.
    """

    margin: Number
    relation: str = ">="
    fault: RefbayesError | None = None
    is_of_prior: bool = False  # whether its law's support depends on a fault being absent

    def holds(self, value: Number) -> bool:
        if self.relation == "whole":
            return bool(value % 1 == 0)
        return bool(
            value > 0
            if self.relation == ">"
            else value >= 0
            if self.relation == ">="
            else not value
        )

    @property
    def indicator(self) -> Number:
        """1 where it holds, and 0 elsewhere."""
        if self.relation == "whole":
            return Comparison(self.margin % 1, "==").indicator
        return Comparison(self.margin, self.relation).indicator


IMPOSSIBLE = Condition(-ONE)


def has_value(formulas: Iterable[Number], are_terms: bool = False) -> list[Condition]:
    """What their logarithms, roots and quotients need. In a log density 0 log(0) is 0."""
    conditions, (signed, divided, clashing) = [], (set[int]() for _ in range(3))
    for x in list(filter(is_partial, formulas)):  # all are kept, so that no id is used again
        conditions += [Condition(y, ">=", _no_value(_NEGATIVE)) for y in domain_of(x, signed)]
        conditions += [Condition(y, ">", _no_value(_DIVISOR)) for y in divisors_of(x, divided)]
        if not are_terms:
            conditions += [Condition(y, ">", _no_value(_CLASH)) for y in clashes_of(x, clashing)]
    return conditions


_NEGATIVE = "the argument of a logarithm or a root can be negative"
_DIVISOR = "a divisor can be zero"
_CLASH = "the logarithm of zero can be multiplied by zero, or subtracted from itself"


def _no_value(cause: str) -> InvalidInput:
    return InvalidInput(f"{cause}: give its unknowns priors that prevent that, or use `require`")


def leaves(law: Any) -> list[Any]:
    return [leaf for one in law.laws for leaf in leaves(one)] if isinstance(law, Chosen) else [law]


def is_proper(law: Any) -> bool:
    return law is None or all(leaf.is_proper for leaf in leaves(law))


def has_moving_support(law: Any) -> bool:
    plain = (leaf for leaf in leaves(law) if not isinstance(leaf, Joint | Finite))
    return any(unknowns_of(leaf.support()) for leaf in plain)


def key_of(index: Number, value: Any) -> Number:
    """The number that an index holds when it has this value, which may be a label."""
    variable: Any = index.op if isinstance(index, Real) else None
    if not getattr(variable, "labels", ()):
        return number(value, "a value of a discrete unknown")
    if value not in variable.labels:
        raise InvalidInput(f"{variable.name} has no value {brief(value)}")
    return number(variable.labels.index(value))


def numbers_in(part: Any) -> Iterator[Number]:
    """The numbers that a law, or a value, is made of."""
    if isinstance(part, Number):
        yield part
    elif isinstance(part, Chosen):
        yield from numbers_in([part.selector, *part.laws])
    elif isinstance(part, Finite):
        yield from (part.masses if part.masses.has_free_variable else ())
    elif isinstance(part, Distribution):
        yield from numbers_in(list(part.parameters.values()))
    elif isinstance(part, list | tuple):
        for entry in part:
            yield from numbers_in(entry)


def unknowns_of(part: Any) -> frozenset[Any]:
    is_family = isinstance(part, Family)  # whose `parameters` are slow to spell
    numbers = map(vars(part).get, part.declared) if is_family else numbers_in(part)
    return frozenset().union(*map(unknowns_in, numbers))


def rebuilt(part: Any, change: Callable[[Number], Number]) -> Any:
    """A law, with a change made to each parameter that holds an unknown."""
    if isinstance(part, list | tuple):
        return [rebuilt(entry, change) for entry in part]
    if isinstance(part, dict):
        return {name: rebuilt(entry, change) for name, entry in part.items()}
    if isinstance(part, Chosen):
        if has_free_variable(selector := rebuilt(part.selector, change)):
            return Chosen(selector, part.keys, rebuilt(part.laws, change))
        place = pick(selector, part.keys, list(map(number, range(len(part.keys)))))
        return rebuilt(part.laws[int(place)], change)
    if isinstance(part, Distribution) and unknowns_of(part):
        return unchecked(type(part), **rebuilt(part.parameters, change))
    return change(part) if has_free_variable(part) else part


def unchecked(family: Callable[..., Any], *args: Any, **named: Any) -> Any:
    """A law whose open parameters the model answers for, even inside a function being traced."""
    return contextvars.Context().run(family, *args, **named)


def stated(law: Any, value: Any) -> tuple[Number, list[Condition]]:
    """The log density of a law at a value, and the conditions under which that formula holds."""
    term, conditions = _stated(law, value)
    if any(c.is_of_prior for c in conditions):  # its support must not be left to hide a fault
        return term, [c._replace(is_of_prior=True) for c in conditions]
    return term, conditions


def _stated(law: Any, value: Any) -> tuple[Number, list[Condition]]:
    if isinstance(law, Chosen):
        return _of_chosen(law, value)
    if isinstance(law, Finite):
        return _of_table(law, value)
    if type(law) is Bernoulli and has_choice(law.p):  # a table is the quickest to read
        term = log(pick(value, [ZERO, ONE], [1 - law.p, law.p, ZERO]))
        return _finite_term(term, validity(law), law)
    conditions = (
        validity(law, not unknowns_of(value)) + has_value(numbers_in(value)) + _support(law, value)
    )
    if not all(has_free_variable(c.margin) or c.holds(c.margin) for c in conditions):
        return _impossible(conditions)
    conditions = [condition for condition in conditions if has_free_variable(condition.margin)]
    if isinstance(law, Truncated):
        term, own = stated(law.dist, value)
        kept = log(law.kept_mass) if law.dist.is_proper else ZERO
        if law.dist.is_proper or not law.is_proper:
            return term - kept, conditions + own
    if isinstance(law, Relabelled):
        term, own = stated(law.dist, law.backward(value))
        return term, conditions + own
    if isinstance(law, Mixture):
        return _of_mixture(law, value), conditions
    return _finite_term(law.log_density(value), conditions, law)


def _finite_term(
    term: Number, conditions: list[Condition], law: Any
) -> tuple[Number, list[Condition]]:
    if is_infinite(term) and term > 0:
        raise InvalidInput(f"{brief(law)} has an infinite density at a value that was observed")
    return _impossible(conditions) if is_infinite(term) else (term, conditions)


def _impossible(conditions: list[Condition]) -> tuple[Number, list[Condition]]:
    return ZERO, [*(c for c in conditions if c.fault and c.is_of_prior), IMPOSSIBLE]


def _of_chosen(law: Chosen, value: Any) -> tuple[Number, list[Condition]]:
    if len({getattr(leaf, "has_atoms", False) for leaf in leaves(law)}) > 1:
        raise InvalidInput(
            "a choice between a mass and a density cannot be observed: give the chance of the "
            "interval that the value was rounded from"
        )
    terms, own = zip(*(stated(one, value) for one in law.laws), strict=True)
    return pick(law.selector, law.keys, terms), _in_branches(law, own)


def _in_branches(law: Chosen, own: Sequence[list[Condition]]) -> list[Condition]:
    """Each law's conditions, which are met wherever it is not the one chosen."""
    conditions = has_value([law.selector])
    for place, listed in enumerate(own):
        for condition in listed:
            met = ZERO if condition.relation == "==" else ONE
            margin = pick(law.selector, [law.keys[place]], [condition.margin, met])
            conditions.append(condition._replace(margin=margin))
    return conditions


def _of_table(law: Finite, value: Any) -> tuple[Number, list[Condition]]:
    keys = law.values
    if has_labels(law) and not has_free_variable(value):
        chance = dict(zip(keys, law.masses, strict=True)).get(value, ZERO)
    else:
        keys = [key_of(value, key) for key in keys] if has_labels(law) else keys
        chance = pick(value, keys, [*law.masses, ZERO])
    return _finite_term(log(chance) - log(law.total_mass), validity(law), law)


def _of_mixture(law: Mixture, value: Number) -> Number:
    if law.has_atoms and law.has_density:
        raise InvalidInput(f"{brief(law)} has both masses and a density: choose between its parts")
    chances = []
    for weight, part in law.leaves():
        term, conditions = stated(part, value)
        chance = weight * exp(term)
        for condition in reversed(conditions):  # a later margin has a value only within the earlier
            if condition.fault is not None:
                continue
            if condition.relation != "whole":
                chance = where(condition.margin, chance)
            elif condition.margin is not value or not is_count(law):
                chance = where(-(condition.margin % 1), chance)
        chances.append(chance)
    return log(total(chances))


def _support(law: Any, value: Any) -> list[Condition]:
    if isinstance(law, Counts | Dirichlet):
        conditions = [Condition(entry) for entry in value]
        if isinstance(law, Dirichlet):
            return [*conditions, Condition(total(value) - 1, "==")]
        wholes = [Condition(entry, "whole") for entry in value]
        return [*conditions, *wholes, Condition(total(value) - law.n, "==")]
    if isinstance(law, Joint):
        return []
    lower, upper = law.support()
    below, above = ">=", ">="
    if isinstance(law, Relabelled):  # the image of an infinite end is never reached
        ends = law.dist.support()[:: -1 if law.reverses else 1]
        below, above = (">" if is_infinite(end) else ">=" for end in ends)
    conditions = [] if is_infinite(lower) else [Condition(value - lower, below)]
    conditions += [] if is_infinite(upper) else [Condition(upper - value, above)]
    return [*conditions, Condition(value, "whole")] if is_count(law) else conditions


def is_count(law: Any) -> bool:
    """Whether it has masses, on whole numbers alone and in no table."""
    parts = [part for _, part in law.leaves()] if law.has_atoms else []
    return bool(parts) and all(part.is_whole and not isinstance(part, Finite) for part in parts)


def validity(law: Any, is_observed: bool = False) -> list[Condition]:
    """What the parameters that hold unknowns must satisfy. A datum puts the ends in order."""
    if isinstance(law, Chosen):
        return _in_branches(law, [validity(one) for one in law.laws])
    conditions = has_value(numbers_in(law))

    def add(margin: Number, relation: str, what: str) -> None:
        advice = "give its unknowns priors that keep it so, or `require` that it is"
        fault = InvalidInput(f"{what} of a {type(law).__name__} can be out of range: {advice}")
        # The support of a multiple is that for one sign of its scale.
        conditions.append(Condition(margin, relation, fault, isinstance(law, LocationScale)))

    if isinstance(law, Family):
        for name, value in law.parameters.items() if unknowns_of(law) else ():
            parameter = next(p for n, p in law.declared.items() if name in p.spellings(n))
            with gathered_checks() as checks:
                if has_free_variable(value) and parameter.kind in ("count", "whole"):
                    for relation in ("whole", ">=")[: 1 + (parameter.kind == "count")]:
                        add(value, relation, f"the {name}")
                elif has_free_variable(value):
                    parameter.check(value, name)
                for low, high in _ordered(law, parameter, value):
                    if not (is_observed and all(map(operator.is_, (low, high), law.support()))):
                        (positive if parameter.above else nonnegative)(high - low, name)
            for margin, check in checks:
                if not is_never_negative(margin):
                    add(margin, ">=", f"the {name}")
                for size in apart_from_zero(margin, check):
                    add(size, ">", f"the {name}")
    elif isinstance(law, Finite):
        for mass in (x for x in numbers_in(law) if unknowns_in(x) and not is_never_negative(x)):
            add(mass, ">=", "a weight")
    elif unknowns_of(law):
        for part in law.parameters.values():
            for inner in part if isinstance(part, list | tuple) else [part]:
                conditions += validity(inner) if isinstance(inner, Distribution) else []
        for bound in (law.lower, law.upper) if isinstance(law, Truncated) and law.has_atoms else ():
            if has_free_variable(bound):
                add(bound, "whole", "a bound")
        # A count that is free cannot be checked in this way, and needs no check.
        with gathered_checks() as checks, contextlib.suppress(InvalidInput):
            type(law)(**law.parameters)
        for margin, _ in checks:
            add(margin, ">=", "a parameter")
    return conditions


def _ordered(law: Family, parameter: Any, value: Number) -> list[tuple[Number, Number]]:
    """The pairs of a parameter and one that bounds it, with the smaller first."""
    below = [(getattr(law, name), value) for name in (parameter.above, parameter.at_least) if name]
    return below + ([(value, getattr(law, parameter.at_most))] if parameter.at_most else [])
