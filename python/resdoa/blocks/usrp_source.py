# SPDX-License-Identifier: GPL-3.0-or-later
"""USRPs as one coherent array."""

from collections.abc import Sequence
from threading import Lock

from gnuradio import gr

from .. import checks
from ..radios.usrp import PRESETS, CoherentUsrp
from .base import CALL_ITEMS, HierarchicalBlock, streams
from .settling_gate import settling_gate


class usrp_source(HierarchicalBlock):
    """L coherent streams from one multi-channel USRP, or several on a shared clock.

    Every tune is timed, and no sample leaves until it has settled. Tags: ``rx_time``, ``rx_rate``, ``rx_freq``,
    ``rx_gap`` and ``calibrated``, which is false, since a USRP's phases need calibrating in every run. Message input
    ``command`` takes ``freq`` and ``gain``.

    Args:
        preset: x310-twinrx, n310, n321 (with any N320s), b210, x440 or shared-clock.
        address: UHD device arguments, such as ``addr=192.168.40.2`` or ``addr0=...,addr1=...``.
        channels: Number of channels.
        sample_rate: In Hz.
        frequency: In Hz.
        gain: In dB, for every channel.
        antennas: One antenna port for all channels, or one for each. Left out, UHD's defaults.
        reference: Clock and PPS source. Left out, it is external for several boxes and internal for one.
        settling: Seconds to drop after a tune takes effect.
    """

    def __init__(
        self,
        preset: str,
        address: str,
        channels: int,
        sample_rate: float,
        frequency: float,
        gain: float = 30.0,
        antennas: Sequence[str] | str = (),
        reference: str = "",
        settling: float = 0.05,
    ) -> None:
        from gnuradio import uhd

        preset, channels = (
            checks.choice("preset", preset, PRESETS),
            checks.whole("channels", channels, 2, checks.MAX_ELEMENTS),
        )
        sample_rate, self._settling = (
            checks.positive("sample_rate", sample_rate),
            checks.number("settling", settling, 0, 10),
        )
        checks.positive("frequency", frequency)
        super().__init__("usrp_source", gr.io_signature(0, 0, 0), streams(channels))
        ports = antennas.replace(",", " ").split() if isinstance(antennas, str) else antennas
        self._radio = CoherentUsrp(uhd, preset, address, channels, sample_rate, ports, reference)
        self._gate, self._tuning = settling_gate(channels, self._radio.source.get_samp_rate()), Lock()
        self._gate.set_min_output_buffer(2 * CALL_ITEMS)
        self._gate.obey({"freq": self.set_frequency, "gain": self.set_gain})
        self.set_gain(gain)
        self.set_frequency(frequency)
        for channel in range(channels):
            self.connect((self._radio.source, channel), (self._gate, channel), (self, channel))
        self.message_port_register_hier_in("command")
        self.msg_connect(self, "command", self._gate, "command")

    def set_frequency(self, frequency: float) -> None:
        frequency = checks.positive("frequency", frequency)
        with self._tuning:
            self._gate.close()
            instant = self._radio.tune(frequency)
            self._gate.open_at(instant.plus(self._settling), self._radio.source.get_center_freq(0))

    def set_gain(self, gain: float) -> None:
        self._radio.set_gain(checks.number("gain in dB", gain, -20, 120))
