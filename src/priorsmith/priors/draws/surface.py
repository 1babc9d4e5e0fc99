"""All that a model can predict, as a surface in a space where the noise is one unit wide."""

from dataclasses import dataclass, fields
from functools import lru_cache

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.emulation.searches import emulated
from priorsmith.information.geometry import principal_frame
from priorsmith.models.chart import Charted, chart_of, charted, uncharted
from priorsmith.models.differences import secants
from priorsmith.models.model import Model
from priorsmith.priors.box import changes, forecast_box, scattered
from priorsmith.priors.continuous.support import affordable, slowness, some_rows
from priorsmith.priors.embedding import embedded

_EMULATOR = 10  # times as slow as a formula
_PROBES = 8192
_THINNEST = 0.07  # noise widths: a thinner axis holds next to no information
_MOST_AXES = 250
_SECANT = 0.03  # of the width at which the surface is looked at


@dataclass(frozen=True, eq=False)
class Places:
    """Points of the unit box, with where they lie on the surface and how that changes."""

    unit: Array  # (n, d)
    forecasts: Array  # (n, w)
    position: Array  # (n, r)
    slopes: Array  # (n, d, r)
    steps: Array  # (n, d), for the next slopes
    fisher: Array  # (n, d, d), or (n, 0, 0) where the slopes give it

    def __len__(self) -> int:
        return len(self.unit)

    def __getitem__(self, rows: Array) -> "Places":
        return Places(*(getattr(self, field.name)[rows] for field in fields(self)))

    def __setitem__(self, rows: Array, others: "Places") -> None:
        for field in fields(self):
            getattr(self, field.name)[rows] = getattr(others, field.name)

    def directions(self, least: float, most: float) -> tuple[Array, Array]:
        """Orthogonal directions (k, r) of the sides between two lengths, and their rows.

        The longest slope comes first, then the longest of what it leaves of the others.
        """
        left, every, found = self.slopes.copy(), np.arange(len(self)), []
        for _ in range(min(left.shape[1:])):
            sides = left[every, np.vecdot(left, left).argmax(axis=1)]
            lengths = np.linalg.norm(sides, axis=1)
            sides /= lengths[:, None] + 1e-300
            rows = np.flatnonzero((lengths > least) & (lengths < most))
            found.append((rows, sides[rows]))
            if lengths.max() <= least:
                break
            left -= (left @ sides[:, :, None]) * sides[:, None]
        rows, directions = map(np.concatenate, zip(*found, strict=True))
        return rows, directions

    def copy(self) -> "Places":
        return self[np.arange(len(self))]


class Surface:
    """Positions are the embedded predictions on their principal axes, the widest first.

    Where the embedding is not `exact`, as with free noise numbers, `log_tilt` mends the volume.
    """

    def __init__(self, model: Model) -> None:
        self.model = box = charted(emulated(model), keen=True)
        self.chart = chart_of(emulated(model), keen=True)
        self.slowness = slowness(model) if emulated(model) is model else _EMULATOR
        self.noise, self.dimension = box.noise, box.space.dimension
        self.probes, self.calls = _probes(box), 0
        points = embedded(box, self.forecast(self.probes))
        rows = some_rows(points) if points.shape[1] > 200 else points
        self._frame = principal_frame(rows, _THINNEST, _MOST_AXES)
        self.probe_positions = self._frame(points)
        self.extents = np.abs(self.probe_positions).max(axis=0)
        left = points - self._frame.origin - self.probe_positions @ self._frame.axes.T
        self.exact = box.noise.flat and bool(np.vecdot(left, left).mean() < 0.1)

    def theta(self, unit: Array) -> Array:
        return uncharted(self.model, self.model.space.from_box(unit))

    def keeps(self, unit: Array, held: Array) -> Array:
        """(n,) whether the `held` coordinates stay, if a constraint moves points to its edge."""
        space = self.model.space
        if not (space.constraint and held.any()):
            return np.ones(len(unit), dtype=bool)
        return ~(held & (np.abs(space.to_box(space.from_box(unit)) - unit) > 1e-6)).any(axis=1)

    def forecast(self, unit: Array) -> Array:
        self.calls += unit.size // self.dimension
        return forecast_box(self.model, unit)

    def position(self, forecasts: Array) -> Array:
        return self._frame(embedded(self.model, forecasts))

    def turned(self, steps: Array) -> Array | None:
        """(..., m) steps, each in the noise width of its output, on the surface's axes."""
        axes = self._frame.axes[: len(self._frame.axes) - len(self.noise.parameters)]
        return steps @ axes if steps.shape[-1] == len(axes) else None

    def at(
        self, unit: Array, width: float, steps: Array | None = None, held: Array | None = None
    ) -> Places:
        """The slopes should hold for `width` noise widths. Those of `held` coordinates are zero."""
        forecasts = self.forecast(unit)
        steps = np.full(unit.shape, 1e-4) if steps is None else steps
        return self.sloped(unit, forecasts, self.position(forecasts), steps, width, held)

    def sloped(
        self,
        unit: Array,
        forecasts: Array,
        position: Array,
        steps: Array,
        width: float,
        held: Array | None,
    ) -> Places:
        def moves(rows: Array, points: Array) -> Array:
            if not len(rows):
                return np.empty((0, 1, position.shape[1]))
            nearby = self.forecast(points)
            moved = (self.position(nearby[:, 0]) - position[rows])[:, None]
            if self.exact:
                return moved
            return np.concatenate([moved, changes(self.model, forecasts[rows], nearby)], axis=2)

        free = np.broadcast_to(True if held is None else ~held, unit.shape)
        slopes, steps = secants(moves, unit, steps, _SECANT * width, free)
        slopes, true = np.split(slopes, [position.shape[1]], axis=2)
        fisher = np.empty((len(unit), 0, 0)) if self.exact else true @ true.mT
        return Places(unit, forecasts, position, np.ascontiguousarray(slopes), steps, fisher)

    def log_tilt(self, places: Places, width: float) -> Array:
        """Fisher's volume over the surface's own, in the directions that are wider than `width`."""
        if self.exact:
            return np.zeros(len(places))
        cell = 2 * np.pi * width**2 * np.eye(self.dimension)
        true, own = (
            np.linalg.slogdet(metric * (1 + 1e-13 * np.eye(self.dimension)) + cell)[1]
            for metric in (places.fisher, places.slopes @ places.slopes.mT)
        )
        return (true - own) / 2


@lru_cache(maxsize=2)
def surface_of(model: Model) -> Surface:
    return Surface(model)


def _probes(box: Model) -> Array:
    """Points on and near the faces, at a chart's landmarks, and then all over."""
    rng, d, count = generator(0, "surface"), box.space.dimension, affordable(box, _PROBES) // 2
    marks = box.chart.to_unit(box.chart.landmarks) if isinstance(box, Charted) else np.empty((0, d))
    return np.vstack([scattered(count, d, rng), marks[: count // 4], rng.random((count, d))])
