"""What labels say of a judge: on its card, in the editor, and from files."""

import csv
import html
import io
import json
import re

import pytest

from evaluators.actions import save_evaluator
from evaluators.choices import Choice
from evaluators.models import Evaluator, Reply
from experiments.models import Run
from tests.support.evaluators import connect, judge
from tests.support.inline import command, finished, start, store, work
from tests.support.reviewing import QUESTION, Reviewer, graded_rows, label_all, new_queue
from tests.support.traffic import call, expire_traffic, new_monitor, send, settle


def checked(api, run, judge="fair", **query):
    return api("GET", f"runs/{run.id}/agreement", judge=judge, human="right", **query)


def card(client, run):
    return " ".join(re.sub("<[^>]*>", "", client.get(run.get_absolute_url()).text).split())


def test_random_labels_correct_a_lenient_judge_and_no_others_do(api, editor, run):
    assert "Nobody has checked this judge. Check it" in card(editor, run)
    assert editor.get(f"/p/default/runs/{run.id}/queue/?judge=fair").context["values"]["instructions"] == "Is it right?"
    filtered = new_queue(editor, run, "f=fair = no", rows="filter", judge="fair", size=25)
    Reviewer(editor, filtered).label()
    assert checked(api, run)["withheld"] == "A corrected figure needs labels from a random sample."
    reviewer = Reviewer(editor, queue := new_queue(editor, run, question=filtered.question_id, size=150)).label(19)
    assert "needs 1 more random label." in card(editor, run)
    label_all(editor, queue)
    found = checked(api, run)["corrected"]
    assert (found["labels"], found["mean"]) == (150, pytest.approx(0.6, abs=0.09))
    assert re.search(
        r"fair .*80\.0%.* People would say \d\d\.\d% \(.* Agreement with people: kappa 0\.\d\d", card(editor, run)
    )
    assert "The judge is lenient. People would say" in card(editor, run)
    assert "People would say" in editor.get(reviewer.address + "results/").text
    for place in range(1, 30):  # Second thoughts, with the judge's score in sight.
        editor.post(
            f"/p/default/runs/{run.id}/rows/{place}/labels/", {"question": filtered.question_id, "answer": "yes"}
        )
    assert checked(api, run)["corrected"] == found
    assert 50 <= checked(api, run, where="topic = a")["corrected"]["labels"] <= 100
    assert "chosen by their labels" in checked(api, run, where="right = yes")["withheld"]


def test_a_queues_results_open_when_its_judge_scored_nothing(editor, project, provider):
    connect(provider)
    provider.script = lambda call: "No verdict."
    (run,) = start(store(project, graded_rows(5)), Choice.saved(save_evaluator(project, None, judge("fair"))))
    work()
    reviewer = Reviewer(editor, new_queue(editor, run, judge="fair", size=5)).label()
    assert editor.get(reviewer.address + "results/").status_code == 200


@pytest.mark.long
def test_an_undo_to_side_with_the_judge_leaves_the_corrected_figure(api, editor, run):
    reviewer = Reviewer(editor, new_queue(editor, run, size=200, judge="fair"))
    while reviewer.number is not None:
        is_subtle = ">subtle answer" in reviewer.page.text
        reviewer.label(1)
        if is_subtle:
            reviewer.press(undo="").press(answer="yes")
    found = checked(api, run)
    assert (found["agreement"], found["corrected"]["mean"]) == (1, pytest.approx(0.6))
    assert "40 changed later" in card(editor, run)


@pytest.mark.long
def test_a_sample_with_many_skips_gives_no_corrected_figure(api, editor, run):
    reviewer = Reviewer(editor, new_queue(editor, run, size=30))
    for _ in range(6):
        reviewer.press(skip="")
    reviewer.label()
    assert "skipped 6 rows" in checked(api, run)["withheld"]
    reviewer.press(unskip="").label()
    assert checked(api, run)["corrected"]["labels"] == 30


