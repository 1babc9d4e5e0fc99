"""Mixtures of ellipsoidal components, fitted to points in the unit cube as proposals."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import gammaln, ndtr, ndtri

from priorsmith.core.arrays import Array
from priorsmith.core.logs import log_sum_exp

MAX_COMPONENTS = 100
SPLIT_COST = 4.0  # nats that a split must gain, for having been chosen among many
_CACHED = 200_000  # numbers worked on at a time
EDGE = 2.0**-53  # the cube's faces are this far from the nearest point that is used


@dataclass(frozen=True, eq=False)
class Mixture:
    """K Gaussians, or Student's t of `degrees`, in the cube's own coordinates or their probits.

    Probits suit parameters that the data leave free or that have Gaussian priors. The cube suits
    linear ridges under flat priors. Methods take and return points in the mixture's coordinates.
    """

    weights: Array  # (K,)
    means: Array  # (K, d)
    factors: Array  # (K, d, d), lower Cholesky factors
    whiteners: Array  # (K, d, d), their inverses
    probit: bool
    degrees: float | None = None

    def from_cube(self, unit: Array) -> Array:
        return coordinates(unit, self.probit)

    def to_cube(self, points: Array) -> Array:
        return ndtr(points).clip(EDGE, 1 - EDGE) if self.probit else points

    def with_tails(self, degrees: float) -> "Mixture":
        return replace(self, degrees=degrees)

    def widened(self, factor: float) -> "Mixture":
        return replace(self, factors=self.factors * factor, whiteners=self.whiteners / factor)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        components = rng.choice(len(self.weights), count, p=self.weights)
        return self.means[components] + self.offsets(components, rng)

    def offsets(
        self, components: Array, rng: np.random.Generator, beside: Array | None = None
    ) -> Array:
        """(n, d) draws from the components (n,), about zero.

        Student's t is a normal of random scale, which is here drawn given the points `beside`.
        """
        normal = rng.standard_normal((len(components), self.means.shape[1]))
        if self.degrees is not None:
            count, squares = self.degrees, np.full(len(normal), float(self.degrees))
            if beside is not None:
                count += beside.shape[1]
                for k, (mean, whitener) in enumerate(zip(self.means, self.whiteners, strict=True)):
                    white = (beside[components == k] - mean) @ whitener.T
                    squares[components == k] += np.vecdot(white, white)
            normal *= np.sqrt(squares / rng.chisquare(count, len(normal)))[:, None]
        if self.factors[0].size <= 100 and len(self.weights) > 4:
            return np.einsum("nij,nj->ni", self.factors[components], normal)
        for k, factor in enumerate(self.factors):
            members = components == k
            normal[members] = normal[members] @ factor.T
        return normal

    def log_components(self, points: Array) -> Array:
        """(n, d) -> (K, n), the log of each component's weight times its density."""
        dimension = points.shape[1]
        if len(points) > 256 and len(points) * self.means.size > _CACHED:
            return np.hstack([self.log_components(half) for half in np.array_split(points, 2)])
        white = self.whiteners @ (np.ascontiguousarray(points.T) - self.means[:, :, None])
        squares = np.einsum("kin,kin->kn", white, white)
        log_scale = np.log(self.weights) + np.log(self.whiteners.diagonal(0, 1, 2)).sum(axis=1)
        if self.degrees is None:
            return log_scale[:, None] - 0.5 * (squares + dimension * np.log(2 * np.pi))
        nu, power = self.degrees, (self.degrees + dimension) / 2
        log_scale += gammaln(power) - gammaln(nu / 2) - dimension / 2 * np.log(nu * np.pi)
        return log_scale[:, None] - power * np.log1p(squares / nu)

    def log_excess(self, points: Array, log_components: Array | None = None) -> Array:
        """(n,) the log of the cube's uniform density over the mixture's; -inf outside the cube."""
        terms = self.log_components(points) if log_components is None else log_components
        log_density = log_sum_exp(terms)
        if self.probit:
            squares = np.einsum("ni,ni->n", points, points)
            return -0.5 * (squares + points.shape[1] * np.log(2 * np.pi)) - log_density
        return np.where(((points > 0) & (points < 1)).all(axis=1), -log_density, -np.inf)


def blended(parts: list[tuple[float, Mixture]]) -> Mixture:
    """One mixture of several in the same coordinates, in proportion to their shares."""
    weights = np.concatenate([share * part.weights for share, part in parts])
    means, factors, whiteners = (
        np.concatenate([getattr(part, name) for _, part in parts])
        for name in ("means", "factors", "whiteners")
    )
    return Mixture(weights / weights.sum(), means, factors, whiteners, parts[0][1].probit)


