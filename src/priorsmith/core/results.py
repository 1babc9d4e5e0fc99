"""How every result shows itself: as text with its warnings, and as a table."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


class Tabular(ABC):
    """The workflow writes `to_columns` as CSV, which needs no pandas."""

    @abstractmethod
    def to_columns(self) -> dict[str, Any]: ...

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.to_columns())


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Cells as lines of text, in columns."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def with_warnings(lines: Iterable[str], warnings: Iterable[str]) -> str:
    return "\n".join([*lines, *(f"Warning: {warning}" for warning in warnings)])


def listed(words: list[str], last: str = "and", most: int | None = None) -> str:
    """`a, b and c`; past the `most` that are named, `and 7 more`."""
    if most and len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
