# SPDX-License-Identifier: GPL-3.0-or-later
"""Random scenes as real arrays meet them, drawn a batch at a time as covariances."""

from typing import Any, NamedTuple

import numpy as np

from ..arrays.array import Array
from ..arrays.directions import towards
from ..arrays.uniform import UniformArray
from .antennas import aperture_errors, directive_gains, reradiation, ripples, shadowing
from .conditions import SceneConditions
from .faults import add_faults
from .physics import array_responses, complex_normal, draw_covariances, gram, phasors, wavefronts

MOST_SOURCES = 15
RAYS, DELAY_GROUPS = 28, 14
STRONGEST_RAY = 10 ** (-9 / 20)
FEWEST_INDEPENDENT_SAMPLES = 8


class Windows(NamedTuple):
    """N scenes.

    Attributes:
        covariances: [N, L, L].
        angles: [N, K] degrees as the array reports them, NaN-padded.
        elevations: [N, K] degrees.
        sizes: [N] a line's spacing or a circle's radius in wavelengths; 1 on any other array.
        snapshots: [N].
    """

    covariances: np.ndarray
    angles: np.ndarray
    elevations: np.ndarray
    sizes: np.ndarray
    snapshots: np.ndarray


def random_windows(
    rng: np.random.Generator, array: Array, conditions: SceneConditions, windows: int, sky: bool = False
) -> Windows:
    """Draw ``windows`` independent scenes; with ``sky``, of sources at any elevation.

    A line or circle takes its range of sizes. Any other array must be in wavelengths.
    """
    return _Batch(rng, array, conditions, windows, sky).draw()


def staged_windows(
    rng: np.random.Generator, array: Array, conditions: SceneConditions, angles: np.ndarray, snr_db: np.ndarray | float
) -> Windows:
    """Like :func:`random_windows`, with the sources given: ``angles`` [N, K], NaN-padded, and their ``snr_db``."""
    batch = _Batch(rng, array, conditions, len(angles), False)
    padding = ((0, 0), (0, batch.most - angles.shape[1]))
    batch.present, batch.angles = np.pad(np.isfinite(angles), padding), np.pad(np.nan_to_num(angles), padding)
    batch.amplitudes = np.pad(np.isfinite(angles) * 10 ** (snr_db / 20), padding).astype(np.float32)
    return batch.draw()


