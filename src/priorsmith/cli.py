"""The `priorsmith` command: Snakemake with the shipped Snakefile, and a few commands besides."""

import argparse
import re
import shutil
import subprocess
import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from priorsmith.core.errors import InputError, under

USAGE = """priorsmith --cores N --configfile study.yaml [Snakemake's options]
       priorsmith check study.yaml
       priorsmith init [FOLDER] [--data FILE --formula "y = a * exp(-k * t)"]
       priorsmith init [FOLDER] [--simulator | --petab problem.yaml]
       priorsmith keep study.yaml STUDY FOLDER [FOLDER ...]
       priorsmith profile
       priorsmith schema"""
HELP = """Runs the studies in a study file; with none, redraws the figures of the two sources.

commands:
  check    validate a study file, show what it reads, and say what would run
  init     write a study that runs: an example, or one from a formula or a PEtab problem
  keep     declare an edit harmless, and keep the simulations that it left behind
  profile  copy the Slurm profile to ./slurm, to change it for your cluster
  schema   print the study file's JSON schema, for editors"""
EPILOG = """Other options pass to Snakemake (see `snakemake --help`), among them:
  -n                   list the jobs without running them
  -p                   show Snakemake's own lines, which otherwise go to .snakemake/log/
  --report FILE.html   write one page with the results
  --profile slurm      run on a Slurm cluster
  --unlock             clear the lock that a killed run left"""


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    parser = argparse.ArgumentParser(
        "priorsmith",
        USAGE,
        HELP,
        EPILOG,
        formatter_class=argparse.RawTextHelpFormatter,
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    parser.add_argument(
        "--configfile", "--configfiles", nargs="+", default=[], metavar="FILE", help="study files"
    )
    parser.add_argument("--profile", help="`slurm`, or the folder of a Snakemake profile")
    options, rest = parser.parse_known_args(arguments or ["--help"])
    try:
        match rest:
            case _ if options.version:
                from priorsmith import __version__

                print(f"priorsmith {__version__}")
            case ["check", *files]:
                _check([*files, *options.configfile], options.profile)
            case ["init", *words]:
                _init(words)
            case ["keep", *words]:
                _keep(words)
            case ["profile"]:
                _copy_profile()
            case ["schema"]:
                from priorsmith.pipeline.schema import schema_text

                print(schema_text(), end="")
            case _:
                _run_snakemake(rest, options.configfile, options.profile)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def _check(files: list[str], profile: str | None) -> None:
    from priorsmith.pipeline.check import check_studies
    from priorsmith.pipeline.cluster import without_gpus
    from priorsmith.pipeline.hooks import warn_of_words
    from priorsmith.pipeline.plan import Plan, read_settings
    from priorsmith.study.preview import previews

    if not files:
        raise InputError("name the study file: priorsmith check study.yaml")
    plan = Plan(read_settings(files))
    warn_of_words(files)
    # Before any trial, since a table that was misunderstood is often why one fails.
    for name, study in plan.settings.studies.items():
        with under(f"study '{name}'"):
            if lines := list(previews(study)):
                print(f"{name} reads", *lines, sep="\n  ", flush=True)
    descriptions = check_studies(without_gpus(plan) if profile else plan, plan.studies, files)
    for name, study in plan.settings.studies.items():
        print(f"{name}: {descriptions[name]}")
        for section in study.sections:
            print(f"  {section} -> results/{name}/{section}/")
    command = [sys.executable, "-P", "-m", "snakemake", *_workflow_options()]
    command += ["--dry-run", "--quiet", "rules", "--configfile", *files]
    planned = subprocess.run(command, capture_output=True, text=True, check=False)
    if planned.returncode:
        sys.exit(planned.stdout + planned.stderr)
    jobs = re.search(r"^job +count.*?^total.*?$", planned.stdout + planned.stderr, re.M | re.S)
    print("No faults found.", f"A run would start:\n{jobs[0]}" if jobs else "Nothing needs to run.")


def _init(words: list[str]) -> None:
    from priorsmith.pipeline.starter import write_starter

    parser = argparse.ArgumentParser("priorsmith init")
    parser.add_argument("folder", nargs="?", default=".")
    parser.add_argument("--data")
    kinds = parser.add_mutually_exclusive_group()
    kinds.add_argument("--formula")
    kinds.add_argument("--simulator", action="store_true")
    kinds.add_argument("--petab")
    print(write_starter(**vars(parser.parse_args(words))))


def _keep(words: list[str]) -> None:
    from priorsmith.pipeline.left_behind import keep_folders
    from priorsmith.pipeline.plan import Plan, read_settings
    from priorsmith.pipeline.process import use_one_thread

    files = list(takewhile(lambda word: Path(word).is_file(), words))
    if not files or len(words) < len(files) + 2:
        raise InputError("`priorsmith check study.yaml` prints this command in full")
    use_one_thread()
    print(keep_folders(Plan(read_settings(files)), words[len(files)], words[len(files) + 1 :]))


def _run_snakemake(arguments: list[str], files: list[str], profile: str | None) -> None:
    from priorsmith.settings.yaml_file import read_yaml

    for file in files:  # Snakemake's own message on faulty YAML names no line
        read_yaml(file)
    if arguments and arguments[0].endswith((".yaml", ".yml")):
        raise InputError(
            f"a study file follows --configfile: priorsmith --configfile {arguments[0]}"
        )
    command = ["--configfile", *files] if files else []
    if profile:
        command += ["--profile", _profile("slurm", "slurm") if profile == "slurm" else profile]

    from snakemake.cli import main as snakemake

    snakemake([*command, *_workflow_options(), *arguments])


def _workflow_options() -> list[str]:
    """Left to itself, Snakemake takes any folder named `default` for a profile."""
    from priorsmith.pipeline.plan import ROOT

    defaults = _profile("profiles/default", "default")
    return ["--workflow-profile", defaults, "--snakefile", str(ROOT / "Snakefile")]


def _profile(own: str, shipped: str) -> str:
    """The user's folder `own` if it holds a profile, and not just logs, say; or else ours."""
    from priorsmith.pipeline.plan import ROOT

    is_profile = any([*Path(own).glob("config*.yaml"), *Path(own).glob("profile*.yaml")])
    return str(Path(own).resolve() if is_profile else ROOT / "profiles" / shipped)


def _copy_profile() -> None:
    from priorsmith.pipeline.plan import ROOT

    copy = Path("slurm", "config.yaml")
    if copy.exists():
        raise InputError(f"{copy} exists already")
    copy.parent.mkdir(exist_ok=True)
    shutil.copyfile(ROOT / "profiles" / copy, copy)
    print(f"Wrote {copy}. From this folder, --profile slurm now uses it.")
