"""Each candidate's prior under the learnt likelihood, and fresh simulations from that prior."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import child_seed, generator
from priorsmith.information.shared_draws import sobol_normals
from priorsmith.learned.bound import atom_bound, contrastive_bound
from priorsmith.learned.field import Entrant
from priorsmith.learned.jeffreys import learnt_jeffreys
from priorsmith.learned.solve import solve_surrogate
from priorsmith.learned.surrogate import Surrogate
from priorsmith.models.model import Model
from priorsmith.priors.continuous.jeffreys import NoJeffreysPriorError
from priorsmith.priors.result import OptimalPrior
from priorsmith.settings.prior import PriorSettings

_DRAWS = 2**15  # from a prior, for the observation's guessed evidence
_PAIRS = 120_000_000  # of a simulation and a prior draw, in one candidate's guessed evidence
Priors = dict[Entrant, WeightedPoints | None]  # None stands for the given prior


@dataclass(frozen=True, eq=False)
class Trial:
    """`data` were simulated at `free`, which are draws from `atoms`, or else the given prior."""

    entrant: Entrant
    surrogate: Surrogate
    atoms: WeightedPoints | None
    free: Array
    data: Array

    def information(self) -> Estimate:
        if self.atoms is None:
            return contrastive_bound(self.surrogate, self.free, self.data)
        return atom_bound(self.surrogate, self.atoms, self.free, self.data)

    def guess(self, summaries: Array, seed: int) -> Array:
        """Each row's log evidence under the learnt likelihood. The last is the observation's."""
        log_marginal, space = self.surrogate.log_marginal, self.entrant.space
        if self.atoms is not None:
            return log_marginal(summaries, self.atoms.points, self.atoms.weights)
        draws = space.from_unit(ndtr(sobol_normals(_DRAWS, space.dimension, seed)))
        few = draws[: 2 ** int(np.clip(np.log2(_PAIRS / len(summaries)), 8, 13))]
        return np.append(log_marginal(summaries[:-1], few), log_marginal(summaries[-1:], draws))


def learnt_priors(
    surrogates: dict[Entrant, Surrogate], optimal: OptimalPrior | None, budget: int, seed: int
) -> tuple[Priors, dict[str, Estimate]]:
    """Of the entrants that have a prior. The others get the reason why not."""
    priors, absent = {}, {}
    for entrant, surrogate in surrogates.items():
        try:
            priors[entrant] = _prior(
                entrant, surrogate.model, optimal, budget // len(surrogates), seed
            )
        except NoJeffreysPriorError as error:
            absent[entrant.name] = Estimate.missing(f"{error}; try `prior: given`")
    return priors, absent


def run_trials(
    surrogates: dict[Entrant, Surrogate], priors: Priors, budget: int, seed: int
) -> list[Trial]:
    """Share `budget` among the `priors`."""
    trials = []
    for entrant, atoms in priors.items():
        count, rng = budget // len(priors), generator(seed, "trial", entrant.name)
        free = entrant.space.sample(count, rng) if atoms is None else atoms.resample(count, rng)
        theta = entrant.restriction.expand(free)
        data = entrant.simulate(theta, child_seed(seed, "trial", entrant.name))
        trials.append(Trial(entrant, surrogates[entrant], atoms, free, data))
    return trials


def _prior(
    entrant: Entrant, model: Model, optimal: OptimalPrior | None, simulations: int, seed: int
) -> WeightedPoints | None:
    if entrant.points is not None or entrant.prior == "given":
        return entrant.points
    if entrant.prior == "jeffreys":
        return learnt_jeffreys(model, seed)
    if optimal and not entrant.own and entrant.space.names == optimal.atoms.names:
        return optimal.atoms
    return solve_surrogate(model, PriorSettings(), simulations, seed).atoms
