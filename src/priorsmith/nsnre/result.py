"""The outcome of NSNRE: the posterior, the checks on it, and the story of its rounds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.results import Tabular, with_warnings
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.nsnre.checks import LEVELS, coverage, verdicts
from priorsmith.nsnre.problem import Problem
from priorsmith.nsnre.records import Marginal, Round
from priorsmith.settings.infer import InferSettings

INTERVALS = {"68": [0.16, 0.84], "95": [0.025, 0.975]}


@dataclass(frozen=True, eq=False)
class Inference(Tabular):
    """With several `marginals`, the `posterior`'s groups of columns are drawn independently."""

    posterior: WeightedPoints
    effective_sample_size: float
    simulations: int
    stop_reason: str
    rounds: tuple[Round, ...]
    observation: Array
    target: Array  # the observation's summary
    warnings: tuple[str, ...]

    def __repr__(self) -> str:
        head = (
            f"Posterior from {self.simulations} simulations in {len(self.rounds)} rounds "
            f"(stopped: {self.stop_reason}), {self.effective_sample_size:.0f} effective samples"
        )
        return with_warnings([head, *self.posterior.describe()], self.warnings)

    @property
    def marginals(self) -> tuple[Marginal, ...]:
        """Each group of parameters after the last round; one group unless `marginals` was set."""
        return self.rounds[-1].marginals

    def to_columns(self) -> dict[str, Any]:
        return self.posterior.to_columns()

    def in_region(
        self, theta: Array, space: Space, network: Callable[..., Any] | None = None
    ) -> Array:
        """(n,) whether points (n, d) of the model's `space` survived every cut."""
        from priorsmith.nsnre.region import Region

        settings = InferSettings(marginals=[list(m.posterior.names) for m in self.marginals])
        problem = Problem(space, self.target, settings, 0, network=network)
        pairs = zip(problem.groups, self.marginals, strict=True)
        return np.all(
            [Region(problem, group, m.cuts).contains(theta) for group, m in pairs], axis=0
        )

    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        return {
            "simulations": self.simulations,
            "failed_simulations": sum(entry.failed for entry in self.rounds),
            "extra_simulations": self.rounds[-1].extra,
            "rounds": len(self.rounds),
            "stop_reason": self.stop_reason,
            "effective_sample_size": self.effective_sample_size,
            "parameters": _parameters(self.posterior),
            "checks": [_checks(marginal) for marginal in self.marginals],
            "history": [_history(entry) for entry in self.rounds],
            "warnings": list(self.warnings),
        }


def conclude(problem: Problem, rounds: Sequence[Round]) -> Inference:
    """Gather the rounds, of which those after a stop are dropped."""
    run = tuple(entry for entry in rounds if entry.marginals)
    last = run[-1]
    posteriors = [marginal.posterior for marginal in last.marginals]
    warnings = [warning for entry in run for warning in entry.warnings]
    for marginal in last.marginals:
        about = f"{', '.join(marginal.posterior.names)}: " if len(posteriors) > 1 else ""
        warnings += [about + warning for warning in marginal.warnings]
    return Inference(
        posteriors[0] if len(posteriors) == 1 else _side_by_side(posteriors, problem),
        min(posterior.effective_sample_size for posterior in posteriors),
        last.spent,
        str(last.stop_reason),
        run,
        problem.observation,
        problem.target,
        tuple(warnings),
    )


def _side_by_side(posteriors: list[WeightedPoints], problem: Problem) -> WeightedPoints:
    rng = generator(problem.seed, "nsnre", "marginals")
    count = int(max(posterior.effective_sample_size for posterior in posteriors))
    points = np.hstack([posterior.resample(count, rng) for posterior in posteriors])
    names = [name for posterior in posteriors for name in posterior.names]
    order = np.argsort([problem.space.index(name) for name in names])
    return WeightedPoints(
        tuple(names[i] for i in order), points[:, order], np.full(count, 1 / count)
    )


def _parameters(posterior: WeightedPoints) -> dict[str, dict[str, Any]]:
    columns = {
        "mean": posterior.mean(),
        "standard_deviation": posterior.standard_deviation(),
        "median": posterior.quantiles([0.5])[0],
    } | {f"interval_{name}": posterior.quantiles(levels).T for name, levels in INTERVALS.items()}
    return {
        name: {key: values[i].tolist() for key, values in columns.items()}
        for i, name in enumerate(posterior.names)
    }


def _checks(marginal: Marginal) -> dict[str, Any]:
    report: dict[str, Any] = {"parameters": list(marginal.posterior.names)}
    if marginal.fit is None or marginal.surprise is None:
        return report
    checks = marginal.fit.checks
    details = {
        "coverage": {"levels": list(LEVELS), "found": coverage(checks, np.array(LEVELS)).tolist()},
        "normalisation": {"integral": checks.normalisation, "error": checks.normalisation_error},
        "observation": {"nats_below_all_held_out": marginal.surprise},
    }
    for name, warning in verdicts(checks, marginal.surprise).items():
        report[name] = {"passed": warning is None} | details[name]
    return report


def _history(entry: Round) -> dict[str, Any]:
    estimators = [
        {
            "parameters": list(marginal.posterior.names),
            "log_prior_mass": marginal.log_volume,
            "widened": marginal.widened,
            "change": marginal.change,
            "noise": marginal.fit and marginal.fit.ratio.family,
            "held_out_log_density": marginal.fit and marginal.fit.ratio.scores,
            "sharpness": marginal.fit and float(marginal.fit.ratio.weights["sharpness"]),
            "parts": marginal.fit and list(marginal.fit.ratio.parts),
        }
        for marginal in entry.marginals
    ]
    counts = {"simulations": entry.simulations, "failed": entry.failed, "trained_on": entry.usable}
    return {"round": entry.number, **counts, "estimators": estimators}
