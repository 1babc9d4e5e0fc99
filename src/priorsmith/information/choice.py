"""Which evaluator serves a model: sums where they are affordable, else draws."""

from priorsmith.core.arrays import Array
from priorsmith.information.evaluator import SampledEvaluator, SummedEvaluator
from priorsmith.information.lattice import NoQuadratureError
from priorsmith.information.pooled_draws import PooledDraws
from priorsmith.information.quadrature import Quadrature
from priorsmith.information.shared_draws import SharedDraws
from priorsmith.models.noise.base import Noise


def sampled_evaluator(noise: Noise) -> SampledEvaluator:
    return SharedDraws(noise) if noise.normal else PooledDraws(noise)


def choose_evaluator(
    noise: Noise, extent: Array, wanted: str = "auto", budget: float = 1e9
) -> SummedEvaluator | SampledEvaluator:
    """The evaluator for data from predictions that range over `extent` (n, m).

    Counts are summed if one pass over `extent` costs no more than `budget` table entries.
    """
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
    # A node in a matrix product costs about a fiftieth of an entry in a table.
    cost = len(extent) * (quadrature.lattice.width + quadrature.lattice.size / 50)
    if wanted == "auto" and not noise.normal and cost > budget:
        return sampled_evaluator(noise)
    return quadrature
