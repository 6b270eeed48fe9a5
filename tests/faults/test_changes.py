"""People change or delete what a job is using."""

import pytest

from tests.support.processes import eventually
from tests.support.workload import Workload

pytestmark = pytest.mark.long


def test_edits_leave_the_runs_as_they_were_pinned(site):
    workload = Workload(site)
    workload.wait_until_busy()
    site("PATCH", f"evaluators/{workload.python['id']}", {"base": 1, "text": "def other(outputs):\n    return -1"})
    site("DELETE", f"evaluators/{workload.judge['id']}")
    for dataset in (workload.scored, workload.judged):
        site("DELETE", f"datasets/{dataset}/rows/1")
        site("POST", f"datasets/{dataset}/rows", {"rows": [{"inputs": {"question": "q 0"}, "outputs": "a"}]})
    assert {"Python run", "judge run"} & workload.unfinished()
    workload.verify()


def test_deletions_cancel_cleanly_and_leave_nothing(site):
    workload = Workload(site)
    workload.wait_until_busy()
    for route in (workload.upload, workload.judge_run, f"datasets/{workload.scored}"):
        site("DELETE", route)
    assert site("GET", "runs")["results"] == []

    counting = "from django.apps import apps; print(sum(apps.get_model(name).objects.count() for name in %r))"
    leftovers = ("experiments.Score", "experiments.Batch", "datasets.UploadChunk", "core.Purge")
    eventually(lambda: site.hive.run("shell", "-v0", "-c", counting % (leftovers,)).stdout.strip() == "0")
    assert len(site.provider.calls) < 400
    assert "Traceback" not in site.server.output()
    site.finished(site.run(workload.judged, "length"))
