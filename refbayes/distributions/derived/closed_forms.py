"""The table of closed forms: functions and averages of families that are families again.

Each entry gives None where it has no answer, and its caller then takes the general way.
"""

from __future__ import annotations

import contextlib

from refbayes.distributions.derived.monotone import Monotone
from refbayes.distributions.derived.transformed import LocationScale, SquareRoot
from refbayes.distributions.families.beta import Beta
from refbayes.distributions.families.beta_binomial import BetaBinomial
from refbayes.distributions.families.binomial import Binomial
from refbayes.distributions.families.cauchy import Cauchy
from refbayes.distributions.families.gamma import Gamma
from refbayes.distributions.families.inverse_gamma import InverseGamma
from refbayes.distributions.families.log_normal import LogNormal
from refbayes.distributions.families.negative_binomial import NegativeBinomial
from refbayes.distributions.families.normal import Normal
from refbayes.distributions.families.poisson import Poisson
from refbayes.distributions.families.student_t import StudentT
from refbayes.distributions.families.uniform import Uniform
from refbayes.distributions.family import ContinuousFamily, Family
from refbayes.distributions.symmetry import same
from refbayes.distributions.univariate import Univariate
from refbayes.errors import Undefined
from refbayes.exact import (
    HALF,
    INFINITY,
    ONE,
    ZERO,
    Number,
    Real,
    depends_on,
    exp,
    is_written_negative,
    log,
    monotone_branches,
    replaced,
    slope,
    sqrt,
    total,
)
from refbayes.exact.algebra import Algebra


def named_sum(first: Univariate, second: Univariate) -> Univariate | None:
    match first, second:
        case Normal() as x, Normal() as y:
            return Normal(x.loc + y.loc, variance=x.variance + y.variance)
        case Gamma() as x, Gamma() as y if same(x.rate, y.rate):
            return Gamma(x.shape + y.shape, rate=x.rate)
        case StudentT() as x, StudentT() as y if same(x.df, ONE) and same(y.df, ONE):
            return Cauchy(x.loc + y.loc, x.scale + y.scale)
        case Poisson() as x, Poisson() as y:
            return Poisson(x.rate + y.rate)
        case Binomial() as x, Binomial() as y if same(x.p, y.p):
            return Binomial(x.n + y.n, x.p)
        case NegativeBinomial() as x, NegativeBinomial() as y if same(x.p, y.p):
            return NegativeBinomial(x.r + y.r, x.p)
    return None


def named_product(first: Univariate, second: Univariate) -> Univariate | None:
    match first, second:
        case LogNormal() as x, LogNormal() as y:
            return LogNormal(x.mean_log + y.mean_log, sd_log=sqrt(x.sd_log**2 + y.sd_log**2))
        case (Gamma() as x, InverseGamma() as y) | (InverseGamma() as y, Gamma() as x):
            # One gamma's share of the sum of two, at rate 1, is a beta.
            [odds] = monotone_branches(lambda share: share / (1 - share), ZERO, ONE)
            law, scale = Monotone(Beta(x.shape, y.shape), odds), y.scale / x.rate
            return law if same(scale, ONE) else LocationScale(law, ZERO, scale)
    return None


def named_maximum(first: Univariate, second: Univariate) -> Univariate | None:
    """Of the negatives of two exponentials, as in their minimum."""
    rates = [
        -law.dist.rate / law.scale
        for law in (first, second)
        if isinstance(law, LocationScale) and isinstance(law.dist, Gamma) and law.reverses
        if same(law.loc, ZERO) and same(law.dist.shape, ONE)
    ]
    return LocationScale(Gamma(1, rate=total(rates)), ZERO, -ONE) if len(rates) == 2 else None


def _has_open_sign(scale: Number) -> bool:
    """Whether it holds a model's unknown, whose sign the model has yet to prove."""
    return isinstance(scale, Real) and any(x.keeps_domains for x in scale.free)


