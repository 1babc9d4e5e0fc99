"""From a `design` section and its loaded parts to the question that the search and scores take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from priorsmith.core.errors import InputError
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.costly.sections import emulated_within
from priorsmith.design.choices import Choices, Cost
from priorsmith.design.experiment import Experiment
from priorsmith.design.question import ModelQuestion, Question
from priorsmith.design.score import Scored
from priorsmith.design.tabulated import tabulated
from priorsmith.design.target import Target
from priorsmith.models.model import Model
from priorsmith.models.simulator import Simulator
from priorsmith.posterior.next_prior import as_prior
from priorsmith.posterior.result import Posterior
from priorsmith.priors.optimal import solve_prior
from priorsmith.selection.candidate import Candidate
from priorsmith.settings.design import ChoiceSettings, DesignSettings
from priorsmith.settings.prior import PriorSettings


@dataclass(frozen=True, eq=False)
class Brief:
    """The `settings`, and what they refer to: functions, candidates and an earlier posterior."""

    settings: DesignSettings
    solver: PriorSettings
    seed: int
    quantity: Callable[..., Any] | None = None
    cost: Cost | None = None
    candidates: Mapping[str, Candidate[Experiment]] = field(default_factory=dict)
    posterior: Posterior | None = None

    def of_model(self, experiment: Experiment) -> tuple[Question, Choices]:
        settings = self.settings
        choices = Choices.read(settings.optimize, experiment.args, self.cost, settings.budget)
        experiment = experiment.for_choices(choices)
        space = experiment.build(**choices.arguments(choices.even())).space
        return ModelQuestion(*self._shared(space), experiment, self.candidates), choices

    def of_emulator(
        self, real: Experiment, emulator: Model, listed: Mapping[str, Any]
    ) -> tuple[Question, Choices]:
        """`emulator` has the values `listed` by `settings.simulated` in place of `real`'s."""
        if any(candidate.model for candidate in self.candidates.values()):
            raise InputError("with `calls`, no candidate of `design` may have a model of its own")
        [(name, values)] = listed.items()
        choices = Choices.read(self._among(listed), real.args, self.cost, self.settings.budget)
        real = real.for_choices(choices)
        experiment = replace(tabulated(real, emulator, name, values), emulator=emulator)
        return ModelQuestion(*self._shared(emulator.space), experiment, self.candidates), choices

    def of_simulator(
        self, simulator: Simulator, args: Mapping[str, Any], listed: Mapping[str, Any]
    ) -> tuple[Question, Choices]:
        """`simulator` has the values `listed` by `settings.simulated` in place of its `args`."""
        from priorsmith.design.simulated import SimulatorQuestion

        if self.settings.about == "candidates":
            raise InputError("`about: candidates` needs a model with a likelihood")
        among = self._among(listed, repeats=False)
        choices = Choices.read(among, args, self.cost, self.settings.budget)
        values = listed[among[0].arg] if among else [None]
        return SimulatorQuestion(*self._shared(simulator.space), simulator, values), choices

    def as_it_stands(self, model: Model | Simulator) -> tuple[Question, Choices]:
        """Of an experiment in which nothing is chosen."""
        if isinstance(model, Simulator):
            return self.of_simulator(model, {}, {})
        return self.of_model(Experiment(lambda: model, {}, emulator=model))

    def score(self, model: Model | Simulator) -> Scored:
        if self.settings.scores_capacity and isinstance(model, Simulator):
            from priorsmith.learned.prior import learn_prior

            return learn_prior(model, self.solver, self.seed)
        question = self.as_it_stands(model)[0]
        if self.settings.scores_capacity and isinstance(model, Model):
            return question.stated(solve_prior(model, self.solver, self.seed))
        return question.stated(question.goal().score({}, "report"))

    def emulated(self, model: Model, share: float = 1) -> Model:
        """`model`, or if it has `calls`, an emulator of it for a `share` of those that are left."""
        if self.posterior:
            within = self.posterior.posterior.resample(2000, generator(self.seed, "within"))
            return emulated_within(model, self.seed, share, within)
        bounded = self.settings.prior == "optimal" and model.space.bounded
        return emulated_within(model, self.seed, share, "bounds" if bounded else "prior")

    def _among(self, listed: Mapping[str, Any], **changes: Any) -> list[ChoiceSettings]:
        return [
            entry.model_copy(update={"among": listed[entry.arg], "bounds": None, **changes})
            for entry in self.settings.optimize
        ]

    def _shared(
        self, space: Space
    ) -> tuple[Space, Target, DesignSettings, PriorSettings, int, tuple[str, ...]]:
        """The fields of every `Question`."""
        settings, doubts = self.settings, self.posterior.warnings if self.posterior else ()
        if self.posterior:
            if self.posterior.posterior.names != space.names:
                names = ", ".join(self.posterior.posterior.names)
                raise InputError(f"the posterior is of {names}, not of this model's parameters")
            space = space.replaced(as_prior(self.posterior.posterior, space.parameters))
        named = settings.about if isinstance(settings.about, list) else []
        target = Target.read(space, self.quantity or named)
        doubts = tuple(f"of the posterior that this starts from: {text}" for text in doubts)
        return space, target, settings, self.solver, self.seed, doubts
