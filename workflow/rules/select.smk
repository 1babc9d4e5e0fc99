rule select_information:
    """Each candidate's prior, information and NML normaliser, which need no data."""
    input:
        optimal=lambda wildcards: (
            "results/{study}/prior/optimal.npz"
            if plan.studies[wildcards.study].select.needs_optimal_prior
            else []
        ),
    output:
        assessment="results/{study}/select/information.npz",
    log:
        "logs/{study}/select/information.log",
    wildcard_constraints:
        study=plan.pattern("select", "likelihood"),
    params:
        job=plan.job("select_information", "model", "seed", "select.candidates", "select.automatic"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_information.py"


rule select_scores:
    """Best fits, the evidence, NML and BIC of the observation, and the ranked table."""
    input:
        assessment="results/{study}/select/information.npz",
    output:
        selection="results/{study}/select/selection.npz",
        scores=report(
            "results/{study}/select/scores.csv",
            caption="../report/select_table.rst",
            category="{study}",
            subcategory="Model selection",
            labels={"item": "Table of scores"},
        ),
        fits=report(
            "results/{study}/select/fits.csv",
            caption="../report/select_parameters.rst",
            category="{study}",
            subcategory="Model selection",
            labels={"item": "Best-fit parameters"},
        ),
        summary=report(
            "results/{study}/select/summary.json",
            caption="../report/select_summary.rst",
            category="{study}",
            subcategory="Model selection",
            labels={"item": "Summary"},
        ),
    log:
        "logs/{study}/select/scores.log",
    wildcard_constraints:
        study=plan.pattern("select", "likelihood"),
    params:
        job=plan.job("select_scores", "model", "seed", "observation", "select", without=["select.maps", "select.plot"]),
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_scores.py"


rule select_maps:
    """The same three criteria, over all the data that might have been seen."""
    input:
        assessment="results/{study}/select/information.npz",
    output:
        maps="results/{study}/select/maps.npz",
    log:
        "logs/{study}/select/maps.log",
    wildcard_constraints:
        study=plan.pattern("select", "likelihood"),
    params:
        job=plan.job("select_maps", "model", "seed", "observation", "select.candidates", "select.bic_m"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_maps.py"


rule select_scores_figure:
    """The ranking, for models with a likelihood and for simulators."""
    input:
        selection="results/{study}/select/selection.npz",
    output:
        png=report(
            "results/{study}/select/scores.png",
            caption="../report/select_scores.rst",
            category="{study}",
            subcategory="Model selection",
            labels={"item": "Scores"},
        ),
        pdf="results/{study}/select/scores.pdf",
    log:
        "logs/{study}/select/scores_figure.log",
    wildcard_constraints:
        study=plan.pattern("select"),
    params:
        job=plan.job("select_scores_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_scores_figure.py"


rule select_fits_figure:
    """The fits over the data."""
    input:
        selection="results/{study}/select/selection.npz",
    output:
        png=report(
            "results/{study}/select/fits.png",
            caption="../report/select_fits.rst",
            category="{study}",
            subcategory="Model selection",
            labels={"item": "Fits and residuals"},
        ),
        pdf="results/{study}/select/fits.pdf",
    log:
        "logs/{study}/select/fits_figure.log",
    wildcard_constraints:
        study=plan.pattern("select", "likelihood"),
    params:
        job=plan.job("select_fits_figure", "select.plot"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_fits_figure.py"


rule select_maps_figure:
    """Where each candidate is preferred."""
    input:
        maps="results/{study}/select/maps.npz",
    output:
        png=report(
            "results/{study}/select/maps.png",
            caption="../report/select_maps.rst",
            category="{study}",
            subcategory="Model selection",
            labels={"item": "Maps"},
        ),
        pdf="results/{study}/select/maps.pdf",
    log:
        "logs/{study}/select/maps_figure.log",
    wildcard_constraints:
        study=plan.pattern("select", "likelihood"),
    params:
        job=plan.job("select_maps_figure"),
    conda:
        ENVIRONMENT
    script:
        "../scripts/select_maps_figure.py"


rule paper_selection:
    """Figs. S1 and S2, from the studies in config/selection.yaml."""
    input:
        plane="results/two_decays/select/maps.npz",
        line="results/one_measurement/select/maps.npz",
    output:
        s1_png=report(
            "results/paper/fig_s1.png",
            caption="../report/fig_s1.rst",
            category="The sources",
            labels={"item": "Fig. S1"},
        ),
        s1_pdf="results/paper/fig_s1.pdf",
        s2_png=report(
            "results/paper/fig_s2.png",
            caption="../report/fig_s2.rst",
            category="The sources",
            labels={"item": "Fig. S2"},
        ),
        s2_pdf="results/paper/fig_s2.pdf",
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
        table=report(
            "results/paper/eq_s3.csv",
            caption="../report/eq_s3.rst",
            category="The sources",
            labels={"item": "Eq. S3"},
        ),
    log:
        "logs/paper/eq_s3.log",
    params:
        job=plan.job("eq_s3"),
        published={
            "full": 1.296,
            "optimal": 1.630,
            "corners": 1.098,
            "upper": 0.852,
            "lower_left": 0.845,
            "lower_right": 1.418,
            "one_point": 0.0,
        },
    conda:
        ENVIRONMENT
    script:
        "../scripts/eq_s3.py"


targets += expand(rules.select_scores_figure.output, study=plan.names("select"))
for name in plan.names("select", "likelihood"):
    targets += expand(rules.select_scores.output, study=name)
    if plan.studies[name].observation:
        targets += expand(rules.select_fits_figure.output, study=name)
    if plan.studies[name].select.maps:
        targets += expand(rules.select_maps_figure.output, study=name)
paper_targets += [*rules.paper_selection.output, *rules.eq_s3.output]
