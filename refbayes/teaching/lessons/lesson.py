"""A lesson's page, and lessons set out for a terminal or as one self-contained web page."""

from __future__ import annotations

import base64
import html
from collections.abc import Callable, Mapping
from operator import attrgetter
from typing import Any, NamedTuple

from refbayes.exact import Number
from refbayes.teaching.canvas import rendered
from refbayes.teaching.page import WIDTH, Page, Piece
from refbayes.teaching.text_plot import text_plot
from refbayes.teaching.working import derive

_STYLE = """
body { font: 1.08rem/1.55 Georgia, serif; max-width: 46rem; margin: 2rem auto; padding: 0 1rem;
       color: #1c1c1c; background: #fff }
h1, h2, h3, th, figcaption { font-family: system-ui, sans-serif; line-height: 1.25 }
h2 { margin-top: 3.5rem; padding-top: 1rem; border-top: 2px solid #0b4f8a }
h3 { font-size: 1.05rem; margin: 1.8rem 0 0; color: #0b4f8a }
a { color: #0b4f8a }
.wide { overflow-x: auto; padding: .4rem 0 }
table { border-collapse: collapse; margin: 0 auto }
th, td { padding: .3rem .8rem; text-align: left; border-bottom: 1px solid #ddd }
th { font-size: .9rem; border-bottom: 2px solid #888 }
td math { math-style: normal }
pre { white-space: pre-wrap; font-size: .85rem; background: #f3f5f8; padding: .7rem }
figure { margin: 1.2rem 0; text-align: center; break-inside: avoid }
img { max-width: 100% }
figcaption { font-size: .9rem; color: #444 }
"""


class LessonPage(Page):
    def __init__(self, has_pictures: bool) -> None:
        super().__init__(figures=4)
        self._has_pictures = has_pictures

    def work(self, verb: Any, /, *args: Any, **named: Any) -> Any:
        """The working of a call, as `explain` gives it, and then its answer."""
        return derive(self, verb, *args, **named)

    def picture(self, caption: str, *panels: Callable[..., Any], sketch: Any = None) -> None:
        """A terminal gets a text plot of the distribution `sketch`, if there is one."""
        if self._has_pictures:
            sources = (base64.b64encode(rendered([panel], "svg")).decode() for panel in panels)
            words = html.escape(caption)
            images = "".join(
                f'<img alt="{words}" src="data:image/svg+xml;base64,{data}">' for data in sources
            )
            figure = f"<figure>{images}<figcaption>{words}</figcaption></figure>"
            self.pieces.append(Piece("", "", "", figure))
        elif sketch is not None:
            caption = "the posterior; # marks its 95% interval"
            self.verbatim(text_plot(sketch, sketch.interval("0.95"), caption))

    def exercise(self, question: str, expression: str) -> None:
        self.heading("Your turn")
        self.say(f"{question} Put your answer in place of ANSWER to check it.")
        self.verbatim(f'refbayes grade "{expression}" ANSWER')


def percent(chance: Number, places: int = 1) -> str:
    return f"{chance:.{places}%}"


def span(ends: tuple[Number, Number]) -> str:
    return "{:.3f} to {:.3f}".format(*ends)


class Lesson(NamedTuple):
    name: str
    title: str
    write: Callable[[LessonPage], None]

    def pieces(self, has_pictures: bool) -> list[Piece]:
        page = LessonPage(has_pictures)
        self.write(page)
        return page.pieces


def as_text(lessons: Mapping[int, Lesson], form: str = "text") -> str:
    """For a terminal, or as the Markdown or LaTeX body of a handout."""
    heading = {"text": "{}\n" + "=" * WIDTH, "markdown": "## {}", "latex": r"\section*{{{}}}"}[form]
    return "\n\n\n".join(
        "\n\n".join(
            [heading.format(f"{n}. {lesson.title}"), *map(attrgetter(form), lesson.pieces(False))]
        )
        for n, lesson in lessons.items()
    )


def as_html(lessons: Mapping[int, Lesson]) -> str:
    """The page has no script, and asks the network for nothing."""
    title = "Lessons in Bayesian inference"
    contents = "".join(
        f'<li value="{n}"><a href="#{lesson.name}">{lesson.title}</a></li>'
        for n, lesson in lessons.items()
    )
    sections = (
        f'<section id="{lesson.name}"><h2>{n}. {lesson.title}</h2>\n'
        + "\n".join(piece.html for piece in lesson.pieces(True))
        + "</section>"
        for n, lesson in lessons.items()
    )
    return "\n".join(
        [
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            f'<link rel="icon" href="data:,"><title>{title}</title><style>{_STYLE}</style>',
            f"</head><body><h1>{title}</h1>",
            "<p>refbayes worked out every number here: each is exact, or correctly rounded.</p>",
            f"<nav><ol>{contents}</ol></nav>" * (len(lessons) > 1),
            *sections,
            "</body></html>\n",
        ]
    )
