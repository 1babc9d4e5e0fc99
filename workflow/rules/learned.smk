# The optimal prior and model selection, from a simulator alone.


rule learned_prior:
    """Simulate, learn a likelihood, solve it, and measure I. Threads serve the simulations."""
    output:
        optimal="results/{study}/prior/optimal.npz",
    log:
        "logs/{study}/prior/learn.log",
    wildcard_constraints:
        study=plan.pattern(None, "simulator"),
    params:
        job=plan.job("learned_prior", "model", "seed", "store", "prior"),
    threads: simulation_threads
    conda:
        ENVIRONMENT
    script:
        "../scripts/learned_prior.py"


rule learned_select:
    """Each candidate's information and Bayes factor."""
    input:
        optimal=only_for(selecting_with_prior, "results/{study}/prior/optimal.npz"),
    output:
        selection="results/{study}/select/selection.npz",
        calibration="results/{study}/select/calibration.npz",
        scores=shown("results/{study}/select/scores.csv", "select_table", "Table of scores"),
        summary=shown("results/{study}/select/summary.json", "select_summary", "Summary"),
    log:
        "logs/{study}/select/learn.log",
    wildcard_constraints:
        study=plan.pattern("select", "simulator"),
    params:
        job=plan.job("learned_select", "model", "seed", "store", "observation", "select"),
    threads: simulation_threads
    conda:
        ENVIRONMENT
    script:
        "../scripts/learned_select.py"


rule learned_calibration:
    """The classifier's odds against the frequencies among held-out simulations."""
    input:
        calibration="results/{study}/select/calibration.npz",
    output:
        drawn("results/{study}/select/calibration", "learned_calibration", "Calibration"),
    log:
        "logs/{study}/select/calibration.log",
    wildcard_constraints:
        study=plan.pattern("select", "simulator"),
    params:
        job=plan.job("learned_calibration"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/learned_calibration.py"


want(plan.names("select", "simulator"), rules.learned_select)
want(plan.names("select", "simulator", having="observation"), rules.learned_calibration)
