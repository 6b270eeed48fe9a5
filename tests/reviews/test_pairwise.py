"""A judge's choice between two runs' outputs."""

import json
import re

import pytest

from experiments.models import Run
from tests.support.evaluators import connect
from tests.support.inline import command, finished, work


@pytest.mark.parametrize(
    ("model", "right", "steady", "kappa"), [("GPT-4", [95, 96], 95, 0.897709), ("ChatGPT", [80, 83], 71, 0.428684)]
)
def test_llmbars_recorded_replies_give_its_figures(
    api, editor, project, provider, public_data, model, right, steady, kappa
):
    cases = json.loads((public_data / "llmbar" / f"natural_{model}_result.json").read_text())
    replies = {
        (case["input"], case[f"output_{2 if swap else 1}"]): case["results"][0][f"swap = {swap}"]["completion"][0]
        for case in cases
        for swap in (False, True)
    }
    provider.script = lambda call: replies[
        re.search("<task>\n(.*)\n</task>.*?<output>\n(.*?)\n</output>", call.prompt, re.S).groups()
    ]
    connect(provider)
    rows = [{**case, "results": None, "label": ["base", "new"][case["label"] - 1]} for case in cases]
    base, new = finished(project, rows, "length", input=["input"], output=["output_1", "output_2"])
    run = api("POST", "comparison/pairwise", {"base": base.id, "new": new.id, "model": "mock:gpt-4o"})["run"]
    work()
    found = api("GET", "comparison/pairwise", base=base.id, new=new.id)
    assert (found["pairs"], found["order_changed"]["count"], found["wins"]["count"] + found["losses"]["count"]) == (
        100,
        100 - steady,
        steady,
    )
    assert [
        round(100 * command("agreement", run, "--judge", each, "--human", "label")["agreement"])
        for each in ("base first", "new first")
    ] == right
    assert command("agreement", run, "--judge", "base first", "--human", "new first")["kappa"] == pytest.approx(
        kappa, abs=1e-6
    )


def test_a_pairwise_judge_waits_on_its_estimate_and_a_change_of_mind_is_a_tie(editor, project, provider):
    def prefers_better(call):
        first, second = re.findall("<output>\n(.*?)\n", call.prompt)
        return "Output (b)" if "better" in second and "better" not in first else "Output (a)"

    connect(provider)
    provider.script = prefers_better
    pairs = (
        [("plain", "better")] * 12
        + [("better", "plain")]
        + [("one", "other")] * 3
        + [("same", "same")] * 2
        + [("x", None)]
    )
    rows = [{"question": f"q{n}", "answer_v1": old, "answer_v2": new} for n, (old, new) in enumerate(pairs)]
    base, new = finished(project, rows, "length")
    panel = f"/p/default/runs/{base.id}/pairwise/{new.id}/"
    editor.post(f"{panel}new/", {"model": "mock:gpt-4o", "pairs": 200})
    work()
    waiting = editor.get(panel)
    assert ("up to 32 calls" in waiting.text, provider.calls) == (True, [])
    editor.post(f"/p/default/runs/{waiting.context['run'].id}/resume/")
    work()
    found = editor.get(panel).context["report"]
    assert [found[name]["count"] for name in ("wins", "ties", "losses", "order_changed")] == [12, 5, 1, 3]
    assert editor.get("/p/default/playground/").context["version"] == base.version
    assert (found["net"]["verdict"], found["net"]["low"] > 0, found["unjudged"]) == ("better", True, 1)
    assert f"?base={base.id}&amp;new={new.id}" in editor.get(waiting.context["run"].get_absolute_url()).text


def test_a_pairwise_judge_whose_cap_is_refused_leaves_nothing(api, project, provider):
    connect(provider)
    base, new = finished(project, [{"question": "q", "answer_v1": "old", "answer_v2": "new"}], "length")
    body = {"base": base.id, "new": new.id, "model": "mock:unheard-of", "caps": {"max_cost": 1}}
    assert "cap its calls" in api.refusal("POST", "comparison/pairwise", body)
    assert (Run.objects.count(), project.datasets.count()) == (2, 1)


def test_deleting_a_compared_run_stops_its_pairwise_judge(api, project, provider):
    connect(provider)
    base, new = finished(project, [{"question": "q", "answer_v1": "old", "answer_v2": "new"}], "length")
    api("POST", "comparison/pairwise", {"base": base.id, "new": new.id, "model": "mock:gpt-4o"})
    api("DELETE", f"runs/{base.id}")
    work()
    assert (Run.objects.latest("id").status, provider.calls) == ("cancelled", [])