def named_line(dist: Univariate, shift: Number, scale: Number) -> Univariate | None:
    if isinstance(dist, Normal):
        if _has_open_sign(sd := dist.parameters.get("sd", ONE)):  # its square would hide that
            return Normal(shift + scale * dist.loc, sd=abs(scale) * sd)
        return Normal(shift + scale * dist.loc, variance=scale**2 * dist.variance)
    if not isinstance(dist, ContinuousFamily):
        return None
    given, is_rising = dist.parameters, not is_written_negative(scale)
    if given.keys() >= {"loc", "scale"} and (is_rising or dist.symmetry_centre() is not None):
        size = abs(scale) if dist.symmetry_centre() is not None else scale
        return dist.changed(loc=shift + scale * given["loc"], scale=size * given["scale"])
    if _has_open_sign(scale):
        return None
    if isinstance(dist, Uniform):
        return Uniform(*[shift + scale * end for end in dist.support()][:: 1 if is_rising else -1])
    if isinstance(dist, Beta) and same(shift, ONE) and same(scale, -ONE):
        return Beta(dist.b, dist.a)
    if not (is_rising and same(shift, ZERO)) or "loc" in given:
        return None
    if isinstance(dist, Gamma):
        return Gamma(dist.shape, rate=dist.rate / scale)
    if isinstance(dist, LogNormal):
        return LogNormal(dist.mean_log + log(scale), sd_log=dist.sd_log)
    name = next((name for name in ("scale", "sd") if name in given), None)
    return None if name is None else dist.changed(**{name: scale * given[name]})


def named_image(dist: Univariate, name: str, power: Number = ONE) -> Univariate | None:
    """The law of the "exp", the "log" or a "power" of a variable."""
    match name, dist:
        case "exp", Normal():
            return LogNormal(dist.loc, sd_log=dist.sd)
        case "log", LogNormal():
            return Normal(dist.mean_log, sd=dist.sd_log)
        case "power", LogNormal():
            return LogNormal(power * dist.mean_log, sd_log=abs(power) * dist.sd_log)
        case "power", Normal() if power == 2 and same(dist.loc, ZERO):
            return Gamma(HALF, scale=2 * dist.variance)
        case "power", Gamma() | InverseGamma() if power in (1, HALF):
            return dist if power == 1 else SquareRoot(dist)
        case "power", Gamma() if power < 0:
            return named_image(InverseGamma(dist.shape, scale=dist.rate), name, -power)
        case "power", InverseGamma() if power < 0:
            return named_image(Gamma(dist.shape, rate=dist.scale), name, -power)
    return None


def named_average(law: Family, theta: Number, prior: Univariate) -> Univariate | None:
    """For a law with one parameter that holds the free variable θ."""

    def multiple(x: Number, power: int) -> Number | None:
        """The c for which x is c θ**power."""
        algebra = Algebra()
        c = algebra.expanded(algebra.read(x * theta**-power))
        return None if depends_on(algebra.formula(c), theta) else replaced(x, [(theta, ONE)])

    power = 1
    if isinstance(prior, SquareRoot) and isinstance(law, Normal):
        prior, power = prior.dist, 2
    with contextlib.suppress(Undefined):
        match law, prior:
            case Normal(), Normal() if power == 1 and not depends_on(law.variance, theta):
                if not depends_on(rise := slope(law.loc, theta), theta):
                    mean = replaced(law.loc, [(theta, prior.loc)])
                    return Normal(mean, variance=law.variance + rise**2 * prior.variance)
            case Normal(), InverseGamma() | Gamma() if not depends_on(law.loc, theta):
                is_precision = isinstance(prior, Gamma)
                if (c := multiple(law.variance, -power if is_precision else power)) is not None:
                    size = prior.rate if isinstance(prior, Gamma) else prior.scale
                    return StudentT(2 * prior.shape, law.loc, sqrt(c * size / prior.shape))
            case Poisson(), Gamma() if (c := multiple(law.rate, 1)) is not None:
                return NegativeBinomial(prior.shape, prior.rate / (prior.rate + c))
            case Binomial(), Beta() if law.p is theta:
                return BetaBinomial(law.n, prior.a, prior.b)
    return None


def mean_exponential(dist: Univariate, t: Number) -> Number | None:
    """The mean of exp(t X), which may be infinite."""
    match dist:
        case Normal():
            return exp(t * dist.loc + t**2 * dist.variance / 2)
        case Gamma():
            return (1 - t / dist.rate) ** -dist.shape if t < dist.rate else INFINITY
        case Poisson():
            return exp(dist.rate * (exp(t) - 1))
        case Binomial():
            return (1 - dist.p + dist.p * exp(t)) ** dist.n
        case NegativeBinomial():
            rest = 1 - (1 - dist.p) * exp(t)
            return (dist.p / rest) ** dist.r if rest > 0 else INFINITY
    return None
