"""A regular grid of predictions, finer along their boundary, as in Fig. S3 of Mattingly et al."""

import numpy as np
from scipy.spatial import KDTree

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within
from priorsmith.models.fit import local_fits
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.priors.atoms.cover import Cover, thinned
from priorsmith.settings.prior import GridSettings

MOST_GRID_POINTS = 200_000
_OVERSAMPLING = 12  # boundary candidates for each boundary point


def require_regular_grid(model: Model, settings: GridSettings, predictions: Array) -> None:
    """Refuse a grid that the model cannot have, given some of its predictions (n, m)."""
    if model.outputs > min(model.space.dimension, 2):
        raise InputError(
            "`grid` needs one or two outputs and at least as many parameters, but the model has "
            f"{model.outputs} and {model.space.dimension}. Leave `grid` out"
        )
    widths = np.ptp(predictions, axis=0)
    size = np.prod(widths / settings.spacing + 3) + 2 * widths.sum() / _boundary_spacing(settings)
    require_within(size, MOST_GRID_POINTS, "grid points", "Raise `grid.spacing`.")


def regular_grid(model: Model, settings: GridSettings, probes: Cover) -> Array:
    """Points (n, d) of the unit box. Nodes that no parameters reach lead to the boundary."""
    require_regular_grid(model, settings, probes.predictions)
    spacing, fine = settings.spacing, _boundary_spacing(settings)
    plain = Model(model.predict, model.space, Gaussian(spacing))
    low, high = probes.predictions.min(axis=0) / spacing, probes.predictions.max(axis=0) / spacing
    axes = [np.arange(np.floor(a) - 2, np.ceil(b) + 3) for a, b in zip(low, high, strict=True)]
    nodes = spacing * np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))
    theta, missed = _nearest(plain, nodes, model.space.from_box(probes.unit))
    inside = missed < 1e-3 * spacing
    boundary = theta[~inside & (missed < 2 * spacing)]
    if model.outputs == 2:
        outside = nodes[~inside & (missed < 2 * spacing)]
        jitter = np.random.default_rng(0).uniform(
            -0.5, 0.5, (int(_OVERSAMPLING * spacing / fine / 2) + 1, 1, 2)
        )
        targets = (outside + spacing * jitter).reshape(-1, 2)
        boundary, missed = _nearest(plain, targets, theta)
        boundary = boundary[missed > 1e-3 * spacing]
    edge = model.predict(boundary)
    corners = -(model.space.to_box(boundary) % 1 == 0).all(axis=1).astype(int)
    order = np.lexsort((edge.sum(axis=1), corners))
    boundary = boundary[order[thinned(edge[order], 0.95 * fine)]]
    clear = KDTree(model.predict(boundary)).query(nodes)[0] > 0.25 * min(fine, spacing)
    return model.space.to_box(np.vstack([boundary, theta[inside & clear]])).clip(0, 1)


def _boundary_spacing(settings: GridSettings) -> float:
    return settings.boundary_spacing or settings.spacing / 2


def _nearest(model: Model, targets: Array, known: Array) -> tuple[Array, Array]:
    """The parameters whose predictions are nearest to each target, and their distances."""
    neighbours = KDTree(model.predict(known)).query(targets, k=[1, min(4, len(known))])[1]
    repeated = np.repeat(targets, 2, axis=0)
    theta = local_fits(model, repeated, known[neighbours.ravel()], tolerance=1e-10)[0]
    missed = np.linalg.norm(model.predict(theta) - repeated, axis=1).reshape(-1, 2)
    return theta[2 * np.arange(len(targets)) + missed.argmin(axis=1)], missed.min(axis=1)
