# The figures and the table of the two sources, from the ordinary studies in config/.


rule paper_priors:
    """Fig. S3, and the atoms of the built-in models against σ."""
    input:
        grid="results/fine_decays/prior/grid.npz",
        history="results/fine_decays/prior/blahut_arimoto.npz",
        optimal="results/fine_decays/prior/optimal.npz",
        sweeps=expand("results/{name}_sweep/sweep/sweep.npz", name=["coin", "gaussian", "decays"]),
    output:
        s3=drawn("results/paper/fig_s3", "fig_s3", "Fig. S3"),
        atoms=drawn("results/paper/atoms_against_sigma", "atoms_against_sigma", "Atoms against σ"),
    log:
        "logs/paper/paper_priors.log",
    params:
        job=plan.job("paper_priors"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_priors.py"


rule paper_selection:
    """Figs. S1 and S2."""
    input:
        plane="results/two_decays/select/maps.npz",
        line="results/one_measurement/select/maps.npz",
    output:
        s1=drawn("results/paper/fig_s1", "fig_s1", "Fig. S1"),
        s2=drawn("results/paper/fig_s2", "fig_s2", "Fig. S2"),
    log:
        "logs/paper/paper_selection.log",
    params:
        job=plan.job("paper_selection"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/paper_selection.py"


rule eq_s3:
    """The published information scores beside ours."""
    input:
        selection="results/two_decays/select/selection.npz",
    output:
        table=shown("results/paper/eq_s3.csv", "eq_s3", "Eq. S3"),
    log:
        "logs/paper/eq_s3.log",
    params:
        job=plan.job("eq_s3"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/eq_s3.py"


rule infer_contours:
    """Each round's region and the exact posterior on a grid, for two parameters."""
    input:
        result="results/{study}/infer/result.npz",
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
        drawn("results/paper/nsnre_rounds", "nsnre_rounds", "NSNRE rounds"),
    log:
        "logs/paper/nsnre_rounds.log",
    params:
        job=plan.job("nsnre_rounds"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/nsnre_rounds.py"


if plan.settings.paper:
    want(["paper"], rules.paper_priors, rules.paper_selection, rules.eq_s3, rules.nsnre_rounds)
