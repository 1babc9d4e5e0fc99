"""Log-normal noise: errors that multiply."""

import math

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.models.continuous import Continuous
from priorsmith.models.counts import ROUNDING, finite_log
from priorsmith.models.noise.base import check_lengths, positive


class LogNormal(Continuous):
    """log x is normal about log y, with standard deviation `sigma`, in logarithms to `base`."""

    expects = "finite numbers that are not negative"

    def __init__(
        self, sigma: ArrayLike, detection_limit: ArrayLike | None = None, base: float = math.e
    ) -> None:
        super().__init__(detection_limit)
        if isinstance(base, str) or np.ndim(base) or not 1 < base < math.inf:
            raise InputError("`base` must be one number above 1")
        self.sigma = positive(sigma, "sigma") * math.log(base)
        self.normal = self.limit is None and self.law is Continuous.law
        if self.limit is not None and (self.limit <= 0).any():
            raise InputError("`detection_limit` must be above zero for lognormal noise")

    def accepts(self, predictions: Array) -> Array:
        return np.all((predictions >= -ROUNDING) & np.isfinite(predictions), axis=-1)

    def clean(self, predictions: Array) -> Array:
        return predictions.clip(min=0)

    def check_outputs(self, outputs: int) -> None:
        super().check_outputs(outputs)
        check_lengths(outputs, sigma=self.sigma)

    def check_data(self, data: Array) -> None:
        if (wrong := self.recorded(data) <= 0).any():
            raise InputError(
                f"lognormal noise gives data above zero, but entry {wrong.argmax() + 1} is "
                f"{data[wrong][0]:g}. If that means 'not detected', set `detection_limit`"
            )

    def width(self, predictions: Array) -> Array:
        return self.sigma

    def transform(self, values: Array) -> Array:
        return finite_log(values)

    def untransform(self, values: Array) -> Array:
        return np.exp(values)

    def log_slope(self, data: Array) -> Array:
        return -finite_log(data)
