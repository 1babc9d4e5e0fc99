"""What a noise family provides. Solvers know a family through this interface alone."""

import inspect
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from priorsmith.core.arrays import Array, finite_array
from priorsmith.core.errors import InputError

TINY = 1e-100  # stands for a width of zero, and can be squared
_TABLE = 200_000  # numbers worked on at a time
_SCORE_DRAWS = 256


@dataclass(frozen=True, eq=False)
class Outcomes:
    """A rule for summing over the outputs `columns`, which are independent of all the others.

    `nodes` (N, columns) are values of the data, in rising order of their first column.
    """

    columns: slice
    nodes: Array
    log_weights: Array


class Noise(ABC):
    """p(x | y), for predictions y and data x, both (..., m).

    The constructor's arguments are the keys under `noise` in a study file. One that the user gave
    as a parameter's name arrives as an array that broadcasts against y. The four abstract methods
    are all that a family needs; the rest add checks, speed, or sums in place of sampling.

    Where there are `parameters`, y is a forecast (..., m + k): the predictions, then their values.
    """

    expects: str = "finite numbers"
    normal: bool = False  # whether embed(x) - embed(y) is standard normal
    flat: bool = True  # whether distances in `embed` are exactly Fisher's
    least_squares: bool = True  # whether `residuals` keep their promise, or are only standardised
    parameters: tuple[str, ...] = ()
    __signature__: inspect.Signature
    _given: tuple[tuple[Any, ...], dict[str, Any]]

    def __init__(self) -> None:  # noqa: B027 - a family without settings then takes no keys
        pass

    def __init_subclass__(cls) -> None:
        """`inspect` would otherwise describe the family by `__new__`."""
        own = inspect.signature(cls.__init__)
        cls.__signature__ = own.replace(parameters=list(own.parameters.values())[1:])

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        noise = super().__new__(cls)
        noise._given = arguments, keywords
        return noise

    @classmethod
    def built_in(cls) -> bool:
        return cls.__module__.startswith("priorsmith.")

    @property
    def assumes_independence(self) -> bool:
        """Whether `part` is only a guess, which holds if the outputs are independent."""
        return not self.built_in() and type(self).part is Noise.part

    @property
    def name(self) -> str:
        return type(self).__name__

    @property
    def arguments(self) -> dict[str, Any]:
        """What the constructor was given, by name, so that it can be called with other values."""
        names = self.__signature__.parameters
        return dict(zip(names, self._given[0], strict=False)) | self._given[1]

    @classmethod
    def arguments_for(cls, arguments: dict[str, Any], kept: Array) -> dict[str, Any]:
        """`arguments` for the outputs `kept` (m,) alone."""
        return {
            key: _entries(value, kept) if np.shape(value) == kept.shape else value
            for key, value in arguments.items()
        }

    def part(self, kept: Array) -> "Noise":
        """The noise of the outputs `kept` (m,) alone."""
        return type(self)(**self.arguments_for(self.arguments, kept))

    def substituted(self, values: dict[str, float | str]) -> "Noise":
        """With each of `parameters` that `values` names replaced, by a number or another name."""
        return self

    def accepts(self, predictions: Array) -> Array:
        """(n, m) -> (n,) whether each row is what the family `expects`."""
        return np.all(np.isfinite(predictions), axis=-1)

    def clean(self, predictions: Array) -> Array:
        """Remove rounding that `accepts` forgives, such as a probability of 1 + 1e-16."""
        return predictions

    def check_outputs(self, outputs: int) -> None:  # noqa: B027
        """Raise InputError if the family's settings do not fit this many outputs."""

    def check_data(self, data: Array) -> None:  # noqa: B027
        """Raise InputError if no prediction could give these (m,) data."""

    def recorded(self, data: Array) -> Array:
        """Data as `sample` would give them: all values below a detection limit are one."""
        return data

    @abstractmethod
    def sample(self, predictions: Array, rng: np.random.Generator) -> Array:
        """One draw of x for each row."""

    @abstractmethod
    def log_likelihood(self, data: Array, predictions: Array) -> Array:
        """The normalised log p(x | y), broadcast over the leading axes."""

    @abstractmethod
    def embed(self, predictions: Array) -> Array:
        """Coordinates in which the noise is 1 wide: their Euclidean metric is Fisher's."""

    @abstractmethod
    def residuals(self, data: Array, predictions: Array) -> Array:
        """Signed residuals whose squares add up to -2 log p(x | y), plus a term free of y."""

    def mean(self, predictions: Array) -> Array:
        """E[x | y], for drawing predictions over data."""
        return predictions

    def log_likelihood_table(self, data: Array, predictions: Array) -> Array:
        """log p(x | y) for every pair, (N, m) and (n, m) -> (n, N), with no entry infinite."""
        size = max(_TABLE // data.size, 1)
        blocks = (predictions[i : i + size, None] for i in range(0, len(predictions), size))
        return np.concatenate([self.log_likelihood(data, block) for block in blocks]).clip(-1e30)

    def embed_near(self, base: Array, nearby: Array) -> Array:
        """(n, w) and (n, s, w) -> (n, s, r): coordinates whose metric at `base` is Fisher's."""
        return self.embed_beside(base[:, None], self, nearby)

    def embed_smoothly(self, base: Array, nearby: Array) -> Array:
        """`embed_near` where that needs no random draws, and else a likeness of it."""
        return self.embed_near(base, nearby)

    def embed_beside(self, predictions: Array, other: Any, nearby: Array) -> Array:
        """`embed_near`, where `other` is this family with slightly different numbers.

        Fisher's metric is the mean square of the change in log-likelihood, here over fixed draws.
        """
        if other is self:
            return self.embed(nearby)
        rng = np.random.default_rng(0)
        draws = (self.sample(predictions, rng) for _ in range(_SCORE_DRAWS))
        changes = [
            other.log_likelihood(x, nearby) - self.log_likelihood(x, predictions) for x in draws
        ]
        return np.stack(changes, axis=-1) / np.sqrt(_SCORE_DRAWS)

    def natural(self, predictions: Array) -> tuple[Array, Array] | None:
        """η (..., m) and A (...), if log p(x | y) = x·η(y) - A(y) + h(x)."""
        return None

    def draw(self, prediction: Array, normals: Array, rng: np.random.Generator) -> Array:
        """(N, m) draws at one prediction. A family may make them from the evenly spread normals."""
        return self.sample(np.broadcast_to(prediction, (len(normals), len(prediction))), rng)

    def reach(self, predictions: Array) -> tuple[Array, Array]:
        """Limits (m,) that data from these (n, m) predictions pass with a chance below 1e-11."""
        far = np.full(predictions.shape[1] - len(self.parameters), np.inf)
        return -far, far

    def outcomes(self, low: Array, high: Array, step: float, limit: int) -> list[Outcomes] | None:
        """Rules for all data from `low` to `high`, at most `step` noise widths apart.

        None if the family has no such rule, or if one would pass `limit` nodes.
        """
        return None


def texts(value: Any) -> list[str]:
    """The text in an argument: the argument itself, or entries of its list."""
    if isinstance(value, np.ndarray):
        return texts(value.tolist()) if value.dtype.kind in "UO" else []
    if isinstance(value, list | tuple):
        return [text for entry in value for text in texts(entry)]
    return [value] if isinstance(value, str) else []


def numbers(value: Any, key: str) -> Array:
    """A family's argument. Names stand as NaN until a model supplies their values."""
    return np.full(np.shape(value), np.nan) if texts(value) else finite_array(value, f"`{key}`")


def positive(value: Any, key: str, or_zero: bool = False) -> Array:
    values = numbers(value, key)
    if (values < 0 if or_zero else values <= 0).any():
        relation = "of zero or more" if or_zero else "above zero"
        raise InputError(f"`{key}` must be a number {relation}, or a list of them")
    return values


def check_lengths(outputs: int, **arguments: Array | None) -> None:
    """Each argument is one number, or one for each output."""
    for key, values in arguments.items():
        if values is not None and values.shape not in ((), (outputs,)):
            size = " × ".join(map(str, values.shape))
            raise InputError(f"`{key}` is for {size} outputs, but the model gives {outputs}")


def _entries(value: Any, kept: Array) -> Any:
    if isinstance(value, list | tuple):
        return [entry for entry, keep in zip(value, kept, strict=True) if keep]
    return np.asarray(value)[kept]
