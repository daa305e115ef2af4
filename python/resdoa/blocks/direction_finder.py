# SPDX-License-Identifier: GPL-3.0-or-later
"""Streams to angles in one block."""

import os
from typing import TYPE_CHECKING

from gnuradio import gr

from ..arrays.text import ArrayName, as_array
from ..calibration.files import FileNames
from ..errors import ParameterError
from ..estimation.estimates import SPECTRUM_POINTS
from ..streams.dwells import DWELL_SECONDS
from .angle_estimator import angle_estimator
from .base import Block, HierarchicalBlock, streams
from .calibrator import calibrator
from .covariance import covariance

if TYPE_CHECKING:
    from ..locating.positions import PositionSpec


class direction_finder(HierarchicalBlock):
    """Finds the directions of the signals in L coherent streams.

    It chains :class:`covariance` of one channel, :class:`calibrator` and :class:`angle_estimator`, and has the last
    one's outputs. Message input ``command`` takes ``freq``, ``offset``, ``bandwidth`` and ``calibrate``, and message
    output ``calibration`` tells how a calibration went.

    Args:
        array: The array, text such as ``"uca:5:0.2m"``, or an array file.
        snapshots: Samples in a window, counted after any channel filter.
        tags: Put a ``doa`` tag on each item.
        messages: Send a ``doa`` message for each window.
        frequency: Tuned frequency in Hz, until a tag or message gives another.
        sample_rate: In Hz, for streams with no ``rx_rate`` tag.
        offset: Hz from the tuned frequency to the channel's centre.
        bandwidth: The channel's width in Hz. Left out, the whole stream is used.
        calibration: A calibration file to read and add to, gr-doa's two files, or True to calibrate without one.
        overlap: Samples that each window shares with the next.
        averaging: Each estimate uses the mean of this many consecutive windows.
        remove_dc: Slowly remove each receiver's DC offset.
        model: See :class:`Estimator`, as for the next three.
        method: ``"network"``, or a classical method.
        sources: A classical method's source count, or its counting rule.
        forward_backward: Whether a classical method averages forward and backward.
        elevation: Also estimate elevation, on an array that is not a line.
        sector: From and to, in degrees clockwise: where sources are known to be.
        window_seconds: A window's length in time, in place of ``snapshots``. It needs the sample rate or its tag.
        position: Where the array is: ``(latitude, longitude, heading)``, ``"gpsd"``, ``"nmea:DEVICE"`` or a track.
        dwell_seconds: The longest time over which a bearing for people to read is summed, or None for no dwells.

    Attributes:
        stages: Its Python blocks, in order.
    """

    def __init__(
        self,
        array: ArrayName,
        snapshots: int = 500,
        tags: bool = True,
        messages: bool = True,
        *,
        frequency: float | None = None,
        sample_rate: float | None = None,
        offset: float = 0.0,
        bandwidth: float | None = None,
        calibration: FileNames | bool = False,
        overlap: int = 0,
        averaging: int = 1,
        remove_dc: bool = True,
        model: str | os.PathLike[str] | None = None,
        method: str = "network",
        sources: int | str | None = None,
        forward_backward: bool = False,
        elevation: bool = False,
        sector: tuple[float, float] | None = None,
        window_seconds: float | None = None,
        position: "PositionSpec | None" = None,
        dwell_seconds: float | None = DWELL_SECONDS,
    ) -> None:
        array = as_array(array)
        self._windows = covariance(
            array.elements, snapshots, overlap, averaging, remove_dc, sample_rate, frequency,
            offset=offset, bandwidth=bandwidth, window_seconds=window_seconds,
        )  # fmt: skip
        self.estimator = angle_estimator(
            array, self._windows.snapshots or 500, frequency and frequency + offset, model, method, sources,
            forward_backward, tags, messages, elevation=elevation, sector=sector, position=position,
            dwell_seconds=dwell_seconds,
        )  # fmt: skip
        self.calibrator = calibrator(array, None if calibration is True else calibration) if calibration else None
        if self.calibrator:
            self.calibrator.work_on_samples_of(self._windows)
        item_sizes = [gr.sizeof_float * (array.elements - 1), gr.sizeof_float * SPECTRUM_POINTS]
        super().__init__(type(self).__name__, streams(array.elements), gr.io_signature.makev(2, 2, item_sizes))

        self.stages: list[Block] = [stage for stage in (self._windows, self.calibrator, self.estimator) if stage]
        for port in range(array.elements):
            self.connect((self, port), (self._windows, port))
        self.connect(*self.stages, self)
        self.connect((self.estimator, 1), (self, 1))

        self._windows.setters["calibrate"] = self.calibrate
        self.message_port_register_hier_in("command")
        self.msg_connect(self, "command", self._windows, "command")
        for name in ("doa", "batch", "dwell", "spectrum", "angle", "calibration"):
            self.message_port_register_hier_out(name)
            if sender := self.calibrator if name == "calibration" else self.estimator:
                self.msg_connect(sender, name, self, name)

    def set_frequency(self, frequency: float | None) -> None:
        self._windows.set_frequency(frequency)

    def set_offset(self, offset: float) -> None:
        self._windows.set_offset(offset)

    def set_bandwidth(self, bandwidth: float | None) -> None:
        self._windows.set_bandwidth(bandwidth)

    def calibrate(self, angle: float | str | None = None) -> None:
        """Measure the channels now: from a splitter, or from a transmitter at ``angle`` degrees."""
        if not self.calibrator:
            raise ParameterError("calibration is off: make the finder with calibration=True, or with a file")
        self.calibrator.calibrate(angle)
