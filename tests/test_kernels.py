# SPDX-License-Identifier: GPL-3.0-or-later
"""The compiled kernels against plain NumPy, which also says what each one computes."""

import json
from pathlib import Path

import numba
import numpy as np
import pytest
from gnuradio import resdoa
from gnuradio.resdoa.arrays.directions import angles_of, towards
from gnuradio.resdoa.arrays.pattern import Pattern
from gnuradio.resdoa.estimation import detection
from gnuradio.resdoa.estimation.eigen import compose, decompose
from gnuradio.resdoa.estimation.likelihood import independent
from gnuradio.resdoa.estimation.likelihood.batch import ARRAY_ERROR, Likelihood
from gnuradio.resdoa.estimation.likelihood.fits import Fits
from gnuradio.resdoa.estimation.likelihood.manifold import manifold_of
from gnuradio.resdoa.estimation.network import spectrum
from gnuradio.resdoa.estimation.network.features import features
from gnuradio.resdoa.estimation.screening import usable_windows
from gnuradio.resdoa.kernels import compiling, lanes
from gnuradio.resdoa.kernels.matrices import LOADING
from scenes import covariances, noise
from scipy.optimize import minimize
from scipy.special import logit

RNG = np.random.default_rng(0)
RIPPLE = Pattern(np.eye(1, 7, 3) + 0.08 * noise(RNG, 6, 7))
SOLID = resdoa.CustomArray(
    [[0, 0, 0], [0.4, 0.1, 0], [0.2, 0.6, 0.3], [-0.3, 0.5, 0], [-0.5, -0.2, 0.2], [0.1, -0.5, 0]]
)
DOMAINS = {
    "line": (resdoa.ULA(6, 0.45), False),
    "ring": (resdoa.UCA(6, 0.4), False),
    "measured": (resdoa.UCA(6, 0.4).with_pattern(RIPPLE), False),
    "disc": (resdoa.UCA(6, 0.45), True),
    "sphere": (SOLID, True),
}
ANGLES, FIRST = np.array([-25.0, 40.0]), np.arange(1)


class Scene:
    """Two sources in one window, and a start a few degrees from them."""

    def __init__(self, domain, coherent=False):
        self.array, self.sky = DOMAINS[domain]
        self.truth = np.array([ANGLES, [35.0, 50.0]])[: 1 + self.sky].ravel()
        rng = np.random.default_rng(1)
        waves = noise(rng, 2, 500)
        waves[1] = 1j * waves[0] if coherent else waves[1]
        matrices = usable_windows(covariances(self.responses(self.truth) * [3, 2] @ waves + noise(rng, 6, 500)), 6)[0]
        self.sample = matrices[0] + LOADING * np.eye(6)
        self.likelihood = Likelihood(decompose(matrices), manifold_of(self.array, None, self.sky), 1.0, 500)
        self.start = self.vectors(self.truth + 2)

    def responses(self, degrees):
        return self.array.steering(degrees[:2], None, degrees[2:4] if self.sky else 0).T

    def vectors(self, degrees):
        vectors = towards(degrees[:2], degrees[2:4] if self.sky else 0)
        return (vectors * [self.array.surrounds, 1, not self.array.is_flat])[None]

    def degrees(self, fits):
        vectors = fits.directions[0].copy()
        missing = 2 if self.array.surrounds else 0
        vectors[:, missing] += np.sqrt(np.maximum(1 - np.sum(vectors**2, axis=1), 0))
        return np.ravel(angles_of(vectors)[: 1 + self.sky])

    def residue(self, degrees, matrix=None):
        responses, matrix = self.responses(degrees), self.sample if matrix is None else matrix
        return np.trace(matrix - responses @ np.linalg.pinv(responses) @ matrix).real

    def model(self, unknowns):
        responses, levels = self.responses(unknowns), np.exp(unknowns[-3:])
        return responses * levels[:2] @ responses.conj().T + levels[2] * np.eye(6)

    def misfit(self, unknowns):
        whitened = np.linalg.solve(self.model(unknowns), self.sample)
        return np.trace(whitened).real - np.linalg.slogdet(whitened)[1] - 6


