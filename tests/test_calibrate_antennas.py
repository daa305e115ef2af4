# SPDX-License-Identifier: GPL-3.0-or-later
"""The sweep as users make it: from recordings, live, from a drive and in a flowgraph."""

import io
import json

import numpy as np
import pytest
from flowgraphs import commander, inbox, running, wait_for
from gnuradio import blocks, gr, resdoa
from gnuradio.resdoa.calibration.corrector import Corrector
from gnuradio.resdoa.calibration.signatures import distances
from gnuradio.resdoa.cli import reference_signal
from gnuradio.resdoa.cli.main import main
from gnuradio.resdoa.streams.tags import StreamTags
from heimdall_server import Heimdall
from installations import Installation, bearing_errors, rms
from scenes import noise, write_sigmf

TUNED, LINE = 915e6, "ula:4:0.16m"
PATCHES = Installation(resdoa.parse_array(LINE).positions(TUNED), 2, facing=0, reradiation=0.06)
FRONT, UNSEEN = range(-60, 61, 10), np.arange(-57.0, 58, 3)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs ``resdoa`` in an empty folder, and gives all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(words, status=0):
        ended = main(words.split())
        printed = capsys.readouterr()
        assert ended == status, printed.err
        return printed.out if "jsonl" in words else printed.out + printed.err

    return run


def receivers(epoch):
    return np.exp(2j * np.pi * np.random.default_rng(epoch).random((4, 1)))


def record(path, x, epoch=None):
    """As a USRP in ``epoch`` would, or else an aligned receiver that does not say so."""
    capture = {"core:sample_start": 0, "core:frequency": TUNED}
    if epoch:
        x, capture = x * receivers(epoch), capture | {"resdoa:phase_epoch": epoch, "resdoa:calibrated": False}
    write_sigmf(path, x, [capture], core_sample_rate=1e6)


def record_splitter(path, epoch):
    rng = np.random.default_rng(epoch)
    record(path, 30 * noise(rng, 5000) + noise(rng, 4, 5000), epoch)


def test_a_sweep_made_once_composes_with_a_splitter_after_each_start(tmp_path, command):
    rng, rows = np.random.default_rng(0), ["angle,recording,calibration"]
    for epoch in (1, 2, 3):
        record_splitter(tmp_path / f"splitter{epoch}", epoch)
        command(f"calibrate splitter{epoch}.sigmf-meta --array {LINE} --splitter -o start{epoch}.yaml")
    for angle in FRONT:
        epoch = 1 if angle < 0 else 2
        record(tmp_path / f"at{angle}", PATCHES.samples(angle + rng.normal(0, 0.3), rng, 5000), epoch)
        rows.append(f"{angle},at{angle}.sigmf-meta,start{epoch}.yaml")
    record(tmp_path / "silent", noise(rng, 4, 5000), 2)
    (tmp_path / "takes.csv").write_text(
        "\n".join([*rows, "25,silent,start2.yaml", "-25,at40,start2.yaml"]).replace(
            "40,at40.sigmf-meta,start2.yaml", ""
        )
    )
    report = command(f"calibrate takes.csv --array {LINE} --sweep -o mine.yaml")
    assert "left out silent (line 15) at 25 degrees: no single strong signal" in report
    assert "left out at40 (line 16) at -25 degrees" in report and "help most at 4" in report
    assert (tmp_path / "mine.sweep.png").stat().st_size and "--overwrite" in command(
        "calibrate takes.csv --sweep -o mine.yaml", 1
    )

    record(tmp_path / "field", np.hstack([PATCHES.samples(angle, rng, 500, stray_db=-99) for angle in UNSEEN]), 3)
    estimate = "estimate field.sigmf-meta --array mine.yaml --format jsonl --calibration"
    reports = [json.loads(line) for line in command(f"{estimate} start3.yaml").splitlines()]
    assert rms([report["angles"][0] for report in reports] - UNSEEN) < 1 and reports[0]["calibrated"]
    assert not json.loads(command(f"{estimate} start2.yaml").splitlines()[0])["calibrated"]

    (tmp_path / "bare.csv").write_text("\n".join(row.rpartition(",")[0] for row in rows))
    assert "started or tuned between takes" in command(f"calibrate bare.csv --array {LINE} --sweep -o bare.yaml", 1)


