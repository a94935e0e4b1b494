"""The outcome of judging another implementation."""

from __future__ import annotations

import html
from dataclasses import dataclass
from typing import Literal

Status = Literal["pass", "fail", "inconclusive"]

_COLOURS = {"pass": "#1a7f37", "fail": "#cf222e", "inconclusive": "#9a6700"}


# A subclass adds its evidence as fields, under the same decorator, so that it keeps this repr.
@dataclass(frozen=True, repr=False)
class Verdict:
    """A status and the reasons for it. It is true only for a pass, so it can be asserted.

    >>> verdict = Verdict("fail", "theta: spread 6% too small", ("4,000 draws",))
    >>> bool(verdict)
    False
    >>> verdict
    FAIL: theta: spread 6% too small
      4,000 draws
    """

    status: Status
    summary: str
    details: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.status == "pass"

    def __repr__(self) -> str:
        # pytest shows the repr of a failed assert's value, so that is where the reasons go.
        return "\n  ".join([f"{self.status.upper()}: {self.summary}", *self.details])

    def _repr_html_(self) -> str:
        label = f'<strong style="color: {_COLOURS[self.status]}">{self.status.upper()}</strong>'
        lines = html.escape("\n".join(self.details))
        return f"<div><p>{label}: {html.escape(self.summary)}</p><pre>{lines}</pre></div>"
