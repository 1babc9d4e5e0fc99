"""The posterior under a prior that is a set of atoms."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from priorsmith.core.errors import InputError
from priorsmith.core.points import WeightedPoints
from priorsmith.core.results import Tabular, with_warnings
from priorsmith.models.model import Model
from priorsmith.posterior.checks import check_fit


@dataclass(frozen=True, eq=False)
class AtomPosterior(Tabular):
    """`points` are the prior's atoms, in its order, with their posterior weights."""

    points: WeightedPoints
    log_evidence: float
    warnings: tuple[str, ...]

    def __repr__(self) -> str:
        return with_warnings([f"Posterior on {self.points}"], self.warnings)

    def to_columns(self) -> dict[str, Any]:
        return self.points.to_columns()

    def summary(self) -> dict[str, Any]:
        moments = zip(self.points.mean(), self.points.standard_deviation(), strict=True)
        parameters = [{"mean": mean, "standard_deviation": spread} for mean, spread in moments]
        return {
            "log_evidence": self.log_evidence,
            "parameters": dict(zip(self.points.names, parameters, strict=True)),
        }


def atom_posterior(
    model: Model, prior: WeightedPoints, observation: ArrayLike, *, seed: int = 0
) -> AtomPosterior:
    """Bayes' rule on the atoms, with a warning if even the best of them fits badly."""
    data = model.checked_observation(observation)
    log_likelihoods = model.log_likelihood(data, prior.points)
    log_terms = log_likelihoods + np.log(prior.weights)
    if not np.isfinite(log_terms).any():
        raise InputError("no atom of the optimal prior can produce the observation")
    # Data from the whole model can lie between atoms, so only the distance is judged.
    check = check_fit(model, data, prior.points[log_likelihoods.argmax()], 0, seed)
    warnings = [
        f"the observation is less likely than simulations from the atom that fits it best (χ² is "
        f"{check.chi_squared:.4g} for {check.data} data): the model or its bounds may be wrong"
    ] * check.too_far
    points = WeightedPoints(prior.names, prior.points, softmax(log_terms))
    return AtomPosterior(points, float(logsumexp(log_terms)), tuple(warnings))
