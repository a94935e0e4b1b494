import math
import random

import numpy as np
import pytest

import refbayes as rb
from refbayes.testing import prove_kernel

pytestmark = pytest.mark.spec("CHAIN-PROOF")

W = np.array([1.0, 2.0, 4.0])
TARGET = rb.Finite({0: 1, 1: 2, 2: 4})


def metropolis(accepts):
    def step(x, rng):
        y = rng.integers(3)
        return y if accepts(rng, W[y] / W[x]) else x

    return step


def rejection(x, rng):
    while True:
        y = rng.integers(3)
        if rng.random() < W[y] / 4:
            return y


@pytest.mark.parametrize(
    "step",
    [
        metropolis(lambda rng, r: rng.random() < r),
        metropolis(lambda rng, r: r >= rng.uniform()),
        metropolis(lambda rng, r: np.log(rng.random()) < np.log(r)),
        metropolis(lambda rng, r: rng.binomial(1, min(1, r))),
        lambda x, rng: rng.choice(3, p=W / 7),
        lambda x, rng: (rng.random() * 7 > W.cumsum()).sum(),
        lambda x, rng: np.searchsorted(W.cumsum() / 7, rng.random(size=1))[0],
    ],
)
def test_right_steps_pass(step):
    assert prove_kernel(step, TARGET)


def test_a_loop_with_one_way_to_reject_passes():
    def step(x, rng):
        while (y := rng.integers(4)) == 3:
            pass
        return y

    assert prove_kernel(step, rb.Finite(range(3)))


def test_a_loop_with_several_ways_to_reject_is_refused(monkeypatch):
    monkeypatch.setattr("refbayes.testing.kernel_proof.MAX_PATHS", 1_000)
    with pytest.raises(rb.TooLarge, match="check_kernel"):
        prove_kernel(rejection, TARGET)


def test_wrong_steps_fail():
    assert (
        "not stationary"
        in prove_kernel(metropolis(lambda g, r: g.random() < r * r), TARGET).summary
    )
    assert "not irreducible" in prove_kernel(lambda x, rng: x, TARGET).summary
    assert "outside" in prove_kernel(lambda x, rng: x + 1, TARGET).summary


def test_array_states():
    def step(state, rng):
        state[rng.permutation(2)[0]] = rng.integers(2)
        return state

    assert prove_kernel(step, rb.Finite([(0, 0), (0, 1), (1, 0), (1, 1)])).distance == 0


@pytest.mark.parametrize(
    "step",
    [
        lambda x, rng: random.randrange(3),
        lambda x, rng: rng.normal(),
        lambda x, rng: int(math.log(rng.random()) < -1),
    ],
)
def test_what_it_cannot_follow_is_refused(step):
    with pytest.raises(rb.InvalidInput, match="cannot follow"):
        prove_kernel(step, TARGET)
