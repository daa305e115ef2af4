# SPDX-License-Identifier: GPL-3.0-or-later
"""Gathers a slab's patches by transmitter: a signal's lobes, sidebands and key clicks go with its strongest patch."""

import math
from dataclasses import dataclass

import numpy as np

from .cells import Box, beam
from .noise import Noise
from .patches import SMEAR, SPLASH_FRAMES, Patch

SAME_SIGNATURE = 0.02  # share of power by which one signal's signature may differ across its own width
SAME_ANGLE_DEG = 3.0
NEAR_DIRECTION = 0.25, 15.0  # the same two, for a faint part far off in frequency, where the echoes add differently
SKIRT_ENERGY, SKIRT_LEVEL, FOOT_LEVEL = 0.3, 0.15, 0.03  # of the lead's energy, and of its peak
MIRRORED_LEVEL, FAR_LEVEL = 0.003, 0.001  # of its peak
ASIDE_LEVEL, ASIDE_DEG = 0.01, 8.0  # a skirt whose direction is a little off is fainter than this, and nearer
SLOPE_LEVEL, DIP_LEVEL, SYMMETRY = 0.25, 0.3, 2.5  # against the patch's own level
SLOPE_BINS = 8
CLICK_FRAMES, CLICK_BINS = 4, 24  # a key click is short, and either this wide or this near
WIDE_BINS, EVEN = 16, 3.0  # a wide signal runs on at a level within this ratio
LOBE_SPACING, LEAST_LOBE_REACH = 6, 48  # frequency-shift keying's tones lie within so many of their widths, or bins
STEADY_FRAMES, SEESAW = 12, -0.25  # frames for, and the value of, a correlation that shows one signal in two lobes


@dataclass(eq=False)
class Cluster:
    """One transmitter in one slab.

    Attributes:
        box: Where its lobes lie, with frames counted from the run's start.
        lead: Its strongest patch, which gives its direction.
        patches: All of them, with their sidebands.
    """

    box: Box
    lead: Patch
    patches: list[Patch]


def turn(first: float, second: float) -> float:
    """Degrees from one angle to another, the short way round; NaN if either is."""
    return (second - first + 180) % 360 - 180


def mismatch(first: Patch, second: Patch, signatures: float = SAME_SIGNATURE, degrees: float = SAME_ANGLE_DEG) -> float:
    """Under one if they come from one direction, by their signatures or by their angles, with these allowances."""
    apart = 1 - abs(np.vdot(first.signature, second.signature)) ** 2
    by_signature = math.sqrt(max(apart, 0) / (signatures + min(3 * (first.doubt + second.doubt), 0.5)))
    allowed = degrees + min(3 * math.hypot(first.scatter, second.scatter), 20)
    by_angle = abs(turn(first.angle, second.angle)) / allowed
    return by_angle if by_angle < by_signature else by_signature


def angles_differ(first: Patch, second: Patch, degrees: float) -> bool:
    """Whether both are located, and further apart than ``degrees`` and three sigmas."""
    return abs(turn(first.angle, second.angle)) > degrees + 3 * math.hypot(first.sigma, second.sigma)


def edge_doubt(patch: Patch) -> float:
    """Frames by which noise may move its start or its end."""
    return 6 / (patch.box.bins * (patch.level - math.log1p(patch.level)))


def gather(patches: list[Patch], cells: np.ndarray, noise: Noise, first_frame: int) -> list[Cluster]:
    """The clusters in the slab ``cells``, which begins at ``first_frame``."""
    clusters: list[Cluster] = []
    for patch in sorted(patches, key=lambda patch: -patch.energy):
        during = patch.box.padded(SMEAR, 0)
        meanwhile = [each for each in clusters if during.start < each.box.stop and each.box.start < during.stop]
        nearby = [each for each in meanwhile if mismatch(each.lead, patch, *NEAR_DIRECTION) < 1]
        for cluster in sorted(nearby, key=lambda each: -patch.box.within(each.box).bins):
            if _is_lobe(patch, cluster, len(cells)) or _runs_on(patch, cluster, patches):
                cluster.box = cluster.box.hull(patch.box)
            elif not _is_skirt(patch, cluster, patches, cells, noise):
                continue
            cluster.patches.append(patch)
            break
        else:
            clusters.append(Cluster(patch.box, patch, [patch]))
    for cluster in clusters:
        cluster.box = cluster.box.shifted(first_frame)
    return clusters


def _is_lobe(patch: Patch, cluster: Cluster, frames: int) -> bool:
    """Whether it shares the cluster's cells, or its keying, or has the power whenever the lead has not."""
    box, lead = patch.box, cluster.lead
    common = box.within(cluster.box)
    if patch.peak < FOOT_LEVEL * lead.peak or 2 * common.frames < box.frames or mismatch(lead, patch) > 1:
        return False
    if 2 * common.size > box.size:
        return True
    if -common.bins > max(LOBE_SPACING * lead.box.bins, LEAST_LOBE_REACH):
        return False
    slack = SMEAR + min(edge_doubt(patch) + edge_doubt(lead), box.frames / 2)
    together = abs(box.start - lead.box.start) <= slack and abs(box.stop - lead.box.stop) <= slack
    if together and (box.start > slack or box.stop < frames - slack):
        return True
    steady = box.within(lead.box).padded(-SMEAR, 0)
    if steady.frames < STEADY_FRAMES:
        return False
    first, second = (each.envelope[steady.slices(each.box)[0]] for each in (patch, lead))
    first, second = first - first.mean(), second - second.mean()
    correlation = first @ second / max(math.sqrt((first @ first) * (second @ second)), 1e-9)
    return bool(correlation < min(SEESAW, -3 / math.sqrt(steady.frames)))


