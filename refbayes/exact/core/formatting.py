"""Numbers as text."""

from __future__ import annotations

import re
from itertools import islice
from typing import Any, overload

from flint import fmpz

from refbayes.errors import InvalidInput, RefbayesError, TooLarge, Undecided
from refbayes.exact.core import arithmetic, deciding, inputs, rounding
from refbayes.exact.core.limits import MAX_DIGITS
from refbayes.exact.core.number import Number, Rational, has_free_variable, is_infinite, rational

_SPEC = re.compile(
    r"(?:(?P<fill>.)?(?P<align>[<>=^]))?(?P<sign>[-+ ]?)(?P<no_minus_zero>z?)(?P<alternate>#?)"
    r"(?P<zeros>0?)(?P<width>\d{0,6})(?P<group>[,_]?)(?:\.(?P<places>\d{1,6}))?(?P<kind>[deEfFgG%]?)",
    re.DOTALL,
)
_TYPED_DIGITS = 15


def integer_text(n: int) -> str:
    """`str` refuses integers of over 4,300 digits."""
    return str(n) if n.bit_length() < 2000 else str(fmpz(n))


def _positional(figures: str, point: int) -> str:
    """`figures` with the decimal point after the first `point` of them."""
    if point <= 0:
        return "0." + "0" * -point + figures
    return f"{figures[:point]}.{figures[point:]}" if point < len(figures) else figures


@overload
def digits(x: list[Any] | tuple[Any, ...], n: int = 20) -> list[Any]: ...
@overload
def digits(x: Number | int | float | str, n: int = 20) -> str: ...
def digits(x: Any, n: int = 20) -> Any:
    """x correctly rounded to n significant digits, ties to even. It maps over lists and arrays.

    >>> digits("11/16", 3), digits(exp(-100), 5)
    ('0.688', '3.7201e-44')
    >>> digits(Uniform(0, 1).interval("1/3"), 2)
    ['0.33', '0.67']
    """
    if not isinstance(x, Number) and inputs.is_collection(x):
        return inputs.each(lambda item: digits(item, n), x)
    value, count = inputs.extended(x, "x"), rounding.digit_count(n)
    if is_infinite(value):
        return str(value)
    mantissa, exponent = rounding.significant(value, count)
    if not mantissa:
        return "0"
    sign, figures, point = "-" * (mantissa < 0), integer_text(abs(mantissa)), exponent + count
    if -4 < point <= count:
        return sign + _positional(figures, point)
    return f"{sign}{_positional(figures, 1)}e{point - 1:+03d}"


def text(x: Number, n: int = 20) -> str:
    """n digits of x, or what is known of it. It never refuses."""
    if has_free_variable(x):
        return "a function of a free variable"
    try:
        return digits(x, deciding.cheap_digits(x, n))
    except RefbayesError as refusal:
        if isinstance(refusal, Undecided) and refusal.enclosure is not None:
            return "between {} and {}".format(*(text(end, n + 1) for end in refusal.enclosure))
        if deciding.reach(x) and 0 < (proved := deciding.digits_seen(x)) < n:
            return text(x, proved)
        is_undecided = isinstance(refusal, Undecided)
        return "undecided" if is_undecided else f"a number that cannot be shown, as {refusal}"


def _shown(x: Any, depth: int = 3) -> str:
    """Like `repr`, with the numbers in plain collections written as a user would write them."""
    if isinstance(x, type):
        return x.__name__
    if isinstance(x, Number):
        return brief(x)
    if type(x) not in (list, tuple, dict) or not depth:
        return repr(x)
    items = [_shown(item, depth - 1) for item in islice(x, 40)]
    if isinstance(x, dict):
        values = (_shown(value, depth - 1) for value in x.values())
        return "{" + ", ".join(map("{}: {}".format, items, values)) + "}"
    inner = ", ".join(items)
    return f"[{inner}]" if isinstance(x, list) else f"({inner}{',' * (len(x) == 1)})"


def _short_decimal(x: Rational) -> str | None:
    """x as someone would type it, if it is a decimal with about as few figures as the fraction."""
    mantissa, exponent = rounding.significant(x, _TYPED_DIGITS)
    figures, terms = str(abs(mantissa)).rstrip("0"), str(abs(x)).replace("/", "")
    if mantissa * rational(10) ** exponent != x or len(figures) > len(terms) + 2:
        return None
    return formatted(x, f".{_TYPED_DIGITS}g")


