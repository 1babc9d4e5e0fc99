# Model selection where there is a likelihood.

selecting_with_prior = plan.names("select", having="selects_with_prior")
selecting_with_fit = plan.names("select", having="selects_with_fit")
WITH_LIKELIHOOD = ("likelihood", "log_likelihood")


rule select_information:
    """Each candidate's prior, information and NML normaliser, which need no data."""
    input:
        optimal=only_for(selecting_with_prior, "results/{study}/prior/optimal.npz"),
    output:
        assessment="results/{study}/select/information.npz",
    log:
        "logs/{study}/select/information.log",
    wildcard_constraints:
        study=plan.pattern("select", *WITH_LIKELIHOOD),
    params:
        job=plan.job(
            "select_information", "model", "seed", "select.candidates", "select.automatic"
        ),
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_information.py"


rule select_scores:
    """Best fits, the evidence, NML and BIC of the observation, and the ranked table."""
    input:
        assessment="results/{study}/select/information.npz",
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
want(plan.names("select", "likelihood", having="select.maps"), rules.select_maps_figure)
