# SPDX-License-Identifier: GPL-3.0-or-later
"""Calibration inside the running flowgraph."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pmt

from .. import checks
from ..arrays.array import Array
from ..arrays.text import as_array
from ..calibration.files import Entry, save_calibration
from ..calibration.procedure import Corrector, Measuring
from ..errors import ResdoaError
from ..streams.tags import WindowRun
from .covariance import covariance_buffer
from .messages import WINDOWS, run_to_pmt
from .window_block import WindowBlock

CALIBRATION = pmt.intern("calibration")

log = logging.getLogger(__name__)


class calibrator(WindowBlock):
    """Measures each channel's gain and phase, and takes them out of the covariances that pass.

    Message input ``command`` takes ``calibrate``: the angle of a transmitter in degrees, or ``"splitter"``. Message
    output ``calibration`` gives a dictionary with ``ok`` and ``message`` and, once measured, ``gain_db``,
    ``phase_deg``, ``residual_deg`` and ``snr_db``. A refused measurement leaves the old calibration in force.

    Args:
        array: The array, or text such as ``"uca:5:0.2m"``.
        path: A calibration file to read at the start and add each measurement to.
    """

    def __init__(self, array: Array | str, path: str | os.PathLike[str] | None = None) -> None:
        self._array, self._path = as_array(array), Path(path).expanduser() if path else None
        elements = self._array.elements
        self._corrector = Corrector(elements, self._path)
        super().__init__(elements, [(np.complex64, (elements**2,))], WindowRun(0, 500, 500))
        self._measuring: Measuring | None = None
        self.set_min_output_buffer(0, covariance_buffer(elements))
        self.message_port_register_out(CALIBRATION)
        self.obey({"calibrate": lambda reference: self.calibrate(None if reference in ("splitter",) else reference)})

    def calibrate(self, angle: float | None = None) -> None:
        """Measure the next windows: from a splitter, or from a transmitter at ``angle`` degrees."""
        if angle is not None:
            angle = checks.number('calibrate, unless it is "splitter",', angle, -360, 360)
        self._measuring = Measuring(self._array, angle)

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        count = min(len(inputs[0]), len(outputs[0]))
        for start, matrices, run in self.runs(inputs[0][:count]):
            corrected, marked = self._corrector.correct(matrices, run)
            outputs[0][start : start + len(matrices)] = corrected.reshape(len(matrices), -1)
            self.add_item_tag(0, self.nitems_written(0) + start, WINDOWS, run_to_pmt(marked))
            if self._measuring:
                self._measure(self._measuring, matrices, run)
        self.consume_each(count)
        return count

    def _measure(self, measuring: Measuring, matrices: np.ndarray, run: WindowRun) -> None:
        outcome: dict[str, object] = {"ok": False}
        try:
            if not measuring.add(matrices, run):
                return
            measurement = measuring.result()
            entry = Entry.of(measurement, run.marks.rx_freq)
            self._corrector.calibrations.add(entry)
            text = (
                f"calibrated at {measurement.snr_db:.0f} dB with a residual of {measurement.residual_deg:.2f} degrees"
            )
            outcome = {"ok": True, "residual_deg": measurement.residual_deg, "snr_db": measurement.snr_db}
            outcome |= {"gain_db": np.float32(entry.gain_db), "phase_deg": np.float32(entry.phase_deg)}  # type: ignore[arg-type]
            if self._path:
                save_calibration(self._path, entry)
        except (ResdoaError, OSError) as error:
            text = f"{text}, but not saved: {error}" if outcome["ok"] else f"calibration refused: {error}"
        self._measuring = None
        log.warning(text)
        self.message_port_pub(CALIBRATION, pmt.to_pmt({**outcome, "message": text}))
