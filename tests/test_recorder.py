# SPDX-License-Identifier: GPL-3.0-or-later
"""Writing recordings."""

import json
import os
import resource
import signal
import subprocess

import numpy as np
import pytest
import sigmf
from flowgraphs import command, feed, find, listen, resdoa_command, run, tag, time_tag, wait_for
from gnuradio import gr, resdoa
from gnuradio.resdoa.arrays.pattern import Pattern
from gnuradio.resdoa.blocks.survey_messages import TRANSMISSIONS, table_to_pmt
from gnuradio.resdoa.locating.route import Route
from gnuradio.resdoa.recordings import metadata_file
from gnuradio.resdoa.recordings.metadata_edit import annotate_recording
from gnuradio.resdoa.recordings.sigmf_writer import SigmfWriter
from gnuradio.resdoa.streams.reports import Reports
from gnuradio.resdoa.streams.tags import StreamTags, Time
from gnuradio.resdoa.surveying.records import Transmission
from heimdall_server import Heimdall
from scenes import UCA5, samples, text, write_sigmf
from sigmf_files import edit, tags_by_offset, write_collection

X = samples(UCA5, [100], length=30_000)
START = StreamTags(Time(1_800_000_000, 0.0), 1e4, 433e6)


def writer_of(folder, array="uca:5:0.2m", positions=None):
    return SigmfWriter(folder / "take", resdoa.parse_array(array), START, "", True, positions)


def valid_metadata(path):
    sigmf.fromfile(path).validate()
    return json.loads(path.read_text())


@pytest.mark.parametrize("bandwidth", [None, 250e3])
def test_replay_gives_the_live_runs_reports_and_the_file_is_valid_sigmf(tmp_path, bandwidth):
    tags = [
        time_tag(0, 1.8e9),
        tag(0, "rx_rate", 1e6),
        tag(0, "rx_freq", 450e6),
        tag(7300, "rx_freq", 460e6),
        time_tag(15_100, 1.8e9 + 2),
    ]
    top, sink = gr.top_block(), resdoa.sigmf_sink(tmp_path / "take", "uca:5:0.2m", description='<"café">')
    live, replay = (resdoa.direction_finder("uca:5:0.2m", sample_rate=1e6, bandwidth=bandwidth) for _ in range(2))
    live_reports, replayed = listen(live), listen(replay)
    feed(top, X, live, tags)
    feed(top, X, sink, tags)
    top.msg_connect(live, "doa", sink, "doa")
    run(top)
    source = resdoa.recording_source(tmp_path / "take")
    find(source, replay)
    assert source.recording.array == resdoa.UCA(5, radius_m=0.2)
    assert [(r.offset, r.rx_freq, round(float(r.rx_time), 6)) for r in replayed] == [
        (r.offset, r.rx_freq, round(float(r.rx_time), 6)) for r in live_reports
    ]
    assert [r.angles[0] for r in replayed] == pytest.approx([r.angles[0] for r in live_reports], abs=1e-3)

    official = sigmf.fromfile(tmp_path / "take.sigmf-meta")
    official.validate()
    assert np.array_equal(official.read_samples().T, X)
    assert [capture["core:sample_start"] for capture in official.get_captures()] == [0, 7300, 15_100]
    assert official.get_captures()[0]["spatial:element_geometry"][1]["point"] == pytest.approx(
        [0.0618, -0.1902, 0], abs=1e-4
    )
    long = [annotation for annotation in official.get_annotations() if annotation["core:sample_count"] > 4000]
    assert [annotation["spatial:signal_bearing"]["azimuth"] for annotation in long] == pytest.approx(
        [100, 100], abs=0.5
    )
    assert len(official.get_annotations()) < 5  # one for each frequency, and hardly a stray


