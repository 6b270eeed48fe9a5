import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hive_sdk import (
    Datapoint,
    EvaluatorError,
    compression_ratio,
    exact_match,
    f1_score,
    keyword_overlap,
    length,
    semantic_similarity,
)
from tests.support import oracle

WORDS = "the A an cat Cat, dogs ran over it’s “the hill” 42 é x-ray red blue green fast slow apple pear zebra"
sentences = st.lists(st.sampled_from(WORDS.split()), max_size=30).map(" ".join)


def test_the_documented_values():
    assert exact_match({"response": " paris\n"}, {"expected": "Paris"}) is True
    assert exact_match("Paris.", {"expected": "Paris"}) is False
    assert f1_score("A quick brown dog", {"expected": "The quick brown fox"}) == pytest.approx(2 / 3)
    assert length("This is a sample response.") == {"char_count": 26, "word_count": 5, "line_count": 1}
    assert semantic_similarity("Paris", {"expected": "London"}) == pytest.approx(0.3)
    assert compression_ratio("ab", {"article": "abcdefgh"}) == 0.25


@given(sentences, sentences)
def test_f1_is_squads(response, expected):
    assert f1_score(response, {"expected": expected}) == pytest.approx(oracle.squad_f1(response, expected))


@given(sentences, sentences)
def test_keywords_are_those_of_a_fitted_vectorizer(response, article):
    assert keyword_overlap(response, {"article": article}) == oracle.keyword_overlap(response, article)


def test_direct_calls_agree_with_honeyhive_on_texts(public_data):
    cases = json.loads((public_data.parent / "honeyhive" / "builtin_values.json").read_text())["cases"]
    texts = [case for case in cases if case["squad_f1_reference"] is not None]
    assert len(texts) == 30
    for case in texts:
        row = {"response": case["response"]}, {"expected": case["expected"]}
        assert exact_match(*row) == case["exact_match"]["exact_match"]
        assert length(*row) == case["length"]
        assert semantic_similarity(*row) == pytest.approx(case["semantic_similarity"]["semantic_similarity"])
        assert f1_score(*row) == pytest.approx(case["squad_f1_reference"])


def test_the_only_field_is_used_whatever_its_name():
    row = Datapoint({"text": "abcd"}, "ab", {"gold": "AB"})
    assert (exact_match.bind()(row), compression_ratio.bind()(row)) == (True, 0.5)


def test_two_candidate_fields_are_never_guessed_between():
    with pytest.raises(EvaluatorError, match="short, long"):
        f1_score("x", {}, {"short": "x", "long": "y"})


def test_a_list_of_references_gives_the_best_match():
    assert f1_score("red fox", {"expected": ["dog", "", "red hen"]}) == 0.5
    assert exact_match("", {"expected": ["dog", ""]}) is False
    assert exact_match(["a", "b"], {"expected": ["a", "b"]}) is True


def test_in_a_run_blank_and_absent_differ():
    call = f1_score.bind()
    assert call(Datapoint({}, "x", {"expected": " "})) is None
    assert call(Datapoint({}, "", {"expected": "x"})) == 0
    with pytest.raises(EvaluatorError, match="no output"):
        call(Datapoint({}, None, {"expected": "x"}))
