import json
import random
import re
from datetime import timedelta

import pytest
from django.utils import timezone
from standardwebhooks import Webhook as Verifier

from tests.support.receiver import receiving
from tests.support.traffic import call, figures, new_monitor, send, settle
from traces import alerts
from traces.models import Alert, Notice, Webhook
from traces.webhooks import create_webhook


@pytest.fixture
def monitor(api):
    api("POST", "evaluators", {"text": "@evaluator(passing=(3, None))\ndef grade(outputs):\n    return float(outputs)"})
    return new_monitor(api, "grade", name="<!channel> & co")


def grades(api, *values, ago=0):
    send(api, [call(str(value), ago=ago) for value in values])
    settle()
    return list(Notice.objects.order_by("id").values_list("is_firing", flat=True))


def test_a_threshold_fires_once_and_resolves_once_with_enough_rows(api, editor, monitor):
    api(
        "POST",
        f"{monitor}/alerts",
        {"metric": "grade", "statistic": "pass_rate", "rule": "below", "threshold": 0.5, "fewest_rows": 4},
    )
    assert grades(api, *[1] * 9, ago=7200) == grades(api, 1, 1, 1) == []
    assert figures(api, monitor)["alerts"][0]["finding"] == "Waiting: 3 of the 4 scored rows that it needs."
    assert "Fires if the pass rate of grade" in editor.get(f"/p/default/{monitor}/").text
    assert grades(api, 5) == grades(api, 1) == [True]
    assert "1 firing" in editor.get("/p/default/monitors/firing/").text
    assert "The pass rate of grade over 1 hour falls below 50%" in editor.get(f"/p/default/{monitor}/").text
    assert grades(api, 5, 5, 5) == grades(api, 5) == [True, False]
    assert grades(api, 1, 1) == [True, False]  # It hovers at the threshold.
    assert grades(api, *[1] * 30) == [True, False, True]


def test_an_edited_alert_keeps_its_history_and_resolves(api, editor, monitor):
    body = {"metric": "grade", "rule": "below", "threshold": 3, "minutes": 7, "fewest_rows": 2}
    address = f"/p/default/{monitor}/alerts/{api('POST', f'{monitor}/alerts', body)['id']}/edit/"
    assert grades(api, 2, 2) == [True]
    assert '<option value="7" selected>7 minutes' in editor.get(address).text
    assert "Give the threshold" in editor.post(address, {"minutes": 7, "fewest_rows": 2}).text
    editor.post(address, {"rule": "above", "threshold": 1, "minutes": 7, "fewest_rows": 2})
    assert "Not checked yet" in editor.get(f"/p/default/{monitor}/").text
    assert grades(api, 2) == [True, False]
    assert Alert.objects.values_list("rule", "threshold", "minutes").get() == ("below", 1, 7)


def test_each_webhook_hears_the_whole_story_of_an_edited_alert(api, editor, monitor):
    body = {"metric": "grade", "statistic": "pass_rate", "rule": "below", "threshold": 0.07, "fewest_rows": 1}
    with receiving() as first, receiving() as second:
        for name, receiver in (("first", first), ("second", second)):
            create_webhook(name, receiver.url, "http://hive.example")
        alert = api("POST", f"{monitor}/alerts", body | {"webhook": "first"})
        address, hooks = f"/p/default/{monitor}/alerts/{alert['id']}/edit/", Webhook.objects.order_by("id")
        assert grades(api, 1) == [True]
        assert 'value="7%"' in editor.get(address).text
        editor.post(address, form := {"threshold": "7%", "minutes": 60, "fewest_rows": 1, "webhook": hooks[0].id})
        assert grades(api, 1) == [True]  # Nothing was changed.
        editor.post(address, form | {"threshold": "50%", "webhook": hooks[1].id})
        assert grades(api, 1) == [True, False, True]
        editor.post(address, form | {"fewest_rows": 500, "webhook": ""})
        assert grades(api, 1) == [True, False, True, False]
    for receiver, threshold in ((first, 0.07), (second, 0.5)):
        heard = [
            (each["type"], each["data"]["threshold"]) for each in (json.loads(text) for text, _ in receiver.received)
        ]
        assert heard == [("alert.firing", threshold), ("alert.resolved", threshold)]


