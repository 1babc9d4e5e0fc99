"""The prior of one parameter, and of several of one kind at a time."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError

SMALLEST_TAIL = 1e-16  # keeps the quantiles of an unbounded distribution finite
FARTHEST_SCORE = 37.0  # the last whose tail is a normal number
JOINT_ADVICE = (
    "give each parameter a distribution of its own. For a multivariate normal, use `norm` for each "
    "and set `correlation`. For a Dirichlet, use `gamma` for each, and divide by their sum in "
    "your function"
)


class Marginal(ABC):
    """Methods act entry by entry. Those of the first three kinds also take vectors of numbers."""

    family = "other"  # scipy's name
    discrete = False
    circular = False
    log_scaled = False  # whether searches move in the logarithm of its bounded range
    lower: Any
    upper: Any

    @abstractmethod
    def quantile(self, below: Array) -> Array: ...

    @abstractmethod
    def upper_quantile(self, above: Array) -> Array: ...

    @abstractmethod
    def below(self, values: Array) -> Array: ...

    @abstractmethod
    def above(self, values: Array) -> Array: ...

    @abstractmethod
    def log_density(self, values: Array) -> Array: ...

    def from_scores(self, scores: Array) -> Array:
        """Each half is counted from its own end, where the digits are."""
        tail = ndtr(-np.abs(scores).clip(max=FARTHEST_SCORE))
        return np.where(scores < 0, self.quantile(tail), self.upper_quantile(tail))

    def to_scores(self, values: Array) -> Array:
        below, above = self.below(values), self.above(values)
        scores = ndtri(np.minimum(below, above).clip(min=0)).clip(min=-FARTHEST_SCORE)
        return np.where(below < above, scores, -scores)


class Flat(Marginal):
    family = "uniform"

    def __init__(self, lower: Any, upper: Any) -> None:
        self.numbers = self.lower, self.upper = lower, upper

    def quantile(self, below: Array) -> Array:
        return self.lower + (self.upper - self.lower) * below

    def upper_quantile(self, above: Array) -> Array:
        return self.upper - (self.upper - self.lower) * above

    def below(self, values: Array) -> Array:
        return (values - self.lower) / (self.upper - self.lower)

    def above(self, values: Array) -> Array:
        return (self.upper - values) / (self.upper - self.lower)

    def log_density(self, values: Array) -> Array:
        return np.broadcast_to(-np.log(self.upper - self.lower), values.shape)


class LogFlat(Marginal):
    family, log_scaled = "loguniform", True

    def __init__(self, lower: Any, upper: Any) -> None:
        self.numbers = self.lower, self.upper = lower, upper
        self._logs = Flat(np.log(lower), np.log(upper))

    def quantile(self, below: Array) -> Array:
        return np.exp(self._logs.quantile(below))

    def upper_quantile(self, above: Array) -> Array:
        return np.exp(self._logs.upper_quantile(above))

    def below(self, values: Array) -> Array:
        return self._logs.below(np.log(np.maximum(values, self.lower)))

    def above(self, values: Array) -> Array:
        return self._logs.above(np.log(np.maximum(values, self.lower)))

    def log_density(self, values: Array) -> Array:
        return self._logs.log_density(values) - np.log(np.maximum(values, self.lower))


class Normal(Marginal):
    family, lower, upper = "norm", -np.inf, np.inf

    def __init__(self, mean: Any, width: Any) -> None:
        self.numbers = self._mean, self._width = mean, width

    def quantile(self, below: Array) -> Array:
        return self.from_scores(ndtri(below.clip(SMALLEST_TAIL, 1 - SMALLEST_TAIL)))

    def upper_quantile(self, above: Array) -> Array:
        return 2 * self._mean - self.quantile(above)

    def below(self, values: Array) -> Array:
        return ndtr(self.to_scores(values))

    def above(self, values: Array) -> Array:
        return ndtr(-self.to_scores(values))

    def log_density(self, values: Array) -> Array:
        return -0.5 * (self.to_scores(values) ** 2 + np.log(2 * np.pi)) - np.log(self._width)

    def from_scores(self, scores: Array) -> Array:
        return scores * self._width + self._mean

    def to_scores(self, values: Array) -> Array:
        return (values - self._mean) / self._width


class Frozen(Marginal):
    """A distribution of `scipy.stats`, in its older interface or its newer one."""

    def __init__(self, distribution: Any) -> None:
        import scipy.stats

        self.lower, self.upper = map(float, distribution.support())
        self._cdf = distribution.cdf
        if hasattr(distribution, "icdf"):
            self._ppf, self._isf = distribution.icdf, distribution.iccdf
            self._sf, self.key = distribution.ccdf, id(distribution)
            self.discrete = (
                bool(distribution.pmf(distribution.median()) > 0)
                if (hasattr(distribution, "pmf"))
                else False
            )
        else:
            self._ppf, self._isf, self._sf = distribution.ppf, distribution.isf, distribution.sf
            kind = getattr(distribution, "dist", distribution)
            self.family, self.discrete = kind.name or "other", hasattr(distribution, "pmf")
            stock = type(getattr(scipy.stats, self.family, None)) is type(kind)
            frozen = stock and kind is not distribution
            given = (self.family, distribution.args, distribution.kwds) if frozen else None
            self.key = hash(repr(given)) if frozen else id(distribution)
            if self.family.startswith("vonmises"):
                self._around_the_circle(distribution)
        self._log_density = distribution.logpmf if self.discrete else distribution.logpdf

    def _around_the_circle(self, distribution: Any) -> None:
        """scipy repeats this one along the whole line, and finds each quantile by a search."""
        from scipy.stats.sampling import NumericalInversePolynomial

        given = dict(zip(("kappa", "loc", "scale"), distribution.args, strict=False))
        given = {"loc": 0.0, "scale": 1.0} | given | distribution.kwds
        centre, reach = given["loc"], np.pi * given["scale"]
        self.lower, self.upper, self.circular = centre - reach, centre + reach, True
        domain = (self.lower, self.upper)
        self._ppf = NumericalInversePolynomial(distribution, center=centre, domain=domain).ppf
        self._isf = lambda above: 2 * centre - self._ppf(above)

    def quantile(self, below: Array) -> Array:
        return np.asarray(self._ppf(below.clip(SMALLEST_TAIL, 1 - SMALLEST_TAIL)))

    def upper_quantile(self, above: Array) -> Array:
        return np.asarray(self._isf(above))

    def below(self, values: Array) -> Array:
        return np.asarray(self._cdf(values))

    def above(self, values: Array) -> Array:
        return np.asarray(self._sf(values))

    def log_density(self, values: Array) -> Array:
        return np.asarray(self._log_density(values))

    def from_scores(self, scores: Array) -> Array:
        values, low = np.empty(scores.shape), scores < 0
        tail = ndtr(-np.abs(scores).clip(max=FARTHEST_SCORE))
        for side, inverse in ((low, self._ppf), (~low, self._isf)):
            if side.any():
                values[side] = inverse(tail[side])
        if (lost := ~np.isfinite(values)).any():  # a family that computes 1 - tail
            values[lost] = self.quantile(ndtr(scores[lost]))
        return values


class LogNormal(Frozen):
    """scipy's, with a map from normal scores that needs no quantiles."""

    def __init__(self, distribution: Any) -> None:
        super().__init__(distribution)
        given = dict(zip(("s", "loc", "scale"), distribution.args, strict=False))
        given = {"scale": 1.0} | given | distribution.kwds
        self._width, self._scale = given["s"], given["scale"]

    def from_scores(self, scores: Array) -> Array:
        logs = self._width * scores.clip(-FARTHEST_SCORE, FARTHEST_SCORE)
        return self.lower + self._scale * np.exp(logs.clip(max=700))


