"""How a run was set up, and what differs between two: the prompt, its parameters, and the metadata."""

from dataclasses import dataclass
from typing import Any

import msgspec

from datasets.columns import cell_text
from datasets.diff_rows import diff_cells
from experiments.models import Run
from experiments.prompts import Prompt

LONGEST_FACT = 80  # A longer value is shown as a text, and compared word by word.


@dataclass(frozen=True)
class Setup:
    facts: dict[str, str]
    texts: dict[str, str]


def setup_of(run: Run) -> Setup | None:
    values: dict[str, Any] = {}
    texts = {}
    if run.prompt:
        prompt = msgspec.convert(run.prompt, Prompt)
        values = {"model": prompt.model, **prompt.request_parameters, "max_tokens": prompt.max_tokens}
        texts = {"System": prompt.system, "User": prompt.user}
    if run.trials > 1:
        values["trials"] = run.trials
    values |= {f"metadata.{name}" if name in values else name: value for name, value in run.metadata.items()}
    written = {name: cell_text(value) for name, value in values.items()}
    facts = {name: text for name, text in written.items() if len(text) <= LONGEST_FACT and "\n" not in text}
    texts = {name: text for name, text in texts.items() if text} | {
        name: cell_text(value, indent=2) for name, value in values.items() if name not in facts
    }
    return Setup(facts, texts) if facts or texts else None


def setup_diff(base: Run, new: Run) -> dict[str, Any] | None:
    setups = setup_of(base), setup_of(new)
    if base == new or not any(setups):
        return None
    old, now = (each or Setup({}, {}) for each in setups)
    long = list(now.texts | old.texts)
    facts = [(name, old.facts.get(name), now.facts.get(name)) for name in now.facts | old.facts if name not in long]
    texts = [(name, *((each.facts | each.texts).get(name, "") for each in (old, now))) for name in long]
    return {
        "facts": [(name, before, after) for name, before, after in facts if before != after],
        "texts": [
            list(zip(("Base", "New"), [name.lower()] * 2, diff_cells(before, after), strict=True))
            for name, before, after in texts
            if before != after
        ],
        "changed": [name.lower() for name, before, after in texts + facts if before != after],
        "same": [name.lower() for name, before, after in texts if before == after]
        + [f"{name} {before}" for name, before, after in facts if before == after],
    }
