"""Optimal priors, model selection and simulation-based inference.

Each name below is loaded on first use, so that only what needs torch pays for it.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_HOMES = {
    "InputError": "core.errors",
    "WeightedPoints": "core.points",
    "Space": "core.space",
    "Blocks": "models.blocks",
    "cores": "models.cores",
    "Noise": "models.noise.base",
    "Laplace": "models.noise.laplace",
    "LogLaplace": "models.noise.loglaplace",
    "LogNormal": "models.noise.lognormal",
    "NegativeBinomial": "models.noise.negative_binomial",
    "StudentT": "models.noise.student_t",
    "measured_prior": "learned.samples",
    "Likelihood": "models.likelihood",
    "Model": "models.model",
    "Binomial": "models.noise.binomial",
    "Gaussian": "models.noise.gaussian",
    "Multinomial": "models.noise.multinomial",
    "Poisson": "models.noise.poisson",
    "Simulator": "models.simulator",
    "nested_sample": "nested.sampler",
    "infer": "nsnre.loop",
    "emulate": "costly.sections",
    "fit": "questions",
    "channel_capacity": "priors.capacity",
    "effective_model": "priors.effective",
    "resolution": "priors.reading.calls",
    "simpler_models": "priors.reading.calls",
    "atom_posterior": "posterior.atoms",
    "score_rivals": "priors.rivals",
    "optimal_prior": "questions",
    "optimize_design": "design.calls",
    "rank_designs": "design.calls",
    "select": "questions",
    "Candidate": "selection.candidate",
    "read_petab": "study.petab.problem",
    "read_sbml": "study.petab.problem",
    "builtin": "study.build",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'priorsmith' has no attribute '{name}'")
    return getattr(import_module(f"priorsmith.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
