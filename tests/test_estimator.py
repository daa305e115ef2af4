# SPDX-License-Identifier: GPL-3.0-or-later
import multiprocessing
import os
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from gnuradio import resdoa
from gnuradio.resdoa.estimation.judge import method as judged
from gnuradio.resdoa.evaluation.scoring import coverage, match
from gnuradio.resdoa.evaluation.trials import CONDITIONS, NOISES, tolerance
from hypothesis import given
from hypothesis import strategies as st
from scenes import UCA5, ULA8, covariances, found, noise, samples, steering, text

SHIPPED = [*(("ula", n, 0.45) for n in range(2, 9)), ("uca", 4, 0.25), UCA5, ("uca", 8, 0.5)]
CLASSICAL = ["music", "root-music", "esprit", "capon", "bartlett"]


def estimate(spec, x, snapshots=500, **options):
    return resdoa.Estimator(text(spec), **options).estimate(covariances(x, snapshots), snapshots)


def score(out, angles, degrees):
    return match(out.angles, np.tile(angles, (len(out), 1)).astype(float), degrees)


@pytest.mark.parametrize("spec", SHIPPED, ids=text)
@pytest.mark.parametrize("snapshots", [16, 500, 20_000])
def test_every_shipped_model_finds_a_source_at_any_window_length(spec, snapshots):
    angle = 140 if spec[0] == "uca" else -37
    out = estimate(spec, samples(spec, [angle], 20, snapshots * (5 if snapshots > 500 else 40)), snapshots)
    assert score(out, [angle], 4 if snapshots == 16 else 1).f > 0.94
    assert np.median(out.snr_db[:, 0]) == pytest.approx(20, abs=1)


@pytest.mark.parametrize(
    ("angles", "snr_db", "coherent"),
    [
        ([10, 13], 10, False),
        ([-60, -38, -17, 2, 20, 41, 63], 15, False),
        ([-20, 30], [50, 0], False),
        ([-20, 5], [15, 11], True),
        ([25], -11, False),
    ],
    ids=["close", "seven", "50 dB apart", "echo", "faint"],
)
def test_hard_scenes(angles, snr_db, coherent):
    assert score(estimate(ULA8, samples(ULA8, angles, snr_db, 50_000, coherent=coherent)), angles, 1.5).f > 0.96


@pytest.mark.parametrize("spec", ["ula:8:0.5wl", "uca:5:0.3wl", "uca:6:0.4wl"])
@pytest.mark.parametrize("scene", ["echo", "echo, miscalibrated", "rough antennas"])
def test_triage_loses_nothing_against_searching_every_window(monkeypatch, spec, scene):
    estimator = resdoa.Estimator(spec)
    drawn = CONDITIONS[scene].draw(np.random.default_rng(7), estimator.array, 1500)[0]
    triaged = match(estimator.estimate(drawn.covariances).angles, drawn.angles, tolerance(estimator.array))
    monkeypatch.setattr(judged, "SURE", np.inf)
    searched = match(estimator.estimate(drawn.covariances).angles, drawn.angles, tolerance(estimator.array))
    assert triaged.f > searched.f - 0.005


def test_plain_scenes_are_spared_the_search(monkeypatch):
    monkeypatch.delattr(judged.Inquiry, "search")
    assert score(estimate(ULA8, samples(ULA8, [-30, 25], 15, 10_000)), [-30, 25], 0.5).f == 1


def test_a_weak_echo_is_no_source():
    assert score(estimate(ULA8, samples(ULA8, [-20, 25], [20, 6], 50_000, coherent=True)), [-20], 1).f > 0.97


def test_errors_reach_the_bound_and_sigmas_state_it():
    out = estimate(ULA8, samples(ULA8, [-30, 10], [12, 6], 250_000))
    bound = resdoa.cramer_rao_bound(text(ULA8), [-30, 10], [12, 6])
    assert np.std(out.angles[:, :2], axis=0) == pytest.approx(bound, rel=0.15)
    assert np.median(out.sigmas[:, :2], axis=0) / bound == pytest.approx(1.1, abs=0.12)


@pytest.mark.parametrize("spec", [ULA8, UCA5], ids=text)
def test_error_bars_allow_for_array_errors(spec):
    rng = np.random.default_rng(2)
    truths = rng.uniform(-60, 60, (300, 1))
    gains = 10 ** (rng.normal(0, 0.5, (300, spec[1], 1)) / 20) * np.exp(
        1j * np.radians(rng.normal(0, 3, (300, spec[1], 1)))
    )
    x = np.hstack([g * samples(spec, t, 25, seed=i) for i, (g, t) in enumerate(zip(gains, truths, strict=True))])
    out = estimate(spec, x)
    assert 0.88 < coverage(out.angles, out.sigmas, truths) < 0.995


@pytest.mark.parametrize("spec", [ULA8, UCA5, ("ula", 2, 0.5)], ids=text)
def test_noise_gives_no_angles(spec):
    out = estimate(spec, samples(spec, [], length=320_000), 64)
    assert np.count_nonzero(out.counts) <= 2 and out.valid.all()


