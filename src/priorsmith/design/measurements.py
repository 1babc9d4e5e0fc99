"""Finds the arguments whose entries are independent measurements, as sampling times are.

One call of the model then gives the forecasts of every candidate measurement, and the search
swaps them with no further calls.
"""

from contextlib import suppress
from dataclasses import dataclass
from itertools import product

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within
from priorsmith.core.seeds import generator
from priorsmith.design.choices import Choices, Values
from priorsmith.design.criteria import Criterion
from priorsmith.models.noise.base import Noise

_OPTIONS = 256
_MOST_ROWS = 5000
_HELD = 1_000_000  # numbers in the table of options


@dataclass(frozen=True, eq=False)
class Measurements:
    """Entry i of each argument in `names` gives `outputs` data, with their own `noise`.

    They stand side by side in the model's output, or if `strided`, a whole list apart. A
    criterion holds `size` numbers for each measurement.
    """

    names: tuple[str, ...]
    outputs: int
    strided: bool
    noise: Noise
    size: int

    def rows(self, values: Values) -> Array:
        """(k, arguments)."""
        return np.column_stack([values[name] for name in self.names])

    def with_rows(self, values: Values, rows: Array) -> Values:
        return values | dict(zip(self.names, rows.T.copy(), strict=True))

    def split(self, forecasts: Array, count: int) -> Array:
        """(..., w) -> (..., count, outputs): the predictions of each measurement."""
        predictions, lead = forecasts[..., : count * self.outputs], forecasts.shape[:-1]
        if self.strided:
            return predictions.reshape(*lead, -1, count).swapaxes(-1, -2)
        return predictions.reshape(*lead, count, -1)

    def pieces(self, criterion: Criterion, choices: Choices, values: Values, rows: Array) -> Array:
        """(n, k, r, s) the features of each row. The model sees them once each, in rising order."""
        distinct, places = np.unique(rows, axis=0, return_inverse=True)
        forecasts = criterion.forecaster(choices.arguments(self.with_rows(values, distinct)))[1]
        (n, s, _), k = forecasts.shape, len(distinct)
        predictions = self.split(forecasts, k).swapaxes(1, 2)
        numbers = forecasts[:, None, :, k * self.outputs :]
        single = np.concatenate([predictions, numbers.repeat(k, axis=1)], axis=3)
        features = criterion.embed(self.noise, single.reshape(n * k, s, -1))
        return features.reshape(n, k, *features.shape[1:])[:, places.ravel()]


def candidate_rows(choices: Choices, names: tuple[str, ...], size: int = 1) -> Array:
    """(C, arguments): all combinations of their options, of which each takes `size` numbers."""
    each = [choices.each[name] for name in names]
    listed = np.prod([len(choice.among) for choice in each if choice.among is not None])
    ranges = max(sum(choice.among is None for choice in each), 1)
    rows = min(4 * _OPTIONS, max(_HELD // size, 32))
    count = int(np.clip((rows / listed) ** (1 / ranges), 5, _OPTIONS))
    options = [choice.options(count) for choice in each]
    total = np.prod([len(part) for part in options], dtype=float)
    require_within(total, _MOST_ROWS, f"combinations of {', '.join(names)}", "List fewer values.")
    return np.array(list(product(*options)))


def side_by_side(pieces: Array) -> Array:
    """(n, k, r, s) -> (n, k r, s)."""
    return pieces.reshape(len(pieces), pieces.shape[1] * pieces.shape[2], pieces.shape[3])


def find_measurements(criterion: Criterion, choices: Choices) -> Measurements | None:
    """All the lists together if they pair up, or else the longest one that is measurements."""
    lists = [choice for choice in choices.each.values() if not choice.single]
    lists.sort(key=lambda choice: -choice.count)
    groups = [
        tuple(c.name for c in lists if c.count == count) for count in (c.count for c in lists)
    ]
    for names in dict.fromkeys([*groups, *((choice.name,) for choice in lists)]):
        for strided in (False, True):
            # A model may take only its own number of values, which is no fault of the user's.
            with suppress(InputError):
                if found := _tried(criterion, choices, names, strided):
                    return found
    return None


def _tried(
    criterion: Criterion, choices: Choices, names: tuple[str, ...], strided: bool
) -> Measurements | None:
    """The layout, if three measurements taken apart give what they give together."""
    rng, values = generator(0, "measurements"), choices.even()
    options = candidate_rows(choices, names)
    rows = options[np.sort(rng.choice(len(options), min(3, len(options)), replace=False))]
    picked = [values | dict(zip(names, row[:, None], strict=True)) for row in rows]
    alone = [criterion.forecaster(choices.arguments(entry)) for entry in picked]
    noise, first = alone[0]
    found = Measurements(names, first.shape[2] - len(noise.parameters), strided, noise, first.size)
    whole = criterion.forecaster(choices.arguments(found.with_rows(values, rows)))
    planned = criterion.forecaster(choices.arguments(values))
    for (_, forecasts), count in ((whole, len(rows)), (planned, len(values[names[0]]))):
        if forecasts.shape[2] != first.shape[2] + (count - 1) * found.outputs:
            return None
    pieces = found.pieces(criterion, choices, values, rows)
    apart = np.stack([criterion.embed(*entry) for entry in alone], axis=1)
    joined = criterion.value(side_by_side(pieces)) - criterion.value(criterion.embed(*whole))
    same = np.linalg.norm(pieces - apart) <= 1e-2 * np.linalg.norm(apart)
    return found if same and abs(joined) < 1e-3 else None
