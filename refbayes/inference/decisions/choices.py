"""Choosing among listed actions, and what information would be worth before choosing."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from refbayes.distributions import Gamma, Normal
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, TooLarge
from refbayes.exact import (
    ZERO,
    Column,
    Number,
    brief,
    invalid,
    is_collection,
    maximum,
    not_proved_smaller,
    number,
    total,
)
from refbayes.inference import NormalMean, PoissonCounts, posterior, predictive
from refbayes.inference.decisions.arms import ask, atoms, is_countable, parts, proper
from refbayes.inference.decisions.losses import Loss, SquaredLoss, estimation_loss

MAX_ACTIONS = 10_000


@dataclass(frozen=True)
class Decision:
    """Each action's expected loss, and every action that no other is proved to beat."""

    best: list[Any]
    expected_losses: dict[Any, Number]

    @property
    def action(self) -> Any:
        """The first of the best actions."""
        return self.best[0]

    @property
    def loss(self) -> Number:
        """The least expected loss."""
        return self.expected_losses[self.action]


class _Problem:
    """The actions, each with its loss as a function of θ."""

    def __init__(self, loss: Any, actions: Any) -> None:
        if isinstance(loss, Mapping) and actions is None:
            actions = loss.keys()
        elif not (isinstance(loss, Mapping) or callable(loss)):
            raise invalid("loss", loss, "a table {action: {θ: loss}}, or a function of (θ, action)")
        if not is_collection(actions):
            raise invalid("actions", actions, "a list of the actions to choose among")
        self.loss = loss
        self.costs: dict[Any, Callable[[Any], Any]] = {}
        for action in actions:
            if not isinstance(action, Hashable) or (
                isinstance(loss, Mapping) and action not in loss
            ):
                raise invalid("an action", action, "a number or a label that the loss knows")
            self.costs[action] = self._cost(action)
            if len(self.costs) > MAX_ACTIONS:
                raise TooLarge(f"the actions are past the limit of {MAX_ACTIONS:,}")
        if not self.costs:
            raise InvalidInput("there must be at least one action")

    def _cost(self, action: Any) -> Callable[[Any], Any]:
        if not isinstance(self.loss, Mapping):
            # A float among the actions must not turn the user's arithmetic into floats.
            exact = number(action) if isinstance(action, float) else action
            return lambda theta: ask(self.loss, "loss", "(θ, action)", theta, exact)
        entry = self.loss[action]
        if isinstance(entry, Mapping):
            return partial(_looked_up, action, {_state(key): entry[key] for key in entry})
        if callable(entry):
            return partial(ask, entry, f"the loss of {brief(action)}", "θ")
        if is_collection(entry):
            raise invalid(f"the loss of {brief(action)}", entry, "given by state, as {θ: loss}")
        return lambda _: entry

    def expected(self, dist: Univariate, action: Any) -> Number:
        if isinstance(self.loss, Loss):
            return self.loss._expected(dist, action)
        return _mean(dist, self.costs[action])

    def decide(self, dist: Univariate) -> Decision:
        losses = {action: self.expected(dist, action) for action in self.costs}
        return Decision(not_proved_smaller({a: -loss for a, loss in losses.items()}), losses)

    def regret(self, action: Any, cost: Callable[[Any], Any]) -> Number:
        """How far an action's cost is above the least. It is built as zero where it is best."""
        own = number(cost(action), "a loss")
        return maximum(
            ZERO, *(own - number(cost(other), "a loss") for other in self.costs if other != action)
        )


def _state(key: Any) -> Any:
    """A table's key as a number if it is one, so that "1/2" and 0.5 name the same state."""
    try:
        return number(key)
    except InvalidInput:
        return key


def _looked_up(action: Any, losses: Mapping[Any, Any], theta: Any) -> Any:
    state = _state(theta)
    if getattr(state, "free", False):
        raise InvalidInput("a table of losses needs finitely many states: give a function of θ")
    if state not in losses:
        raise InvalidInput(f"the table has no loss for {brief(action)} when θ is {brief(theta)}")
    return losses[state]


def _mean(dist: Univariate, cost: Callable[[Any], Any]) -> Number:
    """Finitely many states are visited one by one, so there a loss may use `if`."""

    def over(part: Univariate) -> Number:
        if not is_countable(part):
            return part.expect(lambda theta: number(cost(theta), "a loss"))
        states, chances = zip(*atoms(part), strict=True)
        return (Column.of(map(cost, states), "a loss") * Column.of(chances)).sum()

    return total(weight * over(part) for weight, part in parts(dist))


