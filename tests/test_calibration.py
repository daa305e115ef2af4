# SPDX-License-Identifier: GPL-3.0-or-later
import itertools
import json
from dataclasses import replace

import numpy as np
import pytest
from flowgraphs import commander, feed, find, inbox, listen, resdoa_command, running, tag, wait_for
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.calibration.alignment import Alignment
from gnuradio.resdoa.calibration.corrector import Corrector
from gnuradio.resdoa.calibration.files import Entry, load_calibrations, save_calibration
from gnuradio.resdoa.calibration.measuring import Measuring
from gnuradio.resdoa.calibration.procedure import adopt, calibration_from
from gnuradio.resdoa.cli.main import main
from gnuradio.resdoa.evaluation.scoring import match
from gnuradio.resdoa.streams.channel import Channel
from gnuradio.resdoa.streams.tags import StreamTags, WindowRun
from heimdall_server import Heimdall
from hypothesis import given
from hypothesis import strategies as st
from scenes import UCA5, ULA8, covariances, noise, samples, steering, text, write_sigmf

RUN = WindowRun(0, 500, 500)
GAINS = 10 ** (np.random.default_rng(0).normal(0, 2, (8, 1)) / 20) * np.exp(
    2j * np.pi * np.random.default_rng(1).random((8, 1))
)


LINE, RATE, TUNED = resdoa.parse_array(text(ULA8)), 2.4e6, StreamTags(rx_rate=2.4e6, rx_freq=433e6)
LATE = np.array([0, 0.2, -0.15, 0.05, 0.4, 0, 1.3, -0.3])  # samples


def heard(x, tags=TUNED, **options):
    measuring = Measuring(**options)
    measuring.add_samples(x, tags)
    return measuring


def measure(x, angle=None, tags=TUNED, **options):
    return calibration_from(heard(x, tags, **options), Corrector(LINE), angle).entry


def skewed(x):
    turns = np.outer(LATE, np.fft.fftfreq(x.shape[1]))
    return (GAINS * np.fft.ifft(np.fft.fft(x) * np.exp(-2j * np.pi * turns))).astype(np.complex64)


def tone(angle, offset, length=20_000):
    wave = 10 * np.exp(2j * np.pi * offset / RATE * np.arange(length))
    return steering(ULA8, angle) * wave + noise(np.random.default_rng(3), 8, length)


def test_calibrating_at_20_db_restores_a_perfect_arrays_score():
    rng, corrector = np.random.default_rng(2), Corrector(LINE)
    corrector.calibrations.add(measure(GAINS * samples(ULA8, [25], 20, 50_000), 25))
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
        wait_for(lambda: reports)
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


RELEASED = """version: 1
entries:
- frequency: 433920000.0
  gain_db: [0.0, 1.5857, -0.9124]
  phase_deg: [-0.0, 69.9919, -40.0058]
  residual_deg: 0.026
  measured: {}
"""


@pytest.mark.parametrize("measured", ["'2027-01-04T14:04:20Z'", "2027-01-04 14:04:20", "2027-01-02"])
def test_a_version_1_file_applies_and_keeps_its_entries_when_added_to(tmp_path, measured):
    (path := tmp_path / "old.yaml").write_text(RELEASED.format(measured))
    corrector, tags = Corrector(resdoa.ULA(3, 0.5), path), StreamTags(rx_freq=433.92e6)
    old = corrector.entry_for(tags)
    assert corrector.is_calibrated(tags) and old.measured == measured.strip("'")
    assert np.angle(old.gains(1e6), deg=True) == pytest.approx([0, 69.9919, -40.0058])
    save_calibration(path, Entry(frequency=1e9, gain_db=[0] * 3, phase_deg=[0] * 3))
    assert load_calibrations(path, 3).entries[0] == old


@pytest.mark.parametrize(
    ("given", "calibrated"),
    [(["phases"], True), (["gains"], False), (["phases", "gains"], True), (["gains", "phases"], True)],
)
def test_gr_doa_s_gain_file_needs_its_phase_file(tmp_path, given, calibrated):
    receivers = np.exp(1j * np.arange(8)) if "phases" in given else np.ones(8)
    antennas = GAINS[:, 0] if "gains" in given else np.ones(8)
    np.savetxt(tmp_path / "phases", np.angle(receivers[1:].conj()))
    np.savetxt(tmp_path / "gains", np.c_[np.abs(antennas), np.angle(antennas)])
    corrector = Corrector(LINE, ",".join(str(tmp_path / name) for name in given))
    assert corrector.entry_for(TUNED).gains() == pytest.approx(receivers * antennas)
    assert corrector.is_calibrated(TUNED) is calibrated
    assert corrector.is_calibrated(replace(TUNED, calibrated=True))
    assert not corrector.is_calibrated(replace(TUNED, rx_freq=2e9))


def test_a_calibration_lapses_with_the_receivers_phases_unless_they_repeat(tmp_path):
    path, first, again = tmp_path / "usrp.yaml", replace(TUNED, phase_epoch=7), replace(TUNED, phase_epoch=9)
    adopt(heard(GAINS * samples(ULA8, [0], 20, 5000), first), Corrector(LINE, path), None)
    stored = Corrector(LINE, path)
    assert [stored.is_calibrated(tags) for tags in (first, again, TUNED)] == [True, False, True]
    path.write_text(path.read_text().replace("repeatable: false", "repeatable: true"))
    assert Corrector(LINE, path).is_calibrated(again)


