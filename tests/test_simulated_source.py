# SPDX-License-Identifier: GPL-3.0-or-later
"""The simulated stream: widths, keying, hops, paths and any array."""

import numpy as np
import pytest
from gnuradio import resdoa
from gnuradio.resdoa.arrays.pattern import Pattern
from gnuradio.resdoa.simulation.source import as_sources
from gnuradio.resdoa.simulation.stream import SimulatedStream
from scipy import signal

RATE, CIRCLE = 1e5, resdoa.UCA(5, radius=0.3)


def simulate(sources, seconds, array=CIRCLE, frequency=None):
    return SimulatedStream(array, RATE).block(as_sources(sources, RATE), frequency, round(seconds * RATE))[0]


def likeness(samples, response):
    strongest = np.linalg.eigh(samples @ samples.conj().T)[1][:, -1]
    return abs(np.vdot(strongest, response)) / np.linalg.norm(response)


@pytest.mark.parametrize("waveform", ["noise", "qpsk", "fm", "melody", "chirp"])
def test_a_source_has_its_power_and_stays_in_its_band(waveform):
    samples = simulate([resdoa.Source(20, 60, waveform, 20e3, 10e3, period=0.2)], 1)[0]
    frequencies, powers = signal.welch(samples, RATE, "blackmanharris", 1024, detrend=False, return_onesided=False)
    away = np.abs(frequencies - 20e3)
    assert 10 * np.log10(np.mean(np.abs(samples) ** 2)) == pytest.approx(60, abs=0.2)
    assert powers[away > 7.5e3].sum() < 1e-4 * powers.sum() < 1e-2 * powers[away > 2e3].sum()


def test_the_samples_do_not_depend_on_how_they_are_asked_for():
    sources = as_sources([(20, 100, "qpsk", 1e3, 7e3), (50, 100, "fm", -9e3, 3e3)], RATE)
    stream = SimulatedStream(CIRCLE, RATE)
    pieces = np.hstack([stream.block(sources, None, length)[0] for length in (1, 7, 300, 2, 2690)])
    assert np.abs(pieces - simulate(sources, 0.03)).max() < 100


def test_keying_and_hops():
    hopper = resdoa.Source(0, 40, "tone", start=0.013, duration=0.01, period=0.025, hops=[-30e3, 10e3, 25e3])
    samples = simulate([hopper], 0.11)[0]
    edges = np.flatnonzero(np.diff(np.convolve(np.abs(samples), np.ones(9) / 9, "same") > 50)) / RATE
    assert edges[:6] == pytest.approx([0.013, 0.023, 0.038, 0.048, 0.063, 0.073], abs=6e-4)
    bursts = [samples[1300 + 2500 * hop :][:1000] for hop in range(4)]
    found = [np.fft.fftfreq(1000, 1 / RATE)[np.abs(np.fft.fft(burst)).argmax()] for burst in bursts]
    assert found == pytest.approx([-30e3, 10e3, 25e3, -30e3])


def test_the_truth_has_only_what_is_on_and_in_the_band():
    sources = as_sources([{"angle": 10, "frequency": 100.02e6}, {"angle": 50, "start": 0.02}], RATE)
    stream = SimulatedStream(CIRCLE, RATE)
    assert [stream.block(sources, tuned, 2000)[1].tolist() for tuned in (100e6, 100e6, 101e6)] == [[10], [10, 50], [50]]


def test_any_array_gives_its_own_response_at_the_source_s_frequency():
    rng = np.random.default_rng(0)
    pattern = Pattern(np.array([0, 1, 0]) + 0.3 * rng.standard_normal((6, 6)).view(complex))
    array = resdoa.CustomArray(positions_m=rng.uniform(-900, 900, (6, 3))).with_pattern(pattern)
    samples = simulate([resdoa.Source(130, 40, "tone", 40e3, elevation=35)], 0.01, array, 200e3)
    assert likeness(samples, array.steering(130, 240e3, 35)) > 0.9999


def test_a_source_follows_functions_of_time():
    samples = simulate([resdoa.Source(lambda t: 100 * t, lambda t: 50 - 20 * t, "tone", elevation=lambda t: 60 * t)], 1)
    late = samples[:, 90_000:92_000]
    assert likeness(late, CIRCLE.steering(91, None, 54.6)) > 0.9999
    assert 10 * np.log10(np.mean(np.abs(late) ** 2)) == pytest.approx(31.8, abs=0.1)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"elevation": 91}, "elevation"),
        ({"hops": [0, 1e3]}, "needs a period"),
        ({"hops": [0, 9e4], "period": 1}, "hop"),
        ({"duration": 2, "period": 1}, "exceed its period"),
        ({"offset": 0, "frequency": 1e6}, "not both"),
        ({"frequency": 1e6}, "tuned frequency"),
        ({"snr_db": lambda t: "loud"}, "snr_db"),
    ],
)
def test_a_wrong_source_is_named(settings, cause):
    with pytest.raises(resdoa.ParameterError, match=cause):
        resdoa.simulated_source(CIRCLE, [{"angle": 0, **settings}], RATE)
