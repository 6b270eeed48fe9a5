import json
import re
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from datasets.columns import cell_text
from datasets.search import rows_holding
from experiments.metrics import named_metrics
from experiments.run_rows import shown_columns
from projects.models import Role
from tests.support import oracle
from tests.support.evaluators import python
from tests.support.files import as_jsonl
from tests.support.inline import finished, report, start, store, work

ROWS = [
    {
        "question": "q" * (1 + n % 7),
        "expected": "" if n % 50 == 49 else "red fox",
        "answer": "red hen" if (n % 4 == 0 and n % 3 == 0) or n % 10 == 1 else "Red fox",
        "topic": "ABCD"[n % 4],
        "user": {"plan": ["free", "pro", "team"][n % 3], "age": n % 60},
        "day": f"2026-03-{n % 28 + 1:02}",
    }
    for n in range(600)
]
IS_RIGHT = [row["answer"] == "Red fox" if row["expected"] else None for row in ROWS]


@pytest.fixture
def run(project):
    return finished(project, ROWS, "exact_match", "f1_score")[0]


def view(client, run, part="view", **query):
    return client.get(run.get_absolute_url(), query, headers={"HX-Target": part}).context


def rights(wanted):
    return [right for row, right in zip(ROWS, IS_RIGHT, strict=True) if wanted(row) and right is not None]


def test_every_figure_follows_a_filter_on_nested_metadata_length_and_text(editor, run):
    page = view(editor, run, f=["user.plan = free", "question.length <= 3"], q="RED")

    def is_chosen(row):
        return row["user"]["plan"] == "free" and len(row["question"]) <= 3

    card, chosen = page["cards"][0], rights(is_chosen)
    assert oracle.figures(card["summary"]) == pytest.approx(oracle.estimate(chosen))
    assert [trace["y"] for trace in json.loads(card["figure"])["data"]] == [
        [IS_RIGHT.count(False), IS_RIGHT.count(True)],
        [chosen.count(False), chosen.count(True)],
    ]
    assert page["table"]["page"].paginator.count == sum(map(is_chosen, ROWS))
    assert sum(int(line["counts"].split()[0]) for line in page["chart"]["lines"]) == len(chosen)


@pytest.mark.parametrize("by", ["topic", "user.age", "question.length", "f1_score", "f1_score.status"])
def test_each_line_of_a_breakdown_is_a_filter_with_the_same_figures(editor, run, by):
    lines = view(editor, run, "chart", by=by)["chart"]["lines"]
    assert len(lines) > 1
    for line in lines:
        card = view(editor, run, f=str(line["condition"]))["cards"][0]
        assert line["estimate"] == (card["estimate"], card["interval"])


def test_dates_break_down_as_a_line_and_two_metrics_as_a_grid(editor, run):
    line = json.loads(view(editor, run, "chart", by="day")["chart"]["figure"])["data"][0]
    mean, _, high = oracle.estimate(rights(lambda row: row["day"] == "2026-03-01"))
    assert (len(line["x"]), line["y"][0], line["error_y"]["array"][0]) == pytest.approx((28, mean, high - mean))
    grid = json.loads(view(editor, run, "chart", chart="scatter")["chart"]["figure"])["data"][0]
    counts = [view(editor, run, f=cell)["selection"].count for row in grid["customdata"] for cell in row if cell]
    assert counts == [IS_RIGHT.count(False), IS_RIGHT.count(True)]


def test_a_weak_spot_is_said_in_words_and_is_a_filter(editor, run):
    spot = view(editor, run)["spots"]["lines"][0]
    assert (spot["words"], spot["inside"][0], spot["rows"]) == ("topic is A and user.plan is free", "0.500", 50)
    assert view(editor, run, f=list(map(str, spot["conditions"])))["selection"].count == 50


def test_the_menu_suggests_values_with_their_counts_and_its_form_becomes_a_chip(editor, run):
    def suggested(**query):
        return [(each["name"], each["rows"]) for each in view(editor, run, "filter-menu", **query)["suggestions"]]

    def conditions_after(**query):
        return parse_qs(urlsplit(editor.get(run.get_absolute_url(), query).url).query).get("f")

    assert suggested(on="user.plan", f=["topic = A", "user.plan = pro"]) == [("free", 50), ("pro", 50), ("team", 50)]
    assert suggested(on="user.plan", holding="R") == [("free", 200), ("pro", 200)]
    assert conditions_after(on="topic", value=["A", "B"], **{"not": "on"}) == ["topic != A, B"]
    assert conditions_after(on="day", to="2026-03-05", f="topic = A") == ["topic = A", "day <= 2026-03-05"]
    assert conditions_after(f="user.age < 30", add="user.age < 10") == ["user.age < 10"]
    assert conditions_after(f="user.age < 30", add="user.age > 40") == ["user.age > 40"]
    assert conditions_after(f="user.age < 30", add="user.age > 20") == ["user.age < 30", "user.age > 20"]
    assert conditions_after(f="nonsense", drop="nonsense") is None


