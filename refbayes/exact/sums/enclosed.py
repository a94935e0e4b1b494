"""What a list of numbers knows from its entries' enclosures, and how it is written out."""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterator, Sequence
from typing import TYPE_CHECKING

from flint import arb, ctx

from refbayes.exact.core import deciding, graph
from refbayes.exact.core.balls import precision
from refbayes.exact.core.number import Number

if TYPE_CHECKING:
    from refbayes.exact.core.formula import Writer
    from refbayes.exact.core.identities import Normaliser


class Enclosed:
    # Whether its entries are held, rather than built on demand from other columns.
    is_listed = True

    def __init__(self, numbers: list[Number]) -> None:
        self.numbers = numbers

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: int) -> Number:
        return self.numbers[index]

    def __iter__(self) -> Iterator[Number]:
        return map(self.__getitem__, range(len(self)))

    def signs(self) -> list[int]:
        """The proved sign of each entry."""
        with precision(deciding.FIRST_PRECISION):
            balls = self.balls()
        return [
            1 if x > 0 else -1 if x < 0 else 0 if x.is_zero() else deciding.sign(self[index])
            for index, x in enumerate(balls)
        ]

    def least_sign(self) -> tuple[int, int]:
        """The position of an entry with the least sign, and that sign. With no entries it is 1."""
        signs = self.signs()
        return (signs.index(least), least) if (least := min(signs, default=1)) < 1 else (0, 1)

    def nonzero(self) -> Sequence[int]:
        """The positions of the entries that are not zero."""
        signs, places = self.signs(), range(len(self))
        return places if all(signs) else list(itertools.compress(places, signs))

    def largest(self) -> list[int]:
        """The position of every entry that is not proved smaller than another."""
        with precision(deciding.FIRST_PRECISION):
            balls = self.balls()
            floor = max(map(arb.lower, balls))
            rivals = [index for index, ball in enumerate(balls) if not ball < floor]
        return deciding.not_proved_smaller({index: self[index] for index in rivals})

    def shares(self) -> list[float]:
        """Each entry over the sum, as floats, for drawing at random."""
        with precision(deciding.FIRST_PRECISION):
            balls = self.balls()
            total = sum(balls, arb(0))
            return [float(ball / total) for ball in balls]

    def balls(self) -> list[arb]:
        """The enclosures, at the current precision or from a higher one. For exact/ alone."""
        if vars(self).get("_best", (0,))[0] < ctx.prec:
            self._best = ctx.prec, self._enclose(), dict[bool, list[arb]]()
        return self._best[1]

    def _enclose(self) -> list[arb]:
        return list(map(graph.enclose, self))

    def enclosed_sum(self, start: int, stop: int) -> arb:
        balls = self.balls()
        if (start == 0) == (stop == len(balls)):
            return sum(balls[start:stop], arb(0))
        # Each tail is summed from its own end, to keep its relative accuracy.
        running, is_head = self._best[2], start == 0
        if is_head not in running:
            with precision(self._best[0]):
                running[is_head] = list(itertools.accumulate(balls if is_head else balls[::-1]))
        return running[is_head][stop - start - 1]

    def source(self, writer: Writer) -> str:
        return writer.shared(self, lambda: self._source(writer))

    def _source(self, writer: Writer) -> str:
        return f"[{', '.join(map(writer.write, self))}]"

    def key(self, normaliser: Normaliser) -> Hashable:
        return normaliser.shared(self, lambda: self._key(normaliser))

    def _key(self, normaliser: Normaliser) -> Hashable:
        return tuple(normaliser.form(x).key() for x in self)

    def effort(self, bits: int) -> float:
        return sum(node.op.effort(bits) for node in graph.walk(self.numbers)) + len(self)