@pytest.mark.parametrize("domain", DOMAINS)
def test_the_correlated_fit_minimises_the_residue(domain):
    scene = Scene(domain, coherent=True)
    best = minimize(scene.residue, scene.truth, tol=1e-9)
    fits = scene.likelihood.fit_correlated(FIRST, scene.start)
    assert scene.degrees(fits) == pytest.approx(best.x, abs=0.3)
    assert fits.overall["misfit"][0] == pytest.approx(scene.residue(scene.degrees(fits)), rel=1e-4)
    assert fits.overall["misfit"][0] == pytest.approx(best.fun, rel=2e-3)


@pytest.mark.parametrize("domain", DOMAINS)
def test_the_independent_fit_maximises_the_likelihood_and_states_the_bound(domain):
    scene = Scene(domain)
    best = minimize(scene.misfit, [*scene.truth, -1, -1, -2], tol=1e-10)
    fits = scene.likelihood.fit_independent(FIRST, scene.start)
    assert scene.degrees(fits) == pytest.approx(best.x[:-3], abs=0.03)
    assert fits.overall["misfit"][0] == pytest.approx(best.fun, abs=1e-3)

    # Slepian and Bangs, with every slope of the model taken by finite differences.
    steps = 1e-5 * np.eye(len(best.x))
    slopes = np.array([scene.model(best.x + step) - scene.model(best.x - step) for step in steps]) / 2e-5
    whitened = np.linalg.inv(scene.model(best.x)) @ slopes
    bounds = np.radians(np.sqrt(np.diag(np.linalg.inv(np.einsum("iab,jba->ij", whitened, whitened).real))))
    radians = np.radians(best.x)
    along = np.cos(radians[2:4]) if scene.sky else 1 if scene.array.surrounds else np.cos(radians[:2])
    assert fits.each["error"][0] == pytest.approx(bounds[:2] * along, rel=0.05)
    if scene.sky:
        up = np.sin(radians[2:4]) if scene.array.is_flat else 1
        assert fits.each["rise_error"][0] == pytest.approx(bounds[2:4] * up, rel=0.05)


@pytest.mark.parametrize("domain", ["line", "sphere"])
def test_the_subspace_fit_minimises_the_weighted_eigenvectors_residue(domain):
    scene = Scene(domain)
    values, vectors = np.linalg.eigh(scene.sample)
    floor = values[:4].mean()
    weights = 1 / (values[4:] * floor / (500 * (values[4:] - floor) ** 2) + ARRAY_ERROR / 6)
    subspace = vectors[:, 4:] * weights @ vectors[:, 4:].conj().T
    best = minimize(scene.residue, scene.truth, args=(subspace,), tol=1e-9)
    fits = scene.likelihood.fit_subspace(FIRST, scene.start[:, :1])
    assert scene.degrees(fits) == pytest.approx(best.x, abs=0.05)


def test_a_description_is_the_least_squares_solution():
    scene = Scene("ring", coherent=True)
    fits = scene.likelihood.describe(Fits.starting_at(FIRST, scene.vectors(scene.truth)))
    responses, residue = scene.responses(scene.truth), scene.residue(scene.truth)
    inverse = np.linalg.pinv(responses)
    signal = inverse @ (scene.sample - residue / 4 * np.eye(6)) @ inverse.conj().T
    whitened = np.linalg.solve(responses @ signal @ responses.conj().T + residue / 4 * np.eye(6), scene.sample)
    first_two = np.linalg.eigh(scene.sample)[1][:, 4:]
    assert fits.overall["residue"][0] == pytest.approx(residue, rel=1e-5)
    assert fits.overall["free_misfit"][0] == pytest.approx(-np.linalg.slogdet(whitened)[1], abs=1e-4)
    assert fits.each["power"][0] == pytest.approx(np.diag(signal).real, rel=1e-4)
    assert fits.each["coherence"][0] == pytest.approx(1, abs=0.01)
    assert fits.each["rate"][0] == pytest.approx(np.degrees(scene.array.sensitivity(ANGLES)), rel=1e-6)
    outside = 1 - np.sum(np.abs(first_two.conj().T @ responses) ** 2, axis=0) / 6
    assert fits.each["outside"][0] == pytest.approx(outside, abs=0.02)


