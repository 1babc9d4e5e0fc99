"""Eq. S3 and the claims of Figs. S1 and S2, from the studies that the workflow runs."""

from functools import cache

import numpy as np
import pytest
from scipy import stats

from priorsmith.figures.paper_selection import PANEL_A, PANEL_B, fig_s1, fig_s2
from priorsmith.information.mutual import mutual_information
from priorsmith.models.builtin import exponentials
from priorsmith.pipeline.plan import ROOT, read_settings
from priorsmith.priors.atoms.grid import make_grid
from priorsmith.selection.assess import assess
from priorsmith.selection.candidate import Candidate, candidates_from
from priorsmith.selection.maps import preference_maps
from priorsmith.settings.prior import PriorSettings
from priorsmith.study.build import build_model

# Information and NML normaliser, from quadrature programs that share nothing with the library.
REFERENCE = {
    "optimal": (1.64097796, 7.210),
    "full": (0.9763, 8.943),
    "corners": (1.0978, 2.999),
    "upper": (0.8458, 4.052),
    "lower_left": (0.8458, 4.052),
    "lower_right": (1.4251, 7.105),
    "one_point": (0, 1),
}


@cache
def run(name):
    study = read_settings([ROOT / "config" / "selection.yaml"]).studies[name]
    model, candidates = (
        build_model(study.model),
        candidates_from(study.select, lambda _, own: build_model(own)),
    )
    assessment = assess(model, candidates)
    maps = preference_maps(assessment, model, candidates, bic_m=study.select.bic_m)
    return {entry.name: entry for entry in assessment.entries}, maps


def winner(maps, criterion, *x):
    pixel = tuple(np.abs(axis - value).argmin() for axis, value in zip(maps.axes, x, strict=True))
    return maps.layers[maps.winners(criterion)[pixel]].name


@pytest.mark.parametrize("name", REFERENCE)
def test_eq_s3(name):
    entry, (information, normalizer) = run("two_decays")[0][name], REFERENCE[name]
    tolerance = 1e-6 if name == "optimal" else 1e-4
    assert entry.information.value == pytest.approx(information, abs=tolerance)
    assert np.exp(entry.log_nml_normalizer.value) == pytest.approx(normalizer, abs=1e-3)


def test_priors_with_more_weight_on_the_boundary_come_nearer_the_published_full_score():
    model = exponentials.build()
    flat_in_theta = assess(model, {"flat": Candidate("given")}).entries[0].information
    spacings = PriorSettings(grid={"spacing": 1 / 100, "boundary_spacing": 1 / 200})
    grid = make_grid(exponentials.build(sigma=1 / 50), spacings, 0).predictions
    assert flat_in_theta.value == pytest.approx(1.1785, abs=1e-3)
    assert 1.2 < mutual_information(model.noise, grid, np.ones(len(grid))).value < 1.296


def test_the_curves_of_fig_s2a_have_their_closed_forms():
    maps = run("one_measurement")[1]
    x, full = maps.axes[0], maps.layers[0]
    flat = stats.norm.cdf(x / 0.1) - stats.norm.cdf((x - 1) / 0.1)
    np.testing.assert_allclose(np.exp(full.scores["log_evidence"]), flat, atol=1e-3)
    best = stats.norm.pdf(x, x.clip(0, 1), 0.1) / (1 + 10 / np.sqrt(2 * np.pi))
    np.testing.assert_allclose(np.exp(full.scores["log_nml"]), best, atol=1e-5)


def test_in_fig_s2a_the_bayes_factor_never_prefers_the_optimal_prior():
    entries, maps = run("one_measurement")
    assert set(maps.winners("log_evidence").tolist()) == {0, 2}
    # The same by plain sums, and far beyond the figure's range.
    x, atoms = np.linspace(-2, 3, 20_001), entries["optimal"].atoms
    optimal = stats.norm.pdf(x[:, None], atoms.points[:, 0], 0.1) @ atoms.weights
    ends = stats.norm.pdf(x[:, None], [0, 1], 0.1).mean(axis=1)
    full = stats.norm.cdf(x / 0.1) - stats.norm.cdf((x - 1) / 0.1)
    assert (optimal < np.maximum(full, ends)).all()


def test_nml_is_constant_on_the_allowed_region_and_integrates_to_one():
    maps = run("two_decays")[1]
    cell = np.prod([axis[1] - axis[0] for axis in maps.axes])
    for layer in maps.layers:
        for criterion in ("log_nml", "log_evidence"):
            assert 0.985 < np.exp(layer.scores[criterion]).sum() * cell < 1.001
    x1, x2 = np.meshgrid(*maps.axes, indexing="ij")
    first, second = (2 * x1).clip(0, 1), (2 * x1 - 1).clip(0, 1)
    allowed = (x1 > 0) & (x2 > np.abs(x1) ** np.e) & (x2 < (first**np.e + second**np.e) / 2)
    density = np.exp(maps.layers[0].scores["log_nml"][allowed])
    np.testing.assert_allclose(density, 1 / (2 * np.pi * 0.01 * 8.9436), rtol=1e-3)


def test_the_simplest_model_that_holds_the_best_fit_wins():
    maps = run("two_decays")[1]
    for criterion in ("log_nml", "bic"):
        # Beyond a corner all three share the best fit; BIC ties the two sets of points.
        assert winner(maps.among(PANEL_A), criterion, -0.2, -0.2) == "corners"
        assert winner(maps.among(PANEL_B), criterion, 0.7, 0.9) == "upper"


def test_the_figures_have_every_panel():
    plane, line = run("two_decays")[1], run("one_measurement")[1]
    titles = [axes.get_title() for axes in fig_s1(plane).axes]
    assert titles == ["Bayes factor", "NML", "BIC, m = 100", "Candidates"] * 2
    assert "corners, $Z$ = 2.999" in [axes.get_title() for axes in fig_s2(line, plane).axes]
