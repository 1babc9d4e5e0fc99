# Model selection where there is a likelihood.

selecting_with_prior = plan.names("select", having="selects_with_prior")
selecting_with_fit = plan.names("select", having="selects_with_fit")
searching = plan.names("select", having="select.search")
with_candidates = plan.names("select", having="select.has_candidates")
WITH_LIKELIHOOD = ("likelihood", "log_likelihood")
INFORMATION_KEYS = ("model", "seed", "select.candidates", "select.automatic", "select.information")
SEARCH_KEYS = ("model", "seed", "observation", "select.search", "select.starts", "select.bic_m")


rule select_information_share:
    """What the next rule computes, for one share of the candidates."""
    input:
        optimal=only_for(selecting_with_prior, "results/{study}/prior/optimal.npz"),
    output:
        assessment="results/{study}/select/shares/information_{part}_of_{parts}.npz",
    log:
        "logs/{study}/select/information_{part}_of_{parts}.log",
    params:
        job=plan.job("select_information_share", *INFORMATION_KEYS),
    threads: lambda wildcards: shared_threads(wildcards, int(wildcards.parts))
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_information_share.py"


rule select_information:
    """Each candidate's prior, information and NML normaliser, which need no data."""
    input:
        shares=candidate_shares("information"),
        optimal=only_for(selecting_with_prior, "results/{study}/prior/optimal.npz"),
    output:
        assessment="results/{study}/select/information.npz",
    log:
        "logs/{study}/select/information.log",
    wildcard_constraints:
        study=plan.pattern("select", *WITH_LIKELIHOOD),
    params:
        job=plan.job("select_information", *INFORMATION_KEYS),
    threads: call_threads
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_information.py"


rule select_whole_fit:
    """The best fit of the whole model, from which every restart of the search sets out."""
    input:
        fit=only_for(selecting_with_fit, "results/{study}/fit/result.npz"),
    output:
        whole="results/{study}/select/search/whole.npz",
    log:
        "logs/{study}/select/whole_fit.log",
    wildcard_constraints:
        study=plan.pattern("select", *WITH_LIKELIHOOD),
    params:
        job=plan.job("select_whole_fit", *SEARCH_KEYS, without=["select.search.restarts"]),
    threads: call_threads
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_whole_fit.py"


rule select_restart:
    """One independent search for the simplest model."""
    input:
        whole=rules.select_whole_fit.output.whole,
    output:
        walked="results/{study}/select/search/restart_{restart}.npz",
    log:
        "logs/{study}/select/restart_{restart}.log",
    wildcard_constraints:
        study=plan.pattern("select", *WITH_LIKELIHOOD),
        restart=r"\d+",
    params:
        job=plan.job("select_restart", *SEARCH_KEYS, without=["select.search.restarts"]),
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_restart.py"


rule select_evidence_share:
    """The best fits and evidences of one share of the candidates."""
    input:
        assessment=rules.select_information_share.output.assessment,
        fit=only_for(selecting_with_fit, "results/{study}/fit/result.npz"),
    output:
        confronted="results/{study}/select/shares/evidence_{part}_of_{parts}.npz",
    log:
        "logs/{study}/select/evidence_{part}_of_{parts}.log",
    params:
        job=plan.job(
            "select_evidence_share",
            *("model", "seed", "observation", "select"),
            without=["select.maps", "select.plot"],
        ),
    threads: lambda wildcards: shared_threads(wildcards, int(wildcards.parts))
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_evidence_share.py"


rule select_scores:
    """Best fits, the evidence, NML and BIC of the observation, and the ranked table."""
    input:
        assessment=only_for(with_candidates, "results/{study}/select/information.npz"),
        whole=only_for(searching, "results/{study}/select/search/whole.npz"),
        restarts=restarts_of,
        shares=candidate_shares("evidence"),
        fit=only_for(selecting_with_fit, "results/{study}/fit/result.npz"),
    output:
        selection="results/{study}/select/selection.npz",
        scores=shown("results/{study}/select/scores.csv", "select_table", "Table of scores"),
        fits=shown("results/{study}/select/fits.csv", "select_parameters", "Best-fit parameters"),
        summary=shown("results/{study}/select/summary.json", "select_summary", "Summary"),
    log:
        "logs/{study}/select/scores.log",
    wildcard_constraints:
        study=plan.pattern("select", *WITH_LIKELIHOOD),
    params:
        job=plan.job(
            "select_scores",
            *("model", "seed", "observation", "select"),
            without=["select.maps", "select.plot"],
        ),
    threads: call_threads
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_scores.py"


rule select_maps:
    """The same three criteria, over all the data that might have been seen."""
    input:
        assessment="results/{study}/select/information.npz",
    output:
        maps="results/{study}/select/maps.npz",
    log:
        "logs/{study}/select/maps.log",
    wildcard_constraints:
        study=plan.pattern("select", "likelihood"),
    params:
        job=plan.job(
            "select_maps",
            *("model", "seed", "observation"),
            *("select.candidates", "select.automatic", "select.bic_m"),
        ),
    threads: call_threads
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_maps.py"


rule select_scores_figure:
    """The ranking, for models with a likelihood and for simulators."""
    input:
        selection="results/{study}/select/selection.npz",
    output:
        drawn("results/{study}/select/scores", "select_scores", "Scores"),
    log:
        "logs/{study}/select/scores_figure.log",
    wildcard_constraints:
        study=plan.pattern("select"),
    params:
        job=plan.job("select_scores_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_scores_figure.py"


rule select_fits_figure:
    input:
        selection="results/{study}/select/selection.npz",
    output:
        drawn("results/{study}/select/fits", "select_fits", "Fits and residuals"),
    log:
        "logs/{study}/select/fits_figure.log",
    wildcard_constraints:
        study=plan.pattern("select", "likelihood"),
    params:
        job=plan.job("select_fits_figure", "model", "select.plot"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_fits_figure.py"


rule select_search_figure:
    input:
        selection="results/{study}/select/selection.npz",
    output:
        figure=drawn("results/{study}/select/search", "select_search", "The simplest models"),
        table="results/{study}/select/search.csv",
    log:
        "logs/{study}/select/search_figure.log",
    wildcard_constraints:
        study=plan.pattern("select", *WITH_LIKELIHOOD),
    params:
        job=plan.job("select_search_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_search_figure.py"


rule select_maps_figure:
    input:
        maps="results/{study}/select/maps.npz",
    output:
        drawn("results/{study}/select/maps", "select_maps", "Maps"),
    log:
        "logs/{study}/select/maps_figure.log",
    wildcard_constraints:
        study=plan.pattern("select", "likelihood"),
    params:
        job=plan.job("select_maps_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_maps_figure.py"


want(plan.names("select"), rules.select_scores_figure)
want(plan.names("select", *WITH_LIKELIHOOD), rules.select_scores)
want(plan.names("select", "likelihood", having="observation"), rules.select_fits_figure)
want(plan.names("select", "likelihood", having="draws_maps"), rules.select_maps_figure)
want(searching, rules.select_search_figure)
