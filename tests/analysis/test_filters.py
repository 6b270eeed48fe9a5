import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.fields import ALL_ROWS, FieldKind, Fields
from analysis.filters import BadFilter, Contains, OneOf, in_words, parse
from analysis.levels import levels_of
from analysis.word_diff import word_diff
from tests.support.scores import field, matching

FIELDS = Fields(
    [
        field("topic", ["billing", "a, b", None, "Billing 2"]),
        field("user.age", [5, 20.5, np.nan, -1], FieldKind.NUMBER),
        field("paid", [1, 0, np.nan, 1], FieldKind.BOOLEAN),
        field("at", ["2026-03-01T00:00", "2026-03-01T23:59:59.5", "NaT", "2026-04-02"], FieldKind.DATE),
    ]
)


@pytest.mark.parametrize(
    ("text", "rows", "words"),
    [
        ("topic = billing", [0], "topic is billing"),
        ('Topic="a, b",""', [1, 2], "topic is a, b or blank"),
        ("topic != billing", [1, 2, 3], "topic is not billing"),
        ("topic ~ BILL", [0, 3], "topic holds “BILL”"),
        ("topic = unheard of", [], "topic is unheard of"),
        ("user.age >= 5", [0, 1], "user.age is at least 5"),
        ("5 < user.age", [1], "user.age is over 5"),
        ("-1 <= user.age < 20.5", [0, 3], "user.age is -1 to under 20.5"),
        ("user.age = 5.0", [0], "user.age is 5.0"),
        ("paid = No", [1], "paid is No"),
        ("at <= 2026-03-01", [0, 1], "at is up to 2026-03-01"),
        ("at > 2026-03-01", [3], "at is after 2026-03-01"),
        ("at = 2026-04", [3], "at is 2026-04"),
    ],
)
def test_conditions(text, rows, words):
    assert (np.flatnonzero(matching(parse(text), FIELDS)).tolist(), in_words(parse(text), FIELDS)) == (rows, words)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("topic billing", "is not a condition"),
        ('topic = "open', "is not a condition"),
        ("topic = a = b", "is not a condition"),
        ("topc = a", "Did you mean “topic”"),
        ("topic < 3", "has no range"),
        ("user.age > nan", "holds numbers"),
        ("at > 1/3/2026", "holds dates"),
        ("at > 2026-13-01", "holds dates"),
        ("paid ~ y", "holds no text"),
    ],
)
def test_a_bad_condition_is_named(text, cause):
    with pytest.raises(BadFilter, match=cause):
        matching(parse(text), FIELDS)


@given(st.text(min_size=1), st.lists(st.text(), min_size=1, unique=True), st.booleans())
def test_any_name_and_values_can_be_written(key, values, negated):
    for condition in (OneOf(key, tuple(values), negated), Contains(key, values[0])):
        assert parse(str(condition)) == condition


@given(
    st.one_of(
        st.lists(st.none() | st.text(max_size=1).filter(str.strip).filter(str.isprintable)).map(
            lambda v: field("x", v)
        ),
        st.lists(st.floats(-1e9, 1e9) | st.just(np.nan), min_size=30).map(lambda v: field("x", v, FieldKind.NUMBER)),
        st.tuples(st.lists(st.integers(0, 999), min_size=1), st.sampled_from([1, 60, 3600, 20_000, 86_400, 9**7])).map(
            lambda drawn: field("x", [*(np.array(drawn[0]) * drawn[1]).astype("M8[s]"), "NaT"], FieldKind.DATE)
        ),
    )
)
def test_each_level_is_the_filter_of_exactly_its_rows(drawn):
    levels = levels_of(drawn, ALL_ROWS, 12)
    assert len(levels.conditions) <= 14
    for place, condition in enumerate(levels.conditions):
        assert matching(parse(str(condition)), {"x": drawn}).tolist() == (levels.codes == place).tolist()


def test_a_diff_marks_whole_words_and_single_chinese_characters():
    assert word_diff("Refunds take 14 days.", "Refunds  take 30 working days.") == (
        [("Refunds take ", False), ("14", True), (" days.", False)],
        [("Refunds  take ", False), ("30 working", True), (" days.", False)],
    )
    assert word_diff("今天晴", "今天雨")[1] == [("今天", False), ("雨", True)]


@given(st.text(), st.text())
def test_a_diff_loses_nothing_of_either_text(before, after):
    assert ["".join(text for text, _ in pieces) for pieces in word_diff(before, after)] == [before, after]
