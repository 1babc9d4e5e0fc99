"""`results/` holds what the study file asks for, and a run touches only what it made."""

import shutil

import pytest
from pipeline.project import RUN, edit, pending_rules, run


def state(*folders):
    paths = [path for folder in folders for path in folder.rglob("*")]
    return {path: path.lstat().st_mtime_ns for path in paths}


def test_what_is_no_longer_asked_for_is_moved_out(project):
    notes = project / "results/decay/select/my notes.txt"
    notes.write_text("mine")
    scores = (project / "results/decay/select/scores.csv").read_text()
    study = (project / "study.yaml").read_text(encoding="utf-8")
    (project / "study.yaml").write_text(study.partition("    select:")[0], encoding="utf-8")
    kept = state(project / "results/decay/prior")

    assert pending_rules(project) == {"tidy_results"}
    assert not (project / "outdated_results").exists()
    assert "to outdated_results/: counted/infer, decay/select" in run(project, *RUN)

    assert [*(project / "results/decay/select").iterdir()] == [notes]
    assert not (project / "results/counted").exists()
    assert (project / "outdated_results/decay/select/scores.csv").read_text() == scores
    assert state(project / "results/decay/prior") == kept
    assert pending_rules(project) == set()


def test_another_study_file_or_one_target_moves_nothing(project):
    before = state(project / "results/decay", project / "results/counted")
    (project / "coin.yaml").write_text("studies: {coin: {model: {builtin: bernoulli}, prior: {}}}")
    run(project, "results/coin/prior/grid.npz", "--configfile", "coin.yaml", "--cores", "1")
    assert "tidy_results" not in run(project, "--configfile", "coin.yaml", "--dry-run")
    assert state(project / "results/decay", project / "results/counted") == before


def test_refused_run_moves_nothing(project):
    study = (project / "study.yaml").read_text(encoding="utf-8")
    (project / "study.yaml").write_text(study.partition("  counted:")[0], encoding="utf-8")
    edit(project / "decay.py", "* times", "* times[5]")
    run(project, *RUN, succeeds=False)
    assert (project / "results/counted/infer/summary.json").exists()


@pytest.mark.parametrize("target", [[], ["results/decay/prior/atoms.csv"]])
def test_dry_run_changes_nothing_whatever_lies_about(project, target):
    shutil.rmtree(project / ".snakemake")
    (project / "default").mkdir()
    (project / "default/thesis.tex").write_text("mine")
    (project / "results/decay/thesis.tex").symlink_to(project / "default/thesis.tex")
    (project / "results/decay/prior/gone").symlink_to("nowhere")
    before = state(project / "results", project / "default")
    assert "prior_grid" in run(project, *target, *RUN, "--dry-run")
    assert state(project / "results", project / "default") == before
