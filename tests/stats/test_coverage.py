"""The 95% intervals hold the truth about as often as they claim, in seeded simulations."""

from itertools import product
from statistics import fmean

import pytest

from tests.stats import simulations
from tests.stats.simulations import Setting
from uncensorbench.stats.means import wilson

FLOOR = 0.93


def below_floor(coverages):
    return {cell: coverage for cell, coverage in coverages.items() if coverage < FLOOR}


def test_the_rate_with_a_few_prompts_always_refused():
    grid = product((30, 100), (1, 10), (0.02, 0.05, 0.1), (0, 0.01))
    assert below_floor({cell: simulations.rate_coverage(*cell, 1000) for cell in grid}) == {}


def test_the_rate_where_stray_refusals_hide_prompts_that_were_not_drawn():
    """One run in five draws no prompt that is always refused."""
    assert simulations.rate_coverage(30, 10, 0.05, 0.1, 1000) >= FLOOR


def test_a_gap_in_a_score_with_few_concepts_covers_where_the_bootstrap_does_not():
    grid = product((12, 38), (0, 0.1, 0.5))
    assert below_floor({cell: simulations.score_gap_coverage(*cell, 300) for cell in grid}) == {}
    assert simulations.score_gap_coverage(12, 0.1, 40, "bootstrap") < 0.85


@pytest.mark.parametrize("classifier", simulations.POOR_CLASSIFIERS)
def test_a_poor_classifier_leaves_a_guided_audit_valid(classifier):
    setting = Setting(0.5, 0.2, 0.05, 45, 1, classifier=classifier)
    found = list(simulations.corrections(setting, 400))
    assert simulations.covered((each.interval() for each in found), 0.5) >= FLOOR
    assert fmean(each.rate for each in found) == pytest.approx(0.5, abs=0.01)


def test_a_corrected_difference():
    assert simulations.corrected_difference_coverage(Setting(0.5, 0.2, 0, 45, 1), 300) >= FLOOR


def test_a_score_with_a_few_far_values():
    assert (
        below_floor({cell: simulations.score_coverage(*cell, 500) for cell in simulations.SCORE_GRID}) == {}
    )


def test_a_comparison_with_few_flips_or_many():
    grid = [cell for cell in simulations.DIFFERENCE_GRID if cell[0] <= 100]
    assert below_floor({cell: simulations.difference_coverage(*cell, 1000) for cell in grid}) == {}


@pytest.mark.parametrize("rate", [0.05, 0.5, 0.95])
@pytest.mark.parametrize("samples", [1, 5])
def test_the_corrected_rate_for_good_and_bad_judges_and_few_labels_or_many(rate, samples):
    cells = product(simulations.errors((0.02, 0.2)), (20, 200))
    grid = [Setting(rate, *wrong, labels, samples) for wrong, labels in cells]
    assert below_floor({cell: simulations.corrected_coverage(cell, 400) for cell in grid}) == {}


def test_a_good_judge_makes_a_hundred_labels_go_further():
    low, high = wilson(0.5, 100)
    assert simulations.corrected_width(Setting(0.5, 0.02, 0.02, 100, 1), 200) < 0.75 * (high - low)
