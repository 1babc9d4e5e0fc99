"""Which networks are compiled. libroadrunner integrates the others, and checks these."""

from functools import lru_cache

import numpy as np
import sympy

from priorsmith.core.seeds import generator
from priorsmith.models.sbml.batched import Batched
from priorsmith.models.sbml.cvode import Cvode
from priorsmith.models.sbml.equations import Equations, NotCompilableError
from priorsmith.models.sbml.integrator import Schedule, Tolerances
from priorsmith.models.sbml.network import Network
from priorsmith.models.sbml.protocol import Formula, Period
from priorsmith.models.sbml.rosenbrock import Stepper

_MOST_COMPILED = 150  # species and other quantities that move


@lru_cache(maxsize=8)  # a job reads one problem several times
def stepper_of(network: Network) -> Stepper | None:
    if len(network.state) > _MOST_COMPILED:
        return None
    try:
        stepper = Stepper(Equations(network))
    except NotCompilableError:
        return None
    return stepper if _read_alike(network, stepper) else None


def _read_alike(network: Network, stepper: Stepper) -> bool:
    """The file's initial values, and a short run from random ones, at which every term counts."""
    initial, rng = stepper.equations.initial, generator(0, "probe")
    unset = [name for name, value in initial.items() if value is sympy.nan]
    changes = tuple((name, Formula.of(rng.uniform(0.5, 0.9))) for name in initial)
    pair = Batched(network, stepper, unset, Tolerances()), Cvode(network, unset, Tolerances())
    for period, time in ((Period(0.0), 0.0), (Period(1.3, changes), 1.35)):
        schedule = Schedule((period,), (time,), tuple(network.entities))
        own, theirs = (one.run(schedule, np.ones((1, len(unset)))) for one in pair)
        if not (np.isclose(own, theirs, 1e-5, 1e-9 * time) | np.isnan(theirs)).all():
            return False
    return True
