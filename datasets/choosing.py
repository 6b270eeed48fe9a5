"""A file's mapping from the columns that a command or a request names, or else from a guess."""

from collections.abc import Sequence

from core.errors import Refusal
from core.text import listed, quoted
from datasets.aligning import roles_like
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, names_with_role
from datasets.mapping import mapping_of
from datasets.models import DatasetVersion
from datasets.preview import Preview
from datasets.readers.shapes import JSON_TYPE

GUESSED = "Guessed roles."


def chosen_mapping(
    preview: Preview, named: Sequence[tuple[str, ColumnRole]], like: DatasetVersion | None, *, joins: bool
) -> tuple[list[Column], str]:
    """With a note, if roles were guessed. Those follow the version that it is `like`."""
    typed, note = [(preview.find(name), role) for name, role in named], ""
    if typed and not (joins and all(role is ColumnRole.ID for _, role in typed)):
        mapping = mapping_of(typed, typed=True)
    else:
        roles = roles_like(like.columns if like else [], preview.guess(), joins=joins)
        if typed:
            roles = {path: ColumnRole.METADATA if role is ColumnRole.ID else role for path, role in roles.items()}
        mapping = mapping_of((roles | dict(typed)).items())
        note = _guess_words(mapping)
    _check_types(preview, mapping)
    return mapping, note


def _guess_words(mapping: list[Column]) -> str:
    guessed = [
        f"{role.label.lower()}: {listed(names)}" for role in ColumnRole if (names := names_with_role(mapping, role))
    ]
    return f"{GUESSED} {'; '.join([*guessed, 'other columns: metadata'])}."


def _check_types(preview: Preview, mapping: list[Column]) -> None:
    texts = {column.path for column in mapping if column.role in TEXT_FIELDS}
    for name, word in preview.reader.options.types.items():
        if preview.find(name) in texts and word not in (JSON_TYPE, "text"):
            raise Refusal(
                f"{quoted(name)} keeps its text, as inputs, outputs and ground truth do. It can only be json."
            )
