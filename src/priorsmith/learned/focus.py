"""Bayes factors where few simulations from the priors come near the observation.

There a classifier of candidates sees only coarse traits of the data. So the estimator of `infer`
is trained over all the candidates' parameters at once, in rounds that close in on each one's
posterior. Its ratio has one scale, so its integrals over the priors are the evidences.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import child_seed, generator
from priorsmith.learned.field import Entrant, JointSpace
from priorsmith.models.simulator import failed_rows
from priorsmith.nsnre.adaptive import sample_one
from priorsmith.nsnre.groups import Group
from priorsmith.posterior.next_prior import as_prior
from priorsmith.ratio.estimator import RatioEstimator
from priorsmith.ratio.layers import repeatable
from priorsmith.ratio.train import train_ratio
from priorsmith.ratio.trained import TrainedRatio

METHOD = "ratio estimator; relative to the best candidate"
FEWEST_DATA = 3  # with fewer, the classifier sees all that there is to see
FEWEST_NEAR = 20  # simulations of each candidate within its posterior, for the classifier to serve
ROUNDS = 2
_POWER = 0.25  # of the ratio, for the draws around a posterior
_DEPTH = 12.0  # nats, and two more for each parameter: how far below its peak a simulation trains
_CLOUD, _SAMPLES = 4096, 4000
_HELD_OUT = 7  # one simulation in so many
_LEAST_ERROR, _RELATIVE_ERROR = 0.3, 0.08  # what two estimators can both miss
_FAR = 20.0  # a larger log factor rests on the tails of the learnt noise

LogRatio = Callable[[Array], Array]  # of points in the joint space


@dataclass(frozen=True, eq=False)
class _Posterior:
    free: Array
    weights: Array
    log_ratios: Array
    log_evidence: float

    @property
    def log_share(self) -> float:
        """Of the prior, that it fills."""
        held = self.weights > 0
        return float(self.log_evidence - self.weights[held] @ self.log_ratios[held])


class _Prior:
    """An entrant's `atoms`, or its given prior. Draws of a Jeffreys prior are smoothed."""

    def __init__(self, entrant: Entrant, atoms: WeightedPoints | None, joint: JointSpace) -> None:
        self.entrant, self.atoms, self.space = entrant, atoms, entrant.space
        self.lift = lambda free: joint.lift(entrant, free)
        drawn = entrant.points is None and entrant.prior == "jeffreys"
        if (
            drawn
            and atoms is not None
            and atoms.effective_sample_size > 20 * (self.space.dimension + 2)
        ):
            ranges = dict(zip(self.space.names, self.space.marginals, strict=True))
            self.atoms, self.space = None, self.space.replaced(as_prior(atoms, ranges))

    def posterior(self, log_ratio: LogRatio, rng: np.random.Generator) -> _Posterior:
        if self.atoms is not None:
            values = log_ratio(self.lift(self.atoms.points))
            terms = values + np.log(self.atoms.weights + 1e-300)
            return _Posterior(self.atoms.points, softmax(terms), values, float(logsumexp(terms)))
        space = self.space

        def on_cube(unit: Array) -> Array:
            free = space.from_unit(unit)
            return np.where(space.allowed(free), log_ratio(self.lift(free)), -np.inf)

        cloud = rng.uniform(1e-12, 1 - 1e-12, (_CLOUD, space.dimension))
        found = sample_one(on_cube, cloud, on_cube(cloud), _SAMPLES, rng)
        total = found.log_integral - space.log_allowed_share.value
        return _Posterior(space.from_unit(found.unit), found.weights, found.log_ratios, total)


