# SPDX-License-Identifier: GPL-3.0-or-later
"""Sets up and tunes a multi-channel USRP so that its channels stay coherent. The order of the calls matters."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import ParameterError, ReceiverError
from ..streams.tags import Time

COMMAND_LEAD = 0.1  # seconds from now to a timed tune, which the commands must beat to every box
N321_OUTPUT = "blocks/0/Radio#0/dboard/rx_frontends/0/los/lo1/lo_distribution/LO_OUT_{}/export"


@dataclass(frozen=True)
class Preset:
    """How one family of devices shares its local oscillator.

    Attributes:
        channels: The most that it has.
        arguments: Device arguments that it needs.
        subdevices: Its subdevice specification.
        lo_name: The oscillator to route; empty where there is nothing to route. "all" is UHD's ALL_LOS.
        lo_sources: Each channel's source for it, the last one repeating. Channel 0 exports it.
        reference: The default clock and PPS source.
    """

    channels: int
    arguments: str = ""
    subdevices: str = ""
    lo_name: str = ""
    lo_sources: tuple[str, ...] = ()
    reference: str = "internal"


PRESETS = {
    "x310-twinrx": Preset(4, "", "A:0 A:1 B:0 B:1", "all", ("internal", "companion", "external")),
    "n310": Preset(4, "rx_lo_source=external"),
    "n321": Preset(32, lo_name="lo1", lo_sources=("external",)),
    "b210": Preset(2, subdevices="A:A A:B"),
    "x440": Preset(8),
    "shared-clock": Preset(64, reference="external"),
}


class CoherentUsrp:
    """Opens one gr-uhd source for all channels. ``uhd`` is the module ``gnuradio.uhd``.

    Attributes:
        source: The ``uhd.usrp_source`` block.
    """

    def __init__(
        self,
        uhd: Any,
        preset: str,
        address: str,
        channels: int,
        sample_rate: float,
        antennas: Sequence[str],
        reference: str,
    ) -> None:
        self._uhd, self._channels, layout = uhd, range(channels), PRESETS[preset]
        if channels > layout.channels:
            raise ParameterError(
                f"{preset} has at most {layout.channels} channels, not {channels}: choose another preset"
            )
        if len(antennas) not in (0, 1, channels):
            raise ParameterError(
                f"give one antenna port for all {channels} channels, or one for each, not {len(antennas)}"
            )
        try:
            arguments = ",".join(part for part in (address, layout.arguments) if part)
            self.source = uhd.usrp_source(arguments, uhd.stream_args(cpu_format="fc32", channels=list(self._channels)))
            self._set_up(layout, sample_rate, antennas, reference)
        except (RuntimeError, LookupError, ValueError) as error:
            reason = " ".join(str(error).split())
            raise ReceiverError(f"cannot set up the USRP at {address!r} as {preset}: {reason}") from None

    def set_gain(self, gain: float) -> None:
        for channel in self._channels:
            self.source.set_gain(gain, channel)

    def tune(self, frequency: float) -> Time:
        """Tune every channel at one instant, so that their digital mixers start in phase. Returns that device time."""
        uhd, source = self._uhd, self.source
        found = source.set_center_freq(uhd.tune_request(frequency), 0)
        request = uhd.tune_request(frequency)
        request.rf_freq_policy = request.dsp_freq_policy = uhd.tune_request.POLICY_MANUAL
        request.rf_freq, request.dsp_freq = found.actual_rf_freq, found.actual_dsp_freq
        for channel in self._channels[1:]:
            source.set_center_freq(request, channel)
        instant = source.get_time_now() + uhd.time_spec(COMMAND_LEAD)
        source.set_command_time(instant, uhd.ALL_MBOARDS)  # gr-uhd's default is the first box only
        try:
            for channel in self._channels:
                source.set_center_freq(request, channel)
        finally:
            source.clear_command_time(uhd.ALL_MBOARDS)
        time.sleep(COMMAND_LEAD)
        return Time(instant.get_full_secs(), instant.get_frac_secs())

    def _set_up(self, layout: Preset, sample_rate: float, antennas: Sequence[str], reference: str) -> None:
        uhd, source = self._uhd, self.source
        boxes = source.get_num_mboards()
        reference = reference or ("external" if boxes > 1 else layout.reference)
        for box in range(boxes):
            source.set_clock_source(reference, box)
            source.set_time_source(reference, box)
            if layout.subdevices:
                source.set_subdev_spec(layout.subdevices, box)
        source.set_samp_rate(sample_rate)
        source.set_time_unknown_pps(uhd.time_spec(0.0))  # on a single X310 too: setting it directly makes phases jump
        if reference != "internal":
            for box in range(boxes):
                if not source.get_mboard_sensor("ref_locked", box).to_bool():
                    raise ReceiverError(f"USRP {box} is not locked to its {reference} clock: check the 10 MHz cable")
        for channel in self._channels if antennas else ():
            source.set_antenna(antennas[channel % len(antennas)], channel)
        if layout.lo_name:
            name = uhd.ALL_LOS if layout.lo_name == "all" else layout.lo_name
            source.set_lo_export_enabled(True, name, 0)
            for channel in self._channels:
                source.set_lo_source(layout.lo_sources[min(channel, len(layout.lo_sources) - 1)], name, channel)
        if layout is PRESETS["n321"]:
            self._enable_splitter()

    def _enable_splitter(self) -> None:
        """gr-uhd has no call for the N321's four LO outputs, so they are reached through UHD's own Python API."""
        try:
            import uhd  # noqa: F401  (registers the type that get_device returns)

            tree = self.source.get_device().get_tree()
        except (ImportError, TypeError):
            raise ReceiverError(
                "the n321 preset needs UHD's Python API, built with this GNU Radio: install python3-uhd"
            ) from None
        for output in range(4):
            tree.access_bool(N321_OUTPUT.format(output)).set(True)
