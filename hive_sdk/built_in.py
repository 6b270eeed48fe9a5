"""The built-in evaluators: text measures, and the rules by which they find their texts in a row."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from hive_sdk import text_metrics
from hive_sdk.contract import Datapoint, Evaluator, EvaluatorError, is_blank
from hive_sdk.outcomes import OWN, Kind


@dataclass(frozen=True, kw_only=True)
class BuiltIn(Evaluator):
    """Measures the output alone, or against a second text: the `expected` answer or the source `article`."""

    against: Literal["expected", "article"] | None = None
    column: str | None = None  # Where the second text is, if the user has picked.
    metrics: Mapping[str, Kind] = field(default_factory=lambda: {OWN: Kind.NUMBER})

    def __call__(
        self,
        outputs: Any,
        inputs: Mapping[str, Any] | None = None,
        ground_truth: Mapping[str, Any] | None = None,
    ) -> Any:
        """Score one output. Unlike a run, this compares with a blank reference rather than skipping it."""
        response = _response(outputs)
        if self.against is None:
            return self.function(response)
        return self._compare(response, self._second_text(inputs or {}, ground_truth or {}))

    def bind(self) -> Callable[[Datapoint], Any]:
        measure, find, compare = self.function, self._second_text, self._compare
        if self.against is None:
            return lambda row: measure(_response(row.outputs))

        def call(row: Datapoint) -> Any:
            response, other = row.outputs, find(row.inputs, row.ground_truth)
            if type(response) is not str:
                response = _response(response)
            if is_blank(other):
                return None
            return measure(response, other) if type(other) is str else compare(response, other)

        return call

    def find_column(self, inputs: Collection[str], ground_truth: Collection[str]) -> str | None:
        """Which of these columns holds the second text; None if there is no candidate."""
        if self.column is not None:
            return self.column
        candidates = ground_truth if self.against == "expected" else inputs
        if self.against in inputs or self.against in candidates:
            return self.against
        if len(candidates) > 1:
            raise EvaluatorError(
                f"{self.name} could take its {self.against} text from any of {', '.join(candidates)}. Pick one."
            )
        return next(iter(candidates), None)

    def _second_text(self, inputs: Mapping[str, Any], ground_truth: Mapping[str, Any]) -> Any:
        column = self.column or self.find_column(inputs, ground_truth)
        if column is None:
            return None
        return inputs[column] if column in inputs else ground_truth.get(column)

    def _compare(self, response: str, other: Any) -> Any:
        if self.against == "expected" and isinstance(other, list | tuple) and not is_blank(other):
            # A list is a choice of right answers, unless the output is that very list.
            references = [_text(reference) for reference in other if not is_blank(reference)]
            whole = _text(other)
            return max(self.function(response, text) for text in ([whole] if response == whole else references))
        return self.function(response, _text(other))


def _response(outputs: Any) -> str:
    if isinstance(outputs, Mapping) and "response" in outputs:
        outputs = outputs["response"]
    if outputs is None:
        raise EvaluatorError("This row has no output.")
    return _text(outputs)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None else json.dumps(value, ensure_ascii=False, sort_keys=True, default=str)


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

BUILT_INS = {
    built_in.name: built_in
    for built_in in (exact_match, f1_score, length, semantic_similarity, compression_ratio, keyword_overlap)
}
