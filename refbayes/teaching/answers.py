"""Answers as students write them."""

from __future__ import annotations

import re
import unicodedata

from refbayes.exact import invalid

# Each is tried in turn, once Unicode's own variants of digits and signs have been made plain.
_SPELLINGS = (
    (r"\N{FRACTION SLASH}", "/"),
    (r"[\N{MINUS SIGN}\N{EN DASH}]", "-"),
    (r"^.*[=≈~]|\$|(?<=[\d%])\.$", ""),
    (r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r"\1/\2"),
    (r"(?i)per ?cent|\\%", "%"),
    (r"\s*([%/x×*^])\s*", r"\1"),
    (r"[x×*]10(?:\^|\*\*)[({]?([-+]?\d+)[)}]?", r"e\1"),
)
_MIXED = re.compile(r"(-?)(\d{1,9}) +(\d{1,9})/(\d{1,9})")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, ])\d{3}(\1\d{3})*(\.\d*)?%?")

# What may part several answers, from the surest to the least sure.
_SEPARATORS = (
    r"\s*;\s*|\s+(?:to|and)\s+",
    r",\s+",
    r"(?<=[\d%])(?:[-\N{EN DASH}]|\s+[-\N{EN DASH}]\s+)(?=[-\d.])",
    r"(?<!\s)\s+(?![\s%])",
    ",",
)


def tidied(answer: str) -> str:
    """One number, in the form that `number` reads. Of an equation, only the end counts.

    >>> [tidied(answer) for answer in ("p ≈ 7,3 %", "1½", "6.7 × 10⁻²", "12,345.6")]
    ['7.3%', '3/2', '6.7e-2', '12345.6']
    """
    # Unicode's plain forms would run an exponent or a fraction into the digits before it.
    typed = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^\g<0>", re.sub("[¼-¾⅐-⅞]", r" \g<0>", answer))
    typed = unicodedata.normalize("NFKC", typed)
    for pattern, plain in _SPELLINGS:
        typed = re.sub(pattern, plain, " ".join(typed.split()))
    if mixed := _MIXED.fullmatch(typed):
        whole, top, bottom = map(int, mixed.groups()[1:])
        return f"{mixed[1]}{whole * bottom + top}/{bottom}"
    if grouped := _GROUPED.fullmatch(typed):
        if grouped.groups() == (",", None, None):
            raise invalid(
                "the answer", answer, "written without a comma, which could be read two ways"
            )
        return typed.replace(grouped[1], "")
    return typed.replace(",", ".") if re.fullmatch(r"[^,.]*\d,\d[^,.]*", typed) else typed


def parted(answer: str, count: int) -> list[str]:
    """So many answers from one line, such as the ends of an interval, if it has so many.

    >>> parted("(0.45, 0.88)", 2), parted("45%-88%", 2)
    (['0.45', '0.88'], ['45%', '88%'])
    """
    inside = re.sub(r"[][()]", "", answer).strip()
    ways = (re.split(separator, inside) for separator in _SEPARATORS)
    return next((parts for parts in ways if len(parts) == count), [inside])
