"""The priors that only a design needs, as functions of normal scores."""

from copy import copy
from itertools import product

import numpy as np
from scipy.integrate import cumulative_trapezoid
from scipy.special import ndtr

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.information.continuous.prior import FARTHEST, ScoredPrior
from priorsmith.information.continuous.view import Part, View, centres, precision_root
from priorsmith.information.shared_draws import sobol_normals
from priorsmith.models.chart import chart_of
from priorsmith.models.model import Model
from priorsmith.priors.box import arcsine

OPTIMAL = "the optimal prior (the default; `prior: given` uses the distributions)"
_SIDE = np.sqrt(2 * np.pi * np.e)  # a length L of noise widths holds about L / _SIDE points
_MOST_ENDED = 3  # parameters with weight on their ends, each of which triples the work
_LEAST_WORKING = 0.02
_GAP = 1.8  # noise widths that a segment's optimal prior leaves empty beside each end


class PointsPrior(ScoredPrior):
    """Equal weights on `points` (K, d)."""

    def __init__(self, space: Space, points: Array) -> None:
        super().__init__(space)
        self._points = points

    def theta(self, scores: Array) -> Array:
        rows = (ndtr(scores[..., 0]) * len(self._points)).astype(int)
        return self._points[rows.clip(max=len(self._points) - 1)]

    def log_tilt(self, theta: Array) -> Array:
        return np.zeros(len(theta))


class WorkingPrior(ScoredPrior):
    """The distributions of `space`, less the points at which `model` fails.

    Such a point gets the forecast of another, so it adds nothing to a posterior.
    """

    def __init__(self, space: Space, model: Model) -> None:
        super().__init__(space)
        self._model, count = model, 128 if model.costly else 2048
        trial = self.theta(super().draw(count, generator(0, "working")))
        self.share = float(model.attempt(trial)[1].mean())
        if self.share < _LEAST_WORKING:
            raise InputError(f"the model fails at {1 - self.share:.0%} of the prior's points")
        self.error = np.hypot(self.error, np.sqrt((1 - self.share) / self.share / count))

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        kept = np.empty((0, self.space.dimension))
        while (missing := count - len(kept)) > 0:
            scores = super().draw(int(missing / self.share), rng)
            kept = np.vstack([kept, scores[self._model.attempt(self.theta(scores))[1]]])
        return kept[:count]

    def log_tilt(self, theta: Array) -> Array:
        return super().log_tilt(theta) - np.log(self.share)


def given_prior(space: Space, model: Model) -> ScoredPrior:
    return WorkingPrior(space, model) if model.may_fail else ScoredPrior(space)


class BoxChart(ScoredPrior):
    """Coordinates of the bounds, in which √det(1 + F) is the density of distinguishable points.

    It gives draws and derivatives, but is no prior to integrate under.
    """

    def __init__(self, model: Model) -> None:
        super().__init__(model.space)
        self._chart = chart_of(model)

    def theta(self, scores: Array) -> Array:
        return self._chart.to_theta(scores / _SIDE)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        even = ndtr(sobol_normals(count, self.space.dimension, int(rng.integers(2**62))))
        scores = (_SIDE * arcsine(even)[0]).clip(1e-6, _SIDE - 2e-3)
        return scores[self.space.allowed(self.theta(scores))]

    def log_volumes(self, scores: Array) -> Array:
        """Of the share of the box that each draw stands for, up to a constant."""
        return np.log(scores * (_SIDE - scores)).sum(axis=1) / 2


class SegmentPrior(ScoredPrior):
    """Nearly the optimal prior on the parameters `columns`, with the others as given.

    Each one's range is a segment, whose length counts its posterior widths with the others free.
    It gets that segment's optimal weight on the ends, and the rest evenly, which is within 0.01
    nats of the segment's capacity. `shortfall` is about what the whole prior loses, in nats.
    """

    def __init__(self, model: Model, columns: list[int]) -> None:
        space = model.space
        self.require_free(space, columns)
        super().__init__(space)
        self._nodes = np.linspace(-FARTHEST, FARTHEST, 33 if model.costly else 129)
        view = View(ScoredPrior(space), Part.of(model))
        others = view.prior.draw(8 if model.costly else 64, generator(0, "segments"))
        self._arcs = {column: self._arc(view, others, column) for column in columns}
        lengths = {column: arc[-1] for column, arc in self._arcs.items()}
        ranked = sorted(columns, key=lambda column: lengths[column])
        # The weight on both ends: a fit to the exact ones, for lengths from 6 to 300.
        self._ends = {c: min(6.9 / (lengths[c] + 3.7), 1 - 1e-9) for c in ranked[:_MOST_ENDED]}
        self._places: dict[int, int] = {}  # on the lower end (-1), within (0), or on the upper (1)
        unended = sum(min(0.35, 2.3 / (lengths[c] + 1e-9)) for c in ranked[_MOST_ENDED:])
        self.shortfall = 0.005 * len(columns) + unended

    @staticmethod
    def require_free(space: Space, columns: list[int]) -> None:
        space.require_box(OPTIMAL, np.isin(range(space.dimension), columns))
        if space.constraint or space.coupled[columns].any():
            raise InputError(
                "the optimal prior on some parameters needs them free of a constraint or a "
                "correlation: set `prior: given`"
            )

    def evened(self) -> "SegmentPrior":
        """With no weight on the ends, so that θ has a slope everywhere."""
        smooth = copy(self)
        smooth._ends = {}
        return smooth

    def faces(self) -> list[tuple[float, "SegmentPrior", list[int]]]:
        """The smooth parts of the prior: each one's weight, itself, and the columns that vary."""
        faces = []
        for places in product((-1, 0, 1), repeat=len(self._ends)):
            face = copy(self)
            face._places = dict(zip(self._ends, places, strict=True))
            shares = [
                self._ends[c] / 2 if at else 1 - self._ends[c] for c, at in face._places.items()
            ]
            varying = [column for column in self._arcs if not face._places.get(column)]
            faces.append((float(np.prod(shares)), face, varying))
        kept = [face for face in faces if face[0] > 1e-3]
        total = sum(weight for weight, _, _ in kept)
        return [(weight / total, face, varying) for weight, face, varying in kept]

    def theta(self, scores: Array) -> Array:
        moved = np.array(scores, dtype=float)
        for column, arc in self._arcs.items():
            unit, on_ends = ndtr(scores[..., column]), self._ends.get(column, 0)
            if column in self._places:
                unit = unit + self._places[column]
            else:
                unit = (unit - on_ends / 2) / (1 - on_ends)
            gap = min(_GAP, 0.45 * arc[-1]) * bool(on_ends)
            inside = np.interp(gap + unit * (arc[-1] - 2 * gap), arc, self._nodes)
            moved[..., column] = np.select([unit <= 0, unit >= 1], [-FARTHEST, FARTHEST], inside)
        return self.space.from_scores(moved)

    def _arc(self, view: View, others: Array, column: int) -> Array:
        """The length from the lower bound to each node."""
        speeds, others = [], others.copy()
        for node in self._nodes:
            others[:, column] = node
            stencil = view.stencil(others)
            tangents = view.tangents(centres(stencil), stencil)[1]
            last = np.concatenate([np.delete(tangents, column, 1), tangents[:, [column]]], axis=1)
            squares = precision_root(last)[:, -1, -1] ** 2 - 1
            speeds.append(np.exp(np.log(squares.clip(min=1e-24)).mean() / 2))
        return cumulative_trapezoid(speeds, self._nodes, initial=0)
