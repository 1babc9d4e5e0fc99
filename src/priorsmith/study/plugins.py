"""Loads the user's functions, and the noise families and built-in models, by name."""

import hashlib
import importlib
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from priorsmith.core.errors import InputError, unknown_name
from priorsmith.core.imports import imported_names, reference_files
from priorsmith.core.reads import Role
from priorsmith.core.swyft_compat import allow_swyft_import
from priorsmith.core.text import existing_file
from priorsmith.core.watch import active, unwatched
from priorsmith.models.function import describe_exception
from priorsmith.models.noise.base import Noise
from priorsmith.models.randomness import seeded

_user_folders: set[Path] = set()


def load_reference(reference: str) -> Any:
    """What `file.py:name` or `package.module:name` names."""
    location, _, name = reference.rpartition(":")
    with unwatched():
        files = reference_files(reference)
        if any(n.partition(".")[0] == "swyft" for file in files for n in imported_names(file)):
            allow_swyft_import()
    if watch := active():
        watch.declare(Role.MODULE, sorted(map(str, files)))
    # Cached bytecode misses an edit that keeps the file's size within one second.
    wrote_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with seeded(0):  # what a module draws as it loads must be the same in every job
            module = _load_file(location) if location.endswith(".py") else _load_module(location)
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"loading {location} raised {describe_exception(error)}") from error
    finally:
        sys.dont_write_bytecode = wrote_bytecode
    if not hasattr(module, name):
        own = [key for key, value in vars(module).items() if callable(value) and key[0] != "_"]
        raise InputError(f"{location}: {unknown_name('function', name, own)}")
    return getattr(module, name)


def _load_file(location: str) -> ModuleType:
    with unwatched():
        path = existing_file(location).resolve()
        _search_first(path.parent)
        name = f"study_{hashlib.sha256(bytes(path) + path.read_bytes()).hexdigest()[:12]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]


def _load_module(location: str) -> ModuleType:
    with unwatched():
        _search_first(Path.cwd())
    return importlib.import_module(location)


def _search_first(folder: Path) -> None:
    """Two studies may each have a `helpers.py` beside their model; forget the other one."""
    for name, module in list(sys.modules.items()):
        origin = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if (
            origin
            and Path(origin).parent in _user_folders - {folder}
            and (folder / f"{name}.py").exists()
        ):
            del sys.modules[name]
    _user_folders.add(folder)
    sys.path[:] = [str(folder), *(entry for entry in sys.path if entry != str(folder))]


def noise_families() -> dict[str, type[Noise]]:
    return {kind: family for kind in _modules("noise") if (family := _family(kind))}


def noise_family(kind: str) -> type[Noise]:
    if ":" in kind:
        own = load_reference(kind)
        if not (isinstance(own, type) and issubclass(own, Noise)):
            raise InputError(f"{kind} must be a subclass of priorsmith.Noise")
        if inspect.isabstract(own):
            raise InputError(f"{kind} lacks the method `{min(own.__abstractmethods__)}`")
        return own
    family = _family(kind) if kind in _modules("noise") else None
    if family is None:
        raise InputError(unknown_name("kind", kind, noise_families()))
    return family


def builtin_names() -> list[str]:
    return _modules("builtin")


def builtin_model(name: str) -> Callable[..., Any]:
    if name not in builtin_names():
        raise InputError(unknown_name("built-in model", name, builtin_names()))
    return importlib.import_module(f"priorsmith.models.builtin.{name}").build


def _modules(package: str) -> list[str]:
    folders = importlib.import_module(f"priorsmith.models.{package}").__path__
    return [module.name for module in pkgutil.iter_modules(folders) if module.name[0] != "_"]


def _family(kind: str) -> type[Noise] | None:
    module = importlib.import_module(f"priorsmith.models.noise.{kind}")
    for _, found in inspect.getmembers(module, inspect.isclass):
        if (
            found.__module__ == module.__name__
            and issubclass(found, Noise)
            and not inspect.isabstract(found)
        ):
            return found
    return None


def check_arguments(function: Callable[..., Any], given: Mapping[str, Any]) -> None:
    """Refuse keywords that `function` does not take, and name those that it needs."""
    parameters = list(inspect.signature(function).parameters.values())
    named = {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for key in given:
            if key not in named:
                raise InputError(unknown_name("key", key, named))
    for name, parameter in named.items():
        if parameter.default is parameter.empty and name not in given:
            raise InputError(f"the key '{name}' is missing")
