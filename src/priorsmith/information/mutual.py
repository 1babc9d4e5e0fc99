"""The mutual information I = Σ w f_KL between the parameters and the data, under any prior."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import child_seed, generator
from priorsmith.information.choice import choose_evaluator, sampled_evaluator
from priorsmith.information.evaluator import SampledEvaluator, SummedEvaluator
from priorsmith.information.geometry import principal_frame
from priorsmith.information.pooled_draws import log_mixture
from priorsmith.information.quadrature import Quadrature
from priorsmith.models.noise.base import Noise

REPLICATES = 8
_FEW_POINTS = 256
_LARGEST_SUM = 5e9  # points × nodes; about a second
_PAIRS = 4e7  # likelihoods in one replicate, where each costs an exponential


def mutual_information(
    noise: Noise, predictions: Array, weights: Array, *, seed: int = 0, evaluator: str = "auto"
) -> Estimate:
    """I for the prior that has `weights` (K,) on `predictions` (K, m), summed or sampled."""
    predictions, weights = predictions[weights > 0], weights[weights > 0] / weights.sum()
    chosen = choose_evaluator(noise, predictions, evaluator)
    dear = isinstance(chosen, Quadrature) and len(weights) * chosen.lattice.size > _LARGEST_SUM
    if dear and evaluator == "auto":
        chosen = sampled_evaluator(noise)
    if isinstance(chosen, SummedEvaluator):
        value = weights @ chosen.refined().marginal(predictions, weights).divergence(predictions)
        return Estimate(max(float(value), 0.0), 0.0, chosen.method)
    values = [
        _one_estimate(chosen, noise, predictions, weights, child_seed(seed, "information", i))
        for i in range(REPLICATES)
    ]
    return Estimate(float(np.mean(values)), float(standard_error(values)), chosen.method)


def standard_error(replicates: Array | list[float]) -> Array:
    """Of the mean over the first axis."""
    return np.std(replicates, axis=0, ddof=1) / np.sqrt(len(replicates))


def _one_estimate(
    evaluator: SampledEvaluator, noise: Noise, predictions: Array, weights: Array, seed: int
) -> float:
    if len(weights) <= _FEW_POINTS:
        draws = min(4096 if noise.normal else 1024, evaluator.most_draws(predictions))
        marginal = evaluator.marginal(predictions, weights, draws, seed)
        return float(weights @ marginal.divergence(predictions))
    rng = generator(seed)
    count = 1024 if noise.normal else int(np.clip(_PAIRS / len(weights), 2048, 32768))
    # In this order a systematic sample is stratified, and cannot alias with a grid's own order.
    embedded = noise.embed(predictions)
    order = np.argsort(
        principal_frame(embedded[:: -(-len(weights) // 2000)], most=1)(embedded)[:, 0]
    )
    picked = WeightedPoints((), predictions[order], weights[order]).resample(count, rng)
    if noise.normal:
        return float(evaluator.marginal(predictions, weights, 512, seed).divergence(picked).mean())
    data = noise.sample(picked, rng)
    chunks = np.array_split(data, -(-count * len(weights) // 1_000_000))
    log_marginal = [
        log_mixture(noise.log_likelihood_table(x, predictions), weights) for x in chunks
    ]
    return float((noise.log_likelihood(data, picked) - np.concatenate(log_marginal)).mean())
