"""A marginal of an integrated model: the law given the scalar, averaged over the scalar."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from refbayes.distributions import Gamma, Normal, StudentT
from refbayes.distributions.discrete import Discrete
from refbayes.distributions.univariate import Univariate, check_order
from refbayes.errors import InvalidInput, Undecided
from refbayes.exact import (
    HALF,
    ZERO,
    Number,
    Stretch,
    is_infinite,
    is_open,
    log,
    polynomial_coefficients,
    total,
    variable,
)
from refbayes.inference.compound import _Compound, _OnWholes, _WithDensity
from refbayes.models.peaks import Window

if TYPE_CHECKING:
    from refbayes.models.integrated import Integrated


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


class AveragedDensity(Averaged, _WithDensity):
    def _density_at_end(self, x: Number) -> Number:
        height = self._law._density_at_end(x)
        return height if is_infinite(height) else self._density(x)

    def entropy(self) -> Number:
        return self.expect(lambda x: -log(self._density(x)))

    def _centre(self) -> Number | None:
        is_fixed = isinstance(self._law, Normal | StudentT) and not is_open(self._law.loc)
        return self._law._centre() if is_fixed else None

    def _shared_peak(self) -> Number | None:
        """The one peak that every law given the scalar has, if there is one."""
        if isinstance(self._law, Gamma) and not is_open(self._law.shape) and self._law.shape <= 1:
            return ZERO
        return self._centre()

    def _stretches(self) -> list[Stretch]:
        peak = self._shared_peak()
        return super()._stretches() if peak is None else self._turning_at(peak)

    def modes(self) -> list[Any]:
        if (peak := self._shared_peak()) is not None:
            return [peak]
        window = Window(self, HALF)
        window.confirm((modes := window.modes())[0])
        return modes

    def _region(self, level: Number) -> list[Any]:
        if level == 1:
            return [self.support()]
        if self._shared_peak() is not None:
            return super()._region(level)
        window = Window(self, 1 - level)
        window.confirm((region := window._region(level))[-1][1])
        return region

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
