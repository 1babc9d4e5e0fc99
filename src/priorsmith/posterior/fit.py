"""`fit`: the posterior, best fit and evidence of one observation, from the true likelihood."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from priorsmith.core.estimate import Estimate
from priorsmith.models.model import Model
from priorsmith.posterior.best_fit import Fit, best_fit
from priorsmith.posterior.checks import DataCheck, Undecided, check_fit, undecided
from priorsmith.posterior.evidence import evidence
from priorsmith.posterior.result import Posterior
from priorsmith.settings.fit import FitSettings


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class FitResult(Posterior):
    """`calls` counts the points at which the model was evaluated."""

    evidence: Estimate
    best: Fit
    calls: int
    undecided: Undecided
    check: DataCheck | None = None  # a bare log-likelihood has no residuals

    @property
    def log_evidence(self) -> float:
        return self.evidence.value

    @property
    def log_evidence_error(self) -> float:
        return self.evidence.error

    @property
    def max_log_likelihood(self) -> float:
        return self.best.log_likelihood

    @property
    def best_fit(self) -> dict[str, float]:
        return dict(zip(self.best.names, self.best.point.tolist(), strict=True))

    def heading(self) -> str:
        return f"{super().heading()}, from {self.calls:,} calls; log evidence {self.evidence}"

    def summary(self) -> dict[str, Any]:
        own = {
            "log_evidence": self.log_evidence,
            "log_evidence_error": self.log_evidence_error,
            "method": self.evidence.method,
            "max_log_likelihood": self.max_log_likelihood,
            "best_fit": self.best_fit,
            "calls": self.calls,
            "open_parameters": list(self.undecided.open),
            "piled_parameters": self.undecided.piled,
        }
        return own | ({"residuals": vars(self.check)} if self.check else {}) | super().summary()


def fit(
    model: Model, observation: ArrayLike | None = None, *, seed: int = 0, **settings: Any
) -> FitResult:
    """The posterior under the given distributions. `settings` are a study's `fit` keys."""
    return fit_model(model, observation, FitSettings.read(settings), seed)


def fit_model(
    model: Model, observation: ArrayLike | None, settings: FitSettings, seed: int = 0
) -> FitResult:
    assert observation is not None
    before, data = model.calls, model.checked_observation(observation)
    best = best_fit(model, data, starts=settings.starts, seed=seed)
    found = evidence(model, data, peaks=best.rivals, live_points=settings.live_points, seed=seed)
    check = check_fit(model, data, best.point, model.space.dimension, seed)
    left = undecided(found.posterior, model.space)
    return FitResult(
        posterior=found.posterior,
        effective_sample_size=found.posterior.effective_sample_size,
        warnings=(*best.warnings, *found.warnings, *check.warnings, *left.warnings),
        evidence=found.log_evidence,
        best=best,
        calls=model.calls - before,
        undecided=left,
        check=check,
    )
