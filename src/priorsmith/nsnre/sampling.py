"""The sampling step of a round: nested sampling on each ratio, the decision, the next request."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed, generator
from priorsmith.nsnre.exploration import Exploration
from priorsmith.nsnre.problem import Problem, request, round_size
from priorsmith.nsnre.records import Marginal, Network, Round
from priorsmith.ratio.layers import repeatable

FEW_SIMULATIONS = 100
PREDICTIVE_DRAWS = 60


def sample(problem: Problem, previous: Round | None, network: Network) -> Round:
    """Sample each group's posterior within its region, and decide whether and where to go on."""
    number = 1 if previous is None else previous.number + 1
    spent = network.simulations + (0 if previous is None else previous.spent)
    seed = child_seed(problem.seed, "nsnre", number, "sampling")
    count = len(problem.groups)
    with repeatable(seed):
        earlier = previous.marginals if previous else [None] * count
        explorations = [
            Exploration(problem, group, number, fit, last, child_seed(seed, *group.columns))
            for group, fit, last in zip(
                problem.groups, network.fits or [None] * count, earlier, strict=True
            )
        ]
        marginals = [exploration.marginal for exploration in explorations]
        size = round_size(problem.settings, number + 1, spent)
        stop = (
            "converged" if _converged(problem, marginals, previous) else None if size else "budget"
        )
        theta = problem.space.sample(0 if stop else size, generator(seed, "nuisances"))
        if stop:
            marginals = [exploration.finish() for exploration in explorations]
        else:
            for exploration in explorations:
                theta[:, exploration.group.columns] = exploration.propose(size)
    last_widened = 0 if previous is None else previous.last_widened
    return Round(
        number,
        tuple(marginals),
        stop,
        request(theta, problem.seed, number + 1),
        network.simulations,
        network.failed,
        network.usable,
        network.extra,
        spent,
        number if any(marginal.widened for marginal in marginals) else last_widened,
        _predictive(network, explorations, seed) if stop else None,
        _shortage(number, network),
    )


def _converged(problem: Problem, marginals: list[Marginal], previous: Round | None) -> bool:
    """Two quiet rounds in a row, since one may be luck."""
    changes = [
        marginal.change for marginal in (*marginals, *(previous.marginals if previous else ()))
    ]
    quiet = all(change is not None and change < problem.settings.tolerance for change in changes)
    return quiet and not any(marginal.widened or marginal.warnings for marginal in marginals)


def _predictive(network: Network, explorations: list[Exploration], seed: int) -> Array | None:
    """Simulations whose log-ratios match those of posterior draws, so that none need be spent."""
    if network.examples is None or network.example_log_ratios is None:
        return None
    rng = generator(seed, "predictive")
    levels = np.sum(
        [
            rng.choice(
                e.run.log_likelihoods, PREDICTIVE_DRAWS, p=e.run.weights / e.run.weights.sum()
            )
            for e in explorations
        ],
        axis=0,
    )
    nearest = np.abs(network.example_log_ratios - levels[:, None]).argmin(axis=1)
    return network.examples[np.unique(nearest)]


def _shortage(number: int, network: Network) -> tuple[str, ...]:
    if network.fits and network.usable >= FEW_SIMULATIONS:
        return ()
    if network.usable >= FEW_SIMULATIONS:
        return (f"in round {number} every simulation gave the same data, so it learnt nothing",)
    outcome = "its estimator is unreliable" if network.fits else "it trained no estimator"
    return (
        f"round {number} had too few usable simulations ({network.usable}; "
        f"{network.failed} of its {network.simulations} failed), so {outcome}",
    )
