"""Experiment design in one call, for formulas and simulators alike."""

from collections.abc import Mapping
from typing import Any

from priorsmith.models.model import Model
from priorsmith.models.simulator import Simulator
from priorsmith.priors.design import Design, rank_priors
from priorsmith.priors.optimal import optimal_prior
from priorsmith.priors.result import OptimalPrior

Alternative = Model | Simulator | OptimalPrior


def rank_designs(
    alternatives: Mapping[str, Alternative], *, seed: int = 0, **settings: Any
) -> Design:
    """`settings` are the keys of a study's `prior`; each simulator has the whole `simulations`."""

    def solved(alternative: Alternative) -> OptimalPrior:
        if isinstance(alternative, Model):
            return optimal_prior(alternative, seed=seed, **settings)
        if isinstance(alternative, Simulator):
            from priorsmith.learned.prior import simulator_prior  # formulas need no torch

            return simulator_prior(alternative, seed=seed, **settings)
        return alternative

    return rank_priors({name: solved(entry) for name, entry in alternatives.items()})
