"""The evidence and NML as criteria. Laplace's approximation says which models are worth them."""

from dataclasses import replace

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.models.model import Model
from priorsmith.posterior.climbs import log_likelihoods, scores_of
from priorsmith.posterior.fit import best_and_evidence
from priorsmith.posterior.modes import find_modes
from priorsmith.priors.continuous.nml import nml
from priorsmith.selection.criteria import bic
from priorsmith.selection.search.trials import Trial, Trials
from priorsmith.settings.select import SelectSettings

_SAMPLES = 1000
_FARTHEST_START = 3.0  # in normal scores


def rough_score(trials: Trials, trial: Trial) -> float:
    """-2 log of the evidence, by Laplace's approximation about the mode by the best fit."""
    if trial.log_likelihood == -np.inf or not trial.dimension:
        return -2 * trial.log_likelihood
    restriction = trials.options.restriction(trial.choice)
    space, part = restriction.space, restriction.restrict(trials.model)
    if space.populations:
        return float(bic(trial.log_likelihood, trial.dimension, len(trials.data)))

    def log_likelihood(scores: Array) -> Array:
        return log_likelihoods(part, trials.data, space.from_scores(scores))

    start = scores_of(space, restriction.project(np.array([trial.point])))
    starts = np.unique([start[0], start[0].clip(-_FARTHEST_START, _FARTHEST_START)], axis=0)
    modes = find_modes(log_likelihood, starts, log_likelihood(starts))
    return -2 * float(modes.log_masses.max() - space.log_allowed_share.value) if modes else np.inf


def exact_score(
    trials: Trials, trial: Trial, settings: SelectSettings, seed: int
) -> tuple[Estimate, tuple[str, ...]]:
    """The log of the evidence under the given distributions, or of NML; and any warnings."""
    if not trial.dimension:
        return Estimate(trial.log_likelihood, 0.0, "exact"), ()
    assert settings.search is not None
    if settings.search.criterion == "evidence":
        part = trials.options.restriction(trial.choice).restrict(trials.model)
        found = best_and_evidence(part, trials.data, settings, seed, effective_samples=_SAMPLES)[1]
        return found.log_evidence, found.warnings
    idle = {trials.model.space.names[i]: trial.point[i] for i in trial.idle}
    part = trials.options.restriction(trial.choice, idle).restrict(trials.model)
    assert isinstance(part, Model)
    normalizer = nml(part, seed=seed).log_normalizer
    return replace(normalizer, value=trial.log_likelihood - normalizer.value), ()
