"""`fit`: the posterior, best fit and evidence of one observation, from the true likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within, under
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.emulation.searches import emulated
from priorsmith.models.fit import require_continuous
from priorsmith.models.likelihood import Fittable
from priorsmith.models.model import Model
from priorsmith.nested.sampler import MAX_DIMENSION
from priorsmith.posterior.best_fit import Fit, best_fit, corrected, fit_at
from priorsmith.posterior.checks import DataCheck, Undecided, check_fit, undecided
from priorsmith.posterior.climbs import log_likelihoods
from priorsmith.posterior.evidence import DEFAULT_SAMPLES, Evidence, evidence
from priorsmith.posterior.linear import hidden_bends
from priorsmith.posterior.population import fit_population
from priorsmith.posterior.profiles import Profile, profile
from priorsmith.posterior.restarts import Restart, best_of, restart
from priorsmith.posterior.result import Posterior
from priorsmith.posterior.subjects import subjects_of
from priorsmith.priors.continuous.support import affordable
from priorsmith.settings.fit import FitSettings, SearchSettings

_BEND_TRIALS = 8192
_COMPARED = 200  # samples of the posterior that are set against the best fit


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class FitResult(Posterior):
    """`calls` counts the points at which the model was evaluated."""

    evidence: Estimate
    best: Fit
    calls: int
    failed_calls: int | None = None  # of a model that may fail
    undecided: Undecided
    check: DataCheck | None = None  # a bare log-likelihood has no residuals
    profiles: tuple[Profile, ...] = ()
    evidence_warnings: tuple[str, ...] = ()  # those of `warnings` that bear on it
    emulator: dict[str, Any] | None = None  # its error and size, for a model with `calls`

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

    def profile_columns(self) -> dict[str, Any]:
        """The profile likelihoods, one value a row."""
        return {
            "parameter": [entry.name for entry in self.profiles for _ in entry.values],
            "value": np.concatenate([[], *(entry.values for entry in self.profiles)]),
            "log_likelihood": np.concatenate([[], *(p.log_likelihoods for p in self.profiles)]),
        }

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
        if self.failed_calls is not None:
            own["failed_calls"] = self.failed_calls
        if self.emulator:
            own["emulator"] = self.emulator
        if self.check:
            own["residuals"] = vars(self.check)
        if self.profiles:
            own["profile_intervals_95"] = {entry.name: entry.interval_95 for entry in self.profiles}
        return own | super().summary()


def fit_model(
    model: Fittable,
    observation: ArrayLike | None,
    settings: FitSettings,
    seed: int = 0,
    restarts: Sequence[Restart] = (),
) -> FitResult:
    """`restarts` are those that the settings ask for, if other jobs have made them."""
    profiled = check_request(model, observation, settings)
    fallible = model if isinstance(model, Model) and model.may_fail else None
    before, failed = model.calls, fallible.failures if fallible else 0
    present, data = model.observed(observation)  # type: ignore[arg-type]
    space, wanted = model.space, settings.effective_samples
    before -= sum(one.calls for one in restarts)
    if settings.restarts > 1 and not restarts:
        restarts = [
            restart(model, observation, settings, seed, i) for i in range(settings.restarts)
        ]
    first = best_of(restarts) if restarts else None
    best, found = best_and_evidence(
        present, data, settings, seed, effective_samples=wanted, best=first
    )
    if found.log_evidence.value == -np.inf:
        raise InputError("the likelihood is zero at every point that was tried")
    if best is None:
        points = found.posterior.points
        best = fit_at(present, data, points[log_likelihoods(present, data, points).argmax()])
    profiles = [profile(present, data, name, best.point, found.posterior) for name in profiled]
    if profiles:
        tops = np.array([entry.points[entry.log_likelihoods.argmax()] for entry in profiles])
        best = corrected(best, present, data, tops)
    check = None
    if isinstance(present, Model):
        check = check_fit(present, data, best.point, space.dimension, seed)
    left = undecided(found.posterior, space)
    warnings = [*best.warnings, *found.warnings, *(check.warnings if check else ()), *left.warnings]
    for components in found.components:
        names = " and ".join(f"({', '.join(space.names[i] for i in own)})" for own in components)
        warnings.append(
            f"{names} can trade places, so their summaries mix them; a `constraint` that puts "
            "them in order tells them apart"
        )
    turning = np.flatnonzero(space.periodic)
    return FitResult(
        posterior=found.posterior,
        effective_sample_size=found.posterior.effective_sample_size,
        warnings=tuple(warnings),
        periods={space.names[i]: (space.lower[i], space.upper[i]) for i in turning},
        log_scaled=tuple(np.array(space.names)[space.log_scaled].tolist()),
        missing_data=0 if observation is None else int(np.size(observation)) - len(data),
        evidence=found.log_evidence,
        best=best,
        calls=model.calls - before,
        failed_calls=fallible.failures - failed if fallible else None,
        undecided=left,
        check=check,
        profiles=tuple(profiles),
        evidence_warnings=found.warnings,
    )


def check_request(model: object, observation: ArrayLike | None, settings: FitSettings) -> list[str]:
    """Refuse at once what cannot be done. Returns the parameters to profile."""
    if not isinstance(model, Fittable):
        raise InputError("`fit` needs a likelihood; for a simulator, use `infer`")
    if isinstance(model, Model) and observation is None:
        raise InputError("`fit` needs an `observation`")
    space, asked = model.space, settings.profiles
    require_within(space.dimension, MAX_DIMENSION, "parameters for `fit`")
    names = list(space.names) * asked if isinstance(asked, bool) else asked
    if settings.restarts > 1 and (space.populations or space.discrete.any()):
        raise InputError("`restarts` serves no population, and no discrete parameter")
    with under("profiles"):
        for name in names:
            space.index(name)
            require_continuous(space)
        if names and space.populations:
            raise InputError("a population has none: its spreads act only through the prior")
    return names


def best_and_evidence(
    model: Fittable,
    data: Array,
    settings: SearchSettings,
    seed: int,
    *,
    log_volume: Estimate | None = None,
    effective_samples: int = DEFAULT_SAMPLES,
    best: Fit | None = None,
) -> tuple[Fit | None, Evidence]:
    """The two, each corrected by what the other found. Discrete parameters have no best fit.

    `best` spares the search for it.
    """

    def integrate(best: Fit | None) -> Evidence:
        return evidence(
            model,
            data,
            log_volume=log_volume,
            peaks=best.rivals if best else None,
            thorough=best is None or not best.settled,
            effective_samples=effective_samples,
            live_points=settings.live_points,
            seed=seed,
        )

    if model.space.discrete.any():
        return None, integrate(None)
    if isinstance(model, Model) and not log_volume and (subjects := subjects_of(model, data)):
        return fit_population(subjects, effective_samples, settings.starts, seed)
    best = best or best_fit(model, data, starts=settings.starts, seed=seed)
    if best.log_likelihood == -np.inf and isinstance(model, Model):
        nowhere = WeightedPoints(model.space.names, best.point[None], np.ones(1))
        return best, Evidence(Estimate(-np.inf, 0.0, "no point can give these data"), nowhere)
    if isinstance(model, Model):
        bends = hidden_bends(emulated(model), best.point[None], affordable(model, _BEND_TRIALS))
        best = corrected(best, model, data, bends) if len(bends) else best
    found = integrate(best)
    samples = found.posterior.resample(_COMPARED >> 2 * model.costly, generator(seed, "compared"))
    heights = log_likelihoods(model, data, samples)
    if heights.max() > best.log_likelihood + 1e-6 or "nested" in found.log_evidence.method:
        first, best = best, corrected(best, model, data, samples[np.argsort(-heights)[:8]])
        if best.log_likelihood > max(first.log_likelihood + 1, heights.max() + len(best.point) + 3):
            found = integrate(best)  # the samples saw only the foot of this peak
    return best, found
