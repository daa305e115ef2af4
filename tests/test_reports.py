# SPDX-License-Identifier: GPL-3.0-or-later
"""The report record, and everything that derives from it."""

import csv
import json

import numpy as np
import pmt
import pytest
from gnuradio import resdoa
from gnuradio.resdoa.blocks.report_messages import (
    batch_from_pmt,
    batch_to_pmt,
    report_from_pmt,
    report_to_pmt,
    reports_to_pmt,
)
from gnuradio.resdoa.outputs.log_writer import ReportLog
from gnuradio.resdoa.outputs.report_log import is_log, read_log
from gnuradio.resdoa.outputs.report_table import ReportTable
from gnuradio.resdoa.streams.reports import FIELDS, Report, Reports
from gnuradio.resdoa.streams.tags import Time

NAME = '=A1, <b>"café" & co'
IDLE = Report([], [], [], 0, True, 1.0)
PLAIN = Report([25.5, -3.25], [0.5, 2.0], [10.0, 3.5], 2**40, True, 0.75)
FULL = Report(
    [60.0, -10.5], [0.25, 1.5], [20.0, -2.5], 500, True, 0.5, Time(1_800_000_000, 0.25), 433.92e6, False, True,
    (60.0,), [7, 2], [12.5, 40.0], [1.0, 2.0], [[-26.75, 100.0], []], (0, 3), 0.02, 25e3, 48.1234567, -3.25, 300.5,
    True, 90.0, True,
)  # fmt: skip
VERSION_1 = """\
offset,rx_time,rx_freq,valid,fit,calibrated,overdrive,id,angle,sigma,snr_db
0,1799064000.000000,433920000.0,1,1.000,1,,,23.3647,4.469586,13.90
0,1799064000.000000,433920000.0,1,1.000,1,,,30.3069,21.634735,6.29
500,1799064000.000500,433920000.0,1,0.990,1,,,24.8112,0.629711,15.10
"""


def read_whole(path):
    stations, batches = zip(*read_log(path), strict=True)
    return set(stations), Reports.concatenate(batches)


def alike(first, second):
    """Equal, but that a batch gives all its reports the per-source fields and the truth that any of them has."""
    return all(a == b or a is None for a, b in zip(first, second, strict=True))


@pytest.mark.parametrize("report", [IDLE, PLAIN, FULL])
def test_every_field_survives_a_batch_a_message_and_the_wire(report):
    assert None not in FULL and len(FULL) == len(FIELDS)
    assert list(Reports.of([report])) == [report] == [report_from_pmt(report_to_pmt(report))]
    batch = Reports(Reports.of([report] * 3).records, dwells=Reports.of([FULL]))
    received = batch_from_pmt(pmt.deserialize_str(pmt.serialize_str(batch_to_pmt(batch))))
    assert list(received) == [report] * 3 and list(received.dwells) == [FULL]


def test_absent_fields_take_no_room_and_unlike_batches_join():
    assert Reports.of([PLAIN]).records.itemsize == 3 * 2 * 4 + 8 + 1 + 4
    joined = Reports.concatenate([Reports.of([IDLE]), Reports.of([FULL]), Reports.of([]), Reports.of([PLAIN])])
    assert joined[1] == FULL and alike(PLAIN, joined[2]) and joined[2].latitude is joined[2].aliases is None
    assert joined["calibrated"].tolist() == [-1, 0, -1] and joined.counts.tolist() == [0, 2, 2]
    assert joined.times(1e3).tolist() == [0, 1_800_000_000.25, 2**40 / 1e3]