@pytest.mark.parametrize("gain", [0, 1j])
def test_fit_falls_with_a_dead_or_turned_channel(gain):
    x = samples(ULA8, [20], 20, 10_000)
    assert estimate(ULA8, x).fit.min() > 0.95
    x[3] *= gain
    out = estimate(ULA8, x)
    assert out.fit.max() < 0.7
    assert coverage(out.angles, 1.5 * out.sigmas, np.full((20, 1), 20.0)) > 0.9


@pytest.mark.parametrize("method", ["network", *CLASSICAL])
def test_broken_windows_are_invalid_and_their_neighbours_right(method):
    matrices = covariances(samples(ULA8, [20], length=4000))
    matrices[1, 2, 3], matrices[3, 0, 0], matrices[5], matrices[6] = np.nan, np.inf, 0, -matrices[6]
    out = resdoa.Estimator(text(ULA8), method=method).estimate(matrices)
    assert out.valid.tolist() == [1, 0, 1, 0, 1, 0, 0, 1]
    assert np.isnan(out.angles[~out.valid]).all() and not out.spectrum[~out.valid].any()
    assert out.angles[out.valid, 0] == pytest.approx(20, abs=0.3)


def test_odd_but_legal_streams():
    wave = noise(np.random.default_rng(0), 1, 500)
    assert found(estimate(ULA8, steering(ULA8, [33]) * wave).angles) == pytest.approx([33], abs=0.02)
    assert found(estimate(ULA8, np.tile(wave, (8, 1))).angles) == pytest.approx([0], abs=0.02)
    clipped = np.sign(samples(ULA8, [33], 3).view(np.float32)).view(np.complex64)
    assert estimate(ULA8, clipped).angles[0, 0] == pytest.approx(33, abs=1)
    few = estimate(ULA8, samples(ULA8, [33], 20, 4), 4, method="music", sources=1)
    assert few.angles[0, 0] == pytest.approx(33, abs=1)
    assert len(resdoa.Estimator(text(ULA8)).estimate(np.zeros((0, 8, 8))).spectrum) == 0


@pytest.mark.parametrize("method", ["network", *CLASSICAL])
def test_methods_share_one_result(method):
    out = estimate(ULA8, samples(ULA8, [-40, 25], [5, 10]), method=method)
    assert out.angles.shape == out.sigmas.shape == out.snr_db.shape == (1, 7)
    assert out.angles[0, :2] == pytest.approx([25, -40], abs=1) and out.counts == 2
    assert out.snr_db[0, :2] == pytest.approx([10, 5], abs=1)
    spectrum = out.spectrum[0]
    assert (
        min(spectrum[24:27].max(), spectrum[319:322].max()) > 0.6 and spectrum.max() <= 1 and not spectrum[91:270].any()
    )


@pytest.mark.parametrize("spec", [("ula", 24, 0.3), ("uca", 12, 0.8), ("uca", 3, 0.2)], ids=text)
def test_classical_methods_serve_any_array(spec):
    for method in CLASSICAL if spec[0] == "ula" else ["music", "capon", "bartlett"]:
        assert found(estimate(spec, samples(spec, [-75], 20), method=method).angles) == pytest.approx([-75], abs=0.7)


def test_forward_backward_averaging_uncovers_an_echo():
    x = samples(ULA8, [-20, 15], 15, coherent=True)
    assert estimate(ULA8, x, method="root-music").counts == 1
    assert found(estimate(ULA8, x, method="root-music", forward_backward=True).angles) == pytest.approx(
        [-20, 15], abs=0.3
    )


def test_an_array_in_metres_follows_the_frequency():
    estimator = resdoa.Estimator(resdoa.ULA(8, spacing_m=0.15, first="left"))
    out = estimator.estimate(covariances(samples(("ula", 8, 0.3), [40])), frequency=599.585e6)
    assert found(out.angles) == pytest.approx([-40], abs=0.5)


def test_a_half_wave_line_admits_that_its_two_ends_look_alike():
    out = estimate(ULA8, samples(ULA8, [89.5], 5, 25_000))
    assert coverage(out.angles, out.sigmas, np.full((50, 1), 89.5)) > 0.9 and (out.angles[:, 0] < 0).any()


