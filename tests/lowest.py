"""Prints pip constraints that hold each dependency at its lower bound in pyproject.toml."""

import re
import tomllib
from pathlib import Path

PROJECT = Path(__file__).parents[1] / "pyproject.toml"


def lowest():
    for requirement in tomllib.loads(PROJECT.read_text())["project"]["dependencies"]:
        bound = re.match(r"([\w.-]+)\s*[>=]=\s*([\w.]+)", requirement)
        if bound is None:
            raise SystemExit(f"'{requirement}' in pyproject.toml must begin with a lower bound")
        yield f"{bound[1]}=={bound[2]}"


if __name__ == "__main__":
    print(*lowest(), sep="\n")
