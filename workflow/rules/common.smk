ENVIRONMENT = environment_file(workflow)
HEADINGS = {
    "fit": "Fit",
    "prior": "Optimal prior",
    "select": "Model selection",
    "infer": "Inference",
    "sweep": "Sweep",
    "design": "Experiment design",
}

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
