"""Checks that had to be put off, because the number to be checked had a free variable.

They are gathered while a function is traced, and made once the variable's range is known.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from refbayes.errors import MADE, RefbayesError

if TYPE_CHECKING:
    from refbayes.exact.core.number import Number, Real

FREE_VARIABLE_ADVICE = (
    "a function given to refbayes is called once, on a variable with no value, so it cannot use "
    "`if`, comparisons, float() or math.*: write it with + - * / **, abs and refbayes's exp, log, "
    "sqrt, minimum and maximum"
)
_UNKNOWN_ADVICE = (
    "a model's unknown has no value yet, so it cannot be used with `if`, `and`, `or`, float(), "
    "math.* or as an index: use refbayes's choose, exp, log and maximum, and join comparisons "
    "with & and |"
)


def advice(x: Any) -> str:
    """For a number with a free variable whose value was asked for."""
    is_unknown = any(variable.keeps_domains for variable in getattr(x, "free", ()))
    return _UNKNOWN_ADVICE if is_unknown else FREE_VARIABLE_ADVICE


# A check passes every positive value of its margin. All but a divisor's refuse every negative one.
Check = Callable[["Number"], object]
Condition = tuple["Number", Check]


@dataclass(frozen=True, eq=False)
class Domain:
    """The check that a logarithm, a root or a quotient has a value.

    `guard` is the operation's node, if its enclosure is NaN wherever the check would fail. While
    that is part of a formula, the check needs no proof of its own.
    """

    check: Check
    guard: Real | None = None
    is_of_divisor: bool = False

    def __call__(self, margin: Number) -> object:
        return self.check(margin)


class Assumed(partial[object]):
    """A check that holds by the way a family is written. It is tried at points, and not proved."""


def needs_proof(check: Check) -> bool:
    return check.guard is None if isinstance(check, Domain) else not isinstance(check, Assumed)


# Where checks are gathered, and whether those of domains are wanted too.
_PENDING: ContextVar[tuple[list[Condition], bool] | None] = ContextVar("checks", default=None)

# Whether a free variable may stand for a count, such as a binomial's n.
WHOLE = ContextVar("variables are whole", default=False)

# Whether a part of a model's formula that may have no value stays in it when it cancels.
KEEPS_DOMAINS = ContextVar("domains are kept", default=True)


@contextmanager
def _setting(variable: ContextVar[Any], value: Any) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def gathered(*, domains: bool = False) -> Iterator[list[Condition]]:
    found: list[Condition] = []
    with _setting(_PENDING, (found, domains)):
        yield found


@contextmanager
def valid_by_construction() -> Iterator[None]:
    """For formulas of our own, whose parameters and domains need no proof."""
    pending, keeps = _PENDING.set(None), KEEPS_DOMAINS.set(False)
    try:
        yield
    finally:
        KEEPS_DOMAINS.reset(keeps)
        _PENDING.reset(pending)


@contextmanager
def taken_as_whole() -> Iterator[None]:
    """For tracing a function that will be given only whole numbers."""
    with _setting(WHOLE, True):
        yield


def are_gathered() -> bool:
    return _PENDING.get() is not None


def put_off(margin: Number, check: Check) -> None:
    if (pending := _PENDING.get()) is not None and (pending[1] or not isinstance(check, Domain)):
        pending[0].append((margin, check))


@contextmanager
def assumed() -> Iterator[None]:
    with gathered() as found:
        yield
    for margin, check in found:
        put_off(margin, Assumed(check))


def is_tracing() -> bool:
    return MADE.get() is not None


@contextmanager
def tracing() -> Iterator[None]:
    """Raise again any refusal that a function catches, since at a number there may be none."""
    made: list[RefbayesError] = []
    try:
        with _setting(MADE, made):
            yield
        for refusal in filter(_was_caught_outside, made):
            raise refusal
    except RefbayesError as refusal:
        if (outer := MADE.get()) is not None:
            outer.append(refusal)
        raise


def _was_caught_outside(refusal: RefbayesError) -> bool:
    """A traceback starts where it was caught, or in a number's method if C code caught it."""
    if refusal.__traceback__ is None:
        return False
    module = refusal.__traceback__.tb_frame.f_globals.get("__name__", "")
    return module.partition(".")[0] != "refbayes" or module == "refbayes.exact.core.number"
