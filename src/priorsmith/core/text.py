"""Opening a user's file, with the reason when that fails."""

from pathlib import Path

from priorsmith.core.errors import InputError, require_within


def existing_file(path: str | Path, max_bytes: float = float("inf")) -> Path:
    file = Path(path).expanduser()
    if not file.is_file():
        raise InputError(f"there is no file '{path}' (paths are relative to {Path.cwd()})")
    require_within(file.stat().st_size, max_bytes, f"bytes in '{path}'")
    return file


def read_text(path: str | Path, max_bytes: float) -> str:
    try:
        return existing_file(path, max_bytes).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"'{path}' is not UTF-8 text: save it as UTF-8 (CSV UTF-8 in Excel)"
        ) from error
