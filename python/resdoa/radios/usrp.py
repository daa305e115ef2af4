# SPDX-License-Identifier: GPL-3.0-or-later
"""Sets up and tunes a multi-channel USRP so that its channels stay coherent. The order of the calls matters."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from .. import checks
from ..errors import ParameterError, ReceiverError
from ..streams.tags import Time

COMMAND_LEAD = 0.1  # seconds from now to a timed tune, which the commands must beat to every box
N321_OUTPUT = "blocks/0/Radio#0/dboard/rx_frontends/0/los/lo1/lo_distribution/LO_OUT_{}/export"
N310_LOW_BAND_HZ = 300e6  # below this, each of its two boards first mixes up with an LO that it cannot share
RATE_MISS = 1.5  # a DDC comes nearer than this factor

log = logging.getLogger(__name__)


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
        lowest_frequency: In Hz, below which its way of sharing fails.
    """

    channels: int
    arguments: str = ""
    subdevices: str = ""
    lo_name: str = ""
    lo_sources: tuple[str, ...] = ()
    reference: str = "internal"
    lowest_frequency: float = 0.0


PRESETS = {
    "x310-twinrx": Preset(4, "", "A:0 A:1 B:0 B:1", "all", ("internal", "companion", "external")),
    "n310": Preset(4, "rx_lo_source=external", lowest_frequency=N310_LOW_BAND_HZ),
    "n321": Preset(32, lo_name="lo1", lo_sources=("external",)),
    "b210": Preset(2, subdevices="A:A A:B"),
    "x440": Preset(8),
    "shared-clock": Preset(64, reference="external"),
}


class CoherentUsrp:
    """Opens one gr-uhd source for all channels. ``uhd`` is the module ``gnuradio.uhd``.

    Attributes:
        source: The ``uhd.usrp_source`` block.
        frequency_range: The lowest and highest frequency that it takes, in Hz.
        has_gain: Whether its gain can be set.
    """

    def __init__(
        self,
        uhd: Any,
        preset: str,
        address: str,
        channels: int,
        sample_rate: float,
        frequency: float,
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
        if frequency < layout.lowest_frequency:
            log.warning("the %s uses its own LOs below %g MHz, and no external one", preset, N310_LOW_BAND_HZ / 1e6)
            layout = replace(layout, arguments="", lowest_frequency=0.0)
        arguments = ",".join(part for part in (address, layout.arguments) if part)
        with _explained(f"cannot set up the USRP at {address!r} as {preset}"):
            self.source = uhd.usrp_source(arguments, uhd.stream_args(cpu_format="fc32", channels=list(self._channels)))
            self._set_up(layout, sample_rate, antennas, reference)
            if preset == "n321":
                _enable_splitter(arguments)
            frequencies, gains = self.source.get_freq_range(0), self.source.get_gain_range(0)
        self._lowest_shared = layout.lowest_frequency
        self.frequency_range = max(frequencies.start(), layout.lowest_frequency), frequencies.stop()
        self.has_gain = gains.stop() > gains.start()
        if preset == "x440" and (rate := self.source.get_samp_rate()) > RATE_MISS * sample_rate:
            raise ReceiverError(
                f"the X440 gives {rate / 1e6:g} MS/s, not {sample_rate / 1e6:g}: load its X4_200 image, since the "
                "others have no DDC, or ask for its master_clock_rate"
            )

    def check_frequency(self, frequency: float) -> float:
        """Return ``frequency`` if the device reaches it. UHD would silently tune to the nearest that it does."""
        if checks.positive("frequency", frequency) < self._lowest_shared:
            raise ParameterError(
                f"an N310 cannot share its LO below {self._lowest_shared / 1e6:g} MHz: start it at such a frequency, "
                "and it uses its own"
            )
        return checks.number("this USRP's frequency in Hz", frequency, *self.frequency_range)

    def set_gain(self, gain: float) -> Time:
        """Set every channel's gain, if it has one. Returns a device time by which that is done."""
        with _explained(f"cannot set the USRP's gain to {gain:g} dB"):
            for channel in self._channels if self.has_gain else ():
                self.source.set_gain(gain, channel)
            return _as_time(self.source.get_time_now())

    def tune(self, frequency: float) -> Time:
        """Tune all channels at one instant, so that their digital mixers keep in phase. Returns a device time after it.

        The LOs go first and untimed, beginning with channel 0, which exports them. That pass leaves the digital
        mixers alone: RFNoC sends only a value that differs, so it would drop a timed one that repeats an untimed.
        """
        uhd, source = self._uhd, self.source
        manual, untouched = uhd.tune_request.POLICY_MANUAL, uhd.tune_request.POLICY_NONE
        lo_only = uhd.tune_request(frequency, dsp_freq_policy=untouched)
        with _explained(f"cannot tune the USRP to {frequency / 1e6:.9g} MHz"):
            lo_miss = source.set_center_freq(lo_only, 0).actual_rf_freq - frequency
            for channel in self._channels[1:]:
                source.set_center_freq(lo_only, channel)
            request = uhd.tune_request(
                frequency, rf_freq_policy=manual, rf_freq=frequency, dsp_freq_policy=manual, dsp_freq=lo_miss
            )
            instant = source.get_time_now() + uhd.time_spec(COMMAND_LEAD)
            source.set_command_time(instant, uhd.ALL_MBOARDS)  # gr-uhd's default is the first box only
            try:
                for channel in self._channels:
                    source.set_center_freq(request, channel)
            finally:
                source.clear_command_time(uhd.ALL_MBOARDS)
            time.sleep(COMMAND_LEAD)
            done = source.get_time_now()  # later than the instant, where a slow synthesiser made the commands late
        return max(_as_time(instant), _as_time(done))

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


def _enable_splitter(arguments: str) -> None:
    """Switch on the N321's four LO outputs, for which gr-uhd has no call.

    gr-uhd's ``get_device`` works only where it and UHD's Python API were built with one pybind11 ABI. But UHD keeps
    one object for each device in a process, so opening the same address again gives the device that is already open.
    """
    try:
        import uhd
    except ImportError as error:
        raise ReceiverError(f"the n321 preset needs UHD's Python API, such as Debian's python3-uhd: {error}") from None
    device = uhd.usrp.MultiUSRP(arguments)
    tree = device.get_tree()
    if not tree.exists(N321_OUTPUT.format(0)):
        raise ReceiverError("the first USRP has no LO outputs: give the N321 as addr0")
    for output in range(4):
        tree.access_bool(N321_OUTPUT.format(output)).set(True)


@contextmanager
def _explained(what: str) -> Iterator[None]:
    """Turn UHD's errors, which run over several lines, into one of ours."""
    try:
        yield
    except (RuntimeError, LookupError, ValueError) as error:
        raise ReceiverError(f"{what}: {' '.join(str(error).split())}") from None


def _as_time(spec: Any) -> Time:
    return Time(spec.get_full_secs(), spec.get_frac_secs())
