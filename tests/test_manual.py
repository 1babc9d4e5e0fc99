"""The manual's snippets run, its study files are valid, and its links lead somewhere."""

import re
import runpy

import numpy as np
import pytest
import torch
from scipy import stats

import priorsmith
from priorsmith.pipeline.check import check_studies
from priorsmith.pipeline.plan import ROOT, Plan, read_settings
from priorsmith.settings.study import StudyFile
from priorsmith.settings.yaml_file import read_yaml
from priorsmith.storage.simulations import write_simulations

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S)


def snippets_of(page):
    """The names that a page's Python leaves behind, run from top to bottom."""
    names = {}
    for block in blocks(page, "python"):
        exec(block, names)
    return names


def test_python_page_answers_the_three_questions():
    names = snippets_of("docs/python.md")
    assert names["prior"].converged
    evidence = names["scores"].to_frame().set_index("candidate")["log_evidence"]
    assert evidence["full"] > evidence["slow"]
    grid = names["model"].space.sample(200_000, np.random.default_rng(0))
    weights = np.exp(names["model"].log_likelihood(np.array(names["data"]), grid))
    assert names["result"].posterior.mean() == pytest.approx(
        weights @ grid / weights.sum(), abs=0.04
    )
    assert names["fitted"].log_evidence == pytest.approx(np.log(weights.mean()), abs=0.05)


def inference_claims(names):
    network = names["Network"](3, 2)
    pairs = network({"x": torch.randn(4, 3)}, {"z": torch.randn(4, 2)})
    return pairs.logratios.shape == (4, 1) and abs(names["result"].posterior.mean()[0] - 0.8) < 0.1


def logistic_is_scipys(names):
    model = priorsmith.Model(np.exp, {"s": (0.1, 2)}, names["Logistic"]("s"))
    exact = stats.logistic(np.exp(0.5), 0.5).logpdf(3)
    return model.log_likelihood([3], np.array([[0.5]])) == pytest.approx(exact)


CLAIMS = {
    "design.md": lambda names: (
        names["design"].values == pytest.approx([0, 2], abs=0.1)
        and names["ranking"].names[0] == "σ = 0.1"
    ),
    "fitting.md": lambda names: abs(names["result"].parameters()["V"]["median"] - 200) < 5,
    "costly-models.md": lambda names: names["result"].calls <= 60 and not names["result"].warnings,
    "noise.md": logistic_is_scipys,
    "formats.md": lambda names: len(names["rows"]["theta"]) == len(names["rows"]["x"]) > 0,
    "inference.md": inference_claims,
    "model-selection.md": lambda names: (
        names["scores"].preferred()["log_evidence"] == "two"
        and names["found"].search.simplest.free == ["b0", "b2"]
    ),
    # Three Gaussians of width 0.01.
    "nested-sampling.md": lambda names: abs(names["sharper"].log_evidence + 11.059) < 0.03,
    "optimal-priors.md": lambda names: (
        names["signal"](np.array([[1, 2, 3, 0]]), [0.2]) == pytest.approx(np.exp(-1))
    ),
    "reproduction.md": lambda names: (
        (round(names["flat"], 3), round(names["on_grid"], 2)) == (1.179, 1.22)
    ),
    "simulators.md": lambda names: (
        names["prior"].mutual_information > 0.4
        and names["choice"].preferred()["log_evidence"] == "free"
        and 0.6 < names["capacity"].mutual_information < np.log(3)
    ),
}
TESTED_APART = {"README.md", "python.md", "tutorial.md"}


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page.name not in TESTED_APART],
    ids=lambda page: page.name,
)
def test_snippets_run_and_give_what_the_page_says(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_simulations("simulations/KEY-STATE/CHUNK.npy", np.zeros((3, 2)), np.ones((3, 4)))
    assert CLAIMS[page.name](snippets_of(page))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "yaml")], ids=lambda page: page.name
)
def test_study_files_and_their_parts_are_valid(page, tmp_path):
    for block in blocks(page, "yaml"):
        (tmp_path / "part.yaml").write_text(block, encoding="utf-8")
        given = read_yaml(tmp_path / "part.yaml")
        if "studies" not in given:
            given = {"studies": {"s": {"model": {"builtin": "gaussian"}, "prior": {}} | given}}
        assert StudyFile.read(given).studies


def test_every_top_level_name_loads_and_is_typed():
    stub = (ROOT / "src/priorsmith/__init__.pyi").read_text("utf-8")
    for name in priorsmith.__all__:
        assert f"from {getattr(priorsmith, name).__module__} import {name} as {name}" in stub


def test_the_reference_is_current():
    """If not, run `make schema`."""
    pages = runpy.run_path(str(ROOT / "docs/make_reference.py"))["pages"]()
    assert [file.name for file, text in pages.items() if file.read_text("utf-8") != text] == []


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_worked_study_passes_the_check(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = [block for language in ("python", "yaml") for block in blocks(page, language)]
    for block in files:
        (tmp_path / block.split()[1]).write_text(block, encoding="utf-8")  # "# NAME" comes first
    plan = Plan(read_settings(["study.yaml"]))
    assert all("outputs from" in line for line in check_studies(plan, plan.studies).values())


def test_the_manuals_own_noise_family_has_the_capacity_of_its_channel():
    noise = snippets_of("docs/noise.md")["Logistic"](0.1)
    prior = priorsmith.optimal_prior(priorsmith.Model(np.copy, {"a": (0, 1)}, noise))
    table = stats.logistic(np.linspace(0, 1, 101)[:, None], 0.1).pdf(np.linspace(-2, 3, 1001))
    exact = priorsmith.channel_capacity(table / table.sum(axis=1, keepdims=True))
    assert prior.mutual_information == pytest.approx(exact.mutual_information, abs=0.01)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
