"""The criteria that add a penalty for each parameter to -2 log L̂."""

import math
from dataclasses import replace
from typing import Any

from priorsmith.core.estimate import Estimate

UNCOUNTED = "a `log_likelihood` does not say how many data it has; set `bic_m`"


def bic(log_likelihood: Any, dimension: int, count: float) -> Any:
    """-2 log L̂ + d log m."""
    return -2 * log_likelihood + dimension * math.log(count)


def aic(log_likelihood: Any, dimension: int, count: float = math.inf) -> Any:
    """-2 log L̂ + 2d, with AICc's 2d (d + 1) / (m - d - 1) if there is a `count` m."""
    spare = count - dimension - 1 if dimension else 1
    correction = 2 * dimension * (dimension + 1) / spare if spare > 0 else math.inf
    return -2 * log_likelihood + 2 * dimension + correction


def penalised(height: Estimate, dimension: int, count: float | None) -> dict[str, Estimate]:
    """BIC, AIC and AICc, from the largest log-likelihood."""
    scores = dict.fromkeys(("bic", "aic", "aicc"), Estimate.missing(UNCOUNTED))
    scores["aic"] = replace(height, value=aic(height.value, dimension))
    if count:
        scores["bic"] = replace(height, value=bic(height.value, dimension, count))
        scores["aicc"] = replace(height, value=aic(height.value, dimension, count))
        if dimension and count <= dimension + 1:
            scores["aicc"] = Estimate.missing("it needs two more data than parameters")
    return scores
