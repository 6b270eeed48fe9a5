"""Rows whose truth is in their text, a lenient judge of them, and a reviewer."""

import json
import re

from reviews.models import Queue
from reviews.queues import finish_turn

QUESTION = {"name": "right", "instructions": "Is it right?", "returns": "boolean", "direction": "higher"}


def graded_rows(count):
    kinds = ["good", "good", "good", "subtle", "awful"]
    lines = (f"q{n},{kinds[n % 5]} answer {n},a{n},{'ab'[n % 2]}\n" for n in range(count))
    return "question,answer,expected,topic\n" + "".join(lines)


def lenient(call):
    is_strict = "strictly" in call.prompt
    passes = "good answer" in call.prompt if is_strict else "awful" not in call.prompt
    return json.dumps({"reasoning": "It reads well." if passes else "It is off.", "score": passes})


def new_queue(editor, run, query="", **form):
    reply = editor.post(f"/p/default/runs/{run.id}/queue/?{query}", {"size": 40, **QUESTION, **form})
    assert reply.status_code == 302, reply.context["error"]
    return Queue.objects.latest("id")


def label_all(client, queue):
    """The rest of a queue of `graded_rows`, truthfully, and without the time that a page for each would take."""
    for number in queue.numbers:
        finish_turn(queue, client.user, number, number % 5 < 3)


class Reviewer:
    def __init__(self, client, queue):
        self.client, self.address = client, queue.get_absolute_url()
        self.page = client.get(self.address)

    @property
    def number(self):
        return self.page.context["turn"].number if "turn" in self.page.context else None

    def press(self, **button):
        self.page = self.client.post(
            self.address, {"number": self.number or 0, **button}, headers={"HX-Target": "turn"}
        )
        return self

    def label(self, rows=10**6):
        """Truthfully."""
        for _ in range(rows):
            if self.number is None:
                break
            self.press(answer="yes" if re.search(r">good answer", self.page.text) else "no")
        return self
