"""Quick trials of `prior` and `select` for simulators.

A simulator is tried on the first points of the run itself, which the store keeps, so the trial
costs no simulation beyond the budget.
"""

from priorsmith.learned.field import entrants, require_same_data
from priorsmith.learned.proposals import first_request, require_learnable
from priorsmith.pipeline.job import Job
from priorsmith.selection.automatic import with_automatic
from priorsmith.selection.candidate import candidates_from, naming
from priorsmith.settings.prior import PriorSettings
from priorsmith.settings.select import SelectSettings


def check_prior(job: Job) -> None:
    simulator, settings = job.simulator(), job.section("prior", PriorSettings)
    request = first_request(simulator.space, settings, job.seed)
    data = simulator.try_first_chunk(request.theta, request.seed)
    require_learnable(data.shape[1], settings.simulations)


def check_select(job: Job) -> None:
    simulator, settings = job.simulator(), job.section("select", SelectSettings)
    if "optimal" in settings.automatic:
        check_prior(job)
    listed = candidates_from(settings, lambda name, _: job.simulator(name))
    candidates, _ = with_automatic(simulator.space, listed, settings.automatic)
    observation, data = job.observation(), []
    for entrant in entrants(simulator, candidates, settings.simulations):
        request = entrant.pilot(100, job.seed)[1]
        with naming(entrant.name):
            data.append(entrant.simulator.try_first_chunk(request.theta, request.seed))
            require_same_data(data[-1], data[0], observation, settings.simulations)
