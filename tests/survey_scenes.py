# SPDX-License-Identifier: GPL-3.0-or-later
"""A narrow band for the survey's tests, with the same cells as a KrakenSDR's."""

import numpy as np
from gnuradio import resdoa
from gnuradio.resdoa.simulation.stream import SimulatedStream

ARRAY, RATE, TUNED = resdoa.parse_array("uca:5:0.22m"), 600e3, 446e6


def on_air(angle, snr_db, waveform, offset, bandwidth=None, **keying):
    """A source whose SNR is in its own width, or a tone's in 1 kHz."""
    return resdoa.Source(
        angle, snr_db + 10 * np.log10((bandwidth or 1e3) / RATE), waveform, offset, bandwidth, **keying
    )


def air(sources, seconds, array=ARRAY, rate=RATE, tuned=TUNED):
    return SimulatedStream(array, rate, 0.1, 0.3).block(sources, tuned, round(seconds * rate))[0]
