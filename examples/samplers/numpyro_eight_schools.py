"""NumPyro on the eight schools: python examples/samplers/numpyro_eight_schools.py"""

import arviz
import jax
import numpy as np
import numpyro
from numpyro.distributions import HalfCauchy, HalfNormal, Normal
from numpyro.infer import MCMC, NUTS

import refbayes as rb
from refbayes.testing import check_draws

SCHOOLS = rb.problem("eight_schools")
Y, SD = (np.array(SCHOOLS.data[name], dtype=float) for name in ("y", "sd"))


def verdict(tau_prior):
    def model():
        mu = numpyro.sample("mu", Normal(0, 5))
        tau = numpyro.sample("tau", tau_prior)
        z = numpyro.sample("z", Normal(0, 1).expand([8]))
        theta = numpyro.deterministic("theta", mu + tau * z)
        numpyro.sample("y", Normal(theta, SD), obs=Y)

    kernel = NUTS(model, target_accept_prob=0.95)
    run = MCMC(
        kernel,
        num_warmup=1000,
        num_samples=5000,
        num_chains=4,
        chain_method="vectorized",
        progress_bar=False,
    )
    run.run(jax.random.key(1))
    print(found := check_draws(arviz.from_numpyro(run, log_likelihood=False), SCHOOLS))
    return found


assert verdict(HalfCauchy(5))
# A prior with the right scale and the wrong tail.
assert verdict(HalfNormal(5)).status == "fail"
