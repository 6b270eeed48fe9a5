from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from core.models import AuditEntry
from evaluators.actions import save_evaluator
from experiments.models import Run
from projects.models import Role
from reviews.models import Question, Queue, Turn
from tests.support.evaluators import connect, judge
from tests.support.inline import compare, counts, finished, json_lines, report, start, store, work
from tests.support.reviewing import QUESTION, Reviewer, new_queue
from tests.support.traffic import call, expire_traffic, figures, new_monitor, send, settle


def labels(api, run):
    return [(each["row"], each["answer"], each["chosen"]) for each in api("GET", f"runs/{run.id}/labels")["results"]]


def test_answers_are_scores_that_filter_export_and_compare(api, editor, sign_in, run):
    (other,) = start(run.version, "length")
    work()
    editor.post(
        "/p/default/review/questions/new/", QUESTION | {"name": "grade", "returns": "number", "low": 1, "high": 5}
    )
    reviewer, question = sign_in(Role.REVIEWER), Question.objects.get().id
    for each, place, answer in (
        (run, 1, "2"),
        (run, 1, "5"),
        (run, 2, "3"),
        (other, 1, "1"),
        (run, 3, "4"),
        (run, 3, ""),
    ):
        box = reviewer.post(
            f"/p/default/runs/{each.id}/rows/{place}/labels/",
            {"question": question, "answer": answer, "comment": "<why>"},
        )
    assert "is no answer" in reviewer.post(box.request["PATH_INFO"], {"question": question, "answer": "6"}).text
    assert sign_in(Role.VIEWER).post(box.request["PATH_INFO"], {"question": question, "answer": "1"}).status_code == 403
    assert labels(api, run) == [(1, 5, "hand"), (2, 3, "hand")]
    assert (report(run)["metrics"]["grade"]["mean"], counts(report(run)["metrics"]["grade"])) == (4, (2, 198, 0))
    (row,) = json_lines(b"".join(editor.get(f"/p/default/runs/{run.id}/export/jsonl/?f=grade > 4").streaming_content))
    assert (row["scores"]["grade"], row["explanations"]["grade"]) == (5, "<why>")
    assert compare(other, run)["metrics"]["grade"]["difference"] == 4
    page = editor.get(f"/p/default/runs/{run.id}/").text
    assert ("198 unlabelled" in page, "not chosen at random" in page, "pass all" in page) == (True, True, False)
    changed = editor.post(f"/p/default/review/questions/{question}/", QUESTION | {"name": "grade"})
    assert "its name and its answers stay" in changed.text


def test_a_deleted_questions_labels_can_be_changed_where_they_are(api, editor, run):
    (other,) = start(run.version, "length")
    Reviewer(editor, queue := new_queue(editor, run, size=2)).press(answer="yes").press(answer="yes")
    editor.post(f"/p/default/review/questions/{queue.question_id}/delete/")
    assert (Queue.objects.count(), editor.get("/p/default/review/").context["questions"]) == (0, [])

    def relabel(its_run, number, answer):
        form = {"question": queue.question_id, "answer": answer}
        return editor.post(f"/p/default/runs/{its_run.id}/rows/{number + 1}/labels/", form).status_code

    first, second = queue.numbers
    assert [relabel(run, first, "no"), relabel(run, second, ""), relabel(other, first, "no")] == [200, 200, 404]
    assert labels(api, run) == [(first + 1, False, "hand")]
    assert new_queue(editor, other).question.name == "right"


def test_labels_in_a_baseline_fail_no_gate(editor, run):
    (again,) = start(run.version, "fair")
    work()
    Reviewer(editor, new_queue(editor, run, size=5)).label()
    assert compare(run, again)["regressions"] == []


def test_a_queue_hides_the_judge_saves_at_once_and_undoes(api, editor, run):
    reviewer = Reviewer(editor, new_queue(editor, run, "f=topic = a", rows="filter", size=3))
    first = reviewer.number
    assert (first % 2, "It reads well" in reviewer.page.text, "It is off" in reviewer.page.text) == (0, False, False)
    editor.post(
        f"/p/default/runs/{run.id}/rows/{first + 1}/labels/", {"question": Question.objects.get().id, "answer": "no"}
    )
    assert "fair said" in reviewer.press(answer="yes", comment="sure").page.text
    editor.post(reviewer.address, {"number": first, "answer": "no"})  # The same request again changes nothing.
    assert labels(api, run) == [(first + 1, True, "filter")]
    second = reviewer.number
    assert (reviewer.press(skip="").number not in (first, second), reviewer.press(undo="").number) == (True, second)
    assert (reviewer.press(undo="").number, ">sure<" in reviewer.page.text) == (first, True)
    assert labels(api, run) == [(first + 1, False, "hand")]
    assert "The queue is done" in reviewer.label().page.text


