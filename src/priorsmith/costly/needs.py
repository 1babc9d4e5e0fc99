"""The emulator that each kind of question needs. Each spends a `share` of the calls left."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorsmith.core.arrays import Array, real_array
from priorsmith.core.errors import InputError
from priorsmith.core.seeds import child_seed
from priorsmith.core.space import Space
from priorsmith.costly.near_data import emulate_near_data
from priorsmith.emulation.emulator import MOST_TRAINED
from priorsmith.emulation.region import Aim, Draw, around, emulate_region, measured, whole
from priorsmith.emulation.result import Emulation
from priorsmith.emulation.subject import Subject
from priorsmith.emulation.survey import require_emulable
from priorsmith.models.budget import Budget, SpentError, arguments_key
from priorsmith.models.likelihood import Fittable
from priorsmith.models.model import Model
from priorsmith.models.noise.gaussian import Gaussian
from priorsmith.selection.automatic import box_faces
from priorsmith.selection.candidate import Candidate, Restriction, naming
from priorsmith.settings.model import MIN_CALLS
from priorsmith.settings.select import SelectSettings

WHOLE: dict[str, Candidate[Any]] = {"": Candidate()}  # the one candidate of a fit
_WANTED, _USEFUL, _TRUSTED = 0.003, 0.05, 0.1  # noise widths
_LEAST_CALLS = MIN_CALLS - 3  # for one emulator, beyond the first calls that all share


def for_candidates(
    model: Fittable,
    candidates: Mapping[str, Candidate[Any]],
    observation: ArrayLike | None,
    seed: int,
    share: float = 1,
) -> Emulation:
    """Exact where each candidate's posterior is. All are parts of `model`."""
    parts, points = dict[str, Restriction](), [np.empty((0, model.space.dimension))]
    for name, candidate in candidates.items():
        with naming(name) if name else nullcontext():
            part = Restriction(model.space, candidate.fix, candidate.tie)
            if (listed := part.points(candidate.points)) is not None:
                points.append(part.expand(listed.points))
            elif not any((part.fix, part.tie) == (p.fix, p.tie) for p in parts.values()):
                parts[name] = part
    parts = parts or {"": Restriction(model.space)}
    data = real_array([] if observation is None else observation, "the observation")
    asked = (
        [(name, part.fix, part.tie) for name, part in parts.items()],
        np.vstack(points).tobytes(),
    )
    return _once(
        model,
        ("near", data.tobytes(), repr(asked), seed),
        share,
        lambda most: emulate_near_data(
            Subject(model), observation, parts, np.vstack(points), most, seed
        ),
    )


def parts_of(
    space: Space, listed: Mapping[str, Candidate[Any]], settings: SelectSettings
) -> dict[str, Candidate[Any]]:
    """Those candidates of `select` that are parts of `space`, as far as they are known before."""
    own = {name: candidate for name, candidate in listed.items() if candidate.model is None}
    if listed and not (settings.automatic or settings.search):
        return own
    search, faces = settings.search, []
    if "faces" in settings.automatic or not (listed or settings.automatic or search):
        faces = box_faces(space)
    for pattern, values in ((search.fix or {"*": ["lower", "upper"]}) if search else {}).items():
        for i, name in enumerate(space.names):
            ends: dict[Any, float] = {"lower": space.lower[i], "upper": space.upper[i]}
            if name == pattern or fnmatchcase(name, pattern):
                faces += [{name: float(ends.get(value, value))} for value in values]
    added: dict[str, Candidate[Any]] = {"full": Candidate()}
    for face in faces:
        with suppress(InputError):  # `select` says why it leaves this one out
            if np.isfinite(list(face.values())).all() and Restriction(space, face):
                added[" ".join(f"{key}={value:g}" for key, value in face.items())] = Candidate(
                    fix=face
                )
    return added | own


def selects_within_bounds(listed: Mapping[str, Candidate[Any]], settings: SelectSettings) -> bool:
    """Whether any score or prior of `select` needs the model all over its bounds."""
    if not (listed or settings.automatic):
        return not settings.search
    given = all(one.prior == "given" or one.points for one in listed.values())
    return bool(settings.information or settings.automatic or not given)


