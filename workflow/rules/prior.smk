NOT_SOLVER = ["prior.rivals", "prior.lognormal", "prior.simulations"]
VARIANTS = "(?=[^/]+/(?:sweep|design)/)(?:{})".format(plan.pattern(None, "likelihood"))
observed = [
    name for name in plan.names("prior", "likelihood") if plan.studies[name].observation is not None
]
rivalled = [name for name in plan.names("prior") if plan.studies[name].prior.rivals]


rule prior_grid:
    """The points to start from, and the probes where f_KL is searched."""
    output:
        grid="results/{study}/prior/grid.npz",
    log:
        "logs/{study}/prior/grid.log",
    wildcard_constraints:
        study=plan.pattern(None, "likelihood"),
    params:
        job=plan.job(
            "prior_grid", "model", "seed", "prior.grid", "prior.evaluator", "prior.max_atoms"
        ),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_grid.py"


rule prior_iterate:
    """Blahut–Arimoto on the grid."""
    input:
        grid="results/{study}/prior/grid.npz",
    output:
        history="results/{study}/prior/blahut_arimoto.npz",
    log:
        "logs/{study}/prior/iterate.log",
    wildcard_constraints:
        study=plan.pattern(None, "likelihood"),
    params:
        job=plan.job("prior_iterate", "model", "seed", "prior.evaluator", "prior.iterations"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_iterate.py"


rule prior_refine:
    """Move, merge and add atoms until the gap is within the tolerance."""
    input:
        grid="results/{study}/prior/grid.npz",
        history="results/{study}/prior/blahut_arimoto.npz",
    output:
        optimal="results/{study}/prior/optimal.npz",
    log:
        "logs/{study}/prior/refine.log",
    wildcard_constraints:
        study=plan.pattern(None, "likelihood"),
    params:
        job=plan.job("prior_refine", "model", "seed", "prior", without=NOT_SOLVER),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_refine.py"


rule prior_variant:
    """Those three stages as one job, for each of the many variants of a sweep or design."""
    output:
        optimal="results/{study}/prior/optimal.npz",
    log:
        "logs/{study}/prior/variant.log",
    wildcard_constraints:
        study=VARIANTS,
    params:
        job=plan.job("prior_variant", "model", "seed", "prior", without=NOT_SOLVER),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_variant.py"


ruleorder: prior_variant > prior_refine


rule prior_tables:
    """The atoms, the effective model and the summary."""
    input:
        optimal="results/{study}/prior/optimal.npz",
        posterior=lambda wildcards: (
            "results/{study}/prior/posterior.npz" if wildcards.study in observed else []
        ),
        rivals=lambda wildcards: (
            "results/{study}/prior/rivals.npz" if wildcards.study in rivalled else []
        ),
    output:
        atoms=report(
            "results/{study}/prior/atoms.csv",
            caption="../report/prior_atoms.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Table of atoms"},
        ),
        faces=report(
            "results/{study}/prior/effective_model.csv",
            caption="../report/prior_faces.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Table of faces"},
        ),
        parameters=report(
            "results/{study}/prior/parameters.csv",
            caption="../report/prior_faces.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Table of parameters"},
        ),
        summary=report(
            "results/{study}/prior/summary.json",
            caption="../report/prior_summary.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Summary"},
        ),
    log:
        "logs/{study}/prior/tables.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood", "simulator"),
    params:
        job=plan.job("prior_tables", "model", "seed", "prior"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_tables.py"


rule prior_figures:
    """The atoms and the effective model, drawn."""
    input:
        optimal="results/{study}/prior/optimal.npz",
    output:
        atoms=report(
            "results/{study}/prior/atoms.png",
            caption="../report/prior_atoms.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Atoms"},
        ),
        atoms_pdf="results/{study}/prior/atoms.pdf",
        faces=report(
            "results/{study}/prior/effective_model.png",
            caption="../report/prior_faces.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Effective model"},
        ),
        faces_pdf="results/{study}/prior/effective_model.pdf",
    log:
        "logs/{study}/prior/figures.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood", "simulator"),
    params:
        job=plan.job("prior_figures", "model"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_figures.py"


rule prior_posterior:
    """The posterior on the atoms."""
    input:
        optimal="results/{study}/prior/optimal.npz",
    output:
        posterior="results/{study}/prior/posterior.npz",
        table=report(
            "results/{study}/prior/posterior.csv",
            caption="../report/prior_posterior.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Table of the posterior"},
        ),
    log:
        "logs/{study}/prior/posterior.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood"),
    params:
        job=plan.job("prior_posterior", "model", "seed", "observation"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_posterior.py"


rule prior_posterior_figure:
    input:
        posterior="results/{study}/prior/posterior.npz",
        optimal="results/{study}/prior/optimal.npz",
    output:
        png=report(
            "results/{study}/prior/posterior.png",
            caption="../report/prior_posterior.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Posterior"},
        ),
        pdf="results/{study}/prior/posterior.pdf",
    log:
        "logs/{study}/prior/posterior_figure.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood"),
    params:
        job=plan.job("prior_posterior_figure", "model"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_posterior_figure.py"


rule prior_rivals:
    """Each rival prior's information and worst-case shortfall."""
    output:
        rivals="results/{study}/prior/rivals.npz",
    log:
        "logs/{study}/prior/rivals.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood"),
    params:
        job=plan.job(
            "prior_rivals", "model", "seed", "prior.rivals", "prior.lognormal", "prior.evaluator"
        ),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_rivals.py"