def test_a_measurement_starts_again_when_the_phases_do():
    measuring = heard(samples(ULA8, [50], 20, 30_000), replace(TUNED, phase_epoch=1))
    measuring.add_samples(samples(ULA8, [0], 20, 30_000), replace(TUNED, phase_epoch=2))
    entry = calibration_from(measuring, Corrector(LINE), None).entry
    assert not measuring.is_complete and entry.phase_epoch == 2 and entry.phase_deg == pytest.approx([0] * 8, abs=0.3)


@pytest.mark.parametrize(
    ("x", "angle", "options"),
    [
        (samples(ULA8, [0], 25, 20_000), None, {}),
        (samples(ULA8, [35], 25, 20_000), 35, {}),
        (samples(ULA8, [0], 25, 70_000), None, {"channel": Channel(RATE, 7e5, 1e5), "whole_band": True}),
        (tone(0, -3e5) + tone(0, 1e5), None, {}),
    ],
    ids=["splitter", "transmitter", "channel", "two tones"],
)
def test_a_wide_reference_gives_the_delays(x, angle, options):
    entry = measure(skewed(x), angle, **options)
    assert entry.delays() * RATE == pytest.approx(LATE, abs=0.005)
    assert entry.gains() == pytest.approx((GAINS / GAINS[0])[:, 0], abs=0.02)


def test_a_tone_gives_no_delays_and_keeps_those_from_before():
    corrector, narrow = Corrector(LINE), heard(skewed(tone(20, 6e5)))
    assert "delay_ns" not in adopt(narrow, corrector, 20.0)
    assert (
        "replaces the one from 20 degrees"
        in adopt(heard(skewed(samples(ULA8, [5], 25, 20_000))), corrector, 5.0)["message"]
    )
    outcome = adopt(narrow, corrector, 20.0)
    assert outcome["delay_ns"] * 1e-9 * RATE == pytest.approx(LATE, abs=0.005)
    assert outcome["gains"] == pytest.approx((GAINS / GAINS[0])[:, 0], abs=0.02)


def test_two_stations_are_not_taken_for_one_with_a_delay():
    with pytest.raises(resdoa.CalibrationError, match=r"no single strong signal|incoherent"):
        measure(tone(0, -5e5) + tone(30, 4e5), 0)


@pytest.mark.parametrize("cycles", [-0.44, -0.2, 0.01, 0.3, 0.44])
def test_aligned_samples_agree_across_the_band_however_they_are_cut(cycles):
    x = np.exp(2j * np.pi * cycles * (np.arange(300) - LATE[:, None])).astype(np.complex64)
    alignment, y = Alignment(LATE), np.empty_like(x)
    for start, end in itertools.pairwise([0, 1, 8, 150, 300]):
        alignment.apply(x[:, start:end], y[:, start:end])
    assert np.abs(np.angle(y[:, 30:] / y[0, 30:], deg=True)).max() < 1 and np.abs(y[:, 30:]) == pytest.approx(
        1, abs=0.02
    )


@pytest.mark.parametrize("channel", [{}, {"offset": 9e5, "bandwidth": 2e5}], ids=["whole band", "channel"])
def test_a_finder_measures_the_delays_and_is_right_at_the_bands_edge(channel):
    finder = resdoa.direction_finder(LINE, sample_rate=RATE, frequency=433e6, calibration=True, **channel)
    finder.calibrate()
    splitter = samples(ULA8, [0], 25, 900_000 if channel else 60_000)
    angles, reports = find(np.hstack([skewed(splitter), skewed(tone(25, 9e5, 48_000))]), finder)
    assert angles[-3:, 0] == pytest.approx(25, abs=0.3) and reports[-1]["calibrated"]


def test_the_calibrator_alone_measures_from_covariances():
    top, block, sink = gr.top_block(), resdoa.calibrator(LINE), blocks.null_sink(8 * 64)
    matrices = covariances(GAINS * samples(ULA8, [15], 20, 60_000))
    top.connect(blocks.vector_source_c(matrices.ravel(), True, 64), block, sink)
    outcomes = inbox(top, block, "calibration")
    block.calibrate(15)
    with running(top):
        (outcome,) = wait_for(outcomes)
    assert outcome["gains"] == pytest.approx((GAINS / GAINS[0])[:, 0], abs=0.02)


@pytest.mark.parametrize(
    ("spec", "wiring", "verdict"),
    [
        (ULA8, [0, 1, 2, 3, 4, 5, 6, 7], "angles agree"),
        (ULA8, [7, 6, 5, 4, 3, 2, 1, 0], "reverse order"),
        (ULA8, [0, 1, 3, 2, 4, 5, 6, 7], "channels 2 and 3 are swapped"),
        (UCA5, [0, 4, 3, 2, 1], "anticlockwise"),
    ],
)
def test_the_command_checks_the_wiring_from_two_angles(tmp_path, capsys, spec, wiring, verdict):
    first, second, later = (
        write_sigmf(tmp_path / f"at{angle}", GAINS[: spec[1]] * samples(spec, [angle], 20, 5000, seed=angle)[wiring])
        for angle in (5, 40, 22)
    )
    output, array = tmp_path / "array.yaml", ["--array", text(spec)]
    words = ["calibrate", first, *array, "--angle", 5, "--second-source", second, "--second-angle", 40, "-o", output]
    status = main(list(map(str, words)))
    assert verdict in capsys.readouterr().err and output.exists() == (status == 0) == ("agree" in verdict)
    if output.exists():
        done = resdoa_command("estimate", later, *array, "--calibration", output, "--format", "jsonl", "--windows", 1)
        assert json.loads(done.stdout)["angles"] == pytest.approx([22], abs=0.2)


def test_the_command_calibrates_a_live_source(tmp_path):
    with Heimdall(2, length=60_000) as server:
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
