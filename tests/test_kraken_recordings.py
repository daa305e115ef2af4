# SPDX-License-Identifier: GPL-3.0-or-later
"""Recordings as the KrakenSDR suite writes them."""

import json
import os

import numpy as np
import pytest
from flowgraphs import resdoa_command
from gnuradio import resdoa
from scenes import UCA5, noise, samples
from sigmf_files import WAVELENGTH, edit, strongest_angle, tags_by_offset, write_suite

X = samples(UCA5, [100], length=60_000) / 20
CIRCLE = [[0.3 * WAVELENGTH * np.cos(t), -0.3 * WAVELENGTH * np.sin(t), 0] for t in 2 * np.pi * np.arange(5) / 5]
NOISE_SOURCE = {"krakensdr:noise_source": True, "spatial:calibration": {"caltype": "other"}}


def test_its_line_stands_across_with_antenna_0_leftmost(tmp_path):
    x = samples(("ula", 5, 0.4), [30], length=2000)[::-1] / 20
    along_x = [[0.4 * WAVELENGTH * k, 0, 0] for k in range(5)]
    line = write_suite(tmp_path / "line", x, points=along_x, array_commands=["TOPOLOGY:ULA"])
    for options in [], ["--array", "ula:5:0.4wl"]:
        first = resdoa_command("estimate", line, *options, "--format", "jsonl").stdout.splitlines()[0]
        assert json.loads(first)["angles"] == pytest.approx([30], abs=1)
    custom = write_suite(tmp_path / "custom", x, points=along_x, array_commands=["TOPOLOGY:CUSTOM"])
    assert np.allclose(resdoa.open_recording(custom).array.points, along_x)


def test_only_calibrated_antenna_samples_play(tmp_path):
    """The noise source lingers for 3000 samples into the converged captures."""
    x = X.copy()
    x[:, 10_000:23_000] = 0.2 * noise(np.random.default_rng(1), 13_000)
    states = {
        0: {"core:datetime": "2027-01-04T12:00:00Z"},
        10_000: NOISE_SOURCE,
        15_000: {"krakensdr:phase_state": 3},
        20_000: {},
        21_000: {"krakensdr:gain_db": 49.6},
        40_000: {"krakensdr:gain_db": 20.7, "core:datetime": "2027-01-04T12:00:00.431Z"},
        50_000: {"krakensdr:phase_state": 0x204},
    }
    captures = [{"core:sample_start": start, "core:global_index": start} | state for start, state in states.items()]
    recording = resdoa.open_recording(write_suite(tmp_path, x, captures, CIRCLE))
    resumed = int(recording.indices(10_000))
    assert 23_000 <= resumed < 23_600 and recording.length == 10_000 + 50_000 - resumed
    assert strongest_angle(recording.array, recording.samples()) == pytest.approx(100, abs=0.3)
    played = tags_by_offset(recording)
    assert [offset for offset, tags in played.items() if tags.rx_gap] == [10_000]
    for offset, tags in played.items():
        assert tags.calibrated and tags.rx_time.since(played[0].rx_time) == pytest.approx(
            recording.indices(offset) / 1e5
        )


def test_a_crashed_recording_opens_as_far_as_every_channel_goes(tmp_path, caplog):
    folder = write_suite(tmp_path, X, complete=False)
    os.truncate(folder / "ch3.sigmf-data", 2 * 40_000 + 1)
    retunes = [{"core:sample_start": start, "core:frequency": 1e8} for start in (30_000, 70_000)]
    edit(folder / "ch0.sigmf-meta", lambda document: document["captures"].extend(retunes))
    recording = resdoa.open_recording(folder)
    assert np.allclose(recording.samples(), X[:, :40_000], atol=0.015) and "not closed" in caplog.text
    assert tags_by_offset(recording)[30_000].rx_freq == 1e8


def test_a_bands_integers_have_their_own_full_scale(tmp_path):
    folder = write_suite(tmp_path, X, complete=False)
    for channel, row in enumerate(X):
        np.rint(16384 * row.view(np.float32)).astype("<i2").tofile(folder / f"ch{channel}.sigmf-data")
        band = {"core:datatype": "ci16_le", "krakensdr:iq_scale": 16384}
        edit(folder / f"ch{channel}.sigmf-meta", lambda document, band=band: document["global"].update(band))
    assert np.allclose(resdoa.open_recording(folder).samples(), X, atol=1e-4)


def test_its_track_gives_the_position_and_its_array_offset_turns_the_heading(tmp_path):
    track = [[0.0, 51.0, -0.1, 40.0], [0.2, 51.00002, -0.1, -1.0], [0.4, 51.00004, -0.1, 60.0]]
    folder = write_suite(tmp_path, X, track=track, array_commands=["TOPOLOGY:UCA", "ARRAY_OFFSET:90.0"])
    assert tags_by_offset(resdoa.open_recording(folder))[10_000].position == pytest.approx(
        (51.000015, -0.1, 317.5), abs=1e-7
    )