def decide(dist: Any, loss: Any, actions: Any = None) -> Decision:
    """The action with the least expected loss, when θ has the distribution `dist`.

    `loss` is a table, {action: {θ: loss}}, in which a row may also be a number or a function of θ.
    Or it is a function `loss(θ, action)`, such as `SquaredLoss()`, and `actions` lists the choices.

    >>> belief = Finite({"ill": 99, "well": 49})
    >>> choice = decide(belief, {"treat": {"ill": 0, "well": 3}, "wait": {"ill": 10, "well": 0}})
    >>> choice.action, choice.expected_losses
    ('treat', {'treat': Fraction(147, 148), 'wait': Fraction(495, 74)})
    >>> decide(Beta(2, 2), lambda theta, bet: abs(theta - bet), actions=[0, 1]).best
    [0, 1]
    """
    return _Problem(loss, actions).decide(proper(dist, "dist"))


def _is_estimation(loss: Any, actions: Any) -> bool:
    return actions is None and not isinstance(loss, Mapping)


def _possible_results(prior: Univariate, experiment: Any) -> list[tuple[Any, Number, Univariate]]:
    """Each outcome, with its chance and the posterior that it would lead to."""
    future = predictive(prior, experiment)
    if not (isinstance(future, Univariate) and all(is_countable(p) for _, p in parts(future))):
        raise invalid("experiment", experiment, "one with finitely many outcomes, for this loss")
    seen = [int(x) if isinstance(x, Number) else x for _, p in parts(future) for x, _ in atoms(p)]
    return [(x, future.pmf(x), posterior(prior, experiment, x)) for x in dict.fromkeys(seen)]


def bayes_risk(
    prior: Any, experiment: Any, loss: Any, actions: Any = None, *, rule: Any = None
) -> Number:
    """The expected loss, before the experiment, of acting best on its outcome.

    `loss` and `actions` are as in `decide`; one of the named losses needs no actions. Given `rule`,
    a function from the outcome to an action, it is the risk of following that rule instead.

    >>> bayes_risk(Beta(1, 1), FixedTrials(10), SquaredLoss())
    Fraction(1, 72)
    >>> bayes_risk(Beta(1, 1), FixedTrials(10), SquaredLoss(), rule=lambda k: Fraction(k, 10))
    Fraction(1, 60)
    """
    prior = proper(prior, "prior")
    if rule is not None and not callable(rule):
        raise invalid("rule", rule, "a function from the outcome to an action")
    if rule is None and _is_estimation(loss, actions):
        named = estimation_loss(loss)
        if isinstance(prior, Normal) and isinstance(experiment, NormalMean):
            # The outcome only shifts the posterior, and these losses depend on the error alone.
            return named._least(posterior(prior, experiment, 0))
        if (
            isinstance(prior, Gamma)
            and isinstance(experiment, PoissonCounts)
            and named == SquaredLoss()
        ):
            return prior.mean() / (prior.rate + _whole_exposure(experiment))

    def incurred(outcome: Any, belief: Univariate) -> Number:
        if rule is not None:
            counts = outcome if isinstance(outcome, tuple) else (outcome,)
            return decide(belief, loss, [ask(rule, "rule", "the outcome", *counts)]).loss
        return _least(belief, loss, actions)

    actions = (
        list(actions) if is_collection(actions) and not isinstance(actions, range) else actions
    )
    results = _possible_results(prior, experiment)
    return total(chance * incurred(outcome, belief) for outcome, chance, belief in results)


def _whole_exposure(experiment: PoissonCounts) -> Number:
    exposure = experiment.exposure
    return total(exposure) if isinstance(exposure, tuple) else exposure


def _least(dist: Univariate, loss: Any, actions: Any) -> Number:
    if _is_estimation(loss, actions):
        return estimation_loss(loss)._least(dist)
    problem = _Problem(loss, actions)
    return -maximum(-problem.expected(dist, action) for action in problem.costs)


def value_of_perfect_information(prior: Any, loss: Any, actions: Any = None) -> Number:
    """How much less the expected loss would be if θ were known before acting.

    >>> value_of_perfect_information(Beta(2, 2), {"launch": lambda t: 1 - 2 * t, "shelve": 0})
    Fraction(3, 16)
    """
    prior = proper(prior, "prior")
    if _is_estimation(loss, actions):
        return _least(prior, loss, actions)
    problem = _Problem(loss, actions)
    blind = problem.decide(prior).action
    return _mean(prior, lambda theta: problem.regret(blind, lambda a: problem.costs[a](theta)))


def value_of_sample_information(
    prior: Any, experiment: Any, loss: Any, actions: Any = None
) -> Number:
    """How much less the expected loss would be if the experiment were run before acting.

    >>> launch = {"launch": lambda t: 1 - 2 * t, "shelve": 0}
    >>> value_of_sample_information(Beta(2, 2), FixedTrials(1), launch)
    Fraction(1, 10)
    """
    prior = proper(prior, "prior")
    if _is_estimation(loss, actions):
        return _least(prior, loss, actions) - bayes_risk(prior, experiment, loss)
    problem = _Problem(loss, actions)
    blind = problem.decide(prior).action
    return total(
        chance * problem.regret(blind, partial(problem.expected, belief))
        for _, chance, belief in _possible_results(prior, experiment)
    )
