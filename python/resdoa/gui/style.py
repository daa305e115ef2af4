# SPDX-License-Identifier: GPL-3.0-or-later
"""The display's colours, and how it writes quantities."""

import pyqtgraph as pg

BACKGROUND, GRID, TEXT = "#10151c", "#33404f", "#c5d0dc"
SPECTRUM, BEARING, TRUTH = "#3d9bff", "#ffb52e", "#63e6a4"
GOOD, IDLE, WARNING = "#63e6a4", "#9aa8b8", "#ff6b5e"
TRACKS = (BEARING, "#ff7ad9", "#5ee1ff", "#ff8a5e", "#b79bff", "#e6f05e")


def colour_of(identity: int | None) -> str:
    """One colour for a finder's bearings, and a steady one for each of a tracker's identities."""
    return TRACKS[(identity - 1) % len(TRACKS)] if identity else BEARING


def label_axes(plot: pg.PlotWidget, left: str, bottom: str) -> None:
    for side, label in (("left", left), ("bottom", bottom)):
        plot.setLabel(side, label, color=TEXT)
        plot.getAxis(side).setTextPen(TEXT)
        plot.getAxis(side).enableAutoSIPrefix(False)


def degrees_text(value: float, sigma: float) -> str:
    """An angle and its standard error, which never reads as zero.

    >>> degrees_text(-30.04, 0.02), degrees_text(-0.2, 12.4)
    ('-30.0° ±0.1', '0° ±12')
    """
    decimals = 1 if sigma < 3 else 0
    return f"{round(value, decimals) + 0.0:.{decimals}f}° ±{max(sigma, 0.1):.{decimals}f}"


def age_text(seconds: float) -> str:
    for unit, length in (("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f} {unit} ago"
    return f"{max(seconds, 1):.0f} s ago"


def frequency_text(hertz: float) -> str:
    return f"{hertz / 1e6:.4f} MHz"


def width_text(hertz: float) -> str:
    return pg.siFormat(hertz, precision=3, suffix="Hz")
