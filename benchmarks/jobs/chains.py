"""The stationary law of a Gibbs sampler."""

import itertools
from fractions import Fraction

from flint import fmpq, fmpq_mat

import refbayes as rb
import refbayes.markov
from benchmarks.job import Job

SIDE = 30


def draw(rng):
    return [{cell: rng.randint(1, 100) for cell in itertools.product(range(SIDE), repeat=2)}]


def ours(weights):
    return [Fraction(x) for x in refbayes.markov.gibbs(rb.Finite(weights)).stationary().weights]


def dense(weights):
    size, side = len(weights), range(SIDE)
    rows = [sum(weights[x, y] for y in side) for x in side]
    columns = [sum(weights[x, y] for x in side) for y in side]
    system = []
    for (x, _), weight in weights.items():
        arrivals = [fmpq(weights[x, old] * weight, columns[old] * rows[x]) for old in side] * SIDE
        arrivals[len(system)] -= 1
        system.append(arrivals)
    system[-1] = [1] * size
    law = fmpq_mat(system).solve(fmpq_mat(size, 1, [0] * (size - 1) + [1]))
    return [Fraction(int(x.p), int(x.q)) for x in law.entries()]


JOBS = [
    Job("gibbs", "Gibbs stationary law, 30 × 30", "a dense fmpq_mat.solve", 10, draw, ours, dense)
]
