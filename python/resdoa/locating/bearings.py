# SPDX-License-Identifier: GPL-3.0-or-later
"""Lines of bearing, whatever they came from."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays.directions import wrap
from ..streams.reports import Reports
from .route import is_fix

MOST_ALTERNATIVES = 7  # three aliases, and on a line the mirror image of all four

# A row for each line of bearing. Angles are degrees, and what is unknown is NaN.
BEARING = np.dtype(
    [
        ("time", "f8"),  # seconds
        ("latitude", "f8"),
        ("longitude", "f8"),
        ("frequency", "f8"),  # Hz
        ("bandwidth", "f4"),  # Hz
        ("station", "i4"),  # rows of one station share a mounting error
        ("heading", "f4"),  # of the array; a bearing taken by hand has none
        ("bearing", "f4"),  # from true north
        ("alternatives", "f4", MOST_ALTERNATIVES),  # other bearings that the array could not tell from it
        ("sigma", "f4"),
        ("snr_db", "f4"),
        ("weaker_db", "f4"),  # than the strongest source of its window
        ("fit", "f4"),
        ("turn", "f4"),  # degrees that the array turned in the second before or after, whichever is more
        ("swing", "f4"),  # signed degrees that it turned in the second after
    ]
)
_BLANK = np.array((np.nan,) * 5 + (0,) + (np.nan,) * 5 + (0, 1, 0, 0), BEARING)


def make_bearings(count: int, **columns: ArrayLike) -> np.ndarray:
    """``count`` rows with these columns, less those that have no position or no bearing."""
    rows = np.full(count, _BLANK)
    for name, values in columns.items():
        rows[name] = values
    usable = is_fix(rows["latitude"], rows["longitude"]) & np.isfinite(rows["bearing"])
    return rows if usable.all() else rows[usable]


def window_bearings(
    angles: np.ndarray,
    sigmas: np.ndarray,
    snr_db: np.ndarray,
    aliases: np.ndarray | None = None,
    mirror_axis: ArrayLike = np.nan,
    **columns: ArrayLike,
) -> np.ndarray:
    """The lines of bearing of N windows.

    Args:
        angles: [N, K] degrees clockwise from forward, NaN-padded, as are ``sigmas`` and ``snr_db``.
        aliases: [N, K, 3] other angles that each source could as well have.
        mirror_axis: The angle along a line array, about which it mirrors; NaN for any other array.
        columns: Other fields of ``BEARING``, each a scalar or [N]. They include ``heading``.
    """
    windows, sources = np.nonzero(np.isfinite(angles))

    def of_rows(values: ArrayLike) -> np.ndarray:
        return np.asarray(values)[windows] if np.ndim(values) else np.asarray(values)

    columns = {name: of_rows(values) for name, values in columns.items()}
    headings = np.reshape(columns["heading"], (-1, 1))
    seen = angles[windows, sources, None]
    if aliases is not None:
        seen = np.c_[seen, aliases[windows, sources]]
    if np.isfinite(mirror_axis).any():
        mirrored = 2 * of_rows(mirror_axis).reshape(-1, 1) - seen
        seen = np.stack([seen, mirrored], axis=2).reshape(len(seen), 2 * seen.shape[1])
    bearings = np.full((len(windows), 1 + MOST_ALTERNATIVES), np.nan, np.float32)
    bearings[:, : seen.shape[1]] = wrap(seen + headings)
    snr_db = np.where(np.isfinite(snr_db), snr_db, np.nan)
    levels = snr_db[windows, sources]
    strongest = np.fmax.reduce(snr_db, axis=1, initial=-np.inf)[windows]
    return make_bearings(
        len(windows),
        bearing=bearings[:, 0],
        alternatives=bearings[:, 1:],
        sigma=sigmas[windows, sources],
        snr_db=levels,
        weaker_db=np.nan_to_num(strongest - levels),
        **columns,
    )


def report_bearings(reports: Reports, sample_rate: float | None = None) -> np.ndarray:
    """The lines of bearing of those reports that are calibrated and have a fresh position."""
    reports = reports[(reports.counts > 0) & (reports["calibrated"] != 0) & (reports["stale_fix"] != 1)]
    return window_bearings(
        reports["angles"],
        reports["sigmas"],
        reports["snr_db"],
        reports["aliases"] if "aliases" in reports.names else None,
        time=reports.times(sample_rate),
        frequency=reports["rx_freq"],
        **{name: reports[name] for name in ("mirror_axis", "latitude", "longitude", "heading", "fit", "bandwidth")},
    )
