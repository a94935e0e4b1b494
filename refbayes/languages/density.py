"""A model as a program writes it: term by term, and sometimes only under a condition.

In both languages the density is zero wherever a distribution's parameters are invalid.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from refbayes.distributions import (
    BetaBinomial,
    DiscreteUniform,
    Flat,
    InverseGamma,
    Normal,
    Pareto,
    Truncated,
    Uniform,
    Weibull,
)
from refbayes.distributions.base import Joint
from refbayes.errors import InvalidInput, RefbayesError, TooLarge, Undefined
from refbayes.exact import extended, has_free_variable, is_infinite, log, maximum, minimum, number
from refbayes.exact.algebra.domains import apart_from_zero
from refbayes.exact.core.arithmetic import RING
from refbayes.exact.core.conditions import gathered
from refbayes.exact.core.partial import may_have_atoms
from refbayes.exact.core.powers import is_never_negative
from refbayes.languages import events
from refbayes.languages.arrays import Array, cells, elementwise, filled, names_of, shape_of
from refbayes.languages.equalities import laws_in
from refbayes.languages.events import Event, every, exceeds, select
from refbayes.languages.laws import Written
from refbayes.models import Model
from refbayes.models.engine.statements import Condition, Datum, is_proper, unchecked, unknowns_of

# Outside the support Stan gives these a log density of -inf. For the rest it rejects the point.
_ZERO_OUTSIDE = (BetaBinomial, DiscreteUniform, InverseGamma, Pareto, Uniform, Weibull)
_FLAT = Flat()


class Density:
    def __init__(self) -> None:
        self.model = Model()
        self.guard: Event = True  # the condition under which the present statement is run
        self.is_complete = False  # once it is, nothing may change the posterior
        self.may_cut = True  # whether an invalid law cuts the density, as a prediction must not
        self.unmet: list[Any] = []  # from then on, the margins that would have been required
        self._required: dict[int, Any] = {}
        self._draws = itertools.count(1)

    @contextmanager
    def given(self, event: Event) -> Iterator[None]:
        outer, self.guard = self.guard, every(self.guard, event)
        try:
            yield
        finally:
            self.guard = outer

    @contextmanager
    def whole_or_nothing(self) -> Iterator[None]:
        """Half of what was refused, such as a bound with no renormalising, would cut the rest."""
        stated = self.model.statements
        lists: list[Any] = [stated.priors, stated.observations, stated.terms, stated.requirements]
        lists.append(stated.checks)
        lengths = list(map(len, lists))
        try:
            yield
        except RefbayesError:
            for entries, length in zip(lists, lengths, strict=True):
                del entries[length:]
            self._required.clear()
            raise

    def require(self, event: Event) -> None:
        for sign in events.signs(event):
            if not sign.is_strict and id(sign.margin) in self._required:
                continue  # as of a scale that many rows share
            if self.is_complete:
                self.unmet.append(sign.margin)
                continue
            if self.guard is True:
                self._required[id(sign.margin)] = sign.margin
            for own in events.signs(events.some(events.opposite(self.guard), sign)):
                self.model.require(own.margin > 0 if own.is_strict else own.margin >= 0)

    def confine(self, names: Sequence[str], event: Event, rule: str) -> None:
        """A declared constraint. It cannot cut the posterior for a generated quantity's sake."""
        self.require(event)
        for name in names if self.is_complete else ():
            fault = Undefined(f"{name} can break {rule}, and Stan then gives it no value")
            self.model.statements.bounds.setdefault(name, []).extend(
                Condition(sign.margin, fault=fault) for sign in events.signs(event)
            )

    def add(self, term: Any) -> None:
        if is_infinite(term) and term < 0:
            self.require(False)
        else:
            self.require(events.is_number(term))
            self.model.add_log_density(select(self.guard, number(term, "the log density"), 0))

    def law(self, make: Callable[..., Any], values: Sequence[Any]) -> Any:
        parameters = list(map(_exact, values))
        # Only while checks are not gathered does a family take a count that is unknown.
        with suppress(InvalidInput), gathered() as conditions:
            law = make(*parameters)
            if self.may_cut or isinstance(law, Written):  # or else the model checks it on demand
                for margin, check in conditions:
                    self._need(margin)
                    for size in apart_from_zero(margin, check) if self.may_cut else ():
                        self.require(exceeds(size, 0, True))
            return law
        return make(*parameters)

    def _need(self, margin: Any) -> None:
        """A margin without which a law is invalid."""
        if not has_free_variable(margin) or self._is_met(margin):
            return
        if self.may_cut:
            self.require(exceeds(margin, 0, False))
        elif not all(map(is_proper, laws_in(margin).values())):
            raise TooLarge("this prediction needs proper priors of the usual families above it")
        else:
            fault = InvalidInput("a parameter or a bound of a prediction can be out of range")
            self.model.statements.checks.append(Condition(margin, ">=", fault))

    def checked(self, function: Callable[..., Any], *args: Any, gives_nan: bool = False) -> Any:
        """Its result. What it could not check of unknowns is required, or else makes it NaN."""
        with gathered(domains=gives_nan) as conditions:
            result = function(*args)
        for margin, check in conditions:
            if self._is_met(margin) or getattr(check, "is_of_divisor", False):
                continue
            exponents = list(filter(has_free_variable, cells(*args[1:]))) if gives_nan else []
            if gives_nan and not any(map(may_have_atoms, exponents)):
                events.RISKS.get()[id(margin)] = margin
            # A power that may be whole has no domain for its formula to show.
            elif not exponents:
                self.require(exceeds(margin, 0, False))
        return result

    def _is_met(self, margin: Any, depth: int = 3) -> bool:
        """Whether it is made, by sums and products, of what is known not to be negative."""
        if id(margin) in self._required or is_never_negative(margin):
            return True
        parts = margin.args if depth and getattr(margin, "op", None) in RING else ()
        return bool(parts) and all(self._is_met(part, depth - 1) for part in parts)

    def log_density(self, law: Any, x: Any) -> Any:
        x = _exact(x)
        if type(x) is Array:
            return law.log_density(list(x) if isinstance(law, Joint) else x)
        inside = events.within(x, *law.support())
        if isinstance(law, _ZERO_OUTSIDE):
            return select(inside, inside and law.log_density(x), -math.inf)
        self.require(inside)
        return law.log_density(x) if inside else -math.inf

    def observe(self, law: Any, x: Any, *limits: Any) -> None:
        before = self.place()
        if is_plain := self.guard is True and not isinstance(law, Written):
            is_open = type(law) is Normal and all(map(has_free_variable, (law.loc, law.variance)))
            is_open &= not any(map(has_free_variable, (x, *limits)))  # it knows its ceiling
            is_count = getattr(law, "has_atoms", False) and any(map(has_free_variable, limits))
            if limits and (is_open or is_count):
                law, limits = unchecked(Truncated, law, *limits), ()
            self.model.observe(law, _exact(x))
        elif type(x) is Array:
            self.add(self.log_density(law, x))
        else:
            self.require(inside := events.within(x, *law.support()))
            self.add(inside and law.log_density(_exact(x)))
        if limits:
            self._truncate(law, x, *limits)
        self.note_datum(x, before, self.model.statements.observations[-1] if is_plain else None)

    def place(self) -> tuple[int, ...]:
        stated = self.model.statements
        return len(stated.terms), len(stated.requirements), len(self._required)

    def note_datum(self, x: Any, since: tuple[int, ...], observation: Any = None) -> None:
        """If x is data, what was stated since then leaves with it, so no later row may share it."""
        if not any(map(has_free_variable, cells(x))):
            terms, requirements, shared = map(range, since, self.place())
            for _ in shared:
                self._required.popitem()
            datum = Datum(observation, terms, requirements)
            self.model.statements.data.append(datum if self.guard is True else None)

    def unknown(self, name: Any, law: Any = _FLAT, *limits: Any) -> Any:
        if isinstance(law, Written):
            if not self.may_cut and any(map(has_free_variable, limits)):
                raise TooLarge("this prediction cannot be truncated at an unknown")
            self.write_prior(law, x := self.model.unknown(name), *limits)
            return x
        if type(law) is Flat and limits:
            if not any(map(is_infinite, limits)):
                return self.unknown(name, self.law(Uniform, limits))
            self.require(events.within(x := self.model.unknown(name), *limits))
            return x
        is_count = getattr(law, "has_atoms", False) and any(map(has_free_variable, limits))
        is_open = unknowns_of([law, limits]) and not self.may_cut
        if limits and (is_count or is_open):
            (lower, upper), (start, stop) = limits, law.support()
            lower = maximum(lower, start) if has_free_variable(start) else lower
            upper = minimum(upper, stop) if has_free_variable(stop) else upper
            law, limits = unchecked(Truncated, law, lower, upper), ()
        x = self.model.unknown(name, law)
        if limits:
            self._truncate(law, x, *limits)
        return np.asarray(x) if isinstance(law, Joint) else x  # an Array, not a subclass

    def write_prior(self, law: Written, x: Any, *limits: Any) -> None:
        """Of flat unknowns, which then have no other."""
        self.observe(law, x, *limits)
        self.model.statements.written |= dict.fromkeys(unknowns_of(cells(x)), True)

    def triangle(self, names: Array, diagonal: int) -> Array:
        """A matrix of unknowns up to a diagonal, as NumPy counts them, and of zeros above."""
        values, below = (
            filled(0, *names.shape),
            np.tril_indices(len(names), diagonal, names.shape[1]),
        )
        values[below] = elementwise(self.unknown)(names[below])
        return values

    def draw(self, law: Any) -> Any:
        """A random number, which the posterior lists only if it is given a name."""
        if isinstance(law, Written):
            raise TooLarge("random numbers from this distribution are not supported")
        names = [f"draw {next(self._draws)}" for _ in (law if isinstance(law, Joint) else [law])]
        x = self.model.unknown(names, law)
        for name in names:
            del self.model.statements.quantities[name]
        return np.asarray(x) if isinstance(law, Joint) else x

    def publish(self, name: str, values: Any, with_constants: bool = True) -> None:
        """List a variable in the posterior, after those before it."""
        items = values.flat if type(values) is Array else [values]
        for own, x in zip(names_of(name, shape_of(values)), items, strict=True):
            if (quantities := self.model.statements.quantities).get(own) is x:
                quantities[own] = quantities.pop(own)
                continue
            quantities.pop(own, None)
            if events.is_missing(x) or is_infinite(x):
                x = Undefined(f"{own} is {x}") if with_constants else x
            if with_constants or has_free_variable(x) or isinstance(x, RefbayesError):
                self.model.define(own, x)

    def _truncate(self, law: Any, x: Any, lower: Any, upper: Any) -> None:
        """Confine x, which has the law already, and divide by the mass that is kept."""
        if type(x) is Array:
            raise TooLarge("only a distribution of one number can be truncated")
        self.require(inside := events.within(x, lower, upper))
        if inside is not False:
            self.add(-log(_kept(law, lower, upper)))


def _kept(law: Any, lower: Any, upper: Any) -> Any:
    if isinstance(law, Written):
        return law.cdf(upper) - law.cdf(lower - law.step)
    return law.chance_between(extended(lower), extended(upper))


_exact = elementwise(lambda x: number(x, "a distribution's argument"))
