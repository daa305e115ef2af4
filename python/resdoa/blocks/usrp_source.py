# SPDX-License-Identifier: GPL-3.0-or-later
"""USRPs as one coherent array."""

from collections.abc import Sequence
from threading import Lock

from gnuradio import gr

from .. import checks
from ..radios.usrp import PRESETS, CoherentUsrp
from ..streams.tags import Time
from .base import CALL_ITEMS, HierarchicalBlock, streams
from .settling_gate import settling_gate

GAINS = (-20, 120)


class usrp_source(HierarchicalBlock):
    """L coherent streams from one multi-channel USRP, or several on a shared clock.

    Every tune is timed, and no sample leaves until it has settled. Tags: ``rx_time``, ``rx_rate``, ``rx_freq``,
    ``rx_gap``, ``calibrated``, which is false, and ``phase_epoch``, which ends a calibration at each start, retune and
    change of gain. Message input ``command`` takes ``freq`` and ``gain``.

    Args:
        preset: x310-twinrx, n310, n321 (with any N320s), b210, x440 or shared-clock.
        address: UHD device arguments, such as ``addr=192.168.40.2`` or ``addr0=...,addr1=...``.
        channels: Number of channels.
        sample_rate: In Hz.
        frequency: In Hz.
        gain: In dB, for every channel. An X440 has none.
        antennas: One antenna port for all channels, or one for each. Left out, UHD's defaults.
        reference: Clock and PPS source. Left out, it is external for several boxes and internal for one.
        settling: Seconds to drop after a tune takes effect.
        repeatable: Declares that the channels' phases depend on the frequency alone, so that a calibration lasts.

    Attributes:
        channels: Number of channels.
        frequency_range: The lowest and highest frequency that it takes, in Hz.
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
        repeatable: bool = False,
    ) -> None:
        from gnuradio import uhd

        preset = checks.choice("preset", preset, PRESETS)
        channels = checks.whole("channels", channels, 2, checks.MAX_ELEMENTS)
        sample_rate, frequency = checks.positive("sample_rate", sample_rate), checks.positive("frequency", frequency)
        gain, settling = checks.number("gain in dB", gain, *GAINS), checks.number("settling", settling, 0, 10)
        ports = antennas.replace(",", " ").split() if isinstance(antennas, str) else antennas
        super().__init__("usrp_source", gr.io_signature(0, 0, 0), streams(channels))
        self._radio = CoherentUsrp(uhd, preset, address, channels, sample_rate, frequency, ports, reference)
        self.channels, self.frequency_range = channels, self._radio.frequency_range
        self._settling, self._changing = settling, Lock()
        self._frequency: float | None = None
        self._gain: float | None = gain
        self._gate = settling_gate(channels, self._radio.source.get_samp_rate(), bool(repeatable))
        self._gate.accept_commands({"freq": self.set_frequency, "gain": self.set_gain})
        self._radio.set_gain(gain)
        self.set_frequency(frequency)
        for channel in range(channels):
            self._gate.set_min_output_buffer(channel, 2 * CALL_ITEMS)
            self.connect((self._radio.source, channel), (self._gate, channel), (self, channel))
        self.message_port_register_hier_in("command")
        self.msg_connect(self, "command", self._gate, "command")

    def set_frequency(self, frequency: float) -> None:
        """Retune. The frequency in force is left alone, since tuning to it again would lose the calibration."""
        frequency = self._radio.check_frequency(frequency)
        with self._changing:
            if frequency != self._frequency:
                self._gate.close()
                self._frequency = None  # if the tune fails, the gate stays shut until the next
                self._reopen(self._radio.tune(frequency))
                self._frequency = frequency

    def set_gain(self, gain: float) -> None:
        """Change the gain, which switches amplifiers and attenuators that have phases of their own."""
        gain = checks.number("gain in dB", gain, *GAINS)
        with self._changing:
            if gain != self._gain and self._radio.has_gain:
                self._gate.close()
                self._gain = None
                instant = self._radio.set_gain(gain)
                self._gain = gain
                if self._frequency:
                    self._reopen(instant)

    def _reopen(self, changed_at: Time) -> None:
        self._gate.open_at(changed_at.plus(self._settling), self._radio.source.get_center_freq(0))
