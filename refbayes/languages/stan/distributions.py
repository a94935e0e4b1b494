"""Stan's distributions as ours, after its Functions Reference."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from refbayes import distributions as ours
from refbayes.distributions.families.dirichlet_multinomial import DirichletMultinomial
from refbayes.errors import InvalidInput
from refbayes.exact import (
    HALF,
    PI,
    erfc,
    exp,
    expit,
    log,
    log_gamma,
    positive,
    sqrt,
    within,
)
from refbayes.languages import laws
from refbayes.languages.arrays import Array, add_up, array, dot, matrix_product, shape_of
from refbayes.languages.equalities import may_equal
from refbayes.languages.events import exceeds, select
from refbayes.languages.functions import SCALAR, determinant, inverse, summed
from refbayes.languages.laws import Written
from refbayes.languages.stan.containers import gram, plus, softmax
from refbayes.languages.work import spend


def _simplex(chances: Array) -> Array:
    """Stan does not normalise, and allows the sum to miss 1 by 1e-8."""
    if not may_equal(summed(chances), 1):
        raise InvalidInput("the chances must sum to 1")
    return chances


def _ordered(chance_above: Callable[[Any], Any]) -> Callable[[Any, Array], Any]:
    def law(eta: Any, cuts: Array) -> Any:
        tails = array([1, *(chance_above(eta - cut) for cut in cuts), 0])
        return laws.categorical(tails[:-1] - tails[1:])

    return law


def _skew_normal(loc: Any, scale: Any, slant: Any) -> Written:
    normal = ours.Normal(loc, sd=scale)
    return Written(lambda x: normal.log_density(x) + log(erfc(slant * (loc - x) / scale / sqrt(2))))


def _exp_mod_normal(mean: Any, sd: Any, rate: Any) -> Written:
    normal, shifted = ours.Normal(mean, sd=sd), ours.Normal(mean + rate * sd**2, sd=sd)

    def log_lag(x: Any) -> Any:
        lag = rate * (mean - x) + (rate * sd) ** 2 / 2 + log(shifted.cdf(x))
        # The density is below the rate and 1 / (sd √2π), and far out those three terms cancel.
        return within(lag, upper=(HALF / 3 - log(1 + (rate * sd) ** 2)) / 2)

    log_rate = log(positive(rate, "lambda"))
    return Written(
        lambda x: log_rate + log_lag(x), cdf_inside=lambda x: normal.cdf(x) - exp(log_lag(x))
    )


def _skew_double_exponential(loc: Any, scale: Any, skew: Any) -> Written:
    left, right = positive(1 - skew, "1 - tau"), positive(skew, "tau")
    height = log(2 * left * right) - log(positive(scale, "sigma"))
    return Written(
        lambda x: height - 2 * (x - loc) / scale * select(exceeds(x, loc, False), right, -left)
    )


def _log_logistic(scale: Any, shape: Any) -> Written:
    law = ours.Logistic(log(positive(scale, "alpha")), 1 / positive(shape, "beta"))
    return Written(lambda x: law.log_density(log(x)) - log(x), 0, lambda x: law.cdf(log(x)))


def _frechet(shape: Any, scale: Any) -> Written:
    law = ours.InverseGamma(1, scale=positive(scale, "sigma") ** positive(shape, "alpha"))
    return laws.powered(law, shape)


def _shifted(law: Any, shift: Any) -> Written:
    step = int(law.has_atoms)
    return Written(lambda x: law.log_density(x - shift), shift, lambda x: law.cdf(x - shift), step)


def _von_mises(loc: Any, concentration: Any) -> Written:
    """Stan's is periodic on the whole line."""
    return Written(ours.VonMises(loc, concentration=concentration).log_density, is_proper=False)


def _inverse_wishart(df: Any, scale: Array) -> Written:
    law = laws.wishart(df, scale)
    return Written(
        lambda x: law.log_density(inverse(x)) - (len(x) + 1) * log(determinant(x)),
        matrix=law.matrix,
    )


def _lkj(eta: Any, is_factor: bool) -> Written:
    """Each column's partial correlations are independent, with a symmetric beta on (-1, 1)."""
    eta = positive(eta, "eta")

    def log_density(x: Array) -> Any:
        size = len(x)
        shapes = {k: eta + HALF * (k - 1) for k in range(1, size)}
        volume = add_up(
            k * (log(PI) / 2 + log_gamma(shape) - log_gamma(shape + HALF))
            for k, shape in shapes.items()
        )
        if is_factor:
            return add_up((size - k - 3 + 2 * eta) * log(x[k, k]) for k in range(1, size)) - volume
        return (eta - 1) * log(determinant(x)) - volume

    return Written(log_density, matrix="cholesky_factor_corr" if is_factor else "corr_matrix")


