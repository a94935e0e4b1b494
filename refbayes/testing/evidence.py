"""What one test found, and how the false-alarm rate is shared among the tests."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refbayes.testing.autocorrelation import Mixing


@dataclass(frozen=True)
class Finding:
    """One test's result.

    `p_value` is its bound over its share of the false-alarm rate. So with right draws, the chance
    that any finding has `p_value <= rate` is at most `rate`.
    """

    parameter: str
    kind: str
    description: str
    p_value: float

    def sharing(self, share: float) -> Finding:
        return replace(self, p_value=min(self.p_value / share, 1.0))


def surprise(exponent: Any, factor: Any, mixing: Mixing | None) -> Any:
    """Minus the log of a tail bound. A chain gets no factor, which only independence justifies."""
    return exponent - np.log(factor) if mixing is None else mixing.discounted(exponent)


def p_value(surprise: float, share: float) -> float:
    return math.exp(min(-surprise - math.log(share), 0.0))


def percent(share: float) -> str:
    """Two significant digits, or more where those would show as 100%."""
    share = round(float(share), 12) or share
    places = 2 if share <= 0.99 or share >= 1 else 2 - math.floor(math.log10(1 - share))
    return f"{100 * share:,.0f}%" if share >= 1 else f"{100 * share:.{places}g}%"
