"""The conjugate table. Mixtures, truncation and grids are built on it once, for every row."""

from __future__ import annotations

from typing import Any

from refbayes.distributions import (
    Beta,
    Dirichlet,
    DirichletMultinomial,
    Gamma,
    InverseGamma,
    Lomax,
    Mixture,
    NegativeBinomial,
    Normal,
    Pareto,
    StudentT,
    Uniform,
)
from refbayes.distributions.base import Distribution
from refbayes.distributions.families.normal_inverse_gamma import NormalInverseGamma
from refbayes.exact import (
    ONE,
    PI,
    Number,
    beta,
    exp,
    gamma,
    invalid,
    is_zero,
    maximum,
    number,
    product,
    rising,
    sqrt,
    total,
)
from refbayes.inference.experiments import (
    BernoulliExperiment,
    Categories,
    Experiment,
    ExponentialTimes,
    NormalMean,
    NormalSample,
    NormalVariance,
    PoissonCounts,
    UniformBound,
)
from refbayes.inference.kernels import (
    BernoulliKernel,
    BoundKernel,
    CategoryKernel,
    Kernel,
    MeanKernel,
    RateKernel,
    SampleKernel,
    VarianceKernel,
)


class Row:
    """A family of priors that a kind of kernel maps to itself."""

    family: type[Distribution]
    kernel: type[Kernel]

    def update(self, prior: Any, data: Any) -> Any:
        """The posterior."""
        raise NotImplementedError

    def evidence(self, prior: Any, data: Any) -> Number:
        """The prior mean of the kernel: the evidence, without the experiment's constant."""
        raise NotImplementedError

    def predictive(self, prior: Any, experiment: Experiment) -> Distribution | None:
        """The outcome's distribution, if the experiment is this row's and it has a name."""
        raise NotImplementedError

    def normalised(self, data: Any, power: int) -> tuple[Any, Number] | None:
        """The member with density ∝ θ**power × kernel, if there is one, and the area under that."""
        return None


class BetaRow(Row):
    family, kernel = Beta, BernoulliKernel

    def update(self, prior: Beta, data: BernoulliKernel) -> Beta:
        return Beta(prior.a + data.successes, prior.b + data.failures)

    def evidence(self, prior: Beta, data: BernoulliKernel) -> Number:
        return beta(prior.a + data.successes, prior.b + data.failures) / beta(prior.a, prior.b)

    def predictive(self, prior: Beta, experiment: Experiment) -> Distribution | None:
        if isinstance(experiment, BernoulliExperiment):
            return experiment.under_beta(prior.a, prior.b)
        return None

    def normalised(self, data: BernoulliKernel, power: int) -> tuple[Beta, Number] | None:
        a, b = data.successes + power + 1, data.failures + 1
        return (Beta(a, b), beta(a, b)) if a > 0 else None


class GammaRow(Row):
    family, kernel = Gamma, RateKernel

    def update(self, prior: Gamma, data: RateKernel) -> Gamma:
        return Gamma(prior.shape + data.events, rate=prior.rate + data.exposure)

    def evidence(self, prior: Gamma, data: RateKernel) -> Number:
        shape, rate = prior.shape, prior.rate + data.exposure
        return rising(shape, data.events) * (prior.rate / rate) ** shape / rate**data.events

    def predictive(self, prior: Gamma, experiment: Experiment) -> Distribution | None:
        if isinstance(experiment, PoissonCounts):
            chance = prior.rate / (prior.rate + experiment.one_exposure())
            return NegativeBinomial(prior.shape, chance)
        if isinstance(experiment, ExponentialTimes):
            return Lomax(prior.shape, scale=prior.rate)
        return None

    def normalised(self, data: RateKernel, power: int) -> tuple[Gamma, Number] | None:
        shape, rate = data.events + power + 1, data.exposure
        return (Gamma(shape, rate=rate), gamma(shape) / rate**shape) if shape > 0 and rate else None


class NormalRow(Row):
    family, kernel = Normal, MeanKernel

    def update(self, prior: Normal, data: MeanKernel) -> Normal:
        precision = 1 / prior.variance + data.precision
        mean = (prior.loc / prior.variance + data.precision * data.centre) / precision
        return Normal(mean, precision=precision)

    def evidence(self, prior: Normal, data: MeanKernel) -> Number:
        gain = 1 + data.precision * prior.variance
        return exp(-data.precision * (data.centre - prior.loc) ** 2 / (2 * gain)) / sqrt(gain)

    def predictive(self, prior: Normal, experiment: Experiment) -> Distribution | None:
        if isinstance(experiment, NormalMean):
            return Normal(prior.loc, variance=prior.variance + experiment.variance)
        return None

    def normalised(self, data: MeanKernel, power: int) -> tuple[Normal, Number] | None:
        if power or is_zero(data.precision):
            return None
        return Normal(data.centre, precision=data.precision), sqrt(2 * PI / data.precision)