def test_a_sweep_that_holds_the_receivers_composes_with_a_transmitter_and_not_a_splitter(tmp_path, command):
    rng = np.random.default_rng(1)
    record(tmp_path / "turning", np.hstack([PATCHES.samples(angle, rng, 5000) for angle in FRONT]), 1)
    rows = [f"{str(index / 200).replace('.', ',')};{angle}°;turning" for index, angle in enumerate(FRONT)]
    (tmp_path / "takes.csv").write_text("\r\n".join(["Start (s);Angle (deg);File", *rows[::-1]]), "utf-8-sig")
    record(tmp_path / "ahead", PATCHES.samples(0, rng, 5000, stray_db=-99), 2)
    record_splitter(tmp_path / "splitter", 2)
    command(f"calibrate ahead.sigmf-meta --array {LINE} --angle 0 -o before.yaml")
    assert "holds them too" in command(f"calibrate takes.csv --array {LINE} --sweep -o mine.yaml")
    assert "twice" in command("calibrate splitter.sigmf-meta --array mine.yaml --splitter -o now.yaml", 1)
    command("calibrate ahead.sigmf-meta --array mine.yaml --angle 0 -o now.yaml")
    array, tags = resdoa.parse_array("mine.yaml"), StreamTags(rx_freq=TUNED, phase_epoch=2)
    believed = array.steering(UNSEEN, TUNED) * Corrector(array, "now.yaml").entry_for(tags).gains()
    assert rms(distances(believed, PATCHES(UNSEEN) * receivers(2).T)) < 0.05
    assert not Corrector(array, "before.yaml").is_calibrated(tags)


@pytest.mark.parametrize(
    ("table", "words", "cause"),
    [
        ("angle,recording\n10,nowhere", "", "line 2: cannot use the recording 'nowhere'"),
        ("angle,recording\nleft,take", "", "line 2: cannot use the angle 'left'"),
        ("angle,recording\n,take", "", "line 2: cannot use the angle"),
        ("angle,recording\n10,take\n20,take", "", "the same take"),
        ("angle,recording,start\n10,take,5000", "", "in seconds"),
        ("angle,note\n10,take", "", "no column named recording"),
        ("angle,recording", "", "lists no takes"),
        ("angle,recording\n10,take", "", "4 angles or more"),
        ("angle,recording\n10,take", "--calibration missing.yaml", "missing.yaml"),
        ("angle,recording\n10,take", "--step 5", "live sweep"),
        ("angle,recording\n10,take", "--second-angle 5", "needs --angle"),
    ],
)
def test_mistakes_in_a_table_are_named(tmp_path, command, table, words, cause):
    record(tmp_path / "take", PATCHES.samples(10, np.random.default_rng(0)))
    (tmp_path / "takes.csv").write_text(table)
    assert cause in command(f"calibrate takes.csv --array {LINE} --sweep -o mine.yaml {words}", 1)
    assert not (tmp_path / "mine.yaml").exists()


