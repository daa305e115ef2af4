# SPDX-License-Identifier: GPL-3.0-or-later
"""Recording."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .. import checks
from ..arrays.array import Array
from ..arrays.text import as_array
from ..recordings.sigmf_writer import SigmfWriter
from ..streams.tags import StreamTags
from .base import WORK_DONE, Block
from .messages import DOA, report_from_pmt


class sigmf_sink(Block):
    """Records L streams as one SigMF recording, with the geometry, and with retunes and gaps as captures.

    Message input ``doa`` takes the reports of a finder on the same streams, and stores their bearings as annotations.
    Message input ``command`` takes ``freq``. A recording that is killed midway still opens.

    Args:
        path: The recording's name, with or without ``.sigmf-meta``.
        array: The array, or text such as ``"uca:5:0.2m"``.
        sample_rate: In Hz, for streams with no ``rx_rate`` tag.
        frequency: Tuned frequency in Hz, until a tag or message gives another.
        description: Stored as ``core:description``.
        overwrite: Replace a recording of that name.
        seconds: Stop after this much signal. Left out, it records until the flowgraph stops.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        array: Array | str,
        sample_rate: float | None = None,
        frequency: float | None = None,
        description: str = "",
        overwrite: bool = False,
        seconds: float | None = None,
    ) -> None:
        array = as_array(array)
        start = StreamTags(
            rx_rate=checks.optional("sample_rate", sample_rate), rx_freq=checks.optional("frequency", frequency)
        )
        self.writer = SigmfWriter(Path(path), array, start, description, overwrite)
        self._seconds, self._rate = checks.optional("seconds", seconds), start.rx_rate
        super().__init__([np.complex64] * array.elements)
        self._retune: StreamTags | None = None
        self.listen(DOA, lambda message: self.writer.annotate(report_from_pmt(message)))
        self.obey({"freq": self.set_frequency})

    def set_frequency(self, frequency: float | None) -> None:
        self._retune = StreamTags(rx_freq=checks.optional("frequency", frequency))

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        available, start = min(map(len, inputs)), 0
        marks = self.marks_ahead(available)
        if retune := self._retune:
            self._retune = None
            self.writer.mark(retune)
        for end in (*(index for index in marks if index), available):
            if start in marks:
                self.writer.mark(marks[start])
                self._rate = marks[start].rx_rate or self._rate
            room = round(self._seconds * self._rate) - self.writer.length if self._seconds and self._rate else np.inf
            self.writer.write([stream[start : int(min(end, start + max(room, 0)))] for stream in inputs])
            if room <= end - start:
                return WORK_DONE
            start = end
        self.consume_each(available)
        return available

    def stop(self) -> bool:
        self.drain(DOA)
        try:
            self.writer.close()
        except OSError as error:
            self.fail(error)
        return True
