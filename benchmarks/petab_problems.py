"""PEtab's test suite and benchmark problems.

    python benchmarks/petab_problems.py suite likelihoods integrators --data data/petab
    python benchmarks/petab_problems.py fits --data data/petab --problems Boehm Bruno
    python benchmarks/petab_problems.py posterior search --data data/petab --seeds 0

`--data` holds `test_suite/v1.0.0` and `v2.0.0`, with the SBML cases of
github.com/PEtab-dev/petab_test_suite, and `benchmarks/`, with problems of
github.com/Benchmarking-Initiative/Benchmark-Models-PEtab; and `select/blasi/`, the problem of
case 0009 in github.com/PEtab-dev/petab_select.
"""

import argparse
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
import yaml
from boehm_mcmc import sample

import priorsmith as ps
from priorsmith.posterior.best_fit import best_fit

NOMINAL = {  # log-likelihoods, from AMICI's test suite
    "Boehm": -138.22200,
    "Bruno": 46.68818,
    "Crauste": -190.96522,
    "Brannmark": -141.88911,
    "Elowitz": 63.20280,
    "Borghans": 83.32372,
    "Zheng": 278.33353,
    "Bachmann": 418.40573,
}


def read(data: Path, name: str, **keywords: Any) -> Any:
    return ps.read_petab(next(data.glob(f"benchmarks/{name}*/*.yaml")), **keywords)


def on_libroadrunner() -> Any:
    return patch("priorsmith.models.sbml.runs.stepper_of", return_value=None)


def suite(options: argparse.Namespace) -> None:
    for version in sorted((options.data / "test_suite").glob("v*")):
        cases = sorted(version.glob("0*"))
        own = {case.name: _outcome(case) for case in cases}
        with on_libroadrunner():
            other = {case.name: _outcome(case) for case in cases}
        for label, outcomes in (("as chosen", own), ("all on libroadrunner", other)):
            faults = {name: fault for name, fault in outcomes.items() if fault}
            print(f"{version.name}, {label}: {len(cases) - len(faults)} of {len(cases)}", faults)


def _outcome(case: Path) -> str:
    """What is wrong, if anything: the simulations, log L, χ² and any priors are compared."""
    solution = yaml.safe_load((case / f"_{case.name}_solution.yaml").read_text())
    try:
        problem = ps.read_petab(case / f"_{case.name}.yaml")
    except ps.InputError as error:
        return f"refused: {error}"
    model, data, theta = problem.model, problem.observation, problem.nominal[None]
    table = pd.read_csv(case / solution["simulation_files"][0], sep="\t")
    found = {
        "simulations": model.predict(theta)[0],
        "llh": model.log_likelihood(data, theta)[0],
        "chi2": (model.noise.residuals(data, model.forecast(theta)) ** 2).sum(),
    }
    solution["simulations"] = table["simulation"].to_numpy()
    if "unnorm_log_posterior" in solution:
        found["unnorm_log_posterior"] = found["llh"] + model.space.log_prior(theta)[0]
    return ", ".join(
        f"WRONG {key}: {value}, not {solution[key]}"
        for key, value in found.items()
        if not np.abs(value - solution[key]).max() <= solution[f"tol_{key}"]
    )


def likelihoods(options: argparse.Namespace) -> None:
    for name in options.problems:
        problem = read(options.data, name)
        (value,) = problem.model.log_likelihood(problem.observation, problem.nominal[None])
        print(f"{name}: {value:.5f}, off by {value - NOMINAL[name]:+.5f}")


