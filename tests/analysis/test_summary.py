import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from analysis import wording
from analysis.distributions import changes, distribution
from analysis.filters import parse
from analysis.intervals import wilson
from analysis.measures import passing_all
from analysis.ordering import page_positions
from analysis.profiles import profile_of
from analysis.summary import summarize
from hive_sdk.outcomes import Kind
from tests.support import oracle
from tests.support.scores import matching, measure


def summary_of(values, kind=Kind.NUMBER):
    return summarize(measure(values, kind))


def figure_of(values, kind=Kind.NUMBER):
    profile = profile_of(scores := measure(values, kind))
    return distribution(scores, profile.bins, profile.counts)


def bars_of(values, kind=Kind.NUMBER):
    return figure_of(values, kind)["data"][0]


@pytest.mark.parametrize(("yes", "of", "ends"), [(17, 20, (0.6396, 0.9476)), (5, 5, (0.5655, 1)), (0, 10, (0, 0.2775))])
def test_wilson(yes, of, ends):
    assert wilson(yes, of) == pytest.approx(ends, abs=1e-4)


def test_other_means_get_students_interval_over_the_scored_rows():
    summary = summary_of([0.2, None, 0.6, 0.7])
    assert oracle.figures(summary) == pytest.approx(oracle.estimate([0.2, 0.6, 0.7]))
    assert (summary["scored"], summary["skipped"]) == (3, 1)


@pytest.mark.parametrize(
    ("values", "kind", "words"),
    [
        ([None], Kind.NUMBER, ("–", "")),
        ([0.5], Kind.NUMBER, ("0.50", "no interval")),
        ([0.1] * 3, Kind.NUMBER, ("0.10", "the same in every row")),
        ([1] * 17 + [0] * 3, Kind.BOOLEAN, ("85.0%", "64.0% to 94.8%")),
        ([4, 5], Kind.NUMBER, ("4.50", "-1.85 to 10.85")),
        ([1000, 1200, 1700], Kind.NUMBER, ("1,300", "404 to 2,196")),
        (["b", "a", "b", "b"], Kind.LABEL, ("75.0% b", "30.1% to 95.4%")),
    ],
)
def test_figures_in_words(values, kind, words):
    assert wording.estimate(summary_of(values, kind), kind) == words


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1))
def test_any_scores_give_valid_json_and_bars_that_hold_every_row(values):
    summary = summary_of(values)
    bars = bars_of(values)
    assert sum(bars["y"]) == len(values)
    assert len(bars["y"]) <= 26
    assert json.dumps([summary, bars, wording.estimate(summary, Kind.NUMBER)], allow_nan=False)


def test_a_value_on_an_edge_is_in_the_bar_that_starts_there_and_the_top_is_closed():
    bars = bars_of([0, 0.15, 1])
    filled = [text.split("<")[0] for text, count in zip(bars["hovertext"], bars["y"], strict=True) if count]
    assert filled == ["0 to under 0.05", "0.15 to under 0.2", "0.95 to 1"]


@given(
    st.one_of(
        st.lists(st.floats(allow_infinity=False), min_size=1),
        st.lists(st.integers(-300, 3000).map(float), min_size=1),
        st.lists(st.integers(0, 40).map(lambda twentieths: twentieths * 0.05), min_size=1),
    ).filter(lambda values: not np.isnan(values).all()),
    st.sampled_from([1, 40]),
)
def test_a_bar_or_a_drag_filters_to_exactly_the_rows_that_were_drawn(values, copies):
    values = values[:1] + values[1:] * copies  # With many copies, the first may be an outlier.
    with np.errstate(over="ignore"):
        moved = changes("score", np.array(values), 1, is_yes_no=False)
    fields = {"score": measure(values).field()}
    for figure in (figure_of(values), moved):
        bars, ranges = figure["data"][0], figure["layout"]["meta"]["drag"]["x"]["ranges"]
        assert [matching(parse(each[0]), fields).sum() for each in bars["customdata"]] == bars["y"]
        assert sum(bars["y"]) == np.count_nonzero(~np.isnan(values))
        if len(bars["y"]) > 2:
            drag = ranges[1][1] + ranges[-1][2]
            assert matching(parse(drag), fields).sum() == sum(bars["y"][1:])


def test_a_few_far_values_share_the_last_bar_and_leave_the_rest_readable():
    bars = bars_of([*range(1000), 1e9])
    assert (bars["hovertext"][-1].split("<")[0], max(bars["y"])) == ("at least 950", 51)


def test_percentiles_and_the_pass_rate():
    values = np.random.default_rng(0).lognormal(size=101)
    profile = profile_of(measure([*values, None], passing=(None, 1.5)))
    assert list(profile.percentiles.values()) == pytest.approx(np.percentile(values, [5, 25, 50, 75, 95]))
    assert profile.median_interval == tuple(stats.quantile_test(values).confidence_interval())
    assert oracle.figures(profile.passed) == pytest.approx(oracle.estimate([bool(each <= 1.5) for each in values]))


def test_a_row_passes_all_only_where_each_check_was_scored():
    checks = [measure([1, 1, 0, 0, 1], Kind.BOOLEAN), measure([2, 9, 2, None, 3], passing=(0, 3)), measure([5] * 5)]
    summary = summarize(passing_all("all", checks))
    assert (summary["mean"], summary["scored"], summary["skipped"]) == (0.5, 4, 1)


def test_whole_numbers_get_a_bar_each():
    assert (bars_of([1, 5, 5, 3])["x"], bars_of([1, 5, 5, 3])["y"]) == ([1, 2, 3, 4, 5], [1, 0, 1, 0, 2])


def test_labels_stay_text_and_the_rare_ones_share_a_bar():
    bars = bars_of(["<b>x</b>"] * 2 + [str(number) for number in range(30)], Kind.LABEL)
    assert bars["hovertext"][0].startswith("&lt;b&gt;x")
    assert bars["y"] == [2, 1, 1, 1, 1, 1, 1, 24]


@given(st.lists(st.sampled_from([0.0, 1.0, 2.5, -3.0, None])), st.booleans(), st.integers(0, 12))
def test_a_page_is_that_stretch_of_the_whole_order(values, descending, start):
    column = pd.Series(values, dtype=float)
    whole = column.sort_values(ascending=not descending, kind="stable", na_position="last").index
    assert page_positions(column.to_numpy(), descending, start, start + 5).tolist() == whole[start : start + 5].tolist()


def test_clusters_of_one_row_each_change_no_interval():
    scores = measure([1] * 15 + [0] * 5, Kind.BOOLEAN)
    assert summarize(scores, np.arange(20)) == summarize(scores)
