"""Prior × kernel, normalised. No experiment appears here: that is the likelihood principle."""

from __future__ import annotations

from typing import Any, NamedTuple

from refbayes.distributions import Finite, Flat, LogFlat, Mixture, PointMass, Truncated, Uniform
from refbayes.distributions.base import Distribution
from refbayes.distributions.univariate import Univariate
from refbayes.errors import InvalidInput, Undefined
from refbayes.exact import ZERO, Number, Rational, brief, maximum, minimum, simplified, total
from refbayes.inference.conjugate import row_for
from refbayes.inference.densities import Posterior
from refbayes.inference.kernels import Kernel
from refbayes.inference.priors import coordinates, is_improper


class Update(NamedTuple):
    """A posterior, and the sum or integral of prior × kernel that normalises it.

    Data that the prior rules out have mass zero, and leave the prior in the posterior's place.
    """

    posterior: Any
    mass: Number


def update(prior: Distribution, kernel: Kernel) -> Update:
    row = row_for(kernel)
    if row and isinstance(prior, row.family):
        return Update(row.update(prior, kernel), row.evidence(prior, kernel))
    if isinstance(prior, Finite):
        return _of_finite(prior, kernel)
    if isinstance(prior, Mixture):
        return _of_mixture(prior, kernel)
    if not isinstance(prior, Univariate) or kernel.dimension not in (1, None):
        raise InvalidInput(f"{brief(prior)} cannot be a prior for θ, which is {kernel.meaning}")
    if not is_improper(prior):
        kernel.check_range(*prior.support())
    return _in_closed_form(prior, kernel) or _by_integration(prior, kernel)


def shortened(x: Number) -> Number:
    """x as a fraction, if its gamma functions and roots cancel to a short one."""
    return simple if isinstance(simple := simplified(x), Rational) else x


def _of_finite(prior: Finite, kernel: Kernel) -> Update:
    weights = prior._weights * kernel.over(coordinates(prior))
    if not (mass := weights.sum()):
        return Update(prior, ZERO)
    posterior = (
        prior if isinstance(prior, PointMass) else Finite._from_columns(prior._values, weights)
    )
    return Update(posterior, mass / prior._total)


def _of_mixture(prior: Mixture, kernel: Kernel) -> Update:
    """Each component is updated, and each weight is multiplied by its component's evidence."""
    parts = [
        update(component, kernel) if weight else Update(component, ZERO)
        for weight, component in zip(prior.weights, prior.components, strict=True)
    ]
    masses = [weight * part.mass for weight, part in zip(prior.weights, parts, strict=True)]
    if not (mass := total(masses)):
        return Update(prior, ZERO)
    largest = max(masses, key=bool)
    weights = [shortened(each / largest) for each in masses]
    return Update(Mixture([part.posterior for part in parts], weights=weights), mass)


def _in_closed_form(prior: Univariate, kernel: Kernel) -> Update | None:
    """Flat, log-flat and conjugate priors, whole or confined to a range, stay in the table."""
    if (row := row_for(kernel)) is None:
        return None
    dist = prior.dist if isinstance(prior, Truncated) else prior
    if isinstance(dist, row.family):
        whole = update(dist, kernel)
    elif isinstance(dist, Flat | Uniform | LogFlat) and (
        found := row.normalised(kernel, -1 if isinstance(dist, LogFlat) else 0)
    ):
        whole = Update(*found)
    else:
        return None
    if isinstance(prior, Truncated):
        height = 1 / prior._kept
    else:
        height = 1
    if isinstance(dist, Uniform):
        height = height * dist._density(dist.lower)
    lower, upper = prior.support()
    least, most = whole.posterior.support()
    if maximum(lower, least) >= minimum(upper, most):
        return Update(prior, ZERO)
    if lower <= least and upper >= most:
        return Update(whole.posterior, whole.mass * height)
    confined = Truncated(whole.posterior, lower, upper)
    return Update(confined, whole.mass * confined._kept * height)


def _by_integration(prior: Univariate, kernel: Kernel) -> Update:
    posterior = Posterior(prior, kernel)
    lower, upper = posterior.support()
    try:
        mass = posterior._area if lower < upper else ZERO
    except Undefined as problem:
        raise Undefined(f"{prior} gives an improper posterior on these data: {problem}") from None
    return Update(posterior if mass else prior, mass)