def integrators(options: argparse.Namespace) -> None:
    """Errors are against libroadrunner at a 10,000 times tighter tolerance."""
    for name in options.problems:
        own = read(options.data, name)
        with on_libroadrunner():
            other = read(options.data, name).model
        exact = other.with_args(relative_tolerance=1e-12, absolute_tolerance=1e-15)
        space, rng = other.space, np.random.default_rng(0)
        near = own.nominal * np.exp(0.01 * rng.standard_normal((256, space.dimension)))
        for place, theta in (
            ("near the nominal values", near.clip(space.lower, space.upper)),
            ("over the prior", space.sample(256, rng)),
        ):
            truth = exact.predict_any(theta[:32])
            print(f"{name}, {place}:", flush=True)
            for label, model, count in (("compiled", own.model, 256), ("libroadrunner", other, 32)):
                start = time.process_time()
                found = model.predict_any(theta[:count])[:32]
                each = 1e6 * (time.process_time() - start) / count
                errors = np.abs(found - truth).max(axis=1) / np.abs(truth).max(axis=1)
                print(
                    f"  {label}: {each:,.0f} µs a point; error {np.nanmedian(errors):.0e}, "
                    f"at most {np.nanmax(errors):.0e}; {np.isnan(found[:, 0]).sum()} of 32 fail"
                )


def fits(options: argparse.Namespace) -> None:
    """From the bounds alone. The time includes reading and compiling the problem."""
    read(options.data, "Boehm")  # imports the libraries
    for name in options.problems:
        for seed in options.seeds:
            start = time.process_time()
            problem = read(options.data, name)
            starts = {"starts": options.starts} if options.starts else {}
            best = best_fit(problem.model, problem.observation, seed=seed, **starts)
            print(
                f"{name}, seed {seed}: {best.log_likelihood:.4f} (nominal {NOMINAL[name]:.4f}), "
                f"by {best.found_by} starts, in {time.process_time() - start:.1f} s and "
                f"{problem.model.calls:,} calls",
                *best.warnings,
                flush=True,
            )


def posterior(options: argparse.Namespace) -> None:
    """Boehm's, in log10, beside the last half of a chain. A chain is kept for the next time."""
    if not options.chain.exists():
        options.chain.parent.mkdir(parents=True, exist_ok=True)
        np.save(options.chain, sample(next(options.data.glob("benchmarks/Boehm*")), options.sweeps))
    chain, levels = np.load(options.chain), [0.025, 0.5, 0.975]
    theirs = np.quantile(np.concatenate(chain[len(chain) // 2 :]), levels, axis=0)
    for seed in options.seeds:
        problem, start = read(options.data, "Boehm"), time.process_time()
        result = ps.fit(problem.model, problem.observation, seed=seed)
        own = np.log10(result.posterior.quantiles(levels))
        widths = np.minimum(own[2] - own[0], theirs[2] - theirs[0])
        print(
            f"seed {seed}: log Z = {result.evidence} in {time.process_time() - start:.0f} s and "
            f"{result.calls:,} calls; the medians differ by at most "
            f"{(np.abs(own[1] - theirs[1]) / widths).max():.3f} of the narrower 95% interval",
            flush=True,
        )


def search(options: argparse.Namespace) -> None:
    """Blasi's best known model has an AICc of -1708.111."""
    for seed in options.seeds:
        start = time.process_time()
        path = options.data / "select/blasi/petab_problem.yaml"
        problem = ps.read_petab(path, estimate=["a_*_*"])
        asked = {"criterion": "aicc", "fix": {"a_*_*": [1]}}
        result = ps.select(problem.model, None, problem.observation, search=asked, seed=seed)
        summary = result.summary()
        print(
            f"seed {seed}: AICc {result.to_frame()['aicc'].min():.3f} in "
            f"{time.process_time() - start:.0f} s and {problem.model.calls:,} calls; "
            f"{summary['restarts_agreeing']} restarts met it; {summary['simplest']['free']}",
            flush=True,
        )


def main() -> None:
    parts = {
        part.__name__: part for part in (suite, likelihoods, integrators, fits, posterior, search)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", choices=parts, nargs="+")
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--problems", choices=NOMINAL, nargs="+", default=list(NOMINAL))
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--starts", type=int)
    parser.add_argument("--sweeps", type=int, default=2000, help="of the chain")
    parser.add_argument("--chain", type=Path, default=Path("benchmarks/output/boehm_chain.npy"))
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options)


if __name__ == "__main__":
    main()
