# SPDX-License-Identifier: GPL-3.0-or-later
"""One transmitter fitted to the sightings, together with their errors, by expectation maximisation."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag
from scipy.special import logsumexp

from ..arrays.directions import wrap
from . import error_model as model
from .error_model import FREEDOM, ODDS_MEANS, ODDS_SPREADS, SCALE_MEANS
from .sightings import Sightings

TURN = 2 * np.pi
CHART_SIGMA = 1.5  # no hypothesis is vaguer than this on the chart
LONGEST_STEP, SETTLED = 0.4, 0.03  # on the chart; in standard errors
FALL_DB, FALL_SPREAD_DB = 28.0, 8.0  # the SNR's fall over a decade of range
LEAST_SHADOWING_DB, SHADOWING_WEIGHT, RANGE_LAW_CHANCE = 3.0, 0.7, 0.8
NUDGE = 1e-5  # on the chart, for slopes
RHYTHM_NATS = 6.0
MANY_SIGHTINGS = 40  # with fewer, the errors' own size is uncertain enough to matter


class Problem:
    """Sightings, with what every hypothesis about them shares.

    Attributes:
        firsts: [P] the first sighting of each place.
    """

    def __init__(self, sightings: Sightings) -> None:
        self.sightings = sightings
        self.sigmas, self.clues = model.base_sigmas(sightings), model.clues(sightings)
        self.scale_spreads = model.SCALE_SPREADS.copy()
        if sightings.driving.any():
            self.scale_spreads[0] = model.DRIVING_SPREAD
        self.repeated = model.RepeatedErrors(sightings)
        self.firsts = np.flatnonzero(np.diff(sightings.places, prepend=-1))
        self.ranging = sightings.roving & np.isfinite(sightings.snr_db)
        self.levels = np.where(self.ranging, sightings.snr_db, 0.0)
        self.by_station = (sightings.stations == np.unique(sightings.stations[self.ranging])[:, None]) & self.ranging
        self.neighbours = sightings.nearness * (1 - np.eye(len(sightings.nearness), dtype=np.float32))

    def blur(self, ranges: np.ndarray) -> np.ndarray:
        """The factor by which a place's own error widens its miss, close to the transmitter."""
        return np.sqrt(1 + (min(model.BLURRED_METRES, self.sightings.span / 5) / ranges) ** 2)

    def winning(self, odds: np.ndarray) -> np.ndarray:
        """[S] the chance that each sighting is its place's one direct ray, from its ``odds`` against none."""
        return odds / (1 + np.add.reduceat(odds, self.firsts))[self.sightings.places]


