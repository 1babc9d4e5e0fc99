"""Starts local jobs as forks of one process, which imports each library once for all of them.

Importing takes from half a second to five with torch, which is more than most jobs compute.
"""

import atexit
import gc
import multiprocessing
import os
import runpy
import signal
import socket
import subprocess
import sys
import threading
import traceback
import warnings
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NoReturn

from priorsmith.core.files import flush_open_files
from priorsmith.core.imports import imported_names
from priorsmith.pipeline.process import ONE_THREAD

# Those that start no thread when imported. A user's other libraries may, and forks lack threads.
_SHARED = {"priorsmith", "snakemake", "numpy", "scipy", "pandas", "matplotlib", "torch"}
_SHARED |= {"fontTools", "PIL", "petab", "libsbml", "sympy", "roadrunner", "llvmlite"}
_ENVIRONMENT = ONE_THREAD | {
    "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # or looking for a GPU would bar forks from it
}


class ForkServer:
    """Its process starts with the first script, and ends with this one."""

    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()
        self._wanted: list[str] = []

    def preload(self, modules: Iterable[str]) -> None:
        """Before the next script."""
        self._wanted += modules

    def run(self, script: str | Path, *arguments: str) -> int:
        """The exit status of `python script arguments`. Any thread may call this."""
        ours, theirs = Pipe()
        with ours:
            with theirs, self._lock:
                self._socket = self._socket or _start()
                socket.send_fds(self._socket, [b"1"], [theirs.fileno()])
                wanted, self._wanted = self._wanted, []
            ours.send(([str(script), *arguments], wanted))
            while not isinstance(reply := ours.recv(), int):
                self.preload(reply)
        return reply

    def take_over_scripts(self) -> None:
        """Snakemake has no setting for how a script starts. Other environments keep its way."""
        from snakemake.script import PythonScript

        in_new_interpreter = PythonScript.execute_script

        def execute(script: Any, fname: str, edit: bool = False) -> None:
            if script.conda_env or script.container_img or script.env_modules:
                in_new_interpreter(script, fname, edit)
            elif status := self.run(fname):
                raise subprocess.CalledProcessError(status, script.rulename)

        PythonScript.execute_script = execute


def _start() -> socket.socket:
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", "-m", __name__, str(theirs.fileno())]
        process = subprocess.Popen(
            command, pass_fds=[theirs.fileno()], env=os.environ | _ENVIRONMENT
        )
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def _serve(requests: socket.socket) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the jobs, and for Snakemake
    gc.disable()
    while descriptors := socket.recv_fds(requests, 1, 1)[1]:
        caller = Connection(descriptors[0])
        command, wanted = caller.recv()
        _import_shared([*imported_names(Path(command[0])), *wanted])
        gc.freeze()  # so that the jobs' collections neither visit nor copy the libraries
        if not os.fork():
            requests.close()
            _run_and_report(command, caller)
        caller.close()
        _reap(os.WNOHANG)
    _reap(0)
    os._exit(0)


def _import_shared(names: Iterable[str]) -> None:
    for name in names:
        if name.partition(".")[0] in _SHARED and name not in sys.modules:
            with suppress(Exception):  # a name within a module; or else the job will say why
                import_module(name)


def _run_and_report(command: Sequence[str], caller: Connection) -> NoReturn:
    """A process between the server and the job, so that the server never waits."""
    try:
        job = multiprocessing.get_context("fork").Process(target=_run, args=(command, caller))
        job.start()
        job.join()
        caller.send(job.exitcode)
    finally:
        os._exit(0)


def _reap(options: int) -> None:
    with suppress(ChildProcessError):
        while os.waitpid(-1, options)[0]:
            pass


def _run(command: Sequence[str], caller: Connection) -> None:
    """Ends as an interpreter would, but without taking the libraries apart, which is slow."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.set_inheritable(caller.fileno(), False)
    gc.enable()
    atexit._clear()  # these are the server's
    if "numpy.random" in sys.modules:  # or all jobs would have the same unseeded draws
        sys.modules["numpy.random"].seed()
    sys.argv[:], known = command, set(sys.modules)
    try:
        runpy.run_path(command[0], run_name="__main__")
    except Exception as error:
        sys.exit("".join(traceback.format_exception(error)))  # without the server's frames
    finally:
        flush_open_files()
        with warnings.catch_warnings(action="ignore"):  # libraries' own, blamed on this line
            atexit._run_exitfuncs()
    with suppress(ConnectionError):  # what it imported only as it ran, the next job may need too
        caller.send([name for name in list(sys.modules) if name not in known])


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
