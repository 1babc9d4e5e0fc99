"""Rules for summing over each output, for built-in noise that has no rule of its own.

Continuous data get Gauss–Legendre panels between quantiles, which follow a width that varies.
"""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.models.blocks import Blocks
from priorsmith.models.noise.base import Noise, Outcomes
from priorsmith.models.varying import Varying

MOST_OUTPUTS = 3
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(8)
_PANEL = 6.5  # steps
_FARTHEST = 6.8  # normal scores
_LEAK = 1e-3  # of the probability, on a rule of step 1; finer ones must lose far less
_ROWS = 1500

# An output's own noise, and the columns of the forecasts that it takes
Factor = tuple[Noise, list[int]]


def factors_of(noise: Noise, outputs: int) -> list[Factor] | None:
    """None unless the outputs are few, and known to be independent."""
    if outputs > MOST_OUTPUTS or not _is_ours(noise):
        return None
    parts = [noise.part(kept) for kept in np.eye(outputs, dtype=bool)]
    places = {name: outputs + i for i, name in enumerate(noise.parameters)}
    return [(part, [i, *(places[n] for n in part.parameters)]) for i, part in enumerate(parts)]


def rule_for(factor: Factor, extent: Array, step: float, limit: int) -> Outcomes | None:
    """For data from the forecasts `extent`. None if no rule of `limit` nodes sums them to one."""
    noise, columns = factor
    forecasts = np.unique(extent[:, columns], axis=0)
    forecasts = forecasts[np.unique(np.linspace(0, len(forecasts) - 1, _ROWS).astype(int))]
    rng = np.random.default_rng(0)
    some = np.resize(rng.permutation(forecasts), (400, len(columns)))
    data = noise.sample(some, rng)
    counts = (data % 1 == 0).all() and np.ptp(data) > 0
    nodes, weights = _counts(data, limit) if counts else _panels(noise, forecasts, step, limit, rng)
    if not 0 < len(nodes) <= limit:
        return None
    masses = np.exp(noise.log_likelihood_table(nodes[:, None], some[:100])) * weights
    if not np.abs(masses.sum(axis=1) - 1).max() < (1e-9 if counts else _LEAK * step**3):
        return None
    kept = slice(np.flatnonzero(masses.max(axis=0) > 1e-16).max() + 1 if counts else None)
    return Outcomes(slice(columns[0], columns[0] + 1), nodes[kept, None], np.log(weights[kept]))


def _is_ours(noise: Noise) -> bool:
    if isinstance(noise, Blocks):
        return all(_is_ours(block) for block, _ in noise.blocks)
    family = noise.family if isinstance(noise, Varying) else type(noise)
    independent = family.part is Noise.part and noise.arguments.get("covariance") is None
    return independent and family.__module__.startswith("priorsmith.models.noise.")


def _counts(data: Array, limit: int) -> tuple[Array, Array]:
    nodes = np.arange(min(8 * data.max() + 30, limit + 1))
    return nodes, np.ones(len(nodes))


def _panels(
    noise: Noise, forecasts: Array, step: float, limit: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """No panel spans more than `_PANEL` steps of any forecast's normal score."""
    scores = np.linspace(-_FARTHEST, _FARTHEST, round(16 * _FARTHEST / (_PANEL * step)) + 1)
    quantiles = noise.draw(forecasts[:, None], scores[:, None], rng)[..., 0]
    starts, ends = quantiles[:, :-7].ravel(), quantiles[:, 7:].ravel()
    wide = ends > starts
    order = np.argsort(starts[wide])
    starts, ends = starts[wide][order], np.minimum.accumulate(ends[wide][order][::-1])[::-1]
    edges, last = [quantiles.min()], quantiles.max()
    while edges[-1] < last and len(edges) * len(_NODES) <= limit + len(_NODES):
        row = np.searchsorted(starts, edges[-1])
        edges.append(ends[row] if row < len(ends) else last)
    halves = np.diff(edges)[:, None] / 2
    nodes = np.array(edges[:-1])[:, None] + halves * (_NODES + 1)
    # All data below a detection limit are one outcome, whose likelihood is a probability.
    censored = edges[: int(noise.recorded(np.array([-np.inf]))[0] == edges[0])]
    return np.append(censored, nodes), np.append(np.ones(len(censored)), halves * _WEIGHTS)
