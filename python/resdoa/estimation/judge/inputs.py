# SPDX-License-Identifier: GPL-3.0-or-later
"""What the judge is told about a candidate source. Nothing here depends on the array's shape.

Each input is a positive number with a range. Its logarithm is mapped from that range onto -2 .. 2. Distances and
errors are in radians rms across the array. Stored judges depend on every line: a change needs a new model format.
"""

import numpy as np

FLAG = (1, 2)
RATIO = (0.01, 1e4)  # a ratio less one
SHARE = (1e-5, 1)
DISPERSION = (0.5, 1e4)  # chi-squared for each degree of freedom
DISTANCE = (1e-3, 10)
FAR, ABSENT = 2.5, 10.0  # the greatest distance told, and the one that stands for no such hypothesis

WINDOW = {
    "elements": (2, 64),
    "snapshots": (8, 1e6),
    "line": FLAG,
    "elevation": FLAG,
    "measured": FLAG,
    "searched": FLAG,
    "sharpness": (0.2, 60),
    "sidelobe_margin": (0.005, 1),
    "signal_rank": (1, 16),
    "eigenvalue_range": (0.1, 1e7),
    "second_eigenvalue": SHARE,
    "last_step": (0.1, 300),
    "power_range": (0.01, 100),
    "first_spread": SHARE,
    "least_shared": (0.003, 1e4),
    "beam_score": (2, 1000),
    "faint_beam_score": (3, 12),
    "spare_coherence": (0.3, 300),
    "proposed_odds": (1e-4, 1e4),
    "proposed": FLAG,
}
HYPOTHESIS = {
    "count": (1, 16),
    "spare_elements": (1, 64),
    "is_proposed": FLAG,
    "is_independent": FLAG,
    "is_subspace": FLAG,
    "is_raised": FLAG,
    "over_proposal": (1 / 8, 8),
    "over_rank": (1 / 8, 8),
    "misfit_share": (1e-3, 1),
    "residue": SHARE,
    "unexplained": SHARE,
    "residue_over_tail": (1e-4, 1e3),
    "first_outside": SHARE,
    "free_dispersion": DISPERSION,
    "tail_dispersion": DISPERSION,
    "gain": (1, 1e5),
    "gain_share": (0.01, 1),
    "support": (0.1, 1e5),
    "step_above": RATIO,
    "step_here": RATIO,
    "step_below": RATIO,
    "next_over_tail": RATIO,
    "last_signal": SHARE,
    "first_noise": SHARE,
    "residue_fewer": (1e-3, 1e4),
    "residue_same": (0.03, 1),
    "residue_more": (1e-3, 1.5),
    "residue_two_more": (1e-3, 1.5),
    "residue_raised": (1e-3, 10),
    "residue_raised_one": (1e-3, 100),
    "dispersion_fewer": DISPERSION,
    "dispersion_same": DISPERSION,
    "dispersion_more": DISPERSION,
    "drop_from_fewer": (1, 1e4),
    "drop_to_more": (1, 1e4),
    "weakest_power": (1e-4, 1),
    "most_coherence": (1e-3, 1),
    "most_outside": SHARE,
}
CANDIDATE = {
    "relative_power": SHARE,
    "near_relative_power": (0.03, 1),
    "snr": (0.01, 1e7),
    "unique_over_noise": (0.01, 1e6),
    "unique_share": SHARE,
    "coherence": (1e-4, 1),
    "incoherence": (1e-4, 1),
    "apartness": (1e-4, 1),
    "outside": SHARE,
    "outside_next": SHARE,
    "inside_first": (1e-3, 1),
    "capon_share": (1e-4, 3),
    "bound": (1e-4, 3),
    "scale": (1e-4, 3),
    "rise_scale": (1e-4, 3),
    "rate": (0.1, 60),
    "inside_rim": (0.003, 3),
    "outside_rim": (0.003, 1),
    "proposed_error": (0.003, 3),
}
# The distance to the nearest source of each of these hypotheses is an input, and the judge may move towards it.
NEIGHBOURS = (
    "proposed", "independent", "correlated", "subspace", "raised",
    "correlated_fewer", "correlated_more", "subspace_more",
)  # fmt: skip

RANGES = WINDOW | HYPOTHESIS | CANDIDATE | {f"to_{name}": DISTANCE for name in NEIGHBOURS}
INPUTS = np.dtype([(name, np.float32) for name in RANGES])
INPUT_COUNT = len(RANGES)
FIRST_NEIGHBOUR = INPUT_COUNT - len(NEIGHBOURS)

_LOW, _HIGH = np.array(list(RANGES.values()), np.float32).T.copy()
_GAIN, _CENTRE = 4 / np.log(_HIGH / _LOW), np.log(_LOW * _HIGH) / 2


def normalise(inputs: np.ndarray) -> np.ndarray:
    """Map raw ``inputs`` [C, F] onto -2 .. 2, in place. NaN becomes -2."""
    np.fmin(np.fmax(inputs, _LOW, out=inputs), _HIGH, out=inputs)
    np.log(inputs, out=inputs)
    inputs -= _CENTRE
    inputs *= _GAIN
    return inputs
