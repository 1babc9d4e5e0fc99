"""The manual's snippets run, its study files are valid, and its links lead somewhere."""

import re

import numpy as np
import pytest
from scipy import stats

import priorsmith
import priorsmith.models.noise
from priorsmith.pipeline.check import check_studies
from priorsmith.pipeline.plan import ROOT, Plan, read_settings
from priorsmith.settings.model import NoiseSettings
from priorsmith.study.build import build_noise

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


def test_python_page_answers_the_three_questions():
    names = {}
    for block in blocks("docs/python.md", "python"):
        exec(block, names)
    assert names["prior"].converged
    evidence = names["scores"].to_frame().set_index("candidate")["log_evidence"]
    assert evidence["full"] > evidence["slow"]
    grid = names["model"].space.sample(200_000, np.random.default_rng(0))
    weights = np.exp(names["model"].log_likelihood(np.array(names["data"]), grid))
    assert names["result"].posterior.mean() == pytest.approx(
        weights @ grid / weights.sum(), abs=0.04
    )


def test_every_top_level_name_loads_and_is_listed():
    page, stub = (
        (ROOT / name).read_text("utf-8")
        for name in ("docs/python.md", "src/priorsmith/__init__.pyi")
    )
    for name in priorsmith.__all__:
        assert f"from {getattr(priorsmith, name).__module__} import {name} as {name}" in stub
        assert f"`{name}" in page


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_worked_study_passes_the_check(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [block for language in ("python", "yaml") for block in blocks(page, language)]
    for block in files:
        (tmp_path / block.split()[1]).write_text(block, encoding="utf-8")  # "# NAME" comes first
    plan = Plan(read_settings(["study.yaml"]))
    assert all("outputs from" in line for line in check_studies(plan, plan.studies).values())


def test_a_noise_family_is_one_new_file(tmp_path, monkeypatch):
    (tmp_path / "relative.py").write_text(blocks("docs/architecture.md", "python")[0])
    monkeypatch.setattr(
        priorsmith.models.noise, "__path__", [*priorsmith.models.noise.__path__, str(tmp_path)]
    )
    noise = build_noise(NoiseSettings(kind="relative", width=0.2))
    assert noise.log_likelihood(np.array([2.0]), np.array([1.5])) == pytest.approx(
        stats.lognorm(0.2, scale=1.5).logpdf(2)
    )
    # In log x this is the Gaussian model with 1/σ = 5, whose capacity is known.
    prior = priorsmith.optimal_prior(priorsmith.Model(np.exp, {"a": (0, 1)}, noise))
    assert prior.mutual_information == pytest.approx(0.775020813, abs=0.01)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
