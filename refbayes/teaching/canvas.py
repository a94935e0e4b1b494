"""What the pictures share. matplotlib is an extra, so it is imported only here, when needed."""

from __future__ import annotations

import importlib
import io
from collections.abc import Callable, Sequence
from typing import Any

from refbayes.errors import InvalidInput
from refbayes.teaching.notation import printable

# Colour only repeats what a line's pattern, a marker or a hatch already says.
INK, MAIN, SHADE, ACCENT, FAINT = "#222222", "#0b4f8a", "#c3d9ee", "#c2570a", "#777777"

_PANEL = (6.4, 3.9)


def from_matplotlib(name: str) -> Any:
    try:
        return importlib.import_module(f"matplotlib.{name}")
    except ImportError:
        raise InvalidInput("pictures need matplotlib: pip install 'refbayes[plot]'") from None


def axes(ax: Any) -> Any:
    """The axes given, or new ones that pyplot will show."""
    if ax is None:
        ax = from_matplotlib("pyplot").subplots(figsize=_PANEL, layout="constrained")[1]
    elif not isinstance(ax, from_matplotlib("axes").Axes):
        raise InvalidInput(f"ax is {printable(ax)}, but must be matplotlib's Axes")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(x: Any, longest: int = 44) -> str:
    """Any value as text that matplotlib will not read as mathematics."""
    words = printable(x)
    return (words if len(words) <= longest else words[: longest - 1] + "…").replace("$", r"\$")


def legend(ax: Any) -> None:
    """Under the plot, where it can cover nothing."""
    ax.legend(
        loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, frameon=False, fontsize="small"
    )


def whole_ticks(*each: Any) -> None:
    for axis in each:
        axis.set_major_locator(from_matplotlib("ticker").MaxNLocator(integer=True, min_n_ticks=1))


def rendered(panels: Sequence[Callable[..., Any]], kind: str) -> bytes:
    """A file's bytes, with two panels to a row. Each panel draws on the `ax` that it is given."""
    columns, rows = min(len(panels), 2), (len(panels) + 1) // 2
    size = (_PANEL[0] * columns, _PANEL[1] * rows)
    figure = from_matplotlib("figure").Figure(figsize=size, layout="constrained")
    for place, draw in enumerate(panels, 1):
        draw(ax=figure.add_subplot(rows, columns, place))
    written = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with from_matplotlib("style").context({"svg.hashsalt": "refbayes"}):
        figure.savefig(written, format=kind, dpi=130, bbox_inches="tight", metadata=undated)
    return written.getvalue()
