# Each round is propose -> simulate -> train -> sample. Rounds after a stop pass straight through.
from priorsmith.settings.report import REPORT_KEYS

ROUNDS_FIRST = 1  # they can only follow one another, so other jobs fill their gaps
ROUND = "results/{study}/infer/round_{number}"
INFER_KEYS = ("model", "observation", "seed", "store", "infer")
NOT_INFERRED = ["infer.jobs", *(f"infer.{key}" for key in REPORT_KEYS)]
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
            *("infer.simulations", "infer.rounds", "infer.rows", "infer.reuse", "infer.existing"),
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
            without=[*NOT_INFERRED, "infer.tolerance", "infer.samples", "infer.live_points"],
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
        job=plan.job("infer_sample", *INFER_KEYS, without=[*NOT_INFERRED, "infer.device"]),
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
        summary=shown("results/{study}/infer/summary.json", "infer_summary", "Summary"),
    log:
        "logs/{study}/infer/posterior.log",
    params:
        job=plan.job("infer_posterior", *INFER_KEYS, without=NOT_INFERRED),
    conda:
        ENVIRONMENT
    script:
        "../scripts/infer_posterior.py"


rule infer_figures:
    input:
        result=rules.infer_posterior.output.result,
    output:
        **{
            name: drawn(f"results/{{study}}/infer/{name}", f"infer_{name}", name.capitalize())
            for name in INFER_FIGURES
        },
    log:
        "logs/{study}/infer/figures.log",
    params:
        job=plan.job("infer_figures"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/infer_figures.py"


want(plan.names("infer"), rules.infer_posterior, rules.infer_figures)
