# SPDX-License-Identifier: GPL-3.0-or-later
"""Numba decorators: ``kernel`` for what Python calls, ``helper`` for what kernels call."""

import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import event

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}

log = logging.getLogger(__name__)
helper: Any = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)  # takes its caller's fastmath


def _cache_folder() -> str:
    """Numba notices a change only in a kernel's own file, so the folder's name follows the files that kernels share."""
    shared = b"".join(
        (Path(__file__).parent / f"{name}.py").read_bytes() for name in ("compiling", "lanes", "matrices")
    )
    base = numba.config.CACHE_DIR or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gr-resdoa"
    return str(Path(base) / f"kernels-{hashlib.sha256(shared).hexdigest()[:12]}")


_CACHE = _cache_folder()


def kernel(function: Callable[..., Any], reorder_sums: bool = False) -> Any:
    """Compile on first call, keep the result on disk if any folder takes it, and release the GIL while running."""
    options = {**_OPTIONS, "nogil": True, "fastmath": {"contract", "reassoc", "nsz"} if reorder_sums else False}
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE
    try:
        return numba.njit(function, cache=True, **options)
    except RuntimeError:  # a read-only installation and no home, as under a locked-down service
        return numba.njit(function, **options)
    finally:
        numba.config.CACHE_DIR = theirs


class _Announcer(event.Listener):
    """Says once why the program has gone quiet."""

    announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"].py_func.__module__.startswith(__name__.rsplit(".", 2)[0]):
            self.announced = True
            log.warning("compiling kernels for this processor; this happens once and takes up to half a minute")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
