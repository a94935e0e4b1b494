import contextlib
import itertools
import math
import random
from fractions import Fraction as F
from math import log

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
        metropolis(lambda rng, r: math.log(rng.random()) < math.log(r)),
        metropolis(lambda rng, r: log(rng.uniform(0, 1)) <= min(0, log(r))),
        metropolis(lambda rng, r: math.log1p(-rng.random()) < np.log(r)),
        metropolis(lambda rng, r: rng.exponential() > -np.log(r)),
        lambda x, rng: rng.multinomial(1, W / 7).argmax(),
        lambda x, rng: [0, 1, 1, 2, 2, 2, 2][int(7 * rng.random())],
        metropolis(lambda rng, r: rng.binomial(1, min(1, r))),
        lambda x, rng: rng.choice(3, p=W / 7),
        lambda x, rng: (rng.random() * 7 > W.cumsum()).sum(),
        lambda x, rng: np.searchsorted(W.cumsum() / 7, rng.random(size=1))[0],
    ],
)
def test_right_steps_pass(step):
    assert prove_kernel(step, TARGET)


def test_math_log_is_followed_exactly_and_put_back():
    real = math.log
    proof = prove_kernel(metropolis(lambda rng, r: log(rng.random()) < log(r) / 2), TARGET)
    assert proof.status == "fail"
    assert proof.chain.matrix()[2][0] == F(math.exp(math.log(1 / 4) / 2)) / 3
    assert math.log is real and log is real


def redraw(x, rng):
    y = rng.integers(3)
    while rng.random() > W[y] / 4:
        y = rng.integers(3)
    return y


def nested(x, rng):
    def below_three():
        while (y := rng.integers(5)) > 2:
            pass
        return y

    while True:
        try:
            y = below_three()
            if rng.integers(4) < W[y]:
                return y
        except Exception:
            return 0


@pytest.mark.parametrize("step", [rejection, redraw, nested])
def test_rejection_loops_are_summed_exactly(step):
    proof = prove_kernel(step, TARGET, tolerance=0)
    assert proof and proof.unexplored == 0
    assert proof.chain.matrix() == [[F(1, 7), F(2, 7), F(4, 7)]] * 3


def on_one_line(x, rng):
    while (y := rng.integers(4)) == 3: pass  # noqa: E701  # fmt: skip
    return y


def with_two_conditions(x, rng):
    y = rng.integers(5)
    while y == 3 or y > 3: y = rng.integers(5)  # noqa: E701  # fmt: skip
    return y


def through_a_handler(x, rng):
    y = None
    while y is None:
        try:
            y = (0, 1, 2)[rng.integers(4)]
        except IndexError:
            y = None
    return y


def through_a_with(x, rng):
    y = None
    while y is None:
        with contextlib.suppress(IndexError):
            y = (0, 1, 2)[rng.integers(4)]
    return y


@pytest.mark.parametrize(
    "step", [on_one_line, with_two_conditions, through_a_handler, through_a_with]
)
def test_loops_are_summed_however_they_are_compiled(step):
    proof = prove_kernel(step, rb.Finite(range(3)), tolerance=0)
    assert proof and proof.unexplored == 0
    assert proof.chain.matrix() == [[F(1, 3)] * 3] * 3


def test_a_handler_does_not_hide_an_outer_for_loop():
    def step(x, rng):
        for _ in itertools.repeat(None, 2):
            while True:
                try:
                    y = (0, 1)[rng.integers(3)]
                    break
                except IndexError:
                    continue
            if y:
                return 1
        return 0

    proof = prove_kernel(step, rb.Finite({0: 1, 1: 3}), tolerance=0)
    assert proof and proof.chain.matrix() == [[F(1, 4), F(3, 4)]] * 2


def test_a_slice_sampler_keeps_its_level_through_its_loop():
    def step(x, rng):
        level = rng.random() * W[x]
        while True:
            y = rng.integers(3)
            if W[y] > level:
                return y

    proof = prove_kernel(step, TARGET, tolerance=0)
    assert proof and proof.chain.matrix()[2] == [F(1, 12), F(5, 24), F(17, 24)]


def counts_in_a_variable(x, rng):
    tries = 0
    while rng.integers(2) and tries < 2:
        tries += 1
    return tries


def counts_in_a_list(x, rng):
    tries = []

    def is_over():
        tries.append(1)
        return len(tries) == 2

    while rng.integers(2):
        if is_over():
            break
    return len(tries)


def counts_in_an_iterator(x, rng):
    rest = (k for k in (1, 2))
    y = 0
    while rng.integers(2):
        if (y := next(rest)) == 2:
            break
    return y


