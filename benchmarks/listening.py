# SPDX-License-Identifier: GPL-3.0-or-later
"""The beamformer's speed and how near it comes to the best weights, and the cost of the display."""

import itertools
import os
from collections.abc import Iterator

import numpy as np
from common import endless, items_per_second, seconds_per_call
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.beamforming.beam import Beam
from gnuradio.resdoa.evaluation.tables import table
from gnuradio.resdoa.gui.bearing_widget import BearingWidget
from gnuradio.resdoa.simulation.physics import complex_normal
from gnuradio.resdoa.simulation.stream import SimulatedStream
from gnuradio.resdoa.simulation.waveforms import Waveform
from gnuradio.resdoa.streams.reports import Reports
from gnuradio.resdoa.surveying.records import Emitter, Waterfall
from PyQt5 import QtWidgets

UCA5 = "uca:5:0.33wl"
RATE, LENGTH, SETTLING, TRIALS = 25e3, 37_500, 12_500, 40


def beamformer_speed() -> Iterator[str]:
    voice = {"offset": 1e5, "bandwidth": 12.5e3}
    cases = [(UCA5, 2, 2.4e6, voice), (UCA5, 2, 2.4e6, {}), (UCA5, 4, 2.4e6, {}), (UCA5, 2, 48e3, {})]
    cases += [("ula:8:0.5wl", 3, 20e6, voice), ("ula:8:0.5wl", 3, 20e6, {}), ("ula:64:0.5wl", 3, 1e6, {})]
    rows = []
    for text, count, rate, channel in cases:
        array, width = resdoa.parse_array(text), channel.get("bandwidth")
        talkers = [resdoa.Source(45 * k - 50, 10, "fm", channel.get("offset"), width) for k in range(count)]
        top, beam = gr.top_block(), resdoa.beamformer(array, -50, sample_rate=rate, **channel)
        endless(top, SimulatedStream(array, rate).block(talkers, None, 400_000)[0], beam)
        top.connect(beam, blocks.null_sink(gr.sizeof_gr_complex))
        speed = items_per_second(top, lambda block=beam: block.nitems_read(0))
        band = f"{width / 1e3:g} kHz" if width else "none"
        rows.append([text, str(count), f"{rate / 1e6:g}", band, f"{speed / 1e6:.1f}", f"{speed / rate:.1f}"])
    yield table("beamformer", ["array", "sources", "stream, MS/s", "channel", "MS/s", "times real time"], rows)


def beamformer_quality() -> Iterator[str]:
    scenes = [("fm", (25,), 10), ("fm", (20, 20), 10), ("fm", (5, 45), 10), ("fm", (20, 25, 20), 25)]
    scenes += [("qpsk", (20, 25), 10), ("noise", (10, 25), 10), ("noise", (20, 20), 10)]
    rows = []
    for waveform, snr_db, error_deg in scenes:
        rng = np.random.default_rng(0)
        means = np.mean([_trial(rng, waveform, snr_db, error_deg) for _ in range(TRIALS)], axis=0)
        rows.append([waveform, ", ".join(map(str, snr_db)), str(error_deg), *(f"{value:.1f}" for value in means)])
    columns = ["signals", "SNR, dB", "phase error, deg", "delay and sum", "loaded MVDR", "beamformer", "optimum"]
    yield table("Mean SINR in dB of the first source", columns, rows)


def _trial(rng: np.random.Generator, waveform: str, snr_db: tuple[int, ...], error_deg: float) -> list[float]:
    """The SINR of each method. MVDR has all the samples, and the best of four loadings."""
    array, seconds = resdoa.parse_array(UCA5), np.arange(LENGTH) / RATE
    angles = rng.uniform(-180, 180) + (np.array([0, 1, -1]) * rng.uniform(45, 135, 3))[: len(snr_db)]
    errors = np.exp(1j * np.radians(error_deg) * rng.standard_normal((5, 1)))
    signatures = errors * array.steering(angles).T * 10 ** (np.array(snr_db) / 20)
    waves = np.array([Waveform(rng, waveform, 10e3, RATE).next(seconds, 1) for _ in angles])
    samples, aim = signatures @ waves + complex_normal(rng, 5, LENGTH), angles[0] + rng.normal(0, 3)
    covariance, response = samples @ samples.conj().T / LENGTH, array.steering(aim)

    def sinr_db(output: np.ndarray) -> float:
        heard, sent = output[SETTLING:], waves[0, SETTLING:]
        wanted = sent * np.vdot(sent, heard) / np.vdot(sent, sent)
        return 20 * np.log10(np.linalg.norm(wanted) / np.linalg.norm(heard - wanted))

    loadings = np.trace(covariance) / 5 * np.eye(5) * np.array([0.001, 0.01, 0.1, 1])[:, None, None]
    loaded = np.linalg.inv(covariance + loadings) @ response
    best = np.linalg.solve(signatures @ signatures.conj().T + np.eye(5), signatures[:, 0])
    return [
        sinr_db(response.conj() @ samples),
        max(map(sinr_db, loaded.conj() @ samples)),
        sinr_db(Beam(array, aim, sample_rate=RATE).process(samples)),
        sinr_db(best.conj() @ samples),
    ]


def display_speed() -> Iterator[str]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application = QtWidgets.QApplication([])
    rows = [
        [f"{windows:,}", str(emitters), f"{_frame_seconds(application, windows, emitters) * 1e3:.1f}"]
        for windows, emitters in ((10, 0), (10_000, 0), (10, 10), (10, 200))
    ]
    yield table("display, at 20 frames a second", ["windows a frame", "emitters", "ms a frame"], rows)


def _frame_seconds(application: QtWidgets.QApplication, windows: int, emitters: int) -> float:
    """With ``emitters``, a survey's waterfall and table come at their usual rates too."""
    widget, frames = BearingWidget((-180, 180), "", 20), itertools.count()
    reports = Reports.from_fields(angles=np.tile([-100, 20, 60], (windows, 1)), sigmas=0.5, snr_db=10)
    heard = [Emitter(n + 1, 1e8 + 1e4 * n, 1e4, n, 1, 20, 0, 1, 1, 1, 1, True, 0) for n in range(emitters)]
    angles = np.where(np.arange(1024) < 4 * emitters, 30, np.nan) * np.ones((16, 1))

    def frame() -> None:
        count = next(frames)
        widget.batches.append(reports)
        if emitters and count % 4 == 0:
            widget.stretches.append(Waterfall(np.nan_to_num(angles), angles, count / 20, 0.0125, 1e8, 2.4e6))
        if emitters and count % 10 == 0:
            widget.emitter_lists.append(heard)
        widget.refresh(count / 20)
        application.processEvents()

    widget.timer.stop()
    widget.show()
    for _ in range(400):  # fill the history
        frame()
    seconds = seconds_per_call(frame)
    widget.close()
    return seconds
