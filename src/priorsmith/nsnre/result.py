"""The outcome of NSNRE: the posterior, the checks on it, and the story of its rounds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.models.model import Model
from priorsmith.models.simulator import Simulator
from priorsmith.nsnre.blur import BLUR
from priorsmith.nsnre.checks import LEVELS, coverage, verdicts
from priorsmith.nsnre.groups import side_by_side
from priorsmith.nsnre.problem import Problem
from priorsmith.nsnre.records import Judged, Round, SampledGroup
from priorsmith.posterior.bands import Bands
from priorsmith.posterior.predictions import Predictions
from priorsmith.posterior.result import Posterior
from priorsmith.posterior.source import Source
from priorsmith.settings.infer import InferSettings
from priorsmith.settings.report import ReportSettings

if TYPE_CHECKING:
    from priorsmith.nsnre.estimator import Estimator

MOST_SEPARATE_SAMPLES = 500_000  # of all observations together, with 500 or more for each
NAMED_OBSERVATIONS = 10


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Inference(Judged):
    """With several `marginals`, the `posterior`'s groups of columns are drawn independently.

    With `rows: separate`, `separate` has each row's posterior, and `posterior` is the first's.
    """

    simulations: int
    stop_reason: str
    rounds: tuple[Round, ...]
    observation: Array  # (m,), the first if there are several
    target: Array  # the observation's summary
    separate: tuple[Judged, ...] = ()
    given: Array | None = None  # the observation in its own shape
    options: dict[str, Any] = field(default_factory=dict)  # what `estimator` must know of the run

    def heading(self) -> str:
        several = f"First of {len(self.separate)} posteriors" if self.separate else "Posterior"
        return (
            f"{several} from {self.simulations} simulations in {len(self.rounds)} rounds "
            f"(stopped: {self.stop_reason}), {self.effective_sample_size:.0f} effective samples"
            + ("" if self.trusted else ", NOT TRUSTED")
        )

    @property
    def marginals(self) -> tuple[SampledGroup, ...]:
        """Each group of parameters after the last round; one group unless `marginals` was set."""
        return self.rounds[-1].marginals

    def to_columns(self) -> dict[str, Any]:
        if not self.separate:
            return super().to_columns()
        tables = [entry.to_columns() for entry in self.separate]
        sizes = [len(entry.posterior) for entry in self.separate]
        return {"observation": np.repeat(np.arange(len(sizes)), sizes)} | {
            name: np.concatenate([table[name] for table in tables]) for name in tables[0]
        }

    def of(
        self,
        model: Any,
        observation: Any = None,
        settings: ReportSettings | None = None,
        seed: int = 0,
    ) -> Self:
        """Name the model of a result that was loaded, so that it can predict. It knows its data."""
        data, settings = (
            self._given if observation is None else observation,
            settings or ReportSettings(),
        )
        for entry, row in zip(self.separate, data, strict=False):
            entry.of(model, row, settings, seed)
        source = Source(
            model, data[0] if self.separate else data, settings, seed, self.target.ndim > 1
        )
        object.__setattr__(self, "source", source)
        return self

    def predict(self, **args: Any) -> Predictions:
        self._require_together("a prediction")
        return super().predict(**args)

    def derive(self, **functions: Callable[[Array], Any]) -> Posterior:
        self._require_together("a derived quantity")
        return super().derive(**functions)

    def bands(self, **plot: Any) -> Bands:
        self._require_together("the figure of the bands")
        return super().bands(**plot)

    def as_prior(self, *names: str) -> dict[str, Any]:
        self._require_together("a new prior", names)
        return super().as_prior(*names)

    def simulated_data(self) -> Array | None:
        return self.rounds[-1].predictive

    def _require_together(self, purpose: str, names: Sequence[str] = ()) -> None:
        if self.separate:
            raise InputError(f"{purpose} is of one observation: ask an entry of `.separate` for it")
        wanted = set(names or self.posterior.names)
        if sum(bool(wanted & set(m.posterior.names)) for m in self.marginals) > 1:
            raise InputError(
                f"{purpose} needs a joint posterior, but `marginals` made independent groups; "
                "put the parameters in one group"
            )

    @property
    def _given(self) -> Array:
        return self.observation if self.given is None else self.given

    def in_region(
        self, theta: Array, space: Space, network: Callable[..., Any] | None = None
    ) -> Array:
        """(n,) whether points (n, d) of the model's `space` survived every cut."""
        from priorsmith.nsnre.region import Region

        settings = InferSettings(
            marginals=[list(m.posterior.names) for m in self.marginals],
            rows="repeats" if self.target.ndim > 1 else "separate" if self.separate else None,
        )
        target = self.target[None] if self.separate else self.target
        problem = Problem(
            space, np.nan_to_num(target) if self.separate else target, settings, 0, network=network
        )
        pairs = zip(problem.groups, self.marginals, strict=True)
        return np.all(
            [Region(problem, group, m.cuts).contains(theta) for group, m in pairs], axis=0
        )

    def estimator(
        self,
        model: Simulator | Model | Space | None = None,
        *,
        summary: Callable[[Array], Array] | None = None,
        network: Callable[..., Any] | None = None,
    ) -> "Estimator":
        """For new observations. Give the run's `summary` and `network` again, if it had them.

        A result that was loaded needs its `model` too.
        """
        from priorsmith.nsnre.estimator import Estimator

        given: Any = model or self._known_source().model
        space, options = given if isinstance(given, Space) else given.space, dict(self.options)
        if list(space.names) != options.pop("names", list(space.names)):
            raise InputError(f"the estimator was trained for {', '.join(self.options['names'])}")
        for name, function in (("summary", summary), ("network", network)):
            if options.pop(name, function is not None) != (function is not None):
                raise InputError(f"the run had {'no' if function else 'a'} `{name}`: pass the same")
        shape = tuple(options.pop("shape", ()))
        options.setdefault("marginals", [list(m.posterior.names) for m in self.marginals])
        problem = Problem(space, self._given, InferSettings(**options), 0, summary, network, shape)
        known = None if isinstance(given, Space) else given
        return Estimator(problem, [entry.marginals for entry in self.rounds], known)

    def summary(self) -> dict[str, Any]:
        """The content of `summary.json`."""
        separate = {"observations": [entry.summary() for entry in self.separate]}
        return {
            **super().summary(),
            "simulations": self.simulations,
            "failed_simulations": sum(entry.failed for entry in self.rounds),
            "extra_simulations": self.rounds[-1].extra,
            "rounds": len(self.rounds),
            "stop_reason": self.stop_reason,
            "checks": [_checks(marginal) for marginal in self.marginals],
            "history": [_history(entry) for entry in self.rounds],
            **(separate if self.separate else {}),
        }


