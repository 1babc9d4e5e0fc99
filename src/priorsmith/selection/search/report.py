"""Turns a ranking of fitted models into the search's result, and rows of the table."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from priorsmith.core.errors import InputError
from priorsmith.core.estimate import Estimate
from priorsmith.posterior.best_fit import fit_at
from priorsmith.posterior.climbs import log_likelihoods
from priorsmith.selection.criteria import penalised
from priorsmith.selection.search.result import Found, Search
from priorsmith.selection.search.trials import Trial, Trials
from priorsmith.selection.table import Row

MOST_RIVALS = 9
_SHOWN_WITHIN = 6.0  # in -2 log of the odds, which are then 20 to 1
_COLUMNS = {"evidence": "log_evidence", "nml": "log_nml"}


@dataclass(frozen=True, eq=False)
class Ranked:
    """`score` is on the scale of -2 log L. `exact` is the log of the evidence or NML, if known."""

    trial: Trial
    score: float
    exact: Estimate | None = None


def reported(
    trials: Trials, entries: list[Ranked], criterion: str, count: float | None
) -> tuple[Search, list[Row]]:
    """`entries` come best first. The runner-up is shown however far behind it is."""
    column, best = _COLUMNS.get(criterion, criterion), entries[0]
    models, rows = [], []
    for place, entry in enumerate(entries[: 1 + MOST_RIVALS]):
        behind, trial = entry.score - best.score, entry.trial
        if (place > 1 and behind > _SHOWN_WITHIN) or (best.exact and not entry.exact):
            break
        name, names = f"rival {place}" if place else "simplest", trials.model.space.names
        point = _tidied(trials, trial)
        restriction = trials.options.restriction(
            trial.choice, {names[i]: point[i] for i in trial.idle}
        )
        fix = {name: restriction.fix[name] for name in names if name in restriction.fix}
        free = [
            names[i] for i in np.flatnonzero(trial.needed) if names[i] in restriction.space.names
        ]
        members = {names[i] for group in trials.model.space.populations for i in group.columns}
        free = [name for name in free if name not in members]
        models.append(Found(name, fix, restriction.tie, free, behind))
        height = Estimate(trial.log_likelihood, 0.0, "best fit")
        scores = penalised(height, trial.dimension, count)
        scores |= {column: entry.exact} if entry.exact else {}
        fit = fit_at(trials.model, trials.data, np.array(point))
        fit = replace(fit, log_likelihood=trial.log_likelihood)
        rows.append(
            Row(name, restriction.describe() or "the whole model", trial.dimension, scores, fit)
        )
    fitted = sum(not trial.refusal for trial in trials.fitted.values())
    return Search(column, tuple(models), _chances(trials, entries), fitted, 0, 0), rows


def _tidied(trials: Trials, trial: Trial) -> list[float]:
    """The best point, with each idle parameter at one of its listed values if that does as well."""
    options, point = trials.options, np.array(trial.point)
    for column in trial.idle:
        values = options.value[options.of(column)]
        values = np.append(values[np.isfinite(values)], point[column])
        points = np.where(np.arange(len(point)) == column, values[:, None], point)
        for moved in points:
            with suppress(InputError):
                heights = log_likelihoods(trials.model, trials.data, np.array([point, moved]))
                if heights[0] == heights[1]:
                    point = moved
                    break
    return list(point.tolist())


def _chances(trials: Trials, entries: list[Ranked]) -> dict[str, float]:
    """The weight of the models that need each parameter, with all models alike beforehand.

    Most models were never fitted. So each sum is only over sets of models that differ in that
    parameter alone and are all known, which is exact if parameters matter independently.
    """
    options, ranked = trials.options, {entry.trial.choice for entry in entries}
    entries = [entry for entry in entries if entry.score < entries[0].score + 40]
    logs = -np.array([entry.score for entry in entries]) / 2
    needed = np.array([entry.trial.needed for entry in entries])

    def settled(trial: Trial, column: int) -> bool:
        others = map(trials.known, options.variants(trial.choice, column))
        return column in trial.idle or all(
            other and (other.choice in ranked or other.log_likelihood == -np.inf)
            for other in others
        )

    chances = {}
    for column in np.unique(options.owner).tolist():
        kept = np.array([settled(entry.trial, column) for entry in entries])
        kept |= not kept.any()
        chances[options.space.names[column]] = float(softmax(logs[kept]) @ needed[kept, column])
    return chances
