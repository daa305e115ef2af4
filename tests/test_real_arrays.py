# SPDX-License-Identifier: GPL-3.0-or-later
"""Arrays of any shape, rough and broken ones, elevation and aliases."""

import numpy as np
import pytest
from gnuradio import resdoa
from gnuradio.resdoa.evaluation.scoring import coverage, match
from scenes import ULA8, covariances, found, noise, samples

C = 299_792_458
ELL = [[0, 0], [0, 0.4], [0, 0.8], [0, 1.2], [0.4, 0], [0.8, 0]]
TOWER = [[0.4, 0, 0], [0.1, 0.4, 0], [-0.3, 0.25, 0], [-0.3, -0.25, 0], [0.1, -0.4, 0], [0, 0, 0.35]]
WALL = [[0, 0.45 * y, 0.45 * z] for y in range(3) for z in range(3)]


def responses(array, angles, elevations=0, frequency=None):
    """[L, K], from the documented convention."""
    t, e = np.broadcast_arrays(np.radians(angles), np.radians(elevations))
    positions = array.points * (frequency / C if frequency else 1)
    return np.exp(2j * np.pi * positions @ np.array([np.cos(t) * np.cos(e), -np.sin(t) * np.cos(e), np.sin(e)]))


def heard(signatures, snr_db=15, windows=20, seed=0):
    rng, length = np.random.default_rng(seed), 500 * windows
    waves = 10 ** (snr_db / 20) * noise(rng, signatures.shape[1], length)
    return signatures @ waves + noise(rng, len(signatures), length)


def estimate(array, x, **options):
    return resdoa.Estimator(array, **options).estimate(covariances(x))


def f_score(out, angles, tolerance):
    return match(out.angles, np.tile(angles, (len(out), 1)).astype(float), tolerance).f


