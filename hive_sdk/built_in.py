"""The built-in evaluators: measures of text, each joined to the texts that it reads in a row."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from hive_sdk import embeddings, text_metrics
from hive_sdk.contract import Datapoint, Evaluator, RowFunction, is_blank
from hive_sdk.outcomes import OWN, Kind
from hive_sdk.texts import Against, alternatives, as_text, find_column, output_text, second_text


@dataclass(frozen=True, kw_only=True)
class BuiltIn(Evaluator):
    """Measures the output alone, or against a second text: the `expected` answer or the source `article`."""

    against: Against | None = None
    column: str | None = None  # Where the second text is, if the user has picked.
    metrics: Mapping[str, Kind] = field(default_factory=lambda: {OWN: Kind.NUMBER})
    model: str | None = None  # A hub name or a folder, for those that embed text.

    @property
    def missing_extra(self) -> str | None:
        """How to install the libraries that this needs, if they are absent."""
        return None if self.model is None else embeddings.missing_extra()

    def prepare(self) -> None:
        """Load the model now, so that one that cannot be had fails once rather than on every row."""
        if self.model is not None:
            embeddings.load(self.model)

    def __call__(
        self,
        outputs: Any,
        inputs: Mapping[str, Any] | None = None,
        ground_truth: Mapping[str, Any] | None = None,
    ) -> Any:
        """Score one output. Unlike a run, this compares with a blank reference rather than skipping it."""
        response = output_text(outputs)
        if self.against is None:
            return self._measure()(response)
        other = second_text(self.against, inputs or {}, ground_truth or {}, self.column, self.name)
        return self._compare(response, other)

    def bind(self) -> RowFunction:
        measure, compare = self._measure(), self._compare
        against, column, name = self.against, self.column, self.name
        if against is None:
            return lambda row: measure(output_text(row.outputs))

        def call(row: Datapoint) -> Any:
            response, other = row.outputs, second_text(against, row.inputs, row.ground_truth, column, name)
            if type(response) is not str:
                response = output_text(response)
            if is_blank(other):
                return None
            return measure(response, other) if type(other) is str else compare(response, other)

        return call

    def find_column(self, inputs: Collection[str], ground_truth: Collection[str]) -> str | None:
        """Which of these columns holds the second text; None if there is no candidate."""
        if self.column is not None:
            return self.column
        return find_column(self.against, inputs, ground_truth, self.name)

    def _measure(self) -> Callable[..., Any]:
        return self.function if self.model is None else partial(self.function, model=self.model)

    def _compare(self, response: str, other: Any) -> Any:
        measure = self._measure()
        if self.against == "expected" and (answers := alternatives(other, response)):
            return max(measure(response, answer) for answer in answers)
        return measure(response, as_text(other))


exact_match = BuiltIn(
    name="exact_match",
    description="Whether the output is the ground truth, ignoring letter case and spaces at either end.",
    function=text_metrics.exact_match,
    against="expected",
    needs_ground_truth=True,
    metrics={OWN: Kind.BOOLEAN},
)
f1_score = BuiltIn(
    name="f1_score",
    description="Words shared with the ground truth, from 0 to 1, ignoring punctuation and a, an, the.",
    function=text_metrics.f1_score,
    against="expected",
    needs_ground_truth=True,
)
length = BuiltIn(
    name="length",
    description="The output's characters, words and lines.",
    function=text_metrics.length,
    direction=None,
    metrics=dict.fromkeys(text_metrics.length(""), Kind.NUMBER),
)
semantic_similarity = BuiltIn(
    name="semantic_similarity",
    description="Word overlap and sentence count against the ground truth, from 0 to 1. "
    "Despite the name, it knows nothing of meaning.",
    function=text_metrics.semantic_similarity,
    against="expected",
    needs_ground_truth=True,
)
compression_ratio = BuiltIn(
    name="compression_ratio",
    description="The output's length divided by the input's. A summary at 0.25 is a quarter of its source.",
    function=text_metrics.compression_ratio,
    against="article",
    direction=None,
)
keyword_overlap = BuiltIn(
    name="keyword_overlap",
    description="The share of the input's top ten TF-IDF keywords that are also in the output's top ten.",
    function=text_metrics.keyword_overlap,
    against="article",
)
embedding_similarity = BuiltIn(
    name="embedding_similarity",
    description="How close the output is to the ground truth in meaning: the cosine of their embeddings, at most 1.",
    function=embeddings.embedding_similarity,
    against="expected",
    needs_ground_truth=True,
    model=embeddings.DEFAULT_MODEL,
)
bert_score = BuiltIn(
    name="bert_score",
    description="BERTScore F1: how well the words of the output and the ground truth match in meaning, at most 1.",
    function=embeddings.bert_score,
    against="expected",
    needs_ground_truth=True,
    model=embeddings.DEFAULT_MODEL,
)

BUILT_INS = {
    built_in.name: built_in
    for built_in in (
        exact_match,
        f1_score,
        length,
        semantic_similarity,
        compression_ratio,
        keyword_overlap,
        embedding_similarity,
        bert_score,
    )
}
