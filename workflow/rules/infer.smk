# Each round is propose -> simulate -> train -> sample. Rounds after a stop pass straight through.
ROUND = "results/{study}/infer/round_{number}"
INFER_KEYS = ("model", "observation", "seed", "infer")
INFER_FIGURES = ("corner", "regions", "training", "coverage", "predictive")

last_samples = lambda wildcards: expand(
    f"{ROUND}/samples.npz",
    study=wildcards.study,
    number=range(1, int(wildcards.number))[-1:],
)


rule infer_start:
    """The first round's points, and any simulations that come beside the budget."""
    output:
        request="results/{study}/infer/round_1/request.npz",
        extra="results/{study}/infer/extra_simulations.npy",
    log:
        "logs/{study}/infer/round_1/propose.log",
    params:
        job=plan.job(
            "infer_start",
            *("model", "observation", "seed", "store"),
            *("infer.simulations", "infer.rounds", "infer.reuse", "infer.existing"),
        ),
    priority: ROUNDS_FIRST
    conda:
        ENVIRONMENT
    script:
        "../scripts/infer_start.py"


rule infer_propose:
    input:
        previous=last_samples,
    output:
        request=f"{ROUND}/request.npz",
    log:
        "logs/{study}/infer/round_{number}/propose.log",
    wildcard_constraints:
        number="[2-9]|[1-9][0-9]",
    params:
        job=plan.job("infer_propose"),
    priority: ROUNDS_FIRST
    conda:
        ENVIRONMENT
    script:
        "../scripts/infer_propose.py"


rule infer_train:
    input:
        previous=last_samples,
        extra=rules.infer_start.output.extra,
        simulations=lambda wildcards: expand(
            f"{ROUND}/simulations_{{part}}.npy",
            study=wildcards.study,
            number=range(1, int(wildcards.number) + 1),
            part=range(1, plan.studies[wildcards.study].infer.jobs + 1),
        ),
    output:
        network=f"{ROUND}/network.npz",
    log:
        "logs/{study}/infer/round_{number}/train.log",
    wildcard_constraints:
        number="[0-9]+",
    params:
        job=plan.job(
            "infer_train",
            *INFER_KEYS,
            without=["infer.jobs", "infer.tolerance", "infer.samples", "infer.live_points"],
        ),
    resources:
        gpu=lambda wildcards: int(plan.studies[wildcards.study].infer.device.startswith("cuda")),
    priority: ROUNDS_FIRST
    conda:
        ENVIRONMENT
    script:
        "../scripts/infer_train.py"


rule infer_sample:
    """Nested sampling on the ratio, and the decision: stop, or cut and draw the next points."""
    input:
        previous=last_samples,
        network=f"{ROUND}/network.npz",
    output:
        samples=f"{ROUND}/samples.npz",
    log:
        "logs/{study}/infer/round_{number}/sample.log",
    wildcard_constraints:
        number="[0-9]+",
    params:
        job=plan.job("infer_sample", *INFER_KEYS, without=["infer.jobs", "infer.device"]),
    priority: ROUNDS_FIRST
    conda:
        ENVIRONMENT
    script:
        "../scripts/infer_sample.py"


rule infer_posterior:
    input:
        rounds=lambda wildcards: expand(
            f"{ROUND}/samples.npz",
            study=wildcards.study,
            number=range(1, plan.studies[wildcards.study].infer.rounds + 1),
        ),
    output:
        result="results/{study}/infer/result.npz",
        posterior="results/{study}/infer/posterior.csv",
        summary=report(
            "results/{study}/infer/summary.json",
            caption="../report/infer_summary.rst",
            category="{study}",
            subcategory="Inference",
            labels={"item": "Summary"},
        ),
    log:
        "logs/{study}/infer/posterior.log",
    params:
        job=plan.job("infer_posterior", *INFER_KEYS, without=["infer.jobs"]),
    conda:
        ENVIRONMENT
    script:
        "../scripts/infer_posterior.py"


rule infer_figures:
    input:
        result=rules.infer_posterior.output.result,
    output:
        [
            report(
                f"results/{{study}}/infer/{figure}.png",
                caption=f"../report/infer_{figure}.rst",
                category="{study}",
                subcategory="Inference",
                labels={"item": figure.capitalize()},
            )
            for figure in INFER_FIGURES
        ],
        [f"results/{{study}}/infer/{figure}.pdf" for figure in INFER_FIGURES],
    log:
        "logs/{study}/infer/figures.log",
    params:
        job=plan.job("infer_figures"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/infer_figures.py"


rule infer_contours:
    """Each round's region and the exact posterior on a grid, for two parameters."""
    input:
        result=rules.infer_posterior.output.result,
    output:
        contours="results/{study}/infer/contours.npz",
    log:
        "logs/{study}/infer/contours.log",
    params:
        job=plan.job("infer_contours", *INFER_KEYS, without=["infer.jobs"]),
    conda:
        ENVIRONMENT
    script:
        "../scripts/infer_contours.py"


rule nsnre_rounds:
    input:
        contours="results/nsnre_toy/infer/contours.npz",
    output:
        report(
            "results/paper/nsnre_rounds.png",
            caption="../report/nsnre_rounds.rst",
            category="The sources",
            labels={"item": "NSNRE rounds"},
        ),
        "results/paper/nsnre_rounds.pdf",
    log:
        "logs/paper/nsnre_rounds.log",
    params:
        job=plan.job("nsnre_rounds"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/nsnre_rounds.py"


targets += expand(
    "results/{study}/infer/{file}",
    study=plan.names("infer"),
    file=[
        "posterior.csv",
        "summary.json",
        *expand("{figure}.{kind}", figure=INFER_FIGURES, kind=["png", "pdf"]),
    ],
)
paper_targets += rules.nsnre_rounds.output
