"""A stand-in for NumPy's generator that follows a script of choices, and knows their chances."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from refbayes.errors import InvalidInput, TooLarge
from refbayes.exact import bounds, invalid, number

MAX_BRANCHES = 100_000


class Abandoned(BaseException):
    """Ends a path through a rejection loop. A step's `except Exception` must not catch it."""


def cannot_follow(what: str) -> InvalidInput:
    return InvalidInput(
        f"prove_kernel cannot follow {what}. It follows integers, choice, permutation, shuffle, "
        "binomial, and comparisons of random() or uniform() with numbers, after scaling or np.log. "
        "check_kernel takes any step"
    )


def _exact(x: Any) -> Fraction:
    value = number(x)
    if not isinstance(value, Fraction):
        value = bounds(value, 40)[0]
    return Fraction(*value.as_integer_ratio())  # type: ignore[union-attr]


class Uniform:
    """A monotone function of a uniform draw. Each comparison narrows the draw's interval."""

    def __init__(self, rng: StandIn, ends: list[Fraction], inverse: Any, rises: bool) -> None:
        self._rng, self._ends, self._inverse, self._rises = rng, ends, inverse, rises

    def _then(self, inverse: Callable[[Any], Any], rises: bool = True) -> Uniform:
        return Uniform(
            self._rng, self._ends, lambda y: self._inverse(inverse(y)), self._rises == rises
        )

    def __lt__(self, level: Any) -> Any:
        if level is self:
            return False
        if isinstance(level, Uniform):
            raise cannot_follow("a comparison of two uniform draws")
        if np.ndim(level):
            return np.array([self < x for x in np.ravel(level)]).reshape(np.shape(level))
        if isinstance(level, float | np.floating) and not math.isfinite(level):
            return bool(level > 0)
        low, high = self._ends
        cut = min(high, max(low, self._inverse(_exact(level))))
        is_below = self._rng._pick([cut - low, high - cut]) == 0
        self._ends[is_below] = cut
        return is_below == self._rises

    def __gt__(self, level: Any) -> Any:
        return level is not self and -self < -level

    __le__, __ge__ = __lt__, __gt__

    def __add__(self, other: Any) -> Uniform:
        if isinstance(other, Uniform):
            raise cannot_follow("a sum of uniform draws")
        return self._then(lambda y: y - _exact(other))

    def __mul__(self, other: Any) -> Any:
        if isinstance(other, Uniform):
            raise cannot_follow("a product of uniform draws")
        return self._then(lambda y: y / _exact(other), bool(other > 0)) if other else 0.0

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> Any:
        return self * -1

    def __sub__(self, other: Any) -> Any:
        return self + -other

    def __rsub__(self, other: Any) -> Any:
        return -self + other

    def __truediv__(self, other: Any) -> Any:
        return self * (1 / _exact(other))

    def log(self) -> Uniform:
        """What np.log calls. The threshold is rounded, as the step's own logarithm would be."""
        return self._then(lambda y: Fraction(math.exp(min(y, 700))))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **named: Any) -> Any:
        if method != "__call__" or named:
            raise cannot_follow(f"np.{ufunc.__name__} of a uniform draw")
        return ufunc(*(np.array(x, dtype=object) for x in inputs))

    def __floor__(self) -> int:
        if self < 0:
            raise cannot_follow("rounding a negative uniform draw")
        return next(k for k in itertools.count() if self < k + 1)

    __int__ = __floor__

    def __float__(self) -> float:
        raise cannot_follow("a uniform draw turned into a float (use np.log, not math.log)")

    def __bool__(self) -> bool:
        return True


def _shaped(draw: Callable[..., Any], size: Any, *parameters: Any) -> Any:
    shape = np.broadcast(0, *parameters).shape if size is None else size
    if size is None and not shape:
        return draw(*parameters)
    grid, *arrays = np.broadcast_arrays(np.empty(shape), *parameters)
    draws = [draw(*(array.flat[i] for array in arrays)) for i in range(grid.size)]
    return np.array(draws).reshape(grid.shape)


class StandIn:
    """Past the end of its script it takes the first possible branch, and notes the others."""

    def __init__(self, script: Sequence[int], most_choices: int, least_chance: Fraction) -> None:
        self._script, self._most, self._least = script, most_choices, least_chance
        self._taken: list[int] = []
        self._others: list[tuple[Fraction, tuple[int, ...]]] = []
        self._chance = Fraction(1)

    def _pick(self, weights: Sequence[Fraction | int]) -> int:
        options, depth = [k for k, weight in enumerate(weights) if weight], len(self._taken)
        if len(options) == 1:
            return options[0]
        if depth >= self._most and self._chance < self._least:
            raise Abandoned
        scale, choice = self._chance / sum(weights), options[0]
        if depth < len(self._script):
            if (choice := self._script[depth]) not in options:
                raise cannot_follow("a step with hidden state or other randomness")
        else:
            self._others += [(scale * weights[k], (*self._taken, k)) for k in options[1:]]
        self._taken.append(choice)
        self._chance = scale * weights[choice]
        return choice

    def _even(self, count: int) -> int:
        if count < 1:
            raise InvalidInput("the step draws from an empty range")
        if count > MAX_BRANCHES:
            raise TooLarge(f"a draw of {count:,} values is past the limit of {MAX_BRANCHES:,}")
        return self._pick([1] * count)

    def random(self, size: Any = None) -> Any:
        return _shaped(lambda: Uniform(self, [Fraction(0), Fraction(1)], lambda y: y, True), size)

    def uniform(self, low: Any = 0, high: Any = 1, size: Any = None) -> Any:
        return _shaped(lambda a, b: self.random() * (b - a) + a, size, low, high)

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

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        items = np.asarray(a) if np.ndim(a) else np.arange(a)
        weights = [Fraction(1)] * len(items) if p is None else [_exact(float(x)) for x in p]
        if p is not None:
            np.random.default_rng(0).choice(len(items), p=p)  # for NumPy's own checks

        def draw() -> int:
            if not any(weights):
                raise InvalidInput("the step chooses more values than there are")
            place = self._pick(weights)
            weights[place] *= bool(replace)
            return place

        return items[_shaped(draw, size)]

    def permutation(self, x: Any) -> Any:
        return self.choice(x, len(x) if np.ndim(x) else x, replace=False)

    def shuffle(self, x: Any) -> None:
        order = self.permutation(len(x))
        x[:] = x[order] if isinstance(x, np.ndarray) else [x[k] for k in order]

    def binomial(self, n: Any, p: Any, size: Any = None) -> Any:
        def draw(trials: Any, chance: Any) -> int:
            count, (top, bottom) = int(trials), _exact(chance).as_integer_ratio()
            if not 0 <= top <= bottom or not 0 <= count <= 2_000:
                raise invalid("binomial's (n, p)", (trials, chance), "within 0 to 2,000 and 0 to 1")
            ways = (math.comb(count, k) for k in range(count + 1))
            return self._pick(
                [c * top**k * (bottom - top) ** (count - k) for k, c in enumerate(ways)]
            )

        return _shaped(draw, size, n, p)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise cannot_follow(f"rng.{name}")
