"""Acting on a posterior: estimates, choices, comparisons, designs, and priors from beliefs."""

from refbayes.inference.decisions.choices import decide
from refbayes.inference.decisions.comparisons import expected_loss, prob_best, prob_greater
from refbayes.inference.decisions.elicitation import (
    beta_from_moments,
    beta_from_quantiles,
    gamma_from_moments,
    gamma_from_quantiles,
)
from refbayes.inference.decisions.information import (
    bayes_risk,
    value_of_perfect_information,
    value_of_sample_information,
)
from refbayes.inference.decisions.losses import (
    AbsoluteLoss,
    LinearLoss,
    LinexLoss,
    SquaredLoss,
    ZeroOneLoss,
    bayes_estimate,
)
from refbayes.inference.decisions.success import SuccessRule

__all__ = [
    "AbsoluteLoss",
    "LinearLoss",
    "LinexLoss",
    "SquaredLoss",
    "SuccessRule",
    "ZeroOneLoss",
    "bayes_estimate",
    "bayes_risk",
    "beta_from_moments",
    "beta_from_quantiles",
    "decide",
    "expected_loss",
    "gamma_from_moments",
    "gamma_from_quantiles",
    "prob_best",
    "prob_greater",
    "value_of_perfect_information",
    "value_of_sample_information",
]
