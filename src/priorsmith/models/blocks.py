"""Data in consecutive blocks, each with noise of its own kind."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, under
from priorsmith.models.noise.base import Noise


class Blocks(Noise):
    """Independent blocks, as pairs of a noise and the number of outputs that it covers."""

    def __init__(self, blocks: Sequence[tuple[Noise, int]]) -> None:
        self.blocks = [(noise, int(outputs)) for noise, outputs in blocks]
        if not self.blocks or min(outputs for _, outputs in self.blocks) < 1:
            raise InputError("each block of the noise needs one output or more")
        self._noises = noises = [noise for noise, _ in self.blocks]
        edges = np.cumsum([0, *(outputs for _, outputs in self.blocks)])
        self._outputs = int(edges[-1])
        self.slices = [slice(*pair) for pair in pairwise(edges.tolist())]
        self.parameters = tuple(dict.fromkeys(name for n in noises for name in n.parameters))
        places = {name: self._outputs + i for i, name in enumerate(self.parameters)}
        self._columns = [
            np.array([*range(part.start, part.stop), *map(places.get, noise.parameters)])
            for noise, part in zip(noises, self.slices, strict=True)
        ]
        self.normal = all(noise.normal for noise in noises)
        self.flat = all(noise.flat for noise in noises)
        self.least_squares = all(noise.least_squares for noise in noises)
        self.expects = "; then ".join(f"{size} {noise.expects}" for noise, size in self.blocks)

    @property
    def assumes_independence(self) -> bool:
        return any(noise.assumes_independence for noise in self._noises)

    def part(self, kept: Array) -> Noise:
        pairs = zip(self._noises, (kept[part] for part in self.slices), strict=True)
        return Blocks([(n if k.all() else n.part(k), k.sum()) for n, k in pairs if k.any()])

    def substituted(self, values: dict[str, float | str]) -> Noise:
        return Blocks([(noise.substituted(values), size) for noise, size in self.blocks])

    def accepts(self, predictions: Array) -> Array:
        return np.all([noise.accepts(y) for noise, y, _ in self._each(predictions)], axis=0)

    def clean(self, predictions: Array) -> Array:
        cleaned = predictions.copy()
        for noise, columns in zip(self._noises, self._columns, strict=True):
            cleaned[..., columns] = noise.clean(predictions[..., columns])
        return cleaned

    def check_outputs(self, outputs: int) -> None:
        if outputs != self._outputs:
            raise InputError(
                f"the noise's blocks cover {self._outputs} outputs, but the model gives {outputs}"
            )
        for number, (noise, size) in enumerate(self.blocks, 1):
            with under(f"block {number} of the noise"):
                noise.check_outputs(size)

    def check_data(self, data: Array) -> None:
        for number, (noise, part) in enumerate(zip(self._noises, self.slices, strict=True), 1):
            with under(f"block {number} of the noise"):
                noise.check_data(data[part])

    def recorded(self, data: Array) -> Array:
        pairs = zip(self._noises, self.slices, strict=True)
        return _joined([noise.recorded(data[..., part]) for noise, part in pairs])

    def sample(self, predictions: Array, rng: np.random.Generator) -> Array:
        return _joined([noise.sample(y, rng) for noise, y, _ in self._each(predictions)])

    def draw(self, prediction: Array, normals: Array, rng: np.random.Generator) -> Array:
        return _joined([n.draw(y, normals[:, part], rng) for n, y, part in self._each(prediction)])

    def log_likelihood(self, data: Array, predictions: Array) -> Array:
        parts = [n.log_likelihood(data[..., part], y) for n, y, part in self._each(predictions)]
        return np.sum(parts, axis=0)

    def log_likelihood_table(self, data: Array, predictions: Array) -> Array:
        parts = [n.log_likelihood_table(data[:, part], y) for n, y, part in self._each(predictions)]
        return np.sum(parts, axis=0)

    def residuals(self, data: Array, predictions: Array) -> Array:
        return _joined([n.residuals(data[..., part], y) for n, y, part in self._each(predictions)])

    def mean(self, predictions: Array) -> Array:
        return _joined([noise.mean(y) for noise, y, _ in self._each(predictions)])

    def embed(self, predictions: Array) -> Array:
        return _joined([noise.embed(y) for noise, y, _ in self._each(predictions)])

    def embed_near(self, base: Array, nearby: Array) -> Array:
        pairs = zip(self._noises, self._columns, strict=True)
        return _joined([noise.embed_near(base[:, c], nearby[..., c]) for noise, c in pairs])

    def embed_smoothly(self, base: Array, nearby: Array) -> Array:
        pairs = zip(self._noises, self._columns, strict=True)
        return _joined([noise.embed_smoothly(base[:, c], nearby[..., c]) for noise, c in pairs])

    def _each(self, forecasts: Array) -> Iterator[tuple[Noise, Array, slice]]:
        """Each block's noise, its own forecasts, and where its data stand."""
        for noise, columns, part in zip(self._noises, self._columns, self.slices, strict=True):
            yield noise, forecasts[..., columns], part


def _joined(parts: list[Array]) -> Array:
    return np.concatenate(parts, axis=-1)
