"""Best fits of the simpler models that a search meets, each started from a neighbour's."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.models.likelihood import Fittable
from priorsmith.models.model import Model
from priorsmith.posterior.best_fit import Fit, best_fit
from priorsmith.posterior.climbs import log_likelihoods, polish
from priorsmith.posterior.population import fit_population
from priorsmith.posterior.starts import scattered
from priorsmith.posterior.subjects import subjects_of
from priorsmith.selection.idle import without_effect
from priorsmith.selection.search.options import FREE, Choice, Options

_TOLERANCE, _FINE_TOLERANCE = 0.01, 1e-5  # in -2 log L
_WAKING_STARTS = 8
_FEW_SAMPLES = 100


@dataclass(frozen=True, eq=False)
class Trial:
    """A model and its best `point`. Its `idle` parameters have no effect, and do not count."""

    choice: Choice
    idle: tuple[int, ...]
    dimension: int
    point: tuple[float, ...]
    log_likelihood: float
    refusal: str = ""  # why it could not be fitted

    @property
    def needed(self) -> Array:
        """(d,) whether each parameter is free and has an effect."""
        needed = np.array(self.choice) == FREE
        needed[list(self.idle)] = False
        return needed


@dataclass(frozen=True, eq=False)
class Walked:
    """What one restart has fitted, and where it did best."""

    trials: tuple[Trial, ...]
    best: Choice
    calls: int


def global_fit(
    model: Fittable, data: Array, starts: int, seed: int, warm: Array | None = None
) -> Fit:
    """From all over the ranges. A population's likelihood has its subjects integrated out."""
    if not model.space.populations:
        return best_fit(model, data, starts=starts, seed=seed, warm=warm)
    if not (isinstance(model, Model) and (subjects := subjects_of(model, data))):
        raise InputError("the subjects of the population cannot be integrated out one by one")
    return fit_population(subjects, _FEW_SAMPLES, starts, seed)[0]


class Trials:
    """Every model is fitted once, unless it is to be fitted more thoroughly."""

    def __init__(
        self, model: Fittable, data: Array, options: Options, whole: Fit, rng: np.random.Generator
    ) -> None:
        self.model, self.data, self.options, self._rng = model, data, options, rng
        self.fitted: dict[Choice, Trial] = {}
        self._aliases: dict[Choice, Choice] = {}
        self._thorough: set[Choice] = set()
        self._anchor, self._draws = whole.point, model.space.sample(2, rng)
        choice, idle = self._without_idle(options.whole, whole.point)
        dimension = model.space.shared_dimension - len(idle)
        self.whole = Trial(choice, idle, dimension, tuple(whole.point), whole.log_likelihood)
        self.add([self.whole])

    def add(self, trials: Iterable[Trial]) -> None:
        for trial in trials:
            known = self.fitted.get(trial.choice)
            if known is None or trial.log_likelihood > known.log_likelihood:
                self.fitted[trial.choice] = trial

    def known(self, choice: Choice) -> Trial | None:
        return self.fitted.get(self._aliases.get(choice, choice))

    def trial(self, choice: Choice, parent: Trial, thorough: bool = False) -> Trial:
        known = self.known(choice)
        if known and not (thorough and known.choice not in self._thorough):
            return known
        own, idle = (known.choice, known.idle) if known else (choice, ())
        try:
            if not known:
                own, idle = self._without_idle(choice, np.array(parent.point))
                self._aliases[choice] = own
            if thorough or own not in self.fitted:
                self.add([self._fitted(own, idle, parent, thorough)])
        except InputError as error:
            self.add([Trial(own, idle, 0, parent.point, -np.inf, str(error))])
        self._thorough |= {own} if thorough else set()
        return self.fitted[own]

    def searched(self, trial: Trial, starts: int, seed: int) -> tuple[str, ...]:
        """Fit `trial` again from all over its ranges. Returns the warnings of that search."""
        restriction = self.options.restriction(trial.choice)
        if not restriction.space.dimension or restriction.space.populations:
            return ()
        warm = restriction.project(np.array([trial.point]))
        fit = global_fit(restriction.restrict(self.model), self.data, starts, seed, warm)
        point = tuple(restriction.expand(fit.point[None])[0])
        self.add([replace(trial, point=point, log_likelihood=fit.log_likelihood)])
        return fit.warnings

    def _fitted(
        self, choice: Choice, idle: tuple[int, ...], parent: Trial, thorough: bool
    ) -> Trial:
        restriction = self.options.restriction(choice)
        space, part = restriction.space, restriction.restrict(self.model)
        trial = Trial(choice, idle, space.shared_dimension - len(idle), parent.point, -np.inf)
        if not space.dimension:
            points = np.empty((1, 0))
            values = log_likelihoods(part, self.data, points)
        elif space.populations:
            fit = global_fit(part, self.data, _WAKING_STARTS, int(self._rng.integers(2**32)))
            points, values = fit.point[None], np.array([fit.log_likelihood])
        else:
            starts = restriction.project(self._starts(trial, parent, thorough))
            starts = space.constraint.onto_edge(starts) if space.constraint else starts
            tolerance = _FINE_TOLERANCE if thorough else _TOLERANCE
            points, values = polish(part, self.data, starts, tolerance=tolerance)
        point = restriction.expand(points[[values.argmax()]])[0]
        return replace(trial, point=tuple(point), log_likelihood=float(values.max()))

    def _starts(self, trial: Trial, parent: Trial, thorough: bool) -> Array:
        """The parent's point. A parameter that leaves a bound may have no slope to follow there,
        and one that was idle has a value of no meaning; so these also start elsewhere."""
        space, point = self.model.space, np.array(parent.point)
        woken = trial.needed & ~parent.needed
        was_idle = woken[list(parent.idle)].any()
        starts = [point]
        if was_idle or ((point == space.lower) | (point == space.upper))[woken].any():
            count = _WAKING_STARTS if was_idle or thorough else 1
            others = np.vstack([self._anchor, scattered(self.model, count, False, self._rng)])
            starts += list(np.where(woken, others, point))
        return np.array(starts + [self._anchor] * thorough)

    def _without_idle(self, choice: Choice, near: Array) -> tuple[Choice, tuple[int, ...]]:
        """The same model with its idle parameters left free, and which those are.

        They must be idle `near` its fit, by the whole model's fit, and far from both.
        """
        options, space = self.options, self.model.space
        points = np.array([near, self._anchor, self._draws[0]])
        # Off any special value, by a step that does not depend on how wide the bounds are.
        steps = 1e-3 * np.minimum(np.abs(points) + 1e-3, space.upper - space.lower)
        points += np.where(points + steps < space.upper, steps, -steps)
        points = space.constraint.onto_edge(points) if space.constraint else points
        targets = np.array([self._draws[1], self._draws[1], points[1], points[0]])
        among = np.arange(space.dimension)
        while True:
            bases = options.applied(choice, points[[0, 1, 0, 2]])
            among = without_effect(self.model, bases, targets, among)
            bound = {i for i in among.tolist() if choice[i] != FREE}
            bound |= {column for column, partner in options.ties(choice) if partner in among}
            if not bound:
                return choice, tuple(among.tolist())
            choice = options.changed(choice, max(bound))  # one at a time: a × b = 0 needs one zero