rule prior_rivals_figure:
    """The rivals beside the optimal prior."""
    input:
        optimal="results/{study}/prior/optimal.npz",
        rivals="results/{study}/prior/rivals.npz",
    output:
        table=report(
            "results/{study}/prior/rivals.csv",
            caption="../report/prior_rivals.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Table of rivals"},
        ),
        png=report(
            "results/{study}/prior/rivals.png",
            caption="../report/prior_rivals.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Rival priors"},
        ),
        pdf="results/{study}/prior/rivals.pdf",
    log:
        "logs/{study}/prior/rivals_figure.log",
    wildcard_constraints:
        study=plan.pattern("prior", "likelihood"),
    params:
        job=plan.job("prior_rivals_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_rivals_figure.py"


rule prior_channel:
    """The capacity of a finite channel."""
    output:
        capacity="results/{study}/prior/capacity.npz",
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
        "logs/{study}/prior/channel.log",
    wildcard_constraints:
        study=plan.pattern("prior", "channel"),
    params:
        job=plan.job("prior_channel", "model", "seed", "prior"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_channel.py"


rule prior_channel_figure:
    """The weights of a channel's inputs."""
    input:
        capacity="results/{study}/prior/capacity.npz",
    output:
        png=report(
            "results/{study}/prior/atoms.png",
            caption="../report/prior_atoms.rst",
            category="{study}",
            subcategory="Optimal prior",
            labels={"item": "Inputs"},
        ),
        pdf="results/{study}/prior/atoms.pdf",
    log:
        "logs/{study}/prior/channel_figure.log",
    wildcard_constraints:
        study=plan.pattern("prior", "channel"),
    params:
        job=plan.job("prior_channel_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_channel_figure.py"


rule prior_sweep:
    """Gather a sweep's priors, and fit ζ."""
    input:
        priors=lambda wildcards: expand(
            "results/{variant}/prior/optimal.npz",
            variant=plan.variants(wildcards.study, "sweep"),
        ),
        rivals=lambda wildcards: expand(
            "results/{variant}/prior/rivals.npz",
            variant=plan.variants(wildcards.study, "sweep") if wildcards.study in rivalled else [],
        ),
    output:
        sweep="results/{study}/sweep/sweep.npz",
        table=report(
            "results/{study}/sweep/sweep.csv",
            caption="../report/prior_scaling.rst",
            category="{study}",
            subcategory="Sweep",
            labels={"item": "Table of information"},
        ),
        atoms=report(
            "results/{study}/sweep/atoms.csv",
            caption="../report/prior_branching.rst",
            category="{study}",
            subcategory="Sweep",
            labels={"item": "Table of atoms"},
        ),
        summary=report(
            "results/{study}/sweep/summary.json",
            caption="../report/prior_summary.rst",
            category="{study}",
            subcategory="Sweep",
            labels={"item": "Summary"},
        ),
    log:
        "logs/{study}/prior/sweep.log",
    wildcard_constraints:
        study=plan.pattern("sweep"),
    params:
        job=plan.job("prior_sweep", "model", "seed", "prior", "sweep"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_sweep.py"


rule prior_sweep_figures:
    """The atoms' branching, and I against log K."""
    input:
        sweep="results/{study}/sweep/sweep.npz",
    output:
        branching=report(
            "results/{study}/sweep/branching.png",
            caption="../report/prior_branching.rst",
            category="{study}",
            subcategory="Sweep",
            labels={"item": "Branching"},
        ),
        branching_pdf="results/{study}/sweep/branching.pdf",
        scaling=report(
            "results/{study}/sweep/scaling.png",
            caption="../report/prior_scaling.rst",
            category="{study}",
            subcategory="Sweep",
            labels={"item": "Scaling"},
        ),
        scaling_pdf="results/{study}/sweep/scaling.pdf",
    log:
        "logs/{study}/prior/sweep_figures.log",
    wildcard_constraints:
        study=plan.pattern("sweep"),
    params:
        job=plan.job("prior_sweep_figures"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_sweep_figures.py"


rule prior_sweep_rivals:
    """The rivals against the swept value."""
    input:
        sweep="results/{study}/sweep/sweep.npz",
    output:
        table=report(
            "results/{study}/sweep/rivals.csv",
            caption="../report/prior_rivals.rst",
            category="{study}",
            subcategory="Sweep",
            labels={"item": "Table of rivals"},
        ),
        png=report(
            "results/{study}/sweep/rivals.png",
            caption="../report/prior_rivals.rst",
            category="{study}",
            subcategory="Sweep",
            labels={"item": "Rival priors"},
        ),
        pdf="results/{study}/sweep/rivals.pdf",
    log:
        "logs/{study}/prior/sweep_rivals.log",
    wildcard_constraints:
        study=plan.pattern("sweep"),
    params:
        job=plan.job("prior_sweep_rivals"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/prior_sweep_rivals.py"


rule paper_priors:
    """Fig. S3, and the atoms of the built-in models against σ."""
    input:
        grid="results/fine_decays/prior/grid.npz",
        history="results/fine_decays/prior/blahut_arimoto.npz",
        optimal="results/fine_decays/prior/optimal.npz",
        sweeps=expand(
            "results/{name}/sweep/sweep.npz", name=["coin_sweep", "gaussian_sweep", "decays_sweep"]
        ),
    output:
        s3=report(
            "results/paper/fig_s3.png",
            caption="../report/fig_s3.rst",
            category="The sources",
            labels={"item": "Fig. S3"},
        ),
        s3_pdf="results/paper/fig_s3.pdf",
        atoms=report(
            "results/paper/atoms_against_sigma.png",
            caption="../report/atoms_against_sigma.rst",
            category="The sources",
            labels={"item": "Atoms against σ"},
        ),
        atoms_pdf="results/paper/atoms_against_sigma.pdf",
    log:
        "logs/paper/paper_priors.log",
    params:
        job=plan.job("paper_priors"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_priors.py"


for made, names in [
    ([rules.prior_tables, rules.prior_figures], plan.names("prior", "likelihood", "simulator")),
    ([rules.prior_posterior, rules.prior_posterior_figure], observed),
    ([rules.prior_rivals_figure], rivalled),
    ([rules.prior_channel, rules.prior_channel_figure], plan.names("prior", "channel")),
    ([rules.prior_sweep, rules.prior_sweep_figures], plan.names("sweep")),
    ([rules.prior_sweep_rivals], [name for name in plan.names("sweep") if name in rivalled]),
]:
    targets += expand([path for stage in made for path in stage.output], study=names)
paper_targets += rules.paper_priors.output
