"""With no --configfile, this redraws the figures of the two sources from config/."""

import sys

from priorsmith.pipeline.hooks import after_jobs, before_jobs, load_plan
from priorsmith.pipeline.overview import write_overview
from priorsmith.pipeline.plan import ROOT

plan = load_plan(workflow)

if any(argument.startswith("--report") for argument in sys.argv):

    report: write_overview(plan)


wildcard_constraints:
    study=plan.pattern(),


# Each file of rules adds what it makes to `targets`.
include: "workflow/rules/common.smk"
include: "workflow/rules/prior.smk"
include: "workflow/rules/capacity.smk"
include: "workflow/rules/variants.smk"
include: "workflow/rules/select.smk"
include: "workflow/rules/learned.smk"
include: "workflow/rules/infer.smk"
include: "workflow/rules/paper.smk"


# These only draw points, which takes less time than a wait in a cluster's queue.
localrules:
    infer_start,
    infer_propose,


rule all:
    default_target: True
    input:
        targets,


onstart:
    before_jobs(workflow, plan)


onsuccess:
    after_jobs(plan)