def test_batched_messages_equal_those_made_one_by_one():
    rng = np.random.default_rng(0)
    kinds = [
        IDLE,
        IDLE._replace(valid=False),
        PLAIN,
        FULL,
        FULL._replace(aliases=None, bad_channels=(1,), heading=None),
    ]
    for choice in (kinds[:3], kinds):
        batch = Reports.of(choice[k]._replace(offset=i, fit=i / 64) for i, k in enumerate(rng.choice(len(choice), 64)))
        one_by_one = [pmt.serialize_str(report_to_pmt(report)) for report in batch]
        assert list(map(pmt.serialize_str, reports_to_pmt(batch))) == one_by_one


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_a_log_reads_back_whole(tmp_path, name):
    written = [FULL._replace(truth=None), IDLE, PLAIN]
    for report in written:
        ReportLog(tmp_path / name, station=NAME).add(Reports.of([report]))
    stations, reports = read_whole(tmp_path / name)
    assert is_log(tmp_path / name) and stations == {NAME} and reports[0] == written[0]
    assert all(map(alike, written, reports)) and len(reports) == 3
    lines = (tmp_path / name).read_text().splitlines()
    first = next(csv.DictReader(lines)) if name == "log.csv" else json.loads(lines[0])
    assert int(first["version"]) == 2 and first["station"] == "'" * (name == "log.csv") + NAME


def test_a_log_of_version_1_is_added_to_in_its_own_columns_and_read(tmp_path, caplog):
    (path := tmp_path / "old.csv").write_text(VERSION_1)
    ReportLog(path).add(Reports.of([FULL]))
    assert path.read_text().startswith(VERSION_1 + "500,1800000000.250000,433920000.0,1,0.500,0,1,7,60.0000,0.250000,")
    assert "no column for elevations, heading, latitude" in caplog.text
    _, reports = read_whole(path)
    assert reports.counts.tolist() == [2, 1, 2] and reports[1].angles == pytest.approx([24.8112])


def test_torn_lines_and_a_spreadsheet_s_form_do_not_stop_a_log_being_read(tmp_path):
    (path := tmp_path / "log").write_text(VERSION_1.replace(",", ";").replace(".", ",") + "1000;17990\n")
    assert read_whole(path)[1]["angles"][:, 0] == pytest.approx([23.3647, 24.8112])
    line = '{"angles":[5],"sigmas":[1],"snr_db":[9],"offset":0,"valid":true,"fit":1}\n'
    path.write_text(line + line[:30] + "\n" + line + line[:9])
    assert read_whole(path)[1]["angles"].tolist() == [[5], [5]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (VERSION_1 + "1000,,,1,1,,,,20,,5\n", "line 5: cannot use the sigma"),
        (VERSION_1.replace("24.8112", "north"), "line 4: cannot use the angle"),
        ("a,b\n1,2\n", "not a log with the columns"),
        ('{"angles": [], "version": 3}\n', "upgrade"),
        ('{"angles": [1]}\n', "line 1 .* `sigmas`"),
    ],
)
def test_a_damaged_log_is_refused_with_the_cause(tmp_path, content, cause):
    (path := tmp_path / "log").write_text(content)
    with pytest.raises(resdoa.FileFormatError, match=cause):
        list(read_log(path))


def test_the_table_shows_times_and_folds_idle_windows():
    windows = [IDLE] * 3 + [PLAIN] + [IDLE] * 1200 + [IDLE._replace(valid=False)]
    batch, table = Reports.of(report._replace(offset=500 * i) for i, report in enumerate(windows)), ReportTable(1e3)
    lines = (table.lines(batch[:700]) + table.lines(batch[700:]) + table.finish()).splitlines()
    assert [" ".join(line.split()) for line in lines[1:]] == [
        "0 0.0000 1.00 no source in 3 windows",
        "1500 1.5000 0.75 25.50 +- 0.50 (10.0 dB) -3.25 +- 2.00 (3.5 dB)",
        "2000 2.0000 1.00 no source in 1,200 windows",
        "602000 602.0000 1.00 invalid",
    ]
    full = ReportTable().lines(Reports.of([FULL]))
    assert all(text in full for text in ("08:00:00.2500", "or -26.75", "12.50 +- 1.00 up", "channel 3 is bad"))
