# SPDX-License-Identifier: GPL-3.0-or-later
"""Patches that are coherent but are no transmitter: what is left of a signal taken out, and the receiver's own DC."""

import numpy as np

from .box_growth import MOST_CELLS
from .cells import beam, covariance
from .noise import Noise
from .patches import SMEAR, STEADY_CARRIER, STRONGEST_IMAGE, Patch

RESIDUE = 1e-3  # what is left under this share of a signal's power, in the same cells, is that signal's own
BLEND, DISTINCT = 0.05, 0.1  # share of a mixture outside its parts' span; least singular value of distinct parts
BLEND_BINS = 16  # two signals' skirts share no more
LEAKAGE = 1e-6
ECHO_COHERENCE, CARRIER_ECHO_LEVEL = 0.45, 0.3  # shares of its own power, and of the carrier's
ECHO_FRAMES, ECHO_BINS = 8, 16  # an echo keeps its phase over so many, in a car and across a town
DC_BINS, DC_SHARE, DC_TURN = 2, 0.9, 0.15  # each side; of the power in the middle bin; radians a frame, about 50 Hz
DC_PURITY = 6.0  # a signal's eigenvalue over the next, which flicker noise does not reach


def without_artefacts(patches: list[Patch], cells: np.ndarray, noise: Noise, remove_dc: bool) -> list[Patch]:
    """Those of the slab ``cells`` that stand for a transmitter."""
    return [
        patch
        for patch in patches
        if not (remove_dc and _is_receiver_dc(patch, cells, noise))
        and not _is_leak(patch, patches, len(noise.floor))
        and not _is_blend(patch, patches)
        and not (patch.above and _is_residue(patch, cells, noise))
        and not any(_is_echo(patch, other, cells, noise) for other in patch.above)
        and not any(
            _is_image(patch, other, cells, noise) for other in patches if patch.peak < STRONGEST_IMAGE * other.peak
        )
    ]


def _eigenvalues(patch: Patch, cells: np.ndarray, noise: Noise) -> np.ndarray:
    """Of all that its box held before anything was taken out, over the noise."""
    whitening = noise.whitening(patch.centre)
    return np.linalg.eigvalsh(whitening @ covariance(cells, patch.box, MOST_CELLS)[0] @ whitening)