@pytest.mark.parametrize("domain", ["line", "disc"])
def test_growth_finds_the_missing_source(domain):
    scene = Scene(domain)
    one = scene.likelihood.fit_independent(FIRST, scene.start[:, :1])
    two = scene.likelihood.fit_independent(FIRST, one.grown())
    assert scene.degrees(two) == pytest.approx(scene.truth, abs=1)
    assert one.overall["gain"][0] == pytest.approx((one.overall["misfit"] - two.overall["misfit"])[0], rel=0.5)


def test_the_pair_search_tries_every_pair():
    scene = Scene("ring", coherent=True)
    manifold, first = scene.likelihood.manifold, np.linalg.eigh(scene.sample)[1][:, -1]
    pairs = np.column_stack(np.tril_indices(len(manifold.grid), -1))
    held = [np.linalg.norm(np.linalg.qr(manifold.table[pair].T)[0].conj().T @ first) for pair in pairs]
    assert scene.likelihood.best_pairs(FIRST).directions[0] == pytest.approx(manifold.grid[pairs[np.argmax(held)]])


@pytest.mark.parametrize("array", [SOLID, DOMAINS["measured"][0]], ids=["solid", "measured"])
def test_an_arrays_slopes_are_its_responses_differences(array):
    by_angle, by_elevation = array.slopes(70.0, None, 20.0)
    assert by_angle == pytest.approx(np.subtract(*array.steering([70.0005, 69.9995], None, 20.0)) / 1e-3, abs=1e-7)
    assert by_elevation == pytest.approx(
        np.subtract(*array.steering([70, 70], None, [20.0005, 19.9995])) / 1e-3, abs=1e-7
    )


