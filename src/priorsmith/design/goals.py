"""What an experiment should teach, and from which prior: its score, and criteria to search by."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import systematic_rows
from priorsmith.core.seeds import child_seed, generator
from priorsmith.core.space import Space
from priorsmith.design.criteria import Criterion, Diversity, Fisher, Overlap, kinship_of
from priorsmith.design.experiment import Experiment
from priorsmith.design.priors import (
    OPTIMAL,
    BoxChart,
    PointsPrior,
    SegmentPrior,
    WorkingPrior,
    given_prior,
)
from priorsmith.design.score import Score, Scored
from priorsmith.design.target import Target
from priorsmith.emulation.searches import emulated
from priorsmith.information.continuous.mutual import candidate_information, density_information
from priorsmith.information.continuous.prior import ScoredPrior
from priorsmith.information.continuous.view import Part, View
from priorsmith.information.geometry import principal_frame
from priorsmith.models.budget import arguments_key
from priorsmith.models.model import Model
from priorsmith.models.noise.base import Noise
from priorsmith.priors.box import scattered
from priorsmith.priors.embedding import embedded
from priorsmith.priors.optimal import solve_prior
from priorsmith.selection.candidate import Candidate, Restriction, naming
from priorsmith.settings.prior import PriorSettings

Arguments = dict[str, Any]
Stage = Callable[[Arguments], Criterion]  # from the best arguments so far, what to search by next

# For each purpose, the error to aim for in nats, and the most data sets to spend on it.
_PRECISION = {
    "report": (0.007, 4096),
    "compare": (0.012, 2048),
    "judge": (0.012, 1024),
    "sketch": (0.03, 512),
}
_SETTLED = 0.03  # nats, up to ten nats and in proportion above
_PAIRS = 1024  # of a truth and a draw of its posterior, which give a width to 2%
_CLOUD = 1024


class Goal(ABC):
    curve_points = 7

    def __init__(self, seed: int) -> None:
        self.seed, self._judged = seed, dict[str, Scored]()

    @property
    @abstractmethod
    def stages(self) -> list[Stage]: ...

    @abstractmethod
    def score(self, arguments: Arguments, purpose: str) -> Scored:
        """To "judge" between designs, "report" on one, "compare" another, or "sketch" a curve.

        Each purpose has its own draws, which all designs share.
        """

    def judged(self, arguments: Arguments) -> Scored:
        key = arguments_key(arguments)
        if key not in self._judged:
            self._judged[key] = self.score(arguments, "judge")
        return self._judged[key]

    @property
    def planner(self) -> "Goal":
        """The goal whose scores judge between the designs that the stages propose."""
        return self

    def second_opinion(self, arguments: Arguments) -> Criterion | None:
        """Another criterion to search by, if the planner's score for `arguments` is in doubt."""
        return None

    def settled(self, promised: float, arguments: Arguments) -> bool:
        """Whether the first stage's design, for which it `promised` a value, needs no others."""
        return False

    def check(self, arguments: Arguments) -> None:  # noqa: B027
        """Refuse, quickly, what the score cannot serve."""


class ModelGoal(Goal):
    def __init__(self, experiment: Experiment, seed: int) -> None:
        super().__init__(seed)
        self.experiment = experiment

    def _local_draws(self, model: Model) -> int:
        """Points at which Fisher's metric is averaged."""
        dimension = model.space.dimension
        return 32 if model.costly or dimension > 20 else 256 if dimension <= 5 else 128

    def _unsaturated(self, overlap: Overlap, arguments: Arguments) -> Overlap:
        overlap.blur_until_unsaturated(overlap.embed(*overlap.forecaster(arguments)))
        return overlap


