"""The summary of a study's `prior`: the optimal prior, and all that was read from it."""

from typing import TYPE_CHECKING, Any

from priorsmith.priors.effective import EffectiveModel
from priorsmith.priors.result import OptimalPrior
from priorsmith.priors.scores import RivalScores

if TYPE_CHECKING:
    from priorsmith.posterior.atoms import AtomPosterior


def full_summary(
    prior: OptimalPrior,
    effective: EffectiveModel,
    posterior: "AtomPosterior | None",
    rivals: RivalScores | None,
) -> dict[str, Any]:
    warnings = [part.warnings for part in (prior, posterior, rivals) if part]
    return {
        **prior.summary(),
        "mean_free_parameters": effective.mean_free,
        "unresolved_parameters": effective.unresolved,
        **({"posterior": posterior.summary()} if posterior else {}),
        "warnings": [warning for some in warnings for warning in some],
    }
