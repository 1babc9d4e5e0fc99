"""The volume element of Fisher's metric, in logarithms so that sloppy models do not underflow."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.space import Space
from priorsmith.models.model import Model

_STEP = 1e-4  # of a parameter's range
# Offsets and weights of central differences, of fourth order and of second.
_FINE = np.array([[1.0, 2.0], [2 / 3, -1 / 12]])
_CHEAP = np.array([[1.0], [1 / 2]])
_CHUNK = 2_000_000


def spread(space: Space) -> tuple[Array, Array]:
    """The middle (d,) and the width of each parameter: its range, or else its quartiles'."""
    low, middle, high = space.from_unit(np.outer([0.25, 0.5, 0.75], np.ones(space.dimension)))
    width = space.upper - space.lower
    return middle, np.where(np.isfinite(width), width, high - low)


def fisher_tangents(model: Model, theta: Array, step: float = _STEP) -> Array:
    """(n, d, m) derivatives of the embedded predictions, by central differences.

    Steps shrink toward a bound, where the derivatives are often singular.
    """
    space, d = model.space, theta.shape[1]
    middle, width = spread(space)
    low, high = space.lower, space.upper
    margin = [
        1e-10 * np.where(np.isfinite(b) & (b != 0), np.minimum(abs(b), width), width)
        for b in (low, high)
    ]
    theta = theta.clip(low + margin[0], high - margin[1])
    room = np.minimum(theta - low, high - theta)
    steps = step * np.minimum(np.maximum(width, np.abs(theta - middle)), 100 * room)
    steps = np.maximum((theta + steps) - theta, np.spacing(np.abs(theta)))
    multiples, weights = _CHEAP if model.costly else _FINE
    offsets = np.multiply.outer([multiples, -multiples], steps[:, :, None] * np.eye(d))
    points = (theta[:, None] + offsets).clip(low, high).reshape(-1, d)
    above, below = model.noise.embed(model.predict(points)).reshape(*offsets.shape[:-1], -1)
    return np.tensordot(weights, above - below, 1) / steps[:, :, None]


def log_jeffreys_density(model: Model, theta: Array, step: float = _STEP) -> Array:
    """½ log det of the Fisher information, (n, d) -> (n,): Jeffreys' density, not normalised."""
    count, d = theta.shape
    if d > model.outputs:
        return np.full(count, -np.inf)
    parts = np.array_split(theta, -(-count * 4 * d * model.outputs // _CHUNK))
    return np.concatenate([_log_volume(model, part, step) for part in parts])


def _log_volume(model: Model, theta: Array, step: float) -> Array:
    factored = getattr(model.function.function, "factored_jacobian", None)
    exact = factored(theta, **model.function.args) if factored and model.noise.normal else None
    if exact is not None:
        tangents, log_scale = model.noise.embed(exact[0]), exact[1]
    else:
        tangents, log_scale = fisher_tangents(model, theta, step), 0.0
    # QR keeps the small directions that forming JᵀJ would round away.
    heights = np.abs(np.diagonal(np.linalg.qr(tangents.mT, mode="r"), axis1=1, axis2=2))
    if exact is None:
        heights[heights < 1e-14 * np.linalg.norm(tangents, axis=2)] = 0
    with np.errstate(divide="ignore"):
        return np.log(heights).sum(axis=1) + log_scale