def _runs_on(patch: Patch, cluster: Cluster, patches: list[Patch]) -> bool:
    """Whether it is more of a wide signal, level with it on the far side of a narrow one that cut it in two."""
    box, core, lead = patch.box, cluster.box, cluster.lead
    if min(box.bins, core.bins) < WIDE_BINS or 2 * box.within(core).frames < box.hull(core).frames:
        return False
    inner = patch.spectrum[:WIDE_BINS] if box.low > core.low else patch.spectrum[-WIDE_BINS:]
    if not lead.level / EVEN < np.median(inner) < lead.level * EVEN or mismatch(lead, patch) > 1:
        return False
    cut = box._replace(low=min(box.high, core.high), high=max(box.low, core.low))
    return any(
        other.box.low - 2 * SMEAR <= cut.low and cut.high <= other.box.high + 2 * SMEAR
        for other in patches
        if other.box.meets(cut.padded(0, 2 * SMEAR)) and other is not patch and other not in cluster.patches
    )


def _is_skirt(patch: Patch, cluster: Cluster, patches: list[Patch], cells: np.ndarray, noise: Noise) -> bool:
    """Whether it is far weaker, and is a splash or a click, or is keyed with the cluster, or lies on its slope."""
    box, lead = patch.box, cluster.lead
    slack = SMEAR + 1 + min(edge_doubt(patch), box.frames / 2)
    early, late = cluster.box.start - box.start, box.stop - cluster.box.stop
    if patch.energy > SKIRT_ENERGY * lead.energy:
        return False
    gap, same_direction = -box.within(cluster.box).bins, mismatch(lead, patch) < 1
    if max(early, late) > slack:
        if patch.above and -gap >= box.bins:  # a burst across a long signal leaves a trace along that one's length
            return same_direction and patch.energy < FOOT_LEVEL * lead.energy
        # Slow frequency-shift keying comes in several clusters, which share their skirts.
        return patch.level < FAR_LEVEL * lead.peak and _is_on_slope(patch, cluster, patches, cells, noise)
    if box.frames <= SPLASH_FRAMES and gap <= max(SMEAR, cluster.box.bins / 2):
        return True
    if -2 * gap > box.bins:  # in its very cells, only a second transmitter has a direction of its own
        return not patch.above or math.isnan(patch.angle) or same_direction
    if patch.level > (SKIRT_LEVEL if same_direction else ASIDE_LEVEL) * lead.peak:
        return False
    if box.frames <= CLICK_FRAMES + edge_doubt(patch) and (box.bins > CLICK_BINS or gap < CLICK_BINS):
        return True
    if not same_direction and angles_differ(lead, patch, ASIDE_DEG):
        return False
    keyed = min(early, late) > -slack and (box.start > slack or box.stop < len(cells) - slack)
    if keyed and same_direction and patch.level < FOOT_LEVEL * lead.peak:
        return True
    return _is_on_slope(patch, cluster, patches, cells, noise)


def _is_on_slope(patch: Patch, cluster: Cluster, patches: list[Patch], cells: np.ndarray, noise: Noise) -> bool:
    """Whether it fails to stand out from the bins that lead up to the cluster, as a signal of its own would."""
    box, core, width = patch.box, cluster.box, max(patch.box.bins, SLOPE_BINS)
    slab, weights = Box(0, len(cells), 0, len(noise.floor)), noise.whitening(patch.centre) @ patch.weights

    def levels(part: Box) -> np.ndarray:
        return beam(cells, part, weights)[2] - 1

    def is_mirrored() -> bool:
        """A sidelobe does stand out from its nulls, but it has its like on the other side."""
        mirror = box._replace(low=core.low + core.high - box.high, high=core.low + core.high - box.low).within(slab)
        return bool(mirror.size and patch.level / SYMMETRY < levels(mirror).mean() < patch.level * SYMMETRY)

    peak = box.low + int(patch.spectrum.argmax())
    if patch.centre > cluster.lead.centre:
        slope = box._replace(low=max(box.low - width, core.high), high=box.low)
        approach = box._replace(low=min(core.high - 1, peak), high=peak + 1)
    else:
        slope = box._replace(low=box.high, high=min(box.high + width, core.low))
        approach = box._replace(low=peak, high=max(core.low, peak) + 1)
    if slope.bins <= SMEAR:
        return bool(levels(approach).min() > DIP_LEVEL * patch.peak) or is_mirrored()
    clear = np.ones(slope.bins, bool)
    for other in patches:
        if slope.meets(other.reach) and other.level > SLOPE_LEVEL * patch.level and other is not patch:
            is_own = other in cluster.patches or (other.energy < patch.energy and mismatch(other, patch) < 1)
            clear[slope.within(other.reach).slices(slope)[1]] &= is_own
    if np.count_nonzero(clear) > SMEAR and np.median(levels(slope)[clear]) > SLOPE_LEVEL * patch.level:
        return True
    return patch.level < MIRRORED_LEVEL * cluster.lead.peak and is_mirrored()
