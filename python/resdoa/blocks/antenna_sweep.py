# SPDX-License-Identifier: GPL-3.0-or-later
"""Measures an array's antennas inside a running flowgraph."""

import logging
import os
from collections.abc import Sequence
from functools import partial

import pmt

from .. import checks
from ..arrays.text import ArrayName, as_array
from ..calibration.corrector import Corrector
from ..calibration.files import FileNames
from ..calibration.listening import Outcome
from ..calibration.measuring import Measuring
from ..calibration.procedure import adopt
from ..calibration.progress import SweepInProgress
from ..calibration.takes import take_from
from ..errors import ParameterError, ResdoaError
from .reference_meter import reference_meter

OUTCOME, PROMPT = pmt.intern("outcome"), pmt.intern("prompt")

log = logging.getLogger(__name__)


class antenna_sweep(reference_meter):
    """Takes one transmitter at known angles on L streams, and writes the array file with the measured response.

    Message input ``command`` takes ``take``: the transmitter's angle in degrees, or ``"next"`` for the next planned
    one; ``calibrate``, which is ``"splitter"``; ``finish``; and ``freq``. Once every planned angle has a take, each
    take writes the file and its plot. Message output ``outcome`` gives a dictionary with ``ok`` and ``message``, and
    ``prompt`` a line of text for a QT GUI Message Edit Box.

    Args:
        array: The geometry: an array, its text form or its file.
        path: The array file to write. The takes are kept beside it, and a later sweep adds to them.
        angles: The planned angles. Left out, every 10 degrees over the array's view.
        calibration: The receivers' calibration file, if there is one.
        frequency: Tuned frequency in Hz, until a tag or message gives another.
        sample_rate: In Hz, for streams with no ``rx_rate`` tag.
        offset: Hz from the tuned frequency to the transmitter.
        bandwidth: The width in Hz that is heard there. Left out, the whole stream.
        remove_dc: Whether a constant is the receiver's offset.
        settling: Seconds to let pass before each take, for the samples already on their way.
    """

    def __init__(
        self,
        array: ArrayName,
        path: str | os.PathLike[str],
        angles: Sequence[float] | None = None,
        *,
        calibration: FileNames | None = None,
        frequency: float | None = None,
        sample_rate: float | None = None,
        offset: float = 0.0,
        bandwidth: float | None = None,
        remove_dc: bool = True,
        settling: float = 0.5,
    ) -> None:
        ideal = as_array(array).with_pattern(None)
        self._corrector, self._progress = Corrector(ideal, calibration), SweepInProgress(ideal, path, angles)
        self._settling = checks.number("settling", settling, 0, 60)
        super().__init__(ideal.elements, sample_rate, frequency, offset, bandwidth, remove_dc)
        self.message_port_register_out(OUTCOME)
        self.message_port_register_out(PROMPT)
        self.accept_commands(
            {
                "take": self.take,
                "calibrate": self.calibrate,
                "finish": lambda _: self.finish(),
                "freq": self.set_frequency,
            }
        )

    def start(self) -> bool:
        earlier = f"adding to the {len(self._progress.takes)} takes in {self._progress.takes_path}; "
        self.message_port_pub(PROMPT, pmt.intern(earlier * bool(self._progress.takes) + self._progress.prompt()))
        return super().start()

    def take(self, angle: float | str = "next") -> None:
        """Measure the transmitter, which now stands at ``angle`` degrees, or at the next planned angle."""
        if angle == "next" and not self._progress.to_go:
            raise ParameterError("every planned angle has its take: give the angle of any other")
        degrees = self._progress.to_go[0] if angle == "next" else angle
        degrees = checks.number('take, unless it is "next",', degrees, -360, 360)
        self.measure(partial(self._add, angle=degrees), self._tell, wait=self._settling)

    def calibrate(self, reference: str = "splitter") -> None:
        """Measure the receivers from a splitter, so that the takes hold the antennas alone."""
        checks.choice("a sweep's calibrate", reference, ("splitter",))
        conclude = partial(adopt, corrector=self._corrector, angle=None)
        self.measure(conclude, self._tell, whole_band=True, wait=self._settling)

    def finish(self) -> None:
        """Write the array file from the takes so far."""
        self._tell(self._conclude())

    def _add(self, measuring: Measuring, angle: float) -> Outcome:
        self._progress.add(take_from(measuring, self._corrector, angle))
        return {"ok": True, "message": f"took {angle:g} degrees"} if self._progress.to_go else self._conclude()

    def _conclude(self) -> Outcome:
        try:
            return {"ok": True, "message": "; ".join(self._progress.conclude())}
        except (ResdoaError, OSError) as error:
            return {"ok": False, "message": f"{error}. The takes are kept"}

    def _tell(self, outcome: Outcome) -> None:
        text = f"{'' if outcome['ok'] else 'refused: '}{outcome['message']}"
        if self._progress.to_go:
            text += f"; {self._progress.prompt()}"
        log.warning(text)
        self.message_port_pub(OUTCOME, pmt.to_pmt(outcome))
        self.message_port_pub(PROMPT, pmt.intern(text))
