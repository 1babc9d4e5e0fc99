"""Loads a study's simulator under watch, and joins it to its folders in the store."""

import os
import sys
from functools import partial
from pathlib import Path

import numpy as np

from priorsmith.core.contents import LISTING, absolute, within
from priorsmith.core.errors import InputError
from priorsmith.core.reads import Role
from priorsmith.core.watch import Watch
from priorsmith.models.runner import Chunk, Drawing, Usage
from priorsmith.models.simulator import Simulator, failed_rows
from priorsmith.models.swyft_simulator import SwyftFunction
from priorsmith.pipeline.fingerprints import arguments, code_files, data_files
from priorsmith.pipeline.process import has_started_threads
from priorsmith.pipeline.store_key import PRIOR_KEYS, old_key, shaping, store_key, versions
from priorsmith.settings.model import ModelSettings
from priorsmith.storage.shelf import Shelf
from priorsmith.storage.simulations import read_simulations
from priorsmith.storage.store import StoredSimulator
from priorsmith.study.build import build_simulator, model_space

MAX_TRIAL_POINTS = 20


def open_simulator(model: ModelSettings, store: str, workers: int = 1) -> StoredSimulator:
    """Of a model with `calls`, it gives the function's own results, with no noise."""
    model = model.model_copy(update={"noise": None}) if model.calls else model
    # Without its constraint, whose code is no part of a simulation.
    joint = {key: ModelSettings.model_fields[key].default for key in PRIOR_KEYS - {"parameters"}}
    bare, used = model.model_copy(update=joint), shaping(model)
    watch = Watch(arguments(used))
    watch.reads.written(map(absolute, model.writes))
    with watch.isolated():
        watch.declare(Role.READ, data_files(used | {"writes": model.writes}))
        watch.declare(Role.MODULE, sorted(map(str, code_files(used))))
        watch.start()
        simulator = _build(bare)
    watch.reads.accept_changes()
    if bare != model:
        simulator.space = model_space(model)
    key, paths = store_key(model, tuple(simulator.space.names))
    limits = {"timeout": model.timeout} if model.errors_as_failures else None
    # A forked process lacks its parent's threads, which CUDA, JAX and pools of workers need.
    log = getattr(sys.stdout, "name", os.devnull)
    rebuild = partial(_rebuild, bare, log) if has_started_threads() else None
    stored = StoredSimulator(simulator, Shelf(store, key, watch, paths, limits), workers, rebuild)
    _migrate(stored, model)
    return stored


def _build(model: ModelSettings) -> Simulator:
    simulator = build_simulator(model)
    simulator.timeout, simulator.errors_as_failures = model.timeout, model.errors_as_failures
    return simulator


def _rebuild(model: ModelSettings, log: str) -> Drawing:
    if Path(log).exists():
        sys.stdout = Path(log).open("a", buffering=1, encoding="utf-8")  # noqa: SIM115
    return _build(model).drawing()


def keep(simulator: StoredSimulator, names: list[str]) -> None:
    """The simulations in these folders count as this simulator's, until its next edit."""
    shelf = simulator.shelf
    if simulator.noisy:  # or no call may be repeated
        _try_extremes(simulator, names)
    for origin in filter(None, map(shelf.origin_of, names)):
        shelf.watch.declare(Role.READ, origin.files())
    shelf.present(kept=sorted(names))


def _migrate(simulator: StoredSimulator, model: ModelSettings) -> None:
    """Keeps a folder of release 0.2.0, if its key covered all that the simulator reads."""
    shelf = simulator.shelf
    if all("-" in folder.name for folder in shelf.store.glob("*")):
        return
    name, covered = old_key(model)
    known = {old for origin in shelf.usable.values() for old in origin.kept + origin.examined}
    if name in known or not any((shelf.store / name).glob("*.npy")):
        return
    usage = _try_extremes(simulator, [name])
    depends = [absolute(folder) for folder in model.depends]
    uncovered = [
        path
        for path in shelf.watch.reads.inputs
        if Path(path).resolve() not in covered
        and not any(within(path.removesuffix(LISTING), folder) for folder in depends)
    ]
    # That release repeated a module's generator, read through masks, and let swyft draw theta anew.
    function = simulator.function.function
    redraws = isinstance(function, SwyftFunction) and bool(function.siblings)
    faulty = usage.keeps_generator or usage.masks or redraws
    changed = any(isinstance(number, int) and number > 1 for number in versions(shaping(model)))
    if uncovered or faulty or changed:
        shelf.present(examined=[name])
    else:
        shelf.present(kept=[name])


def _try_extremes(simulator: StoredSimulator, names: list[str]) -> Usage:
    """Simulates where each parameter is least and greatest, as some files are read only there."""
    points = np.empty((0, simulator.space.dimension))
    for file in (f for name in names for f in sorted((simulator.shelf.store / name).glob("*.npy"))):
        theta, data = read_simulations([file])
        if theta.shape[1] != points.shape[1]:
            raise InputError(
                f"'{file.parent}' holds simulations of {theta.shape[1]} parameters, but the model "
                f"has {points.shape[1]}"
            )
        if data.size and len(points := np.vstack([points, theta[~failed_rows(data)]])):
            points = points[np.unique([points.argmin(axis=0), points.argmax(axis=0)])]
    return simulator.observe(Chunk(points[:MAX_TRIAL_POINTS], 0)).usage if len(points) else Usage()
