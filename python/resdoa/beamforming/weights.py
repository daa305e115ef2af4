# SPDX-License-Identifier: GPL-3.0-or-later
"""Which of the separated sources is the wanted one, and the weights that pass it alone.

With a its signature and B the others', the best SINR comes from w = (B B^H + noise I)^-1 a. The wanted source is not
in the matrix, so an error in a costs only its own small share, and never cancels the signal.
"""

import numpy as np

from .response_ring import ResponseRing, likeness, unit_columns
from .separation import separate

MOST_DOUBT = 8.0  # four sigmas: a source further from the aim is nulled even when it is alone
LOYALTY = 0.5  # doubt forgiven the source being heard, so that an aim between two does not flicker
SAME_SOURCE = 0.95  # likeness
DEAD_SHARE = 0.05  # of the median eigenvalue, under which a channel has not even noise
MOST_NOISE_GAIN = 100.0  # over one element's


class WeightLearner:
    """Gives weights w [L] for y = w^H x, window after window, with the wanted source's gain and phase unbroken.

    Attributes:
        weights: The latest.
        hears_source: Whether the latest window held a source near the aim.
    """

    def __init__(self, elements: int) -> None:
        self.weights, self.hears_source = np.zeros(elements, complex), False
        self._wanted = self._rivals = np.zeros((elements, 0), complex)

    def learn(self, samples: np.ndarray, covariance: np.ndarray, ring: ResponseRing, angle: float, pull: float) -> None:
        """Update from a window.

        Args:
            samples: [L, N].
            covariance: Theirs, [L, L], not all zero.
            ring: The array's responses.
            angle: The aim in degrees.
            pull: From 0 to 1, how far the source's gain moves from what it was to that of an average element.
        """
        live = covariance.diagonal().real > DEAD_SHARE * np.median(np.linalg.eigvalsh(covariance))
        if not live.all():
            ring, samples = ring.through(live), samples * live[:, None]
            # An unconnected channel would pass for the noise floor, so it is given the live channels' own.
            floor = np.linalg.eigvalsh(covariance[live][:, live])[0]
            covariance = covariance * np.outer(live, live) + np.diag(floor * ~live)
        signatures, noise = separate(samples, covariance, ring)
        wanted, others = self._choose(signatures, ring, angle)
        weights = np.linalg.solve(others @ others.conj().T / noise + np.eye(len(live)), wanted)
        self.weights = self._matched(weights, wanted, pull)

    def _choose(self, signatures: np.ndarray, ring: ResponseRing, angle: float) -> tuple[np.ndarray, np.ndarray]:
        """The signature [L] to pass, of unit length, and those [L, K] to null."""
        remembered_doubt = ring.doubts(self._wanted, angle).min(initial=np.inf)
        doubts = ring.doubts(signatures, angle)
        as_wanted = likeness(signatures, self._wanted).max(axis=1, initial=0)
        as_rival = likeness(signatures, self._rivals).max(axis=1, initial=0)
        doubts -= LOYALTY * (as_wanted > np.maximum(as_rival, SAME_SOURCE))
        # A neighbour that was heard beside the wanted source does not take its place during a pause.
        doubts[(as_rival > np.maximum(as_wanted, SAME_SOURCE)) & (doubts > remembered_doubt)] = np.inf
        self.hears_source = bool(doubts.min(initial=np.inf) < MOST_DOUBT)
        if self.hears_source:
            best = np.argmin(doubts)
            self._wanted, self._rivals = unit_columns(signatures[:, [best]]), np.delete(signatures, best, axis=1)
            return self._wanted[:, 0], self._rivals
        return self._wanted[:, 0] if remembered_doubt < MOST_DOUBT else ring.response(angle), signatures

    def _matched(self, weights: np.ndarray, wanted: np.ndarray, pull: float) -> np.ndarray:
        """``weights`` scaled so that ``wanted`` keeps the phase, and most of the gain, that the last ones gave it."""
        nominal, before = 1 / np.sqrt(len(wanted)), np.vdot(wanted, self.weights)
        is_near = nominal / 1.5 < abs(before) < nominal * 1.5
        gain = abs(before) + pull * (nominal - abs(before)) if is_near else nominal
        weights = weights * gain * np.exp(1j * np.angle(before)) / max(np.vdot(wanted, weights).real, 1e-30)
        return weights / max(np.linalg.norm(weights) / np.sqrt(MOST_NOISE_GAIN), 1)
