"""A throwaway PostgreSQL server from this machine's binaries, for tests and benchmarks."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

USUAL_FOLDERS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")
OWNER = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.


def find_binaries() -> Path | None:
    if on_path := shutil.which("initdb"):
        return Path(on_path).resolve().parent
    found = (initdb.parent for folder in USUAL_FOLDERS for initdb in Path("/").glob(f"{folder}/initdb"))
    return max(found, default=None)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port: int = listener.getsockname()[1]
        return port


class Server:
    def __init__(self, binaries: Path, folder: str, host: str, *, durable: bool) -> None:
        self.binaries, self.folder, self.password, port = binaries, folder, secrets.token_hex(8), free_port()
        self.url = f"postgresql://hive:{self.password}@{host}:{port}"  # Without a database's name.
        self.options = f"-h {host} -p {port} -k '' -c fsync={'on' if durable else 'off'}"

    def run(self, program: str, *arguments: str) -> None:
        command = [str(self.binaries / program), "--pgdata=data", *arguments]
        subprocess.run(command, cwd=self.folder, user=OWNER, check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        self.run("pg_ctl", "start", "--log=log", "--options", self.options)

    def crash(self) -> None:
        self.run("pg_ctl", "stop", "--mode=immediate")

    def execute(self, statement: str) -> None:
        with psycopg.connect(f"{self.url}/postgres", autocommit=True) as connection:
            connection.execute(statement.encode())

    def new_database(self, options: str = "") -> str:
        name = f"hive_{secrets.token_hex(4)}"
        self.execute(f"CREATE DATABASE {name} {options}")
        return f"{self.url}/{name}"


@contextmanager
def throwaway_server(binaries: Path, *, durable: bool, host: str = "127.0.0.1") -> Iterator[Server]:
    with tempfile.TemporaryDirectory(prefix="hive-postgres-") as folder:
        server = Server(binaries, folder, host, durable=durable)
        Path(folder, "password").write_text(server.password)
        if OWNER:
            shutil.chown(folder, OWNER)
            shutil.chown(Path(folder, "password"), OWNER)
        server.run(
            "initdb", "--username=hive", "--pwfile=password", "--auth=password", "-E", "UTF8", "--locale=C", "-N"
        )
        Path(folder, "data/pg_hba.conf").write_text("host all all all password")
        server.start()
        try:
            yield server
        finally:
            server.crash()
