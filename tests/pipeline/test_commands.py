import hashlib
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pipeline.project import PRIORSMITH, RUN, edit, run

import priorsmith
from priorsmith.core.imports import imported_names, own_files
from priorsmith.pipeline.plan import ROOT
from priorsmith.pipeline.starter import write_starter

SNAKEMAKE = str(Path(PRIORSMITH).with_name("snakemake"))


def test_init_writes_a_study_that_passes_the_check_and_overwrites_nothing(tmp_path):
    run(tmp_path, "init", "my study")
    printed = run(tmp_path / "my study", "check", "study.yaml")
    assert "decay: 14 outputs from amplitude, rate, background, sigma" in printed
    assert "fit_posterior" in printed
    assert not (tmp_path / "my study/results").exists()
    assert "exists already" in run(tmp_path, "init", "my study", succeeds=False)


def test_a_formula_and_a_table_end_in_a_few_lines_with_the_answer(tmp_path):
    x = np.arange(1.0, 31)
    y = 4 + 0.5 * x**2 + np.random.default_rng(0).normal(0, 1, 30)
    rows = [f"{a:g};{b:.4f}".replace(".", ",") for a, b in zip(x, y, strict=True)]
    (tmp_path / "my data.csv").write_text("\n".join(["dose (mg);response", *rows]))
    formula = "response = a + b * dose_mg^2"
    run(tmp_path, "init", "study", "--data", "my data.csv", "--formula", formula)
    printed = run(tmp_path / "study", *RUN)
    medians = dict(re.findall(r"^  (\w+) += (\S+)", printed, re.M))
    slope, offset = np.polyfit(x**2, y, 1)
    assert float(medians["a"]) == pytest.approx(offset, abs=0.06)
    assert float(medians["b"]) == pytest.approx(slope, abs=2e-4)
    assert "No warnings. See results/model_fit/fit/: bands.png" in printed
    assert "rule " not in printed
    assert "rule fit_posterior" in next((tmp_path / "study/.snakemake/log").iterdir()).read_text()
    assert f"= {medians['b']} " in run(tmp_path / "study", *RUN)  # with nothing to do


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("y = a x", "with \\* for products"),
        ("y = open(x) * a", "function 'open'"),
        ("y = a * x.real", "is not"),
        ("z = a * x", "column 'z'"),
        ("y = a * t", "one of the columns x, y"),
        ("y = sigma * x", "'sigma' is taken"),
    ],
)
def test_a_faulty_formula_is_refused_and_nothing_is_written(tmp_path, formula, cause):
    (tmp_path / "d.csv").write_text("x,y\n1,2\n2,3.5\n3,7\n")
    with pytest.raises(priorsmith.InputError, match=cause):
        write_starter(str(tmp_path / "new"), formula=formula, data=str(tmp_path / "d.csv"))
    assert not (tmp_path / "new").exists()


def test_help_and_version_load_no_heavy_library():
    code = "import sys, priorsmith.cli as c; c.main(['--version']); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert priorsmith.__version__ in printed
    assert not {"numpy", "snakemake", "pydantic"} & set(printed)


def test_default_workflow_is_free_of_lints_and_plans_every_figure(tmp_path):
    snakefile = ["--snakefile", str(ROOT / "Snakefile")]
    assert "good condition" in run(tmp_path, *snakefile, "--lint", command=SNAKEMAKE)
    planned = run(tmp_path, *snakefile, "--dry-run", command=SNAKEMAKE)
    for name in ("fig_s1.pdf", "fig_s2.pdf", "fig_s3.pdf", "nsnre_rounds.pdf", "eq_s3.csv"):
        assert f"results/paper/{name}" in planned


def test_summary_records_its_provenance(finished):
    provenance = json.loads((finished / "results/decay/prior/summary.json").read_text())[
        "provenance"
    ]
    assert provenance["seed"] == 3
    assert provenance["settings"]["model"]["noise"]["sigma"] == 0.1
    assert provenance["versions"]["numpy"] == np.__version__
    for name in ("times.csv", "decay.py", "shape.py"):
        assert (
            provenance["input_sha256"][name]
            == hashlib.sha256((finished / name).read_bytes()).hexdigest()
        )


def test_report_has_the_tables_and_keeps_names_as_text(project):
    run(project, "--configfile", "study.yaml", "--report", "report.html")
    page = (project / "report.html").read_text(encoding="utf-8")
    assert "log_evidence" in page
    assert "data:image/png" in page
    assert "<b>{{slow}}" not in page


@pytest.mark.parametrize("stage", ["prior", "select", "simulate", "paper"])
def test_jobs_without_a_network_cannot_reach_torch(stage):
    scripts = list((ROOT / "workflow/scripts").glob(f"{stage}*.py"))
    names = {
        name.partition(".")[0] for file in own_files(*scripts) for name in imported_names(file)
    }
    assert "numpy" in names
    assert not {"torch", "swyft"} & names


def test_check_shows_what_it_read(project):
    (project / "default").mkdir()
    edit(project / "study.yaml", "{seconds: 0}", "{seconds: 0, noisy: no}")
    edit(project / "counted.py", "seconds):", "seconds, noisy):")
    printed = run(project, "check", "study.yaml")
    assert "times.csv, lines 1 to 2, with no header\n    2 numbers: 0.5, 2\n" in printed
    assert "under the header of line 1: t | signal\n    2 numbers: 0.5, 0.2\n" in printed
    assert "line 18: `no` reaches your function as text" in printed
