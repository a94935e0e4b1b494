"""A family is a declaration: its parameters, support and log density, and its closed forms.

Whatever it leaves out follows from those. docs/families.md shows how to write one.
"""

from __future__ import annotations

from collections.abc import Callable
from inspect import Signature
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

from refbayes.distributions.batch import Batch
from refbayes.distributions.continuous import Continuous
from refbayes.distributions.declare import Parameter
from refbayes.distributions.discrete import Discrete
from refbayes.distributions.moments import Order
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import TooLarge, Undefined
from refbayes.exact import (
    HALF,
    ONE,
    ZERO,
    Number,
    Rational,
    Real,
    SignInterval,
    double,
    each,
    estimate,
    exp,
    extended,
    has_free_variable,
    is_collection,
    is_evidently_positive,
    is_infinite,
    log,
    require_above,
)

if TYPE_CHECKING:
    from numpy.random import Generator

    from refbayes.distributions.generic.draws import Variates


class Family(Univariate):
    declared: ClassVar[dict[str, Parameter]]
    __signature__: ClassVar[Signature]
    _positional: ClassVar[list[str]]
    _required: ClassVar[set[str]]

    def __init_subclass__(cls) -> None:
        """Parameters come in the order declared. A special case fixes some of its parent's."""
        names = dict.fromkeys(name for kind in cls.__mro__ for name in vars(kind))
        cls.declared = {n: p for n in names if isinstance(p := getattr(cls, n, None), Parameter)}
        cls.__signature__ = Signature([a for n, p in cls.declared.items() for a in p.arguments(n)])
        arguments = cls.__signature__.parameters.values()
        cls._positional = [a.name for a in arguments if a.kind is not a.KEYWORD_ONLY]
        cls._required = {a.name for a in arguments if a.default is a.empty}

    def __new__(cls, *args: Any, **named: Any) -> Any:
        for x in (*args, *named.values()):
            if type(x) not in (Rational, Real, int, float) and is_collection(x):
                return Batch(cls, cls.__signature__.bind(*args, **named).arguments)
        return super().__new__(cls)

    def __init__(self, *args: Any, **named: Any) -> None:
        # `Signature.bind` would take longer than all the rest. A misfit is worded by the caller.
        given = dict(zip(self._positional, args, strict=False), **named)
        fits = self._required <= given.keys() <= self.__signature__.parameters.keys()
        if not fits or len(given) < len(args) + len(named):
            raise TypeError
        for name, parameter in self.declared.items():
            vars(self).update(parameter.read(name, given, self))

    @property
    def parameters(self) -> dict[str, Any]:
        """One with a free variable is as it was given, so that its checks can be made again."""
        return {
            spelling: value
            for name, parameter in self.declared.items()
            for spelling, value in [parameter.stated(name, vars(self))]
        }

    def changed(self, **changes: Number) -> Self:
        """The same family, with some parameters changed."""
        return type(self)(**self.parameters | changes)

    @classmethod
    def with_values(cls, *values: Number) -> Self:
        """From the value of each declared parameter, in order."""
        names = (parameter.plain_spelling(name) for name, parameter in cls.declared.items())
        return cls(**dict(zip(names, values, strict=True)))

    def log_density(self, x: Number) -> Number:
        """As a sum of simple terms, by whose form a model finds its conjugate parts."""
        raise NotImplementedError

    def tail_index(self) -> tuple[Number, str] | None:
        """For a heavy tail: the order from which there are no moments, and the name of that."""
        return None

    def require_moment(self, order: Order) -> None:
        if (found := self.tail_index()) is not None:
            index, name = found
            rule = f"{name} > {order}" if name else "a lighter tail"
            require_above(index, order, lambda: self._no_moment(order, rule))

    def symmetry_centre(self) -> Number | None:
        """The middle of a bounded support, if reflection there gives the same law."""
        lower, upper = self.support()
        if is_infinite(lower) or is_infinite(upper):
            return None
        return centre if same(self.reflected(centre := (lower + upper) / 2), self) else None

    def reflected(self, centre: Number) -> Univariate | None:
        return None

    def in_scipy(self, stats: Any) -> Any:
        """For audits: the same law as `scipy.stats` spells it, if that has it."""
        return None

    def in_torch(self, torch: Any) -> Any:
        """The same for `torch.distributions`."""
        return None

    def draw_from(self, random: Variates) -> Any:
        """Draws by the textbook's recipe, or None if there is none: they then invert the cdf."""
        return None

    def draw(self, rng: Generator, count: int, floats: Callable[[Number], Any] = estimate) -> Any:
        """If parameters have free variables, `floats` gives a formula's value for each draw."""
        import numpy as np

        from refbayes.distributions.generic.draws import Variates

        if (found := self.draw_from(random := Variates(rng, count, floats))) is not None:
            return found
        varying = {
            name: random.floats(x) for name, x in self.parameters.items() if has_free_variable(x)
        }
        if not varying:
            return super().draw(rng, count)
        # Each law needs a table of its own, which draws with equal parameters share.
        rows, places = np.unique(np.column_stack([*varying.values()]), axis=0, return_inverse=True)
        laws = (self.changed(**dict(zip(varying, map(double, row), strict=True))) for row in rows)
        draws = [law.draw(rng, int(n)) for law, n in zip(laws, np.bincount(places), strict=True)]
        return np.concatenate(draws)[places.argsort(kind="stable").argsort()]


