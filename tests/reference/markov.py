"""Chains as dense matrices of fractions, straight from the definitions."""

from fractions import Fraction


def times(a, b):
    columns = list(zip(*b, strict=True))
    return [[sum(x * y for x, y in zip(r, c, strict=True)) for c in columns] for r in a]


def update(weights, k):
    def row(x):
        line = {y: w for y, w in weights.items() if y[:k] + y[k + 1 :] == x[:k] + x[k + 1 :]}
        return [Fraction(line.get(y, 0), sum(line.values())) for y in weights]

    return [row(x) for x in weights]


def gibbs(weights, scan):
    updates = [update(weights, k) for k in range(len(next(iter(weights))))]
    if scan == "random":
        places = range(len(weights))
        return [[sum(u[i][j] for u in updates) / len(updates) for j in places] for i in places]
    result = updates[0]
    for following in updates[1:]:
        result = times(result, following)
    return result


def distance(matrix, law, steps):
    power = matrix
    for _ in range(steps - 1):
        power = times(power, matrix)
    return max(sum(abs(p - q) for p, q in zip(row, law, strict=True)) for row in power) / 2
