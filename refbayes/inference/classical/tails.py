"""Tails of a distribution on whole numbers whose chances rise to a peak and then fall."""

from __future__ import annotations

import math
from typing import Any

from refbayes.distributions import Binomial, Hypergeometric, NegativeBinomial
from refbayes.distributions.discrete import Discrete, first_whole
from refbayes.exact import ONE, ZERO, Number, invalid, number

ALTERNATIVES = ("two-sided", "greater", "less")


def checked(alternative: Any) -> str:
    if not isinstance(alternative, str) or alternative not in ALTERNATIVES:
        raise invalid("alternative", alternative, '"two-sided", "greater" or "less"')
    return alternative


def peaks(law: Discrete) -> range:
    """The one or two most probable counts. P(k) >= P(k - 1) just while k is at most `turn`."""
    match law:
        case Binomial():
            turn = (law.n + 1) * law.p
        case NegativeBinomial():
            turn = (law.r - 1) * (1 - law.p) / law.p
        case Hypergeometric():
            turn = (law.draws + 1) * (law.successes + 1) / (law.population + 2)
        case _:
            turn = law.mean()  # Poisson
    lower, upper = law.support()
    return range(int(max(math.ceil(turn) - 1, lower)), int(min(math.floor(turn), upper)) + 1)


def tail(law: Discrete, seen: int, alternative: str) -> Number:
    """The chance of a count as large as the one seen, as small, or no more probable."""
    if alternative == "greater":
        return law._sf_anywhere(number(seen - 1))
    if alternative == "less":
        return law._cdf_anywhere(number(seen))
    lower, upper = law.support()
    if not lower <= seen <= upper:
        return ZERO
    modes = peaks(law)
    if seen in modes:
        return ONE
    peak, is_low = modes[0], seen < modes[0]
    near = tail(law, seen, "less" if is_low else "greater")
    if law._centre() is not None:
        return 2 * near
    opposite = _rare_above if is_low else _rare_below
    return near + opposite(law, law._mass(number(seen)), peak, guess=2 * peak - seen)


def no_more_probable(law: Discrete, level: Number) -> Number:
    """The chance of a count whose own chance is at most `level`."""
    peak = peaks(law)[0]
    if law.pmf(peak) <= level:
        return ONE
    return _rare_below(law, level, peak, peak) + _rare_above(law, level, peak, peak)


def _rare_below(law: Discrete, level: Number, peak: int, guess: int) -> Number:
    first_common = first_whole(
        lambda k: law._mass(number(k)) > level, guess, law.support()[0], number(peak)
    )
    return tail(law, first_common - 1, "less")


def _rare_above(law: Discrete, level: Number, peak: int, guess: int) -> Number:
    first_rare = first_whole(
        lambda k: law._mass(number(k)) <= level, guess, number(peak + 1), law.support()[1] + 1
    )
    return tail(law, first_rare, "greater")
