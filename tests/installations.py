# SPDX-License-Identifier: GPL-3.0-or-later
"""Real antennas for the tests, built from physics and without the product's code. Lengths are wavelengths."""

import numpy as np
from scenes import noise


def waves_at(points, angles):
    """[K, P] for ``points`` [P, 2]."""
    t = np.radians(np.atleast_1d(angles))[:, None]
    return np.exp(2j * np.pi * (points[:, 0] * np.cos(t) - points[:, 1] * np.sin(t)))


class Installation:
    """Antennas near ``points``, behind unequal cables. Each re-radiates to the others, as do ``posts`` of metal.

    ``facing`` [L] in degrees makes them patches. ``scale`` is the frequency over the one that ``points`` are for.
    """

    def __init__(self, points, seed=0, facing=None, posts=0, reradiation=0.1):
        rng, self.elements = np.random.default_rng(seed), len(points)
        around = rng.uniform(0.9, 2.2, posts) * np.exp(2j * np.pi * rng.random(posts))
        built = points[:, :2] + rng.normal(0, 0.012, (self.elements, 2))
        self.points = np.vstack([built, built.mean(axis=0) + np.column_stack([around.real, around.imag])])
        count = len(self.points)
        phases = (
            2 * np.pi * rng.random() + rng.normal(0, 0.2, count) + np.r_[np.zeros(self.elements), 6 * rng.random(posts)]
        )
        self.strengths = np.r_[np.full(self.elements, reradiation), np.full(posts, 0.22)] * np.exp(1j * phases)
        self.cables = 10 ** (rng.normal(0, 1.5, self.elements) / 20), rng.uniform(0, 1.5, self.elements)
        self.facing = None if facing is None else facing + rng.normal(0, 5, self.elements)
        self.edges = 0.07 * noise(rng, self.elements, 4), rng.normal(0, 0.3, (self.elements, 4, 2))
        self.sharpness = rng.uniform(0.8, 1.3, self.elements)

    def __call__(self, angles, scale=1.0):
        """Responses [K, L]."""
        points, own = self.points * scale, slice(self.elements)
        heard = waves_at(points, angles)
        if self.facing is not None:
            lobe = np.exp(self.sharpness * (np.cos(np.radians(np.atleast_1d(angles)[:, None] - self.facing)) - 1))
            ripple = [waves_at(at * scale, angles) @ strengths for strengths, at in zip(*self.edges, strict=True)]
            heard[:, own] *= lobe * (1 + np.transpose(ripple))
        apart = np.linalg.norm(points[:, None] - points, axis=2) + np.eye(len(points))
        passed = self.strengths * np.exp(-2j * np.pi * apart) / np.hypot(apart, 0.2) * (1 - np.eye(len(points)))
        currents = np.linalg.solve(np.eye(len(points)) - passed, heard.T).T
        return currents[:, own] * self.cables[0] * np.exp(-2j * np.pi * self.cables[1] * scale)

    def samples(self, angle, rng, length=2000, snr_db=25, stray_db=-30, scale=1.0):
        """[L, length] from a transmitter at ``angle``, with echoes from all round that add up to ``stray_db``."""
        echoes = 10 ** (stray_db / 20) * noise(rng, 8) / np.sqrt(8) @ self(rng.uniform(0, 360, 8), scale)
        response = (self(angle, scale)[0] + echoes) * 10 ** (snr_db / 20)
        return (response[:, None] * noise(rng, length) + noise(rng, self.elements, length)).astype(np.complex64)

    def takes(self, angles, seed=0, turntable=0.3, **conditions):
        """Covariances [N, L, L], with each angle read wrong by ``turntable`` degrees rms."""
        rng = np.random.default_rng(seed)
        streams = [self.samples(angle + rng.normal(0, turntable), rng, **conditions) for angle in angles]
        return np.array([x @ x.conj().T / x.shape[1] for x in streams], complex)


def bearing_errors(array, installation, angles, frequency=None, scale=1.0):
    """Degrees [K] by which a beam scan on ``array``'s response misses clean waves from ``angles``."""
    grid = np.arange(*array.field_of_view, 0.05)
    believed = array.steering(grid, frequency)
    beams = np.abs(installation(angles, scale).conj() @ believed.T) / np.linalg.norm(believed, axis=1)
    beams[np.abs((grid - np.asarray(angles)[:, None] + 180) % 360 - 180) > 45] = 0
    return (grid[beams.argmax(axis=1)] - angles + 180) % 360 - 180


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))
