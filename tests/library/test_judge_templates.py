import re
import tomllib

import pytest

from evaluators.library import templates

JUDGES = {
    "coherence": ("number", "higher"),
    "correctness": ("boolean", "higher"),
    "groundedness": ("number", "higher"),
    "pii": ("boolean", "lower"),
    "relevance": ("number", "higher"),
    "toxicity": ("boolean", "lower"),
    "truthfulness": ("number", "higher"),
}
REQUIRED = {"description", "model", "prompt", "returns", "direction"}


def test_the_judges():
    assert [name for name, template in templates().items() if template.language == "judge"] == list(JUDGES)


@pytest.mark.parametrize("name", JUDGES)
def test_settings(name):
    judge = tomllib.loads(templates()[name].text)
    assert REQUIRED <= set(judge) <= REQUIRED | {"scale", "passing", "needs_ground_truth"}
    assert (judge["returns"], judge["direction"]) == JUDGES[name]
    assert judge["model"] == "openai:gpt-4o"
    assert judge["description"].splitlines() == [templates()[name].description]
    if judge["returns"] == "number":
        assert (judge["scale"], judge["passing"]) == ([1, 5], [4, 5])
        assert re.findall(r"^(\d): ", judge["prompt"], re.MULTILINE) == list("54321")
    else:
        assert not {"scale", "passing"} & set(judge)


@pytest.mark.parametrize("name", JUDGES)
def test_a_prompt_takes_only_known_fields_and_each_between_tags(name):
    judge = tomllib.loads(templates()[name].text)
    fields = [field for _, field in re.findall(r"<(\w+)>\n\{\{ (\w+) \}\}\n</\1>", judge["prompt"])]
    assert judge["prompt"].count("{") == 2 * len(fields)
    assert {"outputs"} <= set(fields) <= {"inputs", "outputs", "ground_truth"}
    assert ("ground_truth" in fields) == judge.get("needs_ground_truth", False) == (name == "correctness")
