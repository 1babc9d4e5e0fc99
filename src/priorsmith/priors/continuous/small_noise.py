"""Estimates from Fisher's metric alone, for models that resolve too many points to sample."""

import math

import numpy as np
from scipy.special import ndtr, ndtri, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.seeds import generator
from priorsmith.models.fit import BLOCK
from priorsmith.models.model import Model
from priorsmith.models.symmetry import log_copies
from priorsmith.priors.box import arcsine
from priorsmith.priors.continuous.fisher import fisher_tangents
from priorsmith.priors.continuous.support import affordable
from priorsmith.priors.guide import guide

_ROOT_TWO_PI = math.sqrt(2 * math.pi)


def asymptotic_log_normalizer(model: Model, *, seed: int = 0) -> Estimate:
    """log Z of NML, as the mean over the box of Z for the model made linear at each point.

    For a linear model Z = Σ_S √det F_SS / (2π)^(|S|/2), over all subsets S of the parameters.
    One subset is drawn at each point, a parameter at a time. The full set alone gives Rissanen's
    formula; the others are the faces, which matter in directions that the noise hides.
    """
    rng, space = generator(seed, "asymptotic"), model.space
    unit, log_terms = arcsine(
        rng.uniform(1e-4, 1 - 1e-4, (affordable(model, 4096), space.dimension))
    )
    low, high = (space.from_box(unit * (1 + change)) for change in (-1e-8, 1e-8))
    stretch = (high - low) / (2e-8 * unit)
    edges = _metric_roots(guide(model), space.from_box(unit)) * stretch[:, None] / _ROOT_TWO_PI
    on_faces = np.zeros(len(unit))
    for i in range(space.dimension):
        edge = edges[:, :, i].copy()
        height = np.linalg.norm(edge, axis=1)
        log_terms += np.log1p(height)
        on_faces += height / (1 + height) ** 2
        direction = (
            edge * ((rng.random(len(unit)) * (1 + height) < height) / (height + 1e-300))[:, None]
        )
        edges -= direction[:, :, None] * (direction[:, None] @ edges)
    shares = softmax(log_terms)
    value = log_terms.max() - np.log(shares.max() * len(unit)) - log_copies(model)
    # Curvature spoils the faces' terms, so their share counts as error.
    error = np.hypot(np.sqrt(max(shares @ shares - 1 / len(unit), 0)), 2 * shares @ on_faces)
    return Estimate(max(float(value), 0.0), float(error), "asymptotic form")


def small_noise_information(model: Model, draws: Array, log_volume: float | None) -> Estimate:
    """I ≈ H(θ) - H(θ | x), with a Gaussian posterior at each of the prior's `draws` (n, d).

    `log_volume` is the normaliser of a Jeffreys prior, or None for the given distributions. In
    normal scores z of covariance Σ, the posterior's precision is Σ⁻¹ + F, so a direction that the
    noise hides adds nothing. That is exact for a linear model with Gaussian priors.
    """
    space, d = model.space, model.space.dimension
    scores = ndtri(space.to_unit(draws).clip(1e-7, 1 - 1e-7))
    stretch = (space.from_unit(ndtr(scores + 1e-3)) - space.from_unit(ndtr(scores - 1e-3))) / 2e-3
    roots = _metric_roots(model, draws) * stretch[:, None]
    factor = (
        np.eye(d) if log_volume is None else np.linalg.cholesky(np.cov(scores.T) + 1e-6 * np.eye(d))
    )
    resolution = np.linalg.svd(roots @ factor, compute_uv=False) + 1e-300
    if log_volume is None:
        terms = 0.5 * np.log1p(resolution**2).sum(axis=1)
    else:
        hidden = np.logaddexp(0, -2 * np.log(resolution)).sum(axis=1) / 2
        terms = log_volume - d / 2 * np.log(2 * np.pi * np.e) + hidden
    borderline = (resolution / (1 + resolution**2)).sum(axis=1).mean()
    error = np.hypot(terms.std() / np.sqrt(len(terms)), borderline)
    value = max(float(terms.mean()) - log_copies(model), 0.0)
    return Estimate(value, float(error), "small-noise estimate")


def _metric_roots(model: Model, theta: Array) -> Array:
    """R (n, min(d, m), d) with RᵀR the Fisher information."""
    blocks = np.array_split(theta, min(-(-4 * theta.size * model.outputs // BLOCK), len(theta)))
    return np.concatenate([np.linalg.qr(fisher_tangents(model, b).mT, mode="r") for b in blocks])
