"""Long lists of exact numbers, with elementwise functions and sums: the weights of a grid."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from flint import arb, ctx

from refbayes.errors import TooLarge
from refbayes.exact import arithmetic, deciding, formatting, graph, identities, inputs
from refbayes.exact.balls import precision
from refbayes.exact.column_sums import ColumnPolynomial, ColumnSum
from refbayes.exact.function import traced
from refbayes.exact.limits import EAGER_BITS, MAX_COLUMN, SHORT_BITS
from refbayes.exact.number import ZERO, Number, Rational, Real, is_open
from refbayes.exact.scaled import Scaled, Unfit, polynomial_at

if TYPE_CHECKING:
    from refbayes.exact.formula import Writer
    from refbayes.exact.identities import Normaliser


# Up to this length, each entry is simply built as its own closed form.
_SHORT = 32
_PROBES = (1, 4, 6, 9, 12)


def check_length(count: int, what: str = "values") -> int:
    if count > MAX_COLUMN:
        shown = f"{count:,}" if count < 10**30 else formatting.brief(count)
        raise TooLarge(f"{shown} {what} are past the limit of {MAX_COLUMN:,}")
    return count


def _are_cheap(samples: Iterable[Number], count: int) -> bool:
    """Whether `count` entries like these are worth building as fractions."""
    fractions = list(itertools.takewhile(lambda x: isinstance(x, Rational), samples))
    if len(fractions) < len(_PROBES):
        return False
    bits = max(arithmetic.size(cast("Rational", x)) for x in fractions)
    denominators = [cast("Rational", x).denominator for x in fractions]
    # With a denominator each, a long column's sum is too long to be a fraction anyway.
    if math.lcm(*denominators) > max(denominators) << 24:
        return count * bits <= 2**18
    return bits <= 256 or count * bits <= 2**22


class Column:
    """An immutable list of numbers.

    >>> Column.of([1, 2, 3]).map(lambda x: 1 / x).sum()
    Fraction(11, 6)
    """

    # Whether entries are costly to build one by one, so that only their enclosures are used.
    _is_lazy = False

    @staticmethod
    def of(values: Iterable[Any], name: str = "a value") -> Column:
        if isinstance(values, Column):
            return values
        if isinstance(values, range):
            check_length(max(0, -((values.start - values.stop) // values.step)))
            return _Integers(Scaled(values))
        items = list(itertools.islice(values, MAX_COLUMN + 1))
        check_length(len(items))
        if all(type(item) is int for item in items):
            return _Integers(Scaled(items))
        if all(isinstance(item, float) for item in items) and all(map(math.isfinite, items)):
            with contextlib.suppress(Unfit):
                return _Integers(Scaled.of_floats(items))
        numbers = [inputs.number(item, name) for item in items]
        try:
            return _Integers(Scaled.of(numbers))
        except Unfit:
            return _Listed(numbers)

    def __len__(self) -> int:
        raise NotImplementedError

    def __getitem__(self, index: int) -> Number:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Number]:
        return map(self.__getitem__, range(len(self)))

    def take(self, indices: Iterable[int]) -> Column:
        """The entries at these positions."""
        return View(self, list(indices))

    def running(self) -> Column:
        """The sums of the first entry, of the first two, and so on."""
        return Running(self)

    def polynomial(self, x: Number) -> Number:
        """The sum of self[k] * x**k."""
        if len(self) <= 1 or (isinstance(x, Rational) and not x):
            return self[0] if len(self) else ZERO
        node = Real(ColumnPolynomial(self), x)
        is_short = isinstance(x, Rational) and len(self) * arithmetic.size(x) <= SHORT_BITS
        return identities.simplified(node, EAGER_BITS) if is_short and not self._is_lazy else node

    def map(self, function: Callable[..., Any], *others: Column) -> Column:
        """`function` of each entry, and of the matching entries of `others`.

        It is called once, on free variables. Each value must be finite.
        """
        columns = (self, *others)
        closed, outer = traced(function, len(columns))
        if outer:
            return _Listed([closed(*row, *outer) for row in zip(*columns, strict=True)])
        integers = [column.scaled for column in columns if isinstance(column, _Integers)]
        if len(integers) == len(columns):
            with contextlib.suppress(Unfit):
                return _Integers(polynomial_at(closed, integers))
        lazy = Mapped(closed, columns)
        count = len(self)
        if count > 1 and any(column._is_lazy for column in columns):
            return lazy
        if count <= _SHORT or _are_cheap((lazy[count * k // 13] for k in _PROBES), count):
            return Column.of(lazy[index] for index in range(count))
        return lazy

    def __mul__(self, other: Column | Number) -> Column:
        if isinstance(other, Column):
            return self.map(lambda x, y: x * y, other)
        return self.map(lambda x: x * other)

    def sum(self, start: int = 0, stop: int | None = None) -> Number:
        """The sum of the entries from `start` up to, but without, `stop`."""
        stop = len(self) if stop is None else stop
        if stop - start <= (1 if self._is_lazy else _SHORT):
            return arithmetic.total(self[index] for index in range(start, stop))
        return Real(ColumnSum(self, start, stop))

    def signs(self) -> list[int]:
        """The proved sign of each entry."""
        with precision(deciding.FIRST_PRECISION):
            quick = [1 if ball > 0 else -1 if ball < 0 else 0 for ball in self._enclosures()]
        return [sign or deciding.sign(self[index]) for index, sign in enumerate(quick)]

    def largest(self) -> list[int]:
        """The position of every entry that is not proved smaller than another."""
        with precision(deciding.FIRST_PRECISION):
            balls = self._enclosures()
            floor = max(ball.lower() for ball in balls)
            rivals = [index for index, ball in enumerate(balls) if not ball < floor]
        return deciding.not_proved_smaller({index: self[index] for index in rivals})

    def shares(self) -> list[float]:
        """Each entry over the sum, as floats, for drawing at random."""
        with precision(deciding.FIRST_PRECISION):
            balls = self._enclosures()
            total = sum(balls, arb(0))
            return [float(ball / total) for ball in balls]

    def _enclosures(self) -> list[arb]:
        if vars(self).get("_best", (0,))[0] < ctx.prec:
            self._best = ctx.prec, self._enclose(), dict[bool, list[arb]]()
        return self._best[1]

    def _enclose(self) -> list[arb]:
        return [graph.enclose(x) for x in self]

    def _enclosed_sum(self, start: int, stop: int) -> arb:
        balls = self._enclosures()
        if (start == 0) == (stop == len(balls)):
            return sum(balls[start:stop], arb(0))
        # Each tail is summed from its own end, to keep its relative accuracy.
        running, is_head = self._best[2], start == 0
        if is_head not in running:
            with precision(self._best[0]):
                running[is_head] = list(itertools.accumulate(balls if is_head else balls[::-1]))
        return running[is_head][stop - start - 1]

    def _named(self, writer: Writer) -> str:
        return writer.shared(self, lambda: self._source(writer))

    def _source(self, writer: Writer) -> str:
        return f"[{', '.join(map(writer.write, self))}]"

    def _numbered(self, normaliser: Normaliser) -> Hashable:
        return normaliser.shared(self, lambda: self._key(normaliser))

    def _key(self, normaliser: Normaliser) -> Hashable:
        return tuple(normaliser.form(x).key() for x in self)

    def _effort(self, bits: int) -> float:
        return len(self)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


class _Integers(Column):
    def __init__(self, scaled: Scaled) -> None:
        self.scaled = scaled

    def __len__(self) -> int:
        return len(self.scaled.integers)

    def __getitem__(self, index: int) -> Number:
        return arithmetic.lowest(self.scaled.integers[index]) * self.scaled.scale

    def take(self, indices: Iterable[int]) -> Column:
        return _Integers(
            Scaled([self.scaled.integers[index] for index in indices], self.scaled.scale)
        )

    def running(self) -> Column:
        return _Integers(Scaled(self._running[1:], self.scaled.scale))

    @cached_property
    def _running(self) -> list[int]:
        return list(itertools.accumulate(self.scaled.integers, initial=0))

    def sum(self, start: int = 0, stop: int | None = None) -> Number:
        if start == 0 and stop is None:
            whole = sum(self.scaled.integers)
        else:
            whole = (
                self._running[len(self) if stop is None else max(start, stop)]
                - self._running[start]
            )
        return arithmetic.lowest(whole) * self.scaled.scale

    def signs(self) -> list[int]:
        sign = deciding.sign(self.scaled.scale)
        return [sign if n > 0 else -sign if n else 0 for n in self.scaled.integers]

    def largest(self) -> list[int]:
        sign, integers = deciding.sign(self.scaled.scale), self.scaled.integers
        best = max(integers) if sign > 0 else min(integers)
        return [index for index, n in enumerate(integers) if n == best or not sign]

    def _enclose(self) -> list[arb]:
        scale = graph.enclose(self.scaled.scale)
        return [scale * n for n in self.scaled.integers]

    def _source(self, writer: Writer) -> str:
        integers = self.scaled.integers
        listed = (
            repr(integers)
            if isinstance(integers, range)
            else f"[{', '.join(map(hex if self.scaled.bits > 2000 else str, integers))}]"
        )
        return f"[mpmath.mpf(n) * {writer.write(self.scaled.scale)} for n in {listed}]"

    def _key(self, normaliser: Normaliser) -> Hashable:
        return tuple(self.scaled.integers), normaliser.form(self.scaled.scale).key()


class _Listed(Column):
    def __init__(self, numbers: list[Number]) -> None:
        self.numbers = numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> Number:
        return self.numbers[index]

    def take(self, indices: Iterable[int]) -> Column:
        return _Listed([self.numbers[index] for index in indices])

    @cached_property
    def _is_open(self) -> bool:
        return any(map(is_open, self.numbers))

    def map(self, function: Callable[..., Any], *others: Column) -> Column:
        if self._is_open:
            return _Listed(
                [inputs.number(function(*row)) for row in zip(self, *others, strict=True)]
            )
        return super().map(function, *others)

    def sum(self, start: int = 0, stop: int | None = None) -> Number:
        return (
            arithmetic.total(self.numbers[start:stop])
            if self._is_open
            else super().sum(start, stop)
        )

    def _effort(self, bits: int) -> float:
        return sum(node.op.effort(bits) for node in graph.walk(self.numbers)) + len(self)


# These are columns too, so they build on the class above.
from refbayes.exact.lazy_columns import Mapped, Running, View  # noqa: E402
