"""Whether the data could have come from the model, and what they leave undecided.

Each statistic of the residuals is set against its values on replicated data, so the check needs no
formula for the noise, and serves simulators too.
"""

from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.models.model import Model

FALSE_ALARMS = 2e-4  # the chance that each statistic flags sound data
FEWEST_REPLICATES = 40
_TAIL = 0.1  # the share of the replicates from which a statistic's tail is extrapolated
_REPLICATES, _MOST_NUMBERS = 512, 200_000
_FEWEST_IN_A_SERIES = 8
_HEAVY = 36  # normal noise has no squares this far above their mean
_EXACT = 1e-6  # a χ² so small comes from a trial without noise, which needs no warning
_OUTLIER = 3.0  # larger residuals count as this in the autocorrelation


@dataclass(frozen=True)
class DataCheck:
    """Statistics of the residuals. `failures` has a sentence for each one that is out of reach.

    Its keys are among `too_far`, `too_close`, `outlier` and `autocorrelated`.
    """

    chi_squared: float
    data: int
    largest_residual: float
    autocorrelation: float
    failures: dict[str, str]

    @property
    def too_far(self) -> bool:
        """Whether the data lie further from the model than its noise allows."""
        return "too_far" in self.failures or "outlier" in self.failures

    @property
    def warnings(self) -> tuple[str, ...]:
        misfits = "; ".join(text for key, text in self.failures.items() if key != "too_close")
        close = self.failures.get("too_close")
        far = misfits and f"the model does not fit the data: {misfits}"
        return tuple(filter(None, [far, close]))


def check_residuals(observed: Array, replicated: Array, fitted: int = 0) -> DataCheck:
    """Residuals (m,) against those (n, m) of replicated data.

    `fitted` parameters were tuned to the observation, and so lowered its χ² alone.
    """
    residuals = np.nan_to_num(np.vstack([observed, replicated])).clip(-1e100, 1e100)
    squares, count = residuals**2, len(observed)
    total, largest, lagged = squares.sum(axis=1), squares.max(axis=1), _autocorrelation(residuals)
    worst, failures = int(squares[0].argmax()), {}
    expected = f"where about {np.median(total[1:]):.3g} is expected"
    # Tails are continued as exponential ones: of the root, or of the logarithm for power laws.
    scaled = _log if largest[1:].max() > _HEAVY * squares[1:].mean() else np.sqrt
    if _out_of_reach(scaled(total)):
        failures["too_far"] = f"χ² is {total[0]:.4g} for {count} data, {expected}"
    elif _out_of_reach(scaled(largest)):
        failures["outlier"] = f"datum {worst + 1} is {largest[0] ** 0.5:.3g} noise widths off"
    free = squares[1:].mean(axis=0).argsort()[: max(count - fitted, 0)]
    lowered = np.append(total[0], squares[1:, free].sum(axis=1))
    if len(free) and total[0] > _EXACT and _out_of_reach(-_log(lowered)):
        failures["too_close"] = (
            f"χ² is only {total[0]:.4g} for {count} data, {expected}, so the noise seems overstated"
        )
    noisy = total[0] > _EXACT and "too_close" not in failures
    if count >= _FEWEST_IN_A_SERIES and noisy and _out_of_reach(lagged):
        failures["autocorrelated"] = (
            f"neighbouring residuals are alike (autocorrelation {lagged[0]:.2f})"
        )
    return DataCheck(float(total[0]), count, float(residuals[0, worst]), float(lagged[0]), failures)


def check_replicates(data: Array, replicates: Array, fitted: int = 0) -> DataCheck:
    """`data` (m,) against (n, m) simulations from the posterior, of which there are 40 or more."""
    rows = np.vstack([data, replicates])  # the observation too, so that all rows are treated alike
    deviations = rows - np.median(rows, axis=0)
    widths = np.sqrt(np.pi / 2) * np.abs(deviations).mean(axis=0)
    residuals = deviations / np.where(widths > 0, widths, 1)
    return check_residuals(residuals[0], residuals[1:], fitted)


