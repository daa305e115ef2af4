# SPDX-License-Identifier: GPL-3.0-or-later
"""Spreads work that releases the GIL over the cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

MAX_THREADS = 4  # beyond this, the Python between the kernels is the limit

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], worthwhile: bool) -> Iterator[Result]:
    """``map(work, items)``, in order. If threads are ``worthwhile``, they run ahead while the caller takes results."""
    if not worthwhile:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as pool:
        yield from pool.map(work, items)
