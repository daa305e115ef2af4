# SPDX-License-Identifier: GPL-3.0-or-later
"""Which channels stay dead or incoherent, among those that the estimator leaves out now and then."""

import numpy as np

from ..estimation.estimates import Estimates


class BadChannelWatch:
    """Names each of L ``channels`` once, when it has been bad in ``patience`` more estimates than it has been good."""

    def __init__(self, channels: int, patience: int) -> None:
        self._patience, self._excess, self._named = patience, np.zeros(channels, int), np.zeros(channels, bool)

    def warnings(self, estimates: Estimates) -> list[str]:
        """What is newly to be said after ``estimates``. Windows with no source cannot clear a channel."""
        if estimates.bad_channels is None and not self._excess.any():
            return []
        bad = 0 if estimates.bad_channels is None else estimates.bad_channels.sum(axis=0)
        good = np.maximum(np.count_nonzero(estimates.counts) - bad, 0)
        self._excess = np.clip(self._excess + bad - good, 0, self._patience)
        newly = np.flatnonzero((self._excess == self._patience) & ~self._named)
        self._named[newly] = True
        return [f"channel {each} is dead or incoherent, and is left out: check its antenna and cable" for each in newly]
