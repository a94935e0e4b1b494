"""Priors that stay among the terms: laws that are not our families, and those of ordered vectors.

The model sees such a parameter as flat, so it is told that the evidence exists, and what mass the
constraints leave to a `~`.
"""

from __future__ import annotations

import graphlib
import itertools
import operator
from typing import Any, NamedTuple

from refbayes.distributions import Flat
from refbayes.exact import is_infinite, log, log_gamma
from refbayes.exact.algebra import unknown_of
from refbayes.languages.arrays import Array, cells
from refbayes.languages.density import Density
from refbayes.languages.events import every, exceeds
from refbayes.languages.laws import Written
from refbayes.models.engine.statements import Prior, Statements, unknowns_of


class _Stated(NamedTuple):
    law: Any
    x: Any
    is_normalised: bool
    limits: list[Any]
    parents: frozenset[Any]


class WrittenPriors:
    def __init__(self, statements: Statements, bounds: dict[Any, tuple[Any, Any]]) -> None:
        self._statements, self._bounds = statements, bounds
        self.structures: dict[Any, tuple[str, list[Any]]] = {}  # each unknown's type and fellows
        self.found: dict[Any, _Stated] = {}

    def declare(self, kind: str, values: Array) -> None:
        """An ordered vector, a covariance matrix or the like."""
        entries = cells(values)
        self.structures |= dict.fromkeys(unknowns_of(entries), (kind, entries))

    def consider(self, law: Any, x: Any, is_normalised: bool, limits: list[Any]) -> None:
        """The first statement about these parameters, if it is of just them."""
        own = unknowns_of(entries := cells(x))
        kind, fellows = self.structures.get(next(iter(own)), ("", []))
        is_written = isinstance(law, Written)
        if is_written and law.matrix:
            fits = kind == law.matrix and all(map(operator.is_, fellows, entries))
        elif not all(map(unknown_of, entries)) or len(own) < len(entries):
            fits = False
        elif kind:
            fits = kind.endswith("ordered") and len(own) == 1
        else:
            fits = is_written and own <= self._bounds.keys()
        if fits:
            parents = unknowns_of([law.log_density(x) if is_written else law, limits]) - own
            self.found |= dict.fromkeys(own, _Stated(law, x, is_normalised, limits, parents))

    def settle(self, parents: dict[Any, frozenset[Any]]) -> None:
        """Given the parents in the other priors. In a circle, none is known to be proper."""
        try:
            own = {x: stated.parents for x, stated in self.found.items()}
            graphlib.TopologicalSorter(parents | own).prepare()
        except graphlib.CycleError:
            return
        for x, stated in self.found.items():
            kind, entries = self.structures.get(x, ("", cells(stated.x)))
            group = [stated]
            if kind.endswith("ordered"):
                if not unknowns_of(entries) <= self.found.keys():
                    continue
                group = [self.found[unknown_of(entry)] for entry in entries]
            margins = self._margins(kind, entries)
            if all(one.law.is_proper for one in group) or (not kind and len(margins) == 2):
                self._statements.written[x] = True
                is_first = x is unknown_of(entries[0])
                if margins and is_first and not any(one.is_normalised for one in group):
                    self._scale(group, margins, kind)

    def _margins(self, kind: str, entries: list[Any]) -> list[Any]:
        """Those of the declared bounds and order."""
        if kind.endswith("ordered"):
            chain = [0, *entries] if kind == "positive_ordered" else entries
            return [high - low for low, high in itertools.pairwise(chain)]
        bounds = [] if kind else [(x, *self._bounds[unknown_of(x)]) for x in entries]
        return [y for x, low, high in bounds for y in (x - low, high - x) if not is_infinite(y)]

    def _scale(self, group: list[_Stated], margins: list[Any], kind: str) -> None:
        """Note the mass that is kept, unless it depends on other parameters."""
        own, first = unknowns_of([cells(one.x) for one in group]), group[0]
        is_alike = all(one.law == first.law and not one.limits for one in group)
        is_plain = not (first.parents or isinstance(first.law, Written))
        if is_alike and (kind == "ordered" or (kind and is_plain)):  # every order is as likely
            kept = 1 if kind == "ordered" else first.law.sf(0) ** len(group)
            self._statements.cuts.append(Statements(terms=[log(kept) - log_gamma(len(group) + 1)]))
        elif unknowns_of(margins) <= own and not any(one.parents for one in group):
            part, names = Density(), operator.attrgetter("name")
            part.model.statements.priors += [Prior(Flat(), (x,)) for x in sorted(own, key=names)]
            for one in group:
                part.observe(one.law, one.x, *one.limits)
            part.require(every(*(exceeds(margin, 0, False) for margin in margins)))
            self._statements.cuts.append(part.model.statements)
