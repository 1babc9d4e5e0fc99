"""Designs for a simulator.

One normal likelihood of all the candidate values steers the search. Each design that is reported
then gets a flexible likelihood of its own, which is tested on other simulations.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import stats

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.seeds import child_seed, generator
from priorsmith.core.space import Space
from priorsmith.design.choices import Choices
from priorsmith.design.criteria import Criterion
from priorsmith.design.goals import Arguments, Goal, Stage
from priorsmith.design.learnt import learnt_experiment
from priorsmith.design.measurements import Measurements
from priorsmith.design.question import Designs, ModelQuestion, Question
from priorsmith.design.result import Widths
from priorsmith.design.score import Score, lead
from priorsmith.design.simulations import Simulations, by_value, request
from priorsmith.design.subsets import Learnt, Neighbours
from priorsmith.design.target import spread
from priorsmith.learned.bound import contrastive_bound
from priorsmith.learned.prior import failures, require_successes
from priorsmith.learned.solve import solve_surrogate
from priorsmith.learned.surrogate import Surrogate, learn_surrogate
from priorsmith.models.simulator import Chunk, Simulator, failed_rows
from priorsmith.priors.result import OptimalPrior

_HEADROOM = 2.0  # nats below the log of the number of contrasts
_CONTRASTS = 4000
_PLANNING = 0.01  # nats, the tolerance of the optimal priors that judge between subsets
_AGREEMENT = 0.1  # nats


@dataclass(frozen=True, eq=False)
class SimulatorQuestion(Question):
    """`simulator` already has all the candidate values, `listed`, as its argument."""

    simulator: Simulator
    listed: list[Any]

    @property
    def request(self) -> Chunk:
        optimal, count = self.settings.prior == "optimal", self.settings.simulations
        return request(self.known, self.target, optimal, count, self.seed)

    def by_value(self, data: Array) -> Array:
        return by_value(self.simulator, data, len(self.listed), self.settings.simulations)

    @cached_property
    def simulations(self) -> Simulations:
        points = self.request
        data = self.simulator.run(points.theta, points.seed, self.by_value)
        require_successes(self.simulator, data)
        return Simulations(points.theta, self.by_value(data), self.listed)

    @cached_property
    def _goal(self) -> "SimulatedGoal":
        return SimulatedGoal(self)

    def goal(self) -> Goal:
        return self._goal

    def check(self, choices: Choices) -> None:
        self.simulations.require_effect(next(iter(choices.each)))

    def try_out(self, choices: Choices) -> None:
        if self.settings.prior != "posterior":  # whose points are not known yet
            self.by_value(self.simulator.try_first_chunk(self.request.theta, self.request.seed))

    def widths(self, designs: Designs) -> Widths:
        """Of the target alone, from its learnt posterior among the points that report."""
        goal, rows = self._goal, self.simulations.rows("report")
        truths, after = goal.learnt[rows][:_CONTRASTS], {}
        for name, (arguments, _) in designs.items():
            surrogate, data = goal.surrogate(arguments)
            noise, points = surrogate.model.noise, surrogate.model.forecast(truths)
            table = noise.log_likelihood_table(surrogate.summarise(data[rows][:1000]), points)
            np.fill_diagonal(table, -np.inf)
            table += generator(self.seed, "widths").gumbel(size=table.shape)
            after[name] = spread(truths[: table.shape[1]] - truths[table.argmax(axis=0)])
        return Widths(goal.space.names, spread(truths - np.roll(truths, 1, axis=0)), after)

    def signals(self, arguments: Arguments, measurements: Measurements, count: int) -> Array:
        data = self.simulations.data
        return data[~failed_rows(data.reshape(len(data), -1))]


class SimulatedGoal(Goal):
    """`learnt` (n, k) are the target's values, in `space`."""

    curve_points = 3

    def __init__(self, question: SimulatorQuestion) -> None:
        super().__init__(question.seed)
        self._question = question
        self._simulations, known, target = question.simulations, question.known, question.target
        theta, columns = self._simulations.theta, sorted(target.columns)
        self.learnt = target.quantity(theta) if target.derived and target.quantity else theta
        names = target.derived or known.names
        if columns:
            self.learnt, names = theta[:, columns], tuple(names[i] for i in columns)
        self._optimal = question.settings.prior == "optimal"
        boxed = self._optimal or (question.settings.prior == "given" and not target.derived)
        self.space = known.subspace(names) if boxed else _unbounded(names)
        self._solved: dict[Surrogate, OptimalPrior] = {}
        self._doubts: list[str] = []
        self._surrogates: dict[tuple[int, ...], Surrogate] = {}

    @cached_property
    def planner(self) -> Goal:
        question = self._question
        frame = _unbounded(question.known.names)
        frame = frame if question.settings.prior == "posterior" else question.known
        experiment = learnt_experiment(self._simulations, question.known, frame, self.seed)
        solver = question.solver.model_copy(update={"tolerance": _PLANNING})
        parts = question.known, question.target, question.settings, solver, self.seed, ()
        return ModelQuestion(*parts, experiment, {}).goal()

    @property
    def stages(self) -> list[Stage]:
        def of_subsets(stage: Stage, arguments: Arguments) -> Criterion:
            [name] = arguments
            return Learnt(self._simulations, name, stage(arguments))

        return [partial(of_subsets, stage) for stage in self.planner.stages]

    def second_opinion(self, arguments: Arguments) -> Criterion | None:
        """Where the normal likelihood does not tell what a flexible one finds in the data."""
        found, planned = self.judged(arguments), self.planner.judged(arguments)
        ceiling = _ceiling(len(self.learnt[self._simulations.rows("judge")]))
        gap = min(found.mutual_information, ceiling) - min(planned.mutual_information, ceiling)
        if abs(gap) < _AGREEMENT + 2 * lead(found, planned).error:
            return None
        if Neighbours.serves(self.surrogate(arguments)[1].shape[1], self.space.dimension):
            return Neighbours(self._simulations, self.learnt, self.seed)
        self._doubts.append(
            f"the values were chosen as if the data were nearly normal, which puts their "
            f"information at {planned.mutual_information:.2f} nats. Simulations confirm "
            f"{found.mutual_information:.2f}, so a better design may have been missed"
        )
        return None

    def surrogate(self, arguments: Arguments) -> tuple[Surrogate, Array]:
        """The likelihood learnt for one design, and all of that design's data."""
        simulations, rows = self._simulations, self._simulations.rows("learn")
        columns = simulations.locate(*arguments.values()) if arguments else (0,)
        data = simulations.cut(columns)
        if columns not in self._surrogates:
            seed = child_seed(self.seed, "design", "learn")
            found = learn_surrogate(self.space, self.learnt[rows], data[rows], seed)
            self._surrogates[columns] = found
        return self._surrogates[columns], data

    def score(self, arguments: Arguments, purpose: str) -> Score:
        start, (surrogate, data) = time.perf_counter(), self.surrogate(arguments)
        rows = self._simulations.rows("judge" if purpose == "judge" else "report")
        theta, budget = self.learnt[rows], len(self.learnt)
        found = contrastive_bound(surrogate, theta, data[rows])
        warnings = failures(int(failed_rows(data).sum()), budget) + self._doubts
        if found.value > _ceiling(len(theta)):
            warnings.append(
                f"{found.value:.1f} nats is near the most that simulations can confirm, so the "
                "information may be higher, and a better design may have been missed"
            )
        if self._optimal:
            found = self._capacity(surrogate, theta, found)
        details = {"mutual_information_is_lower_bound": not self._optimal, "simulations": budget}
        seconds = time.perf_counter() - start
        return Score(found.value, found.error, found.method, seconds, tuple(warnings), details)

    def _capacity(self, surrogate: Surrogate, theta: Array, bound: Estimate) -> Estimate:
        """That of the learnt likelihood, less what it claims beyond the `bound` at `theta`."""
        model, budget = surrogate.model, len(self.learnt)
        if surrogate not in self._solved:
            solver = self._question.solver
            self._solved[surrogate] = solve_surrogate(model, solver, budget, self.seed)
        solved = self._solved[surrogate]
        own = model.noise.sample(model.forecast(theta), generator(self.seed, "claim"))
        claim = contrastive_bound(Surrogate(model, lambda x: x, surrogate.family), theta, own)
        excess = max(claim.value - bound.value, 0)
        error = np.linalg.norm([bound.error, claim.error, solved.gap / 2, excess / 2])
        return Estimate(max(solved.mutual_information - excess, 0), float(error), "simulations")


def _unbounded(names: Sequence[str]) -> Space:
    """In this, networks scale the points by their own spread, as a posterior needs."""
    return Space(dict.fromkeys(names, stats.norm()))


def _ceiling(count: int) -> float:
    """The most nats that `count` simulations confirm without a bias."""
    return float(np.log(min(count, _CONTRASTS))) - _HEADROOM
