"""A nearly optimal prior at any precision, given by draws.

It is projected NML for noise √e times as wide as the true one, with each point that falls beside a
face moved onto it. On a segment of any length that is within 0.01 nats of the capacity, and the log
of NML's normaliser is McKellips' upper bound. On a curved or folded model it is an estimate.
"""

import math
import time

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import systematic_rows
from priorsmith.core.seeds import generator
from priorsmith.models.model import Model
from priorsmith.priors.box import onto_bounds
from priorsmith.priors.draws.annealing import DrawEffort, Particles, anneal
from priorsmith.priors.draws.marginal import DrawnPrior
from priorsmith.priors.draws.projection import Projector
from priorsmith.priors.draws.surface import Places, Surface, surface_of
from priorsmith.priors.effective import effective_model
from priorsmith.priors.result import OptimalPrior, PriorDraws, unreached
from priorsmith.settings.prior import DRAWN_TOLERANCE, PriorSettings

WIDTH = math.sqrt(math.e)
_MARGIN = 2.5  # standard errors that the upper figure adds
_LEAST_MARGIN = 0.12  # nats
_TRUST = 0.8  # in the overshoot, which takes the sides from slopes
_USUAL_COST = 60  # about the numbers that are handled for each prediction
_UNSEEN = 0.05  # noise widths
_LISTED = 2048  # draws


def effort_for(surface: Surface, share: float = 1.0) -> DrawEffort:
    """A `share` of the usual; less for a costly model, or for many parameters or outputs."""
    usual, d, axes = DrawEffort(), surface.dimension, len(surface.extents)
    dearness = max((d + surface.model.outputs * (1 + axes / 50) + d * axes / 10) / _USUAL_COST, 1)
    part = share / max(dearness, surface.slowness)
    points = int(np.clip(usual.points * math.sqrt(part), 256, 2 * usual.points))
    return DrawEffort(points, usual.calls * part, usual.error / math.sqrt(share))


def draw_prior(
    surface: Surface, effort: DrawEffort, seed: int, optimal: bool = True
) -> tuple[DrawnPrior, Particles]:
    """The nearly `optimal` prior, or else plain projected NML; and its points z."""
    rng, width = generator(seed, "draws"), WIDTH if optimal else 1.0
    projector = Projector(surface, rng)
    cloud = anneal(projector, width, effort, rng)
    return DrawnPrior(projector, width, cloud.log_mass, optimal, rng), cloud


def drawn_optimum(model: Model, settings: PriorSettings, seed: int) -> OptimalPrior:
    start, surface = time.perf_counter(), surface_of(model)
    effort = effort_for(surface, settings.effort)
    prior, cloud = draw_prior(surface, effort, seed)
    found = prior.measured(cloud, effort).information
    rows = systematic_rows(cloud.weights, min(len(cloud.squares), _LISTED), prior.rng)
    rows, counts = np.unique(rows, return_counts=True)
    places = prior.finished(cloud.places[rows], cloud.targets[rows])
    unit, merged = np.unique(
        onto_bounds(surface.model, places.unit, _UNSEEN), axis=0, return_inverse=True
    )
    weights = np.bincount(merged.ravel(), counts) / counts.sum()
    draws = PriorDraws(model.space.names, surface.theta(unit), weights, prior.log_mass)
    excess, value = prior.log_mass.value - found.value, max(found.value, 0.0)
    gap = max(excess - _TRUST * float(cloud.weights @ overshoot(cloud.places)), excess / 3, 0)
    gap = max(gap + max(_MARGIN * prior.log_mass.error, _LEAST_MARGIN), found.error)
    tolerance = settings.tolerance or DRAWN_TOLERANCE
    advice = "The experiment resolves too many points for atoms, " + (
        "and draws come no closer." if gap > tolerance + 3 * found.error else "so raise `effort`."
    )
    return OptimalPrior(
        atoms=draws,
        mutual_information=value,
        upper_bound=value + gap,
        standard_error=found.error,
        tolerance=tolerance,
        converged=gap <= tolerance,
        method=found.method,
        steps=0,
        seconds=time.perf_counter() - start,
        predictions=surface.forecast(unit)[:, : model.outputs],
        warnings=(unreached(tolerance, gap, found.error, advice),) * (gap > tolerance),
        details={
            "upper_bound_is_estimate": True,
            "mean_free_parameters": effective_model(draws, model.space).mean_free,
        },
    )


def annealed_nml(model: Model, seed: int) -> Estimate:
    """log Z of NML, for any noise."""
    surface = surface_of(model)
    direct = model.noise.normal and surface.exact
    effort = effort_for(surface, 0.7 if direct else 0.25)
    prior, cloud = draw_prior(surface, effort, seed, not direct)
    return prior.log_mass if direct else prior.measured(cloud, effort).log_nml_normalizer


def overshoot(places: Places) -> Array:
    """By how much McKellips' bound passes the Gaussian one, on the sides that the noise hides."""
    sides = np.linalg.svd(places.slopes, compute_uv=False)
    excess = np.log1p(sides / (WIDTH * math.sqrt(2 * np.pi))) - np.log1p(sides**2 / 4) / 2
    return excess.clip(min=0).sum(axis=1)
