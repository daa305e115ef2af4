# SPDX-License-Identifier: GPL-3.0-or-later
"""Bearings and transmissions as SigMF annotations."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from ..arrays.directions import wrap
from ..streams.reports import Reports
from ..tracking.tracker import Tracker

if TYPE_CHECKING:
    from ..surveying.records import Transmission

MAX_ANNOTATIONS = 100_000  # of bearings; memory stays flat beyond
FINDER, SURVEY = "gr-resdoa finder", "gr-resdoa survey"
SAME_DEG, SAME_SIGMAS = 1.0, 7.0  # five sigmas of the difference between two windows
LONGEST_PAUSE_WINDOWS = 10
LEAST_SIGMA = 1e-3

log = logging.getLogger(__name__)


class Bearing(Struct, omit_defaults=True):
    """The spatial extension's, in degrees. The errors are one standard error."""

    azimuth: float
    az_error: float | None = None
    elevation: float | None = None
    el_error: float | None = None

    @classmethod
    def of(cls, angle: float, *others: float | None) -> "Bearing":
        known = (None if value is None or np.isnan(value) else round(float(value), 3) for value in others)
        return cls(round(float(angle) % 360, 3), *known)


class Annotation(Struct, omit_defaults=True, kw_only=True):
    start: int = field(name="core:sample_start")
    count: int = field(name="core:sample_count")
    lower_edge: float | None = field(name="core:freq_lower_edge", default=None)
    upper_edge: float | None = field(name="core:freq_upper_edge", default=None)
    label: str | None = field(name="core:label", default=None)
    generator: str = field(name="core:generator")
    bearing: Bearing | None = field(name="spatial:signal_bearing", default=None)
    snr_db: float | None = field(name="resdoa:snr_db", default=None)
    emitter: int | None = field(name="resdoa:emitter", default=None)


def annotation_of(transmission: "Transmission") -> Annotation:
    """One of a survey's transmissions, at its offset in the survey's input."""
    bearing = Bearing.of(transmission.angle, transmission.sigma, transmission.elevation)
    return Annotation(
        start=int(transmission.offset),
        count=int(transmission.samples),
        lower_edge=round(float(transmission.frequency - transmission.bandwidth / 2), 1),
        upper_edge=round(float(transmission.frequency + transmission.bandwidth / 2), 1),
        label=f"#{transmission.emitter} at {transmission.angle:.0f} deg",
        generator=SURVEY,
        bearing=bearing,
        snr_db=round(float(transmission.snr_db), 1),
        emitter=int(transmission.emitter),
    )


@dataclass
class _Stay:
    """Windows of one track that agree with the ``first`` of them, as angle and elevation, from ``start`` to ``end``."""

    start: int
    end: int
    first: np.ndarray
    channel: tuple[float, float]  # centre and width in Hz, or NaN
    windows: int = 0
    weights: np.ndarray | float = 0.0
    weighted_steps: np.ndarray | float = 0.0
    sigmas: np.ndarray | float = 0.0

    def annotation(self) -> Annotation:
        angle, elevation = self.first + self.weighted_steps / self.weights
        sigma, elevation_sigma = np.divide(self.sigmas, self.windows)
        centre, width = self.channel
        lower, upper = (centre - width / 2, centre + width / 2) if np.isfinite(centre + width) else (None, None)
        return Annotation(
            start=self.start,
            count=self.end - self.start,
            lower_edge=lower,
            upper_edge=upper,
            generator=FINDER,
            bearing=Bearing.of(angle, sigma, elevation, elevation_sigma),
        )


