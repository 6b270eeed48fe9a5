"""The workload's three evaluators, as a user would write them."""

from typing import Any

AS_USERS_FILE = """
import string
from collections import Counter

WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)

def bag(text):
    words = text.lower().translate(WITHOUT_PUNCTUATION).split()
    return Counter([word for word in words if word not in {"a", "an", "the"}])

@evaluator
def exact_match(outputs, ground_truth):
    return outputs.strip().lower() == ground_truth["expected"].strip().lower()

@evaluator
def f1_score(outputs, ground_truth):
    said, wanted = bag(outputs), bag(ground_truth["expected"])
    size = said.total() + wanted.total()
    return 2 * (said & wanted).total() / size if size else 1.0

@evaluator(direction=None)
def compression_ratio(outputs, inputs):
    return len(outputs) / len(inputs["article"])
"""


def as_plain_functions() -> dict[str, Any]:
    """For a peer's environment, which has no Hive."""
    names: dict[str, Any] = {"evaluator": lambda function=None, **_: function or (lambda marked: marked)}
    exec(AS_USERS_FILE, names)
    return {name: names[name] for name in ("exact_match", "f1_score", "compression_ratio")}
