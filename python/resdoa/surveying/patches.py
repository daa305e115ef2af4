# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the signals in one slab, purest first. Each is taken out before the search goes on.

Taking a signal out puts noise in place of the cells' part along its signature. What lay under it from another
direction is then all that is coherent there.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from .box_growth import MOST_CELLS, Grown, grow
from .cells import Box, beam, correlate, covariance, replace_along
from .coherence import Tiles
from .filter_bank import INDEPENDENCE
from .noise import Noise

MOST_ROUNDS, MOST_PATCHES = 6, 1000  # bounds on the work in a slab
SMEAR = 2  # frames and bins over which the filter bank spreads an edge
RUN_FRAMES, RUN_CELLS = 32, 128  # a signature may drift with time and frequency, so it is refitted this often
LEAST_CELLS = 16
SIGNIFICANCE = 4.0  # times its variance, for a regression to be believed
IMAGE_LEVEL, STRONGEST_IMAGE = 8.0, 10**-1.5  # a fainter signal has no image to speak of; of the signal's power
STEADY_CARRIER = 0.8  # the least ``turn`` of a bare carrier
SPLASH_FRAMES, FRINGE_LIKENESS = 16, 0.8  # a peak of deviation is no longer, and no less like its signal
NOISE_CELLS = 1 << 16


@dataclass(eq=False)
class Patch:
    """One signal's part of a slab. Powers are over the noise, and out of its beam.

    Attributes:
        box: Where it lies.
        signature: Its unit response [L] in the whitened channels.
        weights: Its beam [L].
        envelope: Mean power in each frame.
        spectrum: Mean power in each bin.
        gain: Power out of the beam for a power of one at each element.
        turn: Correlation of each frame with the one before, in its strongest bin.
        above: The patches that were taken out of the same cells before it.
        angle: In degrees, or NaN until it is located; as are ``sigma``, ``fit`` and the rest.
        scatter: The part of ``sigma`` that comes from noise, and so averages out.
    """

    box: Box
    signature: np.ndarray
    weights: np.ndarray
    envelope: np.ndarray
    spectrum: np.ndarray
    gain: float
    turn: complex
    above: list["Patch"] = field(default_factory=list)
    angle: float = math.nan
    sigma: float = math.nan
    scatter: float = math.nan
    elevation: float = math.nan
    elevation_sigma: float = math.nan
    alias: float = math.nan
    fit: float = math.nan

    def __post_init__(self) -> None:
        self.level, self.peak = max(float(self.spectrum.mean()), 1e-3), max(float(self.spectrum.max()), 1e-3)
        self.energy, self.reach = self.level * self.box.size, self.box.padded(1, 1)
        powers = np.maximum(self.spectrum, 1e-6)
        self.centre = self.box.low + float(powers @ np.arange(len(powers)) / powers.sum())
        # The share of the signature's power that noise has put in wrong directions.
        self.doubt = (len(self.signature) - 1) * (1 + self.level) / (self.level * self.energy * INDEPENDENCE)