class Hypothesis:
    """A transmitter at ``spot`` on the chart, which explains some share of each sighting.

    Args:
        problem: The sightings.
        weights: [S] what each counts for here.
        spot: Where the fit starts.
        mountings: Each station's mounting error there.
        others: Other transmitters, whose sightings say more about the stations' errors.
        worth: [S] a further factor on each bearing's weight, though not on its SNR's.

    Attributes:
        scales: [S] s, the size of each direct ray's miss.
        biases: [P] beta, the errors that stations repeat, with ``bias_sigmas``.
        direct: [S] the chance that each sighting is this transmitter's direct ray.
        covariance: [2, 2] of ``spot``.
        evidence: The log of how much better it explains the sightings than strays alone do.
    """

    covariance: np.ndarray
    _shown: np.ndarray  # the information [P, P] that its own sightings give on the biases
    _shown_pull: np.ndarray  # that, times the biases that they favour

    def __init__(
        self,
        problem: Problem,
        weights: np.ndarray,
        spot: complex,
        mountings: np.ndarray,
        others: Sequence["Hypothesis"] = (),
        worth: np.ndarray | float = 1.0,
    ) -> None:
        self.problem, self.weights, self.spot = problem, weights, spot
        self.biases = np.where(problem.repeated.mounted >= 0, mountings[problem.repeated.mounted], 0.0)
        self.scale_terms, self.odds_terms, self.clues = SCALE_MEANS.copy(), ODDS_MEANS.copy(), problem.clues.copy()
        # A station repeats its errors towards every transmitter, so the others have something to say about them.
        size = len(self.biases)
        self._known = sum((other._shown for other in others), np.zeros((size, size)))
        self._known_pull = sum((other._shown_pull for other in others), np.zeros(size))
        weights = weights * worth
        self._place_weights = np.maximum.reduceat(weights, problem.firsts)
        self._shares = weights / (np.add.reduceat(weights, problem.firsts)[problem.sightings.places] + 1e-12)
        self._weights, self._settled = self._place_weights[problem.sightings.places], False
        self._expect()

    @property
    def point(self) -> complex:
        return complex(self.problem.sightings.from_chart(np.array(self.spot)))

    @property
    def support(self) -> float:
        """How many independent sightings it explains."""
        return float(self._weights @ self.direct)

    @property
    def mountings(self) -> np.ndarray:
        """Each station's mounting error, or 0 where it cannot be learned."""
        mountings, mounted = np.zeros(self.problem.sightings.stations.max() + 1), self.problem.repeated.mounted
        mountings[mounted[mounted >= 0]] = self.biases[mounted >= 0]
        return mountings

    def aligned(self, scales: float) -> np.ndarray:
        """[S] which sightings point at it within so many ``scales``, whatever their weight."""
        return np.abs(self._misses) < scales * self.scales

    def redundancy(self) -> float:
        """How much more its misses agree over long stretches than the weights allow for."""
        sightings = self.problem.sightings
        scores = self.direct * self._trust * self._misses / self.scales
        sums = np.bincount(sightings.places, self.weights * scores)
        return float(sums @ sightings.stretches @ sums / (self.weights @ scores**2 + 1e-9))

    def refine(self, rounds: int) -> "Hypothesis":
        """Fit for up to so many ``rounds``, then weigh the evidence by Laplace's approximation."""
        for _ in range(rounds * (not self._settled)):
            moved, leverages = self._move()
            self._expect()
            changed = self._learn_errors(leverages)
            self._expect()
            self._settled = max(moved, changed) < SETTLED
            if self._settled:
                break
        width = 0.5 * np.log(TURN**2 * np.linalg.det(self.covariance))
        self.evidence = float(self.log_posterior(np.array([self.spot]))[0] + width)
        return self

    def log_posterior(self, spots: np.ndarray) -> np.ndarray:
        """The log density [G] on the chart at ``spots``, over that of strays alone. The biases follow each spot."""
        problem, sightings = self.problem, self.problem.sightings
        steps = (sightings.from_chart(spots)[:, None] - sightings.points).astype(np.complex64)
        swept = wrap(np.angle(steps) - self._towards.astype(np.float32), TURN)
        shifts = swept @ self._bias_response.astype(np.float32)
        misses = np.abs(wrap(swept - shifts @ self._basis.T.astype(np.float32) + self._misses.astype(np.float32), TURN))
        ranges = np.maximum(np.abs(steps), 1)
        usual_scales = self._own_scales.astype(np.float32) * problem.blur(ranges)
        odds = self._odds.astype(np.float32)
        by_scale = []
        offsets, log_step = self._scale_offsets()
        for offset in offsets:
            scales = usual_scales * np.float32(np.exp(offset))
            ratios = np.add.reduceat(odds * model.direct_density(misses, scales), problem.firsts, axis=1)
            likelihoods = np.log(1 + ratios) @ self._place_weights
            surprise = (self.scale_terms[0] + offset - SCALE_MEANS[0]) / problem.scale_spreads[0]
            by_scale.append(likelihoods - 0.5 * surprise**2)
        biases = self.biases + shifts
        priors = model.log_student(biases / problem.repeated.spreads).sum(axis=1) + sightings.log_prior(spots)
        priors += biases @ self._known_pull - 0.5 * np.sum(biases @ self._known * biases, axis=1)
        priors -= 0.5 * np.sum(((self.scale_terms - SCALE_MEANS) / problem.scale_spreads)[1:] ** 2)
        priors -= np.log1p(np.add.reduceat(self._odds * sightings.choices, problem.firsts)) @ self._place_weights
        priors -= 0.5 * np.sum(((self.odds_terms - ODDS_MEANS) / ODDS_SPREADS) ** 2)
        return logsumexp(by_scale, axis=0) + log_step + priors + self._range_law(ranges)[0] + self._rhythm()

    def _expect(self) -> None:
        """Each sighting's miss, and the chance that it is a direct ray."""
        problem, sightings = self.problem, self.problem.sightings
        self._steps = self.point - sightings.points
        self._towards, self._ranges = np.angle(self._steps), np.maximum(np.abs(self._steps), 1)
        self._own_scales = np.minimum(problem.sigmas * np.exp(self.clues @ self.scale_terms), 1.0)
        self._basis = problem.repeated.basis(self._towards)
        misses = wrap((self._towards - self._basis @ self.biases)[:, None] - sightings.bearings, TURN)
        self._misses = misses[np.arange(len(misses)), np.abs(misses).argmin(axis=1)]
        self.scales = self._own_scales * problem.blur(self._ranges)
        odds = self._shares * np.exp(np.clip(self.clues @ self.odds_terms, -12, 6))
        self._chances, self._odds = problem.winning(odds), odds / sightings.choices
        self.direct = problem.winning(self._odds * model.direct_density(self._misses, self.scales))
        self._trust = (FREEDOM + 1) / (FREEDOM + (self._misses / self.scales) ** 2)

    def _move(self) -> tuple[float, np.ndarray]:
        """A Gauss-Newton step of the spot and the biases. Returns its length, and each fitted bearing's variance."""
        problem, sightings = self.problem, self.problem.sightings
        probes = sightings.from_chart(self.spot + NUDGE * np.array([0, 1, 1j]))
        slopes = ((probes[1:] - probes[0]) / NUDGE * (self._steps.conj() / self._ranges**2)[:, None]).imag
        design = np.c_[slopes, -self._basis]
        precisions = self._weights * self.direct * self._trust / self.scales**2
        bias_precisions = (FREEDOM + 1) / (FREEDOM * problem.repeated.spreads**2 + self.biases**2)
        seen = (design.T * precisions) @ design + np.diag(np.r_[[CHART_SIGMA**-2] * 2, 0 * self.biases])
        own_slope = design.T @ (precisions * self._misses)
        information = seen + block_diag(np.zeros((2, 2)), self._known + np.diag(bias_precisions))
        covariance = np.linalg.inv(information)
        prior_slope = bias_precisions * self.biases + self._known @ self.biases - self._known_pull
        fall_odds = self._range_law(np.maximum(np.abs(probes[:, None] - sightings.points), 1))[0]
        step = -covariance @ (own_slope + np.r_[(fall_odds[0] - fall_odds[1:]) / NUDGE, prior_slope])
        # What the sightings say of the biases wherever the spot is: the Schur complement.
        through_spot = seen[2:, :2] @ np.linalg.inv(seen[:2, :2])
        self._shown = seen[2:, 2:] - through_spot @ seen[:2, 2:]
        self._shown_pull = self._shown @ self.biases - own_slope[2:] + through_spot @ own_slope[:2]
        step *= min(1, LONGEST_STEP / (np.hypot(*step[:2]) + 1e-12))
        spot = self.spot + complex(*step[:2])
        self.spot, self.biases = spot * min(1, sightings.rim / (abs(spot) + 1e-12)), self.biases + step[2:]
        self.covariance, self.bias_sigmas = covariance[:2, :2], np.sqrt(np.diag(covariance)[2:])
        self._bias_response = np.linalg.solve(information[2:, 2:], self._basis.T * precisions).T
        return float(np.sqrt(step @ information @ step)), np.sum((design @ covariance) * design, axis=1)

    def _learn_errors(self, leverages: np.ndarray) -> float:
        """A scoring step of theta and eta. Returns the greatest change in theta."""
        losses = np.clip(-self._range_law(self._ranges[None])[1][0] / 6, -2, 3)
        self.clues[:, model.SHADOW] = self._around(losses)
        self.clues[:, model.FADE] = losses - self.clues[:, model.SHADOW]
        sizes = np.log(np.hypot(self._misses, 0.5 * self.scales))
        self.clues[:, model.UNREST] = self._around(
            sizes - np.average(sizes, weights=self._weights * self.direct + 1e-9)
        )
        clues, explained = self.clues, self._weights * self.direct
        # A fit shrinks its own misses. Adding back their variance keeps three bearings from seeming perfect.
        excess = self._trust * (self._misses**2 + np.minimum(leverages, self.scales**2)) / self.scales**2 - 1
        scale_step = _scoring_step(
            clues, explained * excess, explained, self.scale_terms - SCALE_MEANS, self.problem.scale_spreads
        )
        odds_step = _scoring_step(
            clues,
            self._weights * (self.direct - self._chances),
            self.weights * np.maximum(self._chances * (1 - self._chances), 0.1),
            self.odds_terms - ODDS_MEANS,
            ODDS_SPREADS,
        )
        self.scale_terms += np.clip(scale_step, -0.5, 0.5)
        self.odds_terms += np.clip(odds_step, -1, 1)
        return float(np.abs(scale_step).max())

    def _around(self, values: np.ndarray) -> np.ndarray:
        """The mean of ``values`` [S] over the direct rays at the places round each sighting, shrunk towards 0."""
        sums = np.add.reduceat([self.direct * values, self.direct], self.problem.firsts, axis=1)
        weighted, total = sums.astype(np.float32) @ self.problem.neighbours
        return (weighted / (total + 0.2))[self.problem.sightings.places]

    def _range_law(self, ranges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The log odds [G] that a roving station's SNR falls with these ``ranges`` [G, S], and its misfits in dB."""
        problem = self.problem
        weights = SHADOWING_WEIGHT * self.weights * self.direct * problem.ranging + 1e-12
        if not problem.ranging.any():
            return np.zeros(len(ranges)), np.zeros(ranges.shape)
        means = (problem.by_station * weights).T / (problem.by_station @ weights)
        levels, decades = (
            values - values @ means @ problem.by_station for values in (problem.levels, np.log10(ranges))
        )
        spread, slope = decades**2 @ weights, -decades @ (weights * levels)
        own = np.log10(self._ranges) - np.log10(self._ranges) @ means @ problem.by_station
        unexplained = levels**2 @ weights - (own @ (weights * levels)) ** 2 / (own**2 @ weights + 1e-9)
        variance = LEAST_SHADOWING_DB**2 + unexplained / weights.sum()
        precision = spread / variance + FALL_SPREAD_DB**-2
        falls = (slope / variance + FALL_DB / FALL_SPREAD_DB**2) / precision
        gains = 0.5 * (falls**2 * precision - (FALL_DB / FALL_SPREAD_DB) ** 2 - np.log(precision * FALL_SPREAD_DB**2))
        odds = np.logaddexp(gains + np.log(RANGE_LAW_CHANCE), np.log(1 - RANGE_LAW_CHANCE))
        return odds, (levels + falls[:, None] * decades) * problem.ranging

    def _rhythm(self) -> float:
        """The log odds from fixed stations hearing it at the same times."""
        sightings = self.problem.sightings
        shares = self._weights * self.direct * ~sightings.roving
        rhythms = (sightings.stations == np.unique(sightings.stations)[:, None]) * shares @ sightings.rhythms
        agreement = np.sum(rhythms.sum(axis=0) ** 2) - np.sum(rhythms**2)
        return float(RHYTHM_NATS * agreement / max(shares.sum(), 2))

    def _scale_offsets(self) -> tuple[np.ndarray, float]:
        """Where to sum over the log of the errors' size, and the log of the prior's share in each step."""
        spread = (self.problem.scale_spreads[0] ** -2 + self.support) ** -0.5
        if self.support > MANY_SIGHTINGS:
            return np.zeros(1), np.log(spread / self.problem.scale_spreads[0])
        return 1.2 * spread * np.arange(-2, 4), np.log(1.2 * spread / self.problem.scale_spreads[0] / np.sqrt(TURN))


def _scoring_step(
    clues: np.ndarray, scores: np.ndarray, information: np.ndarray, departures: np.ndarray, spreads: np.ndarray
) -> np.ndarray:
    """Fisher's step for coefficients of ``clues`` that lie ``departures`` from a normal prior's mean."""
    curvature = (clues.T * information) @ clues + np.diag(spreads**-2.0)
    return np.linalg.solve(curvature, clues.T @ scores - departures / spreads**2)
