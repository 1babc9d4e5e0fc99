"""Simulations that a run did not ask for: the user's own, and the rest of the store."""

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError, under
from priorsmith.core.space import Space
from priorsmith.core.text import existing_file
from priorsmith.models.simulator import Chunk
from priorsmith.nsnre.problem import checked_existing
from priorsmith.pipeline.job import Job
from priorsmith.settings.data import TableFile
from priorsmith.study.tables import open_table


def extra_simulations(job: Job, first_request: Chunk) -> tuple[Array, Array]:
    """Points (n, d) and data (n, m) from `infer.existing` and `infer.reuse`; n may be 0."""
    settings, space, observation = job.settings["infer"], job.space(), job.observation()
    assert observation is not None
    outputs = observation[0].size if settings["rows"] else observation.size
    pools = [(np.empty((0, space.dimension)), np.empty((0, outputs)))]
    if settings["existing"]:
        with under("existing"):
            pools.append(read_existing(settings["existing"], space, outputs))
    if settings["reuse"] == "all":
        simulator = job.simulator()
        stored = simulator.others(simulator.chunks(first_request.theta, first_request.seed))
        pools += [stored] if len(stored[0]) else []
    return np.concatenate([theta for theta, _ in pools]), np.concatenate([x for _, x in pools])


def read_existing(path: str, space: Space, outputs: int) -> tuple[Array, Array]:
    """From an `.npz` with `theta` and `x`, or a table with a column named for each parameter."""
    theta, data = _from_arrays(path) if path.endswith(".npz") else _from_table(path, space)
    with under(f"'{path}'"):
        return checked_existing(theta, data, space, outputs)


def _from_arrays(path: str) -> tuple[Array, Array]:
    file = existing_file(path)
    try:
        with np.load(file, allow_pickle=False) as arrays:
            theta, data = (np.asarray(arrays[key], dtype=float) for key in ("theta", "x"))
        return theta.reshape(len(theta), -1), data.reshape(len(data), -1)
    except (KeyError, ValueError, TypeError) as error:
        raise InputError(f"'{path}' must hold arrays of numbers named `theta` and `x`") from error


def _from_table(path: str, space: Space) -> tuple[Array, Array]:
    with open_table(TableFile(file=path), space.names) as table:
        given = [table.index(name) for name in space.names]
        rest = [i for i in range(table.width) if i not in given and table.header[i]]
        if not rest:
            raise InputError("it has no columns of data beside the parameters")
        theta = np.column_stack([table.numbers(column) for column in given])
        return theta, np.column_stack([table.numbers(column, allow_empty=True) for column in rest])
