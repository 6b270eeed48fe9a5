"""A project with a row in every table, and awkward values in some."""

from allauth.account.models import EmailAddress
from allauth.socialaccount.models import SocialAccount

from evaluators.actions import save_evaluator
from projects.models import Role
from tests.support.api import Api, questions
from tests.support.evaluators import connect, judge
from tests.support.furnishing import furnish
from tests.support.inline import finished, start, store, work
from tests.support.reviewing import Reviewer, graded_rows, lenient, new_queue
from tests.support.traffic import call, new_monitor, send, settle
from traces.watching import watch
from traces.webhooks import create_webhook

AWKWARD = {
    "question": "نص 漢字 \0 😀",
    "answer_v1": "=1+1",
    "answer_v2": None,
    "large": 10**30,
    "small": 5e-324,
    "deep": {"b": [1], "a": {}},
}


def make_everything(project, sign_in, provider):
    furnish(project, sign_in)
    api, editor = Api(project), sign_in(Role.EDITOR)
    connect(provider)
    provider.script = lenient
    _review(project, editor)
    _datasets_and_prompts(project, api, editor)
    _honeyhive(api)
    monitor = new_monitor(api, "length")
    api("POST", f"{monitor}/alerts", {"metric": "char_count", "rule": "above", "threshold": 1, "fewest_rows": 2})
    send(api, [call("another answer") for _ in range(5)])
    settle()
    send(api, [call("a span that waits to be scored")])
    watch(int(monitor.split("/")[1]))
    create_webhook("chat", "http://127.0.0.1:1/hook", "http://localhost")
    EmailAddress.objects.create(user=editor.user, email=editor.user.email, verified=True)
    SocialAccount.objects.create(user=editor.user, provider="acme", uid="1", extra_data={"userinfo": {"sub": "1"}})
    start(store(project, "answer\nstill to be scored\n", "waiting.csv"), "length")
    api("DELETE", f"datasets/{api.dataset(questions(2), 'gone')}")  # Its rows wait to be purged.


def _review(project, editor):
    saved = save_evaluator(project, editor.user, judge("lenient"))
    (run,) = start(store(project, graded_rows(10), "graded.csv"), "lenient")
    work()
    queue = new_queue(editor, run, size=5, name="true")
    Reviewer(editor, queue).label()
    editor.post(f"/p/default/runs/{run.id}/agreement/keep/", {"judge": "lenient", "human": "true"})
    draft = {
        "language": "judge",
        "text": "So? {{ outputs }}",
        "evaluator": saved.evaluator_id,
        "labelled": queue.metric_id,
    }
    draft |= {"name": "lenient", "model": "mock:gpt-4o", "returns": "boolean", "temperature": 0, "max_tokens": 99}
    editor.post("/p/default/evaluators/draft/tune/", draft)


def _datasets_and_prompts(project, api, editor):
    base, new = finished(project, [AWKWARD, {"question": "q", "answer_v1": "a", "answer_v2": "b"}], "length")
    editor.post(f"/p/default/runs/{base.id}/pairwise/{new.id}/new/", {"model": "mock:gpt-4o", "pairs": 5})
    store(project, "question,answer\nq,a\nq,a,too,many\n", "ragged.csv", options={"skip_bad_rows": True})
    api("DELETE", f"datasets/{(dataset := api.dataset(questions(4)))}/rows/2")
    api.start(dataset, prompts=[{"model": "mock:gpt-4o", "user": "{{ question }}"}], evaluators=["f1_score"], trials=2)
    work()


def _honeyhive(api):
    def post(route, body):
        reply = api.client.post(route, body, "application/json")
        assert reply.status_code == 200, reply.content
        return reply.json()

    dataset = post("/v1/datasets", {"name": "shelf"})["result"]["insertedId"]
    post("/v1/datapoints", {"inputs": {"question": "q"}, "linked_datasets": [dataset]})
    post(
        "/v1/metrics",
        {"name": "size", "type": "PYTHON", "criteria": "def size(event):\n    return 1", "return_type": "float"},
    )
    run = post("/v1/runs", {"name": "from the SDK"})["run_id"]
    post("/session/start", {"session": {"source": "evaluation", "inputs": {}, "metadata": {"run_id": run}}})
