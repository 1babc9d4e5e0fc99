# The capacity of a table: of probabilities, or of measured responses.


rule prior_channel:
    output:
        capacity="results/{study}/prior/capacity.npz",
        atoms=shown("results/{study}/prior/atoms.csv", "prior_atoms", "Table of inputs"),
        summary=shown("results/{study}/prior/summary.json", "prior_summary", "Summary"),
    log:
        "logs/{study}/prior/channel.log",
    wildcard_constraints:
        study=plan.pattern("prior", "channel"),
    params:
        job=plan.job("prior_channel", "model", "seed", "prior"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_channel.py"


rule prior_channel_figure:
    input:
        capacity="results/{study}/prior/capacity.npz",
    output:
        drawn("results/{study}/prior/atoms", "prior_atoms", "Inputs"),
    log:
        "logs/{study}/prior/channel_figure.log",
    wildcard_constraints:
        study=plan.pattern("prior", "channel"),
    params:
        job=plan.job("prior_channel_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_channel_figure.py"


rule learned_samples:
    output:
        measured="results/{study}/prior/measured.npz",
        atoms=shown("results/{study}/prior/atoms.csv", "prior_atoms", "Table of inputs"),
        summary=shown("results/{study}/prior/summary.json", "prior_summary", "Summary"),
    log:
        "logs/{study}/prior/samples.log",
    wildcard_constraints:
        study=plan.pattern("prior", "samples"),
    params:
        job=plan.job("learned_samples", "model", "seed", "prior"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/learned_samples.py"


rule learned_samples_figure:
    """The inputs' weights, and which inputs the responses confuse."""
    input:
        measured="results/{study}/prior/measured.npz",
    output:
        drawn("results/{study}/prior/atoms", "learned_samples", "Inputs"),
    log:
        "logs/{study}/prior/samples_figure.log",
    wildcard_constraints:
        study=plan.pattern("prior", "samples"),
    params:
        job=plan.job("learned_samples_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/learned_samples_figure.py"


want(plan.names("prior", "channel"), rules.prior_channel, rules.prior_channel_figure)
want(plan.names("prior", "samples"), rules.learned_samples, rules.learned_samples_figure)