def test_a_recording_killed_midway_opens_and_needs_no_array(tmp_path):
    data = tmp_path / "take.sigmf-data"
    with Heimdall(2) as server:
        words = command(
            "record", f"kraken2://127.0.0.1:{server.port}", "--array", "uca:5:0.2m", "-o", tmp_path / "take"
        )
        with subprocess.Popen(words, stderr=subprocess.DEVNULL) as recorder:
            wait_for(lambda: data.exists() and data.stat().st_size > 500_000)
            recorder.kill()
    with data.open("ab") as file:
        file.write(b"torn")
    done = resdoa_command("estimate", data, "--format", "jsonl")
    assert done.returncode == 0 and "not closed" in done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["angles"] == pytest.approx([72], abs=2)


def test_record_stops_on_time_and_never_overwrites_unasked(tmp_path):
    words = [
        "record",
        write_sigmf(tmp_path / "in", X, core_sample_rate=1e4),
        "--array",
        text(UCA5),
        "--seconds",
        1.25,
        "-o",
    ]
    assert resdoa_command(*words, tmp_path / "out").returncode == 0
    assert "exists" in resdoa_command(*words, tmp_path / "out").stderr
    assert "source itself" in resdoa_command(*words, tmp_path / "in", "--overwrite").stderr
    assert np.array_equal(resdoa.open_recording(tmp_path / "out").samples(), X[:, :12_500])
    assert np.array_equal(resdoa.open_recording(tmp_path / "in").samples(), X)


def test_a_full_disk_gives_one_line_and_keeps_what_was_recorded(tmp_path):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_001, 5_000_001))

    long = np.tile(X, 10)
    done = resdoa_command(
        "record",
        write_sigmf(tmp_path / "in", long),
        "--array",
        text(UCA5),
        "-o",
        tmp_path / "out",
        preexec_fn=small_disk,
    )
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "kept" in done.stderr
    kept = resdoa.open_recording(tmp_path / "out").samples()
    assert kept.shape[1] > 50_000 and np.array_equal(kept, long[:, : kept.shape[1]])


def test_retunes_cost_writing_in_proportion_and_each_is_on_disk_at_once(tmp_path, monkeypatch):
    rewritten, save = [], metadata_file.write_atomically
    monkeypatch.setattr(metadata_file, "write_atomically", lambda *what: rewritten.append(len(what[1])) or save(*what))
    writer = writer_of(tmp_path)
    for step in range(1000):
        writer.tag(StreamTags(rx_freq=1e8 + step * 1e3, phase_epoch=step + 1))
        writer.write(X[:, step * 10 : step * 10 + 10])
    assert len(valid_metadata(writer.meta_path)["captures"]) == 1000
    played = tags_by_offset(resdoa.open_recording(writer.meta_path)).values()
    assert [(tags.rx_freq, tags.phase_epoch) for tags in played] == [(1e8 + k * 1e3, k + 1) for k in range(1000)]
    writer.close()
    assert sum(rewritten) < 6 * writer.meta_path.stat().st_size


