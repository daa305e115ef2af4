# SPDX-License-Identifier: GPL-3.0-or-later
"""From one slab's cells to its clusters. A slab is searched without regard to any other."""

import logging
from typing import NamedTuple

import numpy as np

from ..estimation.estimator import Estimator
from ..streams.bad_channels import BadChannelWatch
from .artefacts import without_artefacts
from .clusters import Cluster, gather
from .filter_bank import FilterBank
from .noise import Noise, measure_noise, remove_offsets
from .patch_angles import locate
from .patches import PatchFinder
from .records import Waterfall
from .tuning import FEWEST_BINS, FEWEST_FRAMES, Tuning
from .waterfall import draw

DIRECTIONS = 73  # in which noise is compared, to tell whether it comes from all round
PERSISTENTLY_BAD = 10  # patches, of which a steady signal gives about five a second

log = logging.getLogger(__name__)


class Searched(NamedTuple):
    """What a slab of so many ``frames`` held."""

    frames: int
    clusters: list[Cluster]
    waterfall: Waterfall | None


class SlabSearch:
    """Searches slabs of at most ``frames`` by ``bins`` cells, one at a time."""

    def __init__(self, estimator: Estimator, bins: int, frames: int, remove_dc: bool) -> None:
        self._estimator, self._remove_dc = estimator, remove_dc
        self._finder = PatchFinder(estimator.array.elements, bins, frames)
        self._watch = BadChannelWatch(estimator.array.elements, PERSISTENTLY_BAD)

    def search(self, cells: np.ndarray, tuning: Tuning, first_frame: int, row_seconds: float | None) -> Searched:
        """Search ``cells``, and draw them if ``row_seconds`` is given."""
        array = self._estimator.array
        cells[~np.isfinite(cells[:, :, 0]).all(axis=1)] = 0  # the FFT spreads a bad sample over its whole frame
        if self._remove_dc:
            remove_offsets(cells, tuning.bins)
        responses = array.steering(np.linspace(*array.field_of_view, DIRECTIONS), tuning.tags.rx_freq)
        phases = np.exp(1j * np.angle(tuning.gains(0.0)))  # levelling the noise takes the gains' sizes out
        noise = measure_noise(cells, tuning.bins, responses * phases)
        patches = self._finder.find(cells, noise, draw=bool(row_seconds))
        patches = without_artefacts(patches, cells, noise, self._remove_dc)
        if estimates := locate(patches, cells, noise, tuning, self._estimator):
            for warning in self._watch.warnings(estimates):
                log.warning(warning)
        clusters = gather(patches, cells, noise, first_frame)
        waterfall = draw(self._finder.powers, clusters, tuning, first_frame, row_seconds) if row_seconds else None
        return Searched(len(cells), clusters, waterfall)


def compile_kernels() -> None:
    """Run each once, on a carrier in a tiny slab."""
    samples = np.random.default_rng(0).standard_normal((2, 2 * FEWEST_BINS * FEWEST_FRAMES), np.float32)
    bank = FilterBank(2, FEWEST_BINS, FEWEST_FRAMES)
    bank.push(samples.view(np.complex64) + 9, 0)
    noise = Noise(np.ones(FEWEST_BINS), np.eye(2), np.eye(2))
    PatchFinder(2, FEWEST_BINS, FEWEST_FRAMES).find(bank.take(), noise, draw=False)
