# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds wrong cables from a transmitter at two or more known angles.

With the right wiring, each channel's response over the ideal one stays put from angle to angle, but for what real
antennas add. A wrong wiring is named only if it explains the takes far better than the right one.
"""

import numpy as np

from ..arrays.array import Array
from ..errors import CalibrationError

# Degrees rms of phase. Real antennas stray from the ideal by 10 to 40 round the circle, and less between near angles.
NEGLIGIBLE, TOLERATED = 10.0, 45.0
FAR_BETTER = 2.0
MOST_TAKES = 60


def check_wiring(signatures: np.ndarray, expected: np.ndarray) -> float:
    """Compare ``signatures`` [2, L], measured at two known angles, with the ``expected`` responses [2, L].

    Returns their disagreement in degrees rms of phase, or raises, naming the wrong cables.
    """
    wirings = _wirings(expected.shape[1])
    straight, fault = _judge(signatures, expected, {name: expected[:, order] for name, order in wirings.items()})
    if fault:
        raise CalibrationError(f"{fault}: rewire them and calibrate again")
    if straight > TOLERATED:
        raise CalibrationError(
            f"the two angles disagree by {straight:.0f} degrees of phase: check the angles, the array's "
            "size and the cables"
        )
    if min(_disagreement(expected, expected[:, order]) for order in wirings.values()) < NEGLIGIBLE / 4:
        raise CalibrationError(
            "these two angles cannot tell every antenna from every other: choose another second angle"
        )
    return straight


def check_sweep_wiring(array: Array, signatures: np.ndarray, angles: np.ndarray, frequency: float | None) -> None:
    """Raise if the takes' ``signatures`` [N, L] show wrong cables, or ``angles`` [N] that run the wrong way.

    A fit would follow either mistake faithfully, and every later bearing would be mirrored or turned.
    """
    some = np.argsort(angles)[:: -(-len(angles) // MOST_TAKES)]
    signatures, angles = signatures[some], angles[some]
    expected = array.steering(angles, frequency)
    backwards = (
        "the angles run the wrong way, or the cables do: give the transmitter's angle clockwise from the array's "
        "forward, which falls as the array itself turns clockwise"
    )
    rivals = {backwards: array.steering(-angles, frequency)}
    rivals["the angles look like radians: give degrees"] = array.steering(np.degrees(angles), frequency)
    for name, order in _wirings(array.elements).items():
        rivals[f"{name}, or the angles are not from its forward: correct that and sweep again"] = expected[:, order]
    if fault := _judge(signatures, expected, rivals)[1]:
        raise CalibrationError(fault)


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


def _judge(signatures: np.ndarray, expected: np.ndarray, rivals: dict[str, np.ndarray]) -> tuple[float, str | None]:
    """The disagreement with ``expected``, and the first of the best ``rivals`` if it is far better."""
    straight = _disagreement(signatures, expected)
    if straight < NEGLIGIBLE:
        return straight, None
    errors = {name: _disagreement(signatures, responses) for name, responses in rivals.items()}
    best = min(errors, key=lambda name: round(errors[name], 3))
    return straight, best if straight > FAR_BETTER * errors[best] and errors[best] < TOLERATED else None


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
