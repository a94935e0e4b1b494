"""--explain and --plot. The teaching layer is loaded only when one of them is used."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from refbayes.errors import InvalidInput

if TYPE_CHECKING:
    from refbayes.teaching.page import Working

FORMATS = ("text", "markdown", "latex")
_PICTURES = ("png", "svg", "pdf")
_WORKING_DIGITS = 6

Panel = Callable[..., Any]


def showing_options(command: Callable[..., Any]) -> Callable[..., Any]:
    explain = click.option(
        "--explain",
        type=click.Choice(FORMATS, case_sensitive=False),
        is_flag=False,
        flag_value="text",
        help="Show the working. As markdown or latex, it is all that is shown.",
    )
    plot = click.option("--plot", metavar="PICTURE", help="Save a picture, as .png, .svg or .pdf.")
    return explain(plot(command))


@dataclass(frozen=True)
class Showing:
    """What was asked for besides the answer."""

    form: str | None
    picture: str | None
    digits: int

    @classmethod
    def of(cls, explain: str | None, plot: str | None, digits: int) -> Showing:
        """A picture that cannot be saved is refused before the work starts."""
        if plot is not None:
            from pathlib import Path

            from refbayes.teaching.canvas import from_matplotlib

            if _kind(plot) not in _PICTURES:
                raise InvalidInput(f"--plot is {plot!r}, but must end in .png, .svg or .pdf")
            if not Path(plot).parent.is_dir():
                raise InvalidInput(f"--plot is {plot!r}, but that folder does not exist")
            from_matplotlib("figure")
        source = click.get_current_context().get_parameter_source("digits")
        is_default = source is click.core.ParameterSource.DEFAULT
        return cls(explain, plot, _WORKING_DIGITS if is_default else digits)

    def explain(self, *call: Any, **named: Any) -> Working:
        from refbayes.teaching.working import explain

        return explain(*call, digits=self.digits, **named)

    def written(self, workings: Sequence[tuple[str, Working]]) -> str:
        """Each working, under its title if there are several."""
        from refbayes.teaching.page import Page

        page = Page()
        for title, working in workings:
            if len(workings) > 1:
                page.heading(title)
            page.pieces += working._pieces
        return "\n\n".join(getattr(piece, self.form or "text") for piece in page.pieces)

    def after(self, report: str, workings: Sequence[tuple[str, Working]]) -> str:
        if self.form != "text":
            return self.written(workings)
        return f"{report}\n\n{for_terminal(self.written(workings))}"

    def draw(self, panels: Sequence[Panel]) -> None:
        """The file is touched only once the whole picture is ready."""
        from pathlib import Path

        from refbayes.teaching.canvas import rendered

        assert self.picture is not None
        picture = rendered(panels, _kind(self.picture))
        try:
            Path(self.picture).write_bytes(picture)
        except OSError as problem:
            raise InvalidInput(f"--plot: {self.picture}: {problem.strerror}") from None


def _kind(file: str) -> str:
    return file.rpartition(".")[2].lower() if "." in file else ""


def for_terminal(words: str) -> str:
    """With the mathematical symbols spelled out, unless the terminal speaks Unicode."""
    from refbayes.teaching.notation import IN_ASCII

    is_unicode = (getattr(sys.stdout, "encoding", None) or "").lower().startswith("utf")
    return words if is_unicode else words.translate(IN_ASCII)