@pytest.mark.parametrize("query", [{"f": "gone = 1"}, {"f": "\0"}, {"group": "gone"}, {"q": "x" * 501}])
def test_a_view_that_cannot_be_had_says_why_and_shows_no_rows(editor, run, query):
    page = editor.get(run.get_absolute_url(), query)
    assert (page.context["cards"][0]["estimate"], page.context["table"]["rows"]) == ("–", [])
    assert len(page.context["selection"].problems) == page.text.count('class="notice error" role="alert">') == 1


def test_a_saved_view_serves_each_run_that_has_its_fields(project, editor, sign_in, run):
    same, other = (finished(project, rows, "length")[0] for rows in (ROWS[:9], [{"answer": "x"}]))
    for query in ("f=topic+%3D+B", "f=topic+%3D+A&sort=-day&page=2"):
        editor.post("/p/default/views/", {"name": "A", "kind": "run", "next": f"{run.get_absolute_url()}?{query}"})
    viewer = sign_in(Role.VIEWER)
    offered = [[query for _, query in view(viewer, each, "saved-views")["views"]] for each in (same, other)]
    assert offered == [["f=topic+%3D+A&sort=-day"], []]
    assert editor.post("/p/default/views/", {"name": "B", "kind": "run", "next": "//elsewhere/"}).url == "/p/default/"


def test_errors_are_grouped_by_cause_and_each_is_a_filter(project, editor):
    code = """
        def f(outputs):
            number = int(outputs)
            return {"a": 1 / (number % 5), "b": 2}
    """
    (run,) = finished(project, [{"answer": str(n) if n % 3 else f"x{n}"} for n in range(1, 31)], python(code))
    lines = view(editor, run, "errors")["errors"]
    assert [(re.sub(".*: (?=[VZ])", "", each["cause"])[:17], each["rows"], each["metrics"]) for each in lines] == [
        ("ValueError: inval", 10, ["a", "b"]),
        ("ZeroDivisionError", 4, ["a", "b"]),
    ]
    assert [row["place"] for row in view(editor, run, f=str(lines[1]["condition"]))["table"]["rows"]] == [5, 10, 20, 25]


def test_messages_that_recur_stay_apart(project, editor):
    code = "def f(outputs): raise KeyError(outputs)"
    (run,) = finished(project, [{"answer": key} for key in "aaabb"], python(code))
    assert [(line["cause"][-3:], line["rows"]) for line in view(editor, run, "errors")["errors"]] == [
        ("'a'", 3),
        ("'b'", 2),
    ]


def test_lists_and_long_texts_are_filtered_by_what_they_hold(project, editor):
    chats = [[{"role": "user", "content": text}] for text in ("a role", "b", "c")]
    rows = [
        {"answer": "x", "tags": tags, "log": chat} for tags, chat in zip((["a", "b"], ["b"], []), chats, strict=True)
    ]
    (run,) = finished(project, rows, "length")
    queries = ({"f": "tags ~ b"}, {"f": "log ~ B"}, {"q": "role"}, {"q": "content"})
    assert [view(editor, run, **query)["selection"].count for query in queries] == [2, 1, 1, 0]


def test_a_metric_can_be_given_a_direction_and_a_passing_range(project, editor):
    (run,) = finished(project, [{"rating": n % 5 + 1, "correct": n < 8} for n in range(10)])
    address = f"{run.get_absolute_url()}metrics/{named_metrics(run)[0].metric.id}/"
    assert "ends before it starts" in editor.post(address, {"low": 4, "high": 1}).text
    editor.post(address, {"direction": "higher", "low": 4})
    page = view(editor, run)
    assert (page["cards"][0]["passed"][0], page["passes_all"]["estimate"]) == ("40.0%", "20.0%")
    assert report(run)["metrics"]["rating"]["direction"] == "higher"


def test_the_table_has_the_chosen_columns_and_the_drawer_shows_a_conversation(project, editor):
    chat = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": [{"type": "text", "text": "Hi"}]}]
    (run,) = finished(
        project, [{"prompt": chat, "answer": "Hello", "topic": "x"}], "length", input=["prompt"], output=["answer"]
    )
    (line,) = view(editor, run, "rows", col=["topic", "prompt.length"])["table"]["rows"]
    assert [cell.text for _, cell in line["cells"]] == ["Hi", "x"]
    turns = view(editor, run, "drawer", row=1)["row"]["texts"][0]["turns"]
    assert [(turn.role, turn.text) for turn in turns] == [("system", "Be brief."), ("user", "Hi")]


