"""The working, pictures and lessons."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from refbayes.teaching.chain_plots import plot_distance, plot_gibbs
    from refbayes.teaching.grading import grade
    from refbayes.teaching.posterior_plots import plot_distribution, plot_grid, plot_posterior
    from refbayes.teaching.tail_plots import plot_sample_space
    from refbayes.teaching.working import explain

__all__ = [
    "explain",
    "grade",
    "plot_distance",
    "plot_distribution",
    "plot_gibbs",
    "plot_grid",
    "plot_posterior",
    "plot_sample_space",
]

# These load on first use, so that a report's text plot does not wait for every other layer.
_MODULES = ("grading", "working", "posterior_plots", "tail_plots", "chain_plots")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    modules = (importlib.import_module(f"{__name__}.{module}") for module in _MODULES)
    return next(vars(module)[name] for module in modules if name in vars(module))
