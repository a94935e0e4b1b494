"""Judging a sampler by its draws."""

from __future__ import annotations

from typing import Any

import numpy as np

from refbayes.exact import invalid, number
from refbayes.testing.draws import listed
from refbayes.testing.evidence import least
from refbayes.testing.examination import Examination, SamplerVerdict
from refbayes.testing.subject import checked_target, subject_of

ENOUGH_DRAWS = 400

# The effective number of draws is an estimate, and a true 400 seldom reads lower than this.
_ENOUGH_ESTIMATED = 200

# With fewer degrees of freedom in that estimate, the tests would miss even a large fault.
_ENOUGH_FREEDOM = 10


def check_draws(
    draws: Any, target: Any, independent: bool = False, false_alarm: Any = 1e-5
) -> SamplerVerdict:
    """Whether `draws` could have come from `target`. The verdict is true only for a pass.

    `draws` is an array (draws, or chains × draws), a mapping of names to arrays, a DataFrame or an
    ArviZ result, without warm-up. `target` is a distribution, a model, or distributions by name.

    Right draws fail with chance at most `false_alarm`. With `independent=True` that is a bound for
    any number of draws. By default it allows for autocorrelation, and is asymptotic.

    >>> import numpy as np
    >>> from refbayes.testing import check_draws
    >>> draws = np.random.default_rng(1).normal(0, 1, size=(4, 5000))
    >>> check_draws(draws, Normal(0, sd=1)).status
    'pass'
    >>> check_draws(0.94 * draws, Normal(0, sd=1))
    FAIL: x: spread 6...% too small...
    """
    rate = checked_rate(false_alarm)
    if not isinstance(independent, bool | np.bool_):
        raise invalid("independent", independent, "True or False")
    target = checked_target(target)
    exam = Examination(subject_of(draws, target), target, independent)
    names = [tally.variable.name for tally in exam.tallies]
    return exam.verdict(
        exam.findings,
        rate,
        doubt=_doubt(exam, rate),
        success=f"no fault found in {listed(names, 4)}",
        basis=_basis(exam, independent, rate),
    )


def checked_rate(false_alarm: Any) -> float:
    rate = number(false_alarm, "false_alarm")
    if not (rate < 1 and rate * 10**100 >= 1):
        raise invalid("false_alarm", false_alarm, "below 1, and at least 1e-100")
    return float(rate)


def _doubt(exam: Examination, rate: float) -> str | None:
    """Why draws that failed no test still do not pass."""
    if exam.count < ENOUGH_DRAWS:
        return f"too few draws: {exam.count:,}, and a pass needs {ENOUGH_DRAWS}"
    if (blurred := exam.blurred) or exam.mixing is None:
        return blurred
    for tally in exam.tallies:
        # Among many short chains of a discrete target, some stand still by chance.
        by_chance = 0 if tally.variable.law.support.intervals else 30 * exam.mixing.time
        if (stop := tally.longest_stop) >= min(
            exam.count, max(min(exam.subject.lengths), by_chance)
        ):
            return f"{tally.variable.name}: a chain is stuck: {stop:,} draws in a row are the same"
    if exam.unseen and least(exam.at_face_value) <= rate:
        name, side = max(exam.unseen, key=exam.unseen.__getitem__)
        return (
            f"{name}: the {side} tail has too few draws, but the chain moves so slowly there that "
            "a right one could have missed it: use check_kernel, or a wider proposal"
        )
    if exam.effective < _ENOUGH_ESTIMATED:
        slowest = exam.tallies[int(np.argmax(exam.times))]
        return (
            f"{slowest.variable.name}: only about {exam.effective:.0f} effective "
            f"draws, and {ENOUGH_DRAWS} are needed: the chains are too short, stuck or at odds"
        )
    if exam.mixing.freedom < _ENOUGH_FREEDOM:
        return "the chains have a slow drift or cycle, and are too short to measure it"
    return None


def _basis(exam: Examination, independent: bool, rate: float) -> str:
    if independent:
        return f"{exam.count:,} independent draws; false alarms at most {rate:g}."
    chains = len(exam.subject.lengths)
    worth = f", worth about {exam.effective:,.0f}" if exam.mixing else ""
    where = f" in {chains:,} chains" * (chains > 1)
    return f"{exam.count:,} draws{where}{worth}; false alarms at most {rate:g}, asymptotically."