def noise_windows(
    rng: np.random.Generator,
    array: UniformArray,
    conditions: SceneConditions,
    windows: int,
    snapshots: int,
    uneven_db: float,
    oversampling: int,
) -> Windows:
    """Windows with no source, whose channels' floors differ by ``uneven_db`` rms."""
    floors = 10 ** (uneven_db * rng.standard_normal((windows, array.elements, 1)) / 10)
    independent = np.full(windows, max(snapshots // oversampling, min(snapshots, FEWEST_INDEPENDENT_SAMPLES)))
    return Windows(
        draw_covariances(rng, floors * np.eye(array.elements), independent),
        np.full((windows, 1), np.nan),
        np.zeros((windows, 1)),
        rng.uniform(*conditions.size_range(array), windows),
        np.full(windows, float(snapshots)),
    )


class _Batch:
    """N scenes. Powers are relative to the noise of one element."""

    def __init__(
        self, rng: np.random.Generator, array: Array, conditions: SceneConditions, windows: int, sky: bool
    ) -> None:
        self.rng, self.array, self.conditions, self.n = rng, array, conditions, windows
        self.most = min(conditions.max_sources or MOST_SOURCES, array.elements - 1)
        self.imperfect = rng.random(windows) >= conditions.ideal
        self.sizes, layout = self._sizes()
        self.positions = (layout * self.sizes[:, None, None]).astype(np.float32)
        self.unit_spacing = self.array.spacing * np.ptp(layout) / np.ptp(self.array.points)
        self.aperture = self.sizes * np.ptp(layout, axis=0).max()
        self.snapshots, self.independent = self._lengths()
        self.present = np.arange(self.most) < self._counts()[:, None]
        self.angles = self._angles()
        self.elevations = self._elevations(sky)
        self.amplitudes = self._amplitudes()

    def draw(self) -> Windows:
        waveforms = self._waveforms()
        rough = self._some(self.conditions.rough)
        flawed, responses = self._array_errors(rough)
        signatures, smear = self._direct_paths()
        askew = self._add_antennas(signatures, rough, flawed)
        self._add_weak_echoes(signatures)
        rooms, delayed = self._add_scatter(signatures)
        columns = np.zeros((self.n, self.array.elements, self.most + 1 + DELAY_GROUPS), np.complex64)
        columns[:, :, : self.most] = signatures @ waveforms
        columns[:, :, self.most] = smear
        columns[rooms, :, self.most + 1 :] = delayed
        columns[flawed] = responses @ columns[flawed]
        noise = self._noise()
        add_faults(self.rng, self._some(self.conditions.faults), columns, noise)
        covariances = draw_covariances(self.rng, gram(columns.astype(complex)) + noise, self.independent)
        angles = np.where(self.present, self.array.fold(self.angles + askew), np.nan)
        return Windows(covariances, angles, self.elevations, self.sizes, self.snapshots)

    def _array_errors(self, rough: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Misplace the elements of some scenes. Returns those, and their matrices [n, L, L] of gains and coupling."""
        rng, flawed = self.rng, np.union1d(self._some(self.conditions.array_errors), rough)
        severity = self._log_uniform(0.1, 3, (len(flawed), 1)) * self._log_uniform(0.5, 1.5, (len(flawed), 4))
        gain_db, phase_deg, coupling, misplacement = (severity * [0.5, 3, 0.035, 0.003]).T
        # Whips and dipoles couple far more than patches or probes, and the more the closer they stand.
        resonant = rng.random(len(flawed)) < np.where(np.isin(flawed, rough), 0.5, 0.1)
        spacing = self.sizes[flawed] * self.unit_spacing
        coupling[resonant] = (np.minimum(0.11 / spacing, 0.5) * rng.uniform(0.25, 1, len(flawed)))[resonant]
        self.positions[flawed] += misplacement[:, None, None] * rng.standard_normal(self.positions[flawed].shape)
        # The outer elements' phase centres are not where their feeds are.
        stretch = rng.standard_normal(len(rough)) * np.minimum(0.08 / self.aperture[rough], 0.04)
        self.positions[rough] *= 1 + stretch[:, None, None]
        return flawed, array_responses(rng, self.positions[flawed], gain_db, phase_deg, coupling)

    def _waves(self, scenes: Any, angles: np.ndarray, *elevations_and_curvatures: np.ndarray) -> np.ndarray:
        """Responses [n, L, K] of the array as it is believed to be."""
        waves = wavefronts(self.positions[scenes], angles, *elevations_and_curvatures)
        return waves * self.array.pattern.gains(angles).transpose(0, 2, 1) if self.array.pattern else waves

    def _some(self, share: float, imperfect_only: bool = True) -> np.ndarray:
        """Indices of the scenes that get an effect."""
        return np.flatnonzero((self.rng.random(self.n) < share) & (self.imperfect | (not imperfect_only)))

    def _log_uniform(self, low: float, high: float, shape: int | tuple[int, ...]) -> np.ndarray:
        return np.exp(self.rng.uniform(np.log(low), np.log(high), shape))

    def _mixture(self, *parts: tuple[float, ...]) -> np.ndarray:
        """One value per scene from uniform ranges, each given as (weight, low, high)."""
        weights, lows, highs = np.array(parts).T
        chosen = self.rng.choice(len(parts), self.n, p=weights / weights.sum())
        return self.rng.uniform(lows[chosen], highs[chosen])

    def _sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each scene's size, and the positions [L, 3] for a size of one."""
        if not isinstance(self.array, UniformArray):
            return np.ones(self.n), self.array.positions()
        (low, high), layout = self.conditions.size_range(self.array), self.array.points / self.array.length
        if self.array.surrounds or self.conditions.sizes:
            return self.rng.uniform(low, high, self.n), layout
        return self._mixture((2, low, high), (5, 0.25, 0.5), (3, 0.45, 0.5)), layout

    def _lengths(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.log(self.conditions.snapshots)
        usual = np.clip(np.log([100, 2000]), low, high)
        snapshots = np.rint(np.exp(self._mixture((4, low, high), (5, *usual), (1, low, usual[0]))))
        independent, oversampled = snapshots.copy(), self._some(self.conditions.oversampled, False)
        # Streams measure their oversampling. What a caller hides shows only in the correlations that no source needs.
        spare_correlations = self.array.elements * (self.array.elements - 1) - 2
        independent[oversampled] /= self._log_uniform(1, min(1 + spare_correlations / 4, 16), len(oversampled))
        return snapshots, np.minimum(np.maximum(np.rint(independent), FEWEST_INDEPENDENT_SAMPLES), snapshots)

    def _counts(self) -> np.ndarray:
        """Mostly one to three sources. Crowds are commoner on ideal arrays, where they can be resolved."""
        few = self.rng.choice([1, 2, 3], self.n, p=[0.42, 0.36, 0.22])
        crowded = self.rng.random(self.n) < np.where(self.imperfect, 0.12, 0.42)
        counts = np.where(crowded | (few > self.most), self.rng.integers(1, self.most + 1, self.n), few)
        return np.where(self.rng.random(self.n) < self.conditions.empty, 0, counts)

    def _angles(self) -> np.ndarray:
        spread = self.rng.uniform(-1, 1, (self.n, self.most))
        if self.array.surrounds:
            angles = 180 * spread
        else:
            angles = np.where(self.rng.random(spread.shape) < 0.6, 90 * spread, np.degrees(np.arcsin(spread)))
            angles += np.mean(self.array.field_of_view)
        if self.most > 1:
            pairs = self._some(self.conditions.close_pair, False)
            beamwidth = np.minimum(50 / self.aperture[pairs], 60)
            angles[pairs, 1] = angles[pairs, 0] + beamwidth * self.rng.uniform(-1, 1, len(pairs))
        return self.array.fold(angles)

    def _elevations(self, sky: bool) -> np.ndarray:
        """A line cannot tell elevation from azimuth, so its sources stay level and its angle is the cone's."""
        elevations = np.zeros((self.n, self.most))
        if sky:
            lowest = 0 if self.array.is_flat else -0.7
            sines = self.rng.uniform(lowest, 1, elevations.shape)
            elevations = np.where(self.rng.random((self.n, 1)) < 0.5, 90 * sines, np.degrees(np.arcsin(sines)))
            elevations[:, 1:2] = np.where(self.rng.random((self.n, 1)) < 0.1, elevations[:, :1], elevations[:, 1:2])
        elif self.array.sees_elevation:
            raised = self._some(self.conditions.elevation, imperfect_only=False)
            highest = np.where(self.rng.random((len(raised), 1)) < 0.3, 85, 25)
            elevations[raised] = highest * self.rng.random((len(raised), self.most)) ** 1.2
        return elevations

    def _amplitudes(self) -> np.ndarray:
        low, high = self.conditions.snr_db
        # A beam's output wanders by 1 / sqrt(T) of the noise; a source under 4.5 times that is lost in it.
        floor = np.clip(10 * np.log10(4.5 / (self.array.elements * np.sqrt(self.independent))), low, high)
        usual = np.clip([0, 32], low, high)
        level = np.where(self.rng.random(self.n) < 0.55, self._mixture((1, *usual)), self.rng.uniform(floor, high))
        faint = self.rng.random(self.n) < 0.12
        level = np.where(faint, np.minimum(floor + self.rng.uniform(0, 15, self.n), high), np.maximum(level, floor))
        spread = np.minimum(self._mixture((2, 0, 3), (4.5, 3, 12), (2.5, 12, 25), (1, 25, 60)), level - floor)
        below = spread[:, None] * self.rng.random((self.n, self.most))
        return (self.present * 10 ** ((level[:, None] - below) / 20)).astype(np.float32)

    def _waveforms(self) -> np.ndarray:
        """Each source's waveform as a unit mix of independent ones, [N, K, K]. An echo takes its parent's level."""
        mixes = np.tile(np.eye(self.most, dtype=np.complex64), (self.n, 1, 1))
        narrow = self._some(self.conditions.correlated_sources, False)
        leak = self.rng.uniform(0, 1.5, (len(narrow), 1, 1)) / np.sqrt(self.most)
        mixes[narrow] += leak * complex_normal(self.rng, len(narrow), self.most, self.most)
        scenes = self._some(self.conditions.echo, False)
        for echo in range(1, min(self.most, 3)):
            coherence = np.minimum(self.rng.uniform(0.6, 1.6, (len(scenes), 1)), 1)
            turn = phasors(self.rng.random((len(scenes), 1)))
            mixes[scenes, echo] = coherence * turn * mixes[scenes, 0] + np.sqrt(1 - coherence**2) * mixes[scenes, echo]
            loss = 10 ** (self.rng.uniform(-6.5, 0, len(scenes)) / 20)
            self.amplitudes[scenes, echo] = self.present[scenes, echo] * self.amplitudes[scenes, 0] * loss
            scenes = scenes[self.rng.random(len(scenes)) < 0.2]
        return mixes / np.linalg.norm(mixes, axis=2, keepdims=True)

    def _direct_paths(self) -> tuple[np.ndarray, np.ndarray]:
        """Each source's signature [N, L, K], and the incoherent part [N, L] that smearing the first one adds."""
        curvatures = np.zeros((self.n, self.most), np.float32)
        near = self._some(self.conditions.near_field)
        distances = np.maximum(self.aperture[near, None], 1) * self._log_uniform(2, 50, (len(near), self.most))
        curvatures[near] = 1 / distances
        signatures = self._waves(..., self.angles, self.elevations, curvatures) * self.amplitudes[:, None, :]

        smeared, smear = self._some(self.conditions.smear), np.zeros(signatures.shape[:2], np.complex64)
        # Motion changes the angle, and width in frequency the length of the direction vector.
        facing = self.angles[smeared, 0] + 90 * (self.rng.random(len(smeared)) < 0.6)
        centred = self.positions[smeared] - self.positions[smeared].mean(axis=1, keepdims=True)
        lever = (centred @ towards(facing)[:, :, None])[..., 0]
        lever /= np.sqrt(np.mean(lever**2, axis=1, keepdims=True)) + 1e-9
        smear[smeared] = signatures[smeared, :, 0] * lever * self._log_uniform(0.005, 0.1, (len(smeared), 1))
        return signatures, smear

    def _add_antennas(self, signatures: np.ndarray, rough: np.ndarray, flawed: np.ndarray) -> np.ndarray:
        """Apply the errors that depend on direction. Returns the degrees [N, 1] by which each mount is askew."""
        rng, askew = self.rng, np.zeros((self.n, 1))
        phase_deg = self._log_uniform(6, 40, len(rough))
        gain_db = np.minimum(phase_deg / 10 * self._log_uniform(0.4, 2.5, len(rough)), 3.5)
        smooth = rng.random(len(rough)) ** 2  # the share of the error's power that varies smoothly across the array
        uneven = np.sqrt(1 - smooth)
        signatures[rough] *= ripples(rng, self.array.elements, self.angles[rough], uneven * gain_db, uneven * phase_deg)
        smooth_rms = np.zeros(self.n)
        smooth_rms[flawed] = self._log_uniform(0.003, 0.1, len(flawed)) * (rng.random(len(flawed)) < 0.3)
        smooth_rms[rough] = np.minimum(np.sqrt(smooth) * np.radians(phase_deg), 0.45)
        bent = np.flatnonzero(smooth_rms)
        signatures[bent] *= aperture_errors(rng, self.positions[bent], self.most, smooth_rms[bent])
        askew[rough, 0] = rng.standard_normal(len(rough)) * np.minimum(
            0.7 + phase_deg / 6, np.minimum(8 / self.aperture[rough], 3)
        )
        shaded = np.union1d(
            rough[rng.random(len(rough)) < 0.4], self._some(self.conditions.shadowing * (not self.array.surrounds))
        )
        signatures[shaded] *= shadowing(
            self.positions[shaded], self.angles[shaded], rng.uniform(-0.55, 0.7, len(shaded))
        )
        directive = rough[(rng.random(len(rough)) < 0.15) & self.array.surrounds]
        signatures[directive] *= directive_gains(rng, self.positions[directive], self.angles[directive], 0.3)
        near_metal = self._some(self.conditions.nearby_metal)
        signatures[near_metal] *= reradiation(rng, self.positions[near_metal], self.angles[near_metal])
        return askew

    def _add_weak_echoes(self, signatures: np.ndarray) -> None:
        scenes = self._some(self.conditions.weak_echo, imperfect_only=False)
        for _ in range(2):
            shape = (len(scenes), self.most)
            gains = (
                self.amplitudes[scenes]
                * 10 ** (self.rng.uniform(-25, -8.5, shape) / 20)
                * phasors(self.rng.random(shape))
            )
            signatures[scenes] += self._waves(scenes, self.rng.uniform(-180, 180, shape)) * gains[:, None]
            scenes = scenes[self.rng.random(len(scenes)) < 0.5]

    def _add_scatter(self, signatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Add the early, coherent rays to ``signatures``; return the scenes and their delayed rays [n, L, groups].

        Rays arrive round the horizon, from a whole sphere or in a cluster, and their strengths range from alike
        (a diffuse field) to a few that dominate (walls). Rays of one delay group share a waveform.
        """
        rng, rooms = self.rng, self._some(self.conditions.scatter)
        n, (low, high) = len(rooms), self.conditions.scatter_db
        angles = rng.uniform(-180, 180, (n, RAYS))
        centres = self.angles[rooms, :1] + (rng.random((n, 1)) < 0.5) * rng.uniform(-180, 180, (n, 1))
        angles = np.where(rng.random((n, 1)) < 0.25, centres + angles * rng.uniform(0.15, 0.6, (n, 1)), angles)
        elevations = np.degrees(np.arcsin(rng.random((n, RAYS)))) * np.clip(rng.uniform(-1, 1.5, (n, 1)), 0, 1)
        rays = self._waves(rooms, angles, elevations)
        strengths = np.exp(rng.standard_normal((n, RAYS)) * np.maximum(rng.uniform(-0.6, 1.2, (n, 1)), 0))
        level = 10 ** (rng.triangular(low, low + 0.8 * (high - low), high + 1e-9, (n, 1)) / 20)
        strengths *= level / np.linalg.norm(strengths, axis=1, keepdims=True)
        early = np.where(rng.random((n, 1)) < 0.1, 1, rng.random((n, 1)) ** 2)

        amplitudes = self.amplitudes[rooms]
        gains = np.minimum(strengths * np.sqrt(early), STRONGEST_RAY).astype(np.float32)[:, :, None]
        signatures[rooms] += rays @ (
            gains * amplitudes[:, None, :] * phasors(rng.random((n, RAYS, self.most), np.float32))
        )

        late = np.minimum(strengths * np.sqrt(1 - early), STRONGEST_RAY) * np.linalg.norm(amplitudes, axis=1)[:, None]
        groups = np.minimum(self._log_uniform(1, 30, (n, 1)) * self.present[rooms].sum(axis=1)[:, None], DELAY_GROUPS)
        membership = np.zeros((n, RAYS, DELAY_GROUPS), np.complex64)
        group = (rng.random((n, RAYS)) * np.floor(groups)).astype(int)
        np.put_along_axis(membership, group[..., None], (late * phasors(rng.random((n, RAYS))))[..., None], axis=2)
        return rooms, rays @ membership

    def _noise(self) -> np.ndarray:
        elements = self.array.elements
        noise = np.tile(np.eye(elements), (self.n, 1, 1))
        ambient = self._some(self.conditions.ambient_noise)
        apart = np.linalg.norm(self.positions[ambient, :, None] - self.positions[ambient, None], axis=3)
        noise[ambient] += self._log_uniform(0.02, 1, (len(ambient), 1, 1)) * np.sinc(2 * apart)
        uneven = self._some(self.conditions.uneven_noise)
        floors_db = self.rng.triangular(0, 0.3, 2, (len(uneven), 1)) * self.rng.standard_normal((len(uneven), elements))
        floors = 10 ** (floors_db / 20)
        noise[uneven] *= floors[:, :, None] * floors[:, None, :]
        return noise
