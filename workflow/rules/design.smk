# The best values of an argument, and the ranking of listed alternatives.

DESIGN_KEYS = ("model", "seed", "store", "prior", "select.candidates", "design")


rule design_optimize:
    """Search for the best values, and score them on fresh draws. Threads serve the simulations."""
    input:
        posterior=earlier_posterior,
    output:
        optimum="results/{study}/design/optimum.npz",
        chosen=shown("results/{study}/design/values.csv", "design_optimum", "Best values"),
        widths=shown("results/{study}/design/widths.csv", "design_optimum", "Expected widths"),
        curve=shown("results/{study}/design/counts.csv", "design_optimum", "By number"),
    log:
        "logs/{study}/design/optimize.log",
    wildcard_constraints:
        study=plan.pattern("design"),
    params:
        job=plan.job("design_optimize", *DESIGN_KEYS, without=["design.alternatives"]),
    threads:
        lambda wildcards: workflow.cores if plan.studies[wildcards.study].model.simulate else call_threads(wildcards)
    conda:
        ENVIRONMENT
    script:
        "../scripts/design_optimize.py"


rule design_optimum_figure:
    input:
        optimum=rules.design_optimize.output.optimum,
    output:
        drawn("results/{study}/design/optimum", "design_optimum", "Best design"),
    log:
        "logs/{study}/design/optimum_figure.log",
    params:
        job=plan.job("design_optimum_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/design_optimum_figure.py"


rule design_score:
    """One alternative's information, where that is not simply its optimal prior's."""
    input:
        posterior=earlier_posterior,
    output:
        score="results/{study}/prior/score.npz",
    log:
        "logs/{study}/prior/score.log",
    wildcard_constraints:
        study=plan.pattern("design", only_variants=True),
    params:
        job=plan.job("design_score", *DESIGN_KEYS),
    conda:
        ENVIRONMENT
    script:
        "../scripts/design_score.py"


rule design_rank:
    """Gather the alternatives' scores, of formulas or of simulators, and rank them."""
    input:
        scores=alternative_scores,
    output:
        design="results/{study}/design/design.npz",
        table=shown("results/{study}/design/ranking.csv", "design", "Table"),
    log:
        "logs/{study}/design/rank.log",
    wildcard_constraints:
        study=plan.pattern("design"),
    params:
        job=plan.job("design_rank", "design"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/design_rank.py"


rule design_figure:
    input:
        design=rules.design_rank.output.design,
    output:
        drawn("results/{study}/design/ranking", "design", "Ranking"),
    log:
        "logs/{study}/design/figure.log",
    params:
        job=plan.job("design_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/design_figure.py"


optimizing = plan.names("design", having="design.optimize")
ranking = plan.names("design", having="design.alternatives")


rule design_summary:
    input:
        optimum=only_for(optimizing, rules.design_optimize.output.optimum),
        ranking=only_for(ranking, rules.design_rank.output.design),
        scores=alternative_scores,
    output:
        summary=shown("results/{study}/design/summary.json", "design", "Summary"),
    log:
        "logs/{study}/design/summary.log",
    wildcard_constraints:
        study=plan.pattern("design"),
    params:
        job=plan.job("design_summary", "model", "seed", "prior", "design"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/design_summary.py"


want(optimizing, rules.design_optimize, rules.design_optimum_figure)
want(ranking, rules.design_rank, rules.design_figure)
want(plan.names("design"), rules.design_summary)
