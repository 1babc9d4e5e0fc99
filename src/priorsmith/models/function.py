"""The one way that a user's function is called: on a copy, with its faults named."""

import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError


@dataclass(frozen=True)
class UserFunction:
    """`function(theta, *extra, **args)` as a map from (n, d) to float64 (n, m).

    If `shaped`, each point's result may have several axes: (n, a, b, ...).
    """

    function: Callable[..., Any]
    args: Mapping[str, Any] = field(default_factory=dict)
    vectorized: bool = True
    shaped: bool = False

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def __call__(self, theta: Array, *extra: Any) -> Array:
        theta = np.array(theta, dtype=float)
        result = self._call(theta, extra) if self.vectorized else self._one_by_one(theta, extra)
        rows = result.ndim == 2 or (self.shaped and result.ndim > 2)
        if not rows or len(result) != len(theta) or not result.size:
            raise InputError(
                f"{self.name} returned shape {result.shape} for theta of shape {theta.shape}; "
                f"expected ({len(theta)}, m), one row per point. "
                "If it takes one point at a time, set `vectorized: false`"
            )
        return result

    def _one_by_one(self, theta: Array, extra: tuple[Any, ...]) -> Array:
        rows = [np.atleast_1d(self._call(point.copy(), extra)) for point in theta]
        longest = max(rows, key=np.size)
        expected = longest.shape if self.shaped else (longest.size,)
        for point, row in zip(theta, rows, strict=True):
            if row.shape != expected:
                raise InputError(
                    f"{self.name} returned shape {row.shape} for one point, {point.tolist()}; "
                    f"expected {expected}" + ". Did a solver stop early there?" * (row.ndim == 1)
                )
        return np.stack(rows)

    def _call(self, theta: Array, extra: tuple[Any, ...]) -> Array:
        try:
            returned = self.function(theta, *extra, **self.args)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"{self.name} raised {describe_exception(error)}") from error
        if returned is None or np.iscomplexobj(returned if hasattr(returned, "dtype") else 0):
            kind = "None" if returned is None else "complex numbers"
            raise InputError(f"{self.name} returned {kind}; expected an array of real numbers")
        try:
            return np.array(returned, dtype=float)
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.name} did not return an array of numbers: {error}") from error


def describe_exception(error: BaseException) -> str:
    """The exception, with the last file and line on its way that is the user's own."""
    ours = str(Path(__file__).parents[1])
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((ours, "<"))
    ]
    own = [frame for frame in frames if "site-packages" not in frame.filename] or frames
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"
