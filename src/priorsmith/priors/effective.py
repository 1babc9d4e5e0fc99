"""The effective model: the faces, edges and corners of the parameter box that hold the weight."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints
from priorsmith.core.results import Tabular
from priorsmith.core.space import Space

PLACES = ("lower", "free", "upper")
_ON_BOUND = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class EffectiveModel(Tabular):
    """`faces` (F, d), heaviest first, holds each parameter's place as an index into `PLACES`."""

    names: tuple[str, ...]
    faces: Array
    weights: Array
    atoms: Array

    @property
    def free(self) -> Array:
        """(F,) each face's dimension: 0 for a corner, 1 for an edge."""
        return (self.faces == PLACES.index("free")).sum(axis=1)

    @property
    def mean_free(self) -> float:
        return float(self.weights @ self.free)

    @property
    def shares(self) -> Array:
        """(3, d) the weight with each parameter at its lower bound, free, and at its upper."""
        return np.array([self.weights @ (self.faces == place) for place in range(len(PLACES))])

    def to_columns(self) -> dict[str, Any]:
        places = dict(zip(self.names, np.array(PLACES)[self.faces.T], strict=True))
        return places | {
            "free parameters": self.free,
            "atom count": self.atoms,
            "weight": self.weights,
        }

    def parameter_columns(self) -> dict[str, Any]:
        shares = {f"weight_{place}": row for place, row in zip(PLACES, self.shares, strict=True)}
        return {"parameter": self.names, **shares}

    def __repr__(self) -> str:
        return (
            f"EffectiveModel({self.mean_free:.2f} of {len(self.names)} parameters free on average, "
            f"{len(self.faces)} faces)"
        )


def effective_model(atoms: WeightedPoints, space: Space) -> EffectiveModel:
    # Within generous bounds all atoms crowd toward one of them, so the atoms set the scale.
    unit, between = (
        space.to_box(atoms.points),
        (atoms.points > space.lower) & (atoms.points < space.upper),
    )
    scales = np.where(between, np.minimum(unit, 1 - unit), 0).max(axis=0)
    places = 1 + (1 - unit <= _ON_BOUND * scales).astype(int) - (unit <= _ON_BOUND * scales)
    faces, face_of, counts = np.unique(places, axis=0, return_inverse=True, return_counts=True)
    weights = np.bincount(face_of.ravel(), atoms.weights)
    order = np.argsort(-weights.round(9), kind="stable")
    return EffectiveModel(atoms.names, faces[order], weights[order], counts[order])
