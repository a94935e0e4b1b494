"""Proved answers for 34 of posteriordb's reference posteriors.

    python examples/posteriordb.py FOLDER > answers.json

FOLDER is a checkout of github.com/stan-dev/posteriordb. The output has each parameter's mean, SD
and 5%, 50% and 95% quantiles, and how far Stan's mean lies from ours, in its own standard errors.
With --check, the exit status is 1 if that is ever over 4, or if FOLDER/exact.json disagrees.
"""

import json
import math
import sys
import zipfile
from decimal import Decimal
from functools import partial
from pathlib import Path

import click

import refbayes as rb

LEVELS = ("5%", "50%", "95%")
MOST_STANDARD_ERRORS = 4
CHECKED_DIGITS = 20


def logs(x):
    return [rb.log(value) for value in x]


def times(*columns):
    return [math.prod(row) for row in zip(*columns, strict=True)]


def less(x, centre):
    return [value - centre for value in x]


def over(x, divisor):
    return [value / divisor for value in x]


def centred(x):
    return less(x, sum(x) / len(x))


def z_scores(x):
    gaps = centred(x)
    return over(gaps, rb.sqrt(sum(gap**2 for gap in gaps) / (len(x) - 1)))


def indicators(x, *levels):
    return [[int(value == level) for value in x] for level in levels]


def interacting(first, second):
    return [first, second, times(first, second)]


def half(dist):
    return rb.Truncated(dist, lower=0)


HALF_CAUCHY = half(rb.StudentT(1, scale="2.5"))
WIDE = rb.Normal(0, sd=10)


# For each data set, a function from its variables to a builder of each of its posteriors.


def earnings(earn, height, male, **_):
    log_earn = logs(earn)
    return {
        "earn_height": partial(rb.regression, earn, [height]),
        "log10earn_height": partial(rb.regression, over(log_earn, rb.log(10)), [height]),
        "logearn_height": partial(rb.regression, log_earn, [height]),
        "logearn_height_male": partial(rb.regression, log_earn, [height, male]),
        "logearn_interaction": partial(rb.regression, log_earn, interacting(height, male)),
        "logearn_interaction_z": partial(
            rb.regression, log_earn, interacting(z_scores(height), male)
        ),
        "logearn_logheight_male": partial(rb.regression, log_earn, [logs(height), male]),
    }


def kidiq(kid_score, mom_hs, mom_iq, **_):
    fit = partial(partial, rb.regression, kid_score, sigma=HALF_CAUCHY)
    return {
        "kidscore_momhs": fit([mom_hs]),
        "kidscore_momiq": fit([mom_iq]),
        "kidscore_momhsiq": fit([mom_hs, mom_iq]),
        "kidscore_interaction": fit(interacting(mom_hs, mom_iq)),
    }


def kidiq_with_mom_work(kid_score, mom_hs, mom_iq, mom_work, **_):
    fit = partial(partial, rb.regression, kid_score)
    return {
        "kidscore_interaction_c": fit(interacting(centred(mom_hs), centred(mom_iq))),
        "kidscore_interaction_c2": fit(
            interacting(less(mom_hs, rb.number("1/2")), less(mom_iq, 100))
        ),
        "kidscore_interaction_z": fit(
            interacting(over(z_scores(mom_hs), 2), over(z_scores(mom_iq), 2))
        ),
        "kidscore_mom_work": fit(indicators(mom_work, 2, 3, 4)),
    }


def mesquite(weight, diam1, diam2, canopy_height, total_height, density, group, **_):
    sizes = [diam1, diam2, canopy_height, total_height, density]
    volume, area = times(diam1, diam2, canopy_height), times(diam1, diam2)
    shape = [first / second for first, second in zip(diam1, diam2, strict=True)]

    def fit(*logged, plain=(group,)):
        return partial(rb.regression, logs(weight), [*map(logs, logged), *plain])

    return {
        "mesquite": partial(rb.regression, weight, [*sizes, group]),
        "logmesquite": fit(*sizes),
        "logmesquite_logvolume": fit(volume, plain=()),
        "logmesquite_logva": fit(volume, area),
        "logmesquite_logvas": fit(volume, area, shape, total_height, density),
        "logmesquite_logvash": fit(volume, area, shape, total_height),
    }


def nes(partyid7, real_ideo, race_adj, age_discrete, educ1, gender, income, **_):
    columns = [real_ideo, race_adj, *indicators(age_discrete, 2, 3, 4), educ1, gender, income]
    return {"nes": partial(rb.regression, partyid7, columns)}


def kilpisjarvi(y, x, pmualpha, psalpha, pmubeta, psbeta, **_):
    priors = [rb.Normal(pmualpha, sd=psalpha), rb.Normal(pmubeta, sd=psbeta)]
    return {"kilpisjarvi": partial(rb.regression, y, [x], coefficients=priors)}


