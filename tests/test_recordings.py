# SPDX-License-Identifier: GPL-3.0-or-later
import json
import resource
import signal
import subprocess
import tarfile
import zipfile

import numpy as np
import pytest
import sigmf
from flowgraphs import command, feed, find, listen, resdoa_command, run, tag, time_tag, wait_for
from gnuradio import gr, resdoa
from heimdall_server import Heimdall, v1_frame
from scenes import UCA5, ULA8, samples, text, write_sigmf

X = samples(UCA5, [100], length=30_000)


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
    run(top)
    for report in live_reports:
        sink.writer.annotate(report)
    sink.writer.close()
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
    annotation, *strays = official.get_annotations()
    assert len(strays) < 3
    assert (
        annotation["spatial:signal_bearing"]["azimuth"] == pytest.approx(100, abs=0.5)
        and annotation["core:sample_count"] > 25_000
    )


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


@pytest.mark.parametrize(
    ("datatype", "dtype", "scale", "zero"),
    [
        ("ci16_le", "<i2", 2**15, 0),
        ("CI16_BE", ">i2", 2**15, 0),
        ("cu8", "u1", 128, 128),
        ("ci8", "i1", 128, 0),
        ("cf64_le", "<f8", 1, 0),
        ("ci32_le", "<i4", 2**31, 0),
    ],
)
def test_sample_types(tmp_path, datatype, dtype, scale, zero):
    meta = write_sigmf(tmp_path / "take", X, core_datatype=datatype)
    (np.ascontiguousarray(X.T / 16).view(np.float32).astype(float) * scale + zero).astype(dtype).tofile(
        tmp_path / "take.sigmf-data"
    )
    assert np.allclose(resdoa.open_recording(meta).samples(), X / 16, atol=0.012)


def collection(folder):
    for channel, row in enumerate(X):
        write_sigmf(folder / f"ch{channel}", row[None], spatial_channel_index=channel)
    points = [{"point": [1 + 0.2 * np.cos(t), -0.2 * np.sin(t), 2]} for t in 2 * np.pi * np.arange(5) / 5]
    fields = {
        "core:streams": [{"name": f"ch{channel}", "hash": ""} for channel in (1, 0, 2, 4, 3)],
        "spatial:element_geometry": points,
    }
    (folder / "all.sigmf-collection").write_text(json.dumps({"collection": fields}))
    return folder / "all.sigmf-collection"


def archive(folder, suffix):
    files, path = [collection(folder), *folder.glob("ch*")], folder / f"packed{suffix}"
    with (
        zipfile.ZipFile(path, "w")
        if "zip" in suffix
        else tarfile.open(path, "w:gz" if "gz" in suffix else "w") as packed
    ):
        for file in files:
            (packed.write if "zip" in suffix else packed.add)(file, f"packed/{file.name}")
    return path


def official_archive(folder):
    write_sigmf(folder / "take", X)
    return sigmf.fromfile(folder / "take.sigmf-meta").archive(str(folder / "packed.sigmf"))


def raw(folder):
    for channel, row in enumerate(X):
        np.append(row, np.zeros(channel * 100, np.complex64)).tofile(folder / f"{channel}.bin")
    return sorted(folder.glob("*.bin"))


def npy(folder, values):
    np.save(folder / "take.npy", values)
    return folder / "take.npy"


def iqf(folder):
    (folder / "frame_0.iqf").write_bytes(v1_frame(X[::-1], 433e6, 0, kind=3))
    for index, part in enumerate(np.split(X, 12, axis=1), 1):
        (folder / f"frame_{index}.iqf").write_bytes(v1_frame(part, 433e6, index) + bytes(999))
    return folder


@pytest.mark.parametrize(
    "make",
    [
        collection,
        official_archive,
        raw,
        iqf,
        lambda f: archive(f, ".sigmf"),
        lambda f: archive(f, ".sigmf.gz"),
        lambda f: archive(f, ".sigmf.zip"),
        lambda f: npy(f, X),
        lambda f: npy(f, X.T),
        lambda f: npy(f, X.T.astype(complex, order="C")),
    ],
)
def test_other_formats(tmp_path, make):
    assert np.array_equal(resdoa.open_recording(make(tmp_path)).samples(), X)


def test_geometry_comes_from_the_spatial_extension(tmp_path):
    assert resdoa.open_recording(collection(tmp_path)).array == resdoa.UCA(5, radius_m=0.2)
    for step, expected in [([0, -0.1], resdoa.ULA(5, spacing_m=0.1, first="left")), ([0.1, 0], None)]:
        capture = {
            "core:sample_start": 0,
            "spatial:element_geometry": [{"point": [k * step[0], k * step[1], 0]} for k in range(5)],
        }
        assert resdoa.open_recording(write_sigmf(tmp_path / "line", X, [capture])).array == expected


def test_another_recorders_captures_break_windows_only_at_real_gaps(tmp_path):
    captures = [{"core:sample_start": s, "core:global_index": g} for s, g in [(0, 0), (700, 700), (1200, 9000)]]
    source = resdoa.recording_source(write_sigmf(tmp_path / "take", samples(ULA8, [5], length=2200), captures))
    assert [report["offset"] for report in find(source, resdoa.direction_finder(text(ULA8)))[1]] == [0, 500, 1200, 1700]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_metadata_as_editors_save_it(tmp_path, encoding):
    meta = write_sigmf(tmp_path / "take", X, core_num_channels="5", core_sample_rate="2.4e6")
    meta.write_text(meta.read_text().replace(",", ",\r\n"), encoding=encoding)
    assert resdoa.open_recording(meta).start.rx_rate == 2.4e6


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda meta, data: data.unlink(), "sigmf-data is missing"),
        (lambda meta, data: data.write_bytes(data.read_bytes()[:-3]), "cut short"),
        (lambda meta, data: data.write_bytes(b""), "no samples"),
        (lambda meta, data: meta.write_text(meta.read_text()[:-9]), "not valid JSON"),
        (lambda meta, data: meta.write_text(meta.read_text().replace("cf32", "rf32")), "complex"),
        (lambda meta, data: meta.write_text(meta.read_text().replace("1.2.0", "2.0.0")), "upgrade"),
        (lambda meta, data: meta.write_text(meta.read_text().replace("num_channels", "channels")), "core:num_channels"),
    ],
)
def test_damage_is_named(tmp_path, spoil, cause):
    meta = write_sigmf(tmp_path / "take", X)
    spoil(meta, tmp_path / "take.sigmf-data")
    with pytest.raises(resdoa.FileFormatError, match=cause):
        resdoa.open_recording(meta)
