"""What a model is asked of each row, and what its reply means. A judge is one such task, and a prompt another."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from hashlib import sha256
from typing import Any

from evaluators.models import Provider, Reply
from hive_sdk import Datapoint
from hive_sdk.outcomes import Value

BAD_MODEL = 'The model is a provider and a model\'s name, such as "openai:gpt-4o".'


class NamesModel:
    model: str  # PROVIDER:MODEL

    @property
    def provider_name(self) -> str:
        return self.model.partition(":")[0].strip().lower()

    @property
    def model_name(self) -> str:
        return self.model.partition(":")[2].strip()

    @property
    def names_a_model(self) -> bool:
        return bool(self.provider_name and self.model_name and self.model.isprintable())


@dataclass(frozen=True)
class Question:
    prompt: str
    system: str = ""
    data: str = ""  # The row's own texts, in which a verdict may have been planted.
    own_call: str = ""  # Sets it apart from an equal question, whose reply it would otherwise share.

    @property
    def text(self) -> str:
        return self.system + self.prompt


class Task(ABC, NamesModel):
    max_tokens: int
    parameters: dict[str, Any]  # For the request, beside the model, the messages and the limit.
    schema: dict[str, Any] | None = None  # Of the reply.

    @abstractmethod
    def question(self, number: int, row: Datapoint) -> Question | None:
        """None for a row to skip. Raises EvaluatorError for one that lacks something that the prompt names."""

    @abstractmethod
    def read(self, reply: Reply, question: Question) -> tuple[Value, str | None]:
        """The value or the failure, and the model's reasons."""

    def digest(self, provider: Provider, question: Question) -> str:
        """The same for the same request to the same server."""
        request = [provider.protocol, provider.address, self.model_name, self.parameters, self.max_tokens]
        texts = [question.system, question.prompt, question.own_call]
        return sha256(json.dumps([request, texts], sort_keys=True).encode()).hexdigest()
