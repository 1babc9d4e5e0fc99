"""The optimal prior of a model that can only be simulated.

The atom solver runs on a learnt likelihood. What it claims is then put to the test: the
information reported comes from fresh simulations at the atoms.
"""

import time
from collections.abc import Iterator

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.estimate import Estimate
from priorsmith.core.seeds import child_seed, generator
from priorsmith.learned.bound import atom_bound, without_luck
from priorsmith.learned.proposals import first_request, refining, require_learnable, round_sizes
from priorsmith.learned.solve import affordable, solve_surrogate
from priorsmith.learned.surrogate import Surrogate, learn_surrogate
from priorsmith.learned.tolerance import default_tolerance, shortfall
from priorsmith.models.simulator import Simulator, failed_rows
from priorsmith.priors.reading.resolution import resolve
from priorsmith.priors.result import OptimalPrior
from priorsmith.settings.prior import PriorSettings

_UNSOLVED = 0.5  # nats
_MISFIT = 0.02  # nats, beyond three standard errors


def learn_prior(simulator: Simulator, settings: PriorSettings, seed: int) -> OptimalPrior:
    """Spends exactly `settings.simulations`."""
    start, budget = time.perf_counter(), settings.simulations
    surrogate, failed = _learn(simulator, settings, seed)
    solved = solve_surrogate(surrogate.model, settings, budget, seed)

    atoms, to_measure = solved.atoms, round_sizes(budget)[2]
    drawn = atoms.resample(to_measure, generator(seed, "measure"))
    fresh = simulator.run(drawn, child_seed(seed, "prior", "measure"))
    bound = atom_bound(surrogate, atoms, drawn, fresh)
    bound = without_luck(bound, solved.mutual_information)
    upper = max(solved.upper_bound, bound.value + solved.gap)
    tolerance = settings.tolerance or default_tolerance(bound.value)
    unmet = shortfall(tolerance, upper - bound.value, bound.error, budget, "simulations")
    failed += int(failed_rows(fresh).sum())
    warnings = (*unmet, *failures(failed, budget), *_doubts(solved, bound))
    return OptimalPrior(
        atoms=atoms,
        mutual_information=bound.value,
        upper_bound=upper,
        standard_error=bound.error,
        tolerance=tolerance,
        converged=not unmet,
        method="simulations",
        steps=solved.steps,
        seconds=time.perf_counter() - start,
        warnings=warnings,
        resolution=resolve(surrogate.model, atoms, exact=False),
        details={
            "mutual_information_is_lower_bound": True,
            "upper_bound_is_estimate": True,
            "simulations": budget,
            "held_out_simulations": to_measure,
            "failed_simulations": failed,
            "learnt_likelihood": surrogate.family,
            "learnt_information": solved.mutual_information,
        },
    )


def _learn(simulator: Simulator, settings: PriorSettings, seed: int) -> tuple[Surrogate, int]:
    """Explore, then refine. Returns the learnt likelihood, and how many simulations failed."""
    space, budget = simulator.space, settings.simulations
    request = first_request(space, settings, seed)
    theta = request.theta
    data = simulator.run(theta, request.seed, lambda x: require_learnable(x.shape[1], budget))
    require_successes(simulator, data)
    rough = learn_surrogate(space, theta, data, child_seed(seed, "explored"))
    more = refining(rough.model, affordable(settings, budget), round_sizes(budget)[1], seed)
    theta = np.vstack([theta, more])
    data = np.vstack([data, simulator.run(more, child_seed(seed, "prior", "refine"))])
    surrogate = learn_surrogate(space, theta, data, child_seed(seed, "refined"))
    return surrogate, int(failed_rows(data).sum())


def _doubts(solved: OptimalPrior, bound: Estimate) -> Iterator[str]:
    if solved.mutual_information > bound.value + 3 * bound.error + _MISFIT:
        yield (
            f"the learnt likelihood claims {solved.mutual_information:.3f} nats, but fresh "
            f"simulations confirm only {bound.value:.3f}: raise `simulations`"
        )
    if solved.gap > _UNSOLVED:
        yield (
            f"the data resolve more points than the {len(solved.atoms)} atoms that `simulations` "
            "and `max_atoms` allow, so the capacity may be far higher"
        )


def require_successes(simulator: Simulator, data: Array) -> None:
    if failed_rows(data).all():
        raise InputError(
            f"{simulator.function.name} returned NaN or infinity in all of {len(data)} simulations"
        )


def failures(failed: int, budget: int) -> list[str]:
    message = f"{failed} of {budget} simulations failed; failure counts as an outcome of its own"
    return [message] if failed else []
