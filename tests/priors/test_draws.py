"""Priors that are given by draws, against the capacities of boxes and against atoms."""

import numpy as np
import pytest

import priorsmith as ps
from priorsmith.models.builtin import exponentials
from priorsmith.priors.draws.annealing import DrawEffort
from priorsmith.storage.records import load, save

SEGMENTS = {0.6: 0.043085, 3: 0.526777, 12: 1.352508, 60: 2.739657}


def capacity(*sides):
    return sum(SEGMENTS.get(s) or np.log1p(s / np.sqrt(2 * np.pi * np.e)) for s in sides)


def rolled_box(*sides):
    """On a cylinder, and in parameters that crowd toward a corner."""

    def predict(theta):
        y, radius = theta ** (1 + theta[:, :1]) * sides, sides[0] / 2
        turn = y[:, :1] / radius
        return np.hstack([radius * np.sin(turn), radius * np.cos(turn), y[:, 1:]])

    return ps.Model(predict, {f"p{i}": (0, 1) for i in range(len(sides))}, ps.Gaussian(1))


def straight_box(sides):
    bounds = {f"p{i}": (0, side) for i, side in enumerate(sides)}
    return ps.Model(lambda t: t, bounds, ps.Gaussian(1))


@pytest.fixture(autouse=True)
def little_effort(monkeypatch):
    for module in ("prior", "posterior"):
        effort = f"priorsmith.priors.draws.{module}.effort_for"
        monkeypatch.setattr(effort, lambda *_: DrawEffort(1024, 3e5, 0.04))


def assert_brackets(prior, exact):
    assert prior.representation == "draws"
    assert exact - 0.25 < prior.mutual_information < exact + 3 * prior.standard_error
    assert exact <= prior.upper_bound < exact + 0.6


def test_a_bent_box_with_thin_sides():
    sides = (2000, 60, 12, 3, 0.6)
    assert_brackets(ps.optimal_prior(rolled_box(*sides)), capacity(*sides))


def test_counts():
    model = ps.Model(lambda t: t, {"a": (0, 1e6), "b": (0, 1e4)}, ps.Poisson())
    assert_brackets(ps.optimal_prior(model), capacity(2000, 200))


def test_a_free_sigma():
    """The half-plane's area and perimeter give the capacity, to about 1 / `repeats`."""
    repeats, cell = 40, np.sqrt(2 * np.pi * np.e)
    bounds = {"y": (0, 100), "s": (0.1, 1)}
    model = ps.Model(lambda t: t[:, :1] * np.ones(repeats), bounds, ps.Gaussian("s"))
    length, depth = 100 * np.sqrt(repeats), np.sqrt(2 * repeats)
    exact = np.log(9 * length * depth / cell**2 + 5.5 * length / cell)
    assert ps.optimal_prior(model).mutual_information == pytest.approx(exact, abs=0.2)


def test_draws_agree_with_atoms_on_a_fold():
    prior = ps.optimal_prior(exponentials.build(sigma=1 / 50), representation="draws")
    assert prior.mutual_information == pytest.approx(3.569758, abs=0.1)
    assert prior.upper_bound > 3.569758


def test_designs_of_over_ten_nats_are_ranked():
    sides = {"less": (3000, 300), "more": (3000, 500)}
    design = ps.rank_designs({name: straight_box(each) for name, each in sides.items()})
    assert (design.names, design.ranks) == (("more", "less"), [1, 2])


def test_the_posterior_is_drawn_anew_near_the_data(tmp_path):
    model = straight_box([5000, 5000])
    prior = ps.optimal_prior(model)
    save(tmp_path / "prior.npz", prior)
    posterior = ps.atom_posterior(model, load(tmp_path / "prior.npz", type(prior)).atoms, [70, 900])
    assert posterior.points.mean() == pytest.approx([70, 900], abs=0.15)
    assert posterior.points.standard_deviation() == pytest.approx([1, 1], abs=0.1)
    error = 3 * posterior.log_evidence_error
    assert posterior.log_evidence == pytest.approx(-2 * np.log(5004.1), abs=error)

    scores = ps.select(model, {"best": ps.Candidate("optimal")}, [70, 900])["best"].scores
    assert scores["log_evidence"].value == pytest.approx(-2 * np.log(5004.1), abs=error)
    assert scores["mutual_information"].value == pytest.approx(capacity(5000, 5000), abs=0.2)
