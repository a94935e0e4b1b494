"""emcee on a straight-line fit: python examples/samplers/emcee_regression.py"""

import emcee
import numpy as np

import refbayes as rb
from refbayes.testing import check_draws

X = np.arange(1.0, 13.0)
Y = np.array([2.9, 4.8, 7.6, 8.1, 11.9, 12.2, 15.8, 16.1, 19.7, 20.2, 23.9, 24.6])
POSTERIOR = rb.regression(Y, [X], coefficients=rb.Flat(), sigma=rb.Flat())


def verdict(jacobian):
    def log_density(walkers):
        intercept, slope, log_sigma = walkers.T[..., None]
        misfit = ((Y - intercept - slope * X) / np.exp(log_sigma)) ** 2 / 2
        return jacobian * log_sigma[:, 0] - (misfit + log_sigma).sum(axis=1)

    sampler = emcee.EnsembleSampler(32, 3, log_density, vectorize=True)
    start = np.random.default_rng(1).normal([1, 2, 0], 0.1, size=(32, 3))
    sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(1).get_state()), 5500)
    intercept, slope, log_sigma = sampler.get_chain(discard=500).T  # each is walkers × steps
    draws = {"beta[1]": intercept, "beta[2]": slope, "sigma": np.exp(log_sigma)}
    print(found := check_draws(draws, POSTERIOR))
    return found


assert verdict(jacobian=True)
# Sampling log(sigma) without its Jacobian changes the prior.
assert verdict(jacobian=False).status == "fail"
