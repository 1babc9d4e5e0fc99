"""Model selection among simulators.

A pilot learns one likelihood for all the candidates, which gives each its prior and a first guess
of its evidence. Fresh simulations from those priors then measure the information, and train the
classifier that gives the Bayes factors, unless too few of them come near the observation.
"""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError
from priorsmith.core.estimate import Estimate
from priorsmith.core.seeds import child_seed
from priorsmith.learned.calibration import UNCHECKED, Calibration
from priorsmith.learned.factors import bayes_factors
from priorsmith.learned.field import (
    PILOT_SHARE,
    Candidates,
    Entrant,
    JointSpace,
    entrants,
    require_same_data,
)
from priorsmith.learned.focus import Focus, can_focus
from priorsmith.learned.prior import failures, require_successes
from priorsmith.learned.surrogate import Surrogate, learn_surrogate
from priorsmith.learned.trials import Trial, learnt_priors, run_trials
from priorsmith.models.model import Model
from priorsmith.models.simulator import Simulator, failed_rows
from priorsmith.nsnre.observed import checked_observation
from priorsmith.priors.result import OptimalPrior
from priorsmith.selection.automatic import with_automatic
from priorsmith.selection.candidate import naming
from priorsmith.selection.table import Row, Selection, empty_cells
from priorsmith.settings.select import SelectSettings

_FOCUS_SHARE = 0.7  # of what the pilot leaves
_NEEDS_LIKELIHOOD = Estimate.missing("a simulator has no likelihood to maximise")


@dataclass(frozen=True, eq=False, repr=False)
class SimulatedSelection(Selection):
    """`log_evidence` is relative to the best candidate's, as a classifier learns only ratios."""

    simulations: int = 0
    failed_simulations: int = 0
    calibration: Calibration = UNCHECKED

    def summary(self) -> dict[str, Any]:
        return super().summary() | {
            "log_evidence_is_relative": True,
            "simulations": self.simulations,
            "failed_simulations": self.failed_simulations,
            "calibration_passed": self.calibration.passed if self.calibration.names else None,
        }

    def without_details(self) -> Selection:
        """The record that the figure of any selection reads."""
        return Selection(**{f.name: getattr(self, f.name) for f in fields(Selection)})


def select_simulator(
    simulator: Simulator,
    candidates: Candidates | None = None,
    observation: ArrayLike | None = None,
    *,
    optimal: OptimalPrior | None = None,
    seed: int = 0,
    **settings: Any,
) -> SimulatedSelection:
    """Score `candidates`, or else the full model and its faces. `settings` are `select`'s keys.

    `optimal` is the simulator's optimal prior, if it is known already.
    """
    chosen = SelectSettings.read(settings)
    if chosen.search:
        raise InputError("`search` needs a likelihood; list a simulator's candidates")
    if "optimal" in chosen.automatic and optimal is None:
        raise InputError("`automatic: [optimal]` needs the simulator's prior, passed as `optimal=`")
    atoms = optimal.atoms if optimal else None
    listed, notes = with_automatic(simulator.space, candidates or {}, chosen.automatic, atoms)
    given = None if observation is None else checked_observation(observation).ravel()
    observed = None if given is None else given[~np.isnan(given)]
    field = entrants(simulator, listed, chosen.simulations, given)
    joint = JointSpace(field)
    surrogates, theta, data = _pilot(field, joint, observed, chosen.simulations, seed)
    left = chosen.simulations - len(data)
    focused: dict[str, Estimate] = {}
    priors, absent = learnt_priors(surrogates, optimal, left, seed)
    if observed is not None and len(priors) > 1 and can_focus(data):
        focus = Focus(joint, priors, theta, data, observed, seed)
        if focus.is_needed(left // len(priors)):
            focused, spent = focus.log_factors(int(_FOCUS_SHARE * left))
            left, data = left - len(spent), np.vstack([data, spent])
    trials = run_trials(surrogates, priors, left, seed)
    information = absent | {trial.entrant.name: trial.information() for trial in trials}
    evidence, calibration, doubts = _evidence(trials, observed, seed)
    evidence = {} if observed is None else absent | evidence | focused
    rows = tuple(_row(e, information[e.name], evidence.get(e.name)) for e in field)
    data = np.vstack([data, *(trial.data for trial in trials)])
    failed = int(failed_rows(data).sum())
    notes += (*doubts, *_jeffreys_notes(trials), *failures(failed, len(data)), *empty_cells(rows))
    return SimulatedSelection(rows, given, None, notes, len(data), failed, calibration)


def _pilot(
    field: list[Entrant], joint: JointSpace, observed: Array | None, budget: int, seed: int
) -> tuple[dict[Entrant, Surrogate], Array, Array]:
    """Each entrant's part of the one learnt likelihood, and the simulations that it came from."""
    theta, data = [], []
    for entrant in field:
        free, request = entrant.pilot(int(PILOT_SHARE * budget / len(field)), seed)
        data.append(entrant.simulate(request.theta, request.seed))
        with naming(entrant.name):
            require_same_data(data[-1], data[0], observed, budget)
        theta.append(joint.lift(entrant, free))
    require_successes(field[0].simulator, np.vstack(data))
    whole = learn_surrogate(
        joint.space, np.vstack(theta), np.vstack(data), child_seed(seed, "select")
    )

    def part(entrant: Entrant) -> Surrogate:
        def restricted(free: Array) -> Array:
            return whole.model.predict(joint.lift(entrant, free))

        return replace(whole, model=Model(restricted, entrant.space, whole.model.noise))

    return {entrant: part(entrant) for entrant in field}, np.vstack(theta), np.vstack(data)


def _evidence(
    trials: list[Trial], observed: Array | None, seed: int
) -> tuple[dict[str, Estimate], Calibration, list[str]]:
    names = [trial.entrant.name for trial in trials]
    if observed is None or len(trials) < 2:
        alone = Estimate.missing("a classifier needs two candidates")
        return dict.fromkeys(names, alone), UNCHECKED, []
    data = np.vstack([trial.data for trial in trials])
    labels = np.repeat(np.arange(len(trials)), len(trials[0].data))
    summaries = trials[0].surrogate.summarise(np.vstack([data, observed]))
    guess = np.column_stack([trial.guess(summaries, seed) for trial in trials])
    found = bayes_factors(names, data, labels, observed, guess, seed)
    return dict(zip(names, found.log_factors, strict=True)), found.calibration, found.warnings


def _row(entrant: Entrant, information: Estimate, evidence: Estimate | None) -> Row:
    scores = {"mutual_information": information, "log_nml_normalizer": _NEEDS_LIKELIHOOD}
    if evidence is not None:
        scores |= {"log_evidence": evidence, "log_nml": _NEEDS_LIKELIHOOD, "bic": _NEEDS_LIKELIHOOD}
    continuous = entrant.points is None and entrant.prior != "optimal"
    return Row(entrant.name, entrant.describe(), entrant.space.dimension * continuous, scores)


def _jeffreys_notes(trials: list[Trial]) -> list[str]:
    entrants = [trial.entrant for trial in trials]
    names = [f"'{e.name}'" for e in entrants if e.prior == "jeffreys" and e.points is None]
    message = (
        f"the Jeffreys prior of {', '.join(names)} is learnt from the simulations, and its own "
        "error is not in the scores; `prior: given` is exact"
    )
    return [message] if names else []
