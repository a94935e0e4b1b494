"""What a benchmark is made of."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context
from typing import Any, Literal

_WIDE = Context(prec=80, Emax=MAX_EMAX, Emin=MIN_EMIN)


@dataclass(frozen=True)
class Job:
    """Both sides take one input, and do everything that a user waits for.

    `draw` makes the inputs, untimed. Each side then runs in a fresh process, once on each input.
    Inputs and answers must pickle. Import heavy peers at the top of the module or in `prepare`,
    which runs untimed in both processes.
    """

    name: str  # short, for the command line
    title: str
    peer_name: str
    goal: float
    draw: Callable[[random.Random], list[Any]]
    ours: Callable[[Any], Any]
    peer: Callable[[Any], Any]  # may answer None where it gives up
    agree: Callable[[Any, Any], bool] = lambda ours, theirs: ours == theirs
    average: Literal["geometric", "total"] = "geometric"
    prepare: Callable[[], Any] = lambda: None


def same_digits(count: int) -> Callable[[str, str], bool]:
    """Whether two decimal strings agree to about `count` digits."""

    def agree(ours: str, theirs: str) -> bool:
        right, other = _WIDE.create_decimal(ours), _WIDE.create_decimal(theirs)
        gap = _WIDE.subtract(right, other).copy_abs()
        return gap <= _WIDE.scaleb(right.copy_abs(), 1 - count)

    return agree
