"""A picture of a verdict: each parameter's draws against what its law expects."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from refbayes.errors import InvalidInput
from refbayes.testing.examination import Parameter, SamplerVerdict

_MOST_PANELS = 24
_BLUE, _RED, _GREY = "#3b75af", "#cf222e", "#d0d7de"


def new_figure(file: str) -> Any:
    """An empty figure, made before the work so that a refusal comes at once."""
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise InvalidInput("--plot needs matplotlib: pip install 'refbayes[plot]'") from None
    figure = Figure(layout="constrained")
    if file.rpartition(".")[2].lower() not in ("png", "svg", "pdf"):
        raise InvalidInput(f"--plot is {file!r}, but must end in .png, .svg or .pdf")
    return figure


def draw(figure: Any, verdict: SamplerVerdict) -> None:
    """A panel for each parameter, those that failed first."""
    failed = {finding.parameter for finding in verdict.findings}
    shown = sorted(verdict.parameters, key=lambda p: p.name not in failed)[:_MOST_PANELS]
    across = max(math.ceil(math.sqrt(len(shown))), 1)
    down = max(math.ceil(len(shown) / across), 1)
    figure.set_size_inches(max(3.4 * across, 7), 1.6 + 2.4 * down)
    figure.suptitle(f"{verdict.status.upper()}: {verdict.summary}", wrap=True, parse_math=False)
    figure.supylabel("draws seen / draws expected")
    left_out = len(verdict.parameters) - len(shown)
    figure.supxlabel(
        "Grey: two standard errors for right draws."
        + f" {left_out} more not shown." * bool(left_out),
        fontsize="small",
    )
    for place, parameter in enumerate(shown, 1):
        colour = _RED if parameter.name in failed else _BLUE
        _panel(figure.add_subplot(down, across, place), parameter, colour)


def _panel(axes: Any, parameter: Parameter, colour: str) -> None:
    """Bins are drawn equally wide, which gives the tails as much room as the centre."""
    chances, edges = np.array(parameter.chances), np.arange(len(parameter.chances) + 1)
    error = 2 * np.sqrt((1 - chances) / (chances * parameter.effective_draws))
    ratio = np.array(parameter.shares) / chances
    axes.stairs(1 + error, edges, baseline=np.maximum(1 - error, 0), fill=True, color=_GREY)
    axes.axhline(1, color="black", linewidth=0.6)
    axes.stairs(ratio, edges, baseline=None, color=colour, linewidth=1.6)
    telling = error <= max(0.5, error.min())
    reach = 1.3 * max(np.abs(ratio - 1)[telling].max(), error[telling].max(), 0.01)
    axes.set(xlim=(0, len(chances)), ylim=(max(1 - reach, -0.03), 1 + reach))
    axes.set_title(parameter.name, color=colour, parse_math=False)
    if parameter.labels:
        step = math.ceil(len(chances) / 5)
        axes.set_xticks(edges[:-1:step] + 0.5, parameter.labels[::step], parse_math=False)
    elif parameter.cuts:
        marks = np.unique(np.linspace(0, len(parameter.cuts) - 1, 7)[1:-1].round().astype(int))
        cuts = [parameter.cuts[mark] for mark in marks]
        digits = next(
            (n for n in range(3, 17) if len({f"{c:.{n - 1}g}" for c in cuts}) == len(cuts)), 17
        )
        axes.set_xticks(
            marks + 1, [f"{cut:.{digits}g}" for cut in cuts], rotation=30 * (digits > 4)
        )
    axes.tick_params(labelsize="small")
