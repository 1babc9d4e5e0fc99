"""Each kind of input is edited; the tests say what reruns and, by equality, what does not."""

import hashlib
import json
import os
import re
import shutil

import pytest
from pipeline.project import RUN, edit, numbers, pending_rules, run, simulated

from priorsmith.pipeline.plan import ROOT
from priorsmith.storage.simulations import read_simulations

SELECT_FIGURES = {"select_scores_figure", "select_fits_figure", "select_maps_figure"}
SELECT = {"select_information", "select_scores", "select_maps", *SELECT_FIGURES}
PRIOR_FIGURES = {"prior_figures", "prior_posterior_figure", "prior_ladder_figure"}
AFTER_ATOMS = {"prior_reading", "prior_tables", "prior_posterior", *PRIOR_FIGURES}
PRIOR = {"prior_grid", "prior_iterate", "prior_refine", *AFTER_ATOMS}
INFER_FIGURES = {"infer_figures", "infer_bands_figure"}
ROUNDS = {"infer_train", "infer_sample", "infer_propose"}
AFTER_SIMULATING = {*ROUNDS, "infer_posterior", *INFER_FIGURES}
CRASH = "__import__('ctypes').string_at(0)"
INFER = {"infer_start", "simulate", *AFTER_SIMULATING}


def test_nothing_reruns_when_files_are_only_touched_or_commented(project):
    for name in ("decay.py", "decay.csv", "times.csv", "counted.py"):
        (project / name).touch()
    edit(project / "study.yaml", "sigma: 1/10}", "sigma: 0.1}  # the same")
    edit(project / "counted.py", "import time", '"""Words."""\nimport time  # and more')
    assert pending_rules(project) == set()


@pytest.mark.parametrize(
    ("file", "old", "new", "rerun"),
    [
        ("study.yaml", "tolerance: 1e-6", "tolerance: 1e-5", {"prior_refine", *AFTER_ATOMS}),
        ("study.yaml", "0.1}}", "0.2}}", SELECT),
        ("study.yaml", "samples: 2000", "samples: 3000", INFER - {"infer_start"}),
        ("times.csv", "2", "3", PRIOR | SELECT),
        ("shape.py", "exp", "exp2 as exp", PRIOR | SELECT),
        ("SCALE", "1", "2", PRIOR | SELECT),
        ("counted.py", "theta +", "theta -", INFER),
        ("width.txt", "0.3", "0.4", INFER - {"infer_start"}),
    ],
)
def test_an_edit_reruns_what_depends_on_it(project, file, old, new, rerun):
    edit(project / file, old, new)
    assert pending_rules(project) == rerun


def test_new_observation_does_not_solve_for_the_prior_again(project):
    edit(project / "decay.csv", "0.2", "0.3")
    kept = {"prior_figures", "prior_reading", "prior_ladder_figure", "select_information"}
    assert pending_rules(project) == (AFTER_ATOMS | SELECT) - kept


def test_deleted_result_is_made_again(project):
    (project / "results/decay/select/scores.csv").unlink()
    assert pending_rules(project) == {"select_scores", "select_scores_figure", "select_fits_figure"}


@pytest.mark.parametrize(
    ("module", "rerun"),
    [
        ("figures/style.py", {*PRIOR_FIGURES, *SELECT_FIGURES, *INFER_FIGURES}),
        ("ratio/train.py", INFER - {"infer_start"}),
        ("models/noise/poisson.py", set()),
    ],
)
def test_an_edit_to_our_code_reruns_what_imports_it(project, tmp_path, module, rerun):
    checkout = tmp_path / "checkout"
    for name in ("src", "workflow", "profiles"):
        shutil.copytree(ROOT / name, checkout / name)
    shutil.copy2(ROOT / "Snakefile", checkout)
    with (checkout / "src/priorsmith" / module).open("a") as source:
        source.write("EDITED = True\n")
    assert pending_rules(project, env=os.environ | {"PYTHONPATH": str(checkout / "src")}) == rerun


def test_results_of_unknown_origin_are_not_trusted(project):
    shutil.rmtree(project / ".snakemake")
    assert pending_rules(project) >= PRIOR | SELECT | INFER


@pytest.mark.long
def test_new_study_leaves_the_others_alone(project):
    before = {path: path.stat().st_mtime_ns for path in (project / "results").glob("*/**/*.*")}
    edit(
        project / "study.yaml",
        "studies:",
        "studies:\n  coin: {model: {builtin: bernoulli}, prior: {}}",
    )
    run(project, *RUN)
    assert json.loads((project / "results/coin/prior/summary.json").read_text())["converged"]
    assert before == {path: path.stat().st_mtime_ns for path in before}


@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("study.yaml", "noise", "nosie", "study 'decay': model: unknown key 'nosie'"),
        ("decay.py", "* times", "* times[5]", "decay.py, line 3"),
        ("counted.py", "time.sleep(seconds)", "raise SystemExit", "exit() (/"),
        ("counted.py", "time.sleep(seconds)", CRASH, "crashed (Segmentation fault) at mean="),
        ("decay.py", "return", "__import__('os')._exit(0);", "predict ended its process"),
        ("counted.py", "(len(theta), 2)", "(len(theta), 3)", "2 numbers, but the model gives 3"),
    ],
)
def test_refusal_names_the_cause_and_leaves_results_as_they_were(project, file, old, new, cause):
    before = numbers(project)
    edit(project / file, old, new)
    printed = run(project, *RUN, succeeds=False)
    assert cause in printed
    assert "Traceback" not in printed
    assert numbers(project) == before


def test_every_simulation_is_within_the_budget_and_prints_go_to_the_log(finished):
    assert sum(simulated(finished)) == 1200
    assert "chatter" not in (finished / "printed.txt").read_text()
    assert "chatter" in (finished / "logs/counted/infer/round_1/simulate_1.log").read_text()


def test_simulations_left_behind_are_counted_and_can_be_kept(project):
    shares = ["--", "results/counted/infer/round_1/simulations_2.npy"]
    edit(project / "width.txt", "0.3", "0.30")
    printed = run(project, "check", "study.yaml")
    assert "1,200 stored simulations are left behind, because width.txt changed" in printed
    command = re.search("keep them: priorsmith (.*)", printed)[1].split()
    assert "keeps 1,200" in run(project, *command)
    before = simulated(project)
    assert "left behind" not in run(project, *RUN, *shares)
    assert simulated(project) == before
    assert "Nothing to be done" in run(project, *RUN, "--dry-run", *shares)


def test_summary_names_the_store_and_every_file_that_was_read(finished):
    summary = json.loads((finished / "results/counted/infer/summary.json").read_text())
    store, files = (summary["provenance"][key] for key in ("store", "input_sha256"))
    assert len(read_simulations((finished / store[""]).glob("*.npy"))[0]) == 1200
    assert files.keys() == {"counted.py", "width.txt"}
    assert files["width.txt"] == hashlib.sha256(b"0.3").hexdigest()


@pytest.mark.parametrize(
    ("action", "said"),
    [
        (CRASH, "predict ended its process, by a crash"),
        ("__import__('os').system('echo 2 > SCALE')", "SCALE changed during the run"),
    ],
)
def test_what_befalls_a_job_after_the_check_is_said(project, action, said):
    late = "len(theta) > 7 and '/scripts/' in __import__('sys').argv[0]"
    once = "shape.__dict__.setdefault('n', []).append(0) or len(shape.n) == 3"
    edit(project / "decay.py", "    return", f"    if {late} and ({once}): {action}\n    return")
    assert said in run(project, *RUN, "--until", "prior_refine", succeeds=False)