def _is_receiver_dc(patch: Patch, cells: np.ndarray, noise: Noise) -> bool:
    """A drifting offset is a bare carrier on 0 Hz. Flicker noise changes so slowly that it seems coherent."""
    middle = len(noise.floor) // 2
    if abs(patch.centre - middle) > DC_BINS or patch.box.bins > 4 * DC_BINS:
        return False
    on_zero = patch.box.low <= middle < patch.box.high and (
        patch.spectrum[middle - patch.box.low] > DC_SHARE * patch.spectrum.sum()
    )
    if on_zero and abs(np.angle(patch.turn)) < DC_TURN:
        return True
    values = _eigenvalues(patch, cells, noise)
    median = values[(len(values) - 1) // 2]
    return bool(median > 1.5 and values[-1] < DC_PURITY * median)


def _is_residue(patch: Patch, cells: np.ndarray, noise: Noise) -> bool:
    return bool(patch.level < RESIDUE * _eigenvalues(patch, cells, noise)[-1])


def _is_leak(patch: Patch, patches: list[Patch], bins: int) -> bool:
    """Whether it has a stronger signal's signature, and is the filter bank's leakage or has wrapped round the band."""
    box = patch.box
    for other in patches:
        if other.energy > patch.energy and other.box.start - SMEAR < box.stop and box.start < other.box.stop + SMEAR:
            wrapped = min(box.low + bins - other.box.high, other.box.low + bins - box.high) <= SMEAR
            suspect = patch.level < LEAKAGE * other.peak or (wrapped and not box.meets(other.box))
            if suspect and abs(np.vdot(patch.signature, other.signature)) ** 2 > 1 - BLEND - min(3 * patch.doubt, 0.3):
                return True
    return False


def _is_blend(patch: Patch, patches: list[Patch]) -> bool:
    """Where two signals' skirts meet, taking out one bends the other's signature, and leaves a mixture of the two."""
    near = patch.box.padded(0, SMEAR + 1)
    neighbours = [
        other
        for other in patches
        if near.meets(other.box) and other.energy > patch.energy and 2 * near.within(other.box).frames > near.frames
    ]
    strongest = patch.box.low + int(patch.spectrum.argmax())
    if len(neighbours) < 2 or not any(each.box.low - SMEAR <= strongest < each.box.high + SMEAR for each in neighbours):
        return False  # its peak is in cells that nothing was taken out of
    signatures = [other.signature for other in neighbours]
    if (
        patch.box.bins > BLEND_BINS
        and np.max(np.abs(patch.signature.conj() @ np.transpose(signatures))) ** 2 > 1 - 2 * BLEND
    ):
        return False  # more of one of them
    bases, sizes, _ = np.linalg.svd(np.transpose(signatures), full_matrices=False)
    span = bases[:, sizes > DISTINCT]
    outside = 1 - np.sum(np.abs(patch.signature.conj() @ span) ** 2)
    return 1 < span.shape[1] < len(span) and outside < BLEND + min(3 * patch.doubt, 5 * BLEND)


def _is_echo(patch: Patch, above: Patch, cells: np.ndarray, noise: Noise) -> bool:
    """Whether it carries the same waveform as the patch ``above``, but for a slowly turning phase."""
    box, whitening = patch.box.within(above.box.padded(SMEAR, 0)), noise.whitening(patch.centre)
    apart = patch.weights - above.signature * np.vdot(above.signature, patch.weights)
    if np.linalg.norm(apart) < DISTINCT:
        return False
    own, parent = (
        beam(cells, box, whitening @ weights)[0] for weights in (apart / np.linalg.norm(apart), above.weights)
    )
    excess, explained = _explained(own, parent)
    # Two bare carriers close together look just like that, so of those only a far weaker one is taken for an echo.
    could_be_carrier = abs(above.turn) > STEADY_CARRIER and excess > CARRIER_ECHO_LEVEL * np.mean(np.abs(parent) ** 2)
    return bool(ECHO_COHERENCE * excess < explained and not could_be_carrier)


def _is_image(patch: Patch, parent: Patch, cells: np.ndarray, noise: Noise) -> bool:
    """Whether it is what is left of the IQ image of ``parent``, which a third signal can hide from the canceller."""
    mirror = patch.box.mirrored(len(noise.floor))
    if not mirror.meets(parent.box) or 2 * mirror.within(parent.box.padded(SMEAR, SMEAR)).size < patch.box.size:
        return False
    own = beam(cells, mirror.mirrored(len(noise.floor)), noise.whitening(patch.centre) @ patch.weights)[0]
    reference = beam(cells, mirror, noise.whitening(parent.centre) @ parent.weights)[0][:, ::-1].conj()
    excess, explained = _explained(own, reference)
    return explained > ECHO_COHERENCE * patch.level > excess - explained


def _explained(own: np.ndarray, reference: np.ndarray) -> tuple[float, float]:
    """The power of ``own`` [frames, bins] over the noise, and the part that follows ``reference`` in small blocks."""
    frames, bins = min(len(own), ECHO_FRAMES), min(own.shape[1], ECHO_BINS)
    rows, columns = len(own) // frames, own.shape[1] // bins
    own, reference = (
        each[: rows * frames, : columns * bins].reshape(rows, frames, columns, bins) for each in (own, reference)
    )
    energies = (reference.real**2 + reference.imag**2).sum(axis=(1, 3))
    explained = np.abs((own * reference.conj()).sum(axis=(1, 3))) ** 2 / (energies + 1e-9)
    return float(np.vdot(own, own).real) / own.size - 1, float(np.sum(explained - 1)) / own.size
