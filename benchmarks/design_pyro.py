"""The fifteen sampling times, by priorsmith and by gradient searches in Pyro, side by side.

    python benchmarks/design_pyro.py --seconds 16

Pyro follows Adam on the contrastive bound and on the variational posterior bound of Foster et al.
(2020), from even spacing. Every design is scored by the same independent sum, outside the timing.
Seconds are CPU time on one thread, without imports.
"""

import argparse
import time
from collections.abc import Callable, Iterator

import design_tasks as tasks
import numpy as np
import pyro
import torch
from design import NOISE, fifteen_times
from pyro import distributions, poutine
from threadpoolctl import threadpool_limits

from priorsmith.design.ask import Brief
from priorsmith.design.experiment import Experiment
from priorsmith.design.optimize import search
from priorsmith.models.model import Model
from priorsmith.settings.design import DesignSettings
from priorsmith.settings.prior import PriorSettings

COUNT, SPACING, DAY = 15, 0.25, 24
MEDIANS = torch.tensor(tasks.MEDIANS, dtype=torch.float32)


def model(shape: tuple[int, ...]) -> None:
    """Times keep their spacing by construction: the gaps share out the rest of the day."""
    gaps = pyro.param("gaps", torch.zeros(COUNT + 1))
    scores = pyro.sample("scores", distributions.Normal(torch.zeros(*shape, 3), 1).to_event(1))
    ke, ka, volume = (MEDIANS * torch.exp(tasks.SPREAD * scores)).split(1, dim=-1)
    times = times_of(gaps)
    mean = 400 / volume * ka * (torch.exp(-ke * times) - torch.exp(-ka * times)) / (ka - ke)
    pyro.sample("data", distributions.Normal(mean, torch.sqrt(0.1 + 0.01 * mean**2)).to_event(1))


def times_of(gaps: torch.Tensor) -> torch.Tensor:
    free = DAY - SPACING * (COUNT - 1)
    return free * gaps.softmax(0).cumsum(0)[:-1] + SPACING * torch.arange(COUNT)


def contrastive(batch: int, contrasts: int) -> Callable[[], torch.Tensor]:
    def loss() -> torch.Tensor:
        site = poutine.trace(model).get_trace((batch, 1)).nodes["data"]
        others = poutine.trace(model).get_trace((contrasts,)).nodes["data"]["fn"]
        own = site["fn"].log_prob(site["value"])
        return (torch.cat([own, others.log_prob(site["value"])], 1).logsumexp(1) - own.T).mean()

    return loss


def variational(batch: int) -> Callable[[], torch.Tensor]:
    """A normal posterior, with a mean and a full covariance from a network."""
    layers = [torch.nn.Linear(*sizes) for sizes in ((COUNT, 64), (64, 64), (64, 12))]
    network = torch.nn.Sequential(layers[0], torch.nn.SiLU(), layers[1], torch.nn.SiLU(), layers[2])

    def loss() -> torch.Tensor:
        sites = poutine.trace(model).get_trace((batch,)).nodes
        data = sites["data"]["value"]
        output = pyro.module("network", network)((data - data.mean(0)) / data.std(0))
        square = output[:, 3:].reshape(-1, 3, 3)
        root = square.tril(-1) + torch.diag_embed(square.diagonal(dim1=1, dim2=2).exp())
        posterior = distributions.MultivariateNormal(output[:, :3], scale_tril=root)
        return -posterior.log_prob(sites["scores"]["value"]).mean()

    return loss


def descend(loss: Callable[[], torch.Tensor], marks: list[float]) -> Iterator[tasks.Array]:
    """The times after each of `marks` seconds."""
    pyro.clear_param_store()
    adam = pyro.optim.ClippedAdam(
        lambda name: {"lr": 0.1 if name == "gaps" else 0.003, "lrd": 0.9997}
    )
    spent, parameters = 0.0, pyro.get_param_store()
    for mark in marks:
        start = time.process_time()
        while spent + time.process_time() - start < mark:
            loss().backward()
            tensors = [value for _, value in parameters.named_parameters()]
            adam(tensors)
            pyro.infer.util.zero_grads(tensors)
        spent += time.process_time() - start
        yield times_of(pyro.param("gaps")).detach().numpy().astype(float)


def times_alone(seed: int) -> tasks.Array:
    """Our search without the report, since Pyro's gives no more than that."""
    choice = {"arg": "times", "count": COUNT, "bounds": (0, DAY), "spacing": SPACING}
    brief = Brief(
        DesignSettings.read({"optimize": choice, "prior": "given"}), PriorSettings(), seed
    )
    drug = Model(tasks.concentration, tasks.DRUG, NOISE)
    question, choices = brief.of_model(Experiment.of(drug))
    return search(question.goal(), choices).values["times"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=16, help="for each of Pyro's searches")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    torch.set_num_threads(1)
    pyro.enable_validation(False)
    pyro.set_rng_seed(options.seed)

    def score(times: tasks.Array) -> str:
        return f"{np.mean(tasks.drug_gains(times, 2048, 8192)):.3f}"

    print("| Search | Seconds | Information |\n|---|---|---|")
    list(descend(contrastive(2, 2), [1e-3]))  # the first step imports for two seconds
    start = time.process_time()
    times = times_alone(options.seed)
    print(f"| priorsmith, the times alone | {time.process_time() - start:.1f} | {score(times)} |")
    design, seconds = fifteen_times(options.seed)
    print(f"| priorsmith, the whole answer | {seconds:.1f} | {score(design.values)} |")
    marks = [options.seconds / 2**k for k in (5, 4, 3, 2, 1, 0)]
    for name, loss in (("contrastive", contrastive(64, 256)), ("variational", variational(256))):
        for mark, times in zip(marks, descend(loss, marks), strict=True):
            print(f"| Pyro, {name} | {mark:.1f} | {score(times)} |", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
