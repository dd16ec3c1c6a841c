import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pipeline import Score, UserError, bootstrap


def resampled(items, groups=None):
    groups = range(len(items)) if groups is None else groups
    return bootstrap.resampled(Score(np.mean(items), items=items), list(map(str, groups)))


def test_the_interval_and_the_test_agree_with_students():
    items = np.random.default_rng(0).normal(0.1, 1, 400)
    student, resamples = stats.ttest_1samp(items, 0), resampled(items)
    assert bootstrap.interval(resamples, 400) == pytest.approx(
        student.confidence_interval(), abs=0.01
    )
    assert bootstrap.p_value(resamples, 400) == pytest.approx(student.pvalue, abs=0.03)


def test_copies_within_a_group_add_no_certainty():
    items = np.random.default_rng(0).normal(size=50)
    copies = resampled(items.repeat(10), np.arange(50).repeat(10))
    assert copies == pytest.approx(resampled(items), abs=1e-6)


@pytest.mark.parametrize("groups", [3, 8, 40])
def test_equal_models_are_rarely_told_apart(groups, monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 200)
    noise = np.random.default_rng(0).normal(size=(200, groups))
    resamples = [resampled(row) for row in noise]
    assert np.mean([bootstrap.p_value(values, groups) < 0.05 for values in resamples]) < 0.09
    intervals = [bootstrap.interval(values, groups) for values in resamples]
    assert np.mean([low < 0 < high for low, high in intervals]) > 0.91


def test_counts_are_summed_before_the_formula():
    score = Score(75, items=[(1, 1), (2, 3)], formula=lambda sums: 100 * sums[0] / sums[1])
    assert set(bootstrap.resampled(score, ["a", "b"])) == {100, 75, 66.66667}


@pytest.mark.parametrize("items", [[0, 1], [50]])
def test_items_that_do_not_give_the_value_are_refused(items):
    with pytest.raises(UserError, match="items"):
        bootstrap.resampled(Score(50, items=items), ["a", "b"])


@given(st.lists(st.integers(-5, 5), min_size=2, max_size=20))
def test_the_test_is_symmetric_and_the_interval_within_the_data(differences):
    low, high = bootstrap.interval(differences, 10)
    assert min(differences) <= low <= high <= max(differences)
    assert (
        0
        < bootstrap.p_value(differences, 10)
        == bootstrap.p_value(np.negative(differences), 10)
        <= 1
    )


def test_on_few_groups_the_test_agrees_with_the_interval():
    resamples = resampled([1, 1, 1, 1, 50])
    assert bootstrap.interval(resamples, 5).low < 0
    assert bootstrap.p_value(resamples, 5) > 0.05
