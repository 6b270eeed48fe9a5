"""The reference workload: logged summaries of about 1.2 kB a row, and a plain loop that scores them."""

import csv
import json
import math
import string
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

COLUMNS = ("article", "expected", "output", "model", "topic", "latency_ms")
MAPPING = ("--input", "article", "--expected", "expected", "--output", "output")
EVALUATORS = ("exact_match", "f1_score", "compression_ratio")

WIDE_METRICS = 30

_MODELS = {"tiny": 0.7, "small": 0.5, "medium": 0.4, "large": 0.3}  # The most that each garbles.
_TOPICS = [f"topic {letter}" for letter in "ABCDEFGHIJKL"]
_WITHOUT_PUNCTUATION = str.maketrans("", "", string.punctuation)


def write_csv(path: Path, rows: int, seed: int, attempt: int = 0) -> None:
    """Another `attempt` has the same articles, and other outputs."""
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(COLUMNS)
        writer.writerows(logs(rows, seed, attempt))


def write_wide_csv(path: Path, rows: int) -> None:
    """Many scores that came with the file, half of them yes/no, and a field with 100,000 values."""
    chance = np.random.default_rng(3)
    columns = {
        "question": np.arange(rows),
        "user": np.char.add("u", chance.integers(100_000, size=rows).astype(str)),
        "topic": chance.choice(_TOPICS, rows),
        "latency_ms": chance.lognormal(6.3, 0.5, rows).astype(int),
    }
    for number in range(WIDE_METRICS):
        scores = chance.beta(4, 2, rows)
        columns[f"score_{number}"] = np.where(scores > 0.5, "yes", "no") if number % 2 else scores.round(3)
    pd.DataFrame(columns).to_csv(path, index=False)


def some_words(path: Path, count: int) -> list[str]:
    """From the commonest to the rare."""
    with path.open(encoding="utf-8") as file:
        ranked = [word for word, _ in Counter(file.read(2_000_000).split()).most_common() if word.isalpha()]
    places = np.geomspace(1, len(ranked) - count, count).astype(int) + np.arange(count) - 1
    return [ranked[place] for place in places]


def logs(rows: int, seed: int, attempt: int = 0) -> Iterator[tuple[Any, ...]]:
    chance, luck = np.random.default_rng(seed), np.random.default_rng([seed, attempt + 1])
    letters = list(string.ascii_lowercase)
    words = ["the", "a", "so,", "stop.", *("".join(chance.choice(letters, chance.integers(2, 9))) for _ in range(5000))]
    frequency = 1 / np.arange(10, len(words) + 10)
    prose = [words[place] for place in chance.choice(len(words), 1_000_000, p=frequency / frequency.sum())]
    models = list(_MODELS)
    for _ in range(rows):
        start, model, topic, extra = chance.integers((len(prose) - 200, len(models), len(_TOPICS), 50)).tolist()
        article = prose[start : start + 140 + extra]
        expected = article[40 : 54 + extra % 6]
        garbling = max(0.0, luck.uniform(-0.1, _MODELS[models[model]]))
        draws = zip(expected, article[100:], luck.random(len(expected)).tolist(), strict=False)
        output = [other if draw < garbling else word for word, other, draw in draws]
        texts = map(" ".join, (article, expected, output))
        yield *texts, models[model], _TOPICS[topic], round(chance.lognormal(6.3, 0.5))


def plain_loop(path: Path) -> dict[str, float]:
    """The three means as anyone would script them, storing nothing and using none of Hive's code."""

    def bag(text: str) -> Counter[str]:
        words = text.lower().translate(_WITHOUT_PUNCTUATION).split()
        return Counter([word for word in words if word not in {"a", "an", "the"}])

    rows, matches, f1, ratio = 0, 0, 0.0, 0.0
    with path.open(newline="", encoding="utf-8") as file:
        for row in map(json.loads, file) if path.suffix == ".jsonl" else csv.DictReader(file):
            output, expected = row["output"], row["expected"]
            said, wanted = bag(output), bag(expected)
            size = said.total() + wanted.total()
            rows += 1
            matches += output.strip().lower() == expected.strip().lower()
            f1 += 2 * (said & wanted).total() / size if size else 1
            ratio += len(output) / len(row["article"])
    return {name: total / rows for name, total in zip(EVALUATORS, (matches, f1, ratio), strict=True)}


def check_means(metrics: Mapping[str, Any], means: dict[str, float]) -> None:
    for name, mean in means.items():
        if not math.isclose(metrics[name]["mean"], mean, rel_tol=1e-9, abs_tol=1e-12):
            sys.exit(f"{name}: Hive gives {metrics[name]['mean']}, and the plain loop {mean}.")


def judge(provider: str) -> str:
    return f'model = "{provider}:gpt-4o"\nreturns = "boolean"\n' + 'prompt = "Is {{ outputs }} true of {{ article }}?"'
