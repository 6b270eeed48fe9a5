"""Getting rows and files into Hive."""

import io
import tempfile
import time
from hashlib import sha256
from typing import IO, Any

from hive_sdk.connection import Connection
from hive_sdk.contract import EvaluatorError
from hive_sdk.encoding import encode, encode_sorted
from hive_sdk.errors import HiveError
from hive_sdk.patience import PATIENCE_SECONDS, WorkerWatch
from hive_sdk.progress import progress_bar
from hive_sdk.replies import DatasetReport, UploadReport
from hive_sdk.rows import Row

LARGEST_DIRECT = 4 * 2**20  # Bytes that go in one request, with no wait for a worker.


def store_rows(connection: Connection, rows: list[Row], name: str, *, is_named: bool, quiet: bool) -> DatasetReport:
    """Rows that were sent before are not sent again.

    If the dataset `is_named`, it is the one of that name, at a new version if need be. Otherwise it is any that has
    these rows, or a new one.
    """
    if not rows:
        raise EvaluatorError("The dataset has no rows.")
    with tempfile.SpooledTemporaryFile(LARGEST_DIRECT) as file:
        fingerprint = _write(rows, file)
        wanted = {"fingerprint": fingerprint, "name": name if is_named else None}
        if earlier := _earlier(connection, wanted):
            return earlier
        request = {"name": name, "fingerprint": fingerprint, "if_taken": "new_version" if is_named else "rename"}
        if file.tell() <= LARGEST_DIRECT:
            file.seek(0)
            body = encode(request)[:-1] + b',"rows":[%b]}' % b",".join(file)
            made: DatasetReport = connection.call("POST", "datasets", body, patience=PATIENCE_SECONDS)
        else:
            made = upload(connection, file, {"file_name": "rows.jsonl"}, {**request, "datapoints": True}, quiet=quiet)
    first = None if is_named else _earlier(connection, wanted)
    if first and first["id"] != made["id"]:  # Another process sent the same rows at the same moment.
        connection.call("DELETE", f"datasets/{made['id']}")
    return first or made


def upload(
    connection: Connection, file: IO[bytes], about: dict[str, Any], request: dict[str, Any], *, quiet: bool
) -> DatasetReport:
    size = file.seek(0, io.SEEK_END)
    state: UploadReport = connection.call("POST", "uploads", {**about, "size": size}, patience=PATIENCE_SECONDS)
    route, chunk_bytes = f"uploads/{state['id']}", state["chunk_bytes"]
    file.seek(0)
    with progress_bar("Uploading", 100, "%", hidden=quiet) as bar:
        for number, chunk in enumerate(iter(lambda: file.read(chunk_bytes), b"")):
            connection.call("PUT", f"{route}/chunks/{number}", chunk, patience=PATIENCE_SECONDS)
            bar.update(50 * file.tell() // size - bar.n)
        state = connection.call("POST", f"{route}/import", request, patience=PATIENCE_SECONDS)
        began, workers = time.monotonic(), WorkerWatch("The upload", PATIENCE_SECONDS)
        while state["state"] == "queued":
            time.sleep(min(1, 0.05 + (time.monotonic() - began) / 50))
            state = connection.call("GET", route, patience=PATIENCE_SECONDS)
            workers.check(state)
            bar.set_postfix_str(state["waiting_for"] or "", refresh=False)
            bar.update(50 + int(50 * state["share_read"]) - bar.n)
    dataset: DatasetReport | None = state["dataset"]
    if not dataset:
        connection.call("DELETE", route)
        raise HiveError(state["error"] or "The dataset was deleted as it arrived.", "refused")
    return dataset


def _earlier(connection: Connection, wanted: dict[str, Any]) -> DatasetReport | None:
    """Of a named dataset only the latest version will do: that is what its name stands for."""
    found: list[DatasetReport] = list(connection.pages("datasets", **wanted))
    if not (found and wanted["name"]):
        return found[-1] if found else None
    return found[0] if connection.call("GET", f"datasets/{found[0]['id']}")["version"] == found[0]["version"] else None


def _write(rows: list[Row], file: IO[bytes]) -> str:
    """As JSON Lines. Returns a hash that does not depend on the order of a row's keys."""
    digest = sha256()
    for place, row in enumerate(rows, 1):
        try:
            file.write((line := encode(row)) + b"\n")
        except (TypeError, ValueError, RecursionError) as error:
            raise EvaluatorError(f"Row {place} cannot be stored as JSON. {error}") from error
        try:
            digest.update(encode_sorted(row))
        except TypeError, UnicodeEncodeError:
            digest.update(line)
    return digest.hexdigest()