class Truncated(Marginal):
    """A continuous `base` between two bounds, and normalised there."""

    def __init__(self, base: Marginal, lower: float, upper: float, log_scaled: bool) -> None:
        self._base, self.lower, self.upper = base, max(lower, base.lower), min(upper, base.upper)
        self.log_scaled = log_scaled and self.lower > 0 and self.upper < np.inf
        ends = np.array([self.lower, self.upper], dtype=float)
        self._below, self._above = base.below(ends)[0], base.above(ends)[1]
        self._share = float(self._between(*ends))
        if not self._share > 0:
            raise InputError(f"the distribution has no weight in [{lower:g}, {upper:g}]")

    def _between(self, first: Any, last: Any) -> Array:
        """The weight of `base`, counted from its nearer end."""
        below, above = self._base.below, self._base.above
        return np.where(below(first) < 0.5, below(last) - below(first), above(first) - above(last))

    def _at(self, below: Array, above: Array) -> Array:
        below, above = self._below + below * self._share, self._above + above * self._share
        tail = ndtri(np.minimum(below, above))
        scores = np.where(below < above, tail, -tail).clip(-FARTHEST_SCORE, FARTHEST_SCORE)
        return self._base.from_scores(scores).clip(self.lower, self.upper)

    def quantile(self, below: Array) -> Array:
        return self._at(below, 1 - below)

    def upper_quantile(self, above: Array) -> Array:
        return self._at(1 - above, above)

    def below(self, values: Array) -> Array:
        return self._between(np.array(self.lower), values) / self._share

    def above(self, values: Array) -> Array:
        return self._between(values, np.array(self.upper)) / self._share

    def log_density(self, values: Array) -> Array:
        return self._base.log_density(values) - np.log(self._share)


