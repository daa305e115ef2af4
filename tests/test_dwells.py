# SPDX-License-Identifier: GPL-3.0-or-later
import json

import numpy as np
import pytest
from flowgraphs import feed, inbox, run, tag
from gnuradio import gr, resdoa
from gnuradio.resdoa.arrays.directions import wrap
from gnuradio.resdoa.cli.main import main
from gnuradio.resdoa.locating.route import Route
from gnuradio.resdoa.streams.dwells import is_certain
from gnuradio.resdoa.streams.reports import Reports
from scenes import UCA5, covariances, noise, samples, steering, text, write_sigmf

RATE = 25_000


def dwells_of(x, tags=(), chunk=None, **options):
    """The windows' reports and the dwells'."""
    top, finder, batches = gr.top_block(), resdoa.direction_finder(text(UCA5), sample_rate=RATE, **options), []
    finder.estimator.listeners.append(batches.append)
    messages = inbox(top, finder, "dwell")
    feed(top, x.astype(np.complex64), finder, tags, chunk=chunk)
    run(top)
    windows = Reports.concatenate(batches)
    assert [message["offset"] for message in messages()] == windows.dwells["offset"].tolist()
    assert windows.dwells["dwell"].all() and "dwell" not in windows.names
    return windows, windows.dwells


@pytest.mark.parametrize("chunk", [None, 333])
def test_a_burst_is_one_dwell_at_its_own_snr_and_a_long_signal_one_each_half_second(chunk):
    x = samples(UCA5, [], length=5 * RATE)
    x[:, 30_000:30_500] = samples(UCA5, [-60], 5, 500, seed=1)
    x[:, 62_500:89_000] = samples(UCA5, [110], 5, 26_500, seed=2)
    _, dwells = dwells_of(x, chunk=chunk)
    heard = dwells[dwells.counts > 0]
    assert heard["offset"].tolist() == [30_000, 62_500, 75_000, 75_000]
    assert heard["duration"].tolist() == [0.02, 0.5, 0.5, 0.56]  # the remainder joins the dwell before it
    assert heard["angles"][:, 0] == pytest.approx([-60, 110, 110, 110], abs=1.5)
    assert heard["snr_db"][:, 0] == pytest.approx(5, abs=0.6) and heard["sigmas"][1, 0] < heard["sigmas"][0, 0]
    assert len(dwells) - len(heard) == 6


def test_a_dwell_sees_through_the_fades_of_a_drive():
    rng, times = np.random.default_rng(4), np.arange(3 * RATE) / RATE
    rays = np.array([20, 75, 160, -110])
    phases = np.outer(20 * np.cos(np.radians(rays)), times) + rng.random((4, 1))
    fading = steering(UCA5, rays) * [10, 3, 4, 3] @ np.exp(2j * np.pi * phases)
    windows, dwells = dwells_of(fading * np.exp(0.4j * np.arange(len(times))) + noise(rng, 5, len(times)))
    fast, slow = (np.median(np.abs(wrap(reports["angles"][:, 0] - 20))) for reports in (windows, dwells))
    assert len(dwells) == 6 and slow < fast / 2


def test_a_dwell_ends_at_a_retune_in_a_turn_and_with_the_stream():
    x = samples(UCA5, [30], length=10_000)
    _, dwells = dwells_of(x, [tag(0, "rx_freq", 1e8), tag(4000, "rx_freq", 2e8)])
    assert [(dwell.rx_freq, dwell.duration) for dwell in dwells] == [(1e8, 0.16), (2e8, 0.24)]
    _, dwells = dwells_of(x, position=Route([0, 1], 48, 2, [0, 60]))
    assert dwells["duration"].tolist() == [0.2, 0.2] and dwells["heading"] == pytest.approx([6, 18])


def test_overlap_and_averaging_do_not_count_samples_twice():
    x = samples(UCA5, [30], -3, length=RATE)
    plain, *others = (dwells_of(x, **options)[1] for options in ({}, {"overlap": 400}, {"averaging": 4}))
    assert [other["sigmas"][0, 0] for other in others] == pytest.approx([plain["sigmas"][0, 0]] * 2, rel=0.2)


@pytest.mark.parametrize("elements", [2, 5])
def test_noise_is_never_certain_and_a_faint_burst_is(elements):
    spec = ("ula", elements, 0.5)
    assert not any(is_certain(matrix, 16) for matrix in covariances(samples(spec, [], length=80_000), 16))
    assert is_certain(covariances(samples(spec, [10], -2))[0], 500)


def test_the_command_line_prints_dwells_and_takes_windows_in_seconds(tmp_path, capsys):
    x = samples(UCA5, [], length=RATE)
    x[:, 5000:7500] = samples(("uca", 5, 0.3 * np.cos(np.radians(35))), [70], 15, 2500, seed=1)
    take = write_sigmf(tmp_path / "take", x, core_sample_rate=RATE)
    options = [
        "estimate",
        str(take),
        "--array",
        text(UCA5),
        "--window-seconds",
        "50ms",
        "--elevation",
        "--sector=0:180",
    ]
    main([*options, "--dwells", "--format", "jsonl", "--plot", str(tmp_path / "plot.png")])
    heard, idle = map(json.loads, capsys.readouterr().out.splitlines())
    assert (heard["offset"], heard["duration"], idle["angles"], idle["duration"]) == (5000, 0.1, [], 0.05)
    assert heard["angles"] + heard["elevations"] == pytest.approx([70, 35], abs=1.5)
    main(options)
    table = capsys.readouterr().out.splitlines()
    assert len(table) == 5 and table[1].endswith("in 4 windows") and table[2].split()[:2] == ["5000", "0.2000"]
