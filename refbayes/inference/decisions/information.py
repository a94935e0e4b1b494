"""Looking ahead: the risk of acting on an experiment, and what its information is worth."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from refbayes.distributions import Beta, Gamma, Normal
from refbayes.distributions.derived.atom_sums import over_atoms
from refbayes.distributions.derived.atoms import atoms, in_plain_form, is_countable
from refbayes.distributions.generic.mass_regions import first_whole
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, TooLarge, Undecided, Undefined
from refbayes.exact import (
    ONE,
    ZERO,
    Number,
    brief,
    invalid,
    is_collection,
    is_evidently_positive,
    number,
    polynomial,
    polynomial_coefficients,
    sign,
    sign_intervals,
    total,
)
from refbayes.inference import (
    ExponentialTimes,
    FixedTrials,
    NormalMean,
    PoissonCounts,
    UntilFailures,
    UntilSuccesses,
    evidence,
    posterior,
    predictive,
)
from refbayes.inference.callbacks import ask, at_counts
from refbayes.inference.decisions.arms import proper
from refbayes.inference.decisions.choices import Problem, decide, mean_cost
from refbayes.inference.decisions.losses import (
    LinexLoss,
    Loss,
    SquaredLoss,
    ZeroOneLoss,
    estimation_loss,
)
from refbayes.inference.experiments.custom import parameter_count

MAX_OUTCOMES = 65_535

_ORDERS = number(2), number("5/4"), number("17/16")

# Experiments whose outcome is a count with no largest value, and a monotone likelihood ratio.
_Endless = PoissonCounts | UntilFailures | UntilSuccesses
_Result = tuple[Any, Number, Univariate]


def bayes_risk(
    prior: Any, experiment: Any, loss: Any, actions: Any = None, *, rule: Any = None
) -> Number:
    """The expected loss, before the experiment, of acting best on its outcome.

    `loss` and `actions` are as in `decide`; one of the named losses needs no actions. Given `rule`,
    a function from the outcome to an action, it is the risk of following that rule instead.

    >>> bayes_risk(Beta(1, 1), FixedTrials(10), SquaredLoss())
    Fraction(1, 72)
    >>> bayes_risk(Beta(1, 1), FixedTrials(10), SquaredLoss(), rule=lambda k: k / 10)
    Fraction(1, 60)
    """
    prior = in_plain_form(proper(prior, "prior"))
    if rule is not None:
        return _risk_of_rule(prior, experiment, loss, rule)
    if _is_estimation(loss, actions):
        return _risk_of_estimate(prior, _pooled(experiment), estimation_loss(loss))
    problem, experiment = Problem(loss, actions), _pooled(experiment)
    if isinstance(experiment, _Endless | NormalMean):
        usual, saving = _saving(problem, prior, experiment)
        return problem.expected(prior, usual) - saving
    return total(chance * problem.least(belief) for _, chance, belief in _all(prior, experiment))


def value_of_perfect_information(prior: Any, loss: Any, actions: Any = None) -> Number:
    """How much less the expected loss would be if θ were known before acting.

    >>> value_of_perfect_information(Beta(2, 2), {"launch": lambda t: 1 - 2 * t, "shelve": 0})
    Fraction(3, 16)
    """
    prior = proper(prior, "prior")
    if _is_estimation(loss, actions):
        return estimation_loss(loss).least(prior)
    problem = Problem(loss, actions)
    return _mean_regret(problem, problem.decide(prior).action, prior)


def value_of_sample_information(
    prior: Any, experiment: Any, loss: Any, actions: Any = None
) -> Number:
    """How much less the expected loss would be if the experiment were run before acting.

    >>> launch = {"launch": lambda t: 1 - 2 * t, "shelve": 0}
    >>> value_of_sample_information(Beta(2, 2), FixedTrials(1), launch)
    Fraction(1, 10)
    >>> value_of_sample_information(Beta(1, 1), UntilFailures(1), launch)
    Fraction(1, 6)
    """
    prior = in_plain_form(proper(prior, "prior"))
    if _is_estimation(loss, actions):
        return estimation_loss(loss).least(prior) - bayes_risk(prior, experiment, loss)
    problem, experiment = Problem(loss, actions), _pooled(experiment)
    blind = problem.decide(prior)
    if not isinstance(experiment, _Endless | NormalMean):
        return _regret_over(problem, blind.action, _all(prior, experiment))
    usual, saving = _saving(problem, prior, experiment)
    return saving if usual == blind.action else saving + blind.loss - blind.expected_losses[usual]


def _is_estimation(loss: Any, actions: Any) -> bool:
    return actions is None and not isinstance(loss, Mapping)


def _pooled(experiment: Any) -> Any:
    """Several Poisson counts tell no more than their sum."""
    if isinstance(experiment, PoissonCounts):
        return PoissonCounts(experiment.exposures.sum())
    return experiment


def _results(prior: Univariate, experiment: Any, outcomes: Iterable[Any]) -> list[_Result]:
    """Each possible outcome, with its chance and the posterior that it would lead to."""
    chances = ((x, evidence(prior, experiment, x)) for x in outcomes)
    return [(x, chance, posterior(prior, experiment, x)) for x, chance in chances if chance]


def _all(prior: Univariate, experiment: Any) -> list[_Result]:
    future = predictive(prior, experiment)
    if not (isinstance(future, Univariate) and all(is_countable(p) for _, p in future.pieces())):
        raise invalid("experiment", experiment, "one with finitely many outcomes, for this loss")
    seen = (_plain(x) for _, part in future.pieces() for x, _ in atoms(part))
    return _results(prior, experiment, dict.fromkeys(seen))


def _plain(outcome: Any) -> Any:
    return int(outcome) if isinstance(outcome, Number) and outcome == int(outcome) else outcome


def _risk_of_rule(prior: Univariate, experiment: Any, loss: Any, rule: Any) -> Number:
    if not callable(rule):
        raise invalid("rule", rule, "a function from the outcome to an action")

    def action(outcome: Any) -> Any:
        if isinstance(outcome, Number | int):
            return at_counts(rule, "rule", "the outcome", outcome)
        if is_collection(outcome) and parameter_count(rule) != 1:
            return at_counts(rule, "rule", "the outcome", *outcome)
        return ask(rule, "rule", "the outcome", outcome)

    results = _all(prior, experiment)
    return total(chance * decide(belief, loss, [action(x)]).loss for x, chance, belief in results)


def _risk_of_estimate(prior: Univariate, experiment: Any, loss: Loss) -> Number:
    match prior, experiment, loss:
        case Normal(), NormalMean(), _:
            # The outcome only shifts the posterior, and these losses depend on the error alone.
            return loss.least(posterior(prior, experiment, 0))
        case Beta(), FixedTrials(), SquaredLoss():
            return prior.var() * (prior.a + prior.b) / (prior.a + prior.b + experiment.n)
        case Gamma(), PoissonCounts(), SquaredLoss() | LinexLoss():
            # The least loss is proportional to the posterior's shape, so its mean serves.
            exposure = experiment.one_exposure()
            shape = prior.shape + prior.mean() * exposure
            return loss.least(Gamma(shape, rate=prior.rate + exposure))
        case Gamma(), ExponentialTimes(), SquaredLoss():
            return prior.var() * (prior.shape + 1) / (prior.shape + 2)
        case Beta(), UntilFailures() | UntilSuccesses(), SquaredLoss():
            a, b = (prior.a, prior.b)[:: 1 if isinstance(experiment, UntilFailures) else -1]
            future = predictive(prior, experiment)
            return future.expect(lambda x: Beta(a + x, b + experiment.r).var())  # type: ignore[no-any-return]
    if not isinstance(experiment, _Endless):
        return total(chance * loss.least(belief) for _, chance, belief in _all(prior, experiment))
    future, least = predictive(prior, experiment), partial(_least_after, prior, experiment, loss)
    if isinstance(loss, ZeroOneLoss):
        return over_atoms(future, least) if prior.has_atoms else ONE
    # The best estimate does no worse than 0 does. Any moment of that loss bounds its tail.
    for order in _ORDERS:
        with contextlib.suppress(Undefined):
            moment = mean_cost(prior, partial(_power_of_loss, loss, order))
            return over_atoms(future, least, partial(_holder_bound, future, order, moment))
    raise Undecided(f"the tail of {brief(prior)} is too heavy to bound the risk under {loss}")


def _power_of_loss(loss: Loss, order: Number, theta: Number) -> Number:
    return (1 + loss(theta, 0)) ** order


def _holder_bound(future: Univariate, order: Number, moment: Number, k: Number) -> Number:
    """Hölder's bound on the part of a quantity's mean that comes from outcomes >= k."""
    return moment ** (1 / order) * future.chance_from(k) ** (1 - 1 / order)


def _least_after(prior: Univariate, experiment: Any, loss: Loss, outcome: Number) -> Number:
    return loss.least(posterior(prior, experiment, outcome))


def _mean_regret(problem: Problem, action: Any, dist: Univariate) -> Number:
    return mean_cost(dist, lambda theta: problem.regret(action, lambda a: problem.costs[a](theta)))


def _regret_over(problem: Problem, action: Any, results: list[_Result]) -> Number:
    return total(
        chance * problem.regret(action, partial(problem.expected, belief))
        for _, chance, belief in results
    )


def _saving(problem: Problem, prior: Univariate, experiment: Any) -> tuple[Any, Number]:
    """An action, and what heeding the outcome saves on always taking it."""
    if isinstance(experiment, NormalMean):
        return _saving_with_normals(problem, prior, experiment)
    future = predictive(prior, experiment)
    if isinstance(experiment, PoissonCounts) and not experiment.one_exposure():
        return problem.decide(prior).action, ZERO
    last, *others = problem.costs
    for action in others:
        if _signs(problem, action, last, prior, experiment)[-1:] == [-1]:
            last = action
    signs = {action: _signs(problem, action, last, prior, experiment) for action in problem.costs}
    if any(len(changes) > 2 for changes in signs.values()):
        raise InvalidInput(
            f"since {experiment} has endless outcomes, each action's loss may cross that of "
            f"{brief(last)} at one θ at most"
        )

    def is_settled(outcome: int) -> bool:
        """A difference that crosses zero once in θ has a posterior mean that does so once."""
        if outcome > MAX_OUTCOMES:
            raise TooLarge(f"the outcomes that matter are past the limit of {MAX_OUTCOMES:,}")
        if not future.pmf(outcome):
            return not future.sf(outcome)
        belief = posterior(prior, experiment, outcome)
        least = problem.expected(belief, last)
        rivals = (action for action, changes in signs.items() if -1 in changes)
        return all(is_evidently_positive(problem.expected(belief, a) - least) for a in rivals)

    settled = next(x for x in (2**k - 1 for k in itertools.count()) if is_settled(x))
    settled = first_whole(is_settled, settled // 2, number(settled // 2), number(settled))
    return last, _regret_over(problem, last, _results(prior, experiment, range(settled)))


def _signs(
    problem: Problem, action: Any, other: Any, prior: Univariate, experiment: Any
) -> list[int]:
    """The signs that one loss less another takes in turn, as θ moves to favour large outcomes."""
    excess = partial(problem.excess, action, other)
    if all(is_countable(part) for _, part in prior.pieces()):
        states = sorted(theta for _, part in prior.pieces() for theta, _ in atoms(part))
        found = [sign(excess(theta)) for theta in states]
    else:
        if (coefficients := polynomial_coefficients(excess)) is not None:
            excess = partial(polynomial, coefficients)  # in which the leading terms have cancelled
        found = [part.sign for part in sign_intervals(excess, *prior.support())]
    changes = [side for side, _ in itertools.groupby(filter(None, found))]
    return changes[::-1] if isinstance(experiment, UntilSuccesses) else changes


def _saving_with_normals(
    problem: Problem, prior: Univariate, experiment: NormalMean
) -> tuple[Any, Number]:
    """Where losses differ by straight lines, the choice rests on the posterior mean alone."""
    blind = problem.decide(prior).action
    lines = (polynomial_coefficients(partial(problem.excess, a, blind)) for a in problem.costs)
    if not isinstance(prior, Normal) or any(line is None or any(line[2:]) for line in lines):
        raise InvalidInput(
            f"with {experiment}, the prior must be Normal, and the actions' losses must differ by "
            "straight lines in θ"
        )
    spread = prior.variance**2 / (prior.variance + experiment.variance)
    return blind, _mean_regret(problem, blind, Normal(prior.loc, variance=spread))
