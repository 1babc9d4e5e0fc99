"""The scores that need no data: each candidate's information and NML normaliser."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import real_array
from priorsmith.core.errors import InputError, require_within
from priorsmith.core.estimate import Estimate
from priorsmith.core.points import WeightedPoints
from priorsmith.core.progress import progress
from priorsmith.core.seeds import generator
from priorsmith.emulation.searches import cheap, information_slope
from priorsmith.models.likelihood import Fittable, Likelihood, refuse_likelihood
from priorsmith.models.model import Model
from priorsmith.nested.sampler import MAX_DIMENSION
from priorsmith.priors.continuous.jeffreys import NoJeffreysPriorError, VolumePrior
from priorsmith.priors.continuous.nml import nml
from priorsmith.priors.optimal import solve_prior
from priorsmith.priors.result import OptimalPrior, PriorDraws
from priorsmith.selection.automatic import with_automatic
from priorsmith.selection.candidate import Candidate, Restriction, Whole, naming
from priorsmith.selection.information import (
    Cloud,
    information_of_density,
    information_of_points,
)
from priorsmith.settings.prior import PriorSettings
from priorsmith.settings.select import MAX_CANDIDATES

Candidates = Mapping[str, Candidate[Any]]
MAX_OUTPUTS = 20_000  # memory is near 0.8 GB at half of this
_PRIOR_NAMES = {"jeffreys": "Jeffreys prior", "given": "given prior", "optimal": "optimal prior"}


@dataclass(frozen=True, eq=False)
class Assessed:
    """One candidate. `atoms` is its prior if that is discrete, in the free parameters."""

    name: str
    description: str
    fix: dict[str, float]
    tie: list[list[str]]
    dimension: int
    information: Estimate
    log_nml_normalizer: Estimate
    atoms: WeightedPoints | None = None
    log_volume: Estimate | None = None  # the normaliser of its prior, if that is Jeffreys'
    cloud: Cloud | None = None
    draws: PriorDraws | None = None  # its optimal prior, if that has too many atoms to list

    @property
    def has_prior(self) -> bool:
        return self.log_volume is None or self.log_volume.exists

    def restricted(self, model: Whole, candidates: Candidates | None) -> tuple[Restriction, Whole]:
        """Its part of its own model, if `candidates` gives it one, or else of `model`."""
        own = (candidates or {}).get(self.name, Candidate()).model or model
        restriction = Restriction(own.space, self.fix, self.tie)
        return restriction, restriction.restrict(own)


@dataclass(frozen=True, eq=False)
class Assessment:
    entries: tuple[Assessed, ...]
    warnings: tuple[str, ...] = ()
    scored: bool = True  # whether the information and the NML normaliser were computed

    @classmethod
    def of_shares(cls, shares: Sequence["Assessment"]) -> "Assessment":
        """From n of them, of which share i has every n-th candidate from the i-th on."""
        entries = filter(None, chain.from_iterable(zip_longest(*(one.entries for one in shares))))
        warnings = dict.fromkeys(warning for one in shares for warning in one.warnings)
        return cls(tuple(entries), tuple(warnings), shares[0].scored)


def without_gaps(
    model: Whole, candidates: Candidates | None, observation: ArrayLike | None
) -> tuple[Whole, Candidates]:
    """The models of the data that are present, since every score is of those alone."""
    if observation is None:
        return model, candidates or {}
    present: Any = model.observed(observation)[0]
    listed = dict(candidates or {})
    for name, candidate in listed.items():
        if isinstance(candidate.model, Model):
            with naming(name):
                listed[name] = replace(candidate, model=candidate.model.observed(observation)[0])
    return present, listed


def has_gaps(observation: ArrayLike | None) -> bool:
    return observation is not None and bool(np.isnan(real_array(observation, "the data")).any())


def assess(
    model: Fittable,
    candidates: Candidates | None = None,
    *,
    automatic: Sequence[str] = (),
    optimal: OptimalPrior | None = None,
    information: bool = True,
    share: slice = slice(None),
    seed: int = 0,
) -> Assessment:
    """`optimal` is the optimal prior of `model`; it is found here if it is needed and not given.

    Without `information`, only the priors are found. A job takes a `share` of the candidates.
    """
    if "optimal" in automatic:
        refuse_likelihood(model, "the optimal prior")
        assert isinstance(model, Model)
        optimal = optimal or solve_prior(model, PriorSettings(), seed)
    atoms = optimal.atoms if optimal else None
    listed, warnings = with_automatic(model.space, candidates or {}, automatic, atoms, model)
    check_candidates(model, listed)
    entries, listed = [], dict(list(listed.items())[share])
    with progress("information scores", len(listed), "candidate") as bar:
        for name, candidate in listed.items():
            whole = not (candidate.fix or candidate.tie or candidate.model)
            with naming(name):
                known = optimal if whole else None
                entry, notes = _assess_one(name, candidate, model, known, information, seed)
            entries.append(entry)
            warnings += tuple(f"'{name}': {note}" for note in notes)
            bar.update()
    return Assessment(tuple(entries), warnings, information and isinstance(model, Model))


def check_candidates(model: Fittable, candidates: Candidates) -> None:
    """Refuse, at once, candidates that do not fit their model or the data."""
    require_within(len(candidates), MAX_CANDIDATES, "candidates")
    if isinstance(model, Model):
        require_within(model.outputs, MAX_OUTPUTS, "data for `select`", "Bin them first.")
    for name, candidate in candidates.items():
        own = candidate.model or model
        with naming(name):
            if isinstance(own, Likelihood) != isinstance(model, Likelihood):
                raise InputError("either all models are given by `log_likelihood`, or none is")
            if isinstance(model, Model) and isinstance(own, Model) and own.outputs != model.outputs:
                raise InputError(f"its model gives {own.outputs} outputs, not {model.outputs}")
            restriction = Restriction(own.space, candidate.fix, candidate.tie)
            space, points = restriction.space, restriction.points(candidate.points)
            if points is None:
                require_within(space.dimension, MAX_DIMENSION, "free parameters")
            if candidate.prior == "optimal":
                refuse_likelihood(own, "the optimal prior")
                space.require_box("the optimal prior")
            trial = space.sample(3, generator(0, "check")) if points is None else points.points
            if isinstance(restricted := restriction.restrict(own), Model):
                restricted.predict(trial)


def _assess_one(
    name: str,
    candidate: Candidate[Any],
    shared: Fittable,
    optimal: OptimalPrior | None,
    scored: bool,
    seed: int,
) -> tuple[Assessed, tuple[str, ...]]:
    own = candidate.model or shared
    restriction = Restriction(own.space, candidate.fix, candidate.tie)
    model, atoms = restriction.restrict(own), restriction.points(candidate.points)
    prior = (
        _PRIOR_NAMES["given" if isinstance(model, Likelihood) else candidate.prior]
        if atoms is None
        else f"{len(atoms)} point{'s' * (len(atoms) > 1)}"
    )
    warnings: tuple[str, ...] = ()
    drawn = None
    if atoms is None and candidate.prior == "optimal":
        assert isinstance(model, Model)
        optimal = optimal or solve_prior(model, PriorSettings(), seed)
        atoms, warnings = optimal.atoms, optimal.warnings
        if isinstance(atoms, PriorDraws):
            atoms, drawn = None, optimal
    parts = ["own model" * (candidate.model is not None), restriction.describe(), prior]
    unknown = Estimate.missing("not computed")
    entry = Assessed(
        name, "; ".join(filter(None, parts)), restriction.fix, restriction.tie, 0, unknown, unknown
    )
    entry = replace(entry, dimension=model.space.shared_dimension * (atoms is None), atoms=atoms)
    if isinstance(model, Likelihood):
        return entry, ()
    if scored:
        entry = replace(entry, log_nml_normalizer=_normalizer(model, atoms, seed))
    if drawn and isinstance(drawn.atoms, PriorDraws):
        found = Estimate(drawn.mutual_information, drawn.standard_error, drawn.method)
        return replace(entry, information=found, draws=drawn.atoms), warnings
    if atoms is None:
        return _continuous(entry, model, candidate.prior, scored, seed)
    if scored:
        information, cloud = information_of_points(model, atoms, seed)
        entry = replace(entry, information=information, cloud=cloud)
    return entry, warnings


def _normalizer(model: Model, atoms: WeightedPoints | None, seed: int) -> Estimate:
    if atoms is not None:
        return nml(model, atoms.points, seed=seed).log_normalizer
    try:
        model.space.require_box("it")
    except InputError as error:
        return Estimate.missing(str(error))
    return nml(model, seed=seed).log_normalizer


def _continuous(
    entry: Assessed, model: Model, prior: str, scored: bool, seed: int
) -> tuple[Assessed, tuple[str, ...]]:
    if prior != "jeffreys" and not scored:
        return entry, ()
    jeffreys, quick, blur = None, cheap(model), 0.0
    if prior == "jeffreys":
        try:
            jeffreys = VolumePrior(model, seed)
        except NoJeffreysPriorError as error:
            missing = Estimate.missing(f"{error}; use `prior: given`")
            return replace(entry, information=missing, log_volume=missing), ()
        jeffreys, volume, blur = jeffreys.on_emulator(quick)
        entry, quick = replace(entry, log_volume=volume), jeffreys.model
    if scored:
        found, cloud = information_of_density(quick, jeffreys, seed)
        inexact = (quick is not model) * quick.inexactness
        doubt = information_slope(found.value, model.space.dimension) * inexact
        found = replace(found, error=math.hypot(found.error, doubt, blur / 2))
        entry = replace(entry, information=found, cloud=cloud)
    return entry, jeffreys.warnings if jeffreys else ()
