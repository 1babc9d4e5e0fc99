"""The search for simpler models: fix whichever parameter costs least, and go on from there.

The capacity is close to log Z, the mass of points z about the predictions (see `priors.draws`).
The share of that mass which a simpler model keeps takes one fit to each of a few hundred z.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.progress import progress
from priorsmith.core.seeds import generator
from priorsmith.information.choice import choose_evaluator
from priorsmith.information.mutual import mutual_information
from priorsmith.models.model import Model
from priorsmith.priors.atoms.cover import thinned
from priorsmith.priors.atoms.grid import channel_of
from priorsmith.priors.blahut_arimoto import blahut_arimoto
from priorsmith.priors.draws.annealing import Particles
from priorsmith.priors.draws.faces import nearest_fixed
from priorsmith.priors.draws.prior import WIDTH, overshoot
from priorsmith.priors.draws.projection import FORBIDDEN, Projector
from priorsmith.priors.draws.surface import Places, Surface, surface_of
from priorsmith.priors.reading.ladder import Ladder, Rung
from priorsmith.priors.reading.survey import survey, survey_of
from priorsmith.priors.result import OptimalPrior, PriorDraws

MOST_PARAMETERS = 50
_STAGES = (1 / 12, 1 / 3, 1.0)  # of the points, on which a choice is tried in turn
_OPTIMISM = (0.5, 0.7, 0.9, 1.0)  # for a loss known from no stage, from one, and so on
_AT_ONCE = (30, 4, 1)  # choices that enter each stage together
_INSIDE = 0.01  # nats by which a value between the bounds must beat them
_FEWEST_EFFECTIVE = 0.35  # of the points, below which they are drawn anew
_FEWEST_KEPT = 0.1  # of the mass, below which the share is too noisy


def simplify(model: Model, prior: OptimalPrior, acceptable_loss: float) -> Ladder:
    """The choices depend on no seed: `prior` only measures what each one loses."""
    names, rungs = model.space.names, [Rung({}, model.space.dimension, Estimate(0, 0, "exact"))]
    if len(names) > MOST_PARAMETERS:
        return Ladder(tuple(rungs), acceptable_loss)
    surface, draws = surface_of(model), prior.atoms if isinstance(prior.atoms, PriorDraws) else None
    descent = _Descent(surface, draws)
    atoms = None if draws else _Atoms(descent, prior)
    with progress("simpler models", len(names), "parameter") as bar:
        for free in reversed(range(len(names))):
            axis = descent.step()
            fix = rungs[-1].fix | {names[axis]: descent.value(axis, descent.fixed[axis])}
            if not free:
                lost = Estimate(prior.mutual_information, prior.standard_error, prior.method)
            else:
                lost = atoms.lost() if atoms else descent.lost()
            rungs.append(Rung(fix, free, lost))
            bar.update()
    for i in reversed(range(1, len(names))):  # a model loses no more than one within it
        lost = min(rungs[i].information_lost, rungs[i + 1].information_lost, key=lambda e: e.value)
        rungs[i] = Rung(rungs[i].fix, rungs[i].free, lost)
    return Ladder(tuple(rungs), acceptable_loss)


@dataclass(eq=False)
class _Choice:
    """One more parameter fixed, and the fits to as many points as it has been tried on."""

    axis: int
    value: float
    loss: float
    stage: int = 0

    @property
    def hope(self) -> float:
        return (
            self.loss * _OPTIMISM[self.stage] + _INSIDE * (0 < self.value < 1) + 1e-4 * self.value
        )


class _Descent:
    """`fixed` (d,) has values on the unit box, and NaN for what is still free."""

    def __init__(self, surface: Surface, draws: PriorDraws | None) -> None:
        self.surface, self._rng = surface, generator(0, "simplify")
        self.fixed = np.full(surface.dimension, np.nan)
        self._losses: dict[tuple[int, int], float] = {}  # as last measured
        self.projector, self.cloud = Projector(surface, self._rng), survey_of(surface)
        self._full = draws.log_mass if draws else self.cloud.log_mass
        self._overshoot = float(self.cloud.weights @ overshoot(self.cloud.places))
        self._lost, self._variance = 0.0, 0.0

    def value(self, axis: int, unit: float) -> float:
        """In the parameter's own units, and short if it is no bound."""
        value = float(self.surface.chart.to_theta(np.full(self.surface.dimension, unit))[axis])
        chart = self.surface.chart
        digits = 3 + max(
            0, math.ceil(math.log10(abs(value) / (chart.upper - chart.lower)[axis] + 1e-9))
        )
        short = float(np.clip(float(f"{value:.{digits}g}"), chart.lower[axis], chart.upper[axis]))
        return short if 0 < unit < 1 else value

    def lost(self) -> Estimate:
        """The fall in log Z, less the part that it owes to sides which the noise hides."""
        hidden = self._overshoot - float(self.cloud.weights @ overshoot(self.cloud.places))
        value = float(np.clip(self._lost - hidden, self._lost / 5, self._lost + 0.1))
        return Estimate(max(value, 0), math.sqrt(self._variance + (hidden / 3) ** 2), "annealed")

    def step(self) -> int:
        """Fix the parameter that loses least, and return its index."""
        cloud = self.cloud
        choice, places, squares = self._best()
        self.fixed[choice.axis] = choice.value
        if not np.isnan(self.fixed).any():
            return choice.axis
        changes = self._log_ratios(np.arange(len(squares)), places, squares)
        ratios, weights = np.exp(changes), cloud.weights
        kept = float(weights @ ratios)
        log_weights = cloud.log_weights + changes
        self.cloud = Particles(cloud.targets, places, squares, WIDTH, log_weights, cloud.founders)
        self.projector = Projector(self.surface, self._rng, self.fixed.copy())
        if kept < _FEWEST_KEPT or self.cloud.effective_share < _FEWEST_EFFECTIVE:
            self.cloud = survey(self.projector, self._rng)
        if kept > _FEWEST_KEPT:
            self._lost -= math.log(kept)
            self._variance += float(weights**2 @ (ratios / kept - 1) ** 2)
        else:
            mass = self.cloud.log_mass
            self._lost = self._full.value - mass.value
            self._variance = self._full.error**2 + mass.error**2
        return choice.axis

    def _best(self) -> tuple[_Choice, Places, Array]:
        """A race: whichever choices look best are tried on more points, until one has had all."""
        cloud, fits = self.cloud, dict[_Choice, tuple[Places, Array]]()
        ends = [0, *(round(share * len(cloud.squares)) for share in _STAGES)]
        choices = {
            (axis, kind): _Choice(axis, value, self._losses.get((axis, kind), 0.0))
            for axis in np.flatnonzero(np.isnan(self.fixed)).tolist()
            for kind, value in enumerate([0.0, 1.0, self._usual(axis)])
        }
        while (order := sorted(choices.values(), key=lambda c: c.hope))[0].stage < len(_STAGES):
            stage, rows = order[0].stage, np.arange(*ends[order[0].stage : order[0].stage + 2])
            rivals = [c for c in order if c.stage == stage and c.hope < 1.5 * order[0].hope + 0.03]
            batch = rivals[: _AT_ONCE[stage]]
            fixes = np.tile(self.fixed, (len(batch), 1))
            fixes[range(len(batch)), [c.axis for c in batch]] = [c.value for c in batch]
            owners, every = np.repeat(range(len(batch)), len(rows)), np.tile(rows, len(batch))
            starts, targets, enough = (
                cloud.places[every],
                cloud.targets[every],
                cloud.squares[every],
            )
            found = nearest_fixed(
                self.projector, fixes, owners, starts, targets, WIDTH, enough + 0.1
            )
            for i, choice in enumerate(batch):
                places, squares = fits.setdefault(
                    choice, (cloud.places.copy(), cloud.squares.copy())
                )
                places[rows], squares[rows] = found[0][owners == i], found[1][owners == i]
                choice.stage += 1
                choice.loss = self._loss(np.arange(ends[choice.stage]), places, squares)
        self._losses = {key: choice.loss for key, choice in choices.items()}
        return order[0], *fits[order[0]]

    def _usual(self, axis: int) -> float:
        """The median of a parameter's values between its bounds."""
        values = self.cloud.places.unit[:, axis]
        middle = float(np.median(np.append(values[values % 1 > 0], 0.5)))
        theta = self.surface.chart.lower.copy()
        theta[axis] = self.value(axis, middle)
        return float(self.surface.chart.to_unit(theta)[axis])

    def _log_ratios(self, rows: Array, places: Places, squares: Array) -> Array:
        """Of the density of the points `rows`, with and without a fix."""
        before, tilt = self.cloud.places[rows], self.surface.log_tilt
        farther = (squares[rows] - self.cloud.squares[rows]).clip(0, 1e30)
        return (tilt(places[rows], WIDTH) - tilt(before, WIDTH) - farther / 2).clip(max=2)

    def _loss(self, rows: Array, places: Places, squares: Array) -> float:
        """Where hardly a point is kept, the distances still tell the lesser loss."""
        changes, weights = (
            self._log_ratios(rows, places, squares),
            self.cloud.weights[rows] + 1e-300,
        )
        floor = -np.log1p(np.abs(changes)) / 2 - math.log(len(self.cloud.squares))
        return max(-float(logsumexp(np.maximum(changes, floor), b=weights / weights.sum())), 0.0)


