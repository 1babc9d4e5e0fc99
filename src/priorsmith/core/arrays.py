"""The array type used throughout, and the conversion of users' numbers to it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from priorsmith.core.errors import InputError

Array = NDArray[Any]


def real_array(values: Any, name: str) -> Array:
    """`values` as float64, with NaN for what is masked. Tensors are taken; complex numbers not."""
    try:
        array = np.asarray(_plain(values))
        if array.dtype.kind != "c":
            return array.astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a number or a regular array of numbers") from error
    raise InputError(
        f"{name} must be real, but has complex numbers: give the real and the imaginary parts as "
        "separate numbers"
    )


def _plain(values: Any) -> Any:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.nan, values.data)
    if isinstance(values, list | tuple):
        return [entry if isinstance(entry, float) else _plain(entry) for entry in values]
    return values.detach().cpu().numpy() if hasattr(values, "detach") else values


def finite_array(values: ArrayLike, name: str) -> Array:
    """`values` as float64, refused under `name` unless all are finite numbers."""
    array = real_array(values, name)
    if not np.isfinite(array).all():
        position = ", ".join(str(i + 1) for i in np.argwhere(~np.isfinite(np.atleast_1d(array)))[0])
        raise InputError(f"{name} must be finite, but entry {position} is not")
    return array
