"""What the supplement of Mattingly et al. says of Blahut–Arimoto, in prose."""

import numpy as np
import pytest
from scipy.signal import find_peaks
from scipy.spatial import KDTree

from priorsmith.models.builtin import exponentials, gaussian
from priorsmith.priors.atoms.grid import iterate_on_grid, make_grid
from priorsmith.questions import optimal_prior
from priorsmith.settings.prior import PriorSettings


def iterate(model, spacing, iterations):
    settings = PriorSettings(grid={"spacing": spacing}, iterations=iterations)
    grid = make_grid(model, settings, 0)
    return grid, iterate_on_grid(model, grid, settings, 0)


def peaks(grid, weights):
    order = np.argsort(grid.predictions[:, 0])
    return grid.predictions[order[find_peaks(np.pad(weights[order], 1), height=1e-5)[0] - 1], 0]


def test_peaks_survive_a_finer_grid():
    model = gaussian.build(1 / 10)
    atoms = optimal_prior(model).atoms.points[:, 0]
    for spacing in (1 / 50, 1 / 500):
        grid, history = iterate(model, spacing, [10_000])
        assert peaks(grid, history.weights[-1]) == pytest.approx(atoms, abs=1 / 50)


def test_information_converges_before_the_number_of_atoms():
    model = gaussian.build(1 / 20)
    optimal = optimal_prior(model)
    grid, history = iterate(model, 1 / 200, [100])
    assert (np.diff(history.information) > 0).all()
    assert history.information[-1] == pytest.approx(optimal.mutual_information, rel=1e-3)
    assert len(peaks(grid, history.weights[-1])) <= len(optimal.atoms) - 2


def test_peaks_are_sharpest_near_the_ends_of_a_line():
    model = gaussian.build(1 / 20)
    atoms = optimal_prior(model).predictions
    grid, history = iterate(model, 1 / 400, [10_000])
    distance, nearest = KDTree(atoms).query(grid.predictions)
    weights = history.weights[-1]
    spreads = np.sqrt(np.bincount(nearest, weights * distance**2) / np.bincount(nearest, weights))
    assert (np.diff(spreads[:6]) > 0).all()
    assert spreads[1] < spreads[5] / 2


def test_corners_converge_before_the_interior_of_a_plane():
    model = exponentials.build(sigma=1 / 30)
    grid, history = iterate(model, 1 / 60, [100, 1000])
    optimal = optimal_prior(model)

    def on_boundary(theta):
        return (theta % 1 == 0).any(axis=1) | (np.abs(theta[:, 0] - theta[:, 1]) < 2e-3)

    corner_distance = KDTree([[0, 0], [0.5, 0.5], [1, 1]]).query(grid.predictions)[0] * 30
    inner_atoms = optimal.predictions[~on_boundary(optimal.atoms.points)]
    inner_distance = KDTree(inner_atoms).query(grid.predictions)[0] * 30

    def spread(weights, distance, among):
        """The root-mean-square distance, in σ, of the weight around some atoms."""
        near = among & (distance < 1.2)
        return np.sqrt(np.average(distance[near] ** 2, weights=weights[near]))

    for weights in history.weights:
        assert spread(weights, corner_distance, True) < 0.1
        assert spread(weights, inner_distance, ~on_boundary(grid.unit)) > 0.4


def test_the_grid_of_fig_s3():
    model = exponentials.build(sigma=1 / 50)
    settings = PriorSettings(grid={"spacing": 1 / 100, "boundary_spacing": 1 / 200})
    points = make_grid(model, settings, 0).predictions
    in_bulk = (np.abs(points * 100 - np.round(points * 100)) < 1e-3).all(axis=1)
    area, perimeter = 1 / 2 * (np.e - 1) / (np.e + 1) / 2, 2.96
    assert in_bulk.sum() == pytest.approx(area * 100**2, rel=0.05)
    assert (~in_bulk).sum() == pytest.approx(perimeter * 200, rel=0.1)
    assert KDTree(points).query([[0, 0], [0.5, 0.5], [1, 1]])[0].max() < 1e-9
