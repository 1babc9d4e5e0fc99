"""Seeds every source of random numbers that a user's code may draw from, and then restores it."""

import gc
import random
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, PathFinder
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.random import mtrand

from priorsmith.core.contents import is_library
from priorsmith.core.seeds import child_seed

MAX_OBJECTS = 20_000  # searched for generators


@dataclass
class Seeded:
    """`used` is set at the end: whether a seeded source was drawn from, and kept its seed."""

    used: bool = False


@contextmanager
def seeded(seed: int, own: list[Any] | None = None) -> Iterator[Seeded]:
    """The global generators of numpy, Python and torch, and those in `own`."""
    report = Seeded()
    with ExitStack() as stack:
        stack.enter_context(_seeded_numpy(seed, report))
        stack.enter_context(_seeded_torch(seed, report))
        stack.callback(random.setstate, random.getstate())
        random.seed(seed)
        for number, source in enumerate(own or []):
            stack.enter_context(_seeded_own(source, child_seed(seed, "own", number)))
        yield report


@contextmanager
def _seeded_numpy(seed: int, report: Seeded) -> Iterator[None]:
    before: Any = mtrand.get_bit_generator()
    ours: Any = np.random.MT19937(0)
    state = np.random.get_state(legacy=False)  # noqa: NPY002
    ours.state = start = np.random.RandomState(divmod(seed, 2**32)).get_state(legacy=False)
    mtrand.set_bit_generator(ours)
    try:
        yield
        # `np.random.seed` clears `seed_seq`.
        moved = not np.array_equal(ours.state["state"]["key"], start["state"]["key"])
        report.used |= moved and ours.seed_seq is not None
    finally:
        mtrand.set_bit_generator(before)
        np.random.set_state(state)  # noqa: NPY002


@contextmanager
def _seeded_torch(seed: int, report: Seeded) -> Iterator[None]:
    with ExitStack() as stack:

        def report_use(torch: Any, start: Any) -> None:
            report.used |= torch.initial_seed() == seed and not start.equal(torch.get_rng_state())

        def seed_torch(torch: Any) -> None:
            devices = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
            stack.enter_context(torch.random.fork_rng(devices))
            torch.default_generator.manual_seed(seed)
            stack.callback(report_use, torch, torch.get_rng_state())
            torch.cuda.manual_seed_all(seed)  # waits for CUDA to start, if it has not

        if "torch" in sys.modules:
            seed_torch(sys.modules["torch"])
        else:
            sys.meta_path.insert(0, finder := _AfterTorchImport(seed_torch))
            stack.callback(sys.meta_path.remove, finder)
        yield


class _AfterTorchImport:
    def __init__(self, action: Any) -> None:
        self.action = action

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: Any = PathFinder.find_spec(name, path) if name == "torch" else None
        if spec:
            execute = spec.loader.exec_module

            def execute_and_act(module: ModuleType) -> None:
                state = random.getstate()
                execute(module)
                random.setstate(state)
                self.action(module)

            spec.loader.exec_module = execute_and_act
        return spec


@contextmanager
def _seeded_own(source: Any, seed: int) -> Iterator[None]:
    with ExitStack() as stack:
        if isinstance(source, np.random.BitGenerator):
            stack.callback(setattr, source, "state", source.state)
            source.state = type(source)(seed).state
        elif isinstance(source, np.random.RandomState):
            stack.callback(source.set_state, before := source.get_state(legacy=False))
            source.set_state(getattr(np.random, before["bit_generator"])(seed).state)
        elif isinstance(source, random.Random):
            stack.callback(source.setstate, source.getstate())
            source.seed(seed)
        else:
            stack.callback(source.set_state, source.get_state())
            source.manual_seed(seed)
        yield


def own_generators(*roots: Any) -> list[Any]:
    """Generators that the user's code keeps for itself and can reach, in a repeatable order."""
    torch = sys.modules.get("torch")
    kinds: tuple[type, ...] = (np.random.BitGenerator, np.random.RandomState, random.Random)
    kinds += (torch.Generator,) if torch else ()
    shared = [mtrand._rand, random.random.__self__]  # type: ignore[attr-defined]
    seen = {id(source): source for source in shared + ([torch.default_generator] if torch else [])}
    found, pending = [], deque(roots)
    while pending and len(seen) < MAX_OBJECTS:
        if id(entry := pending.popleft()) in seen:
            continue
        seen[id(entry)] = entry
        if issubclass(type(entry), kinds):
            found += [] if isinstance(entry, random.SystemRandom) else [entry]
        else:
            pending.extend(part for part in _parts(entry) if not _is_plain(part))
    return found


def _is_plain(value: Any) -> bool:
    return type(value) in (str, int, float, bool, bytes, type(None), np.ndarray, np.float64)


def _parts(entry: Any) -> list[Any]:
    if type(entry) is np.random.Generator:
        return [entry.bit_generator]
    if type(entry) is FunctionType:
        parts = [entry.__closure__, entry.__defaults__, entry.__kwdefaults__, vars(entry)]
        if not _is_users(entry.__globals__):
            return parts
        names = _names(entry.__code__)
        return parts + [entry.__globals__.get(name, sys.modules.get(name)) for name in names]
    if issubclass(type(entry), ModuleType):
        return _public(vars(entry)) if _is_users(vars(entry)) and "__file__" in vars(entry) else []
    if issubclass(type(entry), type):
        module = sys.modules.get(entry.__module__)
        own = module is None or (entry.__module__ != "builtins" and _is_users(vars(module)))
        return [*vars(entry).values(), *entry.__bases__] if own else []
    # An object's attributes are listed in a different order before its __dict__ is first asked for.
    return [getattr(entry, "__dict__", None), *gc.get_referents(entry)]


def _is_users(namespace: dict[str, Any]) -> bool:
    file = namespace.get("__file__")
    return not is_library(file) if file else namespace.get("__name__") == "__main__"


def _public(namespace: dict[str, Any]) -> list[Any]:
    return [value for key, value in namespace.items() if not key.startswith("__")]


def _names(code: CodeType) -> list[str]:
    inner = [part for part in code.co_consts if isinstance(part, CodeType)]
    return [*code.co_names, *(name for part in inner for name in _names(part))]
