"""`write` makes mock.csv. After a run, `compare` checks it against the true likelihood."""

import sys

import numpy as np

from priorsmith.core.points import WeightedPoints
from priorsmith.figures.corner import corner
from priorsmith.figures.style import save_figure
from priorsmith.models.builtin.global_21cm import build
from priorsmith.nested.importance import refine
from priorsmith.nested.sampler import nested_sample
from priorsmith.nsnre.result import Inference
from priorsmith.storage.records import load
from priorsmith.storage.reports import write_table

FREQUENCIES = np.linspace(50, 170, 121)
# log_f_star, log_v_c, log_f_x, tau, alpha, nu_min, r_mfp
TRUTH = np.array([-1.7, 1.22, 0.0, 0.06, 1.3, 0.5, 30.0])
model = build(FREQUENCIES, emulator="data/T_release", sigma=0.025)


def write() -> None:
    spectrum = model.as_simulator().run(TRUTH[None], seed=7)[0]
    write_table("mock.csv", {"frequency": FREQUENCIES, "temperature": spectrum.round(6)})


def compare() -> None:
    result, space = load("results/reach_mock/infer/result.npz", Inference), model.space

    def log_likelihood(unit: np.ndarray) -> np.ndarray:
        return model.log_likelihood(result.observation, space.from_unit(unit))

    run = nested_sample(log_likelihood, space.dimension)
    samples = refine(log_likelihood, run, effective_samples=10_000)
    exact = WeightedPoints(space.names, space.from_unit(samples.points), samples.weights)
    found, widths = result.posterior, exact.standard_deviation()
    shifts, ratios = (found.mean() - exact.mean()) / widths, found.standard_deviation() / widths
    print(
        "| Parameter | Truth | True likelihood | NSNRE's shift | NSNRE's width |\n"
        + "|---" * 5
        + "|"
    )
    for row in zip(space.names, TRUTH, exact.mean(), widths, shifts, ratios, strict=True):
        print("| `{}` | {:g} | {:.3g} ± {:.2g} | {:+.2f} | {:.2f} |".format(*row))
    figure = corner({"NSNRE": found, "True likelihood": exact}, truth=TRUTH)
    save_figure(figure, ["results/comparison.png"])


if __name__ == "__main__":
    {"write": write, "compare": compare}[sys.argv[1]]()
