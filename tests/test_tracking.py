# SPDX-License-Identifier: GPL-3.0-or-later
import numpy as np
import pytest
from gnuradio import resdoa
from gnuradio.resdoa.arrays.directions import wrap
from gnuradio.resdoa.streams.reports import Reports

TIMES = np.arange(400) * 0.01


def windows(angles, sigma=0.5, noisy=True, **fields):
    """A hundred reports a second of sources at ``angles`` [N, K]."""
    angles = np.array(angles, float).reshape(len(angles), -1)
    angles = wrap(angles + noisy * sigma * np.random.default_rng(0).standard_normal(angles.shape))
    offsets = 10_000 * np.arange(len(angles))
    return Reports.from_fields(angles=angles, sigmas=sigma, snr_db=10, offset=offsets, **fields)


def test_batches_of_any_length_give_the_same_tracks():
    reports = windows(np.stack([-15 + 8 * TIMES, 15 - 7 * TIMES], axis=1))
    whole, tracker = list(resdoa.Tracker().take(reports)), resdoa.Tracker()
    assert len(whole) == 39 and whole == list(filter(None, map(tracker.update, reports)))
    assert dict(zip(whole[-1].ids, whole[-1].angles, strict=True)) == pytest.approx({1: 16.3, 2: -12.4}, abs=0.4)


def test_the_assignment_is_optimal_where_the_nearest_pair_first_would_lose_a_track():
    tracker = resdoa.Tracker()
    first = tracker.label(windows([[0.0, 3.0]] * 50 + [[1.4, -2.0]], sigma=1, noisy=False))
    assert first[-1].tolist() == first[0, ::-1].tolist() == [2, 1]


def test_interleaved_channels_each_keep_their_tracks():
    odd = np.arange(400) % 2
    tracks = resdoa.Tracker().take(windows(np.where(odd, 70, -20), rx_freq=np.where(odd, 146e6, 433e6)))
    assert np.all(np.diff(tracks["offset"]) > 0)
    for frequency, angle, identity in ((433e6, -20, 2), (146e6, 70, 1)):
        own = tracks[tracks["rx_freq"] == frequency][2:]
        assert len(own) > 35 and set(own["ids"][:, 0]) == {identity}
        assert own["angles"][:, 0] == pytest.approx(angle, abs=0.8)


def test_elevation_is_smoothed_and_parts_two_sources_of_one_azimuth():
    truth = np.stack([10 + 2 * TIMES, 70 + 0 * TIMES], axis=1)
    elevations = truth + np.random.default_rng(1).standard_normal(truth.shape)
    last = resdoa.Tracker().take(windows([[40, 40]] * 400, elevations=elevations, elevation_sigmas=1))[-1]
    assert dict(zip(last.ids, last.elevations, strict=True)) == pytest.approx({1: 17.8, 2: 70}, abs=0.6)
    assert max(last.elevation_sigmas) < 0.6


@pytest.mark.parametrize("behind_a_line", [False, True])
def test_a_track_survives_a_corner(behind_a_line):
    heading = 340 + np.clip(60 * (TIMES - 1), 0, 90)
    angles = heading - 400 if behind_a_line else 30 - heading
    fields = {"heading": heading % 360, "mirror_axis": 90 if behind_a_line else None}
    tracks = resdoa.Tracker().take(windows(angles, **fields))
    assert set(tracks["ids"].ravel()) == {1}
    assert np.abs(wrap(tracks["angles"][:, 0] - angles[tracks["offset"] // 10_000])).max() < 2


def test_one_dwell_makes_a_track_with_its_aliases_but_one_window_does_not():
    burst = np.where(np.arange(30) == 12, 50, np.nan)
    assert not resdoa.Tracker().take(windows(burst)).counts.any()
    assert resdoa.Tracker().label(windows(burst))[:, 0].tolist() == (burst == 50).tolist()
    tracks = resdoa.Tracker().take(windows(burst, noisy=False, dwell=True, aliases=[-30, np.nan, np.nan]))
    assert [(report.angles, report.aliases) for report in tracks if report.angles] == [([50], [[-30]])]