def test_a_live_sweep_prompts_for_each_angle_and_can_go_on_later(command, monkeypatch):
    array, rng = resdoa.UCA(5, radius_m=0.2), np.random.default_rng(2)
    antennas, turntable = Installation(array.positions(433e6)), {"angle": 0}

    class Operator(io.StringIO):
        """Each line is where the transmitter is put, then what is typed."""

        def readline(self):
            angle, _, typed = super().readline().partition(":")
            turntable["angle"] = float(angle or 0)
            return typed

    def air(frequency, length, index):
        return 0.005 * antennas.samples(turntable["angle"], rng, length, stray_db=-60)

    monkeypatch.setattr(reference_signal, "SETTLING_SECONDS", 0.15)
    with Heimdall(1, air=air, length=30_000, pause=0.0125) as server:
        sweep = f"calibrate kraken://127.0.0.1:{server.port} --array {array} --sweep -o mine.yaml"
        monkeypatch.setattr("sys.stdin", Operator("0:\n0:left\n60:\n0:s\n"))
        told = command(f"{sweep} --step 60", 1)
        assert "at 60 degrees:" in told and "'left' is no angle" in told and "4 angles or more" in told
        monkeypatch.setattr("sys.stdin", Operator("130:130\n180:\n240:\n300:\n"))
        told = command(f"{sweep} --first 180 --last -60 --step 60")
    assert "adding to the 2 takes" in told and "6 takes all round" in told and "holds them too" not in told
    assert rms(bearing_errors(resdoa.parse_array("mine.yaml"), antennas, 3 * UNSEEN, 433e6)) < 1


def test_a_drive_round_a_known_transmitter_is_a_sweep(tmp_path, command):
    array, rng = resdoa.UCA(5, radius_m=0.1), np.random.default_rng(3)
    antennas, seconds = Installation(array.positions(TUNED), posts=1), np.arange(0, 120, 0.4)
    north = 10 * seconds - 600  # metres, on a road that passes 300 m west of it
    angles = np.degrees(np.arctan2(300, -(north + 2)))
    x = np.hstack([antennas.samples(angle, rng, 2048, stray_db=-18) for angle in angles])
    capture = {"core:sample_start": 0, "core:frequency": TUNED, "core:datetime": "2027-01-04T12:00:00Z"}
    write_sigmf(tmp_path / "drive", x, [capture], core_sample_rate=5120)
    fixes = [
        f"{1799064000 + time},{metres / 110_574},9.997305" for time, metres in zip(seconds, north + 1e-3, strict=True)
    ]
    (tmp_path / "track.csv").write_text("\n".join(["time,latitude,longitude", *fixes]))
    command(f"calibrate drive.sigmf-meta --array {array} --transmitter 0,10 --position track.csv -o car.yaml")
    measured = resdoa.parse_array("car.yaml")
    assert measured.pattern.sector == pytest.approx((27, 153), abs=2)
    assert rms(bearing_errors(measured, antennas, 90 + UNSEEN, TUNED)) < 1


def test_the_block_leads_through_a_splitter_and_its_angles(tmp_path):
    top, rng, path = gr.top_block(), np.random.default_rng(4), tmp_path / "mine.yaml"
    sweep = resdoa.antenna_sweep(LINE, path, range(-60, 61, 20), frequency=TUNED, sample_rate=1e6, settling=0)
    outcomes, prompts, tell = inbox(top, sweep, "outcome"), inbox(top, sweep, "prompt"), commander(top, sweep)
    sources = [blocks.vector_source_c([0], False) for _ in range(4)]
    for channel, source in enumerate(sources):
        top.connect(source, (sweep, channel))

    def play(x, request):
        """One start of the flowgraph, so that every channel changes at the same sample."""
        before = len(outcomes())
        for source, stream in zip(sources, x * receivers(5), strict=True):
            source.set_data(stream)
            source.set_repeat(True)
        with running(top):
            tell(request)
            return wait_for(lambda: outcomes()[before:])[0]

    assert play(30 * noise(rng, 4096) + noise(rng, 4, 4096), {"calibrate": "splitter"})["ok"]
    assert "no single strong signal" in play(noise(rng, 4, 4096), {"take": "next"})["message"]
    for angle in range(-60, 61, 20):
        assert not path.exists() and wait_for(lambda: f"at {angle} degrees" in prompts()[-1])  # noqa: B023
        outcome = play(PATCHES.samples(angle, rng, 4096), {"take": "next"})
    measured = resdoa.parse_array(path)
    assert outcome["ok"] and "7 takes from -60 to 60" in outcome["message"] and not measured.pattern.includes_receivers
    assert rms(bearing_errors(measured, PATCHES, UNSEEN, TUNED)) < 1