@pytest.mark.parametrize("output", ["ch0", "link", "twin"])
def test_no_recorder_replaces_a_file_that_is_being_played(tmp_path, output):
    source = resdoa.recording_source(write_collection(tmp_path, X[:, :100]))
    (tmp_path / "link.sigmf-data").symlink_to("ch1.sigmf-data")
    os.link(tmp_path / "ch2.sigmf-data", tmp_path / "twin.sigmf-data")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    top, sink = gr.top_block(), resdoa.sigmf_sink(tmp_path / output, text(UCA5), overwrite=True)
    feed(top, source, sink)
    run(top)
    assert "source itself" in str(sink.failure) and {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_finished_recording_that_lost_whole_samples_is_refused(tmp_path):
    writer = writer_of(tmp_path)
    writer.write(X)
    writer.close()
    os.truncate(writer.data_path, 40 * 1024)
    with pytest.raises(resdoa.FileFormatError, match="cut short"):
        resdoa.open_recording(writer.meta_path)


def test_a_description_in_another_encoding_is_refused_before_recording(tmp_path):
    with pytest.raises(resdoa.ParameterError, match="not UTF-8"):
        resdoa.sigmf_sink(tmp_path / "take", text(UCA5), description=b"Z\xfcrich".decode(errors="surrogateescape"))


@pytest.mark.parametrize("shape", ["custom:4:0,0,0;0.3,0,0;0,0.3,0;0,0.6,0.1:m", "grid:2x2:0.5wl", "ula:5:0.3m:left"])
def test_any_array_comes_back_with_its_measured_response(tmp_path, shape):
    ideal = resdoa.parse_array(shape)
    array = ideal.with_pattern(Pattern(np.random.default_rng(1).normal(size=(ideal.elements, 6)).view(complex), 0.02))
    writer = writer_of(tmp_path, array)
    writer.write(X[: array.elements, :10])
    writer.close()
    assert resdoa.open_recording(writer.meta_path).array == array
    stated = valid_metadata(writer.meta_path)["captures"][0]["spatial:element_geometry"]
    assert np.allclose([element["point"] for element in stated], ideal.positions(433e6) * 299_792_458 / 433e6)


def test_annotations_follow_each_source_however_the_reports_are_batched(tmp_path):
    """One source stands across north, one jumps at window 30, and one is there for two windows."""
    angles = np.column_stack([np.resize([179.9, -179.9], 60), np.repeat([20, 50], 30), np.full(60, np.nan)])
    angles[40:42, 2] = -70
    reports = Reports.from_fields(
        angles=angles, sigmas=0.2, snr_db=[20, 10, 5], elevations=[0, 30, 60], elevation_sigmas=1.5,
        offset=500 * np.arange(60), duration=0.05, rx_freq=433.1e6, bandwidth=2e3,
    )  # fmt: skip
    for size in 1, 7, 60:
        writer = writer_of(tmp_path)
        writer.write(X)
        for first in range(0, 60, size):
            writer.annotate(reports[first : first + size])
        writer.close()
        annotations = valid_metadata(writer.meta_path)["annotations"]
        assert sorted(
            (a["core:sample_start"], a["core:sample_count"], *a["spatial:signal_bearing"].values()) for a in annotations
        ) == [
            (0, 15_000, 20, 0.2, 30, 1.5),
            (0, 30_000, 180, 0.2, 0, 1.5),
            (15_000, 15_000, 50, 0.2, 30, 1.5),
            (20_000, 1000, 290, 0.2, 60, 1.5),
        ]
        assert (annotations[0]["core:freq_lower_edge"], annotations[0]["core:freq_upper_edge"]) == (
            433.099e6,
            433.101e6,
        )


def test_reports_that_give_no_duration_still_span_their_windows(tmp_path):
    writer = writer_of(tmp_path)
    writer.write(X)
    for offset in 0, 400, 800, 9000:
        writer.annotate(Reports.from_fields(angles=[[10.0]], sigmas=0.2, snr_db=10, offset=offset))
    writer.close()
    spans = [(a["core:sample_start"], a["core:sample_count"]) for a in valid_metadata(writer.meta_path)["annotations"]]
    assert spans == [(0, 1200), (9000, 400)]


BURST = Transmission(0.15, 0.02, 433.5e6, 12e3, -40.0, 0.5, 17.0, emitter=3, offset=1500, samples=200, elevation=12.0)


def test_a_surveys_transmissions_become_annotations(tmp_path):
    top, sink = gr.top_block(), resdoa.sigmf_sink(tmp_path / "take", text(UCA5))
    feed(top, X, sink)
    sink.insert_tail(TRANSMISSIONS, table_to_pmt(Transmission, [BURST]))
    run(top)
    (annotation,) = valid_metadata(sink.writer.meta_path)["annotations"]
    assert annotation == {
        "core:sample_start": 1500,
        "core:sample_count": 200,
        "core:freq_lower_edge": 433.494e6,
        "core:freq_upper_edge": 433.506e6,
        "core:label": "#3 at -40 deg",
        "core:generator": "gr-resdoa survey",
        "spatial:signal_bearing": {"azimuth": 320, "az_error": 0.5, "elevation": 12},
        "resdoa:snr_db": 17,
        "resdoa:emitter": 3,
    }


def test_annotating_another_recorders_files_keeps_all_else_and_counts_withheld_samples(tmp_path):
    captures = [{"spatial:calibration": {"caltype": "tone"}}, {"core:sample_start": 1000}]
    path, meta = write_collection(tmp_path, X, lambda channel: captures, core_author="Zoë"), tmp_path / "ch2.sigmf-meta"
    theirs = {"core:sample_start": 9000, "core:sample_count": 1, "core:comment": "a door slams"}
    edit(meta, lambda document: document["annotations"].append(theirs))
    for _ in range(2):
        annotate_recording(resdoa.open_recording(path), [BURST])
    document = valid_metadata(meta)
    assert [each["core:sample_start"] for each in document["annotations"]] == [2500, 9000]
    assert document["annotations"][1] == theirs and document["global"]["core:author"] == "Zoë"
    sigmf.fromfile(path).verify_stream_hashes()


def drive(seconds):
    """North at 11 m/s, turning through north at 20 degrees a second."""
    return 48 + 1e-4 * seconds, -3 + 0 * seconds, (340 + 20 * seconds) % 360


@pytest.mark.parametrize("route", ["source", "tags", "reports"])
def test_a_drive_is_stored_and_replayed_without_gaps(tmp_path, route):
    seconds = np.arange(0, 3.05, 0.05)
    writer = writer_of(tmp_path, positions=Route(1.8e9 + seconds, *drive(seconds)) if route == "source" else None)
    for first in range(0, 30_000, 1000):
        if route == "tags":
            writer.tag(StreamTags(position=drive(first / 1e4)))
        if first == 12_000:
            writer.tag(StreamTags(overdrive=True))
        writer.write(X[:, first : first + 1000])
    if route == "reports":
        fields = dict(zip(("latitude", "longitude", "heading"), drive(seconds + 0.025), strict=True))
        silence = np.full((len(seconds), 1), np.nan)
        offsets = 500 * np.arange(len(seconds))
        writer.annotate(
            Reports.from_fields(angles=silence, sigmas=0, snr_db=0, offset=offsets, duration=0.05, **fields)
        )
    writer.close()
    first = valid_metadata(writer.meta_path)["captures"][0]
    assert first["core:geolocation"] == {"type": "Point", "coordinates": pytest.approx([-3, 48], abs=1e-5)}
    played = tags_by_offset(resdoa.open_recording(writer.meta_path))
    assert not any(tags.rx_gap for tags in played.values()) and played[12_000].overdrive
    for offset, tags in played.items():
        latitude, longitude, heading = drive(offset / 1e4 + 0.05)
        assert tags.position[:2] == pytest.approx((latitude, longitude), abs=2e-5)
        assert abs((tags.position[2] - heading + 180) % 360 - 180) < 3.1
        assert tags.rx_time is None or tags.rx_time.since(START.rx_time) == pytest.approx(offset / 1e4)


def test_a_lost_fix_is_stored_as_no_position(tmp_path):
    writer = writer_of(tmp_path, positions=Route(1.8e9, 48.0, -3.0, 90.0))
    writer.write(X)
    writer.close()
    assert ["core:geolocation" in capture for capture in valid_metadata(writer.meta_path)["captures"]] == [True, False]
    played = tags_by_offset(resdoa.open_recording(writer.meta_path))
    assert played[10_000].position == pytest.approx((48, -3, 90)) and np.isnan(played[25_000].position).all()


def test_a_replay_s_reports_carry_the_recorded_position(tmp_path):
    top, sink = gr.top_block(), resdoa.sigmf_sink(tmp_path / "take", text(UCA5), 1e4, position="48.5,-3.25,300")
    feed(top, X, sink)
    run(top)
    finder = resdoa.direction_finder(text(UCA5))
    reports = listen(finder)
    find(resdoa.recording_source(tmp_path / "take"), finder)
    assert {(report.latitude, report.longitude, report.heading) for report in reports} == {(48.5, -3.25, 300)}