def test_reviewers_never_share_a_row_unless_it_asks_for_two(editor, sign_in, run):
    queue = new_queue(editor, run, size=3)
    one, two, three, four = (Reviewer(sign_in(Role.REVIEWER), queue) for _ in range(4))
    assert ({one.number, two.number, three.number}, four.number) == (set(queue.numbers), None)
    Turn.objects.filter(number=one.number).update(at=timezone.now() - timedelta(hours=1))
    assert Reviewer(four.client, queue).number == one.number

    queue = new_queue(editor, run, size=10, twice="on", question=queue.question_id)
    one, two = (Reviewer(each.client, queue) for each in (one, two))
    one.label()
    two.press(answer="no" if two.number % 5 < 3 else "yes", comment="I doubt it").label()
    assert Reviewer(three.client, queue).number is None
    results = editor.get(f"{queue.get_absolute_url()}results/")
    assert (results.context["agreement"]["share"], "I doubt it" in results.text) == ("90.0%", True)
    assert [place for place, _ in results.context["disputes"]] == [queue.numbers[0] + 1]


def test_the_next_row_reads_no_frame(editor, run):
    reviewer = Reviewer(editor, new_queue(editor, run))
    with CaptureQueriesContext(connection) as queries:
        reviewer.press(answer="yes")
    assert not [each for each in queries if 'FROM "experiments_change"' in each["sql"]]


@pytest.mark.parametrize("has_truth", [True, False])
def test_a_reviewer_corrects_the_ground_truth_in_a_new_version(api, sign_in, has_truth):
    rows = [
        {"inputs": {"q": n}, "outputs": "x", "ground_truth": {"expected": "old"} if has_truth else None}
        for n in range(2)
    ]
    dataset, reviewer = api.dataset(rows), sign_in(Role.REVIEWER)
    run = api.finished(api.start(dataset, evaluators=["length"])[0])["run"]
    for text in ("new", "newer", "newer"):
        reviewer.post(f"/p/default/runs/{run}/rows/2/ground-truth/", {"truth": text})
    truths = [row["ground_truth"] for row in api.every(f"datasets/{dataset}/rows")]
    assert truths == ([{"expected": "old"}, {"expected": "newer"}] if has_truth else [None, "newer"])
    assert (api("GET", f"datasets/{dataset}")["version"], api("GET", f"runs/{run}")["version"]) == (3, 1)
    assert AuditEntry.objects.filter(action__startswith="Corrected the ground truth of row 2").count() == 2


def test_a_monitors_spans_are_labelled_too(api, editor):
    monitor = new_monitor(api, "exact_match")
    send(api, [call(f"{'good' if n % 2 else 'bad'} answer") for n in range(8)])
    settle()
    reviewer = Reviewer(editor, new_queue(editor, run := Run.objects.get(), size=8))
    editor.post(f"/p/default/runs/{run.id}/rows/2/ground-truth/", {"truth": "good answer"})
    reviewer.label()
    send(api, [call("later")])
    found = figures(api, monitor)
    assert (found["metrics"]["right"]["mean"], counts(found["metrics"]["right"])) == (0.5, (8, 1, 0))
    assert (found["metrics"]["exact_match"]["mean"], found["spans"]["waiting"]) == (1, 0)
    assert editor.get(f"/p/default/runs/{run.id}/agreement/").status_code == 200


def test_undo_leaves_a_label_that_was_given_elsewhere_since(api, editor, run):
    reviewer = Reviewer(editor, queue := new_queue(editor, run, size=2)).press(answer="no").press(answer="no")
    first, second = queue.numbers
    drawer = {"question": queue.question_id, "answer": "no", "comment": "on reflection"}
    editor.post(f"/p/default/runs/{run.id}/rows/{first + 1}/labels/", drawer)
    assert (first + 1, False, "random") in labels(api, run)
    again = new_queue(editor, run, "f=right = no", rows="filter", question=queue.question_id)
    Queue.objects.filter(id=again.id).update(numbers=[second])
    Reviewer(editor, again).press(answer="yes")
    reviewer.press(undo="").press(undo="")
    assert labels(api, run) == [(second + 1, True, "filter")]
    assert "1 label that people gave" in editor.get(f"/p/default/runs/{run.id}/delete/").text