def check_fit(model: Model, data: Array, point: Array, fitted: int, seed: int = 0) -> DataCheck:
    """`data` against the noise about the prediction at `point` (d,)."""
    forecast, noise = model.forecast(point[None]), model.noise
    count = int(np.clip(_MOST_NUMBERS // len(data), 2 * FEWEST_REPLICATES, _REPLICATES))
    forecasts = np.repeat(forecast, count, axis=0)
    replicates = noise.sample(forecasts, generator(seed, "replicates"))
    return check_residuals(
        noise.residuals(data, forecast[0]), noise.residuals(replicates, forecasts), fitted
    )


def _log(statistic: Array) -> Array:
    return np.log(statistic + 1e-300)


def _autocorrelation(residuals: Array) -> Array:
    """(n, m) -> (n,), at a lag of one datum."""
    tame = residuals.clip(-_OUTLIER, _OUTLIER)
    return (tame[:, 1:] * tame[:, :-1]).sum(axis=1) / ((tame**2).sum(axis=1) + 1e-300)


def _out_of_reach(statistic: Array) -> bool:
    """Whether the first value is too large to be one of the others.

    Counts can tie throughout the tail, which then has no width; a margin stands in for it.
    """
    tail = np.sort(statistic[1:])[-max(round(_TAIL * len(statistic)), 8) - 1 :]
    excess = (tail[1:] - tail[0]).mean()
    limit = tail[0] + excess * np.log(len(tail) / len(statistic) / FALSE_ALARMS)
    return bool(statistic[0] > max(limit, tail[-1] + (np.diff(tail) == 0).mean()))


@dataclass(frozen=True)
class Undecided:
    """Parameters that the data leave `open`, and those `piled` at the `lower` or `upper` bound."""

    open: tuple[str, ...]
    piled: dict[str, str]

    @property
    def warnings(self) -> tuple[str, ...]:
        piled = [
            f"the posterior of '{name}' is piled at its {side} bound: the data give only a limit, "
            "or the range is too narrow"
            for name, side in self.piled.items()
        ]
        names = ", ".join(f"'{name}'" for name in self.open)
        return (*piled, *[f"these data leave {names} open over the whole prior"] * bool(names))


def undecided(posterior: WeightedPoints, space: Space) -> Undecided:
    """`posterior` may have some of the parameters of `space`.

    Open: every tenth of the prior keeps over a third of its weight. Piled: the density does not
    fall toward a bound, and nine tenths of the weight lie in that half of the prior.
    """
    columns = [space.index(name) for name in posterior.names]
    deciles = np.sort(space.sample(1000, generator(0, "deciles"))[:, columns], axis=0)[100::100]
    quantiles = posterior.quantiles([0.1, 0.5, 0.9])
    unsettled, piled = [], {}
    for i, (name, column) in enumerate(zip(posterior.names, columns, strict=True)):
        edges, (low, median, high) = np.unique(deciles[:, i]), quantiles[:, i]
        shares = np.bincount(edges.searchsorted(posterior.points[:, i]), posterior.weights, 10)
        lower, upper = space.lower[column], space.upper[column]
        if shares[: len(edges)].min() > 0.1 / 3 and (len(edges) < 9 or shares[9] > 0.1 / 3):
            unsettled.append(name)
        elif space.discrete[column]:
            continue
        elif high < deciles[4, i] and _piled(space, column, lower, low, median):
            piled[name] = "lower"
        elif low > deciles[4, i] and _piled(space, column, upper, high, median):
            piled[name] = "upper"
    return Undecided(tuple(unsettled), piled)


def _piled(space: Space, column: int, bound: float, decile: float, median: float) -> bool:
    """A level density puts its first decile a fifth of the way from the bound to the median."""
    if not np.isfinite(bound):
        return False
    ends = np.array([bound, decile, median])
    bound, decile, median = np.log(ends) if space.log_scaled[column] else ends
    return bool(abs(decile - bound) < 0.22 * abs(median - bound))
