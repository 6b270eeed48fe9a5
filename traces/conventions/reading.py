from dataclasses import dataclass, field
from typing import Any

from datasets.columns import Record


@dataclass(slots=True)
class Reading:
    """What the conventions have found in a span so far. The first to find something keeps it."""

    inputs: Record = field(default_factory=dict)
    output: Any = None
    ground_truth: Record = field(default_factory=dict)
    facts: Record = field(default_factory=dict)  # See `hive_sdk.events.SPAN_FIELDS`.
    cached_tokens: tuple[Any, Any] = (None, None)  # Read, and written.

    def note(self, **facts: Any) -> None:
        for name, value in facts.items():
            if value is not None:
                self.facts.setdefault(name, value)

    def add_input(self, name: str, value: Any) -> None:
        if value is not None and value != []:
            self.inputs.setdefault(name, value)

    def add_output(self, output: Any) -> None:
        """A second one is kept beside the first."""
        if self.output is None:
            self.output = output
        elif output is not None and output != self.output:
            self.facts.setdefault("other_outputs", {}).setdefault("value", output)

    def add_answers(self, messages: list[Record]) -> None:
        """The output is what the first says. One that only calls tools stays a message."""
        if messages:
            text = messages[0].get("content")
            self.add_output(text if text and type(text) is str else messages[0])
            if len(messages) > 1 or (text and messages[0].keys() - {"role", "content", "finish_reason"}):
                self.facts.setdefault("other_outputs", {})["messages"] = messages
