"""Follow a user's step down every random path, for its exact transition matrix."""

from __future__ import annotations

import heapq
import random
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from refbayes.errors import TooLarge
from refbayes.exact import Number, brief, invalid, nonnegative, number, total
from refbayes.markov import MarkovChain
from refbayes.markov.states import finite, hashable, listed, plain, possible, shown
from refbayes.testing.stand_in import Abandoned, StandIn, cannot_follow
from refbayes.testing.verdict import Status, Verdict

MAX_PATHS, MAX_PATHS_FROM_ONE_STATE = 500_000, 40_000

# A path this long and this unlikely is taken to be in a rejection loop, and is left.
_MANY_CHOICES, _NEGLIGIBLE = 30, Fraction(1, 2**80)

Step = Callable[[Any, Any], Any]


@dataclass(frozen=True, repr=False)
class KernelProof(Verdict):
    """`distance` is in total variation, between the target and the law one step after it."""

    chain: MarkovChain | None = None
    distance: Number | None = None


def _global_randomness() -> Any:
    legacy: Any = np.random.get_state()
    return random.getstate(), legacy[1].tobytes(), legacy[2:]


class _Explorer:
    def __init__(self, step: Step) -> None:
        self.step, self.paths = step, 0
        self.holder: Callable[[Any], Any] = lambda state: state

    def run(self, state: Any, script: tuple[int, ...]) -> tuple[Any, StandIn]:
        rng = StandIn(script, _MANY_CHOICES, _NEGLIGIBLE)
        try:
            return hashable(self.step(self.holder(state), rng), "the step's result"), rng
        except Abandoned:
            return Abandoned, rng

    def learn_holder(self, state: Any) -> None:
        """Pass a tuple as an array if the step cannot take a tuple, or gives an array back."""
        if isinstance(state, tuple):
            try:
                result = self.step(state, np.random.default_rng(0))
            except (TypeError, AttributeError):
                result = np.array(state)
            if isinstance(result, np.ndarray | list):
                self.holder = np.array if isinstance(result, np.ndarray) else list

    def row(self, state: Any) -> dict[Any, Fraction]:
        chances: dict[Any, Fraction] = {}
        waiting: list[tuple[Fraction, tuple[int, ...]]] = [(Fraction(0), ())]
        most = min(MAX_PATHS, self.paths + MAX_PATHS_FROM_ONE_STATE)
        while waiting:
            script = heapq.heappop(waiting)[1]
            (end, rng), (again, replay) = self.run(state, script), self.run(state, script)
            if (end, rng._others, rng._chance) != (again, replay._others, replay._chance):
                raise cannot_follow("a step with hidden state or other randomness")
            chances[end] = chances.get(end, 0) + rng._chance
            for chance, other in rng._others:
                heapq.heappush(waiting, (-chance, other))
            self.paths += 1 + len(rng._taken) // 4
            if self.paths + len(waiting) > most:
                raise TooLarge(
                    f"the step's paths are past the limit of {MAX_PATHS:,}, or "
                    f"{MAX_PATHS_FROM_ONE_STATE:,} from one state, as they are in a loop that can "
                    "reject in several ways: use check_kernel"
                )
        if sum(chances.values()) != 1:
            raise cannot_follow("a step with hidden state or other randomness")
        return chances


def prove_kernel(step: Step, target: Any, *, tolerance: Any = "1e-12") -> KernelProof:
    """Prove that `step(state, rng)` keeps a finite target and is irreducible, or show why not.

    Rounding in the step's floats may change each state's chance by `tolerance` of itself.

    >>> prove_kernel(lambda x, rng: rng.integers(3), Finite(range(3))).status
    'pass'
    """
    if not callable(step):
        raise invalid("step", step, "a function of a state and a generator")
    allowed, weights = nonnegative(tolerance, "tolerance"), possible(target, "target")
    states, law = [plain(x) for x in weights], finite(list(weights), list(weights.values()))
    mass = {x: law._chance(value) for x, value in zip(states, weights, strict=True)}
    explorer, before = _Explorer(step), _global_randomness()
    explorer.learn_holder(states[0])
    rows = {x: explorer.row(x) for x in states}
    if _global_randomness() != before:
        raise cannot_follow("a step that draws from np.random or random, and not from rng")
    lost = total(mass[x] * row.get(Abandoned, 0) for x, row in rows.items())
    inflows: dict[Any, list[Number]] = {x: [] for x in states}
    for x, row in rows.items():
        row[x] = row.get(x, Fraction(0)) + row.pop(Abandoned, Fraction(0))
        for y, chance in row.items():
            if y not in mass:
                return KernelProof(
                    "fail",
                    f"from {shown(x)} the step reaches {shown(y)}, outside the target's support, "
                    f"with chance {float(chance):.3g}",
                )
            inflows[y].append(mass[x] * chance)
    chain, after = MarkovChain(rows), {x: total(flows) for x, flows in inflows.items()}
    errors = {x: abs(after[x] - mass[x]) for x in states}
    distance = total(errors.values()) / 2

    def verdict(status: Status, summary: str) -> KernelProof:
        details = [f"one step moves the target by {brief(distance)} in total variation"]
        if lost:
            details.append(f"paths of chance {float(lost):.3g} in all were not followed")
        return KernelProof(status, summary, tuple(details), chain, distance)

    # A float cannot tell a chance from 0 or 1 more finely than this, however small the chance.
    floor = allowed * number("1e-3")
    for x in states:
        if errors[x] > allowed * mass[x] + floor + lost:
            return verdict(
                "fail",
                f"the target is not stationary: {shown(x)} has chance {float(mass[x]):.15g}, but "
                f"{float(after[x]):.15g} after one step",
            )
    if lost > floor:
        return verdict("inconclusive", "too many paths of a loop were not followed")
    if not chain.is_irreducible():
        closed = listed(chain.closed_classes()[0])
        return verdict("fail", f"the chain is not irreducible: it never leaves {closed}")
    cycle = f", but with period {chain.period()}" * (chain.period() > 1)
    return verdict("pass", f"the target is stationary, and the chain is irreducible{cycle}")
