# SPDX-License-Identifier: GPL-3.0-or-later
"""When a KrakenSDR may be retuned, and when its frames can be believed again. No sockets here.

Every write of a frequency gives each tuner a new phase, and Heimdall does not always notice:

* V1 recalibrates only if the frequency differs, and only if it changes while the server is tracking.
* V2 recalibrates only after a step of over 1 kHz, and never after a hop of its own scanner.
* V2 abandons a calibration when a setting comes, and at start-up that leaves the samples unaligned.
* V2 heads each packet with its state at sending, which is newer than the samples.
"""

import math
import threading
import time
from typing import NamedTuple

from .. import checks
from .heimdall import Frame, v1_gain_tenths

FREQUENCIES = {1: (24e6, 1766e6), 2: (24e6, 6e9)}  # standard tuners end at 1766 MHz; V2 also has a wideband model
GAINS = (0, 50)
SAME_FREQUENCY_HZ = {1: 0.5, 2: 1300.0}  # V2's 1 kHz, and its header's rounding to float32 at 6 GHz
SAME_GAIN_DB = 0.15  # V2 truncates to tenths
SETTLING_SECONDS = {1: 0.0, 2: 0.2}  # V2 queues up to 0.11 s of samples behind its USB transfers
RETUNE_SECONDS = 15.0  # after which a retune that never showed is sent again
FIRST_GAIN_SECONDS = 4.0  # the longest wait for our gain on connecting; V1 takes three frames
SCANNER_POLL_SECONDS = 1.0
DETOUR_HZ = 10e3


class Request(NamedTuple):
    """Set the ``frequency`` or the ``gain``, or ask about the ``scanner``."""

    name: str
    value: float = 0.0


