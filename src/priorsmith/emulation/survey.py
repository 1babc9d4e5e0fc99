"""The calls that every emulator of a model starts from."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, require_within
from priorsmith.core.space import Space
from priorsmith.emulation.subject import Subject
from priorsmith.models.budget import Budget, Calls
from priorsmith.models.likelihood import Fittable

MAX_PARAMETERS = 50


def require_emulable(model: Fittable) -> Budget:
    space, budget = model.space, model.function.budget
    assert budget is not None
    require_within(space.dimension, MAX_PARAMETERS, "parameters for an emulator (`calls`)")
    if space.discrete.any():
        name = space.names[space.discrete.argmax()]
        raise InputError(f"`calls` needs continuous parameters, but '{name}' is discrete")
    return budget


def first_calls(subject: Subject) -> tuple[Calls, Array]:
    """The calls so far, and (d,) the parameters that the results depend on.

    One call shows whether the function ignores the noise's parameters, which then cost no other.
    """
    space, function = subject.space, subject.model.function
    calls, inputs = subject.call(space.typical[None]), np.ones(space.dimension, dtype=bool)
    if subject.of_noise.any() and not subject.of_noise.all():
        other = np.where(
            subject.of_noise, space.from_unit(np.full(len(inputs), 0.7)), space.typical
        )
        if space.allowed(other) and np.array_equal(
            subject.call(other[None]).results, calls.results
        ):
            inputs = ~subject.of_noise
    if function.budget:
        known = function.budget.points(function)
        calls = subject.call(known[space.allowed(known)])
    return distinct(calls, inputs), inputs


def distinct(calls: Calls, inputs: Array) -> Calls:
    return calls[np.sort(np.unique(calls.theta[:, inputs], axis=0, return_index=True)[1])]


def even_draws(space: Space, count: int, rng: np.random.Generator) -> Array:
    """Draws of the prior that leave no large gap."""
    from scipy.stats import qmc

    points = space.from_unit(qmc.Sobol(space.dimension, rng=rng).random_base2(count.bit_length()))
    points = points[space.allowed(points)][:count]
    return np.vstack([points, space.sample(count - len(points), rng)])


def require_working(subject: Subject, calls: Calls) -> None:
    if calls.worked.sum() < 3:
        raise InputError(
            f"{subject.model.function.name} gave a result at only {calls.worked.sum()} of "
            f"{len(calls)} draws of the prior, too few for an emulator. Narrow the bounds, add a "
            "`constraint`, or raise `calls`"
        )
