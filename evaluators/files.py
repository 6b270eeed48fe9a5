"""Evaluators as .py and .toml files."""

import io
from dataclasses import replace
from pathlib import PurePath
from typing import IO

from core.errors import Refusal
from core.text import storable
from evaluators.choices import Choice
from evaluators.models import ENDINGS, Language
from evaluators.sandbox.limits import SOURCE_CHARACTERS


def language_of(file_name: str) -> Language | None:
    return next((language for language, ending in ENDINGS.items() if file_name.lower().endswith(ending)), None)


def read_file(file_name: str, file: IO[bytes]) -> Choice:
    """A judge is named after its file, and so is a file of several functions."""
    language, stem = language_of(file_name), storable(PurePath(file_name).stem)
    if language is None:
        raise Refusal(f"{file_name} is neither a Python evaluator (.py) nor a judge (.toml).")
    try:
        with io.TextIOWrapper(file, "utf-8-sig", newline="") as content:
            text = content.read(SOURCE_CHARACTERS + 1)  # Enough to be refused, if it is too long.
        choice = Choice.written(stem if language is Language.JUDGE else "", language, text)
    except UnicodeDecodeError as error:
        raise Refusal(f"{file_name} is not UTF-8 text. Save it as UTF-8.") from error
    except Refusal as refusal:
        raise Refusal(f"{file_name}: {refusal}") from refusal
    return choice if len(choice.traits) == 1 else replace(choice, name=stem)
