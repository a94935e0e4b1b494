"""A user's transition kernel, as `check_kernel` and `prove_kernel` take it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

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
