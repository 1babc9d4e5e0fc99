ENVIRONMENT = environment_file(workflow)
HEADINGS = {
    "fit": "Fit",
    "prior": "Optimal prior",
    "select": "Model selection",
    "infer": "Inference",
    "sweep": "Sweep",
    "design": "Experiment design",
}

EMULATION = "results/{study}/emulation"

targets = []


def want(studies, *stages):
    """Ask for all that these rules make, for each of the named studies."""
    targets.extend(expand([path for stage in stages for path in stage.output], study=studies))


def shown(path, caption, item):
    """An output that is also an item of the report. `caption` names a file in report/."""
    *_, section, _ = path.split("/")
    place = {"category": "The sources"}
    if section in HEADINGS:
        place = {"category": "{study}", "subcategory": HEADINGS[section]}
    return report(path, caption=f"../report/{caption}.rst", labels={"item": item}, **place)


def drawn(stem, caption, item):
    """A figure's two files."""
    return [shown(f"{stem}.png", caption, item), f"{stem}.pdf"]


def only_for(studies, path):
    """An input that only the named studies have."""
    return lambda wildcards: [path] if wildcards.study in studies else []


def of_variants(section, file, studies=plan.studies):
    """An input from each variant of a study's sweep or design, if it is one of `studies`."""
    return lambda wildcards: [
        f"results/{variant}/prior/{file}"
        for variant in plan.variants(wildcards.study, section)
        if wildcards.study in studies
    ]


def alternative_scores(wildcards):
    capacity = plan.studies[wildcards.study].design.scores_capacity
    return of_variants("design", "optimal.npz" if capacity else "score.npz")(wildcards)


def earlier_posterior(wildcards):
    """The result that a design's `prior: posterior` starts from. An alternative takes its study's."""
    name = wildcards.study.split("/")[0]
    study = plan.studies[name]
    section = "fit" if study.fit else "infer"
    return [f"results/{name}/{section}/result.npz"] * (study.design.prior == "posterior")


def simulation_threads(wildcards):
    """A job that makes all of its own simulations takes every core, unless it is one of many."""
    return workflow.cores if wildcards.study in plan.settings.studies else 1


def call_threads(wildcards):
    """Likewise for the calls of a model that takes one point at a time."""
    return simulation_threads(wildcards) if plan.studies[wildcards.study].model.spreads_calls else 1


def restarts_of(wildcards):
    """The restarts of a study's search, if it has one."""
    search = plan.studies[wildcards.study].select.search
    numbers = range(search.restarts if search else 0)
    return [f"results/{wildcards.study}/select/search/restart_{i}.npz" for i in numbers]


def calls_before(study, number):
    """A costly model's outputs of the round before `number`."""
    parts = range(1, plan.studies[study].model.jobs + 1) if number > 1 else []
    return expand(f"{EMULATION}/round_{number - 1}/calls_{{part}}.npy", study=study, part=parts)


def emulations(wildcards):
    """The emulators of a study that has `calls`. A variant takes its study's."""
    name = wildcards.get("study", "").split("/")[0]
    return [f"results/{name}/emulation/emulators.npz"] * (bool(name) and plan.studies[name].has_budget)


def shared_threads(wildcards, jobs):
    """For one of several `jobs` that can run side by side."""
    return -(-call_threads(wildcards) // jobs)


def fit_restarts(wildcards):
    """The searches that are jobs of their own: none, unless there are several."""
    count = plan.studies[wildcards.study].fit.restarts
    return [f"results/{wildcards.study}/fit/restart_{i}.npz" for i in range(count * (count > 1))]


def candidate_shares(stage):
    """The outputs of the jobs that share a study's candidates, if there are several."""

    def shares(wildcards):
        study = plan.studies[wildcards.study]
        parts, folder = study.candidate_jobs, f"results/{wildcards.study}/select/shares"
        has_data = study.observation is not None or study.model.log_likelihood
        wanted = parts > 1 and (stage == "information" or has_data)
        return [f"{folder}/{stage}_{part}_of_{parts}.npz" for part in range(parts) if wanted]

    return shares
