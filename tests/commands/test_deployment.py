import asyncio
import json
import logging
import re
import sqlite3
import ssl
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
import requests
from django.core.exceptions import ImproperlyConfigured
from prometheus_client.parser import text_string_to_metric_families
from websockets.asyncio.client import connect

from benchmarks.postgres import free_port
from core.encryption import encrypt
from core.logs import JsonLines, TextLines
from hive import environment
from hive.database import database_settings
from tests.support.files import LOGS, as_csv
from tests.support.processes import Hive, Visitor, eventually
from tests.support.proxy import tls_proxy

TOKEN = "token-for-prometheus"


async def first_message(address, options):
    async with asyncio.timeout(60), connect(address, **options) as socket:
        return json.loads(await socket.recv())


@pytest.mark.long
def test_a_teams_hive_behind_a_tls_proxy(hive):
    public = f"https://localhost:{(port := free_port())}"
    hive.env |= {"HIVE_PUBLIC_URL": f"{public}/", "HIVE_LOG_FORMAT": "json", "HIVE_METRICS_TOKEN": TOKEN}
    assert "no issues (0 silenced)" in hive.run("check", "--deploy", "--fail-level", "WARNING").stdout
    (hive.folder / "logs.csv").write_text(as_csv(LOGS), newline="")
    hive.run("evaluate", "logs.csv", "-e", "length", "--no-wait")
    server, admin = hive.serve("--workers", 1), Visitor()
    link = server.first_link.rstrip('"}')
    with tls_proxy(hive.folder, port, int(server.url.rsplit(":", 1)[1])) as certificate:
        admin.verify, admin.trust_env = certificate, False
        home = admin.join(link)
        assert (home.url, "max-age" in home.headers["Strict-Transport-Security"]) == (f"{public}/p/default/", True)
        assert {(cookie.name, cookie.secure) for cookie in admin.cookies} == {
            ("hive_session", True),
            ("hive_csrf", True),
        }
        cookie, trust = (
            {"Cookie": f"hive_session={admin.cookies['hive_session']}"},
            ssl.create_default_context(cafile=certificate),
        )
        options = {"ssl": trust, "origin": public, "additional_headers": cookie, "proxy": None}
        assert "finished" in asyncio.run(first_message(f"wss://localhost:{port}/p/default/runs/1/progress/", options))
        eventually(lambda: '"pill completed">on<' in admin.get(f"{public}/status/").text)

    # As from a proxy that puts the server's own address in place of the host.
    assert f"HIVE_URL={public}<" in requests.get(f"{server.url}/p/default/settings/", headers=cookie).text
    statuses = [requests.get(server.url + path, headers={"Host": "10.1.2.3"}).status_code for path in ("/", "/health")]
    assert statuses == [400, 200]
    assert hive.run("reset_password", "admin@example.com").stdout.startswith(f"{public}/accounts/")

    assert requests.get(f"{server.url}/status/metrics", headers={"Authorization": "Bearer "}).status_code == 401
    exposed = requests.get(f"{server.url}/status/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
    samples = {
        (each.name, *each.labels.values()): each.value
        for family in text_string_to_metric_families(exposed)
        for each in family.samples
    }
    assert [
        samples[key]
        for key in (("hive_workers",), ("hive_runs", "completed"), ("hive_request_seconds_count", "POST", "302"))
    ] == [1, 1, 1]
    lines = [json.loads(line) for line in server.output().splitlines()]
    assert [line["path"] for line in lines if line.get("method") == "POST"] == ["/join/[secret]/"]


@pytest.mark.parametrize("formatter", [TextLines(), JsonLines()])
def test_secrets_stay_out_of_the_log(formatter):
    encrypt(known := 'sk-"quoted"-key')
    text = f"{known} hive_{'a' * 48} /join/abc123/ /accounts/password/reset/key/1/abc123-x/ postgresql://me:abc123@db/x"
    record = logging.LogRecord("hive", logging.ERROR, "", 0, "%s", (text,), (ValueError, ValueError(text), None))
    line = formatter.format(record)
    assert (line.count("[secret]"), [word for word in ("quoted", "aaaa", "abc123") if word in line]) == (10, [])


@pytest.mark.parametrize(
    ("given", "origin"),
    [
        ("HTTPS://Hive.Example.com:443/", "https://hive.example.com"),
        ("http://[::1]:8000", "http://[::1]:8000"),
        *(
            (bad, None)
            for bad in ("hive.example.com", "https://example.com/hive", "ftp://x", "https://a:b@x", "https://x:y")
        ),
    ],
)
def test_the_public_address_is_an_origin(monkeypatch, given, origin):
    monkeypatch.setenv("ADDRESS", given)
    if origin:
        assert environment.public_address("ADDRESS").geturl() == origin
    else:
        with pytest.raises(ImproperlyConfigured, match="must look like"):
            environment.public_address("ADDRESS")


@pytest.mark.parametrize(
    "url", ["postgresql://me:pass/word@db/hive", "postgresql://me:pass#word@db/hive", "mysql://me:password@db/x"]
)
def test_a_bad_database_address_is_refused_without_its_password(url, tmp_path):
    with pytest.raises(ImproperlyConfigured, match="percent-encoded"):
        database_settings(url, tmp_path)


def execute(hive, *statements):
    url = hive.env["HIVE_DATABASE_URL"]
    with closing(psycopg.connect(url) if url else sqlite3.connect(hive.data / "hive.sqlite3")) as database:
        for statement in statements:
            database.execute(statement)
        database.commit()


@pytest.mark.long
def test_an_older_database_is_copied_first_and_a_newer_one_is_refused(hive):
    hive.run("create_key")
    execute(hive, "DROP TABLE django_session", "DELETE FROM django_migrations WHERE app = 'sessions'")
    hive.kill(hive.serve("--workers", 0))
    if not hive.env["HIVE_DATABASE_URL"]:
        (copy,) = hive.data.glob("hive.sqlite3.before-upgrade-*")
        with closing(sqlite3.connect(copy)) as database:
            query = (
                "SELECT (SELECT count(*) FROM projects_apikey), "
                "count(*) FROM sqlite_master WHERE name = 'django_session'"
            )
            assert database.execute(query).fetchone() == (1, 0)
    execute(hive, "INSERT INTO django_migrations (app, name, applied) VALUES ('core', '9999_future', '2030-01-01')")
    assert "newer release" in hive.run("serve", "--port", 0, status=2).stderr


@pytest.mark.long
def test_machines_agree_on_one_secret_key(postgres_server, tmp_path):
    with Hive(tmp_path, postgres_server.new_database()) as hive, hive.elsewhere("second") as second:
        starting = [machine.start("create_key") for machine in (hive, second)]  # Both find it empty.
        assert [process.wait(120) for process in starting] == [0, 0], [process.output() for process in starting]
        keys = [path.read_text() for machine in (hive, second) for path in machine.data.glob("secret-key*")]
        assert (len(keys), len(set(keys))) == (3, 2)
        for machine in (hive, second):
            named = re.search(r"key in (\S+)", machine.run("backup", "backup").stderr)[1]
            assert keys.count(Path(named).read_text()) == 2
        second.env["HIVE_SECRET_KEY"] = "x" * 64
        assert "set HIVE_SECRET_KEY to the key" in second.run("worker", status=2).stderr
        second.run("reset_secret_key")
        assert "does not have" in hive.run("create_key", status=2).stderr
