"""Tails of a distribution on whole numbers whose chances rise to a peak and then fall."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import Binomial, Hypergeometric
from refbayes.distributions.discrete import Discrete, first_whole
from refbayes.exact import ONE, ZERO, Number, invalid, number

ALTERNATIVES = ("two-sided", "greater", "less")


def checked(alternative: Any) -> str:
    if not isinstance(alternative, str) or alternative not in ALTERNATIVES:
        raise invalid("alternative", alternative, '"two-sided", "greater" or "less"')
    return alternative


def tail(law: Discrete, seen: int, alternative: str) -> Number:
    """The chance of a count as large as the one seen, as small, or no more probable."""
    if alternative == "greater":
        return law._sf_anywhere(number(seen - 1))
    if alternative == "less":
        return law._cdf_anywhere(number(seen))
    lower, upper = law.support()
    if not lower <= seen <= upper:
        return ZERO
    modes = law.modes()
    if seen in modes:
        return ONE
    peak, is_low = int(modes[0]), seen < modes[0]
    near = tail(law, seen, "less" if is_low else "greater")
    if isinstance(law, Binomial | Hypergeometric) and 2 * law.mean() == lower + upper:
        return 2 * near  # it is symmetric
    opposite = _rare_above if is_low else _rare_below
    return near + opposite(law, law._mass(number(seen)), peak, guess=2 * peak - seen)


def no_more_probable(law: Discrete, level: Number) -> Number:
    """The chance of a count whose own chance is at most `level`."""
    peak = int(law.modes()[0])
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
