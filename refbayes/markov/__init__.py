"""Finite Markov chains and Gibbs kernels."""

from refbayes.markov.beta_binomial import beta_binomial_chain
from refbayes.markov.chain import MarkovChain
from refbayes.markov.conditionals import are_compatible, joint_from_conditionals
from refbayes.markov.gibbs_kernels import gibbs
from refbayes.markov.metropolis import metropolis_hastings

__all__ = [
    "MarkovChain",
    "are_compatible",
    "beta_binomial_chain",
    "gibbs",
    "joint_from_conditionals",
    "metropolis_hastings",
]
