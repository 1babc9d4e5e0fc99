"""The evidence of real data, beside nautilus and dynesty: CPU seconds on one thread.

    python benchmarks/evidence.py --data data            # about 10 minutes
    python benchmarks/evidence.py --calibration          # errors against closed forms; no data

`--data` is a folder with figure1_plotdata.csv, Lanczos3.dat and MGH17.dat (see docs/examples/).
Every method gets the same model and priors, and ours pays for its search for the best fit.
"""

import argparse
import math
import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import yaml
from scipy import stats
from threadpoolctl import threadpool_limits

from priorsmith.core.arrays import Array
from priorsmith.models.model import Model
from priorsmith.nested.importance import refine
from priorsmith.nested.integrate import integrate
from priorsmith.nested.sampler import nested_sample
from priorsmith.posterior.best_fit import best_fit
from priorsmith.posterior.evidence import evidence
from priorsmith.selection.candidate import Restriction
from priorsmith.settings.study import StudyFile
from priorsmith.study.build import build_model, build_observation

HERE = Path(__file__).resolve().parent
PROBLEMS = {
    "edges": ("edges_sky/study.yaml", "trough"),
    "mgh17": ("nist/mgh17.yaml", "full"),
    "lanczos3_two": ("nist/lanczos3.yaml", "two"),
    "lanczos3_one": ("nist/lanczos3.yaml", "one"),
    "lanczos3_three": ("nist/lanczos3.yaml", "three"),
}
Result = tuple[float, float] | None  # log Z and its error; None if the time ran out


def load_problem(name: str, data: Path) -> tuple[Model, Array]:
    """A candidate of one of the examples."""
    file, candidate = HERE.parent / "examples" / PROBLEMS[name][0], PROBLEMS[name][1]
    text = file.read_text().replace("file: data/", f"file: {data}/")
    text = re.sub("predict: ", lambda match: f"{match[0]}{file.parent}/", text)
    (study,) = StudyFile.read(yaml.safe_load(text)).studies.values()
    assert study.select and study.observation
    model = build_model(study.model)
    restriction = Restriction(model.space, study.select.candidates[candidate].fix)
    return restriction.restrict(model), build_observation(study.observation)


def on_cube(model: Model, data: Array) -> Callable[[Array], Array]:
    return lambda unit: model.log_likelihood(data, model.space.from_unit(unit))


def ours(model: Model, data: Array, seed: int, limit: float) -> Result:
    peaks = best_fit(model, data, seed=seed).rivals
    found = evidence(model, data, peaks=peaks, seed=seed).log_evidence
    return found.value, found.error


def our_sampler_alone(model: Model, data: Array, seed: int, limit: float) -> Result:
    """With no use of linear parameters or symmetry, as the peers must work."""
    peaks = best_fit(model, data, seed=seed).rivals
    assert peaks is not None
    known = model.space.to_unit(peaks)
    found = integrate(on_cube(model, data), model.space.dimension, known=known, seed=seed)
    return found.log_evidence, found.log_evidence_error


def nautilus(model: Model, data: Array, seed: int, limit: float) -> Result:
    """Vectorised, with half its default live points and one network, which makes it faster."""
    from nautilus import Sampler

    sampler = Sampler(
        lambda unit: unit,
        on_cube(model, data),
        n_dim=model.space.dimension,
        n_live=1000,
        n_networks=1,
        vectorized=True,
        seed=seed,
    )
    deadline = time.process_time() + limit
    while not sampler.run(n_eff=4000, timeout=1):
        if time.process_time() > deadline:
            return None
    return float(sampler.log_z), 1 / math.sqrt(sampler.n_eff)


