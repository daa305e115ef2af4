# SPDX-License-Identifier: GPL-3.0-or-later
"""Everything that reaches round GNU Radio 3.10's Python interface, each with its reason."""

import ctypes
import inspect
import logging
import sys
import threading
import weakref
from contextlib import suppress
from typing import Any

import numpy as np
from gnuradio import gr

from ..errors import ResdoaError

CALLERS_SEARCHED = 5
# Python's default lets one block hold the interpreter for 5 ms while another, with a core to spare, waits to start.
SWITCH_SECONDS = 1e-4

log = logging.getLogger(__name__)
_connected: "weakref.WeakValueDictionary[int, Any]" = weakref.WeakValueDictionary()


def note_connection(block: object) -> None:
    """Tie ``block``, and any block that it is being given a message connection to, to their flowgraph.

    GNU Radio keeps only the C++ half of a Python block, and crashes once the Python half has been collected. Its
    ``connect`` offers no hook but the call to ``to_basic_block``, so the flowgraph is found among the callers.
    """
    frame = inspect.currentframe()
    for _ in range(CALLERS_SEARCHED):
        frame = frame and frame.f_back
        in_gnuradio = frame and frame.f_globals.get("__name__") == gr.hier_block2.__module__
        names = frame.f_locals if frame and in_gnuradio else {}  # reading a frame's names keeps their values alive
        if isinstance(owner := names.get("self"), gr.hier_block2) and owner is not block:
            for kept in (block, names.get("dst")):
                if hasattr(kept, "to_basic_block") and kept is not owner:
                    vars(owner).setdefault("_resdoa_blocks", {})[id(kept)] = _connected[id(kept)] = kept
            return


def blocks_by_alias() -> dict[str, Any]:
    """The blocks that :func:`note_connection` has met.

    A message port names its subscribers only by alias, and GNU Radio's own registry is not open to Python.
    """
    blocks = (reference() for reference in _connected.valuerefs())
    return {block.alias(): block for block in blocks if block is not None and hasattr(block, "nmsgs")}


def has_ended(block: Any) -> bool:
    """Whether ``block`` ran out of work. ``stop`` is called alike for that, for ``lock()`` and for ``stop()``."""
    detail = block.detail()
    return bool(detail and (detail.done() or block.finished()))


def free_with(block: gr.hier_block2) -> None:
    """Take a hierarchical block apart once Python lets go of it.

    A connection to one of its own message ports holds a reference to itself, which would keep its buffers for good,
    and ``disconnect_all`` leaves such connections alone.
    """
    hierarchy, connections = block._impl, []

    def connect(*ends: Any) -> None:
        hierarchy.primitive_msg_connect(*ends)
        connections.append(ends)

    def take_apart() -> None:
        for ends in connections:
            with suppress(RuntimeError, ValueError):  # it finds no subscription on a hierarchical port
                hierarchy.primitive_msg_disconnect(*ends)
        hierarchy.disconnect_all()

    block.primitive_msg_connect = connect
    weakref.finalize(block, take_apart).atexit = False


def hide_docstring_from_companion(block_class: type) -> None:
    """Companion reads docstrings in a process of its own, and shows them raggedly under a block's own documentation."""
    if "__worker__" in sys.modules:
        block_class.__doc__ = None


_address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_memory_at = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_ssize_t, ctypes.c_int)(
    ("PyMemoryView_FromMemory", ctypes.pythonapi)
)
_WRITABLE = 0x200


def port_buffers(signature: Any, capsules: list[Any], counts: list[int]) -> list[np.ndarray]:
    """The ports' buffers as arrays. GNU Radio's own way defines a new class for every port on every call."""
    return [
        np.frombuffer(_memory_at(_address_in(capsule, None), count * item.itemsize, _WRITABLE), item)
        for capsule, item, count in zip(capsules, signature.port_types(len(capsules)), counts, strict=True)
    ]


def name_handler(block: object, name: str, handler: Any) -> None:
    """GNU Radio finds a message handler as the block's attribute of the handler's name, so make it one."""
    handler.__name__ = name
    setattr(block, name, handler)


def _log_refusals(kind: type[BaseException], error: BaseException, traceback: Any) -> None:
    if isinstance(error, ResdoaError) and sys._getframe().f_back:  # a slot's error has callers; a fatal one has none
        log.error("%s", error)
    else:
        sys.__excepthook__(kind, error, traceback)


class _SharedSettings:
    """Two settings of the process, which hold from the first block's start to the last one's stop.

    One is a short switch interval. The other, under Qt, is an exception hook: PyQt aborts on an exception in a slot
    unless there is one, and a slider past a limit should only be told so.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._their_interval = self._our_interval = sys.getswitchinterval()

    def __enter__(self) -> None:
        with self._lock:
            self._users += 1
            if self._users == 1:
                self._apply()

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._restore()

    def _apply(self) -> None:
        self._their_interval = sys.getswitchinterval()
        sys.setswitchinterval(min(self._their_interval, SWITCH_SECONDS))
        self._our_interval = sys.getswitchinterval()
        if "PyQt5.QtWidgets" in sys.modules and sys.excepthook is sys.__excepthook__:
            sys.excepthook = _log_refusals

    def _restore(self) -> None:
        """What the program has set meanwhile stays."""
        if sys.getswitchinterval() == self._our_interval:
            sys.setswitchinterval(self._their_interval + 1e-7)  # it is stored in whole microseconds, rounded down
        if sys.excepthook is _log_refusals:
            sys.excepthook = sys.__excepthook__


process_settings = _SharedSettings()
