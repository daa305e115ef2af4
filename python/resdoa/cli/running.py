# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a command's flowgraph."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .output import POLL_SECONDS, abandonable_output


def run_flowgraph(source: Any, consumer: Any, stages: Sequence[Any], enough: threading.Event | None = None) -> bool:
    """Feed ``consumer`` from ``source`` until the streams end, ``enough`` is set, or Ctrl-C or SIGTERM comes.

    Returns whether it was interrupted. The first error in the source or in ``stages`` is raised here.
    """
    from gnuradio import gr

    top, blocks, enough = gr.top_block(), [source, *stages], enough or threading.Event()
    for channel in range(source.channels):
        top.connect((source, channel), (consumer, channel))
    for block in blocks:
        block.quiet = True

    def wait() -> None:
        top.wait()
        enough.set()

    with interruptible() as interrupted:
        top.start()
        waiter = threading.Thread(target=wait)
        waiter.start()
        while not (enough.wait(POLL_SECONDS) or interrupted.is_set() or any(stage.failure for stage in stages)):
            pass
        top.stop()
        waiter.join()
    for block in blocks:
        if block.failure:
            raise block.failure
    return interrupted.is_set()


@contextmanager
def interruptible() -> Iterator[threading.Event]:
    """Gives an event that Ctrl-C and SIGTERM set. Soon after that, standard output no longer waits for its reader."""
    interrupted = threading.Event()
    handlers = {
        number: signal.signal(number, lambda *_: interrupted.set()) for number in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        with abandonable_output(interrupted):
            yield interrupted
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
