"""Uniform draws from inside a likelihood contour, by moving many Markov chains at once."""

from collections.abc import Callable

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.nested.mixture import Mixture, best_mixture, coordinates, fit_mixture

LogLikelihood = Callable[[Array], Array]

MEMORY = 0.03  # chains stop once this share of their starting points' variance is left
MAX_SWEEPS = 60
MAX_FITTED = 4000  # more points than this do not improve a proposal
MAX_BATCH = 20_000
STEP_ACCEPTANCE = 0.3


class CountedLikelihood:
    """A batched log-likelihood, with NaN read as -inf, and a count of its evaluations."""

    def __init__(self, function: LogLikelihood) -> None:
        self.function = function
        self.evaluations = 0

    def __call__(self, unit: Array) -> Array:
        if not len(unit):
            return np.empty(0)
        if len(unit) > MAX_BATCH:
            return np.concatenate([self(part) for part in np.array_split(unit, 2)])
        values = np.asarray(self.function(unit.copy()), dtype=float)
        if values.shape != (len(unit),):
            raise InputError(
                f"the log-likelihood returned shape {values.shape} for points of shape "
                f"{unit.shape}; expected ({len(unit)},)"
            )
        if np.isposinf(values).any():
            raise InputError(f"the log-likelihood is +inf at the point {unit[values.argmax()]}")
        self.evaluations += len(unit)
        return np.where(np.isnan(values), -np.inf, values)


class Walker:
    """Draws from {log L > threshold}, and keeps its tuning from one contour to the next.

    Both kinds of move are reversible under a mixture fitted to the live points, and a Metropolis
    test makes them exact. Jumps are fresh draws from the mixture, and carry chains between modes.
    Steps are Crank-Nicolson moves within one component, and work where the mixture fits badly.
    """

    def __init__(
        self, log_likelihood: CountedLikelihood, rng: np.random.Generator, memory: float = MEMORY
    ) -> None:
        self.log_likelihood = log_likelihood
        self.rng = rng
        self._wanted_memory = memory
        self.memories: list[float] = []  # for each draw, how much of their starts the chains kept
        self._probit = False
        self._step_size = 0.5
        self._jump_acceptance = 0.4

    def draw(self, live: Array, values: Array, threshold: float, count: int) -> tuple[Array, Array]:
        """`count` new points and their log-likelihoods, from `live` points uniform in the contour.

        The proposal is fitted to points that start no chain: one that had seen a chain's start
        would favour leaving it, and the contour's thin parts would empty.
        """
        order = self.rng.permutation(len(live))
        starts, fitted = np.array_split(order, 2)
        mixture = self._proposal(live[fitted[:MAX_FITTED]], live[starts])
        starts = np.resize(starts, count)
        chains = Chains(
            lambda points: self.log_likelihood(mixture.to_cube(points)),
            mixture,
            mixture.from_cube(live[starts]),
            values[starts],
            threshold,
        )
        for _ in range(MAX_SWEEPS):
            self._sweep(chains)
            if chains.memory.mean() < self._wanted_memory:
                break
        self.memories.append(float(chains.memory.mean()))
        return mixture.to_cube(chains.points), chains.values

    def _proposal(self, fitted: Array, held_out: Array) -> Mixture:
        if len(fitted) < 2:  # nothing shows the contour's shape; short steps must find it
            fitted = self.rng.random((100 + fitted.shape[1], fitted.shape[1]))
        if len(self.memories) % 4:
            return fit_mixture(coordinates(fitted, self._probit), self._probit)
        mixture = best_mixture(fitted, held_out)
        self._probit = mixture.probit
        return mixture

    def _sweep(self, chains: "Chains") -> None:
        """Jumps while they are often accepted, and mostly steps when they are not.

        In a thin, curved contour steps are so short that even rare jumps go further.
        """
        often = self._jump_acceptance > 0.03
        if often or self._jump_acceptance > max(self._step_size**2, 0.002):
            needed = np.log(chains.memory.mean() / self._wanted_memory) / self._jump_acceptance
            jumps, steps = int(np.clip(np.ceil(needed), 1, 8 if often else 64)), 1
        else:
            jumps, steps = 1, 6
        self._jump_acceptance = chains.jump(jumps, self.rng)
        for _ in range(steps):
            acceptance = chains.step(self._step_size, self.rng)
            self._step_size = min(1.0, self._step_size * np.exp(acceptance - STEP_ACCEPTANCE))


