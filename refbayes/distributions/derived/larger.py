"""The larger of two independent variables with densities."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

from refbayes.distributions.continuous import Continuous
from refbayes.distributions.derived.atoms import as_table
from refbayes.distributions.derived.fourier import by_series
from refbayes.distributions.derived.independent import joint_mean
from refbayes.distributions.derived.mixture_quantiles import mixture_quantile
from refbayes.distributions.derived.pairs import MAXIMUM, SUM, Pair, is_convolution
from refbayes.distributions.derived.transformed import LocationScale
from refbayes.distributions.derived.truncated import Truncated
from refbayes.distributions.symmetry import Parts, same
from refbayes.distributions.univariate import Univariate
from refbayes.exact import (
    ZERO,
    Number,
    derivative,
    has_free_variable,
    integral,
    is_infinite,
    maximum,
    minimum,
    product,
    total,
    valid_by_construction,
    variable,
)

Range = tuple[Number, Number]


def smooth_ranges(laws: Iterable[Univariate], lower: Number, upper: Number) -> list[Range]:
    """A range cut at every atom and every end of a piece, so that each cdf is smooth inside."""
    cuts: set[Number] = set()
    for piece in (piece for law in laws for _, piece in law.pieces()):
        if piece.has_density:
            cuts.update(piece.support())
        elif piece.support_within(lower, upper):
            cuts.update(as_table(Truncated(piece, lower, upper)).points)
    return list(pairwise([lower, *sorted(cut for cut in cuts if lower < cut < upper), upper]))


def in_range(law: Univariate, method: str, ends: Range, x: Number) -> Number:
    """The "pdf", "cdf" or "sf" inside one of the `smooth_ranges`, as a formula with no kinks."""

    def value(piece: Univariate) -> Number:
        if piece.has_density and piece.support_within(*ends):
            return getattr(piece, f"{method}_inside")(x)  # type: ignore[no-any-return]
        return ZERO if method == "pdf" else getattr(piece, f"{method}_at")(ends[0])

    return total(weight * value(piece) for weight, piece in law.pieces())


def above_all(law: Univariate, rivals: Sequence[Univariate]) -> Number:
    """The chance that a variable with a smooth density exceeds the largest of some others."""

    def within(ends: Range) -> Number:
        def below(x: Number) -> Number:
            return product(in_range(rival, "cdf", ends, x) for rival in rivals)

        if not has_free_variable(chance := below(variable())):
            return chance * law.chance_between(*ends)
        return integral(lambda x: law.pdf_inside(x) * below(x), *ends)

    return total(map(within, smooth_ranges(rivals, *law.support())))


def mean_excess(first: Univariate, second: Univariate, z: Number, upper: bool) -> Number:
    """Of a sum beyond z. Above, it is the integral over y of P(X > z - y) P(Y > y)."""
    laws, tail = (LocationScale(first, z, -1), second), "sf" if upper else "cdf"

    def within(ends: tuple[Number, Number]) -> Number:
        @valid_by_construction()
        def both(y: Number) -> Number:
            other = "cdf" if upper else "sf"
            return in_range(laws[0], other, ends, y) * in_range(laws[1], tail, ends, y)

        if not any(map(is_infinite, ends)):
            return integral(both, *ends)
        # By parts, so that every term has a density, whose own tail bounds the infinite range.
        anchor = next((end for end in ends if not is_infinite(end)), second.mean())
        return integral(lambda y: (anchor - y) * derivative(both)(y), *ends)

    start, stop = laws[not upper].support()[0], laws[upper].support()[1]
    return total(map(within, smooth_ranges(laws, start, stop)))


class Larger(Pair, Continuous):
    """With `ends`, its formulas hold only in that smooth range."""

    def __init__(self, first: Univariate, second: Univariate, ends: Range | None = None) -> None:
        super().__init__(MAXIMUM, first, second)
        self.ends = ends

    @cached_property
    def _ends(self) -> Range:
        """An operand's mass need not fill its stated range."""
        ends = [[piece.support() for _, piece in law.pieces()] for law in self.operands]
        lower = maximum(minimum(start for start, _ in own) for own in ends)
        return lower, maximum(stop for own in ends for _, stop in own)

    @cached_property
    def _ranges(self) -> list[Range]:
        if any(has_free_variable(end) for law in self.operands for end in law.support()):
            return []
        return [self.ends] if self.ends else smooth_ranges(self.operands, *self.support())

    @cached_property
    def _smooth_parts(self) -> Parts:
        held = [ends for ends in self._ranges if self.support_within(*ends)]
        parts = [Truncated(Larger(self.first, self.second, ends), *ends) for ends in held]
        return [(part.kept_mass, part) for part in parts]

    def pieces(self) -> Parts:
        return self._smooth_parts if len(self._ranges) > 1 else super().pieces()

    def support_within(self, lower: Number, upper: Number) -> Range | None:
        if (ends := super().support_within(lower, upper)) is None:
            return None
        held = [own for law in self.operands if (own := law.support_within(*ends))]
        return (min(own[0] for own in held), max(own[1] for own in held)) if held else None

    def _of(self, law: Univariate, method: str, z: Number) -> Number:
        if len(self._ranges) == 1 and has_free_variable(z):
            return in_range(law, method, self._ranges[0], z)
        return getattr(law, f"{method}_at")(z)  # type: ignore[no-any-return]

    def cdf_inside(self, z: Number) -> Number:
        return self._of(self.first, "cdf", z) * self._of(self.second, "cdf", z)

    def sf_inside(self, z: Number) -> Number:
        first, second = self.operands
        return self._of(first, "sf", z) + self._of(first, "cdf", z) * self._of(second, "sf", z)

    def pdf_inside(self, z: Number) -> Number:
        orders = self.operands, self.operands[::-1]
        return total(self._of(a, "pdf", z) * self._of(b, "cdf", z) for a, b in orders)

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        if is_convolution(self) and same((lower, upper), self.support()):
            return joint_mean(self, function)
        if len(self._ranges) < 2 or has_free_variable(lower) or has_free_variable(upper):
            return super().partial_mean(function, lower, upper)
        held = ((w, part, part.support_within(lower, upper)) for w, part in self._smooth_parts)
        return total(w * part.partial_mean(function, *ends) for w, part, ends in held if ends)

    _quantile_guess = Pair.quantile_estimate

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        if len(self._ranges) > 1:
            return mixture_quantile(self, self._smooth_parts, p, upper)
        return super().quantile_inside(p, upper)

    def raw_moment(self, order: int) -> Number:
        if order == 1 and is_convolution(self):  # it is the second, plus the first's lead if any
            lead = Pair(SUM, self.first, LocationScale(self.second, ZERO, -1))
            if series := by_series(lead, is_plain=False):
                return self.second.mean() + series.partial_moment(1, ZERO, lead.support()[1])
        return self.partial_moment(order, *self.support())