class PatchFinder:
    """Searches slabs of at most ``frames`` by ``bins`` cells.

    Attributes:
        powers: The latest slab's power over the noise, in each smallest tile.
    """

    def __init__(self, channels: int, bins: int, frames: int) -> None:
        self._bins, self._tiles = bins, Tiles(channels, bins, frames)
        self._residue = np.zeros((0, channels, bins), np.complex64)
        self._rng = np.random.default_rng(0)
        self._noise = (self._rng.standard_normal(4 * NOISE_CELLS, np.float32) * np.float32(0.5**0.5)).view(np.complex64)
        self.powers = np.zeros((0, 0), np.float32)

    def find(self, cells: np.ndarray, noise: Noise, draw: bool) -> list[Patch]:
        """The patches in ``cells`` [frames, L, bins + padding], in the order found. To ``draw`` keeps ``powers``."""
        slab = Box(0, len(cells), 0, self._bins)
        if len(self._residue) < len(cells):
            self._residue = np.zeros_like(cells)
        residue = self._residue[: len(cells)]
        noise.whiten(cells, residue)
        self._tiles.measure(residue, slab)
        if draw:
            self.powers = self._tiles.powers()
        patches: list[Patch] = []
        barren: list[Box] = []
        for _ in range(MOST_ROUNDS):
            changed = self._search(residue, slab, patches, barren)
            if not changed:
                break
            for box in changed:
                self._tiles.measure(residue, box)
        return patches

    def _search(self, residue: np.ndarray, slab: Box, patches: list[Patch], barren: list[Box]) -> list[Box]:
        """Grow and take out every seed that is clear of the others. Returns the boxes whose cells have changed."""
        seeds, changed = self._tiles.seeds(), []
        while len(seeds) and len(patches) + len(barren) < MOST_PATCHES:
            seed, seeds = Box(*seeds[0].tolist()), seeds[1:]
            if seed in barren:
                continue
            grown = grow(residue, slab, seed)
            tested = grown.box if grown.box.size >= LEAST_CELLS else grown.box.padded(1, 1).within(slab)
            if not self._tiles.is_coherent(*covariance(residue, tested, 4 * MOST_CELLS)):
                barren.append(seed)
                continue
            fringe = next((box for other in patches if (box := _fringe(grown, other))), None)
            patch, boxes = self._take_out(residue, slab, grown._replace(box=fringe) if fringe else grown)
            patch.above = [other for other in patches if patch.reach.meets(other.reach) and _lies_under(patch, other)]
            patches += [] if fringe else [patch]
            changed += boxes
            for box in boxes:
                starts, stops, lows, highs = seeds.T
                seeds = seeds[(starts >= box.stop) | (stops <= box.start) | (lows >= box.high) | (highs <= box.low)]
        return changed

    def _take_out(self, residue: np.ndarray, slab: Box, grown: Grown) -> tuple[Patch, list[Box]]:
        """Measure a signal, and clear it and its IQ image from ``residue``."""
        box, signature, weights = grown
        cleared = box.padded(SMEAR, SMEAR).within(slab)
        output, _, _ = beam(residue, cleared, weights)
        own = output[box.slices(cleared)]
        powers = own.real**2 + own.imag**2
        envelope, spectrum = powers.mean(axis=1) - 1, powers.mean(axis=0) - 1
        strongest = own[:, spectrum.argmax()]
        turn = np.vdot(strongest[:-1], strongest[1:]) / max(float(spectrum.max()) * (box.frames - 1), 1e-9)
        gain = len(weights) * abs(np.vdot(weights, signature)) ** 2
        patch = Patch(box, signature, weights, envelope, spectrum, gain, complex(turn))

        signatures = _regress(residue, cleared, output, signature / np.vdot(weights, signature), RUN_FRAMES)
        signatures /= np.linalg.norm(signatures, axis=1, keepdims=True) + 1e-20
        room = np.empty(cleared.bins, np.complex64)
        run = RUN_FRAMES * max(NOISE_CELLS // (RUN_FRAMES * cleared.bins), 1)
        for first in range(0, cleared.frames, run):
            noise = self._fresh_noise(min(run, cleared.frames - first), cleared.bins)
            part = signatures[first // RUN_FRAMES :]
            replace_along(residue, cleared.start + first, cleared.low, part, RUN_FRAMES, noise, room)
        image = _cancel_image(residue, slab, cleared, output) if patch.peak > IMAGE_LEVEL else None
        return patch, [cleared, image] if image else [cleared]

    def _fresh_noise(self, frames: int, bins: int) -> np.ndarray:
        """A random stretch of a stored table, which is far cheaper than new numbers."""
        if len(self._noise) < 2 * frames * bins:
            self._noise = np.resize(self._noise, 2 * frames * bins)
        first = self._rng.integers(len(self._noise) - frames * bins)
        return self._noise[first : first + frames * bins].reshape(frames, bins)


def _fringe(grown: Grown, parent: Patch) -> Box | None:
    """The strip along a wide ``parent``, if ``grown`` is a peak of its deviation. Dozens more would follow there."""
    box, core = grown.box, parent.box
    if box.frames > SPLASH_FRAMES or 2 * box.bins > core.bins or core.frames < 4 * SPLASH_FRAMES:
        return None
    during = core.start + SMEAR < box.start and box.stop < core.stop - SMEAR
    beside = -SMEAR - 1 <= box.within(core).bins <= SMEAR
    alike = abs(np.vdot(grown.signature, parent.signature)) ** 2 > FRINGE_LIKENESS
    return box._replace(start=core.start, stop=core.stop) if during and beside and alike else None


def _lies_under(patch: Patch, other: Patch) -> bool:
    return 2 * patch.box.within(other.box.padded(SMEAR, 0)).size > patch.box.size


def _regress(residue: np.ndarray, box: Box, reference: np.ndarray, expected: np.ndarray, frames: int) -> np.ndarray:
    """The part of x that follows ``reference``, [runs of ``frames``, L, bins].

    It departs from ``expected`` [L] only in those parts of the box where that beats chance.
    """
    width = max(RUN_CELLS // min(box.frames, frames), 1)
    sums = correlate(residue, box, reference, expected, frames)
    products, energies, variances = (np.add.reduceat(each, np.arange(0, box.bins, width), axis=2) for each in sums)
    energies += 1e-9
    departures = products / energies
    departures *= (departures.real**2 + departures.imag**2).sum(
        axis=1, keepdims=True
    ) > SIGNIFICANCE * variances / energies**2
    return np.ascontiguousarray((departures + expected[:, None]).repeat(width, axis=2)[:, :, : box.bins], np.complex64)


def _cancel_image(residue: np.ndarray, slab: Box, box: Box, output: np.ndarray) -> Box | None:
    """A mixer's imbalance leaves a faint conj(x) at the opposite frequency. Subtract any, and say where."""
    mirror = box.mirrored(slab.high)
    reference = output[:, : -mirror.bins - 1 : -1].conj()
    products, energies, variances = (
        each.sum(axis=(0, 2)) for each in correlate(residue, mirror, reference, np.zeros(residue.shape[1]), box.frames)
    )
    if np.vdot(products, products).real < SIGNIFICANCE * variances[0]:
        return None
    image = _regress(residue, mirror, reference, products / energies, box.frames)[0]
    image *= np.sum(np.abs(image) ** 2, axis=0) < STRONGEST_IMAGE
    if not image.any():
        return None
    residue[mirror.start : mirror.stop, :, mirror.low : mirror.high] -= image * reference[:, None]
    return mirror
