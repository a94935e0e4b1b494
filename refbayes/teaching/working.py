"""`explain`: an answer together with its derivation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from refbayes.exact import invalid
from refbayes.inference import bayes_factor, diagnose, evidence, posterior, predictive
from refbayes.inference.classical import p_value
from refbayes.inference.decisions import bayes_estimate, decide
from refbayes.inference.experiments.base import reusable
from refbayes.teaching import actions, p_values, posteriors
from refbayes.teaching.page import Page, Working

DERIVATIONS: dict[Any, Callable[..., None]] = {
    posterior: posteriors.of_posterior,
    evidence: posteriors.of_evidence,
    bayes_factor: posteriors.of_bayes_factor,
    diagnose: posteriors.of_diagnose,
    predictive: actions.of_predictive,
    p_value: p_values.of_p_value,
    decide: actions.of_decide,
    bayes_estimate: actions.of_bayes_estimate,
}
EXPLAINED = ", ".join(verb.__name__ for verb in DERIVATIONS)


def derive(page: Page, verb: Any, /, *args: Any, **named: Any) -> Any:
    """Writes the working of a call on the page, and returns what the call returned."""
    args, named = tuple(map(reusable, args)), {name: reusable(x) for name, x in named.items()}
    answer = verb(*args, **named)
    DERIVATIONS[verb](page, answer, *args, **named)
    return answer


def explain(*call: Any, digits: Any = 6, **named: Any) -> Working:
    """The working of a call, with its own numbers: `explain(p_value, FixedTrials(12), 9)`.

    The function is posterior, evidence, bayes_factor, diagnose, predictive, p_value, decide or
    bayes_estimate. If none is named it is posterior. The result has the call's `answer`, and
    `text()`, `markdown()`, `latex()` and `html()`.

    >>> working = explain(posterior, Beta(2, 2), FixedTrials(12), 9)
    >>> working.answer, "B(11, 5) / B(2, 2)" in working.text()
    (Beta(11, 5), True)
    """
    if call and any(call[0] is verb for verb in DERIVATIONS):
        verb, *args = call
    elif (len(call) > 1 and not callable(call[0])) or "prior" in named:
        verb, args = posterior, list(call)
    else:
        first = getattr(call[0], "__name__", call[0]) if call else None
        rule = f"one of {EXPLAINED}, followed by its arguments"
        raise invalid("explain's first argument", first, rule)
    page = Page(digits)
    return Working(derive(page, verb, *args, **named), tuple(page.pieces))