def fit_mixture(points: Array, probit: bool) -> Mixture:
    """Fit (n, d) points, in the mixture's coordinates, by halving while that predicts better."""
    fewest = max(points.shape[1] + 6, len(points) // MAX_COMPONENTS)
    clusters = _partition(points, _scores([points])[0], fewest)[1]
    mixture = _from_clusters(clusters, probit)
    for _ in range(2 if len(clusters) > 1 else 0):  # mend what straight cuts divided badly
        labels = mixture.log_components(points).argmax(axis=0)
        clusters = [points[labels == k] for k in range(len(mixture.weights))]
        clusters = [cluster for cluster in clusters if len(cluster) >= fewest]
        mixture = _from_clusters(clusters, probit) if clusters else mixture
    return mixture


def best_mixture(unit: Array, held_out: Array) -> Mixture:
    """The fit, in the cube or in probits, that gives the `held_out` points more density."""
    fits = [fit_mixture(coordinates(unit, probit), probit) for probit in (False, True)]
    return min(fits, key=lambda fit: fit.log_excess(fit.from_cube(held_out)).mean())


def coordinates(unit: Array, probit: bool) -> Array:
    inside = unit.clip(EDGE, 1 - EDGE)
    return ndtri(inside) if probit else inside


def _factors(clusters: list[Array]) -> Array:
    """The Cholesky factors (k, d, d) of the covariances that best predict a fresh point of each."""
    counts, d = np.array([len(cluster) for cluster in clusters]), clusters[0].shape[1]
    centred = (cluster - np.add.reduce(cluster) / len(cluster) for cluster in clusters)
    covariances = np.array([offsets.T @ offsets for offsets in centred])
    covariances *= ((counts + 1) / counts / np.maximum(counts - d - 2, 1))[:, None, None]
    diagonals = covariances.reshape(len(clusters), -1)[:, :: d + 1]
    diagonals += np.where(counts > d + 2, 1e-13, 0.1)[:, None] * diagonals + 1e-30
    return np.linalg.cholesky(covariances)


def _scores(clusters: list[Array]) -> Array:
    """The log density that each expects to give as many fresh points, up to a constant."""
    counts = np.array([len(cluster) for cluster in clusters])
    return counts * (np.log(counts) - np.log(_factors(clusters).diagonal(0, 1, 2)).sum(axis=1))


def _partition(
    points: Array, score: float, fewest: int, patience: int = 2
) -> tuple[float, list[Array]]:
    """The best clusters and their score. A ring or a lattice gains only after several splits."""
    if len(points) < 2 * fewest:
        return score, [points]
    splits = _splits(points, fewest)
    scored = _scores([half for halves in splits for half in halves]).reshape(-1, 2).tolist()
    scores, halves = max(zip(scored, splits, strict=True), key=lambda entry: sum(entry[0]))
    patience = 2 if sum(scores) - SPLIT_COST > score else patience - 1
    if patience < 0:
        return score, [points]
    parts = [_partition(*pair, fewest, patience) for pair in zip(halves, scores, strict=True)]
    total = parts[0][0] + parts[1][0] - SPLIT_COST
    return (total, parts[0][1] + parts[1][1]) if total > score else (score, [points])


def _splits(points: Array, fewest: int) -> list[tuple[Array, Array]]:
    """Ways to divide points: across the longest axis, and at the clearest gap on any axis."""
    count = len(points)
    centred = points - points.mean(axis=0)
    along = np.hstack([centred, centred @ np.linalg.eigh(centred.T @ centred)[1]])
    along /= np.sqrt(np.vecdot(along.T, along.T)) + 1e-300
    ordered = np.sort(along, axis=0)
    sizes = np.arange(fewest, count - fewest + 1)[:, None]
    cuts, balance = slice(fewest - 1, count - fewest), sizes * (count - sizes)
    between = ordered.cumsum(axis=0)[cuts] ** 2 / balance  # Otsu's: suits two modes that touch
    empty = (ordered[1:] - ordered[:-1])[cuts] * balance  # suits many modes that do not
    places = [divmod(int(merit.argmax()), merit.shape[1]) for merit in (between, empty)]
    choices = [(-1, count // 2), *((axis, fewest + row) for row, axis in places)]
    lines = ((points[along[:, axis].argsort()], size) for axis, size in dict.fromkeys(choices))
    return [(line[:size], line[size:]) for line, size in lines]


def _from_clusters(clusters: list[Array], probit: bool) -> Mixture:
    sizes = np.array([len(cluster) for cluster in clusters])
    means = np.array([cluster.mean(axis=0) for cluster in clusters])
    factors = _factors(clusters)
    return Mixture(sizes / sizes.sum(), means, factors, np.linalg.inv(factors), probit)
