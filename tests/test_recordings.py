# SPDX-License-Identifier: GPL-3.0-or-later
"""Reading recordings."""

import json
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest
import sigmf
from flowgraphs import find, run
from gnuradio import blocks, gr, resdoa
from heimdall_server import v1_frame
from scenes import UCA5, ULA8, samples, text, write_sigmf
from sigmf_files import TUNED, WAVELENGTH, edit, sha512, strongest_angle, tags_by_offset, write_collection

X = samples(UCA5, [100], length=30_000)
ALONG_X = resdoa.CustomArray(positions_m=[[0.1 * k, 0] for k in range(5)])
VERSION_1 = Path(__file__).parent / "data" / "recordings-v1"


@pytest.mark.parametrize(
    ("datatype", "dtype", "scale", "zero"),
    [
        ("ci16_le", "<i2", 2**15, 0),
        ("CI16_BE", ">i2", 2**15, 0),
        ("cu8", "u1", 128, 128),
        ("ci8", "i1", 128, 0),
        ("cf64_le", "<f8", 1, 0),
        ("cf32", "<f4", 1, 0),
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


def gnu_radio_pairs(folder):
    """Its sink writes the frequency NaN, which is no JSON, unless that is NumPy's own object."""
    top = gr.top_block()
    for channel, row in enumerate(X):
        sink = blocks.sigmf_sink_minimal(8, str(folder / f"rx{channel}"), 1e6, float("nan"), "", "", "", True)
        top.connect(blocks.vector_source_c(np.append(row, np.zeros(channel * 100))), sink)
    run(top)
    return sorted(folder.glob("*-meta"))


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
        lambda f: collection(f).parent,
        lambda f: collection(f).with_suffix(""),
        lambda f: sorted(collection(f).parent.iterdir()),
        lambda f: sorted(collection(f).parent.glob("ch*"), reverse=True),
        gnu_radio_pairs,
        lambda f: gnu_radio_pairs(f)[0].parent,
        lambda f: npy(f, X),
        lambda f: npy(f, X.T),
        lambda f: npy(f, X.T.astype(complex, order="C")),
    ],
)
def test_other_formats(tmp_path, make):
    assert np.array_equal(resdoa.open_recording(make(tmp_path)).samples(), X)


def test_geometry_comes_from_the_spatial_extension(tmp_path):
    assert resdoa.open_recording(collection(tmp_path)).array == resdoa.UCA(5, radius_m=0.2)
    for step, expected in [([0, -0.1], resdoa.ULA(5, spacing_m=0.1, first="left")), ([0.1, 0], ALONG_X)]:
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


def test_recordings_of_the_first_format_open_whole(caplog):
    finished, killed = (resdoa.open_recording(VERSION_1 / name) for name in ("finished", "killed"))
    assert (str(finished.array), str(killed.array)) == ("ula:3:0.276m:left", "uca:3:0.3wl")
    assert finished.line_starts == "left" and caplog.text.count("not closed") == 1
    assert strongest_angle(finished.array, finished.samples()) == pytest.approx(25, abs=0.5)
    for recording in finished, killed:
        assert np.allclose(recording.samples(), samples(("ula", 3, 0.4), [-25], 20, 300), atol=1e-5)
        assert [
            (
                offset,
                round(float(t.rx_time) - 1_799_064_000, 4),
                t.rx_rate,
                t.rx_freq,
                t.rx_gap,
                t.calibrated,
                t.overdrive,
            )
            for offset, t in tags_by_offset(recording).items()
        ] == [
            (0, 0.25, 1e5, 433.92e6, None, True, None),
            (100, 0.251, 1e5, 433.92e6, None, True, True),
            (200, 2.5, 1e5, 440e6, True, True, False),
        ]


def test_stored_phase_offsets_are_undone_capture_by_capture(tmp_path):
    early, late = np.array([0, 40, -80, 170, 10]), np.array([0, 0, 25, -25, 90])
    offsets = np.where(np.arange(X.shape[1]) < 1234, early[:, None], late[:, None])

    def captures(channel):
        first = {"spatial:phase_offset": int(early[channel])}
        second = {"core:sample_start": 1234, "spatial:phase_offset": int(late[channel])}
        return [first, second] if channel else [{}]

    path = write_collection(tmp_path, X * np.exp(1j * np.radians(offsets)), captures)
    assert np.allclose(resdoa.open_recording(path).samples(), X, atol=1e-5)


