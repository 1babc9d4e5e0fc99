# The posterior from a likelihood.

from priorsmith.settings.report import REPORT_KEYS


rule fit_restart:
    """One of several independent searches for the best fit."""
    output:
        restart="results/{study}/fit/restart_{restart}.npz",
    log:
        "logs/{study}/fit/restart_{restart}.log",
    wildcard_constraints:
        restart=r"\d+",
    params:
        job=plan.job("fit_restart", "model", "seed", "observation", "fit.starts"),
    threads: lambda wildcards: shared_threads(wildcards, plan.studies[wildcards.study].fit.restarts)
    conda:
        ENVIRONMENT
    script:
        "../scripts/fit_restart.py"


rule fit_posterior:
    """The best fit, the posterior and the evidence, with the checks on them."""
    input:
        restarts=fit_restarts,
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
