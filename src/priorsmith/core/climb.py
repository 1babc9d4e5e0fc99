"""Newton's method by finite differences, on many starts at once, for a function of normal scores.

Each start carries a frame whose axes are one width of its peak long. Differences are taken along
those axes, so neither a peak's size nor its slant matters.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array

_LENGTHS = np.array([1 / 64, 1 / 8, 0.4, 1, 2, 6])  # of Newton's step, all tried in one call
_LONGEST_MOVE = 2.5  # in any score
_CALIBRATIONS = 12
_MOST_NUMBERS = 4_000_000


@dataclass(frozen=True, eq=False)
class Summits:
    """`points` (n, d), their `values`, and `frames` (n, d, d): F Fᵀ is the inverse curvature."""

    points: Array
    values: Array
    frames: Array

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array | slice) -> "Summits":
        return Summits(self.points[rows], self.values[rows], self.frames[rows])

    def joined(self, other: "Summits") -> "Summits":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Summits(*map(np.concatenate, pairs))

    def squared_distances(self, points: Array) -> Array:
        """(k, n) from each summit to each of `points` (n, d), in its own widths."""
        offsets = np.linalg.inv(self.frames) @ (points.T - self.points[:, :, None])
        return np.einsum("kdn,kdn->kn", offsets, offsets)


def climb(
    function: Callable[[Array], Array],
    starts: Array,
    *,
    tolerance: float = 0.02,
    iterations: int = 40,
    step: float = 0.1,
) -> Summits:
    """Maximise `function`, (n, d) -> (n,), which may be -inf in places.

    A climb ends when it gains less than `tolerance`. Differences span `step` widths.
    """
    count, d = starts.shape
    if count > 1 and count * d**3 > _MOST_NUMBERS:
        first, second = (
            climb(function, half, tolerance=tolerance, iterations=iterations, step=step)
            for half in np.array_split(starts, 2)
        )
        return first.joined(second)
    state = Summits(starts.copy(), function(starts), np.tile(np.eye(d), (count, 1, 1)))
    rows = np.flatnonzero(np.isfinite(state.values))
    _calibrate(function, state, rows, step)
    period = -(-d // 8)  # mixed derivatives cost d² / 2 points, and change slowly in the frame
    for iteration in range(iterations * period):
        if not len(rows):
            break
        mixed = iteration % period == 0
        gain, change = _advance(function, state, rows, step, mixed)
        if mixed:
            rows = rows[(gain > tolerance) | (change > np.log(4))]
    return state


def _evaluate(function: Callable[[Array], Array], state: Summits, offsets: Array) -> Array:
    """(n, s) the gains at `offsets` (n, s, d) from the points."""
    points = state.points[:, None] + offsets
    values = function(points.reshape(-1, points.shape[2])).reshape(points.shape[:2])
    return values - state.values[:, None]


def _spans(values: Array, step: float) -> Array:
    """(n, 1) steps long enough to rise above the rounding of large values."""
    return np.sqrt(step**2 + 1e-10 * np.abs(values))[:, None]


def _differences(gains: Array, d: int) -> tuple[Array, Array]:
    """First and negated second differences (n, d). At a cliff, the sound side stands for both."""
    above, below = gains[:, :d], gains[:, d : 2 * d]
    above, below = (
        np.where(one > -np.inf, one, np.where(other > -np.inf, -np.abs(other), -100))
        for one, other in ((above, below), (below, above))
    )
    above, below = above.clip(-1e100, 1e100), below.clip(-1e100, 1e100)
    return (above - below) / 2, -(above + below)


def _calibrate(
    function: Callable[[Array], Array], state: Summits, rows: Array, step: float
) -> None:
    """Shrink each axis until a step along it stays on the peak."""
    d = state.points.shape[1]
    for _ in range(_CALIBRATIONS):
        if not len(rows):
            break
        part = state[rows]
        spans = _spans(part.values, step)
        axes = spans[:, :, None] * part.frames
        bends = _differences(_evaluate(function, part, np.hstack([axes, -axes])), d)[1]
        excess = (np.abs(bends) / spans**2).clip(1, 1e6)
        state.frames[rows] /= np.sqrt(excess)[:, None]
        rows = rows[excess.max(axis=1) > 30]


def _advance(
    function: Callable[[Array], Array], state: Summits, rows: Array, step: float, mixed: bool
) -> tuple[Array, Array]:
    """One step for `rows`. Returns each one's gain, and the most that a log width changed."""
    part, d = state[rows], state.points.shape[1]
    spans = _spans(part.values, step).clip(max=0.5 / np.abs(part.frames).max(axis=1))
    axes = spans[:, :, None] * part.frames.mT
    i, j = np.triu_indices(d if mixed else 0, 1)
    gains = _evaluate(function, part, np.hstack([axes, -axes, axes[:, i] + axes[:, j]]))
    slopes, bends = _differences(gains, d)
    curvature = bends[:, None] * np.eye(d)
    with np.errstate(invalid="ignore"):
        across = gains[:, i] + gains[:, j] - gains[:, 2 * d :]
    curvature[:, i, j] = curvature[:, j, i] = np.where(np.abs(across) < 1e100, across, 0)
    sizes, directions = np.linalg.eigh(curvature / (spans[:, :, None] * spans[:, None]))
    turned = part.frames @ directions
    # Where the function is flat, a width stops growing at a few times the prior's.
    sizes = (np.abs(sizes) + 5 * step**2 * (turned**2).sum(axis=1)).clip(1e-3, 1e8)
    newton = np.einsum(
        "nij,nj->ni", turned, np.einsum("nij,ni->nj", directions, slopes / spans) / sizes
    )
    longest = _LONGEST_MOVE / (np.abs(newton).max(axis=1, keepdims=True) + 1e-300)
    lengths = np.minimum(_LENGTHS * np.minimum(longest, 1), longest)
    offsets = lengths[:, :, None] * newton[:, None]
    reached = _evaluate(function, part, offsets)
    best = np.arange(len(rows)), reached.argmax(axis=1)
    gain = reached[best].clip(min=0)
    moved = rows[gain > 0]
    state.points[moved] += offsets[best][gain > 0]
    state.values[moved] += gain[gain > 0]
    # A sum keeps the rounding of its largest term, and a start can lie 1e20 below its summit.
    if len(far := rows[gain > 1e3]):
        state.values[far] = function(state.points[far])
    state.frames[rows] = turned / np.sqrt(sizes)[:, None]
    return gain, np.abs(np.log(sizes)).max(axis=1) / 2
