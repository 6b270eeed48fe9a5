"""Measures of meaning, on an ONNX text encoder. Its libraries are optional, and load on first use."""

import json
import shlex
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from importlib.util import find_spec
from math import ceil
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING

from hive_sdk.contract import EvaluatorError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
WINDOW = 256  # Tokens read at once. Sentence encoders are seldom trained on more, whatever they accept.

_LIBRARIES = ("huggingface_hub", "numpy", "onnxruntime", "tokenizers")
_WEIGHTS = ("onnx/model.onnx", "model.onnx")
_loading = Lock()


def embedding_similarity(response: str, expected: str, model: str = DEFAULT_MODEL) -> float:
    """The cosine of the texts' mean token vectors. A text with no tokens is like no other."""
    encoder = load(model)
    got, wanted = encoder.text_vector(response), encoder.text_vector(expected)
    if got is None or wanted is None:
        return 0.0
    return min(float(got @ wanted), 1.0)


def bert_score(response: str, expected: str, model: str = DEFAULT_MODEL) -> float:
    """BERTScore's F1 on the model's last layer, without IDF weights or rescaling."""
    encoder = load(model)
    got, wanted = encoder.token_vectors(response), encoder.token_vectors(expected)
    if got is None or wanted is None:
        return 0.0
    precision, recall = _mean_best_match(got, wanted), _mean_best_match(wanted, got)
    if precision <= 0 or recall <= 0:
        return 0.0
    return min(2 * precision * recall / (precision + recall), 1.0)


def _mean_best_match(tokens: Vectors, others: Vectors) -> float:
    # In slices, as the whole table of cosines for two long texts takes gigabytes.
    slices = (tokens[start : start + WINDOW] for start in range(0, len(tokens), WINDOW))
    return sum(float((part @ others.T).max(axis=1).sum()) for part in slices) / len(tokens)


def missing_extra() -> str | None:
    if all(map(find_spec, _LIBRARIES)):
        return None
    install = f'{shlex.quote(sys.executable)} -m pip install ".[embeddings]"'
    return f"This needs the embeddings extra: run {install} in Hive's folder, then restart Hive."


def load(model: str) -> Encoder:
    """The encoder for a hub name or a folder, downloaded if need be."""
    with _loading:  # Jobs that start together would each load a copy.
        return _load(model)


@lru_cache(maxsize=4)
def _load(model: str) -> Encoder:
    if advice := missing_extra():
        raise EvaluatorError(advice)
    try:
        return Encoder(model, _file(model, "tokenizer.json"), _file(model, *_WEIGHTS))
    except Exception as error:  # The three libraries' errors share no narrower base.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise EvaluatorError(
            f"The embedding model “{model}” could not be loaded: {cause}. Give a Hugging Face name such as "
            f"{DEFAULT_MODEL}, or a folder, that has tokenizer.json and {' or '.join(_WEIGHTS)}."
        ) from error


def _file(model: str, *names: str) -> Path:
    """The first of these files that the model has."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        for name in names:
            if (folder / name).is_file():
                return folder / name
        raise FileNotFoundError(f"the folder has no {' or '.join(names)}")
    if folder.is_absolute() or model.startswith("."):
        raise FileNotFoundError("there is no such folder")

    from huggingface_hub import hf_hub_download

    # A copy on disk comes first: it works offline, and scores don't shift when the model's author updates it.
    for name in names:
        with suppress(OSError):
            return Path(hf_hub_download(model, name, local_files_only=True))
    failures = []
    for name in names:
        try:
            return Path(hf_hub_download(model, name))
        except Exception as error:
            failures.append(error)
    raise FileNotFoundError(f"{' or '.join(names)} could not be downloaded ({type(failures[0]).__name__})")


class Encoder:
    """Turns texts into unit vectors, and remembers the recent ones. Threads may share it."""

    def __init__(self, name: str, tokenizer: Path, weights: Path) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        self.name = name
        self._tokenizer = Tokenizer.from_file(tokenizer).compile()
        vocabulary = json.loads(tokenizer.read_bytes())["model"]
        self._unknown = vocabulary.get("unk_id", self._tokenizer.token_to_id(vocabulary.get("unk_token") or ""))

        # Each window needs the markers, such as [CLS] and [SEP], that the model expects around a text.
        word, marked = self._ids("a"), self._ids("a", markers=True)
        start = marked.index(word[0])
        self._opening, self._closing = marked[:start], marked[start + len(word) :]
        self._room = WINDOW - len(self._opening) - len(self._closing)

        options = onnxruntime.SessionOptions()
        # Threads that spin between texts would starve the other jobs on the machine.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
        self._inputs = [argument.name for argument in self._session.get_inputs()]
        per_token = [output.name for output in self._session.get_outputs() if len(output.shape) == 3]
        self._outputs = [output for output in per_token if output != "logits"][:1]
        if not self._outputs:
            raise ValueError("it gives no vector for each token")
        self._run(word * self._room)  # A model that cannot read a whole window should fail now.

        self.text_vector: Callable[[str], Vectors | None] = lru_cache(maxsize=4096)(self._text_vector)
        self._recent_windows = lru_cache(maxsize=256)(self._run)

    def token_vectors(self, text: str) -> Vectors | None:
        """A row for each of the text's own tokens; None if it has none."""
        import numpy as np

        windows = [window[len(self._opening) : len(window) - len(self._closing)] for window in self._windows(text)]
        return _unit(np.concatenate(windows)) if windows else None

    def _text_vector(self, text: str) -> Vectors | None:
        import numpy as np

        windows = self._windows(text)
        return _unit(np.concatenate(windows).mean(axis=0)) if windows else None

    def _windows(self, text: str) -> list[Vectors]:
        ids = self._ids(text)
        if not ids:
            return []
        if ids.count(self._unknown) > len(ids) / 2:
            # Unknown tokens all look alike, so unrelated texts would score well.
            raise EvaluatorError(f"{self.name} cannot read most of this text. Choose a model for its language.")
        size = ceil(len(ids) / ceil(len(ids) / self._room))  # Even sizes leave no last scrap without context.
        return [self._recent_windows(ids[start : start + size]) for start in range(0, len(ids), size)]

    def _ids(self, text: str, markers: bool = False) -> tuple[int, ...]:
        text = text.strip().encode(errors="replace").decode()  # The tokenizer refuses lone surrogates.
        return tuple(self._tokenizer.encode(text, add_special_tokens=markers, padding=None, truncation=None).ids)

    def _run(self, ids: tuple[int, ...]) -> Vectors:
        import numpy as np

        row = np.array([self._opening + ids + self._closing], dtype=np.int64)
        known = {"input_ids": row, "attention_mask": np.ones_like(row), "token_type_ids": np.zeros_like(row)}
        (batch,) = self._session.run(self._outputs, {name: known[name] for name in self._inputs if name in known})
        return np.asarray(batch[0], dtype=np.float32)


def _unit(vectors: Vectors) -> Vectors:
    import numpy as np

    scaled: Vectors = vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scaled
