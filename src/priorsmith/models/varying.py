"""Noise whose numbers are parameters of the model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, unknown_name
from priorsmith.core.space import Space
from priorsmith.models.blocks import Blocks
from priorsmith.models.noise.base import TINY, Noise, texts
from priorsmith.models.noise.gaussian import Gaussian

_EXTREME = 6.0  # normal scores at which an unbounded prior is tried


def bound(
    noise: Noise, space: Space, by_row: dict[str, list[str]], computed: Mapping[str, float]
) -> Noise:
    """`noise`, with the parameters that it names. `by_row` says which stand for one that varies.

    It may also name the numbers that the model computes, which are given with typical values.
    """
    if isinstance(noise, Blocks):
        parts = ({name: rows[part] for name, rows in by_row.items()} for part in noise.slices)
        pairs = zip(noise.blocks, parts, strict=True)
        return Blocks([(bound(block, space, own, computed), size) for (block, size), own in pairs])
    varying = noise if isinstance(noise, Varying) else None
    family, given = (varying.family, varying.given) if varying else (type(noise), noise.arguments)
    if not any(map(texts, given.values())):
        return noise

    def in_rows(value: Any) -> Any:
        if not set(texts(value)) & by_row.keys():
            return value
        if isinstance(value, str):
            return by_row[value]
        return [by_row[entry][i] if entry in by_row else entry for i, entry in enumerate(value)]

    arguments = {key: in_rows(value) for key, value in given.items()}
    return with_parameters(family, arguments, space, computed)


def with_parameters(
    family: type[Noise],
    arguments: dict[str, Any],
    space: Space,
    computed: Mapping[str, float] | None = None,
) -> Noise:
    """`family(**arguments)`, where text in `arguments` may name parameters of `space`."""
    named = [text for value in arguments.values() for text in texts(value)]
    spans = {name: np.array([TINY, usual, 1 / TINY]) for name, usual in (computed or {}).items()}
    known = {*space.names, *spans}
    if family.built_in():  # a user's own family may take text for other ends
        for text in named:
            if text not in known:
                raise InputError(unknown_name("parameter", text, space.names))
    if not set(named) & known:
        return family(**arguments)
    ranges = space.from_scores(np.outer([-_EXTREME, 0, _EXTREME], np.ones(space.dimension)))
    return Varying(family, arguments, spans | dict(zip(space.names, ranges.T, strict=True)))


def _widening(first: Noise, second: Noise, means: Array) -> Array:
    """The distance between two normal noises as wide as these are at `means`."""
    moved = means + 1e-6 * (np.abs(means) + 1e-3)
    before, after = (np.abs(n.embed(moved) - n.embed(means)) + TINY for n in (first, second))
    return np.sqrt(2) * np.log(before / after)


class Varying(Noise):
    """A family that is made anew for each forecast, from the numbers at the forecast's end.

    `ranges` has a low, a middle and a high value for each parameter.
    """

    flat = least_squares = False

    def __init__(
        self, family: type[Noise], given: dict[str, Any], ranges: dict[str, Array]
    ) -> None:
        self.family, self.given, self._ranges = family, given, ranges
        named = {key: [t for t in texts(value) if t in ranges] for key, value in given.items()}
        self.parameters = tuple(dict.fromkeys(name for names in named.values() for name in names))
        self._count = len(self.parameters)
        self._places = {key: self._locate(given[key]) for key, names in named.items() if names}
        self._low, middle, self._high = np.array([ranges[name] for name in self.parameters]).T
        self._extremes = [self._tried(values) for values in (self._low, self._high)]
        self.typical = self._tried(middle)
        self.expects = self.typical.expects

    @property
    def assumes_independence(self) -> bool:
        return self.typical.assumes_independence

    @property
    def name(self) -> str:
        return self.typical.name

    def split(self, forecasts: Array) -> tuple[Noise, Array]:
        """The family with each forecast's own numbers, and the predictions."""
        return self._at(forecasts[..., -self._count :]), forecasts[..., : -self._count]

    def part(self, kept: Array) -> Noise:
        self.typical.part(kept)  # which may refuse
        return self._rebuilt(self.family.arguments_for(self.given, kept))

    def substituted(self, values: dict[str, float | str]) -> Noise:
        def replaced(entry: Any) -> Any:
            if isinstance(entry, str):
                return values.get(entry, entry) or TINY
            return [replaced(item) for item in entry] if texts(entry) else entry

        given = {key: replaced(value) for key, value in self.given.items()}
        for key in self._places:
            if not texts(given[key]) and np.ndim(given[key]):
                given[key] = np.array(given[key], dtype=float)
        return self._rebuilt(given)

    def accepts(self, predictions: Array) -> Array:
        return self.typical.accepts(predictions[..., : -self._count])

    def clean(self, predictions: Array) -> Array:
        own = predictions[..., -self._count :]
        own = np.where(self._low > 0, own.clip(min=TINY), own)  # a bound of zero on a width
        return np.concatenate([self.typical.clean(predictions[..., : -self._count]), own], axis=-1)

    def check_outputs(self, outputs: int) -> None:
        self.typical.check_outputs(outputs)

    def check_data(self, data: Array) -> None:
        self._extremes[1].check_data(data)

    def recorded(self, data: Array) -> Array:
        return self._extremes[0].recorded(data)

    def sample(self, predictions: Array, rng: np.random.Generator) -> Array:
        noise, means = self.split(predictions)
        return noise.sample(means, rng)

    def draw(self, prediction: Array, normals: Array, rng: np.random.Generator) -> Array:
        noise, means = self.split(prediction)
        return noise.draw(means, normals[:, : len(means)], rng)

    def log_likelihood(self, data: Array, predictions: Array) -> Array:
        noise, means = self.split(predictions)
        return noise.log_likelihood(data, means)

    def log_likelihood_table(self, data: Array, predictions: Array) -> Array:
        noise, means = self.split(predictions)
        if type(noise) is Gaussian and noise.limit is None:  # a matrix product
            return noise.log_likelihood_table(data, means)
        return super().log_likelihood_table(data, predictions)

    def residuals(self, data: Array, predictions: Array) -> Array:
        noise, means = self.split(predictions)
        return noise.residuals(data, means)

    def mean(self, predictions: Array) -> Array:
        noise, means = self.split(predictions)
        return noise.mean(means)

    def embed(self, predictions: Array) -> Array:
        """No map is exact. This one is, for a small change of the predictions at the middle
        numbers, and for any change of a normal noise's width."""
        noise, means = self.split(predictions)
        place = (predictions[..., -self._count :] - self._low) / (self._high - self._low)
        parts = [self.typical.embed(means), _widening(self.typical, noise, means), place]
        return np.concatenate(parts, axis=-1)

    def embed_near(self, base: Array, nearby: Array) -> Array:
        noise, means = self.split(base[:, None])
        return noise.embed_beside(means, *self.split(nearby))

    def embed_smoothly(self, base: Array, nearby: Array) -> Array:
        """A family with no metric for its numbers is taken to be normal, of the width it has."""
        if self.family.embed_beside is not Noise.embed_beside:
            return self.embed_near(base, nearby)
        (noise, means), (other, moved) = self.split(base[:, None]), self.split(nearby)
        parts = noise.embed(moved), _widening(noise, other, means)
        return np.concatenate(np.broadcast_arrays(*parts), axis=-1)

    def _locate(self, value: Any) -> tuple[Array, Array]:
        """An argument's constants, and each entry's place among `parameters` or else -1."""
        entries = np.array(value, dtype=object)
        places = {name: i for i, name in enumerate(self.parameters)}
        columns = np.reshape([places.get(entry, -1) for entry in entries.flat], entries.shape)
        try:
            return np.where(columns < 0, entries, 0).astype(float), columns
        except ValueError as error:
            raise InputError(f"{value} must hold numbers and parameters' names only") from error

    def _at(self, values: Array) -> Noise:
        """With `values` (..., k). One set of them gives plain numbers, as a user would type."""
        arguments = dict(self.given)
        for key, (constants, columns) in self._places.items():
            picked = values[..., np.atleast_1d(columns) if values.ndim > 1 else columns]
            arguments[key] = np.where(columns < 0, constants, picked) if columns.ndim else picked
        return self.family(**arguments)

    def _tried(self, values: Array) -> Noise:
        try:
            return self._at(values)
        except InputError as error:
            at = ", ".join(f"{n} = {v:.3g}" for n, v in zip(self.parameters, values, strict=True))
            raise InputError(f"{error}; but the prior allows {at}") from error

    def _rebuilt(self, given: dict[str, Any]) -> Noise:
        free = any(text in self._ranges for value in given.values() for text in texts(value))
        return Varying(self.family, given, self._ranges) if free else self.family(**given)
