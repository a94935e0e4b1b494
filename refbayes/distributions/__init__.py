"""Probability distributions, one family a file. They know nothing of priors or data."""

from refbayes.distributions.beta import Beta
from refbayes.distributions.beta_binomial import BetaBinomial
from refbayes.distributions.beta_negative_binomial import BetaNegativeBinomial
from refbayes.distributions.binomial import Binomial
from refbayes.distributions.dirichlet import Dirichlet, DirichletMultinomial
from refbayes.distributions.finite import Finite, PointMass
from refbayes.distributions.gamma import Gamma
from refbayes.distributions.hypergeometric import Hypergeometric
from refbayes.distributions.improper import Flat, LogFlat
from refbayes.distributions.inverse_gamma import InverseGamma
from refbayes.distributions.lomax import Lomax
from refbayes.distributions.mixture import Mixture
from refbayes.distributions.negative_binomial import NegativeBinomial
from refbayes.distributions.normal import Normal
from refbayes.distributions.pareto import Pareto
from refbayes.distributions.poisson import Poisson
from refbayes.distributions.student_t import StudentT
from refbayes.distributions.transformed import LocationScale, SquareRoot
from refbayes.distributions.truncated import Truncated
from refbayes.distributions.uniform import Uniform

__all__ = [
    "Beta",
    "BetaBinomial",
    "BetaNegativeBinomial",
    "Binomial",
    "Dirichlet",
    "DirichletMultinomial",
    "Finite",
    "Flat",
    "Gamma",
    "Hypergeometric",
    "InverseGamma",
    "LocationScale",
    "LogFlat",
    "Lomax",
    "Mixture",
    "NegativeBinomial",
    "Normal",
    "Pareto",
    "PointMass",
    "Poisson",
    "SquareRoot",
    "StudentT",
    "Truncated",
    "Uniform",
]
