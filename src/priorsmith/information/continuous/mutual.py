"""The mutual information of a continuous prior: I = E[log p(x | θ) - log p(x)].

For the information about some quantities alone, a nearly exact reading y of them is added to the
experiment. Then I(y; x) = I(θ; x) + I(θ; y) - I(θ; x, y), and each term is of the first kind.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.seeds import generator
from priorsmith.information.continuous.marginal import Effort, Marginals, Pool
from priorsmith.information.continuous.prior import ScoredPrior
from priorsmith.information.continuous.view import (
    Part,
    Quantity,
    View,
    centres,
    log_determinant,
    precision_root,
)
from priorsmith.models.model import Model

METHOD = "nested importance sampling"
_BLOCK = 256  # data sets that share one pool
_REDRAWS = 8
_WORK = 250  # numbers in a Jacobian, past which the data sets become fewer in proportion
_SHARPNESS = 0.03  # of a reading, in posterior widths; it costs half its square in nats
_EFFORTS = (Effort(), Effort(starts=12, draws=64))
_FRUGAL = (Effort(pool=1024, starts=2, draws=8),)


@dataclass(frozen=True, eq=False)
class DensityInformation:
    """I in nats. `error` covers the `sampling_error`, the bracket, and the prior's normaliser.

    `truths` (n, d) made the data sets, and `guesses` are one draw from each posterior.
    """

    value: float
    error: float
    sampling_error: float
    truths: Array
    guesses: Array

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.error, METHOD)


def density_information(
    model: Model,
    prior: ScoredPrior | None = None,
    *,
    about: Quantity | None = None,
    seed: int = 0,
    tolerance: float | None = 0.01,
    share: float = 0.0,
    fewest: int = 0,
    most: int = 4096,
) -> DensityInformation:
    """Under `prior`, or else the given distributions; about θ, or else `about(θ)` (n, q).

    Data sets are simulated until the error is below `tolerance`, or that `share` of I: from
    `fewest` to `most` of them, or fewer for a large model.
    """
    prior = prior or ScoredPrior(model.space)
    views = [(1, View(prior, Part.of(model)))]
    if about:
        reading = _reading(views[0][1], about)
        views += [(1, View(prior, reading)), (-1, View(prior, Part.of(model), reading))]
    work = sum((view.dimension + 1) * view.width for _, view in views)
    most = min(most, _BLOCK) if model.costly else int(most * min(_WORK / work, 1))
    size = _BLOCK // (4 if model.costly or work > 2 * _WORK else 1)
    efforts, blocks = list(_FRUGAL if model.costly else _EFFORTS), list[_Block]()
    while True:
        each = blocks[0].sufficient if blocks else efforts[:1] * len(views)
        blocks.append(_block(views, size, each, generator(seed, "density", len(blocks))))
        found = _gathered(blocks, prior)
        doubt, tolerance = _doubt(blocks), tolerance and max(tolerance, share * found.value)
        enough = tolerance is not None and found.sampling_error < max(tolerance, doubt / 2)
        if tolerance and len(blocks) == 1 and doubt > max(3 * tolerance, 0.03) and efforts[1:]:
            efforts, blocks, most = efforts[1:], [], most // 4
        elif len(found.truths) >= min(most, fewest if enough else most):
            return found


def candidate_information(
    candidates: Sequence[tuple[Model, ScoredPrior]],
    chances: Sequence[float] | None = None,
    *,
    seed: int = 0,
    count: int = 2048,
) -> Estimate:
    """What `count` data sets tell about which of the `candidates` made them.

    Their `chances` before any data are equal unless given.
    """
    costly = any(model.costly for model, _ in candidates)
    effort = _FRUGAL[0] if costly else _EFFORTS[0]
    count = int(count * min(1, 3 / len(candidates)) / (8 if costly else 1))
    views = [View(prior, Part.of(model)) for model, prior in candidates]
    before = np.full(len(views), 1 / len(views)) if chances is None else np.array(chances)
    pools = [Pool(view, effort, generator(seed, "pool", i)) for i, view in enumerate(views)]
    means, variances, doubts = np.zeros((3, len(views)))
    for i, view in enumerate(views):
        rng = generator(seed, "candidate", i)
        scores = view.prior.draw(max(int(count * before[i]), 16), rng)
        data = view.sample(view.outputs(scores), rng)
        found = [pool.marginals(data, scores if j == i else None) for j, pool in enumerate(pools)]
        log_after = log_softmax([m.value for m in found] + np.log(before)[:, None], axis=0)
        terms = (np.exp(log_after) * (log_after - np.log(before)[:, None])).sum(axis=0)
        means[i], variances[i] = terms.mean(), terms.var(ddof=1) / len(terms)
        leverage = np.exp(log_after) * -np.expm1(log_after)
        doubts[i] = (leverage * [m.width / 4 + m.missed for m in found]).sum(axis=0).mean()
    error = np.sqrt(before**2 @ variances + (before @ doubts) ** 2)
    return Estimate(max(float(before @ means), 0.0), float(error), METHOD)


@dataclass(frozen=True, eq=False)
class _Block:
    """`controls` (n, 2) have a mean of zero, to within `control_error`, and follow the terms."""

    terms: Array
    controls: Array
    control_error: float
    marginals: list[tuple[int, Marginals]]
    truths: Array
    sufficient: list[Effort]


def _block(
    views: list[tuple[int, View]], size: int, efforts: list[Effort], rng: np.random.Generator
) -> _Block:
    whole = views[-1][1]
    many = whole.prior.draw(8 * size, rng)
    scores = many[:size]
    seen = whole.sample(whole.outputs(scores), rng)
    terms, laplace, expected, marginals = np.zeros(size), np.zeros(size), np.zeros(len(many)), []
    pools = [Pool(view, effort, rng) for (_, view), effort in zip(views, efforts, strict=True)]
    for (sign, view), pool, data in zip(views, pools, (seen[:1], seen[1:], seen), strict=False):
        found = pool.marginals(data, scores)
        marginals.append((sign, found))
        at = view.expansion(data, scores)
        terms += sign * (at.value - found.value)
        # Laplace's approximation of each term, and its mean over the noise.
        root = precision_root(at.tangents)
        misfit = _misfit(at.slope - scores, np.linalg.inv(root))
        laplace += sign * (log_determinant(root) + (np.vecdot(scores, scores) - misfit) / 2)
        chunks = np.array_split(many, min(-(-many.size * view.width // 500_000), len(many)))
        expected += sign * np.concatenate([_expected(view, chunk, rng) for chunk in chunks])
    controls = np.column_stack([laplace - expected[:size], expected[:size] - expected.mean()])
    spread = expected.reshape(8, -1).mean(axis=1).std(ddof=1) / np.sqrt(8)
    return _Block(
        terms, controls, float(spread), marginals, scores, [pool.sufficient() for pool in pools]
    )


def _expected(view: View, scores: Array, rng: np.random.Generator) -> Array:
    """(n,) the mean of Laplace's term over the noise: exact, or else over a few draws of it."""
    stencil = view.stencil(scores)
    tangents = view.tangents(centres(stencil), stencil)[1]
    root = precision_root(tangents)
    inverse = np.linalg.inv(root)
    if view.exact_metric:
        misfit = view.dimension + _misfit(scores, inverse) - (inverse**2).sum(axis=(1, 2))
    else:
        data = (view.sample(centres(stencil), rng) for _ in range(_REDRAWS))
        slopes = (view.slope(x, stencil, tangents)[1] for x in data)
        misfit = np.mean([_misfit(slope - scores, inverse) for slope in slopes], axis=0)
    return log_determinant(root) + (np.vecdot(scores, scores) - misfit) / 2


