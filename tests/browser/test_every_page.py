"""Every page, in a project with nothing in it and in one whose names and texts are as awkward as they can be."""

import json

import pytest
from django.test import Client
from django.test.utils import setup_test_environment

from benchmarks.provider import Say, ScriptedProvider
from evaluators.actions import save_evaluator
from experiments.models import Run
from projects.actions import create_project
from projects.models import User
from reviews.models import Queue
from tests.support.api import Api
from tests.support.axe import serious_faults
from tests.support.browsing import EMAIL
from tests.support.evaluators import connect, judge, python
from tests.support.files import as_csv
from tests.support.inline import start, store, upload, work
from tests.support.reviewing import Reviewer
from tests.support.traffic import call, new_monitor, send, settle, span

pytestmark = pytest.mark.long

LONG = "Donaudampfschifffahrtsgesellschaftskapitaenswitwenrentenauszahlungsstelle"
ARABIC, HEBREW, CHINESE = (
    "أين طلبي رقم 42؟ لم يصل منذ أسبوع!",
    "איפה ההזמנה שלי (מספר 42)?",
    "我的订单在哪里？已经一周了。",
)
TEXTS = [LONG * 4, f"{ARABIC} " * 8, f"{HEBREW} " * 8, CHINESE * 12]
NAMES = [LONG * 2, ARABIC, HEBREW, CHINESE]
ASKED, OLD, NEW, TRUTH, TOPIC = f"q_{LONG}", f"a_{LONG}", "תשובה חדשה", "الإجابة الصحيحة", f"t_{LONG}"
JUDGE, CODE = f"j_{LONG}", f"p_{LONG}"
SOURCE = f"""
def {CODE}(outputs):
    "{LONG * 2}"
    if outputs.endswith("7"):
        raise ValueError(outputs)
    return outputs[:70]
"""
MODULE = "tests.browser.test_every_page"
# Once the parts that load by themselves are in. Only a wide table may scroll sideways, in a box of its own.
SPILLS = """async () => {
  while (document.querySelector(".htmx-request")) await new Promise((done) => setTimeout(done, 10));
  return [...document.querySelectorAll("html, dialog, .page-head, .panel:not(.table-scroll), .panel-body, .pick")]
    .filter((box) => box.scrollWidth > box.clientWidth + 1)
    .map((box) => box.className || box.tagName);
}"""


def reply(asked):
    if "<output>" in asked.prompt:
        return "Output (a)"
    if asked.prompt.split("\n")[0].endswith("9"):
        return Say(LONG * 3, 400)
    said = TEXTS[len(asked.prompt) % 4]
    return json.dumps({"reasoning": said, "score": LONG not in asked.prompt}) if asked.has_schema else said


def logs(count):
    return as_csv(
        [
            {
                ASKED: f"{TEXTS[n % 4]} {n}",
                OLD: f"{TEXTS[n % 4]} {n}",
                NEW: f"{TEXTS[n % 3]} {n}",
                TRUTH: f"{TEXTS[n % 2]} {n}",
                TOPIC: NAMES[n % 4],
            }
            for n in range(count)
        ]
    )


def furnish_runs(project, api):
    roles = {"input": [ASKED], "output": [OLD, NEW], "ground_truth": [TRUTH], "metadata": [TOPIC]}
    first = store(project, logs(40), f"{LONG * 2}.csv", **roles)
    version = store(project, logs(48), f"{ARABIC}.csv", dataset=first.dataset.name, **roles)
    rows = version.dataset_id
    base, new = start(version, "exact_match", JUDGE, CODE)
    prompt = {"model": f"mock:{LONG}", "system": TEXTS[1], "user": f"{{{{ {ASKED} }}}}", "name": HEBREW}
    (prompted,) = api.start(rows, name=ARABIC, prompts=[prompt], evaluators=["exact_match"], sample=6)
    (paused,) = api.start(rows, name=CHINESE, outputs=[OLD], evaluators=[JUDGE], start=False)
    program = {"evaluators": [{"name": LONG}]}
    (waiting,) = api.start(rows, name=LONG * 2, program=program, metadata={LONG: LONG * 3, HEBREW: ARABIC})
    (failed,) = api.start(rows, name=HEBREW, outputs=[NEW], evaluators=["length"])
    api("POST", "comparison/pairwise", {"base": base.id, "new": new.id, "model": "mock:gpt-4o"})
    work()
    Run.objects.filter(id=failed["run"]).update(status=Run.State.FAILED, error=LONG * 3)
    pages = [f"runs/{each['run']}/" for each in (prompted, paused, waiting, failed)]
    pages += [f"runs/{base.id}/{rest}" for rest in ("?row=2", "repeat/", "compare/")]
    pages += [f"datasets/{rows}/{rest}" for rest in ("", "history/", "changes/?version=2", "row/")]
    pages += [f"compare/?base={base.id}&new={new.id}&new={prompted['run']}&row=4"]
    return base, [*pages, f"playground/?run={prompted['run']}", f"uploads/{upload(project, logs(8)).id}/"]


