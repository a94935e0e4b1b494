"""A user's transition kernel, as `check_kernel` and `prove_kernel` take it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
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


def holder(step: Step, state: Any) -> Callable[[Any], Any]:
    """Pass a tuple as an array if the step cannot take a tuple, or gives an array back."""
    if isinstance(state, tuple):
        try:
            result = step(state, np.random.default_rng(0))
        except (TypeError, AttributeError):
            result = np.array(state)
        if isinstance(result, np.ndarray | list):
            return np.array if isinstance(result, np.ndarray) else list
    return lambda state: state
