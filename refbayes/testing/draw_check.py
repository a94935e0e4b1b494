"""Judging a sampler by its draws."""

from __future__ import annotations

from typing import Any

import numpy as np

from refbayes.exact import invalid, number
from refbayes.testing.draws import listed
from refbayes.testing.examination import Examination, SamplerVerdict, explained, failures
from refbayes.testing.subject import checked_target, subject_of
from refbayes.testing.verdict import Status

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
    subject = subject_of(draws, target)
    exam = Examination(subject, target, independent)
    failed, parameters = failures(exam.findings, rate), exam.parameters(rate)
    status: Status
    if failed:
        status, (summary, *details) = "fail", explained(failed)
    elif doubt := _doubt(exam, rate):
        status, summary, details = "inconclusive", doubt, []
    else:
        status, details = "pass", []
        summary = f"no fault found in {listed([parameter.name for parameter in parameters], 4)}"
    if (bias := exam.reach(rate)) and status != "inconclusive":
        details.append(f"These draws would show {bias}.")
    details.append(_basis(exam, independent, rate))
    if subject.unmatched:
        details.append(f"Columns that match no parameter: {listed(subject.unmatched)}.")
    if subject.unchecked:
        details.append(f"Parameters with no draws: {listed(subject.unchecked)}.")
    return SamplerVerdict(
        status,
        summary,
        tuple(details),
        p_value=exam.p_value,
        false_alarm=rate,
        draws=exam.count,
        findings=failed,
        parameters=parameters,
        unmatched=subject.unmatched,
        unchecked=subject.unchecked,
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
    for tally in exam.tallies:
        if tally.is_blurred:
            return f"{tally.variable.name}: the draws are rounded too coarsely for this target"
    if exam.mixing is None:
        return None
    for tally in exam.tallies:
        # Among many short chains of a discrete target, some stand still by chance.
        by_chance = 0 if tally.variable.law.support.intervals else 30 * exam.mixing.time
        if (stop := tally.longest_stop) >= min(
            exam.count, max(min(exam.subject.lengths), by_chance)
        ):
            return f"{tally.variable.name}: a chain is stuck: {stop:,} draws in a row are the same"
    if sticky := exam.sticky_tail(rate):
        name, side = sticky
        return (
            f"{name}: the {side} tail has too few draws, but the chain moves so slowly there that "
            "a right one could have missed it: use check_kernel, or a wider proposal"
        )
    if exam.count / exam.mixing.time < _ENOUGH_ESTIMATED:
        slowest = exam.tallies[int(np.argmax([mixing.time for mixing in exam.mixings]))]
        return (
            f"{slowest.variable.name}: only about {exam.count / exam.mixing.time:.0f} effective "
            f"draws, and {ENOUGH_DRAWS} are needed: the chains are too short, stuck or at odds"
        )
    if exam.mixing.freedom < _ENOUGH_FREEDOM:
        return "the chains have a slow drift or cycle, and are too short to measure it"
    return None


def _basis(exam: Examination, independent: bool, rate: float) -> str:
    if independent:
        return f"{exam.count:,} independent draws; false alarms at most {rate:g}."
    chains = len(exam.subject.lengths)
    worth = f", worth about {exam.count / exam.mixing.time:,.0f}" if exam.mixing else ""
    where = f" in {chains:,} chains" * (chains > 1)
    return f"{exam.count:,} draws{where}{worth}; false alarms at most {rate:g}, asymptotically."
