"""Bayes' theorem: experiments, priors, posteriors and prediction."""

__all__: list[str] = []
