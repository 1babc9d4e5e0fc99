"""What one cell of a table holds, by its spelling."""

import re

from priorsmith.settings.data import GAP_MARKS

# Where a row with a gap is only left out, and counted, these are taken for gaps too.
LOOSE_GAP_MARKS = GAP_MARKS | {"none", "-"}
GROUPING = " \u00a0\u2009\u202f'’"
_SIGN = "[-+−]?"
_EXPONENT = rf"(?:[eE]{_SIGN}[0-9]+|[dD][-+][0-9]+)?"


def _number(decimal: str, thousands: str) -> str:
    fraction = rf"[{decimal}][0-9]+"
    grouped = rf"[1-9][0-9]{{0,2}}(?:[{thousands}{GROUPING}][0-9]{{3}})+(?:{fraction})?"
    bare_point = r"|\." if decimal == "." else ""
    return rf"{_SIGN}(?:(?:[0-9]+(?:{fraction}{bare_point})?|{fraction}){_EXPONENT}|{grouped})"


# A number under each decimal mark. The other mark may group its thousands.
NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_NUMERIC = re.compile(rf"{NUMBER['.']}|{NUMBER[',']}|[-+]?(?i:inf(?:inity)?)")
_INTEGER = re.compile(r"[-+]?[0-9]+")

_UNIT = (
    r"(?:[fpnuµμmcdkKMGT]?(?:m|g|s|A|K|mol|M|L|l|Hz|N|Pa|J|W|V|Ω|[Oo]hms?|S|T|F|eV|Da|Bq|Gy|Sv|Jy"
    r"|pc|bar|rad|sr|cal|U|IU|yr)|[°º] ?[CF]?|[%‰ÅC1]|(?i:secs?|seconds?|mins?|minutes?|h|hrs?"
    r"|hours?|d|days?|weeks?|months?|years?|deg(?:rees?)? ?[CF]?|counts?|cts|cps|cpm|cells|photons"
    r"|events|pp[mbt]|db|volts?|kelvin|mag|atm|psi|rpm|a\.? ?u\.?|arb\.?(?: units?)?|r[fl]u|od|cfu"
    r"|percent|units?|unitless|dimensionless))(?:\^?[-−⁻]?[0-9¹²³])?"
)
_UNITS = re.compile(rf"[(\[]?(?:in |/)?{_UNIT}(?:(?: per |\s*[/*·. ]\s*){_UNIT})*[)\]]?")
_NO_VALUE = re.compile(
    r"[<>≤≥~≈]|#[A-Z/0]+[!?]|\W*\d|\W+$|(?i:b[lq][lqo]q?|b[dl]l|l?lo[dq]|uloq|n\.? ?[da]\.?|nq"
    r"|missing|error|err|failed|lost|over(?:flow|load)?|saturated|trace|undetermined|undetected"
    r"|(?:not|below|above|no) [a-z ]+)$"
)


def is_numeric(cell: str) -> bool:
    return _NUMERIC.fullmatch(cell) is not None


def is_integer(cell: str) -> bool:
    return _INTEGER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Neither a number nor a gap."""
    return not is_numeric(cell) and cell.casefold() not in LOOSE_GAP_MARKS


def is_unit(cell: str) -> bool:
    return is_word(cell) and _UNITS.fullmatch(cell) is not None


def stands_for_datum(word: str) -> bool:
    """Such as `BLQ`, `<0.1`, `#DIV/0!` or `0.5x`: no name of a column, or not for certain."""
    return _NO_VALUE.match(word) is not None and not is_unit(word) and not word.startswith("1/")


def fills_a_number(cell: str) -> bool:
    """Whether the cell could stand in a column of numbers."""
    return not is_word(cell) or stands_for_datum(cell)


def is_title(text: str) -> bool:
    """Several words, and no unit at their end as a column's name may have."""
    return " " in text and text[-1] not in ")]"


def folded(name: str) -> str:
    """Names are equal whatever their case and spacing."""
    return " ".join(name.split()).casefold()
