"""Priors that are given by draws, and the verdict on a sloppy model. Times are CPU seconds.

python benchmarks/precise_priors.py [boxes] [agreement] [chain]
"""

import argparse
import runpy
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from priorsmith import Gaussian, Model, optimal_prior, resolution, simpler_models
from priorsmith.core.arrays import Array
from priorsmith.models.builtin import exponentials
from priorsmith.priors.result import OptimalPrior

# The capacities of short segments, by their length in noise widths
SEGMENTS = {
    0.6: 0.043085,
    1: 0.111421,
    2: 0.336831,
    3: 0.526777,
    6: 0.881361,
    12: 1.352508,
    60: 2.739657,
}
BOXES = [
    (300, 60, 12, 3, 0.6),
    (60, 12, 12, 6, 6, 6, 3, 3, 3, 3),
    (1000, 300, 60, 60, 60, 12, 3, 2, 1, 0.6),
    (5000, 5000, 2000, 300),
]
Row = list[str]


def timed(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def boxes() -> Iterator[Row]:
    yield ["Sides, in noise widths", "Capacity", "I", "Upper figure", "Seconds"]
    for sides in BOXES:
        exact = sum(SEGMENTS.get(s) or np.log1p(s / np.sqrt(2 * np.pi * np.e)) for s in sides)
        prior, seconds = timed(partial(optimal_prior, rolled_box(np.array(sides))))
        yield [", ".join(map(str, sides)), f"{exact:.2f}", *bracket(prior), f"{seconds:.0f}"]


def rolled_box(sides: Array) -> Model:
    """Rolled on a cylinder and turned, in parameters that are stretched and mixed."""
    d, radius = len(sides), sides[0] / 2
    turn = np.linalg.qr(np.random.default_rng(0).standard_normal((d + 4, d + 4)))[0][: d + 1]

    def predict(theta: Array) -> Array:
        unit = np.where(np.arange(d) % 2, theta**2, np.expm1(3 * theta) / np.expm1(3))
        y = sides * np.hstack([unit[:, :1], unit[:, 1:] ** (1 + theta[:, :1] / 2)])
        arc = y[:, :1] / radius
        return np.hstack([radius * np.sin(arc), radius * np.cos(arc), y[:, 1:]]) @ turn

    return Model(predict, {f"p{i}": (0, 1) for i in range(d)}, Gaussian(1))


def bracket(prior: OptimalPrior) -> Row:
    return [
        f"{prior.mutual_information:.2f} ± {prior.standard_error:.2f}",
        f"{prior.upper_bound:.2f}",
    ]


def agreement() -> Iterator[Row]:
    """The capacities are those of atoms, which `priors.py growth many` finds."""
    yield ["Folded model", "Capacity", "I of draws", "Upper figure", "Seconds"]
    models = {
        "Two decays, σ = 1/50": (exponentials.build(sigma=1 / 50), 3.570),
        "Two decays, σ = 1/140": (exponentials.build(sigma=1 / 140), 5.210),
        "Four decays, 26 times": (exponentials.build(4, np.linspace(1, 5, 26)), 3.290),
    }
    for name, (model, exact) in models.items():
        prior, seconds = timed(partial(optimal_prior, model, representation="draws"))
        yield [name, f"{exact:.2f}", *bracket(prior), f"{seconds:.0f}"]


def chain() -> Iterator[Row]:
    yield [
        "Ten rates: σ",
        "Prior",
        "I",
        "Upper figure",
        "Seconds",
        "Directions",
        "Simplest",
        "More",
    ]
    predict = runpy.run_path(str(Path(__file__).parents[1] / "examples/chain/chain.py"))
    rates, args = {f"k{i}": (0.01, 100) for i in range(10)}, {"times": [0.25, 0.5, 1, 2, 4, 8]}
    for sigma in (0.2, 0.1, 0.01):
        model = Model(predict["last_species"], rates, Gaussian(sigma), args=args)
        prior, seconds = timed(partial(optimal_prior, model))
        (found, first), (ladder, second) = (
            timed(partial(read, model, prior)) for read in (resolution, simpler_models)
        )
        size = f"{len(prior.atoms)} {prior.representation}"
        read = [str(found.directions), str(ladder.simplest.free), f"{first + second:.0f}"]
        yield [str(sigma), size, *bracket(prior), f"{seconds:.0f}", *read]


def main() -> None:
    parts = {part.__name__: part for part in (boxes, agreement, chain)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    threadpool_limits(1)
    for name in parser.parse_args().parts:
        for i, row in enumerate(parts[name]()):
            print(f"| {' | '.join(row)} |" + f"\n{'|---' * len(row)}|" * (not i), flush=True)
        print()


if __name__ == "__main__":
    main()
