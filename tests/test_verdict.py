# SPDX-License-Identifier: GPL-3.0-or-later
"""Each rule that turns the judge's outputs into a window's sources, on evidence made up for it."""

import numpy as np
import pytest
from gnuradio.resdoa.estimation.judge import verdict
from gnuradio.resdoa.estimation.judge.evidence import Evidence, Pool
from gnuradio.resdoa.estimation.judge.inputs import NEIGHBOURS
from gnuradio.resdoa.estimation.likelihood.fits import FIT_RECORD, SOURCE_RECORD
from scipy.special import logit


def decided(*hypotheses, elements=8, quality=1.0, holds=None, log_errors=0.0, pull=0.0, bound=0.0):
    """Each hypothesis lists its candidates' chances, strongest first. Candidate c of them all lies at x = c."""
    chances = np.concatenate(hypotheses)
    count, firsts = len(chances), np.cumsum([0, *map(len, hypotheses)])
    fits, sources = np.zeros(len(hypotheses), FIT_RECORD), np.zeros(count, SOURCE_RECORD)
    fits["quality"], sources["x"], sources["power"] = quality, np.arange(count), 1 / np.arange(1, count + 1)
    sources["rate"] = sources["across_y"] = 1
    pool = Pool(np.zeros(len(fits), np.intp), np.zeros(len(fits), np.intp), firsts, fits, sources)
    scales, offsets = np.full((count, 2), 0.02), np.ones((count, len(NEIGHBOURS), 2), np.float32)
    inputs, bounds = np.zeros((count, 1), np.float32), np.full((count, 2), bound)
    outputs = np.zeros((count, verdict.OUTPUTS), np.float32)
    outputs[:, : verdict.IS_PRESENT] = logit(chances)[:, None]
    outputs[:, verdict.LOG_ERROR], outputs[:, verdict.FIRST_PULL] = log_errors, pull
    result = verdict.Verdict.empty(1, elements)
    verdict.decide(Evidence(pool, inputs, scales, offsets, bounds, np.arange(len(fits)) == holds), outputs, result)
    return result


def chosen(*hypotheses, **settings):
    places = decided(*hypotheses, **settings).found.vectors[0, :, 0]
    return places[~np.isnan(places)].tolist()


def test_the_most_expected_hits_win_and_a_signal_always_gets_a_direction():
    assert chosen([0.99], [0.95, 0.6]) == [1, 2]
    assert chosen([0.05], [0.2]) == [1]


def test_a_doubtful_candidate_is_dropped_and_counts_against_its_fit():
    assert chosen([0.9, 0.1]) == [0]
    assert chosen([0.85], [0.95, 0.1]) == [0]


@pytest.mark.parametrize("doubt", [{"quality": 0.5}, {"elements": 3}], ids=["poor fit", "no spare element"])
def test_a_further_source_needs_better_odds_where_the_fit_proves_less(doubt):
    assert chosen([0.99, 0.6], **doubt) == [0] and chosen([0.99, 0.8], **doubt) == [0, 1]


def test_of_like_hypotheses_the_sharper_wins_unless_the_likelihoods_model_holds():
    assert chosen([0.99], [0.99], log_errors=[0, -1]) == [1]
    assert chosen([0.95], [0.99], log_errors=[0, -1], holds=0) == [0]


def test_a_correction_shrinks_with_the_fit():
    moves = [decided([0.9], pull=0.2, quality=quality).found.vectors[0, 0, 1] for quality in (1.0, 0.5)]
    assert moves == pytest.approx([0.2, 0.05])


def test_no_error_bar_falls_under_a_sharp_bound():
    errors = [decided([0.9], bound=bound).found.errors[0, 0, 0] for bound in (0.01, 0.03, 0.3)]
    assert errors == pytest.approx([0.02, 0.03, 0.02])


def test_a_hypothesis_is_spared_the_search_only_if_every_candidate_is_sure():
    assert decided([0.9999, 0.99]).final[0] < verdict.SURE < decided([0.9999, 0.9999]).final[0]
