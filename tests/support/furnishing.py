from django.http import QueryDict

from core.encryption import encrypt
from datasets.saved_views import save_view
from datasets.selection import Selection
from evaluators.actions import save_evaluator
from experiments.metrics import named_metrics
from projects.actions import create_key
from projects.invitations import invite
from projects.models import Role
from reviews.opinions import rows_of
from reviews.queues import create_queue
from tests.support.api import Api
from tests.support.evaluators import judge
from tests.support.files import LOGS, as_csv
from tests.support.inline import start, store, upload, work
from tests.support.traffic import call, new_monitor, send


def furnish(project, sign_in):
    """One of everything that an address can name."""
    (run,) = start(store(project, as_csv(LOGS)), "length")
    work()
    create_key(project, "key")
    invite(project, Role.VIEWER)
    monitor = new_monitor(api := Api(project), "length")
    send(api, [call("answer", trace=project.id)])
    return {
        "new_id": run.id,
        "place": 1,
        "question_id": (question := project.questions.create(name="right", instructions="Is it?")).id,
        "queue_id": create_queue(run, question, Selection(rows_of(run)), 2, 1).id,
        "trace_id": f"{project.id:032x}",
        "monitor_id": monitor.split("/")[1],
        "alert_id": api("POST", f"{monitor}/alerts", {"metric": "char_count", "rule": "above", "threshold": 1})["id"],
        "slug": project.slug,
        "run_id": run.id,
        "scorer_id": run.scorers.earliest("id").id,
        "dataset_id": run.version.dataset_id,
        "upload_id": upload(project, as_csv(LOGS)).id,
        "number": 1,
        "ending": "csv",
        "connection_id": project.connections.create(name="logs", encrypted_address=encrypt("sqlite:///no-such.db")).id,
        "metric_id": named_metrics(run)[0].metric.id,
        "view_id": save_view(project, "run", "view", QueryDict()).id,
        "language": "judge",
        "evaluator_id": save_evaluator(project, None, judge()).evaluator_id,
        "key_id": project.keys.first().id,
        "invitation_id": project.invitations.get().id,
        "membership_id": sign_in(Role.VIEWER, of=project).user.memberships.get().id,
    }
