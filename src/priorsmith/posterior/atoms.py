"""The posterior under an optimal prior."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logsumexp, softmax

from priorsmith.core.errors import InputError
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.results import Tabular, with_warnings
from priorsmith.models.model import Model
from priorsmith.posterior.checks import check_fit
from priorsmith.priors.draws.posterior import drawn_posterior
from priorsmith.priors.result import PriorDraws

_FEWEST_EFFECTIVE = 50


@dataclass(frozen=True, eq=False)
class AtomPosterior(Tabular):
    """`points` are the prior's atoms, in its order, with their posterior weights.

    Under a prior that is given by draws, they are `drawn` anew near the data.
    """

    points: WeightedPoints
    log_evidence: float
    warnings: tuple[str, ...]
    log_evidence_error: float = 0.0
    drawn: bool = False

    def __repr__(self) -> str:
        return with_warnings([f"Posterior on {self.points}"], self.warnings)

    def to_columns(self) -> dict[str, Any]:
        return self.points.to_columns()

    def summary(self) -> dict[str, Any]:
        moments = zip(self.points.mean(), self.points.standard_deviation(), strict=True)
        parameters = [{"mean": mean, "standard_deviation": spread} for mean, spread in moments]
        return {
            "log_evidence": self.log_evidence,
            "log_evidence_error": self.log_evidence_error,
            "parameters": dict(zip(self.points.names, parameters, strict=True)),
        }


def atom_posterior(
    model: Model, prior: WeightedPoints, observation: ArrayLike, *, seed: int = 0
) -> AtomPosterior:
    """Bayes' rule under `prior`, the `atoms` of an optimal prior, for one `observation` (m,).

    The result has the atoms with new weights, or new draws if the prior is given by draws.
    """
    present, data = model.observed(observation)
    log_likelihoods = present.log_likelihood(data, prior.points)
    log_terms = log_likelihoods + np.log(prior.weights)
    if drawn := isinstance(prior, PriorDraws):
        points, evidence = drawn_posterior(model, prior, observation, seed)
        log_likelihoods = present.log_likelihood(data, points.points)
    else:
        points = WeightedPoints(prior.names, prior.points, softmax(log_terms.clip(min=-1e300)))
        evidence = Estimate(float(logsumexp(log_terms)), 0.0, "exact sum")
    if not np.isfinite(log_likelihoods).any():
        raise InputError("no atom of the optimal prior can produce the observation")
    # Data from the whole model can lie between atoms, so only the distance is judged.
    check = check_fit(present, data, points.points[log_likelihoods.argmax()], 0, seed)
    warnings = [
        f"the observation is less likely than simulations from the atom that fits it best (χ² is "
        f"{check.chi_squared:.4g} for {check.data} data): the model or its bounds may be wrong"
    ] * check.too_far
    if drawn and (count := points.effective_sample_size) < _FEWEST_EFFECTIVE:
        warnings.append(f"the posterior is rough, with only {count:.0f} effective draws")
    return AtomPosterior(points, evidence.value, tuple(warnings), evidence.error, drawn)
