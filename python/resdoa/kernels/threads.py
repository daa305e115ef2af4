# SPDX-License-Identifier: GPL-3.0-or-later
"""Spreads work that releases the GIL over the cores."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

MAX_THREADS = 4  # beyond this, the Python between the kernels is the limit
WORKER = "resdoa-worker"

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _workers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS), WORKER)


os.register_at_fork(after_in_child=_workers.cache_clear)  # a child has none of its parent's threads


def in_threads(work: Callable[[Item], Result], items: Sequence[Item], worthwhile: bool) -> Iterator[Result]:
    """``map(work, items)``, in order. If threads are ``worthwhile``, they run ahead while the caller takes results."""
    if not worthwhile or threading.current_thread().name.startswith(WORKER):  # workers must not wait for each other
        return map(work, items)
    return _workers().map(work, items)
