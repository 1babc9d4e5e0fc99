"""A posterior's model, data and settings: all that predictions and figures need beside it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array, real_array
from priorsmith.core.errors import under
from priorsmith.core.points import WeightedPoints
from priorsmith.models.groups import columns_among
from priorsmith.models.likelihood import Likelihood, refuse_likelihood
from priorsmith.models.model import Model
from priorsmith.models.simulator import Simulator
from priorsmith.posterior.bands import Axis, Bands, axis_of, model_bands, simulated_bands
from priorsmith.posterior.predictions import Predictions, predictions, simulations
from priorsmith.settings.report import BandsSettings, PredictSettings, ReportSettings

_SIMULATED_BANDS = 200


@dataclass(frozen=True, eq=False)
class Source:
    """What a posterior was computed from."""

    model: Model | Likelihood | Simulator
    observation: Any = None
    settings: ReportSettings = field(default_factory=ReportSettings)
    seed: int = 0
    repeats: bool = False  # whether each row of the observation is a data set

    def predictions(
        self, posterior: WeightedPoints, args: Mapping[str, Any] | None = None
    ) -> Predictions:
        """With `args` replaced, or else those that the settings replace."""
        refuse_likelihood(self.model, "a prediction")
        assert not isinstance(self.model, Likelihood)
        wanted = self.settings.predict or PredictSettings()
        with under("predict"):
            changes = {key: _as_argument(value) for key, value in (args or wanted.args).items()}
            model = self.model.with_args(**changes) if changes else self.model
            return predictions(model, posterior, wanted.draws, self.seed)

    def axis(self, settings: BandsSettings | None = None) -> Axis:
        refuse_likelihood(self.model, "the figure of the bands")
        count, model = self.data.shape[-1], self.model
        args = model.function.args
        columns = model.columns() if isinstance(model, Model) else columns_among(args, count)
        return axis_of(columns, count, settings or self.settings.plot)

    def bands(
        self,
        posterior: WeightedPoints,
        settings: BandsSettings | None = None,
        simulated: Array | None = None,
    ) -> Bands:
        """A simulator is run again, unless there are `simulated` data from the posterior."""
        axis, model = self.axis(settings), self.model
        if isinstance(model, Model) and posterior.names == model.space.names:
            return model_bands(model, posterior, self.data, axis, self.seed)
        if simulated is None:
            assert isinstance(model, Simulator | Model)
            simulator = model.as_simulator() if isinstance(model, Model) else model
            simulated = simulations(simulator, posterior, _SIMULATED_BANDS, self.seed)
        return simulated_bands(simulated, self.data, axis)

    @property
    def data(self) -> Array:
        """(m,), or (K, m) for repeats."""
        data = real_array(self.observation, "the observation")
        return data.reshape(len(data), -1) if self.repeats else data.ravel()


def _as_argument(value: Any) -> Any:
    """A list of numbers arrives as an array, as it does from a study file."""
    numeric = isinstance(value, list | tuple) and all(isinstance(v, int | float) for v in value)
    return np.array(value) if numeric else value
