# SPDX-License-Identifier: GPL-3.0-or-later
import json
import logging
import socket
import time

import numpy as np
import pytest
from flowgraphs import commander, feed, inbox, listen, resdoa_command, run, running, wait_for
from gnuradio import gr, resdoa
from gnuradio.resdoa.radios import heimdall, kraken
from heimdall_server import Heimdall, v1_frame, v2_frame
from hypothesis import given, settings
from hypothesis import strategies as st

both_protocols = pytest.mark.parametrize("protocol", [1, 2])
SCHEMES = {1: "kraken", 2: "kraken2"}


def station(server, **options):
    top, finder = gr.top_block(), resdoa.direction_finder("uca:5:0.2m")
    source = resdoa.kraken_source(protocol=server.protocol, port=server.port, **options)
    feed(top, source, finder)
    return top, source, listen(finder), inbox(top, source, "status")


def more(reports, count=30):
    seen = len(reports)
    wait_for(lambda: len(reports) > seen + count)


def assert_all_at_72_degrees(reports):
    assert [report.angles[0] for report in reports] == pytest.approx([72] * len(reports), abs=2)
    assert all(report.calibrated for report in reports)


@both_protocols
def test_command_line_gives_the_compass_bearing_and_none_from_calibration(protocol):
    with Heimdall(protocol) as server:
        address = f"{SCHEMES[protocol]}://127.0.0.1:{server.port}"
        done = resdoa_command("estimate", address, "--array", "uca:5:0.2m", "--format", "jsonl", "--windows", 200)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 0 and len(lines) == 200
    assert [line["angles"][0] for line in lines] == pytest.approx([72] * 200, abs=2)
    assert lines[0]["rx_freq"] == 433e6 and lines[0]["rx_time"] == pytest.approx(time.time(), abs=60)


def test_a_krakens_line_starts_on_the_left():
    with Heimdall(1, angle=30, spec=("ula", 5, 0.4)) as server:
        done = resdoa_command(
            "estimate",
            f"kraken://127.0.0.1:{server.port}",
            "--array",
            "ula:5:0.4wl",
            "--format",
            "jsonl",
            "--windows",
            1,
        )
    assert json.loads(done.stdout)["angles"] == pytest.approx([-30], abs=1)


@both_protocols
def test_retune_and_gain_while_running(protocol):
    with Heimdall(protocol) as server:
        top, source, reports, statuses = station(server, frequency=400e6, gain=20)
        tell = commander(top, source)
        with running(top):
            more(reports)
            tell({"freq": 600e6, "gain": 33.0})
            wait_for(lambda: reports[-1].rx_freq == 600e6 and len(server.commands) >= 4 + (protocol == 1))
    assert {report.rx_freq for report in reports} == {400e6, 600e6}
    assert_all_at_72_degrees(reports)
    assert [value for _, value in server.commands if value] == (
        [400e6, (197,) * 5, 600e6, (328,) * 5] if protocol == 1 else [400e6, 20, 600e6, 33]
    )
    assert {"connecting", "calibrating", "streaming"} == {status["state"] for status in statuses()}


@both_protocols
@pytest.mark.parametrize("fault", ["cut", b"\xff" * 2000], ids=["cut mid-frame", "garbage"])
def test_it_reconnects_and_no_window_spans_the_gap(protocol, fault):
    with Heimdall(protocol) as server:
        top, _, reports, _ = station(server)
        with running(top):
            more(reports)
            server.faults.append(fault)
            wait_for(lambda: server.connections == 2)
            more(reports)
    assert_all_at_72_degrees(reports)
    jumps = np.flatnonzero(np.diff([float(report.rx_time) for report in reports]) > 0.01)
    assert len(jumps) == 1 and reports[jumps[0] + 1].offset % server.length == 0


def test_lost_frames_are_counted_and_overdrive_is_flagged():
    with Heimdall(1) as server:
        top, source, reports, _ = station(server)
        with running(top):
            more(reports)
            server.faults += ["skip", None, "overdrive"]
            wait_for(lambda: any(report.overdrive for report in reports) and not reports[-1].overdrive)
        wait_for(lambda: server.goodbyes)
    assert source.status.lost == 3 and source.status.withheld == 8
    assert sum(bool(report.overdrive) for report in reports) in (9, 10)


@both_protocols
def test_a_stalled_server_is_reported_and_stopping_is_prompt(protocol, monkeypatch):
    monkeypatch.setattr(kraken, "STALLED_SECONDS", 0.2)
    with Heimdall(protocol) as server:
        top, source, reports, _ = station(server)
        with running(top):
            more(reports)
            server.faults += ["stall"] * 100
            wait_for(lambda: source.status.state == "stalled")
        assert len(server.faults) > 90


def test_a_slow_reader_costs_frames_and_not_memory(monkeypatch):
    monkeypatch.setattr(kraken, "MAX_QUEUED_BYTES", 200_000)
    with Heimdall(2) as server:
        client = kraken.KrakenClient("127.0.0.1", server.port, 2, 5, lambda _: None)
        client.start()
        wait_for(lambda: client.status.lost > 5)
        chunks = [client.get(5) for _ in range(6)]
        client.stop()
    assert [bool(chunk.marks.rx_gap) for chunk in chunks[:5]] == [True, False, False, False, True]


def test_a_refused_connection_names_the_eth_setting():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        done = resdoa_command("estimate", f"kraken://127.0.0.1:{unused.getsockname()[1]}", "--array", "uca:5:0.2m")
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "out_data_iface_type = eth" in done.stderr


def test_a_wrong_channel_count_ends_the_flowgraph(caplog):
    with Heimdall(1) as server, caplog.at_level(logging.ERROR):
        top = gr.top_block()
        feed(top, resdoa.kraken_source(channels=4, port=server.port), resdoa.direction_finder("uca:4:0.2m"))
        run(top)
    assert "5 channels, not 4" in caplog.text


@settings(max_examples=300)
@given(st.sampled_from([1, 2]), st.integers(0, 120), st.binary(max_size=40))
def test_the_parsers_take_any_bytes(protocol, position, damage):
    wire = bytearray((v1_frame if protocol == 1 else v2_frame)(np.zeros((5, 10)), 433e6, 1))
    wire[position : position + len(damage)] = damage

    def read(count):
        assert count <= heimdall.MAX_FRAME_BYTES
        if count > len(wire):
            raise EOFError
        taken, wire[:] = wire[:count], wire[count:]
        return taken

    try:
        frame = (heimdall.read_v1_frame if protocol == 1 else heimdall.read_v2_frame)(read)
    except (resdoa.ReceiverError, EOFError):
        return
    assert heimdall.to_complex(frame.payload).shape[1] == frame.length
