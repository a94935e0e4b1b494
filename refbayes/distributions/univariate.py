"""Distributions of one number.

The public methods check their arguments and map over lists. A family supplies formulas such as
`cdf_inside`, which check nothing; other layers use those too.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from refbayes.distributions.chances import Chances
from refbayes.distributions.derived.operators import Operators
from refbayes.distributions.generic.density_regions import density_modes, density_region
from refbayes.distributions.moments import Order, moment_name
from refbayes.distributions.near_misses import looks_rounded, refuse_near_miss
from refbayes.distributions.symmetry import Parts, same
from refbayes.errors import InvalidInput, Undecided, Undefined
from refbayes.exact import (
    HALF,
    INFINITY,
    ONE,
    ZERO,
    FallingWeights,
    Number,
    Rational,
    SignInterval,
    check_range,
    each,
    extended,
    has_free_variable,
    integer,
    limit,
    log,
    maximum,
    minimum,
    monotone_intervals,
    polynomial_coefficients,
    probability,
    rough,
    sign,
    sqrt,
    total,
)

if TYPE_CHECKING:
    from numpy.random import Generator

Answer = Callable[["Univariate"], list[Any]]


class Univariate(Operators, Chances):
    has_searched_turns = False  # whether only a search of its density's formula finds its turns

    def pdf(self, x: Any) -> Any:
        """The density. At an end of the support it is the limit from inside."""
        if not self.has_density:
            raise InvalidInput(f"{self} has no density: use pmf")
        return each(lambda item: self.pdf_at(extended(item)), x)

    def pmf(self, x: Any) -> Any:
        """P(X = x)."""
        if not self.has_atoms:
            raise InvalidInput(f"{self} gives no mass to single points: use pdf")
        return each(lambda item: self.pmf_at(self.point(item)), x)

    def cdf(self, x: Any) -> Any:
        """P(X <= x)."""
        return each(lambda item: self.cdf_at(self.point(item)), x)

    def sf(self, x: Any) -> Any:
        """P(X > x)."""
        return each(lambda item: self.sf_at(self.point(item)), x)

    def point(self, x: Any, name: str = "x") -> Number:
        """A user's x as a number, unless rounding has made it just miss a point mass."""
        value = extended(x, name)
        if self.has_atoms and isinstance(value, Rational):
            for _, leaf in self.leaves():
                leaf.check_point(value, isinstance(x, float) and looks_rounded(value))
        return value

    def check_point(self, x: Rational, is_rounded: bool) -> None:
        if is_rounded and not self.has_density and not any(map(has_free_variable, self.support())):
            refuse_near_miss(self, x, is_rounded)

    def logpdf(self, x: Any) -> Any:
        return each(log, self.pdf(x))

    def logpmf(self, x: Any) -> Any:
        return each(log, self.pmf(x))

    def logcdf(self, x: Any) -> Any:
        return each(log, self.cdf(x))

    def logsf(self, x: Any) -> Any:
        return each(log, self.sf(x))

    def ppf(self, p: Any) -> Any:
        """The least x in the support with cdf(x) >= p."""
        return each(lambda item: self.quantile_at(probability(item, "p"), upper=False), p)

    def isf(self, p: Any) -> Any:
        """The least x in the support with sf(x) <= p."""
        return each(lambda item: self.quantile_at(probability(item, "p"), upper=True), p)

    def median(self) -> Number:
        return self.quantile_at(HALF, upper=False)

    def interval(self, level: Any) -> Any:
        """The equal-tailed interval that holds `level` of the mass."""

        def ends(item: Any) -> tuple[Number, Number]:
            tail = (1 - probability(item, "level")) / 2
            return self.ppf(tail), self.isf(tail)

        return each(ends, level)

    def mean(self) -> Number:
        return self.raw_moment(1)

    def var(self) -> Number:
        return self.raw_moment(2) - self.mean() ** 2

    def std(self) -> Number:
        return sqrt(self.var())

    def moment(self, order: Any) -> Any:
        """The mean of X**order."""
        return each(
            lambda item: self.raw_moment(k) if (k := integer(item, "order")) else ONE, order
        )

    def entropy(self) -> Number:
        """The entropy, or for a density the differential entropy, in nats."""
        return self.entropy_within(*self.support(), ONE)

    def entropy_within(self, lower: Number, upper: Number, kept: Number) -> Number:
        """The entropy given a range, whose mass is `kept`."""
        raise NotImplementedError

    def expect(self, function: Callable[[Number], Any]) -> Number:
        """The mean of function(X), for a function that is written with refbayes's numbers."""
        if self.has_atoms and (leaves := self.leaves())[0][1] is not self:
            return total(weight * leaf.expect(function) for weight, leaf in leaves)
        try:
            check_range(function, *self.support(), atoms=self.has_atoms and self.pmf_at)
        except Undefined:  # perhaps only in a gap
            if (pieces := self.pieces())[0][1] is self:
                raise
            return total(weight * piece.expect(function) for weight, piece in pieces)
        coefficients = (polynomial_coefficients(function) if self.is_proper else None) or []
        count = sum(not same(c, ZERO) for c in coefficients)
        # A density's moments may each cost an integral.
        if count and (self.has_atoms or count <= 5):
            return self.polynomial_mean(coefficients, *self.support())
        return self.partial_mean(function, *self.support())

    def polynomial_mean(self, coefficients: list[Number], lower: Number, upper: Number) -> Number:
        """Over a range, from moments. The highest is first, since it is the first to be missing."""
        is_all = same((lower, upper), self.support())
        return total(
            c * (self.moment(k) if is_all else self.partial_moment(k, lower, upper))
            for k, c in reversed(list(enumerate(coefficients)))
            if not same(c, ZERO)
        )

    def modes(self) -> list[Any]:
        """Every maximum of the density or mass that is not proved lower than another."""
        return self.by_turns(self, HALF, density_modes)

    def hpd(self, level: Any) -> Any:
        """The region of highest density that holds `level` of the mass, as a list of intervals.

        With masses it is the likeliest values, ties and all, that hold at least `level`.
        """

        def region(item: Any) -> list[Any]:
            share = probability(item, "level")
            return self.hpd_at(share) if share else [(x, x) for x in self.modes()]

        return each(region, level)

    def hpd_at(self, level: Number) -> list[Any]:
        """For a level above zero."""
        return self.by_turns(self, 1 - level, lambda dist: density_region(dist, level))

    def by_turns(self, dist: Univariate, tail: Number, answer: Answer) -> list[Any]:
        """The modes or a region of `dist`, which is this law or a truncation of it.

        A law whose far turns have no proof may overlook those in tails of a mass below `tail`.
        """
        if dist.has_atoms:
            raise Undecided(f"refbayes cannot list the likeliest values of {dist}")
        return answer(dist)

    def _monotone_intervals(self) -> list[SignInterval]:
        """Where the density rises, falls and is flat. A family knows this in closed form."""
        return monotone_intervals(self.pdf_inside, *self.support())

    def height_beside(self, interval: SignInterval, x: Number, inwards: int) -> Number:
        """The limit of the density at an end of an interval, inside the support."""
        return limit(interval.function, x, inwards)

    def tail_in(self, interval: SignInterval | None, x: Number, upper: bool) -> Number:
        """A tail at the free point of a search, which may stay within one of its intervals."""
        return self.sf_inside(x) if upper else self.cdf_inside(x)

    def turning_at(self, turn: Number, sign: int = 1) -> list[SignInterval]:
        """The intervals of a density that goes one way up to a point, and then the other."""
        (lower, upper), density = self.support(), self.pdf_inside
        both = SignInterval(lower, turn, sign, density), SignInterval(turn, upper, -sign, density)
        return [interval for interval in both if not same(interval.start, interval.stop)]

    @cached_property
    def monotone_intervals(self) -> list[SignInterval]:
        intervals = self._monotone_intervals()
        turns = [i for i in range(1, len(intervals)) if intervals[i - 1].sign != intervals[i].sign]
        # A symmetric density's middle turn is its centre.
        if len(turns) % 2 and (centre := self.symmetry_centre()) is not None:
            i = turns[len(turns) // 2]
            intervals[i - 1] = intervals[i - 1]._replace(stop=centre)
            intervals[i] = intervals[i]._replace(start=centre)
        return intervals

    def all_falling_weights(self, factor: Number) -> list[FallingWeights] | None:
        """The masses times a factor, if they are ratios of gamma functions."""
        return None

    def compare_masses(self, j: Number, k: Number) -> int:
        return sign(self.pmf_at(j) - self.pmf_at(k))

    def log_masses(self, lower: Number, upper: Number) -> Any:
        """For draws: floats for the whole numbers in a range, up to a constant, if cheap."""
        return None

    def symmetry_centre(self) -> Number | None:
        """The point about which it is symmetric, if that is known."""
        return None

    def is_halfway(self, x: Number) -> bool:
        """Whether symmetry leaves exactly half the mass on each side of x."""
        return not (self.has_atoms or has_free_variable(x)) and same(self.symmetry_centre(), x)

    def reflected(self, centre: Number) -> Univariate | None:
        """The law of 2 centre - X, if its family has it."""
        return self if same(self.symmetry_centre(), centre) else None

    def leaves(self) -> Parts:
        """It as a mixture of parts that are not mixtures."""
        return [(ONE, self)]

    def pieces(self) -> Parts:
        """Its leaves, cut further at the gaps and jumps of their densities."""
        return [(ONE, self)]

    def support_within(self, lower: Number, upper: Number) -> tuple[Number, Number] | None:
        """The ends of the mass that lies in a closed range, if there is any."""
        start, stop = maximum(lower, self.support()[0]), minimum(upper, self.support()[1])
        return (start, stop) if start < stop else None

    def quantile_estimate(self, p: Number, upper: bool) -> Number:
        """Near a quantile, with no proof."""
        return rough(self.quantile_inside(p, upper))

    def log_density(self, x: Number) -> Number:
        """The logarithm of the density or mass, inside the support."""
        return log(self.pdf_inside(x) if self.has_density else self.pmf_at(x))

    def log_ceiling(self, x: Number) -> Number:
        """A plainer formula above `log_density`, which bounds an integral far from its peak."""
        return ZERO if self.is_proper and not self.has_density else INFINITY

    def quantile_inside(self, p: Number, upper: bool) -> Number:
        """ppf, or isf if `upper`, for p strictly between 0 and 1."""
        raise NotImplementedError

    def raw_moment(self, order: int) -> Number:
        return self.partial_moment(order, *self.support())

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        """The mean of X**order over lower <= X <= upper, counting zero elsewhere.

        Here and in `partial_mean` the ends lie within the support, and a count's are whole.
        """
        return self.partial_mean(lambda x: x**order, lower, upper)

    def partial_mean(
        self, function: Callable[[Number], Any], lower: Number, upper: Number
    ) -> Number:
        """The mean of function(X) over lower <= X <= upper, counting zero elsewhere."""
        raise NotImplementedError

    def _no_moment(self, order: Order, rule: str) -> Undefined:
        return Undefined(f"{self} has no {moment_name(order)}: that needs {rule}")

    def quantile_at(self, p: Number, upper: bool) -> Number:
        if not has_free_variable(p) and p in (0, 1):
            return self.end_of_mass(last=(p == 1) != upper)
        if isinstance(p, Rational) and p == HALF and (centre := self.symmetry_centre()) is not None:
            if not self.has_atoms and has_free_variable(centre):
                return centre
            if (half := self.support_within(-INFINITY, centre)) is not None:
                return half[1]
        return self.quantile_inside(p, upper)

    def end_of_mass(self, last: bool) -> Number:
        """An end of the support, unless that is a stated range that the mass does not fill."""
        return self.support()[last]

    def draw(self, rng: Generator, count: int) -> Any:
        from refbayes.distributions.generic import inversion

        return inversion.from_density(self, rng, count)
