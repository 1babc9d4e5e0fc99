"""Faults of a simulator that would mislead: noise that is absent or repeats, and mixed rows.

Every simulation counts against a budget. So the first small chunk is only observed, and is
simulated again only if what it did gives cause.
"""

import ast
import inspect
import textwrap
from collections.abc import Callable
from contextlib import suppress

import numpy as np

from priorsmith.core.errors import InputError
from priorsmith.core.seeds import child_seed
from priorsmith.models.function import UserFunction, row_tolerance
from priorsmith.models.runner import Chunk, Made, Runner

_REDUCTIONS = {"max", "min", "mean", "median", "sum", "std", "var", "ptp", "norm", "cumsum"}


def probe(function: UserFunction, made: Made, new_runner: Callable[[], Runner]) -> list[str]:
    """Warnings on the simulator that has made this chunk. What is surely wrong is refused."""
    if function.is_ours:
        return []
    with new_runner() as runner:
        if not made.usage.seeded and _has_no_noise(function, made, runner):
            return [
                f"{function.name} returned the same data for different seeds: it has no noise, or "
                "it seeds itself. It should draw its noise from `rng`"
            ]
        whole = not made.rows and function.vectorized and len(made.data) > 1
        if whole and np.isfinite(made.data).all() and (_draws_few(made) or _reduces(function)):
            return _probe_rows(function, made, runner)
    return []


def _has_no_noise(function: UserFunction, made: Made, runner: Runner) -> bool:
    def repeats(attempt: int) -> bool:
        again = runner.make(Chunk(made.chunk.theta, child_seed(made.chunk.seed, "probe", attempt)))
        return np.array_equal(again.data, made.data, equal_nan=True)

    if not repeats(1):
        return False
    if repeats(2):
        return True
    if _is_continuous(made):  # counts may agree by chance
        raise InputError(
            f"{function.name} starts with the same noise in every process: it draws from a "
            "generator that priorsmith cannot reach, such as numba's or C's. Seed that in each "
            "call with `int(rng.integers(2**31))`"
        )
    return False


def _probe_rows(function: UserFunction, made: Made, runner: Runner) -> list[str]:
    """With the same seed, a row must not change when the other points become copies of its own."""
    theta, data = made.chunk.theta, made.data
    allowed = row_tolerance(theta, data)
    order = np.abs(data).reshape(len(data), -1).max(axis=1).argsort()
    for row in order:
        copies = runner.make(Chunk(theta[[row] * len(theta)], made.chunk.seed))
        if any(made.usage.draws) and _is_continuous(made) and not np.ptp(copies.data, axis=0).any():
            raise InputError(
                f"{function.name} gives every row the same noise. Draw it for each point, as in "
                "`rng.normal(size=(len(theta), m))`"
            )
        # Where the number of draws depends on the points, one row shifts the noise of the next.
        if copies.usage.draws != made.usage.draws or not 0 < sum(made.usage.draws) < np.inf:
            return []
        if row == order[0] and (np.abs(copies.data[row] - data[row]) <= allowed).all():
            return []
    if not np.array_equal(runner.make(made.chunk).data, data):
        return []
    raise InputError(
        f"{function.name} mixes its rows: with the same noise, the data of one point change with "
        "the other points of the call. A sum, mean or maximum needs `axis=1, keepdims=True`. If "
        "it takes one point at a time, set `vectorized: false`"
    )


def _is_continuous(made: Made) -> bool:
    return bool((np.nan_to_num(made.data) * 1000 % 1).any())


def _draws_few(made: Made) -> bool:
    """Whether it drew fewer numbers than there are rows, or just enough for one row."""
    outputs, (given, shared) = made.data[0].size, made.usage.draws
    one_row = outputs <= given <= 1.05 * outputs or outputs <= shared < 2 * outputs
    return one_row or 0 < given + shared < len(made.data)


def _reduces(function: UserFunction) -> bool:
    """Whether its source takes a sum or the like over all rows, other than in a test."""
    with suppress(OSError, TypeError, SyntaxError):
        return _has_reduction(ast.parse(textwrap.dedent(inspect.getsource(function.function))))
    return False


def _has_reduction(node: ast.AST) -> bool:
    if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in _REDUCTIONS:
        axes = [*node.args[-1:], *(k.value for k in node.keywords if k.arg in ("axis", "dim"))]
        if not any(ast.unparse(axis).strip("(-")[:1] in "123" for axis in axes):
            return True
    parts = [part for part in ast.iter_child_nodes(node) if part is not getattr(node, "test", None)]
    return any(map(_has_reduction, parts))
