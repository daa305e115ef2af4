# SPDX-License-Identifier: GPL-3.0-or-later
"""Measurements from chunks of samples, such as a recording's, with no flowgraph."""

from collections.abc import Callable, Iterable, Iterator

from ..errors import CalibrationError
from ..streams.tags import Chunk, StreamTags, Timeline
from .measuring import Measuring


def measure_at(
    chunks: Iterable[Chunk], known: StreamTags, starts: Iterable[int], begin: Callable[[], Measuring]
) -> Iterator[Measuring | CalibrationError]:
    """One measurement, or its refusal, from each of the rising sample indices ``starts`` that the chunks reach.

    A measurement ends when it is complete, at the next start, or with the chunks. ``known`` fills in for tags.
    """
    timeline, position, pending = Timeline(known), 0, iter(starts)
    start, measuring = next(pending, None), None
    for samples, tags in chunks:
        timeline.update(position, tags)
        while samples.shape[1]:
            if start is not None and start <= position:
                if measuring:
                    yield measuring
                start, measuring = next(pending, None), begin()
                continue
            count = samples.shape[1] if start is None else min(samples.shape[1], start - position)
            if measuring:
                try:
                    measuring.add_samples(samples[:, :count], timeline.at(position))
                    finished: Measuring | CalibrationError | None = measuring if measuring.is_complete else None
                except CalibrationError as refusal:
                    finished = refusal
                if finished:
                    yield finished
                    measuring = None
            if start is None and not measuring:
                return
            samples, position = samples[:, count:], position + count
    if measuring:
        yield measuring