def test_a_tie_between_reviewers_is_no_label_of_either(api, editor, sign_in, run):
    queue = new_queue(editor, run, size=2, twice="on", returns="label", labels="a\nb")
    Reviewer(editor, queue).press(answer="a").press(answer="a")
    Reviewer(sign_in(Role.REVIEWER), queue).press(answer="b").press(answer="a")
    exported = editor.get(f"/p/default/runs/{run.id}/export/jsonl/?f=right.status = scored")
    found = [row["scores"]["right"] for row in json_lines(b"".join(exported.streaming_content))]
    assert sorted(found) == ["(disputed)", "a"]
    agreed = api("GET", f"runs/{run.id}/agreement", judge="topic", human="right")
    assert (agreed["labelled"], agreed["split"]) == (1, 1)


def test_a_queue_shows_the_corrected_ground_truth(editor, run):
    reviewer = Reviewer(editor, queue := new_queue(editor, run))
    editor.post(f"/p/default/runs/{run.id}/rows/{reviewer.number + 1}/ground-truth/", {"truth": "mended"})
    reviewer = Reviewer(editor, queue)
    assert reviewer.page.context["corrections"] == [{"name": "expected", "text": "mended"}]
    assert reviewer.press(skip="").page.context["corrections"] == []


def test_a_cards_figures_follow_each_label_and_a_new_passing_range(api, editor, project):
    (run,) = finished(project, [{"answer": "a" * n} for n in range(1, 5)], "length")
    reviewer = Reviewer(editor, new_queue(editor, run, size=4))

    def cards():
        return {card["name"]: card for card in editor.get(run.get_absolute_url()).context["cards"]}

    for answer, mean in (("yes", 1), ("no", 0.5)):
        reviewer.press(answer=answer)
        assert [cards()[name]["summary"]["mean"] for name in ("right", "char_count")] == [mean, 2.5]
    api("PATCH", f"runs/{run.id}/metrics", {"metric": "char_count", "passing": [4, None]})
    assert cards()["char_count"]["passed"][0] == "25.0%"


@pytest.mark.parametrize(
    ("fault", "refusal"),
    [
        ({"instructions": " "}, "Fill in “What reviewers are asked”."),
        ({"instructions": "?" * 20_001}, "“What reviewers are asked” can have at most 20,000 characters."),
        ({"name": "n" * 81}, "The name can have at most 80 characters."),
        ({"returns": "number", "low": 5, "high": 1}, "The scale must end higher than it starts."),
        ({"returns": "label", "labels": "good\nGood"}, "Give from 2 to 30 labels, all different."),
        ({"size": 0}, "Draw from 1 to 5,000 rows."),
    ],
)
def test_a_refused_queue_names_the_one_field_at_fault(editor, project, fault, refusal):
    (run,) = finished(project, [{"answer": "a"}], "length")
    assert editor.post(f"/p/default/runs/{run.id}/queue/", {"size": 1, **QUESTION, **fault}).context["error"] == refusal


def test_a_queue_asks_for_no_labels_of_spans_that_have_expired(api, editor, project):
    new_monitor(api, "length")
    send(api, [call(f"answer {n}") for n in range(3)])
    settle()
    Reviewer(editor, new_queue(editor, Run.objects.get())).label(1)
    assert editor.get("/p/default/review/").context["lines"][0][1:] == (1, 3)
    expire_traffic(project)
    assert editor.get("/p/default/review/").context["lines"][0][1:] == (1, 1)


def test_a_queue_shows_the_metadata_that_a_judge_reads_and_no_other(editor, project, provider):
    connect(provider)
    rows = "question,answer,policy,model\nReturn?,Yes,<b>30 days</b>,secret-model\n"
    (run,) = start(store(project, rows), judge(prompt="{{ policy }} {{ question }} {{ outputs }}"))
    page = Reviewer(editor, new_queue(editor, run)).page
    assert page.context["row"]["judges_read"] == [("policy", "<b>30 days</b>")]
    assert ("&lt;b&gt;30 days" in page.text, "secret-model" in page.text) == (True, False)


def test_a_monitors_queue_shows_the_attributes_that_a_judge_reads(api, editor, project, provider):
    connect(provider)
    save_evaluator(project, None, judge("fair", prompt="{{ policy }} {{ outputs }}"))
    new_monitor(api, "fair")
    send(api, [call("an answer", {"policy": "30 days"})])
    settle()
    shown = Reviewer(editor, new_queue(editor, Run.objects.get())).page.context["row"]["judges_read"]
    assert shown == [("policy", "30 days")]