@pytest.mark.parametrize(
    ("make", "remedy"),
    [
        (lambda: resdoa.Estimator("ula:4:0.5wl", elevation=True), "is a line.*cone"),
        (lambda: resdoa.Estimator("uca:5:0.3wl", model="uca5", elevation=True), "leave the model out"),
        (lambda: resdoa.Estimator("ula:4:16m").estimate(np.eye(4), frequency=915e6), "check its unit"),
        (lambda: resdoa.Estimator("ula:4:0.5wl", sector=30), "two angles"),
        (lambda: resdoa.Estimator("ula:4:0.5wl").estimate(np.eye(4), [500, 500]), "one for each of the 1 windows"),
        (lambda: resdoa.Estimator("ula:4:0.5m").estimate(np.eye(4), frequency=[np.nan]), "frequency must be"),
        (lambda: resdoa.Estimator("ula:4:0.5wl", model="ula8"), "is for ula:8"),
        (lambda: resdoa.Estimator("ula:4:0.5wl", model="nope"), "one of .*ula4"),
        (lambda: resdoa.Estimator("ula:4:0.5wl", method="magic"), "one of network"),
        (lambda: resdoa.Estimator("ula:4:0.5wl", sources=2), "classical"),
        (lambda: resdoa.Estimator("uca:5:0.3wl", method="esprit"), "use the method music"),
        (lambda: resdoa.Estimator("ula:4:0.5wl").estimate(np.eye(4), snapshots=7), "at least 8"),
        (lambda: resdoa.Estimator("ula:4:0.5wl").estimate(np.eye(5)), r"\[N, 4, 4\]"),
        (lambda: resdoa.Estimator("ula:4:0.5m").estimate(np.eye(4)), "give the frequency"),
    ],
)
def test_mistakes_name_the_remedy(make, remedy):
    with pytest.raises(resdoa.ResdoaError, match=remedy):
        make()


SCENES = st.tuples(st.lists(st.floats(-60, 60), min_size=1, max_size=3), st.floats(0, 30), st.integers(0, 999))


def assert_same(out, angles):
    order = np.argsort(out.angles[0])[: out.counts[0]]
    assert len(found(angles)) == len(order)
    assert (np.abs(out.angles[0, order] - found(angles)) <= np.minimum(0.3 * out.sigmas[0, order], 1)).all()


@given(SCENES, st.floats(-12, 4.6))
def test_scale_changes_nothing(scene, exponent):
    x, estimator = samples(ULA8, *scene[:2], seed=scene[2]), resdoa.Estimator(text(ULA8))
    plain, scaled = (estimator.estimate(resdoa.sample_covariances(x * scale)) for scale in (1, 10**exponent))
    assert_same(plain, scaled.angles)


@given(SCENES)
def test_reversing_a_line_mirrors_its_angles(scene):
    x = samples(ULA8, *scene[:2], seed=scene[2])
    assert_same(estimate(ULA8, x), -estimate(ULA8, x[::-1]).angles)


@given(SCENES, st.integers(1, 4))
def test_rotating_a_circles_channels_rotates_its_angles(scene, turn):
    x = samples(UCA5, *scene[:2], seed=scene[2])
    assert_same(estimate(UCA5, x), (estimate(UCA5, np.roll(x, turn, 0)).angles - 72 * turn + 180) % 360 - 180)


def test_a_window_does_not_depend_on_its_neighbours():
    rng, estimator = np.random.default_rng(3), resdoa.Estimator(text(ULA8))
    matrices = np.vstack(
        [covariances(samples(ULA8, rng.uniform(-70, 70, i % 6), 10, seed=i, coherent=i % 6 == 2)) for i in range(60)]
    )
    alone = np.vstack([estimator.estimate(matrix).angles for matrix in matrices])
    assert np.allclose(estimator.estimate(matrices).angles, alone, atol=0.01, equal_nan=True)


def test_a_forked_process_estimates_after_its_parent_has_used_threads():
    estimator, many = resdoa.Estimator(text(ULA8)), np.tile(covariances(samples(ULA8, [25])), (3000, 1, 1))
    expected = estimator.estimate(many).angles
    child = multiprocessing.get_context("fork").Process(
        target=lambda: np.testing.assert_array_equal(estimator.estimate(many).angles, expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_misfit_that_only_just_shows_is_not_mended_with_a_ghost_source():
    rng = np.random.default_rng(0)
    errors = np.exp(np.radians(2) * (rng.standard_normal((8, 2000, 1)) + 1j * rng.standard_normal((8, 2000, 1))))
    waves = 10 ** (4 / 20) * steering(ULA8, [-30])[:, :, None] * noise(rng, 2000, 500)
    windows = covariances((errors * waves + noise(rng, 8, 2000, 500)).reshape(8, -1))
    assert np.mean(resdoa.Estimator(text(ULA8)).estimate(windows).counts != 1) < 0.004


def test_three_elements_seldom_take_narrow_noise_for_a_source():
    array = resdoa.ULA(3, 0.5)
    noise, _ = NOISES["uneven, oversampled"].draw(np.random.default_rng(0), array, 60_000)
    assert np.mean(resdoa.Estimator(array).estimate(noise.covariances).counts > 0) < 0.005


@pytest.mark.parametrize("options", [{}, {"method": "music"}, {"model": "paper-b"}], ids=str)
def test_estimators_and_estimates_pickle(options):
    estimator, matrices = resdoa.Estimator(text(ULA8), **options), covariances(samples(ULA8, [25]))
    out = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(estimator)).estimate(matrices)))
    assert found(out.angles) == pytest.approx([25], abs=0.3) and out.spectrum[0].argmax() == 25


def test_making_estimators_in_threads_leaves_standard_error_alone():
    before = os.fstat(2)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(resdoa.Estimator, ["ula:2:0.5wl"] * 40))
    assert os.path.samestat(before, os.fstat(2))
