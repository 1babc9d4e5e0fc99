"""With no --configfile, this redraws the figures of the two sources from config/."""

import sys

from priorsmith.pipeline.cluster import separate_groups
from priorsmith.pipeline.conda import environment_file
from priorsmith.pipeline.console import Console
from priorsmith.pipeline.hooks import TIDIED, after_jobs, before_jobs, load_plan, wanted
from priorsmith.pipeline.overview import write_overview

plan = load_plan(workflow)
console = Console(workflow, when_idle=lambda: after_jobs(plan))

if any(argument.startswith("--report") for argument in sys.argv):

    report: write_overview(plan)


wildcard_constraints:
    study=plan.pattern(),


# Each file of rules adds what it makes to `targets`.
include: "workflow/rules/common.smk"
include: "workflow/rules/fit.smk"
include: "workflow/rules/prior.smk"
include: "workflow/rules/capacity.smk"
include: "workflow/rules/variants.smk"
include: "workflow/rules/select.smk"
include: "workflow/rules/learned.smk"
include: "workflow/rules/infer.smk"
include: "workflow/rules/predictions.smk"
include: "workflow/rules/design.smk"
include: "workflow/rules/paper.smk"
# Last, since it gives an input to every rule that loads a model.
include: "workflow/rules/costly.smk"


# These only draw points, which takes less time than a wait in a cluster's queue.
localrules:
    infer_start,
    infer_propose,


rule all:
    default_target: True
    input:
        lambda wildcards: wanted(workflow, targets),


rule tidy_results:
    """Starts a run when the only change is a section or study less: see `before_jobs`."""
    localrule: True
    output:
        temp(touch(TIDIED)),


separate_groups(workflow, plan)


onstart:
    before_jobs(workflow, plan, targets)
    console.start()


onsuccess:
    console.close()
    after_jobs(plan)


onerror:
    console.close()
