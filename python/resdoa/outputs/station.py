# SPDX-License-Identifier: GPL-3.0-or-later
"""A station's name, and its place where the reports carry none."""

import unicodedata
from dataclasses import dataclass

import numpy as np

from .. import checks
from ..errors import ParameterError
from ..streams.reports import Reports

# Controls, line breaks and surrogates, which neither a line of CSV nor XML can hold. Spaces and joiners are text.
UNWRITABLE = ("Cc", "Cs", "Zl", "Zp")


@dataclass(frozen=True)
class Station:
    """Where the array stands, in degrees, and the compass ``heading`` of its forward direction. None is unknown."""

    name: str = "resdoa"
    latitude: float | None = None
    longitude: float | None = None
    heading: float | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip() or not all(map(is_writable, self.name)):
            raise ParameterError(f"the station's name must be one line of text, not {self.name!r}")
        for name, limit in (("latitude", 90), ("longitude", 180), ("heading", np.inf)):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, checks.number(name, getattr(self, name), -limit, limit))

    def stamp(self, reports: Reports) -> Reports:
        """``reports`` with this place and heading wherever they have none of their own."""
        if not {"latitude", "heading", "stale_fix"} & set(reports.names):
            known = None not in (self.latitude, self.longitude) and (self.latitude, self.longitude) != (0, 0)
            place = {"latitude": self.latitude, "longitude": self.longitude} if known else {}
            return reports.with_fields(heading=(self.heading or 0.0) % 360, **place)
        if self.heading is None:
            return reports
        headings = reports["heading"]
        return reports.with_fields(heading=np.where(np.isnan(headings), self.heading % 360, headings))


def is_writable(character: str) -> bool:
    return unicodedata.category(character) not in UNWRITABLE and character not in "\ufffe\uffff"
