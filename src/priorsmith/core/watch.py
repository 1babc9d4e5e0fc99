"""Sees what a user's code reads, imports, runs and writes, through Python's audit hooks."""

import os
import shutil
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, wraps
from importlib.util import source_from_cache
from itertools import islice
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

from priorsmith.core.contents import ABSENT, LISTING, Signature, absolute, is_library, signature
from priorsmith.core.imports import PACKAGE
from priorsmith.core.mentions import imports_opaque_library, literals, named_by
from priorsmith.core.reads import Note, Reads, Role

MAX_FOLDER_FILES = 1000  # of a folder that an argument names
_CALLERS = {str(PACKAGE / "models/function.py"), str(PACKAGE / "study/plugins.py")}
# Called from there, these start workers and read the store on our own account.
_DISPATCHERS = {str(PACKAGE / "models/budget.py"), str(PACKAGE / "models/cores.py")}
_NOT_THE_USER = {"linecache", "inspect", "tempfile", "importlib.metadata"}
_CLOCK_STEP_NS = 20_000_000  # files are dated by a coarse clock
_WRITING = os.O_WRONLY | os.O_APPEND | os.O_TRUNC | os.O_EXCL

_active: list["Watch"] = []
_busy = threading.local()
_users_modules: set[str] = set()


class Watch:
    """Within `with watch:`, what the user's code does goes into `reads`.

    `arguments` are texts that the code is given. Any that names a file counts, once the code runs.
    """

    def __init__(self, arguments: Iterable[str] = ()) -> None:
        self.reads = Reads()
        self.fixed: set[str] = set()  # absolute paths written out in the code
        self._truncated: Counter[str] = Counter()
        self.forward: Callable[[Note], object] | None = None  # from a worker to its parent
        self._arguments = [absolute(text) for text in arguments if text and "\0" not in text]
        self._mentions: set[str] = set()
        self._noted: dict[tuple[Role, str], Signature] = {}
        self._launched: int | None = None
        self._started = False
        self._modules: dict[str, ModuleType] = {}
        self._path: list[str] | None = None

    def __enter__(self) -> "Watch":
        _install()
        _active.append(self)
        return self

    def __exit__(self, *_: object) -> None:
        _active.pop()

    def __getstate__(self) -> dict[str, Any]:
        """A new interpreter imports the modules anew."""
        return vars(self) | {"_modules": {}, "_path": None}

    @contextmanager
    def isolated(self) -> Iterator[None]:
        """Watches with its own copy of the user's modules, since an import is seen only once."""
        others, path = _take_users_modules(), sys.path[:]
        sys.modules.update(self._modules)
        sys.path[:] = self._path or path
        try:
            with self:
                yield
        finally:
            self._modules, self._path = _take_users_modules(), sys.path[:]
            sys.modules.update(others)
            sys.path[:] = path

    def declare(self, role: Role, paths: Iterable[str]) -> None:
        """Files that count whether or not they are seen."""
        with unwatched():
            for path in paths:
                self._note(role, path)
                if not path.endswith(LISTING):
                    self.reads.steady.add(path)

    def names(self, path: str) -> bool:
        """Whether an argument names this file."""
        return path in self._arguments

    @property
    def calls_share_a_file(self) -> bool:
        """Whether calls that ran at once could read each other's data."""
        rewritten = self.reads.unseen and max(self._truncated.values(), default=0) > 1
        return bool(self.reads.scratch or rewritten)

    def after_call(self) -> None:
        self._launched = None
        if not self.forward and self.reads.unsettled:
            with unwatched():
                self.reads.settle(self.reads.changes)

    def _send(self, note: Note) -> None:
        self.reads.add(note)
        if self.forward:
            self.forward(note)

    def _note(self, role: Role, path: str) -> None:
        found = () if role is Role.WRITTEN else signature(path)
        if self.reads.is_output(path) or self._noted.get((role, path)) == found:
            return
        self._noted[role, path] = found
        if role is Role.WRITTEN or self._made_by_a_program(path, found):
            self._send(Note(Role.WRITTEN, path))
            return
        self._send(Note.of(role, path))
        if role is Role.MODULE and path.endswith(".py"):
            self._read_source(path)
        elif role is Role.MODULE:  # a compiled one
            self._mentions |= named_by([path], ".") - {path}
            self._lose_sight()

    def _made_by_a_program(self, path: str, found: Signature) -> bool:
        new = path not in self.reads.steady and self.reads.inputs.get(path, ABSENT) == ABSENT
        launched = self._launched
        return bool(new and launched and isinstance(found, tuple) and found[2:] > (launched,))

    def _read_source(self, path: str) -> None:
        texts = {text for text in literals(path) if 1 < len(text) < 1000 and "\0" not in text}
        self.fixed |= {absolute(text) for text in texts if text[0] in "/~"}
        self._mentions |= {absolute(text) for text in texts}
        self._mentions |= {absolute(Path(path).parent / text) for text in texts}
        if self.reads.unseen or imports_opaque_library(path):
            self._lose_sight()

    def _lose_sight(self) -> None:
        """Compiled code reads unseen, so whatever the source and the arguments name must count."""
        if not self.reads.unseen:
            self._send(Note(Role.UNSEEN))
            for folder in map(Path, self._arguments):
                if os.path.isdir(folder) and not Path.cwd().is_relative_to(folder):  # noqa: PTH112
                    self._mentions.update(map(str, islice(folder.rglob("*"), MAX_FOLDER_FILES)))
        mentions, self._mentions = self._mentions, set()
        for path in sorted(mentions):
            if signature(path) and not is_library(path) and "__pycache__" not in path:
                self._note(Role.MENTIONED, path)

    def start(self) -> None:
        with unwatched():
            if not self._started:
                self._started = True
                for path in filter(signature, self._arguments):
                    self._note(Role.NAMED, path)

    def _file(self, role: Role, name: Any) -> None:
        if isinstance(name, str | bytes | os.PathLike):
            path = absolute(os.fsdecode(name))
            if not is_library(path):
                if role is Role.MODULE and path.endswith(".py"):
                    _users_modules.add(os.fsdecode(name))  # as the module itself spells it
                self._note(role, path)

    def _run(self, command: Any, folder: Any = None) -> None:
        parts = [command] if isinstance(command, str | bytes | os.PathLike) else command
        texts = [os.fsdecode(part) for part in parts]
        programs = [shutil.which(word) or "" for text in texts for word in text.split()[:1]]
        self._lose_sight()
        texts += [" ".join(texts), *programs]
        for path in sorted(named_by(texts, absolute(os.fsdecode(folder or ".")))):
            self._note(Role.READ, path)
        self._launched = self._launched or time.time_ns() - _CLOCK_STEP_NS

    def _open(self, name: Any, flags: int, importing: bool) -> None:
        if importing and "__pycache__" in str(name):
            cached = str(name).endswith(".pyc") and not is_library(absolute(name))
            if cached:
                source = source_from_cache(name)
                self._file(Role.MODULE, source)
                # Python itself misses an edit that keeps the file's size within one second.
                if Path(source).stat().st_ctime_ns >= Path(name).stat().st_mtime_ns:
                    raise OSError("the source is newer")
            return
        if flags & _WRITING:
            self._file(Role.WRITTEN, name)
            if flags & os.O_TRUNC and not isinstance(name, int) and str(name) != os.devnull:
                self._truncated[str(name)] += str(os.getpid()) not in str(name)
            return
        self._file(Role.MODULE if importing else Role.READ, name)
        if isinstance(name, str | os.PathLike):
            self._note_scratch(absolute(name))
        if flags & os.O_RDWR:  # a memory map, perhaps, which may or may not be written
            self._lose_sight()

    def _note_scratch(self, path: str) -> None:
        if path in self.reads.outputs and path not in self.reads.scratch:
            now, private = signature(path), str(os.getpid()) in path
            if self._noted.setdefault((Role.SCRATCH, path), now) != now and not private:
                self._send(Note(Role.SCRATCH, path))

    def see(self, event: str, args: tuple[Any, ...], callers: list[str]) -> None:
        """`callers` are the modules between the user's code and the event, innermost first."""
        self.start()
        importing = bool(callers) and "importlib" in callers[0]
        match event:
            case "open" if args[1] or "shutil" not in callers:  # else a name within a folder
                self._open(args[0], args[2], importing)
            case "import":
                self._file(Role.MODULE, args[1])
            case "priorsmith.exists" if not {"shutil", "glob", "os"} & set(callers):
                self._file(Role.READ, args[0])
            case "ctypes.dlopen" | "sqlite3.connect":
                if event == "ctypes.dlopen" and args[0]:
                    self._mentions |= named_by([os.fsdecode(args[0])], ".")
                self._lose_sight()
                self._file(Role.READ, args[0])
            case "subprocess.Popen":
                self._run(args[1], args[2])
            case "os.system":
                self._run(args[0])
            case "os.exec" | "os.posix_spawn":
                self._run([args[0], *args[1]])
            case "os.fork":
                self._lose_sight()
            case "os.link" | "os.symlink":
                self._file(Role.READ, args[0])
            case "os.rename" if not importing:
                self._file(Role.WRITTEN, args[0])
                self._file(Role.WRITTEN, args[1])
            case "os.remove" if args[1] == -1:  # else the name is within another folder
                self._file(Role.WRITTEN, args[0])
            case "tempfile.mkdtemp" | "shutil.rmtree":
                self._file(Role.WRITTEN, args[0])
            case "glob.glob" if set(callers) <= {"glob"}:
                self._file(Role.READ, os.fsdecode(args[0]) + LISTING)
            case "pathlib.Path.glob" | "pathlib.Path.rglob" if len(callers) <= 1:
                below = "**/" * event.endswith("rglob")
                self._file(Role.READ, f"{args[0]}/{below}{args[1]}{LISTING}")
            case "os.listdir" | "os.scandir" if set(callers) <= {"os"} or callers == ["pathlib"]:
                if not isinstance(args[0], int):
                    self._file(Role.READ, f"{os.fsdecode(args[0] or '.')}/*{LISTING}")


