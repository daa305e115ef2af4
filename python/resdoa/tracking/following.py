# SPDX-License-Identifier: GPL-3.0-or-later
"""The kernel that carries one channel's tracks from window to window: global nearest neighbour, with M-of-N starts.

Each detection and track within a gate of each other have a benefit, which falls with their negative log-likelihood.
If every detection's best track is a different one, those pairs are the optimal assignment. Otherwise the kernel stops
for its caller to solve that window's assignment.
"""

from typing import Any

import numpy as np

from ..kernels.compiling import helper, kernel
from ..streams.fields import MOST_ALIASES
from .kalman import begin, predict, turn, update

GATE, ELEVATION_GATE = 16.0, 3.3  # squared standard scores; with both, a true pair is as likely to pass in two axes
SNR_SIGMA_DB = 3.0
BEST_BENEFIT = 100.0  # above any cost within the gate
TENTATIVE_SHARE = 1e-4  # so small that established tracks choose first
# A track persists after many hits, or after a few that span some time, as they do with long windows.
MANY_HITS, FEW_HITS, PERSISTENCE_SECONDS = 8, 3, 0.5
MAX_MISSES, MAX_TRACKS = 4, 64
MEMORY = 50  # hits over which SNR and scatter are averaged
STRAY_SIGMAS, STRAY_DEG = 10.0, 3.0
MERGING_DEG = 30.0  # two sources closer than this may show as one
TURN_VARIANCE = 0.25  # square degrees for each degree turned: a course from GPS is some 5 degrees off in a corner
UNPAIRED = -1

WINDOW = np.dtype([("time", "f8"), ("heading", "f8"), ("on_a_line", "?"), ("dwell", "?")], align=True)
# Angles and sigmas are azimuth, then elevation or NaN. A detection with no azimuth is padding.
DETECTION = np.dtype(
    [("angles", "f4", 2), ("sigmas", "f4", 2), ("snr_db", "f4"), ("aliases", "f4", MOST_ALIASES), ("serial", "i8")]
)
# Every track has a serial, and an identity once it has persisted. It is seen, but not updated, when it shares a
# detection with another. Its aliases are offsets from its angle.
TRACK = np.dtype(
    [(name, "i8") for name in ("serial", "identity", "hits", "misses", "detection")]
    + [(name, "f8") for name in ("born", "updated", "seen", "snr_db")]
    + [("aliases", "f8", MOST_ALIASES)]
)
CHANNEL = np.dtype([("tracks", "i8")] + [(name, "f8") for name in ("time", "heading", "due", "reported")])
SETTINGS = np.dtype([("serials", "i8"), ("identities", "i8"), ("interval", "f8"), ("agility", "f8"), ("hold", "f8")])


@kernel
def follow(
    settings: Any,
    channel: Any,
    tracks: Any,
    filters: Any,
    windows: Any,
    detections: Any,
    benefits: Any,
    first: int,
    assigned: bool,
    due_rows: Any,
    due_tracks: Any,
    due_filters: Any,
    reports: int,
) -> tuple[int, int]:
    """Take ``windows`` from ``first`` on.

    Args:
        settings: [1] SETTINGS, which all channels share.
        channel: [1] CHANNEL.
        tracks: [MAX_TRACKS] TRACK, in use from the start.
        filters: [MAX_TRACKS, axes] FILTER.
        windows: [N] WINDOW.
        detections: [N, K] DETECTION. Each gets the serial of the track that it fed.
        benefits: [K, MAX_TRACKS], filled for the window at which it stops; 0 outside the gate.
        first: The window to start at.
        assigned: Whether the caller has set each track's ``detection`` for that window.
        due_rows: [N] receives the window at which each report fell due.
        due_tracks: [N, MAX_TRACKS] receives the tracks seen since the report before, ended by an identity of 0.
        due_filters: [N, MAX_TRACKS, axes] receives their filters.
        reports: How many of those are filled already.

    Returns:
        The window whose assignment is contested, or N; and how many reports are filled.
    """
    state, options = channel[0], settings[0]
    for row in range(first, len(windows)):
        window, found = windows[row], detections[row]
        if row > first or not assigned:
            _advance(options, state, tracks, filters, window)
            if not _pair(state.tracks, tracks, filters, found, benefits):
                return row, reports
        _share(options, state, tracks, filters, found)
        _take(options, state, tracks, filters, found, window.dwell)
        if window.dwell or state.time >= state.due:
            _report(options, state, tracks, filters, due_tracks[reports], due_filters[reports])
            due_rows[reports] = row
            reports += 1
    return len(windows), reports


@helper
def _advance(options: Any, state: Any, tracks: Any, filters: Any, window: Any) -> None:
    """Predict every track to the window's time and heading, and drop those that have been missed for too long."""
    if not window.time >= state.time:
        state.tracks, state.due, state.reported = 0, window.time + options.interval, -np.inf
    step, swing = window.time - state.time, turn(window.heading - state.heading)
    state.time, state.heading = window.time, window.heading
    kept = 0
    for index in range(state.tracks):
        track = tracks[index]
        track.misses += 1
        if track.misses > MAX_MISSES and not (track.identity and window.time - track.seen <= options.hold):
            continue
        track.detection = UNPAIRED
        if abs(swing) > 0:
            # A line cannot tell which way a turn moves a source, since it may be behind.
            filters[index, 0].angle -= 0.0 if window.on_a_line else swing
            filters[index, 0].variance += TURN_VARIANCE * abs(swing) + (swing * swing if window.on_a_line else 0.0)
        for axis in range(filters.shape[1]):
            predict(filters[index, axis], step, options.agility)
            filters[kept, axis] = filters[index, axis]
        tracks[kept] = track
        kept += 1
    state.tracks = kept


