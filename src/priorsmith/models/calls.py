"""The call of a user's function that is under way, noted where it outlives a crash."""

import ctypes
import os
import pickle
import sys
from collections.abc import Sequence
from multiprocessing.sharedctypes import RawArray
from typing import Any

import numpy as np

from priorsmith.core.arrays import Array
from priorsmith.core.errors import InputError

SHOWN = 30  # parameters of a point, in a message
_NOTE_BYTES = 4096


class CallError(InputError):
    """A user's function raised, exited, crashed or took too long."""


def describe_point(point: Sequence[float] | Array, names: Sequence[str] = ()) -> str:
    """In full precision, so that the user can repeat the call."""
    values = [repr(float(value)) for value in np.ravel(point)]
    cut = ["..."] * (len(values) > SHOWN)
    if len(names) != len(values):
        return f"[{', '.join(values[:SHOWN] + cut)}]"
    return ", ".join([f"{n}={v}" for n, v in zip(names, values, strict=True)][:SHOWN] + cut)


class CallNote:
    """Memory that a process shares with the one that watches it."""

    current: "CallNote | None" = None  # where this process notes its calls, if it is watched

    def __init__(self) -> None:
        self._memory: Any = RawArray(ctypes.c_char, _NOTE_BYTES)

    def begin(self, function: str, names: Sequence[str], theta: Array) -> None:
        shown = slice(SHOWN + 1)
        note = pickle.dumps((function, names[shown], theta[0, shown].tolist(), len(theta)))
        self._memory.raw = note if len(note) <= _NOTE_BYTES else b"\0"

    def end(self) -> None:
        self._memory[0] = b"\0"

    def explain(self, event: str) -> str | None:
        """`event`, such as "crashed", with the function and point. None outside of any call."""
        if self._memory[0] == b"\0":
            return None
        function, names, point, count = pickle.loads(self._memory.raw)
        place = "at" if count == 1 else f"in a call on {count:,} points, of which the first is"
        return f"{function} {event} {place} {describe_point(point, names)}"


def report_sudden_end(prefix: str) -> None:
    """If this process ends within a user's function, another then says so, and at which point."""
    CallNote.current = note = CallNote()
    reader, writer = os.pipe()
    if os.fork():
        os.close(reader)
        return
    try:
        os.close(writer)
        os.read(reader, 1)  # returns when the job has ended
        if cause := note.explain("ended its process, by a crash, an exit or want of memory,"):
            print(prefix + cause, file=sys.stderr, flush=True)
    finally:
        os._exit(0)
