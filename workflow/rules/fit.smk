# The posterior from a likelihood.

from priorsmith.settings.report import REPORT_KEYS


rule fit_posterior:
    """The best fit, the posterior and the evidence, with the checks on them."""
    output:
        result="results/{study}/fit/result.npz",
        posterior="results/{study}/fit/posterior.csv",
        summary=shown("results/{study}/fit/summary.json", "fit_summary", "Summary"),
    log:
        "logs/{study}/fit/posterior.log",
    wildcard_constraints:
        study=plan.pattern("fit"),
    params:
        job=plan.job(
            "fit_posterior",
            *("model", "seed", "observation", "fit"),
            without=[f"fit.{key}" for key in REPORT_KEYS],
        ),
    threads: call_threads
    conda:
        ENVIRONMENT
    script:
        "../scripts/fit_posterior.py"


rule fit_corner_figure:
    input:
        result=rules.fit_posterior.output.result,
    output:
        drawn("results/{study}/fit/corner", "infer_corner", "Corner"),
    log:
        "logs/{study}/fit/corner_figure.log",
    params:
        job=plan.job("fit_corner_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/fit_corner_figure.py"


rule fit_profiles_figure:
    input:
        result=rules.fit_posterior.output.result,
    output:
        figure=drawn("results/{study}/fit/profiles", "fit_profiles", "Profile likelihoods"),
        table="results/{study}/fit/profiles.csv",
    log:
        "logs/{study}/fit/profiles_figure.log",
    params:
        job=plan.job("fit_profiles_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/fit_profiles_figure.py"


want(plan.names("fit"), rules.fit_posterior, rules.fit_corner_figure)
want(plan.names("fit", having="fit.profiles"), rules.fit_profiles_figure)
