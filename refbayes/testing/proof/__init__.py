"""Proofs about a user's step on a finite target, by following it down every random path."""

from refbayes.testing.proof.prove import prove_kernel

__all__ = ["prove_kernel"]
