"""Normalised maximum likelihood: Z = ∫ max_θ p(x | θ) dx over the data (Eq. S2)."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp, softmax

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, unknown_name
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.emulation.searches import emulated
from priorsmith.information.continuous.marginal import Effort, Pool
from priorsmith.information.continuous.mutual import METHOD
from priorsmith.information.continuous.view import Part, View
from priorsmith.information.geometry import principal_frame, squared_distances
from priorsmith.models.fit import local_fits
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.models.redundancy import vanishing_noise
from priorsmith.priors.continuous.jeffreys import VolumePrior
from priorsmith.priors.continuous.support import (
    Support,
    affordable,
    error_share,
    log_marginal,
    some_rows,
)
from priorsmith.priors.draws.prior import annealed_nml

METHODS = ("auto", "summed", "sampled", "nested", "annealed")
_STEPS = 0.01 * 1.25 ** np.arange(20)  # in noise widths, up to 0.7
_REACH = 5.5  # noise widths
_SAMPLED_UP_TO = 9.0  # nats; beyond this a few thousand points cannot stand for the model
_GOOD_ERROR, _POOR_ERROR = 0.02, 0.1  # another method is tried above each
_LONG = 400  # outputs from which annealing, on their principal axes, is the quickest
_THOROUGH = Effort(starts=12, draws=32)  # where parameters reach a prediction in several ways
_BLOCK, _MOST_BLOCKS = 160, 13  # data sets for the nested sum


@dataclass(frozen=True, eq=False)
class NML:
    """log Z, and the projected NML prior: the law of the best fit when x follows NML.

    Only sums and plain sampling give a `projection`.
    """

    log_normalizer: Estimate
    projection: WeightedPoints | None


def nml(model: Model, atoms: Array | None = None, *, seed: int = 0, method: str = "auto") -> NML:
    """Over all of `model`'s box, or over `atoms` (K, d) alone, by the most exact way that fits."""
    if method not in METHODS:
        raise InputError(unknown_name("method", method, METHODS))
    if atoms is None:
        model.space.require_box("NML")
        if reason := vanishing_noise(model):
            return NML(Estimate.missing(f"it is infinite, as {reason}"), None)
    elif len(atoms) == 1:
        return NML(
            Estimate(0.0, 0.0, "exact"), WeightedPoints(model.space.names, atoms, np.ones(1))
        )
    if method == "annealed" and atoms is None:
        return NML(annealed_nml(model, seed), None)
    support = Support(model, atoms, seed=seed)
    if method in ("auto", "summed") and (summed := _summed(support)):
        return summed
    if method == "summed":
        raise InputError("this model has too many outcomes to sum NML over")
    if method == "sampled" or atoms is not None:
        return _sampled(support, seed)
    if method == "auto" and model.noise.normal and model.outputs >= _LONG:
        return NML(annealed_nml(model, seed), None)
    volume = VolumePrior(emulated(model), seed, floor=2 * np.pi)
    if method == "nested":
        return NML(_nested(volume, seed), None)
    rough = volume.log_normaliser.value - model.space.dimension / 2 * math.log(2 * np.pi)
    first = rough < _SAMPLED_UP_TO and model.noise.flat
    found = [_sampled(support, seed)] if first else []
    if not found or found[0].log_normalizer.error > _GOOD_ERROR * (1 + 2 * model.costly):
        nested = _nested(volume, seed)
        found.append(NML(nested, None))
        # The rough figure counts each prediction as often as the parameters reach it.
        if not first and nested.value < _SAMPLED_UP_TO and nested.error > 2 * _GOOD_ERROR:
            found.append(_sampled(support, seed))
    poor = max(_POOR_ERROR * (1 + 4 * model.costly), 2 * error_share(model) * rough)
    if min(one.log_normalizer.error for one in found) > poor:
        found.append(NML(annealed_nml(model, seed), None))
    return min(found, key=lambda one: one.log_normalizer.error)


def _nested(volume: VolumePrior, seed: int) -> Estimate:
    """Z = E[max p(x | θ) / p(x)] under any prior, and under this one the ratio is nearly even."""
    model, prior, rng = volume.model, volume.scored(), generator(seed, "nested nml")
    view, size = View(prior, Part.of(volume.box)), affordable(model, _BLOCK)
    columns, effort = np.empty((3, 0)), Effort()
    for _ in range(_MOST_BLOCKS):
        scores = prior.draw(size, rng)
        data = model.noise.sample(view.outputs(scores)[0], rng)
        found = Pool(view, effort, rng).marginals([data], scores)
        if not columns.size and effort != _THOROUGH and found.missed.mean() > _GOOD_ERROR:
            effort = _THOROUGH
            continue
        starts = [volume.box.chart.to_theta(prior.theta(each)) for each in (scores, found.draws)]
        best = np.maximum(*(local_fits(model, data, s, tolerance=1e-3)[1] for s in starts))
        columns = np.hstack([columns, [best - found.value, found.width, found.missed]])
        log_terms, widths, missed = columns
        # The upper end of the bracket has an unbiased reciprocal, but for modes that were missed.
        log_terms = log_terms - widths / 2
        shares = softmax(log_terms)
        noise = math.sqrt(max(shares @ shares - 1 / len(shares), 0))
        lost = min(float(shares @ missed), 0.99)
        doubt = -math.log1p(-lost) + float(shares @ widths.clip(min=0) ** 2) / 8
        if noise < max(
            _GOOD_ERROR / 2, doubt / 2, prior.error, error_share(model) * log_terms.mean()
        ):
            break
    value = float(logsumexp(log_terms)) - math.log(len(shares)) + math.log1p(-lost)
    return Estimate(max(value, 0.0), math.hypot(noise, doubt, prior.error), METHOD)


