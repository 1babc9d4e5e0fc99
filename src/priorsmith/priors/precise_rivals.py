"""Scores of rival priors that no list of points can stand for."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import logsumexp

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.seeds import generator
from priorsmith.information.continuous.marginal import Effort, Pool
from priorsmith.information.continuous.mutual import density_information
from priorsmith.information.continuous.view import Part, View
from priorsmith.models.model import Model
from priorsmith.priors.box import forecast_box, scattered
from priorsmith.priors.continuous.densities import Density
from priorsmith.priors.draws.prior import draw_prior, effort_for
from priorsmith.priors.draws.surface import surface_of
from priorsmith.priors.scores import RivalScore

# Data (n, m), and the points (n, d) of the unit box that made them -> log p(x), and its doubt
LogMarginal = Callable[[Array, Array], tuple[Array, Array]]

_ROUNDS = ((256, 2), (32, 12), (6, 48), (1, 256))  # points, and data sets for each
_DOUBTFUL = "its shortfall is rough, as its worst case lies far from all of its draws"


def score_density(name: str, density: Density, seed: int) -> RivalScore:
    box, prior, rng = density.box, density.scored(), generator(seed, "worst case")
    pool = Pool(View(prior, Part.of(box)), Effort(starts=6, draws=32), rng)

    def log_marginal(data: Array, _: Array) -> tuple[Array, Array]:
        found = pool.marginals([data])
        return found.value, np.where(found.value < -1e29, np.inf, found.width / 2)

    information = density_information(box, prior, seed=seed).estimate
    return _scored(name, information, _worst_case(box, log_marginal, rng), density.warnings)


def score_projected_nml(model: Model, seed: int) -> RivalScore:
    surface = surface_of(model)
    effort = effort_for(surface, 0.25)
    prior, cloud = draw_prior(surface, effort, seed, optimal=False)

    def log_marginal(data: Array, unit: Array) -> tuple[Array, Array]:
        centres = prior.best_fits(data, surface.at(unit, prior.width))[0]
        log_weights = prior.importance(data, centres, 32)[1]
        total = logsumexp(log_weights, axis=1)
        return total - math.log(32), np.exp(logsumexp(2 * log_weights, axis=1) - 2 * total) / 2

    worst = _worst_case(surface.model, log_marginal, prior.rng)
    return _scored("projected_nml", prior.measured(cloud, effort).information, worst, ())


def _scored(
    name: str, information: Estimate, worst: Estimate, warnings: tuple[str, ...]
) -> RivalScore:
    shortfall, error = worst.value - information.value, math.hypot(worst.error, information.error)
    warnings += (_DOUBTFUL,) * (error > 0.3 + 0.1 * shortfall)
    return RivalScore(
        name, information.value, information.error, max(shortfall, 0), error, warnings
    )


def _worst_case(box: Model, log_marginal: LogMarginal, rng: np.random.Generator) -> Estimate:
    """The highest f_KL among points that favour the corners. Each round keeps the highest few."""
    unit = scattered(4 * _ROUNDS[0][0], box.space.dimension, rng).clip(1e-12, 1 - 1e-12)
    unit = rng.permutation(np.unique(unit, axis=0))
    for count, repeats in _ROUNDS:
        unit = unit[: max(count // (1 + 3 * box.costly), 1)]
        points = unit.repeat(repeats, axis=0)
        forecasts = forecast_box(box, points)
        data = box.noise.sample(forecasts, rng)
        values, doubts = log_marginal(data, points)
        found = np.isfinite(doubts)
        terms = np.ma.array(box.noise.log_likelihood(data, forecasts) - values, mask=~found)
        unit = unit[np.argsort(-terms.reshape(-1, repeats).mean(axis=1).filled(-np.inf))]
    if not found.any():
        return Estimate.missing("no draw came near")
    error = math.hypot(terms.std() / math.sqrt(found.sum()), doubts[found].mean())
    return Estimate(float(terms.mean()), error, "sampled")
