# SPDX-License-Identifier: GPL-3.0-or-later
"""measure_array on simulated installations, judged at angles that no take saw."""

import pickle

import numpy as np
import pytest
from gnuradio import resdoa
from gnuradio.resdoa.arrays.files import save_array
from gnuradio.resdoa.calibration.review import review_sweep
from gnuradio.resdoa.calibration.signatures import distances
from gnuradio.resdoa.calibration.sweep import fit_sweep
from gnuradio.resdoa.calibration.wiring import check_wiring
from installations import Installation, bearing_errors, rms

CIRCLE, LINE = resdoa.UCA(5, 0.33), resdoa.ULA(4, 0.5)
ROUND, FRONT = np.arange(0.0, 360, 10), np.arange(-60.0, 61, 10)
UNSEEN = np.arange(-177.0, 180, 7)
CAR, PATCHES = Installation(CIRCLE.points, 1, posts=3), Installation(LINE.points, 2, facing=0, reradiation=0.06)
OUTWARD = resdoa.UCA(8, 0.6)


@pytest.mark.parametrize(
    ("array", "antennas", "angles"),
    [
        (CIRCLE, Installation(CIRCLE.points), ROUND[::3]),
        (CIRCLE, Installation(CIRCLE.points), np.array([3, 20, 31, 90, 95, 170, 200, 255, 290, 333, 3])),
        (CIRCLE, CAR, ROUND),
        (CIRCLE, CAR, ROUND[::2]),
        (LINE, PATCHES, FRONT),
        (OUTWARD, Installation(OUTWARD.points, 3, facing=45 * np.arange(8), reradiation=0.06), ROUND[::2]),
    ],
    ids=["dipoles", "uneven", "car", "car in 18", "patches", "outward"],
)
def test_a_sweep_follows_real_antennas_and_knows_how_well(array, antennas, angles):
    measured = resdoa.measure_array(array, antennas.takes(angles), angles)
    unseen = UNSEEN if array.surrounds else UNSEEN[np.abs(UNSEEN) < 60]
    assert rms(bearing_errors(measured, antennas, unseen)) < 0.8
    claimed, true = measured.pattern.uncertainty(unseen), distances(measured.steering(unseen), antennas(unseen))
    assert 0.6 < rms(claimed) / rms(true) < 1.7
    assert np.mean(np.abs(measured.pattern.gains(UNSEEN)) ** 2, axis=1) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("array", [CIRCLE, LINE, resdoa.ULA(2, 0.4)], ids=str)
def test_four_takes_without_noise_leave_ideal_antennas_ideal(array):
    angles, cables = [-50, -10, 20, 55], np.exp(2j * np.arange(array.elements))
    responses = array.steering(angles) * cables
    measured = resdoa.measure_array(array, responses[:, :, None] * responses[:, None].conj(), angles)
    assert distances(measured.steering(FRONT), array.steering(FRONT) * cables).max() < 0.01


@pytest.mark.parametrize(
    ("array", "antennas", "span"), [(CIRCLE, CAR, 350), (LINE, PATCHES, 70)], ids=["car", "patches"]
)
def test_many_takes_without_noise_are_followed_closely(array, antennas, span):
    angles = np.linspace(0, span, 48)
    responses, between = antennas(angles), angles[:-1] + 0.7
    measured = resdoa.measure_array(array, responses[:, :, None] * responses[:, None].conj(), angles)
    assert distances(measured.steering(between), antennas(between)).max() < 0.01


def test_angles_read_by_eye_do_not_bend_a_long_lines_bearings(caplog):
    array, angles = resdoa.ULA(12, 0.5), np.arange(-60.0, 61, 5)
    antennas = Installation(array.points, facing=0, reradiation=0.05)
    measured = resdoa.measure_array(array, antennas.takes(angles, turntable=1.5), angles)
    assert rms(bearing_errors(measured, antennas, angles[1:] - 2)) < 0.6 and not caplog.text


def test_bad_takes_are_named_and_left_out(caplog):
    takes, angles = CAR.takes(ROUND), ROUND.copy()
    takes[3], takes[9], takes[14] = np.eye(5), np.nan, CAR.takes([250])[0]
    takes[30, 2], takes[30, :, 2] = 0, 0
    measured = resdoa.measure_array(CIRCLE, takes, angles)
    assert [take for take in range(36) if f"take {take} at {10 * take} degrees" in caplog.text] == [3, 9, 14, 30]
    assert rms(bearing_errors(measured, CAR, UNSEEN)) < 1.2


def test_hundreds_of_takes_with_strong_echoes_and_wrong_ones_among_them():
    rng, rough = np.random.default_rng(4), {"stray_db": -12, "turntable": 2, "length": 200}
    angles = rng.uniform(-180, 180, 720)
    true = np.where(rng.random(720) < 0.2, rng.uniform(-180, 180, 720), angles)
    assert rms(bearing_errors(resdoa.measure_array(CIRCLE, CAR.takes(true, **rough), angles), CAR, UNSEEN)) < 1.3


