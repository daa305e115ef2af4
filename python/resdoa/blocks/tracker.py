# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports to tracks."""

from .. import checks
from ..streams.reports import Reports
from ..tracking.tracker import Tracker
from .report_block import ReportBlock, ReportPort


class tracker(ReportBlock):
    """Follows the sources in the reports on ``doa``, and sends them on ``tracks``, in the same form with ``ids``.

    The arguments are those of :class:`Tracker`.
    """

    def __init__(self, rate: float = 10.0, agility: float = 2.0, hold: float = 3.0, sample_rate: float = 1e6) -> None:
        self._tracker = Tracker(rate, agility, hold, sample_rate)
        super().__init__()
        self._tracks = ReportPort(self, "tracks")

    def set_rate(self, rate: float) -> None:
        self._tracker.rate = checks.positive("rate", rate)

    def set_agility(self, agility: float) -> None:
        self._tracker.agility = checks.positive("agility", agility)

    def set_hold(self, hold: float) -> None:
        self._tracker.hold = checks.positive("hold", hold)

    def take(self, reports: Reports) -> None:
        self._tracks.publish(Reports(self._tracker.take(reports).records, reports.dwells))
