"""Accuracy within a budget of calls, and the calls that PyVBMC and GPry need for the same.

python benchmarks/costly.py accuracy [--tasks a,b] [--seeds 3]
python benchmarks/costly.py priorsmith|pyvbmc|gpry [--tasks a,b] [--seconds 30]
python benchmarks/costly.py figure

The middle line finds the fewest calls that bring KL(true posterior ‖ found) to 0.05. A peer is
stopped as soon as it gets there, which it could not know by itself, or at the limit of CPU time.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from costly_tasks import TASKS, Task, epidemic
from scipy.special import logsumexp

import priorsmith as ps
from priorsmith.core.arrays import Array
from priorsmith.models.budget import Budget
from priorsmith.pipeline.plan import read_settings
from priorsmith.study.build import build_model

GOAL = 0.05


class Truth:
    """The posterior of the same model without a budget, in the unit cube of its prior."""

    def __init__(self, task: Task) -> None:
        self.task, self.model, self.data = task, task.model(), task.observation()
        self.result = ps.fit(self.model, self.data, effective_samples=8000)
        self.points = self.result.posterior.resample(2000, np.random.default_rng(0))
        self.unit = self.model.space.to_unit(self.points).clip(1e-9, 1 - 1e-9)
        self.heights = self.model.log_likelihood(self.data, self.points)
        self.calls, self.seconds = 0, 0.0  # a peer's, and the time that is not its own

    def divergence(self, heights: Array, log_evidence: float | None = None) -> float:
        """Without `log_evidence`, weight outside the true posterior is forgiven."""
        gaps = heights - self.heights
        within = logsumexp(gaps) - np.log(len(gaps))
        whole = within if log_evidence is None else log_evidence - self.result.log_evidence
        return float(max(within, whole) - gaps.mean())

    def counted(self, unit: Array) -> float:
        start = time.process_time()
        theta = self.model.space.from_unit(np.reshape(unit, (1, -1)))
        value = float(self.model.log_likelihood(self.data, theta)[0])
        self.calls, self.seconds = self.calls + 1, self.seconds + time.process_time() - start
        return value


def emulated(truth: Truth, calls: int, seed: int) -> tuple[Any, float, float]:
    """The result, its KL and its CPU seconds."""
    start = time.process_time()
    result = ps.fit(truth.task.model(calls=calls), truth.data, seed=seed)
    seconds = time.process_time() - start
    heights = result.source.model.log_likelihood(truth.data, truth.points)
    return result, truth.divergence(heights, result.log_evidence), seconds


def accuracy(truth: Truth, seed: int, _: float) -> str:
    calls, side = 50 * (truth.model.space.dimension + 2), truth.task.side
    result, divergence, seconds = emulated(truth, calls, seed)
    line = f"{result.calls} of {calls} calls, KL {divergence:.3f}, log Z off by "
    line += f"{result.log_evidence - truth.result.log_evidence:+.3f}"
    line += f" (stated {result.log_evidence_error:.3f}), {seconds:.1f} s"
    if side:
        weights = (r.posterior.weights @ side(r.posterior.points) for r in (result, truth.result))
        line += ", mode {:.2f} (true {:.2f})".format(*weights)
    return line + ", warned" * any("emulator" in warning for warning in result.warnings)


def priorsmith(truth: Truth, seed: int, _: float) -> str:
    for calls in (step * 2**power for power in range(6) for step in (10, 12, 14, 16, 18)):
        result, divergence, seconds = emulated(truth, calls, seed)
        if divergence <= GOAL:
            break
    return f"{result.calls} calls, KL {divergence:.3f}, {seconds:.1f} s"


def normal_divergence(true: Array, found: Array) -> float:
    """KL between normal distributions of the same moments, which forgives a wrong shape."""
    inverse, gap = np.linalg.inv(np.cov(found.T)), true.mean(axis=0) - found.mean(axis=0)
    ratio = inverse @ np.cov(true.T)
    return float(np.trace(ratio) - len(gap) - np.linalg.slogdet(ratio)[1] + gap @ inverse @ gap) / 2


Report = Callable[[Callable[[], float]], None]


def pyvbmc(truth: Truth, seed: int, report: Report) -> None:
    from pyvbmc import VBMC

    class Reporting(VBMC):
        def _check_termination_conditions(self) -> Any:
            report(lambda: normal_divergence(truth.unit, self.vp.sample(20_000)[0]))
            return (False, *super()._check_termination_conditions()[1:])

    ones, options = np.ones((1, truth.unit.shape[1])), {"display": "off", "max_fun_evals": 1000}
    bounds = (share * ones for share in (0.4, 0, 1, 0.16, 0.84))
    Reporting(truth.counted, *bounds, options=options, seed=seed).optimize()


def gpry(truth: Truth, seed: int, report: Report) -> None:
    from gpry import Runner

    Runner(
        lambda unit: truth.counted(unit),
        [[0, 1]] * truth.unit.shape[1],
        gp_acquisition="BatchOptimizer",  # its default needs PolyChord to be quick
        convergence_criterion=False,
        callback=lambda run: report(lambda: truth.divergence(run.logp(truth.unit).clip(-1e6))),
        seed=seed,
        verbose=0,
    ).run()


def peer(run: Callable[[Truth, int, Report], None], truth: Truth, seed: int, limit: float) -> str:
    __import__(run.__name__)
    truth.calls, truth.seconds = 0, time.process_time()
    lines = ["no result"]

    def report(measure: Callable[[], float]) -> None:
        seconds = time.process_time() - truth.seconds
        divergence = measure()
        truth.seconds = time.process_time() - seconds
        lines.append(f"{truth.calls} calls, KL {divergence:.3f}, {seconds:.1f} s")
        if divergence <= GOAL or seconds > limit:
            raise KeyboardInterrupt

    try:
        run(truth, seed, report)
    except KeyboardInterrupt:
        pass
    except Exception as error:
        lines[-1] += f", then raised {type(error).__name__}"
    return lines[-1]


def draw_figure() -> None:
    """The picture in docs/costly-models.md."""
    import matplotlib.pyplot as plt

    [study] = read_settings(["examples/outbreak/study.yaml"]).studies.values()
    model, data = build_model(study.model), study.observation
    twin = ps.Model(epidemic, model.space, model.noise, args={"count": 12, "every": 3})
    exact = ps.fit(twin, data).posterior
    model.function.budget = Budget(study.model.calls or 0)
    result = ps.fit(model, data)
    calls = model.function.budget.points(model.function)
    figure, (whole, near) = plt.subplots(1, 2, figsize=(8, 3), layout="constrained")
    dots = whole.scatter(*calls.T[:2], c=np.arange(len(calls)), s=14)
    whole.set(xlabel="contact", ylabel="recovery", title=f"The {len(calls)} calls")
    figure.colorbar(dots, label="order")
    edges = np.linspace(*exact.quantiles([0.0005, 0.9995])[:, 0], 25)
    style = {"bins": edges, "density": True}
    near.hist(exact.points[:, 0], weights=exact.weights, color="0.8", label="the model", **style)
    found = result.posterior
    near.hist(found.points[:, 0], weights=found.weights, histtype="step", label="emulator", **style)
    near.set(xlabel="contact", yticks=[], title="The posterior")
    near.legend(frameon=False)
    figure.savefig("docs/images/costly_calls.png", dpi=90)
    print(result)


def main() -> None:
    runs: dict[str, Callable[[Truth, int, float], str]] = {
        "accuracy": accuracy,
        "priorsmith": priorsmith,
        "pyvbmc": partial(peer, pyvbmc),
        "gpry": partial(peer, gpry),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=[*runs, "figure"])
    parser.add_argument("--tasks", default=",".join(TASKS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=30)
    options = parser.parse_args()
    if options.what == "figure":
        draw_figure()
        return
    for name in options.tasks.split(","):
        truth = Truth(TASKS[name])
        for seed in range(options.seeds):
            print(f"{name:16} {runs[options.what](truth, seed, options.seconds)}", flush=True)


if __name__ == "__main__":
    main()
