"""A user's rule for which points the prior allows."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.estimate import Estimate
from priorsmith.core.seeds import generator

_HITS = 100_000  # allowed draws that fix the share, to 0.3% or better
_MOST_NUMBERS = 200_000_000  # drawn in looking for them
_BLOCK = 500_000
_HALVINGS = 50


class Constraint:
    """`rule` maps (n, d) to (n,) booleans. `draw(count, rng)` samples the prior without it."""

    def __init__(
        self,
        rule: Callable[[Array], Any],
        draw: Callable[[int, np.random.Generator], Array],
        dimension: int,
    ) -> None:
        self.rule, self._draw, self._dimension = rule, draw, dimension

    def __call__(self, theta: Array) -> Array:
        rows = theta.reshape(-1, self._dimension)
        try:
            verdict = np.asarray(self.rule(rows.copy()))
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"the constraint raised {type(error).__name__}: {error}") from error
        if verdict.shape != (len(rows),) or verdict.dtype != bool:
            raise InputError(
                f"the constraint must return {len(rows)} booleans for theta of shape {rows.shape}, "
                f"but returned {verdict.dtype} of shape {verdict.shape}"
            )
        return verdict.reshape(theta.shape[:-1])

    @cached_property
    def log_share(self) -> Estimate:
        """Of the prior that the rule allows."""
        points, tried = self._collect(_HITS, generator(0, "share"), keep=False)
        share = len(points) / tried
        return Estimate(math.log(share), math.sqrt((1 - share) / len(points)), "sampled")

    @cached_property
    def centre(self) -> Array:
        """(d,) an allowed point, in the midst of the others."""
        points = self._collect(500, generator(0, "centre"))[0][:5000]
        ranks = points.argsort(axis=0).argsort(axis=0) / len(points) - 0.5
        return points[np.vecdot(ranks, ranks).argmin()]

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        parts = [np.empty((0, self._dimension))]
        while (missing := count - sum(map(len, parts))) > 0:
            parts.append(self._collect(missing, rng)[0])
        return np.concatenate(parts)[:count]

    def onto_edge(self, theta: Array) -> Array:
        """`theta` (..., d), with each forbidden point moved toward `centre` until it is allowed."""
        if not (outside := ~self(theta)).any():
            return theta
        near, far = np.broadcast_arrays(self.centre, theta[outside])
        for _ in range(_HALVINGS):
            middle = (near + far) / 2
            allowed = self(middle)[:, None]
            near, far = np.where(allowed, middle, near), np.where(allowed, far, middle)
        moved = theta.copy()
        moved[outside] = near
        return moved

    def _collect(
        self, count: int, rng: np.random.Generator, keep: bool = True
    ) -> tuple[Array, int]:
        """At least `count` allowed draws, if so many can be afforded; and how many were tried."""
        parts: list[Array] = []
        found = tried = 0
        while found < count and tried * self._dimension < _MOST_NUMBERS / (1 if found else 20):
            size = min(max(2 * count, 4 * tried), _BLOCK // self._dimension)
            points = self._draw(size, rng)
            parts.append(points[self(points)][:, : None if keep else 0])
            found, tried = found + len(parts[-1]), tried + size
        if not found:
            raise InputError(
                f"the constraint allows none of {tried:,} points from the prior. Check its sign, "
                "narrow the bounds, or choose parameters that meet it by construction"
            )
        return np.concatenate(parts), tried
