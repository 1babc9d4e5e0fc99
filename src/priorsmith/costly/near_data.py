"""An emulator that is exact where the posterior is, for one model or several parts of it.

Each round calls the model at the emulator's peaks, where its posterior is least sure, and where it
cannot rule out another mode. Calls at draws of the finished posterior then measure its error.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, real_array
from priorsmith.core.errors import InputError
from priorsmith.core.progress import progress
from priorsmith.core.seeds import child_seed, generator
from priorsmith.costly.scout import Outlook, Scout
from priorsmith.emulation.emulator import Emulator, Trainer
from priorsmith.emulation.process import Cells
from priorsmith.emulation.result import NATS, Emulation
from priorsmith.emulation.subject import Subject
from priorsmith.emulation.survey import (
    distinct,
    even_draws,
    first_calls,
    require_emulable,
    require_working,
)
from priorsmith.models.budget import Calls
from priorsmith.models.likelihood import Fittable
from priorsmith.models.model import Model
from priorsmith.posterior.fit import best_and_evidence
from priorsmith.selection.candidate import Restriction
from priorsmith.settings.fit import SearchSettings

_WANTED = 0.02  # nats, for the error of log L over the posterior
_TRUSTED = 0.15  # the same, beyond which a result warns
_LEAST_SEARCH, _MOST_SEARCH, _BLIND_SEARCH = 4, 20, 35  # batches that look for other modes
_ODD = 8.0  # times the usual error of a far call
_HOPELESS = 50.0  # nats below the best candidate
_LENIENCE = 0.02  # of a candidate's distance below the best one, as an error that is allowed


def allowed_error(behind: float) -> float:
    """In the log L of a candidate that is so far behind the best, before a result warns."""
    return _TRUSTED + 5 * _LENIENCE * behind


@dataclass(frozen=True, eq=False)
class _Check:
    """The errors of log L at `calls`, and the error that the emulator expects of its posterior."""

    calls: Calls
    errors: Array
    expected: float

    @property
    def error(self) -> float:
        if not len(finite := self.errors[np.isfinite(self.errors)]):
            return max(self.expected, 1.0 * bool(len(self.errors)))
        failed = math.log(len(self.errors) / len(finite))
        return max(math.hypot(math.sqrt(np.mean(finite**2)), failed), self.expected)


class _Campaign:
    def __init__(
        self,
        subject: Subject,
        observation: ArrayLike | None,
        parts: Mapping[str, Restriction],
        seed: int,
    ) -> None:
        self.subject, self.observation, self.seed = subject, observation, seed
        self.calls, self.inputs = first_calls(subject)
        self.present: Fittable
        self.present, self.data = subject.model.observed(observation)  # type: ignore[arg-type]
        self.kept = np.ones(self.calls.results.shape[1], dtype=bool)
        if observation is not None:
            self.kept[: np.size(observation)] = ~np.isnan(real_array(observation, "it")).ravel()
        self.scouts = {name: Scout(subject, part, self.heights) for name, part in parts.items()}
        self.trainer, self.pinned = Trainer(subject, self.inputs), self.calls[:0]
        self.gauge = subject.space.sample(200, generator(0, "gauge")).std(axis=0)

    def heights(self, results: Array, theta: Array) -> Array:
        """log L of these results at `theta`."""
        worked = ~np.isnan(results[:, 0]) & self.subject.space.allowed(theta)
        heights = np.full(len(theta), -np.inf)
        if not isinstance(self.present, Model):
            heights[worked] = results[worked, 0]
        elif worked.any():
            forecasts = self.present.forecast_of(results[worked][:, self.kept], theta[worked])
            heights[worked] = self.present.noise.log_likelihood(self.data, forecasts)
        return heights

    def call(self, role: str, theta: Array) -> Calls:
        new = self.subject.batch(role, theta)
        self.calls = distinct(self.calls + new, self.inputs)
        return new

    def train(self) -> Emulator:
        anchors, clouds, good, least = [], [], [], 2 * self.inputs.sum() + 4
        for scout in self.scouts.values():
            calls, below = scout.ranked(self.calls, self.inputs)
            anchors.append(calls[below <= 1.5 * scout.reach])
            good.append(calls.theta[below < 2 * scout.reach])
            clouds.append(calls.theta[: max((below < 3 * scout.reach).sum(), least)])
        anchor = sum([*anchors[1:], self.pinned[self.pinned.worked]], anchors[0])
        if len(cloud := np.vstack(clouds)) < least:
            cloud = self.calls.theta
        cells = self._cells(np.vstack(good)) if self.subject.scalar else None
        return self.trainer.train(self.calls, anchor if len(anchor) else None, cloud, cells)

    def _cells(self, good: Array) -> Cells | None:
        """One for each peak that has some of the `good` calls, and lies well apart from the rest.

        Between two modes a log L has a crease, which one smooth function fits badly.
        """
        peaks = np.vstack([scout.peaks for scout in self.scouts.values()])
        centres, cells = peaks[:1], None
        for peak in peaks[1:] if len(good) else ():
            trial = Cells(np.vstack([centres, peak]), self.gauge)
            own, next_nearest = np.sort(trial.distances(good), axis=1).T[:2]
            if len(set(trial.of(good))) > len(centres) and (own < 0.6 * next_nearest).all():
                centres, cells = trial.centres, trial
        return cells

    def look(self, emulator: Emulator, rng: np.random.Generator) -> dict[str, Outlook]:
        seen = {name: scout.look(emulator, rng) for name, scout in self.scouts.items()}
        if not (outlooks := {name: outlook for name, outlook in seen.items() if outlook}):
            raise InputError("the likelihood is zero at every point that was tried")
        return outlooks

    def lead(self, emulator: Emulator) -> Array | None:
        """θ of the highest far call whose log L stands out above what the others predict."""
        calls, far = emulator.calls, emulator.distances > 0
        if not (self.subject.scalar and far.sum() > 4 * len(self.inputs)):
            return None
        excess = (calls.results - emulator.left_out())[:, 0]
        shares = excess / (emulator.distances + 10)
        odd = far & (excess > 3) & (shares > _ODD * np.median(np.abs(shares[far])))
        return calls.theta[odd][calls.results[odd, 0].argmax()] if odd.any() else None

    def beside(self, point: Array, count: int, rng: np.random.Generator) -> Array:
        """Draws among the calls that are nearest to `point`."""
        space, d = self.subject.space, len(point)
        gaps = np.sort(np.linalg.norm((self.calls.theta - point) / self.gauge, axis=1))
        steps = rng.standard_normal((count, d)) * self.gauge * gaps[2 * d] / (1.5 * d**0.5)
        theta = (point + steps).clip(space.lower, space.upper)
        return theta[space.allowed(theta)]

    def posterior(self, emulator: Emulator, name: str, number: int) -> Array:
        """Draws θ of the posterior as the section itself would find it."""
        part, seed = self.scouts[name].part, child_seed(self.seed, "check", number)
        model, data = part.restrict(emulator.model(self.subject)).observed(self.observation)  # type: ignore[arg-type]
        search = SearchSettings(starts=32)
        found = best_and_evidence(model, data, search, seed, effective_samples=300)[1]
        return part.expand(found.posterior.resample(400, generator(seed, "draws")))

    def expected(self, emulator: Emulator, draws: Array) -> float:
        deviations = emulator.results_and_deviation(draws)[1]
        at_an_edge = np.mean(emulator.safety(draws) < 0.7)
        return math.hypot(math.sqrt(np.mean(deviations.clip(max=3) ** 2)), at_an_edge)

    def check(
        self, emulator: Emulator, draws: Mapping[str, Array], count: int
    ) -> dict[str, _Check]:
        shares = np.array_split(np.arange(count), len(draws))
        chosen = [
            _spread(own, len(share)) for own, share in zip(draws.values(), shares, strict=True)
        ]
        calls = self.call("check", np.vstack(chosen))
        emulated = emulator.model(self.subject).log_likelihood(self.observation, calls.theta)  # type: ignore[arg-type]
        with np.errstate(invalid="ignore"):
            errors = self.heights(calls.results, calls.theta) - emulated
        return {
            name: _Check(calls[share], errors[share], self.expected(emulator, draws[name]))
            for name, share in zip(draws, shares, strict=True)
        }


def _spread(draws: Array, count: int) -> Array:
    """`count` draws, evenly along the widest direction, so that each mode has its share."""
    scores = (draws - draws.mean(axis=0)) / (draws.std(axis=0) + 1e-300)
    order = np.argsort(scores @ np.linalg.svd(scores, full_matrices=False)[2][0], kind="stable")
    return draws[order[((np.arange(count) + 0.5) / max(count, 1) * len(draws)).astype(int)]]


def emulate_near_data(
    subject: Subject,
    observation: ArrayLike | None,
    parts: Mapping[str, Restriction],
    points: Array,
    allowance: int,
    seed: int,
) -> Emulation:
    """Within an `allowance` of new calls. It is also exact at `points` (k, d), if they are few."""
    budget = require_emulable(subject.model)
    most, batch = budget.spent + allowance, budget.batch
    seed = child_seed(seed, "near", budget.spent)
    run = _Campaign(subject, observation, parts, seed)
    if 0 < len(points) <= allowance // 4:
        run.pinned = run.call("points", points)
    size = batch or 2 * math.ceil(run.inputs.sum() / 2) + 2
    room = most - budget.spent
    checks = min(max(size * len(parts), 12), max(room // 8, min(3, room)))
    surveyed = 0
    while (wanted := 2 * (run.inputs.sum() + 2) - run.calls.worked.sum()) > 0:
        count = int(min(max(wanted, surveyed, batch or 0), (room - checks) // 2 - surveyed))
        if count <= 0:
            break
        run.call("survey", even_draws(subject.space, count, generator(seed, "survey", surveyed)))
        surveyed += count
    require_working(subject, run.calls)
    searched, number, wanted = 0, 0, _WANTED
    # Predictions show from afar where they could fit. A log L gives no sign of a narrow mode.
    least = size * (_BLIND_SEARCH if subject.scalar else _LEAST_SEARCH)
    with progress("emulating the posterior", most - budget.spent, "call") as bar:
        while True:
            number, before = number + 1, budget.spent
            rng, left = generator(seed, "near", number), most - budget.spent - checks
            emulator = run.train()
            outlooks = run.look(emulator, rng)
            top = max(outlook.height for outlook in outlooks.values())
            allowed = {name: _LENIENCE * (top - o.height) for name, o in outlooks.items()}
            wanting = [o for name, o in outlooks.items() if o.doubt > wanted + allowed[name]]
            count = min(max(size * max(len(wanting) // 2, 1), len(run.calls) // 20 * 2), left)
            share = count if not wanting else count // 4 * (left > 6 * size)
            far = np.empty((0, subject.space.dimension))
            if share > 0 and (wanting or searched < _MOST_SEARCH * size):
                name = list(outlooks)[number % len(outlooks)]
                far = run.scouts[name].unexplored(emulator, outlooks[name].height, rng)
                far = emulator.most_telling(far, np.ones(len(far)), share) if len(far) else far
            lead = run.lead(emulator) if not wanting else None
            if lead is not None and searched < 2 * least and left > 0:
                far = np.vstack([run.beside(lead, size, rng), far])[:left]
                count = max(count, len(far))
            elif not wanting and (blind := min(least - searched, left) - len(far)) > 0:
                blind = min(blind, max(2 * size, searched // 2))
                far = np.vstack([far, even_draws(subject.space, blind, rng)])
                count = max(count, len(far))
            theta = _next_points(emulator, list(outlooks.values()), wanting, far, count)
            if len(theta):
                run.call("refine", theta)
                searched += len(theta) if not wanting else len(far)
                if budget.spent > before:
                    bar.update(budget.spent - before)
                    continue
            draws = {name: run.posterior(emulator, name, number) for name in outlooks}
            expected = {name: run.expected(emulator, own) for name, own in draws.items()}
            unsure = [draws[name] for name in draws if expected[name] > 2 * wanted + allowed[name]]
            if unsure and left > 0:  # the section finds weight where the scouts did not
                pool = np.vstack(unsure)
                edge = 1 + 30 * (emulator.safety(pool) < 0.7)
                run.call("refine", emulator.most_telling(pool, edge, min(2 * size, left)))
                if budget.spent > before:
                    continue
            found = run.check(emulator, draws, checks)
            good = all(found[name].error < 3 * _WANTED + allowed[name] for name in found)
            if good or most - budget.spent < checks or budget.spent == before:
                return _concluded(emulator, found, outlooks, draws, budget.spent)
            wanted /= 2  # the emulator was too sure of itself


def _next_points(
    emulator: Emulator, outlooks: list[Outlook], wanting: list[Outlook], far: Array, count: int
) -> Array:
    if count <= 0:
        return far[:0]
    ranks = np.concatenate([np.arange(len(outlook.summits)) for outlook in outlooks])
    summits = np.vstack([outlook.summits for outlook in outlooks])[np.argsort(ranks, kind="stable")]
    theta = np.vstack([summits[: max(count // 3, len(wanting), 1)], far])[:count]
    if wanting and len(theta) < count:
        step = -(-len(wanting) // 4)
        pool = np.vstack([theta, *(outlook.bulk[::step] for outlook in wanting)])
        weights = [np.full(len(theta), 1e4), *(o.weights[: len(o.bulk) : step] for o in wanting)]
        chosen = emulator.most_telling(pool, np.concatenate(weights), count)
        theta = np.vstack([theta, [row for row in chosen if not (row == theta).all(axis=1).any()]])
    return theta[:count]


def _concluded(
    emulator: Emulator,
    checks: Mapping[str, _Check],
    outlooks: Mapping[str, Outlook],
    draws: Mapping[str, Array],
    spent: int,
) -> Emulation:
    errors = {name: check.error for name, check in checks.items()}
    leader = max(outlooks, key=lambda name: outlooks[name].height)
    warnings = []
    for name, error in errors.items():
        own = f"'{name}': " * (len(errors) > 1)
        behind = outlooks[leader].height - outlooks[name].height
        if error > allowed_error(behind):
            warnings.append(
                f"{own}after {spent:,} calls the emulator's log-likelihood is still off by "
                f"{error:.2g} within the posterior, so that and the evidence may be wrong. "
                "Raise `calls`, and check that the model is smooth"
            )
        elif outlooks[name].unproven and behind < _HOPELESS:
            warnings.append(
                f"{own}the calls ran out while the emulator had another peak that it could not "
                "rule out, so a mode may be missing. Raise `calls`"
            )
    measured = np.abs(checks[leader].errors)
    worst = float(measured[np.isfinite(measured)].max(initial=0))
    first, *rest = (check.calls for check in checks.values())
    return Emulation(
        emulator,
        sum(rest, first),
        errors[leader],
        worst,
        NATS,
        warnings=tuple(warnings),
        draws=draws[leader],
        parts=errors,
    )
