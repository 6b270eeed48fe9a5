"""Hive's evaluator contract and built-in evaluators. Nothing here needs a server."""

from hive_sdk.built_in import (
    bert_score,
    compression_ratio,
    embedding_similarity,
    exact_match,
    f1_score,
    keyword_overlap,
    length,
    semantic_similarity,
)
from hive_sdk.contract import Datapoint, Evaluator, EvaluatorError, evaluator

__version__ = "0.1.0"

__all__ = [
    "Datapoint",
    "Evaluator",
    "EvaluatorError",
    "bert_score",
    "compression_ratio",
    "embedding_similarity",
    "evaluator",
    "exact_match",
    "f1_score",
    "keyword_overlap",
    "length",
    "semantic_similarity",
]
