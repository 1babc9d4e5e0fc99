"""Independent searches for the best fit, which can be jobs of their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.seeds import child_seed
from priorsmith.models.likelihood import Fittable
from priorsmith.posterior.best_fit import SAME_ROUGH_FIT, Fit, best_fit
from priorsmith.settings.fit import FitSettings


@dataclass(frozen=True, eq=False)
class Restart:
    """One search's best fit, and the `calls` that it took."""

    fit: Fit
    calls: int


def restart(
    model: Fittable, observation: ArrayLike | None, settings: FitSettings, seed: int, number: int
) -> Restart:
    before, own = model.calls, child_seed(seed, "restart", number)
    return Restart(
        best_fit(model, observation, starts=settings.starts, seed=own), model.calls - before
    )


def best_of(restarts: Sequence[Restart]) -> Fit:
    """As if one search had made all their starts."""
    fits = sorted((one.fit for one in restarts), key=lambda fit: -fit.log_likelihood)
    best = [fit for fit in fits if fit.log_likelihood >= fits[0].log_likelihood - SAME_ROUGH_FIT]
    return replace(
        fits[0],
        found_by=sum(fit.found_by for fit in best),
        warnings=fits[0].warnings * (len(best) == 1),
        rivals=np.vstack([fit.point[None] if fit.rivals is None else fit.rivals for fit in fits]),
        settled=len(best) == len(fits) and any(fit.settled for fit in best),
    )
