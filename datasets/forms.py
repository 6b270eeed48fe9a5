"""The parts of the upload preview that belong to datasets: how to read the file, and its columns' roles."""

from dataclasses import asdict
from itertools import islice
from typing import Any

from django import forms
from django.http import QueryDict

from core.text import shorten
from datasets.columns import Column, ColumnRole, Path
from datasets.mapping import column_name
from datasets.preview import Preview
from datasets.readers.base import Reader, ReadOptions
from datasets.readers.delimited import SEPARATORS

EXAMPLES = 2


def _choice(choices: dict[str, str]) -> forms.ChoiceField:
    widget = forms.Select({"class": "form-select"})
    return forms.ChoiceField(required=False, choices=[("", "detect"), *choices.items()], widget=widget)


class ReadOptionsForm(forms.Form):
    """A blank field is detected."""

    sheet = forms.CharField(required=False, strip=False)
    encoding = forms.CharField(required=False, max_length=40)
    separator = _choice({name: name for name in SEPARATORS.values()})
    header_row = forms.IntegerField(required=False, min_value=0)
    decimal = _choice({".": "point, as in 1.5", ",": "comma, as in 1,5"})

    def options(self) -> ReadOptions:
        self.is_valid()  # A value that is not valid is left out, and so is detected.
        given = {name: value for name, value in self.cleaned_data.items() if value not in (None, "")}
        if "separator" in given:
            given["separator"] = separator_named(given["separator"])
        return ReadOptions(**given)

    def context(self, reader: Reader | None) -> dict[str, Any]:
        detected = asdict(reader.options) if reader else {}
        detected["separator"] = SEPARATORS.get(detected.get("separator") or "")
        return {"form": self, "detected": detected, "reader": reader}


def separator_named(name: str) -> str:
    return {word: separator for separator, word in SEPARATORS.items()}.get(name, "\t" if name == "\\t" else name)


def chosen_roles(preview: Preview, posted: QueryDict | None) -> dict[Path, ColumnRole]:
    """The guess, overruled by whatever was posted."""
    roles = preview.guess()
    for place, path in enumerate(roles):
        if posted and (role := posted.get(f"role-{place}")) in ColumnRole.values:
            roles[path] = ColumnRole(role)
    return roles


def earlier_roles(preview: Preview, mapping: list[Column]) -> dict[Path, ColumnRole]:
    return {
        **dict.fromkeys(preview.texts, ColumnRole.METADATA),
        **{c.path: c.role for c in mapping if c.path in preview.texts},
    }


def role_rows(preview: Preview, roles: dict[Path, ColumnRole]) -> list[dict[str, Any]]:
    return [
        {
            "name": column_name(path),
            "role": role,
            "examples": [
                shorten(text, 200) for text in islice(dict.fromkeys(filter(str.strip, preview.texts[path])), EXAMPLES)
            ],
        }
        for path, role in roles.items()
    ]
