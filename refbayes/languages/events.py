"""Conditions. One on data is True or False; one on unknowns is kept, as an event."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeAlias

from refbayes.exact import (
    HALF,
    Number,
    exp,
    extended,
    has_free_variable,
    is_infinite,
    log,
    number,
    sqrt,
    total,
    where,
)
from refbayes.exact.algebra import has_choice
from refbayes.exact.algebra.domains import domain_of

# The arguments of a Stan program's logarithms and roots, by id. A negative one gives NaN.
RISKS: ContextVar[dict[int, Number]] = ContextVar("arguments that may be negative")


@dataclass(frozen=True, eq=False)
class Sign:
    """That a formula is above zero, or unless `is_strict` at zero."""

    margin: Number
    is_strict: bool


@dataclass(frozen=True, eq=False)
class Several:
    """That all of some events happen, or else that any does."""

    parts: tuple[Event, ...]
    needs_all: bool


Event: TypeAlias = bool | Sign | Several


def _joined(events: tuple[Event, ...], needs_all: bool) -> Event:
    parts = tuple(event for event in events if event is not needs_all)
    if any(type(part) is bool for part in parts):
        return not needs_all
    return Several(parts, needs_all) if len(parts) > 1 else parts[0] if parts else needs_all


def every(*events: Event) -> Event:
    return _joined(events, needs_all=True)


def some(*events: Event) -> Event:
    return _joined(events, needs_all=False)


def opposite(event: Event) -> Event:
    if isinstance(event, Sign):
        return Sign(-event.margin, not event.is_strict)
    if isinstance(event, Several):
        return Several(tuple(map(opposite, event.parts)), not event.needs_all)
    return not event


def signs(event: Event) -> list[Sign]:
    """Those that all hold just when the event does."""
    if isinstance(event, Several) and event.needs_all:
        return [sign for part in event.parts for sign in signs(part)]
    if event is True:
        return []
    return [event if isinstance(event, Sign) else Sign(number(indicator(event)) - HALF, True)]


def exceeds(a: Any, b: Any, is_strict: bool) -> Event:
    if type(a) is not int or type(b) is not int:
        a, b = extended(a, "a compared value"), extended(b, "a compared value")
        if has_free_variable(a) or has_free_variable(b):
            if has_free_variable(margin := a - b):
                return Sign(margin, is_strict)
            a, b = margin, 0
    return bool(a > b if is_strict else a >= b)


def equal(a: Any, b: Any) -> Event:
    return every(exceeds(a, b, False), exceeds(b, a, False))


def within(x: Any, lower: Any, upper: Any) -> Event:
    return every(exceeds(x, lower, False), exceeds(upper, x, False))


def _risks(*values: Any) -> list[Number]:
    """Innermost first, since the others may have no value without them."""
    own = RISKS.get()
    margins = (m for x in values if own and has_free_variable(x) for m in domain_of(x)[::-1])
    return [margin for margin in margins if id(margin) in own or has_choice(margin)]


def is_number(*values: Any) -> Event:
    """That none of them is NaN."""
    return every(*(Sign(margin, False) for margin in _risks(*values)))


def zero_or_nan(margins: Iterable[Number]) -> Number:
    """Zero, but with no value where a margin is negative."""
    return total(0 * sqrt(margin) for margin in margins)


COMPARISONS: dict[str, Any] = {
    ">": lambda a, b: every(is_number(a, b), exceeds(a, b, True)),
    ">=": lambda a, b: every(is_number(a, b), exceeds(a, b, False)),
    "<": lambda a, b: COMPARISONS[">"](b, a),
    "<=": lambda a, b: COMPARISONS[">="](b, a),
    "==": lambda a, b: every(is_number(a, b), equal(a, b)),
    "!=": lambda a, b: opposite(COMPARISONS["=="](a, b)),
}


def truth(x: Any) -> Event:
    """In both languages every number but zero is true."""
    return x != 0 if type(x) is int else COMPARISONS["!="](x, 0)


def is_missing(x: Any) -> bool:
    return type(x) is float and math.isnan(x)


def select(event: Event, a: Any, b: Any) -> Any:
    """a if the event happens, or else b."""
    if isinstance(event, bool) or a is b:
        return a if event else b
    if is_missing(a) or is_missing(b):
        return math.nan
    if is_infinite(a) or is_infinite(b):
        side = 1 if -math.inf in (x for x in (a, b) if is_infinite(x)) else -1
        return side * log(select(event, exp(side * a), exp(side * b)))
    if isinstance(event, Sign):
        first: Number = extended(a)
        second: Number = extended(b)
        if event.is_strict:
            return where(-event.margin, second, first)
        return where(event.margin, first, second)
    for part in reversed(event.parts):  # a later one may have a value only given those before
        a, b = (select(part, a, b), b) if event.needs_all else (a, select(part, a, b))
    return a if event.needs_all else b


def indicator(event: Event) -> Any:
    return select(event, 1, 0)