def conclude(problem: Problem, rounds: Sequence[Round], remarks: Sequence[str] = ()) -> Inference:
    """Gather the rounds, of which those after a stop are dropped. `remarks` are the simulator's."""
    run = tuple(entry for entry in rounds if entry.marginals)
    last, observed = run[-1], problem.observed
    posteriors = [marginal.posterior for marginal in last.marginals]
    separate = _separate(problem, run)
    doubts = [*last.warnings, *_of_separate(separate)]
    for marginal in () if separate else last.marginals:
        about = f"{', '.join(marginal.posterior.names)}: " if len(posteriors) > 1 else ""
        doubts += [about + warning for warning in marginal.warnings]
    notes = [warning for entry in run[:-1] for warning in entry.warnings]
    if any(marginal.fit and marginal.fit.blur is not None for marginal in last.marginals):
        notes += remarks  # its lack of noise has been dealt with
        notes.append(
            f"some data have no noise, so they were given {BLUR:.0%} of their spread under the "
            "prior: the posterior is a slightly widened form of the exact solutions"
        )
    else:
        doubts += remarks
    rng = generator(problem.seed, "nsnre", "marginals")
    result = Inference(
        posterior=side_by_side(posteriors, problem.named, rng),
        effective_sample_size=min(p.effective_sample_size for p in posteriors),
        warnings=(*notes, *doubts),
        periods=problem.periods,
        missing_data=observed.missing,
        doubted=bool(doubts),
        simulations=last.spent,
        stop_reason=str(last.stop_reason),
        rounds=run,
        observation=observed.rows[0],
        target=problem.target,
        separate=separate,
        given=problem.observation,
        options=problem.settings.model_dump(include={"marginals", "rows", "blocks"})
        | {"names": list(problem.space.names), "shape": list(problem.shape)}
        | {"summary": problem.summary is not None, "network": problem.network is not None},
    )
    if not separate:
        return result
    size = min(entry.effective_sample_size for entry in separate)
    return replace(result, posterior=separate[0].posterior, effective_sample_size=size)