class ContinuousFamily(Family, Continuous):
    """One with a density. The smaller tail is the one integrated, so neither loses its digits."""

    def peak(self) -> Number | None:
        """The mode of a density that rises to it and then falls. None leaves it to a search."""
        return None

    def pdf_inside(self, x: Number) -> Number:
        return exp(self.log_density(x))

    def logpdf(self, x: Any) -> Any:
        def at(item: Any) -> Number:
            try:
                return log(self.pdf_at(extended(item)))
            except TooLarge:
                # Far in a thin tail, the density is past the limit but its logarithm is not.
                return self.log_density(extended(item))

        return each(at, x)

    def pdf_at_end(self, x: Number) -> Number:
        try:
            return self.pdf_inside(x)
        except Undefined:
            return super().pdf_at_end(x)

    def _if_inside(self, formula: Callable[[Number], Number], x: Number) -> Number:
        try:
            return formula(x)
        except Undefined:
            return ZERO  # it has a value all through the support, so x is outside, whatever is free

    def tail_integral(self, x: Number, upper: bool) -> Number:
        """That of the density, unless a family has a quicker one."""
        return super().sf_inside(x) if upper else super().cdf_inside(x)

    def cdf_inside(self, x: Number) -> Number:
        is_high = is_evidently_positive(x - self._quantile_guess(HALF, upper=False))
        return 1 - self.tail_integral(x, True) if is_high else self.tail_integral(x, False)

    def sf_inside(self, x: Number) -> Number:
        is_low = is_evidently_positive(self._quantile_guess(HALF, upper=False) - x)
        return 1 - self.tail_integral(x, False) if is_low else self.tail_integral(x, True)

    def weighted(self, order: Order) -> Univariate | None:
        """The law with density ∝ x**order times this one, if it has a name."""
        return None

    def has_whole_moment(self, order: Order, lower: Number, upper: Number) -> bool:
        """A moment over an endless range needs it, but one over a finite range does not."""
        if is_infinite(lower) or is_infinite(upper):
            self.require_moment(order)
            return True
        return not (heavy := self.tail_index()) or is_evidently_positive(heavy[0] - order)

    def partial_moment(self, order: Order, lower: Number, upper: Number) -> Number:
        if not (self.has_whole_moment(order, lower, upper) and (weighted := self.weighted(order))):
            return super().partial_moment(order, lower, upper)
        return self.raw_moment(cast("int", order)) * weighted.chance_between(lower, upper)

    def _monotone_intervals(self) -> list[SignInterval]:
        return (
            super()._monotone_intervals()
            if (peak := self.peak()) is None
            else self.turning_at(peak)
        )

    def _quantile_guess(self, p: Number, upper: bool) -> Any:
        (lower, stop), peak = self.support(), self.peak()
        if peak is not None and all(map(is_evidently_positive, (peak - lower, stop - peak))):
            return peak
        return super()._quantile_guess(p, upper)


class DiscreteFamily(Family, Discrete):
    """One on the whole numbers. Each tail is its own sum; an endless one needs a closed form."""

    def pmf_inside(self, k: Number) -> Number:
        return exp(self.log_density(k))

    def cdf_whole(self, k: Number) -> Number:
        return self.partial_mean(lambda _: ONE, self.support()[0], k)

    def sf_whole(self, k: Number) -> Number:
        return self.partial_mean(lambda _: ONE, k + 1, self.support()[1])
