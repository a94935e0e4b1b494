"""Tails of a distribution on whole numbers whose chances rise to a peak and then fall."""

from __future__ import annotations

import math
from typing import Any

from refbayes.distributions import Poisson
from refbayes.distributions.counting import Counting
from refbayes.distributions.generic.mass_regions import first_whole
from refbayes.exact import ONE, ZERO, Number, estimate, invalid, number

ALTERNATIVES = ("two-sided", "greater", "less")

# Past this many terms, two tails are quicker than the sum of the counts between them.
_LONGEST_MIDDLE = 5_000


def checked(alternative: Any) -> str:
    if not isinstance(alternative, str) or alternative not in ALTERNATIVES:
        raise invalid("alternative", alternative, '"two-sided", "greater" or "less"')
    return alternative


def tail(law: Counting, seen: int, alternative: str) -> Number:
    """The chance of a count as large as the one seen, as small, or no more probable."""
    if alternative == "greater":
        return law.sf_at(number(seen - 1))
    if alternative == "less":
        return law.cdf_at(number(seen))
    lower, upper = law.support()
    return _outside(law, likelier(law, seen)) if lower <= seen <= upper else ZERO


def likelier(law: Counting, seen: int) -> range:
    """The counts that are more probable than a possible one. They lie next to it, on one side."""
    lower, upper = law.support()
    if lower == upper:
        return range(0)
    guess = math.floor(2 * law.mean()) - seen

    def is_likelier(k: int) -> bool:
        return law.compare_masses(number(k), number(seen)) > 0

    if seen < upper and is_likelier(seen + 1):
        stop = first_whole(lambda k: not is_likelier(k), guess, number(seen + 2), upper + 1)
        return range(seen + 1, stop)
    if seen > lower and is_likelier(seen - 1):
        return range(first_whole(is_likelier, guess, lower, number(seen - 1)), seen)
    return range(0)


def peak(law: Counting) -> int:
    """A most probable count."""
    return int(law.modes()[0])


def no_more_probable(law: Counting, level: Number) -> Number:
    """The chance of a count whose own chance is at most `level`."""
    (lower, upper), top = law.support(), peak(law)

    def is_common(k: int) -> bool:
        return law.pmf_inside(number(k)) > level

    if not is_common(top):
        return ONE
    start = first_whole(is_common, top, lower, number(top))
    stop = first_whole(lambda k: not is_common(k), 2 * top - start, number(top + 1), upper + 1)
    return _outside(law, range(start, stop))


def _outside(law: Counting, middle: range) -> Number:
    """The chance of a count on either side of some around the peak."""
    if not middle:
        return ONE
    start, last = middle.start, middle.stop - 1
    # Within seven standard deviations of the peak, one minus the middle keeps enough digits.
    is_short = last - start < _LONGEST_MIDDLE and (last - start) ** 2 < 200 * estimate(law.var())
    if is_short and not isinstance(law, Poisson):
        return 1 - law.proportions().sum(start, last, law.pmf_inside(number(start)))
    below = tail(law, start - 1, "less")
    return (
        2 * below if law.symmetry_centre() is not None else below + tail(law, last + 1, "greater")
    )