class InverseGammaRow(Row):
    family, kernel = InverseGamma, VarianceKernel

    def update(self, prior: InverseGamma, data: VarianceKernel) -> InverseGamma:
        shape = prior.shape + number(data.count) / 2
        return InverseGamma(shape, scale=prior.scale + data.squares / 2)

    def evidence(self, prior: InverseGamma, data: VarianceKernel) -> Number:
        half, scale = number(data.count) / 2, prior.scale + data.squares / 2
        return rising(prior.shape, half) * (prior.scale / scale) ** prior.shape * scale**-half

    def predictive(self, prior: InverseGamma, experiment: Experiment) -> Distribution | None:
        if isinstance(experiment, NormalVariance):
            return StudentT(2 * prior.shape, experiment.mean, sqrt(prior.scale / prior.shape))
        return None

    def normalised(self, data: VarianceKernel, power: int) -> tuple[InverseGamma, Number] | None:
        shape, scale = number(data.count) / 2 - power - 1, data.squares / 2
        if shape <= 0 or is_zero(scale):
            return None
        return InverseGamma(shape, scale=scale), gamma(shape) / scale**shape


class NormalInverseGammaRow(Row):
    family, kernel = NormalInverseGamma, SampleKernel

    def update(self, prior: NormalInverseGamma, data: SampleKernel) -> NormalInverseGamma:
        count = prior.count + data.count
        loc = (prior.count * prior.loc + data.count * data.centre) / count
        variance = InverseGammaRow().update(self._variance(prior), self._for_variance(prior, data))
        return NormalInverseGamma(loc, count=count, shape=variance.shape, scale=variance.scale)

    def evidence(self, prior: NormalInverseGamma, data: SampleKernel) -> Number:
        spread = InverseGammaRow().evidence(self._variance(prior), self._for_variance(prior, data))
        return sqrt(prior.count / (prior.count + data.count)) * spread

    def _variance(self, prior: NormalInverseGamma) -> InverseGamma:
        return InverseGamma(prior.shape, scale=prior.scale)

    def _for_variance(self, prior: NormalInverseGamma, data: SampleKernel) -> VarianceKernel:
        """What is left of the kernel once the mean is integrated out."""
        weight = prior.count * data.count / (prior.count + data.count)
        return VarianceKernel(data.count, data.squares + weight * (data.centre - prior.loc) ** 2)

    def predictive(self, prior: NormalInverseGamma, experiment: Experiment) -> Distribution | None:
        if isinstance(experiment, NormalSample):
            spread = prior.scale / prior.shape * (1 + 1 / prior.count)
            return StudentT(2 * prior.shape, prior.loc, sqrt(spread))
        return None


class DirichletRow(Row):
    family, kernel = Dirichlet, CategoryKernel

    def update(self, prior: Dirichlet, data: CategoryKernel) -> Dirichlet:
        if len(data.counts) != len(prior.alphas):
            raise invalid("the outcome", data.counts, f"{len(prior)} counts, one for each category")
        return Dirichlet([a + count for a, count in zip(prior.alphas, data.counts, strict=True)])

    def evidence(self, prior: Dirichlet, data: CategoryKernel) -> Number:
        self.update(prior, data)  # which checks the number of categories
        ways = product(map(rising, prior.alphas, data.counts))
        return ways / rising(total(prior.alphas), sum(data.counts))

    def predictive(self, prior: Dirichlet, experiment: Experiment) -> Distribution | None:
        if isinstance(experiment, Categories):
            return DirichletMultinomial(experiment.draws, prior.alphas)
        return None


class ParetoRow(Row):
    family, kernel = Pareto, BoundKernel

    def update(self, prior: Pareto, data: BoundKernel) -> Pareto:
        return Pareto(prior.shape + data.count, scale=maximum(prior.scale, data.largest))

    def evidence(self, prior: Pareto, data: BoundKernel) -> Number:
        shape, scale = prior.shape, maximum(prior.scale, data.largest)
        return shape / (shape + data.count) * (prior.scale / scale) ** shape / scale**data.count

    def predictive(self, prior: Pareto, experiment: Experiment) -> Distribution | None:
        if isinstance(experiment, UniformBound):
            return Mixture([Uniform(0, prior.scale), prior], weights=[prior.shape, ONE])
        return None

    def normalised(self, data: BoundKernel, power: int) -> tuple[Pareto, Number] | None:
        shape, scale = data.count - power - 1, data.largest
        if shape <= 0 or not scale:
            return None
        return Pareto(shape, scale=scale), 1 / (shape * scale**shape)


TABLE = (
    BetaRow(),
    GammaRow(),
    NormalRow(),
    InverseGammaRow(),
    NormalInverseGammaRow(),
    DirichletRow(),
    ParetoRow(),
)


def row_for(kernel: Kernel) -> Row | None:
    return next((row for row in TABLE if isinstance(kernel, row.kernel)), None)


def named_predictive(prior: Any, experiment: Experiment) -> Any:
    """The predictive distribution if the table has it, or else None."""
    row = next((row for row in TABLE if isinstance(prior, row.family)), None)
    return row and row.predictive(prior, experiment)
