# SPDX-License-Identifier: GPL-3.0-or-later
"""A SigMF metadata file that takes new captures at a constant cost, and is valid at every moment."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from ..storage import write_atomically
from .sigmf_meta import Capture, Global

LEAST_ROOM = 1 << 14


class MetadataFile:
    """An unfinished file has blanks after its last capture, as many as it has text, and new captures replace them.

    Attributes:
        size: Bytes at the last :meth:`save`.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.size = path, 0
        self._room_start = self._room_end = 0

    def save(self, header: Global, captures: Sequence[Capture], annotations: Sequence[Any]) -> None:
        """Replace the whole file in one step."""
        described = msgspec.json.format(msgspec.json.encode(header), indent=1).replace(b"\n", b"\n ")
        head = b'{\n "global": ' + described + b',\n "captures": [' + _lines(captures)
        tail = b'\n ],\n "annotations": [' + _lines(annotations) + b"\n ]\n}\n"
        room = max(len(head), LEAST_ROOM) if header.unfinished else 0
        write_atomically(self.path, head + b" " * room + tail)
        self._room_start, self._room_end, self.size = len(head), len(head) + room, len(head) + room + len(tail)

    def append(self, captures: Sequence[Capture]) -> bool:
        """Add captures after the last. False if it is full or was changed by others, so must be saved anew."""
        text = b"," + _lines(captures)
        untouched = self.path.exists() and self.path.stat().st_size == self.size
        if not untouched or self._room_start + len(text) > self._room_end:
            return False
        with self.path.open("r+b") as file:
            file.seek(self._room_start)
            file.write(text)
        self._room_start += len(text)
        return True


def _lines(items: Sequence[Any]) -> bytes:
    return b",".join(b"\n  " + msgspec.json.encode(item) for item in items)
