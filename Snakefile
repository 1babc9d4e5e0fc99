"""With no --configfile, this redraws the figures of the two sources from config/."""

import sys

from priorsmith.pipeline.hooks import after_jobs, before_jobs, load_plan
from priorsmith.pipeline.overview import write_overview
from priorsmith.pipeline.plan import ROOT

plan = load_plan(workflow)
ENVIRONMENT = str(ROOT / "environment.yml")

# Each file of rules adds what it makes: for the user's studies, and for the sources' figures.
targets = []
paper_targets = []


if any(argument.startswith("--report") for argument in sys.argv):

    report: write_overview(plan)


wildcard_constraints:
    study=plan.pattern(),


include: "workflow/rules/simulate.smk"
include: "workflow/rules/prior.smk"
include: "workflow/rules/select.smk"
include: "workflow/rules/infer.smk"
include: "workflow/rules/learned.smk"


# These only draw points, which takes less time than a wait in a cluster's queue.
localrules:
    infer_start,
    infer_propose,


rule all:
    default_target: True
    input:
        targets,
        paper_targets if plan.settings.paper else [],


onstart:
    before_jobs(workflow, plan)


onsuccess:
    after_jobs(plan)
