# SPDX-License-Identifier: GPL-3.0-or-later
"""The KrakenSDR, through its Heimdall server."""

import logging
from dataclasses import asdict

import pmt

from ..radios.kraken import KrakenClient, Status
from ..streams.tags import Chunk
from .source_block import SourceBlock

STATUS = pmt.intern("status")

log = logging.getLogger(__name__)


class kraken_source(SourceBlock):
    """Calibrated streams from a KrakenSDR or KerberosSDR.

    Frames taken with the noise source on, before synchronisation, in a cooldown or at an old frequency never pass.
    A new frequency is sent when the server can calibrate it, and nothing passes until it has.
    Tags: ``rx_time``, ``rx_rate``, ``rx_freq``, ``rx_gap``, ``calibrated`` and ``overdrive``. Message input ``command``
    takes ``freq`` and ``gain``. Message output ``status`` gives ``state``, ``detail``, ``withheld`` and ``lost``.

    Args:
        host: Where Heimdall runs.
        channels: Its number of channels.
        frequency: In Hz. Left out, it stays as the server has it.
        gain: In dB, from 0 to 50. Left out, it stays as the server has it.
        protocol: 1 for heimdall_daq_fw (ports 5000 and 5001), 2 for the V2 suite (8091 and 8092).
        port: The data port, if not the usual one. Control is on the next.
        first_wait: Seconds after which to fail if no frame has ever come. With it, a frequency that the server
            refuses is a failure too. Left out, it keeps trying.

    Attributes:
        frequency_range: The lowest and highest frequency that it takes, in Hz.
    """

    def __init__(
        self,
        host: str = "127.0.0.1",
        channels: int = 5,
        frequency: float | None = None,
        gain: float | None = None,
        protocol: int = 1,
        port: int | None = None,
        first_wait: float | None = None,
    ) -> None:
        self._client = KrakenClient(host, port, protocol, channels, self._publish, first_wait)
        self.set_frequency(frequency)
        self.set_gain(gain)
        super().__init__(int(channels))
        self.frequency_range, self._logged = self._client.tuning.frequency_range, ""
        self.message_port_register_out(STATUS)
        self.accept_commands({"freq": self.set_frequency, "gain": self.set_gain})

    @property
    def status(self) -> Status:
        return self._client.status

    def set_frequency(self, frequency: float | None) -> None:
        if frequency:
            self._client.tuning.set_frequency(frequency)

    def set_gain(self, gain: float | None) -> None:
        if gain is not None:
            self._client.tuning.set_gain(gain)

    def start(self) -> bool:
        self.drop_unsent()
        self._client.start()
        return super().start()

    def stop(self) -> bool:
        self._client.stop()
        return super().stop()

    def next_chunk(self, patience: float) -> Chunk | None:
        return self._client.get(patience)

    def _publish(self, status: Status) -> None:
        self.message_port_pub(STATUS, pmt.to_pmt(asdict(status)))
        text = f"KrakenSDR {status.state}"
        if status.detail:
            text += f": {status.detail}"
        if status.lost:
            text += f" ({status.lost} frames lost)"
        said = self._logged.startswith(text) if status.state == "calibrating" else text == self._logged
        if not said and not (self.quiet and not status.withheld and status.state == "connecting"):
            self._logged = text
            log.warning(text)
