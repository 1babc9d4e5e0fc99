"""An emulator that is good all over a region: the bounds, the prior, or a posterior.

Batches of growing size go where it is least sure. Calls at fresh draws then measure its error.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.progress import progress
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.emulation.emulator import Emulator, Trainer
from priorsmith.emulation.result import WIDTHS, Emulation
from priorsmith.emulation.subject import Subject
from priorsmith.emulation.survey import distinct, first_calls, require_working
from priorsmith.models.budget import Calls

Draw = Callable[[int, np.random.Generator], Array]

_GROWTH = 0.5  # of the calls so far, for the next batch
_MOST_AT_ONCE = 600
_FAILED = 3.0  # noise widths that stand for a failure which the emulator did not foresee


@dataclass(frozen=True)
class Aim:
    """A root mean square error that is `wanted`, within `most` new calls, `checks` included.

    Work ends early if the largest error stalls below `useful`, or is not on its way there and the
    emulator is `optional`.
    """

    wanted: float
    useful: float
    most: int
    checks: int
    batch: int
    optional: bool = False


def whole(space: Space) -> Draw:
    """Within the bounds, with weight on their faces and corners. The prior serves for no bounds."""
    boxed = np.isfinite(space.upper - space.lower)
    box = space.subspace(np.array(space.names)[boxed].tolist()) if boxed.any() else None

    def draw(count: int, rng: np.random.Generator) -> Array:
        inner = space.sample(count, rng)
        if box is None:
            return inner
        unit = np.sin(np.pi / 2 * rng.random((count, box.dimension))) ** 2
        unit = np.where(
            rng.random(unit.shape) < 0.8 * rng.random((count, 1)) ** 2, unit.round(), unit
        )
        outer = inner.copy()
        outer[:, boxed] = box.from_box(unit)
        return np.where((space.allowed(outer) & (np.arange(count) % 4 > 0))[:, None], outer, inner)

    return draw


def around(space: Space, points: Array) -> Draw:
    """Near the equally weighted `points` (k, d) of a posterior, and a little beyond them."""

    def draw(count: int, rng: np.random.Generator) -> Array:
        own, first, second = points[rng.integers(len(points), size=(3, count))]
        moved = (own + 0.1 * (first - second)).clip(space.lower, space.upper)
        return np.where(space.allowed(moved)[:, None], moved, own)

    return draw


def emulate_region(
    subject: Subject, draw: Draw, aim: Aim, seed: int, local: bool = False
) -> Emulation | None:
    """If the region is `local`, earlier calls count by how near they come to the new ones."""
    before = subject.spent
    calls, inputs = first_calls(subject)
    trainer, history, own = Trainer(subject, inputs), list[tuple[int, float]](), calls[:0]

    def left() -> int:
        return aim.most - aim.checks - (subject.spent - before)

    def call(role: str, theta: Array) -> Calls:
        nonlocal calls, own
        new = subject.batch(role, theta)
        calls, own = distinct(calls + new, inputs), own + new[new.worked]
        return new

    count = min(max(aim.batch, 3 * int(inputs.sum()) + 3), max(left(), 0))
    if count and (local or len(calls) < count):
        call("survey", draw(count, generator(seed, "survey")))
    require_working(subject, calls)
    with progress("emulating", unit="call") as bar:
        while True:
            rng, spent = generator(seed, "region", len(calls)), subject.spent
            anchors = own if local and len(own) else None
            emulator = trainer.train(calls, anchors)
            errors = left_out_errors(subject, emulator)
            inside = errors[emulator.distances == 0]
            history.append((len(calls), math.sqrt(np.mean(inside**2))))
            if aim.optional and _hopeless(history, aim):
                return None
            # An optional emulator is there to save time, and each call makes it slower.
            wanted = aim.wanted * max(aim.optional * (len(calls) / 200) ** 2, 1)
            done = history[-1][1] < min(3 * wanted, aim.useful / 5) or _stalled(
                history, inside.max(), aim
            )
            count = min(max(aim.batch, 2 * int(_GROWTH * len(inside) / 2)), _MOST_AT_ONCE, left())
            if count > 0 and not done:
                call("refine", _telling(emulator, errors, draw(3 * count + 200, rng), count))
            if subject.spent == spent:
                fresh = _unseen(draw(4 * aim.checks, rng), calls, inputs)[: aim.checks]
                found = measured(subject, emulator, call("check", fresh))
                if found.worst < aim.useful or left() < aim.batch or subject.spent == spent:
                    return found
            bar.update(subject.spent - spent)


def measured(subject: Subject, emulator: Emulator, checks: Calls) -> Emulation:
    found = emulator.mender(subject)(emulator.results(checks.theta), checks.theta)
    errors = held_out_errors(subject, checks, found)
    return Emulation(emulator, checks, math.sqrt(np.mean(errors**2)), float(errors.max()), WIDTHS)


def held_out_errors(subject: Subject, checks: Calls, found: Array) -> Array:
    """(n,) in noise widths."""
    foreseen = np.isnan(found[:, 0])
    errors = np.where(foreseen == checks.worked, _FAILED, 0.0)
    if (both := checks.worked & ~foreseen).any():
        errors[both] = subject.errors(checks[both], found[both])
    return np.nan_to_num(errors, nan=1e30).clip(max=1e30)


def left_out_errors(subject: Subject, emulator: Emulator) -> Array:
    calls = emulator.calls
    return held_out_errors(
        subject, calls, emulator.mender(subject)(emulator.left_out(), calls.theta)
    )


def _unseen(theta: Array, calls: Calls, inputs: Array) -> Array:
    """The rows that are new, each once: a corner is drawn again and again."""
    both = np.vstack([calls.theta, theta])
    first = np.unique(both[:, inputs], axis=0, return_index=True)[1]
    return both[np.sort(first[first >= len(calls)])]


def _telling(emulator: Emulator, errors: Array, pool: Array, count: int) -> Array:
    """The process expects the same roughness everywhere; its errors show where there is more."""
    surprises = errors / emulator.process.left_out()[1]
    weights = np.sqrt((surprises / (np.median(surprises) + 1e-300)).clip(0.3, 100))
    pool = _unseen(pool, emulator.calls, emulator.inputs)
    return emulator.most_telling(pool, weights[emulator.nearest(pool)], count)


def _halved(history: list[tuple[int, float]]) -> tuple[int, float] | None:
    """The last count and error at half as many calls as now, or fewer."""
    return next((entry for entry in reversed(history) if 2 * entry[0] <= history[-1][0]), None)


def _stalled(history: list[tuple[int, float]], worst: float, aim: Aim) -> bool:
    """An error that has stopped falling is the solver's own noise, and no more calls help."""
    earlier = _halved(history)
    return bool(earlier and history[-1][1] > 0.6 * earlier[1] and worst < aim.useful)


def _hopeless(history: list[tuple[int, float]], aim: Aim) -> bool:
    """Whether the error would stay too large even if it fell twice as steeply as of late."""
    (count, error), earlier = history[-1], _halved(history)
    if earlier is None or count < aim.most / 10:
        return False
    power = math.log(earlier[1] / error) / math.log(count / earlier[0])
    return bool(error * (count / aim.most) ** max(2 * power, 1.5) > aim.useful / 2)
