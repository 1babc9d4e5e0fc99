"""The questions whose method depends on whether the model has a likelihood."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from priorsmith.models.likelihood import Likelihood
from priorsmith.models.model import Model
from priorsmith.models.simulator import Simulator
from priorsmith.priors.result import OptimalPrior
from priorsmith.settings.prior import PriorSettings

if TYPE_CHECKING:
    from priorsmith.selection.candidate import Candidate
    from priorsmith.selection.table import Selection


def optimal_prior(model: Model | Simulator, *, seed: int = 0, **settings: Any) -> OptimalPrior:
    """The prior that maximises the mutual information. `settings` are a study's `prior` keys."""
    chosen = PriorSettings.read(settings)
    if isinstance(model, Simulator):
        from priorsmith.learned.prior import learn_prior

        return learn_prior(model, chosen, seed)
    from priorsmith.priors.optimal import solve_prior

    return solve_prior(model, chosen, seed)


def select(
    model: Model | Likelihood | Simulator,
    candidates: "Mapping[str, Candidate[Any]] | None" = None,
    observation: ArrayLike | None = None,
    *,
    seed: int = 0,
    **settings: Any,
) -> "Selection":
    """Score `candidates`, or else the full model and its faces. `settings` are `select`'s keys."""
    if isinstance(model, Simulator):
        from priorsmith.learned.select import select_simulator

        return select_simulator(model, candidates, observation, seed=seed, **settings)
    from priorsmith.selection.compare import select_model

    return select_model(model, candidates, observation, seed=seed, **settings)
