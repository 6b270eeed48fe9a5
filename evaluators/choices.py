"""An evaluator as someone has chosen it for a run: a built-in's key, or a user's whole text."""

from dataclasses import dataclass
from typing import Self

import msgspec

from core.errors import Refusal
from core.text import storable
from evaluators.judges.definition import parse_judge
from evaluators.models import EvaluatorVersion, Language
from evaluators.sandbox.limits import SOURCE_CHARACTERS
from evaluators.traits import Traits


@dataclass(frozen=True)
class Choice:
    name: str
    language: Language | None = None  # None for a built-in.
    # A built-in's options.
    column: str | None = None  # The one that holds the text to compare with.
    model: str | None = None
    # A user's evaluator. Python may hold several functions, each with its own traits.
    text: str = ""
    traits: tuple[Traits, ...] = ()
    version_id: int | None = None
    version: int | None = None

    @classmethod
    def saved(cls, version: EvaluatorVersion) -> Self:
        evaluator, traits = version.evaluator, msgspec.convert(version.traits, tuple[Traits, ...])
        return cls(
            evaluator.name,
            Language(evaluator.language),
            text=version.text,
            traits=traits,
            version_id=version.id,
            version=version.number,
        )

    @classmethod
    def written(cls, name: str, language: Language, text: str, version_id: int | None = None) -> Self:
        """Loads the text, which for Python runs it in a child. With no name, Python takes its function's."""
        from evaluators.sandbox.policy import open_session

        text = clean_text(text)
        if language is Language.JUDGE:
            traits: tuple[Traits, ...] = (parse_judge(text).traits(name),)
        else:
            with open_session(text, version_id) as session:
                traits = tuple(session.loaded.evaluators)
        return cls(name or traits[0].name, language, text=text, traits=traits)

    def name_of(self, traits: Traits) -> str:
        """What a function's metric is called."""
        return self.name if len(self.traits) == 1 else traits.name


def clean_text(text: str) -> str:
    if len(text) > SOURCE_CHARACTERS:
        raise Refusal(f"An evaluator can have at most {SOURCE_CHARACTERS:,} characters.")
    return storable(text).replace("\r\n", "\n")
