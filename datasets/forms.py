"""The parts of the upload preview that belong to datasets: how to read the file, and its columns' roles and types."""

from collections import Counter
from dataclasses import asdict, replace
from itertools import islice
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.contrib.sessions.backends.base import SessionBase
from django.http import QueryDict

from core.text import counted, shorten
from datasets import value_types
from datasets.aligning import roles_like
from datasets.columns import TEXT_FIELDS, Column, ColumnRole, Path, ValueType, cells_at
from datasets.feeds import decimals_of
from datasets.frame_builder import LONGEST_CATEGORY
from datasets.mapping import column_name
from datasets.preview import Preview
from datasets.readers.base import Reader, ReadOptions
from datasets.readers.delimited import SEPARATORS
from datasets.readers.shapes import JSON_TYPE

EXAMPLES = 2
TYPE_CHOICES = (*value_types.TYPE_WORDS, JSON_TYPE)


def _choice(choices: dict[str, str]) -> forms.ChoiceField:
    widget = forms.Select({"class": "form-select"})
    return forms.ChoiceField(required=False, choices=[("", "detect"), *choices.items()], widget=widget)


class ReadOptionsForm(forms.Form):
    """A blank field is detected."""

    sheet = forms.CharField(required=False, strip=False)
    encoding = forms.CharField(required=False, max_length=40)
    separator = forms.CharField(required=False, max_length=20, strip=False)
    header_row = forms.IntegerField(required=False, min_value=0)
    decimal = _choice({".": "point, as in 1.5", ",": "comma, as in 1,5"})
    pad_short_rows = forms.BooleanField(required=False)
    skip_bad_rows = forms.BooleanField(required=False)

    def options(self) -> ReadOptions:
        self.is_valid()  # A value that is not valid is left out, and so is detected.
        given = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        if "separator" in given:
            given["separator"] = separator_named(given["separator"])
        return ReadOptions(**given)

    def context(self, reader: Reader | None) -> dict[str, Any]:
        detected = asdict(reader.options) if reader else {}
        detected["separator"] = SEPARATORS.get(separator := detected.get("separator") or "", separator)
        return {"form": self, "detected": detected, "reader": reader, "separators": SEPARATORS.values()}


def separator_named(name: str) -> str:
    return {word: separator for separator, word in SEPARATORS.items()}.get(name, "\t" if name == "\\t" else name)


def with_posted_types(options: ReadOptions, posted: QueryDict) -> ReadOptions:
    words = ((name, posted.get(f"type-{place}", "")) for place, name in enumerate(posted.getlist("column")))
    return replace(options, types={name: word for name, word in words if word in TYPE_CHOICES})


def chosen_roles(preview: Preview, posted: QueryDict, like: list[Column], *, joins: bool) -> dict[Path, ColumnRole]:
    """The guess, overruled by the columns that it is `like`, and then by whatever was posted."""
    roles = roles_like(like, preview.guess(), joins=joins)
    names = posted.getlist("column") or list(map(column_name, roles))
    places = {name: place for place, name in enumerate(names)}
    for path in roles:
        # Reading a column as JSON brings its parts into the list, which take the role that it had.
        place = places.get(column_name(path), places.get(column_name(path[:1])))
        if (role := posted.get(f"role-{place}")) in ColumnRole.values:
            roles[path] = ColumnRole(role)
    return roles


def earlier_roles(preview: Preview, mapping: list[Column]) -> dict[Path, ColumnRole]:
    return {
        **dict.fromkeys(preview.texts, ColumnRole.METADATA),
        **{c.path: c.role for c in mapping if c.path in preview.texts},
    }


def role_rows(preview: Preview, roles: dict[Path, ColumnRole]) -> list[dict[str, Any]]:
    options = preview.reader.options
    return [
        {
            "name": column_name(path),
            "role": role,
            "chosen": options.types.get(column_name(path), ""),
            **_detected(preview, path, role),
            "examples": [
                shorten(text, 200) for text in islice(dict.fromkeys(filter(str.strip, preview.texts[path])), EXAMPLES)
            ],
        }
        for path, role in roles.items()
    ]


def _detected(preview: Preview, path: Path, role: ColumnRole) -> dict[str, str]:
    """From the first rows. The import decides from them all."""
    if any(isinstance(cell, dict | list) for cell in cells_at(preview.records, path)):
        return {"detected": JSON_TYPE}
    counts, decimals = Counter(preview.texts[path]), decimals_of(preview.reader.options)
    if role in TEXT_FIELDS or role is ColumnRole.ID or max(map(len, counts)) > LONGEST_CATEGORY:
        return {"detected": value_types.TEXT}
    is_score = role is ColumnRole.SCORE
    reading = value_types.infer_scores(counts, decimals) if is_score else value_types.infer(counts, decimals, path[-1])
    word = Column("", path, role, reading.type).type_word or value_types.TEXT
    if reading.type is ValueType.DATE and reading.format[:2] in ("%d", "%m"):
        word = value_types.DAY_FIRST if reading.format[:2] == "%d" else value_types.MONTH_FIRST
    if (chosen := preview.reader.options.types.get(column_name(path))) in value_types.TYPE_WORDS:
        unread = value_types.as_chosen(counts, chosen, decimals).unread
        return {
            "detected": word,
            "doubt": f"{counted(unread, 'cell')} of the first rows cannot be read as {chosen}." * bool(unread),
        }
    return {"detected": word, "doubt": reading.doubt and f"{reading.doubt}. {reading.remedy}"}


def keep_preview(session: SessionBase, posted: QueryDict) -> None:
    """What is chosen in the latest preview, for someone who comes back to it or reads its file again."""
    session["preview"] = {name: values for name, values in posted.lists() if name != "csrfmiddlewaretoken"}


def kept_preview(session: SessionBase, upload_id: int) -> QueryDict:
    kept = session.get("preview", {})
    return QueryDict(urlencode(kept, doseq=True) if kept.get("upload") == [str(upload_id)] else "")
