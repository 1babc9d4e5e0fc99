"""The best design.

Each of the goal's criteria proposes a design, and the true score judges between them.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from priorsmith.core.errors import InputError
from priorsmith.core.seeds import generator
from priorsmith.design.choices import Choices, Values
from priorsmith.design.criteria import Criterion
from priorsmith.design.goals import Arguments, Goal
from priorsmith.design.measurements import find_measurements
from priorsmith.design.objective import Objective, objective_of
from priorsmith.design.polish import slack
from priorsmith.design.question import Question
from priorsmith.design.result import OptimalDesign, Sketch
from priorsmith.design.score import Score, Scored, lead
from priorsmith.design.search import best_values, other_counts, promising

_DETAILS = ("mutual_information_is_lower_bound", "simulations", "calls", "emulator")
_STARTS = 60  # values in all the random starts together
_FEW = 40  # values; with more, a slow criterion gets one sweep


@dataclass(frozen=True, eq=False)
class _Leader:
    values: Values
    criterion: Criterion
    objective: Objective


def optimize(question: Question, choices: Choices) -> OptimalDesign:
    start = time.perf_counter()
    question.check(choices)
    goal = question.goal()
    best = search(goal, choices)
    score = goal.score(choices.arguments(best.values), "report")
    rivals, warnings = _rivals(goal, choices, best.values)
    for _, values, found in rivals.values():
        if values is not None and _ahead(found, score, errors=2):
            best, score = replace(best, values=best.objective.tidy(values)), found
    chosen = choices.arguments(best.values)
    scored = {name: (given, question.stated(found)) for name, (given, _, found) in rivals.items()}
    score = question.stated(score)
    curve = dict(_curve(goal, best, score, question.settings.counts))
    numeric = [name for name, choice in choices.each.items() if choice.numeric]
    slip = question.settings.slip
    return OptimalDesign(
        arguments=chosen,
        score=score,
        about=question.description,
        prior=question.prior_name,
        rivals={name: found for name, (_, found) in scored.items()},
        rival_arguments={name: arguments for name, (arguments, _) in scored.items()},
        slack={name: slack(best.objective, best.values, name, slip) for name in numeric},
        slip=slip,
        counts=tuple(curve),
        curve=tuple(curve.values()),
        widths=question.widths({"best": (chosen, score)} | scored),
        sketch=_sketch(question, choices, best),
        cost=choices.cost(best.values) if choices.cost_function else None,
        seconds=time.perf_counter() - start,
        warnings=(*score.warnings, *warnings),
        details={key: score.details[key] for key in _DETAILS if key in score.details},
    )


def search(goal: Goal, choices: Choices) -> _Leader:
    even = choices.even()
    first = goal.stages[0](choices.arguments(even))
    measurements = find_measurements(first, choices)
    objective = objective_of(first, choices, measurements)
    starts = _starts(choices, goal.seed, 1 if measurements and first.exact_gains else 4)
    starts = [even, *starts, *filter(None, [choices.present_values()])]
    if measurements and not choices.cost_function:
        starts = promising(objective, objective_of(first.coarse(), choices, measurements), starts)
    values = best_values(objective, starts)
    best = _Leader(values, first, objective)
    if not goal.planner.settled(objective(values), choices.arguments(values)):
        for stage in goal.stages[1:]:
            best = _challenged(best, stage(choices.arguments(best.values)), goal.planner)
    if criterion := goal.second_opinion(choices.arguments(best.values)):
        best = _challenged(best, criterion, goal)
    return best


def _starts(choices: Choices, seed: int, dearness: int) -> list[Values]:
    """Random designs: fewer for many values, and for a criterion that is slow."""
    rng, even = generator(seed, "starts"), choices.even()
    count = _STARTS // (dearness * sum(map(len, even.values())))
    return [choices.random(even, rng) for _ in range(min(count, 1 if choices.cost_function else 6))]


def _challenged(best: _Leader, criterion: Criterion, judge: Goal) -> _Leader:
    """The design that `criterion` leads to from the `best` so far, if it proves better."""
    choices, size = best.objective.choices, sum(map(len, best.values.values()))
    objective = objective_of(criterion, choices, best.objective.measurements)
    starts = [best.values, *_starts(choices, judge.seed, 8)[:2]]
    few = size <= _FEW
    values = best_values(objective, starts, polished=int(few), sweeps=4 if few else 1)
    if objective(values) > objective(best.values) + criterion.resolution:
        score, other = (judge.judged(choices.arguments(v)) for v in (values, best.values))
        # A density's scores share their draws, so most of their errors cancel.
        if _ahead(score, other, errors=0.5 if isinstance(score, Score) else 1.5):
            return _Leader(values, criterion, objective)
    return best


def _ahead(score: Scored, other: Scored, errors: float) -> bool:
    margin = lead(score, other)
    return margin.value > errors * margin.error + 1e-6


Rivals = dict[str, tuple[Arguments, Values | None, Scored]]


def _rivals(goal: Goal, choices: Choices, best: Values) -> tuple[Rivals, list[str]]:
    """The present and the even design: their arguments, their values if open, and their score."""
    even = choices.even({name: len(values) for name, values in best.items()})
    designs = {"present": (choices.present, choices.present_values())} if choices.present else {}
    if all(choice.numeric for choice in choices.each.values()):
        designs["even"] = choices.arguments(even), even if choices.affordable(even) else None
    rivals, warnings = {}, []
    for name, (arguments, values) in designs.items():
        try:
            rivals[name] = arguments, values, goal.score(arguments, "compare")
        except InputError as error:
            warnings.append(f"the {name} design could not be scored: {error}")
    return rivals, warnings


def _curve(
    goal: Goal, best: _Leader, score: Scored, counts: list[int] | None
) -> Iterator[tuple[int, Scored]]:
    """The best score for fewer and more measurements, whatever they cost."""
    free = replace(best.objective.choices, cost_function=None, budget=np.inf)
    names = _counted(best) if counts != [] else ()
    if not names:
        return
    objective = objective_of(best.criterion, free, best.objective.measurements)
    chosen, room = len(best.values[names[0]]), min(free.each[name].room for name in names)
    for count in sorted({chosen, *(counts or other_counts(chosen, room, goal.curve_points))}):
        if count == chosen:
            yield count, score
        elif count <= room:
            start = best.values | {name: free.each[name].even(count) for name in names}
            with suppress(InputError):  # one measurement may be too few for the model
                values = best_values(objective, [start], polished=0, sweeps=2)
                yield count, goal.score(free.arguments(values), "sketch")


def _counted(best: _Leader) -> tuple[str, ...]:
    """The lists whose length is the number of measurements: a shorter one gives fewer data."""
    choices, forecaster = best.objective.choices, best.criterion.forecaster
    if best.objective.measurements:
        return best.objective.measurements.names
    names = tuple(name for name, values in best.values.items() if len(values) > 1)
    fewer = best.values | {name: best.values[name][:-1] for name in names}
    with suppress(InputError):
        whole, less = (forecaster(choices.arguments(v))[1].shape[2] for v in (best.values, fewer))
        return names if less < whole else ()
    return ()


def _sketch(question: Question, choices: Choices, best: _Leader) -> Sketch | None:
    measurements = best.objective.measurements
    if measurements is None or len(measurements.names) > 1:
        return None
    choice = choices.each[measurements.names[0]]
    if not choice.numeric:
        return None
    options = choice.options(200)
    arguments = choices.arguments(best.values | {choice.name: options})
    signals = question.signals(arguments, measurements, len(options))
    return Sketch(choice.name, choice.numbers(options), np.quantile(signals, [0.05, 0.5, 0.95], 0))
