"""Nested sampling that replaces a third of its live points at a time, in large batches."""

from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within
from priorsmith.core.logs import log_sum_exp
from priorsmith.core.progress import progress
from priorsmith.core.seeds import generator
from priorsmith.nested.run import NestedRun, birth_contour, shell_volumes, weigh
from priorsmith.nested.walk import MEMORY, CountedLikelihood, LogLikelihood, Walker

MAX_DIMENSION = 200
MAX_ITERATIONS = 5000  # about 2,000 nats of compression
MAX_SEARCHED = 10_000_000  # numbers drawn in search of a point with any likelihood
PLATEAU_GROWTH = 32  # how far the live points may multiply to measure what rises from a plateau
PENALTY = -1e4  # a plateau this low is taken to mark where the likelihood is zero
FEWEST_RISEN = 25  # points above it, which measure the rest of the prior to a fifth
POORLY_MIXED = 0.3
UNREACHED = "the nested sampler never reached the known peak, so log Z may be too low"


@dataclass(frozen=True, eq=False)
class _Points:
    unit: Array
    values: Array
    births: Array

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> "_Points":
        return _Points(self.unit[rows], self.values[rows], self.births[rows])


@dataclass(frozen=True, eq=False)
class Start:
    """`points` (n, d), uniform where log L > `contour`, which holds exp(`log_volume`) of the prior.

    A run from here counts nothing below the contour, in its evidence or its volumes.
    """

    points: Array
    contour: float
    log_volume: float


def _merge(*parts: _Points) -> _Points:
    """All the points, in order of rising likelihood."""
    columns = zip(*((part.unit, part.values, part.births) for part in parts), strict=True)
    merged = _Points(*map(np.concatenate, columns))
    return merged[np.argsort(merged.values, kind="stable")]


def default_live_points(dimension: int) -> int:
    return 500 + 50 * dimension


def fewest_live_points(dimension: int) -> int:
    return 4 * (dimension + 4)


def out_of_reach(highest: float, dimension: int) -> float:
    """A peak above this is not the one that a run climbed, if `highest` is the best that it saw."""
    return highest + 3 + dimension


def nested_sample(
    log_likelihood: LogLikelihood,
    dimension: int,
    *,
    seed: int = 0,
    live_points: int | None = None,
    remainder: float = 0.01,
    peak: float = -np.inf,
    start: Start | None = None,
    memory: float = MEMORY,
) -> NestedRun:
    """Z = ∫ L(u) du over the unit cube, and weighted samples of L / Z.

    `log_likelihood` maps (n, d) to (n,), and may be flat or -inf in places. The run ends when the
    live points could add at most `remainder` of Z, were they all as good as the best of them or
    as `peak`, a log-likelihood known to be reached. Error falls as 1 / √`live_points`. A new
    point may keep the share `memory` of the variance of the one that it was moved from.
    """
    count = default_live_points(dimension) if live_points is None else live_points
    require_within(dimension, MAX_DIMENSION, "parameters for nested sampling")
    if count < (fewest := fewest_live_points(dimension)) or dimension < 1:
        raise InputError(
            f"nested sampling needs a parameter or more, and {fewest} live points "
            f"or more for {dimension}; it was given {count}"
        )
    likelihood = CountedLikelihood(log_likelihood)
    walker = Walker(likelihood, generator(seed, "nested"), memory)
    live, contour, first_volume = _first_points(likelihood, dimension, start)
    dead: list[_Points] = []
    counts: list[Array] = []
    log_volume, log_evidence = first_volume, -np.inf
    with progress("nested sampling", unit="contour") as bar:
        while len(dead) < MAX_ITERATIONS:
            live = _replenish(live, contour, count, walker)
            dying = _dying(live, count)
            headroom = max(live.values[-1], peak) + log_volume - log_evidence
            if dying == len(live) or headroom < np.log(remainder):
                break
            dead.append(live[:dying])
            counts.append(len(live) - np.arange(dying))
            shells, enclosed = shell_volumes(counts[-1], log_volume)
            log_evidence = float(log_sum_exp(np.append(log_evidence, shells + dead[-1].values)))
            contour, log_volume = birth_contour(dead[-1].values[-1]), enclosed[-1]
            live = live[dying:]
            bar.update()
    counts.append(np.arange(len(live), 0, -1))
    return _finish(_merge(*dead, live), counts, first_volume, walker, peak)