@pytest.mark.parametrize("n", [2, 3, 8, 33])
def test_awkward_matrices_are_diagonalised_whatever_their_neighbours(n):
    rng, wave = np.random.default_rng(n), np.exp(0.3j * np.arange(n))
    signals, dead, short = noise(rng, n, 4 * n), np.arange(n)[:, None] > 0, noise(rng, n, max(n // 2, 1))
    awkward = {
        "white": np.eye(n),
        "diagonal, rising": np.diag(np.arange(1.0, n + 1)),
        "noiseless": np.outer(wave, wave.conj()),
        "60 dB": 1e6 * np.outer(wave, wave.conj()) + signals @ signals.conj().T / (4 * n),
        "dead channel": (dead * signals) @ (dead * signals).conj().T,
        "unrelated groups": (signals @ signals.conj().T) * (np.arange(n)[:, None] // 2 == np.arange(n) // 2),
        "short window": short @ short.conj().T,
        "only the ends related": np.eye(n) + 0.5 * (np.eye(n, k=n - 1) + np.eye(n, k=1 - n)),
    }
    matrices = usable_windows(np.array(list(awkward.values())), n)[0]
    eigen = decompose(matrices)
    for index, name in enumerate(awkward):
        loaded, vectors = matrices[index].astype(complex) + LOADING * np.eye(n), eigen.vectors[index].reshape(n, n).T
        assert eigen.values[index] == pytest.approx(np.linalg.eigvalsh(loaded, "U")[::-1], rel=1e-5, abs=1e-7), name
        assert vectors.conj().T @ vectors == pytest.approx(np.eye(n), abs=1e-5), name
        assert vectors * eigen.values[index] @ vectors.conj().T == pytest.approx(loaded, abs=1e-5), name
        assert np.array_equal(decompose(matrices[index : index + 1]).vectors[0], eigen.vectors[index]), name


def test_eigenvectors_and_statistics_match_numpy():
    samples = noise(RNG, 7, 11 * 200) + noise(RNG, 7, 2) @ noise(RNG, 2, 11 * 200)
    matrices = usable_windows(covariances(samples, 200), 7)[0]
    eigen, loaded = decompose(matrices), matrices + LOADING * np.eye(7)
    assert eigen.values == pytest.approx(np.linalg.eigvalsh(loaded)[:, ::-1], rel=1e-5)
    assert eigen.log_determinants[:, 0] == pytest.approx(np.linalg.slogdet(loaded)[1], abs=1e-5)
    assert eigen.innovations == pytest.approx(1 / np.linalg.inv(loaded).diagonal(0, 1, 2).real, rel=1e-5)
    assert np.triu(compose(eigen, np.arange(11), eigen.values).reshape(11, 7, 7)) == pytest.approx(
        np.triu(loaded), abs=1e-5
    )

    manifold = manifold_of(resdoa.UCA(7, 0.5), None)
    statistics = detection.window_statistics(Likelihood(eigen, manifold, 1.0, 200))
    scales = loaded.diagonal(0, 1, 2).real ** -0.5
    correlations = loaded * scales[:, :, None] * scales[:, None, :]
    beams = np.einsum("gi,nij,gj->ng", manifold.table.conj(), correlations, manifold.table).real
    assert statistics["beam"] == pytest.approx(beams.max(axis=1) / 7 - 1, abs=1e-5)
    assert statistics["coherence"] == pytest.approx((np.sum(np.abs(correlations) ** 2, axis=(1, 2)) - 7) / 42, abs=1e-5)
    assert statistics["information"] == pytest.approx(-np.linalg.slogdet(correlations)[1], abs=1e-4)


@numba.njit
def through_lanes(table, rows, out):
    value = lanes.gather(table, rows, 0)
    turned = lanes.phasor(value) * lanes.conj(lanes.join(value, 2.0))
    results = (
        lanes.log(value),
        lanes.real(turned),
        lanes.imag(turned),
        lanes.where(value > 1.0, lanes.sqrt(value), -value),
    )
    for column, result in enumerate(results):
        lanes.scatter(out, rows, column, result)


def test_lanes_compute_as_numpy_does_and_never_mix():
    values, out = np.array([1e-12, 0.3, 0.5, 1.0, 1.42, np.nan, 77.7, 3e4]), np.zeros((8, 4))
    through_lanes(values[:, None].copy(), np.arange(8)[::-1].copy(), out)
    turned = np.exp(2j * np.pi * values) * (values - 2j)
    expected = np.column_stack(
        [np.log(values), turned.real, turned.imag, np.where(values > 1, np.sqrt(values), -values)]
    )
    assert np.delete(out, 5, 0) == pytest.approx(np.delete(expected, 5, 0), rel=1e-8, abs=1e-5)


@pytest.mark.parametrize("golden", json.loads((Path(__file__).parent / "data/features-v1.json").read_text()).values())
def test_features_are_those_that_stored_models_were_trained_on(golden):
    array = resdoa.parse_array(golden["array"])
    eigen = decompose(np.array([golden["covariance"]], np.float32).view(np.complex64))
    vectors, frames = features(eigen, FIRST, array.surrounds, array.length, golden["snapshots"])
    assert frames[0] == pytest.approx(golden["frame"], abs=1e-5)
    assert vectors[0] == pytest.approx(golden["features"], abs=3e-3)


@pytest.mark.parametrize("truths", [[0.11], [-0.3, 0.2], [0.1, 0.12]], ids=["one", "two", "two in one peak"])
def test_a_perfect_spectrum_reads_as_its_sources(truths):
    frames, bins = np.array([[0.25, -1.0]]), 64
    bumps = spectrum.spectrum_labels(np.array([truths]), frames, bins)[:, :bins]
    logits = np.hstack([logit(np.clip(bumps, 1e-9, 0.999)), np.full((1, bins // 4), np.log(0.5)), [[0, 3, 0, 0]]])
    coordinates, errors, presence = spectrum.read_peaks(logits.astype(np.float32), frames, bins)
    assert np.sort((coordinates[np.isfinite(coordinates)] + 0.5) % 1 - 0.5) == pytest.approx(truths, abs=0.002)
    assert errors[0, 0] == pytest.approx(0.25 / bins) and presence[0] == pytest.approx(np.log(np.exp(3) + 2))


def test_the_kernel_cache_follows_every_file_that_a_kernel_imports():
    names = {path.name for path in compiling.dependencies(Path(independent.__file__))}
    assert {
        "independent.py",
        "correlated.py",
        "growth.py",
        "steering.py",
        "fits.py",
        "matrices.py",
        "lanes.py",
    } <= names
    assert "estimator.py" not in names