class _Atoms:
    """The atoms, carried onto each simpler model. Weighted anew, they are a prior whose
    information that model is sure to keep."""

    def __init__(self, descent: _Descent, prior: OptimalPrior) -> None:
        self._descent, self._prior, self._weights = descent, prior, prior.atoms.weights
        self._places = descent.surface.at(descent.surface.chart.to_unit(prior.atoms.points), 1.0)
        self._targets = self._places.position.copy()

    def lost(self) -> Estimate:
        descent, owners = self._descent, np.zeros(len(self._weights), dtype=int)
        self._places, squares = nearest_fixed(
            descent.projector, descent.fixed[None], owners, self._places, self._targets, 1.0, 0.01
        )
        if squares.max() < 1e-6:
            return Estimate(0.0, 0.0, "exact")
        # The model's new edges are where points about it were carried to.
        edges = descent.cloud.places[np.argsort(-descent.cloud.squares)]
        edges = edges[thinned(edges.position, 0.7)[: 30 + 2 * len(owners)]]
        forecasts = np.vstack([self._places.forecasts, edges.forecasts])
        weights = np.append(
            self._weights * (squares < FORBIDDEN), np.full(len(edges), 0.1 / len(edges))
        )
        noise = descent.surface.noise
        channel = channel_of(choose_evaluator(noise, forecasts, budget=1e6), forecasts, 0)
        steps = blahut_arimoto(channel, (weights + 1e-12) / weights.sum())
        *_, (weights, _) = (next(steps) for _ in range(100 if noise.flat else 30))
        heavy = weights > 1e-4 * weights.max()
        kept = mutual_information(noise, forecasts[heavy], weights[heavy] / weights[heavy].sum())
        value = max(self._prior.mutual_information - kept.value, 0.0)
        return Estimate(value, math.hypot(kept.error, self._prior.standard_error), kept.method)
