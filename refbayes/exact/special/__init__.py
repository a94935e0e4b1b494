"""The gamma function, the tails and their inverses."""