def autoregression(y, **variables):
    order = int(variables["K"])
    lagged = [y[order - lag : -lag] for lag in range(1, order + 1)]
    return {"arK": partial(rb.regression, y[order:], lagged, coefficients=WIDE, sigma=HALF_CAUCHY)}


def simulated(y, **variables):
    columns = list(zip(*variables["X"], strict=True))
    priors = {"coefficients": WIDE, "sigma": half(WIDE)}
    return {"blr": partial(rb.regression, y, columns, intercept=False, **priors)}


def eight_schools(y, sigma, **_):
    priors = {"mu": rb.Normal(0, sd=5), "tau": half(rb.StudentT(1, scale=5))}
    return {"eight_schools_noncentered": partial(rb.hierarchical_normal, y, sd=sigma, **priors)}


DATA_SETS = {
    "arK": autoregression,
    "earnings": earnings,
    "eight_schools": eight_schools,
    "kidiq": kidiq,
    "kidiq_with_mom_work": kidiq_with_mom_work,
    "kilpisjarvi_mod": kilpisjarvi,
    "mesquite": mesquite,
    **{f"nes{year}": nes for year in range(1972, 2001, 4)},
    "sblrc": simulated,
    "sblri": simulated,
}

# Where posteriordb's names for the coefficients are not beta[1], beta[2] and so on.
THEIR_NAMES = {
    "arK": ["alpha", *(f"beta[{lag}]" for lag in range(1, 6)), "sigma"],
    "kilpisjarvi_mod": ["alpha", "beta", "sigma"],
}


def read(path):
    """A JSON file, or the zip archive that holds it, with its decimals exact."""
    if not path.exists():
        path = zipfile.Path(f"{path}.zip", path.name)
    return json.loads(path.read_bytes(), parse_float=rb.number, parse_int=rb.number)


def posteriors(folder):
    """Each posterior's name, and its marginals under posteriordb's names."""
    for data_set, models in DATA_SETS.items():
        data = read(folder / f"posterior_database/data/data/{data_set}.json")
        for model, build in models(**data).items():
            post = build()
            names = THEIR_NAMES.get(data_set, post.keys())
            yield f"{data_set}-{model}", dict(zip(names, post.values(), strict=True))


def stan_errors(folder, name, marginals):
    """Stan's mean less ours, over Stan's Monte Carlo standard error."""
    summaries = folder / "posterior_database/reference_posteriors/summary_statistics"
    stan = read(summaries / f"mean_value/mean_value/{name}.json")
    rows = zip(stan["names"], stan["mean_value"], stan["mcse_mean"], strict=True)
    return {
        parameter: (mean - marginals[parameter].mean()) / error for parameter, mean, error in rows
    }


def misses(marginals, errors, exact):
    """What fails the check, in words."""
    for parameter in marginals:
        if abs(errors[parameter]) > MOST_STANDARD_ERRORS:
            yield f"Stan's mean of {parameter} is {errors[parameter]:.2f} standard errors away"
    for key, values in exact.items():
        for (parameter, law), value in zip(marginals.items(), values, strict=True):
            ours = rb.digits(law.mean() if key == "mean" else law.std(), CHECKED_DIGITS)
            if Decimal(ours) != Decimal(rb.digits(value, CHECKED_DIGITS)):
                yield f"the {key} of {parameter} is {ours}, but exact.json has {value}"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--digits", type=click.IntRange(1, 1000), default=20, show_default=True)
@click.option("--quantiles/--no-quantiles", default=True, help="They take most of the time.")
@click.option("--check", is_flag=True, help="Exit with status 1 on a miss.")
def main(folder, digits, quantiles, check):
    answers, problems = {}, []
    try:
        exact = read(folder / "exact.json") if check and (folder / "exact.json").exists() else {}
        for name, marginals in posteriors(folder):
            click.echo(name, err=True)
            errors = stan_errors(folder, name, marginals)
            answers[name] = {
                parameter: {
                    "mean": rb.digits(law.mean(), digits),
                    "sd": rb.digits(law.std(), digits),
                    **{level: rb.digits(law.ppf(level), digits) for level in LEVELS if quantiles},
                    "stan_error": float(f"{errors[parameter]:.2f}"),
                }
                for parameter, law in marginals.items()
            }
            problems += [
                f"{name}: {miss}" for miss in misses(marginals, errors, exact.pop(name, {}))
            ]
    except FileNotFoundError as missing:
        raise click.UsageError(f"{folder} is not a posteriordb checkout: {missing}") from None
    problems += [f"{name}: exact.json has it, but it is not one of ours" for name in exact]
    click.echo(json.dumps(answers, indent=1))
    if check:
        click.echo("\n".join(problems) or f"All {len(answers)} posteriors pass.", err=True)
        sys.exit(bool(problems))


if __name__ == "__main__":
    main()
