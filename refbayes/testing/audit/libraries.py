"""How SciPy, JAX and PyTorch spell each question, and a subject that answers with them.

The subject evaluates the very text that a reproducer prints. It runs as a script and imports
nothing from refbayes, so any Python that has the library will do.
"""

from __future__ import annotations

import contextlib
import json
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

_MAX_BYTES = 3 * 2**30

_SCIPY = {
    "Beta": "beta {a}, {b}",
    "Gamma": "gamma {shape}, scale={scale}",
    "InverseGamma": "invgamma {shape}, scale={scale}",
    "Normal": "norm {mean}, {sd}",
    "StudentT": "t {df}, {loc}, {scale}",
    "Uniform": "uniform {lower}, {upper} - {lower}",
    "Pareto": "pareto {shape}, scale={scale}",
    "Lomax": "lomax {shape}, scale={scale}",
    "Binomial": "binom {n}, {p}",
    "NegativeBinomial": "nbinom {r}, {p}",
    "Poisson": "poisson {rate}",
    "BetaBinomial": "betabinom {n}, {a}, {b}",
    "BetaNegativeBinomial": "betanbinom {r}, {a}, {b}",
    "Hypergeometric": "hypergeom {population}, {successes}, {draws}",
}

_TORCH = {
    "Beta": "Beta({a}, {b})",
    "Gamma": "Gamma({shape}, 1 / {scale})",
    "InverseGamma": "InverseGamma({shape}, {scale})",
    "Normal": "Normal({mean}, {sd})",
    "StudentT": "StudentT({df}, {loc}, {scale})",
    "Uniform": "Uniform({lower}, {upper})",
    "Pareto": "Pareto({scale}, {shape})",
    "Binomial": "Binomial({n}, {p})",
    "NegativeBinomial": "NegativeBinomial({r}, 1 - {p})",
    "Poisson": "Poisson({rate})",
}

_TORCH_METHODS = {
    "logpdf": "log_prob(torch.tensor({x}))",
    "logpmf": "log_prob(torch.tensor({x}))",
    "cdf": "cdf(torch.tensor({x}))",
    "ppf": "icdf(torch.tensor({x}))",
    "mean": "mean",
    "var": "variance",
    "std": "stddev",
    "entropy": "entropy()",
}

Inputs = Mapping[str, float]


def _scipy_style(family: str, method: str, inputs: Inputs) -> tuple[str, str]:
    name, arguments = _SCIPY[family].split(" ", 1)
    point = "{x}, " * ("x" in inputs)
    return f"stats.{name}.{method}", (point + arguments).format(**inputs)


def _scipy(family: str, method: str, inputs: Inputs, dtype: str) -> str | None:
    if family == "BetaNegativeBinomial" and inputs["r"] % 1:
        return None
    return "{}({})".format(*_scipy_style(family, method, inputs))


def _jax(family: str, method: str, inputs: Inputs, dtype: str) -> str | None:
    floats = {name: float(value) for name, value in inputs.items()}
    return "jax.jit({})({})".format(*_scipy_style(family, method, floats))


def _torch(family: str, method: str, inputs: Inputs, dtype: str) -> str | None:
    if family not in _TORCH or method not in _TORCH_METHODS:
        return None
    # PyTorch takes the chance of a failure, which its type may not hold.
    unit = 2.0 ** (-53 if dtype == "float64" else -24)
    if family == "NegativeBinomial" and inputs["p"] % unit:
        return None
    floats = {name: float(value) for name, value in inputs.items()}
    return f"torch.distributions.{_TORCH[family]}.{_TORCH_METHODS[method]}".format(**floats)


class Library(NamedTuple):
    # The lines that come before a call, for each type that the library can work in.
    setup: dict[str, str]
    # The call for a family, method, inputs and type, or None if the library cannot be asked.
    call: Callable[[str, str, Inputs, str], str | None]


_JAX_IMPORTS = "import jax; from jax.scipy import stats"

LIBRARIES = {
    "scipy": Library({"float64": "from scipy import stats"}, _scipy),
    "jax": Library(
        {
            "float64": f"{_JAX_IMPORTS}; jax.config.update('jax_enable_x64', True)",
            "float32": f"{_JAX_IMPORTS}; jax.config.update('jax_enable_x64', False)",
        },
        _jax,
    ),
    "torch": Library(
        {t: f"import torch; torch.set_default_dtype(torch.{t})" for t in ("float64", "float32")},
        _torch,
    ),
}


def _answer(call: str | None, names: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"unsupported": True} if call is None else {"value": float(eval(call, names)).hex()}
    except Exception as problem:
        is_missing = isinstance(problem, AttributeError) and str(problem).startswith("module ")
        if is_missing or isinstance(problem, NotImplementedError):
            return {"unsupported": True}
        return {"error": f"{type(problem).__name__}: {problem}"}


def _limit_memory() -> None:
    """A library that sums over its whole support must fail alone, not take the machine with it."""
    with contextlib.suppress(ImportError, ValueError, OSError):
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MAX_BYTES, _MAX_BYTES))


def _serve(name: str, dtype: str) -> None:
    library, names = LIBRARIES[name], dict[str, Any]()
    warnings.simplefilter("ignore")
    try:
        exec(library.setup[dtype], names)
    except ImportError as problem:
        print(json.dumps({"refuse": f"{sys.executable} cannot import it ({problem})"}), flush=True)
        return
    if name == "scipy":
        _limit_memory()
    for request in map(json.loads, sys.stdin):
        if "protocol" in request:
            answer = {"name": f"{name} {sys.modules[name].__version__}"}
        else:
            point = {} if request["x"] is None else {"x": request["x"]}
            inputs = {**request["parameters"], **point}
            call = library.call(request["family"], request["method"], inputs, dtype)
            answer = _answer(call, names)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
