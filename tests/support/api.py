"""The REST API, called in the test's process with one project's key."""

import json
from urllib.parse import urlencode

from django.test import Client

from projects.actions import create_key
from tests.support.inline import work


class Api:
    def __init__(self, project):
        self.client = Client(headers={"Authorization": f"Bearer {create_key(project, 'tests')}"})

    def send(self, method, route, body=None, **query):
        content = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        address = route if route.startswith("http") else f"/api/v1/{route}/?{urlencode(query, doseq=True)}"
        return self.client.generic(method, address, content, "application/json")

    def __call__(self, method, route, body=None, **query):
        reply = self.send(method, route, body, **query)
        assert reply.status_code < 300, reply.content
        return json.loads(reply.content) if reply.content else None

    def refusal(self, method, route, body=None, status=422, **query):
        reply = self.send(method, route, body, **query)
        assert (reply.status_code, list(reply.json()["error"])) == (status, ["code", "message"]), reply.content
        return reply.json()["error"]["message"]

    def every(self, route, **query):
        page = self("GET", route, **query)
        return page["results"] + (self.every(page["next"]) if page["next"] else [])

    def dataset(self, rows, name="rows"):
        return self("POST", "datasets", {"name": name, "rows": rows})["id"]

    def start(self, dataset_id, **plan):
        return self("POST", "runs", {"dataset_id": dataset_id, **plan})["runs"]

    def finished(self, run):
        work()
        return self("GET", f"runs/{run['run']}")


def questions(count):
    """With every fourth logged answer right."""
    return [
        {
            "inputs": {"question": f"q {n}"},
            "ground_truth": {"expected": f"a {n}"},
            "outputs": f"a {n}" if n % 4 == 0 else "no idea",
            "metadata": {"topic": "even" if n % 2 == 0 else "odd"},
        }
        for n in range(count)
    ]