class DensityGoal(ModelGoal):
    """The information about `target` under a continuous `prior`."""

    def __init__(self, experiment: Experiment, seed: int, target: Target, known: Space) -> None:
        super().__init__(experiment, seed)
        self.target, self.known = target, known

    @property
    def stages(self) -> list[Stage]:
        return [self._fisher, self._overlap]

    def prior(self, model: Model, smooth: bool = False) -> ScoredPrior:
        return given_prior(self.known, model)

    def settled(self, promised: float, arguments: Arguments) -> bool:
        """Fisher's metric overstates what a design tells, as it overlooks aliases and bends. If
        the design that it favours tells that much all the same, no other tells much more."""
        score = self.judged(arguments)
        allowed = _SETTLED * max(promised / 10, 1) + score.standard_error
        return abs(promised - score.mutual_information) < allowed

    def score(self, arguments: Arguments, purpose: str) -> Score:
        start, model = time.perf_counter(), emulated(self.experiment.build(**arguments))
        prior, (tolerance, most) = self.prior(model), _PRECISION[purpose]
        found = density_information(
            model,
            prior,
            about=self.target.quantity,
            seed=child_seed(self.seed, purpose),
            tolerance=tolerance,
            fewest=_PAIRS * (purpose in ("report", "compare")),
            most=most,
        )
        score = Score.of(found.estimate, time.perf_counter() - start)
        if isinstance(prior, WorkingPrior) and prior.share < 1:
            lost = f"the model fails at {1 - prior.share:.1%} of the prior, which is left out"
            score = replace(score, warnings=(*score.warnings, lost))
        return replace(score, widths=self.target.widths(self.known, found.truths, found.guesses))

    def widths(self, arguments: Arguments) -> Array:
        """The expected widths alone."""
        model = self.experiment.build(**arguments)
        found = density_information(
            model, self.prior(model), seed=self.seed, tolerance=None, most=_PAIRS
        )
        return self.target.widths(self.known, found.truths, found.guesses)

    def _fisher(self, arguments: Arguments) -> Criterion:
        model = self.experiment.build(**arguments)
        view = View(self.prior(model, smooth=True), Part.of(model))
        scores = view.prior.draw(self._local_draws(model), generator(self.seed, "fisher"))
        theta, gradients = view.prior.theta(view.stepped(scores)), None
        if self.target.quantity:
            values = self.target.quantity(theta.reshape(-1, view.dimension))
            values = values.reshape(*theta.shape[:2], -1)
            gradients = (values[:, 1:] - values[:, :1]).mT / view.steps
        return Fisher(self.experiment.forecaster(theta), view.steps, gradients)

    def _overlap(self, arguments: Arguments) -> Criterion:
        model = self.experiment.build(**arguments)
        prior, count = self.prior(model), _CLOUD // (4 if model.costly else 1)
        theta, kinship = prior.theta(prior.draw(count, generator(self.seed, "overlap"))), None
        if self.target.quantity:
            kinship = kinship_of(self.target.quantity(theta))
        forecaster = self.experiment.forecaster(theta[:, None])
        return self._unsaturated(Overlap(forecaster, np.full(count, 1 / count), kinship), arguments)


class PartialCapacityGoal(DensityGoal):
    """The same under the optimal prior on the target's parameters, which follows the design."""

    @property
    def stages(self) -> list[Stage]:
        return [self._fisher, self._fisher, self._overlap]

    def prior(self, model: Model, smooth: bool = False) -> ScoredPrior:
        prior = SegmentPrior(model, self.target.columns)
        return prior.evened() if smooth else prior

    def settled(self, promised: float, arguments: Arguments) -> bool:
        return False

    def check(self, arguments: Arguments) -> None:
        SegmentPrior.require_free(self.known, self.target.columns)

    def score(self, arguments: Arguments, purpose: str) -> Score:
        """What the data tell of the face that θ is on, and then of its place within the face."""
        start, model = time.perf_counter(), self.experiment.build(**arguments)
        prior, seed = SegmentPrior(model, self.target.columns), child_seed(self.seed, purpose)
        faces, (tolerance, most) = prior.faces(), _PRECISION[purpose]
        rivals, chances = [(model, face) for _, face, _ in faces], [face[0] for face in faces]
        which = candidate_information(rivals, chances, seed=seed, count=most)
        value, errors = which.value, [which.error, prior.shortfall]
        for weight, face, varying in faces:
            if varying:
                found = density_information(
                    model,
                    face,
                    about=partial(np.take, indices=varying, axis=1),
                    seed=seed,
                    tolerance=tolerance / weight,
                    most=most,
                )
                value, errors = value + weight * found.value, [*errors, weight * found.error]
        total = Estimate(value, float(np.linalg.norm(errors)), which.method)
        return Score.of(total, time.perf_counter() - start, mutual_information_is_lower_bound=True)


