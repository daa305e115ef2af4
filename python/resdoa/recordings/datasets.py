# SPDX-License-Identifier: GPL-3.0-or-later
"""A file of samples, on disk or in an archive, whose checksum is tested as it is read."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import IO

from ..errors import FileFormatError

SKIP_BYTES = 1 << 20


@dataclass(frozen=True, eq=False)
class Dataset:
    """A file that ``open`` gives, with its ``name`` for messages, and its ``sha512`` in hexadecimal if it has one."""

    name: str
    open: Callable[[], AbstractContextManager[IO[bytes]]]
    sha512: str | None = None


class DatasetReader:
    """Reads spans of a dataset. With a checksum they must come in order, and what lies between is hashed too."""

    def __init__(self, dataset: Dataset, file: IO[bytes]) -> None:
        self._dataset, self._file = dataset, file
        self._hash, self._hashed = hashlib.sha512(), 0

    def read(self, start: int, size: int) -> bytes:
        if not self._dataset.sha512:
            self._file.seek(start)
            content = self._file.read(size)
        else:
            while self._hashed < start and self._read_and_hash(min(start - self._hashed, SKIP_BYTES)):
                pass
            content = self._read_and_hash(size)
        if len(content) < size:
            raise FileFormatError(f"{self._dataset.name} ends early: it was cut short, or changed while being read")
        return content

    def verify(self) -> None:
        """Hash the rest, and raise if the file is not what its metadata describes."""
        if not self._dataset.sha512:
            return
        while self._read_and_hash(SKIP_BYTES):
            pass
        if self._hash.hexdigest() != self._dataset.sha512.strip().lower():
            raise FileFormatError(
                f"{self._dataset.name} fails its core:sha512, so it is damaged or cut short: copy it again, or "
                "remove that field if you changed the samples yourself"
            )

    def _read_and_hash(self, size: int) -> bytes:
        content = self._file.read(size)
        self._hash.update(content)
        self._hashed += len(content)
        return content
