"""Stores this release's data for later ones to open. Run it once, by its path, when a release changes the tables."""

import gzip
import json
import sqlite3
from contextlib import closing

from django.core.management import call_command

import hive_sdk
from datasets.models import DatasetVersion
from experiments.models import Run
from projects.actions import create_key
from projects.models import User
from tests.releases.stored import EMAIL, FOLDER, PASSWORD, SECRET_KEY, replies
from tests.support.everything import make_everything
from tests.support.processes import Hive


def test_store(transactional_db, project, sign_in, provider, tmp_path, settings):
    (release := FOLDER / hive_sdk.__version__).mkdir()
    settings.SECRET_KEY = SECRET_KEY
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.PBKDF2PasswordHasher"]
    make_everything(project, sign_in, provider)
    (admin := User(email=EMAIL, is_site_admin=True)).set_password(PASSWORD)
    admin.save()
    key, runs = create_key(project, "later releases"), Run.finite.filter(status=Run.State.COMPLETED)
    routes = [f"runs/{run.id}/{part}/" for run in runs for part in ("export/jsonl", "labels", "summary")]
    routes += [
        f"datasets/{version.dataset_id}/export/jsonl/?version={version.number}"
        for version in DatasetVersion.objects.filter(whole=None, dataset__name__isnull=False)
    ]
    routes += ["evaluators/", "spans/"]
    call_command("backup", backup := release / "hive.backup")
    with Hive(tmp_path, "") as hive:
        hive.env["HIVE_SECRET_KEY"] = SECRET_KEY
        hive.run("restore", backup)
        with closing(sqlite3.connect(hive.data / "hive.sqlite3")) as database:
            with database:  # The entry of the restore names this machine and its user.
                database.execute("DELETE FROM core_auditentry WHERE actor LIKE 'The command line%'")
            database.execute("VACUUM")
            (release / "hive.sqlite3.gz").write_bytes(gzip.compress(database.serialize(), mtime=0))
        found = replies(hive.serve("--workers", 0), key, routes)
    pages = [run.get_absolute_url() for run in Run.objects.all()]
    expected = json.dumps({"key": key, "pages": pages, "replies": found}, ensure_ascii=False)
    (release / "expected.json.gz").write_bytes(gzip.compress(expected.encode(), mtime=0))
    assert all(found.values())