CONTINUOUS: dict[str, Callable[..., Any]] = {
    "normal": lambda mean, sd: ours.Normal(mean, sd=sd),
    "std_normal": lambda: ours.Normal(0, sd=1),
    "student_t": lambda df, loc, scale: ours.StudentT(df, loc, scale),
    "cauchy": lambda loc, scale: ours.Cauchy(loc, scale),
    "double_exponential": lambda loc, scale: ours.Laplace(loc, scale),
    "logistic": lambda loc, scale: ours.Logistic(loc, scale),
    "gumbel": lambda loc, scale: ours.Gumbel(loc, scale),
    "skew_normal": _skew_normal,
    "exp_mod_normal": _exp_mod_normal,
    "skew_double_exponential": _skew_double_exponential,
    "lognormal": lambda mean, sd: ours.LogNormal(mean, sd_log=sd),
    "chi_square": lambda df: ours.ChiSquared(df),
    "inv_chi_square": lambda df: ours.InverseGamma(df / 2, scale="1/2"),
    "scaled_inv_chi_square": lambda df, s: ours.InverseGamma(
        df / 2, scale=df * positive(s, "sigma") ** 2 / 2
    ),
    "exponential": lambda rate: ours.Exponential(rate=rate),
    "gamma": lambda shape, rate: ours.Gamma(shape, rate=rate),
    "inv_gamma": lambda shape, scale: ours.InverseGamma(shape, scale=scale),
    "weibull": lambda shape, scale: ours.Weibull(shape, scale=scale),
    "frechet": _frechet,
    "rayleigh": lambda sigma: ours.Weibull(2, scale=sigma * sqrt(2)),
    "loglogistic": _log_logistic,
    "pareto": lambda least, shape: ours.Pareto(shape, scale=least),
    "pareto_type_2": lambda loc, scale, shape: _shifted(ours.Lomax(shape, scale=scale), loc),
    "beta": lambda a, b: ours.Beta(a, b),
    "beta_proportion": lambda mean, size: ours.Beta(mean * size, (1 - mean) * size),
    "uniform": lambda lower, upper: ours.Uniform(lower, upper),
    "von_mises": _von_mises,
    "dirichlet": laws.dirichlet,
    "multi_normal": lambda mean, cov: laws.multivariate_normal(mean, "cov", cov),
    "multi_normal_prec": lambda mean, matrix: laws.multivariate_normal(mean, "precision", matrix),
    "multi_normal_cholesky": lambda mean, root: laws.multivariate_normal(mean, "cov", gram(root)),
    "multi_student_t": lambda df, loc, scale: laws.multivariate_t(df, loc, inverse(scale)),
    "multi_student_t_cholesky": lambda df, loc, root: laws.multivariate_t(
        df, loc, inverse(gram(root))
    ),
    "wishart": lambda df, scale: laws.wishart(df, inverse(scale)),
    "inv_wishart": _inverse_wishart,
    "lkj_corr": lambda eta: _lkj(eta, is_factor=False),
    "lkj_corr_cholesky": lambda eta: _lkj(eta, is_factor=True),
}