def active() -> Watch | None:
    return _active[-1] if _active else None


_EVENTS = {"open", "import", "priorsmith.exists", "ctypes.dlopen", "sqlite3.connect", "glob.glob"}
_EVENTS |= {"subprocess.Popen", "tempfile.mkdtemp", "pathlib.Path.glob", "pathlib.Path.rglob"}
_EVENTS |= {f"os.{name}" for name in ("system", "exec", "posix_spawn", "fork", "link", "symlink")}
_EVENTS |= {"os.rename", "os.remove", "os.listdir", "os.scandir", "shutil.rmtree"}


def _hear(event: str, args: tuple[Any, ...]) -> None:
    if event not in _EVENTS or not _active or getattr(_busy, "now", False):
        return
    with unwatched():
        callers = _callers(sys._getframe().f_back, _active[-1])
        if callers is None:
            return
        if "tempfile" in callers and event in ("open", "tempfile.mkdtemp"):
            # Its `open` may name the folder for temporary files, which is no output.
            if event == "tempfile.mkdtemp" or args[2] & os.O_EXCL:
                _active[-1].see(event, args, callers)
        elif not _NOT_THE_USER & set(callers):
            _active[-1].see(event, args, callers)


def _callers(frame: FrameType | None, watch: Watch) -> list[str] | None:
    """None if no code of the user's is running, or if a library is only being imported."""
    callers: list[str] = []
    while frame:
        file = frame.f_code.co_filename
        if file in _CALLERS or file in _users_modules or file in watch.reads.roles:
            return callers
        if file in _DISPATCHERS or (frame.f_code.co_name == "<module>" and is_library(file)):
            return None
        callers.append(str(frame.f_globals.get("__name__")).partition("._")[0])
        frame = frame.f_back
    return None if threading.current_thread() is threading.main_thread() else callers


