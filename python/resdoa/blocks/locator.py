# SPDX-License-Identifier: GPL-3.0-or-later
"""Reports to places."""

import os
import threading
from collections.abc import Sequence

import numpy as np
import pmt

from .. import checks
from ..locating.fixes import Fix
from ..locating.hunt import Hunt
from ..locating.remote_stations import RemoteStations
from ..outputs.fix_formats import CSV_COLUMNS
from ..outputs.hunt_files import map_path, save_hunt
from ..streams.reports import Reports
from .base import Running
from .messages import Pmt
from .report_block import ReportBlock

FIXES = pmt.intern("fixes")


class locator(ReportBlock):
    """Finds where the transmitters are, from the reports on ``doa``, which must carry positions and headings.

    It takes any number of finders or surveys. Message output ``fixes`` gives a dictionary with an f64 vector for each
    field of :class:`Fix`, best first. Message input ``command`` takes ``reset``.

    Args:
        interval: Seconds between messages, while bearings come.
        frequency: The one channel to use, in Hz. Left out, each channel gets its own fixes.
        stations: Other stations to ask for their bearings, such as ``["http://roof.local:8081"]``.
        path: A ``.geojson``, ``.kml`` or ``.html`` file to keep up to date.
        sample_rate: In Hz. It times windows that have no ``rx_time``.
    """

    def __init__(
        self,
        interval: float = 1.0,
        frequency: float | None = None,
        stations: Sequence[str] | str = (),
        path: str | os.PathLike[str] | None = None,
        sample_rate: float = 1e6,
    ) -> None:
        self.hunt = Hunt(only=checks.optional("frequency", frequency))
        self._interval, self._sample_rate = (
            checks.positive("interval", interval),
            checks.positive("sample_rate", sample_rate),
        )
        self._path = map_path(path) if path else None
        remote = RemoteStations(
            stations.replace(",", " ").split() if isinstance(stations, str) else stations, self.hunt
        )
        self._stopping, self._published = threading.Event(), 0
        self._solver: threading.Thread | None = None
        super().__init__()
        self.while_running.append(Running(remote))
        self.message_port_register_out(FIXES)
        self.accept_commands({"reset": lambda _: self.hunt.reset()})

    def fixes(self) -> list[Fix]:
        """The transmitters so far, best first."""
        return self.hunt.fixes()

    def take(self, reports: Reports) -> None:
        slow = reports if reports.dwells is None else reports.dwells
        if slow.counts.any() and "latitude" not in slow.names and "stale_fix" not in slow.names:
            self.complain("the reports carry no position: give their finder one")
        self.hunt.take_unnamed(slow, self._sample_rate)

    def start(self) -> bool:
        self._stopping.clear()
        self._solver = threading.Thread(target=self._keep_publishing, name="locator", daemon=True)
        self._solver.start()
        return super().start()

    def stop(self) -> bool:
        stopped = super().stop()
        self._finish_solving()
        return stopped

    def system_handler(self, message: Pmt) -> None:
        """When the streams end, publish the last fixes while their receivers still run."""
        self.take_the_rest()
        self._finish_solving()
        self.gateway.system_handler(message)

    def _finish_solving(self) -> None:
        self._stopping.set()
        if self._solver:
            self._solver.join()
        self._publish()

    def _keep_publishing(self) -> None:
        """In a thread of its own, so that no report waits for a solution."""
        while not self._stopping.wait(self._interval):
            self._publish()

    def _publish(self) -> None:
        if self.hunt.count == self._published or not (self._path or self.has_subscribers(FIXES)):
            return
        self._published = self.hunt.count
        self.message_port_pub(FIXES, _fixes_to_pmt(self.fixes()))
        try:
            if self._path:
                save_hunt(self.hunt, self._path)
        except OSError as error:
            self.failure = error
            self.complain(f"{self._path} cannot be written: {error.strerror}")


def _fixes_to_pmt(fixes: list[Fix]) -> Pmt:
    return pmt.to_pmt({name: np.array([getattr(fix, name) for fix in fixes], float) for name in CSV_COLUMNS})