def _separate(problem: Problem, run: Sequence[Round]) -> tuple[Judged, ...]:
    if problem.settings.rows != "separate" or not all(m.fit for m in run[-1].marginals):
        return ()
    from priorsmith.nsnre.estimator import Estimator

    affordable = max(MOST_SEPARATE_SAMPLES // len(problem.observation), 500)
    samples = min(problem.settings.samples, affordable, 10_000)
    estimator = Estimator(problem, [entry.marginals for entry in run])
    return tuple(estimator.posteriors(problem.observation, samples=samples, seed=problem.seed))


def _of_separate(separate: Sequence[Judged]) -> list[str]:
    doubted = [i for i, entry in enumerate(separate) if not entry.trusted]
    if not doubted:
        return []
    shown = ", ".join(map(str, doubted[:NAMED_OBSERVATIONS]))
    return [
        f"{len(doubted)} of {len(separate)} observations are not trusted ({shown}"
        f"{', …' * (len(doubted) > NAMED_OBSERVATIONS)}); `observations` in the summary has each "
        f"one's warnings. For the first of them, {separate[doubted[0]].warnings[0]}"
    ]


def _checks(marginal: SampledGroup) -> dict[str, Any]:
    report: dict[str, Any] = {"parameters": list(marginal.posterior.names)}
    if marginal.fit is None or marginal.surprise is None:
        return report
    checks = marginal.fit.checks
    details = {
        "coverage": {"levels": list(LEVELS), "found": coverage(checks, np.array(LEVELS)).tolist()},
        "normalisation": {"integral": checks.normalisation, "error": checks.normalisation_error},
        "observation": {"nats_below_all_held_out": marginal.surprise},
    }
    for name, warning in verdicts(checks, marginal.surprise).items():
        report[name] = {"passed": warning is None} | details[name]
    if data := marginal.data_check:
        report["data"] = {"passed": not data.failures} | {
            key: getattr(data, key)
            for key in ("chi_squared", "largest_residual", "autocorrelation")
        }
    if marginal.disagreement is not None:
        report["second_opinion"] = {
            "disagreement": marginal.disagreement,
            "information_added": checks.rise,
            "error": checks.rise_error,
        }
    return report


def _history(entry: Round) -> dict[str, Any]:
    estimators = [
        {
            "parameters": list(marginal.posterior.names),
            "log_prior_mass": marginal.log_volume,
            "widened": marginal.widened,
            "change": marginal.change,
            "route": marginal.fit and marginal.fit.ratio.summaries.route,
            "features": marginal.fit and marginal.fit.ratio.summaries.features(),
            "held_out_information": marginal.fit and marginal.fit.ratio.routes,
            "noise": marginal.fit and marginal.fit.ratio.family,
            "held_out_log_density": marginal.fit and marginal.fit.ratio.scores,
            "sharpness": marginal.fit and float(marginal.fit.ratio.weights["sharpness"]),
            "parts": marginal.fit and list(marginal.fit.ratio.parts),
        }
        for marginal in entry.marginals
    ]
    counts = {"simulations": entry.simulations, "failed": entry.failed, "trained_on": entry.usable}
    return {"round": entry.number, **counts, "estimators": estimators}
