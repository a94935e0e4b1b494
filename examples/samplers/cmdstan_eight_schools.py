"""CmdStan on the eight schools: python examples/samplers/cmdstan_eight_schools.py

CMDSTAN must name CmdStan's folder, as it does in an active conda environment.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import refbayes as rb

MODEL = """
data { vector[8] y; vector[8] sd; real mu_sd; }
parameters { real mu; real<lower=0> tau; vector[8] z; }
transformed parameters { vector[8] theta = mu + tau * z; }
model { mu ~ normal(0, mu_sd); tau ~ cauchy(0, 5); z ~ std_normal(); y ~ normal(theta, sd); }
"""
SAMPLE = "sample num_samples=2500 num_chains=4 save_warmup=1 adapt delta=0.95 random seed=1"


def exit_status(folder, mu_sd):
    data = {**rb.problem("eight_schools").data, "mu_sd": mu_sd}
    (folder / "data.json").write_text(json.dumps(data, default=float))
    run = [folder / "schools", *SAMPLE.split(), "data", "file=data.json"]
    subprocess.run(run, cwd=folder, check=True, capture_output=True)
    files, target = sorted(folder.glob("output_*.csv")), "problem('eight_schools')"
    return subprocess.call([sys.executable, "-m", "refbayes", "check", *files, "--target", target])


with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    (folder / "schools.stan").write_text(MODEL)
    build = ["make", "-C", os.environ["CMDSTAN"], folder / "schools"]
    subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
    assert exit_status(folder, mu_sd=5) == 0
    # A variance where Stan wants an SD.
    assert exit_status(folder, mu_sd=25) == 1
