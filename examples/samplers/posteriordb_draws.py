"""Stan's reference draws: python examples/samplers/posteriordb_draws.py FOLDER

FOLDER is a checkout of github.com/stan-dev/posteriordb.
"""

import json
import sys
import zipfile
from decimal import Decimal
from pathlib import Path

import refbayes as rb
from refbayes.testing import check_draws

DATABASE = Path(sys.argv[1], "posterior_database")
DRAWS = "reference_posteriors/draws/draws"


def read(folder, name, parse_float):
    text = zipfile.Path(DATABASE / folder / f"{name}.json.zip", f"{name}.json").read_text()
    return json.loads(text, parse_float=parse_float)


def verdict(name, target):
    chains = read(DRAWS, name, float)
    print(
        found := check_draws({key: [chain[key] for chain in chains] for key in chains[0]}, target)
    )
    return found


def half_cauchy(scale):
    return rb.Truncated(rb.StudentT(1, scale=scale), lower=0)


def schools(tau):
    return rb.hierarchical_normal(
        **rb.problem("eight_schools").data, mu=rb.Normal(0, sd=5), tau=tau
    )


def kids(rows):
    data = read("data/data", "kidiq", Decimal)
    return rb.regression(data["kid_score"][rows], [data["mom_iq"][rows]], sigma=half_cauchy("2.5"))


assert verdict("eight_schools-eight_schools_noncentered", schools(half_cauchy(5)))
assert verdict("eight_schools-eight_schools_noncentered", schools(half_cauchy(4))).status == "fail"
assert verdict("kidiq-kidscore_momiq", kids(slice(None)))
# One child in 434 is left out.
assert verdict("kidiq-kidscore_momiq", kids(slice(1, None))).status == "fail"
