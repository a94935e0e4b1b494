"""The working of what is done with a distribution: predictions, choices and estimates."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import Finite
from refbayes.distributions.univariate import Univariate
from refbayes.exact import number
from refbayes.inference import predictive
from refbayes.inference.decisions import LinearLoss, LinexLoss, SquaredLoss
from refbayes.inference.decisions.choices import Decision, Problem
from refbayes.inference.priors import AnyMixture, as_prior
from refbayes.teaching.formulas import OUTCOME_LAWS, family
from refbayes.teaching.notation import joined, printable
from refbayes.teaching.page import ROWS, Page, attempt

# A sum of more terms than this is not written out.
_TERMS = 5

_SPREADS = {
    "Normal": "variance = #p.variance + #e.variance =#q.variance",
    "NegativeBinomial": r"p = \frac{#p.rate}{#p.rate + #e.exposure} =#q.p",
}


def of_predictive(page: Page, answer: Any, prior: Any, experiment: Any) -> None:
    prior = as_prior(prior)
    page.say(
        "If $θ$ were known, #e would give the chance of each outcome $y$. It is not known, so "
        "those chances are averaged over #p:",
        e=experiment,
        p=prior,
    )
    is_sum = isinstance(prior, Finite)
    page.show("p(y) = ∑ p(y | θ) p(θ)" if is_sum else "p(y) = ∫ p(y | θ) p(θ) dθ")
    if isinstance(prior, AnyMixture):
        page.say("Each component makes its own prediction, and keeps its weight.")
        parts = [(w, c) for w, c in zip(prior.weights, prior.components, strict=True) if w]
        rows = [[c, w, predictive(c, experiment)] for w, c in parts[:ROWS]]
        page.table(["component", "weight", "predicts"], rows + [["…"] * 3] * (len(parts) > ROWS))
    elif not (is_sum or family(answer).startswith("_")):
        page.say("This is #q.", q=answer)
        if family(answer) in _SPREADS and not isinstance(vars(experiment).get("exposure"), tuple):
            page.show(_SPREADS[family(answer)], p=prior, e=experiment, q=answer)
        if family(answer) in OUTCOME_LAWS:
            page.show(OUTCOME_LAWS[family(answer)], q=answer)
    if isinstance(answer, Univariate):
        _outcomes(page, answer)


def _outcomes(page: Page, law: Univariate) -> None:
    if isinstance(law, Finite):
        shown = [law._values[i] for i in range(min(len(law._values), ROWS))]
        has_more = len(law._values) > ROWS
    elif not law.has_density:
        least, most = law.support()
        first = int(max(least, min(law.median() - ROWS // 2, most - ROWS + 1)))
        shown, has_more = list(range(first, int(min(most + 1, first + ROWS)))), most - least >= ROWS
    else:
        shown, has_more = [], False
    if shown:
        rows = [[y, law.pmf(y)] for y in shown]
        page.table(["outcome", "chance"], rows + [["the others", "…"]] * has_more)
    if (mean := attempt(law.mean)) is not None:
        page.show("mean =#m", m=mean)
    if (variance := attempt(law.var)) is not None:
        page.show("variance =#v", v=variance)


def of_decide(page: Page, answer: Decision, dist: Any, loss: Any, actions: Any = None) -> None:
    dist, costs = as_prior(dist), Problem(loss, actions).costs
    page.say("Each action's loss is averaged over what is believed of $θ$, which is #q.", q=dist)
    shown = list(dict.fromkeys([*list(costs)[:ROWS], answer.action]))
    if isinstance(dist, Finite) and len(dist._values) <= _TERMS:
        states = [(state, chance) for state, chance in dist.items() if chance]
        page.say("The states, in order, are: #s.", s=", ".join(printable(s) for s, _ in states))

        def steps(action: Any) -> Any:
            terms = (page.math("#p × #x", p=p, x=number(costs[action](s))) for s, p in states)
            return joined(terms, " + ")

    else:

        def steps(action: Any) -> Any:
            return page.math("∫ loss(θ) p(θ) dθ" if dist.has_density else "∑ loss(θ) p(θ)")

    rows = [[a, page.math("#s =#x", s=steps(a), x=answer.expected_losses[a])] for a in shown]
    page.table(
        ["action", "expected loss"], rows + [["the others", "…"]] * (len(costs) > len(shown))
    )
    best = ", ".join(map(printable, answer.best[:ROWS]))
    tie = "No action is proved better than these: #a." if len(answer.best) > 1 else None
    page.say(tie or "The least expected loss comes from: #a.", a=best)


def of_bayes_estimate(page: Page, answer: Any, dist: Any, loss: Any) -> None:
    page.say("The estimate $a$ should make the mean of #l least under #q.", l=loss, q=dist)
    if isinstance(loss, SquaredLoss):
        page.show("E (a - θ)^2 = variance + (a - mean)^2")
        page.say("The best estimate is therefore the mean, $a =#a$.", a=answer)
    elif isinstance(loss, LinearLoss):
        page.say(
            "Raising $a$ costs #l.over a unit if $θ$ is below it, and saves #l.under if $θ$ is "
            "above. That stops paying at the least $a$ with",
            l=loss,
        )
        level = loss.under / (loss.under + loss.over)
        page.show(r"P(θ ≤ a) ≥ \frac{#l.under}{#l.under + #l.over} =#p", l=loss, p=level)
        page.say("That quantile is $a =#a$.", a=answer)
    elif isinstance(loss, LinexLoss):
        page.say(
            "The expected loss has slope zero where $E exp(c (a - θ)) = 1$, with $c = #c$:",
            c=loss.c,
        )
        page.show(r"a = -\frac{log E exp(-c θ)}{c} =#a", a=answer)
    else:
        page.say("Only a hit counts, so the best estimate is the mode, #a.", a=answer)