def dynesty(model: Model, data: Array, seed: int, limit: float) -> Result:
    """Its defaults: 500 live points, one point a call."""
    from dynesty import NestedSampler

    batched, deadline = on_cube(model, data), time.process_time() + limit

    def one_point(unit: Array) -> float:
        if time.process_time() > deadline:
            raise TimeoutError
        return float(batched(unit[None])[0])

    rng = np.random.default_rng(seed)
    sampler = NestedSampler(one_point, lambda unit: unit, model.space.dimension, rstate=rng)
    try:
        sampler.run_nested(print_progress=False)
    except TimeoutError:
        return None
    return float(sampler.results.logz[-1]), float(sampler.results.logzerr[-1])


METHODS = {f.__name__: f for f in (ours, our_sampler_alone, nautilus, dynesty)}


def side_by_side(options: argparse.Namespace) -> list[str]:
    lines = ["| Problem | Method | log Z | Error | Less ours | CPU seconds | Times ours |"]
    for name in options.problems:
        model, data = load_problem(name, options.data.resolve())
        first: tuple[float, float] | None = None
        for method in ["ours", *options.methods]:
            start = time.process_time()
            result = METHODS[method](model, data, options.seed, options.limit)
            seconds = time.process_time() - start
            first = first or (result[0] if result else math.nan, seconds)
            cells = "unfinished | | |"
            if result:
                cells = f"{result[0]:.3f} | {result[1]:.3f} | {result[0] - first[0]:+.3f} |"
            over = "" if result else "> "
            times = f"{over}{seconds:.1f} | {over}{seconds / first[1]:.1f} |"
            lines.append(f"| {name} ({model.space.dimension}) | {method} | {cells} {times}")
    return lines


def calibration(seeds: int) -> list[str]:
    """Each integral is 1, so log Z over its stated error should be a standard normal."""
    ridge = stats.multivariate_normal(np.full(10, 0.5), 1e-4 * (0.1 * np.eye(10) + 0.9))

    def modes(unit: Array) -> Array:
        each = [
            stats.norm.logpdf(unit, *mode).sum(axis=1) for mode in ((0.25, 0.01), (0.75, 0.015))
        ]
        return np.logaddexp(each[0] + np.log(0.3), each[1] + np.log(0.7))

    def terraces(unit: Array) -> Array:
        radius = np.abs(unit - 0.5).max(axis=1)
        return np.select([radius < 0.05, radius < 0.3], [np.log(785), 0.0], -np.inf)

    lines = ["| Problem | Method | Stated error | RMS miss | Worst miss, in errors |"]
    for name, function, dimension in [
        ("correlated Gaussian", lambda unit: np.atleast_1d(ridge.logpdf(unit)), 10),
        ("two modes", modes, 5),
        ("plateaus and -inf", terraces, 3),
    ]:
        runs = [nested_sample(function, dimension, seed=seed) for seed in range(seeds)]
        refined = [refine(function, run, seed=seed) for seed, run in enumerate(runs)]
        for method, results in (("nested", runs), ("refined", refined)):
            misses, errors = np.array([(r.log_evidence, r.log_evidence_error) for r in results]).T
            lines.append(
                f"| {name} ({dimension}) | {method} | {errors.mean():.3f} | "
                f"{np.sqrt((misses**2).mean()):.3f} | {np.abs(misses / errors).max():.1f} |"
            )
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--data", type=Path, default=Path("data"))
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS)[:3])
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS)[1:])
    parser.add_argument("--limit", type=float, default=100, help="seconds for each peer's run")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--calibration", type=int, nargs="?", const=20, metavar="SEEDS")
    options = parser.parse_args()
    with threadpool_limits(1):
        lines = calibration(options.calibration) if options.calibration else side_by_side(options)
    table = "\n".join([lines[0], "|---" * (lines[0].count("|") - 1) + "|", *lines[1:]])
    print(table)
    (HERE / "output").mkdir(exist_ok=True)
    name = "evidence_calibration.md" if options.calibration else "evidence.md"
    (HERE / "output" / name).write_text(f"{table}\n")


if __name__ == "__main__":
    main()