class Chains:
    """Chains in a mixture's coordinates, on the prior above `threshold` or else the posterior.

    `memory` is each one's squared tie to its start.
    """

    def __init__(
        self,
        log_likelihood: LogLikelihood,
        mixture: Mixture,
        points: Array,
        values: Array,
        threshold: float | None = None,
    ) -> None:
        self.log_likelihood = log_likelihood
        self.mixture = mixture
        self.threshold = threshold
        self.points = points
        self.values = values
        self.terms = mixture.log_components(self.points)
        self.excess = mixture.log_excess(self.points, self.terms)
        self.memory = np.ones(len(points))

    def jump(self, repeats: int, rng: np.random.Generator) -> float:
        """Several independence moves for each chain, in one call; returns their acceptance."""
        count = len(self.points)
        proposed = self.mixture.draw(repeats * count, rng)
        terms = self.mixture.log_components(proposed)
        excess = self.mixture.log_excess(proposed, terms)
        values = self._evaluate(proposed, np.isfinite(excess))
        bids = excess + self._heights(values) + rng.standard_exponential(len(excess))
        accepted = 0
        for rows in np.arange(len(proposed)).reshape(repeats, count):
            moved = bids[rows] > self.excess + self._heights(self.values)
            taken = rows[moved]
            self._move(moved, proposed[taken], values[taken], terms[:, taken], excess[taken])
            self.memory[moved] = 0
            accepted += len(taken)
        return accepted / len(proposed)

    def step(self, size: float, rng: np.random.Generator) -> float:
        """x -> μ + √(1 - β²) (x - μ) + β ξ, in a component drawn by its share of x's density."""
        count = len(self.points)
        shares = np.exp(np.maximum(self.terms - self.terms.max(axis=0), -50)).cumsum(axis=0)
        components = (shares < rng.random(count) * shares[-1]).sum(axis=0)
        beta = np.minimum(size * np.exp(0.7 * rng.standard_normal((count, 1))), 1)
        centres = self.mixture.means[components]
        proposed = centres + np.sqrt(1 - beta**2) * (self.points - centres)
        proposed += beta * self.mixture.offsets(components, rng, self.points)
        terms = self.mixture.log_components(proposed)
        excess = self.mixture.log_excess(proposed, terms)
        margin = excess + rng.standard_exponential(count) - self.excess
        values = self._evaluate(proposed, margin > (-np.inf if self.threshold is None else 0))
        moved = margin + self._heights(values) > self._heights(self.values)
        self._move(moved, proposed[moved], values[moved], terms[:, moved], excess[moved])
        self.memory[moved] *= 1 - beta[moved, 0] ** 2
        return float(moved.mean())

    def redraw(self, rng: np.random.Generator) -> None:
        """One score from its prior: this finds the regions where a parameter has no effect."""
        count, dimension = self.points.shape
        proposed = self.points.copy()
        proposed[np.arange(count), rng.integers(dimension, size=count)] = rng.standard_normal(count)
        self._try(proposed, 0.0, rng)

    def stretch(self, centre: Array, rng: np.random.Generator) -> None:
        """One score's distance from `centre` (d,), by a random factor: this fills heavy tails."""
        count, dimension = self.points.shape
        place = np.arange(count), rng.integers(dimension, size=count)
        logs, proposed = rng.standard_normal(count), self.points.copy()
        proposed[place] += (proposed[place] - centre[place[1]]) * np.expm1(logs)
        self._try(proposed, logs + (self.points[place] ** 2 - proposed[place] ** 2) / 2, rng)

    def _try(self, proposed: Array, log_odds: Array | float, rng: np.random.Generator) -> None:
        """A Metropolis test, where `log_odds` holds all but the likelihood."""
        values = self.log_likelihood(proposed)
        margin = log_odds + rng.standard_exponential(len(values))
        moved = margin + self._heights(values) > self._heights(self.values)
        terms = self.mixture.log_components(proposed[moved])
        excess = self.mixture.log_excess(proposed[moved], terms)
        self._move(moved, proposed[moved], values[moved], terms, excess)

    def _heights(self, values: Array) -> Array:
        """The log of the target's density over the prior's."""
        return values if self.threshold is None else np.where(values > self.threshold, 0, -np.inf)

    def _evaluate(self, points: Array, wanted: Array) -> Array:
        values = np.full(len(points), -np.inf)
        values[wanted] = self.log_likelihood(points[wanted])
        return values

    def _move(
        self, moved: Array, points: Array, values: Array, terms: Array, excess: Array
    ) -> None:
        self.points[moved], self.values[moved] = points, values
        self.terms[:, moved], self.excess[moved] = terms, excess
