# What `fit` and `infer` both make of their posterior.

for section, layout in (("fit", ()), ("infer", ("infer.rows",))):

    rule:
        """Medians and intervals of the predictions, at the data's arguments or at others."""
        name:
            f"{section}_predictions"
        input:
            result=f"results/{{study}}/{section}/result.npz",
        output:
            table=shown(f"results/{{study}}/{section}/predictions.csv", "predictions", "Predictions"),
        log:
            f"logs/{{study}}/{section}/predictions.log",
        params:
            job=plan.job(
                "predictions", "model", "seed", "observation", "store", f"{section}.predict", *layout
            ),
            section=section,
        threads: call_threads
        conda:
            ENVIRONMENT
        script:
            "../scripts/predictions.py"

    rule:
        name:
            f"{section}_derived"
        input:
            result=f"results/{{study}}/{section}/result.npz",
        output:
            table=shown(f"results/{{study}}/{section}/derived.csv", "derived", "Derived quantities"),
            samples=f"results/{{study}}/{section}/posterior_derived.csv",
        log:
            f"logs/{{study}}/{section}/derived.log",
        params:
            job=plan.job("derived", f"{section}.derived"),
            section=section,
        conda:
            ENVIRONMENT
        script:
            "../scripts/derived.py"

    rule:
        name:
            f"{section}_bands_figure"
        input:
            result=f"results/{{study}}/{section}/result.npz",
        output:
            drawn(f"results/{{study}}/{section}/bands", "bands", "Bands over the data"),
        log:
            f"logs/{{study}}/{section}/bands_figure.log",
        params:
            job=plan.job(
                "bands_figure", "model", "seed", "observation", "store", f"{section}.plot", *layout
            ),
            section=section,
        threads: call_threads
        conda:
            ENVIRONMENT
        script:
            "../scripts/bands_figure.py"

    for name in plan.names(section):
        made = plan.studies[name].reports(section)
        want([name], *(getattr(rules, f"{section}_{stage}") for stage in made))
