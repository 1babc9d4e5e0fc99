"""A design's settings with their parts resolved: the model, what is known, and what to learn."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.costly.errors import stated_information
from priorsmith.design.choices import Choices, Values
from priorsmith.design.experiment import Experiment
from priorsmith.design.goals import (
    Arguments,
    CandidatesGoal,
    CapacityGoal,
    DensityGoal,
    Goal,
    PartialCapacityGoal,
)
from priorsmith.design.measurements import Measurements
from priorsmith.design.result import Widths
from priorsmith.design.score import Score, Scored
from priorsmith.design.target import Target
from priorsmith.selection.candidate import Candidate
from priorsmith.settings.design import DesignSettings
from priorsmith.settings.prior import PriorSettings

Designs = Mapping[str, tuple[Arguments, Scored]]


@dataclass(frozen=True, eq=False)
class Question(ABC):
    """`known` is the given distributions or the posterior. `solver` finds an optimal prior.

    `doubts` are the warnings that came with the posterior.
    """

    known: Space
    target: Target
    settings: DesignSettings
    solver: PriorSettings
    seed: int
    doubts: tuple[str, ...]

    @property
    def description(self) -> str:
        return "which candidate is true" if self.discriminates else self.target.description

    @property
    def prior_name(self) -> str:
        return "given" if self.discriminates else self.settings.prior

    @property
    def discriminates(self) -> bool:
        return self.settings.about == "candidates"

    @abstractmethod
    def goal(self) -> Goal: ...

    @abstractmethod
    def check(self, choices: Choices) -> None:
        """Refuse an argument that the model cannot take, or whose values make no difference."""

    @abstractmethod
    def try_out(self, choices: Choices) -> None:
        """As much of `check` as is quick."""

    def stated(self, score: Scored) -> Scored:
        """With the `doubts`, and the error of an emulator where there is one."""
        return replace(score, warnings=(*self.doubts, *score.warnings))

    @abstractmethod
    def widths(self, designs: Designs) -> Widths: ...

    @abstractmethod
    def signals(self, arguments: Arguments, measurements: Measurements, count: int) -> Array:
        """(n, count, q) what each of `count` measurements gives, at n draws of `known`."""


@dataclass(frozen=True, eq=False)
class ModelQuestion(Question):
    experiment: Experiment
    candidates: Mapping[str, Candidate[Experiment]]

    def goal(self) -> Goal:
        if self.discriminates:
            return CandidatesGoal(self.experiment, self.seed, self.candidates)
        if self.settings.prior != "optimal":
            return DensityGoal(self.experiment, self.seed, self.target, self.known)
        if self.target.columns:
            return PartialCapacityGoal(self.experiment, self.seed, self.target, self.known)
        return CapacityGoal(self.experiment, self.seed, self.solver)

    def stated(self, score: Scored) -> Scored:
        score, emulator = super().stated(score), self.experiment.emulator
        return stated_information(score, emulator) if emulator else score

    def try_out(self, choices: Choices) -> None:
        if self.experiment.emulator:  # which is not made yet, so nothing changes it
            self.goal().check(choices.arguments(choices.even()))
        else:
            self.check(choices)

    def check(self, choices: Choices) -> None:
        rng, even = generator(0, "effect"), choices.even()
        self.goal().check(choices.arguments(even))
        forecaster = self.experiment.forecaster(self.known.sample(8, rng)[:, None])

        def seen(values: Values) -> bytes:
            noise, forecasts = forecaster(choices.arguments(values))
            return forecasts.tobytes() + noise.embed(forecasts[:, 0]).tobytes()

        bases = [even, choices.random(even, rng)]
        for name, choice in choices.each.items():
            trials = np.unique([choice.random(choice.count, rng) for _ in range(16)], axis=0)
            same = (seen(base | {name: trial}) == seen(base) for base in bases for trial in trials)
            if all(same) and len(trials) > 1:
                raise InputError(f"the values of '{name}' change nothing that the model predicts")

    def widths(self, designs: Designs) -> Widths:
        """From the distance between each true point and a draw of its posterior."""
        known, target, after = self.known, self.target, {}
        draws = known.sample(2**15, generator(self.seed, "widths"))
        before = target.widths(known, draws, np.roll(draws, 1, axis=0))
        goal = DensityGoal(self.experiment, self.seed, target, known)
        for name, (arguments, score) in designs.items():
            found = score.widths if isinstance(score, Score) else None
            after[name] = np.minimum(goal.widths(arguments) if found is None else found, before)
        return Widths((*known.names, *target.derived), before, after)

    def signals(self, arguments: Arguments, measurements: Measurements, count: int) -> Array:
        model = self.experiment.build(**arguments)
        theta = self.known.sample(32 if model.costly else 1024, generator(0, "signals"))
        return measurements.split(model.noise.mean(model.forecast(theta)), count)
