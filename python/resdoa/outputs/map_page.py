# SPDX-License-Identifier: GPL-3.0-or-later
"""The map as one HTML file that needs no other."""

import base64
import hashlib
import re
from pathlib import Path
from string import Template
from typing import Any

import msgspec
from xstatic.pkg import leaflet

PAGE = Path(__file__).parent / "page"
TILE_HOSTS = "https://tile.openstreetmap.org https://*.tile.opentopomap.org"


def map_page(states: list[dict[str, Any]] | None = None) -> bytes:
    """The page with these ``states`` in it, one for each channel; with None, one that keeps asking its server."""
    library = Path(leaflet.BASE_DIR)
    scripts = [library / "leaflet.js", PAGE / "dial.js", PAGE / "map.js"]
    script = re.sub(r"//# sourceMappingURL=.*", "", ";\n".join(path.read_text("utf-8") for path in scripts))
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = f"default-src 'none'; script-src 'sha256-{digest}'; style-src 'unsafe-inline'; connect-src 'self'; "
    page = Template((PAGE / "map.html").read_text("utf-8")).substitute(
        policy=policy + f"img-src data: {TILE_HOSTS}",
        style="\n".join(path.read_text("utf-8") for path in (library / "leaflet.css", PAGE / "map.css")),
        states=msgspec.json.encode(states).decode().replace("<", r"\u003c"),  # so that no name can end the element
        script=script,
    )
    return page.encode()
