# Rounds can only follow one another, so they start first and other jobs fill the gaps.
ROUNDS_FIRST = 1

# A job that makes all of its own simulations takes every core, unless it is one variant of many.
simulation_threads = lambda wildcards: (
    workflow.cores if wildcards.study in plan.settings.studies else 1
)


rule simulate:
    """One share of a round's chunks. Those already in the store are only copied."""
    input:
        request="results/{study}/infer/{batch}/request.npz",
    output:
        simulations="results/{study}/infer/{batch}/simulations_{part}.npy",
    log:
        "logs/{study}/infer/{batch}/simulate_{part}.log",
    wildcard_constraints:
        batch="[^/]+",
        part="[0-9]+",
    params:
        job=plan.job("simulate", "model", "store", "infer.jobs"),
    threads: lambda wildcards: -(-workflow.cores // plan.studies[wildcards.study].infer.jobs)
    priority: ROUNDS_FIRST
    conda:
        ENVIRONMENT
    script:
        "../scripts/simulate.py"
