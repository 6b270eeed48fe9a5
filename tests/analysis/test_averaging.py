import numpy as np
import pytest

from analysis.averaging import commonest_by, means_by


@pytest.mark.parametrize("scores", [[0.7] * 3, [0.6, 0.7, 0.8], [0.7] * 20])
def test_a_mean_of_trials_meets_the_pass_mark_that_it_should(scores):
    means = means_by(np.zeros(len(scores), np.intp), np.array(scores), 2)
    assert (means[0], np.isnan(means[1])) == (0.7, True)


def test_a_lone_score_a_zero_and_a_tiny_one_stay_as_they_are():
    assert means_by(np.array([0, 1, 1, 2, 2]), np.array([1 / 3, -1, 1, 1e-310, 1e-310]), 3).tolist() == [
        1 / 3,
        0,
        1e-310,
    ]


def test_a_tie_goes_to_the_first_label_whatever_its_spelling():
    labels = np.array(["bad", "good", "good", "bad", "bad", "good", "good"], object)
    commonest, is_tie = commonest_by(np.array([0, 0, 1, 1, 2, 2, 2]), labels, 3)
    assert (commonest.tolist(), is_tie.tolist()) == (["bad", "good", "good"], [True, True, False])


@pytest.mark.parametrize("score", [1 / 3, 2 / 3, 1e308])
def test_equal_trials_make_that_very_score(score):
    assert means_by(np.zeros(3, np.intp), np.array([score] * 3), 1)[0] == score
