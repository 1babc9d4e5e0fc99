"""NSNRE's steps, and the loop that runs them in one call. The workflow runs the same steps."""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array
from priorsmith.core.errors import under
from priorsmith.models.likelihood import refuse_likelihood
from priorsmith.models.model import Model
from priorsmith.models.simulator import Simulator
from priorsmith.nsnre.observed import as_recorded, checked_observation
from priorsmith.nsnre.problem import Problem, checked_existing, first_request
from priorsmith.nsnre.records import Round, RoundTraining, Simulations
from priorsmith.nsnre.result import Inference, conclude
from priorsmith.settings.infer import InferSettings


def infer(
    model: Simulator | Model,
    observation: ArrayLike,
    *,
    seed: int = 0,
    summary: Callable[[Array], Array] | None = None,
    network: Callable[[int, int], Any] | None = None,
    existing: tuple[ArrayLike, ArrayLike] | None = None,
    **settings: Any,
) -> Inference:
    """The posterior of `observation`, from simulations alone. NaN in it is a missing datum.

    `settings` are those of `InferSettings`. `summary` maps data (n, …) to (n, k), `network` makes a
    classifier from the numbers of data and of parameters, and `existing` is theta (n, d) drawn from
    the prior with its data (n, …), which do not count against the budget.
    """
    refuse_likelihood(model, "`infer`")
    simulator = model.as_simulator() if isinstance(model, Model) else model
    data, chosen = checked_observation(observation), InferSettings.read(settings)
    data = as_recorded(model, data) if isinstance(model, Model) else data
    problem = Problem(simulator.space, data, chosen, seed)
    with under("`existing`"):
        outputs = problem.observed.outputs
        extra = None if existing is None else checked_existing(*existing, problem.space, outputs)

    def complete(first: Array | None = None) -> None:
        """Only a simulation tells in what shape the user's functions are to see the data."""
        nonlocal problem
        shape = simulator.shape if (summary or network) and data.ndim > 1 else None
        problem = replace(problem, summary=summary, network=network, shape=shape or ())
        try_torch_settings(problem)
        if first is not None:
            problem.observed.require_shape(simulator.shape or ())
            problem.summarise(first)

    if data.ndim == 1:
        complete()
    request = first_request(problem.space, problem.settings, seed)
    batches: list[Simulations] = []
    rounds: list[Round] = []
    while len(request.theta):
        previous = rounds[-1] if rounds else None
        check = problem.summarise if rounds else complete
        batches.append((request.theta, simulator.run(request.theta, request.seed, check)))
        rounds.append(
            sample_round(problem, previous, train_round(problem, previous, batches, extra))
        )
        request = rounds[-1].request
    return conclude(problem, rounds, simulator.warnings).of(model, data, chosen, seed)


def train_round(
    problem: Problem,
    previous: Round | None,
    batches: Sequence[Simulations],
    extra: Simulations | None = None,
) -> RoundTraining:
    """Train on `batches`, one for each round so far. After a stop, nothing heavy is imported."""
    if previous is not None and previous.stop_reason:
        return RoundTraining()
    with _collector_paused():
        from priorsmith.nsnre.training import train

    return train(problem, previous, batches, extra)


def sample_round(problem: Problem, previous: Round | None, network: RoundTraining) -> Round:
    """Run nested sampling on the round's ratio; stop, or cut and draw the next round's points."""
    if previous is not None and previous.stop_reason:
        return replace(previous, number=previous.number + 1, marginals=())
    with _collector_paused():
        from priorsmith.nsnre.sampling import sample

    return sample(problem, previous, network)


def try_torch_settings(problem: Problem) -> None:
    """Refuse a missing GPU or a faulty network at once. Otherwise torch stays unimported."""
    if problem.network or problem.settings.device.startswith("cuda"):
        from priorsmith.ratio.correction import try_network
        from priorsmith.ratio.layers import choose_device

        choose_device(problem.settings.device)
        if problem.network:
            observed = problem.observed
            shape = observed.shape if observed.shaped else observed.targets.shape[1:]
            try_network(problem.network, len(problem.groups[0].columns), shape)


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Importing torch and swyft makes no garbage, yet a sixth of its time goes to seeking some."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