def test_outside_its_sector_the_response_stays_sensible_and_says_that_it_is_unsure():
    angles = np.arange(120.0, 241, 10)
    pattern = resdoa.measure_array(CIRCLE, CAR.takes(angles), angles).pattern
    inside, beside, opposite = pattern.uncertainty([175, 90, 0])
    assert pattern.sector == (120, -120) and inside < 0.04 and min(beside, opposite) > 3 * inside
    assert np.abs(pattern.gains(UNSEEN)).max() < 2
    assert distances(pattern.gains(0.0) * CIRCLE.steering(0.0), CAR(0)[0]) < 3 * opposite


def test_between_and_beyond_measured_frequencies(tmp_path):
    array, scales = resdoa.UCA(5, radius_m=0.33 * 299.792458 / 400), np.array([0.96, 1.0, 1.04])
    takes = np.concatenate([CAR.takes(ROUND, seed, scale=scale) for seed, scale in enumerate(scales)])
    measured = resdoa.measure_array(array, takes, np.tile(ROUND, 3), np.repeat(400e6 * scales, 36))
    claims = []
    for scale in (1.0, 1.02, 1.1):
        true = rms(distances(measured.steering(UNSEEN, 400e6 * scale), CAR(UNSEEN, scale)))
        claims.append(rms(measured.pattern.uncertainty(UNSEEN, 400e6 * scale)))
        assert 0.5 < claims[-1] / true < 3
    assert claims == sorted(claims) and rms(bearing_errors(measured, CAR, UNSEEN, 408e6, 1.02)) < 1.2
    save_array(measured, tmp_path / "mine.yaml")
    assert resdoa.parse_array(tmp_path / "mine.yaml") == measured == pickle.loads(pickle.dumps(measured)) != array


def test_the_review_tells_the_error_on_fresh_takes_and_the_gap():
    angles, antennas = np.delete(ROUND, [20, 21, 22]), Installation(CIRCLE.points, 5, posts=1)
    sweep = fit_sweep(CIRCLE, antennas.takes(angles), angles)
    (review,) = review_sweep(sweep)
    clean = rms(bearing_errors(sweep.array, antennas, UNSEEN))
    assert clean < rms(review.after) < 4 * clean and rms(review.before) > 3 * rms(review.after)
    assert review.most_wanted == pytest.approx(-150, abs=12)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda takes, angles: (takes, -angles), "wrong way"),
        (lambda takes, angles: (takes, np.radians(angles)), "radians"),
        (lambda takes, angles: (takes, angles + 72), "turned round"),
        (lambda takes, angles: (takes[:, [0, 1, 3, 2, 4]][:, :, [0, 1, 3, 2, 4]], angles), "2 and 3 are swapped"),
        (lambda takes, angles: (takes * np.outer(*[np.arange(5) != 1] * 2), angles), "channel 1 is dead"),
        (lambda takes, angles: (takes, np.random.default_rng(0).permutation(angles)), "do not agree"),
        (lambda takes, angles: (takes[:3], angles[:3]), "4 angles or more"),
        (lambda takes, angles: (takes * np.eye(5), angles), "no single strong signal"),
        (lambda takes, angles: (takes[:, :4, :4], angles), "shape"),
        (lambda takes, angles: (takes, np.where(angles == 30, np.nan, angles)), "take 3 has no finite angle"),
        (lambda takes, angles: (takes, angles, 1e8 * (1 + np.arange(36) % 2)), "in metres"),
    ],
)
def test_a_wrong_sweep_is_refused_with_its_cause(spoil, cause):
    with pytest.raises(resdoa.ResdoaError, match=cause):
        resdoa.measure_array(CIRCLE, *spoil(CAR.takes(ROUND, length=200), ROUND))


@pytest.mark.parametrize("seed", range(10))
def test_the_wiring_check_passes_real_antennas_and_names_their_swapped_cables(seed):
    signatures, expected = Installation(LINE.points, seed, facing=0)([0, 35]), LINE.steering([0, 35])
    assert "wiring is right" in check_wiring(signatures, expected)
    with pytest.raises(resdoa.CalibrationError, match="reverse order"):
        check_wiring(signatures[:, ::-1], expected)


def test_a_take_that_is_one_step_out_is_named_and_asked_for_again():
    sweep = fit_sweep(LINE, PATCHES.takes(np.where(FRONT == 20, 30, FRONT)), FRONT)
    assert list(sweep.left_out) == [8] and review_sweep(sweep)[0].most_wanted == pytest.approx(20, abs=2)
