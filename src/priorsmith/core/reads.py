"""The files that a user's code has read and written, and whether they have changed since."""

from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from priorsmith.core.contents import ABSENT, LISTING, Signature, fingerprint, signature, within

CONFLICT = "changed while in use"  # a fingerprint that no file ever has


class Role(Enum):
    MODULE = auto()  # imported, so that later edits do not reach this process
    READ = auto()
    NAMED = auto()  # by an argument
    MENTIONED = auto()  # by a text in the code, and perhaps read by compiled code
    WRITTEN = auto()
    SCRATCH = auto()  # written and read back, call after call
    UNSEEN = auto()  # from now on, files may be read and written unseen


class Note(NamedTuple):
    role: Role
    path: str = ""
    fingerprint: str = ABSENT
    signature: Signature = ()

    @classmethod
    def of(cls, role: Role, path: str) -> "Note":
        """The signature is taken first, so that an edit in between shows as a change."""
        before = signature(path)
        return cls(role, path, fingerprint(path), before)


class Reads:
    """`inputs` has each file's fingerprint from when it was first met. An output is no input.

    A program that the code runs writes unseen. So a file that changes counts as its output if it
    changes again in the next call, and as edited by the user if it does not.
    """

    def __init__(self) -> None:
        self.inputs: dict[str, str] = {}
        self.roles: dict[str, set[Role]] = {}
        self.outputs: dict[str, None] = {}  # files and folders, in order
        self.steady: set[str] = set()  # known not to be outputs
        self.edited: set[str] = set()
        self.scratch: set[str] = set()
        self.moved: set[str] = set()  # written since it was met, perhaps with no change
        self.unseen = False
        self.changes = 0  # how often `settle` has found any
        self.suspects: set[str] = set()
        self._signatures: dict[str, Signature] = {}
        self._conflicts: set[str] = set()

    def add(self, note: Note) -> None:
        if note.role is Role.UNSEEN:
            self.unseen = True
        elif note.role is Role.SCRATCH:
            self.scratch.add(note.path)
        elif note.role is Role.WRITTEN:
            self.written([note.path])
        elif not self.is_output(note.path):
            self.roles.setdefault(note.path, set()).add(note.role)
            self._signatures.setdefault(note.path, note.signature)
            if self.inputs.setdefault(note.path, note.fingerprint) != note.fingerprint:
                self._conflicts.add(note.path)

    def written(self, paths: Iterable[str]) -> None:
        for path in paths:
            if not self.is_output(path):
                self.outputs[path] = None
                for known in [known for known in self.inputs if within(known, path)]:
                    del self.inputs[known]
                    self.edited.discard(known)

    def is_output(self, path: str) -> bool:
        while path and path not in self.outputs:
            path = path.rpartition("/")[0]
        return bool(path)

    @property
    def unsettled(self) -> bool:
        """Whether an input may yet prove to be an output."""
        return self.unseen and not self.inputs.keys() <= self.steady

    def settle(self, since: int) -> bool:
        """After a call that began when `changes` was `since`: whether all its inputs held still."""
        current, moved = since == self.changes, False
        for path in list(self.inputs):
            if path not in self.inputs or not self._has_moved(path):
                if current:
                    self._held_still(path)
            elif self._may_be_output(path) and path not in self.suspects:
                self.suspects.add(path)
                moved = True
            elif self._may_be_output(path):
                self.written([path] * current)
            else:
                moved |= self._compare(path)
        self.changes += moved
        return current and not moved and not self.edited

    def accept_changes(self) -> None:
        """After loading: what a program built meanwhile, such as a library, is taken as it is."""
        for path in self.inputs:
            if self._may_be_output(path) and self._has_moved(path):
                self.inputs[path] = fingerprint(path)
                self._conflicts.discard(path)

    def _has_moved(self, path: str) -> bool:
        if self.roles[path] == {Role.MODULE}:
            return path in self._conflicts and path not in self.edited
        before, self._signatures[path] = self._signatures[path], signature(path)
        if before != self._signatures[path]:
            self.moved.add(path)
        return before != self._signatures[path]

    def _may_be_output(self, path: str) -> bool:
        if path.endswith(LISTING):
            return path not in self.steady
        return self.unseen and path not in self.steady and not path.endswith(".py")

    def _held_still(self, path: str) -> None:
        if path in self.suspects and path in self.inputs:
            self.suspects.remove(path)
            if self.inputs[path] == ABSENT:  # made once, by a program
                self.inputs[path] = fingerprint(path)
                self._conflicts.discard(path)
            self._compare(path)
        self.steady.add(path)

    def _compare(self, path: str) -> bool:
        """Whether the change to this file may have reached the code."""
        now = fingerprint(path)
        if self.roles[path] == {Role.NAMED} and not self.unseen:  # another job's log, perhaps
            self.inputs[path] = now
            return False
        if path in self._conflicts:
            self.inputs[path] = CONFLICT
        if self.inputs[path] != now:
            self.edited.add(path)
        return now != ABSENT or path in self.edited
