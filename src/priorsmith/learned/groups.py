"""A table of measurements, as groups of complete rows that share an input."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within

FEWEST_ROWS = 10  # for one input
MOST_INPUTS = 500
MOST_ROWS = 1_000_000
MOST_NUMBERS = 20_000_000  # rows × (inputs + outputs)


@dataclass(frozen=True, eq=False)
class Groups:
    """`labels` (n,) index `inputs` (K,), for the `responses` (n, m) that are used."""

    inputs: Array
    labels: Array
    responses: Array
    rows_given: int
    warnings: tuple[str, ...]

    @property
    def sizes(self) -> Array:
        return np.bincount(self.labels)


def grouped(inputs: ArrayLike, responses: ArrayLike) -> Groups:
    """Rows with an empty cell are left out: a pattern of gaps would pass for information."""
    inputs, responses = _aligned(inputs, responses)
    require_within(len(inputs), MOST_ROWS, "rows", "Use a random part of them.")
    complete = _present(inputs) & np.isfinite(responses).all(axis=1)
    values, first, labels, sizes = np.unique(
        inputs[complete], return_index=True, return_inverse=True, return_counts=True
    )
    kept = np.array([k for k in _order(values, first) if sizes[k] >= FEWEST_ROWS], dtype=int)
    if len(kept) < 2:
        raise InputError(
            f"two inputs with {FEWEST_ROWS} complete rows each are needed, but the "
            f"{complete.sum()} complete rows have {len(values)} inputs, and {len(kept)} with "
            "that many. If the input is continuous, round it to a few levels"
        )
    require_within(len(kept), MOST_INPUTS, "inputs", "Round the input to fewer levels.")
    numbers = sizes[kept].sum() * (len(kept) + responses.shape[1])
    require_within(numbers, MOST_NUMBERS, "numbers (rows × inputs and outputs)", "Use fewer rows.")
    position = np.full(len(values), -1)
    position[kept] = np.arange(len(kept))
    labels = position[labels]
    used = labels >= 0
    warnings = []
    if not complete.all():
        warnings.append(
            f"{used.sum()} of {len(inputs)} rows were used: {(~complete).sum()} have an empty cell"
        )
    if rare := np.setdiff1d(inputs[_present(inputs)], values[kept]).tolist():
        names = ", ".join(map(str, rare[:8])) + ", …" * (len(rare) > 8)
        warnings.append(f"inputs with under {FEWEST_ROWS} complete rows are left out: {names}")
    return Groups(values[kept], labels[used], responses[complete][used], len(inputs), (*warnings,))


def _aligned(inputs: ArrayLike, responses: ArrayLike) -> tuple[Array, Array]:
    try:
        responses = np.asarray(responses, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError("`responses` must be numbers, with NaN for an empty cell") from error
    inputs = np.asarray(inputs)
    if inputs.dtype == object:  # a column of text from pandas, whose gaps are None or NaN
        gaps = {"None", "nan", "<NA>"}
        inputs = np.array(["" if str(cell) in gaps else str(cell) for cell in inputs.ravel()])
    if inputs.ndim != 1 or responses.ndim not in (1, 2) or len(responses) != len(inputs):
        raise InputError(
            f"expected inputs (n,) and responses (n,) or (n, m), not {inputs.shape} and "
            f"{responses.shape}"
        )
    return inputs, responses if responses.ndim == 2 else responses[:, None]


def _present(inputs: Array) -> Array:
    return inputs != "" if inputs.dtype.kind == "U" else inputs == inputs


def _order(values: Array, first: Array) -> Array:
    """Numbers rise; other names come as the table has them."""
    try:
        return np.argsort(values.astype(float), kind="stable")
    except ValueError:
        return np.argsort(first)