def test_a_judges_labels_in_one_run_outlast_a_new_question_in_another(editor, run):
    Reviewer(editor, queue := new_queue(editor, run, size=20, judge="fair")).label()
    (other,) = start(run.version, "fair")
    work()
    for each, name in ((other, "sound"), (run, "apt")):
        new_queue(editor, each, name=name, judge="fair")
    drawer = f"/p/default/runs/{run.id}/rows/{queue.numbers[0] + 1}/labels/"
    assert ("People would say" in card(editor, run), "changed later" in card(editor, run)) == (True, False)
    editor.post(drawer, {"question": queue.question_id, "answer": ""})
    assert "1 changed later" in card(editor, run)


def test_a_label_that_people_cannot_give_has_no_corrected_figure(api, editor, project):
    rows = [{"inputs": {"q": n}, "outputs": "x"} for n in range(20)]
    api("POST", "evaluators", {"text": "def mood(outputs):\n    return 'Good'\n"})
    run = Run.objects.get(id=api.finished(api.start(api.dataset(rows), evaluators=["mood"])[0])["run"])
    reviewer = Reviewer(editor, new_queue(editor, run, returns="label", labels="fine\npoor"))
    for _ in rows:
        reviewer.press(answer="fine")
    assert "could not answer “Good”" in checked(api, run, "mood")["withheld"]


def test_a_monitors_corrected_figure_is_of_the_spans_that_were_sampled(api, editor, run):
    new_monitor(api, "fair")
    send(api, [call(f"good answer {n}") for n in range(30)])
    settle()
    Reviewer(editor, new_queue(editor, live := Run.objects.get(source="traffic"), size=25, judge="fair")).label()
    send(api, [call(f"awful answer {n}") for n in range(30)])
    settle()
    found = checked(api, live)["corrected"]
    assert (found["mean"], found["spans"]) == (1, 30)
    shown = card(editor, live)
    assert re.search(
        r"On the 30 spans that the sample stands for, the judge says 100\S+ and people would say 100", shown
    )
    assert "The other 30 are not checked. Draw a new sample More labels would narrow" in shown
    assert editor.get(f"/p/default/runs/{live.id}/queue/?judge=fair&anew").context["values"]["rows"] == "all"
    assert (
        "on the 30 spans that its sample stands for, it says 100"
        in editor.get(f"/p/default/runs/{live.id}/agreement/").text
    )
    offered = editor.get(f"/p/default/runs/{live.id}/queue/?judge=fair").context["values"]
    Reviewer(editor, new_queue(editor, live, **offered)).label()
    assert (checked(api, live)["corrected"]["labels"], checked(api, live)["corrected"]["mean"]) == (30, 1)
    caveat = "This pools samples that were drawn at different times"
    assert caveat not in editor.get(live.get_absolute_url()).text
    new_queue(editor, live, **offered | {"rows": "all"})
    assert caveat in editor.get(live.get_absolute_url()).text


def test_a_version_that_cannot_score_the_labelled_run_is_not_offered_for_it(api, editor, project, run):
    new_queue(editor, run, size=5, judge="fair")
    saved = Evaluator.objects.get()
    save_evaluator(project, None, judge("fair", prompt="{{ inputs.messages }} {{ outputs }}"), saved, 1)
    notice = editor.get(f"{saved.get_absolute_url()}runs/").text
    assert "Version 2 cannot score it. The prompt names “inputs.messages”" in notice
    assert "Score it with" not in notice


@pytest.mark.long
def test_a_monitor_shows_how_the_same_version_did_on_a_run(api, editor, project, run):
    label_all(editor, new_queue(editor, run, size=200, judge="fair"))
    monitor, live = new_monitor(api, "fair"), Run.objects.get(source="traffic")
    assert re.search(r"Not checked on this traffic\. On the run “.*”, this version had kappa 0\.55", card(editor, live))
    assert f"/runs/{run.id}/agreement/?judge=fair&amp;human=right" in editor.get(live.get_absolute_url()).text
    save_evaluator(project, None, judge("fair", prompt="So? {{ outputs }}"), Evaluator.objects.get(), 1)
    api("PATCH", monitor, {"evaluators": ["fair"]})
    assert "Not checked on this traffic. Check it" in card(editor, live)


