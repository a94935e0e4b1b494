"""A user's transition kernel, as `check_kernel` and `prove_kernel` take it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from refbayes.errors import InvalidInput
from refbayes.exact import invalid

Step = Callable[[Any, Any], Any]


def require_step(step: Any) -> None:
    """Refuse what cannot be called as `step(state, rng)`. The step's own errors are left alone."""
    if not callable(step):
        raise invalid("step", step, "a function of a state and a generator")
    try:
        signature = inspect.signature(step, follow_wrapped=False)
    except (TypeError, ValueError):  # Compiled functions need not have one.
        return
    try:
        signature.bind(None, None)
    except TypeError:
        raise InvalidInput(
            f"step takes ({', '.join(signature.parameters)}), but is called as step(state, rng): "
            "wrap it in a function of those two"
        ) from None


def holder(step: Step, states: Sequence[Any]) -> Callable[[Any], Any]:
    """Pass a tuple as an array if the step cannot take a tuple, or gives an array back."""
    if isinstance(states[0], tuple):
        try:
            result = step(states[0], np.random.default_rng(0))
        except (TypeError, AttributeError):
            result = np.empty(0)
        if isinstance(result, np.ndarray):
            return partial(np.array, dtype=_element_type(states))
        if isinstance(result, list):
            return list
    return lambda state: state


def _element_type(states: Sequence[Any]) -> Any:
    """One that holds every state. A state's own would cut short a longer label, or a fraction."""
    with suppress(ValueError):
        if (dtype := np.array(states).dtype).kind in "biuf":
            return dtype
    return object
