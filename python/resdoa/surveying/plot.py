# SPDX-License-Identifier: GPL-3.0-or-later
"""A picture of a whole survey: a waterfall coloured by bearing, with its emitters' numbers."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from ..arrays.array import Array
from ..arrays.view import view_of
from ..storage import picture_path
from .colours import bearing_colours
from .records import Emitter, Findings, Waterfall

ROWS, MOST_COLUMNS = 600, 1200  # about the pixels that there are, so that no burst or carrier is lost in drawing
MOST_LABELS = 40
LOCATED_DB = 1000.0  # when pixels are joined, one with an angle outranks any without


class WaterfallPlot:
    """Collects waterfalls. Rows and columns are joined in pairs as needed, so any survey fits in the same memory."""

    def __init__(self, path: Path, array: Array, title: str) -> None:
        self._path, self._array, self._title = picture_path(path), array, title
        self._pictures: dict[tuple[float, float], np.ndarray] = {}  # by tuning: [rank and angle, ROWS, columns]
        self._row_seconds = self._end = 0.0
        self._most_columns = MOST_COLUMNS

    def take(self, findings: Findings) -> None:
        for waterfall in findings.waterfalls:
            self._add(waterfall)

    def _add(self, waterfall: Waterfall) -> None:
        edges = waterfall.start + np.arange(len(waterfall.angles) + 1) * waterfall.row_seconds
        self._row_seconds, self._end = self._row_seconds or waterfall.row_seconds, max(self._end, edges[-1])
        while self._end > (ROWS - 1) * self._row_seconds:
            self._row_seconds *= 2
            for picture in self._pictures.values():
                picture[:, : ROWS // 2] = _higher(picture[:, ::2], picture[:, 1::2])
                picture[:, ROWS // 2 :] = -np.inf
        pixels = np.stack([waterfall.levels_db + LOCATED_DB * np.isfinite(waterfall.angles), waterfall.angles])
        tuning = waterfall.rx_freq, waterfall.rx_rate
        if tuning not in self._pictures:
            self._pictures[tuning] = np.full((2, ROWS, pixels.shape[2]), -np.inf, np.float32)
            self._most_columns = max(MOST_COLUMNS // len(self._pictures), 8)
            self._pictures = {key: self._narrowed(picture) for key, picture in self._pictures.items()}
        picture, pixels = self._pictures[tuning], self._narrowed(pixels)
        rows = np.rint(edges / self._row_seconds).astype(int)
        for index, (first, last) in enumerate(zip(rows, np.maximum(rows[1:], rows[:-1] + 1), strict=False)):
            picture[:, first:last] = _higher(picture[:, first:last], pixels[:, index : index + 1])

    def save(self, emitters: Sequence[Emitter]) -> None:
        """Draw what there is, if anything."""
        if not self._pictures:
            return
        figure = Figure(figsize=(14, 8), layout="constrained")
        view = view_of([emitter.angle for emitter in emitters], self._array.field_of_view)
        axes, key = figure.subplots(1, 2, width_ratios=(50, 1))
        low, high = (
            way(centre + sign * rate / 2 for centre, rate in self._pictures) for way, sign in ((min, -1), (max, 1))
        )
        unit, name = (1e6, "MHz") if max(-low, high) >= 1e6 else (1e3, "kHz")
        for (centre, rate), (ranks, angles) in sorted(self._pictures.items()):
            located, seen = ranks > LOCATED_DB / 2, np.isfinite(ranks)
            levels = np.where(seen, ranks - LOCATED_DB * located, 0)
            colours = np.dstack(
                [bearing_colours(np.where(located, angles, np.nan), levels, view), np.uint8(255) * seen]
            )
            extent = (centre - rate / 2) / unit, (centre + rate / 2) / unit, ROWS * self._row_seconds, 0
            axes.imshow(colours, extent=extent, aspect="auto", interpolation="nearest")
        tuned = any(centre for centre, _ in self._pictures)
        axes.set(xlim=(low / unit, high / unit), ylim=(self._end, 0), facecolor="black", ylabel="seconds")
        axes.set(xlabel=name if tuned else f"{name} from the tuned frequency")
        axes.set_title(self._title, parse_math=False)
        axes.ticklabel_format(useOffset=False)
        for emitter in sorted(emitters, key=lambda each: -each.count * each.duty)[:MOST_LABELS]:
            edge = (emitter.frequency + emitter.bandwidth / 2) / unit
            at_the_right = edge > (high - 0.08 * (high - low)) / unit
            axes.annotate(
                f"{emitter.id}: {round(emitter.angle)}°",
                (edge - at_the_right * emitter.bandwidth / unit, min(emitter.last_heard, self._end)),
                xytext=(-4 if at_the_right else 4, 2), textcoords="offset points",
                ha="right" if at_the_right else "left", color="white", fontsize=9,
            )  # fmt: skip
        scale = bearing_colours(np.linspace(*view, 360, endpoint=False)[:, None], field_of_view=view)
        key.imshow(scale, extent=(0, 1, *view), origin="lower", aspect="auto")
        key.set(xticks=[], yticks=np.linspace(*view, 7), ylabel="degrees clockwise from forward")
        key.yaxis.tick_right()
        key.yaxis.set_label_position("right")
        figure.savefig(self._path, dpi=100)

    def _narrowed(self, pixels: np.ndarray) -> np.ndarray:
        while pixels.shape[2] > self._most_columns:
            pixels = _higher(pixels[:, :, ::2], pixels[:, :, 1::2])
        return pixels


def _higher(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Of each two pixels [rank and angle, ...], the one of higher rank."""
    return np.where(first[0] >= second[0], first, second)