DISCRETE: dict[str, Callable[..., Any]] = {
    "bernoulli": lambda p: ours.Bernoulli(p),
    "bernoulli_logit": lambda eta: ours.Bernoulli(expit(eta)),
    "binomial": lambda n, p: ours.Binomial(n, p),
    "binomial_logit": lambda n, eta: ours.Binomial(n, expit(eta)),
    "beta_binomial": lambda n, a, b: ours.BetaBinomial(n, a, b),
    "hypergeometric": lambda n, a, b: ours.Hypergeometric(population=a + b, successes=a, draws=n),
    "discrete_range": lambda lower, upper: ours.DiscreteUniform(lower, upper),
    "poisson": lambda rate: ours.Poisson(rate),
    "poisson_log": lambda eta: ours.Poisson(exp(eta)),
    "neg_binomial": lambda shape, rate: ours.NegativeBinomial(
        shape, rate / (positive(rate, "beta") + 1)
    ),
    "neg_binomial_2": lambda mean, phi: ours.NegativeBinomial(
        phi, phi / (positive(mean, "mu") + phi)
    ),
    "neg_binomial_2_log": lambda eta, phi: ours.NegativeBinomial(phi, phi / (exp(eta) + phi)),
    "beta_neg_binomial": lambda r, a, b: ours.BetaNegativeBinomial(r, a, b),
    "yule_simon": lambda shape: _shifted(ours.BetaNegativeBinomial(1, shape, 1), 1),
    "categorical": lambda chances: laws.categorical(_simplex(chances)),
    "categorical_logit": lambda eta: laws.categorical(array(map(exp, eta))),
    "ordered_logistic": _ordered(expit),
    "ordered_probit": _ordered(SCALAR["Phi"]),
    "multinomial": lambda chances, n: ours.Multinomial(n, list(_simplex(chances))),
    "multinomial_logit": lambda eta, n: ours.Multinomial(n, list(softmax(eta))),
    "dirichlet_multinomial": lambda alphas, n: DirichletMultinomial(n, list(alphas)),
}

# How many axes the variate and then each parameter have, where not all are single numbers.
RANKS = {
    **dict.fromkeys(["categorical", "categorical_logit"], (0, 1)),
    **dict.fromkeys(["ordered_logistic", "ordered_probit"], (0, 0, 1)),
    "dirichlet": (1, 1),
    **dict.fromkeys(["multinomial", "multinomial_logit", "dirichlet_multinomial"], (1, 1, 0)),
    **dict.fromkeys(["multi_normal", "multi_normal_prec", "multi_normal_cholesky"], (1, 1, 2)),
    **dict.fromkeys(["multi_student_t", "multi_student_t_cholesky"], (1, 0, 1, 2)),
    **dict.fromkeys(["wishart", "inv_wishart"], (2, 0, 2)),
    **dict.fromkeys(["lkj_corr", "lkj_corr_cholesky"], (2, 0)),
}


def _predictor(x: Array, intercept: Any, slopes: Array) -> Any:
    if x.ndim == 2:
        spend(0, ahead=x.size)
        if shape_of(intercept) and slopes.ndim == 1:
            return plus(intercept, _predictor(x, 0, slopes))
        return array(_predictor(row, intercept, slopes) for row in x)
    return plus(
        intercept, dot(x, slopes) if slopes.ndim == 1 else matrix_product(x[None], slopes)[0]
    )


# Each regression's distribution, and that distribution's parameters.
GLMS: dict[str, tuple[str, Callable[..., list[Any]]]] = {
    "normal_id_glm": ("normal", lambda x, a, b, sd: [_predictor(x, a, b), sd]),
    "bernoulli_logit_glm": ("bernoulli_logit", lambda x, a, b: [_predictor(x, a, b)]),
    "binomial_logit_glm": ("binomial_logit", lambda n, x, a, b: [n, _predictor(x, a, b)]),
    "poisson_log_glm": ("poisson_log", lambda x, a, b: [_predictor(x, a, b)]),
    "neg_binomial_2_log_glm": (
        "neg_binomial_2_log",
        lambda x, a, b, phi: [_predictor(x, a, b), phi],
    ),
    "categorical_logit_glm": ("categorical_logit", lambda x, a, b: [_predictor(x, a, b)]),
    "ordered_logistic_glm": ("ordered_logistic", lambda x, b, cuts: [_predictor(x, 0, b), cuts]),
}
LAWS = CONTINUOUS | DISCRETE


def ranks_of(name: str, count: int) -> Sequence[int]:
    return RANKS.get(name, (0,) * count)[:count]


def broadcast(values: Sequence[Any], ranks: Sequence[int]) -> tuple[int | None, Iterator[Any]]:
    """Stan's vectorising: the length that the longer arguments share, and the rows of all."""
    extra = [len(shape_of(x)) - rank for x, rank in zip(values, ranks, strict=True)]
    if not any(extra):
        return None, iter([values])
    if not {*extra} <= {0, 1}:
        raise InvalidInput("an argument has too many or too few dimensions")
    if len(lengths := {len(x) for x, more in zip(values, extra, strict=True) if more}) > 1:
        raise InvalidInput(f"the sizes {' and '.join(map(str, sorted(lengths)))} do not match")
    spend(length := lengths.pop())
    columns = (x if more else [x] * length for x, more in zip(values, extra, strict=True))
    return length, zip(*columns, strict=True)
