# SPDX-License-Identifier: GPL-3.0-or-later
"""The kinds of field in a report: how each lies in an array, and what it is in Python."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .tags import Time

MOST_ALIASES = 3


@dataclass(frozen=True)
class Field:
    """One number for each window.

    Attributes:
        dtype: Its NumPy type.
        absent: The value that stands for None, and that pads lists.
        decimals: Digits worth writing as text; None keeps all.
        column: Its name in CSV, where that differs.
    """

    dtype: str
    absent: float = math.nan
    decimals: int | None = None
    column: str = ""

    def shape(self, width: int) -> tuple[int, ...]:
        """Of one window's entry, in a batch whose windows have up to ``width`` sources."""
        return ()

    def known(self, array: np.ndarray) -> np.ndarray:
        return ~np.isnan(array) if math.isnan(self.absent) else array != self.absent

    def values(self, array: np.ndarray, counts: np.ndarray) -> list[Any]:
        """A Python value for each row of ``array``, whose windows have ``counts`` sources."""
        known = self.known(array)
        return array.tolist() if known.all() else np.where(known, array, np.array(None)).tolist()

    def array(self, values: Sequence[Any], width: int) -> np.ndarray:
        """The inverse of :meth:`values`."""
        return np.array([self.absent if value is None else value for value in values], self.dtype)


@dataclass(frozen=True)
class Flag(Field):
    """True or false, or -1 if unknown."""

    dtype: str = "i1"
    absent: float = -1

    def values(self, array: np.ndarray, counts: np.ndarray) -> list[Any]:
        return np.array([False, True, None])[array.astype(np.int8)].tolist()


@dataclass(frozen=True)
class Instant(Field):
    """Whole seconds and their fraction."""

    dtype: str = "f8"

    def shape(self, width: int) -> tuple[int, ...]:
        return (2,)

    def values(self, array: np.ndarray, counts: np.ndarray) -> list[Any]:
        return [None if math.isnan(part) else Time(int(whole), part) for whole, part in array.tolist()]

    def array(self, values: Sequence[Any], width: int) -> np.ndarray:
        return np.array([value or (math.nan, math.nan) for value in values], self.dtype).reshape(-1, 2)


@dataclass(frozen=True)
class Listed(Field):
    """A list of any length for each window. An empty one reads as None, unless it is a finding ``in_itself``."""

    in_itself: bool = False

    def shape(self, width: int) -> tuple[int, ...]:
        return (1,)

    def values(self, array: np.ndarray, counts: np.ndarray) -> list[Any]:
        known = self.known(array)
        rows = map(tuple, _split(array[known].tolist(), known.sum(axis=1)))
        return list(rows) if self.in_itself else [row or None for row in rows]

    def array(self, values: Sequence[Any], width: int) -> np.ndarray:
        lists = [() if value is None else value for value in values]
        return _padded(lists, max([1, *map(len, lists)]), self)


@dataclass(frozen=True)
class PerSource(Field):
    """One number for each source."""

    def shape(self, width: int) -> tuple[int, ...]:
        return (width,)

    def values(self, array: np.ndarray, counts: np.ndarray) -> list[Any]:
        if (counts == array.shape[1]).all():
            return array.tolist()
        return _split(array[np.arange(array.shape[1]) < counts[:, None]].tolist(), counts)

    def array(self, values: Sequence[Any], width: int) -> np.ndarray:
        return _padded([() if value is None else value for value in values], width, self)


@dataclass(frozen=True)
class ListedPerSource(PerSource):
    """A short list for each source. A window whose lists are all empty reads as None."""

    def shape(self, width: int) -> tuple[int, ...]:
        return (width, MOST_ALIASES)

    def values(self, array: np.ndarray, counts: np.ndarray) -> list[Any]:
        sources = array[np.arange(array.shape[1]) < counts[:, None]]
        known = self.known(sources)
        windows = _split(_split(sources[known].tolist(), known.sum(axis=1)), counts)
        return [lists if any(lists) else None for lists in windows]

    def array(self, values: Sequence[Any], width: int) -> np.ndarray:
        lists = [entry for value in values for entry in (*(value or ()), *[()] * width)[:width]]
        return _padded(lists, MOST_ALIASES, self).reshape(-1, width, MOST_ALIASES)


def is_constant(array: np.ndarray) -> bool:
    """Whether all rows are alike, NaN included."""
    return array.tobytes() == array[:1].tobytes() * len(array)


def _split(flat: list[Any], lengths: np.ndarray) -> list[list[Any]]:
    ends = lengths.cumsum().tolist()
    return [flat[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _padded(lists: Sequence[Sequence[Any]], width: int, field: Field) -> np.ndarray:
    array = np.full((len(lists), width), field.absent, field.dtype)
    lengths = np.fromiter(map(len, lists), int, len(lists))
    array[np.arange(width) < lengths[:, None]] = [value for values in lists for value in values]
    return array
