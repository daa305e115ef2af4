# SPDX-License-Identifier: GPL-3.0-or-later
"""The survey's block and command, on recordings and on a radio."""

import csv
import json

import matplotlib.image
import numpy as np
import pmt
import pytest
from flowgraphs import commander, feed, inbox, run, running, tag, wait_for
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.blocks.survey_messages import emitters_from_pmt, transmissions_from_pmt, waterfall_from_pmt
from gnuradio.resdoa.cli.main import main
from gnuradio.resdoa.surveying.colours import bearing_colours
from heimdall_server import Heimdall
from survey_scenes import ARRAY, RATE, TUNED, air, on_air

SOURCES = [
    on_air(30, 30, "noise", -150e3, 60e3),
    on_air(-120, 30, "qpsk", 100e3, 40e3, start=0.1, duration=0.05, period=0.3),
]


@pytest.fixture(scope="module")
def samples():
    return air(SOURCES, 0.7)


@pytest.fixture
def recording(samples, tmp_path):
    path = tmp_path / "band.sigmf-meta"
    described = {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:num_channels": 5, "core:sample_rate": RATE}
    captures = [{"core:sample_start": 0, "core:frequency": TUNED}]
    path.write_text(json.dumps({"global": described, "captures": captures, "annotations": []}))
    samples.T.tofile(path.with_suffix(".sigmf-data"))
    return path


def survey(capsys, source, *options, array=ARRAY):
    status = main(["survey", str(source), "--array", str(array), *map(str, options)])
    return status, *capsys.readouterr()


def decoded(top, block, port, decoder):
    store = blocks.message_debug()
    top.msg_connect(block, port, store, "store")
    return lambda: [decoder(store.get_message(index)) for index in range(store.num_messages())]


def test_every_port_is_served_to_the_last_sample(samples, tmp_path):
    top, block, tracker = gr.top_block(), resdoa.survey(ARRAY, position=(52.0, 5.0, 10.0)), resdoa.tracker()
    feed(top, samples, block, [tag(0, "rx_rate", RATE), tag(0, "rx_freq", TUNED)], chunk=5000)
    top.msg_connect(block, "doa", tracker, "doa")
    top.msg_connect(block, "doa", resdoa.log_sink(tmp_path / "log.jsonl"), "doa")
    tracks, lines = inbox(top, tracker, "tracks"), decoded(top, block, "transmissions", transmissions_from_pmt)
    tables, pictures = (
        decoded(top, block, "emitters", emitters_from_pmt),
        decoded(top, block, "waterfall", waterfall_from_pmt),
    )
    run(top)
    assert sorted(round(line.angle, -1) for some in lines() for line in some) == [-120, -120, 30]
    assert [(emitter.count, emitter.active) for emitter in tables()[-1]] == [(1, False), (2, False)]
    channels = {(int(track["ids"][0]), track["rx_freq"]) for track in tracks()}
    assert channels == {(emitter.id, emitter.frequency) for emitter in tables()[-1]} and len(tracks()) == 4
    logged = [json.loads(line) for line in (tmp_path / "log.jsonl").read_text().splitlines()]
    assert [entry["latitude"] for entry in logged] == [52] * 4
    angles = np.vstack([picture.angles for picture in pictures()])
    assert len(angles) * pictures()[0].row_seconds == pytest.approx(0.7, abs=0.02)
    assert angles[:, angles.shape[1] // 4] == pytest.approx(30, abs=2) and np.isnan(angles[:, -10]).all()


def test_a_stream_shorter_than_a_slab_is_surveyed(samples):
    top, block = gr.top_block(), resdoa.survey(ARRAY, RATE, TUNED)
    feed(top, samples[:, :20_000], block)
    reports = inbox(top, block, "doa")
    run(top)
    assert [report["angles"][0] for report in reports()] == pytest.approx([30], abs=2)


def test_a_scan_steps_a_source_and_finds_what_no_one_tuning_holds():
    sources = [
        resdoa.Source(angle, 5, "noise", bandwidth=20e3, frequency=f) for angle, f in ((20, 445.1e6), (-75, 446.2e6))
    ]
    top, source = gr.top_block(), resdoa.simulated_source(ARRAY, sources, sample_rate=RATE, frequency=400e6)
    block = resdoa.survey(ARRAY, scan=(445e6, 446.4e6), dwell=0.1)
    feed(top, source, block)
    top.msg_connect(block, "tune", source, "command")
    with running(top):
        wait_for(lambda: block.surveyor.scan.sweeps >= 2)
    low, high = block.surveyor.emitters()
    assert (low.frequency, high.frequency) == pytest.approx((445.1e6, 446.2e6), abs=3e3)
    assert (low.angle, high.angle, low.duty) == pytest.approx((20, -75, 1), abs=2) and low.count >= 2


def test_a_finders_calibration_serves_the_survey(samples):
    phases = np.array([0, 100, -50, 170, 20], np.float32)
    top, block, bearings = gr.top_block(), resdoa.survey(ARRAY, RATE, TUNED), []
    feed(top, (samples * np.exp(1j * np.radians(phases))[:, None]).astype(np.complex64), block, repeat=True)
    block.listeners.append(lambda findings: bearings.extend(findings.bearings))
    send = commander(top, block, "calibration")
    with running(top):
        send(pmt.to_pmt({"ok": True, "gain_db": np.zeros(5, np.float32), "phase_deg": phases, "frequency": TUNED}))
        angles = wait_for(lambda: [each.angle for each in bearings if each.calibrated and each.frequency < TUNED])
    assert angles[0] == pytest.approx(30, abs=2)


def test_the_formats_agree(recording, capsys):
    lines = [json.loads(line) for line in survey(capsys, recording, "--format", "jsonl")[1].splitlines()]
    rows = list(csv.DictReader(survey(capsys, recording, "--format", "csv")[1].splitlines()))
    keys = "start", "duration", "frequency", "bandwidth", "angle", "sigma", "snr_db", "emitter"
    assert [[line[key] for key in keys] for line in lines] == [[float(row[key]) for key in keys] for row in rows]
    assert [line["start"] for line in lines] == pytest.approx([0.1, 0.4, 0], abs=0.002)
    transmissions, emitters = survey(capsys, recording)[1].split("\n\n")
    assert len(transmissions.splitlines()) == 4 and len(emitters.splitlines()) == 3 and "100.0%" in emitters
    assert len(survey(capsys, recording, "--show", "bearings", "--format", "jsonl")[1].splitlines()) == 4
    early = survey(capsys, recording, "--show", "emitters", "--format", "jsonl", "--seconds", 0.09)[1]
    assert json.loads(early)["last_heard"] == pytest.approx(0.09, abs=0.002)


def test_the_plot_has_each_bearings_hue_and_the_recording_its_annotations(recording, capsys, tmp_path):
    assert survey(capsys, recording, "--plot", tmp_path / "band.png", "--annotate")[0] == 0
    picture = matplotlib.image.imread(tmp_path / "band.png")[:, :1250, :3].reshape(-1, 3)  # without the key
    hues = picture / np.maximum(picture.max(axis=1, keepdims=True), 0.01)
    areas = [np.sum(np.abs(hues - colour / 255).max(axis=1) < 0.06) for colour in bearing_colours([30, -120, 120])]
    assert areas[0] > 50_000 > areas[1] > 5000 > areas[2]
    annotations = json.loads(recording.read_text())["annotations"]
    assert [each["core:sample_start"] / RATE for each in annotations] == pytest.approx([0, 0.1, 0.4], abs=0.002)


def test_the_command_scans_a_krakensdr(capsys):
    array, rng = resdoa.parse_array("uca:5:0.2m"), np.random.default_rng(0)

    def heard(tuned, length, index):
        samples = 0.02 * rng.standard_normal((5, 2 * length)).view(complex)
        for frequency, angle in ((431e6, 50), (433.1e6, -140)):
            if abs(frequency - tuned) < 1.2e6:
                turns = (frequency - tuned) / 2.4e6 * (np.arange(length) + index * length)
                samples += 0.02 * np.outer(array.steering(angle, frequency), np.exp(2j * np.pi * turns))
        return samples

    with Heimdall(1, length=32768, air=heard) as server:
        options = "--scan", "430M:433.6M", "--dwell", 0.1, "--sweeps", 1, "--format", "jsonl"
        status, out, _ = survey(capsys, f"kraken://127.0.0.1:{server.port}", *options, array=array)
    lines = [json.loads(line) for line in out.splitlines()]
    assert status == 0 and all(line["calibrated"] for line in lines)
    assert {(round(line["frequency"], -3), round(line["angle"], -1)) for line in lines} == {
        (431e6, 50),
        (433.1e6, -140),
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--scan", "430M:440M"], "live radio"),
        (["--sweeps", "2"], "add --scan"),
        (["--seconds", "0"], "above zero"),
        (["--calibration", "absent.yaml"], "absent.yaml is missing"),
        (["--plot", "band.bmp"], "cannot draw"),
    ],
)
def test_mistakes_give_one_line(recording, capsys, options, cause):
    status, out, error = survey(capsys, recording, *options)
    assert (status, out, error.count("\n")) == (1, "", 1) and cause in error
