"""The law of any monotone function of a variable."""

from __future__ import annotations

import contextlib
from collections.abc import Callable
from functools import cached_property

from refbayes.distributions.derived.formulas import Formula
from refbayes.distributions.derived.transformed import Relabelled, Transformed
from refbayes.distributions.families.beta import Beta
from refbayes.distributions.families.gamma import Gamma
from refbayes.distributions.families.inverse_gamma import InverseGamma
from refbayes.distributions.moments import moment_name
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, Undecided, Undefined
from refbayes.exact import (
    HALF,
    Branch,
    Number,
    Rational,
    brief,
    derivative,
    has_free_variable,
    is_evidently_positive,
    is_explicit,
    is_zero,
    limit,
    require_above,
    rising,
    simplified,
    traced,
    variable,
    without_cancellation,
)

Map = Callable[[Number], Number]


class Monotone(Transformed):
    """`dist` lies within one branch of the function."""

    def __init__(self, dist: Univariate, branch: Branch) -> None:
        super().__init__(dist)
        self._branch, self.reverses = branch, branch.sign < 0
        self.is_explicit = is_explicit(self.backward(variable()))

    def __repr__(self) -> str:
        return f"Mapped({self.dist!r}, <function>)"

    @property
    def parameters(self) -> dict[str, object]:
        return {"dist": self.dist, "function": Formula(self._branch.function)}

    def of(self, dist: Univariate) -> Monotone:
        return type(self)(dist, self._branch)

    @cached_property
    def _corners(self) -> list[tuple[Number, Number]]:
        """The ends of the support with their images, at which the formulas may have no value."""
        ends = zip(self.dist.support(), (1, -1), strict=True)
        return [
            (x, limit(self._branch.function, x, way)) for x, way in ends if not has_free_variable(x)
        ]

    def _through(self, function: Map, side: int, x: Number) -> Number:
        corners = [] if has_free_variable(x) else self._corners
        known = [pair[1 - side] for pair in corners if same(x, pair[side])]
        return known[0] if known else function(x)

    def forward(self, x: Number) -> Number:
        return self._through(self._branch.function, 0, x)

    def backward(self, y: Number) -> Number:
        assert self._branch.inverse is not None
        x = self._through(self._branch.inverse, 1, y)
        return simplified(x) if isinstance(y, Rational) else x

    def raw_moment(self, order: int) -> Number:
        return mean_of_power(self.dist, self._branch.function, order)

    def pdf_inside(self, y: Number) -> Number:
        return _steadily(super().pdf_inside, y)

    def cdf_inside(self, y: Number) -> Number:
        return _steadily(super().cdf_inside, y)

    def sf_inside(self, y: Number) -> Number:
        return _steadily(super().sf_inside, y)

    def symmetry_centre(self) -> Number | None:
        if (centre := self.dist.symmetry_centre()) is None:
            return None
        function, step = self._branch.function, variable()
        is_odd = is_zero(function(centre + step) + function(centre - step) - 2 * function(centre))
        return simplified(function(centre)) if is_odd else None


class MappedCount(Relabelled, Monotone):
    """The law of a monotone function of a count."""


def _steadily(formula: Map, y: Number) -> Number:
    """An inverse such as y / (1 + y) meets the 1 - x of a beta, and bounds on that would cancel."""
    if not has_free_variable(y):
        return formula(y)
    function, outer = traced(formula)
    return without_cancellation(function)(y, *outer)


def mean_of_power(dist: Univariate, function: Map, order: int) -> Number:
    """The mean of function(X)**order."""
    try:
        tilted = _tilted_mean(dist, function, order)
        return dist.expect(lambda x: function(x) ** order) if tilted is None else tilted
    except Undefined as cause:
        raise Undefined(
            f"that function of {brief(dist)} has no {moment_name(order)}: {cause}"
        ) from None


def as_beta_kernel(function: Map) -> tuple[Number, Number, Number] | None:
    """The c, p and q for which a function is c x**p (1 - x)**q, if p and q are fractions."""
    x, rate = variable(), derivative(function)
    with contextlib.suppress(Undefined, Undecided, InvalidInput):
        if not all(is_evidently_positive(abs(function(point))) for point in (HALF, HALF / 2)):
            return None
        # x f'(x) / f(x) is p - q x / (1 - x), which is p - q at 1/2, and p - q / 3 at 1/4.
        first, second = (simplified(t * rate(t) / function(t)) for t in (HALF, HALF / 2))
        q = 3 * (second - first) / 2
        p = first + q
        if isinstance(p, Rational) and isinstance(q, Rational):
            is_kernel = is_zero(x * (1 - x) * rate(x) - (p * (1 - x) - q * x) * function(x))
            return (simplified(function(HALF) * 2 ** (p + q)), p, q) if is_kernel else None
    return None


def _tilted_mean(dist: Univariate, function: Map, order: int) -> Number | None:
    """A multiple of x**p (1 - x)**q turns a beta into a beta, and one of x**p a gamma."""
    kernel = as_beta_kernel(function) if isinstance(dist, Beta | Gamma | InverseGamma) else None
    if kernel is None:
        return None
    size, p, q = kernel[0] ** order, kernel[1] * order, kernel[2] * order

    def shifted(shape: Number, power: Number) -> Number:
        require_above(shape, -power, lambda: Undefined("its tail is too heavy"))
        return rising(shape, power)

    match dist:
        case Beta():
            return size * shifted(dist.a, p) * shifted(dist.b, q) / rising(dist.a + dist.b, p + q)
        case Gamma() if not q:
            return size * shifted(dist.shape, p) / dist.rate**p
        case InverseGamma() if not q:
            return size * shifted(dist.shape, -p) * dist.scale**p
    return None
