"""What no amount of data could tell: parameters that are ignored, or that act only together."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components

from priorsmith.core.arrays import Array
from priorsmith.core.results import listed
from priorsmith.core.seeds import generator
from priorsmith.models.chart import chart_of
from priorsmith.models.jacobian import fisher_tangents
from priorsmith.models.model import Model

_MOST_NAMED = 12
_POINTS = 48
_MARGIN = 20.0  # a direction is real if it is this many times the error of the differences
_CONSTANT = 1e-3  # the scatter of a combination's coefficients, from point to point


@dataclass(frozen=True)
class Group:
    """Parameters of which only `rank` combinations matter. Sums and products are spelt out."""

    names: tuple[str, ...]
    rank: int
    combinations: tuple[str, ...]

    def __str__(self) -> str:
        count = f"{self.rank} combination{'s' * (self.rank > 1)}"
        through = " and ".join(self.combinations) or count
        return f"{listed(list(self.names), most=_MOST_NAMED)} act only through {through}"


@dataclass(frozen=True)
class Redundancy:
    ignored: tuple[str, ...]
    groups: tuple[Group, ...]

    def __contains__(self, name: str) -> bool:
        """Whether the others can make up exactly for a change in this parameter."""
        return name in self.ignored or any(name in group.names for group in self.groups)


def redundancy(model: Model) -> Redundancy:
    """From the null space of the Jacobian, at those of many points where its rank is highest."""
    space, chart, rng = model.space, chart_of(model, keen=True), generator(0, "redundancy")
    names, count = np.array(space.names), _POINTS // (1 + 2 * model.costly)
    theta = chart.to_theta(rng.uniform(0.1, 0.9, (100 * count, space.dimension)))
    theta = np.vstack([theta[space.allowed(theta)], space.sample(count, rng)])[:count]
    tangents = fisher_tangents(model, theta)
    errors = np.linalg.norm(tangents - fisher_tangents(model, theta, 0.43), axis=2)
    lengths = np.linalg.norm(tangents, axis=2)
    moving = lengths > 100 * errors
    acts = moving.any(axis=0) | ((lengths > 0).mean(axis=0) > 0.9) & (lengths.max(axis=0) > 1e-6)
    scales = np.where(moving, 1 / (lengths + 1e-300), 0)
    roots = np.linalg.qr((tangents * scales[:, :, None]).mT, mode="r")
    _, sizes, axes = np.linalg.svd(roots)
    floors = _MARGIN * (np.linalg.norm(errors * scales, axis=1) + 1e-13)
    ranks = (sizes > floors[:, None]).sum(axis=1)
    rank = int(np.sort(ranks)[-2])  # one point could pass by chance
    rows = np.flatnonzero(ranks == rank)
    rows = rows[moving[rows].sum(axis=1) == moving[rows].sum(axis=1).max()]
    null = axes[rows, rank:].mT @ axes[rows, rank:]
    # Error turns the null space by its size over the least real direction's.
    blur = floors[rows] / sizes[rows, max(rank - 1, 0)].clip(min=1e-300)
    linked = (np.abs(null) > blur.clip(1e-5, 0.03)[:, None, None]).mean(axis=0) > 0.3
    linked &= np.outer(acts, acts)
    labels, groups = connected_components(linked, directed=False)[1], []
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        if len(own) > 1:
            block = null[:, own][:, :, own]
            seen = round(len(own) - float(np.trace(block, axis1=1, axis2=2).mean()))
            gradients = np.linalg.eigh(block)[1][:, :, :seen].mT * lengths[rows][:, None, own]
            combinations = _combinations(gradients, theta[rows][:, own], names[own].tolist())
            groups.append(Group(tuple(names[own].tolist()), seen, combinations))
    return Redundancy(tuple(names[~acts].tolist()), tuple(groups))


def vanishing_noise(model: Model) -> str:
    """Why the data would carry infinite information, if a bound of zero lets them; or else ''."""
    space, noise = model.space, model.noise
    at_zero = space.lower == 0
    of_noise = at_zero & np.isin(space.names, noise.parameters)
    trials = [*np.eye(space.dimension, dtype=bool)[at_zero], of_noise]
    for columns in trials:
        pair = np.where(columns, [[1e-30], [1e-40]], space.typical)
        if not columns.any() or space.discrete[columns].any() or not space.allowed(pair).all():
            continue
        forecasts = model.forecast(pair)
        embedded = noise.embed_near(forecasts[:1], forecasts[None])[0]
        if np.linalg.norm(embedded[1] - embedded[0]) > 1:
            names = " and ".join(f"'{name}'" for name in np.array(space.names)[columns])
            return f"the noise vanishes with {names}. Give a lower bound above zero"
    return ""


def _combinations(gradients: Array, theta: Array, names: list[str]) -> tuple[str, ...]:
    """`gradients` (n, k, d) span those of the combinations. A sum's are constant, as are a
    product's in the logarithms."""
    for scales, spell in ((np.ones(theta.shape), _sum), (theta, _product)):
        spans = gradients * scales[:, None]
        pivots = _pivots(spans[0])
        if len(spans) < 3 or len(pivots) != spans.shape[1] or not pivots:
            continue
        reduced = np.linalg.pinv(spans[:, :, pivots]) @ spans
        usual = np.median(reduced, axis=0)
        sizes = np.median(np.linalg.norm(spans, axis=1), axis=0)
        units = sizes / sizes[pivots, None]  # what a coefficient that matters is like
        if (np.quantile(np.abs(reduced - usual), 0.8, axis=0) <= _CONSTANT * units).all():
            usual[np.abs(usual) < _CONSTANT * units] = 0
            terms = [
                [(n, float(f"{c:.3g}")) for n, c in zip(names, row, strict=True) if c]
                for row in usual
            ]
            return tuple(map(spell, terms))
    return ()


def _pivots(span: Array) -> list[int]:
    """The first columns that are independent."""
    span, pivots = span / (np.linalg.norm(span, axis=0) + 1e-300), list[int]()
    for column in range(span.shape[1]):
        if np.linalg.matrix_rank(span[:, [*pivots, column]], tol=1e-4) > len(pivots):
            pivots.append(column)
    return pivots


def _sum(terms: list[tuple[str, float]]) -> str:
    parts = [f"{'-' if c < 0 else '+'} {f'{abs(c):g} ' * (abs(c) != 1)}{name}" for name, c in terms]
    return " ".join(parts).removeprefix("+ ")


def _product(terms: list[tuple[str, float]]) -> str:
    parts = [f"{'/' if p < 0 else '*'} {name}{f'^{abs(p):g}' * (abs(p) != 1)}" for name, p in terms]
    return " ".join(parts).removeprefix("* ")
