"""x ~ N(F θ, σ² I): the toy problem of the NSNRE slides, whose posterior is known exactly."""

from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError, require_within
from priorsmith.core.seeds import generator
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.settings.model import MAX_PARAMETERS


def linear(theta: Array, matrix: Array) -> Array:
    return theta @ matrix.T


def build(
    matrix: ArrayLike | None = None,
    dimension: int = 2,
    outputs: int = 3,
    matrix_seed: int = 0,
    bound: float = 50,
    sigma: ArrayLike = 1,
) -> Model:
    """F is `matrix`, or else (`outputs`, `dimension`) standard normal draws; |θ| ≤ `bound`."""
    if matrix is None:
        require_within(dimension, MAX_PARAMETERS, "parameters")
        require_within(outputs * dimension, 10**7, "entries in the matrix")
        matrix = generator(matrix_seed, "matrix").standard_normal((outputs, dimension))
    design = finite_array(matrix, "`matrix`")
    if design.ndim != 2:
        raise InputError("`matrix` needs one row per output and one column per parameter")
    parameters = {f"theta_{i + 1}": (-bound, bound) for i in range(design.shape[1])}
    return Model(linear, parameters, Gaussian(sigma), args={"matrix": design})
