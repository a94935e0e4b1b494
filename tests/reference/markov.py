"""Chains as dense matrices of fractions, straight from the definitions."""

import functools
import itertools
import math
from fractions import Fraction


def times(a, b):
    columns = list(zip(*b, strict=True))
    return [[sum(x * y for x, y in zip(r, c, strict=True)) for c in columns] for r in a]


def gibbs(weights, scan, blocks=None, chances=None):
    blocks = blocks or [[k] for k in range(len(next(iter(weights))))]
    updates = [block_update(weights, block) for block in blocks]
    if scan == "random":
        return mixture(updates, chances or [1] * len(updates))
    return functools.reduce(times, updates)


def distance(matrix, law, steps):
    power = matrix
    for _ in range(steps - 1):
        power = times(power, matrix)
    return max(sum(abs(p - q) for p, q in zip(row, law, strict=True)) for row in power) / 2


def block_update(weights, block):
    def row(x):
        rest = [k for k in range(len(x)) if k not in block]
        line = {y: w for y, w in weights.items() if all(y[k] == x[k] for k in rest)}
        return [Fraction(line.get(y, 0)) / sum(line.values()) for y in weights]

    return [row(x) for x in weights]


def mixture(matrices, weights):
    places, whole = range(len(matrices[0])), sum(weights)
    pairs = list(zip(matrices, weights, strict=True))
    return [[sum(m[i][j] * w for m, w in pairs) / whole for j in places] for i in places]


def metropolis_hastings(weights, offers):
    def q(x, y):
        return Fraction(offers[x].get(y, 0), sum(offers[x].values()))

    def move(x, y):
        return min(q(x, y), weights[y] * q(y, x) / weights[x])

    return [
        [move(x, y) if y != x else 1 - sum(move(x, z) for z in weights if z != x) for y in weights]
        for x in weights
    ]


def identity(size):
    return [[Fraction(i == j) for j in range(size)] for i in range(size)]


def powers(matrix):
    power = identity(len(matrix))
    while True:
        yield power
        power = times(power, matrix)


def echelon(matrix):
    """The reduced rows that are not zero, and the signed product of the pivots."""
    rows, done, product = [[Fraction(x) for x in row] for row in matrix], [], 1
    for j in range(len(matrix[0])):
        if (i := next((i for i, row in enumerate(rows) if row[j]), None)) is not None:
            top = rows.pop(i)
            product, top = product * top[j] * (-1) ** i, [x / top[j] for x in top]
            rows, done = (
                [[x - row[j] * t for x, t in zip(row, top, strict=True)] for row in part]
                for part in (rows, done)
            )
            done.append(top)
    return done, product


def determinant(matrix):
    rows, product = echelon(matrix)
    return product if len(rows) == len(matrix) else 0


def solve(matrix, right):
    return [row[-1] for row in echelon([[*r, b] for r, b in zip(matrix, right, strict=True)])[0]]


def stationary(matrix):
    places = range(len(matrix))
    system = [[matrix[i][j] - (i == j) for i in places] for j in places]
    return solve([*system, [1] * len(matrix)], [0] * len(matrix) + [1])


def closed_classes(matrix):
    places = range(len(matrix))
    reach = [{j for j in places if matrix[i][j] or i == j} for i in places]
    for _ in places:
        reach = [set().union(*(reach[j] for j in near)) for near in reach]
    closed = {tuple(sorted(reach[i])) for i in places if all(i in reach[j] for j in reach[i])}
    return sorted(map(list, closed))


def period(matrix, state):
    first = itertools.islice(powers(matrix), 3 * len(matrix) + 1)
    return math.gcd(*(n for n, power in enumerate(first) if power[state][state]))


def covariance(law, f, g):
    def mean(values):
        return sum(p * x for p, x in zip(law, values, strict=True))

    return mean([x * y for x, y in zip(f, g, strict=True)]) - mean(f) * mean(g)


def asymptotic_variance(matrix, f):
    """By Kemeny and Snell's fundamental matrix."""
    law, places = stationary(matrix), range(len(matrix))
    sums = solve([[(i == j) - matrix[i][j] + law[j] for j in places] for i in places], f)
    return 2 * covariance(law, f, sums) - covariance(law, f, f)
