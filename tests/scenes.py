# SPDX-License-Identifier: GPL-3.0-or-later
"""Test signals, made sample by sample from the documented conventions and without the product's simulator."""

import json

import numpy as np


def steering(spec, angles):
    """[L, K] for ``spec`` = (kind, elements, size in wavelengths)."""
    kind, elements, size = spec
    k, t = np.arange(elements)[:, None], np.radians(np.atleast_1d(angles))
    if kind == "ula":
        return np.exp(-2j * np.pi * k * size * np.sin(t))
    return np.exp(2j * np.pi * size * np.cos(t - 2 * np.pi * k / elements))


ULA8, UCA5 = ("ula", 8, 0.5), ("uca", 5, 0.3)


def text(spec):
    return "{}:{}:{}wl".format(*spec)


def noise(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)


def samples(spec, angles, snr_db=10, length=500, seed=0, coherent=False):
    """[L, length] complex64."""
    rng = np.random.default_rng(seed)
    waves = noise(rng, len(angles), length)
    if coherent:
        waves[1] = waves[0] * np.exp(2j * np.pi * rng.random())
    signal = steering(spec, angles) * 10 ** (np.asarray(snr_db) / 20) @ waves
    return (signal + noise(rng, spec[1], length)).astype(np.complex64)


def covariances(x, snapshots=500):
    windows = (
        x[:, : x.shape[1] // snapshots * snapshots].astype(complex).reshape(len(x), -1, snapshots).transpose(1, 0, 2)
    )
    return windows @ windows.conj().transpose(0, 2, 1) / snapshots


def found(angles):
    """One window's angles, sorted and without padding."""
    angles = np.asarray(angles)
    return np.sort(angles[~np.isnan(angles)])


def write_sigmf(path, x, captures=({"core:sample_start": 0},), **fields):
    """Write ``x`` [L, n] as a plain SigMF pair, and return the metadata's path."""
    header = {"core:datatype": "cf32_le", "core:version": "1.2.0", "core:num_channels": len(x)}
    header |= {key.replace("_", ":", 1): value for key, value in fields.items()}
    x.T.astype("<c8").tofile(f"{path}.sigmf-data")
    meta = path.with_name(f"{path.name}.sigmf-meta")
    meta.write_text(json.dumps({"global": header, "captures": list(captures), "annotations": []}))
    return meta