def furnish_traffic(project, api):
    monitor = new_monitor(api, JUDGE, name=LONG * 2, where=["kind = model", f"model = {LONG}"])
    for n in range(1, 5):
        more = {"input.value": TEXTS[n % 4], "llm.model_name": LONG, f"{LONG}.x": NAMES[n % 4]}
        answer = call(TEXTS[n % 4], more, trace=n, parent=n, name=NAMES[(n + 1) % 4])
        send(api, [span(trace=n, own=n, name=NAMES[n % 4]), answer])
    alert = api("POST", f"{monitor}/alerts", {"metric": JUDGE, "rule": "below", "threshold": 0.9, "fewest_rows": 4})
    settle()
    return [
        f"{monitor}/",
        f"{monitor}/alerts/new/",
        f"{monitor}/alerts/{alert['id']}/edit/",
        f"{monitor}/evaluators/",
        f"traces/{4:032x}/",
    ]


def furnish_review(project, client, run):
    question = {"name": f"h_{LONG}", "instructions": TEXTS[1], "returns": "boolean", "direction": "higher"}
    client.post(f"/p/{project.slug}/runs/{run.id}/queue/", question | {"size": 30, "judge": JUDGE})
    reviewer = Reviewer(client, queue := Queue.objects.get())
    for n in range(4):
        reviewer.press(answer="yes" if n % 4 else "no", comment=TEXTS[n % 4])
    pages = [f"review/queues/{queue.id}/{rest}" for rest in ("", "results/")]
    return [*pages, f"runs/{run.id}/queue/", f"runs/{run.id}/agreement/?judge={JUDGE}&human=h_{LONG}"]


def furnish(provider, client):
    """The addresses of the pages."""
    empty, project = create_project("empty"), create_project(LONG * 2)
    api = Api(project)
    connect(provider)
    judged = save_evaluator(project, None, judge(JUDGE, description=TEXTS[2], prompt=f"{ARABIC} {{{{ outputs }}}}"))
    coded = save_evaluator(project, None, python(SOURCE))
    run, pages = furnish_runs(project, api)
    pages += furnish_traffic(project, api) + furnish_review(project, client, run)
    pages += [f"evaluators/{judged.evaluator_id}/", f"evaluators/{coded.evaluator_id}/versions/1/"]
    pages += ["runs/new/", "monitors/new/", "datasets/", "evaluators/", "settings/"]
    lists = ["", "traces/", "monitors/", "review/"]
    return [f"/p/{empty.slug}/{each}" for each in lists] + [f"/p/{project.slug}/{each}" for each in lists + pages]


def print_pages():
    """In a process of its own, which has the server's database. It also gives a signed-in session's cookies."""
    setup_test_environment()
    client = Client()
    client.force_login(User.objects.create(email=EMAIL, is_site_admin=True))
    with ScriptedProvider(reply).serving() as provider:
        print(json.dumps([furnish(provider, client), {name: each.value for name, each in client.cookies.items()}]))


@pytest.mark.parametrize(("theme", "width"), [("light", 1280), ("dark", 1920)])
def test_no_page_spills_sideways_logs_an_error_or_fails_axe(hive, new_page, theme, width):
    server, page, faults = hive.serve("--workers", 0), new_page(), {}
    pages, cookies = json.loads(hive.run("shell", "-v0", "-c", f"import {MODULE} as it; it.print_pages()").stdout)
    page.context.add_cookies([{"name": name, "value": value, "url": server.url} for name, value in cookies.items()])
    page.on("response", lambda answer: answer.status >= 400 and faults.update({answer.url: answer.status}))
    page.emulate_media(color_scheme=theme, reduced_motion="reduce")
    page.set_viewport_size({"width": width, "height": 900})
    for address in pages:
        assert page.goto(server.url + address).request.redirected_from is None, address
        if found := page.evaluate(SPILLS) + serious_faults(page):
            faults[address] = found
    assert faults == {}
    assert "Traceback" not in server.output()