@pytest.mark.django_db(transaction=True)  # Scans run side by side only outside a transaction.
@pytest.mark.parametrize("scan_size", [10**9, 500], ids=["one scan", "several scans"])
def test_search_finds_what_users_wrote_and_nothing_of_how_it_is_stored(project, monkeypatch, scan_size):
    monkeypatch.setattr("datasets.search.SCAN_SIZE", scan_size)
    texts = [
        "one\never",
        "never",
        "\the",
        'say "a:b", c',
        "50% a_b!",
        "Привет Мир",
        "ÉCOLE",
        "晴れ",
        "\x01",
        "C:\\new",
        None,
    ]
    texts += ["question", "null", "x}", "topic"]
    rows = [
        {"question": text, "answer_a": texts[n - 1], "answer_b": texts[n - 2], "topic": {"deep": texts[n - 3]}}
        for n, text in enumerate(texts)
    ]
    run, _ = finished(project, rows, "length")
    words = ["the", "EVER", "é", "école", "привет м", "answer", "deep", "nul", "001", "u0", '":', "e}", "%", "_", "\\n"]

    @given(st.sampled_from([*words, *filter(None, texts)]), st.integers(0, 2))
    def check(word, start):
        phrase = word[start:] or word
        seen = [[row["question"], row["answer_a"], row["topic"]["deep"]] for row in rows]
        wanted = [any(phrase.lower() in cell_text(cell).lower() for cell in cells) for cells in seen]
        assert rows_holding(run.version, shown_columns(run), phrase).tolist() == wanted

    check()
    for word in words:
        check.hypothesis.inner_test(word, 0)


@pytest.mark.parametrize(
    ("rows", "code", "words"),
    [
        (1, "return 0.5", "no interval"),
        (30, "return 0.5", "the same in every row"),
        (20, "raise ValueError('no')", "No row could be scored"),
        (30, "return None", "No row could be scored"),
        (30, "return 'label'", "100.0% label"),
    ],
)
def test_odd_runs_give_sensible_pages(project, editor, rows, code, words):
    (run,) = finished(project, ROWS[:rows], python(f"def f(outputs): {code}"))
    both = f"base={run.id}&new={run.id}"
    assert words in editor.get(run.get_absolute_url()).text
    for address in (f"runs/{run.id}/?", f"runs/{run.id}/report/?", f"compare/?{both}&", f"compare/report/?{both}&"):
        for query in ("", "f=topic+%3D+none", "by=day&group=topic&pair=nothing", "sort=-f&q=red"):
            page = editor.get(f"/p/default/{address}{query}")
            body = page.text.partition("<main")[2].partition("</main>")[0]
            assert (page.status_code, re.findall(r"\b(?:nan|NaN|inf|None)\b(?!\.)", body)) == (200, [])


def test_a_run_that_has_not_begun_has_a_page_and_it_fills_in(project, editor):
    (run,) = start(store(project, as_jsonl(ROWS), "x.jsonl"), "f1_score")
    assert view(editor, run, f="topic = A")["cards"][0]["pending"] == 150
    work()
    assert view(editor, run, f="topic = A")["cards"][0]["summary"]["scored"] == 150


def test_a_page_does_not_grow_with_its_run(project, editor):
    def size(count):
        rows = [
            {"answer": f"{n % 97}", "score": n % 1013 / 7, "rating": n % 89 / 3, "user": f"u{n}"} for n in range(count)
        ]
        address = finished(project, rows)[0].get_absolute_url()
        return len(editor.get(address, {"by": "user"}).content) + len(editor.get(address, {"chart": "scatter"}).content)

    assert size(20_000) < 1.3 * size(2000)


def test_truthfulqa_clustered_by_question(project, editor, public_data):
    version = store(project, (public_data / "truthfulqa-multi" / "human_en.csv").read_bytes())
    (run,) = start(version)
    work()
    for group, error in (("", 0.02675), ("question", 0.03856), ("inputs", 0.03856)):
        card = next(card for card in view(editor, run, group=group)["cards"] if card["name"] == "truthfulness")
        assert (card["summary"]["mean"], card["summary"]["standard_error"]) == pytest.approx((0.69, error), abs=5e-6)
    assert view(editor, run)["distinct_inputs"] == 100
