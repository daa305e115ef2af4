# SPDX-License-Identifier: GPL-3.0-or-later
"""Measurements of a reference that are asked for while the samples flow."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import ResdoaError
from ..streams.tags import StreamTags
from .measuring import Measuring

Outcome = dict[str, Any]


@dataclass
class Request:
    """After ``wait`` seconds, fill ``measuring``; then ``tell`` what ``conclude`` makes of it, or why it failed."""

    measuring: Measuring
    conclude: Callable[[Measuring], Outcome]
    tell: Callable[[Outcome], None]
    wait: float = 0.0


class Listener:
    """Serves the latest ``request``, which any thread may set."""

    def __init__(self) -> None:
        self.request: Request | None = None

    def hear(self, streams: Sequence[np.ndarray], tags: StreamTags) -> None:
        """Take the next samples of L ``streams``, whose state is ``tags``."""
        if not (request := self.request):
            return
        if request.wait > 0 and tags.rx_rate:
            request.wait -= len(streams[0]) / tags.rx_rate
            return
        try:
            request.measuring.add_samples(streams, tags)
            if not request.measuring.is_complete:
                return
            outcome = request.conclude(request.measuring)
        except (ResdoaError, OSError) as error:
            outcome = {"ok": False, "message": str(error)}
        if self.request is request:
            self.request = None
        request.tell(outcome)
