"""Functions of unknowns at the edges of their domains, and some that need a derivation."""

import math
from fractions import Fraction

import numpy as np
import pytest

import refbayes as rb
from tests.languages.points import model_of


@pytest.mark.spec("STAN-MEANING")
def test_functions_where_a_formula_would_fail(tmp_path):
    text = """parameters { real<lower=-0.9, upper=-0.1> x; }
        generated quantities {
          int k = binomial_rng(2, 0.5); real entropy = lmultiply(k, k);
          int is_negative = tgamma(x) < 0; real half = tgamma(-0.5);
          real d = determinant([[k, 1], [1, 3]]);
        }"""
    post = model_of(tmp_path, text).posterior()
    assert (post["is_negative"].mean(), post["d"].mean()) == (1, 2)
    assert float(post["half"].mean()) == pytest.approx(-2 * math.sqrt(math.pi))
    assert float(post["entropy"].mean()) == pytest.approx(math.log(2) / 2)


@pytest.mark.spec("STAN-MEANING")
def test_the_thin_qr_decomposition(tmp_path):
    text = """data { matrix[3, 2] x; }
        generated quantities { matrix[3, 2] q = qr_thin_Q(x); matrix[2, 2] r = qr_thin_R(x); }"""
    x = [[-1, 2], [3, 1], [2, -5]]
    post, (q, r) = model_of(tmp_path, text, {"x": x}).posterior(), np.linalg.qr(x)
    signs = np.sign(r.diagonal())
    expected = [*(q * signs).flat, *(r.T * signs).T.flat]
    assert [float(post[name].mean()) for name in post] == pytest.approx(expected)


@pytest.mark.spec("BUGS-MEANING")
def test_a_recapture(tmp_path):
    text = "model { others ~ dcat(c(1, 1, 1, 1)); marked ~ dhyper(2, others, 2, 1) }"
    weights = {n: Fraction(2 * n, math.comb(n + 2, 2)) for n in range(1, 5)}
    mean = sum(n * weight for n, weight in weights.items()) / sum(weights.values())
    assert model_of(tmp_path, text, {"marked": 1}, "bug").posterior()["others"].mean() == mean


@pytest.mark.spec("STAN-MEANING")
def test_one_more_than_all_can_be_chosen_in_no_way(tmp_path):
    text = """parameters { real<lower=0, upper=1> p; }
        generated quantities {
          int k = binomial_rng(2, p);
          real ways = exp(lchoose(1, k));
          real d = determinant([[k, 1], [k - 1, 3]]);
        }"""
    post = model_of(tmp_path, text).posterior()
    assert post["ways"].mean() == Fraction(2, 3)
    with pytest.raises(rb.TooLarge, match="pivots"):
        post["d"]
