# SPDX-License-Identifier: GPL-3.0-or-later
"""Joins clusters into transmissions, across slabs and across pauses."""

import math

from .box_growth import PAUSE_FRAMES
from .cells import Box
from .clusters import SAME_ANGLE_DEG, Cluster, angles_differ, mismatch, turn
from .patches import SMEAR
from .totals import Totals

KEYING_SECONDS = 0.006  # a pause on one channel that is taken for slow keying
FADE_SHARE, FADE_SECONDS = 0.1, 0.05  # and one that is taken for a fade: of the time on the air, and at most
UNSEEN_EVIDENCE, UNSEEN_SECONDS = 100.0, 1.5  # a stretch with less log-likelihood than this may have gone undetected
BARELY_HEARD = 0.12  # power at an element that is so near the least correlation that it comes and goes
DRIFT_SIGNATURE, DRIFT_DEG = 0.15, 10.0  # from one slab to the next
LEAST_ALIKE = 0.2  # bins in common, of those in either, between a pause in speech and a loud word
UNLIKE, CLICK_ENERGY, TRIFLE = 0.05, 0.3, 0.02  # a share of bins in common, and two of another patch's energy
JUMP_DEG, MOST_JUMP_DEG = 15.0, 45.0  # in a fade or a turn; more is a second talker, who left no pause


class Link:
    """A transmission that may go on.

    Attributes:
        whole: Its totals, and ``recent`` those since its last bearing.
        last: The cluster that ends latest.
        lead: The latest patch that was strong enough to speak for its direction.
        band: Where it lay in the latest slab that held it.
        range: Where it has ever lain.
        emitter: Its identity, or 0 until its first bearing.
    """

    def __init__(self, cluster: Cluster, bins: int) -> None:
        self.whole, self.recent = Totals(bins), Totals(bins)
        self.last, self.band, self.range, self.emitter = cluster, cluster.box, cluster.box, 0
        self.lead, self._lead_energy = cluster.lead, 0.0
        self.add(cluster)

    def add(self, cluster: Cluster) -> None:
        self.whole.add(cluster)
        self.recent.add(cluster)
        if cluster.box.frames > 2 * SMEAR or self.whole.frames <= 2 * SMEAR:
            self.range = self.range.hull(cluster.box)
        self._lead_energy /= 2  # so that a signal which has faded for good is followed
        if math.isfinite(cluster.lead.angle) and cluster.lead.energy > TRIFLE * self._lead_energy:
            self.lead, self._lead_energy = cluster.lead, cluster.lead.energy
        beside = cluster.box.within(self.last.box).frames > SMEAR
        self.band = self.band.hull(cluster.box) if beside else cluster.box
        if not beside or cluster.box.stop > self.last.box.stop + SMEAR:
            self.last = cluster

    def longest_pause(self, frame_rate: float) -> float:
        """Frames of silence after which it has ended."""
        fade = min(FADE_SHARE * self.whole.frames, FADE_SECONDS * frame_rate)
        return max(PAUSE_FRAMES + SMEAR, KEYING_SECONDS * frame_rate, fade, _unseen(self.last, frame_rate))


