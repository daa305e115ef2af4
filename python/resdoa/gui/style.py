# SPDX-License-Identifier: GPL-3.0-or-later
"""The display's colours."""

BACKGROUND, GRID, TEXT = "#10151c", "#33404f", "#c5d0dc"
SPECTRUM, BEARING, TRUTH = "#3d9bff", "#ffb52e", "#63e6a4"
GOOD, IDLE, WARNING = "#63e6a4", "#9aa8b8", "#ff6b5e"
TRACKS = (BEARING, "#ff7ad9", "#5ee1ff", "#ff8a5e", "#b79bff", "#e6f05e")


def colour_of(identity: int | None) -> str:
    """One colour for a finder's bearings, and a steady one for each of a tracker's identities."""
    return BEARING if identity is None else TRACKS[(identity - 1) % len(TRACKS)]
