"""NSNRE's steps, and the loop that runs them in one call. The workflow runs the same steps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError
from priorsmith.core.progress import progress
from priorsmith.models.model import Model, checked_length
from priorsmith.models.simulator import Chunk, Simulator
from priorsmith.nsnre.problem import Problem, first_request
from priorsmith.nsnre.records import Network, Round, Simulations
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
    """The posterior of `observation` (m,), from simulations alone.

    `settings` are those of `InferSettings`. `summary` maps data (n, m) to (n, k), `network` makes a
    classifier from the numbers of data and of parameters, and `existing` is theta (n, d) drawn from
    the prior with its data (n, m), which do not count against the budget.
    """
    simulator = model.as_simulator() if isinstance(model, Model) else model
    data = finite_array(observation, "the observation").ravel()
    problem = Problem(simulator.space, data, InferSettings(**settings), seed, summary, network)
    extra = None if existing is None else _checked(existing, problem)
    try_torch_settings(problem)
    request = first_request(problem.space, problem.settings, seed)
    batches: list[Simulations] = []
    rounds: list[Round] = []
    while len(request.theta):
        previous = rounds[-1] if rounds else None
        batches.append(_simulate(simulator, request, data))
        rounds.append(
            sample_round(problem, previous, train_round(problem, previous, batches, extra))
        )
        request = rounds[-1].request
    return conclude(problem, rounds)


def train_round(
    problem: Problem,
    previous: Round | None,
    batches: Sequence[Simulations],
    extra: Simulations | None = None,
) -> Network:
    """Train on `batches`, one for each round so far. After a stop, nothing heavy is imported."""
    if previous is not None and previous.stop_reason:
        return Network()
    from priorsmith.nsnre.training import train

    return train(problem, previous, batches, extra)


def sample_round(problem: Problem, previous: Round | None, network: Network) -> Round:
    """Run nested sampling on the round's ratio; stop, or cut and draw the next round's points."""
    if previous is not None and previous.stop_reason:
        return replace(previous, number=previous.number + 1, marginals=())
    from priorsmith.nsnre.sampling import sample

    return sample(problem, previous, network)


def try_torch_settings(problem: Problem) -> None:
    """Refuse a missing GPU or a faulty network at once. Otherwise torch stays unimported."""
    if problem.network or problem.settings.device.startswith("cuda"):
        from priorsmith.ratio.correction import try_network
        from priorsmith.ratio.layers import choose_device

        choose_device(problem.settings.device)
        if problem.network:
            try_network(problem.network, len(problem.groups[0].columns), len(problem.target))


def _simulate(simulator: Simulator, request: Chunk, observation: Array) -> Simulations:
    """`simulator.run`, refusing data of the wrong length at the first small chunk."""
    results = []
    with progress("simulating", len(request.theta), "simulation") as bar:
        for data in simulator.run_chunks(simulator.chunks(request.theta, request.seed)):
            checked_length(observation, data.shape[1])
            results.append(data)
            bar.update(len(data))
    return request.theta, np.concatenate(results)


def _checked(existing: tuple[ArrayLike, ArrayLike], problem: Problem) -> Simulations:
    theta, data = (
        finite_array(existing[0], "`existing` theta"),
        np.asarray(existing[1], dtype=float),
    )
    expected = (len(theta), problem.space.dimension), (len(theta), len(problem.observation))
    if (theta.shape, data.shape) != expected:
        raise InputError(
            f"`existing` has shapes {theta.shape} and {data.shape}; expected {expected}"
        )
    return theta, data