class Focus:
    """Starts from the pilot: points `theta` of the `joint` space, and their `data`."""

    def __init__(
        self,
        joint: JointSpace,
        priors: dict[Entrant, WeightedPoints | None],
        theta: Array,
        data: Array,
        observed: Array,
        seed: int,
    ) -> None:
        self._priors = [_Prior(entrant, atoms, joint) for entrant, atoms in priors.items()]
        self._group, self._observed = Group(joint.space, joint.space.names), observed
        self._theta, self._data, self._seed = theta, data, seed
        self._rng = generator(seed, "focus")
        self._ratio = self._train(thorough=False)
        self._log_ratio = self._reader(self._ratio)

    def is_needed(self, simulations: int) -> bool:
        """Whether so many draws of some candidate's prior would leave too few in its posterior."""
        least = min(found.log_share for found in self._posteriors(self._log_ratio))
        return bool(np.log(simulations) + least < np.log(FEWEST_NEAR))

    def log_factors(self, budget: int) -> tuple[dict[str, Estimate], Array]:
        """Each candidate's against the best, and the data of the `budget` simulations spent."""
        spent = []
        for number in range(ROUNDS):
            spent.append(self._simulate(budget // ROUNDS // len(self._priors), number))
            earlier, floor = self._log_ratio, self._floor()
            kept = earlier(self._theta) > floor
            self._theta, self._data = self._theta[kept], self._data[kept]
            self._ratio = self._train(last=self._ratio, thorough=number == ROUNDS - 1)
            self._log_ratio = _within(earlier, floor, self._reader(self._ratio))
        half = self._rng.random(len(self._data)) < 0.5
        rival = self._reader(self._train(half, last=self._ratio, keep_route=True))
        first, second = (
            np.array([found.log_evidence for found in self._posteriors(log_ratio)])
            for log_ratio in (self._log_ratio, _within(earlier, floor, rival))
        )
        best = first.argmax()
        factors = map(_factor, first - first[best], second - second[best])
        names = [prior.entrant.name for prior in self._priors]
        return dict(zip(names, factors, strict=True)), np.vstack(spent)

    def _simulate(self, count: int, number: int) -> Array:
        made = []
        wide = self._posteriors(lambda theta: _POWER * self._log_ratio(theta))
        for prior, found in zip(self._priors, wide, strict=True):
            free, entrant = self._rng.choice(found.free, count, p=found.weights), prior.entrant
            seed = child_seed(self._seed, "focus", entrant.name, number)
            made.append(entrant.simulate(entrant.restriction.expand(free), seed))
            self._theta = np.vstack([self._theta, prior.lift(free)])
        self._data = np.vstack([self._data, *made])
        return np.vstack(made)

    def _floor(self) -> float:
        """The log-ratio below which no candidate's posterior lies."""
        peaks = (found.log_ratios.max() for found in self._posteriors(self._log_ratio))
        return float(min(peaks) - _DEPTH - 2 * max(p.space.dimension for p in self._priors))

    def _posteriors(self, log_ratio: LogRatio) -> list[_Posterior]:
        with repeatable(0):
            return [prior.posterior(log_ratio, self._rng) for prior in self._priors]

    def _train(self, rows: Array | slice = slice(None), **options: object) -> TrainedRatio:
        theta, data = self._group.coordinates(self._theta[rows]), self._data[rows]
        held_out = self._rng.permutation(len(data)) % _HELD_OUT == 0
        seed = int(self._rng.integers(2**32))
        with repeatable(seed):
            return train_ratio(theta, data, held_out, seed=seed, classify=False, **options)  # type: ignore[arg-type]

    def _reader(self, ratio: TrainedRatio) -> LogRatio:
        log_ratio = RatioEstimator(ratio).for_observation(self._observed)
        return lambda theta: log_ratio(self._group.coordinates(theta))


def can_focus(data: Array) -> bool:
    """Whether the pilot's `data` (n, m) leave a ratio estimator anything to add."""
    usable = data[~failed_rows(data)]
    return len(usable) > 100 and (np.ptp(usable, axis=0) > 0).sum() >= FEWEST_DATA


def _within(earlier: LogRatio, floor: float, later: LogRatio) -> LogRatio:
    """An estimator is believed only where it was trained. Outside, values lead back inward."""

    def log_ratio(theta: Array) -> Array:
        shortfall = earlier(theta) - floor
        return np.where(shortfall > 0, later(theta), shortfall - 1e6)

    return log_ratio


def _factor(value: float, second: float) -> Estimate:
    """From the estimator, and another that trained on half of its simulations."""
    if value == 0:
        return Estimate(0.0, 0.0, METHOD)
    if value < -_FAR:
        return Estimate(min(max(value, second) / 2, 0.0), 0.0, METHOD, "<")
    error = np.linalg.norm([value - second, _LEAST_ERROR, _RELATIVE_ERROR * value])
    return Estimate(float(value), float(error), METHOD)