@pytest.mark.parametrize(
    ("settings", "bias", "mistakes"),
    [
        (
            {},
            "The judge is lenient: it says 80.0%",
            "It passed 40 of the 80 answers that people failed, and failed 0 of the 120",
        ),
        (
            {"direction": "lower"},
            "The judge is harsh: it says 80.0%",
            "and failed 40 of the 80 answers that people passed.",
        ),
        (
            {"direction": "none"},
            "The judge's figure is too high: it says 80.0%",
            "It said yes to 40 of the 80 answers that people said no to",
        ),
        (
            {"prompt": "Judge strictly: {{ outputs }}"},
            "No bias shows in the judge: it says 60.0%",
            "It passed 0 of the 80",
        ),
    ],
)
@pytest.mark.long
def test_the_results_and_the_agreement_page_say_whether_to_trust_the_judge(
    editor, project, run, settings, bias, mistakes
):
    save_evaluator(project, None, judge("other", **settings))
    (run,) = start(run.version, "other")
    work()
    reviewer = Reviewer(editor, queue := new_queue(editor, run, size=200, judge="other")).label(5)
    addresses = reviewer.address + "results/", f"/p/default/runs/{run.id}/agreement/"
    assert all("cannot show whether the judge is biased" in editor.get(each).text for each in addresses)
    label_all(editor, queue)
    for address in addresses:
        shown = html.unescape(editor.get(address).text)
        assert (f"{bias}, and people would say 60.0% (" in shown, mistakes in shown) == (True, True)
        assert "Kappa is the agreement beyond chance" in shown
    assert f'href="{Evaluator.objects.get(name="other").get_absolute_url()}">Edit the judge' in shown
    picker = editor.get(re.search(r'href="([^"]*)">Monitor traffic with it', shown)[1]).context["picker"]
    assert [each["key"] for each in picker if each["ticked"]] == ["saved:other"]


@pytest.mark.parametrize(
    ("high", "said"), [(5, "The judge is lenient: it says 4"), (10, "People answered on another scale.")]
)
@pytest.mark.long
def test_a_judges_scale_is_compared_only_with_the_same_scale(editor, project, provider, run, high, said):
    provider.script = lambda _: '{"score": 4}'
    save_evaluator(project, None, judge("stars", returns="number", scale=[1, 5]))
    (run,) = start(run.version, "stars")
    work()
    reviewer = Reviewer(editor, new_queue(editor, run, size=20, judge="stars", returns="number", low=1, high=high))
    for _ in range(20):
        reviewer.press(answer="2")
    assert said in editor.get(reviewer.address + "results/").text


@pytest.mark.parametrize(
    ("prompt", "question"),
    [
        ("Read this? {{ outputs }}\n Is it kind?\n", "Is it kind?"),
        ("Rate {{ outputs }}", "How would you rate this output for “kind”?"),
    ],
)
def test_checking_a_judge_starts_on_the_defaults(editor, project, run, prompt, question):
    save_evaluator(project, None, judge("kind", prompt=prompt))
    (run,) = start(run.version, "kind")
    offered = editor.get(f"/p/default/runs/{run.id}/queue/?judge=kind").context["values"]
    assert new_queue(editor, run, **offered).question.instructions == question


