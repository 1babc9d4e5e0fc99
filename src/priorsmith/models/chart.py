"""Where the predictions move within generous bounds, and coordinates that spread that out.

Lines across the box, along one parameter at a time, are bisected wherever the predictions jump.
A parameter whose effect is crowded into a small part of its range gets a `Warp`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from weakref import WeakKeyDictionary

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.models.function import UserFunction
from priorsmith.models.model import Model
from priorsmith.models.warp import Warp

_NODES = 13  # on a line, before it is bisected
_LONGEST = 1 / 8  # of a line's length, for one of its segments
_BISECTIONS = 50
_DECADES = 20  # below the far bound, in which a feature near zero is looked for
_LANDMARKS = 16  # on each line
_UNSEEN = 1e-6  # noise widths
_TAIL = 6.0  # normal scores, at which an unbounded range ends

# A parameter is crowded if this share of its effect comes at this many times the mean speed.
_CROWDED, _UNEVEN = ((0.5, 10), (0.02, 300)), ((0.25, 3), (0.02, 100))
_SCALE = 100  # the ratio of bounds from which a parameter may be a scale

_charts: WeakKeyDictionary[Model, dict[bool, "Chart"]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Chart:
    """A map from the unit box onto the parameters, under which the predictions move about evenly.

    It is `space.from_box` but for the columns in `warps`, and knows nothing of a constraint.
    `landmarks` (k, d) are points θ spread along the crowded parts that were found.
    """

    lower: Array
    upper: Array
    log_scaled: Array
    warps: dict[int, Warp]
    landmarks: Array

    def to_theta(self, unit: Array) -> Array:
        low, high = self.straight(np.array([self.lower, self.upper]))
        values = low * (1 - unit) + high * unit
        for i, warp in self.warps.items():
            values[..., i] = warp(unit[..., i])
        theta = self.unstraight(values)
        return np.where(unit <= 0, self.lower, np.where(unit >= 1, self.upper, theta))

    def to_unit(self, theta: Array) -> Array:
        low, high = self.straight(np.array([self.lower, self.upper]))
        values = self.straight(theta)
        unit = (values - low) / (high - low)
        for i, warp in self.warps.items():
            unit[..., i] = warp.inverse(values[..., i])
        return unit.clip(0, 1)

    def log_slopes(self, unit: Array) -> Array:
        """log dθ/du, (..., d) -> (..., d)."""
        low, high = self.straight(np.array([self.lower, self.upper]))
        slopes = np.log(high - low) + np.zeros(unit.shape)
        for i, warp in self.warps.items():
            slopes[..., i] = warp.log_slope(unit[..., i])
        if self.log_scaled.any():
            slopes += self.straight(self.to_theta(unit)) * self.log_scaled
        return slopes

    def scatter(self, count: int, rng: np.random.Generator) -> Array:
        """(count, d) starts for a search: even on the chart, at every scale, and at landmarks."""
        theta = self.to_theta(rng.random((count, len(self.lower))))
        anchor = np.clip(0, self.lower, self.upper)
        # Down to a hundredth of 1, or of the value itself where that is smaller.
        decades = 2 + np.log10(np.abs(theta - anchor).clip(min=1))
        pulled = (rng.random(theta.shape) < 0.7) & (rng.random((count, 1)) < 0.5) & ~self.log_scaled
        shrunk = anchor + (theta - anchor) * 10.0 ** -(decades * rng.random(theta.shape))
        theta = np.where(pulled, shrunk, theta)
        marked = np.flatnonzero(rng.random(count) < 0.15 * (len(self.landmarks) > 0))
        theta[marked] = self.landmarks[rng.integers(max(len(self.landmarks), 1), size=len(marked))]
        return theta

    def straight(self, theta: Array) -> Array:
        """θ, or its logarithm where the range is log-uniform."""
        values = np.array(theta, dtype=float)
        values[..., self.log_scaled] = np.log(values[..., self.log_scaled])
        return values

    def unstraight(self, values: Array) -> Array:
        theta = values.copy()
        theta[..., self.log_scaled] = np.exp(values[..., self.log_scaled])
        return theta.clip(self.lower, self.upper)


class Reparameterised(Model):
    """A model on the unit box, which `to_theta` maps onto its parameters. They keep their names."""

    def __init__(self, model: Model, to_theta: Callable[[Array], Array]) -> None:
        self.model, self.to_theta, given = model, to_theta, model.space
        rule = (lambda unit: given.allowed(to_theta(unit))) if given.constraint else None
        self.space = Space(dict.fromkeys(given.names, (0, 1)), constraint=rule)
        self.function = UserFunction(self.predict)
        self.noise, self.costly, self.layout = model.noise, model.costly, model.layout
        self._outputs, self.may_fail, self.slowness = model.outputs, False, model.slowness

    def _evaluate(self, theta: Array) -> tuple[Array, Array]:
        return self.model._evaluate(self.to_theta(theta))


class Charted(Reparameterised):
    def __init__(self, model: Model, chart: Chart) -> None:
        super().__init__(model, chart.to_theta)
        self.chart = chart


@lru_cache(maxsize=4)
def charted(model: Model, keen: bool = False) -> Model:
    """`model` on its chart, or else itself if its own box will do."""
    chart = chart_of(model, keen)
    plain = not chart.warps and (chart.log_scaled == model.space.log_scaled).all()
    return model if plain else Charted(model, chart)


def uncharted(model: Model, points: Array) -> Array:
    """Points of what `charted` returned, in the parameters of the model that it was given."""
    if isinstance(model, Charted):
        return model.model.working(model.chart.to_theta(points))
    return model.working(points)


def chart_of(model: Model, keen: bool = False) -> Chart:
    """The chart of a model's bounds, found once. An unbounded range ends far in its tails.

    A `keen` one also evens out mild crowding, and takes logarithms where bounds span decades.
    """
    found = _charts.setdefault(model, {})
    if keen not in found:
        found[keen] = find_chart(model, *_limits(model.space), keen)
    return found[keen]


def find_chart(model: Model, lower: Array, upper: Array, keen: bool = False) -> Chart:
    """A first look at every parameter, then two close ones at those that are crowded."""
    space, rng = model.space, generator(0, "chart")
    log_scaled = (lower > 0) & (space.log_scaled | keen & (upper >= _SCALE * lower))
    chart = Chart(lower, upper, log_scaled, {}, np.empty((0, space.dimension)))
    lines = 3 if model.costly or space.dimension * model.outputs > 20_000 else 8 * (1 + keen)
    axes = np.flatnonzero(~space.discrete).tolist()
    for closely in (False, True, True):
        warps, landmarks, suspects = {}, [chart.landmarks], []
        for axis in axes:
            bases = chart.scatter(lines * (1 + closely), rng)
            if space.discrete.any():
                bases = np.where(space.discrete, space.sample(len(bases), rng), bases)
            scan = _Scan(model, chart, bases, axis, closely)
            marks = _UNEVEN if keen and not log_scaled[axis] else _CROWDED
            if scan.moves and any(scan.share_above(speed) > share for share, speed in marks):
                warps[axis] = Warp(*scan.profile())
                landmarks.append(scan.landmarks())
            if axis in warps or not scan.moves:
                suspects.append(axis)
        chart = replace(chart, warps=chart.warps | warps, landmarks=np.vstack(landmarks))
        # What looked even may have done so only while the crowded ones were out of action.
        axes = axes if warps and (keen or not closely) else suspects
    return chart


def _limits(space: Space) -> tuple[Array, Array]:
    low, high = space.from_scores(np.outer([-_TAIL, _TAIL], np.ones(space.dimension)))
    return (
        np.where(np.isfinite(space.lower), space.lower, low),
        np.where(np.isfinite(space.upper), space.upper, high),
    )


class _Scan:
    """Lines through `bases` (n, d) along one `axis`, as segments with lengths in noise widths."""

    def __init__(self, model: Model, chart: Chart, bases: Array, axis: int, closely: bool) -> None:
        self._model, self._chart, self._axis = model, chart, axis
        self._bases = chart.straight(bases)
        self._low, self._high = chart.straight(np.array([chart.lower, chart.upper]))[:, axis]
        nodes = np.linspace(self._low, self._high, _NODES)
        if closely and not chart.log_scaled[axis]:  # a bump leaves no jump to bisect
            anchor, count = np.clip(0, self._low, self._high), 50 if model.costly else 120
            near = anchor + np.outer(nodes[[0, -1]] - anchor, np.logspace(-_DECADES, 0, count)[:-1])
            nodes = np.union1d(nodes, near)
        self.lines, self.ends, self.lengths = self._bisected(nodes)
        self._totals = np.bincount(self.lines, self.lengths, len(bases))
        self.moves = bool(self._totals.max() > _UNSEEN)
        weights = np.log1p(self._totals) / (np.log1p(self._totals).sum() + 1e-300)
        self._shares = self.lengths * (weights / (self._totals + 1e-300))[self.lines]

    def share_above(self, speed: float) -> float:
        """Of the movement, that comes at `speed` times its line's mean or more."""
        widths = np.diff(self.ends)[:, 0] / (self._high - self._low)
        return float(self._shares[self.lengths > speed * widths * self._totals[self.lines]].sum())

    def profile(self) -> tuple[Array, Array]:
        """Rising values of the parameter, and the share of all movement that lies below each."""
        values = np.unique(self.ends)
        shares = np.zeros(len(values))
        for line in np.unique(self.lines):
            own = self.lines == line
            shares += np.interp(values, *self._cumulative(own))
        return values, shares / shares[-1]

    def landmarks(self) -> Array:
        lines = np.flatnonzero(self._totals > _UNSEEN)
        places = []
        for line in lines:
            values, below = self._cumulative(self.lines == line)
            places.append(np.interp(np.linspace(0.02, 0.98, _LANDMARKS) * below[-1], below, values))
        return self._theta(np.repeat(lines, _LANDMARKS), np.concatenate(places))

    def _cumulative(self, own: Array) -> tuple[Array, Array]:
        order = np.argsort(self.ends[own, 1])
        values, shares = self.ends[own, 1][order], self._shares[own][order]
        return np.append(self._low, values), np.append(0, np.cumsum(shares))

    def _theta(self, lines: Array, values: Array) -> Array:
        points = self._bases[lines]
        points[:, self._axis] = values
        return self._chart.unstraight(points)

    def _forecasts(self, lines: Array, values: Array) -> Array:
        return self._model.forecast(self._theta(lines, values))

    def _lengths(self, pairs: Array) -> Array:
        embedded = self._model.noise.embed_near(pairs.mean(axis=1), pairs)
        return np.linalg.norm((embedded[:, 1] - embedded[:, 0]).clip(-1e100, 1e100), axis=1)

    def _bisected(self, nodes: Array) -> tuple[Array, Array, Array]:
        """Each segment's line (k,), ends (k, 2) and length (k,)."""
        count = len(self._bases)
        found = self._forecasts(np.repeat(np.arange(count), len(nodes)), np.tile(nodes, count))
        found = found.reshape(count, len(nodes), -1)
        lines = np.repeat(np.arange(count), len(nodes) - 1)
        ends = np.tile(np.column_stack([nodes[:-1], nodes[1:]]), (count, 1))
        pairs = np.stack([found[:, :-1], found[:, 1:]], axis=2).reshape(len(lines), 2, -1)
        done, settled = [], np.zeros(count)
        for left in reversed(range(_BISECTIONS)):
            lengths = self._lengths(pairs)
            totals = settled + np.bincount(lines, lengths, count)
            long = lengths > np.maximum(_LONGEST * totals[lines], _UNSEEN)
            # What stays long however short its segment is a step, with nothing inside to find.
            step = long & ((np.diff(ends)[:, 0] < 1e-12 * np.abs(ends[:, 0])) | (left == 0))
            lengths[step], long = 0, long & ~step
            done.append((lines[~long], ends[~long], lengths[~long]))
            settled += np.bincount(lines[~long], lengths[~long], count)
            if not long.any():
                break
            lines, ends, pairs = lines[long], ends[long], pairs[long]
            middles = ends.mean(axis=1)
            ends, pairs = _halves(ends, middles), _halves(pairs, self._forecasts(lines, middles))
            lines = np.tile(lines, 2)
        lines, ends, lengths = map(np.concatenate, zip(*done, strict=True))
        return lines, ends, lengths


def _halves(pairs: Array, middles: Array) -> Array:
    """(k, 2, ...) and (k, ...) -> (2k, 2, ...): the first halves, and then the second."""
    firsts, seconds = np.stack([pairs[:, 0], middles], 1), np.stack([middles, pairs[:, 1]], 1)
    return np.concatenate([firsts, seconds])
