# SPDX-License-Identifier: GPL-3.0-or-later
"""The learning curves that go into a model folder."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def plot_curves(history: list[tuple[int, float, float]], path: Path) -> None:
    """Draw the loss and the validation F against samples seen."""
    samples, *curves = np.transpose(history)
    figure = Figure(figsize=(8, 3), dpi=80, layout="constrained")
    for axes, values, label in zip(figure.subplots(1, 2), curves, ("training loss", "validation F"), strict=True):
        axes.plot(samples / 1e6, values, marker=".")
        axes.set(xlabel="million samples", ylabel=label)
        axes.grid(alpha=0.3)
    figure.savefig(path)
