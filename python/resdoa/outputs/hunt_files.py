# SPDX-License-Identifier: GPL-3.0-or-later
"""A hunt as a file: a page for a browser, GeoJSON or KML."""

import os
from pathlib import Path

from .. import checks
from ..errors import ParameterError
from ..locating.hunt import Hunt
from ..storage import write_atomically
from . import fix_formats

SUFFIXES = (".html", ".geojson", ".kml")


def map_path(path: str | os.PathLike[str]) -> Path:
    """``path``, checked before the work that would fill it."""
    checked = Path(path).expanduser()
    checks.choice(f"the suffix of {checked.name}", checked.suffix, SUFFIXES)
    if not checked.parent.is_dir():
        raise ParameterError(f"cannot write {checked}: there is no folder {checked.parent}")
    return checked


def save_hunt(hunt: Hunt, path: Path) -> None:
    """Replace ``path`` in one step, so that a program that watches it never reads half."""
    if (style := path.suffix.lower()[1:]) == "html":
        from .map_page import map_page
        from .map_state import map_state

        content = map_page([map_state(hunt, locator.frequency) for locator in hunt.locators] or [map_state(hunt)])
    else:
        content = fix_formats.FORMATS[style](hunt.fixes(), hunt.trails)
    write_atomically(path, content)