def test_a_calibration_capture_is_withheld_unless_it_is_asked_for(tmp_path):
    captures = [
        {"core:sample_start": 0, "core:frequency": 1e8, "core:datetime": "2027-01-04T12:00:00Z"},
        {"core:sample_start": 1000, "core:frequency": 2e8, "spatial:calibration": {"caltype": "tone"}},
        {"core:sample_start": 3000, "core:global_index": 3000},
    ]
    meta = write_sigmf(tmp_path / "take", X, captures, core_sample_rate=1e4)
    recording = resdoa.open_recording(meta)
    after = tags_by_offset(recording)[1000]
    assert np.array_equal(recording.samples(), np.delete(X, np.s_[1000:3000], axis=1))
    assert after.rx_gap and after.rx_freq == 2e8 and after.rx_time.since(recording.start.rx_time) == pytest.approx(0.3)
    assert recording.indices([0, 999, 1000]).tolist() == [0, 999, 3000]
    assert np.array_equal(resdoa.open_recording(meta, calibration=True).samples(), X[:, 1000:3000])
    with pytest.raises(resdoa.FileFormatError, match="only a calibration signal"):
        resdoa.open_recording(write_sigmf(tmp_path / "tone", X, captures[1:2]))


@pytest.mark.parametrize("spoilt_byte", [None, 3, 2000 * 40, -1])
def test_the_checksum_covers_every_byte_even_withheld_ones(tmp_path, spoilt_byte):
    marked = {"spatial:calibration": {"caltype": "ref"}}
    captures = [
        {"core:sample_start": start} | fields
        for start, fields in [(0, {}), (1000, marked), (3000, {}), (29_000, marked)]
    ]
    meta, data = write_sigmf(tmp_path / "take", X, captures), tmp_path / "take.sigmf-data"
    edit(meta, lambda document: document["global"].update({"core:sha512": sha512(data).upper()}))
    if spoilt_byte is None:
        assert resdoa.open_recording(meta).samples().shape == (5, 27_000)
        return
    content = bytearray(data.read_bytes())
    content[spoilt_byte] ^= 1
    data.write_bytes(content)
    with pytest.raises(resdoa.FileFormatError, match="fails its core:sha512"):
        resdoa.open_recording(meta).samples()


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        ("2027-01-04T12:00:00.123456789Z", 0.123457),
        ("2027-01-04 12:00:00", 0),
        (" 2027-01-04T13:00:00.5+01:00", 0.5),
        (1_799_064_000.25, 0.25),
        ("04/01/2027 12:00", None),
        (1e30, None),
    ],
)
def test_a_loose_date_is_read_or_else_named(tmp_path, caplog, written, seconds):
    time = resdoa.open_recording(
        write_sigmf(tmp_path / "take", X, [{"core:sample_start": 0, "core:datetime": written}])
    ).start.rx_time
    assert time == (None if seconds is None else pytest.approx((1_799_064_000, seconds), abs=1e-6))
    assert ("core:datetime" in caplog.text) == (seconds is None)


def raw_integers(folder, suffix, dtype, x=X):
    info = np.iinfo(dtype)
    half_range = (info.max - info.min + 1) / 2
    for channel, row in enumerate(x):
        values = np.rint(row.view(np.float32) / 16 * half_range + info.min + half_range)
        np.clip(values, info.min, info.max).astype(dtype).tofile(folder / f"ch{channel}.{suffix}")
    return sorted(folder.glob(f"*.{suffix}"))


@pytest.mark.parametrize(("name", "dtype"), [("sc16", "<i2"), ("CS16", "<i2"), ("cs8", "i1"), ("cu8", "u1")])
def test_raw_integers_are_read_by_suffix_or_option_and_never_as_floats(tmp_path, name, dtype):
    named, plain = (raw_integers(tmp_path, suffix, dtype) for suffix in (name, "bin"))
    assert np.allclose(resdoa.open_recording(named).samples(), X / 16, atol=0.006)
    assert np.allclose(resdoa.open_recording(plain, name).samples(), X / 16, atol=0.006)
    with pytest.raises(resdoa.FileFormatError, match="--sample-type"):
        resdoa.open_recording(plain)


@pytest.mark.parametrize("dtype", ["<i2", "u1"])
@pytest.mark.parametrize("peak", [99, -99j])
def test_clipping_is_flagged_where_it_happens(tmp_path, dtype, peak):
    x = X.copy()
    x[3, 20_000] = peak
    recording = resdoa.open_recording(raw_integers(tmp_path, "bin", dtype, x), "cu8" if dtype == "u1" else "ci16")
    (_, before), (start, during), (end, after) = tags_by_offset(recording).items()
    assert (before.overdrive, during.overdrive, after.overdrive) == (False, True, False) and start <= 20_000 < end


def test_a_shells_order_of_twelve_files_is_put_right(tmp_path):
    x = samples(("ula", 12, 0.5), [20], length=100)
    for channel, row in enumerate(x):
        row.tofile(tmp_path / f"ch{channel}.bin")
    assert np.array_equal(resdoa.open_recording(sorted(map(str, tmp_path.glob("ch*")))).samples(), x)