def _summed(support: Support) -> NML | None:
    """On the finest rule that is affordable; a coarser one gives the error."""
    limit = 12_000 if support.continuous else min(200_000, 50_000_000 // len(support.points))
    limit = affordable(support.model, limit)
    rules = _Rules(support, limit)
    step = next((step for step in _STEPS if rules.at(step)), None)
    if step is None or (fine := rules.at(step)) is None:
        return None
    points, log_terms = support.best_fits(fine[0])
    log_terms += fine[1]
    value, error, method = float(logsumexp(log_terms)), 0.0, "exact sum"
    if fine[1].any() and (coarse := rules.at(1.4 * step)):
        error = abs(float(logsumexp(support.best_fits(coarse[0])[1] + coarse[1])) - value)
        method = "quadrature"
    projection = WeightedPoints(support.model.space.names, points, softmax(log_terms))
    return NML(Estimate(value, error, method), projection)


class _Rules:
    """Product rules over the data. Gaussian noise needs only the span of the predictions."""

    def __init__(self, support: Support, limit: int) -> None:
        self.limit = limit
        self.noise = noise = support.model.noise
        self.gaussian = noise if isinstance(noise, Gaussian) and noise.normal else None
        if self.gaussian is None:
            self.low, self.high = noise.reach(support.predictions)
        else:
            embedded = noise.embed(support.predictions)
            self.frame = principal_frame(some_rows(embedded), thinnest=1e-5)
            inside = self.frame(embedded)
            strays = embedded - self.frame.origin - inside @ self.frame.axes.T
            if np.abs(strays).max() > 1e-3:  # the rows that were left out add directions
                self.limit = 0
            self.noise = Gaussian(1.0)
            self.low, self.high = inside.min(axis=0) - _REACH, inside.max(axis=0) + _REACH

    def at(self, step: float) -> tuple[Array, Array] | None:
        """Nodes (N, m) and log weights (N,), or None if there would be too many."""
        if len(self.low) > 20:
            return None
        rules = self.noise.outcomes(self.low, self.high, step, self.limit)
        if rules is None or math.prod(len(rule.nodes) for rule in rules) > self.limit:
            return None
        rows = np.indices([len(rule.nodes) for rule in rules]).reshape(len(rules), -1)
        nodes = np.hstack([rule.nodes[i] for rule, i in zip(rules, rows, strict=True)])
        log_weights = np.sum([rule.log_weights[i] for rule, i in zip(rules, rows, strict=True)], 0)
        if self.gaussian is None:
            return nodes, log_weights
        outputs, span = self.frame.axes.shape
        log_weights += self.gaussian.log_volume(outputs) + (outputs - span) / 2 * np.log(2 * np.pi)
        return self.gaussian.unembed(self.frame.origin + nodes @ self.frame.axes.T), log_weights


def _draws(support: Support) -> int:
    count = 8192 if support.continuous else int(np.clip(2e7 / len(support.points), 4096, 65536))
    return (
        affordable(support.model, count)
        if support.continuous or support.model.outputs > 100
        else count
    )


def _sampled(support: Support, seed: int) -> NML:
    """Importance sampling from data simulated at points that lie evenly among the predictions.

    The fits of a first, small sample join those points: like NML itself, they favour the edges.
    """
    model, rng, count = support.model, generator(seed, "nml"), _draws(support)
    centres = support.predictions
    for size in (count // 4, count) if support.continuous else (count,):
        weights = _even_weights(model.noise.embed(centres))
        chosen = WeightedPoints((), centres, weights).resample(size, rng)
        data = model.noise.sample(chosen, rng)
        points, log_terms = support.best_fits(data, tolerance=1e-4)
        log_terms -= log_marginal(model.noise, data, centres, weights)
        centres = np.vstack([centres, model.forecast(points)])
    shares = softmax(log_terms)
    error = math.sqrt(max(shares @ shares - 1 / count, 0))
    estimate = Estimate(float(logsumexp(log_terms)) - math.log(count), error, "sampled")
    return NML(estimate, WeightedPoints(model.space.names, points, shares))


def _even_weights(embedded: Array) -> Array:
    """One over the number of points within about a noise width."""
    blocks = np.array_split(embedded, -(-len(embedded) // 256))
    crowds = [np.exp(-squared_distances(b, embedded).clip(max=100) / 2).sum(1) for b in blocks]
    return softmax(-np.log(np.concatenate(crowds)))
