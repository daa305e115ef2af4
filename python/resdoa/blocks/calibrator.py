# SPDX-License-Identifier: GPL-3.0-or-later
"""Calibration inside the running flowgraph."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np
import pmt

from ..arrays.text import ArrayName, as_array
from ..calibration.alignment import Aligner
from ..calibration.corrector import Corrector
from ..calibration.files import FileNames
from ..calibration.listening import Listener, Outcome, Request
from ..calibration.measuring import Measuring
from ..calibration.procedure import adopt, reference_angle
from ..errors import ResdoaError
from ..streams.tags import WindowRun
from .covariance import covariance, covariance_buffer
from .messages import WINDOWS, run_to_pmt
from .window_block import WindowBlock

CALIBRATION = pmt.intern("calibration")

log = logging.getLogger(__name__)


class calibrator(WindowBlock):
    """Measures each channel's gain and phase, and takes them out of the covariances that pass.

    Message input ``command`` takes ``calibrate``: the angle of a transmitter in degrees, or ``"splitter"``. Message
    output ``calibration`` gives a dictionary with ``ok`` and ``message`` and, once measured, ``gain_db``,
    ``phase_deg``, ``gains``, ``residual_deg``, ``snr_db`` and, if known, ``delay_ns`` and ``frequency``. A refused
    measurement leaves the old calibration in force.

    It applies a file's delays at the channel's centre. Measuring them takes the samples, which a finder gives it.

    Args:
        array: The array, its text form or its file.
        path: A calibration file to read at the start and add each measurement to, or gr-doa's files.
    """

    def __init__(self, array: ArrayName, path: FileNames | None = None) -> None:
        self._corrector = Corrector(as_array(array), path)
        elements = self._corrector.array.elements
        super().__init__(elements, [(np.complex64, (elements**2,))], WindowRun(0, 500, 500))
        self._request: tuple[Measuring, float | None] | None = None
        self._windows: covariance | None = None
        self._listener = Listener()
        self.set_min_output_buffer(0, covariance_buffer(elements))
        self.message_port_register_out(CALIBRATION)
        self.accept_commands({"calibrate": self.calibrate})

    def work_on_samples_of(self, windows: covariance) -> None:
        """Measure in the samples that ``windows`` takes, and take delays out of them there."""
        self._windows = windows
        windows.prepare_samples(Aligner(self._corrector, self._listener))

    def calibrate(self, angle: float | str | None = None) -> None:
        """Measure what comes next: from a splitter, or from a transmitter at ``angle`` degrees."""
        degrees = reference_angle(angle)
        if self._windows:
            measuring = Measuring(self._windows.channel, self._windows.remove_dc, whole_band=degrees is None)
            conclude = partial(adopt, corrector=self._corrector, angle=degrees)
            self._listener.request = Request(measuring, conclude, self._tell)
        else:
            self._request = Measuring(), degrees

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        count = min(len(inputs[0]), len(outputs[0]))
        for start, matrices, run in self.runs(inputs[0][:count]):
            corrected, tagged = self._corrector.correct(matrices, run)
            outputs[0][start : start + len(matrices)] = corrected.reshape(len(matrices), -1)
            self.add_item_tag(0, self.nitems_written(0) + start, WINDOWS, run_to_pmt(tagged))
            if self._request:
                self._measure(*self._request, matrices, run)
        self.consume_each(count)
        return count

    def _measure(self, measuring: Measuring, angle: float | None, matrices: np.ndarray, run: WindowRun) -> None:
        try:
            measuring.add_windows(matrices, run)
            if not measuring.is_complete:
                return
            outcome = adopt(measuring, self._corrector, angle)
        except ResdoaError as error:
            outcome = {"ok": False, "message": str(error)}
        self._request = None
        self._tell(outcome)

    def _tell(self, outcome: Outcome) -> None:
        message = outcome["message"] if outcome["ok"] else f"calibration refused: {outcome['message']}"
        log.warning(message)
        self.message_port_pub(CALIBRATION, pmt.to_pmt({**outcome, "message": message}))
