"""The grid of possible data over which candidates are compared."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.information.geometry import principal_frame
from priorsmith.models.counts import Counts
from priorsmith.models.model import Model
from priorsmith.posterior.best_fit import best_fit
from priorsmith.priors.continuous.support import affordable

_WORK = 300_000  # pixels × outputs × parameters, for one candidate's fits
_SIDES = (15, 241)
_COSTLY_SIDE = 25
_LINE = 801
# In noise widths:
_MARGIN = 2.5  # around the predictions
_COARSEST_PIXEL = 3.0
_CLOSE_UP = 0.5  # the pixels of a map that shows only the observation's surroundings


class Plane:
    """A regular grid of `data` (n, m) around the candidates' `means`, each of them (K, m).

    With more than two outputs it is a slice along their principal axes, through the observation.
    Where pixels would be much wider than the noise, it is a `close_up` of the observation.
    """

    def __init__(self, model: Model, means: list[Array], observed: Array | None, cost: int) -> None:
        noise, outputs, width = model.noise, model.outputs, _noise_width(model, observed)
        if outputs <= 2:
            self._origin = np.zeros(outputs)
            self._to_map = to_data = np.eye(outputs)
        else:
            picks = np.arange(600 // len(means))
            pooled = np.vstack([mean[picks * len(mean) // len(picks)] for mean in means])
            directions = principal_frame(pooled / width, most=2).axes
            self._origin = pooled.mean(axis=0) if observed is None else observed
            self._to_map, to_data = directions / width[:, None], directions.T * width
            width = np.ones(2)
        places = self.place(np.vstack(means if observed is None else [*means, observed]))
        side = int(np.clip(np.sqrt(_WORK / (outputs * cost)), *_SIDES)) if outputs > 1 else _LINE
        side = min(side, _COSTLY_SIDE if outputs > 1 else _LINE // 4) if model.costly else side
        side |= 1  # so that a close-up has a pixel on the observation
        low, high = places.min(axis=0) - _MARGIN * width, places.max(axis=0) + _MARGIN * width
        self.close_up = observed is not None and (high - low > _COARSEST_PIXEL * side * width).any()
        if self.close_up:
            reach = np.clip(_CLOSE_UP * side / 2, 15, 40) * width
            low, high = places[-1] - reach, places[-1] + reach
        self.axes = tuple(np.linspace(low, high, side).T)
        if isinstance(noise, Counts) and outputs <= 2:
            self.axes = tuple(np.unique(axis.round().clip(0, noise.most)) for axis in self.axes)
        self.shape = tuple(map(len, self.axes))
        grid = np.stack(np.meshgrid(*self.axes, indexing="ij"), axis=-1)
        self.data = self._origin + grid.reshape(-1, len(self.axes)) @ to_data
        if isinstance(noise, Counts):
            self.data = self.data.clip(0, noise.most)

    def place(self, data: Array) -> Array:
        """(..., m) data in the coordinates of `axes`."""
        return (data - self._origin) @ self._to_map


def _noise_width(model: Model, observed: Array | None) -> Array:
    """(m,) each output's standard deviation over the model's range, or as fitted if it is free."""
    rng, count = generator(0, "width"), affordable(model, 2048)
    if model.noise.parameters and observed is not None and not model.space.discrete.any():
        predictions = model.forecast(best_fit(model, observed, starts=16).point[None]).repeat(
            count, 0
        )
    else:
        predictions = model.forecast(model.space.sample(count, rng))
    width = (model.noise.sample(predictions, rng) - model.noise.mean(predictions)).std(axis=0)
    return np.where(width > 0, width, 1)
