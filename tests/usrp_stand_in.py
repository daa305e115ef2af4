# SPDX-License-Identifier: GPL-3.0-or-later
"""Stands in for ``uhd.usrp_source``: it records each call, and holds it to the installed binding's signature."""

import re
import time
from types import SimpleNamespace

import numpy as np
import pmt
from gnuradio import gr, uhd
from scenes import samples

REAL = uhd.uhd_python.usrp_source
TYPES = {"str": str, "int": int, "float": (int, float), "bool": bool}
UNSETTLED_ANGLE = -50
LO_MISS = 1000.0


def accepts(name, arguments):
    """Whether one of the real method's overloads takes these positional arguments."""
    for listed in re.findall(rf"{name}\(self: [\w.]+(.*)\) ->", getattr(REAL, name).__doc__):
        parameters = re.findall(r", \w+: ([\w.:]+)( = )?", listed)
        kinds = [kind.split(".")[-1].removeprefix("Supports").lower() for kind, _ in parameters]
        expected = [TYPES.get(kind) or getattr(uhd.uhd_python, kind, object) for kind in kinds]
        needed = sum(not optional for _, optional in parameters)
        if needed <= len(arguments) <= len(parameters) and all(map(isinstance, arguments, expected)):
            return True
    return False


class StandIn(gr.sync_block):
    """Streams a source at 20 degrees on a line.

    Its LO misses by ``LO_MISS``, which the digital mixers make up. As in RFNoC, a mixer is written only if its value
    changes, and an untimed write spoils its phase. With ``random_phases``, so does every tune of the LO.
    """

    boxes, random_phases, lowest_rate, gains = 1, False, 0.0, (0.0, 93.0)

    def __init__(self, address, stream_args):
        assert isinstance(address, str) and stream_args.cpu_format == "fc32"
        self.channels = len(stream_args.channels)
        super().__init__("stand-in", None, [np.complex64] * self.channels)
        self.address, self.calls, self.rate, self.frequency = address, [], 1e6, 0.0
        self.now, self.settled_at, self.retag, self.angle, self.overflow = 0, 0.0, True, 20, False
        self.timed, self.mixers, self.rng = False, np.zeros(self.channels), np.random.default_rng(0)
        self.mixer_phases, self.lo_phases = np.zeros((2, self.channels))

    def start(self):
        self.overflow = self.now > 0  # the device's clock ran on
        return True

    def __getattr__(self, name):
        if name == "gateway" or not (
            name.startswith(("set_", "get_", "clear_")) and name not in dir(gr.gr_python.block_gateway)
        ):
            return super().__getattr__(name)

        def call(*arguments):
            assert accepts(name, arguments), f"gr-uhd has no {name}{arguments}"
            self.calls.append((name, *arguments))
            return self._answer(name, arguments)

        return call

    def _answer(self, name, arguments):
        if name == "set_samp_rate":
            self.rate = max(arguments[0], self.lowest_rate)
        if name in ("set_command_time", "clear_command_time"):
            self.timed = name == "set_command_time"
        if name == "set_command_time":
            self.settled_at = arguments[0].get_real_secs() + 0.02
        if name == "set_center_freq":
            return self._tune(*arguments)
        return {
            "get_num_mboards": self.boxes,
            "get_time_now": uhd.time_spec(self.now / self.rate),
            "get_samp_rate": self.rate,
            "get_center_freq": self.frequency,
            "get_freq_range": uhd.meta_range(10e6, 6e9),
            "get_gain_range": uhd.meta_range(*self.gains),
            "get_mboard_sensor": SimpleNamespace(to_bool=lambda: True),
        }.get(name)

    def _tune(self, request, channel):
        self.frequency, self.retag = request.target_freq, True
        self.settled_at = max(self.settled_at, self.now / self.rate + 0.05)
        self.lo_phases[channel] = self.rng.random() * self.random_phases
        policy = request.dsp_freq_policy
        mixer = {request.POLICY_AUTO: LO_MISS, request.POLICY_MANUAL: request.dsp_freq}.get(policy)
        if mixer not in (None, self.mixers[channel]):
            self.mixers[channel], self.mixer_phases[channel] = mixer, 0 if self.timed else self.rng.random()
        return SimpleNamespace(actual_rf_freq=self.frequency + LO_MISS, actual_dsp_freq=self.mixers[channel])

    def work(self, inputs, outputs):
        count = min(len(outputs[0]), 2000)
        time.sleep(count / self.rate)
        if self.overflow:
            self.overflow, self.retag, self.now = False, True, self.now + 12345
        seconds = self.now / self.rate
        if self.retag:
            self.retag = False
            stamp = pmt.make_tuple(pmt.from_uint64(int(seconds)), pmt.from_double(seconds % 1))
            for key, value in (
                ("rx_time", stamp),
                ("rx_rate", pmt.from_double(self.rate)),
                ("rx_freq", pmt.from_double(self.frequency)),
            ):
                self.add_item_tag(0, self.nitems_written(0), pmt.intern(key), value)
        angle = self.angle if seconds >= self.settled_at else UNSETTLED_ANGLE
        x = samples(("ula", self.channels, 0.15 * self.frequency / 299_792_458), [angle], 20, count, self.now)
        phases = np.exp(2j * np.pi * (self.lo_phases + self.mixer_phases))
        for output, row, phase in zip(outputs, x, phases, strict=True):
            output[:count] = row * phase
        self.now += count
        return count
