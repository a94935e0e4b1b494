"""Diagnostic tests: Bayes' theorem on two hypotheses."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import Finite
from refbayes.exact import Number, invalid, is_collection, probability
from refbayes.inference.bayes import posterior
from refbayes.inference.experiments import Likelihood

_RESULTS = {
    **dict.fromkeys(("+", "positive", True), "+"),
    **dict.fromkeys(("-", "\N{MINUS SIGN}", "negative", False), "-"),
}


def diagnostic_problem(
    *, prevalence: Any, sensitivity: Any, specificity: Any, results: Any = "+"
) -> tuple[Finite, Likelihood, list[str]]:
    """The prior, the experiment and the outcome behind `diagnose`."""
    ill = probability(prevalence, "prevalence")
    caught = probability(sensitivity, "sensitivity")
    cleared = probability(specificity, "specificity")
    table = {"ill": {"+": caught, "-": 1 - caught}, "well": {"+": 1 - cleared, "-": cleared}}
    return Finite({"ill": ill, "well": 1 - ill}), Likelihood(table), _signs(results)


def _signs(results: Any) -> list[str]:
    if isinstance(results, str) and results not in _RESULTS:
        items = [sign for sign in results if sign not in " ,"]
    else:
        items = list(results) if is_collection(results) else [results]
    try:
        return [_RESULTS[item] for item in items]
    except (KeyError, TypeError):
        raise invalid("results", results, 'a + or a - for each test, such as "++-"') from None


def diagnose(*, prevalence: Any, sensitivity: Any, specificity: Any, results: Any = "+") -> Number:
    """The chance of the condition, after tests that are independent given the patient's state.

    >>> diagnose(prevalence="2%", sensitivity="99%", specificity="99%", results="++")
    Fraction(9801, 9850)
    """
    problem = diagnostic_problem(
        prevalence=prevalence, sensitivity=sensitivity, specificity=specificity, results=results
    )
    chance: Number = posterior(*problem).pmf("ill")
    return chance
