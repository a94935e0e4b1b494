"""Finite Markov chains and Gibbs kernels."""

__all__: list[str] = []
