# SPDX-License-Identifier: GPL-3.0-or-later
"""Grows a coherent tile into the box that its signal fills. The noise has a power of one.

A beam keeps the tile's signature and nulls whatever else the box has met. Its power z, against the signal's level p,
gives each frame or bin the log-likelihood ratio z p / (1 + p) - ln(1 + p), and the edges go where the sum is greatest.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ..kernels.compiling import kernel
from .cells import Box, beam, covariance
from .filter_bank import INDEPENDENCE

MOST_STEPS, MOST_CELLS = 10, 4096
SETTLED, SAME_BEAM = 0.8, 0.97  # what a box, or a beam, has in common with the one before
PATIENCE = 10.0  # log-likelihood lost before the search for more of the signal ends
PAUSE_FRAMES, PAUSE_BINS = 3, 1  # always bridged, for on-off keying and spectral nulls
FRAME_RANGE, BIN_RANGE = 10**-1.7, 10**-2.3  # a strong signal ends this far under its level, above its skirts
FAINTEST = 0.2
VALLEY_DEPTH, VALLEY_RISE, VALLEY_FRAMES = 20.0, 4.0, 24  # a dip that parts two channels, and the frames to be sure
NULLED_RANGE, LEAST_LOADING = 0.01, 0.03  # shares of the strongest eigenvalue
MARGIN_BINS, MARGIN_CELLS = 16, 4096  # looked at on each side


class Grown(NamedTuple):
    """A signal's ``box``, its unit ``signature`` [L], and the unit ``weights`` [L] of its beam."""

    box: Box
    signature: np.ndarray
    weights: np.ndarray


def grow(cells: np.ndarray, slab: Box, seed: Box) -> Grown:
    """Fit the bins and the frames in turn, until they settle."""
    values, vectors = np.linalg.eigh(covariance(cells, seed, MOST_CELLS)[0])
    signature = weights = vectors[:, -1]
    doubt = math.sqrt(max(values[-2], 0) / (max(values[-1], 1e-9) * seed.size))  # of the signature, as an amplitude
    box, met, frames_fitted = seed, seed, False
    for step in range(MOST_STEPS):
        before = box
        # A sweep would creep along a frame at a time, so while the box goes on growing it looks further.
        ahead = box.frames // 2 if 2 <= step < MOST_STEPS - 2 else 0
        box = _fit_bins(cells, slab, box, seed, weights, ahead)
        if frames_fitted and _is_settled(box, before):
            break
        box, frames_fitted = _fit_frames(cells, slab, box, seed, weights)
        if box.hull(met).size > 1.2 * met.size:
            met, earlier = box.hull(met), weights
            signature, weights = _steer(*covariance(cells, met, MOST_CELLS), signature, doubt)
            frames_fitted &= abs(np.vdot(earlier, weights)) ** 2 > SAME_BEAM
        elif _is_settled(box, before):
            break
    return Grown(box, signature, weights)


def _is_settled(box: Box, before: Box) -> bool:
    return box.within(before).size >= SETTLED * box.hull(before).size


def _steer(matrix: np.ndarray, count: int, signature: np.ndarray, doubt: float) -> tuple[np.ndarray, np.ndarray]:
    """The signature moved into the signal subspace, and a loaded minimum-variance beam within that subspace."""
    values, vectors = np.linalg.eigh(matrix)
    noise_edge = (1 + math.sqrt(len(values) / (count * INDEPENDENCE))) ** 2 + FAINTEST
    is_signal = values >= min(max(noise_edge, NULLED_RANGE * values[-1]), values[-1])
    parts = vectors.conj().T @ signature
    if np.sum(np.abs(parts[is_signal]) ** 2) > 0.5:
        parts = parts * is_signal
    weights = vectors @ (parts / (values + max(LEAST_LOADING, 2 * doubt) * values[-1]))
    return vectors @ parts / np.linalg.norm(parts), weights / np.linalg.norm(weights)


def _fit_bins(cells: np.ndarray, slab: Box, box: Box, seed: Box, weights: np.ndarray, ahead: int) -> Box:
    seen = box.padded(ahead, max(MARGIN_BINS, box.bins, MARGIN_CELLS // box.frames)).within(slab)
    spectrum = beam(cells, seen, weights)[2]
    inside = spectrum[box.slices(seen)[1]]
    # A long signal shows its weaker parts too, such as the sidebands round a carrier.
    level = min(max(float(inside.mean()) - 1, FAINTEST), max(2.0, 16 / math.sqrt(seen.frames)))
    threshold = max(_even_odds(level), BIN_RANGE * float(inside.max()))
    anchors = seed.within(box).slices(seen)[1]
    anchor = anchors.start + int(spectrum[anchors].argmax())
    rule = threshold, PATIENCE * (1 + level) / (level * seen.frames), PAUSE_BINS, seen.frames >= VALLEY_FRAMES
    low, high = (seen.low + _reach(spectrum, anchor, way, *rule) for way in (-1, 1))
    return Box(box.start, box.stop, low, high + 1)


def _fit_frames(cells: np.ndarray, slab: Box, box: Box, seed: Box, weights: np.ndarray) -> tuple[Box, bool]:
    """Also tells whether both ends were found short of where it stopped looking."""
    seen = box.padded(max(box.frames, 4 * MARGIN_CELLS // box.bins), 0).within(slab)
    envelope = beam(cells, seen, weights)[1]
    inside = envelope[box.slices(seen)[0]]
    level, loud = max(float(inside.mean()) - 1, FAINTEST), float(inside @ inside / (inside.sum() + 1e-9))
    threshold = max(_even_odds(level), FRAME_RANGE * loud)
    anchors = seed.within(box).slices(seen)[0]
    anchor = anchors.start + int(envelope[anchors].argmax())
    rule = threshold, PATIENCE * (1 + level) / (level * box.bins), PAUSE_FRAMES, False
    start, stop = (seen.start + _reach(envelope, anchor, way, *rule) for way in (-1, 1))
    cut_short = slab.start < seen.start >= start - PAUSE_FRAMES or slab.stop > seen.stop <= stop + 1 + PAUSE_FRAMES
    return Box(start, stop + 1, box.low, box.high), not cut_short


def _even_odds(level: float) -> float:
    """The power at which noise and a signal of this level are equally likely."""
    return (1 + level) * math.log1p(level) / level


@kernel
def _reach(powers: Any, anchor: int, way: int, threshold: float, patience: float, pause: int, valleys: bool) -> int:
    """The last index, going one ``way`` from ``anchor``, up to which the powers exceed ``threshold`` by the most."""
    edge = bottom = peak = anchor
    lead, index = 0.0, anchor + way
    while 0 <= index < len(powers):
        power = powers[index]
        if valleys and power > VALLEY_RISE * powers[bottom] and powers[peak] > VALLEY_DEPTH * powers[bottom]:
            return edge if (bottom - edge) * way > 0 else bottom
        if power > powers[peak]:
            peak = bottom = index
        elif power < powers[bottom]:
            bottom = index
        lead += power - threshold
        if lead > 0:
            edge, lead = index, 0.0
        elif lead < -patience and (index - edge) * way > pause:
            break
        index += way
    return edge
