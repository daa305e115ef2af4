# SPDX-License-Identifier: GPL-3.0-or-later
"""One source's signal, with the others nulled."""

import threading
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pmt

from .. import checks
from ..arrays.text import ArrayName, as_array
from ..beamforming.receiver import BeamReceiver
from ..calibration.files import FileNames
from ..calibration.procedure import entry_of
from ..streams.reports import Reports
from ..streams.tags import StreamTags
from .base import CALL_ITEMS
from .messages import Pmt, settings_of
from .report_block import ReportBlock

CALIBRATION = pmt.intern("calibration")


class beamformer(ReportBlock):
    """L streams in and one out: the source at ``angle``, at its level on one element, with the other sources nulled.

    Without a channel, the output lines up with the inputs sample for sample. Message input ``command`` takes ``angle``,
    ``elevation``, ``track``, ``freq``, ``offset`` and ``bandwidth``. Input ``doa`` takes a tracker's or a survey's
    reports, and ``calibration`` a finder's messages of that name.

    Args:
        array: The array, its file, or text such as ``"uca:5:0.2m"``.
        angle: Degrees clockwise from forward. An error of several degrees costs nothing.
        elevation: Degrees up.
        track: An identity in the reports on ``doa`` to follow. Until it appears, the beam stays at ``angle``.
        frequency: Tuned frequency in Hz, until a tag or message gives another.
        sample_rate: In Hz. A channel needs it; otherwise it serves streams with no ``rx_rate`` tag.
        offset: Hz from the tuned frequency to the channel's centre, which is mixed to 0 Hz.
        bandwidth: The channel's width in Hz. Left out, the whole stream is used.
        decimation: Of the channel. Left out, it is the most that leaves twice the bandwidth.
        calibration: A calibration file to read.

    Attributes:
        receiver: Its :class:`BeamReceiver`, which tells the ``aim`` and the ``decimation``.
    """

    def __init__(
        self,
        array: ArrayName,
        angle: float = 0.0,
        *,
        elevation: float = 0.0,
        track: int | None = None,
        frequency: float | None = None,
        sample_rate: float | None = None,
        offset: float = 0.0,
        bandwidth: float | None = None,
        decimation: int | None = None,
        calibration: FileNames | None = None,
    ) -> None:
        array = as_array(array)
        self.receiver = BeamReceiver(array, frequency, sample_rate, offset, bandwidth, decimation, calibration or None)
        self._lock = threading.Lock()
        self.receiver.turn(angle, elevation)
        self.set_track(track)
        super().__init__([np.complex64] * array.elements, [np.complex64])
        self.ask_for_long_calls()
        self.set_min_output_buffer(0, CALL_ITEMS // self.receiver.decimation)
        self.listen(CALIBRATION, self._take_calibration)
        self.accept_commands(
            {
                "angle": self.set_angle,
                "elevation": self.set_elevation,
                "track": self.set_track,
                "freq": self.set_frequency,
                "offset": self.set_offset,
                "bandwidth": self._widen_towards,
            }
        )

    def set_angle(self, angle: float) -> None:
        """Turn to ``angle``, and stop following any track."""
        with self._lock:
            self.receiver.turn(angle, self.receiver.aim[1])
            self.receiver.track = None

    def set_elevation(self, elevation: float) -> None:
        with self._lock:
            self.receiver.turn(self.receiver.aim[0], elevation)

    def set_track(self, track: int | None) -> None:
        self.receiver.track = None if track is None else checks.whole("track", track, 1)

    def set_frequency(self, frequency: float | None) -> None:
        with self._lock:
            self.receiver.take_tags(StreamTags(rx_freq=checks.optional("frequency", frequency)))

    def set_offset(self, offset: float) -> None:
        with self._lock:
            self.receiver.change_channel(offset=offset)

    def set_bandwidth(self, bandwidth: float) -> None:
        with self._lock:
            self.receiver.change_channel(bandwidth=bandwidth)

    def take(self, reports: Reports) -> None:
        with self._lock:
            self.receiver.follow(reports)

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        count, made = min(*map(len, inputs), len(outputs[0]) * self.receiver.decimation), 0
        tags = self.tags_ahead(count)
        with self._lock:
            for start, end in pairwise(sorted({0, *tags, count})):
                if start in tags:
                    self.receiver.take_tags(tags[start])
                chunk = self.receiver.process(np.stack([stream[start:end] for stream in inputs]))
                self.tag_outputs(1, made, chunk.tags)
                outputs[0][made : made + chunk.samples.size] = chunk.samples[0]
                made += chunk.samples.size
        if count and not self.receiver.beam:
            self.complain("silent until it knows the frequency, which an array in metres needs")
        self.consume_each(count)
        return made

    def _widen_towards(self, bandwidth: float) -> None:
        """A command may drive a finder too, whose channel can be wider than this block's output."""
        self.set_bandwidth(min(bandwidth, self.receiver.widest))

    def _take_calibration(self, message: Pmt) -> None:
        outcome = settings_of(message)
        if outcome["ok"]:
            with self._lock:
                self.receiver.take_calibration(entry_of(outcome))
