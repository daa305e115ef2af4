# SPDX-License-Identifier: GPL-3.0-or-later
"""What a stand-in KrakenSDR hears: transmitters on their own frequencies, through real antennas."""

from functools import cache

import numpy as np
from heimdall_server import RADIUS, Heimdall
from installations import Installation
from scenes import noise

RATE, FRAME, LOOP = 300_000, 6000, 120_000  # as from a Heimdall that decimates by 8
TUNED, WIDTH = 433.82e6, 12e3
WAVELENGTH = 299_792_458 / TUNED
_TURNS = 2 * np.pi * np.arange(5) / 5
CIRCLE = RADIUS * np.column_stack([np.cos(_TURNS), -np.sin(_TURNS)])  # metres, clockwise from forward


class Air:
    """``angles`` maps each transmitter's frequency to its angle, and ``gains`` [5] scale the antennas' signals."""

    def __init__(self, angles, points=CIRCLE, **antennas):
        self.angles, self.gains = dict(angles), np.ones(5)
        self.antennas = Installation(points / WAVELENGTH, **antennas)

    def __call__(self, tuned, length, index):
        times = (index * length + np.arange(length)) % LOOP
        x = noise(np.random.default_rng(index), 5, length)
        for frequency, angle in list(self.angles.items()):
            if abs(frequency - tuned) < RATE / 2:
                response = self.gains * self.antennas(angle, frequency / TUNED)[0]
                x += 3 * np.outer(response, _wave(frequency - tuned)[times])
        return 0.02 * x

    def served(self):
        server = Heimdall(1, frequency=TUNED, length=FRAME, pause=FRAME / RATE, air=self)
        server.rate = RATE
        return server


@cache
def _wave(offset):
    """[LOOP] samples of unit power, which repeat without a seam."""
    spectrum = noise(np.random.default_rng(round(abs(offset))), LOOP)
    wave = np.fft.ifft(spectrum * (np.abs(np.fft.fftfreq(LOOP, 1 / RATE) - offset) < WIDTH / 2))
    return wave / wave.std()
