"""Candidates that need no listing: the faces of the box, and those that the optimal prior uses."""

from collections.abc import Mapping, Sequence

import numpy as np

from priorsmith.core.errors import InputError, require_within, unknown_name
from priorsmith.core.points import WeightedPoints
from priorsmith.core.seeds import generator
from priorsmith.core.space import Space
from priorsmith.models.likelihood import Fittable
from priorsmith.models.model import Model
from priorsmith.priors.effective import PLACES, effective_model
from priorsmith.selection.candidate import Candidate, Own, Restriction
from priorsmith.selection.idle import without_effect
from priorsmith.settings.select import MAX_CANDIDATES

KINDS = ("faces", "optimal")
LEAST_WEIGHT = 0.01
MOST_USED_FACES = 12
Face = dict[str, float]


def with_automatic(
    space: Space,
    listed: Mapping[str, Candidate[Own]],
    automatic: Sequence[str],
    atoms: WeightedPoints | None = None,
    model: Fittable | None = None,
) -> tuple[dict[str, Candidate[Own]], tuple[str, ...]]:
    """`listed`, the full model and the `automatic` candidates; with warnings for faces left out.

    With nothing listed or asked for, they are the faces. `atoms` is the optimal prior. `model`, if
    there is a likelihood, shows which faces can be evaluated and what they switch off.
    """
    for kind in automatic:
        if kind not in KINDS:
            raise InputError(unknown_name("automatic candidates", kind, KINDS))
    if listed and not automatic:
        return dict(listed), ()
    smooth = isinstance(model, Model) and space.bounded and not space.discrete.any()
    prior = "jeffreys" if smooth else "given"
    faces = box_faces(space) if "faces" in automatic or not automatic else []
    advice = "List those that matter, or use `search`."
    require_within(len(faces) + 1, MAX_CANDIDATES, "automatic candidates", advice)
    added: dict[str, Candidate[Own]] = {"full": Candidate(prior)}
    if atoms and "optimal" in automatic:
        added["optimal"] = Candidate("optimal")
        faces += used_faces(space, atoms)
    warnings = []
    for face in faces:
        name = " ".join(f"{key}={value:g}" for key, value in face.items())
        try:
            added[name] = Candidate(prior, face | (_ignored(model, face) if model else {}))
        except InputError as error:
            warnings.append(f"the face {name} is left out: {error}")
    plain = [(c.prior, dict(c.fix)) for c in listed.values() if not (c.tie or c.points or c.model)]
    new = {n: c for n, c in added.items() if n not in listed and (c.prior, c.fix) not in plain}
    return {**listed, **new}, tuple(warnings)


def box_faces(space: Space) -> list[Face]:
    """Each parameter at each finite bound. A period has no ends, and nor has a subject's own."""
    members = [column for population in space.populations for column in population.columns]
    return [
        {space.names[i]: float(end)}
        for i in np.setdiff1d(np.flatnonzero(~space.periodic), members).astype(int)
        for end in (space.lower[i], space.upper[i])
        if np.isfinite(end)
    ]


def used_faces(space: Space, atoms: WeightedPoints) -> list[Face]:
    """The faces, edges and corners that hold most of the weight of `atoms`, heaviest first."""
    effective, faces = effective_model(atoms, space), []
    bounds = {"lower": space.lower.tolist(), "upper": space.upper.tolist()}
    for face in effective.faces[effective.weights >= LEAST_WEIGHT]:
        places = enumerate(PLACES[place] for place in face)
        faces.append({space.names[i]: bounds[place][i] for i, place in places if place in bounds})
    return list(filter(None, faces))[:MOST_USED_FACES]


def _ignored(model: Fittable, face: Face) -> Face:
    """A value for each parameter that `face` switches off."""
    restriction = Restriction(model.space, face)
    space, restricted = restriction.space, restriction.restrict(model)
    if isinstance(restricted, Model):  # which refuses a face that it cannot take
        restricted.predict(space.sample(1, generator(0, "ignored")))
    bases, targets = space.sample(32, generator(0, "ignored")).reshape(2, 16, space.dimension)
    middle = space.from_unit(np.full(space.dimension, 0.5))
    idle = without_effect(restricted, bases, targets, np.arange(space.dimension))
    return {space.names[i]: float(middle[i]) for i in idle}
