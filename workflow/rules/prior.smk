# The optimal prior of a model with a likelihood, and what is read from any optimal prior.

NOT_SOLVER = ["prior.rivals", "prior.lognormal", "prior.simulations", "prior.acceptable_loss"]
predicting = plan.names("prior", "likelihood")
observed = plan.names("prior", "likelihood", having="observation")
rivalled = plan.names("prior", having="prior.rivals")


rule prior_grid:
    """The points to start from, and the probes where f_KL is searched."""
    output:
        grid="results/{study}/prior/grid.npz",
    log:
        "logs/{study}/prior/grid.log",
    wildcard_constraints:
        study=plan.pattern(None, "likelihood"),
    params:
        job=plan.job(
            "prior_grid",
            "model",
            "seed",
            "prior.grid",
            "prior.evaluator",
            "prior.max_atoms",
            "prior.representation",
        ),
    threads: call_threads
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_grid.py"


rule prior_iterate:
    """Blahut–Arimoto on the grid."""
    input:
        grid="results/{study}/prior/grid.npz",
    output:
        history="results/{study}/prior/blahut_arimoto.npz",
    log:
        "logs/{study}/prior/iterate.log",
    wildcard_constraints:
        study=plan.pattern(None, "likelihood"),
    params:
        job=plan.job("prior_iterate", "model", "seed", "prior.evaluator", "prior.iterations"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_iterate.py"


rule prior_refine:
    """Move, merge and add atoms until the gap is within the tolerance."""
    input:
        grid="results/{study}/prior/grid.npz",
        history="results/{study}/prior/blahut_arimoto.npz",
    output:
        optimal="results/{study}/prior/optimal.npz",
    log:
        "logs/{study}/prior/refine.log",
    wildcard_constraints:
        study=plan.pattern(None, "likelihood"),
    params:
        job=plan.job("prior_refine", "model", "seed", "prior", without=NOT_SOLVER),
    threads: call_threads
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_refine.py"


rule prior_reading:
    """What the experiment resolves, and ever simpler models."""
    input:
        optimal="results/{study}/prior/optimal.npz",
    output:
        resolution="results/{study}/prior/resolution.npz",
        ladder="results/{study}/prior/simpler_models.npz",
        table=shown(
            "results/{study}/prior/simpler_models.csv", "prior_ladder", "Table of simpler models"
        ),
        candidates="results/{study}/prior/simpler_models.yaml",
    log:
        "logs/{study}/prior/reading.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood"),
    params:
        job=plan.job("prior_reading", "model", "prior.acceptable_loss"),
    threads: call_threads
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_reading.py"


rule prior_ladder_figure:
    input:
        ladder="results/{study}/prior/simpler_models.npz",
    output:
        drawn("results/{study}/prior/simpler_models", "prior_ladder", "Simpler models"),
    log:
        "logs/{study}/prior/ladder_figure.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood"),
    params:
        job=plan.job("prior_ladder_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_ladder_figure.py"


rule prior_tables:
    """The atoms, the effective model and the summary."""
    input:
        optimal="results/{study}/prior/optimal.npz",
        resolution=only_for(predicting, "results/{study}/prior/resolution.npz"),
        ladder=only_for(predicting, "results/{study}/prior/simpler_models.npz"),
        posterior=only_for(observed, "results/{study}/prior/posterior.npz"),
        rivals=only_for(rivalled, "results/{study}/prior/rivals.npz"),
    output:
        atoms=shown("results/{study}/prior/atoms.csv", "prior_atoms", "Table of atoms"),
        faces=shown("results/{study}/prior/effective_model.csv", "prior_faces", "Table of faces"),
        parameters=shown(
            "results/{study}/prior/parameters.csv", "prior_faces", "Table of parameters"
        ),
        summary=shown("results/{study}/prior/summary.json", "prior_summary", "Summary"),
    log:
        "logs/{study}/prior/tables.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood", "simulator"),
    params:
        job=plan.job("prior_tables", "model", "seed", "prior"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_tables.py"


rule prior_figures:
    input:
        optimal="results/{study}/prior/optimal.npz",
    output:
        atoms=drawn("results/{study}/prior/atoms", "prior_atoms", "Atoms"),
        faces=drawn("results/{study}/prior/effective_model", "prior_faces", "Effective model"),
    log:
        "logs/{study}/prior/figures.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood", "simulator"),
    params:
        job=plan.job("prior_figures", "model"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_figures.py"


rule prior_posterior:
    """The posterior under the optimal prior."""
    input:
        optimal="results/{study}/prior/optimal.npz",
    output:
        posterior="results/{study}/prior/posterior.npz",
        table=shown(
            "results/{study}/prior/posterior.csv", "prior_posterior", "Table of the posterior"
        ),
    log:
        "logs/{study}/prior/posterior.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood"),
    params:
        job=plan.job("prior_posterior", "model", "seed", "observation"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_posterior.py"


rule prior_posterior_figure:
    input:
        posterior="results/{study}/prior/posterior.npz",
    output:
        drawn("results/{study}/prior/posterior", "prior_posterior", "Posterior"),
    log:
        "logs/{study}/prior/posterior_figure.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood"),
    params:
        job=plan.job("prior_posterior_figure", "model"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_posterior_figure.py"


rule prior_rivals:
    """Each rival prior's information and worst-case shortfall."""
    output:
        rivals="results/{study}/prior/rivals.npz",
    log:
        "logs/{study}/prior/rivals.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood"),
    params:
        job=plan.job(
            "prior_rivals", "model", "seed", "prior.rivals", "prior.lognormal", "prior.evaluator"
        ),
    threads: call_threads
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_rivals.py"


rule prior_rivals_figure:
    """The rivals beside the optimal prior."""
    input:
        optimal="results/{study}/prior/optimal.npz",
        rivals="results/{study}/prior/rivals.npz",
    output:
        table=shown("results/{study}/prior/rivals.csv", "prior_rivals", "Table of rivals"),
        figure=drawn("results/{study}/prior/rivals", "prior_rivals", "Rival priors"),
    log:
        "logs/{study}/prior/rivals_figure.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood"),
    params:
        job=plan.job("prior_rivals_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_rivals_figure.py"


want(plan.names("prior", "likelihood", "simulator"), rules.prior_tables, rules.prior_figures)
want(predicting, rules.prior_ladder_figure)
want(observed, rules.prior_posterior, rules.prior_posterior_figure)
want(rivalled, rules.prior_rivals_figure)
