"""What the posterior of every model offers."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from refbayes.distributions.base import Joint, generator
from refbayes.distributions.continuous import Continuous
from refbayes.exact import Number, estimate, is_open

_PILOT_DRAWS = 20_000


class Marginal(Continuous):
    """A marginal whose cdf is costly and whose draws are cheap, so that draws start each search."""

    @cached_property
    def _pilot(self) -> Any:
        return self._draw(generator(0), _PILOT_DRAWS)

    def _quantile_guess(self, p: Number, upper: bool) -> Any:
        import numpy as np

        level = 0.5 if is_open(p) else estimate(p)
        return np.quantile(self._pilot, 1 - level if upper else level)


class Model(Joint):
    _names: list[str]

    def keys(self) -> list[str]:
        return list(self._names)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self._names)}

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and name in self._places

    def evidence(self) -> Number:
        """The chance or density of the data under the model. It needs proper priors."""
        raise NotImplementedError