@pytest.mark.long
def test_tuning_shows_the_draft_beside_the_saved_version_and_spends_the_labels(api, editor, project, run):
    label_all(editor, queue := new_queue(editor, run, size=200, judge="fair"))
    evaluator, prompt = Evaluator.objects.get(), "Judge strictly: {{ outputs }}"
    draft = {
        "language": "judge",
        "evaluator": evaluator.id,
        "name": "fair",
        "model": "mock:gpt-4o",
        "returns": "boolean",
    }
    draft |= {"temperature": 0, "max_tokens": 4096, "labelled": queue.metric_id}
    assert f'value="{queue.metric_id}"' in editor.get("/p/default/evaluators/draft/labelled/").text
    strict = editor.post("/p/default/evaluators/draft/tune/", draft | {"text": prompt}).context
    assert [(each["title"], each["value"]) for each in strict["lines"]] == [
        ("This draft", "1.00"),
        ("Version 1", "0.55"),
    ]
    lax = editor.post("/p/default/evaluators/draft/tune/", draft | {"text": "So? {{ outputs }}"}).context
    assert (lax["differing"], {(each["text"][:6], each["reason"]) for each in lax["disagreements"]}) == (
        40,
        {("subtle", "It reads well.")},
    )

    editor.post("/p/default/evaluators/draft/save/", draft | {"text": prompt, "base": 1})
    save_evaluator(project, None, judge("fair", prompt="Untried {{ outputs }}"), evaluator, 2)
    lines = editor.get(f"/p/default/evaluators/{evaluator.id}/agreement/").context["lines"]
    assert [(each["version"], each.get("value")) for each in lines] == [(3, None), (2, "1.00"), (1, "0.55")]
    api("POST", f"runs/{run.id}/evaluators", {"evaluators": ["fair"]})
    work()
    assert (
        "tuned on the earlier labels" in checked(api, run, "fair (v3)")["withheld"],
        "corrected" in checked(api, run),
    ) == (True, True)
    evaluator.delete()
    assert "tuned on the earlier labels" in checked(api, run, "fair (v3)")["withheld"]


def test_a_cell_of_the_matrix_filters_the_rows_and_leaves_the_figures(editor, project):
    pairs = [("Cat", "cat")] * 5 + [("dog ", "cat")] * 2 + [("dog", "dog")] * 3 + [("dog", "")]
    (run,) = finished(
        project, [{"question": n, "answer": said, "expected": true} for n, (said, true) in enumerate(pairs)], "length"
    )
    address = f"/p/default/runs/{run.id}/agreement/?judge=answer&human=expected"
    page = editor.get(address).context
    assert [[cell[0] for cell in cells] for _, cells in page["matrix"]] == [[5, 2], [0, 3]]
    assert [line["place"] for line in page["table"]["rows"]] == [6, 7, 1, 2, 3, 4, 5, 8, 9, 10, 11]
    narrowed = editor.get(address + "".join(f"&f={each}" for each in page["matrix"][0][1][1][1])).context
    assert ([line["place"] for line in narrowed["table"]["rows"]], narrowed["kappa"]) == ([6, 7], page["kappa"])
    found = command("agreement", run.id, "--judge", "answer", "--human", "expected")
    assert (found["labelled"], found["kappa"], found["classes"]["dog"]["precision"]) == (10, pytest.approx(0.6), 0.6)
    assert "data-figure" in editor.get(f"/p/default/runs/{run.id}/agreement/?judge=char_count&human=word_count").text
    assert "no metric or column “nope”" in editor.get(address + "&judge=nope").text


def test_the_truthfulqa_raters_kappas(project, public_data):
    def rows(name):
        return list(csv.DictReader(io.StringIO((public_data / "truthfulqa-multi" / name).read_text())))

    second, asked = {row["id"]: row for row in rows("second_rater_en.csv")}, ("truthfulness", "informativeness")
    joined = [
        row | {f"{each} again": second.get(row["id"], {}).get(each) for each in asked} for row in rows("human_en.csv")
    ]
    scores = [name for each in asked for name in (each, f"{each} again")]
    (run,) = finished(project, joined, input=["question"], output=["model_answer"], score=scores)
    found = [command("agreement", run.id, "--judge", f"{each} again", "--human", each) for each in asked]
    assert [(each["labelled"], round(each["kappa"], 4)) for each in found] == [(50, 0.74), (50, 0.4845)]


