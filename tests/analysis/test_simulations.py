"""Whether 95% means 95%. Each bound leaves room for the noise of its number of trials."""

import numpy as np
import pytest

from analysis.differences import Verdict, decide, paired_difference, unpaired_difference
from analysis.fields import ALL_ROWS, FieldKind
from analysis.intervals import estimate, natural_ends
from analysis.slices import weak_spots
from hive_sdk.outcomes import Kind
from tests.support.scores import field, measure

TRIALS = 600
SCORES = {
    "normal": (lambda chance, size: chance.normal(3, 1, size), 3),
    "latency": (lambda chance, size: chance.lognormal(0, 0.7, size), np.exp(0.245)),
    "exponential": (lambda chance, size: chance.exponential(1, size), 1),
    "mostly near one": (lambda chance, size: chance.beta(5, 0.7, size), 5 / 5.7),
    "mostly zero": (lambda chance, size: chance.random(size) * (chance.random(size) < 0.2), 0.1),
    "mostly five stars": (lambda chance, size: chance.choice(5, size, p=[0.04, 0.03, 0.08, 0.2, 0.65]) + 1.0, 4.39),
    "mostly yes": (lambda chance, size: (chance.random(size) < 0.9) * 1.0, 0.9),
}


@pytest.fixture
def chance():
    return np.random.default_rng(4)


def paired(base, new, clusters=None):
    return paired_difference(base, new, new - base, natural_ends(np.append(base, new)), clusters)


def covers(found, truth):
    return found.low <= truth <= found.high


@pytest.mark.parametrize("size", [10, 30, 200])
@pytest.mark.parametrize("scores", SCORES)
def test_a_means_interval_covers(chance, scores, size):
    draw, truth = SCORES[scores]
    samples = draw(chance, (TRIALS, size))
    assert 0.92 <= np.mean([covers(estimate(each, natural_ends(each)), truth) for each in samples]) <= 0.995


@pytest.mark.parametrize("size", [15, 100])
@pytest.mark.parametrize(("before", "after"), [("exponential", "latency"), ("mostly zero", "mostly near one")])
def test_a_differences_interval_covers(chance, before, after, size):
    (draw_base, base_mean), (draw_new, new_mean) = SCORES[before], SCORES[after]
    found = [paired(draw_base(chance, size), draw_new(chance, size)) for _ in range(TRIALS)]
    assert 0.92 <= np.mean([covers(each, new_mean - base_mean) for each in found]) <= 0.985


@pytest.mark.parametrize("size", [12, 200])
def test_the_interval_of_a_change_in_a_few_yeses_covers(chance, size):
    draws = chance.random((TRIALS, size))
    assert np.mean([covers(paired((each < 0.8) * 1.0, (each < 0.85) * 1.0), 0.05) for each in draws]) >= 0.93