def sample_above(
    log_likelihood: LogLikelihood,
    run: NestedRun,
    threshold: float,
    count: int,
    *,
    seed: int = 0,
    memory: float = MEMORY,
) -> tuple[Array, Array]:
    """`count` points (count, d) uniform where log L > `threshold`, and their log-likelihoods."""
    contour = birth_contour(threshold)
    alive = (run.birth_contours <= contour) & (run.log_likelihoods > contour)
    if not alive.any():
        raise InputError(f"the run found no point with a log-likelihood above {threshold:g}")
    walker = Walker(CountedLikelihood(log_likelihood), generator(seed, "above"), memory)
    return walker.draw(run.points[alive], run.log_likelihoods[alive], contour, count)


def _first_points(
    likelihood: CountedLikelihood, dimension: int, start: Start | None
) -> tuple[_Points, float, float]:
    """The live points to begin with, their contour, and the log of its volume."""
    if start is None:
        return _Points(np.empty((0, dimension)), np.empty(0), np.empty(0)), -np.inf, 0.0
    contour, values = birth_contour(start.contour), likelihood(start.points)
    inside = values > contour
    if not inside.any():
        raise InputError(f"no starting point has a log-likelihood above {start.contour:g}")
    live = _Points(start.points, values, np.full(len(values), contour))[inside]
    return _merge(live), contour, start.log_volume + float(np.log(inside.mean()))


def _dying(live: _Points, count: int) -> int:
    """How many of the lowest points go next: down to two thirds of `count`, and all that tie."""
    return int(np.searchsorted(live.values, live.values[-(2 * count // 3) - 1], side="right"))


def _replenish(live: _Points, contour: float, count: int, walker: Walker) -> _Points:
    """`count` points above `contour`, and more while a plateau would leave too few of them."""
    if len(live) < count:
        live = _merge(live, _draw(live, contour, count - len(live), walker))
    while (survivors := len(live) - _dying(live, count)) < count // 3:
        if contour == -np.inf and live.values[0] < PENALTY and survivors < FEWEST_RISEN:
            if live.unit.size > MAX_SEARCHED:
                if live.values[-1] == -np.inf:
                    raise InputError(f"the likelihood is zero at all of {len(live):,} prior draws")
                break
        elif len(live) >= count * (PLATEAU_GROWTH if survivors or contour == -np.inf else 2):
            break
        live = _merge(live, _draw(live, contour, len(live), walker))
    return live


def _draw(live: _Points, contour: float, count: int, walker: Walker) -> _Points:
    if contour == -np.inf:
        unit = walker.rng.random((count, live.unit.shape[1]))
        values = walker.log_likelihood(unit)
    else:
        unit, values = walker.draw(live.unit, live.values, contour, count)
    return _Points(unit, values, np.full(count, contour))


def _finish(
    dead: _Points, counts: list[Array], log_volume: float, walker: Walker, peak: float
) -> NestedRun:
    log_volumes, log_weights, log_evidence, error = weigh(dead.values, np.concatenate(counts))
    memories = walker.memories
    memory = min(float(np.mean(memories)), 0.99) if memories else 0.0
    warnings = []
    if max(memories, default=0.0) > POORLY_MIXED:
        warnings.append(
            "the nested sampler's chains mixed poorly on thin or curved contours, so log Z may be "
            "further off than its error; more `live_points` help"
        )
    if peak > out_of_reach(dead.values[-1], dead.unit.shape[1]):
        warnings.append(UNREACHED)
    if dead.values[0] == dead.values[-1] < PENALTY:
        warnings.append(
            f"the log-likelihood is {dead.values[0]:g} at all of {len(dead):,} points, so a small "
            "region where it is higher may have been missed"
        )
    if len(counts) > MAX_ITERATIONS:
        warnings.append(f"nested sampling stopped at its limit of {MAX_ITERATIONS} contours")
    error *= np.sqrt((1 + memory) / (1 - memory))  # correlated points count for fewer
    return NestedRun(
        dead.unit,
        dead.values,
        dead.births,
        log_volumes + log_volume,
        log_weights,
        log_evidence + log_volume,
        float(error),
        walker.log_likelihood.evaluations,
        tuple(warnings),
    )
