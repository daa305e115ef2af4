# SPDX-License-Identifier: GPL-3.0-or-later
"""Numba decorators: ``kernel`` for what Python calls, ``helper`` and ``routine`` for what kernels call."""

import hashlib
import logging
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (.*)", re.MULTILINE)

log = logging.getLogger(__name__)
helper: Any = numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)  # takes its caller's fastmath
# A routine allocates nothing, and so is spared the counting of references to its arrays. It is compiled only once.
routine: Any = numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)
short_routine: Any = numba.njit(no_cpython_wrapper=True, _nrt=False, forceinline=True, **_OPTIONS)


def dependencies(source: Path) -> set[Path]:
    """``source`` and every module of this package that it imports, directly or not."""
    found, waiting = set(), [source]
    while waiting:
        if (path := waiting.pop()) in found or not path.is_file():
            continue
        found.add(path)
        for dots, module, names in _RELATIVE_IMPORT.findall(path.read_bytes().decode()):
            target = path.parents[len(dots) - 1].joinpath(*module.split("."))
            waiting += [target.with_suffix(".py"), *(target / f"{name}.py" for name in re.findall(r"\w+", names))]
    return found


@cache
def _cache_folder(source: Path) -> str:
    """Numba notices a change only in a kernel's own file, so the folder's name follows all that the file imports."""
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in sorted(dependencies(source)))).hexdigest()
    base = numba.config.CACHE_DIR or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "gr-resdoa"
    return str(Path(base) / f"kernels-{digest[:12]}")


def kernel(function: Callable[..., Any], reorder_sums: bool = False) -> Any:
    """Compile on first call, keep the result on disk if any folder takes it, and release the GIL while running."""
    options = {**_OPTIONS, "nogil": True, "fastmath": {"contract", "reassoc", "nsz"} if reorder_sums else False}
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder(Path(function.__code__.co_filename))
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
            log.warning("compiling kernels for this processor; this takes up to half a minute, once for each feature")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
