# SPDX-License-Identifier: GPL-3.0-or-later
"""Recording."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .. import checks
from ..arrays.array import Array
from ..arrays.text import as_array
from ..errors import ParameterError, ResdoaError
from ..recordings.sigmf_writer import SigmfWriter
from ..streams.reports import Reports
from ..streams.tags import StreamTags
from .base import WORK_DONE, optional_positions
from .messages import Pmt
from .recording_source import recording_source
from .report_block import ReportBlock
from .survey_messages import TRANSMISSIONS, transmissions_from_pmt

if TYPE_CHECKING:
    from ..locating.positions import PositionSpec


class sigmf_sink(ReportBlock):
    """Records L streams as one SigMF recording, with the array, and with retunes, gaps and positions as captures.

    Message inputs ``doa`` and ``transmissions`` take what a finder and a survey report of the same streams, and store
    it as annotations. Message input ``command`` takes ``freq``. A recording that is killed midway still opens.

    Args:
        path: The recording's name, with or without ``.sigmf-meta``.
        array: The array, its file, or text such as ``"uca:5:0.2m"``. A measured response is stored too.
        sample_rate: In Hz, for streams with no ``rx_rate`` tag.
        frequency: Tuned frequency in Hz, until a tag or message gives another.
        description: Stored as ``core:description``.
        overwrite: Replace a recording of that name, unless it is being played.
        seconds: Stop after this much signal. Left out, it records until the flowgraph stops.
        position: Where the array is, as for the finder. Left out, it is what the tags or the reports say.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        array: Array | str | os.PathLike[str],
        sample_rate: float | None = None,
        frequency: float | None = None,
        description: str = "",
        overwrite: bool = False,
        seconds: float | None = None,
        position: "PositionSpec | None" = None,
    ) -> None:
        array = as_array(array)
        start = StreamTags(
            rx_rate=checks.optional("sample_rate", sample_rate), rx_freq=checks.optional("frequency", frequency)
        )
        self._positions = optional_positions(position)
        self.writer = SigmfWriter(Path(path), array, start, description, overwrite, self._positions)
        self._seconds = checks.optional("seconds", seconds)
        super().__init__([np.complex64] * array.elements)
        self._retune: StreamTags | None = None
        self.listen(TRANSMISSIONS, self._take_transmissions)
        self.accept_commands({"freq": self.set_frequency})

    def set_frequency(self, frequency: float | None) -> None:
        self._retune = StreamTags(rx_freq=checks.optional("frequency", frequency))

    def take(self, reports: Reports) -> None:
        self.writer.annotate(reports)

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        if self.failure:
            return WORK_DONE
        available, start = min(map(len, inputs)), 0
        tags = self.tags_ahead(available)
        if retune := self._retune:
            self._retune = None
            self.writer.tag(retune)
        for end in (*(index for index in tags if index), available):
            if start in tags:
                self.writer.tag(tags[start])
            room = self._room()
            self.writer.write([stream[start : int(min(end, start + room))] for stream in inputs])
            if room <= end - start:
                return WORK_DONE
            start = end
        self.consume_each(available)
        return available

    def start(self) -> bool:
        try:
            for source in list(recording_source.unfinished.values()):
                self.writer.spare(source.recording.files)
            if self._positions:
                self._positions.start()
        except (ResdoaError, OSError) as error:
            self.fail(error)
        return super().start()

    def stop(self) -> bool:
        super().stop()
        self.drain(TRANSMISSIONS)
        if self._positions:
            self._positions.stop()
        try:
            self.writer.close()
        except OSError as error:
            self.fail(error)
        return True

    def _room(self) -> float:
        """Samples that may still be written."""
        if not self._seconds:
            return math.inf
        if not (rate := self.writer.sample_rate):
            raise ParameterError("stopping after some seconds needs the sample rate: set it")
        return max(round(self._seconds * rate) - self.writer.length, 0)

    def _take_transmissions(self, message: Pmt) -> None:
        self.writer.annotate_transmissions(transmissions_from_pmt(message))
