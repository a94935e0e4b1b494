"""Which of a Stan program's statements are its priors.

Stan makes no such distinction, and the posterior needs none. The evidence and `loo` do.
"""

from __future__ import annotations

import graphlib
import math
from typing import Any

from refbayes.distributions import Dirichlet, Uniform
from refbayes.exact import ZERO, has_free_variable, is_infinite, log, maximum, minimum
from refbayes.exact.algebra import unknown_of
from refbayes.languages.arrays import cells
from refbayes.languages.events import every, exceeds
from refbayes.languages.laws import Written
from refbayes.languages.stan.written_priors import WrittenPriors
from refbayes.models.engine.statements import Observation, Prior, Statements, unknowns_of


class Priors:
    def __init__(self, statements: Statements) -> None:
        self._statements = statements
        self._bounds: dict[Any, tuple[Any, Any]] = {}
        self._found: dict[tuple[Any, ...], tuple[Observation, Any]] = {}
        self._spoken: set[Any] = set()  # the unknowns in `_found`, and those with written priors
        self.written = WrittenPriors(statements, self._bounds)

    def declare(self, x: Any, lower: Any, upper: Any) -> None:
        """A parameter that has no constraint but these bounds, or is in a simplex."""
        if unknown := unknown_of(x):
            self._bounds[unknown] = lower, upper

    def consider(self, law: Any, x: Any, is_normalised: bool, limits: list[Any]) -> None:
        """The latest statement, if it is the first to be of a parameter itself."""
        if not (own := unknowns_of(entries := cells(x))) or not own.isdisjoint(self._spoken):
            return
        unknowns = tuple(map(unknown_of, entries))
        if isinstance(law, Written) or not own <= self._bounds.keys():
            self.written.consider(law, x, is_normalised, limits)
            self._spoken |= own & self.written.found.keys()
        elif None not in unknowns and len(own) == len(unknowns):
            self._take(unknowns, is_normalised, limits)

    def _take(self, unknowns: tuple[Any, ...], is_normalised: bool, limits: list[Any]) -> None:
        """`~` fixes no constant, so a fixed prior that fixed bounds cut is scaled to mass 1."""
        observation, scale = self._statements.observations[-1], ZERO
        law, (lower, upper) = observation.law, self._bounds[unknowns[0]]
        if isinstance(observation.value, tuple):
            if not all(is_infinite(end) for own in unknowns for end in self._bounds[own]):
                return
        elif not is_normalised:
            first, last = limits or (-math.inf, math.inf)
            first, last = maximum(first, law.support()[0]), minimum(last, law.support()[1])
            if every(exceeds(first, lower, False), exceeds(upper, last, False)) is not True:
                kept = law.chance_between(maximum(first, lower), minimum(last, upper))
                if not (
                    has_free_variable(kept)
                    or has_free_variable(whole := law.chance_between(first, last))
                ):
                    scale = log(whole) - log(kept) if kept else ZERO
        self._found[unknowns] = observation, scale
        self._spoken.update(unknowns)

    def settle(self) -> None:
        """A bounded parameter of which nothing is said has a uniform prior."""
        statements = self._statements
        priors = {prior.unknowns: prior for prior in statements.priors}
        for unknowns, ((law, _), _) in list(self._found.items()):
            if isinstance(law, Dirichlet) != (len(unknowns) > 1 and unknowns in priors):
                del self._found[unknowns]
            elif unknowns not in priors and all((one,) in priors for one in unknowns):
                for one in unknowns:
                    del priors[one,]
                priors[unknowns] = Prior(None, unknowns)
        found = {own: pair for own, pair in self._found.items() if own in priors}
        of_data = {k for datum in statements.data if datum for k in datum.terms}
        bare = [term for k, term in enumerate(statements.terms) if k not in of_data]
        spoken_of = unknowns_of([*bare, *(x for _, x in statements.observations)])
        for own in priors:
            lower, upper = self._bounds.get(own[0], (-math.inf, math.inf))
            is_corr = "corr" in self.written.structures.get(own[0], [""])[0]
            if is_corr or own[0] in spoken_of or not any(map(is_infinite, (lower, upper))):
                statements.written |= dict.fromkeys(own, False)
            if own in found:
                priors[own] = Prior(found[own][0].law, own)
            elif any(has_free_variable(end) or is_infinite(end) for end in (lower, upper)):
                continue
            elif upper - lower == 1 or (own[0] not in spoken_of and lower < upper):
                priors[own] = Prior(Uniform(lower, upper), own)
        owners = {unknown: own for own in priors for unknown in own}
        parents = {own: [owners[x] for x in unknowns_of(priors[own].law)] for own in priors}
        place = {own: i for i, own in enumerate(priors)}  # a set's order differs from run to run
        parents = {own: sorted(parents[own], key=place.__getitem__) for own in priors}
        try:
            order = list(graphlib.TopologicalSorter(parents).static_order())
        except graphlib.CycleError:
            return
        self.written.settle({x: unknowns_of(priors[own].law) for x, own in owners.items()})
        taken = {id(observation) for observation, _ in found.values()}
        statements.priors[:] = [priors[own] for own in order]
        statements.observations = [x for x in statements.observations if id(x) not in taken]
        statements.terms += [scale for _, scale in found.values() if scale is not ZERO]
