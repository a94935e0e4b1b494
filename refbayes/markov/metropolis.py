"""Metropolis–Hastings: propose a move, and accept it with the chance that keeps the target."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import Any

from refbayes.distributions.base import Distribution
from refbayes.exact import ONE, Number, invalid, total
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
    for x in weights:
        offers[x] = _proposed(proposal, x)
        check_size(0, moves := moves + len(offers[x]))
    rows: list[Weights] = []
    for x in weights:
        row, stays = {}, []
        for y, forth in offers[x].items():
            if y == x or x not in offers.get(y, ()):
                stays.append(forth)
                continue
            ratio = weights[y] / weights[x] * (offers[y][x] / forth)
            if ratio < ONE:
                row[places[y]] = forth * ratio
                stays.append(forth * (1 - ratio))
            else:
                row[places[y]] = forth
        rows.append(row | {places[x]: total(stays)} if stays else row)
    return MarkovChain._of(list(weights), Kernel([Stage(rows, len(rows))], reversible=True))
