"""Which evaluator serves a model: sums where they are affordable, else draws."""

from priorsmith.core.arrays import Array
from priorsmith.information.evaluator import SampledEvaluator, SummedEvaluator
from priorsmith.information.lattice import NoQuadratureError
from priorsmith.information.pooled_draws import PooledDraws
from priorsmith.information.quadrature import Quadrature
from priorsmith.information.shared_draws import SharedDraws
from priorsmith.models.noise.base import Noise

# Past three outputs a lattice has no empty parts to skip, and each node costs in full.
_MOST_NODES_FOR_MANY_OUTPUTS = 300_000


def sampled_evaluator(noise: Noise) -> SampledEvaluator:
    return SharedDraws(noise) if noise.normal else PooledDraws(noise)


def choose_evaluator(
    noise: Noise, extent: Array, wanted: str = "auto"
) -> SummedEvaluator | SampledEvaluator:
    """The evaluator for data from predictions that range over `extent` (n, m)."""
    if wanted == "sampled":
        return sampled_evaluator(noise)
    try:
        quadrature = Quadrature(noise, extent)
    except NoQuadratureError as error:
        if wanted == "quadrature":
            raise NoQuadratureError(
                f"`evaluator: quadrature` cannot serve: {error}. Leave `evaluator` out"
            ) from error
        return sampled_evaluator(noise)
    lattice = quadrature.lattice
    if wanted == "auto" and len(lattice.shape) > 3 and lattice.size > _MOST_NODES_FOR_MANY_OUTPUTS:
        return sampled_evaluator(noise)
    return quadrature