class KrakenTuning:
    """Holds the wanted settings, and watches the frames to say what to send and what to withhold. Thread-safe.

    Attributes:
        frequency: Wanted, in Hz. None leaves the server's.
        gain: Wanted, in dB. None leaves the server's.
        refusal: Why the server will not tune to that frequency, if it has said so.
    """

    def __init__(self, protocol: int) -> None:
        self._protocol, self._lock = protocol, threading.Lock()
        self.frequency_range = FREQUENCIES[protocol]
        self.frequency: float | None = None
        self.gain: float | None = None
        self.refusal = ""
        self._latest: Frame | None = None
        self._frequency_unsent = self._gain_unsent = False
        self._gain_sent: float | None = None  # which the header may not show yet
        self._retuning_to: float | None = None
        self._retune_deadline = self._first_gain_deadline = self._next_scanner_poll = 0.0
        self._settling = 0.0  # seconds of samples still to withhold
        self._hops = 0
        self._phases_lost = False  # the tuners have moved, and the server has not noticed
        self._scanner_idle = False

    def set_frequency(self, frequency: float) -> None:
        frequency = round(checks.number("frequency in Hz", frequency, *self.frequency_range))
        with self._lock:
            self.frequency, self._frequency_unsent, self.refusal = frequency, True, ""

    def set_gain(self, gain: float) -> None:
        gain = checks.number("gain in dB", gain, *GAINS)
        with self._lock:
            self._gain_unsent |= gain != self.gain
            self.gain = gain

    def forget_frames(self) -> None:
        """The data connection is new, so anything may have happened."""
        with self._lock:
            self._latest, self._settling = None, SETTLING_SECONDS[self._protocol]
            self._first_gain_deadline = time.monotonic() + FIRST_GAIN_SECONDS

    def forget_requests(self) -> None:
        """The control connection is new, so the server may not have our settings."""
        with self._lock:
            self._frequency_unsent = self._gain_unsent = True

    def reason_to_withhold(self, frame: Frame, seconds: float) -> str | None:
        """Take in a fresh frame that lasts ``seconds``. None if it may pass; the reason is empty if it is routine."""
        with self._lock:
            self._follow(frame)
            settled = self._settling <= 0
            self._settling = self._settling - seconds if frame.calibrated else SETTLING_SECONDS[self._protocol]
            if self.refusal or frame.hindrance:
                return self.refusal or frame.hindrance
            if self._phases_lost:
                return "it has scanned or been retuned without calibrating: stop Heimdall's scanner if that is running"
            if not frame.calibrated:
                return ""
            if self.frequency and not self._is_at(frame, self.frequency):
                if self._frequency_unsent or self._retuning_to:
                    return f"waiting for it to tune to {self.frequency / 1e6:.9g} MHz"
                return f"another program has tuned it to {frame.frequency / 1e6:.9g} MHz"
            if self._has_gain(frame):
                self._first_gain_deadline = 0.0
            awaiting_gain = time.monotonic() < self._first_gain_deadline
            return None if settled and not self._retuning_to and not awaiting_gain else ""

    def take_requests(self) -> list[Request]:
        """What to send now, in order."""
        with self._lock:
            requests = self._gain_request() + self._frequency_requests()
            if requests:
                self._settling = SETTLING_SECONDS[self._protocol]
            return requests + self._scanner_request()

    def note_scanner(self, running: bool) -> None:
        with self._lock:
            self._scanner_idle = not running

    def note_refusal(self, message: str) -> None:
        """The server will not tune to the frequency that it was sent."""
        with self._lock:
            if self._retuning_to and self._retuning_to == self.frequency:
                self.refusal = f"it cannot tune to {self._retuning_to / 1e6:.9g} MHz: {message}"
            self._retuning_to = None

    def _is_at(self, frame: Frame, frequency: float) -> bool:
        return abs(frame.frequency - frequency) <= SAME_FREQUENCY_HZ[self._protocol]

    def _has_gain(self, frame: Frame) -> bool:
        if self.gain is None:
            return True
        expected = v1_gain_tenths(self.gain) / 10 if self._protocol == 1 else self.gain
        return abs(frame.gain - expected) < SAME_GAIN_DB

    def _follow(self, frame: Frame) -> None:
        before, self._latest = self._latest, frame
        moved = before is not None and frame.frequency != before.frequency
        if moved or (before is not None and frame.gain != before.gain):
            self._settling = SETTLING_SECONDS[self._protocol]
        nudged = moved and before is not None and self._is_at(frame, before.frequency)
        hopped = frame.hopping or frame.hops not in (0, self._hops)
        self._hops = frame.hops
        if hopped or nudged:
            self._phases_lost, self._scanner_idle = True, False
        elif frame.recalibrating:
            self._phases_lost = False
        if self._retuning_to and self._is_at(frame, self._retuning_to):
            self._retuning_to = None
        elif self._retuning_to and time.monotonic() > self._retune_deadline:
            self._retuning_to, self._frequency_unsent = None, True

    def _gain_request(self) -> list[Request]:
        gain, frame = self.gain, self._latest
        if gain is None or not self._gain_unsent:
            return []
        # V1 keeps a gain until its calibration is over. Its header does not show AGC, which a gain turns off.
        at_once = self._protocol == 1 and self._gain_sent != gain
        if not at_once:
            if not frame or not frame.tunable or self._phases_lost:
                return []
            if self._gain_sent in (None, gain) and self._has_gain(frame):
                self._gain_unsent = False
                return []
        self._gain_unsent, self._gain_sent = False, gain
        return [Request("gain", gain)]

    def _frequency_requests(self) -> list[Request]:
        frame = self._latest
        if not frame or not frame.tunable or self._retuning_to or self.refusal:
            return []
        target = self.frequency or frame.frequency
        if self._phases_lost:
            if not self._scanner_idle:
                return []
            # There is no command to recalibrate, but a step aside and back does it.
            steps = [target + math.copysign(DETOUR_HZ, 100e6 - target), target]
        else:
            steps = [target] if self._frequency_unsent and not self._is_at(frame, target) else []
        self._frequency_unsent = self._scanner_idle = False
        if steps:
            self._retuning_to, self._retune_deadline = target, time.monotonic() + RETUNE_SECONDS
        return [Request("frequency", step) for step in steps]

    def _scanner_request(self) -> list[Request]:
        if not self._phases_lost or time.monotonic() < self._next_scanner_poll:
            return []
        self._next_scanner_poll = time.monotonic() + SCANNER_POLL_SECONDS
        return [Request("scanner")]
