"""An earlier posterior as the next prior: its samples become a smooth density with a map."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.copula import ScoreMixture
from priorsmith.core.errors import InputError
from priorsmith.core.marginals import Marginal, Normal, marginal_of
from priorsmith.core.points import WeightedPoints
from priorsmith.core.population import Member
from priorsmith.core.space import Linked, Space

_MOST_COMPONENTS = 24
_MOST_POINTS = 8000
_SAMPLES_PER_PARAMETER = 10
_ITERATIONS = 100


def as_prior(samples: WeightedPoints, ranges: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Entries of `parameters`. `ranges` has bounds, or a distribution whose bounds hold, for any.

    A parameter without one is unbounded, but keeps its sign if all the samples are positive.
    """
    held = samples.weights > 0
    samples = WeightedPoints(samples.names, samples.points[held], samples.weights[held])
    effective = samples.effective_sample_size
    if effective < _SAMPLES_PER_PARAMETER * (len(samples.names) + 2):
        raise InputError(f"{effective:.0f} effective samples are too few to stand for a prior")
    bases = {
        name: _base(name, values, samples.weights, (ranges or {}).get(name))
        for name, values in zip(samples.names, samples.points.T, strict=True)
    }
    if len(samples) > _MOST_POINTS:
        points = samples.resample(_MOST_POINTS, np.random.default_rng(0))
        samples = WeightedPoints(samples.names, points, np.full(_MOST_POINTS, 1 / _MOST_POINTS))
        effective = 1 / (1 / effective + 0.25 / _MOST_POINTS)
    scores = Space(bases).to_scores(samples.points).clip(-8, 8)
    joint = _mixture(samples.names, scores, samples.weights / samples.weights.sum(), effective)
    return {name: Linked(base, joint, name) for name, base in bases.items()}


def _base(name: str, values: Array, weights: Array, given: Any) -> Any:
    """A distribution over the parameter's range, in whose normal scores the mixture is fitted."""
    if not np.ptp(values) > 0:
        raise InputError(f"all samples of '{name}' are equal")
    unknown = given is None or isinstance(given, Member)
    marginal: Marginal | None = None if unknown else marginal_of(name, given)
    if marginal and marginal.discrete:
        raise InputError(f"'{name}' is discrete, and its posterior cannot be smoothed")
    if marginal and not (marginal.lower <= values.min() and values.max() <= marginal.upper):
        raise InputError(f"samples of '{name}' lie outside its bounds")
    if marginal and np.isfinite([marginal.lower, marginal.upper]).any():
        return marginal
    logged = not marginal and values.min() > 0
    moments = WeightedPoints((name,), (np.log(values) if logged else values)[:, None], weights)
    mean, width = moments.mean()[0], moments.standard_deviation()[0]
    if not logged:
        return Normal(mean, width)
    from scipy.stats import lognorm

    return lognorm(width, scale=np.exp(mean))


def _mixture(
    names: tuple[str, ...], scores: Array, weights: Array, effective: float
) -> ScoreMixture:
    """Split the widest component and refit, while Akaike's criterion (with a margin) gains."""
    d = len(names)
    cost = 1.5 * (d + 1) * (d + 2) / 2 / effective  # of one more component, in nats a sample
    shares = np.ones((1, len(scores)))
    best, best_value, failures = None, -np.inf, 0
    while len(shares) <= _MOST_COMPONENTS and failures < 2:
        mixture, shares, value = _maximised(names, scores, weights, shares, effective, cost / 200)
        value -= cost * len(shares)
        failures = 0 if value > best_value else failures + 1
        if not failures:
            best, best_value = mixture, value
        shares = _split(mixture, scores, weights, shares)
    assert best is not None
    return best


def _maximised(
    names: tuple[str, ...],
    scores: Array,
    weights: Array,
    shares: Array,
    effective: float,
    tolerance: float,
) -> tuple[ScoreMixture, Array, float]:
    """Expectation-maximisation from `shares` (K, n). Also gives them, and the mean log density."""
    d, value = len(names), -np.inf
    for _ in range(_ITERATIONS):
        held = shares * weights
        masses = held.sum(axis=1) + 1e-300
        means = held @ scores / masses[:, None]
        offsets = scores - means[:, None]
        scatter = (offsets.mT * held[:, None]) @ offsets
        # A few samples' worth of the others' shape keeps a component from shrinking onto one.
        pull = (d + 2) / effective
        shape = scatter.sum(axis=0) + 1e-12 * np.diag(scatter.sum(axis=0).diagonal())
        covariances = (scatter + pull * shape) / (masses + pull)[:, None, None]
        mixture = ScoreMixture(names, masses / masses.sum(), means, covariances)
        terms = mixture.log_components(scores)
        total = np.logaddexp.reduce(terms, axis=0)
        shares, last, value = np.exp(terms - total), value, float(weights @ total)
        if value - last < tolerance:
            break
    return mixture, shares, value


def _split(mixture: ScoreMixture, scores: Array, weights: Array, shares: Array) -> Array:
    """Halve the component whose own samples are least normal along one of its axes."""
    variances, axes = np.linalg.eigh(mixture.covariances)
    white = (scores - mixture.means[:, None]) @ axes / np.sqrt(variances[:, None])
    held = shares * weights / mixture.weights[:, None]
    skews = np.einsum("kn,kni,kn->ki", held, white, np.vecdot(white, white))
    bends = np.einsum("kn,kni,knj->kij", held, white, white**2)
    tails = np.einsum("kn,kni->ki", held, white**4) - 3
    oddness = (skews**2 / 6 + (bends**2).sum(axis=1) / 2 + tails**2 / 12) * mixture.weights[:, None]
    oddness[:, -1] += 0.01 * mixture.weights
    k, axis = np.unravel_index(oddness.argmax(), oddness.shape)
    side = 0.5 + 0.5 * np.tanh(2 * white[k, :, axis])
    return np.vstack([np.delete(shares, k, axis=0), shares[k] * side, shares[k] * (1 - side)])
