# SPDX-License-Identifier: GPL-3.0-or-later
"""One calibration measurement and nothing else, for ``resdoa calibrate``."""

from collections.abc import Callable, Sequence

import numpy as np
from gnuradio import gr

from ..arrays.array import Array
from ..calibration.procedure import Measuring
from ..streams.tags import WindowRun
from .base import WORK_DONE
from .covariance import covariance
from .front_end import FrontEnd
from .window_block import WindowBlock


class _Collector(WindowBlock):
    def __init__(self, elements: int, measuring: Measuring, done: Callable[[], None]) -> None:
        super().__init__(elements, None, WindowRun(0, 1, 1))
        self._measuring, self._done = measuring, done

    def process(self, inputs: Sequence[np.ndarray], outputs: Sequence[np.ndarray]) -> int:
        for _, matrices, run in self.runs(inputs[0]):
            if self._measuring.add(matrices, run):
                self._done()
                return WORK_DONE
        self.consume_each(len(inputs[0]))
        return len(inputs[0])


class reference_meter(FrontEnd):
    """Fills ``measuring`` from L streams, and calls ``done`` when it has enough. Other arguments are the finder's."""

    def __init__(
        self,
        array: Array,
        angle: float | None,
        done: Callable[[], None],
        snapshots: int,
        frequency: float | None,
        sample_rate: float | None,
        offset: float,
        bandwidth: float | None,
        remove_dc: bool,
    ) -> None:
        windows = covariance(
            array.elements, snapshots, remove_dc=remove_dc, sample_rate=sample_rate, frequency=frequency
        )
        super().__init__(array.elements, gr.io_signature(0, 0, 0), windows, sample_rate, offset, bandwidth)
        self.measuring = Measuring(array, angle)
        self.stages.append(_Collector(array.elements, self.measuring, done))
        self.connect(*self.stages)
