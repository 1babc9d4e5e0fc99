# A choice among simulators takes the study's optimal prior where that is found anyway, or where
# its faces are candidates. Otherwise it learns what it needs within its own budget.
with_optimal = [
    name
    for name in plan.names("select", "simulator")
    if plan.studies[name].select.needs_optimal_prior
    and (plan.studies[name].prior or "optimal" in plan.studies[name].select.automatic)
]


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


rule learned_samples:
    """The capacity of a table of measurements."""
    output:
        measured="results/{study}/prior/measured.npz",
        atoms=report(
            "results/{study}/prior/atoms.csv",
            caption="../report/prior_atoms.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Table of inputs"},
        ),
        summary=report(
            "results/{study}/prior/summary.json",
            caption="../report/prior_summary.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Summary"},
        ),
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
        png=report(
            "results/{study}/prior/atoms.png",
            caption="../report/learned_samples.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Inputs"},
        ),
        pdf="results/{study}/prior/atoms.pdf",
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


rule learned_select:
    """Each candidate's information and Bayes factor, from simulations alone."""
    input:
        optimal=lambda wildcards: (
            "results/{study}/prior/optimal.npz" if wildcards.study in with_optimal else []
        ),
    output:
        selection="results/{study}/select/selection.npz",
        calibration="results/{study}/select/calibration.npz",
        scores=report(
            "results/{study}/select/scores.csv",
            caption="../report/select_table.rst",
            category="{study}",
            subcategory="Model selection",
            labels={"item": "Table of scores"},
        ),
        summary=report(
            "results/{study}/select/summary.json",
            caption="../report/select_summary.rst",
            category="{study}",
            subcategory="Model selection",
            labels={"item": "Summary"},
        ),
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
        png=report(
            "results/{study}/select/calibration.png",
            caption="../report/learned_calibration.rst",
            category="{study}",
            subcategory="Model selection",
            labels={"item": "Calibration"},
        ),
        pdf="results/{study}/select/calibration.pdf",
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


rule design_rank:
    """Gather the alternatives' optimal priors, of formulas or of simulators, and rank them."""
    input:
        priors=lambda wildcards: expand(
            "results/{variant}/prior/optimal.npz",
            variant=plan.variants(wildcards.study, "design"),
        ),
    output:
        design="results/{study}/design/design.npz",
        table=report(
            "results/{study}/design/ranking.csv",
            caption="../report/design.rst",
            category="{study}",
            subcategory="Experiment design",
            labels={"item": "Table"},
        ),
        summary=report(
            "results/{study}/design/summary.json",
            caption="../report/design.rst",
            category="{study}",
            subcategory="Experiment design",
            labels={"item": "Summary"},
        ),
    log:
        "logs/{study}/design/rank.log",
    wildcard_constraints:
        study=plan.pattern("design"),
    params:
        job=plan.job("design_rank", "model", "seed", "prior", "design"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/design_rank.py"


rule design_figure:
    """The ranking, drawn."""
    input:
        design="results/{study}/design/design.npz",
    output:
        png=report(
            "results/{study}/design/ranking.png",
            caption="../report/design.rst",
            category="{study}",
            subcategory="Experiment design",
            labels={"item": "Ranking"},
        ),
        pdf="results/{study}/design/ranking.pdf",
    log:
        "logs/{study}/design/figure.log",
    wildcard_constraints:
        study=plan.pattern("design"),
    params:
        job=plan.job("design_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/design_figure.py"


choosing = plan.names("select", "simulator")
for made, names in [
    ([rules.learned_samples, rules.learned_samples_figure], plan.names("prior", "samples")),
    ([rules.learned_select], choosing),
    ([rules.learned_calibration], [name for name in choosing if plan.studies[name].observation]),
    ([rules.design_rank, rules.design_figure], plan.names("design")),
]:
    targets += expand([path for stage in made for path in stage.output], study=names)