class Annotations:
    """Gathers a recording's annotations. A track gets a new one whenever it moves or pauses."""

    def __init__(self) -> None:
        self._finished: list[Annotation] = []
        self._stays: dict[int, _Stay] = {}  # by track
        self._tracker: Tracker | None = None
        self._last_offsets, self._step, self._bearings = np.zeros(0, int), 0, 0

    def add_transmissions(self, transmissions: Iterable["Transmission"]) -> None:
        self._finished += map(annotation_of, transmissions)

    def add(self, reports: Reports, sample_rate: float | None) -> None:
        """Take windows, in order."""
        if not len(reports) or self._bearings >= MAX_ANNOTATIONS:
            return
        self._tracker = self._tracker or Tracker(sample_rate=sample_rate or 1e6)
        tracks = self._tracker.label(reports)
        starts = reports["offset"]
        lengths = self._lengths(reports, sample_rate)
        directions = np.stack([reports["angles"], reports["elevations"]], axis=-1).astype(float)
        sigmas = np.maximum(np.stack([reports["sigmas"], reports["elevation_sigmas"]], axis=-1), LEAST_SIGMA)
        channels = np.column_stack([reports["rx_freq"], reports["bandwidth"]])
        spans = np.column_stack([starts, lengths])
        for track in np.unique(tracks[tracks > 0]).tolist():
            rows, columns = np.nonzero(tracks == track)
            self._follow(track, spans[rows], directions[rows, columns], sigmas[rows, columns], channels[rows])
        horizon = starts[-1] - LONGEST_PAUSE_WINDOWS * lengths[-1]
        for track in [track for track, stay in self._stays.items() if stay.end < horizon]:
            self._finished.append(self._stays.pop(track).annotation())
        if self._bearings >= MAX_ANNOTATIONS:
            log.warning("the recording has %d bearings as annotations, and takes no more", self._bearings)

    def within(self, length: int) -> list[Annotation]:
        """Those on the first ``length`` samples, in order."""
        gathered = [*self._finished, *(stay.annotation() for stay in self._stays.values())]
        return [
            each if each.start + each.count <= length else replace(each, count=length - each.start)
            for each in sorted(gathered, key=lambda each: each.start)
            if each.start < length
        ]

    def _lengths(self, reports: Reports, sample_rate: float | None) -> np.ndarray:
        """Samples in each window. Where the reports do not say, it is the least step between them."""
        steps = np.diff(np.append(self._last_offsets, reports["offset"]))
        self._last_offsets = reports["offset"][-1:]
        if (steps > 0).any():
            least = int(steps[steps > 0].min())
            self._step = min(self._step or least, least)
        lengths = reports["duration"] * (sample_rate or np.nan)
        return np.rint(np.where(np.isnan(lengths), self._step, lengths)).astype(int)

    def _follow(
        self, track: int, spans: np.ndarray, directions: np.ndarray, sigmas: np.ndarray, channels: np.ndarray
    ) -> None:
        """Extend or start stays with one track's windows. Each array is [N, 2]; ``spans`` are start and length."""
        starts, ends = spans[:, 0], spans.sum(axis=1)
        stay = self._stays.pop(track, None)
        pauses = starts - np.append(stay.end if stay else starts[0], ends[:-1]) > LONGEST_PAUSE_WINDOWS * spans[:, 1]
        tolerances = np.maximum(SAME_DEG, SAME_SIGMAS * sigmas)
        first = 0
        while first < len(starts):
            if stay is None:
                stay = _Stay(max(int(starts[first]), 0), 0, directions[first], tuple(channels[first].tolist()))
                pauses[first], self._bearings = False, self._bearings + 1
            steps = wrap(directions[first:] - stay.first)
            strays = pauses[first:] | (np.abs(steps) > tolerances[first:]).any(axis=1)
            strays |= (np.abs(channels[first:] - stay.channel) > 0).any(axis=1)
            if count := int(np.append(strays, True).argmax()):
                weights = sigmas[first : first + count] ** -2.0
                stay.weights += weights.sum(axis=0)
                stay.weighted_steps += (weights * steps[:count]).sum(axis=0)
                stay.sigmas += sigmas[first : first + count].sum(axis=0)
                stay.windows, stay.end, first = stay.windows + count, int(ends[first + count - 1]), first + count
            if first < len(starts):
                self._finished.append(stay.annotation())
                stay = None
        if stay:
            self._stays[track] = stay
