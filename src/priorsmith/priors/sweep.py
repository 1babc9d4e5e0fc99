"""Optimal priors along a swept setting, and the scaling law I ≈ ζ log K."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.results import Tabular, aligned, with_warnings
from priorsmith.information.geometry import principal_frame
from priorsmith.priors.result import OptimalPrior
from priorsmith.priors.scores import RivalScores

_COLUMNS = (
    "mutual_information",
    "upper_bound",
    "standard_error",
    "converged",
    "atoms",
    "mean_free_parameters",
    "representation",
)


@dataclass(frozen=True, eq=False)
class Sweep(Tabular):
    """`values` are numbers, or else labels. `positions` place each prior's atoms on one `axis`.

    I ≈ `zeta` log K + `intercept`; these are NaN where there are too few different K to fit.
    """

    over: str
    values: tuple[float | str, ...]
    priors: tuple[OptimalPrior, ...]
    axis: str
    positions: tuple[Array, ...]
    zeta: float
    zeta_error: float
    intercept: float
    rivals: tuple[RivalScores, ...] = ()

    def __repr__(self) -> str:
        rows = [
            [
                str(value),
                f"{prior.mutual_information:.4f}",
                f"{len(prior.atoms)} {prior.representation}",
            ]
            for value, prior in zip(self.values, self.priors, strict=True)
        ]
        return with_warnings(aligned([[self.over, "nats", "prior"], *rows]), self.warnings)

    @property
    def warnings(self) -> tuple[str, ...]:
        results: tuple[OptimalPrior | RivalScores, ...] = (*self.priors, *self.rivals)
        pairs = zip(self.values * 2, results, strict=False)
        return tuple(f"at {self.over} = {v}: {text}" for v, one in pairs for text in one.warnings)

    def to_columns(self) -> dict[str, Any]:
        summaries = [prior.summary() for prior in self.priors]
        return {self.over: self.values} | {key: [s.get(key) for s in summaries] for key in _COLUMNS}

    def atom_columns(self) -> dict[str, Any]:
        """Every atom of every prior. A parameter that a variant lacks is an empty cell."""
        rows = [
            {self.over: value, **dict(zip(prior.atoms.names, point, strict=True)), "weight": weight}
            for value, prior in zip(self.values, self.priors, strict=True)
            for point, weight in zip(
                prior.atoms.points.tolist(), prior.atoms.weights.tolist(), strict=True
            )
        ]
        names = dict.fromkeys(name for prior in self.priors for name in prior.atoms.names)
        return {key: [row.get(key) for row in rows] for key in (self.over, *names, "weight")}

    def rival_columns(self) -> dict[str, Any]:
        tables = [rivals.to_columns() for rivals in self.rivals]
        values = [value for value in self.values for _ in self.rivals[0].scores]
        return {self.over: values} | {key: [x for t in tables for x in t[key]] for key in tables[0]}

    def summary(self) -> dict[str, Any]:
        return {
            "over": self.over,
            "values": self.values,
            "zeta": self.zeta,
            "zeta_standard_error": self.zeta_error,
            "converged": all(prior.converged for prior in self.priors),
            "warnings": self.warnings,
        }


def gather_sweep(
    over: str,
    values: Sequence[Any],
    priors: Sequence[OptimalPrior],
    rivals: Sequence[RivalScores] = (),
) -> Sweep:
    """One prior for each of the `values` of the setting `over`, and perhaps its rivals."""
    if not all(isinstance(value, int | float) for value in values):
        values = [_label(value) for value in values]
    axis, positions = _positions(priors)
    beside = tuple(scores.beside(prior) for scores, prior in zip(rivals, priors, strict=False))
    return Sweep(over, tuple(values), tuple(priors), axis, positions, *fit_scaling(priors), beside)


def fit_scaling(priors: Sequence[OptimalPrior]) -> tuple[float, float, float]:
    """ζ, its standard error and the intercept, by least squares on the converged priors.

    Priors of two atoms are left out, as their I runs from 0 to log 2 while K stays put.
    """
    used = [prior for prior in priors if prior.converged and len(prior.atoms) > 2]
    used = [prior for prior in used if prior.representation == "atoms"]
    x = np.log([len(prior.atoms) for prior in used])
    y = np.array([prior.mutual_information for prior in used])
    if len(set(x)) < 2:
        return np.nan, np.nan, np.nan
    zeta, intercept = np.polyfit(x, y, 1)
    squares = ((y - zeta * x - intercept) ** 2).sum()
    error = np.sqrt(squares / (len(x) - 2) / (len(x) * x.var())) if len(x) > 2 else np.nan
    return float(zeta), float(error), float(intercept)


def _positions(priors: Sequence[OptimalPrior]) -> tuple[str, tuple[Array, ...]]:
    """The parameter if there is only one; else the predictions' widest axis, if they share one."""
    predictions = [prior.predictions for prior in priors if prior.predictions is not None]
    comparable = len(predictions) == len(priors) and len({y.shape[1] for y in predictions}) == 1
    if comparable and any(len(prior.atoms.names) > 1 for prior in priors):
        frame = principal_frame(np.vstack(predictions), most=1)
        return "principal axis 1 of the predictions", tuple(frame(y)[:, 0] for y in predictions)
    return priors[0].atoms.names[0], tuple(prior.atoms.points[:, 0] for prior in priors)


def _label(value: Any) -> str:
    return str(value["file"] if isinstance(value, dict) and "file" in value else value)
