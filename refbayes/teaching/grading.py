"""Whether somebody's answer is right to the digits that they gave."""

from __future__ import annotations

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from refbayes.distributions.base import Distribution
from refbayes.errors import InvalidInput, Undecided
from refbayes.exact import Number, Rational, brief, extended, invalid, is_infinite, number, text
from refbayes.testing.verdict import Status, Verdict

_DECIMAL = re.compile(
    r"[-+]?(?=\.?\d)\d*(?:\.(?P<places>\d*))?(?P<power>[eE][-+]?\d+)?(?P<cent>%?)"
)
_TIMES_TEN = re.compile(r"[x×*]10(?:\^|\*\*)[({]?([-+]?\d+)[)}]?")


@dataclass(frozen=True, repr=False)
class Grade(Verdict):
    """`expected` is the right answer, in the form and to the digits of the one given."""

    expected: str = ""


def grade(value: Any, answer: Any) -> Grade:
    """Whether `answer` is `value`, correctly rounded to the last digit given.

    A fraction must be exact, and a value halfway between two answers makes both right. Give the
    answer as text, which keeps its trailing zeros. An interval is graded end by end.

    >>> grade(p_value(UntilFailures(3), 9, alternative="greater"), "3.25%")
    FAIL: 3.25% is wrong: it should be 3.27%
      the value is 67/2048 = 0.03271484375
    >>> [bool(grade("299/4096", answer)) for answer in ("0.073", "7.3%", "0.0729", "299/4096")]
    [True, True, False, True]
    """
    if isinstance(value, list | tuple):
        return _of_several(value, answer)
    if isinstance(value, Distribution):
        if not isinstance(answer, Distribution):
            raise InvalidInput(f"{brief(value)} is not a number: grade its .mean(), for example")
        return _verdict(value == answer, repr(answer), repr(value), "")
    value = extended(value, "the value to grade against")
    given = str(answer).strip() if isinstance(answer, str | float | int | Decimal) else None
    typed = "" if given is None else _tidied(given)
    exact, details = extended(typed or answer, "the answer"), (f"the value is {_in_full(value)}",)
    given = given or brief(exact)
    try:
        if (form := _DECIMAL.fullmatch(typed)) and not is_infinite(value):
            return _of_decimal(value, exact, given, form, details)
        return _verdict(value == exact, given, brief(value), ", exactly", details)
    except Undecided:
        return Grade("inconclusive", f"{given} is too near the line to be decided", details)


def _tidied(given: str) -> str:
    """A number as people write it, in the form that `number` reads."""
    typed = re.sub(r"\s*([%/x×*^])\s*", r"\1", given.replace("\N{MINUS SIGN}", "-"))
    typed = _TIMES_TEN.sub(r"e\1", typed)
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}%?", typed):
        raise invalid("the answer", given, "written without a comma, which could be read two ways")
    return typed.replace(",", ".") if re.fullmatch(r"[^,.]*\d,\d[^,.]*", typed) else typed


def _in_full(value: Number) -> str:
    if isinstance(value, Rational) and "/" in (short := brief(value)):
        return f"{short} = {text(value, 10)}"
    return brief(value)


def _verdict(
    is_right: bool, given: str, expected: str, how: str, details: tuple[str, ...] = ()
) -> Grade:
    if is_right:
        return Grade("pass", f"{given} is right{how}", details, expected)
    return Grade("fail", f"{given} is wrong: it should be {expected}", details, expected)


def _of_decimal(
    value: Number, answer: Number, given: str, form: re.Match[str], details: tuple[str, ...]
) -> Grade:
    places, suffix = len(form["places"] or ""), (form["power"] or "") + form["cent"]
    scale = number(f"1{suffix}")
    unit = scale / number(10) ** places

    def rounds_to_it(x: Number) -> bool:
        return 2 * abs(x - answer) <= unit

    # A value far from the answer's size would take as many digits as lie between the two.
    is_near = abs(value) < scale * 10**20
    expected = f"{value / scale:z.{places}f}{suffix}" if is_near else text(value, places + 1)
    if rounds_to_it(value):
        return _verdict(True, given, expected, " to the digits given", details)
    if value and not number(expected):
        expected = text(value, 3) if form["power"] else f"{expected}, or {text(value, 3)}"
    if abs(answer) < abs(value) < abs(answer) + unit and answer * value > 0:
        details += ("the last digit was cut off, not rounded",)
    elif answer and not form["cent"] and rounds_to_it(100 * value):
        details += (f"{given}% would be right",)
    return _verdict(False, given, expected, "", details)


def _of_several(values: Any, answer: Any) -> Grade:
    answers = answer
    if isinstance(answer, str):
        inside = answer.strip().strip("()[]").strip()
        between = r"\s*;\s*|\s+to\s+" if re.search(r";|\sto\s", inside) else r",\s+|\s+|,(?=\S*$)"
        answers = re.split(between, inside)
    if not isinstance(answers, list | tuple) or len(answers) != len(values):
        raise invalid("the answer", answer, f"{len(values)} numbers, with commas between them")
    grades = [grade(*pair) for pair in zip(values, answers, strict=True)]
    worst_first: list[Status] = ["fail", "inconclusive", "pass"]
    status = min((each.status for each in grades), key=worst_first.index, default=worst_first[-1])
    right = sum(map(bool, grades))
    return Grade(
        status,
        f"{right} of {len(grades)} right",
        tuple(each.summary for each in grades),
        f"({', '.join(each.expected for each in grades)})",
    )
