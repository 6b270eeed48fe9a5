import re
import tomllib

import pytest

from evaluators.judges.definition import judge_from
from tests.support.processes import ROOT

PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_examples_work(page, request):
    text = page.read_text()
    if page.name == "sdk.md":
        request.getfixturevalue("sdk")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in linked.read_text().lower(), anchor
    for language, example in re.findall(r"```(python|toml)\n(.*?)```", text, re.DOTALL):
        exec(example, {}) if language == "python" else judge_from(tomllib.loads(example))


def test_every_setting_and_command_is_in_the_manual():
    read = "".join((ROOT / "hive" / name).read_text() for name in ("settings.py", "environment.py"))
    assert set(re.findall(r'"(HIVE_\w+)"', read)) == set(
        re.findall(r"HIVE_\w+", (ROOT / "docs/settings.md").read_text())
    )
    commands = {path.stem for path in ROOT.glob("*/management/commands/[a-z]*.py")}
    assert commands == set(re.findall(r"^    hive (\w+)", (ROOT / "docs/commands.md").read_text(), re.MULTILINE))