class Linker:
    """Follows the transmissions of one run, which has ``bins`` and ``frame_rate`` frames a second.

    Attributes:
        links: Those that may go on.
    """

    def __init__(self, bins: int, frame_rate: float) -> None:
        self._bins, self._frame_rate = bins, frame_rate
        self.links: list[Link] = []

    def add(self, clusters: list[Cluster]) -> None:
        """Take a slab's clusters in order of time, and of those that start together, the surest first."""
        earlier = {link: link.band for link in self.links}
        costs = {each: min((self._cost(link, each, earlier) for link in self.links), default=0) for each in clusters}
        for cluster in sorted(clusters, key=lambda each: (each.box.start // (2 * SMEAR), costs[each])):
            options = {link: self._cost(link, cluster, earlier) for link in self.links}
            best = min(options, key=options.__getitem__, default=None)
            if best is None or options[best] == math.inf:
                self.links.append(Link(cluster, self._bins))
                continue
            best.add(cluster)
            for link, cost in options.items():
                # A slab's edge can cut a signal's first frames off it, and those fall into several pieces.
                if link is not best and cost < math.inf and link.whole.frames <= 2 * SMEAR and not link.emitter:
                    self._merge(best, link)
        for link in [link for link in self.links if link not in earlier]:
            if other := next((other for other in self.links if self._is_part(link, other)), None):
                self._merge(other, link)

    def _is_part(self, link: Link, other: Link) -> bool:
        """Whether the new ``link`` is a piece of ``other``. Fading breaks a signal into pieces, in no order."""
        if link is other or 2 * link.range.within(other.range).bins < link.range.hull(other.range).bins:
            return False
        pause = max(link.whole.start - other.whole.stop, other.whole.start - link.whole.stop)
        longest = max(each.longest_pause(self._frame_rate) for each in (link, other))
        located = link.whole.located and other.whole.located
        return located and pause <= longest and not angles_differ(link.lead, other.lead, SAME_ANGLE_DEG)

    def _merge(self, link: Link, piece: Link) -> None:
        link.whole.merge(piece.whole)
        link.recent.merge(piece.recent)
        if piece.last.box.stop > link.last.box.stop:
            link.last, link.lead, link.band = piece.last, piece.lead, piece.band
        self.links.remove(piece)

    def take_ended(self, frame: float) -> list[Link]:
        """Remove the transmissions that have been silent too long by ``frame``."""
        ended = [link for link in self.links if frame - link.whole.stop > link.longest_pause(self._frame_rate)]
        self.links = [link for link in self.links if link not in ended]
        return ended

    def _cost(self, link: Link, cluster: Cluster, earlier: dict[Link, Box]) -> float:
        """How badly ``cluster`` continues ``link``: infinite if it cannot."""
        box, band, last = cluster.box, link.band, link.last
        if box.low > link.range.high + SMEAR or box.high < link.range.low - SMEAR:
            return math.inf
        common = box.within(band).bins
        if link in earlier and box.start < last.box.stop - SMEAR:  # a second part of what was one band before
            common = max(common, box.within(earlier[link]).bins)
        pause = box.start - last.box.stop
        # A slow sweep's parts, or a chirp's after its jump, need not touch.
        within_range = 2 * box.within(link.range).bins >= box.bins
        if common < -SMEAR and not (within_range and pause <= PAUSE_FRAMES):
            return math.inf
        alike, nested = common / box.hull(band).bins, 2 * common >= min(box.bins, band.bins)
        if alike < UNLIKE and _crosses(last, cluster):
            return math.inf
        if pause < -SMEAR:
            apart = mismatch(link.lead, cluster.lead) if nested or within_range else math.inf
            return 1 + apart if apart < 1 else math.inf
        unseen = max(_unseen(last, self._frame_rate), _unseen(cluster, self._frame_rate))
        same_channel = alike >= 0.5 or (nested and alike >= LEAST_ALIKE and link.whole.frames > 4 * pause)
        if not same_channel:  # a sweep, or a click
            apart = mismatch(link.lead, cluster.lead)
            return 2 + apart if apart < 1 and pause <= max(PAUSE_FRAMES, unseen * nested) else math.inf
        if pause > max(link.longest_pause(self._frame_rate), unseen):
            return math.inf
        apart = mismatch(link.lead, cluster.lead, DRIFT_SIGNATURE, DRIFT_DEG)
        if apart < 1:
            return apart + 1 - alike
        jumped = abs(turn(link.lead.angle, cluster.lead.angle)) > MOST_JUMP_DEG
        unbroken = pause <= SMEAR and not (jumped or angles_differ(link.lead, cluster.lead, JUMP_DEG))
        return 3 + apart if unbroken else math.inf


def _crosses(first: Cluster, second: Cluster) -> bool:
    """Whether one is a long and narrow signal, and the other a burst across it that is more than its key click."""
    narrow, wide = sorted((first, second), key=lambda each: each.box.bins)
    is_burst = wide.box.frames > SMEAR and wide.lead.energy > CLICK_ENERGY * narrow.lead.energy
    return is_burst and narrow.box.frames > 2 * wide.box.frames


def _unseen(cluster: Cluster, frame_rate: float) -> float:
    """Frames for which a signal as faint as this could stay on and not be found."""
    lead = cluster.lead
    if lead.level < BARELY_HEARD * lead.gain and cluster.box.frames > FADE_SECONDS * frame_rate:
        return UNSEEN_SECONDS * frame_rate
    evidence = lead.box.bins * (lead.level - math.log1p(lead.level))
    return min(UNSEEN_EVIDENCE / evidence, UNSEEN_SECONDS * frame_rate)
