"""From the text of an expression to its tree, with advice on the usual slips."""

from __future__ import annotations

import ast
import re
import warnings

from refbayes.errors import InvalidInput, TooLarge
from refbayes.exact import brief

MAX_DEPTH = 100

_STRING = r"""("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|“[^“”]*+”|‘[^‘’]*+’)"""
_PLAIN_SIGNS = str.maketrans("−–×÷（），\xa0\u2009\u202f\u3000", "--*/(),    ")

_SLIPS = (
    (r"\d% *([,)\]]|$)", 'a percentage goes in quotes: "2%"'),
    (r"^\w+ *(=|<-)(?!=)", "there are no variables: write one expression"),
    (r"\d(;| ) *\d", "put commas between values"),
)


def as_typed(source: str) -> str:
    """Without the typography of slides and word processors, except inside strings."""
    if source.isascii():
        return source.strip()
    parts = re.split(_STRING, source)
    parts[::2] = (part.translate(_PLAIN_SIGNS) for part in parts[::2])
    parts[1::2] = (repr(part[1:-1]) if part[0] in "“‘" else part for part in parts[1::2])
    return "".join(parts).strip()


def parse(source: str) -> ast.expr:
    if not source:
        raise InvalidInput("the expression is empty")
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source, mode="eval").body
    except (RecursionError, MemoryError):
        raise TooLarge(f"{too_deep()}, or has thousands of terms: use sum([...])") from None
    except SyntaxError as problem:
        if "too many nested" in problem.msg:
            raise too_deep() from None
        if "Exceeds the limit" in problem.msg:
            raise TooLarge("a whole number is past the limit of 4,300 digits") from None
        place = f" at character {problem.offset}" if problem.offset else ""
        advice = next((f" ({words})" for slip, words in _SLIPS if re.search(slip, source)), "")
        raise InvalidInput(f"cannot read {brief(source)}{place}: {problem.msg}{advice}") from None
    except ValueError as problem:
        raise InvalidInput(f"cannot read {brief(source)}: {problem}") from None


def too_deep() -> TooLarge:
    return TooLarge(f"the expression is nested past the limit of {MAX_DEPTH} levels")
