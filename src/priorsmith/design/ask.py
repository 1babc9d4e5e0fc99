"""From a `design` section and its loaded parts to the question that the search and scores take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from priorsmith.core.errors import InputError
from priorsmith.core.space import Space
from priorsmith.design.choices import Choices, Cost
from priorsmith.design.experiment import Experiment
from priorsmith.design.question import ModelQuestion, Question
from priorsmith.design.score import Scored
from priorsmith.design.target import Target
from priorsmith.models.simulator import Simulator
from priorsmith.posterior.next_prior import as_prior
from priorsmith.posterior.result import Posterior
from priorsmith.priors.optimal import solve_prior
from priorsmith.selection.candidate import Candidate
from priorsmith.settings.design import DesignSettings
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
        experiment = experiment.with_counts({name: c.count for name, c in choices.each.items()})
        space = experiment.build(**choices.arguments(choices.even())).space
        return ModelQuestion(*self._shared(space), experiment, self.candidates), choices

    def of_simulator(
        self, simulator: Simulator, args: Mapping[str, Any], listed: Mapping[str, Any]
    ) -> tuple[Question, Choices]:
        """`simulator` has the values `listed` by `settings.simulated` in place of its `args`."""
        from priorsmith.design.simulated import SimulatorQuestion

        among = [
            entry.model_copy(update={"among": listed[entry.arg], "bounds": None, "repeats": False})
            for entry in self.settings.optimize
        ]
        choices = Choices.read(among, args, self.cost, self.settings.budget)
        values = listed[among[0].arg] if among else [None]
        return SimulatorQuestion(*self._shared(simulator.space), simulator, values), choices

    def score(self, model: Experiment | Simulator) -> Scored:
        """Of an experiment as it stands."""
        if isinstance(model, Experiment):
            if self.settings.scores_capacity:
                return solve_prior(model.build(), self.solver, self.seed)
            return self.of_model(model)[0].goal().score({}, "report")
        if self.settings.scores_capacity:
            from priorsmith.learned.prior import learn_prior

            return learn_prior(model, self.solver, self.seed)
        return self.of_simulator(model, {}, {})[0].goal().score({}, "report")

    def _shared(self, space: Space) -> tuple[Space, Target, DesignSettings, PriorSettings, int]:
        settings = self.settings
        if self.posterior:
            if self.posterior.posterior.names != space.names:
                names = ", ".join(self.posterior.posterior.names)
                raise InputError(f"the posterior is of {names}, not of this model's parameters")
            space = space.replaced(as_prior(self.posterior.posterior, space.parameters))
        named = settings.about if isinstance(settings.about, list) else []
        return space, Target.read(space, self.quantity or named), settings, self.solver, self.seed
