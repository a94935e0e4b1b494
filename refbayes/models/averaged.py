"""A marginal of an integrated model: the law given the scalar, averaged over the scalar."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from refbayes.distributions import Beta, Binomial, Gamma, InverseGamma, Normal, Poisson, StudentT
from refbayes.distributions.discrete import Discrete
from refbayes.distributions.univariate import Univariate, check_order
from refbayes.errors import InvalidInput, Undecided
from refbayes.exact import (
    Number,
    is_infinite,
    is_open,
    number,
    on_floats,
    polynomial_coefficients,
    total,
    variable,
)
from refbayes.inference.compound import _Compound, _OnWholes, _WithDensity
from refbayes.models.base import Marginal

if TYPE_CHECKING:
    from numpy.random import Generator

    from refbayes.models.integrated import Integrated

# Each family's attributes, and how NumPy draws from arrays of them.
_SAMPLERS: dict[type, tuple[tuple[str, ...], Callable[..., Any]]] = {
    Normal: (("loc", "sd"), lambda rng, loc, sd: rng.normal(loc, sd)),
    Gamma: (("shape", "rate"), lambda rng, shape, rate: rng.standard_gamma(shape) / rate),
    InverseGamma: (("shape", "scale"), lambda rng, shape, scale: scale / rng.standard_gamma(shape)),
    Beta: (("a", "b"), lambda rng, a, b: rng.beta(a, b)),
    StudentT: (("df", "loc", "scale"), lambda rng, df, loc, s: loc + s * rng.standard_t(df)),
    Poisson: (("rate",), lambda rng, rate: rng.poisson(rate)),
    Binomial: (("n", "p"), lambda rng, n, p: rng.binomial(n.astype(int), p)),
}


def draw_at(given: Callable[[Number], Univariate], rng: Generator, scalars: Any) -> Any:
    """One draw of `given(scalar)` for each entry in an array."""
    import numpy as np

    family = type(given(variable()))
    if family not in _SAMPLERS:
        return np.array([given(number(scalar))._draw(rng, 1)[0] for scalar in scalars.tolist()])
    attributes, sampler = _SAMPLERS[family]
    programs = (on_floats(lambda h, name=name: getattr(given(h), name)) for name in attributes)
    return sampler(rng, *(program(scalars) for program in programs))


class Averaged(_Compound):
    """A compound distribution whose model knows which moments exist, and how to draw quickly."""

    def __init__(self, model: Integrated, name: str) -> None:
        self.model, self.name = model, name
        super().__init__(model._posterior, partial(model._given, name))

    def __repr__(self) -> str:
        return f"{self.model}[{self.name!r}]"

    def _average(self, quantity: Callable[[Any], Number]) -> Number:
        return self.model._average(lambda scalar: quantity(self.given(scalar)))

    @cached_property
    def _mean(self) -> Number:
        return self._moment(1)

    @cached_property
    def _variance(self) -> Number:
        return self.model._covariance(self.name, self.name)

    def mean(self) -> Number:
        return self._mean

    def var(self) -> Number:
        return self._variance

    def _moment(self, order: int) -> Number:
        self.model._require_moment(*[self.name] * check_order(order))
        return self._average(lambda law: law._moment(order) if order > 1 else law.mean())

    def _draw(self, rng: Generator, count: int) -> Any:
        return draw_at(self.given, rng, self.mixing._draw(rng, count).astype(float))


class AveragedDensity(Averaged, Marginal, _WithDensity):
    def _density_at_end(self, x: Number) -> Number:
        height = self._law._density_at_end(x)
        return height if is_infinite(height) else self._density(x)

    def _expect(self, function: Callable[[Number], Any], lower: Number, upper: Number) -> Number:
        coefficients = polynomial_coefficients(function)
        if coefficients is None:
            raise Undecided(
                f"that needs a double integral, over {self.name} and {self.model._scalar}, which "
                "cannot be bounded: only the mean of a polynomial can be proved here"
            )
        is_whole = (lower, upper) == self.support()
        return total(
            factor * (self.moment(k) if is_whole else self._partial_moment(k, lower, upper))
            for k, factor in enumerate(coefficients)
            if factor
        )


class AveragedMass(Averaged, _OnWholes):
    pass


def averaged(model: Integrated, name: str) -> Univariate:
    law = model._given(name, variable())
    if any(map(is_open, law.support())) or (law.has_atoms and not isinstance(law, Discrete)):
        raise InvalidInput(
            f"the law of {name} must have a density or be on the whole numbers, "
            f"with a range that does not vary with {model._scalar}"
        )
    return (AveragedMass if law.has_atoms else AveragedDensity)(model, name)
