"""The look of every figure, and how it is written."""

import textwrap
from collections.abc import Iterable, Sequence
from colorsys import hsv_to_rgb
from pathlib import Path
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#000000")
WARNING_COLOUR = "#B03000"

STYLE: Any = {
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "figure.constrained_layout.use": True,
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "savefig.dpi": 170,
}
# Use as `@styled` on a function that makes a Figure; a notebook's own style is left alone.
styled = mpl.rc_context(STYLE)


def candidate_colours(names: Iterable[str]) -> dict[str, str]:
    """By place in the given order, so that a candidate has one colour in every figure.

    Black is for the data. Past the palette, hues step by the golden angle.
    """
    return {
        name: COLOURS[i] if i < 6 else to_hex(hsv_to_rgb(i * 0.382 % 1, 0.8, 0.5 + i % 3 / 8))
        for i, name in enumerate(names)
    }


def text(label: object) -> str:
    """A user's name as literal text, which matplotlib will not read as mathematics."""
    return str(label).replace("$", r"\$")


def show_warnings(figure: Figure, warnings: Iterable[str]) -> None:
    """Print a result's warnings under its figure."""
    width = int(figure.get_figwidth() * 16)
    lines = [textwrap.fill(f"Warning: {text(warning)}", width) for warning in warnings]
    if lines:
        figure.text(0.01, -0.01, "\n".join(lines), color=WARNING_COLOUR, fontsize=8, va="top")


def save_figure(figure: Figure, paths: Sequence[str | Path]) -> None:
    """Write one figure to each path, in the format of its suffix and without a date."""
    # Left to savefig, the layout and the crop would be worked out anew for each file.
    with mpl.rc_context(STYLE | {"figure.constrained_layout.use": False}):
        figure.set_dpi(STYLE["savefig.dpi"])
        FigureCanvasAgg(figure)
        if engine := figure.get_layout_engine():
            engine.execute(figure)
        figure.set_layout_engine(None)
        for legend in figure.legends:  # or it would follow the crop, onto a warning below
            legend.set_bbox_to_anchor((0, 0, 1, 1), transform=figure.transFigure)
        crop = figure.get_tightbbox().padded(0.1)
        for path in paths:
            undated = {"CreationDate": None} if str(path).endswith(".pdf") else None
            figure.savefig(path, bbox_inches=crop, metadata=undated)