def for_region(
    model: Model, seed: int, share: float = 1, within: Array | str = "bounds"
) -> Emulation:
    """Good `within` the "bounds", the "prior", or a posterior's equally weighted draws (k, d).

    An emulator that was made for the same function under another noise is kept if it will do.
    """
    space, subject, budget = model.space, Subject(model), require_emulable(model)
    if isinstance(within, str):
        draw, label = whole(space) if within == "bounds" else space.sample, within.encode()
    else:
        draw, label = around(space, within), within.tobytes()
    key = "region", arguments_key(model.function.args), label, seed
    if earlier := budget.answers.get(key):
        found = replace(measured(subject, earlier.emulator, earlier.checks), calls=budget.spent)
        if found.worst < _USEFUL or _allowance(budget, share) < 2 * _LEAST_CALLS:
            return _judged(found)
    found = _region(subject, draw, seed, share, not isinstance(within, str))
    budget.answers[key] = found
    return _judged(found)


def for_predictions(model: Model, fit: Emulation, seed: int, share: float = 1) -> Emulation:
    """Of `model`, which has other arguments, over a posterior. The unit is that one's spread."""
    assert fit.draws is not None
    draws, plain = fit.draws, model.with_noise(Gaussian(1))

    def make(most: int) -> Emulation:
        trial = Subject(plain).batch("spread", draws[: max(min(most // 3, 8), 3)])
        spread = np.nanstd(trial.results, axis=0) * np.sqrt(trial.results.shape[1])
        sigma = spread + 1e-6 * spread.max() + 1e-9 * np.nanmax(np.abs(trial.results)) + 1e-100
        subject, draw = Subject(model.with_noise(Gaussian(sigma))), around(model.space, draws)
        found = _region(subject, draw, seed, (most - len(trial)) / max(_left(model), 1), True)
        return _judged(replace(found, unit="of their posterior standard deviations"))

    return _once(model, ("predict", draws.tobytes(), seed), share, make)


def _region(subject: Subject, draw: Draw, seed: int, share: float, local: bool) -> Emulation:
    budget = require_emulable(subject.model)
    most = _required(budget, share)
    checks = int(np.clip(most // 6, 3, 12 * subject.space.dimension + 12))
    aim = Aim(_WANTED, _USEFUL, most, checks, budget.batch or 2 * subject.space.dimension + 2)
    found = emulate_region(subject, draw, aim, child_seed(seed, "region", budget.spent), local)
    assert found is not None
    return replace(found, calls=budget.spent)


def _judged(found: Emulation) -> Emulation:
    warning = (
        f"after {found.calls:,} calls the emulator's predictions are still off by "
        f"{found.error:.2g} {found.unit}, and at worst by {found.worst:.2g}, so what rests on them "
        "may be wrong. Raise `calls`, narrow the bounds, and check that the model is smooth"
    )
    return replace(found, warnings=(warning,) * (found.error > _TRUSTED))


def _once(
    model: Fittable, question: tuple[Any, ...], share: float, make: Callable[[int], Emulation]
) -> Emulation:
    """An answer is made again only if it fell short, and there are calls to do better."""
    budget, key = require_emulable(model), (*question, arguments_key(model.function.args))
    earlier = budget.answers.get(key)
    if earlier is None or (earlier.warnings and _allowance(budget, share) >= 2 * _LEAST_CALLS):
        budget.answers[key] = replace(make(_required(budget, share)), calls=budget.spent)
    return budget.answers[key]


def _left(model: Fittable) -> int:
    budget = require_emulable(model)
    return budget.limit - budget.spent


def _allowance(budget: Budget, share: float) -> int:
    return min(int((budget.limit - budget.spent) * share + 1e-9), MOST_TRAINED)


def _required(budget: Budget, share: float) -> int:
    if (most := _allowance(budget, share)) < _LEAST_CALLS:
        raise SpentError(
            f"{budget.spent:,} of the {budget.limit:,} `calls` are spent, and the next emulator's "
            f"share of the rest is {most}, too few to fit and check one. Raise `calls`"
        )
    return most
