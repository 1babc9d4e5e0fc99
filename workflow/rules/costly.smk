# A model with `calls`: one stage spends them all, and every other job loads its emulators.
# With `model.jobs`, each batch is planned by one job and made by several. The last job then only
# reads the store, and makes whatever batches the rounds did not reach.

EMULATED = ("model", "seed", "store", "observation", "fit", "select", "prior", "sweep", "design")
NOT_EMULATED = ["fit.plot", "fit.derived", "select.plot", "select.jobs"]


rule emulate_plan:
    """The points of the next batch. Once there is none, the rounds pass straight through."""
    input:
        calls=lambda wildcards: calls_before(wildcards.study, int(wildcards.number)),
    output:
        request=f"{EMULATION}/round_{{number}}/request.npz",
    log:
        "logs/{study}/emulation/round_{number}/plan.log",
    wildcard_constraints:
        number="[0-9]+",
    params:
        job=plan.job("emulate_plan", *EMULATED, without=NOT_EMULATED),
    conda:
        ENVIRONMENT
    script:
        "../scripts/emulate_plan.py"


rule emulate_calls:
    """One share of a batch. Each call goes into the store as it ends."""
    input:
        request=rules.emulate_plan.output.request,
    output:
        points=f"{EMULATION}/round_{{number}}/calls_{{part}}.npy",
    log:
        "logs/{study}/emulation/round_{number}/calls_{part}.log",
    wildcard_constraints:
        number="[0-9]+",
        part="[0-9]+",
    params:
        job=plan.job("emulate_calls", *EMULATED, without=NOT_EMULATED),
    threads: lambda wildcards: -(-workflow.cores // plan.studies[wildcards.study].model.jobs)
    conda:
        ENVIRONMENT
    script:
        "../scripts/emulate_calls.py"


rule emulate:
    """An emulator for each question of the study, and its error on calls that did not train it."""
    input:
        calls=lambda wildcards: calls_before(
            wildcards.study, plan.studies[wildcards.study].model.rounds + 1
        ),
    output:
        emulators=f"{EMULATION}/emulators.npz",
        summary=f"{EMULATION}/summary.json",
    log:
        "logs/{study}/emulation/emulate.log",
    params:
        job=plan.job("emulate", *EMULATED, without=NOT_EMULATED),
    threads: simulation_threads
    conda:
        ENVIRONMENT
    script:
        "../scripts/emulate.py"


for reader in workflow.rules:
    if "model" in getattr(reader.params.get("job"), "asks", ()) and "emulate" not in reader.name:
        reader.set_input(emulations=emulations)

want([name for name, study in plan.settings.studies.items() if study.has_budget], rules.emulate)
