import re
import shlex
import sqlite3
import subprocess
import tomllib
from contextlib import closing

import pytest
import requests

from evaluators.judges.definition import judge_from
from tests.support.files import as_csv
from tests.support.processes import ROOT
from tests.support.traffic import call, request_of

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


@pytest.mark.long
def test_the_manuals_commands_run(hive):
    """Each as it is printed, beside the files and runs that it names. A synopsis has capitals or brackets."""
    lines = [
        line
        for page in PAGES
        for line in re.findall(r"^    (?:hive|\S+ manage.py) (.+)", page.read_text(), re.MULTILINE)
    ]
    examples = [line for line in lines if not re.search(r"\b(FILE|RUN|EMAIL)\b|\[", line) and " " in line]
    rows = [
        {
            "question": f"q {n}",
            "gold": "a",
            "answer_v1": "ab"[n % 2],
            "answer_v2": "a",
            "model": ("small", "large")[n % 3 % 2],
            "conversation": n // 2,
            "topic": "billing",
        }
        for n in range(24)
    ]
    (hive.folder / "logs.csv").write_text(as_csv(rows), newline="")
    with closing(sqlite3.connect(hive.folder / "app.db")) as database, database:
        database.executescript("CREATE TABLE chats (answer); INSERT INTO chats VALUES ('a')")
    server = hive.serve("--workers", 1)
    for name, output in (("baseline", "answer_v1"), ("candidate", "answer_v2")):
        logged = [{"question": row["question"], "gold": row["gold"], "answer": row[output]} for row in rows]
        (hive.folder / f"{name}.csv").write_text(as_csv(logged), newline="")
        hive.run(
            "evaluate",
            "logs.csv",
            "--input=question",
            "--expected=gold",
            f"--output={output}",
            "-ef1_score",
            "--name",
            name,
        )
    run_the_curl_lines(hive, server)
    for line in examples:
        words = [
            {"7": "1", "postgresql://reader@db/app": "sqlite:///app.db"}.get(word, word) for word in shlex.split(line)
        ]
        if words[0] == "restore":
            hive.env |= {"HIVE_DATA_DIR": str(hive.folder / "empty"), "HIVE_DATABASE_URL": ""}
        hive.run(*words)
    assert len(examples) >= 8


def run_the_curl_lines(hive, server):
    key, span = hive.run("create_key").stdout.strip(), call("Cusco")
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    requests.post(f"{server.url}/v1/traces", request_of([span]), headers=headers, timeout=60).raise_for_status()
    lines = [line for page in PAGES for line in re.findall(r"^    curl (?:.*\\\n)*.*", page.read_text(), re.MULTILINE)]
    for line in lines:
        typed = line.replace("/7/", "/1/").replace("TRACE_ID", span["traceId"]).replace("SPAN_ID", span["spanId"])
        environment = hive.env | {"HIVE_URL": server.url, "HIVE_API_KEY": key}
        subprocess.run(f"{typed} --fail-with-body", shell=True, env=environment, check=True, timeout=60)
    assert len(lines) >= 2
