"""Values as both languages have them: numbers, and NumPy object arrays of numbers.

Whole numbers may be Python's, for speed, so division and powers must go through this module.
A missing value is NaN. Indices count from 1.
"""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from refbayes.errors import InvalidInput, TooLarge, Undefined
from refbayes.exact import extended, has_free_variable, integer, total
from refbayes.languages.events import is_missing
from refbayes.languages.work import spend
from refbayes.models import choose

Array = np.ndarray


def array(items: Iterable[Any]) -> Array:
    """Numbers, or arrays of one shape, along a new first axis."""
    parts = list(items)
    if any(type(part) is Array for part in parts):
        return np.stack(parts)
    return np.fromiter(parts, object, len(parts))


def filled(value: Any, *sizes: Any) -> Array:
    """Copies of a number or an array, along new first axes."""
    shape = [fixed(size, "a size") for size in sizes]
    if min(shape, default=0) < 0:
        raise InvalidInput(f"{shape_text(shape)} is negative")
    spend(math.prod(max(size, 1) for size in shape) * np.size(value))
    return np.full((*shape, *shape_of(value)), value, dtype=object)


def shape_of(x: Any) -> tuple[int, ...]:
    return x.shape if type(x) is Array else ()


def shape_text(shape: Sequence[int]) -> str:
    return f"size {' × '.join(map(str, shape))}" if shape else "a single number"


def cells(*values: Any) -> list[Any]:
    """All the numbers, each array's column by column."""
    spend(sum(x.size for x in values if type(x) is Array))
    return [cell for x in values for cell in (x.T.flat if type(x) is Array else [x])]


def names_of(name: str, shape: Sequence[int]) -> list[str]:
    """The elements' names, row by row, as Stan and JAGS spell them."""
    places = (",".join(str(i + 1) for i in place) for place in np.ndindex(*shape))
    return [f"{name}[{place}]" if place else name for place in places]


def elementwise(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function of numbers, extended to arrays of one shape."""

    def mapped(*args: Any) -> Any:
        if Array not in map(type, args):
            return function(*args)
        if len(shapes := {x.shape for x in args if type(x) is Array}) > 1:
            raise InvalidInput(f"{' and '.join(map(shape_text, sorted(shapes)))} do not match")
        spend(math.prod(shape := shapes.pop()))
        columns = (x.flat if type(x) is Array else itertools.repeat(x) for x in args)
        return np.fromiter(map(function, *columns), object).reshape(shape)

    return mapped


def _bounded(operation: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Python's integers grow without limit, and its infinities give NaN unasked. Ours do not."""

    def run(a: Any, b: Any) -> Any:
        result = operation(a, b)
        if type(result) is int:
            return extended(result) if result.bit_length() > 64 else result
        if is_missing(result) and not (is_missing(a) or is_missing(b)):
            raise Undefined(f"this arithmetic on {a} and {b} has no value")
        return result

    return run


def divide(a: Any, b: Any) -> Any:
    return extended(a, "a dividend") / b


def power(a: Any, b: Any) -> Any:
    """In C even NaN to the power 0 is 1."""
    return extended(a, "the base of a power") ** b if has_free_variable(b) or b else 1


ARITHMETIC = {
    "+": elementwise(_bounded(operator.add)),
    "-": elementwise(_bounded(operator.sub)),
    "*": elementwise(_bounded(operator.mul)),
    "/": elementwise(_bounded(divide)),
    "^": elementwise(power),
}


def add_up(items: Iterable[Any]) -> Any:
    terms = list(items)
    return sum(terms) if set(map(type, terms)) <= {int} else total(map(extended, terms))


def dot(a: Any, b: Any) -> Any:
    return add_up(ARITHMETIC["*"](np.ravel(a), np.ravel(b)))


def matrix_product(a: Array, b: Array) -> Array:
    if a.shape[1] != b.shape[0]:
        raise InvalidInput(f"{shape_text(a.shape)} cannot multiply {shape_text(b.shape)}")
    spend(len(a) * b.shape[1], ahead=a.size * b.shape[1])
    return array(dot(row, column) for row in a for column in b.T).reshape(len(a), b.shape[1])


def fixed(x: Any, what: str) -> int:
    """A whole number that the data settle."""
    if type(x) is int:
        return x
    if has_free_variable(x):
        raise TooLarge(f"{what} depends on an unknown, which is not supported")
    return integer(x, what, None)


def span(first: Any, last: Any) -> range:
    return range(fixed(first, "a range"), fixed(last, "a range") + 1)


def _position(index: Any, length: int) -> int:
    if not 1 <= (place := fixed(index, "a list of indices")) <= length:
        raise InvalidInput(f"the index {place} is outside 1 to {length}")
    return place - 1


def key_of(shape: Sequence[int], indices: Sequence[Any]) -> tuple[Any, ...]:
    """NumPy's key for numbers, ranges and None, which is a whole axis.

    An unknown, or a list of indices, takes the whole axis too: see `listed` and `chosen`.
    """
    if len(indices) > len(shape):
        raise InvalidInput(f"there are too many indices for {shape_text(shape)}")
    key: list[Any] = []
    for index, length in zip(indices, shape, strict=False):
        if type(index) is range:
            ends = (_position(index[0], length), _position(index[-1], length)) if index else (0, -1)
            key.append(slice(ends[0], ends[1] + 1))
        elif index is None or type(index) is Array or has_free_variable(index):
            key.append(slice(None))
        else:
            key.append(_position(index, length))
    return tuple(key)


def _kept(indices: Sequence[Any]) -> list[Any]:
    return [i for i in indices if i is None or type(i) in (range, Array) or has_free_variable(i)]


def _crossed(part: Array, indices: Sequence[Any]) -> Any:
    axes = [
        [_position(i, length) for i in index] if type(index) is Array else range(length)
        for index, length in zip(_kept(indices), part.shape, strict=False)
    ]
    spend(math.prod([*map(len, axes), *part.shape[len(axes) :]]))
    return np.ix_(*axes)


def listed(part: Any, indices: Sequence[Any]) -> Any:
    """Of the part that `key_of` gives, what the lists of indices pick."""
    return part[_crossed(part, indices)] if Array in map(type, indices) else part


def chosen(part: Any, indices: Sequence[Any]) -> Any:
    """Of the part that `listed` gives, what the unknown indices pick."""
    for axis, index in reversed(list(enumerate(_kept(indices)))):
        if has_free_variable(index):
            pick = elementwise(lambda *options, k=index: choose(k, dict(enumerate(options, 1))))
            part = pick(*np.moveaxis(part, axis, 0))
    return part


def picked(values: Array, indices: Sequence[Any]) -> Any:
    part = values[key_of(values.shape, indices)]
    return chosen(listed(part, indices), indices) if type(part) is Array else part


def store(values: Array, indices: Sequence[Any], new: Any) -> None:
    for index in filter(has_free_variable, indices):
        fixed(index, "the element that is assigned")
    key = key_of(values.shape, indices)
    if Array in map(type, indices):
        values, key = values[key], _crossed(values[key], indices)
    if (shape := shape_of(values[key])) != shape_of(new):
        raise InvalidInput(f"{shape_text(shape_of(new))} is assigned to {shape_text(shape)}")
    spend(math.prod(shape))
    values[key] = new


def fold(function: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    """A function of two numbers, as one of all the numbers in its arguments."""
    return lambda *values: reduce(function, cells(*values))