@contextmanager
def unwatched() -> Iterator[None]:
    before, _busy.now = getattr(_busy, "now", False), True
    try:
        yield
    finally:
        _busy.now = before


@cache
def _install() -> None:
    sys.addaudithook(_hear)
    # Python has no event for these, yet a file that is looked for matters once it appears.
    for owner, name in (
        (os.path, "exists"),
        (os.path, "isfile"),
        (Path, "exists"),
        (Path, "is_file"),
    ):
        setattr(owner, name, _audited(getattr(owner, name)))


def _audited(test: Callable[..., bool]) -> Callable[..., bool]:
    @wraps(test)
    def audited(path: Any, **options: Any) -> bool:
        sys.audit("priorsmith.exists", path)
        return test(path, **options)

    return audited


def _take_users_modules() -> dict[str, ModuleType]:
    names = [
        name
        for name, module in list(sys.modules.items())
        if type(module) is ModuleType and vars(module).get("__file__") in _users_modules
    ]
    # A folder without __init__.py would still hand out its modules.
    parents = {name.rsplit(".", n)[0] for name in names for n in range(name.count(".") + 1)}
    taken = [n for n in parents if n in names or not getattr(sys.modules.get(n), "__file__", None)]
    return {name: sys.modules.pop(name) for name in taken if name in sys.modules}