def brief(x: Any) -> str:
    """A short form of any value, for messages and names.

    >>> brief([number("12.16"), number("1/3"), number("67/2048"), number("2e-30")])
    '[12.16, 1/3, 67/2048, 2e-30]'
    """
    if isinstance(x, int) and not isinstance(x, bool):
        x = arithmetic.lowest(x)
    if isinstance(x, Rational):
        is_short = arithmetic.size(x) <= 70
        if is_short and x.denominator == 1:
            return str(x)
        return _short_decimal(x) or (str(x) if is_short else text(x, 12))
    if isinstance(x, Number):
        return text(x, 12)
    try:
        shown = " ".join(map(str.strip, _shown(x).splitlines()))
    except ValueError:
        return f"a {type(x).__name__} that is too long to show"
    return shown if len(shown) <= 80 else shown[:77] + "..."


def latex(x: Number, n: int = 20) -> str:
    """A short fraction, or else n digits, as LaTeX."""
    if is_infinite(x):
        return r"\infty" if x > 0 else r"-\infty"
    if isinstance(x, Rational) and arithmetic.size(x) <= 70:
        top, bottom = x.as_integer_ratio()
        return str(top) if bottom == 1 else rf"{'-' * (top < 0)}\frac{{{abs(top)}}}{{{bottom}}}"
    shown = text(x, n)
    if " " in shown or shown.isalpha():
        return rf"\text{{{shown}}}"
    figures, _, exponent = shown.partition("e")
    return rf"{figures} \times 10^{{{int(exponent)}}}" if exponent else figures


def _unsigned(x: Number, kind: str, places: int, keep_zeros: bool) -> tuple[str, str]:
    """The figures of a non-negative x in one of float's formats, and the suffix."""
    if kind in "f%d":
        places = 0 if kind == "d" else places
        scaled = x * rational(10) ** (places + 2 * (kind == "%"))
        figures = integer_text(rounding.nearest_integer(scaled)).zfill(places + 1)
        return _positional(figures, len(figures) - places), "%" * (kind == "%")
    count = rounding.digit_count(places + 1 if kind == "e" else max(places, 1))
    mantissa, exponent = rounding.significant(x, count)
    figures, point = integer_text(mantissa).zfill(count), exponent + count if mantissa else 1
    if kind == "g" and -4 < point <= count:
        figures, suffix = _positional(figures, point), ""
    else:
        figures, suffix = _positional(figures, 1), f"e{point - 1:+03d}"
    if kind == "g" and "." in figures and not keep_zeros:
        figures = figures.rstrip("0").rstrip(".")
    return figures, suffix


def formatted(x: Number, spec: str) -> str:
    """`format(x, spec)`, as for a float, but with every digit right."""
    parts = _SPEC.fullmatch(spec)
    if parts is None or (parts["kind"] == "d" and x != rounding.floor(x)):
        raise InvalidInput(f"the format {spec!r} does not apply to the number {brief(x)}")
    if int(parts["places"] or 0) > MAX_DIGITS:
        raise TooLarge(f"the format {spec!r} is past the limit of {MAX_DIGITS} digits")
    if parts["kind"] or parts["places"]:
        negative = deciding.sign(x) < 0
        kind, places = parts["kind"].lower() or "g", int(parts["places"] or 6)
        figures, suffix = _unsigned(-x if negative else x, kind, places, bool(parts["alternate"]))
        negative &= not (parts["no_minus_zero"] and not figures.strip("0."))
        whole, point, rest = figures.partition(".")
        whole = (
            re.sub(r"(?<=\d)(?=(?:\d{3})+$)", parts["group"], whole) if parts["group"] else whole
        )
        point = "." if parts["alternate"] else point
        body = whole + point + rest + (suffix.upper() if parts["kind"].isupper() else suffix)
    else:
        negative, body = str(x).startswith("-"), str(x).removeprefix("-")
    sign = "-" if negative else parts["sign"].strip("-")
    fill = parts["fill"] or parts["zeros"] or " "
    align, width = parts["align"] or ("=" if parts["zeros"] else ">"), int(parts["width"] or 0)
    if align == "=":
        return sign + body.rjust(width - len(sign), fill)
    return format(sign + body, f"{fill}{align}{width or ''}")
