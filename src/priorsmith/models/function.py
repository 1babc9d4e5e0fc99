"""The one way that a user's function is called: on a copy, with its faults named."""

import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array, real_array
from priorsmith.core.errors import InputError
from priorsmith.core.watch import active
from priorsmith.models.budget import Budget
from priorsmith.models.calls import CallError, CallNote, describe_point
from priorsmith.models.cores import spread

_ONE_POINT = "If it takes one point at a time, set `vectorized: false`"


@dataclass(eq=False)
class UserFunction:
    """`function(theta, *extra, **args)` as a map from (n, d) to float64 (n, m).

    If `shaped`, each point's result may have several axes: (n, a, b, ...). A masked number comes
    back as NaN. `names` are those of theta's columns, for messages. Without `extra`, which is a
    source of noise, the first batch is probed for rows that depend on each other. With a `budget`,
    each point is a call of its own, and none is repeated.
    """

    function: Callable[..., Any]
    args: Mapping[str, Any] = field(default_factory=dict)
    vectorized: bool = True
    shaped: bool = False
    names: tuple[str, ...] = ()
    budget: Budget | None = None
    has_masked: bool = field(default=False, init=False, repr=False)
    _probed: bool = field(default=False, init=False, repr=False)

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    @property
    def is_ours(self) -> bool:
        return str(getattr(self.function, "__module__", "")).startswith("priorsmith.")

    def __call__(self, theta: Array, *extra: Any) -> Array:
        theta = np.asarray(theta, dtype=float)
        if self.budget:
            return self.stack(theta, self.budget.results(self, theta))
        if not self.vectorized:
            rows = [self.at(point, *extra) for point in theta] if extra else spread(self.at, theta)
            return self.stack(theta, rows)
        try:
            result = self._batch(theta, extra)
        except CallError as error:
            raise self._located(error, theta, extra) from error.__cause__
        if not (self._probed or extra or self.is_ours):
            self._probe_rows(theta, result)
        return result

    def at(self, point: Array, *extra: Any) -> Array:
        """The result for one point (d,)."""
        if self.vectorized:
            return self(point[None], *extra)[0]
        try:
            return np.atleast_1d(self._call(point, extra))
        except CallError as error:
            raise self._at_point(error, point) from error.__cause__

    def alone(self, point: Array) -> Array:
        """`at`, in exactly one call whatever happens, and outside any budget."""
        if not self.vectorized:
            return self.at(point)
        try:
            return self._batch(point[None], ())[0]
        except CallError as error:
            raise CallError(f"{self._at_point(error, point)}. {_ONE_POINT}") from error.__cause__

    def stack(self, theta: Array, rows: list[Array]) -> Array:
        """The results of single points as one array."""
        longest = max(rows, key=np.size)
        expected = longest.shape if self.shaped else (longest.size,)
        for point, row in zip(theta, rows, strict=True):
            if row.shape != expected or not row.size:
                raise InputError(
                    f"{self.name} returned shape {row.shape} for one point, "
                    f"{describe_point(point, self.names)}; expected {expected}"
                    + ". Did a solver stop early there?"
                    * (row.ndim == 1)
                )
        return np.stack(rows)

    def _batch(self, theta: Array, extra: tuple[Any, ...]) -> Array:
        result = self._call(theta, extra)
        rows = result.ndim == 2 or (self.shaped and result.ndim > 2)
        if not rows or len(result) != len(theta) or not result.size:
            raise InputError(
                f"{self.name} returned shape {result.shape} for theta of shape {theta.shape}; "
                f"expected ({len(theta)}, m), one row per point. {_ONE_POINT}"
            )
        return result

    def _call(self, theta: Array, extra: tuple[Any, ...]) -> Array:
        note = None if self.is_ours or not theta.size else CallNote.current
        if note:
            note.begin(self.name, self.names, np.atleast_2d(theta))
        try:
            returned = self.function(theta.copy(), *extra, **self.args)
        except InputError as error:
            if isinstance(error, CallError):  # of a function within, and located already
                raise InputError(str(error)) from error
            raise
        except (Exception, SystemExit) as error:
            raise CallError(f"{self.name} raised {describe_exception(error)}") from error
        finally:
            if note:
                note.end()
            if watch := active():
                watch.after_call()
        self.has_masked |= isinstance(returned, np.ma.MaskedArray)
        if returned is None:
            raise InputError(f"{self.name} returned None; expected an array of real numbers")
        return np.array(real_array(returned, f"what {self.name} returns"))

    def _at_point(self, error: CallError, point: Array) -> CallError:
        return CallError(f"{error} at {describe_point(point, self.names)}")

    def _located(self, error: CallError, theta: Array, extra: tuple[Any, ...]) -> CallError:
        """Halves the batch until one point is left that raises alone."""
        while len(theta) > 1:
            for half in np.array_split(theta, 2):
                try:
                    self._call(half, extra)
                except CallError as again:
                    theta, error = half, again
                    break
            else:
                error = CallError(f"{error} in a call on {len(theta):,} points, not in halves")
                break
        if len(theta) == 1:
            error = self._at_point(error, theta[0])
        with suppress(InputError, IndexError):
            self._call(theta[0], extra)
            return CallError(f"{error}. It ran on a point of shape (d,). {_ONE_POINT}")
        return error

    def _probe_rows(self, theta: Array, result: Array) -> None:
        """Two rows of the batch must come out the same alone."""
        finite = np.flatnonzero(np.isfinite(result).reshape(len(result), -1).all(axis=1))
        if len(finite) < 2 or not np.ptp(theta[finite], axis=0).any():
            return
        rows = result[finite]
        allowed = row_tolerance(theta, rows)
        smallest = int(np.abs(rows).reshape(len(rows), -1).max(axis=1).argmin())
        for row in finite[[smallest, -1 if smallest < len(finite) - 1 else 0]]:
            alone = self.at(theta[row])
            if alone.shape == allowed.shape and (np.abs(alone - result[row]) <= allowed).all():
                continue
            place = describe_point(theta[row], self.names)
            if not np.array_equal(alone, self.at(theta[row]), equal_nan=True):
                raise InputError(
                    f"{self.name} returned two different results at {place}. It must draw no "
                    "random numbers; a model that does is a simulator (`simulate`)"
                )
            raise InputError(
                f"{self.name} mixes its rows: at {place} it returned {_brief(alone)} alone, but "
                f"{_brief(result[row])} among other points. A sum, mean or maximum needs "
                f"`axis=1, keepdims=True`. {_ONE_POINT}"
            )
        self._probed = True


def row_tolerance(theta: Array, rows: Array) -> Array:
    """How far each output may move with the other points of its call.

    One solver for a whole batch shares its steps, and so moves each row by its own tolerance.
    """
    apart = (np.ptp(theta, axis=0) > 0.1 * np.abs(theta).max(axis=0)).any()
    spread = np.ptp(rows, axis=0)
    floor = 1e-5 * np.abs(rows).max(axis=0) if apart else 0.005 * np.abs(rows).max()
    return 0.02 * spread + 0.005 * spread.max() + floor


def _brief(values: Array) -> str:
    return np.array2string(values, threshold=8, precision=6)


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
    cause = f"it called exit({error})" if isinstance(error, SystemExit) else error
    return f"{type(error).__name__}: {cause}{place}"