def _misfit(slopes: Array, inverse: Array) -> Array:
    return ((slopes[:, None] @ inverse) ** 2).sum(axis=(1, 2))


def _gathered(blocks: list[_Block], prior: ScoredPrior) -> DensityInformation:
    raw = np.concatenate([block.terms for block in blocks])
    controls = np.concatenate([block.controls for block in blocks])
    slopes = np.linalg.lstsq(controls - controls.mean(axis=0), raw - raw.mean(), rcond=1e-6)[0]
    slopes = slopes.clip(0, 1)
    terms = raw - controls @ slopes
    terms += sum(sign * np.log1p(-missed) for sign, _, missed in _means(blocks))
    of_controls = np.mean([block.control_error**2 for block in blocks]) / len(blocks)
    of_prior = np.var(controls[:, 1]) / prior.size
    noise = np.sqrt(terms.var(ddof=3) / len(terms) + slopes[1] ** 2 * of_controls)
    error = np.sqrt(noise**2 + of_prior + _doubt(blocks) ** 2 + prior.error**2)
    truths = np.concatenate([block.truths for block in blocks])
    guesses = np.concatenate([block.marginals[0][1].draws for block in blocks])
    value = max(float(terms.mean()), 0.0)
    return DensityInformation(
        value, float(error), float(noise), prior.theta(truths), prior.theta(guesses)
    )


def _means(blocks: list[_Block]) -> list[tuple[int, float, float]]:
    """For each view: its sign, the mean width of its brackets, and the share that it missed."""
    means = []
    for found in zip(*(block.marginals for block in blocks), strict=True):
        width = np.mean([marginals.width for _, marginals in found])
        missed = np.mean([marginals.missed for _, marginals in found])
        means.append((found[0][0], max(float(width), 0.0), min(float(missed), 0.99)))
    return means


def _doubt(blocks: list[_Block]) -> float:
    """Three times this reaches past both ends of the bracket."""
    return sum(width / 4 - 0.7 * np.log1p(-missed) for _, width, missed in _means(blocks))


def _reading(view: View, about: Quantity) -> Part:
    """A reading of `about` that is far sharper than nearly every posterior."""
    scores = view.prior.draw(256, generator(0, "reading"))
    spread = about(view.prior.theta(scores)).std(axis=0)
    rough = View(view.prior, Part.reading(about, spread, spread))
    stencil = rough.stencil(scores)
    slopes = rough.tangents(centres(stencil), stencil)[1]
    own = view.stencil(scores)
    root = precision_root(view.tangents(centres(own), own)[1])
    widths = np.linalg.norm(np.linalg.solve(root.mT, slopes), axis=1)
    # Where a quantity is flat, as a whole number is, any width below its steps will do.
    least = np.quantile(np.where(widths > 0, widths.clip(max=1), 1), 0.02, axis=0)
    return Part.reading(about, _SHARPNESS * least * spread, 0.1 * spread)
