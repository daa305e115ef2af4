# SPDX-License-Identifier: GPL-3.0-or-later
import csv
import fcntl
import json
import signal
import subprocess
import sys
import termios
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pytest
from flowgraphs import command, resdoa_command, wait_for
from scenes import ULA8, samples, text, write_sigmf

ARRAY = ["--array", text(ULA8)]


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    x = samples(ULA8, [-30, 20], [20, 10], 50_100)
    return write_sigmf(tmp_path_factory.mktemp("cli") / "take", x, core_sample_rate=25e3)


def test_formats_agree_and_standard_output_holds_only_data(recording, tmp_path):
    jsonl, table, comma = (
        resdoa_command("estimate", recording, *ARRAY, *more).stdout.splitlines()
        for more in (
            ["--format", "jsonl", "--plot", tmp_path / "plot.png"],
            ["--windows", 3],
            ["--format", "CSV", "--method", "esprit", "--sources", 2],
        )
    )
    lines, rows = [json.loads(line) for line in jsonl], list(csv.DictReader(comma))
    assert [line["offset"] for line in lines] == list(range(0, 50_000, 500))
    assert lines[0].keys() >= {"angles", "sigmas", "snr_db", "offset", "valid", "fit"}
    assert len(table) == 4 and f"{lines[0]['angles'][0]:.2f}" in table[1]
    assert [float(row["angle"]) for row in rows] == pytest.approx([-30, 20] * 100, abs=0.4)
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


def test_serving_while_estimating(recording):
    words = command("estimate", recording, *ARRAY, "--serve", 0, "--heading", 90)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        address = next(line for line in process.stderr if "http://" in line).split()[-1]
        opener = build_opener(ProxyHandler({}))
        bearings = wait_for(lambda: json.load(opener.open(f"{address}/doa.json", timeout=5))["bearings"])
        process.stdout.close()  # as `| head` does
        assert process.wait(30) == 0 and not process.stderr.read()
    assert address.startswith("http://127.0.0.1:") and bearings == pytest.approx([60, 110], abs=0.3)


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ([], "add --array"),
        (["--array", "ula:8:0.5"], "needs a unit"),
        (["--array", "ula:4:0.5wl"], "8 channels, not 4"),
        (["--array", "ula:8:0.1m"], "add --frequency"),
        (["--array", "ula:8:16m", "--frequency", "915M"], "check its unit"),
        ([*ARRAY, "--sample-type", "ci16"], "only for raw files"),
        ([*ARRAY, "--snapshots", "1e6"], "lower --snapshots"),
        ([*ARRAY, "--sample-rate", "1M"], "recording says 25000"),
        ([*ARRAY, "--calibration", "absent.yaml"], "resdoa calibrate"),
        ([*ARRAY, "--format", "xml"], "choose from"),
    ],
)
def test_a_mistake_gives_one_line_with_the_remedy(recording, words, remedy):
    done = resdoa_command("estimate", recording, *words)
    assert done.returncode and not done.stdout and done.stderr.count("\n") == 1 and remedy in done.stderr


def waiting_bytes(pipe):
    return int.from_bytes(fcntl.ioctl(pipe, termios.FIONREAD, bytes(4)), sys.byteorder)


def test_ctrl_c_ends_a_command_whose_reader_has_stopped_reading(tmp_path):
    """The signal comes and goes, so that the table has a line of idle windows left to print at the end."""
    on, off = samples(ULA8, [20], length=20), samples(ULA8, [], length=40)
    long = write_sigmf(tmp_path / "long", np.tile(np.hstack([on, off]), 5000))
    words = command("estimate", long, *ARRAY, "--snapshots", 20)
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            wait_for(lambda: waiting_bytes(process.stdout) > 32_000, 120)  # the rest is more than a pipe holds
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130 and not process.stderr.read()
        finally:
            process.kill()


@pytest.mark.parametrize("words", [["estimate"], ["record", "-o", "copy"]])
def test_a_command_that_needs_gnu_radio_says_so(recording, tmp_path, words):
    script = """
import sys
sys.modules.update(dict.fromkeys(["pmt", "gnuradio.gr"]))
from gnuradio.resdoa.cli.main import main
sys.exit(main())
"""
    words = [sys.executable, "-c", script, *words, recording, *ARRAY]
    done = subprocess.run(words, capture_output=True, text=True, cwd=tmp_path)
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "needs GNU Radio" in done.stderr


def test_the_demo_finds_every_scenes_sources():
    lines = resdoa_command("demo", "--text").stdout.splitlines()
    true = [line.split()[1:] for line in lines if line.startswith("  true")]
    estimated = [line.split()[1::3] for line in lines if line.startswith("  estimated")]
    assert len(true) == 6 and true[0] == estimated[0] == ["none"]
    for truth, estimate in zip(true[1:], estimated[1:], strict=True):
        assert list(map(float, estimate)) == pytest.approx(list(map(float, truth)), abs=2)


def test_evaluate_gives_tables_and_plots(tmp_path):
    done = resdoa_command("evaluate", "--model", "uca4", "--windows", 60, "-o", tmp_path)
    mean_misses = next(line for line in done.stdout.splitlines() if "mean 1 - F" in line).split("|")[2:-1]
    assert float(mean_misses[0]) == min(map(float, mean_misses)) and "bound" in done.stdout
    assert {path.name for path in tmp_path.glob("*.png")} == {"uca4-ideal.png", "uca4-room.png"}


def test_the_library_needs_no_gnu_radio_and_a_flowgraph_no_tensorflow():
    script = """
import sys
from urllib.request import ProxyHandler, build_opener
from gnuradio import resdoa
resdoa.Estimator("ula:8:0.5wl").warm_up(), resdoa.Tracker(), resdoa.open_recording
assert not {"gnuradio.gr", "pmt"} & sys.modules.keys()
resdoa.direction_finder("ula:8:0.5wl")
assert not {"tensorflow", "keras", "PyQt5", "matplotlib"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
