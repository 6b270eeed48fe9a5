"""What users stored with any release opens, whole, in this one. The stored files never change."""

import gzip
import json

import pytest

from tests.releases.stored import EMAIL, FOLDER, PASSWORD, SECRET_KEY, replies
from tests.support.processes import Hive, Visitor, eventually

RELEASES = sorted(path.parent for path in FOLDER.glob("*/expected.json.gz"))


def assert_holds(found, expected, where):
    """A later release may say more."""
    if isinstance(expected, dict):
        for key, inner in expected.items():
            assert_holds(found[key], inner, f"{where} {key}")
    elif isinstance(expected, list):
        for place, both in enumerate(zip(found, expected, strict=True)):
            assert_holds(*both, f"{where} {place}")
    else:
        assert found == (pytest.approx(expected, abs=0) if isinstance(expected, float) else expected), where


def assert_opens(hive, release):
    expected = json.loads(gzip.decompress((release / "expected.json.gz").read_bytes()))
    server = hive.serve("--workers", 0)
    assert_holds(replies(server, expected["key"], expected["replies"]), expected["replies"], "")
    (admin := Visitor()).submit(f"{server.url}/accounts/login/", {"login": EMAIL, "password": PASSWORD})
    for page in expected["pages"]:
        assert admin.get(server.url + page, allow_redirects=False).status_code == 200, page
    return server, expected["key"]


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
def test_its_database_opens_and_its_waiting_run_finishes(release, tmp_path):
    with Hive(tmp_path, "") as hive:
        hive.env["HIVE_SECRET_KEY"] = SECRET_KEY
        hive.data.mkdir()
        (hive.data / "hive.sqlite3").write_bytes(gzip.decompress((release / "hive.sqlite3.gz").read_bytes()))
        server, key = assert_opens(hive, release)

        def status():
            (page,) = replies(server, key, ["runs/"])["runs/"]
            return next(run["status"] for run in page["results"] if run["name"].startswith("waiting"))

        assert status() == "waiting"
        hive.start("worker")
        eventually(lambda: status() == "completed")


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
@pytest.mark.long
def test_its_backup_is_restored_with_its_secrets(release, hive):
    hive.env["HIVE_SECRET_KEY"] = SECRET_KEY
    assert "cannot be read" not in hive.run("restore", release / "hive.backup").stderr
    assert_opens(hive, release)


def test_the_first_release_is_among_them():
    assert RELEASES[0].name == "0.1.0"