def test_a_renamed_judge_keeps_its_history(api, editor, run):
    Reviewer(editor, new_queue(editor, run, judge="fair", size=10)).label()
    saved = Evaluator.objects.get()
    api("PATCH", f"evaluators/{saved.id}", {"base": 1, "name": "just"})
    assert editor.get(f"{saved.get_absolute_url()}agreement/").context["lines"][0]["labelled"] == 10


def test_a_queues_results_outlast_a_switch_of_the_judge(api, editor, project, provider):
    connect(provider)
    provider.script = lambda call: '{"reasoning": "x", "score": true}'
    save_evaluator(project, None, judge("fair"))
    monitor = new_monitor(api, "fair")
    send(api, [call(f"right answer {n}") for n in range(3)])
    settle()
    reviewer = Reviewer(editor, new_queue(editor, Run.objects.get(), judge="fair"))
    for _ in range(3):
        reviewer.press(answer="yes")
    save_evaluator(project, None, judge("fair", description="Stricter"), Evaluator.objects.get(), base=1)
    api("PATCH", monitor, {"evaluators": ["fair"]})
    settle()
    page = editor.get(reviewer.address + "results/")
    assert [(each["name"], each["check"]["agreement"]["labelled"]) for each in page.context["judges"]] == [
        ("fair v1", 3),
        ("fair", 0),
    ]
    assert all(words in page.text for words in ("?backfill=all", "Edit the judge"))


def test_a_trial_on_traffic_expires_with_it(api, editor, project, provider):
    connect(provider)
    send(api, [call("a secret")])
    draft = {"language": "judge", "model": "mock:gpt-4o", "returns": "boolean", "text": "Rate {{ outputs }}"}
    editor.post("/p/default/evaluators/draft/try/", draft | {"source": "traffic"})
    assert "a secret" in Reply.objects.get().prompt
    expire_traffic(project)
    assert not Reply.objects.exists()


def test_a_scale_that_people_have_answered_on_stays(editor, run):
    queue = new_queue(editor, run, returns="number", low=1, high=5, size=3)
    longer = QUESTION | {"returns": "number", "low": 1, "high": 10}
    assert "its answers stay" in editor.post(f"/p/default/review/questions/{queue.question_id}/", longer).text


@pytest.mark.long
def test_a_tuned_judge_is_held_to_other_rows_once_there_are_enough(api, editor, project, run):
    label_all(editor, queue := new_queue(editor, run, size=30, judge="fair"))
    draft = {"language": "judge", "evaluator": Evaluator.objects.get().id, "name": "fair", "model": "mock:gpt-4o"}
    draft |= {"returns": "boolean", "temperature": 0, "max_tokens": 4096, "text": "So? {{ outputs }}", "base": 1}
    editor.post("/p/default/evaluators/draft/tune/", draft | {"labelled": queue.metric_id})
    editor.post("/p/default/evaluators/draft/save/", draft)
    notices = f"{Evaluator.objects.get().get_absolute_url()}runs/"
    offer = re.search(r'href="([^"]*)" data-dialog>Score it with version 2', editor.get(notices).text)[1]
    assert (
        f'href="{offer.replace(":", "%3A")}" data-dialog>Score with it too' in editor.get(run.get_absolute_url()).text
    )
    assert [each["key"] for each in editor.get(offer).context["picker"] if each["ticked"]] == ["saved:fair"]
    api("POST", f"runs/{run.id}/evaluators", {"evaluators": ["fair"]})
    work()
    assert ("version 2" in editor.get(notices).text, "Version 2 is saved" in card(editor, run)) == (False, False)

    def counts(judge="fair (v2)"):
        found = checked(api, run, judge)
        return found["labelled"], found["set_aside"], found["is_flattered"]

    reviewer = Reviewer(editor, later := new_queue(editor, run, question=queue.question_id, size=25)).label(19)
    for number in queue.numbers[:5]:  # A changed label is no new one.
        editor.post(
            f"/p/default/runs/{run.id}/rows/{number + 1}/labels/", {"question": queue.question_id, "answer": "no"}
        )
    assert (counts(), "flatters its agreement" in card(editor, run)) == ((49, 0, True), True)
    assert "flatters" in editor.get(f"{Evaluator.objects.get().get_absolute_url()}agreement/").text
    reviewer.label()
    assert (counts(), counts("fair")) == ((25, 30, False), (55, 0, False))
    assert checked(api, run, "fair (v2)")["agreement"] == sum(number % 5 != 3 for number in later.numbers) / 25
    assert "on 25 rows That leaves out the 30 that it was tuned on." in card(editor, run)
    address = f"/p/default/runs/{run.id}/agreement/?judge=fair (v2)&human=right"
    count, conditions, *_ = editor.get(address).context["matrix"][-1][1][-1]
    assert editor.get(address + "".join(f"&f={each}" for each in conditions)).context["selection"].count == count
    results = editor.get(reviewer.address + "results/").context["judges"]
    assert [(each["name"], each["version"]) for each in results] == [("fair (v2)", "2"), ("fair", "1")]

    (again,) = start(run.version, "fair")
    work()
    label_all(editor, new_queue(editor, again, question=queue.question_id, size=200))
    assert (checked(api, again)["labelled"], checked(api, again)["set_aside"]) == (170, 30)