def test_an_alert_links_to_the_spans_in_its_window(api, editor, monitor):
    api("POST", f"{monitor}/alerts", {"metric": "grade", "rule": "below", "threshold": 3, "minutes": 5})
    grades(api, 5, 5, 5, ago=400)
    grades(api, 1, 2, ago=100)
    (link,) = re.findall(r'href="([^"]+)"[^>]*>Spans<', editor.get(page := f"/p/default/{monitor}/").text)
    assert editor.get(page + link).context["selection"].count == 2


def test_an_outage_fires_an_alert_on_the_error_rate(api, monitor):
    api(
        "POST",
        f"{monitor}/alerts",
        {"metric": "grade", "statistic": "error_rate", "rule": "above", "threshold": 0.2, "fewest_rows": 5},
    )
    assert (grades(api, *[4] * 5), grades(api, "timeout", "timeout")) == ([], [True])


def test_a_drop_fires_and_holds_until_it_has_recovered(api, monitor, monkeypatch):
    draw = random.Random(1)

    def around(mean, **when):
        return grades(api, *(round(draw.gauss(mean, 1), 2) for _ in range(60)), **when)

    api("POST", f"{monitor}/alerts", {"metric": "grade", "rule": "worse"})
    assert around(4, ago=5000) == around(3.9, ago=3000) == []
    assert around(2, ago=3000) == [True]
    later = timezone.now() + timedelta(hours=3)
    monkeypatch.setattr(alerts.timezone, "now", lambda: later)
    assert around(2, ago=-7300) == [True]  # As bad as the hour before, which is no recovery.
    later += timedelta(hours=2)
    assert around(4.2, ago=-14_500) == [True, False]


def test_messages_are_signed_retried_and_in_order(api, monitor):
    with receiving(500, 307) as receiver:
        secret = create_webhook("team", receiver.url, "http://hive.example")
        api(
            "POST",
            f"{monitor}/alerts",
            {"metric": "grade", "rule": "above", "threshold": 3, "fewest_rows": 1, "webhook": "team"},
        )
        grades(api, 4)
        assert "private-part" not in Notice.objects.get().delivery
        grades(api, 0, 0)
        settle()
    messages = [Verifier(secret).verify(*each) for each in receiver.received]
    assert [each["type"] for each in messages] == ["alert.firing"] * 3 + ["alert.resolved"]
    assert len({headers["webhook-id"] for _, headers in receiver.received}) == 2
    assert messages[0]["text"].startswith("Firing: &lt;!channel&gt; &amp; co in default. The mean of grade")
    assert (messages[0]["data"]["value"], messages[0]["data"]["url"]) == (
        4,
        f"http://hive.example/p/default/{monitor}/",
    )


def test_only_the_site_admin_sets_webhooks_and_their_secrets_are_shown_once(editor, sign_in):
    admin = sign_in(site_admin=True)
    assert editor.post("/webhooks/", {"name": "x", "address": "http://127.0.0.1:1"}).status_code == 403
    assert "begins with https://" in admin.post("/webhooks/", {"name": "x", "address": "file:///x"}).text
    with receiving() as receiver:
        shown = admin.post("/webhooks/", {"name": "team", "address": receiver.url}, follow=True)
        again = admin.post(f"/webhooks/{shown.context['webhooks'][0].id}/test/", follow=True).text
    assert ("whsec_" in shown.text, "whsec_" in again, "private-part" in shown.text + again) == (True, False, False)
    assert json.loads(receiver.received[0][0])["type"] == "test"


def test_an_alert_that_could_never_work_is_refused(api, editor):
    monitor = new_monitor(api, "length", "exact_match")
    for body, words in [
        ({"metric": "chars", "rule": "worse"}, "no metric"),
        ({"metric": "char_count", "rule": "worse"}, "no better and worse end"),
        ({"metric": "char_count", "rule": "below"}, "Give the threshold"),
        ({"metric": "char_count", "rule": "below", "statistic": "pass_rate", "threshold": 0.5}, "what passes"),
        ({"metric": "exact_match", "rule": "below", "threshold": 80}, "from 0 to 1"),
    ]:
        assert words in api.refusal("POST", f"{monitor}/alerts", body)
    form = {
        "metric": "exact_match",
        "statistic": "mean",
        "rule": "below",
        "threshold": "80 %",
        "minutes": 5,
        "fewest_rows": 9,
    }
    editor.post(f"/p/default/{monitor}/alerts/new/", form)
    assert Alert.objects.get().threshold == 0.8
