import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score, precision_recall_fscore_support

from analysis.agreement import Opinions, agreement
from analysis.correction import FEWEST_LABELS, corrected
from tests.support.environments import python_with


def judged(draw, rows, rate, passes_right, passes_wrong):
    truth = draw.random(rows) < rate
    return truth.astype(float), (draw.random(rows) < np.where(truth, passes_right, passes_wrong)).astype(float)


def first_labelled(truth, labels):
    return np.where(np.arange(len(truth)) < labels, truth, np.nan)


@pytest.mark.parametrize("classes", [2, 5, 40])
def test_kappa_and_the_classes_figures_are_scikit_learns(classes):
    draw = np.random.default_rng(classes)
    true = draw.integers(classes, size=900)
    said = np.where(draw.random(900) < 0.7, true, draw.integers(classes, size=900))
    found = agreement(*(Opinions(pd.Categorical([f"c{each}" for each in side])) for side in (said, true)))
    assert found.kappa[1] < found.kappa[0] == pytest.approx(cohen_kappa_score(said, true))
    theirs = precision_recall_fscore_support(
        true, said, average=None, labels=[int(each.name[1:]) for each in found.by_class]
    )
    assert np.allclose(
        [(each.precision[0], each.recall[0], each.f1[0]) for each in found.by_class], np.transpose(theirs[:3])
    )


def test_correlations_are_scipys_and_a_constant_has_none():
    first, noise = np.random.default_rng(0).normal(size=(2, 200))
    found = agreement(Opinions(first), Opinions(first + noise)).correlations
    theirs = [test(first, first + noise) for test in (stats.pearsonr, stats.spearmanr, stats.kendalltau)]
    assert [figure[0] for figure in found.values()] == pytest.approx([each.statistic for each in theirs])
    assert found["pearson"][1:] == pytest.approx(tuple(theirs[0].confidence_interval()))
    assert set(agreement(Opinions(first), Opinions(np.ones(200))).correlations.values()) == {None}


def test_a_yes_no_agrees_with_its_spellings_and_a_split_row_is_left_out():
    found = agreement(
        Opinions(np.array([1, 0, 1, 0.5, np.nan]), True), Opinions(pd.Categorical(["TRUE", "No", "1", "yes", "no"]))
    )
    assert (found.labelled, found.split, found.kappa[0], found.kappa[1] < 0.5) == (3, 1, 1, True)


@pytest.mark.parametrize("rows", [20, 100])
def test_kappas_interval_covers(rows):
    draw = np.random.default_rng(1)
    kappa = cohen_kappa_score(*judged(draw, 400_000, 0.7, 0.97, 0.3))
    found = (
        agreement(*(Opinions(each, True) for each in judged(draw, rows, 0.7, 0.97, 0.3))).kappa for _ in range(300)
    )
    assert np.mean([low <= kappa <= high for _, low, high in filter(None, found)]) >= 0.93


@pytest.mark.long
def test_the_corrected_figure_is_ppi_pythons_on_a_large_sample(tmp_path):
    truth, judge = judged(np.random.default_rng(0), 60_000, 0.7, 0.97, 0.3)
    found = corrected(first_labelled(truth, 5000), judge, (0, 1))
    np.save(tmp_path / "scores", [truth, judge])
    program = """
import numpy, ppi_py
truth, judge = numpy.load("scores.npy")
print(*numpy.ravel(ppi_py.ppi_mean_ci(truth[:5000], judge[:5000], judge[5000:], alpha=0.05)))
"""
    low, high = map(float, subprocess.check_output([python_with("ppi-python"), "-c", program], cwd=tmp_path).split())
    assert (found.mean, found.low, found.high) == pytest.approx(((low + high) / 2, low, high), abs=1e-4)


@pytest.mark.parametrize("scene", [(0.7, 0.97, 0.3), (0.9, 1, 0.4), (0.95, 0.99, 0.5)], ids=str)
@pytest.mark.long
def test_every_interval_that_is_shown_covers_with_a_lenient_judge(scene):
    draw = np.random.default_rng(0)
    truth, judge = judged(draw, 600, *scene)
    assert corrected(first_labelled(truth, FEWEST_LABELS - 1), judge, (0, 1)) is None
    for labels in (FEWEST_LABELS, 25, 35, 50, 75, 100, 200):
        samples = (judged(draw, 600, *scene) for _ in range(1000))
        found = [corrected(first_labelled(truth, labels), judge, (0, 1)) for truth, judge in samples]
        assert np.mean([each.low <= scene[0] <= each.high for each in found]) >= 0.93, labels


def test_the_labels_that_it_asks_for_do_about_halve_the_interval():
    truth, judge = judged(np.random.default_rng(2), 50_000, 0.7, 0.97, 0.3)
    few = corrected(first_labelled(truth, 200), judge, (0, 1))
    more = corrected(first_labelled(truth, 200 + few.more_to_halve), judge, (0, 1))
    assert (more.high - more.low) / (few.high - few.low) == pytest.approx(0.5, abs=0.07)
