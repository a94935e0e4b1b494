"""Answers as students write them."""

from __future__ import annotations

import re
import unicodedata

from refbayes.exact import invalid

# Each is tried in turn, once Unicode's own variants of digits and signs have been made plain.
_SPELLINGS = (
    (r"\N{FRACTION SLASH}", "/"),
    (r"[\N{MINUS SIGN}\N{EN DASH}]", "-"),
    (r"^.*(?<![<>!/=≈~])[=≈~]+|\$|(?<=[\d%])\.$", ""),
    (r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}", r" \1/\2 "),
    (r"^([-+]) ", r"\1"),
    (r"(?i)per ?cent|\\%", "%"),
    (r"\s*([%/x×*^])\s*", r"\1"),
    # After a fraction, the exponent would be read as part of its denominator.
    (r"^([^/]*)[x×*]10(?:\^|\*\*)[({]?([-+]?\d+)[)}]?", r"\1e\2"),
    # Otherwise 0e99 would be right, to its last digit, for any value.
    (r"^([-+]?[0.,]+)[eE]\+?\d+(?=%?$)", r"\1"),
)
_MIXED = re.compile(r"([-+]?)(\d{1,9}) +(\d{1,9})/(\d{1,9})(%?)")
_TWO_EQUATIONS = re.compile(r"^[^=≈]*[=≈].*(?:[<>≤≥]|\bor\b).*[=≈]")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([, ])\d{3}(\1\d{3})*(\.\d*)?%?")

# What may part several answers, from the surest to the least sure.
_DASH = r"(?:[-\N{EN DASH}]|\s+[-\N{EN DASH}]\s+)"
_SEPARATORS = (
    r"\s*;\s*",
    r",\s+(?:and\s+)?",
    r"[,;]?\s+(?:to|and)\s+|[,;]\s+",
    rf"(?<=[\d%]){_DASH}(?=[-\N{{MINUS SIGN}}\d.])",
    r"(?<!\s)\s+(?![\s%])",
    ",",
)


def tidied(answer: str) -> str:
    """One number, in the form that `number` reads. Of an equation, only the end counts.

    >>> [tidied(answer) for answer in ("p ≈ 7,3 %", "1½", "6.7 × 10⁻²", "12,345.6")]
    ['7.3%', '3/2', '6.7e-2', '12345.6']
    """
    if _TWO_EQUATIONS.search(re.sub(r"\([^()]*\)", "", answer)):
        raise invalid("the answer", answer, "one number, or one equation")
    # Unicode's plain forms would run an exponent or a fraction into the digits before it.
    typed = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^\g<0>", re.sub("[¼-¾⅐-⅞]", r" \g<0>", answer))
    typed = unicodedata.normalize("NFKC", typed)
    for pattern, plain in _SPELLINGS:
        typed = re.sub(pattern, plain, " ".join(typed.split()))
    if mixed := _MIXED.fullmatch(typed):
        whole, top, bottom = map(int, mixed.groups()[1:4])
        return f"{mixed[1]}{whole * bottom + top}/{bottom}{mixed[5]}"
    if grouped := _GROUPED.fullmatch(typed):
        if grouped.groups() == (",", None, None):
            raise invalid(
                "the answer", answer, "written without a comma, which could be read two ways"
            )
        return typed.replace(grouped[1], "")
    return typed.replace(",", ".") if re.fullmatch(r"[^,.]*\d,\d[^,.]*", typed) else typed


def parted(answer: str, count: int) -> list[str]:
    """So many answers from one line, such as the ends of an interval, if it has so many.

    >>> parted("(0.45, 0.88)", 2), parted("45-88%", 2)
    (['0.45', '0.88'], ['45%', '88%'])
    """
    # Brackets go, but for those of a name such as f(x). The ends of a range share a per cent sign.
    inside = re.sub(r"([^\W\d]\([^()]*\))|[][()]", r"\1", answer).strip()
    inside = re.sub(rf"\d(?=(?:{_DASH}|\s+to\s+)[-\d.,]+\s*(?:%|per ?cent))", r"\g<0>%", inside)
    ways = (re.split(separator, inside) for separator in _SEPARATORS)
    return next((parts for parts in ways if len(parts) == count), [inside])
