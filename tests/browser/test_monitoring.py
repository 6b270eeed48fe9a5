import random

import pytest
import requests
from playwright.sync_api import expect
from standardwebhooks import Webhook

from benchmarks.spans import export_request
from hive_sdk import Client
from tests.support.browsing import card
from tests.support.processes import eventually
from tests.support.receiver import receiving


@pytest.mark.both
@pytest.mark.long
def test_traffic_is_scored_and_an_alert_reaches_a_webhook(page, server, hive):
    key, draw = hive.run("create_key").stdout.strip(), random.Random(1)
    Client(server.url, key).save_evaluator("def is_brief(outputs):\n    return len(outputs) < 400")

    def send(traces):
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/x-protobuf"}
        requests.post(
            f"{server.url}/v1/traces", export_request(traces, draw), headers=headers, timeout=30
        ).raise_for_status()

    with receiving() as receiver:
        page.get_by_role("link", name="Webhooks").click()
        page.get_by_label("Name").fill("team")
        page.get_by_label("Address").fill(receiver.url)
        page.get_by_role("button", name="Add webhook").click()
        secret = page.get_by_label("This secret signs").input_value()

        page.get_by_role("link", name="Traces").click()
        expect(page.get_by_text("Send your application’s traffic here")).to_be_visible()
        send(10)
        expect(page.locator("#rows tbody tr")).to_have_count(10)
        page.get_by_role("link", name="Monitor", exact=True).click()
        page.get_by_label("Name", exact=True).fill("Answers")
        page.get_by_label("is_brief").check()
        page.get_by_label("Also score past traffic").select_option("1h")
        page.get_by_role("button", name="Start monitoring").click()
        expect(page.locator("[data-scored]")).to_have_text("10")

        page.get_by_role("link", name="Add alert").click()
        page.get_by_label("Threshold").fill("95%")
        page.get_by_label("Also send to").select_option(label="team")
        page.get_by_role("button", name="Add alert").click()
        expect(page.locator("#alerts")).to_contain_text("10 of the 30 scored rows")
        send(30)
        expect(card(page, "is_brief")).to_contain_text("40 scored")
        expect(page.locator('[data-timeline="is_brief"] .point').first).to_be_attached()
        expect(page.locator("#alerts .pill")).to_have_text("firing")
        (message,) = eventually(lambda: receiver.received)
    assert Webhook(secret).verify(*message)["text"].startswith("Firing: Answers")

    page.locator("#rows [data-row]").first.click()
    page.get_by_role("link", name="Open trace").click()
    expect(page.locator("#span")).to_contain_text("is_brief")
    page.wait_for_load_state()
    page.keyboard.press("k")
    expect(page.locator("#span h2")).to_have_text("find_order")


@pytest.mark.long
def test_an_evaluator_saved_in_another_tab_joins_a_new_monitors_form(page, server):
    page.goto(f"{server.url}/p/default/monitors/new/")
    page.get_by_label("Name", exact=True).fill("Production")
    page.get_by_label("length", exact=True).check()
    (other := page.context.new_page()).goto(f"{server.url}/p/default/evaluators/new/python/")
    expect(other.locator("#editor")).not_to_have_attribute("inert", "")
    other.get_by_role("button", name="Save", exact=True).click()
    expect(other.get_by_text("Saved as version 1.")).to_be_visible()
    page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")
    expect(page.get_by_label("my_evaluator", exact=True)).to_be_visible()
    expect(page.get_by_label("length", exact=True)).to_be_checked()
    expect(page.get_by_label("Name", exact=True)).to_have_value("Production")
