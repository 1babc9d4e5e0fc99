"""Candidates' scores over a line or a plane of possible data, and which is preferred where."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.selection.table import CRITERIA, TIE


@dataclass(frozen=True, eq=False)
class Layer:
    """One candidate over the map. `scores` has the criteria that exist for it."""

    name: str
    dimension: int
    complexity: float  # its log NML normaliser, which breaks ties
    scores: dict[str, Array]
    approximate: bool  # whether its evidence is only a small-noise estimate
    distance: Array  # in noise widths, from each pixel to the candidate's nearest prediction
    places: Array  # (n, axes) its atoms, or points all over it, in the map's coordinates
    weights: Array | None  # of its atoms


@dataclass(frozen=True, eq=False)
class Maps:
    """Pixels are indexed in the order of `axes`.

    With more than two outputs the map is `sliced` along the predictions' principal axes.
    """

    axes: tuple[Array, ...]
    sliced: bool
    layers: tuple[Layer, ...]
    observation: Array | None  # in the map's coordinates
    bic_m: float

    def __repr__(self) -> str:
        pixels = " × ".join(str(len(axis)) for axis in self.axes)
        return f"Maps({', '.join(layer.name for layer in self.layers)}; {pixels} pixels)"

    def among(self, names: Iterable[str]) -> "Maps":
        """The same maps with only these candidates in the contest."""
        layers = {layer.name: layer for layer in self.layers}
        return replace(self, layers=tuple(layers[name] for name in names))

    def winners(self, criterion: str) -> Array:
        """Each pixel's preferred layer, or -1. A tie goes to the smaller NML normaliser."""
        order = np.argsort([layer.complexity for layer in self.layers], kind="stable")
        absent = np.full(self.layers[0].distance.shape, np.nan)
        merits = np.array([self.layers[i].scores.get(criterion, absent) for i in order])
        merits = np.where(np.isnan(merits), -np.inf, CRITERIA[criterion][1] * merits)
        best = merits.max(axis=0)
        return np.where(best > -np.inf, order[(merits >= best - TIE).argmax(axis=0)], -1)