def test_files_that_are_no_one_recording_are_refused(tmp_path):
    takes = [write_sigmf(tmp_path / name, X) for name in ("monday", "tuesday")]
    tunings = write_collection(tmp_path / "tunings", X, lambda channel: [{"core:frequency": 1e8 + 1e6 * channel}])
    for source, cause in [
        (takes, "separate recordings"),
        (tmp_path, "separate recordings"),
        (tunings, "differ in frequency"),
        ([raw(tmp_path)[0]] * 2, "two channels"),
    ]:
        with pytest.raises(resdoa.FileFormatError, match=cause):
            resdoa.open_recording(source)


ELL = [[0, 0, 0], [0.3, 0, 0], [0.6, 0, 0], [0, 0.3, 0], [0, 0.6, 0.1]]


def with_geometry(folder, geometry, **more):
    capture = {"core:sample_start": 0, "core:frequency": TUNED, "spatial:element_geometry": geometry}
    return resdoa.open_recording(write_sigmf(folder / "take", X[:, :100], [capture | more]))


def test_any_geometry_is_read_from_wherever_it_is_stated(tmp_path):
    expected = resdoa.CustomArray(positions_m=ELL)
    own = write_collection(
        tmp_path / "own", X, lambda channel: [{"spatial:element_geometry": [{"point": ELL[channel]}]}]
    )
    shared = write_collection(tmp_path / "shared", X, fields={"spatial:element_geometry": ELL}, core_collection="all")
    some = [shared.with_name(f"ch{channel}.sigmf-meta") for channel in (0, 1, 3)]
    assert with_geometry(tmp_path, ELL).array == with_geometry(tmp_path, [{"point": p} for p in ELL]).array == expected
    assert resdoa.open_recording(own).array == resdoa.open_recording(some[0]).array == expected
    assert resdoa.open_recording(some).array == resdoa.CustomArray(positions_m=[ELL[0], ELL[1], ELL[3]])


def test_an_aperture_that_hangs_upside_down_is_turned_over(tmp_path):
    line = [[0, WAVELENGTH / 2 * k, 0] for k in range(5)]
    assert with_geometry(tmp_path, line, **{"spatial:aperture_rotation": 180}).array.first == "left"


@pytest.mark.parametrize(
    ("geometry", "cause"),
    [
        (ELL[:4], "4 points for 5 channels"),
        ([*ELL[:4], ELL[1]], "elements 1 and 4 have the same position"),
        ([*ELL[:4], {"unknown": True}], "no point for element 4"),
        ((100 * np.array(ELL)).tolist(), "check its unit"),
        ("circle", "no list of points"),
    ],
)
def test_a_wrong_geometry_is_named_and_the_samples_still_open(tmp_path, geometry, cause):
    recording = with_geometry(tmp_path, geometry)
    assert recording.array is None and cause in recording.why_no_array and recording.length == 100


def at(latitude, longitude, azimuth=None, start=0, **more):
    point = {"type": "Point", "coordinates": [longitude, latitude, 30]}
    return {"core:sample_start": start, "core:geolocation": point, "spatial:aperture_azimuth": azimuth, **more}


def positions(folder, captures, **header):
    recording = resdoa.open_recording(write_sigmf(folder / "take", X, captures, core_sample_rate=1e4, **header))
    return {offset: tags.position for offset, tags in tags_by_offset(recording).items()}


def test_a_moving_arrays_position_is_interpolated_through_north(tmp_path):
    found = positions(tmp_path, [at(48, -3, 350), at(48.0002, -3, 10, 20_000)])
    assert found[0] == pytest.approx((48.000005, -3, 350.5), abs=1e-7)
    assert found[15_000] == pytest.approx((48.000155, -3, 5.5), abs=1e-7)
    assert found[29_000] == pytest.approx((48.0002, -3, 10), abs=1e-7)
    assert positions(tmp_path, [at(48, -3), at(48, -2.9997, start=20_000)])[5000][2] == pytest.approx(90, abs=0.1)


@pytest.mark.parametrize(
    "second", [at(48.1, -3, 80, 20_000), at(48.0001, -3, 80, 20_000, **{"core:global_index": 10**6})]
)
def test_separate_takes_keep_their_own_places(tmp_path, second):
    assert positions(tmp_path, [at(48, -3, 80), second])[19_000] == pytest.approx((48, -3, 80), abs=1e-9)


def test_a_fixed_station_and_positions_that_are_none(tmp_path, caplog):
    station = at(48, -3)["core:geolocation"]
    facing = [{"core:sample_start": 0, "spatial:aperture_bearing": {"azimuth": 270}}]
    assert positions(tmp_path, facing, core_geolocation=station) == {0: pytest.approx((48, -3, 270))}
    assert positions(tmp_path, [at(0, 0)]) == positions(tmp_path, [at(139.7, 35.7)]) == {0: None}
    assert "no latitude 139.7" in caplog.text
