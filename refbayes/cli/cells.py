"""One column of a data file, read as text, numbers or counts."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import MAX_PREC, Context, Decimal
from functools import cached_property
from itertools import filterfalse, product, repeat
from typing import Any

from refbayes.errors import InvalidInput, RefbayesError
from refbayes.exact import Column, Number, brief, integer, number

_MISSING = frozenset(
    "".join(letters)
    for word in ("", "na", "n/a", "#n/a", "<na>")
    for letters in product(*zip(word, word.upper(), strict=True))
)

# NFKC would do this too, but would also turn 2² into 22.
_ASCII = {
    **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)},
    **str.maketrans(
        "\N{MINUS SIGN}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}’", "-   '"
    ),
}


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}([{other} '])[0-9]{{3}}(?:\1[0-9]{{3}})*)"
    unsigned = rf"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?"
    return re.compile(rf"[-+]?(?:{unsigned}(?: ?%)?|[0-9]+/0*[1-9][0-9]*)")


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_MARK_NAMES = {".": "point", ",": "comma"}


def is_missing(text: str) -> bool:
    return text in _MISSING


def reading(text: str, mark: str) -> str | None:
    """A cell in the form that `number` reads, if it is a number with this decimal mark.

    >>> reading("1.234,5", ","), reading("1.234,5", ".")
    ('1234.5', None)
    """
    if not text.isascii():
        text = text.translate(_ASCII)
    if (parts := _NUMBER[mark].fullmatch(text)) is None:
        return None
    return text if mark == "." and not parts[1] else text.translate(_TO_PLAIN[mark])


def is_number(text: str) -> bool:
    return bool(reading(text, ".") or reading(text, ","))


@dataclass(frozen=True)
class Cells:
    """A column. `texts` are its cells without surrounding spaces, and `lines` are their lines."""

    file: str
    name: str
    texts: list[str]
    lines: Sequence[int]
    separator: str
    decimal_mark: str | None = None

    def refuse(self, text: str, problem: str) -> InvalidInput:
        """The error for the first cell that holds this text."""
        line = self.lines[self.texts.index(text)]
        place = f"{self.file}, line {line}, column {brief(self.name)}"
        return InvalidInput(f"{place}: {brief(text)} {problem}")

    def distinct(self) -> list[str]:
        """The different cells that are not missing, in the order in which they first come."""
        return self._distinct

    @cached_property
    def _distinct(self) -> list[str]:
        return list(filterfalse(is_missing, dict.fromkeys(self.texts)))

    def readings(self) -> dict[str, str]:
        """Each different cell that is not missing, with a decimal point and no digit groups."""
        return dict(zip(self._distinct, self._plain, strict=True))

    @cached_property
    def _plain(self) -> list[str]:
        texts = self._distinct
        if self.decimal_mark is None and all(map(_PLAIN_WHOLE.fullmatch, texts)):
            return texts
        marks = self.decimal_mark or ".,"
        found = [plain for mark in marks if (plain := _read_all(texts, mark)) is not None]
        if not found:
            raise self._not_numbers(texts, marks)
        if len(found) == 2 and found[0] != found[1] and not self._points_are_decimal(texts):
            text, *ways = next(row for row in zip(texts, *found, strict=True) if row[1] != row[2])
            raise self.refuse(
                text,
                f"is {ways[0]} with a decimal point but {ways[1]} with a decimal comma: "
                "say which with --decimal-mark . or --decimal-mark ,",
            )
        return found[0]

    def _points_are_decimal(self, texts: list[str]) -> bool:
        """Whether cells such as 1.234 surely have a decimal point, and not grouped digits."""
        if self.separator == ";" or any("," in text.translate(_ASCII) for text in texts):
            return False
        return self.separator == "," or all("." in text for text in texts)

    def _not_numbers(self, texts: list[str], marks: str) -> InvalidInput:
        for text in texts:
            if not is_number(text):
                return self.refuse(text, "is not a number (a missing value is empty or NA)")
        misfits = {mark: [text for text in texts if not reading(text, mark)] for mark in marks}
        usual = min(marks, key=lambda mark: len(misfits[mark]))
        return self.refuse(
            misfits[usual][0], f"does not fit a column with a decimal {_MARK_NAMES[usual]}"
        )

    def numbers(self, check: Callable[[str, str], Any] = number) -> list[Any]:
        """The exact numbers, with None where one is missing. `check` may be `positive` or such."""
        values: dict[str, int | Number] = {}
        for text, plain in zip(self._distinct, self._plain, strict=True):
            try:
                values[text] = check(plain, "it")
            except RefbayesError as refusal:
                error = self.refuse(text, f"will not do: {refusal}")
                raise type(refusal)(str(error)) from None
        return list(map(values.get, self.texts))

    def sample(self) -> Column:
        """The numbers that are not missing. Decimals are held as integers over one power of ten."""
        plain = self._plain
        if not plain or not all(map(_SHORT_DECIMAL.fullmatch, plain)):
            return Column.of(value for value in self.numbers() if value is not None)
        # No last digit lies further from its number's first than the longest cell is long.
        places = max(map(len, plain)) - min(map(Decimal.adjusted, map(Decimal, plain)))
        scaled = map(Context(prec=MAX_PREC).scaleb, map(Decimal, plain), repeat(places))
        integers = dict(zip(self._distinct, map(int, scaled), strict=True))
        known = map(integers.__getitem__, filterfalse(is_missing, self.texts))
        return Column.of(known) * number(10) ** -places

    def counts(self) -> list[int | None]:
        """The whole numbers, which may be saved as 3.0, with None where one is missing."""
        return self.numbers(_count)

    def values(self) -> list[Any]:
        """Numbers, or labels if most cells are not numbers, with None where one is missing."""
        present = [text for text in self.texts[:1000] if not is_missing(text)]
        if 2 * sum(map(is_number, present)) >= len(present):
            return self.numbers(_int_or_number)
        return [None if is_missing(text) else text for text in self.texts]


_PLAIN_WHOLE = re.compile(r"-?[0-9]{1,18}")
_SHORT_DECIMAL = re.compile(r"[-+]?[0-9.]{1,30}(?:[eE][-+]?0*[0-3]?[0-9])?")


def _read_all(texts: list[str], mark: str) -> list[str] | None:
    plain = []
    for text in texts:
        if (found := reading(text, mark)) is None:
            return None
        plain.append(found)
    return plain


def _int_or_number(text: str, name: str) -> int | Number:
    return int(text) if _PLAIN_WHOLE.fullmatch(text) else number(text, name)


def _count(text: str, name: str) -> int:
    return integer(_int_or_number(text, name), "a count")
