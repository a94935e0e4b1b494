"""Metropolis–Hastings: propose a move, and accept it with the chance that keeps the target."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from refbayes.distributions.base import Distribution
from refbayes.exact import ZERO, Number, Rational, invalid, total
from refbayes.markov.chain import MarkovChain
from refbayes.markov.kernel import Kernel, Stage, Weights, check_size
from refbayes.markov.states import possible, shown


def _proposed(proposal: Any, state: Hashable) -> dict[Hashable, Number]:
    if isinstance(proposal, MarkovChain):
        law: Any = proposal.law(1, state)
    elif isinstance(proposal, Distribution):
        law = proposal
    elif isinstance(proposal, Mapping):
        law = proposal.get(state)
    elif callable(proposal):
        law = proposal(state)
    else:
        raise invalid("proposal", proposal, "a function from a state to a law, or one law")
    weights = possible(law, f"the proposal from {shown(state)}")
    whole = total(weights.values())
    return {value: weight / whole for value, weight in weights.items()}


def metropolis_hastings(target: Any, proposal: Any) -> MarkovChain:
    """The Metropolis–Hastings chain of a finite target, on its values of positive weight.

    `proposal` takes a state to a law: a Finite, weights by value, or values of equal weight. It
    may also be a mapping of states to laws, a chain, or one law for every state. A proposal
    outside the target's support is rejected.

    >>> chain = metropolis_hastings(Binomial(3, "1/3"), lambda x: [x - 1, x + 1])
    >>> chain.law(1, start=1).pmf(2), chain.stationary().pmf(3)
    (Fraction(1, 4), Fraction(1, 27))
    """
    weights = possible(target, "target")
    places = {state: place for place, state in enumerate(weights)}
    offers, moves = {}, 0
    shared = (
        _proposed(proposal, next(iter(weights))) if isinstance(proposal, Distribution) else None
    )
    for x in weights:
        offers[x] = shared or _proposed(proposal, x)
        check_size(0, moves := moves + len(offers[x]))
    rows: list[Weights] = []
    for x, weight in weights.items():
        row, cut = {}, []
        for y, forth in offers[x].items():
            if y == x or x not in offers.get(y, ()):
                cut.append((forth, ZERO))
            elif (back := weights[y] * offers[y][x] / weight) < forth:
                row[places[y]] = back
                cut.append((forth, back))
            else:
                row[places[y]] = forth
        if cut:
            moving = total(row.values())
            # One minus a Real would lose the digits of a tiny chance.
            is_rational = isinstance(moving, Rational)
            row[places[x]] = 1 - moving if is_rational else total(a - b for a, b in cut)
        rows.append(row)
    return MarkovChain._of(list(weights), Kernel([Stage(rows, len(rows))], reversible=True))
