"""A distribution confined to an interval."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from refbayes.distributions.base import nesting_over
from refbayes.distributions.counting import ByRatios, Counting
from refbayes.distributions.derived.atoms import as_table, value_count
from refbayes.distributions.derived.mixture import Mixture
from refbayes.distributions.derived.pairs import Pair
from refbayes.distributions.derived.transformed import Relabelled
from refbayes.distributions.discrete import Discrete
from refbayes.distributions.families.finite import Finite
from refbayes.distributions.families.improper import Flat, LogFlat
from refbayes.distributions.families.log_uniform import LogUniform
from refbayes.distributions.families.normal import Normal
from refbayes.distributions.families.uniform import Uniform
from refbayes.distributions.generic.mass_regions import Slope
from refbayes.distributions.generic.tables import WithMasses
from refbayes.distributions.moments import Order
from refbayes.distributions.symmetry import Parts, same
from refbayes.distributions.univariate import Answer, Univariate
from refbayes.errors import Undefined
from refbayes.exact import (
    HALF,
    INFINITY,
    ONE,
    ZERO,
    FallingWeights,
    Number,
    SignInterval,
    brief,
    estimate,
    has_free_variable,
    invalid,
    is_evidently_positive,
    is_infinite,
    limit,
    log,
    maximum,
    minimum,
    nonnegative,
    simplified,
)
from refbayes.exact.algebra import Unknown, unknowns_in

if TYPE_CHECKING:
    from numpy.random import Generator

_FEW_VALUES = 200


class Truncated(WithMasses):
    """`dist` given that lower <= X <= upper. An improper prior is proper between finite bounds.

    >>> Truncated(Beta(11, 5), lower="1/2").mean()
    Fraction(693209, 986464)
    """

    def __init__(self, dist: Univariate, lower: Any = None, upper: Any = None) -> None:
        if not isinstance(dist, Univariate):
            raise invalid("dist", dist, "a distribution of one number")
        self.dist = dist
        self.lower = -INFINITY if lower is None else dist.point(lower, "lower")
        self.upper = INFINITY if upper is None else dist.point(upper, "upper")
        is_free = has_free_variable(self.lower) or has_free_variable(self.upper)
        ends = self._free_ends() if is_free else self._ends_of_mass()
        law: Univariate = dist.whole if isinstance(dist, Truncated) else dist
        if not any(map(is_infinite, ends)):
            if isinstance(law, Flat):
                law = Uniform(*ends)
            elif isinstance(law, LogFlat) and ends[0]:
                law = LogUniform(*ends)
        self.whole: Univariate = law
        self.nesting = nesting_over(law)
        self._ends, self.is_proper = ends, law.is_proper
        inside = [leaf for _, leaf in law.leaves() if is_free or leaf.support_within(*ends)]
        self.has_atoms = any(leaf.has_atoms for leaf in inside)
        self.has_density = any(leaf.has_density for leaf in inside)
        self.is_whole = all(leaf.is_whole for leaf in inside)
        between = law.chance_between
        free = [x for end in ends for x in unknowns_in(end)]
        if free and isinstance(law, Discrete) and all(isinstance(x, Unknown) for x in free):
            between = law.chance_between_wholes  # the model checks that they are
        self._mass_kept = between(*ends) if law.is_proper else ONE
        if not has_free_variable(self._mass_kept) and not self._mass_kept:
            raise Undefined(f"{dist} has no mass between {brief(ends[0])} and {brief(ends[1])}")

    def _ends_of_mass(self) -> tuple[Number, Number]:
        if self.lower > self.upper:
            raise invalid("lower", self.lower, f"at most upper, {brief(self.upper)}")
        if (ends := self.dist.support_within(self.lower, self.upper)) is None:
            raise Undefined(
                f"{self.dist} has no mass between {brief(self.lower)} and {brief(self.upper)}"
            )
        return ends

    def _free_ends(self) -> tuple[Number, Number]:
        """With a free variable in a bound, the check on their order is put off."""
        start, stop = self.dist.support()
        start, stop = maximum(self.lower, start), minimum(self.upper, stop)
        if not (is_infinite(start) or is_infinite(stop)):
            nonnegative(stop - start, "upper - lower")
        return start, stop

    @property
    def kept_mass(self) -> Number:
        """The mass that `dist` has between the bounds."""
        if isinstance(self.dist, Truncated) and self.dist.is_proper:
            return self.whole_share / self.dist.whole_share
        return self.whole_share

    @property
    def whole_share(self) -> Number:
        """The mass that the whole law has there, before any truncation."""
        self._require_proper()
        return self._mass_kept

    def _require_proper(self) -> None:
        if not self.is_proper:
            raise Undefined(f"{self} is improper: it needs data, or bounds on both sides")

    def _given(self, quantity: Number) -> Number:
        """Over a few whole numbers, a factor such as a Poisson's exp(-rate) cancels."""
        result = quantity / self.whole_share
        is_short = isinstance(self.whole, Counting) and self._ends[1] < _FEW_VALUES
        return simplified(result) if is_short else result

    def support(self) -> tuple[Number, Number]:
        return self._ends

    def support_within(self, lower: Number, upper: Number) -> tuple[Number, Number] | None:
        lower, upper = maximum(lower, self._ends[0]), minimum(upper, self._ends[1])
        return self.whole.support_within(lower, upper) if lower <= upper else None

    @cached_property
    def _equivalent(self) -> Univariate | None:
        """The same law with the bounds taken inside, where the whole is a table or a mixture."""
        if isinstance(law := self.whole, Finite):
            return law.within(*self._ends)
        if isinstance(law, Relabelled):
            image = law.of(Truncated(law.dist, *law.preimage(*self._ends)))
            return as_table(image) if value_count(image) <= _FEW_VALUES else image
        if isinstance(law, Pair) and law.has_atoms and not isinstance(law, Discrete):
            return law.law.within(*self._ends)  # type: ignore[attr-defined,no-any-return]
        return None if (leaves := law.leaves())[0][1] is law else _confined(leaves, *self._ends)

    def pieces(self) -> Parts:
        if self._equivalent:
            return self._equivalent.pieces()
        pieces = self.whole.pieces()
        return (
            super().pieces() if pieces[0][1] is self.whole else _confined(pieces, *self._ends).parts
        )

    def leaves(self) -> Parts:
        return self._equivalent.leaves() if self._equivalent else super().leaves()

    def modes(self) -> list[Any]:
        return self._equivalent.modes() if self._equivalent else super().modes()

    def hpd_at(self, level: Number) -> list[Any]:
        return self._equivalent.hpd_at(level) if self._equivalent else super().hpd_at(level)

    def entropy(self) -> Number:
        if self._equivalent:
            return self._equivalent.entropy()
        return self.whole.entropy_within(*self._ends, self.whole_share)

    def by_turns(self, dist: Univariate, tail: Number, answer: Answer) -> list[Any]:
        return self.whole.by_turns(dist, tail, answer)

    def reflected(self, centre: Number) -> Univariate | None:
        mirror = self.dist.reflected(centre)
        return mirror and Truncated(mirror, 2 * centre - self.upper, 2 * centre - self.lower)

    def symmetry_centre(self) -> Number | None:
        centre, (start, stop) = self.whole.symmetry_centre(), self._ends
        if is_infinite(start) or is_infinite(stop):
            return centre if is_infinite(start) and is_infinite(stop) else None
        return centre if centre is not None and same(start + stop, 2 * centre) else None

    def _monotone_intervals(self) -> list[SignInterval]:
        (start, stop), kept = self._ends, self.whole_share
        formulas: dict[int, Callable[[Number], Number]] = {}
        return [
            SignInterval(
                s.start if s.start >= start else start,
                s.stop if s.stop <= stop else stop,
                s.sign,
                formulas.setdefault(id(s.function), partial(_scaled, s.function, kept)),
            )
            for s in self.whole.monotone_intervals
            if s.start < stop and s.stop > start
        ]

    def _slopes(self) -> list[Slope] | None:
        return self.whole.slopes_within(*self._ends) if isinstance(self.whole, ByRatios) else None

    def all_falling_weights(self, factor: Number) -> list[FallingWeights] | None:
        if not isinstance(self.whole, ByRatios):
            return None
        return self.whole.falling_weights(*self._ends, factor / self.whole_share)

    def compare_masses(self, j: Number, k: Number) -> int:
        return self.whole.compare_masses(j, k)

    def log_masses(self, lower: Number, upper: Number) -> Any:
        return self.whole.log_masses(lower, upper)

    def log_ceiling(self, x: Number) -> Number:
        """A normal density falls from its top at least as fast as the whole law does.

        Within 1 / rate of the top, on one side, it stays above exp(-rate × distance) times that.
        """
        if type(law := self.whole) is not Normal:
            return super().log_ceiling(x)
        (lower, upper), width = self._ends, self._ends[1] - self._ends[0]
        below, above = maximum(lower - law.loc, ZERO), maximum(law.loc - upper, ZERO)
        top, rate = law.loc + below - above, 1 / law.sd + (below + above) / law.variance
        rate += ZERO if is_infinite(width) else 2 / width
        return log(rate * 8 / 5) - (x - top) ** 2 / (2 * law.variance)

    def pdf_inside(self, x: Number) -> Number:
        return self.whole.pdf_inside(x) / self._mass_kept

    def pdf_at(self, x: Number) -> Number:
        if self._equivalent:
            return self._equivalent.pdf_at(x)
        self._require_proper()
        return super().pdf_at(x)

    def pdf_at_end(self, x: Number) -> Number:
        height = self.whole.pdf_at(x)
        if not (has_free_variable(height) or any(same(x, end) for end in self.whole.support())):
            # The whole law's density may jump there.
            height = limit(self.whole.pdf_inside, x, 1 if x == self._ends[0] else -1)
        return height / self.whole_share

    def pmf_at(self, x: Number) -> Number:
        is_inside = self._ends[0] <= x <= self._ends[1]
        return self._given(self.whole.pmf_at(x)) if is_inside else ZERO

    @cached_property
    def _is_high(self) -> bool:
        """Whether the range lies in the upper half, where the law's sf loses fewer digits."""
        below = self.whole.chance_below(self._ends[0])
        if has_free_variable(below):
            return same(self._ends[1], self.whole.support()[1])
        return is_evidently_positive(below - HALF)

    def cdf_inside(self, x: Number) -> Number:
        if self.is_halfway(x):
            return HALF
        law, start = self.whole, self._ends[0]
        head = (
            law.chance_from(start) - law.sf_inside(x)
            if self._is_high
            else law.cdf_inside(x) - law.chance_below(start)
        )
        return self._given(head)

    def sf_inside(self, x: Number) -> Number:
        if self.is_halfway(x):
            return HALF
        law, stop = self.whole, self._ends[1]
        if is_evidently_positive(HALF - law.cdf_at(stop)) or (
            has_free_variable(self._mass_kept)
            and same(self._ends[0], law.support()[0])
            and not self._is_high
        ):
            return self._given(law.cdf_at(stop) - law.cdf_inside(x))
        return self._given(law.sf_inside(x) - law.sf_at(stop))

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        law, (start, stop) = self.whole, self._ends
        if not law.is_whole and self._equivalent:  # it may have few values, where the whole has not
            return self._equivalent.quantile_at(p, upper)
        if is_evidently_positive(p - HALF):
            p, upper = 1 - p, not upper
        if upper:
            level = law.sf_at(stop) + p * self.whole_share
            other = law.cdf_at(stop) - p * self.whole_share
        else:
            level, other = (
                law.chance_below(start) + p * self.whole_share,
                law.chance_from(start) - p * self.whole_share,
            )
        if is_evidently_positive(level - HALF):
            level, upper = other, not upper
        return law.quantile_at(level, upper)

    def end_of_mass(self, last: bool) -> Number:
        if self._equivalent:
            return self._equivalent.end_of_mass(last)
        self._require_proper()
        end = self._ends[last]
        # The whole law refuses if it cannot tell where its density is zero.
        whole = end if self.has_atoms and not is_infinite(end) else self.whole.end_of_mass(last)
        return minimum(end, whole) if last else maximum(end, whole)

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        centre = self.symmetry_centre() if order == 1 and same((lower, upper), self._ends) else None
        if centre is not None and not is_infinite(lower):
            return centre
        self._require_proper()
        if (
            same(lower, -upper)
            and order % 2 == 1
            and same(self.whole.symmetry_centre(), ZERO)
            and not is_infinite(lower)
        ):
            return ZERO
        return self._given(self.whole.partial_moment(order, lower, upper))

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        return self._given(self.whole.partial_mean(function, lower, upper))

    def draw(self, rng: Generator, count: int) -> Any:
        import numpy as np

        from refbayes.distributions.generic import inversion

        if self._equivalent:
            return self._equivalent.draw(rng, count)
        if self.has_atoms:
            return inversion.from_masses(self, rng, count)
        (start, stop), kept = map(estimate, self._ends), estimate(self.whole_share)
        if not (kept > 0.1 and stop - start > 1e-9 * min(abs(start), abs(stop), 1e300)):
            return inversion.from_density(self, rng, count)
        found = np.empty(0)
        while len(found) < count:
            draws = self.whole.draw(rng, min(int((count - len(found)) / kept) + 16, 2**22))
            found = np.concatenate([found, draws[(start <= draws) & (draws <= stop)]])
        return found[:count]


def confined(dist: Univariate, lower: Number, upper: Number) -> Univariate:
    """The truncation, with its bounds taken inside any table or mixture."""
    if isinstance(dist, Truncated):
        return confined(dist.dist, maximum(lower, dist.lower), minimum(upper, dist.upper))
    if isinstance(dist, Mixture):
        return _confined(list(zip(dist.shares, dist.components, strict=True)), lower, upper)
    return dist.within(lower, upper) if isinstance(dist, Finite) else Truncated(dist, lower, upper)


def _confined(parts: Parts, lower: Number, upper: Number) -> Mixture:
    held = [
        (w, part) for w, part in parts if not same(w, ZERO) and part.support_within(lower, upper)
    ]
    weights = [weight * part.chance_between(lower, upper) for weight, part in held]
    return Mixture([confined(part, lower, upper) for _, part in held], weights)


def _scaled(function: Callable[[Number], Number], kept: Number, x: Number) -> Number:
    return function(x) / kept
