"""Data files as people save them. Whatever is left out is counted, and what is unclear refused."""

from __future__ import annotations

import csv
import io
import itertools
import math
import re
from array import array
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import click

from refbayes.cli.cells import Cells, is_number
from refbayes.cli.layout import NO_SEPARATOR, Layout, find_layout, folded, is_comment, rows_of
from refbayes.cli.refusals import suggestion
from refbayes.cli.totals import ends_in_totals
from refbayes.errors import InvalidInput, TooLarge
from refbayes.exact import brief

MAX_BYTES = 500_000_000

# Few enough that the garbage collector is never set off.
_CHUNK_ROWS = 250

# Such as "Source: the census".
_PROSE = re.compile(r"[^\W\d]:|[^\W\d] +\w+ +\w")

# What spreadsheets write. Of the rarer encodings, some would read a separator as part of a letter.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949"),
)
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x1f\x8b": "compressed",
    b"PAR1": "a Parquet file",
    b"\x93NUMPY": "a NumPy array",
}


def read_table(
    path: str | Path, wanted: str | None = None, decimal_mark: str | None = None
) -> Table:
    """The table in a file, or for "-" on standard input.

    `wanted` is the name of any one column, if known: it helps to tell the header from a title.
    """
    try:
        with click.open_file(str(path), "rb") as file:
            # In blocks, since one read would reserve the whole limit for the smallest file.
            blocks = iter(lambda: file.read(2**20), b"")
            content = b"".join(itertools.islice(blocks, MAX_BYTES // 2**20 + 1))
    except OSError as problem:
        raise InvalidInput(f"cannot read {path}: {problem.strerror}") from None
    if len(content) > MAX_BYTES:
        raise TooLarge(f"{path} is past the limit of {MAX_BYTES:,} bytes")
    return Table(content, "standard input" if str(path) == "-" else str(path), wanted, decimal_mark)


def _as_utf8(content: bytes, file: str) -> bytes:
    import chardet

    for start, kind in _NOT_TEXT.items():
        if content.startswith(start):
            raise InvalidInput(f"{file} is {kind}, not text: save the table as CSV")
    guess = chardet.detect(content, max_bytes=len(content) or 1, include_encodings=_ENCODINGS)
    text = content.decode(guess["encoding"] or "utf-8", "replace")
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}").encode()


class Table:
    """`names` are the columns' names. `left_out` counts the lines that are not data, by kind.

    >>> table = Table(b"Pumps\\nPump;Hours\\nA;94,3\\nB;NA\\n", "pumps.csv")
    >>> table.names, table.column("hours").numbers(), table.notes()
    (['Pump', 'Hours'], [Fraction(943, 10), None], ['1 line above the header'])
    """

    def __init__(
        self, content: bytes, file: str, wanted: str | None = None, decimal_mark: str | None = None
    ) -> None:
        self.file, self._decimal_mark = file, decimal_mark
        content = _as_utf8(content, file)

        def lines() -> Iterable[str]:
            return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline="")

        layout = find_layout(lines, wanted)
        if layout is None:
            raise InvalidInput(f"{file} has no rows that can be read")
        self.has_header, self._separator = bool(layout.header_line), layout.separator
        width = max(place for place, name in enumerate(layout.names) if name) + 1
        self.names = layout.names[:width]
        self.left_out: Counter[str] = Counter()
        self._lines, self._first_footnote = array("L"), 0
        # Each column is kept as a few long strings, which take no more room than the file.
        self._chunks: list[list[str]] = [[] for _ in self.names]
        self._read(lines(), layout)
        if self._first_footnote and self._first_footnote < max(self._lines[-1:], default=math.inf):
            raise self._ragged(self._first_footnote, 1)
        if ends_in_totals(self):
            self._lines.pop()
            self.left_out["row{s} of totals"] += 1

    def __len__(self) -> int:
        return len(self._lines)

    def notes(self) -> list[str]:
        """What was left out, in words."""
        return [
            f"{count:,} {kind.format(s='s' * (count != 1))}"
            for kind, count in self.left_out.items()
        ]

    def column(self, name: str) -> Cells:
        """The column of this name, in any letter case."""
        places = [place for place, given in enumerate(self.names) if given == name]
        places = places or [
            p for p, given in enumerate(self.names) if folded(given) == folded(name)
        ]
        if len(places) > 1:
            raise InvalidInput(
                f"{self.file}: columns {places[0] + 1} and {places[1] + 1} are both named "
                f"{brief(name)}: rename one"
            )
        if not places:
            hint = suggestion(name, self.names) * self.has_header
            hint = hint or f": it has {self.listed_names()}"
            raise InvalidInput(f"{self.file} has no column {brief(name)}{hint}")
        return self.column_at(places[0])

    def column_at(self, place: int) -> Cells:
        """The column at this place, counted from 0."""
        texts = [text.strip() for chunk in self._chunks[place] for text in chunk.split("\0")]
        del texts[len(self) :]
        name = self.names[place]
        return Cells(self.file, name, texts, self._lines, self._separator, self._decimal_mark)

    def listed_names(self) -> str:
        listed = ", ".join(map(brief, self.names[:20])) + ", ..." * (len(self.names) > 20)
        return listed if self.has_header else f"no header, so its columns are {listed}"

    def last_cells(self, place: int, count: int) -> list[str]:
        """The foot of a column, without reading the rest."""
        cells = "\0".join(self._chunks[place][-2:]).rsplit("\0", count)
        return [cell.strip() for cell in cells[-count:]]

    def mentions(self, place: int, words: Iterable[str]) -> bool:
        """Whether any of these lower-case words is anywhere in a column."""
        text = "\0".join(self._chunks[place]).lower()
        return any(word in text for word in words)

    def refuse_row(self, row: int, problem: str) -> InvalidInput:
        return self._refuse(self._lines[row], problem)

    def _ragged(self, line: int, count: int) -> InvalidInput:
        advice = "keep the separators of empty cells, and start a note with '# '"
        if count > len(self.names):
            advice = "name every column, and quote a cell that holds a separator"
        cells = f"{count} cell{'s' * (count != 1)}"
        return self._refuse(line, f"the row has {cells}, not {len(self.names)}: {advice}")

    def _refuse(self, line: int, problem: str) -> InvalidInput:
        return InvalidInput(f"{self.file}, line {line}: {problem}")

    def _read(self, lines: Iterable[str], layout: Layout) -> None:
        reader, rows, line = rows_of(lines, layout.separator), [], 0
        width, first_name = len(self.names), self.names[0]
        blank = []
        try:
            for row in reader:
                start, line = line + 1, reader.line_num
                first = row[0].strip() if row else ""
                is_plain = (
                    len(row) == width and first and first[0] not in "#`" and first != first_name
                )
                if not (is_plain and line > layout.header_line):
                    if line > layout.header_line and not "".join(row).strip():
                        blank.append(start)
                        continue
                    if not self._is_data(row, line, layout):
                        continue
                    row = row[:width]
                if blank:
                    rows += self._between_rows(blank)
                    blank = []
                rows.append(row)
                self._lines.append(start)
                if len(rows) >= _CHUNK_ROWS:
                    self._store(rows)
        except csv.Error as problem:
            raise self._refuse(
                line + 1, f"cannot read the row: {problem} (check its quotes)"
            ) from None
        self._store(rows)

    def _between_rows(self, blank: list[int]) -> list[list[str]]:
        """With one column, an empty line among the data is how an empty cell is saved."""
        if self._separator == NO_SEPARATOR and len(self):
            self._lines.extend(blank)
            return [[""] * len(self.names)] * len(blank)
        self.left_out["empty row{s}"] += len(blank)
        return []

    def _is_data(self, row: list[str], line: int, layout: Layout) -> bool:
        """Whether an unusual row is data. If it is not, it is counted."""
        cells, width = [cell.strip() for cell in row], len(self.names)
        if line == layout.header_line or not any(cells):
            return False
        if is_comment(cells):
            kind = "comment line{s}"
        elif line < layout.header_line:
            kind = "line{s} above the header"
        elif self.has_header and cells[:width] == self.names:
            if width == 1 or any(map(is_number, cells)):
                raise self._refuse(line, "this row is the same as the header: is the header data?")
            kind = "repeated header{s}"
        elif width > 1 and len(cells) == 1 and _PROSE.search(cells[0]):
            self._first_footnote = self._first_footnote or line
            kind = "line{s} below the table"
        elif len(cells) < width or any(cells[width:]):
            raise self._ragged(line, len(cells))
        else:
            return True
        self.left_out[kind] += 1
        return False

    def _store(self, rows: list[list[str]]) -> None:
        if rows:
            for chunks, cells in zip(self._chunks, zip(*rows, strict=True), strict=True):
                chunks.append("\0".join(cells))
            rows.clear()
