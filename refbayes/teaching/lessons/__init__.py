"""Nine short lessons. Every number in them is worked out when the lesson is read."""

from refbayes.teaching.lessons import acting, belief, priors, sampling
from refbayes.teaching.lessons.lesson import Lesson

LESSONS = (
    Lesson("test", "The diagnostic test", belief.diagnostic_test),
    Lesson("pin", "One pin, three P-values", belief.pin),
    Lesson("coin", "Pin against coin", priors.pin_against_coin),
    Lesson("grid", "The grid", priors.on_a_grid),
    Lesson("spun", "The spun coin", priors.spun_coin),
    Lesson("counts", "Poisson counts", priors.counts),
    Lesson("prediction", "Prediction", acting.prediction),
    Lesson("decisions", "Decisions", acting.decisions),
    Lesson("gibbs", "Gibbs sampling", sampling.gibbs_sampling),
)
