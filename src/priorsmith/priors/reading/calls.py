"""The Python calls that read an optimal prior."""

from priorsmith.core.errors import InputError
from priorsmith.models.model import Model
from priorsmith.models.simulator import Simulator
from priorsmith.priors.optimal import solve_prior
from priorsmith.priors.reading.ladder import Ladder
from priorsmith.priors.reading.resolution import resolve
from priorsmith.priors.reading.simplify import simplify
from priorsmith.priors.reading.verdict import Resolution
from priorsmith.priors.result import OptimalPrior
from priorsmith.settings.prior import PriorSettings


def resolution(model: Model | Simulator, prior: OptimalPrior | None = None) -> Resolution:
    """What the experiment resolves: how many directions, and which parameters on their own.

    `prior` is the model's `optimal_prior`. For a `Model` it is found here if it is not given.
    """
    if prior is not None and prior.resolution is not None:
        return prior.resolution
    if not isinstance(model, Model):
        raise InputError("for a simulator, pass the result of `optimal_prior` as well")
    return resolve(model, _prior_of(model, prior, PriorSettings()).atoms)


def simpler_models(
    model: Model, prior: OptimalPrior | None = None, *, acceptable_loss: float | None = None
) -> Ladder:
    """Fix one parameter after another, each at the value that loses the least information.

    The result's `simplest` is the last model to lose at most `acceptable_loss` nats (by default
    0.1). `prior` is the model's `optimal_prior`, which is found here if it is not given.
    """
    if not isinstance(model, Model):
        raise InputError("simpler models need a likelihood: a model with `predict` and `noise`")
    given = {} if acceptable_loss is None else {"acceptable_loss": acceptable_loss}
    settings = PriorSettings.read(given)
    return simplify(model, _prior_of(model, prior, settings), settings.acceptable_loss)


def _prior_of(model: Model, prior: OptimalPrior | None, settings: PriorSettings) -> OptimalPrior:
    if prior is not None and prior.atoms.names != model.space.names:
        raise InputError(f"this prior is of other parameters: {', '.join(prior.atoms.names)}")
    return prior or solve_prior(model, settings, 0)