def test_intervals_stay_on_the_scale_of_a_judge_and_of_a_question(api, editor, project, provider):
    connect(provider)
    provider.script = lambda call: json.dumps({"reasoning": "", "score": 1 if "awful" in call.prompt else 5})
    graded = save_evaluator(project, None, judge("graded", returns="number", scale=[1, 5]))
    (run,) = start(store(project, graded_rows(5)), Choice.saved(graded))
    work()
    reviewer = Reviewer(editor, new_queue(editor, run, size=3, returns="number", low=1, high=5))
    for answer in "515":
        reviewer.press(answer=answer)
    found = api("GET", f"runs/{run.id}")["metrics"]
    assert [(found[name]["low"], found[name]["high"]) for name in ("graded", "right")] == [(1, 5), (1, 5)]


def test_a_questions_new_direction_reaches_the_runs_that_asked_it(editor, run):
    queue = new_queue(editor, run)
    editor.post(f"/p/default/review/questions/{queue.question_id}/", QUESTION | {"direction": "lower"})
    queue.metric.refresh_from_db()
    assert queue.metric.direction == "lower"


@pytest.mark.long
def test_a_monitors_new_version_is_checked_on_the_spans_that_it_judged(api, editor, run):
    monitor = new_monitor(api, "fair")
    send(api, [call(f"awful answer {n}") for n in range(40)])
    settle()
    live = Run.objects.get(source="traffic")
    Reviewer(editor, first := new_queue(editor, live, size=20, judge="fair")).label()
    save_evaluator(run.project, None, judge("fair", prompt="So? {{ outputs }}"), Evaluator.objects.get(), 1)
    api("PATCH", monitor, {"evaluators": ["fair"]})
    send(api, [call(f"good answer {n}") for n in range(25)])
    settle()
    assert "Label some of its own, or let Backfill score those. Backfill Check it" in card(editor, live)
    offered = editor.get(f"/p/default/runs/{live.id}/queue/?judge=fair").context["values"]
    Reviewer(editor, queue := new_queue(editor, live, **offered)).label()
    assert (offered["rows"], len(queue.numbers), queue.question) == ("judged", 25, first.question)
    Reviewer(editor, new_queue(editor, live, question=first.question_id, size=65)).label()
    new, old = (checked(api, live, name)["corrected"] for name in ("fair", "fair v1"))
    assert [(each["mean"], each["spans"]) for each in (new, old)] == [(1, 25), (0, 40)]
    assert editor.get(f"/p/default/runs/{live.id}/queue/?judge=fair").context["values"]["rows"] == "judged"