@pytest.mark.parametrize(
    ("array", "angles"),
    [
        (resdoa.ULA(9, 0.5), [-41, 8, 33]),
        (resdoa.ULA(64, 0.5), [-41, 8, 9, 33]),
        (resdoa.UCA(6, 0.4), [-141, 8, 93]),
        (resdoa.UCA(3, 0.2), [-141]),
        (resdoa.UCA(5, 0.098), [60]),
        (resdoa.UCA(5, 0.9), [60, -100]),
        (resdoa.CustomArray(ELL), [-141, 8, 93]),
        (resdoa.CustomArray([[0, 0], [0.4, 0], [1.2, 0], [1.6, 0]]), [50, 125]),
        (resdoa.CustomArray(TOWER), [-141, 8]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_every_array_works_with_no_training(array, angles):
    assert f_score(estimate(array, heard(responses(array, angles))), angles, 1.5) > 0.97


@pytest.mark.parametrize(
    "array", [resdoa.ULA(8, 0.5), resdoa.UCA(5, 0.3), resdoa.CustomArray(ELL)], ids=lambda a: a.kind
)
def test_a_source_on_rough_antennas_is_one_source_within_its_error_bar(array):
    rng = np.random.default_rng(4)
    truths = rng.uniform(-55, 55, (200, 1))
    errors = np.exp(rng.normal(0, 0.2, (200, array.elements, 1)) + 1j * rng.normal(0, 0.35, (200, array.elements, 1)))
    pieces = [
        heard(error * responses(array, truth), 20, 1, seed)
        for seed, (error, truth) in enumerate(zip(errors, truths, strict=True))
    ]
    out = estimate(array, np.hstack(pieces))
    assert out.counts.min() == 1 and np.mean(out.counts == 1) > 0.93
    assert coverage(out.angles, out.sigmas, truths) > 0.82 and np.median(out.sigmas[:, 0]) < array.beamwidth() / 4


def test_an_echo_that_cancels_part_of_its_parent_is_found():
    array = resdoa.CustomArray(ELL)
    parent, echo = responses(array, [20, 65]).T
    opposed = parent - 0.85 * echo * np.exp(1j * np.angle(np.vdot(echo, parent)))
    assert f_score(estimate(array, heard(opposed[:, None])), [20, 65], 2) > 0.95


@pytest.mark.parametrize("elevation", [35, 65])
@pytest.mark.parametrize(
    "array", [resdoa.UCA(5, 0.36), resdoa.CustomArray(ELL), resdoa.CustomArray(TOWER)], ids=["circle", "ell", "tower"]
)
def test_azimuth_stays_right_for_a_raised_source(array, elevation):
    out = estimate(array, heard(responses(array, [60], elevation), 20))
    assert f_score(out, [60], 2) > 0.95 and out.elevations is None


@pytest.mark.parametrize("method", ["network", "music"])
@pytest.mark.parametrize(
    ("array", "elevations"),
    [(resdoa.UCA(7, 0.5), [30, 62]), (resdoa.CustomArray(TOWER), [-20, 45]), (resdoa.CustomArray(WALL), [-20, 45])],
    ids=["flat", "tower", "wall"],
)
def test_elevation_comes_with_its_own_error_bar(array, elevations, method):
    out = estimate(array, heard(responses(array, [-50, 25], elevations) * [1, 0.5]), elevation=True, method=method)
    assert np.mean(out.counts == 2) >= 0.9 and np.median(out.angles[:, :2], axis=0) == pytest.approx([-50, 25], abs=0.5)
    misses = np.abs(out.elevations[:, :2] - elevations)
    assert misses.max() < 2 and np.mean(misses < 2 * out.elevation_sigmas[:, :2]) > (
        0.8 if method == "network" else 0.6
    )
    assert np.median(out.elevation_sigmas[:, :2]) < 1


@pytest.mark.parametrize("fault", ["dead", "unplugged", "incoherent"])
def test_a_bad_channel_is_named_and_left_out(fault):
    x = samples(ULA8, [20, -35], 15, 10_000)
    assert estimate("ula:8:0.5wl", x).bad_channels is None
    x[2] = {"dead": 0, "unplugged": noise(np.random.default_rng(9), 10_000), "incoherent": np.roll(x[2], 7)}[fault]
    out = estimate("ula:8:0.5wl", x)
    assert (out.bad_channels == (np.arange(8) == 2)).all() and f_score(out, [20, -35], 0.5) > 0.97


@pytest.mark.parametrize("spec", [("ula", 2, 0.4), ("uca", 5, 0.3)])
@pytest.mark.parametrize("gain", [0.04, 20])
def test_a_channel_at_another_gain_is_levelled(spec, gain):
    x = samples(spec, [-33], 15, 10_000)
    x[1] *= gain
    out = estimate("{}:{}:{}wl".format(*spec), x)
    assert f_score(out, [-33], 1) == 1 and out.bad_channels is None


def test_a_miswired_array_is_neither_silent_nor_sure():
    rng, array = np.random.default_rng(1), resdoa.ULA(7, 0.45)
    x = np.hstack([heard(np.exp(2j * np.pi * rng.random((7, 1))), 20, 1, seed) for seed in range(200)])
    out = estimate(array, x)
    assert out.counts.min() > 0 and np.mean(out.sigmas[:, 0] < 3) < 0.1


def test_an_alias_is_listed_and_widens_the_error_bar_until_a_sector_rules_it_out():
    array = resdoa.ULA(6, 0.8)
    x, alias = heard(responses(array, [55]), windows=1), np.degrees(np.arcsin(np.sin(np.radians(55)) - 1 / 0.8))
    out = estimate(array, x)
    assert found(out.angles) == pytest.approx([alias], abs=0.2) and found(out.aliases) == pytest.approx([55], abs=0.3)
    assert 55 - alias < 2 * out.sigmas[0, 0] < 1.1 * (55 - alias) and out.spectrum[0, 55] > 0.9
    for sector, angle in (((0, 90), 55), ((90, 170), 125)):
        out = estimate(array, x, sector=sector)
        assert found(out.angles) == pytest.approx([angle], abs=0.3) and out.sigmas[0, 0] < 0.3 and out.aliases is None
    assert found(estimate(array, x, sector=(0, 20)).angles) == pytest.approx([alias], abs=0.2)
    assert estimate(array, heard(responses(array, [5]))).aliases is None


def test_a_square_half_a_wavelength_wide_admits_its_alias():
    array = resdoa.CustomArray([[0, 0], [0, 0.5], [0.5, 0.5], [0.5, 0]])
    out = estimate(array, heard(responses(array, [90])))
    assert np.mean(out.sigmas[:, 0] == 90) > 0.9 and np.nanmedian(np.abs(out.aliases[:, 0, 0])) == pytest.approx(
        90, abs=1
    )


@pytest.mark.parametrize("snr_db", [15, 45])
def test_a_wide_signal_is_one_source(snr_db):
    array, tuned = resdoa.ULA(8, spacing_m=0.06), 2.44e9
    across = np.hstack([responses(array, [-50], 0, f) for f in tuned + np.linspace(-20e6, 20e6, 21)]) / np.sqrt(21)
    out = resdoa.Estimator(array).estimate(covariances(heard(across, snr_db)), 500, tuned, bandwidth=40e6)
    assert f_score(out, [-50], 0.5) == 1


@pytest.mark.parametrize("method", ["network", "music"])
@pytest.mark.parametrize("array", [resdoa.UCA(5, radius_m=0.2), resdoa.ULA(5, spacing_m=0.2)], ids=str)
def test_each_row_has_its_own_frequency_and_length(array, method):
    frequencies, snapshots = np.array([150e6, 433e6, 434.7e6, 700e6]), np.array([500, 40, 500, 500])
    takes = [heard(responses(array, [48], 0, f), 25, 1)[:, :n] for f, n in zip(frequencies, snapshots, strict=True)]
    matrices, estimator = np.vstack([covariances(x, x.shape[1]) for x in takes]), resdoa.Estimator(array, method=method)
    out = estimator.estimate(matrices, snapshots, frequencies)
    for row, settings in enumerate(zip(matrices, snapshots, frequencies, strict=True)):
        alone = estimator.estimate(*settings)
        assert out.angles[row, 0] == pytest.approx(48, abs=1)
        assert out.angles[row, 0] == pytest.approx(alone.angles[0, 0], abs=0.02)
        assert out.sigmas[row, 0] == pytest.approx(alone.sigmas[0, 0], rel=0.05)


@pytest.mark.parametrize(
    "array", [resdoa.CustomArray(ELL), resdoa.ULA(20, 0.5), resdoa.UCA(3, 0.1)], ids=lambda a: a.kind
)
def test_noise_gives_no_angles_on_any_array(array):
    x = noise(np.random.default_rng(0), array.elements, 200_000) * np.linspace(1, 1.5, array.elements)[:, None]
    assert np.count_nonzero(resdoa.Estimator(array).estimate(covariances(x, 100), 100).counts) <= 2


def test_a_source_that_moves_within_its_window_is_one_source():
    array, rng = resdoa.UCA(5, 0.3), np.random.default_rng(0)
    path = np.tile(responses(array, np.linspace(39, 41.2, 2000)), 60)
    x = 13 * path * noise(rng, 1, path.shape[1]) + noise(rng, *path.shape)
    assert f_score(resdoa.Estimator(array).estimate(covariances(x, 2000), 2000), [40.1], 0.5) > 0.97
