# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds wrong cables from a transmitter at two or more known angles.

With the right wiring, each channel's response over the ideal one stays put from angle to angle, but for what real
antennas add. A wrong wiring is named only if it explains the takes far better than the right one.
"""

from typing import NamedTuple

import numpy as np

from ..arrays.array import Array
from ..errors import CalibrationError

# Degrees rms of phase. Real antennas stray from the ideal by 10 to 40 round the circle, and less between near angles.
NEGLIGIBLE, TOLERATED = 10.0, 60.0
MOST_TAKES = 60


class Verdict(NamedTuple):
    """The right wiring's ``disagreement`` in degrees rms, any ``fault`` that fits better, and if it is ``certain``."""

    disagreement: float
    fault: str | None = None
    certain: bool = False


def check_wiring(signatures: np.ndarray, expected: np.ndarray) -> str:
    """Compare ``signatures`` [2, L], measured at two known angles, with the ``expected`` responses [2, L].

    Returns what that shows, in words, or raises, naming the wrong cables.
    """
    rivals = {name: expected[:, order] for name, order in _wirings(expected.shape[1]).items()}
    disagreement, fault, certain = _judge(signatures, expected, rivals)
    if certain:
        raise CalibrationError(f"{fault}: rewire them and calibrate again")
    if disagreement > TOLERATED:
        raise CalibrationError(
            f"the two angles disagree by {disagreement:.0f} degrees of phase: check the angles, the array's "
            "size and the cables"
        )
    agreement = f"the two angles agree within {disagreement:.1f} degrees rms of phase"
    if fault:
        return f"check whether {fault}, which fits better: {agreement}"
    for name, responses in rivals.items():
        if _disagreement(expected, responses) < NEGLIGIBLE / 2:
            return f"{agreement}, but would not show if {name}: another second angle can"
    return f"the wiring is right: {agreement}"


def check_sweep_wiring(array: Array, signatures: np.ndarray, angles: np.ndarray, frequency: float | None) -> str | None:
    """Raise if the takes' ``signatures`` [N, L] show wrong cables, or ``angles`` [N] that run the wrong way.

    A fit would follow either mistake faithfully, and every later bearing would be mirrored or turned. Returns a
    warning if they only hint at one.
    """
    some = np.argsort(angles)[:: -(-len(angles) // MOST_TAKES)]
    signatures, angles = signatures[some], angles[some]
    expected = array.steering(angles, frequency)
    backwards = (
        "the angles run the wrong way, or the cables do: give the transmitter's angle clockwise from the array's "
        "forward, which falls as the array itself turns clockwise"
    )
    rivals = {backwards: array.steering(-angles, frequency)}
    rivals["the angles are radians: give degrees"] = array.steering(np.degrees(angles), frequency)
    for name, order in _wirings(array.elements).items():
        rivals[f"{name}, or the angles are not from the array's forward"] = expected[:, order]
    _, fault, certain = _judge(signatures, expected, rivals)
    if certain:
        raise CalibrationError(fault)
    return fault and f"check whether {fault}"


def _wirings(elements: int) -> dict[str, np.ndarray]:
    """For each usual mistake, the antenna that each channel is on."""
    straight = np.arange(elements)
    wirings = {"the cables are in reverse order": straight[::-1]}
    if elements > 2:
        wirings["the cables run anticlockwise from antenna 0"] = -straight % elements
    for turn in range(1, elements):
        wirings[f"the cables are turned round, with channel 0 on antenna {turn}"] = (straight + turn) % elements
    for i, j in zip(*np.triu_indices(elements, 1), strict=True):
        swapped = straight.copy()
        swapped[[i, j]] = j, i
        wirings[f"the cables of channels {i} and {j} are swapped"] = swapped
    return wirings


def _judge(signatures: np.ndarray, expected: np.ndarray, rivals: dict[str, np.ndarray]) -> Verdict:
    """Weigh ``expected`` [N, L] against the first of the best ``rivals``."""
    straight, takes = _disagreement(signatures, expected), len(signatures)
    if straight < NEGLIGIBLE:
        return Verdict(straight)
    errors = {name: _disagreement(signatures, responses) for name, responses in rivals.items()}
    best = min(errors, key=lambda name: round(errors[name], 3))
    # On simulated installations with the right wiring, a rival was better by the first ratio a few times in a hundred,
    # and never by the second, even on small circles whose coupling outweighs the plane wave.
    suspect, certain = (straight > ratio * errors[best] for ratio in (1.2 + 1.6 / takes, 1.9 + 4.2 / takes))
    return Verdict(straight, best, certain) if suspect and errors[best] < TOLERATED else Verdict(straight)


def _disagreement(signatures: np.ndarray, expected: np.ndarray) -> float:
    """Degrees rms by which ``signatures`` over ``expected`` [N, L] move, allowing a phase to each take and channel.

    With phase errors of e rms, the product of two channels keeps exp(-e^2) of its size when summed over the takes.
    """
    ratios = signatures * np.exp(-1j * np.angle(expected))
    ratios = ratios / np.linalg.norm(ratios, axis=0)
    ratios = ratios / np.linalg.norm(ratios, axis=1, keepdims=True)
    pairs = np.triu_indices(ratios.shape[1], 1)
    kept = np.abs(ratios.T @ ratios.conj())[pairs].sum() / (np.abs(ratios).T @ np.abs(ratios))[pairs].sum()
    takes = len(ratios)
    return float(np.degrees(np.sqrt(max(-np.log(max(kept, 1e-9)), 0) * takes / (takes - 1))))
