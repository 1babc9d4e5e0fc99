"""Names a simulator by the settings that shape its draws at given points: not by its priors."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from priorsmith.core.contents import digest, fingerprint, sha256
from priorsmith.core.imports import reference_files
from priorsmith.pipeline.fingerprints import entries, files_at, is_reference, plugin_files
from priorsmith.settings.model import ModelSettings
from priorsmith.study.build import builtin

# Raise one when its draws come to have another distribution: its stored simulations are then made
# again. tests/pipeline/test_store_key.py fails if the draws change and the version does not.
VERSIONS = {
    "noise/binomial": 1,
    "noise/gaussian": 1,
    "noise/laplace": 1,
    "noise/loglaplace": 1,
    "noise/lognormal": 1,
    "noise/multinomial": 1,
    "noise/negative_binomial": 1,
    "noise/poisson": 1,
    "noise/student_t": 1,
    "builtin/bernoulli": 1,
    "builtin/exponentials": 1,
    "builtin/gaussian": 1,
    "builtin/global_21cm": 1,
    "builtin/linear_gaussian": 1,
}
PRIOR_KEYS = {"parameters", "constraint", "correlation", "periodic"}
_RUNNING_KEYS = {"chunk_size", "calls", "timeout", "errors_as_failures", "writes"}
_RUNNING_KEYS |= {"costly", "batch", "jobs"}


def shaping(model: ModelSettings) -> dict[str, Any]:
    """A setting at its default is left out, so that a new optional one changes no key."""
    return model.model_dump(mode="json", exclude_defaults=True, exclude=PRIOR_KEYS | _RUNNING_KEYS)


def store_key(model: ModelSettings, names: tuple[str, ...]) -> tuple[str, list[str]]:
    """The key, in which a path is only its last part, and the texts that may be paths, in full."""
    used, paths = shaping(model), []
    used.pop("depends", None)
    if "groups" in used:  # a spread is a prior, and shows in `names` if it is a parameter
        used["groups"] = {name: group["by"] for name, group in used["groups"].items()}

    def plain(value: Any) -> Any:
        if isinstance(value, dict):
            unused = {k for k, v in value.items() if k == "source" or v in (None, {})}
            keys = sorted(value.keys() - unused if "file" in value else value)
            return {key: plain(value[key]) for key in keys}
        if isinstance(value, list):
            return list(map(plain, value))
        if not isinstance(value, str):
            return value
        paths.append(value.rpartition(":")[0] if is_reference(value) else value)
        return value.rstrip("/").rpartition("/")[2]

    order = [] if model.builtin else list(model.parameters)
    return digest([plain(used), order, names, versions(used), _predictions(model)]), paths


def versions(settings: dict[str, Any]) -> list[int | str]:
    """A family that a user has added to the package has none, and is known by its code."""
    return [
        VERSIONS.get(_plugin_name(file)) or fingerprint(str(file))
        for file in plugin_files(settings)
    ]


def _plugin_name(file: Path) -> str:
    return f"{file.parent.name}/{file.stem}"


def _predictions(model: ModelSettings) -> str | None:
    """One number from a built-in model, which shows an edit to any module that it uses."""
    if not model.builtin:
        return None
    own = builtin(model.builtin, **model.args)
    unit = np.linspace(0.13, 0.91, 5 * own.space.dimension).reshape(5, -1)
    predictions = np.abs(own.predict(own.space.from_unit(unit))).ravel()
    return f"{predictions @ np.linspace(1, 2, len(predictions)):.6e}"


# Release 0.2.0 hashed the text of its own files, and took a text for a file by its suffix.
_OLD_HASHES = json.loads(Path(__file__).with_name("hashes_0_2_0.json").read_bytes())
_OLD_SUFFIXES = (".csv", ".tsv", ".dat", ".npy", ".npz", ".h5", ".hdf5", ".fits", ".json", ".yaml")


def old_key(model: ModelSettings) -> tuple[str, set[Path]]:
    """The name that release 0.2.0 gave this simulator's folder, and the files that it covered."""
    used = shaping(model)
    files, names = set(_old_files(used)), [] if model.builtin else list(model.parameters)
    plugins = [_OLD_HASHES.get(_plugin_name(file)) or sha256(file) for file in plugin_files(used)]
    content = [json.dumps(used, sort_keys=True), names, sorted(map(sha256, files)), plugins]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16], files


def _old_files(settings: Any) -> Iterator[Path]:
    for key, value in entries(settings):
        if isinstance(value, dict) and value.get("builtin"):
            for _, entry in entries(value.get("args")):
                if entry and isinstance(entry, str) and Path(entry).expanduser().exists():
                    yield from files_at(Path(entry).expanduser().resolve())
        elif key == "source" or not isinstance(value, str):
            continue
        elif key in ("file", "depends", "existing") or value.endswith(_OLD_SUFFIXES):
            yield from files_at(Path(value).expanduser().resolve())
        elif is_reference(value):
            yield from reference_files(value)
