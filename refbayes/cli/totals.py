"""Rows of totals, which would count the data twice."""

from __future__ import annotations

import contextlib
import re
from typing import TYPE_CHECKING

from refbayes.cli.cells import is_number, reading
from refbayes.errors import RefbayesError
from refbayes.exact import brief, total

if TYPE_CHECKING:
    from refbayes.cli.table import Table

_TOTAL = "total|totals|grand total|subtotal|summe|gesamt|totaal|totale|итого|合计|合計"
# These may be ordinary labels too, as in a column of ratings.
_SUMMARY = "sum|mean|average|median|somme|suma|mittelwert|moyenne"

_ANYWHERE = re.compile(f"(?:{_TOTAL}):?")
_AT_THE_FOOT = re.compile(rf"(?:{_TOTAL}|{_SUMMARY})\b.*")
_WORDS = f"{_TOTAL}|{_SUMMARY}".split("|")

# A value that is the sum of this many positive ones before it is hardly a coincidence.
_MANY = 8


def ends_in_totals(table: Table) -> bool:
    """Whether the last row says that it is a total, and is. A row that may be one is refused."""
    if len(table) < 2:
        return False
    feet = [table.last_cells(place, _MANY + 1) for place in range(len(table.names))]
    numeric = [place for place, foot in enumerate(feet) if is_number(foot[-1])]
    if (labelled := _labelled_row(table)) is not None:
        row, label = labelled
        counts_rows = any(feet[place][-1] == str(row) for place in numeric)
        if row == len(table) - 1 and (
            not numeric or counts_rows or any(_terms_of_sum(table, place) for place in numeric)
        ):
            return True
        raise table.refuse_row(
            row, f"{brief(label)} marks a summary, not data: delete the row, or rename it"
        )
    *above, first = feet[0]
    is_odd = (not first and all(above)) or (not is_number(first) and all(map(is_number, above)))
    for place in numeric:
        if _may_be_sum(feet[place]) and _terms_of_sum(table, place) >= (3 if is_odd else _MANY):
            raise table.refuse_row(
                len(table) - 1,
                f"column {brief(table.names[place])} holds the sum of the rows above: "
                "delete the row if it is a total, or else move it up",
            )
    return False


def _labelled_row(table: Table) -> tuple[int, str] | None:
    """The first row that has the label of a summary in one of the first columns."""
    for place in range(min(len(table.names), 3)):
        if not table.mentions(place, _WORDS):
            continue
        texts = table.column_at(place).texts
        foot = max(len(texts) - 5, 1) if len(set(texts)) == len(texts) else len(texts)
        # A column that names statistics, or sums of several things, has such words above too.
        is_alone = not any(_AT_THE_FOOT.fullmatch(text.lower()) for text in texts[:foot])
        for row, text in enumerate(texts):
            pattern = _AT_THE_FOOT if row >= foot and is_alone and not place else _ANYWHERE
            if pattern.fullmatch(text.lower()):
                return row, text
    return None


def _may_be_sum(foot: list[str]) -> bool:
    """A glance at the last few cells, which spares most columns from being read whole."""
    for mark in ".,":
        plain = [reading(text, mark) or "0" for text in foot]
        with contextlib.suppress(ValueError):
            *above, last = map(float, plain)
            # The half is slack for rounding: exact arithmetic has the last word.
            if min(above) >= 0 and last > max(*above, sum(above) / 2):
                return True
    return False


def _terms_of_sum(table: Table, place: int) -> int:
    """If the column ends in the sum of the rest, how many of those are not zero; or else 0."""
    try:
        *above, last = table.column_at(place).numbers()
        terms = [value for value in above if value]
        return len(terms) if last == total(terms) else 0
    except RefbayesError:
        return 0
