"""What the posterior of every model offers."""

from __future__ import annotations

from functools import cached_property

from refbayes.distributions.base import Joint
from refbayes.exact import Number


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
