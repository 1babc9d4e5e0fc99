"""Errors that name a cause in the user's input, and are shown without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Something that the user supplied is wrong, and the message says what."""


class LimitError(InputError):
    """The job is larger than a stated limit."""


def require_within(size: float, limit: float, what: str, advice: str = "") -> None:
    """Refuse a job of `size` units of `what` past `limit`, before any memory is spent."""
    if size > limit:
        raise LimitError(f"{size:,.0f} {what} is past the limit of {limit:,.0f}. {advice}".strip())


@contextmanager
def under(key: str) -> Iterator[None]:
    """Any refusal inside the block names `key`."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{key}: {error}") from error


def unknown_name(what: str, name: object, valid: Iterable[str]) -> str:
    """The message for a misspelt name, with the nearest valid one."""
    choices = list(valid)
    nearest = get_close_matches(str(name), choices, n=1, cutoff=0.0)
    if not nearest:
        return f"unknown {what} '{name}'; none is expected here"
    return f"unknown {what} '{name}'; did you mean '{nearest[0]}'? (valid: {', '.join(choices)})"
