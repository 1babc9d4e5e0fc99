"""The search in three stages: the whole model's fit, independent restarts, and their conclusion."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice, takewhile

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.errors import InputError, require_within, under
from priorsmith.core.estimate import Estimate
from priorsmith.core.progress import progress
from priorsmith.core.seeds import generator
from priorsmith.models.fit import require_continuous
from priorsmith.models.likelihood import Fittable, refuse_likelihood
from priorsmith.models.model import Model
from priorsmith.nested.sampler import MAX_DIMENSION
from priorsmith.posterior.best_fit import Fit
from priorsmith.posterior.checks import check_fit
from priorsmith.selection.criteria import UNCOUNTED, aic, bic
from priorsmith.selection.search.exact import exact_score, rough_score
from priorsmith.selection.search.moves import Moves, foreseeable
from priorsmith.selection.search.options import Choice, Options
from priorsmith.selection.search.report import Ranked, reported
from priorsmith.selection.search.result import Search
from priorsmith.selection.search.trials import Trial, Trials, Walked, global_fit
from priorsmith.selection.search.walk import MOST_SINGLE_MOVES, first_trial, score, walks
from priorsmith.selection.table import Row
from priorsmith.settings.select import SelectSettings

_WINDOW = 8.0  # in -2 log of the odds: the neighbours of models so near the best are fitted
_NEIGHBOURS, _COSTLY_NEIGHBOURS = 250, 80
_SWAPS = 30
_ROUGH_POOL, _FEWEST_EXACT, _MOST_EXACT, _EXACT_WINDOW = 40, 3, 20, 5.0
_TYPICAL_COUNT = 100  # data, where only a guide needs their number
Score = Callable[[Trial], float]


class Simplification:
    """The search that `settings.search` asks for. Making one refuses what cannot be done."""

    def __init__(
        self, model: Fittable, observation: ArrayLike | None, settings: SelectSettings, seed: int
    ) -> None:
        assert settings.search is not None
        self.settings, self.search, self.seed = settings, settings.search, seed
        with under("search"):
            if isinstance(model, Model) and observation is None:
                raise InputError("it needs an `observation`")
            require_within(model.space.dimension, MAX_DIMENSION, "parameters")
            require_continuous(model.space)
            self.options = Options(model.space, self.search)
            present, self.data = model.observed(observation)  # type: ignore[arg-type]
            self.model: Fittable = present
            self.count = settings.bic_m or len(self.data) or None
            if self.search.criterion == "nml":
                refuse_likelihood(model, "NML")
                model.space.require_box("NML")
            if self.search.criterion in ("bic", "aicc") and not self.count:
                raise InputError(UNCOUNTED)

    def penalty(self, dimension: int) -> float:
        """The criterion's own; BIC's guides the restarts of the evidence and NML."""
        if self.search.criterion == "aic":
            return float(aic(0, dimension))
        count = self.count or _TYPICAL_COUNT
        if self.search.criterion == "aicc":  # finite, so that a walk can leave such models
            return min(float(aic(0, dimension, count)), 1e9 * (dimension + 1))
        return float(bic(0, dimension, count))

    def whole_fit(self) -> Fit:
        return global_fit(self.model, self.data, self.settings.starts, self.seed)

    def restart(self, whole: Fit, number: int) -> Walked:
        rng, before = generator(self.seed, f"restart {number}"), self.model.calls
        trials = Trials(self.model, self.data, self.options, whole, rng)
        best = walks(trials, first_trial(trials, number, rng), self.penalty, rng)
        return Walked(tuple(trials.fitted.values()), best.choice, self.model.calls - before)

    def run(self, whole: Fit | None = None) -> tuple[Search, list[Row], list[str]]:
        whole = whole or self.whole_fit()
        return self.conclude(whole, [self.restart(whole, i) for i in range(self.search.restarts)])

    def conclude(
        self, whole: Fit, restarts: Sequence[Walked]
    ) -> tuple[Search, list[Row], list[str]]:
        """The result, the table's rows, and warnings."""
        rng, before = generator(self.seed, "conclusion"), self.model.calls
        trials = Trials(self.model, self.data, self.options, whole, rng)
        trials.add(trial for walked in restarts for trial in walked.trials)
        value: Score = partial(score, penalty=self.penalty)
        pool = [trial.choice for trial in sorted(trials.fitted.values(), key=value)]
        guided = self.search.criterion in ("evidence", "nml")
        if guided:
            pool, value = pool[:_ROUGH_POOL], cache(partial(rough_score, trials))
        ranked, warnings = self._surrounded(trials, pool, value, rng)
        if not ranked:
            raise InputError("search: no model that was tried can give these data")
        entries = [Ranked(trial, value(trial)) for trial in ranked]
        if guided:
            entries, doubts = self._made_exact(trials, entries)
            warnings += doubts
        agreeing = sum(any(t.choice == entries[0].trial.choice for t in w.trials) for w in restarts)
        if not guided and agreeing < 2 < len(restarts):
            warnings.append(
                f"only {agreeing} of {len(restarts)} restarts met the best model, so a better one "
                "may exist; raise `restarts`"
            )
        if refused := [trial.refusal for trial in trials.fitted.values() if trial.refusal]:
            warnings.append(f"{len(refused)} models could not be fitted. The first: {refused[0]}")
        if isinstance(self.model, Model):
            best = entries[0].trial
            check = check_fit(
                self.model, self.data, np.array(best.point), best.dimension, self.seed
            )
            warnings += check.warnings
        calls = self.model.calls - before + sum(walked.calls for walked in restarts)
        search, rows = reported(trials, entries, self.search.criterion, self.count)
        search = replace(search, restarts_agreeing=agreeing, calls=calls)
        return search, rows, [f"search: {warning}" for warning in warnings]

    def _surrounded(
        self, trials: Trials, choices: list[Choice], value: Score, rng: np.random.Generator
    ) -> tuple[list[Trial], list[str]]:
        """Fit the leader from all over its ranges, and the neighbours of the best models.

        Returns the models in order, once the leader stays the leader; and its warnings.
        """
        pool, surrounded = dict.fromkeys(choices), set()
        searched: dict[Choice, tuple[str, ...]] = {}
        dear = self.model.costly or not foreseeable(trials)
        allowed = (_COSTLY_NEIGHBOURS if dear else _NEIGHBOURS) + len(trials.fitted)
        with progress("rivals", unit="model") as bar:
            while ranked := [trials.fitted[choice] for choice in pool]:
                ranked = sorted((trial for trial in ranked if value(trial) < np.inf), key=value)
                if not ranked:
                    break
                here, limit = ranked[0], value(ranked[0]) + _WINDOW
                if leading := here.choice not in searched:
                    searched[here.choice] = trials.searched(here, self.settings.starts, self.seed)
                    here = trials.fitted[here.choice]
                else:
                    here = next((t for t in ranked if t.choice not in surrounded), here)
                    spent = len(trials.fitted) > allowed
                    if here.choice in surrounded or value(here) > limit or spent:
                        return ranked, list(searched[ranked[0].choice])
                moves = Moves(trials, here, self.penalty, rng)
                reach = score(ranked[0], self.penalty) + _WINDOW
                swaps = takewhile(lambda move: move.expected < reach, moves.all())  # noqa: B023
                for move in [*islice(moves.single(), MOST_SINGLE_MOVES), *islice(swaps, _SWAPS)]:
                    pool[trials.trial(move.choice, here, thorough=leading).choice] = None
                trials.trial(here.choice, here, thorough=True)
                surrounded.add(here.choice)
                bar.update()
        return [], []

    def _made_exact(self, trials: Trials, entries: list[Ranked]) -> tuple[list[Ranked], list[str]]:
        """True scores down the ranking, until no later model could come near the best.

        The others keep their approximate ones, moved by the typical difference.
        """
        done: list[Ranked] = []
        offsets: list[float] = []
        doubts: dict[str, None] = {}
        estimate: Estimate
        for entry in entries:
            hope = entry.score + min(offsets, default=0) - min((e.score for e in done), default=0)
            if len(done) >= (_FEWEST_EXACT if hope > _EXACT_WINDOW else _MOST_EXACT):
                if hope < 0:
                    doubts[
                        f"only the {_MOST_EXACT} most promising models got their true score, and "
                        "a later one may beat them; list those in question under `candidates`"
                    ] = None
                break
            estimate, notes = exact_score(trials, entry.trial, self.settings, self.seed)
            doubts |= dict.fromkeys(notes)
            done.append(Ranked(entry.trial, -2 * estimate.value, estimate))
            offsets.append(done[-1].score - entry.score)
        shift = float(np.median(offsets))
        rest = [replace(entry, score=entry.score + shift) for entry in entries[len(done) :]]
        return sorted(done, key=lambda entry: entry.score) + rest, list(doubts)
