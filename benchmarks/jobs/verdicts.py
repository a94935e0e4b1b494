"""A verdict on draws, from a target that has not been seen before."""

import numpy as np
from scipy import stats

import refbayes as rb
from benchmarks.job import Job
from benchmarks.jobs.integrals import fitted, rows
from refbayes.testing import check_draws

RATE = 1e-5
FAMILIES = {
    "normal": (lambda a, b: rb.Normal(a, sd=b), stats.norm),
    "beta": (rb.Beta, stats.beta),
    "gamma": (lambda a, b: rb.Gamma(a, scale=b), lambda a, b: stats.gamma(a, scale=b)),
    "t": (rb.StudentT, stats.t),
}


def samples(random, count):
    """Right draws from each family, and draws that are plainly too close to their median."""
    cases = []
    for family, (_, peer) in FAMILIES.items():
        for stretch in (1, 1 - 20 / count**0.5):
            a, b = random.randint(2, 40), random.randint(2, 40)
            draws = peer(a, b).rvs(count, random_state=random.getrandbits(32))
            centre = np.median(draws)
            cases.append((family, a, b, centre + stretch * (draws - centre)))
    return cases


def ours(case, independent):
    family, a, b, draws = case
    return bool(check_draws(draws, FAMILIES[family][0](a, b), independent, RATE))


def kstest(case):
    family, a, b, draws = case
    return bool(stats.kstest(draws, FAMILIES[family][1](a, b).cdf).pvalue > RATE)


def regression(random, count, dimensions):
    """Logistic data, with draws that are plainly too spread out."""
    [data] = rows(count, dimensions)(random)
    _, mode, root = fitted(data)
    normals = np.random.default_rng(random.getrandbits(32)).normal(size=(4, 1000, dimensions))
    draws = mode + 1.3 * normals @ root.T
    return data, {f"beta[{k + 1}]": draws[..., k] for k in range(dimensions)}


def posterior(x, y):
    m = rb.Model()
    beta = m.unknown("beta", rb.Normal(0, sd=3), size=len(x[0]))
    m.observe(rb.Bernoulli(rb.expit(np.array(x, object) @ beta)), y)
    return m.posterior()


def moments(case):
    law = posterior(*case[0])
    return [rb.digits(x, 6) for name in law for x in (law[name].mean(), law[name].std())]


JOBS = [
    Job(
        name=name,
        title=f"A verdict on {kind}",
        peer_name="scipy.stats.kstest",
        goal=2,
        draw=lambda random, count=count: samples(random, count),
        ours=lambda case, independent=independent: ours(case, independent),
        peer=kstest,
    )
    for name, kind, count, independent in [
        ("verdict", "a million independent draws", 10**6, True),
        ("verdict-chain", "a million draws of a chain", 10**6, False),
        ("verdict-small", "4,000 draws of a chain", 4000, False),
    ]
]
JOBS.append(
    Job(
        name="verdict-integral",
        title="A failure of 4,000 draws from a logistic regression",
        peer_name="its own means and SDs to 6 digits",
        goal=0.5,
        draw=lambda random: [regression(random, *size) for size in [(30, 2), (30, 3), (300, 3)]],
        ours=lambda case: check_draws(case[1], posterior(*case[0])).status,
        peer=moments,
        agree=lambda status, _: status == "fail",
    )
)