def counts_on_the_stack(x, rng):
    for _ in itertools.repeat(None, 2):
        while (y := rng.integers(3)) == 2:
            pass
        if y:
            return 0
    return 1


@pytest.mark.parametrize("step", [counts_in_a_variable, counts_in_a_list, counts_in_an_iterator])
def test_a_loop_that_remembers_has_not_returned(step):
    assert prove_kernel(step, rb.Finite({0: 2, 1: 1, 2: 1}), tolerance=0)


def test_a_for_loop_around_a_while_loop_has_not_returned():
    assert prove_kernel(counts_on_the_stack, rb.Finite({0: 3, 1: 1}), tolerance=0)


def test_an_endless_loop_fails():
    def step(x, rng):
        while rng.integers(2) < 2:
            pass

    assert "never returns" in prove_kernel(step, TARGET).summary


def test_paths_left_out_are_reported_and_counted(monkeypatch):
    def step(x, rng):
        for _ in range(100):
            if rng.random() < W[y := rng.integers(3)] / 4:
                return y
        return x

    monkeypatch.setattr("refbayes.testing.proof.paths.MAX_PATHS_FROM_ONE_STATE", 150)
    proof = prove_kernel(step, TARGET)
    assert proof.status == "inconclusive"
    assert proof.distance == proof.unexplored > 0
    wrong = prove_kernel(step, rb.Finite(range(3)))
    assert wrong.status == "fail" and wrong.distance >= F(4, 7) - F(1, 3)
    monkeypatch.setattr("refbayes.testing.proof.paths.MAX_PATHS", 100)
    with pytest.raises(rb.TooLarge, match="check_kernel"):
        prove_kernel(step, TARGET)


@pytest.mark.parametrize("rare", [1e-8, 1e-20, 1e-200])
def test_a_bug_among_rare_states_fails(rare):
    def walk(weights):
        def step(x, rng):
            y = x + rng.choice([-1, 1])
            is_kept = 0 <= y < 4 and math.log(rng.random()) < math.log(weights[y] / weights[x])
            return y if is_kept else x

        return step

    right = [1, rare, rare / 3, rare / 7]
    target = rb.Finite(dict(enumerate(right)))
    assert prove_kernel(walk(right), target)
    assert prove_kernel(walk([*right[:3], rare / 7.000001]), target).status == "fail"


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, p: int(rng.random() < p),
        lambda rng, p: int(rng.random() > 1 - p),
        lambda rng, p: rng.binomial(1, p),
        lambda rng, p: rng.choice(2, p=[1 - p, p]),
    ],
)
def test_rounding_in_one_minus_a_float_passes(draw):
    target = rb.Finite({0: 1, 1: 10**10})
    assert prove_kernel(lambda x, rng: draw(rng, 1 / (1 + 1e-10)), target)
    assert not prove_kernel(lambda x, rng: draw(rng, 1 / (1 + 1.001e-10)), target)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, p: rng.random() < p,
        lambda rng, p: rng.binomial(1, p),
        lambda rng, p: rng.choice(2, p=[1 - p, p]),
    ],
)
def test_a_cold_heat_bath_is_stationary_though_some_chances_round_to_one(draw):
    def step(spins, rng):
        spins = list(spins)
        for i in range(3):
            field = spins[i - 1] + spins[i - 2]
            spins[i] = 1 if draw(rng, 1 / (1 + math.exp(-20 * field))) else -1
        return spins

    states = itertools.product([-1, 1], repeat=3)
    target = rb.Finite({s: rb.exp(5 * sum(s) ** 2) for s in states})
    # In floats all spins up can never be left, and that is the only fault.
    assert prove_kernel(step, target).summary.endswith("never leaves {(1, 1, 1)}")


def test_a_step_cannot_swallow_a_refusal():
    def step(x, rng):
        try:
            return int(rng.normal() > 0)
        except Exception:
            return rng.integers(2)

    with pytest.raises(rb.InvalidInput, match="normal"):
        prove_kernel(step, rb.Finite(range(2)))


def test_limits_on_one_draw():
    for step in (lambda x, rng: rng.integers(100_001), lambda x, rng: rng.binomial(2_001, 0.5)):
        with pytest.raises(rb.TooLarge):
            prove_kernel(step, TARGET)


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
        lambda x, rng: int(math.sin(rng.random()) < 0.5),
        lambda x, rng: int(rng.random() ** 2 < 0.5),
    ],
)
def test_what_it_cannot_follow_is_refused(step):
    with pytest.raises(rb.InvalidInput, match="cannot follow"):
        prove_kernel(step, TARGET)