def marginal_of(name: str, entry: Any) -> Marginal:
    """What a user gave: (lower, upper), or a distribution of `scipy.stats`."""
    if isinstance(entry, Marginal):
        return entry
    if hasattr(entry, "ppf") or hasattr(entry, "icdf"):
        return _from_scipy(name, entry)
    if hasattr(entry, "rvs"):
        raise InputError(f"parameter '{name}' has a joint distribution: {JOINT_ADVICE}")
    try:
        lower, upper = map(float, entry)
    except (TypeError, ValueError) as error:
        message = f"parameter '{name}' needs (lower, upper) or a frozen scipy.stats distribution"
        raise InputError(message) from error
    if lower == upper:
        raise InputError(
            f"parameter '{name}' has equal bounds. To hold it at {lower:g}, take it out of "
            "`parameters` and pass it under `args`; or give it a range, and `fix` it in a "
            "candidate of `select`"
        )
    if not (np.isfinite([lower, upper]).all() and lower < upper):
        raise InputError(
            f"parameter '{name}': bounds must be finite, lower first, not [{lower}, {upper}]"
        )
    return Flat(lower, upper)


def batched(marginals: dict[int, Marginal]) -> list[tuple[Marginal, list[int]]]:
    """Marginals that each serve several columns, so that the cost of a call is paid once."""
    batches: dict[Any, list[int]] = {}
    for column, marginal in marginals.items():
        key = type(marginal) if hasattr(marginal, "numbers") else getattr(marginal, "key", column)
        batches.setdefault(key, []).append(column)
    return [
        (key(*np.array([vars(marginals[c])["numbers"] for c in columns]).T), columns)
        if isinstance(key, type)
        else (marginals[columns[0]], columns)
        for key, columns in batches.items()
    ]


def _from_scipy(name: str, distribution: Any) -> Marginal:
    ends = np.asarray(distribution.support(), dtype=float)
    if ends.shape != (2,):
        raise InputError(f"parameter '{name}' has several distributions at once: {JOINT_ADVICE}")
    if not ends[0] < ends[1]:
        raise InputError(f"parameter '{name}': its distribution's arguments are not valid")
    frozen = Frozen(distribution)
    if frozen.family == "norm":
        given = dict(zip(("loc", "scale"), distribution.args, strict=False)) | distribution.kwds
        return Normal(given.get("loc", 0.0), given.get("scale", 1.0))
    if frozen.family == "lognorm":
        return LogNormal(distribution)
    if frozen.family in ("loguniform", "reciprocal"):
        if len(distribution.args) < 3 and not distribution.kwds.get("loc"):
            return LogFlat(frozen.lower, frozen.upper)
        frozen.family = "other"  # shifted, it is not flat in the logarithm
    return frozen
