"""A long run of rows is read once, and means what its rows mean one by one."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import integrate, special, stats

import refbayes as rb
from refbayes.models.engine import runs
from tests.languages.points import model_of

pytestmark = pytest.mark.spec("MODEL-RULES")

RNG = np.random.default_rng(1)
X = np.repeat(RNG.normal(size=20).round(2), 2)[:-9]  # some rows come twice
T, K = RNG.gamma(3, size=len(X)).round(2), RNG.poisson(2, size=len(X))
DATA = {"N": len(X), "x": X, "t": T, "k": K}


@pytest.fixture(autouse=True)
def taken(monkeypatch):
    """The runs that were summed."""
    found, total = [], runs.Run.total
    monkeypatch.setattr(runs, "FEWEST_ROWS", 4)
    monkeypatch.setattr(runs.Run, "total", lambda run: found.append(run) or total(run))
    return found


@pytest.mark.parametrize(
    ("statement", "log_likelihood"),
    [
        ("k ~ binomial_logit(9, b * x)", lambda b: stats.binom.logpmf(K, 9, special.expit(b * X))),
        ("k ~ poisson_log(b * x + log(t))", lambda b: stats.poisson.logpmf(K, np.exp(b * X) * T)),
        ("t ~ weibull(b, 3)", lambda b: stats.weibull_min.logpdf(T, b, scale=3)),
        ("t ~ lognormal(b * x, 2)", lambda b: stats.lognorm.logpdf(T, 2, scale=np.exp(b * X))),
        ("x ~ normal(b, sqrt(b + t))", lambda b: stats.norm.logpdf(X, b, np.sqrt(b + T))),
        ("target += -log(b + t)", lambda b: -np.log(b + T)),
    ],
)
def test_against_quadrature(tmp_path, taken, statement, log_likelihood):
    text = f"""data {{ int N; vector[N] x, t; array[N] int k; }}
        parameters {{ real<lower=0.5, upper=1.5> b; }} model {{ {statement}; }}"""
    post = model_of(tmp_path, text, DATA).posterior()
    mass, first = (
        integrate.quad(lambda b, n=n: b**n * np.exp(log_likelihood(b).sum()), 0.5, 1.5, epsabs=0)[0]
        for n in (0, 1)
    )
    assert taken
    assert float(post["b"].mean()) == pytest.approx(first / mass, rel=1e-7)
    assert float(post.mass()) / mass == pytest.approx(1)


def test_sufficient_statistics_stay_exact(taken):
    m, exposures, counts = rb.Model(), [Fraction(k, 7) for k in range(30)], [0, *range(29)]
    m.observe(rb.Poisson(m.unknown("rate", rb.Gamma(2, rate=1)) * np.array(exposures)), counts)
    assert m.posterior()["rate"].mean() == (2 + sum(counts)) / (1 + sum(exposures))
    assert taken


def test_a_bad_row_is_still_refused():
    def posterior(law, values):
        m = rb.Model()
        m.observe(law(m.unknown("a", rb.Uniform(1, 2))), values)
        return m.posterior()

    with pytest.raises(rb.Undefined, match="impossible"):
        posterior(rb.Poisson, [1, 2, 3, 4, 5, 2.5])
    with pytest.raises(rb.Undefined, match="impossible"):
        posterior(lambda a: rb.Beta(a, 2), [0.1, 0.2, 0.3, 0.4, 1])
    with pytest.raises(rb.InvalidInput, match="out of range"):
        posterior(lambda a: rb.Poisson(a - np.array([0.1, 0.2, 0.3, 0.4, 1.5])), 1)
    assert posterior(lambda a: rb.Uniform(0, a), [0.1, 0.2, 0.3, 0.4, 1.5])["a"].support()[0] == 1.5


def test_rows_that_all_lie_on_an_edge_are_read_one_by_one():
    m = rb.Model()
    rate = m.unknown("rate", rb.Gamma(2, rate=1))
    for k in range(1, 601):
        m.observe(rb.Gamma(k / 1000, rate=rate), 0)
    with pytest.raises(rb.InvalidInput, match="infinite density"):
        m.posterior()
