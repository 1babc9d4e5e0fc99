"""The sampling step of a round: nested sampling on each ratio, the decision, the next request."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import child_seed, generator
from priorsmith.nsnre.blur import with_twins
from priorsmith.nsnre.exploration import Exploration
from priorsmith.nsnre.groups import with_groups
from priorsmith.nsnre.problem import Problem, request, round_size
from priorsmith.nsnre.records import Round, RoundTraining
from priorsmith.nsnre.verdict import pressed_bounds
from priorsmith.ratio.layers import repeatable

FEW_SIMULATIONS = 100
PREDICTIVE_DRAWS = 200


def sample(problem: Problem, previous: Round | None, network: RoundTraining) -> Round:
    """Sample each group's posterior within its region, and decide whether and where to go on."""
    number = 1 if previous is None else previous.number + 1
    spent = network.simulations + (0 if previous is None else previous.spent)
    seed = child_seed(problem.seed, "nsnre", number, "sampling")
    count = len(problem.groups)
    with repeatable(seed):
        blurred = number == 2 and any(fit.blur is not None for fit in network.fits)
        earlier = previous.marginals if previous and not blurred else [None] * count
        explorations = [
            Exploration(problem, group, number, fit, last, child_seed(seed, *group.columns))
            for group, fit, last in zip(
                problem.groups, network.fits or [None] * count, earlier, strict=True
            )
        ]
        marginals = [exploration.marginal for exploration in explorations]
        size = round_size(problem.settings, number + 1, spent)
        quiet = problem.settings.rows != "separate" and all(
            m.change is not None and m.change < problem.settings.tolerance for m in marginals
        )
        # Two quiet rounds in a row, since one may be luck.
        converged = quiet and previous is not None and previous.quiet
        converged = converged and not any(
            m.widened or m.warnings or pressed_bounds(m.posterior, group.space)
            for m, group in zip(marginals, problem.groups, strict=True)
        )
        stop = "converged" if converged else None if size else "budget"
        theta = problem.space.sample(0 if stop else size, generator(seed, "nuisances"))
        if stop:
            marginals = [exploration.finish() for exploration in explorations]
        else:
            proposals = [exploration.propose(size) for exploration in explorations]
            theta = with_groups(problem.space, theta, problem.groups, proposals)
            theta = with_twins(theta, network.twins)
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
        quiet,
    )


def _predictive(network: RoundTraining, explorations: list[Exploration], seed: int) -> Array | None:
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


def _shortage(number: int, network: RoundTraining) -> tuple[str, ...]:
    if network.fits and network.usable >= FEW_SIMULATIONS:
        return ()
    if network.usable >= FEW_SIMULATIONS:
        return (f"in round {number} every simulation gave the same data, so it learnt nothing",)
    outcome = "its estimator is unreliable" if network.fits else "it trained no estimator"
    return (
        f"round {number} had too few usable simulations ({network.usable}; "
        f"{network.failed} of its {network.simulations} failed), so {outcome}",
    )