class CapacityGoal(ModelGoal):
    """The information of the optimal prior."""

    curve_points = 4

    def __init__(self, experiment: Experiment, seed: int, settings: PriorSettings) -> None:
        super().__init__(experiment, seed)
        self._settings = settings

    @property
    def stages(self) -> list[Stage]:
        return [self._fisher, self._diversity]

    def check(self, arguments: Arguments) -> None:
        space = self.experiment.build(**arguments).space
        space.require_box(OPTIMAL)

    def score(self, arguments: Arguments, purpose: str) -> Scored:
        if (known := self._judged.get(arguments_key(arguments))) and not known.standard_error:
            return known
        model, seed = self.experiment.build(**arguments), child_seed(self.seed, purpose)
        loose = self._settings.model_copy(update={"tolerance": 0.06})
        return solve_prior(model, loose if purpose == "sketch" else self._settings, seed)

    def _fisher(self, arguments: Arguments) -> Criterion:
        """Draws gather where the points that can be told apart are, with weights to match."""
        model, rng = self.experiment.build(**arguments), generator(self.seed, "fisher")
        chart, count = BoxChart(model), self._local_draws(model)
        view, scores = View(chart, Part.of(model)), chart.draw(4 * count, rng)
        theta, log_volumes = chart.theta(view.stepped(scores)), chart.log_volumes(scores)
        pilot = Fisher(self.experiment.forecaster(theta), view.steps)
        local = pilot.local(pilot.embed(*pilot.forecaster(arguments)))
        chances = softmax(local + log_volumes) + 0.5 * softmax(log_volumes)
        rows, repeats = np.unique(systematic_rows(chances, count, rng), return_counts=True)
        log_volumes = np.log(softmax(log_volumes[rows] + np.log(repeats / chances[rows])))
        return Fisher(self.experiment.forecaster(theta[rows]), view.steps, None, log_volumes)

    def _diversity(self, arguments: Arguments) -> Criterion:
        """Of points that lie far apart, in their predictions or else in the bounds."""
        model, rng = self.experiment.build(**arguments), generator(self.seed, "diversity")
        space, count = model.space, _CLOUD // (8 if model.costly else 2)
        chart = BoxChart(model)
        theta = space.from_box(scattered(2 * count, space.dimension, rng))
        theta = np.vstack([theta, chart.theta(chart.draw(4 * count, rng))])
        points = embedded(model, model.forecast(theta))
        ranks = rankdata(theta, axis=0) / len(theta) * points.std(axis=0).max()
        rows = _farthest_apart(np.hstack([principal_frame(points, most=8)(points), ranks]), count)
        diversity = Diversity(self.experiment.forecaster(theta[rows, None]), count)
        return self._unsaturated(diversity, arguments)


class CandidatesGoal(ModelGoal):
    """Which of the equally likely `candidates` is true, each under its given distributions."""

    def __init__(
        self, experiment: Experiment, seed: int, candidates: Mapping[str, Candidate[Experiment]]
    ) -> None:
        if len(candidates) < 2:
            raise InputError("`about: candidates` needs two or more under `select.candidates`")
        super().__init__(experiment, seed)
        self._candidates = candidates

    @property
    def stages(self) -> list[Stage]:
        return [self._overlap]

    def score(self, arguments: Arguments, purpose: str) -> Score:
        start, count = time.perf_counter(), _PRECISION[purpose][1]
        rivals = [(model, prior) for model, prior, _ in self._rivals(arguments)]
        found = candidate_information(rivals, seed=child_seed(self.seed, purpose), count=count)
        return Score.of(found, time.perf_counter() - start)

    def check(self, arguments: Arguments) -> None:
        self._rivals(arguments)

    def _models(self, arguments: Arguments) -> tuple[Model, list[Model]]:
        """The study's model, and each candidate's before any parameter is fixed."""
        shared, models = self.experiment.build(**arguments), []
        for name, candidate in self._candidates.items():
            with naming(name):
                models.append(candidate.model.build(**arguments) if candidate.model else shared)
        return shared, models

    def _rivals(self, arguments: Arguments) -> list[tuple[Model, ScoredPrior, Restriction | None]]:
        rivals: list[tuple[Model, ScoredPrior, Restriction | None]] = []
        shared, models = self._models(arguments)
        for (name, candidate), model in zip(self._candidates.items(), models, strict=True):
            with naming(name):
                if model.outputs != shared.outputs:
                    raise InputError(f"it gives {model.outputs} outputs, not {shared.outputs}")
                part = Restriction(model.space, candidate.fix, candidate.tie)
                if listed := part.points(candidate.points):
                    prior = PointsPrior(model.space, part.expand(listed.points))
                    rivals.append((model, prior, None))
                else:
                    restricted = part.restrict(model)
                    rivals.append((restricted, given_prior(part.space, restricted), part))
        return rivals

    def _overlap(self, arguments: Arguments) -> Criterion:
        rng, count = generator(self.seed, "overlap"), max(_CLOUD // len(self._candidates), 8)
        points = []
        for _, prior, part in self._rivals(arguments):
            theta = prior.theta(prior.draw(count, rng))
            points.append(part.expand(theta) if part else theta)

        def forecasts(arguments: Arguments) -> tuple[Noise, Array]:
            """Every candidate's predictions, under the study's own noise."""
            shared, models = self._models(arguments)
            table = shared.forecast(shared.space.typical[None]).repeat(count * len(models), axis=0)
            parts = [model.predict(at) for model, at in zip(models, points, strict=True)]
            table[:, : shared.outputs] = np.concatenate(parts)
            return shared.noise, table[:, None]

        labels = np.repeat(np.arange(len(points)), count)
        overlap = Overlap(
            forecasts, np.full(len(labels), 1 / len(labels)), labels == labels[:, None]
        )
        return self._unsaturated(overlap, arguments)


def _farthest_apart(points: Array, count: int) -> list[int]:
    """Rows of `points` (n, k), each as far as can be from those before it."""
    rows, nearest = [0], np.full(len(points), np.inf)
    while len(rows) < count:
        gaps = points - points[rows[-1]]
        nearest = np.minimum(nearest, np.vecdot(gaps, gaps))
        rows.append(int(nearest.argmax()))
    return rows
