"""Tables with known contents, written in the many forms that people save."""

import random
from dataclasses import dataclass

TITLES = ["Decay", "Decay of run 7", "Plate reader export, 12 March 2024", "Gain: 2.5", "Run 7"]
COMMENTS = ["# made by hand", "% exported 2024-03-12", "// see notes, page 3", "#temperature=20"]
NAMES = ["time", "Signal", "conc", "dose (mg)", "y", "T [K]", "rate 2"]
UNITS = ["s", "mV", "mg/L", "(counts)", "°C"]
LABELS = [["a", "b", "c", "d", "e", "f"], ["#1", "#2", "#3", "#4", "#5", "#6"]]
LABELS += [["wild type", "ko", "Na", "K", "day 3", "day 4"], ["-", "+", "++", "x1", "x2", "x3"]]


@dataclass
class Case:
    """`expected` has None for a cell that is no number. `ordinary` must be read without a key."""

    text: str
    column: int | str | None
    expected: list
    ordinary: bool


def case(seed):
    rng = random.Random(seed)

    def chance(probability):
        return rng.random() < probability

    height, width = rng.randint(2, 6), rng.randint(1, 4)
    separator = rng.choice([",", ",", ", ", ";", ";", "\t", " ", "   "])
    spaced = not separator.strip(" ")
    comma = chance(0.6 if separator == ";" else 0.15)
    columns = [_column(rng, height) for _ in range(width)]
    values = [[float(cell) for cell in column] for column in columns]
    columns = [[cell.replace(".", "," if comma else ".") for cell in c] for c in columns]
    names = rng.sample(NAMES, width)
    labelled = chance(0.3)
    if labelled:
        columns.insert(0, rng.choice(LABELS)[:height])
        names.insert(0, rng.choice(["sample", "id", ""]) if not spaced else "sample")
    rows = [list(row) for row in zip(*columns, strict=True)]
    single = len(columns) == 1
    chosen = rng.randrange(width)
    place = chosen + labelled

    header = rng.choice(["names"] * 6 + ["none"] * 3 + ["counted", "wavelengths"])
    if header in ("counted", "wavelengths"):
        numbers = [str(i if header == "counted" else 450 + 70 * i) for i in range(width)]
        names = ["sample"] * labelled + numbers
        if header == "wavelengths" and not labelled:
            names[0] = "time"
        elif not labelled:  # as pandas writes floats
            for row, numbers in zip(rows, zip(*values, strict=True), strict=True):
                row[:] = [repr(number).replace(".", "," if comma else ".") for number in numbers]
    awkward = header != "names"
    if not awkward and chance(0.1):
        row = rng.randrange(height)
        rows[row][place] = rng.choice(
            ["BLQ", "<0.1", "n.d.", "#DIV/0!", "NA", *[""] * (not spaced)]
        )
        values[chosen][row], awkward = None, True
        if single and row == height - 1 and not rows[row][0]:  # no different from a last newline
            values[0].pop()
    if not single and chance(0.1):
        for word in rng.choice([["Total"], ["Grand Total"], ["Mean", "SD"], ["Average:"]]):
            rows.append([word, *["7"] * (len(columns) - 1)])
        awkward = True
    if header == "names" and chance(0.15):
        rows.insert(0, ["-"] * labelled + rng.choices(UNITS, k=width))
    if header != "none":
        rows.insert(0, names)

    quote_all = chance(0.1)

    def quoted(cell):
        needed = (" " in cell and spaced) or ("," in cell and "," in separator)
        return f'"{cell}"' if needed or (quote_all and cell) else cell

    lines = [separator.join(map(quoted, row)) for row in rows]
    empty = separator.strip(" ") * (len(columns) - 1) if chance(0.5) else ""
    if chance(0.2) and not single:
        lines.insert(rng.randrange(1, len(lines)), empty)
    if chance(0.15):
        lines.insert(rng.randrange(len(lines) + 1), rng.choice(COMMENTS))
    # Above a table without names, a title as wide as the table is a header.
    titled = header in ("names", "none") and chance(0.3)
    if titled:
        lines[:0] = [rng.choice(TITLES), *[empty] * chance(0.5)]
    lines += [empty] * chance(0.2)
    text = "\ufeff" * chance(0.1) + rng.choice(["\n", "\r\n"]).join([*lines, *[""] * chance(0.8)])

    ways = [place + 1, None] + [names[place]] * 2 * (header == "names")
    column = rng.choice(ways)
    expected = values[chosen] if column or width == 1 else [*map(list, zip(*values, strict=True))]
    # 1.250 and 1,250 can each be read in two ways.
    thousands = any(cell[-4:-3] in ".," and len(cell) > 4 for c in columns for cell in c)
    ordinary = not awkward and not thousands and isinstance(column, str)
    return Case(text, column, expected, ordinary)


def _column(rng, height):
    style = rng.choice(["{:.0f}", "{:.1f}", "{:.2f}", "{:.3f}", "{:g}", "{:.2e}", "{!r}"])
    scale, low = rng.choice([1, 10, 100, 5000]), rng.choice([0, 0, -1])
    return [style.format(scale * rng.uniform(low, 1)) for _ in range(height)]
