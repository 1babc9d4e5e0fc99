"""The array type used throughout, and the conversion of users' numbers to it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from priorsmith.core.errors import InputError

Array = NDArray[Any]


def finite_array(values: ArrayLike, name: str) -> Array:
    """`values` as float64, refused under `name` unless all are finite numbers."""
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a number or a regular array of numbers") from error
    if not np.isfinite(array).all():
        position = ", ".join(str(i + 1) for i in np.argwhere(~np.isfinite(np.atleast_1d(array)))[0])
        raise InputError(f"{name} must be finite, but entry {position} is not")
    return array
