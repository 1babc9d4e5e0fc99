"""The summary of a study's `prior`: the optimal prior, and all that was read from it."""

import math
from typing import TYPE_CHECKING, Any

from priorsmith.core.estimate import Estimate
from priorsmith.priors.effective import EffectiveModel
from priorsmith.priors.reading.ladder import Ladder
from priorsmith.priors.reading.verdict import Resolution
from priorsmith.priors.result import OptimalPrior
from priorsmith.priors.scores import RivalScores

if TYPE_CHECKING:
    from priorsmith.posterior.atoms import AtomPosterior


def full_summary(
    prior: OptimalPrior,
    effective: EffectiveModel,
    resolution: Resolution,
    ladder: Ladder | None,
    posterior: "AtomPosterior | None",
    rivals: RivalScores | None,
) -> dict[str, Any]:
    warnings = [part.warnings for part in (prior, posterior, rivals) if part]
    information = Estimate(prior.mutual_information, prior.standard_error, prior.method)
    outcomes = f"{math.exp(min(information.value, 700)):.3g} distinct outcomes"
    return {
        "verdict": [
            f"Information: {information} nats, or about {outcomes}.",
            *resolution.sentences(),
            *([ladder.sentence()] if ladder else []),
        ],
        **prior.summary(),
        "mean_free_parameters": effective.mean_free,
        **resolution.summary(),
        **({"simplest": ladder.summary()} if ladder else {}),
        **({"posterior": posterior.summary()} if posterior else {}),
        "warnings": [warning for some in warnings for warning in some],
    }
