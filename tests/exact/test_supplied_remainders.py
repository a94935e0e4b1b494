"""The remainders that other layers give to `listed_series` cover the terms that they stand for."""

import sys

import pytest

import refbayes as rb
from refbayes.exact import listed_series, total

pytestmark = pytest.mark.spec("NUM-PRIMITIVE")

SLOW, OTHER = rb.NegativeBinomial(2, "1/3"), rb.Poisson(4)


def endless():
    return rb.posterior(OTHER, rb.Likelihood(lambda k: (1 + k) / (2 + k)))


QUESTIONS = {
    "an endless posterior": lambda: endless().sf(2),
    "its mean": lambda: endless().mean(),
    "its entropy": lambda: endless().entropy(),
    "its prediction": lambda: rb.predictive(endless(), rb.NormalMean(sd=9)).cdf(30),
    "a random stop": lambda: rb.p_value(rb.RandomStop(SLOW), (3, 1), alternative="greater"),
    "a loss among counts": lambda: rb.expected_loss(OTHER, [SLOW, rb.Poisson(3)]),
    "a count and a density": lambda: (SLOW + rb.Normal(0, sd=9)).sf(1),
    "an excess": lambda: rb.expected_loss(SLOW, rb.Gamma("5/2", rate="1/9")),
    "the entropy of a maximum": lambda: rb.maximum(SLOW, OTHER).entropy(),
    "the mean of a maximum": lambda: rb.maximum(SLOW, OTHER).mean(),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_supplied_remainder_covers_the_next_terms(name, monkeypatch):
    kind, made = sys.modules[listed_series.__module__].ListedSeries, []
    usual = kind.__init__
    monkeypatch.setattr(
        kind, "__init__", lambda op, *parts: (usual(op, *parts), made.append(op))[0]
    )
    QUESTIONS[name]()
    assert made
    for op in made[-3:]:
        for start in (0, 3, 12):
            terms = total(abs(op.term(k)) for k in range(start, start + 8))
            assert 0 <= float(terms) <= float(op.remainder(start)) * (1 + 1e-12)