@helper
def _pair(count: int, tracks: Any, filters: Any, found: Any, benefits: Any) -> bool:
    """Give each detection its best track. False if two want the same one."""
    settled = True
    for source in range(len(found)):
        detection, best, highest = found[source], UNPAIRED, 0.0
        for index in range(count):
            distance, spread, gate = 0.0, 1.0, GATE
            for axis in range(filters.shape[1]):
                variance = filters[index, axis].variance + detection.sigmas[axis] * detection.sigmas[axis]
                miss = turn(detection.angles[axis] - filters[index, axis].angle)
                distance += miss * miss / variance
                spread *= variance
                gate += axis * ELEVATION_GATE
            benefit = 0.0
            if distance < gate:
                louder = (detection.snr_db - tracks[index].snr_db) / SNR_SIGMA_DB
                cost = distance + np.log(spread) + min(louder * louder, GATE)
                benefit = (BEST_BENEFIT - cost) * (1.0 if tracks[index].identity else TENTATIVE_SHARE)
            benefits[source, index] = benefit
            if benefit > highest:
                best, highest = index, benefit
        if best != UNPAIRED:
            settled &= tracks[best].detection == UNPAIRED
            tracks[best].detection = source
    return settled


@helper
def _share(options: Any, state: Any, tracks: Any, filters: Any, found: Any) -> None:
    """Find detections that stand for two crossing tracks. Both coast, as either would be dragged off course."""
    for lost in range(state.tracks):
        if tracks[lost].detection != UNPAIRED or not _is_recent(options, state, tracks[lost]):
            continue
        for other in range(state.tracks):
            here, apart = filters[lost, 0].angle, turn(filters[other, 0].angle - filters[lost, 0].angle)
            if other == lost or abs(apart) > MERGING_DEG or not _is_recent(options, state, tracks[other]):
                continue
            if filters.shape[1] > 1 and abs(filters[other, 1].angle - filters[lost, 1].angle) > MERGING_DEG:
                continue
            for source in range(len(found)):
                along, slack = turn(found[source].angles[0] - here), 3 * found[source].sigmas[0]
                between = abs(along - apart / 2) < abs(apart) / 2 + slack
                alone = min(abs(along), abs(along - apart)) < slack < abs(apart) / 2
                claimed = False
                for third in range(state.tracks):
                    claimed |= third != other and tracks[third].detection == source and tracks[third].identity > 0
                if between and not alone and not claimed:
                    found[source].serial = tracks[other].serial
                    tracks[lost].seen = tracks[other].seen = state.time
                    tracks[lost].misses = tracks[other].misses = 0


@helper
def _is_recent(options: Any, state: Any, track: Any) -> bool:
    return track.identity > 0 and track.misses <= MAX_MISSES and state.time - track.updated < options.hold


@helper
def _take(options: Any, state: Any, tracks: Any, filters: Any, found: Any, trusted: bool) -> None:
    """Feed each detection that is not shared to its track, or to a new one. A ``trusted`` one persists at once."""
    for source in range(len(found)):
        detection, index = found[source], 0
        if detection.serial or np.isnan(detection.angles[0]):
            continue
        while index < state.tracks and tracks[index].detection != source:
            index += 1
        if index == MAX_TRACKS:
            continue
        track = tracks[index]
        if index == state.tracks:
            state.tracks += 1
            options.serials += 1
            track.serial, track.identity, track.hits, track.detection = options.serials, 0, 0, source
            track.born, track.snr_db = state.time, 0.0
        track.hits += 1
        track.misses, track.updated, track.seen = 0, state.time, state.time
        weight = 1 / min(track.hits, MEMORY)
        track.snr_db += weight * (detection.snr_db - track.snr_db)
        for axis in range(filters.shape[1]):
            if track.hits == 1:
                begin(filters[index, axis], detection.angles[axis], detection.sigmas[axis])
            else:
                update(filters[index, axis], detection.angles[axis], detection.sigmas[axis], weight)
        for alias in range(MOST_ALIASES):
            track.aliases[alias] = detection.aliases[alias] - detection.angles[0]
        needed = 1 if trusted else FEW_HITS if state.time - track.born > PERSISTENCE_SECONDS else MANY_HITS
        if not track.identity and track.hits >= needed:
            _identify(options, state.tracks, tracks, filters, index, detection.sigmas[0])
        detection.serial = track.serial


@helper
def _identify(options: Any, count: int, tracks: Any, filters: Any, index: int, sigma: float) -> None:
    """Give a track that has persisted a new identity, or that of a lost one that drifted off it."""
    nearest, reach = UNPAIRED, max(STRAY_SIGMAS * sigma, STRAY_DEG)
    for other in range(count):
        apart = 0.0
        for axis in range(filters.shape[1]):
            apart = max(apart, abs(turn(filters[other, axis].angle - filters[index, axis].angle)))
        lost = tracks[other].identity > 0 and tracks[other].misses > MAX_MISSES and tracks[other].detection == UNPAIRED
        if lost and apart < reach:
            nearest, reach = other, apart
    if nearest == UNPAIRED:
        options.identities += 1
        tracks[index].identity = options.identities
    else:
        tracks[index].identity = tracks[nearest].identity
        tracks[nearest].identity = 0


@helper
def _report(options: Any, state: Any, tracks: Any, filters: Any, due_tracks: Any, due_filters: Any) -> None:
    live = 0
    for index in range(state.tracks):
        if tracks[index].identity and tracks[index].seen > state.reported:
            due_tracks[live] = tracks[index]
            for axis in range(filters.shape[1]):
                due_filters[live, axis] = filters[index, axis]
            live += 1
    if live < MAX_TRACKS:
        due_tracks[live].identity = 0
    state.due = max(min(state.due, state.time) + options.interval, state.time)
    state.reported = state.time
