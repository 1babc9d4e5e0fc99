"""The `priorsmith` command: Snakemake with the shipped Snakefile, and a few commands besides."""

import argparse
import re
import subprocess
import sys
from collections.abc import Sequence

from priorsmith.core.errors import InputError

USAGE = """priorsmith --cores N --configfile study.yaml [Snakemake's options]
       priorsmith check study.yaml
       priorsmith init [FOLDER]
       priorsmith schema"""
HELP = """Runs the studies in a study file; with none, redraws the figures of the two sources.

commands:
  check   validate a study file, try its functions, and say what would run
  init    write a small study that runs
  schema  print the study file's JSON schema, for editors"""
EPILOG = """Other options pass to Snakemake (see `snakemake --help`), among them:
  -n                   list the jobs without running them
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
                _check([*files, *options.configfile])
            case ["init", *folder] if len(folder) <= 1:
                from priorsmith.pipeline.starter import write_starter

                print(write_starter(*folder))
            case ["schema"]:
                from priorsmith.pipeline.schema import schema_text

                print(schema_text(), end="")
            case _:
                _run_snakemake(rest, options.configfile, options.profile)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {error}")


def _check(files: list[str]) -> None:
    from priorsmith.pipeline.check import check_studies
    from priorsmith.pipeline.plan import ROOT, Plan, read_settings

    if not files:
        raise InputError("name the study file: priorsmith check study.yaml")
    plan = Plan(read_settings(files))
    descriptions = check_studies(plan, plan.studies)
    for name, study in plan.settings.studies.items():
        print(f"{name}: {descriptions[name]}")
        for section in study.sections:
            print(f"  {section} -> results/{name}/{section}/")
    command = [sys.executable, "-P", "-m", "snakemake", "--snakefile", str(ROOT / "Snakefile")]
    command += ["--dry-run", "--quiet", "rules", "--configfile", *files]
    planned = subprocess.run(command, capture_output=True, text=True, check=False)
    if planned.returncode:
        sys.exit(planned.stdout + planned.stderr)
    jobs = re.search(r"^job +count.*?^total.*?$", planned.stdout + planned.stderr, re.M | re.S)
    print("No faults found.", f"A run would start:\n{jobs[0]}" if jobs else "Nothing needs to run.")


def _run_snakemake(arguments: list[str], files: list[str], profile: str | None) -> None:
    from priorsmith.pipeline.plan import ROOT
    from priorsmith.settings.yaml_file import read_yaml

    for file in files:  # Snakemake's own message on faulty YAML names no line
        read_yaml(file)
    if arguments and arguments[0].endswith((".yaml", ".yml")):
        raise InputError(
            f"a study file follows --configfile: priorsmith --configfile {arguments[0]}"
        )
    command = ["--configfile", *files] if files else []
    if profile:
        command += [
            "--profile",
            str(ROOT / "profiles" / profile) if profile == "slurm" else profile,
        ]

    from snakemake.cli import main as snakemake

    snakemake([*command, "--snakefile", str(ROOT / "Snakefile"), *arguments])
