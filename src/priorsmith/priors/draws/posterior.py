"""Bayes' rule under a prior that is given by draws, of which none may lie near the data."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints, systematic_rows
from priorsmith.core.seeds import generator
from priorsmith.models.fit import local_fits
from priorsmith.models.model import Model
from priorsmith.priors.draws.marginal import DrawnPrior, Proposal
from priorsmith.priors.draws.prior import WIDTH, effort_for
from priorsmith.priors.draws.projection import Projector
from priorsmith.priors.draws.surface import surface_of
from priorsmith.priors.result import PriorDraws

_STARTS = 16  # from the prior's draws, and as many from the probes
_CENTRES = 32
_ROUNDS = (1 / 8, 1 / 4, 1)  # of the points


def drawn_posterior(
    model: Model, prior: PriorDraws, observation: ArrayLike, seed: int
) -> tuple[WeightedPoints, Estimate]:
    """New points and the log evidence. Each round proposes z about the last one's posterior."""
    surface, rng = surface_of(model), generator(seed, "posterior")
    law = DrawnPrior(Projector(surface, rng), WIDTH, prior.log_mass, True, rng)
    present, data = model.observed(observation)
    pools = (prior.points, surface.theta(surface.probes[:: 1 + 7 * model.costly]))
    starts = [pool[np.argsort(-present.log_likelihood(data, pool))[:_STARTS]] for pool in pools]
    theta, log_weights = local_fits(present, data, np.vstack(starts), tolerance=1e-3)
    places = surface.at(surface.chart.to_unit(theta), WIDTH)
    for share in _ROUNDS:
        centres = places[systematic_rows(softmax(log_weights.clip(min=-1e300)), _CENTRES, rng)]
        proposal, draws = (
            Proposal(law, centres),
            int(share * effort_for(surface).points) // _CENTRES,
        )
        targets = proposal.draw(max(draws, 4), rng).reshape(-1, len(surface.extents))
        owners = np.repeat(np.arange(_CENTRES), max(draws, 4))
        places, squares = law.projector.nearest(centres[owners], targets, WIDTH)
        theta = surface.theta(law.finished(places, targets).unit)
        blocks = np.array_split(targets, -(-len(targets) // 256))
        log_proposal = np.concatenate([logsumexp(proposal.log_density(b[None]), 0) for b in blocks])
        log_weights = present.log_likelihood(data, theta) + law.log_density(places, squares)
        log_weights -= log_proposal - math.log(_CENTRES)
    weights = softmax(log_weights.clip(min=-1e300))
    error = math.hypot(prior.log_mass.error, np.linalg.norm(weights - 1 / len(weights)))
    value = float(logsumexp(log_weights)) - math.log(len(weights))
    kept = weights > 1e-9 * weights.max()
    points = WeightedPoints(prior.names, theta[kept], weights[kept] / weights[kept].sum())
    return points, Estimate(value, error, "importance sampling")
