"""Newton's step within bounds, for many small problems at once."""

import numpy as np

from priorsmith.core.arrays import Array


def newton_step(matrix: Array, gradient: Array, held: Array, values: Array | float = 0.0) -> Array:
    """The minimum of ½ sᵀ matrix s + gradient · s for each row, with s = `values` where `held`."""
    scale = np.sqrt(matrix.diagonal(0, 1, 2))
    system = matrix / (scale[:, :, None] * scale[:, None])
    system = np.where(held[:, :, None], np.eye(held.shape[1]), system)
    right = np.where(held, values * scale, -gradient / scale)
    return np.where(held, values, np.linalg.solve(system, right[:, :, None])[:, :, 0] / scale)


def bounded_step(
    matrix: Array, gradient: Array, held: Array, low: Array, high: Array, passes: int = 2
) -> tuple[Array, Array]:
    """`newton_step` between `low` and `high`, and which of its entries are held.

    What would pass a limit stops there, and the rest adapt.
    """
    step = newton_step(matrix, gradient, held)
    for _ in range(passes):
        outside = (step < low) | (step > high)
        if not len(rows := np.flatnonzero(outside.any(axis=1))):
            break
        held = held | outside
        step[rows] = newton_step(
            matrix[rows], gradient[rows], held[rows], step.clip(low, high)[rows]
        )
    return step.clip(low, high), held
