"""The mass of a density on the unit box, and weighted points that stand for it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.seeds import generator
from priorsmith.information.mutual import standard_error
from priorsmith.priors.box import arcsine, midpoints
from priorsmith.priors.continuous.tempering import LogDensity, temper

_EDGES = np.sin(np.linspace(0, np.pi / 2, 21)) ** 2  # of the bins that draws are shared among
_REPLICATES = 8
_ADAPTATIONS = 5
_FEWEST_EFFECTIVE = 100
_RUNS, _PARTICLES = 4, 500


@dataclass(frozen=True, eq=False)
class Integral:
    log_mass: Estimate
    unit: Array  # (n, d)
    weights: Array


def on_grid(log_density: LogDensity, counts: Array) -> Integral:
    """Chebyshev's product rule, with about `counts` (d,) nodes along the axes.

    Every third node makes a rule of its own, whose error is at least twice as large.
    """
    counts = 3 * np.ceil(counts / 3).astype(int)
    unit, log_terms = arcsine(midpoints(counts))
    log_terms += log_density(unit)
    coarse = log_terms.reshape(counts)[(slice(1, None, 3),) * len(counts)]
    value, rough = _log_mean(log_terms), _log_mean(coarse)
    error = abs(value - rough) / 2 if np.isfinite(rough) else np.inf
    return Integral(Estimate(value, error, "quadrature"), unit, _shares(log_terms))


def by_draws(log_density: LogDensity, d: int, size: int, tolerance: float, seed: int) -> Integral:
    """Importance sampling from a product of histograms, which learn the marginals (Lepage 1978).

    It takes some multiple of `size` points. A density too far from a product is tempered instead.
    """
    from scipy.stats import qmc

    rng = generator(seed, "integral")
    masses = np.tile(np.diff(_EDGES), (d, 1))
    for _ in range(_ADAPTATIONS):
        unit, log_terms = _mapped(qmc.Sobol(d, rng=rng).random(size // 4), masses)
        log_terms += log_density(unit)
        if _effective(log_terms) > 0.6 * len(unit):
            break
        masses = _adapted(masses, unit, log_terms)
    sequences = [qmc.Sobol(d, rng=rng) for _ in range(_REPLICATES)]
    unit, log_terms = np.empty((_REPLICATES, 0, d)), np.empty((_REPLICATES, 0))
    while True:
        count = max(unit.shape[1], size // 2 // _REPLICATES)
        added, log_added = _mapped(np.vstack([s.random(count) for s in sequences]), masses)
        log_added += log_density(added)
        unit = np.hstack([unit, added.reshape(_REPLICATES, count, d)])
        log_terms = np.hstack([log_terms, log_added.reshape(_REPLICATES, count)])
        weights = _shares(log_terms)
        # Few replicates can agree by chance, but not if one point holds much of the mass.
        error = max(float(standard_error(_REPLICATES * weights.sum(axis=1))), weights.max())
        if _effective(log_terms) < _FEWEST_EFFECTIVE * log_terms.size / (8 * size):
            return _tempered(log_density, d, seed)
        if error < tolerance or log_terms.size >= 8 * size:
            estimate = Estimate(_log_mean(log_terms), error, "sampled")
            return Integral(estimate, unit.reshape(-1, d), weights.ravel())


def _mapped(even: Array, masses: Array) -> tuple[Array, Array]:
    """Even points (n, d) as draws from histograms with `masses` (d, bins); and -log density."""
    unit, log_volumes = np.empty(even.shape), np.zeros(len(even))
    for i, own in enumerate(masses):
        levels = np.cumsum(own)
        unit[:, i] = np.interp(even[:, i], np.append(0, levels), _EDGES)
        log_volumes += np.log(np.diff(_EDGES) / own)[np.searchsorted(levels[:-1], even[:, i])]
    return unit.clip(1e-12, 1 - 1e-12), log_volumes


def _adapted(masses: Array, unit: Array, log_terms: Array) -> Array:
    """Toward the weighted points' marginals, as far as their number allows."""
    power = 1.0
    while _effective(power * log_terms) < len(unit) / 10 and power > 1e-3:
        power *= 0.7
    weights = _shares(power * log_terms)
    seen = np.array([np.histogram(column, _EDGES, weights=weights)[0] for column in unit.T])
    trust = 0.9 / (1 + 2 * masses.size / max(_effective(power * log_terms), 1e-9))
    trust = max(trust, 0.7 if len(masses) <= 12 else 0) * weights.sum()
    return trust * seen + (1 - trust) * masses


def _tempered(log_density: LogDensity, d: int, seed: int) -> Integral:
    def log_arcsine(unit: Array) -> Array:
        return -np.log(np.pi * np.sqrt(unit * (1 - unit))).sum(axis=1)

    def log_tilt(unit: Array) -> Array:
        return log_density(unit) - log_arcsine(unit)

    ends = []
    for run in range(_RUNS):
        rng = generator(seed, "jeffreys", run)
        start = rng.beta(0.5, 0.5, (_PARTICLES, d)).clip(1e-9, 1 - 1e-9)
        *_, last = temper(log_arcsine, log_tilt, start, 8 + d // 2, rng)
        ends.append(last)
    unit, log_masses = np.concatenate([end.unit for end in ends]), [end.log_mass for end in ends]
    estimate = Estimate(
        _log_mean(np.array(log_masses)), float(standard_error(log_masses)), "sampled"
    )
    return Integral(estimate, unit, np.full(len(unit), 1 / len(unit)))


def _log_mean(log_terms: Array) -> float:
    return float(logsumexp(log_terms) - np.log(log_terms.size))


def _shares(log_terms: Array) -> Array:
    return softmax(log_terms) if np.isfinite(log_terms).any() else np.zeros(log_terms.shape)


def _effective(log_terms: Array) -> float:
    weights = _shares(log_terms)
    return float(weights.sum() / ((weights**2).sum() + 1e-300))
