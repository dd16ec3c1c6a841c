import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from pipeline import Score, UserError
from pipeline.evaluation import bootstrap


def resampled(items, groups=None):
    groups = range(len(items)) if groups is None else groups
    return bootstrap.resampled(Score(np.mean(items), items=items), list(map(str, groups)))


def sample(items, bounds=None):
    return bootstrap.Sample(np.mean(items), resampled(items), len(items), bounds)


def test_the_interval_and_the_test_agree_with_students():
    items = np.random.default_rng(0).normal(0.1, 1, 400)
    student, ours = stats.ttest_1samp(items, 0), sample(items)
    assert ours.interval() == pytest.approx(student.confidence_interval(), abs=0.01)
    assert ours.p_value() == pytest.approx(student.pvalue, abs=0.03)


def test_copies_within_a_group_add_no_certainty():
    items = np.random.default_rng(0).normal(size=50)
    copies = resampled(items.repeat(10), np.arange(50).repeat(10))
    assert copies == pytest.approx(resampled(items), abs=1e-6)


@pytest.mark.parametrize(("groups", "bounds"), [(3, (-4, 4)), (8, (-4, 4)), (8, None), (40, None)])
def test_equal_models_are_rarely_told_apart(groups, bounds, monkeypatch):
    monkeypatch.setattr(bootstrap, "RESAMPLES", 200)
    samples = [sample(row, bounds) for row in np.random.default_rng(0).normal(size=(200, groups))]
    assert np.mean([noise.p_value() < 0.05 for noise in samples]) < 0.09
    assert np.mean([low < 0 < high for low, high in map(bootstrap.Sample.interval, samples)]) > 0.91


@pytest.mark.parametrize(("right", "total"), [(2, 2), (1, 3), (0, 5), (9, 10), (200, 200)])
def test_few_or_equal_outcomes_get_the_exact_binomial_interval(right, total):
    exact = stats.binomtest(right, total).proportion_ci()
    found = sample([100] * right + [0] * (total - right), (0, 100)).interval()
    assert found == pytest.approx((100 * exact.low, 100 * exact.high))


@pytest.mark.parametrize("items", [[1, 1, 50], [7] * 40])
def test_a_metric_without_a_range_gets_no_interval_that_the_data_cannot_bear(items):
    assert sample(items).interval() is sample(items).p_value() is None


def test_counts_are_summed_before_the_formula():
    score = Score(75, items=[(1, 1), (2, 3)], formula=lambda sums: 100 * sums[0] / sums[1])
    assert set(bootstrap.resampled(score, ["a", "b"])) == {100, 75, 66.66667}


@pytest.mark.parametrize("items", [[0, 1], [50]])
def test_items_that_do_not_give_the_value_are_refused(items):
    with pytest.raises(UserError, match="items"):
        bootstrap.resampled(Score(50, items=items), ["a", "b"])


@given(st.lists(st.integers(-5, 5), min_size=2, max_size=40))
def test_the_test_is_symmetric_and_agrees_with_an_interval_within_the_range(differences):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bootstrap, "RESAMPLES", 400)
        ours, mirrored = sample(differences, (-5, 5)), sample(np.negative(differences), (-5, 5))
    (low, high), p = ours.interval(), ours.p_value()
    assert -5 <= low <= ours.value <= high <= 5
    assert 0 < p == pytest.approx(mirrored.p_value())
    assert (p > 0.04) if low <= 0 <= high else (p < 0.06)
