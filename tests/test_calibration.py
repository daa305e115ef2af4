# SPDX-License-Identifier: GPL-3.0-or-later
import json

import numpy as np
import pytest
from flowgraphs import commander, feed, find, inbox, listen, resdoa_command, running, tag, wait_for
from gnuradio import gr, resdoa
from gnuradio.resdoa.calibration.files import Entry, load_calibrations, save_calibration
from gnuradio.resdoa.calibration.procedure import Corrector, Measuring
from gnuradio.resdoa.evaluation.scoring import match
from gnuradio.resdoa.streams.tags import WindowRun
from heimdall_server import Heimdall
from hypothesis import given
from hypothesis import strategies as st
from scenes import UCA5, ULA8, covariances, noise, samples, text, write_sigmf

RUN = WindowRun(0, 500, 500)
GAINS = 10 ** (np.random.default_rng(0).normal(0, 2, (8, 1)) / 20) * np.exp(
    2j * np.pi * np.random.default_rng(1).random((8, 1))
)


def measure(x, angle=None):
    measuring = Measuring(resdoa.parse_array(text(ULA8)), angle)
    measuring.add(covariances(x), RUN)
    return measuring.result()


def test_calibrating_at_20_db_restores_a_perfect_arrays_score():
    rng, corrector = np.random.default_rng(2), Corrector(8, None)
    corrector.calibrations.add(Entry.of(measure(GAINS * samples(ULA8, [25], 20, 50_000), 25), None))
    truths = rng.uniform(-70, 70, (600, 3))
    x = np.hstack([samples(ULA8, angles, rng.uniform(0, 20, 3), seed=i) for i, angles in enumerate(truths)])
    perfect, calibrated, raw = (
        match(resdoa.Estimator(text(ULA8)).estimate(matrices).angles, truths, 1).f
        for matrices in (covariances(x), corrector.correct(covariances(GAINS * x), RUN)[0], covariances(GAINS * x))
    )
    assert calibrated > perfect - 0.01 and raw < 0.2


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda x: x[3] * 0, "channel 3 is dead"),
        (lambda x: 10 * noise(np.random.default_rng(5), x.shape[1]), "channel 3 is incoherent"),
        (lambda x: x[3] * np.exp(1j * np.linspace(0, 1, x.shape[1])), "channel 3 drifted"),
        (lambda x: x[3] * np.nan, "no usable samples"),
    ],
)
def test_a_bad_measurement_is_refused_with_its_cause(spoil, cause):
    x = samples(ULA8, [0], 20, 10_000)
    x[3] = spoil(x)
    with pytest.raises(resdoa.CalibrationError, match=cause):
        measure(x)


@pytest.mark.parametrize("angles", [[], [0, 40]])
def test_no_signal_or_two_is_refused(angles):
    with pytest.raises(resdoa.CalibrationError, match="no single strong signal"):
        measure(samples(ULA8, angles, 20, 10_000))


def test_calibrating_in_the_flowgraph_saves_a_file_that_covers_one_frequency(tmp_path):
    path, top = tmp_path / "array.yaml", gr.top_block()
    finder = resdoa.direction_finder(text(ULA8), frequency=433e6, calibration=path)
    reports, outcomes, tell = listen(finder), inbox(top, finder, "calibration"), commander(top, finder)
    feed(top, (GAINS * samples(ULA8, [0], 20, 20_000)).astype(np.complex64), finder, repeat=True)
    with running(top):
        tell({"calibrate": "splitter"})
        (outcome,) = wait_for(outcomes)
    assert outcome["ok"] and outcome["residual_deg"] < 1 and reports[0].calibrated is False
    x, tags = (
        (GAINS * samples(ULA8, [-40], length=2000)).astype(np.complex64),
        [tag(0, "rx_freq", 433e6), tag(1000, "rx_freq", 434e6)],
    )
    angles, reports = find(x, resdoa.direction_finder(text(ULA8), calibration=path), tags)
    assert [report["calibrated"] for report in reports] == [True, True, False, False]
    assert angles[:2, 0] == pytest.approx(-40, abs=0.3)


