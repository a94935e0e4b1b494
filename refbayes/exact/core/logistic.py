"""The logistic function and its inverse."""

from __future__ import annotations

from refbayes.errors import Undefined
from refbayes.exact.core import formatting
from refbayes.exact.core.mapping import elementwise
from refbayes.exact.core.number import INFINITY, MINUS_ONE, ONE, Number, has_free_variable
from refbayes.exact.core.powers import exp, log, log_odds_of, power


@elementwise
def expit(x: Number) -> Number:
    """The logistic function, 1 / (1 + exp(-x)).

    >>> digits(1 - expit(1000), 5)
    '5.0760e-435'
    """
    return power(ONE + exp(-x), MINUS_ONE)


@elementwise
def logit(p: Number) -> Number:
    """The log odds, log(p / (1 - p)), which `expit` undoes.

    >>> expit(logit("1/3"))
    Fraction(1, 3)
    """
    if has_free_variable(p):
        return log(p) - log(1 - p) if (log_odds := log_odds_of(p)) is None else log_odds
    if not 0 <= p <= 1:
        raise Undefined(f"the logit of {formatting.brief(p)} is not real")
    return log(p / (1 - p)) if p < 1 else INFINITY
