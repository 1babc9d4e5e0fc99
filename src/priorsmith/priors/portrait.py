"""Where a prior's atoms lie among the model's predictions, in at most two dimensions."""

from dataclasses import dataclass

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.emulation.searches import cheap
from priorsmith.information.geometry import principal_frame
from priorsmith.models.chart import charted
from priorsmith.models.model import Model
from priorsmith.priors.atoms.cover import cover, mutated
from priorsmith.priors.box import forecast_box, scattered
from priorsmith.priors.embedding import embedded

_POINTS, _GROWN = 12_000, 2000


@dataclass(frozen=True, eq=False)
class Portrait:
    """The `atoms` (K, k) and other predictions of the model (n, k), on k ≤ 2 labelled axes."""

    atoms: Array
    region: Array
    labels: tuple[str, ...]


def portrait(model: Model, theta: Array) -> Portrait:
    """Of the atoms `theta`. Up to two outputs are shown as they are, more on principal axes."""
    rng, d = generator(0, "portrait"), model.space.dimension
    model = cheap(model)
    count = _POINTS if not model.costly and model.outputs <= 300 else 500
    unit = np.vstack([scattered(count, d, rng), rng.random((count, d))])
    box = charted(model, keen=True)
    forecasts, region = model.forecast(theta), forecast_box(box, unit)
    if d > 4 and count == _POINTS:  # random points crowd into a corner of a sloppy model
        grown = cover(box, 0.5, _GROWN, rng).unit
        region = np.vstack([region, forecast_box(box, mutated(box, grown, 4, 1.0, rng))])
    if model.outputs <= 2:
        labels = ("prediction",) if model.outputs == 1 else ("prediction 1", "prediction 2")
        return Portrait(forecasts[:, : model.outputs], region[:, : model.outputs], labels)
    atoms, region = embedded(model, forecasts), embedded(model, region)
    spread = len(atoms) > 2 and np.ptp(atoms, axis=0).max() > np.ptp(region, axis=0).max() / 3
    frame = principal_frame(atoms if spread else region[:: len(region) // 200], most=2)
    labels = ("principal axis 1 (noise widths)", "principal axis 2 (noise widths)")
    return Portrait(frame(atoms), frame(region), labels)
