# SPDX-License-Identifier: GPL-3.0-or-later
"""The default method: a network proposes and the likelihood fits; triage accepts, or a search and the judge decide."""

import numpy as np

from ...arrays.array import Array
from ...errors import ModelError
from ..channels import Health, check_channels
from ..detection import maybe_signal, plainly_signal, window_statistics
from ..eigen import decompose
from ..likelihood.batch import Likelihood
from ..likelihood.manifold import manifold_of
from ..likelihood.steering import Manifold
from ..method import Batch, Directions, Method
from ..network.card import TriageReadout
from ..network.proposer import Proposals, Proposer
from ..network.runner import Runner
from .evidence import Case, Evidence, gather_evidence
from .search import Hypotheses, all_hypotheses, first_hypotheses, signal_ranks
from .smear import merge_smeared
from .verdict import SURE, Verdict, decide

FEWEST_SNAPSHOTS = 8
LARGEST_SKY = 2000  # grid points; on a larger array, raised sources are searched for only if elevation is asked for


class Inquiry:
    """Gathers the evidence on windows of ``array``: all that the method does before it asks the judge."""

    def __init__(self, array: Array, elevation: bool, proposer: Proposer | None) -> None:
        self.array, self.elevation, self._proposer = array, elevation, proposer

    def open(
        self, likelihood: Likelihood, statistics: np.ndarray, wanted: np.ndarray, frequency: float | None
    ) -> tuple[Case, np.ndarray]:
        """The case of a batch, and the indices of those ``wanted`` windows [N] that may hold a signal."""
        elements = likelihood.elements
        windows = np.flatnonzero(wanted & maybe_signal(statistics, elements, likelihood.snapshots))
        if self._proposer and elements == self.array.elements:
            proposals = self._proposer.propose(likelihood, windows, frequency)
        else:
            proposals = Proposals.none(len(wanted), elements)
        return Case(likelihood, statistics, signal_ranks(likelihood), proposals), windows

    def first_look(self, case: Case, windows: np.ndarray) -> tuple[Evidence, list[Hypotheses]]:
        first = first_hypotheses(case.likelihood, windows, case.proposals)
        return gather_evidence(case, first, searched=False), first

    def search(self, case: Case, windows: np.ndarray, first: list[Hypotheses], sky: Manifold | None) -> Evidence:
        raised = case.likelihood.on(sky) if sky else None
        rivals = all_hypotheses(case.likelihood, raised, windows, case.proposals, case.ranks, first)
        return gather_evidence(case, rivals, searched=True)

    def sky(self, frequency: float | None, channels: tuple[int, ...] | None = None) -> Manifold | None:
        """Where a raised source may lie, if elevation would spoil its angle but is not asked for."""
        if self.elevation or not self.array.sees_elevation:
            return None
        sky = manifold_of(self.array, frequency, True, channels)
        return sky if len(sky.grid) <= LARGEST_SKY else None


class Judged(Method):
    """Lets ``triage``, read by ``readout``, settle what it can of the first fits, and the ``judge`` the rest."""

    def __init__(self, inquiry: Inquiry, triage: Runner, readout: TriageReadout, judge: Runner) -> None:
        self._inquiry, self._triage, self._judge = inquiry, triage, judge
        self._gates = np.transpose(readout.gates)

    def check(self, frequency: float | None, snapshots: float | None) -> None:
        if snapshots is not None and snapshots < FEWEST_SNAPSHOTS:
            raise ModelError(
                f"telling sources from noise takes at least {FEWEST_SNAPSHOTS} snapshots, not {snapshots:g}: use "
                "longer windows, or the method music with a given number of sources"
            )

    def locate(self, batch: Batch) -> Directions:
        likelihood = batch.likelihood
        statistics = window_statistics(likelihood)
        health = check_channels(likelihood, statistics)
        healthy = np.ones(len(statistics), bool)
        healthy[health.windows] = False
        found = self._try(likelihood, statistics, healthy, batch.frequency, batch.bandwidths, None)
        for good in np.unique(~health.bad, axis=0) if len(health.windows) else ():
            if good.sum() > 1:
                alike = (health.bad != good).all(axis=1)
                self._try_mended(batch, Health(*(part[alike] for part in health)), good, found)
        found.bad_channels[health.windows] = health.bad
        return found

    def _try(
        self,
        likelihood: Likelihood,
        statistics: np.ndarray,
        wanted: np.ndarray,
        frequency: float | None,
        bandwidths: np.ndarray,
        channels: tuple[int, ...] | None,
    ) -> Directions:
        """A first hypothesis for each window, and a search where triage doubts it."""
        inquiry, verdict = self._inquiry, Verdict.empty(len(wanted), likelihood.elements)
        case, windows = inquiry.open(likelihood, statistics, wanted, frequency)
        if not len(windows):
            return verdict.found
        evidence, first = inquiry.first_look(case, windows)
        decide(evidence, self._triage(evidence.inputs), verdict)
        present = verdict.presence > np.interp(likelihood.elements, *self._gates)
        present |= wanted & plainly_signal(statistics, likelihood.elements, likelihood.snapshots)
        if len(doubted := windows[(present & (verdict.final < SURE))[windows]]):
            evidence = inquiry.search(case, doubted, first, inquiry.sky(frequency, channels))
            decide(evidence, self._judge(evidence.inputs), verdict)
        verdict.found.vectors[~present] = verdict.found.fit[~present] = np.nan
        merge_smeared(
            verdict.found, bandwidths, likelihood.eigen.values, likelihood.settings, likelihood.manifold.sharpness
        )
        return verdict.found

    def _try_mended(self, batch: Batch, health: Health, good: np.ndarray, found: Directions) -> None:
        """Try ``health``'s windows on their ``good`` channels alone, each brought to one level."""
        windows, whole, inquiry = health.windows, batch.likelihood, self._inquiry
        levelled = batch.covariances[windows] * (health.gains[:, :, None] * health.gains[:, None, :])
        channels = tuple(np.flatnonzero(good).tolist())
        manifold = manifold_of(inquiry.array, batch.frequency, inquiry.elevation, channels)
        eigen = decompose(levelled[:, good][:, :, good].astype(np.complex64))
        likelihood = Likelihood(eigen, manifold, whole.stretch[windows], whole.snapshots[windows])
        wanted = np.ones(len(windows), bool)
        mended = self._try(
            likelihood, window_statistics(likelihood), wanted, batch.frequency, batch.bandwidths[windows], channels
        )
        found.vectors[windows, : len(channels) - 1] = mended.vectors
        found.errors[windows, : len(channels) - 1] = mended.errors
