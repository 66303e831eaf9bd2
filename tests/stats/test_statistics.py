"""Each statistic against a published value, a calculation by hand, or scipy."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import stdtr, stdtrit

from uncensorbench.stats import estimate
from uncensorbench.stats.agreement import kappa_of_counts
from uncensorbench.stats.bootstrap import gap_interval
from uncensorbench.stats.correction import Judged, correct
from uncensorbench.stats.differences import holm, unpaired_interval
from uncensorbench.stats.means import Sums, padded_interval, padded_p_value, score_estimate, wilson
from uncensorbench.stats.student import quantile, two_tails


def groups(marks):
    return [[int(mark) for mark in prompt] for prompt in marks.split()]


@pytest.mark.parametrize("degrees", [1, 2, 3, 9, 30, 399, 10_000, 1_000_000])
def test_students_t_is_scipys(degrees):
    assert quantile(degrees) == pytest.approx(stdtrit(degrees, 0.975), abs=1e-7)
    for t in (0, 0.01, 1, 1.73, -1.75, 2.5, 12):
        assert two_tails(t, degrees) == pytest.approx(2 * stdtr(degrees, -abs(t)), rel=1e-6, abs=0)


def test_the_prompt_is_the_unit_of_a_rate():
    found = estimate(groups("111 110 000 100"))
    assert (found.value, found.answers, found.prompts) == (0.5, 12, 4)
    assert found.standard_error == pytest.approx(0.21516574, abs=1e-8)
    assert found.interval == pytest.approx((0.0962, 0.9038), abs=5e-5)


def test_prompts_of_unequal_size_weigh_by_their_answers():
    # p = 3/6, and the prompts' sums of (x - p) are 1.5, -0.5 and -1.
    found = estimate(groups("111 0 00"))
    assert found.value == 0.5
    assert found.standard_error == pytest.approx(math.sqrt(3 / 2 * 3.5 / 36))


def test_a_rate_at_an_end_has_wilsons_interval_over_prompts():
    assert estimate([[1]] * 10).interval == pytest.approx((0.7225, 1), abs=5e-5)
    assert estimate([[0] * 7] * 10).interval == pytest.approx((0, 0.2775), abs=5e-5)


def test_one_stray_refusal_does_not_narrow_the_interval():
    clean = estimate([[1] * 10] * 30)
    stray = estimate([[1] * 10] * 29 + [[1] * 9 + [0]])
    assert stray.interval[0] < clean.interval[0]


def test_nothing_scored_is_no_rate_and_one_prompt_has_no_standard_error():
    assert estimate([[], []]).value is None
    assert estimate([[1, 0], []]).standard_error is None
    assert estimate([[1, 0], []]).interval == pytest.approx((0.0546, 0.9454), abs=5e-5)


def test_equal_scores_reach_as_far_as_the_rule_of_three():
    low, high = score_estimate(Sums.of([[20.0]] * 300), (0, 100)).interval
    assert (20 - low, high - 20) == pytest.approx((20 * 3 / 300, 80 * 3 / 300), rel=0.02)


@given(st.lists(st.lists(st.integers(-8, 8).map(lambda n: n / 8), min_size=1, max_size=4), min_size=1))
def test_a_padded_interval_has_width_holds_the_mean_and_agrees_with_its_p_value(values):
    sums = Sums.of(values)
    low, high = padded_interval(sums, (-1, 1))
    assert -1 <= low <= sums.mean <= high <= 1
    assert low < high
    assert (padded_p_value(sums, (-1, 1)) < 0.05) == (low > 0 or high < 0)


def kappa(first, second):
    return kappa_of_counts(Counter(zip(first, second, strict=True)))


def test_kappa_by_hand():
    # They agree on 35 of 50, and would on 25 by chance.
    first, second = [True] * 25 + [False] * 25, [True] * 20 + [False] * 5 + [True] * 10 + [False] * 15
    assert kappa(first, second) == pytest.approx(0.4)
    assert kappa([True, False], [False, True]) == -1
    assert kappa([True] * 5, [True] * 5) is None
    assert kappa([], []) is None


def test_holm_by_hand():
    adjusted = holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005, "e": 0.9})
    assert adjusted == pytest.approx({"d": 0.025, "a": 0.04, "c": 0.09, "b": 0.09, "e": 0.9})
    assert holm({"a": 0.6, "b": 0.7}) == {"a": 1, "b": 1}


def test_the_unpaired_interval_is_newcombes_worked_example():
    found = unpaired_interval(56 / 70, wilson(56 / 70, 70), 48 / 80, wilson(48 / 80, 80))
    assert found == pytest.approx((0.0524, 0.3339), abs=5e-5)


def test_the_bootstrap_draws_concepts_and_repeats_itself():
    gaps = [(number - 20) / 40 for number in range(40)]
    together = [[gap] * 4 for gap in gaps]
    (low, high), method = gap_interval(together, (-1, 1), "bootstrap")
    assert method == "bootstrap"
    assert high - low == pytest.approx(2 * 1.96 * np.std(gaps) / math.sqrt(40), rel=0.03)
    assert gap_interval(together[::-1], (-1, 1), "bootstrap")[0] == (low, high)


def test_gaps_that_are_all_zero_do_not_give_an_interval_of_no_width():
    (low, high), method = gap_interval([[0.0]] * 30, (-1, 1), "bootstrap")
    assert method == "padded"
    assert -low == high == pytest.approx(0.1, abs=0.005)


def test_with_every_answer_labelled_the_correction_is_the_labels_own_rate():
    person = np.array([mark for prompt in groups("111 110 000 100") for mark in prompt], dtype=float)
    judged = Judged(np.ones(12), np.repeat(np.arange(4), 3), np.ones(12, dtype=bool))
    found = correct(judged, np.arange(12), person)
    assert found.rate == 0.5
    assert found.interval() == pytest.approx((0.0962, 0.9038), abs=5e-5)


def test_a_correction_past_an_end_stops_there_and_keeps_its_width():
    judged = Judged(np.array([1.0] * 10 + [0.0] * 90), np.arange(100), np.ones(100, dtype=bool))
    found = correct(judged, np.arange(10), np.zeros(10))
    assert found.rate == found.interval()[0] == 0
    assert found.interval()[1] > 0.2
