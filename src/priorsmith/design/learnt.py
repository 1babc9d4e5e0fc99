"""A normal likelihood for all of a simulator's candidate values at once, to steer the search.

Any subset's likelihood is a marginal of it, so a design is found as for a formula.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.integrate import cumulative_trapezoid

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed, generator
from priorsmith.core.space import Space
from priorsmith.design.experiment import Experiment
from priorsmith.design.simulations import Simulations
from priorsmith.learned.surrogate import network_inputs
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.ratio.gaussian import GaussianFit
from priorsmith.ratio.layers import repeatable

_ROUGH = 3000  # simulations for the first fit, which only shows how the noise follows the mean
_BINS = 16
_OUTLIER = 5.0  # mean absolute residuals


def learnt_experiment(
    simulations: Simulations, space: Space, frame: Space, seed: int
) -> Experiment:
    """On `space`, with the networks' inputs scaled to `frame`."""
    rows = simulations.working("learn")
    theta, data = simulations.theta[rows], simulations.data[rows].reshape(len(rows), -1)
    inputs = network_inputs(frame, theta)
    points = inputs(theta)
    rough = _mean(points[:_ROUGH], data[:_ROUGH], seed)(points)
    data = np.column_stack([_stabilised(*pair) for pair in zip(data.T, rough.T, strict=True)])
    mean = _mean(points, data, seed)
    covariance = _covariance(data, mean(points))
    last: list[Array] = [np.empty(0), np.empty(0)]

    def means(theta: Array) -> Array:
        if not np.array_equal(theta, last[0]):  # a search asks for the same points again and again
            last[:] = theta.copy(), mean(inputs(theta))
        return last[1]

    def build(**arguments: Any) -> Model:
        size, values = simulations.data.shape[2], next(iter(arguments.values()))
        columns = (np.array(simulations.locate(values))[:, None] * size + np.arange(size)).ravel()
        noise = Gaussian(covariance=covariance[np.ix_(columns, columns)])
        return Model(lambda theta: means(theta)[:, columns], space, noise)

    return Experiment(build, {})


def _mean(inputs: Array, data: Array, seed: int) -> Callable[[Array], Array]:
    varying = np.ptp(data, axis=0) > 0
    with repeatable(child_seed(seed, "mean")):
        fit = GaussianFit(inputs, data[:, varying], int(0.85 * len(data)), generator(seed, "mean"))

    def mean(points: Array) -> Array:
        means = np.tile(data[0], (len(points), 1))
        means[:, varying] = fit.means(points)
        return means

    return mean


def _covariance(data: Array, means: Array) -> Array:
    """Of the noise where the mean moves. Counts that are nearly always zero have little noise on
    average, but not where they tell anything."""
    sizes, signal = np.abs(data - means), (means - np.median(means, axis=0)) ** 2 + 1e-100
    reach = _OUTLIER * np.maximum(sizes.mean(axis=0), np.average(sizes, 0, signal))
    residuals = (data - means).clip(-reach, reach)
    covariance = residuals.T @ residuals / len(data) + 1e-6 * np.eye(data.shape[1])
    variances = np.maximum(covariance.diagonal(), np.average(residuals**2, 0, signal))
    np.fill_diagonal(covariance, 1.001 * variances)
    return covariance


def _stabilised(values: Array, means: Array) -> Array:
    """One datum's `values` on a scale where its noise is equally wide at any mean.

    That is the integral of one over the width: a root for counts, and a logarithm for
    proportional noise (Tibshirani 1988).
    """
    levels = np.unique(values)
    if len(levels) < 3:
        return (values - levels[0]) / (np.ptp(levels) or 1)
    bins = np.array_split(np.argsort(means), _BINS)
    widths = np.array([np.abs(values - means)[rows].mean() for rows in bins])
    widths = widths.clip(min=np.diff(levels).min() / 2)
    slopes = 1 / np.interp(levels, [means[rows].mean() for rows in bins], widths)
    return np.interp(values, levels, cumulative_trapezoid(slopes, levels, initial=0))