@given(st.lists(st.tuples(st.floats(-50, 50), st.floats(-180, 180)), min_size=2, max_size=8), st.floats(1e6, 1e10))
def test_files_read_back_equal_and_keep_other_frequencies(tmp_path_factory, channels, frequency):
    path = tmp_path_factory.mktemp("calibration") / "array.yaml"
    gain_db, phase_deg = map(list, zip(*channels, strict=True))
    entries = [Entry(frequency=f, gain_db=gain_db, phase_deg=phase_deg) for f in (frequency, 2 * frequency)]
    for entry in (*entries, entries[1]):
        save_calibration(path, entry)
    assert load_calibrations(path, len(channels)).entries == entries


def test_files_as_people_write_them(tmp_path):
    path = tmp_path / "ARRAY.YML"
    path.write_bytes(
        "\ufeff# café\r\nentries:\r\n- {frequency: 433e6, gain_db: [0, '1.5'], phase_deg: [0, +1E1]}\r\n".encode()
    )
    assert load_calibrations(path, 2).entries == [Entry(frequency=433e6, gain_db=[0, 1.5], phase_deg=[0, 10])]
    for content, cause in [
        ("version: 9\nentries: []", "upgrade"),
        ("entries: []\ncolour: red", "colour"),
        ("entries: [", "valid"),
        ("", "object"),
    ]:
        path.write_text(content)
        with pytest.raises(resdoa.FileFormatError, match=cause):
            load_calibrations(path, 2)


@pytest.mark.parametrize("kind", ["receiver", "antennas"])
def test_gr_doa_s_offset_files(tmp_path, kind):
    gains, path = (GAINS / GAINS[0])[:, 0], tmp_path / "offsets.cfg"
    gains = gains / np.abs(gains) if kind == "receiver" else gains
    np.savetxt(path, np.angle(gains[1:].conj()) if kind == "receiver" else np.c_[np.abs(gains), np.angle(gains)])
    x = (gains[:, None] * samples(ULA8, [-40], length=1000)).astype(np.complex64)
    angles, reports = find(
        x, resdoa.direction_finder(text(ULA8), calibration=path), [tag(0, "rx_freq", 1e9), tag(500, "rx_freq", 2e9)]
    )
    assert angles[0, 0] == pytest.approx(-40, abs=0.3) and [report["calibrated"] for report in reports] == [True, False]


@pytest.mark.parametrize(
    ("spec", "wiring", "verdict"),
    [
        (ULA8, [0, 1, 2, 3, 4, 5, 6, 7], "wiring is right"),
        (ULA8, [7, 6, 5, 4, 3, 2, 1, 0], "reverse order"),
        (ULA8, [0, 1, 3, 2, 4, 5, 6, 7], "channels 2 and 3 are swapped"),
        (UCA5, [0, 4, 3, 2, 1], "anticlockwise"),
    ],
)
def test_the_command_checks_the_wiring_from_two_angles(tmp_path, spec, wiring, verdict):
    first, second, later = (
        write_sigmf(tmp_path / f"at{angle}", GAINS[: spec[1]] * samples(spec, [angle], 20, 5000, seed=angle)[wiring])
        for angle in (5, 40, 22)
    )
    output, array = tmp_path / "array.yaml", ["--array", text(spec)]
    done = resdoa_command(
        "calibrate", first, *array, "--angle", 5, "--second-source", second, "--second-angle", 40, "-o", output
    )
    assert verdict in done.stderr and output.exists() == (done.returncode == 0) == ("right" in verdict)
    if output.exists():
        done = resdoa_command("estimate", later, *array, "--calibration", output, "--format", "jsonl", "--windows", 1)
        assert json.loads(done.stdout)["angles"] == pytest.approx([22], abs=0.2)


def test_the_command_calibrates_a_live_source(tmp_path):
    with Heimdall(2) as server:
        done = resdoa_command(
            "calibrate",
            f"kraken2://127.0.0.1:{server.port}",
            "--array",
            "uca:5:0.2m",
            "--angle",
            72,
            "-o",
            tmp_path / "k.yaml",
        )
    assert done.returncode == 0, done.stderr
    assert load_calibrations(tmp_path / "k.yaml", 5).find(433e6).phase_deg == pytest.approx([0] * 5, abs=0.5)
