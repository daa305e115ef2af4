# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a command's flowgraph."""

import signal
import threading
from collections.abc import Sequence
from typing import Any


def run_flowgraph(source: Any, consumer: Any, stages: Sequence[Any], enough: threading.Event | None = None) -> bool:
    """Feed ``consumer`` from ``source`` until the streams end, ``enough`` is set, or Ctrl-C or SIGTERM comes.

    Returns whether it was interrupted. The first error in the source or in ``stages`` is raised here.
    """
    from gnuradio import gr

    top, blocks = gr.top_block(), [source, *stages]
    enough, interrupted = enough or threading.Event(), threading.Event()
    for channel in range(source.channels):
        top.connect((source, channel), (consumer, channel))
    for block in blocks:
        block.quiet = True

    def wait() -> None:
        top.wait()
        enough.set()

    handlers = {
        number: signal.signal(number, lambda *_: interrupted.set()) for number in (signal.SIGINT, signal.SIGTERM)
    }
    top.start()
    waiter = threading.Thread(target=wait)
    waiter.start()
    while not (enough.wait(0.05) or interrupted.is_set() or any(stage.failure for stage in stages)):
        pass
    top.stop()
    waiter.join()
    for number, handler in handlers.items():
        signal.signal(number, handler)
    for block in blocks:
        if block.failure:
            raise block.failure
    return interrupted.is_set()
