"""What an experiment resolves, measured in noise widths about the points of its optimal prior."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.points import WeightedPoints, systematic_rows
from priorsmith.core.seeds import generator
from priorsmith.models.model import Model
from priorsmith.models.redundancy import Redundancy, redundancy
from priorsmith.priors.draws.faces import nearest_fixed
from priorsmith.priors.draws.projection import FORBIDDEN, Projector
from priorsmith.priors.draws.surface import Places, Surface, surface_of
from priorsmith.priors.reading.survey import survey_of
from priorsmith.priors.reading.verdict import ENOUGH_WEIGHT, Resolution

# In noise widths:
_RULED_OUT = 2.0
_SHORTEST = 5.4  # the length from which a segment's own parameter is resolved
_PUSH = 8.0
_FAINTEST = 0.2  # a slope, across the whole box

_WORK, _FEWEST_POINTS, _MOST_POINTS = 40_000, 24, 1024  # points × parameters²
_HELD = 2_000_000  # slopes in memory at a time
_SURVEYED = 128
_ITERATIONS = 60


def resolve(model: Model, prior: WeightedPoints, exact: bool = True) -> Resolution:
    """Under the optimal `prior`. A model that is not `exact` cannot show exact redundancy."""
    surface, rng, names = surface_of(model), generator(0, "resolution"), model.space.names
    found = redundancy(model) if exact else Redundancy((), ())
    work = len(names) ** 2 * max(model.outputs / 100, surface.slowness)
    count = int(np.clip(_WORK / work, _FEWEST_POINTS, _MOST_POINTS))
    rows, weights = np.arange(len(prior)), prior.weights
    if len(prior) > count:
        rows, repeats = np.unique(systematic_rows(weights, count, rng), return_counts=True)
        weights = repeats / count
    places = surface.at(surface.chart.to_unit(prior.points[rows]), 1.0)
    projector = Projector(surface, rng, iterations=_ITERATIONS)
    shares = np.zeros(len(names))
    tested = np.flatnonzero([name not in found for name in names])
    for axes in np.array_split(tested, -(-len(tested) * places.slopes.size // _HELD) or 1):
        shares[axes] = _rules_out_bounds(projector, places, axes) @ weights
    cloud = survey_of(surface)
    rows = systematic_rows(
        cloud.weights, min(max(count // 3, _FEWEST_POINTS), _SURVEYED), generator(0, "survey")
    )
    lengths = _lengths(Projector(surface, generator(0, "directions")), cloud.places[rows])
    directions = ((lengths >= _SHORTEST).mean(axis=0) >= ENOUGH_WEIGHT).sum()
    rank = len(names) - len(found.ignored) - sum(len(g.names) - g.rank for g in found.groups)
    directions = max(min(directions, rank), (shares >= ENOUGH_WEIGHT).sum())
    return Resolution(names, int(directions), shares, found)


def _rules_out_bounds(projector: Projector, places: Places, axes: Array) -> Array:
    """(len(axes), n) whether both bounds of a parameter are far, with the others refitted."""
    surface = projector.surface
    far = np.ones((len(axes), len(places)), dtype=bool)
    nearer = places.unit[:, axes].T.round()
    fixes = np.full((2, len(axes), surface.dimension), np.nan)
    fixes[:, np.arange(len(axes)), axes] = [[0], [1]]
    for sides in (nearer, 1 - nearer):
        which, rows = np.nonzero(far)
        if not len(rows):
            break
        owners, starts = sides[which, rows].astype(int) * len(axes) + which, places[rows]
        ends, squares = nearest_fixed(
            projector,
            fixes.reshape(-1, surface.dimension),
            owners,
            starts,
            starts.position,
            1.0,
            _RULED_OUT**2,
        )
        far[which, rows] = (squares > FORBIDDEN) | (
            _stretch(surface, starts, ends) * squares**0.5 >= _RULED_OUT
        )
    return far


def _lengths(projector: Projector, places: Places) -> Array:
    """(n, k) how far the predictions extend through each point, the longest direction first.

    A length is the distance between the fits to two targets, one on either side. Slopes can run
    across a ribbon, so a first round of such fits only finds its principal directions.
    """
    _, sizes, directions = np.linalg.svd(places.slopes, full_matrices=False)
    taken = sizes > _FAINTEST
    for fit in (projector.descend, projector.nearest):
        chords, lengths = np.zeros(directions.shape), np.zeros(taken.shape)
        every = np.argwhere(taken)
        for block in np.array_split(every, -(-len(every) * places.slopes[0].size // _HELD) or 1):
            rows, slots = block.T
            if not len(rows):
                return lengths
            starts, along = places[rows], directions[rows, slots]
            ahead, behind = (
                fit(starts, starts.position + push * along, 1.0)[0] for push in (_PUSH, -_PUSH)
            )
            chords[rows, slots] = ahead.position - behind.position
            stretch = _stretch(projector.surface, ahead, behind)
            lengths[rows, slots] = np.vecdot(chords[rows, slots], along) * stretch
        _, sizes, directions = np.linalg.svd(chords, full_matrices=False)
        taken &= sizes > _SHORTEST / 2
    return -np.sort(-lengths, axis=1)


def _stretch(surface: Surface, first: Places, second: Places) -> Array:
    """The true distance between two points, over their distance on a surface that is not exact."""
    if surface.exact:
        return np.ones(len(first))
    pairs = np.stack([first.forecasts, second.forecasts], axis=1)
    true = np.diff(surface.noise.embed_near(pairs.mean(axis=1), pairs), axis=1)[:, 0]
    shown = np.linalg.norm(first.position - second.position, axis=1)
    return np.linalg.norm(true, axis=1) / (shown + 1e-12)