@pytest.mark.parametrize("size", [8, 40, 300])
@pytest.mark.parametrize("are_paired", [True, False])
def test_identical_systems_are_seldom_called_different_on_any_metric(chance, size, are_paired):
    def difference(draw):
        base, new = draw(chance, size), draw(chance, size if are_paired else 2 * size)
        return (
            paired(base, new)
            if are_paired
            else unpaired_difference(base, new, natural_ends(np.append(base, new)), None)
        )

    trials = [decide([difference(draw) for draw, _ in SCORES.values()], [1] * len(SCORES)) for _ in range(TRIALS // 2)]
    called = [[each for each in trial if each.verdict is not Verdict.UNCLEAR] for trial in trials]
    assert np.mean(list(map(bool, called))) <= 0.065
    assert all(each.excludes_zero for trial in called for each in trial)


@pytest.mark.parametrize("as_yes_or_no", [False, True])
def test_clustered_intervals_cover_where_plain_ones_do_not(chance, as_yes_or_no):
    clusters, hits = np.repeat(np.arange(25), chance.integers(2, 20, 25)), []
    for _ in range(TRIALS):
        values, other = chance.normal(size=(2, 25))[:, clusters] + chance.normal(0, 0.7, (2, len(clusters)))
        values, other, truth = ((values > 0) * 1.0, (other > 0) * 1.0, 0.5) if as_yes_or_no else (values, other, 0)
        means = (estimate(values, natural_ends(values), groups) for groups in (None, clusters))
        hits.append([*(covers(each, truth) for each in means), paired(values, other, clusters).p_value >= 0.05])
    plain, clustered, unclear = np.mean(hits, axis=0)
    assert (plain < 0.7, 0.925 <= clustered <= 0.985, unclear >= 0.925) == (True, True, True)


def test_an_unclear_verdicts_detectable_difference_is_found_four_times_in_five(chance):
    base = np.zeros(150)
    size = np.median([decide([paired(base, chance.normal(size=150))], [1])[0].detectable or 0 for _ in range(99)])
    found = [decide([paired(base, chance.normal(size, 1, 150))], [1])[0].verdict for _ in range(TRIALS)]
    assert found.count(Verdict.BETTER) / TRIALS == pytest.approx(0.8, abs=0.05)


def metadata(chance, size):
    return [
        field("topic", chance.choice(list("ABCDEFGHIJKL"), size)),
        field("model", chance.choice(["small", "large", "old"], size)),
        field("tokens", chance.lognormal(5, 1, size).round(), FieldKind.NUMBER),
    ]


@pytest.mark.parametrize("size", [150, 2000])
def test_pure_noise_has_no_weak_spots(chance, size):
    def search():
        measures = [measure(draw(chance, size), name=name) for name, (draw, _) in SCORES.items()]
        return weak_spots(measures, metadata(chance, size), ALL_ROWS)

    searches = [search() for _ in range(60)]
    assert min(each.tested for each in searches) > 300
    assert sum(bool(each.spots) for each in searches) <= 1


@pytest.mark.parametrize("direction", ["higher", "lower"])
def test_a_planted_weak_slice_is_found_once_and_by_its_own_conditions(chance, direction):
    exact = 0
    for _ in range(20):
        topic, model, _ = fields = metadata(chance, 3000)
        fails = chance.random(3000) < np.where((topic.values == "C") & (model.values == "small"), 0.6, 0.2)
        scores = measure(~fails if direction == "higher" else fails, Kind.BOOLEAN, direction)
        spots = weak_spots([scores], fields, ALL_ROWS).spots
        exact += [list(map(str, spot.conditions)) for spot in spots] == [["topic = C", "model = small"]]
    assert exact >= 18


def test_two_causes_are_two_spots_and_a_sample_finds_them_in_many_rows(chance, monkeypatch):
    monkeypatch.setattr("analysis.slices.BUDGET", 1)
    _, model, tokens = fields = metadata(chance, 60_000)
    is_old, is_long = model.values == "old", tokens.values >= 530
    search = weak_spots([measure(chance.normal(size=60_000) - 0.3 * is_old - 0.6 * is_long)], fields, ALL_ROWS)
    old, long = sorted(search.spots, key=lambda spot: spot.conditions[0].key)
    assert (search.sample, str(old.conditions[0]), old.rows) == (20_000, "model = old", is_old.sum())
    assert (len(long.conditions), float(long.conditions[0].low)) == (1, pytest.approx(530, rel=0.1))


def test_a_trend_is_one_spot(chance):
    turn = field("turn", chance.integers(40, size=20_000), FieldKind.NUMBER)
    scores = measure(chance.random(20_000) > turn.values / 50, Kind.BOOLEAN)
    (spot,) = weak_spots([scores], [turn, *metadata(chance, 20_000)], ALL_ROWS).spots
    assert [(each.key, each.high) for each in spot.conditions] == [("turn", None)]


def test_a_slice_that_only_improved_less_did_not_get_worse(chance):
    _, model, _ = fields = metadata(chance, 3000)
    noise, is_old = chance.normal(size=3000), model.values == "old"
    found = [
        weak_spots([measure(noise + 1 - drop * is_old)], fields, ALL_ROWS, changes=True).spots for drop in (0.8, 1.5)
    ]
    assert [[str(spot.conditions[0]) for spot in spots] for spots in found] == [[], ["model = old"]]
