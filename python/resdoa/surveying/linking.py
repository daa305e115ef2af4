# SPDX-License-Identifier: GPL-3.0-or-later
"""Joins sightings into transmissions, across slabs and across pauses."""

import math

from .cells import Box
from .growth import PAUSE_FRAMES
from .patches import SMEAR
from .sightings import SAME_ANGLE_DEG, Sighting, angles_differ, mismatch, turn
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
        last: The sighting that ends latest.
        lead: The latest patch that was strong enough to speak for its direction.
        band: Where it lay in the latest slab that held it.
        range: Where it has ever lain.
        emitter: Its identity, or 0 until its first bearing.
    """

    def __init__(self, sighting: Sighting, bins: int) -> None:
        self.whole, self.recent = Totals(bins), Totals(bins)
        self.last, self.band, self.range, self.emitter = sighting, sighting.box, sighting.box, 0
        self.lead, self._lead_energy = sighting.lead, 0.0
        self.add(sighting)

    def add(self, sighting: Sighting) -> None:
        self.whole.add(sighting)
        self.recent.add(sighting)
        if sighting.box.frames > 2 * SMEAR or self.whole.frames <= 2 * SMEAR:
            self.range = self.range.hull(sighting.box)
        self._lead_energy /= 2  # so that a signal which has faded for good is followed
        if math.isfinite(sighting.lead.angle) and sighting.lead.energy > TRIFLE * self._lead_energy:
            self.lead, self._lead_energy = sighting.lead, sighting.lead.energy
        beside = sighting.box.within(self.last.box).frames > SMEAR
        self.band = self.band.hull(sighting.box) if beside else sighting.box
        if not beside or sighting.box.stop > self.last.box.stop + SMEAR:
            self.last = sighting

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

    def add(self, sightings: list[Sighting]) -> None:
        """Take a slab's sightings in order of time, and of those that start together, the surest first."""
        earlier = {link: link.band for link in self.links}
        costs = {each: min((self._cost(link, each, earlier) for link in self.links), default=0) for each in sightings}
        for sighting in sorted(sightings, key=lambda each: (each.box.start // (2 * SMEAR), costs[each])):
            options = {link: self._cost(link, sighting, earlier) for link in self.links}
            best = min(options, key=options.__getitem__, default=None)
            if best is None or options[best] == math.inf:
                self.links.append(Link(sighting, self._bins))
                continue
            best.add(sighting)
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

    def _cost(self, link: Link, sighting: Sighting, earlier: dict[Link, Box]) -> float:
        """How badly ``sighting`` continues ``link``: infinite if it cannot."""
        box, band, last = sighting.box, link.band, link.last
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
        if alike < UNLIKE and _crosses(last, sighting):
            return math.inf
        if pause < -SMEAR:
            apart = mismatch(link.lead, sighting.lead) if nested or within_range else math.inf
            return 1 + apart if apart < 1 else math.inf
        unseen = max(_unseen(last, self._frame_rate), _unseen(sighting, self._frame_rate))
        same_channel = alike >= 0.5 or (nested and alike >= LEAST_ALIKE and link.whole.frames > 4 * pause)
        if not same_channel:  # a sweep, or a click
            apart = mismatch(link.lead, sighting.lead)
            return 2 + apart if apart < 1 and pause <= max(PAUSE_FRAMES, unseen * nested) else math.inf
        if pause > max(link.longest_pause(self._frame_rate), unseen):
            return math.inf
        apart = mismatch(link.lead, sighting.lead, DRIFT_SIGNATURE, DRIFT_DEG)
        if apart < 1:
            return apart + 1 - alike
        jumped = abs(turn(link.lead.angle, sighting.lead.angle)) > MOST_JUMP_DEG
        unbroken = pause <= SMEAR and not (jumped or angles_differ(link.lead, sighting.lead, JUMP_DEG))
        return 3 + apart if unbroken else math.inf


def _crosses(first: Sighting, second: Sighting) -> bool:
    """Whether one is a long and narrow signal, and the other a burst across it that is more than its key click."""
    narrow, wide = sorted((first, second), key=lambda each: each.box.bins)
    is_burst = wide.box.frames > SMEAR and wide.lead.energy > CLICK_ENERGY * narrow.lead.energy
    return is_burst and narrow.box.frames > 2 * wide.box.frames


def _unseen(sighting: Sighting, frame_rate: float) -> float:
    """Frames for which a signal as faint as this could stay on and not be found."""
    lead = sighting.lead
    if lead.level < BARELY_HEARD * lead.gain and sighting.box.frames > FADE_SECONDS * frame_rate:
        return UNSEEN_SECONDS * frame_rate
    evidence = lead.box.bins * (lead.level - math.log1p(lead.level))
    return min(UNSEEN_EVIDENCE / evidence, UNSEEN_SECONDS * frame_rate)
