"""A polynomial stand-in for a model that is computed one point at a time.

Searches ask for hundreds of thousands of predictions, and only to find where to look. They run on
the guide, and the model itself values what they find. Only priors given by draws, and NML
at the same precision, rest on the guide alone.
"""

from weakref import WeakKeyDictionary

import numpy as np
from numpy.polynomial.chebyshev import chebvander

from priorsmith.core.arrays import Array
from priorsmith.core.progress import progress
from priorsmith.core.seeds import generator
from priorsmith.models.chart import Reparameterised, charted
from priorsmith.models.model import Model
from priorsmith.priors.box import changes, forecast_box, scattered

_FIRST_NODES = 5  # along each axis
_MOST_ON_AXIS = 257
_MOST_NODES = 25_000
_MOST_NUMBERS = 1_000_000  # nodes × outputs, which is also the cost of one prediction
_WANTED, _USEFUL = 1e-3, 0.1  # errors, in noise widths
_CHECKS = 1000  # points near the faces, and as many all over

_guides: WeakKeyDictionary[Model, Model | None] = WeakKeyDictionary()


def guide(model: Model) -> Model:
    """`model` itself, unless it is costly and a polynomial on its box comes close everywhere."""
    if model.costly and model not in _guides and not isinstance(model, Reparameterised):
        _guides[model] = _fitted(model)
    return _guides.get(model) or model


def searchable(model: Model, keen: bool = False) -> Model:
    """`model` on its chart. One that has a guide is smooth over its whole box, and needs none."""
    return charted(model, keen) if guide(model) is model else model


def _fitted(model: Model) -> Model | None:
    space, noise = model.space, model.noise
    most = min(_MOST_NODES, _MOST_NUMBERS // model.outputs)
    if model.may_fail or model.computes:
        return None
    if not space.bounded or space.discrete.any() or not 1 < _FIRST_NODES**space.dimension <= most:
        return None
    coefficients = _interpolate(model, most)

    def polynomial(theta: Array) -> Array:
        return noise.clean(_evaluate(coefficients, space.to_box(theta)))[:, : model.outputs]

    rng, d = generator(0, "guide"), space.dimension
    theta = space.from_box(np.vstack([scattered(_CHECKS, d, rng), rng.random((_CHECKS, d))]))
    exact = model.forecast(theta)
    with np.errstate(all="ignore"):
        found = np.hstack([polynomial(theta), exact[:, model.outputs :]])
        errors = np.linalg.norm(changes(model, exact, found[:, None]), axis=2)
    return model.derived(polynomial, space, noise, model.layout) if errors.max() < _USEFUL else None


def _interpolate(model: Model, most: int) -> Array:
    """Chebyshev coefficients (n₁, …, n_d, m). The axis with the heaviest tail doubles its nodes."""
    d = model.space.dimension
    values = _on_grid(model, [_nodes(_FIRST_NODES)] * d)
    last = np.full(d, np.inf)  # each axis's tail before it last doubled
    with progress("fitting a guide", unit="doubling") as bar:
        while True:
            coefficients, counts = _coefficients(values), np.array(values.shape[:-1])
            tails = _tails(model, values, coefficients)
            # A tail that has stopped falling is the solver's own noise, and no more nodes help.
            stalled = (tails > last / 3) & (tails < _USEFUL / 3)
            room = (counts < _MOST_ON_AXIS) & (counts.prod() / counts * (2 * counts - 1) <= most)
            wanting = np.where(room & ~stalled, tails, 0)
            if wanting.max() < _WANTED:
                return coefficients
            axis = int(wanting.argmax())
            nodes = [_nodes(count) for count in counts]
            nodes[axis] = _nodes(2 * counts[axis] - 1)[1::2]
            values = np.insert(values, np.arange(1, counts[axis]), _on_grid(model, nodes), axis)
            last[axis] = tails[axis]
            bar.update()


def _nodes(count: int) -> Array:
    """Chebyshev's extreme points on [0, 1], which 2 `count` - 1 of them include."""
    return (1 - np.cos(np.linspace(0, np.pi, count))) / 2


def _on_grid(model: Model, nodes: list[Array]) -> Array:
    return forecast_box(model, np.stack(np.meshgrid(*nodes, indexing="ij"), axis=-1))


def _coefficients(values: Array) -> Array:
    for axis, count in enumerate(values.shape[:-1]):
        inverse = np.linalg.inv(chebvander(2 * _nodes(count) - 1, count - 1))
        values = np.moveaxis(np.tensordot(inverse, values, (1, axis)), 0, axis)
    return np.ascontiguousarray(values)


def _tails(model: Model, values: Array, coefficients: Array) -> Array:
    """(d,) the largest term of each axis's last two orders, in noise widths."""
    rows = values.reshape(-1, values.shape[-1])
    spans = np.ptp(model.noise.embed(rows), axis=0)[: model.outputs]
    widths = spans / (np.ptp(rows, axis=0)[: len(spans)] + 1e-300)
    sizes = np.linalg.norm(coefficients[..., : len(spans)] * widths, axis=-1)
    return np.array([sizes.take([-2, -1], axis).max() for axis in range(sizes.ndim)])


def _evaluate(coefficients: Array, unit: Array) -> Array:
    """(n, d) -> (n, m), summing over one axis at a time."""
    blocks = []
    for block in np.array_split(unit, 1 + len(unit) * coefficients[0].size // _MOST_NUMBERS):
        pairs = zip(2 * block.T - 1, coefficients.shape, strict=False)
        first, *others = (chebvander(x, count - 1) for x, count in pairs)
        values = first @ coefficients.reshape(len(coefficients), -1)
        for basis in others:
            values = (basis[:, None] @ values.reshape(*basis.shape, -1))[:, 0]
        blocks.append(values)
    return np.concatenate(blocks)
