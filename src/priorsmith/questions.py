"""The questions whose method depends on whether the model has a likelihood, or a budget."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from priorsmith.models.likelihood import Likelihood, has_budget
from priorsmith.models.model import Model
from priorsmith.models.simulator import Simulator
from priorsmith.priors.result import OptimalPrior
from priorsmith.settings.fit import FitSettings
from priorsmith.settings.prior import PriorSettings

if TYPE_CHECKING:
    from priorsmith.posterior.fit import FitResult
    from priorsmith.selection.candidate import Candidate
    from priorsmith.selection.table import Selection


def fit(
    model: Model | Likelihood,
    observation: ArrayLike | None = None,
    *,
    seed: int = 0,
    **settings: Any,
) -> "FitResult":
    """The posterior, best fit and evidence of an `observation` (m,), in which NaN is missing.

    A `Likelihood` takes no observation. `settings` are a study's `fit` keys.
    """
    chosen = FitSettings.read(settings)
    if has_budget(model):
        from priorsmith.costly.sections import fit_emulated

        return fit_emulated(model, observation, chosen, seed)
    from priorsmith.posterior.fit import fit_model

    return fit_model(model, observation, chosen, seed).of(model, observation, chosen, seed)


def optimal_prior(model: Model | Simulator, *, seed: int = 0, **settings: Any) -> OptimalPrior:
    """The prior that maximises the mutual information. `settings` are a study's `prior` keys."""
    chosen = PriorSettings.read(settings)
    if isinstance(model, Simulator):
        from priorsmith.learned.prior import learn_prior

        return learn_prior(model, chosen, seed)
    if has_budget(model):
        from priorsmith.costly.sections import prior_emulated

        return prior_emulated(model, chosen, seed)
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
    """Rank `candidates` by name, or else the full model and its faces, on an `observation` (m,).

    Without one, only the information and the NML normaliser are scored. `settings` are a study's
    `select` keys, such as `search={...}`; `fit=` takes an earlier fit of `model` to these data.
    """
    if isinstance(model, Simulator):
        from priorsmith.learned.select import select_simulator

        return select_simulator(model, candidates, observation, seed=seed, **settings)
    if has_budget(model) or any(has_budget(one.model) for one in (candidates or {}).values()):
        from priorsmith.costly.sections import select_emulated

        return select_emulated(model, candidates or {}, observation, seed, **settings)
    from priorsmith.selection.compare import select_model

    return select_model(model, candidates, observation, seed=seed, **settings)
