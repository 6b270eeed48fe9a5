import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from hive_sdk import Datapoint, EvaluatorError, bert_score, embedding_similarity, embeddings, f1_score
from tests.support.needs import unavailable

both = pytest.mark.parametrize("built_in", [embedding_similarity, bert_score], ids=lambda built_in: built_in.name)
TEXT, PARAPHRASE, UNRELATED = "The doctor bought a car.", "A physician purchased an automobile.", "Snow fell all night."


@pytest.fixture(scope="module")
def folder():
    """Where the default model's files are."""
    try:
        embedding_similarity.prepare()
    except EvaluatorError as error:
        unavailable(str(error))
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(embeddings.DEFAULT_MODEL, "tokenizer.json", local_files_only=True)).parent


def score(built_in, output, expected):
    return built_in.bind()(Datapoint({}, output, {"answer": expected}))


def test_nothing_heavy_loads_until_a_text_is_scored():
    code = (
        "import sys, hive_sdk; hive_sdk.bert_score.missing_extra; hive_sdk.bert_score.bind(); "
        "assert not {'numpy', 'onnxruntime', 'tokenizers', 'huggingface_hub'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])


@both
def test_meaning_counts_rather_than_words(folder, built_in):
    assert score(built_in, TEXT, TEXT) == pytest.approx(1)
    assert 0.95 > score(built_in, PARAPHRASE, TEXT) > 0.6 > 0.35 > score(built_in, UNRELATED, TEXT)


def test_values_follow_the_definitions(folder):
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
    session = onnxruntime.InferenceSession(folder / "onnx" / "model.onnx")

    def vectors(text):
        ids = np.array([tokenizer.encode(text, padding=None).ids])
        return session.run(None, {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0})[0][0]

    def cosine(a, b):
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    output = "A physician got a very old automobile last week."
    got, wanted = vectors(output), vectors(TEXT)
    table = np.array([[cosine(a, b) for b in wanted[1:-1]] for a in got[1:-1]])
    precision, recall = table.max(axis=1).mean(), table.max(axis=0).mean()
    assert score(embedding_similarity, output, TEXT) == pytest.approx(cosine(got.mean(0), wanted.mean(0)), abs=1e-5)
    assert score(bert_score, output, TEXT) == pytest.approx(2 * precision * recall / (precision + recall), abs=1e-5)


@both
def test_blanks_lists_and_broken_text(folder, built_in):
    assert score(built_in, " ", TEXT) == 0
    assert score(built_in, TEXT, " ") is None
    assert score(built_in, TEXT, [UNRELATED, "", TEXT]) == pytest.approx(1)
    assert score(built_in, TEXT + "\ud800", TEXT) > 0.8


@both
def test_the_end_of_a_long_text_counts(folder, built_in):
    start = f"{TEXT} " * 100
    assert score(built_in, start + f"{UNRELATED} " * 100, start * 2) < 0.9
    assert len(embeddings.load(built_in.model).token_vectors(start)) == 600


@both
def test_text_that_the_model_cannot_read_is_an_error(folder, built_in):
    with pytest.raises(EvaluatorError, match="model for its language"):
        score(built_in, "猫喜欢吃鱼", "请帮我订票")


@both
def test_a_folder_serves_as_the_model(folder, built_in):
    local = replace(built_in, model=str(folder))
    assert local(PARAPHRASE, {"expected": TEXT}) == pytest.approx(score(built_in, PARAPHRASE, TEXT))


def test_models_and_texts_are_remembered(folder):
    encoder = embeddings.load(embeddings.DEFAULT_MODEL)
    assert embeddings.load(embeddings.DEFAULT_MODEL) is encoder
    assert encoder.text_vector(TEXT) is encoder.text_vector(TEXT)


def test_a_model_that_cannot_be_had_says_why(folder, tmp_path, monkeypatch):
    def refusal(model):
        with pytest.raises(EvaluatorError, match="could not be loaded") as caught:
            replace(bert_score, model=str(model)).prepare()
        return str(caught.value)

    assert "no such folder" in refusal(tmp_path / "absent")
    assert "has no tokenizer.json" in refusal(tmp_path)
    (tmp_path / "tokenizer.json").write_bytes((folder / "tokenizer.json").read_bytes())
    assert "has no onnx/model.onnx or model.onnx" in refusal(tmp_path)
    (tmp_path / "model.onnx").write_text("not a model")
    assert str(tmp_path) in refusal(tmp_path)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert "could not be downloaded" in refusal("nobody/nothing")


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert 'pip install ".[embeddings]"' in bert_score.missing_extra
    with pytest.raises(EvaluatorError, match="embeddings extra"):
        replace(bert_score, model="not/loaded").prepare()
    assert (f1_score.model, f1_score.missing_extra, f1_score.prepare()) == (None, None, None)
