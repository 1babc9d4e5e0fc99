"""Each example from a cold start on two idle cores, and EDGES's posteriors beside the exact ones.

python benchmarks/examples.py [EXAMPLE ...] --data DIR

DIR holds the files that the pages under docs/examples/ name. Results stay in output/examples/.
"""

import argparse
import contextlib
import shutil
from pathlib import Path

from breadth import BIN, ROOT, timed

from priorsmith.nsnre.result import Inference
from priorsmith.pipeline.plan import read_settings
from priorsmith.posterior.best_fit import best_fit
from priorsmith.posterior.evidence import evidence
from priorsmith.storage.records import load
from priorsmith.study.build import builtin

EXAMPLES = sorted(folder.name for folder in (ROOT / "examples").iterdir())
OUTPUT = ROOT / "benchmarks" / "output" / "examples"


def run(name: str, data: Path) -> str:
    folder = OUTPUT / name
    shutil.rmtree(folder, ignore_errors=True)
    made = shutil.ignore_patterns("data", "results", "simulations", ".snakemake")
    shutil.copytree(ROOT / "examples" / name, folder, ignore=made)
    (folder / "data").symlink_to(data.resolve())
    studies = sorted(path.name for path in folder.glob("*.yaml"))
    command = [str(BIN / "priorsmith"), "--cores", "2", "--configfile", *studies]
    return "| `{}` | {:.0f} | {:.0f} |".format(name, *timed(command, folder))


def beside_exact(name: str) -> str:
    """The exact posterior is the true likelihood's, with any foreground integrated out."""
    with contextlib.chdir(OUTPUT / name):
        args = read_settings(["study.yaml"]).studies[name].model.args
        model = builtin("global_21cm", **args)
        result = load(f"results/{name}/infer/result.npz", Inference)
    peaks = best_fit(model, result.observation).rivals
    exact = evidence(model, result.observation, peaks=peaks).posterior
    lines = [f"\n| `{name}` | NSNRE | From the true likelihood |", "|---|---|---|"]
    for i, parameter in enumerate(exact.names[:4]):
        cells = (
            f"{points.mean()[i]:.3f} ± {points.standard_deviation()[i]:.3f}"
            for points in (result.posterior, exact)
        )
        lines.append(f"| `{parameter}` | {' | '.join(cells)} |")
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", nargs="*", default=EXAMPLES, help=", ".join(EXAMPLES))
    parser.add_argument("--data", type=Path, default=Path("data"))
    options = parser.parse_args()
    print("| Example | Seconds | MB of the largest job |\n|---|---|---|")
    for name in options.examples:
        print(run(name, options.data), flush=True)
    for name in options.examples:
        if name.startswith("edges"):
            print(beside_exact(name))


if __name__ == "__main__":
    main()
