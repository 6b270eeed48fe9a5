"""What a release stored: its SQLite database, its backup, and what its API said of them."""

import json
from pathlib import Path

import requests

FOLDER = Path(__file__).parent
SECRET_KEY = "only for the stored databases of the tests, which hold nothing real"
EMAIL, PASSWORD = "admin@example.com", "correct horse battery"


def replies(server, key, routes):
    """By route, the lines of JSON in its reply."""
    found = {}
    for route in routes:
        reply = requests.get(f"{server.url}/api/v1/{route}", headers={"Authorization": f"Bearer {key}"}, timeout=60)
        assert reply.status_code == 200, (route, reply.text)
        found[route] = list(map(json.loads, reply.content.splitlines()))
    return found
