"""A stand-in for NumPy's generator that follows a script of choices, and knows their chances."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from typing import Any

import numpy as np

from refbayes.errors import InvalidInput, TooLarge
from refbayes.exact import invalid
from refbayes.testing.proof.lazy_uniform import Draw, Unfollowable, Uniform, may_be_a_complement

MAX_BRANCHES, MAX_TRIALS = 100_000, 2_000
UNREPEATABLE = "a step with hidden state or other randomness"

Script = tuple[int, ...]


class Abandoned(BaseException):
    """Ends a path that is too unlikely to matter. A step's `except Exception` must not catch it."""


def _shaped(draw: Callable[..., Any], size: Any, *parameters: Any) -> Any:
    if size is None and all(isinstance(x, int | float) for x in parameters):
        return draw(*parameters)
    shape = np.broadcast(0, *parameters).shape if size is None else size
    if size is None and not shape:
        return draw(*parameters)
    grid, *arrays = np.broadcast_arrays(np.empty(shape), *parameters)
    draws = [draw(*(array.flat[i] for array in arrays)) for i in range(grid.size)]
    return np.array(draws).reshape(grid.shape)


@lru_cache(maxsize=64)
def _whole_weights(chances: tuple[float, ...]) -> tuple[int, ...]:
    np.random.default_rng(0).choice(len(chances), p=chances)  # for NumPy's own checks
    ratios = [chance.as_integer_ratio() for chance in chances]
    common = max(bottom for _, bottom in ratios)
    return tuple(top * (common // bottom) for top, bottom in ratios)


@lru_cache(maxsize=8)
def _binomial_weights(count: int, chance: float) -> list[int]:
    top, bottom = chance.as_integer_ratio()
    return [math.comb(count, k) * top**k * (bottom - top) ** (count - k) for k in range(count + 1)]


def _blur(chance: float) -> Fraction:
    """The relative change in a chance, for each unit of rounding in what it was computed from."""
    return 1 / Fraction(chance) if may_be_a_complement(Fraction(chance)) else Fraction(0)


class StandIn:
    """Past the end of its script it takes the first possible branch, and notes the others.

    It calls `on_new_choice` before each of those. A chance of 1 is taken as `one`.
    """

    def __init__(
        self, script: Script, on_new_choice: Callable[[StandIn], None], one: float
    ) -> None:
        self._script, self._on_new_choice, self._one = script, on_new_choice, one
        self._taken: list[int] = []
        self._others: list[tuple[Fraction, Script]] = []
        self._chance, self._blur = Fraction(1), Fraction(0)
        self._draws: list[Draw] = []

    def __reduce__(self) -> str | tuple[Any, ...]:
        # In a loop's snapshot. The draws to come do not depend on those so far.
        return tuple, ()

    def _whole_blur(self) -> Fraction:
        return sum((draw.blur() for draw in self._draws), self._blur)

    def _pick(self, weights: Sequence[Fraction | int]) -> int:
        depth, whole = len(self._taken), sum(weights)
        if whole in weights:
            return weights.index(whole)
        scale = self._chance / whole
        if depth < len(self._script):
            if (choice := self._script[depth]) >= len(weights) or not weights[choice]:
                raise Unfollowable(UNREPEATABLE)
        else:
            self._on_new_choice(self)
            choice, *others = (k for k, weight in enumerate(weights) if weight)
            self._others += [(scale * weights[k], (*self._taken, k)) for k in others]
        self._taken.append(choice)
        self._chance = scale * weights[choice]
        return choice

    def _even(self, count: int) -> int:
        if count < 1:
            raise InvalidInput("the step draws from an empty range")
        if count > MAX_BRANCHES:
            raise Unfollowable(
                TooLarge(f"a draw of {count:,} values is past the limit of {MAX_BRANCHES:,}")
            )
        return self._pick([1] * count)

    def _uniform(self) -> Uniform:
        self._draws.append(Draw(self._pick, self._one))
        return Uniform(self._draws[-1])

    def random(self, size: Any = None, dtype: Any = float) -> Any:
        if np.dtype(dtype) != float:
            raise Unfollowable("a draw that is not a double")
        return _shaped(self._uniform, size)

    def uniform(self, low: Any = 0, high: Any = 1, size: Any = None) -> Any:
        return _shaped(lambda a, b: self._uniform() * (b - a) + a, size, low, high)

    def exponential(self, scale: Any = 1, size: Any = None) -> Any:
        return _shaped(lambda mean: -self._uniform().log() * mean, size, scale)

    def standard_exponential(self, size: Any = None) -> Any:
        return self.exponential(1, size)

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
    ) -> Any:
        def draw(a: Any, b: Any) -> Any:
            return np.dtype(dtype).type(int(a) + self._even(int(b) - int(a) + endpoint))

        return _shaped(draw, size, *((0, low) if high is None else (low, high)))

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
    ) -> Any:
        if not (shuffle or replace):
            raise Unfollowable("choice with shuffle=False")
        items = np.asarray(a) if np.ndim(a) else np.arange(a)
        chances = None if p is None else tuple(np.asarray(p, dtype=float).tolist())
        if chances in ((0, 1), (1, 0)):
            chances = tuple(self._one if chance else 1 - self._one for chance in chances)
        weights = [1] * items.shape[axis] if chances is None else list(_whole_weights(chances))
        if len(weights) != items.shape[axis]:
            raise invalid("choice's p", p, "as long as its values")

        def draw() -> int:
            if not any(weights):
                raise InvalidInput("the step chooses more values than there are")
            place = self._pick(weights)
            self._blur += 0 if chances is None else _blur(chances[place])
            weights[place] *= bool(replace)
            return place

        return items.take(_shaped(draw, size), axis)

    def multinomial(self, n: Any, pvals: Any) -> Any:
        np.random.default_rng(0).multinomial(n, pvals)  # for NumPy's own checks
        # NumPy gives the last value whatever chance the others leave.
        chances = [*pvals[:-1], max(0, 1 - math.fsum(pvals[:-1]))]
        if abs(chances[-1] - pvals[-1]) <= len(chances) * 2**-53:
            chances[-1] = pvals[-1]
        return np.bincount(
            self.choice(len(chances), n, p=chances).astype(int), minlength=len(chances)
        )

    def permutation(self, x: Any) -> Any:
        return self.choice(x, len(x) if np.ndim(x) else x, replace=False)

    def shuffle(self, x: Any) -> None:
        order = self.permutation(len(x))
        x[:] = x[order] if isinstance(x, np.ndarray) else [x[k] for k in order]

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        def draw(trials: Any, given: Any) -> int:
            count, chance = int(trials), self._one if given == 1 else float(given)
            if not 0 <= chance <= 1 or count < 0:
                raise invalid("binomial's (n, p)", (trials, given), "a count and a chance")
            if count > MAX_TRIALS:
                raise Unfollowable(
                    TooLarge(f"{count:,} trials are past the limit of {MAX_TRIALS:,}")
                )
            heads = self._pick(_binomial_weights(count, chance))
            if 0 < chance < 1:
                self._blur += heads * _blur(chance) + (count - heads) / (1 - Fraction(chance))
            return heads

        return _shaped(draw, size, n, p)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise Unfollowable(f"rng.{name}")
