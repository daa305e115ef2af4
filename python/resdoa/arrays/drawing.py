# SPDX-License-Identifier: GPL-3.0-or-later
"""Pictures of an array, seen from above with forward at the top: in text, and as a figure with its limits."""

from pathlib import Path

import numpy as np

from .array import Array
from .planning import CONFUSING, Appraisal

COLUMNS, ROWS = 60, 13
CHARACTER_ASPECT = 2.0  # a terminal's cell is about twice as high as it is wide


def text_plan(array: Array) -> list[str]:
    """The elements' numbers at their places. One that another would cover is left out."""
    down, across = (array.points[:, :2].max(axis=0) - array.points[:, :2]).T
    columns = max(COLUMNS * 2 // 3, min(3 * array.elements, 2 * COLUMNS))
    scale = min(columns / max(across.max(), 1e-300), (ROWS - 1) * CHARACTER_ASPECT / max(down.max(), 1e-300))
    places = np.rint([down * scale / CHARACTER_ASPECT, across * scale]).astype(int).T
    width = places[:, 1].max() + 3
    lines = [" " * width] * (places[:, 0].max() + 1)
    for element, (row, column) in enumerate(places):
        label, line = str(element), lines[row]
        if line[max(column - 1, 0) : column + len(label) + 1].isspace():
            lines[row] = line[:column] + label + line[column + len(label) :]
    return [f"    {line}".rstrip() for line in (" " * (places[:, 1].max() // 2) + "^ forward", "", *lines)]


def plot_array(path: Path, array: Array, frequency: float | None, appraisal: Appraisal, conditions: str) -> None:
    """The plan, how alike any two angles look, and the bound under ``conditions``."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(15, 4.8), layout="constrained")
    plan, alike, bound = figure.subplots(1, 3)
    x, y, z = array.points.T
    unit, (low, high) = "metres" if array.in_metres else "wavelengths", array.field_of_view
    plan.plot(y, x, "o")
    for element in range(array.elements):
        label = str(element) if array.is_flat else f"{element} (z {z[element]:.3g})"
        plan.annotate(label, (y[element], x[element]), xytext=(4, 5), textcoords="offset points", fontsize="small")
    plan.set(xlabel=f"y, to the left, in {unit}", ylabel=f"x, forward, in {unit}", title="Seen from above")
    plan.set_aspect("equal", "datalim")
    plan.margins(0.15)
    plan.invert_xaxis()
    plan.grid(alpha=0.3)

    responses = array.steering(np.linspace(low, high, 721), frequency)
    responses /= np.linalg.norm(responses, axis=1, keepdims=True)
    likeness = np.abs(responses.conj() @ responses.T) ** 2
    image = alike.imshow(likeness, origin="lower", extent=(low, high, low, high), vmin=0, vmax=1)
    alike.contour(likeness, [CONFUSING], origin="lower", extent=(low, high, low, high), colors="C3", linewidths=0.8)
    ticks, where = np.linspace(low, high, 7), f" at {frequency / 1e6:.6g} MHz" if frequency else ""
    alike.set(xticks=ticks, yticks=ticks, xlabel="true angle", ylabel="other angle", title=f"Likeness{where}")
    figure.colorbar(image, label=f"red off the diagonal: {CONFUSING:g}, easily confused")

    bound.plot(appraisal.angles, appraisal.bounds)
    bound.set(xlim=(low, high), xticks=ticks, ylim=(0, 2 * appraisal.bounds[appraisal.judged].max()))
    bound.set(xlabel="degrees clockwise from forward", ylabel="degrees rms", title=f"Bound {conditions}")
    bound.grid(alpha=0.3)
    figure.savefig(path)
