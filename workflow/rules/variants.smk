# Sweeps and designs: an optimal prior for each variant of a model, then a sweep's together.


rule prior_variant:
    """The grid, Blahut–Arimoto and the atoms as one job, since variants are many."""
    output:
        optimal="results/{study}/prior/optimal.npz",
    log:
        "logs/{study}/prior/variant.log",
    wildcard_constraints:
        study=plan.pattern(None, "likelihood", only_variants=True),
    params:
        job=plan.job("prior_variant", "model", "seed", "prior", without=NOT_SOLVER),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_variant.py"


ruleorder: prior_variant > prior_refine


rule prior_sweep:
    """Gather a sweep's priors, and fit ζ."""
    input:
        priors=of_variants("sweep", "optimal.npz"),
        rivals=of_variants("sweep", "rivals.npz", rivalled),
    output:
        sweep="results/{study}/sweep/sweep.npz",
        table=shown("results/{study}/sweep/sweep.csv", "prior_scaling", "Table of information"),
        atoms=shown("results/{study}/sweep/atoms.csv", "prior_branching", "Table of atoms"),
        summary=shown("results/{study}/sweep/summary.json", "prior_summary", "Summary"),
    log:
        "logs/{study}/prior/sweep.log",
    wildcard_constraints:
        study=plan.pattern("sweep"),
    params:
        job=plan.job("prior_sweep", "model", "seed", "prior", "sweep"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_sweep.py"


rule prior_sweep_figures:
    """The atoms' branching, and I against log K."""
    input:
        sweep="results/{study}/sweep/sweep.npz",
    output:
        branching=drawn("results/{study}/sweep/branching", "prior_branching", "Branching"),
        scaling=drawn("results/{study}/sweep/scaling", "prior_scaling", "Scaling"),
    log:
        "logs/{study}/prior/sweep_figures.log",
    wildcard_constraints:
        study=plan.pattern("sweep"),
    params:
        job=plan.job("prior_sweep_figures"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_sweep_figures.py"


rule prior_sweep_rivals:
    """The rivals against the swept value."""
    input:
        sweep="results/{study}/sweep/sweep.npz",
    output:
        table=shown("results/{study}/sweep/rivals.csv", "prior_rivals", "Table of rivals"),
        figure=drawn("results/{study}/sweep/rivals", "prior_rivals", "Rival priors"),
    log:
        "logs/{study}/prior/sweep_rivals.log",
    wildcard_constraints:
        study=plan.pattern("sweep"),
    params:
        job=plan.job("prior_sweep_rivals"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_sweep_rivals.py"


want(plan.names("sweep"), rules.prior_sweep, rules.prior_sweep_figures)
want(plan.names("sweep", having="prior.rivals"), rules.prior_sweep_rivals)
