"""The playground's prompts as a page holds them: a text for each field."""

import json
from typing import Any

import msgspec
from django import forms
from django.http import QueryDict

from core.errors import Refusal
from core.text import LONGEST_NAME, storable
from experiments.planning import default_prompt_name
from experiments.prompts import LONGEST_TEMPLATE, MOST_PROMPTS, PARAMETER_LIMITS, Prompt

Texts = dict[str, str]


class PromptForm(forms.Form):
    name = forms.CharField(required=False, max_length=LONGEST_NAME)
    model = forms.CharField(required=False, max_length=LONGEST_NAME)
    system = forms.CharField(required=False, max_length=LONGEST_TEMPLATE, strip=False)
    user = forms.CharField(required=False, max_length=LONGEST_TEMPLATE, strip=False)
    temperature = forms.FloatField(required=False, min_value=0, max_value=2)
    top_p = forms.FloatField(required=False, min_value=0, max_value=1, label="Top p")
    max_tokens = forms.IntegerField(required=False, min_value=1, max_value=1_000_000, label="Most tokens")
    parameters = forms.CharField(required=False, label="Other parameters")

    def clean_parameters(self) -> dict[str, Any]:
        try:
            return msgspec.json.decode(self.cleaned_data["parameters"] or "{}", type=dict[str, Any])
        except RecursionError:
            raise forms.ValidationError(f"They can have {PARAMETER_LIMITS}.") from None
        except ValueError:
            raise forms.ValidationError('Write them as a JSON object, such as {"seed": 1}.') from None


def posted_texts(posted: QueryDict) -> list[Texts]:
    """Each field's name repeats, once for each prompt. A browser sends a text box's line breaks as CR LF."""
    columns = [posted.getlist(f"prompt-{name}") for name in PromptForm.base_fields]
    if max(map(len, columns)) > MOST_PROMPTS:
        raise Refusal(f"The playground takes at most {MOST_PROMPTS} prompts.")
    return [
        {name: storable(text).replace("\r\n", "\n") for name, text in zip(PromptForm.base_fields, texts, strict=True)}
        for texts in zip(*columns, strict=False)
    ]


def prompt_from(texts: Texts, place: int) -> Prompt:
    form, name = PromptForm(texts), texts["name"].strip() or default_prompt_name(place)
    for field, errors in form.errors.items():
        raise Refusal(f"{name}, {str(form[field].label).lower()}: {errors[0]}")
    given = {key: value for key, value in form.cleaned_data.items() if value is not None}
    return msgspec.convert(given | {"name": name}, Prompt)


def texts_of(prompt: Prompt) -> Texts:
    texts = {name: "" if value is None else str(value) for name, value in msgspec.structs.asdict(prompt).items()}
    return texts | {"parameters": json.dumps(prompt.parameters, ensure_ascii=False) if prompt.parameters else ""}


def with_a_copy(prompts: list[Texts], of: int) -> list[Texts]:
    """Under the first default name that is free."""
    taken = {each["name"] for each in prompts}
    name = next(name for name in map(default_prompt_name, range(MOST_PROMPTS + 1)) if name not in taken)
    return [*prompts, {**prompts[of], "name": name}][:MOST_PROMPTS]
